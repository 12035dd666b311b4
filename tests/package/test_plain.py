"""Without extras, everything but training works."""

import json
import os

import pytest

from casino_env import read_records
from tests.helpers import ROOT

ENVIRONMENTS = """
import gymnasium, casino_env
env = gymnasium.make("casino_env/Finnish-v0", opponent="net", render_mode="rgb_array")
observation, info = env.reset(seed=0)
env.step(env.action_space.sample(info["action_mask"]))
print(env.render().shape)
"""


def test_it_is_the_installed_copy_and_has_no_torch(installed):
    where = installed("python", "-c", "import casino_agents; print(casino_agents.__file__)")
    assert os.path.realpath(where).startswith(os.path.realpath(os.environ["CASINO_VENV"]))
    assert "No module named 'torch'" in installed("python", "-c", "import torch", status=1)


def test_an_environment_finds_an_agent_and_draws(installed):
    assert installed("python", "-c", ENVIRONMENTS) == "(640, 960, 3)\n"


def test_agents_are_evaluated_rated_and_solved(installed, tmp_path):
    run = ROOT / "tests/samples/run-v1"
    played = installed("casino", "eval", "net", run, "--rounds", 100, "--json")
    assert json.loads(played)["margin"]["low"] > 0
    installed("casino", "tournament", "net", "random", "--rounds", 20, "--out", "rated")
    assert "image/svg" in (tmp_path / "rated/report.html").read_text()
    assert "0.6278" in installed("casino", "exploit", "greedy")


def test_a_round_against_master_is_played_and_replayed(installed, tmp_path):
    options = ["--seed", "1", "--switch", "rounds=1", "--save", "match.jsonl"]
    installed("casino", "play", *options, typed="hint\n" + "1\n" * 30)
    (record,) = read_records(tmp_path / "match.jsonl")
    assert (record.agents, record.finished) == (("human", "master"), True)
    installed("casino", "replay", "match.jsonl", "--agent", "master", "--html", "match.html")
    assert str(record.moves[-1].card) in (tmp_path / "match.html").read_text()


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("train", "train"),
        ("benchmark --suite quick", "train"),
        ("exploit greedy --rules finnish --method train", "train"),
        ("eval ismcts greedy", "openspiel"),
        ("eval net greedy --ray 127.0.0.1:6379", "ray"),
    ],
)
def test_what_needs_an_extra_says_so(installed, tmp_path, command, extra):
    (said,) = installed("casino", *command.split(), status=2).splitlines()
    assert f"{extra} extra" in said
    assert list(tmp_path.iterdir()) == []
