import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from casino_env import Game
from casino_env._kernels.compiler import cache, jit
from casino_env._kernels.entries.batch_calls import derive_seeds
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


@pytest.mark.slow
def test_eight_processes_on_a_cold_cache_compile_once(install):
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(install, [SCRIPT] * 8)) == [(True, 0)] * 7 + [(True, 1)]


@pytest.mark.slow
def test_a_read_only_install_caches_elsewhere_or_not_at_all(install, tmp_path):
    # A file in a folder's place stops root too, as permissions would not.
    (tmp_path / "casino_env/_kernels/__pycache__").touch()
    assert [install(), install()] == [(True, 1), (True, 0)]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert install() == (True, 1)


@pytest.mark.slow
def test_the_cache_survives_damage_and_notices_a_change_in_any_kernel(install, tmp_path):
    assert install() == (True, 1)
    for path in tmp_path.rglob("*.nb[ic]"):
        path.write_bytes(path.read_bytes()[:40])
    assert [install(), install()] == [(True, 1), (True, 0)]
    chance = tmp_path / "casino_env/_kernels/game/chance.py"
    chance.write_text(chance.read_text().replace("bits, 31", "bits, 13"))
    assert install() == (False, 1)


def compile_an_entry(monkeypatch, tmp_path, load):
    """Compile a small entry anew, with numba's loading replaced."""
    monkeypatch.setattr(jit, "cache_folder", lambda _: tmp_path)
    monkeypatch.setattr(cache.KernelCache, "_load_overload", load)
    monkeypatch.setattr(cache.KernelCache, "flush", lambda _: (tmp_path / "flushed").touch())
    seeds = np.zeros(1, np.int64)
    jit.entry(derive_seeds.py_func)(1, 2, 3, seeds)
    return seeds


def test_a_cache_file_that_another_process_has_open_is_a_miss_and_is_kept(monkeypatch, tmp_path):
    def shared(*_):
        raise PermissionError(13, "The file is being used by another process")

    assert compile_an_entry(monkeypatch, tmp_path, shared).any()
    assert not (tmp_path / "flushed").exists()


def test_a_numba_whose_cache_never_loads_fails_loudly(monkeypatch, tmp_path):
    with pytest.raises(ImportError, match=r"does not work with numba .*cannot be read back"):
        compile_an_entry(monkeypatch, tmp_path, lambda self: None)  # it takes other arguments


@pytest.mark.slow
@pytest.mark.parametrize(
    "renamed", ["caching.Cache._load_overload", "codegen.CPUCodeLibrary._optimize_final_module"]
)
def test_a_numba_that_has_renamed_a_method_fails_loudly(renamed):
    done = run_python(
        "-c", f"from numba.core import caching, codegen; del {renamed}; import casino_env"
    )
    assert f"has no {renamed.rpartition('.')[2]}" in done.stderr
