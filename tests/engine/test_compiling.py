import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from casino_env import Game
from tests.helpers import ROOT, run_python

SCRIPT = "import casino_env; print(casino_env.__file__, casino_env.Game(seed=1).hands)"
HANDS = str(Game(seed=1).hands)


@pytest.fixture
def install(tmp_path):
    """A copy of the package with a cold cache, and a way to run a script on it."""
    shutil.copytree(
        ROOT / "casino_env", tmp_path / "casino_env", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(script=SCRIPT):
        environment = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
        done = run_python("-c", script, env=environment, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith(str(tmp_path))
        return HANDS in done.stdout, done.stderr.count("compiling")

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="processes take turns through flock")
def test_eight_processes_on_a_cold_cache_compile_once(install):
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(install, [SCRIPT] * 8)) == [(True, 0)] * 7 + [(True, 1)]


def test_a_read_only_install_caches_elsewhere_or_not_at_all(install, tmp_path):
    # A file in a folder's place stops root too, as permissions would not.
    (tmp_path / "casino_env/_kernels/__pycache__").touch()
    assert [install(), install()] == [(True, 1), (True, 0)]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert install() == (True, 1)


def test_the_cache_survives_damage_and_notices_a_change_in_any_kernel(install, tmp_path):
    assert install() == (True, 1)
    for path in tmp_path.rglob("*.nb[ic]"):
        path.write_bytes(path.read_bytes()[:40])
    assert [install(), install()] == [(True, 1), (True, 0)]
    chance = tmp_path / "casino_env/_kernels/game/chance.py"
    chance.write_text(chance.read_text().replace("bits, 31", "bits, 13"))
    assert install() == (False, 1)
