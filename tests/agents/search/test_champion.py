import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from casino_agents import evaluate, load
from casino_agents.search.kernels.plans import WORLD, plan_moves
from casino_agents.search.kernels.value_network import describe_deals, value_network_weights
from casino_env import Encoding, Game, Rules, States
from casino_env.cards import from_bits
from casino_env.engine.packing import pack
from tests.helpers import run_python

GREEDY = load("greedy")


def expected_totals(game):
    """By side, in a game whose hands are just dealt: the totals that the value network expects."""
    weights = load("net").network_for(game.rules).value_weights
    sides = game.rules.sides
    inputs, held = describe_deals(States.from_games(game))
    used = inputs[0, : len(weights["first"])]
    hidden = np.maximum(used @ weights["first"] + weights["first_bias"], 0)
    return np.roll(held[0] + (hidden @ weights["last"] + weights["last_bias"])[:sides], game.leader)


def after(game, move):
    game = game.copy()
    game.play(move)
    return game


def planned(games, seat):
    """The sum of a seat's margins in games that it cannot tell apart, if ``greedy`` answers it."""
    game = games[0]
    if game.rounds or not any(game.played):
        totals = game.scores if game.rounds else expected_totals(game)
        return len(games) * (totals[seat] - (sum(totals) - totals[seat]) / (len(totals) - 1))
    if game.to_move == seat:
        menu = Encoding(game.rules, "menu", menu_size=1024).menu(game.view(seat))
        moves = {(move.card, move.verb): move for move in reversed(menu)}.values()
        return max(planned([after(each, move) for each in games], seat) for move in moves)
    answers = defaultdict(list)
    for each in games:
        move = GREEDY.choose(each.view(each.to_move))
        answers[move].append(after(each, move))
    return sum(planned(alike, seat) for alike in answers.values())


@pytest.mark.parametrize("seed", range(12))
def test_a_plan_equals_plain_expectimax_over_what_the_planner_can_tell_apart(seed):
    rng, players = random.Random(seed), 2 + seed % 3
    game = Game(Rules(players=players), seed=seed)
    for _ in range(48 - 4 * players * rng.randint(1, 3) + rng.randrange(players, 2 * players)):
        game.play(GREEDY.choose(game.view(game.to_move)))
    view = game.view(game.to_move)
    games = [view.sample_game(draw) for draw in range(12)]
    worlds = np.zeros(len(games), WORLD)
    worlds["hands"], worlds["weight"] = [each._states["hands"][0] for each in games], 1
    moves = list(view.legal_moves())
    weights, values = (
        value_network_weights(load("net").network_for(game.rules)),
        np.empty(len(moves)),
    )
    codes = np.array([pack(move) for move in moves])
    plan_moves(view._rule_tables, view._states, weights, worlds, codes, values, False)
    expected = [planned([after(each, move) for each in games], view.seat) for move in moves]
    assert values == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_networks_playouts_equal_its_play_in_the_same_worlds(players):
    game, net = Game(Rules.preset("classic", players=players), seed=players), load("net")
    for _ in range(5 * players + 1):
        game.play(net.choose(game.view(game.to_move)))
    view, expected = game.view(game.to_move), []
    moves, agent = Encoding(game.rules, "menu").menu(view), load("champion")
    games = [view.sample_game(draw) for draw in range(3)]
    worlds = np.zeros(len(games), WORLD)
    worlds["hands"], worlds["weight"] = [each._states["hands"][0] for each in games], 1
    agent._worlds = lambda *_: worlds
    for move in moves:
        ends = [after(each, move) for each in games]
        while any(ends[0].played):
            ends = [after(each, net.choose(each.view(each.to_move))) for each in ends]
        expected.append(sum(planned([each], view.side) for each in ends))
    values = agent._play_out(view, np.arange(len(moves)))
    assert values == pytest.approx(expected, abs=1e-3)


def believed(game):
    """The chance that ``champion`` gives each card of being in the next seat's hand."""
    chances = Counter()
    for world in load("champion", seed=0)._worlds(game.view(game.to_move), 4000):
        for card in from_bits(world["hands"][1 - game.to_move]):
            chances[str(card)] += world["weight"]
    return chances


def test_a_card_that_would_have_captured_is_unlikely_after_a_trail():
    game = Game.from_position("finnish", ["KD QH 3H", "JH JC 3D"], "9H", deck="9D 8D 3C 5H 5D 6H")
    game.play("KD trails")
    chances = believed(game)
    assert 0 < chances["9D"] < chances["8D"] / 4
    assert sum(chances.values()) == pytest.approx(2)


def test_a_builder_is_believed_to_hold_its_card():
    game = Game.from_position("classic", ["3H 8S KD", "JH JC 2D"], "5H", deck="8D 9D 3C 5C 5D 6H")
    game.play("3H builds 8 on 5H")
    for world in load("champion", seed=0)._worlds(game.view(1), 200):
        assert {"8S", "8D"} & set(map(str, from_bits(world["hands"][0])))


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("preset", ["finnish", "classic"])
def test_the_value_network_foretells_a_rounds_points_better_than_their_mean(preset, players):
    expected, scored, held, net = [], [], [], load("net")
    for seed in range(40):
        game = Game(Rules.preset(preset, players=players), seed=seed)
        while game.deck_size:
            game.play(net.choose(game.view(game.to_move)))
        expected.append(expected_totals(game))
        held.append(
            [
                sum(game.rules.card_points[card] for card in pile) + sweeps
                for pile, sweeps in zip(game.piles, game.sweeps, strict=True)
            ]
        )
        while not game.rounds:
            game.play(net.choose(game.view(game.to_move)))
        scored.append(game.scores)
    assert np.mean(np.subtract(scored, expected) ** 2) < np.subtract(scored, held).var(0).mean()


@pytest.mark.parametrize("rules", ["finnish", "classic"])
@pytest.mark.slow
def test_a_small_champion_beats_net(rules):
    assert evaluate("champion:worlds=200", "net", rules, rounds=200, workers=1).margin.low > 0


def test_large_hands_are_planned_within_the_budget():
    game, agent = Game(Rules(hand_size=12, rounds=1), seed=0), load("champion:worlds=50", seed=0)
    with pytest.warns(UserWarning, match="trained on finnish"):  # noqa: PT031
        while not game.is_over:
            game.play(agent.choose(game.view(game.to_move)))
    assert len(game.history) == 48


@pytest.mark.slow
def test_no_search_leaves_its_arrays():
    script = """
from casino_agents import load
from tests.helpers import crowded_game, positions_in_play

games = [game for seed in range(10) for game in positions_in_play(seed, every=4)]
for spec in ("search:worlds=4", "champion:worlds=50"):
    for game in [*games, crowded_game("finnish"), crowded_game("classic")]:
        load(spec, 0).move_values(game.view(game.to_move))
"""
    ran = run_python("-c", script, env={"NUMBA_BOUNDSCHECK": "1"})
    assert ran.returncode == 0, ran.stderr
