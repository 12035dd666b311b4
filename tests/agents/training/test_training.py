import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from casino_agents import evaluate, load
from casino_agents.training import TrainConfig, read_config, resume, train
from casino_agents.training.runs.folder import RunFolder
from casino_env import CasinoError, Game
from tests.agents.users_agents import first_on_menu
from tests.helpers import ROOT

DRAW = RunFolder.draw
SAMPLE = ROOT / "tests/samples/run-v1"
TINY = {
    "games": 16,
    "rollout": 8,
    "minibatch": 64,
    "steps": 256,
    "evaluations": 1,
    "evaluation_rounds": 4,
    "layers": [8],
}


def metrics(folder):
    return list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("rules", ["finnish", "classic"])
@pytest.mark.slow
def test_a_short_training_beats_its_untrained_self_and_the_menus_first_move(rules, tmp_path):
    config = TrainConfig(
        rules=rules, steps=250_000, games=256, rollout=16, evaluations=1, evaluation_rounds=50
    )
    train(config, tmp_path)
    untrained = min((tmp_path / "checkpoints").iterdir())
    for other in (untrained, first_on_menu()):
        assert evaluate(tmp_path, other, rules, rounds=1000, workers=1).margin.low > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"rules": "classic", "players": 4, "episode": "match", "reward": "win"},
        pytest.param(
            {"rules": "finnish", "players": 3, "opponent": "counter", "lookahead": False},
            marks=pytest.mark.slow,
        ),
        {"rules": "standard", "opponent": "greedy", "switches": {"rounds": None, "target": 5}},
        {"rules": "mini", "menu_size": 8},
        {"rules": "classic", "hidden_critic": True, "pool_share": 0.5, "teacher_share": 0.2},
        pytest.param(
            {"players": 3, "hidden_critic": True, "pool_share": 1}, marks=pytest.mark.slow
        ),
    ],
    ids=str,
)
def test_any_preset_trains_the_same_from_the_same_seed(settings, tmp_path):
    config = TrainConfig(**TINY | settings)
    first, second = (train(config, tmp_path / name).folder for name in "ab")
    assert (first / "policy.safetensors").read_bytes() == (
        second / "policy.safetensors"
    ).read_bytes()
    assert [row["loss"] for row in metrics(first)] == [row["loss"] for row in metrics(second)]
    assert TrainConfig.from_dict(read_config(first / "config.toml")) == config
    assert (
        json.loads((first / "versions.json").read_text())["from step 0"]["torch"]
        == torch.__version__
    )
    assert b"evaluation/margin_greedy" in next((first / "tensorboard").iterdir()).read_bytes()


def test_a_run_draws_its_learning_curve(tmp_path, monkeypatch):
    monkeypatch.setattr(RunFolder, "draw", DRAW)
    train(TrainConfig(**TINY | {"steps": 0}), tmp_path)
    assert (tmp_path / "learning_curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_run_is_never_overwritten_unasked(tmp_path):
    train(TrainConfig(**TINY), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(CasinoError, match="already holds a run"):
        train(TrainConfig(**TINY), tmp_path)
    with pytest.raises(CasinoError, match="unknown agent"):
        train(TrainConfig(**TINY, opponent="nobody"), tmp_path, overwrite=True)
    with pytest.raises(CasinoError, match="holds other files"):
        train(TrainConfig(**TINY), tmp_path / "checkpoints", overwrite=True)
    assert contents(tmp_path) == before
    train(TrainConfig(**TINY | {"steps": 128}), tmp_path, overwrite=True)
    assert (len(metrics(tmp_path)), (tmp_path / "notes.txt").read_text()) == (2, "mine")
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_stopped_run_resumes_from_its_last_checkpoint(stop, status, tmp_path):
    out, config = tmp_path / "run", tmp_path / "config.toml"
    config.write_text(TrainConfig(**TINY | {"steps": 1_280_000, "evaluations": 2000}).to_toml())
    command = [sys.executable, ROOT / "train.py", "--config", config, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            while len(list(out.glob("checkpoints/step-*"))) < 2 and process.poll() is None:
                time.sleep(0.05)
            with pytest.raises(CasinoError, match="another process is training"):
                resume(out)
        finally:
            process.send_signal(stop)
        said = process.communicate()[0]
    assert process.returncode == status
    assert ("casino train --resume" in said) == (stop == signal.SIGINT)
    last = max(out.glob("checkpoints/step-*"))
    done = load(last).network.about["steps"]
    assert resume(out, steps=done + 256).steps == done + 256
    assert [int(row["steps"]) for row in metrics(out)] == list(range(0, done + 257, 128))
    before, after = load_file(last), load_file(max(out.glob("checkpoints/step-*")))
    assert (
        after["training.step.module.network.summary.weight"]
        == before["training.step.module.network.summary.weight"] + 4
    )
    assert np.allclose(after["layers.0.weight"], before["layers.0.weight"], atol=0.04)


def test_a_stored_run_of_version_1_plays_and_resumes(tmp_path):
    run = shutil.copytree(SAMPLE, tmp_path / "run")
    stored = float(metrics(run)[-1]["margin_greedy"])
    result = evaluate(run, "greedy", rounds=4, seed=1_000_003)
    assert result.margin.mean == pytest.approx(stored)
    assert len(result.hashes[0]) == 64
    assert resume(run, steps=384).steps == 384


def test_a_run_whose_config_is_cut_off_does_not_resume_on_defaults(tmp_path):
    config = shutil.copytree(SAMPLE, tmp_path / "run") / "config.toml"
    config.write_text(config.read_text().partition("games")[0])
    with pytest.raises(CasinoError, match="is cut off"):
        resume(config.parent)


def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path):
    run = shutil.copytree(SAMPLE, tmp_path / "run")
    last = max((run / "checkpoints").iterdir())
    last.write_bytes(last.read_bytes()[:-10])
    with pytest.raises(CasinoError, match="not a whole policy file"):
        load(last)
    with pytest.warns(UserWarning, match="earlier checkpoint|policy.safetensors has") as caught:
        assert resume(run).steps == 256
    assert "earlier checkpoint" in str(caught[0].message)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "format version 2"),
        ('"version": 0', '"version": 7', "encoding version 7"),
    ],
)
def test_a_policy_from_a_later_release_is_refused(old, new, cause, tmp_path):
    with safe_open(SAMPLE / "policy.safetensors", "numpy") as file:
        header = file.metadata()["casino"].replace(old, new)
    save_file(load_file(SAMPLE / "policy.safetensors"), tmp_path / "new", {"casino": header})
    with pytest.raises(CasinoError, match=f"{cause}.*upgrade"):
        load(tmp_path / "new")


def test_a_network_plays_other_rules_and_says_so_once():
    agent, game = load(f"{SAMPLE}:sample=true", seed=0), Game("classic", seed=0)
    with pytest.warns(UserWarning, match="trained on finnish, not classic") as said:
        policy = agent.policy(game.view(0))
    assert set(policy) == set(game.legal_moves())
    assert sum(policy.values()) == pytest.approx(1)
    assert len(said) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 0.1", "did you mean 'learning_rate'"),
        ("steps = 'many'", "steps must be an integer"),
        ("gamma = 2", "gamma must be from 0 to 1"),
        ("gamma = nan", "gamma must be a number"),
        ("opponent = 'greedy'\npool_share = 0.5", "goes with no other opponent"),
        ("hidden_critic = 'yes'", "hidden_critic must be"),
        ("layers = 3", "layers must be a list"),
        ("algo = 'ppq'", "did you mean 'ppo'"),
        ("[switches]\nbuilding = true", "building needs classic values"),
        ("version = 2", "upgrade casino-env"),
        ("", "holds no settings"),
        ("steps = ", "cannot read the config"),
    ],
)
def test_a_bad_config_is_refused(text, cause, tmp_path):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(CasinoError, match=cause):
        TrainConfig.from_dict(read_config(tmp_path / "config.toml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(encoding, tmp_path):
    text = (SAMPLE / "config.toml").read_text()
    (tmp_path / "config.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert read_config(tmp_path / "config.toml") == read_config(SAMPLE / "config.toml")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": True}, "steps must be an integer, not True"),
        ({"steps": 1e6}, "steps must be an integer, not 1000000.0"),
        ({"steps": 2**63}, "steps must be from 0 to 1000000000000000, not 9223372036854775808"),
        ({"gamma": "1"}, "gamma must be a number, not '1'"),
        ({"gamma": True}, "gamma must be a number, not True"),
        ({"lookahead": 1}, "lookahead must be true or false, not 1"),
        ({"layers": [8, "4"]}, "each of layers must be an integer, not '4'"),
        ({"opponent": 3}, "opponent must be text, not 3"),
        ({"opponent": "\udcff"}, "opponent must be text that UTF-8 can hold, not '\\udcff'"),
        ({"switches": []}, "switches must be a table, not []"),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused_in_plain_words(settings, message):
    with pytest.raises(CasinoError) as refusal:
        TrainConfig(**settings)
    assert str(refusal.value) == message


def test_settings_may_be_numpy_scalars_paths_and_lists():
    given = {
        "steps": np.int32(5),
        "gamma": 1,
        "lookahead": np.True_,
        "opponent": SAMPLE,
        "layers": [4],
    }
    found = {name: getattr(TrainConfig(**given), name) for name in given}
    assert [type(value) for value in found.values()] == [int, float, bool, str, tuple]
