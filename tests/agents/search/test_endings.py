"""The final deal of two players, solved."""

import copy
import random

import numpy as np
import pytest

from casino_agents import load
from casino_agents.search import Search, deal_values, ending_values
from casino_agents.search.endings import NETWORK_WORTH, corrections
from casino_agents.search.kernels.ending import best_in_endings, new_task, solved_ending
from casino_env import Game, Rules, States
from casino_env.engine.packing import unpack
from tests import reference
from tests.helpers import crowded_game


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
    moves, values = solved_ending(view)
    return {str(unpack(int(move))): value for move, value in zip(moves, values, strict=True)}


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize("seed", range(60))
def test_the_ending_solver_equals_plain_minimax(seed):
    game, match = random_ending(seed)
    view, exact = game.view(game.to_move), margins(match)
    assert solved(view) == exact
    assert {str(move): value for move, value in load("search").move_values(view).items()} == exact
    # In a single round the two objectives agree.
    for spec in ("search", "champion", "master", "search:objective=win")[: 4 if seed < 6 else 3]:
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


@pytest.mark.parametrize("seed", range(20))
def test_pruning_the_first_moves_too_finds_the_same_best_one(seed):
    game, match = random_ending(seed)
    exact = margins(match)
    (found,) = best_in_endings(game._rule_tables, game._states, new_task(10**6, values_all=False))
    assert found["best_value"] == exact[str(unpack(int(found["best_move"])))] == max(exact.values())


@pytest.mark.parametrize("rules", ["finnish", "classic"])
def test_among_equal_moves_a_search_sets_traps_for_its_opponent(rules):
    class FirstAmongEquals:
        def choose(self, view):
            values = solved(view)
            return max(values, key=values.get)

    states = States.from_seeds(range(60), rules, max_rounds=1)
    for _ in range(5):
        states.play_out("greedy", until="deal")

    def mean_lead(agent):
        games = states.copy()
        for ply in range(8):
            games.play("greedy" if ply % 2 else agent)
        return np.mean(games.scores[:, 0] - games.scores[:, 1])

    assert mean_lead(load("search", seed=0)) > mean_lead(FirstAmongEquals()) + 0.02


def last_cards_before_the_ending(rules):
    """Choices with the last card before the final deal: view, moves, and the games after them."""
    states = States.from_seeds(range(40), rules, actions="menu", episode="round")
    while sum((view := states.view(0)).hand_sizes) > 1 or view.deck_size > 2 * view.rules.hand_size:
        states.play("net")
    for index in range(len(states)):
        moves = states[index].options().moves
        if len(moves) > 1:
            after = states[index].repeat(len(moves))
            after.make(moves)
            yield states.view(index), list(moves), after


def solved_for_the_dealer(after):
    """Each game's margin, over all the ways to deal its last cards."""
    endings, origins = after.every_deal()
    margins = -np.nanmax(ending_values(endings, budget=10**7), axis=1)
    return np.bincount(origins, margins) / np.bincount(origins)


@pytest.mark.parametrize("rules", ["finnish", "scopa"])
def test_corrections_move_the_networks_gaps_towards_the_solved_ones(rules):
    view, _, after = next(last_cards_before_the_ending(rules))
    estimates = deal_values(after)[:, view.seat]
    errors = solved_for_the_dealer(after) - estimates
    splits = 70  # with hands of three or of four, each way to split is then used equally often
    repeated = estimates[:, None].repeat(splits, axis=1)
    found = corrections(after.repeat(splits), repeated, view.seat, np.random.default_rng(0))
    assert np.ptp(errors) > 0.01
    assert found == pytest.approx((errors - errors.mean()) * splits / (splits + NETWORK_WORTH))


def test_a_large_search_judges_the_ending_ahead_better_than_the_network_does():
    errors = []
    for view, moves, after in last_cards_before_the_ending("finnish"):
        estimates = deal_values(after)[:, view.seat]
        second, best = np.argsort(estimates)[-2:]
        if estimates[best] - estimates[second] < 0.25:
            values = Search("greedy", worlds=1000, seed=0).move_values(view)
            gap = np.subtract(*solved_for_the_dealer(after[[best, second]]))
            searched = values[moves[best]] - values[moves[second]]
            errors.append([searched - gap, estimates[best] - estimates[second] - gap])
    by_search, by_network = np.abs(errors).mean(axis=0)
    assert by_search < by_network / 2
