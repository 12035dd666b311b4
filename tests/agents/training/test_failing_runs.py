"""A run that cannot work stops with its cause, loses nothing, and runs no code unasked."""

import functools
import shutil
import sys

import numpy as np
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from casino_agents import load
from casino_agents.networks.storage import read_file, with_header
from casino_agents.training import TrainConfig, read_config, resume, train
from casino_agents.training.adam import Adam
from casino_agents.training.registry import ALGORITHMS
from casino_env import CasinoError
from tests.agents.training import test_algorithms
from tests.agents.training.test_networks import PLAIN, games, tiny  # noqa: F401 - a fixture
from tests.agents.training.test_training import SAMPLE, TINY, contents
from tests.helpers import ROOT

DIVIDING = "tests.agents.users_networks:Dividing"
USERS_POLICY = ROOT / "tests/samples/module-policy-v1.safetensors"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "run")


def diverging_runs():
    for algo in ALGORITHMS:
        marks = () if algo == "dqn" else pytest.mark.slow
        yield pytest.param(algo, {}, np.nan, marks=marks, id=algo)
        yield pytest.param(algo, {}, np.inf, marks=pytest.mark.slow, id=f"{algo}-infinity")
        if algo != "nfsp":
            own = {"network": PLAIN, "actions": "menu"}
            yield pytest.param(algo, own, np.nan, marks=pytest.mark.slow, id=f"{algo}-own")


@pytest.mark.parametrize(("algo", "settings", "number"), list(diverging_runs()))
def test_weights_that_stop_being_finite_stop_the_run_and_the_last_policy_stays(
    algo, settings, number, request, tmp_path, monkeypatch
):
    if algo == "clone":
        settings = settings | {"rules": "classic", "records": request.getfixturevalue("games")}
    make_config = test_algorithms.tiny if algo == "nfsp" else tiny
    config = make_config(algo, steps=2000, evaluations=2000, **settings)
    sound = []

    def remember(*_):
        sound.append((tmp_path / "policy.safetensors").read_bytes())

    def spoil(optimiser, *_):
        if sound:
            with torch.no_grad():
                optimiser.param_groups[0]["params"][0].fill_(number)

    step = Adam.step
    monkeypatch.setattr(Adam, "step", lambda optimiser: (step(optimiser), spoil(optimiser)))

    stopped = pytest.raises(CasinoError, match=r"^training stopped: .*NaN or infinity.*is kept")
    with register_optimizer_step_post_hook(spoil), stopped:
        train(config, tmp_path, callback=remember)
    assert (tmp_path / "policy.safetensors").read_bytes() == sound[-1]
    for file in tmp_path.rglob("*.safetensors"):
        assert all(np.isfinite(array).all() for array in read_file(file).arrays.values())


def test_a_users_algorithm_whose_state_turns_to_nan_is_stopped(tmp_path):
    config = TrainConfig(
        algo=test_algorithms.WANDERER, fault="diverges", seed=1, evaluation_rounds=2
    )
    with pytest.raises(CasinoError, match=r"NaN or infinity, in its array odds.*of step 0"):
        train(config, tmp_path)


def test_a_stored_checkpoint_of_nans_is_passed_over(run):
    last = read_file(max((run / "checkpoints").iterdir()))
    spoilt = {"training.exp_avg.summary.weight": last.arrays["summary.weight"] * np.nan}
    last.path.write_bytes(with_header(last.arrays | spoilt, last.header))
    with pytest.warns(UserWarning, match="earlier checkpoint|has made more") as caught:
        assert resume(run).steps == 256
    assert "NaN or infinity" in str(caught[0].message)


CANNOT_PLAY = str(ROOT / "tests/samples/deals-policy-v1.safetensors")
TEAMS = {"rules": "classic", "players": 4}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (TINY | TEAMS | {"opponent": CANNOT_PLAY}, "was trained on"),
        (
            TINY | TEAMS | {"opponent": {"self": 1, "random": 1, CANNOT_PLAY: 1e-9}},
            "was trained on",
        ),
        (TINY | TEAMS | {"partner": CANNOT_PLAY}, "was trained on"),
        (TINY | {"init": "net"}, "start from has layers"),
        (TINY | {"teacher": "greedy", "teacher_share": 0.5}, "must value its moves"),
        (TINY | {"device": "cuda:999"}, "not available"),
        ({"algo": "clone", "records": "missing.jsonl"}, "missing.jsonl"),
        ({"network": DIVIDING, "games": 2, "steps": 0}, "not finite.*Nothing was saved"),
        ({"algo": test_algorithms.WANDERER, "fault": "raises", "seed": 1}, "failed in update"),
    ],
    ids=["opponent", "rare one", "partner", "init", "teacher", "device", "records", "NaN", "algo"],
)
def test_overwrite_clears_nothing_for_a_run_that_cannot_work(settings, cause, run):
    before = contents(run)
    with pytest.raises(CasinoError, match=cause):
        train(TrainConfig(**settings), run, overwrite=True)
    assert contents(run) == before


def test_overwriting_gives_the_weights_of_a_run_in_a_new_folder(run, tmp_path):
    config = TrainConfig(**TINY, opponent="random")
    train(config, run, overwrite=True)
    assert load(run).sha256 == load(train(config, tmp_path / "new").folder).sha256


def edit_config(run, **lines):
    """Replace some settings, by lines of TOML."""
    config = run / "config.toml"
    kept = [line for line in config.read_text().splitlines() if line.split(" ")[0] not in lines]
    config.write_text("\n".join([f"{name} = {text}" for name, text in lines.items()] + kept))
    return config


def test_a_config_cannot_allow_its_own_pickles(run, casino):
    config = edit_config(
        run, allow_pickle="true", rules="'mini'", opponent=f"'{USERS_POLICY}'", steps="0"
    )
    assert not TrainConfig.from_dict(read_config(config)).allow_pickle
    for command in (f"train --config {config} --out new", f"train --resume {run}"):
        status, _, errors = casino(command)
        assert status == 2
        assert "pass --allow-pickle" in errors[-1]
        assert casino(f"{command} --allow-pickle")[0] == 0
    assert "allow_pickle" not in config.read_text()


def test_a_stored_run_that_has_the_key_for_trust_still_resumes(run):
    edit_config(run, allow_pickle="true")
    assert resume(run, steps=384).steps == 384


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, "'theirs:Thing'") for name in ("algo", "network", "partner", "init", "teacher")),
        ("opponent", "'theirs:Thing:odds=1'"),
        ("opponent", "{ self = 1, 'theirs:Thing' = 1 }"),
    ],
)
def test_what_a_config_or_a_folder_names_is_imported_only_on_trust(name, text, run, monkeypatch):
    (run / "theirs.py").write_text("open('imported', 'w').close()\nraise ValueError('it ran')")
    monkeypatch.chdir(run)
    monkeypatch.setattr(sys, "path", [str(run), *sys.path])
    lines = {"rules": "'classic'", "players": "4", "teacher_share": "0.5", "allow_pickle": "true"}
    if name == "network":
        lines["teacher_share"] = "0.0"
    config = edit_config(run, **lines, **{name: text})
    config.write_text(config.read_text().replace("    8,", "96, 48"))
    with pytest.raises(CasinoError, match=r"code that it names, 'theirs:Thing.*--allow-pickle"):
        resume(run)
    with pytest.raises(CasinoError, match=r"code that it names, 'theirs:Thing.*--allow-pickle"):
        read_config(config)
    assert name in read_config(config, allow_pickle=True)
    assert not (run / "imported").exists()
    use = functools.partial(resume, run, allow_pickle=True)
    if name == "init":  # which a resumed run has no need of
        use = functools.partial(TrainConfig, **read_config(config, allow_pickle=True))
    with pytest.raises(CasinoError, match="it ran"):
        use()


@pytest.mark.parametrize(
    ("line", "overrides"),
    [
        ("opponent = 'search:policy=theirs:Thing'", {}),
        ("""partner = 'search:worlds=2,policy=["theirs:Thing"]'""", {}),
        ("network_options = { body = 'theirs:Thing' }", {"network": "mine:Network"}),
        ("mentor = 'theirs:Thing'", {"algo": "mine:Learner"}),
    ],
)
def test_a_config_cannot_name_code_through_options_or_a_users_settings(line, overrides, tmp_path):
    (tmp_path / "config.toml").write_text(line)
    with pytest.raises(CasinoError, match="code that it names, 'theirs:Thing'"):
        read_config(tmp_path / "config.toml", overrides=overrides)


def test_a_name_that_is_only_compared_needs_no_trust(tmp_path):
    (tmp_path / "config.toml").write_text("algo = 'clone'\nplayer = 'theirs:Thing'")
    assert read_config(tmp_path / "config.toml")["player"] == "theirs:Thing"


def test_code_that_is_typed_needs_no_flag_and_replaces_the_files(run, casino):
    config = edit_config(run, opponent="'theirs:Thing'", steps="0")
    command = f"train --config {config} --out new"
    status, _, errors = casino(command)
    assert status == 2
    assert "pass --allow-pickle" in errors[-1]
    assert casino(f"{command} --opponent casino_env.players.agents:GreedyAgent")[0] == 0


@pytest.mark.parametrize(("name", "value"), [("menu_size", 16), ("lookahead", False)])
def test_nfsp_refuses_the_settings_of_a_menu(name, value):
    with pytest.raises(CasinoError, match=f"takes no {name}"):
        TrainConfig(algo="nfsp", **{name: value})
