import pickle

import pytest
from sb3_contrib import MaskablePPO

from casino_agents import evaluate
from casino_agents.training import MoveScoringPolicy, TrainConfig
from tests import interface
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"


def test_all_that_was_public_still_is():
    assert interface.broken(interface.stored(), interface.current()) == []


def test_what_is_public_is_on_record():
    assert interface.lines(interface.current()) <= interface.stored(), (
        "run python -m tests.interface"
    )


def test_a_saved_stable_baselines_model_finds_its_policy_and_plays_as_it_did():
    path = SAMPLES / "sb3-model-v1.zip"
    assert type(MaskablePPO.load(path).policy) is MoveScoringPolicy
    played = evaluate(path, "greedy", "mini", rounds=50, workers=1, allow_pickle=True)
    assert played.margin.mean == -1.31


def test_a_pickled_game_opens_and_plays_on():
    game, view, rounds = pickle.loads((SAMPLES / "game-v1.pickle").read_bytes())
    assert (game.scores, str(game.history[-1])) == ((7, 5), "4H takes 4D")
    assert (game.view(0), game.rounds) == (view, rounds)
    game.play(next(game.legal_moves()))


def test_a_config_may_name_an_algorithm_by_its_old_module():
    assert (
        TrainConfig(algo="casino_agents.training.dmc:DMCLearner").epsilon
        == TrainConfig(algo="dmc").epsilon
    )


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("a, b=1, *c=2", True),
        ("a, b=1, d=0, *e=0, *c=2, **more", True),
        ("b=1, a, *c=2", False),
        ("a, d=0, b=1, *c=2", False),
        ("a, b=2, *c=2", False),
        ("a, b=1", False),
        ("a, b=1, *c=2, *d", False),
    ],
)
def test_a_signature_may_only_gain_options(new, is_kept):
    assert interface.keeps(["a", "b=1", "*c=2"], new.split(", ")) is is_kept
