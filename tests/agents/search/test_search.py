import copy
import random

import pytest

from casino_agents import evaluate, load
from casino_agents.search.kernels.ending import solved_ending
from casino_env import CasinoError, Game, Rules
from casino_env.engine.packing import unpack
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
    moves, values = solved_ending(view, False)
    return {str(unpack(int(move))): value for move, value in zip(moves, values, strict=True)}


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize("seed", range(60))
def test_the_ending_solver_equals_plain_minimax(seed):
    game, match = random_ending(seed)
    view, exact = game.view(game.to_move), margins(match)
    assert solved(view) == exact
    assert {str(move): value for move, value in load("search").move_values(view).items()} == exact
    # In a single round the two objectives agree.
    names = ("search", "champion", "master")
    for spec in (*names, *(f"{name}:objective=win" for name in names)):
        assert exact[str(load(spec, seed).choose(view))] == max(exact.values())


def test_the_solver_gives_up_on_a_crowded_table():
    view = crowded_game("finnish").view(0)
    assert solved(view) == {}
    with pytest.warns(UserWarning, match="estimates, not exact"):
        assert not load("search:worlds=8").move_values(view).exact


@pytest.mark.parametrize("preset", ["finnish", "standard"])
def test_the_solver_covers_tables_of_twelve_cards(preset):
    for seed in range(10):
        cards = random.Random(seed).sample(reference.CARDS, 20)
        view = Game.from_position(preset, [cards[:4], cards[4:8]], cards[8:]).view(0)
        assert solved(view).keys() == set(map(str, view.legal_moves()))


@pytest.mark.parametrize("name", ["search", "champion"])
def test_an_ending_with_hundreds_of_replies_is_solved_and_said_to_be(name):
    piles = [
        "2S 3H 4H 4D 4C 5H 5D 6S 6H 7S 7C 8S 8D TC JD JC QS QH QD QC KD KC",
        "AS 2D 2C 3S 3C 4S 5S 5C 6C 9C TS TH KS KH",
    ]
    hands, table = ["3D 7H 9D JS", "AD AC 8C 9H"], "AH 2H 6D 7D 8H 9S TD JH"
    game = Game.from_position("standard", hands, table, piles=piles, last_capturer=0)
    values = load(name, seed=0).move_values(game.view(0))
    assert (values.exact, max(values.values())) == (True, 3)
    assert not load(f"{name}:worlds=8").move_values(Game(seed=0).view(0)).exact


@pytest.mark.filterwarnings("ignore:this network was trained on", "ignore:.* has no network for")
@pytest.mark.parametrize(
    "spec",
    [
        "search:worlds=8",
        "search:worlds=8,objective=win",
        "champion:worlds=50",
        "champion:worlds=50,objective=win",
        "master:worlds=6",
        "master:worlds=6,objective=win",
        "pro:sample=true",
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


@pytest.mark.parametrize("name", ["search", "champion", "master"])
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
@pytest.mark.slow
def test_a_small_search_beats_counter(rules):
    assert evaluate("search:worlds=100", "counter", rules, rounds=160, workers=1).margin.low > 0


def test_a_bad_option_is_refused():
    with pytest.raises(CasinoError, match="unknown objective 'points'"):
        load("search:objective=points")
