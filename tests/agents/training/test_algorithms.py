import csv
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from casino_agents import evaluate, exploitability, load
from casino_agents.networks import NetworkAgent
from casino_agents.networks.storage import read_file, with_header
from casino_agents.training import MoveScorer, TrainConfig, read_config, resume, train
from casino_agents.training.algorithms.dmc import Episodes
from casino_agents.training.algorithms.dqn import SeatTransitions
from casino_agents.training.config import settings_model
from casino_agents.training.learner import Trainee, find_device
from casino_agents.training.networks.scorer import Scorer
from casino_agents.training.registry import ALGORITHMS
from casino_agents.training.runs.checkpoint import read_stored, restored
from casino_env import BatchEnv, CasinoError
from tests.agents.users_agents import first_on_menu
from tests.helpers import ROOT, run_python

WANDERER = "tests.agents.users_algorithms:Wanderer"
SHORT = {"steps": 512, "evaluations": 1, "evaluation_rounds": 2, "layers": [8], "minibatch": 16}
TINY = {
    "dqn": {"games": 16, "buffer_size": 256, "learning_starts": 32, "target_update": 64},
    "dmc": {"games": 4},
    "nfsp": {"rollout": 128, "learning_starts": 16, "learn_every": 8, "buffer_size": 64},
}


def tiny(algo, **settings):
    return TrainConfig(algo=algo, **SHORT | TINY[algo] | settings)


def metrics(folder):
    rows = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [{name: text for name, text in row.items() if name != "seconds"} for row in rows]


def trained(config):
    trainee = Trainee(config)
    while trainee.steps < config.steps:
        trainee.update()
    return trainee


def same_arrays(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize("rules", ["finnish", "classic"])
@pytest.mark.parametrize(("algo", "steps"), [("dqn", 65_536), ("dmc", 73_728)])
@pytest.mark.slow
def test_a_short_run_beats_its_untrained_self_and_the_menus_first_move(algo, steps, rules):
    config = TrainConfig(algo=algo, rules=rules, steps=steps)
    untrained, agent = Trainee(config).player(), trained(config).player()
    for other in (untrained, first_on_menu()):
        assert evaluate(agent, other, rules, rounds=500, workers=1).margin.low > 0


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        pytest.param(
            "dqn", {"rules": "classic", "players": 4, "episode": "match"}, marks=pytest.mark.slow
        ),
        ("dmc", {"players": 3, "opponent": "counter", "lookahead": False}),
        pytest.param("nfsp", {"steps": 256}, marks=pytest.mark.slow),
    ],
)
def test_a_seed_fixes_the_metrics_and_the_weights(algo, settings, tmp_path):
    config = tiny(algo, **settings)
    first, second = (train(config, tmp_path / name).folder for name in "ab")
    assert metrics(first) == metrics(second)
    assert any(row["loss"] for row in metrics(first))
    assert load(first).sha256 == load(second).sha256
    assert TrainConfig(**read_config(first / "config.toml")) == config
    steps, state, *_ = read_stored(last := max((first / "checkpoints").iterdir()))
    assert same_arrays(state, restored(last, config).state())
    assert not same_arrays(Trainee(config).state(), Trainee(config.replace(seed=1)).state())
    assert resume(first, steps=steps + 1).steps > steps


@pytest.mark.slow
def test_a_run_resumes_from_whatever_a_kill_between_two_writes_leaves(tmp_path, monkeypatch):
    out = tmp_path / "run"
    left = []
    replace = Path.replace

    def copy_then_replace(draft, target):
        left.append(shutil.copytree(out, tmp_path / str(len(left))))
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        train(tiny("dmc", steps=128), out)
    assert len(left) == 8
    train(tiny("dmc", steps=128), left[0])  # it has no config yet, so it starts again
    for folder in left:
        assert resume(folder).steps == load(folder).network.about["steps"] == 128
        assert [row["steps"] for row in metrics(folder)] == ["0", "64", "128"]


# One game in which seats 0, 1, 1 and 0 move, and then a new one begins with seat 1.
SEATS, DONES = [0, 1, 1, 0, 1, 0], [False, False, False, True, False]
PAID = np.array([[1, -1], [-2, 2], [-4, 4], [8, -8], [-16, 16]], np.float32)


def test_a_transition_leads_to_the_same_seats_next_turn_with_all_that_it_was_paid():
    transitions, found = SeatTransitions(1, 2, 1), []
    for step, done in enumerate(DONES):
        transitions.begin(np.array([SEATS[step]]), np.array([[step]]), np.array([10 + step]))
        after = np.array([SEATS[step + 1]]), np.array([[step + 1]]), PAID[[step]], np.array([done])
        found += zip(*(c.ravel().tolist() for c in transitions.end(*after)), strict=True)
    assert found == [
        (1, 2, 11, 2, False),
        (0, 3, 10, 1 - 2 - 4, False),
        (3, 4, 13, 8, True),
        (2, 4, 12, 4 - 8, True),
    ]


def test_monte_carlo_takes_each_move_once_when_its_episode_ends():
    episodes, taken = Episodes(1, score=None), []
    for step, done in enumerate(DONES):
        seats, marks = np.array([SEATS[step], 0]), np.array([[step], [-1]])
        episodes.add(marks, marks, seats, PAID[[step, step]], np.array([done, False]))
        summaries, _, returns = episodes.take_finished()
        taken.append(dict(zip(summaries[:, 0].tolist(), returns.tolist(), strict=True)))
    assert taken == [{}, {}, {}, {0: 3, 1: -2, 2: -4, 3: 8}, {}]


def test_monte_carlo_bootstraps_a_match_that_goes_on_too_long():
    episodes = Episodes(1, score=lambda seen, _: 100.0 * seen[:, 0], longest=3)
    for step in range(4):
        marks = np.array([[step]])
        episodes.add(marks, marks, np.array([SEATS[step]]), PAID[[step]], np.array([False]))
    seen, _, returns = episodes.take_finished()
    assert dict(zip(seen[:, 0].tolist(), returns.tolist(), strict=True)) == {0: 295, 1: 202}
    episodes.add(marks + 1, marks, np.array([1]), PAID[[4]], np.array([True]))
    assert episodes.take_finished()[0][:, 0].tolist() == [2, 3, 4]


def test_the_scorer_masks_illegal_actions_and_its_agent_plays_the_same():
    batch = BatchEnv(64, "classic", actions="menu", menu_size=16)
    scorer, (observations, masks, *_) = MoveScorer(batch.encoding, [8, 8]), batch.reset(0)
    scores = scorer(observations).detach()
    assert np.array_equal(scores > -1e7, masks)
    odds = scorer.agent(sample=True)._odds(observations, masks)
    assert odds == pytest.approx(scores.softmax(dim=1).numpy(), abs=1e-4)
    own = Scorer(TrainConfig(algo="dmc", rules="classic", menu_size=16))
    rng = np.random.default_rng(0)
    best, explored = (own.explore(observations, masks != 0, epsilon, rng) for epsilon in (0, 1))
    assert best.tolist() == own(observations, masks).argmax(dim=1).tolist()
    assert masks[np.arange(64), explored].all()
    assert (explored != best).any()
    with pytest.raises(CasinoError, match='actions="menu"'):
        MoveScorer(BatchEnv(1).encoding)


@pytest.mark.slow
def test_nfsp_grows_less_exploitable():
    small = {"switches": {"deck": "AS 3H 4S 7S"}, "steps": 1536, "learning_rate": 0.01}
    config = tiny("nfsp", **small, average_learning_rate=0.01, layers=[32])
    before, after = (
        exploitability(each.agent(), config.game_rules()).exploitability
        for each in (Trainee(config), trained(config))
    )
    assert after < 0.75 * before


def test_a_stored_run_of_nfsp_plays_and_resumes(tmp_path):
    run = shutil.copytree(ROOT / "tests/samples/run-nfsp-v1", tmp_path / "run")
    config = run / "config.toml"  # with a value that was accepted then, and had no effect
    config.write_text(config.read_text().replace("menu_size = 32", "menu_size = 16"))
    state = torch.get_rng_state()
    result = evaluate(run, "greedy", "mini", rounds=2, seed=1_000_003)
    assert result.margin.mean == pytest.approx(float(metrics(run)[-1]["margin_greedy"]))
    assert torch.equal(state, torch.get_rng_state())
    assert resume(run, steps=256).steps == 258


@pytest.mark.slow
def test_the_manuals_algorithm_plugs_in_and_learns(tmp_path, monkeypatch):
    page = (ROOT / "docs/algorithms.md").read_text(encoding="utf-8")
    (tmp_path / "manual.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)
    config = TrainConfig(algo="manual:Reinforce", steps=24_000, evaluations=1, evaluation_rounds=50)
    run = resume(train(config, tmp_path / "run").folder, steps=30_000, allow_pickle=True)
    assert type(load(run.folder)) is NetworkAgent
    assert run.margins["greedy"].low > float(metrics(run.folder)[0]["margin_greedy_high"])


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_an_untrusted_file_runs_no_code_through_its_settings(algo, tmp_path):
    log, sample = tmp_path / "log", ROOT / "tests/samples/run-nfsp-v1/policy.safetensors"
    config = f"algo = '{algo}'\nopponent = 'tests.agents.users_agents:Wrapper:log={log}'"
    (tmp_path / "policy").write_bytes(
        with_header({}, read_file(sample).header | {"config": config})
    )
    with pytest.raises(CasinoError, match=r"--allow-pickle|opponent must be self"):
        load(tmp_path / "policy")
    assert not log.exists()


def test_a_users_own_agent_is_stored_resumed_and_loaded_only_on_trust(tmp_path):
    train(TrainConfig(algo=WANDERER, steps=128, evaluations=1, evaluation_rounds=2), tmp_path)
    with pytest.raises(CasinoError, match=r"code that it names.*--allow-pickle"):
        load(tmp_path)
    assert resume(tmp_path, steps=192, allow_pickle=True).steps == 192
    last = metrics(tmp_path)[-1]
    assert (load(tmp_path, allow_pickle=True).trail_odds, last.get("gap")) == (
        float(last["odds"]),
        None,
    )


def test_a_users_settings_may_have_any_name_and_any_type_that_toml_holds():
    given = {"json": 1, "model_size": np.int8(4), "tags": ["a", 2], "table": {"deep": {"x": [1]}}}
    config = TrainConfig(algo="tests.agents.users_algorithms:Particular", **given)
    assert (config.json, config.model_size, config.copy, config.tags) == (1.0, 4, True, ("a", 2))
    assert (config.table, config.players) == ({"deep": {"x": [1]}}, 4)
    assert pickle.loads(pickle.dumps(config)) == config
    with pytest.raises(CasinoError, match=r"^table may hold only"):
        config.replace(table={"x": None})


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_setting_has_its_help(algo):
    assert all(field.description for field in settings_model(algo).model_fields.values())


def test_the_commands_help_lists_every_algorithm_without_importing_torch():
    code = (
        "import atexit, sys; from casino_agents.cli import main;"
        "atexit.register(lambda: print('torch' in sys.modules)); main(['train', '--help'])"
    )
    said = " ".join(run_python("-c", code).stdout.split())
    assert ", ".join(ALGORITHMS) in said
    assert said.endswith("False")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raises", r"failed in update\(\) \(.*users_algorithms.py, line \d+\): ZeroDivisionError"),
        ("idles", "self.steps must be at least 1"),
        ("names", "a metric cannot be named 'steps'"),
        ("empty", r"failed in agent\(\)"),
        ("objects", "array of numbers"),
    ],
)
def test_a_faulty_algorithm_is_named_with_its_fault(fault, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        train(TrainConfig(algo=WANDERER, fault=fault, seed=1, evaluation_rounds=2), tmp_path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algo": "dqn", "bufer_size": 9}, "dqn setting 'bufer_size': did you mean 'buffer_size'"),
        ({"algo": "dmc", "entropy": 0.1}, "unknown dmc setting 'entropy'"),
        ({"algo": "dmc", "epsilon": "low"}, "epsilon must be a number"),
        ({"algo": "dmc", "epsilon": 1.5}, "epsilon must be from 0 to 1"),
        ({"algo": "dqn", "buffer_size": 1000}, "learning_starts must be from 0 to 1000"),
        ({"algo": "dqn", "epsilon_start": 0}, "epsilon_end must be at most"),
        ({"algo": "nfsp", "rules": "classic"}, "rules must be mini"),
        ({"algo": "nfsp", "device": "cuda"}, "device must be cpu"),
        ({"device": "cude"}, "did you mean 'cuda'"),
        ({"rules": "finish"}, "unknown rules 'finish': did you mean 'finnish'"),
        ({"algo": 3}, "unknown algo 3"),
        ({"algo": "nowhere:Learner"}, "cannot import nowhere:Learner"),
        ({"algo": "tests.agents.users_agents:Dice"}, r"has no update\(\)"),
        ({"algo": WANDERER, "strid": 1}, "did you mean 'stride'"),
        ({"algo": WANDERER, "stride": 1.5}, "stride must be an integer"),
        ({"algo": WANDERER, "odds": ["even"]}, "each of odds must be a number"),
        ({"algo": WANDERER, "stride": 0}, "stride must be at least 1"),
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings, cause):
    with pytest.raises(CasinoError, match=cause):
        TrainConfig(**settings)


def test_a_gpu_is_taken_where_there_is_one_and_refused_before_any_file_elsewhere(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert (find_device("auto"), find_device("cuda:0")) == ("cuda", "cuda:0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert find_device("auto") == "cpu"
    with pytest.raises(CasinoError, match="device cuda is not available"):
        train(TrainConfig(device="cuda"), tmp_path / "run")
    assert not (tmp_path / "run").exists()
