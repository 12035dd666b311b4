"""A run loses nothing to damage, to a second trainer, or to the layout of an array."""

import dataclasses
import shutil
import time

import numpy as np
import pytest
from safetensors.numpy import load_file

from casino_agents import evaluate, load
from casino_agents.networks import Network
from casino_agents.training import TrainConfig, resume, train, trainer
from casino_agents.training.runs.progress import PROGRESS_SEED
from casino_env import CasinoError
from casino_env.support.files import beside
from tests.agents.training.test_training import SAMPLE, TINY, contents

LAST = "checkpoints/step-000000000256.safetensors"


@pytest.fixture(params=["with a checksum", "without one"])
def run(request, tmp_path):
    if request.param == "without one":
        return shutil.copytree(SAMPLE, tmp_path / "run")
    return train(TrainConfig(**TINY), tmp_path / "run").folder


def overwrite(path, filling):
    content = path.read_bytes()
    half = len(content) // 2
    path.write_bytes(content[:half] + filling * (len(content) - half))


DAMAGES = {
    "zeros": lambda run: overwrite(run / LAST, b"\0"),
    "not numbers": lambda run: overwrite(run / LAST, b"\xff"),
    "empty": lambda run: (run / LAST).write_bytes(b""),
    "a mere policy": lambda run: shutil.copy(run / "policy.safetensors", run / LAST),
}


@pytest.mark.filterwarnings("ignore:.*has made more steps")
@pytest.mark.parametrize(
    "damage",
    [name if name == "zeros" else pytest.param(name, marks=pytest.mark.slow) for name in DAMAGES],
)
def test_a_damaged_checkpoint_is_passed_over_and_the_policy_kept_until_overtaken(run, damage):
    sound = load(run).sha256
    DAMAGES[damage](run)
    with pytest.warns(UserWarning, match="earlier checkpoint.*step-000000000256"):
        summary = resume(run)
    assert load(run).sha256 == sound
    kept = evaluate(run, "greedy", rounds=4, seed=PROGRESS_SEED)
    assert summary.margins["greedy"] == kept.margin
    resume(run, steps=384)
    assert load(run).network.about["steps"] == 384


def test_untrained_weights_never_replace_a_policy_whose_checkpoint_is_gone(run):
    sound = load(run).sha256
    (run / LAST).unlink()
    with pytest.warns(UserWarning, match="kept until training passes 256"):
        resume(run, steps=0)
    assert load(run).sha256 == sound


def test_a_run_whose_every_checkpoint_is_damaged_is_left_as_it_is(run):
    for path in (run / "checkpoints").iterdir():
        overwrite(path, b"\xff")
    before = contents(run)
    with pytest.warns(UserWarning, match="earlier"), pytest.raises(CasinoError, match=r"step-0+\."):
        resume(run)
    assert contents(run) == before


def test_one_changed_bit_in_a_policy_is_noticed_and_mended_from_the_checkpoint(tmp_path):
    policy = train(TrainConfig(**TINY), tmp_path).folder / "policy.safetensors"
    sound = policy.read_bytes()
    policy.write_bytes(sound[:-4] + bytes([sound[-4] ^ 1]) + sound[-3:])
    with pytest.raises(CasinoError, match="do not match their checksum"):
        load(policy)
    resume(tmp_path)
    assert policy.read_bytes() == sound


@pytest.mark.parametrize(
    "lay_out",
    [
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.astype(">f4"),
        lambda a: a.repeat(2, axis=-1)[..., ::2],
    ],
)
def test_what_is_saved_is_what_was_given_whatever_its_layout_in_memory(lay_out, tmp_path):
    network = Network.load(SAMPLE / "policy.safetensors")
    weights = {name: lay_out(array) for name, array in network.weights.items()}
    state = {"moments": weights["summary.weight"], "count": np.array(3)}
    dataclasses.replace(network, weights=weights).save(tmp_path / "saved", state)
    np.testing.assert_equal(Network.load(tmp_path / "saved").weights, network.weights)
    stored = load_file(tmp_path / "saved")
    assert np.array_equal(stored["training.moments"], network.weights["summary.weight"])
    assert stored["training.count"].shape == ()


def test_a_run_that_finishes_while_another_starts_is_not_cleared(tmp_path, monkeypatch):
    make_learner = trainer.Trainee

    def slowly(config):
        shutil.copytree(SAMPLE, tmp_path / "run")
        return make_learner(config)

    monkeypatch.setattr(trainer, "Trainee", slowly)
    with pytest.raises(CasinoError, match="already holds a run"):
        train(TrainConfig(**TINY), tmp_path / "run")
    assert load(tmp_path / "run").sha256 == load(SAMPLE).sha256


def test_two_runs_begun_in_one_second_get_two_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "strftime", lambda *_: "now")
    names = [train(TrainConfig(**TINY | {"steps": 0})).folder.name for _ in range(2)]
    assert names == ["finnish-now-seed0", "finnish-now-seed0-2"]


def test_resuming_removes_what_a_killed_run_left_half_written(run):
    beside(run / "checkpoints/step-000000000300.safetensors", ".tmp").touch()
    resume(run)
    assert list(run.rglob(".*")) == []
