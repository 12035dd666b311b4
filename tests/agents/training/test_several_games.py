"""One network for a list of rules."""

import csv

import pytest

from casino_agents import benchmark, evaluate, load
from casino_agents.benchmarking.suite import read_suite
from casino_agents.training import TrainConfig, read_config, resume, train
from casino_agents.training.learner import Trainee
from casino_env import CasinoError, Rules

SMALL = {"games": 12, "rollout": 8, "minibatch": 32, "layers": [8], "evaluations": 1}
GAMES = ["classic", "scopone"]


def test_a_run_is_evaluated_on_each_game_and_plays_any_rules(tmp_path):
    opponent = {"self": 1, "past": 1, "counter": 1}
    config = TrainConfig(rules=GAMES, opponent=opponent, steps=96, evaluation_rounds=2, **SMALL)
    assert config.layout == "family"
    train(config, tmp_path)
    assert TrainConfig(**read_config(tmp_path / "config.toml")) == config
    run = resume(tmp_path, steps=192)
    assert len(run.margins) == 6
    played = evaluate(tmp_path, "counter", "scopone", rounds=2, seed=1_000_003, workers=1)
    assert run.margins["counter/scopone"] == played.margin
    agent = load(tmp_path)
    assert agent.trained_rules == tuple(map(Rules.preset, GAMES))
    unseen = evaluate(agent, "random", Rules.preset("royal", players=3), rounds=2, workers=1)
    assert unseen.rules.players == 3
    with pytest.raises(CasinoError, match=r"several games.*--rules"):
        evaluate(agent, "greedy", rounds=2)


@pytest.mark.parametrize("algo", ["dqn", "dmc"])
def test_the_value_learners_train_on_several_games(algo):
    starts = {"learning_starts": 12} if algo == "dqn" else {}
    trainee = Trainee(TrainConfig(algo=algo, rules=GAMES, **SMALL | starts | {"rollout": 60}))
    assert trainee.update()["loss"] > 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rules": []}, "one preset or more"),
        ({"rules": ["scopa", "scopa"]}, "each once"),
        ({"rules": ["scopa", 3]}, "each of rules must be text"),
        ({"rules": ["scopa", "poker"]}, "unknown rules"),
        ({"rules": GAMES, "layout": "own"}, 'needs layout = "family"'),
        ({"rules": GAMES, "network": "cards"}, "one game in its own layout"),
        ({"rules": GAMES, "algo": "expert"}, "trains on one game"),
        ({"rules": GAMES, "algo": "clone", "records": "games.jsonl"}, "trains on one game"),
    ],
)
def test_a_bad_list_of_rules_is_refused(settings, cause):
    with pytest.raises(CasinoError, match=cause):
        TrainConfig(**settings)


def test_the_suite_transfer_trains_on_six_games_and_judges_eight():
    suite = read_suite("transfer", algorithms=["ppo"])
    (entry,) = suite.entries
    assert entry.config.rules == ("finnish", "classic", "scopa", "pasur", "spade", "laisto")
    judged = [*entry.config.rules, "royal", "escoba"]
    assert [task.rules for task in suite.tasks] == list(map(Rules.preset, judged))


@pytest.mark.slow
def test_one_run_gets_a_score_in_each_game(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text(
        "seeds = 1\nevaluations = 1\nevaluation_rounds = 4\n"
        '[tasks.both]\nrules = ["finnish", "laisto"]\nalso_judged_on = ["escoba"]\nsteps = 96\n'
        "[algorithms.ppo]\ngames = 12\nrollout = 8\n"
    )
    results = benchmark(suite, tmp_path / "out", workers=1)
    (run,) = (tmp_path / "out/runs").iterdir()
    for task, game in zip(results["tasks"], ("finnish", "laisto", "escoba"), strict=True):
        wanted = evaluate(run, "counter", game, rounds=4, workers=1).advantage.mean
        assert (task["name"], task["algorithms"][0]["score"]["mean"]) == (f"both/{game}", wanted)
    assert "the unseen game escoba" in (tmp_path / "out/report.md").read_text()
    assert benchmark(suite, tmp_path / "out", workers=1) == results
    scores = tmp_path / "out/scores.csv"
    assert len(list(csv.DictReader(scores.read_text().splitlines()))) == 6
    read = benchmark(suite, tmp_path / "read", csv=[scores], train=False)
    assert [len(task["algorithms"]) for task in read["tasks"]] == [1, 1, 1]
