"""How States branch: over moves, over deals, and back in time."""

import itertools
import random

import numpy as np
import pytest

from casino_agents import load
from casino_env import CasinoError, Game, IllegalMove, Moves, Rules, States
from tests.agents.users_agents import Tally
from tests.helpers import FAMILY_SEEDS, crowded_game, lively_move, random_switches


def played(seed, rules=None):
    """A game at each turn of its first round."""
    game = Game(rules or Rules.from_dict(random_switches(seed)), seed)
    rng, games = random.Random(seed), []
    while not game.rounds:
        games.append(game.copy())
        game.play(lively_move(game, rng))
    return games


def odds_by_game(options, count):
    found = [{} for _ in range(count)]
    for game, move, chance in zip(*options, strict=True):
        assert move not in found[game]
        found[game][move] = chance
    return found


@pytest.mark.parametrize("seed", [*range(10), *FAMILY_SEEDS])
def test_options_are_the_legal_moves_and_making_them_is_playing_them(seed):
    games = [game for game in played(seed) if len(game.table) < 9]
    states = States.from_games(games)
    options = states.options()
    for game, odds in zip(games, odds_by_game(options, len(games)), strict=True):
        assert list(odds) == list(game.legal_moves())
        assert sum(odds.values()) == pytest.approx(1)
    after = states[options.games]
    assert after.allows(options.moves).all()
    after.make(options.moves)
    for index in range(0, len(after), 7):
        game = games[options.games[index]].copy()
        game.play(options.moves.move(index))
        assert after.game(index).piles == game.piles
        assert after.game(index).hands == game.hands


@pytest.mark.parametrize("spec", ["random", "greedy", "net:sample=true"])
def test_an_agents_options_are_its_policy(spec):
    games, agent = played(2, Rules.preset("classic"))[:30], load(spec)
    found = odds_by_game(States.from_games(games).options(agent), len(games))
    for game, odds in zip(games, found, strict=True):
        assert odds == pytest.approx(agent.policy(game.view(game.to_move)), abs=1e-5)


def test_options_leave_a_memory_alone_and_a_move_shown_adds_to_it():
    agent = Tally()
    playing, shown = (States.from_seeds(range(6), "classic") for _ in range(2))
    for _ in range(12):
        playing.play(agent)
        shown.make(shown.options(agent).moves, shown_to=agent)
        assert list(shown.last_moves) == list(playing.last_moves)


def test_bad_moves_change_no_game():
    games = played(0, Rules())[:2]
    states = States.from_games(games)
    keys, good = states.position_keys(), next(games[0].legal_moves())
    assert states.allows([good, None]).tolist() == [True, False]
    with pytest.raises(IllegalMove, match="in game 1"):
        states.make([good, good])
    with pytest.raises(CasinoError, match="2 games, but 1 moves"):
        states.make([good])
    with pytest.raises(CasinoError, match=r"Moves\.of"):
        Moves([good])
    with pytest.raises(CasinoError, match="too many to list"):
        States.from_games(crowded_game("finnish")).options()
    assert (states.position_keys() == keys).all()
    states.make([str(good), None])
    assert states.last_moves.made.tolist() == [True, False]


def test_every_deal_comes_once_and_keeps_promises():
    rules = Rules.preset("classic")
    game = Game.from_position(rules, ["2S 5H 9C", "3D 4D KD"], "3C", deck="5S 6S 7S 8S")
    game.play("2S builds 5 on 3C")
    states = States.from_games([game, game])
    worlds, origins = states.every_deal(keep_mover=True)
    pairs = itertools.combinations(game.view(1).unseen, 2)
    expected = [set(hand) for hand in pairs if any(str(card)[0] == "5" for card in hand)]
    hands = [set(worlds.game(index).hands[0]) for index in np.flatnonzero(origins == 1)]
    assert sorted(map(sorted, hands)) == sorted(map(sorted, expected))
    assert (worlds.observe()[0] == states.observe()[0][0]).all()
    assert len(np.unique(worlds.position_keys(), axis=0)) == len(expected)
    assert len(np.unique(worlds.position_keys(hands=False), axis=0)) == 1
    assert len(States.from_seeds([0], "mini").every_deal()[0]) == 15 * 6
    with pytest.raises(CasinoError, match="resample"):
        States.from_seeds([0]).every_deal()


@pytest.mark.parametrize("seed", [*range(12), *FAMILY_SEEDS])
def test_rewound_games_are_the_earlier_ones_and_lead_back(seed):
    games = played(seed)
    states = States.from_games(games)
    keys = states.position_keys()
    starts = [number - sum(map(len, game.played)) for number, game in enumerate(games)]
    assert (states.rewound().position_keys() == keys[starts]).all()
    again = states[-1].rewound("round")
    for number, move in enumerate(games[-1].history):
        assert (again.position_keys() == keys[number]).all()
        again.make([move])
    assert again.game(0).history == games[-1].history
    assert len(np.unique(keys, axis=0)) == len(games)


def test_a_described_position_or_a_finished_game_cannot_be_rewound():
    game = Game.from_position(Rules(), ["2S", "3D"], "3C", deck="5S 6S")
    states = States.from_games(game, episode="round")
    with pytest.raises(CasinoError, match="described position"):
        states.rewound()
    states.play_out("greedy")
    assert len(states.options().moves) == 0
    with pytest.raises(CasinoError, match="is finished"):
        states.rewound()


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_any_seat_observes_what_its_view_shows(actions):
    states = States.from_seeds(range(6), "classic", actions=actions, history="deal")
    states.play("random", where=[0, 1, 2])
    for seat in (0, 1, np.array([0, 1, 1, 0, 1, 0])):
        observations, masks = states.observe(seat)
        for index, own in enumerate(np.broadcast_to(seat, 6).tolist()):
            observation, mask = states.encoding.observe(states.game(index).view(own))
            assert np.array_equal(observations[index], observation)
            assert np.array_equal(masks[index], mask)
    for seat in (2, [0, 1], [0.0] * 6, [-1] * 6):
        with pytest.raises(CasinoError, match="seat must be"):
            states.observe(seat)


def test_information_keys_are_equal_just_where_a_seats_views_are():
    states, _ = States.from_seeds([0], "mini").every_deal()
    while not states.done.any():
        for seat in (0, 1):
            views = [states.game(index).view(seat) for index in range(len(states))]
            keys = list(map(bytes, states.information_keys(seat)))
            assert len(set(zip(keys, views, strict=True))) == len(set(keys)) == len(set(views))
        assert np.array_equal(states.information_keys(), states.information_keys(states.seat))
        games, moves, _ = states.options()
        states = states[games]
        states.make(moves)


def test_only_the_mover_can_tell_its_unfinished_moves_apart():
    game = Game.from_position("finnish", ["5H 5S", "9C 9D"], "5D 2C 3C")
    states = States.from_games([game] * 2)
    states.step([states.actions_for(0, f"{card} takes 5D")[0] for card in ("5H", "5S")])
    assert not states.last_moves.made.any()
    assert [len(np.unique(states.information_keys(seat), axis=0)) for seat in (0, 1)] == [2, 1]
