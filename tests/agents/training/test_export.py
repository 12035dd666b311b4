"""ONNX files, played by onnxruntime beside their agents."""

import json

import numpy as np
import pytest
import torch

from casino_agents import load
from casino_agents.training import MoveScorer, TrainConfig, export_onnx
from casino_agents.training.learner import Trainee
from casino_env import BatchEnv, CasinoError
from tests.helpers import ROOT

onnxruntime = pytest.importorskip("onnxruntime")
USERS = "tests.agents.users_networks:"


def untrained(**settings):
    return Trainee(TrainConfig(games=2, **settings)).player()


def check_moves(file, agent, arguments):
    session = onnxruntime.InferenceSession(file)
    header = json.loads(session.get_modelmeta().custom_metadata_map["casino"])
    batch = BatchEnv(7, **arguments)
    step = batch.reset(seed=5)
    memory = {}
    if "initial_state" in header:
        memory["states"] = np.array([header["initial_state"]] * 7, np.float32)
    for _ in range(40):
        seen = {"observations": step.observation, "masks": step.action_mask}
        scores, actions, *after = session.run(None, seen | memory)
        if memory:
            wanted = agent.act_with_state(*seen.values(), memory["states"])[0]
            memory["states"] = after[0]
        else:
            wanted = agent.act_batch(*seen.values())
        assert actions.tolist() == wanted.tolist()
        assert (scores[step.action_mask == 0] == -1e8).all()
        step = batch.step(actions)


def test_the_command_exports_net(casino, tmp_path):
    status, out, _ = casino("export net --rules classic --onnx net.onnx")
    assert (status, "It reads classic" in out) == (0, True)
    check_moves(tmp_path / "net.onnx", load("net"), {"rules": "classic", "actions": "menu"})


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"network": "cards", "rules": "classic", "history": "deal"},
        {"network": "cards", "rules": "scopa", "players": 3},
        {"network": USERS + "Plain", "actions": "steps"},
        {"network": USERS + "Remembering"},
        {"rules": ["scopone", "classic"]},
    ],
    ids=["cards", "cards-scopa", "own", "recurrent", "family"],
)
def test_an_exported_network_makes_its_agents_moves(settings, tmp_path):
    agent = untrained(**settings)
    export_onnx(agent, tmp_path / "file.onnx")
    check_moves(tmp_path / "file.onnx", agent, TrainConfig(**settings).env_arguments())


def test_the_stored_sample_plays_as_its_run_does():
    samples = ROOT / "tests/samples"
    check_moves(samples / "policy-v1.onnx", load(samples / "run-v1"), {"actions": "menu"})


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda: "champion", "only a plain network"),
        (lambda: "pro", "deals cannot be exported"),
        (lambda: untrained(network=USERS + "Branching"), "fails for 1 games"),
    ],
    ids=["search", "deals", "branching"],
)
def test_what_would_play_otherwise_is_refused(agent, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        export_onnx(agent(), tmp_path / "file.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore")
def test_a_traced_scorer_takes_any_number_of_games():
    batch = BatchEnv(8, actions="menu")
    seen = torch.tensor(batch.reset(seed=0).observation)
    scorer = MoveScorer(batch.encoding).eval()
    assert torch.allclose(torch.jit.trace(scorer, seen[:2])(seen), scorer(seen), atol=1e-4)
