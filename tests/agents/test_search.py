import copy
import random

import numpy as np
import pytest

from casino_agents import evaluate, load
from casino_agents.search._kernels.ending import WIDTH, solve
from casino_env import CasinoError, Game, Rules
from casino_env._model.packing import unpack
from tests import reference
from tests.helpers import crowded_game, positions_in_play, reshuffled


def random_ending(seed):
    """The last cards of a seeded round: (the game, the reference's match)."""
    rng = random.Random(seed)
    switches = {"preset": ("finnish", "classic")[seed % 2], "rounds": 1}
    switches |= rng.choice([{}, {}, {"build_duty": False}, {"final_deal_sweeps": True}])
    decks = [rng.sample(reference.CARDS, 52)]
    game, match = Game(Rules.from_dict(switches), decks=decks), reference.Match(decks, **switches)
    for _ in range(48 - rng.choice([4, 5, 6])):
        moves = match.legal_moves()
        builds = [move for move in moves if move[1]]
        move = match.greedy() if len(match.loose) > 3 else rng.choice(builds or moves)
        game.play(reference.write(move))
        match.play(move)
    return game, match


def played(match, move):
    after = copy.deepcopy(match, {id(match.rules): match.rules, id(match.decks): match.decks})
    after.play(move)
    return after


def margins(match):
    """By plain minimax, the mover's final margin after each move."""
    found = {}
    for move in match.legal_moves():
        after = played(match, move)
        lead = after.totals[match.to_move] - after.totals[1 - match.to_move]
        found[reference.write(move)] = lead if after.over else -max(margins(after).values())
    return found


def solved(view):
    moves, values = np.empty(WIDTH, np.int64), np.empty(WIDTH)
    size = solve(view._tables, view._states, moves, values, False, 10**6)
    return {str(unpack(int(moves[index]))): values[index] for index in range(size)}


@pytest.mark.parametrize("seed", range(60))
def test_the_ending_solver_equals_plain_minimax(seed):
    game, match = random_ending(seed)
    view, exact = game.view(game.to_move), margins(match)
    assert solved(view) == exact
    assert {str(move): value for move, value in load("search").move_values(view).items()} == exact
    # In a single round the two objectives agree.
    for spec in ("search", "search:objective=win", "champion", "champion:objective=win"):
        assert exact[str(load(spec, seed).choose(view))] == max(exact.values())


def test_the_solver_gives_up_on_a_crowded_table():
    assert solved(crowded_game("finnish").view(0)) == {}


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize(
    "spec",
    [
        "search:worlds=8",
        "search:worlds=8,objective=win",
        "champion:worlds=50",
        "champion:worlds=50,objective=win",
        "net",
        "net:sample=true",
    ],
)
def test_an_agent_plays_any_rules_legally_and_blind_to_hidden_cards(spec):
    rng = random.Random(0)
    games = [game for seed in range(15) for game in positions_in_play(seed, every=8)]
    for game in [*games, crowded_game("finnish"), crowded_game("classic")]:
        twin = reshuffled(game, game.to_move, rng)
        move, same = (load(spec, seed=1).choose(each.view(game.to_move)) for each in (game, twin))
        assert game.is_legal(move)
        assert move == same


@pytest.mark.parametrize("name", ["search", "champion"])
@pytest.mark.parametrize("objective", ["margin", "win"])
def test_move_values_cover_the_menu_best_first_in_their_unit(name, objective):
    game = Game.from_position("finnish", ["TD 3C 9H", "TH TC 4C"], "TS 6H AC", deck="6S QH 7D 5C")
    game._states["totals"][0, :2] = 0, 9
    agent = load(f"{name}:worlds=200,objective={objective}", seed=0)
    values = agent.move_values(game.view(0))
    assert set(values) == set(game.legal_moves())
    assert list(values.values()) == sorted(values.values(), reverse=True)
    assert str(next(iter(values))) == "TD takes 6H TS"
    low, high = {"points": (0, 8), "win chance": (0.02, 0.5)}[agent.value_unit]
    assert low < max(values.values()) < high


@pytest.mark.parametrize(("objective", "minds"), [("margin", False), ("win", True)])
def test_only_playing_to_win_minds_the_totals(objective, minds):
    game, differs = Game(Rules(sweep_limit=None), seed=0), False
    while not game.rounds:
        moves = set()
        for totals in ((15, 9), (9, 15)):
            game._states["totals"][0, :2] = totals
            agent = load(f"search:worlds=64,objective={objective}", seed=0)
            moves.add(agent.choose(game.view(game.to_move)))
        differs |= len(moves) > 1
        game.play(min(moves, key=str))
    assert differs == minds


@pytest.mark.parametrize("rules", ["finnish", "classic"])
def test_a_small_search_beats_counter(rules):
    assert evaluate("search:worlds=100", "counter", rules, rounds=160, workers=1).margin.low > 0


def test_a_bad_option_is_refused():
    with pytest.raises(CasinoError, match="unknown objective 'points'"):
        load("search:objective=points")
