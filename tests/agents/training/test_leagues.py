"""Leagues, matches, callbacks and grids."""

import csv
import json
import shutil

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback

from casino_agents import benchmark, exploitability, load
from casino_agents.benchmarking import PUBLISHED
from casino_agents.benchmarking.suite import read_suite
from casino_agents.training import (
    MoveScoringPolicy,
    SelfPlayPPO,
    SelfPlayVecEnv,
    TrainConfig,
    read_config,
    resume,
    train,
)
from casino_agents.training.learner import Trainee
from casino_agents.training.runs.checkpoint import restored
from casino_env import CasinoError, seat_returns
from tests.agents.training.test_networks import tiny

LEAGUE = {"self": 2, "past": 1, "greedy": 0.5, "counter": 0.5}


@pytest.mark.parametrize(
    "algo", ["ppo", *(pytest.param(a, marks=pytest.mark.slow) for a in ("dqn", "dmc", "mmd"))]
)
def test_a_league_shares_out_the_games_and_its_past_survives_a_resume(algo, tmp_path):
    config = tiny(algo, opponent=LEAGUE, games=16, steps=600)
    learner = Trainee(config)._learner
    learner.update()
    alone, against = (learner._games if algo in ("dqn", "dmc") else learner.games)._parts
    assert (len(alone), against.num_envs) == (8, 8)
    assert against._lineup._ends.tolist() == [0.5, 0.75, 1]
    run = train(config, tmp_path).folder
    assert TrainConfig(**read_config(run / "config.toml")) == config
    state = restored(max((run / "checkpoints").iterdir()), config).state()
    assert any(name.startswith("pool.1.") for name in state)


def test_a_partner_sits_beside_the_learner_and_a_copy_of_it_opposite():
    learner = Trainee(tiny("ppo", rules="classic", players=4, partner="counter"))._learner
    learner.update()
    (games,) = learner.games._parts
    assert type(games._lineup.player(0, True).agent) is type(load("counter"))
    assert (
        games._lineup.player(0, False).agent.networks[0].weights.keys()
        == learner.network().weights.keys()
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"partner": "greedy"}, "partner needs rules with teams"),
        ({"opponent": {"self": 0}}, "weight is above 0"),
        ({"opponent": {"self": -1}}, "not negative"),
        ({"opponent": {"self": "much"}}, "must be a number"),
        ({"opponent": LEAGUE, "pool_share": 0.5}, "pool_share is for self-play"),
    ],
)
def test_a_bad_league_is_refused(settings, cause):
    with pytest.raises(CasinoError, match=cause):
        TrainConfig(**settings)


def test_the_command_reads_tables_and_reports_a_win_rate(casino, tmp_path):
    sets = "opponent.self=1 opponent.greedy=2 episode=match games=2 evaluation_rounds=8"
    command = f"train --steps 1 --out run --set {sets.replace(' ', ' --set ')}"
    assert "matches won against counter" in casino(command)[1]
    assert read_config(tmp_path / "run/config.toml")["opponent"] == {"self": 1, "greedy": 2}
    rates = json.loads(casino("train --resume run --json")[1])["win_rates"]
    last = list(csv.DictReader((tmp_path / "run/metrics.csv").read_text().splitlines()))[-1]
    assert float(last["win_rate_random_high"]) == rates["random"]["high"]


def test_the_trainers_matches_go_on_past_the_usual_limit():
    endless = {"rules": "mini", "switches": {"rounds": "none", "target": 1000}, "episode": "match"}
    learner = Trainee(tiny("ppo", **endless, games=2, rollout=400))._learner
    learner.update()
    assert (learner.games._parts[0].states().rounds_finished > 50).all()


class Returns(BaseCallback):
    def _on_step(self):
        return True

    def _on_rollout_end(self):
        self.returns = self.model.rollout_buffer.returns[:, 0].copy()


@pytest.mark.parametrize(("arguments", "rest"), [({"max_rounds": 1}, 7), ({"episode": "round"}, 0)])
def test_self_play_bootstraps_a_truncated_match(arguments, rest):
    game = {"actions": "menu", "reward": "margin", "deck": "AS 3H 4S 7S", "table_size": 0}
    env = SelfPlayVecEnv(1, "finnish", **game, **arguments)
    model = SelfPlayPPO(MoveScoringPolicy, env, n_steps=4, batch_size=4, gamma=1, gae_lambda=1)
    model.policy.predict_values = lambda seen, masks=None: torch.full((len(seen), 1), 7.0)
    model.learn(4, found := Returns())
    assert found.returns[0] + found.returns[1] == pytest.approx(2 * rest)  # margins add up to 0


def test_returns_pass_through_a_step_without_an_estimate():
    paid, options = np.array([[[0, 0]], [[1, -1]], [[2, -2]]]), {"gamma": 0.5, "gae_lambda": 0.5}
    found = seat_returns([[0]] * 3, paid, [[0], [0], [1]], [[4], [np.nan], [8]], **options)
    assert found.returns[:, 0].tolist() == [1 + 0.5 * (0.5 * 2 + 0.5 * 8), 0, 2]
    assert (found.known[:, 0].tolist(), found.advantages[1, 0]) == ([True, False, True], 0)


def test_a_callback_sees_each_update_and_may_stop_the_run(tmp_path):
    seen = []

    def callback(steps, metrics):
        seen.append((steps, "loss" in metrics, "margin_greedy" in metrics))
        return steps < 192

    run = train(tiny("ppo", steps=256), tmp_path, callback=callback)
    assert seen == [(64, True, False), (128, True, True), (192, True, False)]
    assert (run.steps, run.stopped, run.interrupted) == (192, True, False)
    assert load(tmp_path).network.about["steps"] == 192
    with pytest.raises(ZeroDivisionError):
        resume(tmp_path, steps=1024, callback=lambda *_: 1 / 0)
    assert load(tmp_path).network.about["steps"] == 256
    with pytest.raises(CasinoError, match="callback must be a function"):
        resume(tmp_path, callback=3)


SUITE = """seeds = 1
evaluations = 2
evaluation_rounds = 2
[tasks.a]
rules = "mini"
steps = 128
{task}
[algorithms.dmc]
games = 4
{algorithm}
"""


def suite(folder, task="", algorithm=""):
    (folder / "suite.toml").write_text(SUITE.format(task=task, algorithm=algorithm))
    return folder / "suite.toml"


def test_a_grid_makes_an_entry_for_each_combination(tmp_path):
    grid = "network = 'cards'\ngrid.epsilon = [0.1, 0.2]\ngrid.network_options.width = [4, 8]"
    entries = read_suite(suite(tmp_path, algorithm=grid), algorithms=["dmc"]).entries
    assert entries[1].algorithm == "dmc epsilon=0.1 network_options.width=8"
    found = [(entry.config.epsilon, entry.config.network_options["width"]) for entry in entries]
    assert found == [(0.1, 4), (0.1, 8), (0.2, 4), (0.2, 8)]


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ("grid.epsilon = 0.1", "must be a list"),
        ("grid.epsilon = [0.1, 0.1]", "the name of another"),
        ("grid.games = [2]", "games is in the grid"),
        ("grid.steps = [2]", "same for all algorithms"),
        ("grid.epsilon = [0.1, 7]", "epsilon must be from 0 to 1"),
        (f"grid.epochs = {list(range(1, 300))}", "from 1 to 256"),
    ],
)
def test_a_bad_grid_is_refused(grid, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        read_suite(suite(tmp_path, algorithm=grid))


@pytest.mark.slow
def test_a_bound_is_reported_beside_the_margin_and_read_back(tmp_path):
    file = suite(tmp_path, "judge = 'greedy'\nbound_rounds = 6")
    (row,) = benchmark(file, tmp_path / "out", workers=1)["tasks"][0]["algorithms"]
    (run,) = tmp_path.glob("out/runs/*")
    searched = exploitability(run, "mini", method="search", rounds=6)
    assert row["bound"]["mean"] == pytest.approx(searched.evaluation.advantage.mean, abs=1e-6)
    assert "A response wins" in (tmp_path / "out/report.md").read_text()
    scores = shutil.copy(tmp_path / "out/scores.csv", tmp_path)
    again = benchmark(file, tmp_path / "again", csv=[scores], train=False, workers=1)
    assert again["tasks"][0]["algorithms"][0]["bound"] == row["bound"]


@pytest.mark.slow
def test_published_scores_are_reported_without_training(casino, tmp_path):
    command = ["benchmark", "--suite", "full", "--task", "mini", "--workers", 1, "--no-train"]
    status, printed, _ = casino([*command, "--csv", PUBLISHED["full"]])
    assert (status, "0.273" in printed) == (0, True)
    assert not list(tmp_path.glob("runs/*/runs"))
    assert "give a csv" in casino(command)[2][-1]
