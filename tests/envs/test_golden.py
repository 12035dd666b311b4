import json

import pytest

from tests.envs.playthroughs import ALL, playthroughs
from tests.helpers import ROOT, run_python

GOLDEN = json.loads((ROOT / "tests/samples/golden-v0.json").read_text())


def in_new_process(names, **environment):
    done = run_python("-m", "tests.envs.playthroughs", *names, env=environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_version_0_plays_as_it_always_has():
    assert playthroughs(ALL) == GOLDEN


@pytest.mark.slow
def test_no_kernel_leaves_its_arrays():
    names = [name for name in ALL if name.endswith(("aec", "crowded")) or "steps batch" in name]
    assert in_new_process(names, NUMBA_BOUNDSCHECK="1") == {name: GOLDEN[name] for name in names}


@pytest.mark.parametrize("game", ["finnish-3", "classic"])
@pytest.mark.slow
def test_the_kernels_play_the_same_as_plain_python(game):
    names = [name for name in ALL if name.startswith(f"{game} ")]
    assert in_new_process(names, NUMBA_DISABLE_JIT="1") == {name: GOLDEN[name] for name in names}
