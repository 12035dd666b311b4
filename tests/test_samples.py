import pickle
import shutil

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from casino_agents import evaluate, load
from casino_agents.training import MoveScoringPolicy, resume
from casino_agents.training.runs.folder import RunFolder
from casino_env import Record
from tests.helpers import ROOT, needs_numpy_2

SAMPLES = ROOT / "tests/samples"


@needs_numpy_2
def test_a_saved_stable_baselines_model_finds_its_policy_and_plays_as_it_did():
    path = SAMPLES / "sb3-model-v1.zip"
    assert type(MaskablePPO.load(path).policy) is MoveScoringPolicy
    played = evaluate(path, "greedy", "mini", rounds=50, workers=1, allow_pickle=True)
    assert played.margin.mean == -1.31


@pytest.mark.parametrize("name", ["run-v1", "run-critic-v1", "run-dqn-v1", "run-dmc-v1"])
def test_a_stored_run_goes_on_from_its_own_weights(name, tmp_path, monkeypatch):
    monkeypatch.setattr("casino_agents.training.runs.folder.RunFolder.draw", lambda *_: None)
    folder = RunFolder(shutil.copytree(SAMPLES / name, tmp_path / "run"))
    learner = folder.restore(folder.read_config(allow_pickle=False))
    for layer, weights in load(folder.path).network.weights.items():
        assert np.allclose(learner.network().weights[layer], weights, atol=1e-5)
    assert any(name.startswith("exp_avg.") for name in learner.state())
    assert resume(folder.path, steps=learner.steps + 1).steps > learner.steps


def test_a_pickled_game_with_builds_and_a_record_open():
    game, builds, record = pickle.loads((SAMPLES / "game-55313b6.pickle").read_bytes())
    assert (game.builds, len(game.rounds)) == (builds, 1)
    assert game.rounds[0].points == game.scores == record.scores
    assert Record.from_game(game) == record
    game.play(next(game.legal_moves()))


def test_a_pickled_game_opens_and_plays_on():
    game, view, rounds = pickle.loads((SAMPLES / "game-v1.pickle").read_bytes())
    assert (game.scores, str(game.history[-1])) == ((7, 5), "4H takes 4D")
    assert (game.view(0), game.rounds) == (view, rounds)
    game.play(next(game.legal_moves()))
