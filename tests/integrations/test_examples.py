"""Each example learns, as it stands."""

import re
from importlib import metadata

import pytest

from tests.helpers import ROOT, run_python

LEARNERS = [
    "gru_against_pool",
    "pytorch_self_play",
    "rllib_self_play",
    "sb3_ppo",
    "tianshou_dqn",
    "torchrl_ppo",
]


def figures(example, pattern, env=()):
    """What an example says of its agent before training, and after."""
    done = run_python(f"examples/{example}.py", env=env)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    return [
        float(re.search(rf"^{label}\b.*{pattern}", done.stdout, re.MULTILINE)[1])
        for label in ("untrained", "trained")
    ]


@pytest.mark.parametrize("example", LEARNERS)
def test_an_example_learns_to_beat_greedy(example, request):
    env = {}
    if example.startswith("rllib"):  # places for its logs: the other settings must be its own
        env = {name: request.getfixturevalue("ray_env")[name] for name in ("HOME", "RAY_TMPDIR")}
    before, after = figures(example, r"margin \S+ \((\S+) to", env)  # the intervals' low ends
    assert before < 0 < after  # a network that ties all moves plays as greedy does, and gets 0


def test_cfr_becomes_far_less_exploitable_than_greedy():
    before, after = figures("openspiel_cfr", r"exploitability (\S+)")
    assert before == 2.3403  # as random is
    assert after < 0.2  # greedy has 0.63


def test_the_batched_search_gains_at_least_four_tenths_of_a_point_on_net():
    done = run_python("examples/batched_search.py")
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"against net.*margin \S+ \((\S+) to", done.stdout)[1]) >= 0.4


def test_solving_one_deal_comes_near_the_value_of_the_whole_game():
    done = run_python("examples/depth_limited_solving.py")
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) == pytest.approx(-1.212, abs=0.3)


@pytest.mark.parametrize("example", ["batched_search", "depth_limited_solving", "gru_against_pool"])
def test_an_example_is_short_and_uses_no_private_name(example):
    source = (ROOT / "examples" / f"{example}.py").read_text()
    assert len(source.splitlines()) < 100
    assert not re.findall(r"[. ]_[a-z]\w*", source)


def test_the_sweep_finds_settings_that_beat_greedy():
    done = run_python("examples/optuna_sweep.py", "--trials", "2", "--steps", "65536")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"Best margin against greedy: (\S+),", done.stdout)[1]) > 0


def test_every_example_is_tested():
    scripts = {path.stem for path in (ROOT / "examples").glob("*.py")}
    assert scripts == {
        *LEARNERS,
        "batched_search",
        "depth_limited_solving",
        "jax_self_play",  # this and the next are run by the tests of their parts
        "minari_dataset",
        "openspiel_cfr",
        "optuna_sweep",
        "shared",
        "local_ray",
    }


def test_this_environment_has_rllibs_gymnasium_and_no_conflict():
    pin = f"gymnasium=={metadata.version('gymnasium')};"
    assert any(need.startswith(pin) for need in metadata.requires("ray"))
    checked = run_python("-m", "pip", "check")
    assert checked.returncode == 0, checked.stdout
