"""Resampled worlds fit what the mover knows, evenly, and say nothing of the real one."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from casino_env import CasinoError, Game, Rules, States
from tests.helpers import FAMILY_SEEDS, positions_in_play, reshuffled


def positions(seed):
    """Games of one set of rules. Under ``steps``, some are in the middle of a move."""
    games = list(positions_in_play(seed, every=2))
    return games, {"actions": ("steps", "menu")[seed % 2], "history": "round", "reward": "margin"}


@pytest.mark.parametrize("seed", [*range(20), *FAMILY_SEEDS])
def test_a_world_keeps_the_movers_observation_and_all_promised_cards(seed):
    games, arguments = positions(seed)
    states = States.from_games(games, **arguments)
    states.step(states.sample_actions())
    worlds = states.resample(seed)
    for ours, real in zip(worlds.observe(), states.observe(), strict=True):
        assert np.array_equal(ours, real)
    for index in np.flatnonzero(~states.done):
        world, real = worlds.game(index), states.game(index)
        assert sorted(itertools.chain(world.deck, *world.hands)) == sorted(
            itertools.chain(real.deck, *real.hands)
        )
        for build in world.builds if world.rules.build_duty else ():
            values = world.rules.hand_values, world.rules.second_values
            assert build.value in [each[c] for c in world.hands[build.owner] for each in values]


@pytest.mark.parametrize("seed", [*range(20), *FAMILY_SEEDS])
def test_worlds_and_their_futures_do_not_depend_on_the_hidden_cards(seed):
    (games, arguments), rng = positions(seed), random.Random(seed)
    others = [reshuffled(game, game.to_move, rng) for game in games]
    found = [States.from_games(each, **arguments).resample(7) for each in (games, others)]
    views = [game.view(game.to_move) for game in games]
    found.append(States.from_views(views, seed=7, **arguments))
    for _ in range(3):  # into later rounds, whose shuffles must not be the real ones either
        seen = {each.state().tobytes() + each.sample_actions().tobytes() for each in found}
        assert len(seen) == 1
        for each in found:
            each.play_out("greedy", "round")


@pytest.mark.parametrize("players", [2, 3])
def test_every_fitting_deal_is_as_likely(players):
    hands = ["2C 3C", "8H 4D", "KD 8C"][:players]
    build = {"cards": "3H 5H", "value": 8, "owner": 1}
    rules, deck = Rules.preset("classic", players=players), ["8S", "QC", "JC", "8D"][: 6 - players]
    game = Game.from_position(rules, hands, "9S", [build], deck=deck)
    unseen, eights = game.view(0).unseen, [c for c in game.view(0).unseen if str(c)[0] == "8"]
    fitting = set()
    for cards in itertools.permutations(unseen, 2 * (players - 1)):
        if set(cards[:2]) & set(eights):
            fitting.add(
                tuple((1 << a) | (1 << b) for a, b in zip(cards[::2], cards[1::2], strict=True))
            )
    worlds = States.from_games(game).repeat(30_000).resample(0)
    counts = Counter(map(tuple, worlds.hands()[:, 1:].tolist()))
    assert counts.keys() == fitting
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_the_deck_is_shuffled_evenly_too():
    worlds = States.from_views(Game("finnish", 0).view(0), copies=20_000, seed=0)
    on_top = (worlds.encoding.state_layout.read(worlds.state(), "deck_order") == 1).sum(axis=0)
    assert np.count_nonzero(on_top) == 44
    assert chisquare(on_top[on_top > 0]).pvalue > 0.001


def test_a_seed_fixes_the_worlds_and_none_draws_new_ones():
    states = States.from_seeds(range(4))
    hands = [states.resample(seed).hands().tobytes() for seed in (1, 1, 2, None, None)]
    assert hands[0] == hands[1]
    assert len(set(hands)) == 4


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("preset", ["finnish", "classic", "royal", "pasur"])
def test_worlds_are_just_those_in_which_the_deal_could_have_gone_so(preset, seed):
    """Without free trails, a trail proves that its seat could neither capture nor build."""
    rng = random.Random(seed)
    deck = rng.sample(Rules.preset(preset).deck, 13)
    rules = Rules.preset(preset, free_trail=False, deck=deck, table_size=1, table_limits=None)
    game = Game(rules, seed)
    for _ in range(rng.randint(1, 6)):
        game.play(rng.choice(list(game.legal_moves())))
    view = game.view(game.to_move)
    starts, _ = States.from_games(game).rewound().every_deal()
    for move in game.history:
        starts = starts[starts.allows([move] * len(starts))]
        starts.make([move] * len(starts))
    hands = starts.hands()
    own = States.from_games(game).hands()[0, view.seat]
    possible = set(hands[hands[:, view.seat] == own, 1 - view.seat].tolist())
    listed, _ = States.from_views(view).every_deal(keep_mover=True)
    drawn = States.from_views(view, copies=1500, seed=seed)
    for worlds in listed, drawn:
        assert set(worlds.hands()[:, 1 - view.seat].tolist()) == possible


def test_hands_with_different_barred_cards_are_dealt_evenly():
    rules = Rules.preset("classic", players=3, free_trail=False)
    game = Game.from_position(rules, ["KD 8H", "2H JD", "QS QH"], "5D", deck="5S KS 2C 7C 9S 3C")
    game.play("KD trails")
    game.play("2H trails")
    listed, _ = States.from_games(game).every_deal(keep_mover=True)
    counts = Counter(map(bytes, States.from_games(game).repeat(20_000).resample(0).hands()))
    assert counts.keys() == set(map(bytes, listed.hands()))
    assert 10 < len(counts) < 8 * 7
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_position_takes_the_rest_of_the_cards_as_its_deck():
    hands, table = ["2H 5C 7D 9S", "8H QC JD 6S"], "AS 3H 4D 5H"
    first, same, other = (
        Game.from_position("finnish", hands, table, deck="rest", seed=seed) for seed in (0, 0, 1)
    )
    assert sorted(itertools.chain(first.deck, first.table, *first.hands)) == list(range(52))
    assert first.deck == same.deck != other.deck
    with pytest.raises(CasinoError, match="put another card on the table or in a pile"):
        Game.from_position("finnish", hands, "AS", deck="rest")
