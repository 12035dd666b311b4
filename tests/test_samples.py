import pickle

from sb3_contrib import MaskablePPO

from casino_agents import evaluate
from casino_agents.training import MoveScoringPolicy
from casino_env import Record
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"


def test_a_saved_stable_baselines_model_finds_its_policy_and_plays_as_it_did():
    path = SAMPLES / "sb3-model-v1.zip"
    assert type(MaskablePPO.load(path).policy) is MoveScoringPolicy
    played = evaluate(path, "greedy", "mini", rounds=50, workers=1, allow_pickle=True)
    assert played.margin.mean == -1.31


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
