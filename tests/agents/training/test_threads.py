"""What runs beside training: the next rollout, and evaluations."""

import threading

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from casino_agents import load
from casino_agents.training import TrainConfig, train
from casino_agents.training.learner import Trainee
from casino_agents.training.runs import progress
from casino_env import CasinoError

SMALL = {"games": 16, "rollout": 8, "minibatch": 64, "layers": [8], "steps": 640}
QUICK = {"evaluations": 2, "evaluation_rounds": 2}


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_weights_are_the_same_whether_or_not_the_work_is_side_by_side(tmp_path):
    config = TrainConfig(**SMALL, **QUICK, opponent={"self": 1, "past": 1, "random": 1})
    assert (config.overlap, config.threads) == (True, 2)
    threaded = train(config, tmp_path / "threaded")
    plain = train(config.replace(threads=1), tmp_path / "plain", callback=lambda *_: None)
    assert load(threaded.folder).sha256 == load(plain.folder).sha256
    assert threaded.margins == plain.margins


@pytest.mark.parametrize("overlap", [False, True])
def test_only_an_overlap_plays_by_the_weights_before_the_last_update(overlap):
    learner = Trainee(TrainConfig(**SMALL, overlap=overlap))._learner
    untrained = learner.network().weights["summary.weight"]
    learner.update()
    played_by = learner._rollouts.actor.module.to_network().weights["summary.weight"]
    assert np.array_equal(played_by, untrained) == overlap
    assert (learner.steps, learner.games.moves) == (128, 256 if overlap else 128)


def test_training_goes_on_while_an_evaluation_plays(tmp_path, monkeypatch):
    judging = threading.Event()
    updated = threading.Event()
    judge = progress.judge
    update = Trainee.update

    def waiting_for_an_update(learner, metrics):
        if not judging.is_set():
            judging.set()
            assert updated.wait(60)
        return judge(learner, metrics)

    def telling(trainee):
        if trainee.steps > 320:  # the first evaluation has fallen due
            assert judging.wait(60)
            updated.set()
        return update(trainee)

    monkeypatch.setattr(progress, "judge", waiting_for_an_update)
    monkeypatch.setattr(Trainee, "update", telling)
    train(TrainConfig(**SMALL, **QUICK), tmp_path)
    steps = [load(file).network.about["steps"] for file in sorted(tmp_path.glob("checkpoints/*"))]
    assert steps == [0, 384, 640]


def test_a_failure_beside_training_stops_the_run(tmp_path, monkeypatch):
    def failing(*_):
        raise CasinoError("the judge failed")

    monkeypatch.setattr(progress, "judge", failing)
    with pytest.raises(CasinoError, match="the judge failed"):
        train(TrainConfig(**SMALL, **QUICK), tmp_path)
    assert load(tmp_path).network.about["steps"] == 0


def test_threads_sizes_the_pools_for_the_run_alone(tmp_path):
    seen = []
    config = TrainConfig(**SMALL | {"steps": 1}, **QUICK, algo="dmc", threads=3)
    before = torch.get_num_threads()

    def note(*_):
        seen.append((torch.get_num_threads(), blas_threads()))

    with threadpool_limits(2, user_api="blas"):
        train(config, tmp_path, callback=note)
        assert (torch.get_num_threads(), blas_threads()) == (before, {2})
    assert seen == [(3, {1})]


@pytest.mark.parametrize(("steps", "games"), [(1000, 32), (524_288, 128), (10**8, 1024)])
def test_a_short_run_gets_fewer_games(steps, games):
    assert TrainConfig(steps=steps).games == games


def test_the_copy_that_plays_scores_by_the_weights_that_it_was_last_given():
    learner = Trainee(TrainConfig(**SMALL, overlap=True))._learner
    learner.update()
    learner._ready_players()
    turns = learner._module.read(learner.games.observations, learner.games.legal)
    played, learned = (
        policy.module.judge(turns).scores.tolist()
        for policy in (learner._rollouts.actor, learner._policy)
    )
    assert played == learned
