"""OpenSpiel's ISMCTS bot as an agent."""

import random

import pytest

import casino_agents
from casino_env import CasinoError, Game, Rules
from tests.helpers import crowded_game, lively_move

pytest.importorskip("pyspiel")


@pytest.mark.parametrize("rules", [Rules.preset("finnish"), Rules.preset("classic")], ids=str)
def test_it_plays_full_rounds_and_beats_random(rules):
    result = casino_agents.evaluate("ismcts:simulations=12", "random", rules, rounds=2, workers=1)
    assert result.margin.mean > 0


def test_it_sees_that_a_capture_must_wait():
    # Taking the king at once leaves the last capture, and the rich table, to the other seat.
    game = Game.from_position("classic", ["KD 9C", "3S QH"], "3H KS TD AS", to_move=0)
    agent = casino_agents.load("ismcts:simulations=60", seed=0)
    assert str(agent.choose(game.view(0))) == "9C trails"


def test_a_seed_fixes_its_moves_in_any_round():
    game, rng, views = Game("classic", seed=0), random.Random(0), []
    while len(game.history) < 60:
        views.append(game.view(game.to_move))
        game.play(lively_move(game, rng))
    agent, answers = casino_agents.load("ismcts:simulations=4"), []
    for seed in (1, 1, 2):
        agent.reseed(seed)
        answers.append([agent.choose(view) for view in views[44:]])
    assert answers[0] == answers[1] != answers[2]


def test_a_crowded_table_is_no_obstacle():
    game = crowded_game("finnish")
    assert game.is_legal(casino_agents.load("ismcts:simulations=5", seed=0).choose(game.view(0)))


def test_bad_input_is_refused():
    with pytest.raises(CasinoError, match="simulations must be at least 2"):
        casino_agents.load("ismcts:simulations=1")
    with pytest.raises(CasinoError, match="seat 1 has no move"):
        casino_agents.load("ismcts").choose(Game("mini", seed=0).view(1))
