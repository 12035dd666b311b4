import importlib.util
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from casino_env import Game
from casino_env.engine.compiler import cache, jit
from casino_env.engine.entries.batch_calls import derive_seeds
from tests.helpers import ROOT, run_python

SCRIPT = "import casino_env; print(casino_env.__file__, casino_env.Game(seed=1).hands)"
HANDS = str(Game(seed=1).hands)


@pytest.fixture
def install(tmp_path):
    """A copy of the package with a cold cache, and a way to run a script on it."""
    shutil.copytree(
        ROOT / "casino_env", tmp_path / "casino_env", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(script=SCRIPT, **environment):
        environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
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
    (tmp_path / "casino_env/engine/__pycache__").touch()
    assert [install(), install()] == [(True, 1), (True, 0)]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert install() == (True, 1)


@pytest.mark.slow
def test_the_cache_survives_damage_and_notices_a_change_in_any_kernel(install, tmp_path):
    assert install() == (True, 1)
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:40])
    assert [install(), install()] == [(True, 1), (True, 0)]
    chance = tmp_path / "casino_env/engine/game/chance.py"
    chance.write_text(chance.read_text().replace("bits, 31", "bits, 13"))
    assert install(NUMBA_CACHE_LOCATOR_CLASSES="InTreeCacheLocator") == (False, 1)


@pytest.mark.slow
def test_a_warm_cache_serves_a_read_only_image_whatever_its_file_times(install, tmp_path):
    assert install() == (True, 1)
    for path in tmp_path.rglob("*"):
        os.utime(path, (0, 0))
    # Permissions would not stop root.
    read_only = "from casino_env.engine.compiler import cache; cache._is_writable = lambda _: False"
    assert install(f"{read_only}\n{SCRIPT}") == (True, 0)


def test_kernels_take_nothing_from_a_file_that_the_cache_does_not_hash():
    sources = [*ROOT.glob("casino_env/engine/**/*.py"), *ROOT.glob("agents/**/kernels/*.py")]
    imported = set()
    for source in sources:
        imported.update(re.findall(r"^from (casino_env\.[\w.]+)", source.read_text("utf-8"), re.M))
    files = {Path(importlib.util.find_spec(module).origin) for module in imported}
    unhashed = {
        file.stem for file in files if not any(map(file.is_relative_to, cache.SHARED_SOURCES))
    }
    # These give only types, errors and plumbing to the Python code beside the kernels.
    assert unhashed <= {"__init__", "checks", "clock", "errors", "files", "mixes", "moves"}


def compile_an_entry(monkeypatch, tmp_path, read):
    """Compile a small entry anew, with the reading of compiled code replaced."""
    monkeypatch.setattr(cache, "cache_folders", lambda _: [tmp_path])
    monkeypatch.setattr(cache, "_read_compiled", read)
    seeds = np.zeros(1, np.int64)
    jit.entry(derive_seeds.py_func)(1, 2, 3, seeds)
    return seeds


def test_a_cache_file_that_another_process_has_open_is_a_miss(monkeypatch, tmp_path):
    def shared(*_):
        raise PermissionError(13, "The file is being used by another process")

    assert compile_an_entry(monkeypatch, tmp_path, shared).any()


def test_a_numba_whose_code_never_loads_fails_loudly(monkeypatch, tmp_path):
    with pytest.raises(ImportError, match=r"does not work with numba .*cannot be read back"):
        compile_an_entry(monkeypatch, tmp_path, lambda: None)  # it takes other arguments


@pytest.mark.slow
@pytest.mark.parametrize(
    "renamed", ["compiler.CompileResult._rebuild", "codegen.CPUCodeLibrary._optimize_final_module"]
)
def test_a_numba_that_has_renamed_a_method_fails_loudly(renamed):
    done = run_python(
        "-c", f"from numba.core import codegen, compiler; del {renamed}; import casino_env.game"
    )
    assert f"has no {renamed.rpartition('.')[2]}" in done.stderr
