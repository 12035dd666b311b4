"""``solve``, whose agents are checked by the exact best response."""

import json
import pickle
import random

import numpy as np
import pytest

from casino_agents import evaluate, exploitability, load, solve
from casino_env import CasinoError, Game, Rules, States
from tests.helpers import ROOT


def test_mini_has_the_value_that_openspiels_cfr_finds():
    solved = solve("mini")
    assert solved.value == pytest.approx(-1.379, abs=0.0005)
    assert solved.exploitability == exploitability(solved.agent).exploitability < 0.002
    assert solve("mini", 1e-6).exploitability < 1e-6


@pytest.mark.parametrize("seed", range(24))
def test_under_any_switches_no_response_wins_more_than_the_tolerance(seed):
    """Decks of odd size leave a card undealt, and hands of one make many deals."""
    rng = random.Random(seed)
    preset = ["finnish", "classic", "scopa", "escoba", "pasur", "royal", "laisto", "spade"][
        seed % 8
    ]
    low_cards = [card for card in Rules.preset(preset).deck if card.rank in "A2345678J"]
    rules = Rules.preset(
        preset,
        deck=rng.sample(low_cards, rng.choice([6, 7, 8])),
        hand_size=rng.choice([1, 2, 2, 3]),
        table_size=rng.choice([0, 1]),
        free_trail=seed % 3 > 0,
        **({"build_duty": False} if seed % 16 == 1 else {}),
    )
    solved = solve(rules, 0.001)
    leader, other = exploitability(solved.agent, rules).best_responses
    assert solved.exploitability <= 0.001
    assert -other - 0.002 <= solved.value <= leader + 0.002


@pytest.mark.slow
def test_small_is_solved():
    solved = solve("small")
    assert solved.value == pytest.approx(-1.444, abs=0.002)
    assert solved.exploitability < 0.002


def test_the_agent_draws_its_moves_as_its_policy_says():
    agent = solve("mini", seed=0).agent
    views = (Game("mini", seed).view(0) for seed in range(50))
    view = next(view for view in views if 0.2 < max(agent.policy(view).values()) < 0.8)
    states = States.from_views(view, copies=4000, seed=0)
    states.play(agent)
    for move, chance in agent.policy(view).items():
        assert np.mean([made == move for made in states.last_moves]) == pytest.approx(
            chance, abs=0.03
        )


def test_the_command_writes_a_file_that_is_an_agent(casino, tmp_path):
    status, printed, _ = casino("solve --rules mini --out mini.safetensors")
    assert (status, printed.split(" points")[0][:20]) == (0, "mini is worth -1.378")
    report = json.loads(casino("solve --out mini.safetensors --json")[1])
    assert (report["format"], report["version"]) == ("casino-equilibrium", 1)
    found = json.loads(casino("exploit mini.safetensors --json")[1])
    assert found["exploitability"] == pytest.approx(report["exploitability"])
    assert evaluate(tmp_path / "mini.safetensors", "greedy", rounds=600, workers=1).margin.low > 0


def test_the_file_replaces_no_policy(casino, tmp_path):
    policy = (ROOT / "tests/samples/run-v1/policy.safetensors").read_bytes()
    (tmp_path / "policy.safetensors").write_bytes(policy)
    status, _, error = casino("solve --out policy.safetensors")
    assert (status, "it holds a policy" in error[0]) == (2, True)
    assert (tmp_path / "policy.safetensors").read_bytes() == policy


def test_the_stored_sample_opens_and_survives_pickling():
    agent = load(ROOT / "tests/samples/equilibrium-v1.safetensors")
    assert exploitability(pickle.loads(pickle.dumps(agent))).exploitability < 0.002
    fresh = solve("mini").agent.solver.known_values()[0]
    assert set(agent.solver.known_values()[0]) == set(fresh)  # else it would solve them again


def test_it_plays_whole_matches_of_its_game_and_no_other():
    agent = solve("mini", seed=0).agent
    game = Game(Rules.preset("mini", rounds=3), seed=0)
    while not game.is_over:
        game.play(agent.choose(game.view(game.to_move)))
    assert len(game.rounds) == 3
    with pytest.raises(CasinoError, match="an equilibrium of mini, not small"):
        agent.choose(Game("small", 0).view(0))


@pytest.mark.parametrize(
    ("rules", "tolerance", "cause"),
    [
        ("finnish", 0.1, r"too large to solve: its 52 cards give about \de\+\d+ lines"),
        (Rules.preset("medium", hand_size=4), 0.1, r"\de\+07 lines of play in one deal"),
        (Rules.preset("mini", players=3), 0.1, "for two players"),
        ("mini", 0, "tolerance must be a number from 1e-06 to 1"),
        ("mini", "0.1", "tolerance must be a number"),
    ],
)
def test_what_it_cannot_do_is_refused(rules, tolerance, cause):
    with pytest.raises(CasinoError, match=cause):
        solve(rules, tolerance)
