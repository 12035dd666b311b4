import tarfile
import zipfile

from casino_env import __version__
from tests.helpers import ROOT

NAME = f"casino_env-{__version__}"


def package_files():
    for package in (ROOT / "casino_env", ROOT / "agents/casino_agents"):
        for path in package.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path, path.relative_to(package.parent).as_posix()


def test_the_wheel_holds_both_packages_whole_and_nothing_else():
    with zipfile.ZipFile(ROOT / f"dist/{NAME}-py3-none-any.whl") as wheel:
        names = {name for name in wheel.namelist() if not name.startswith(f"{NAME}.dist-info/")}
        assert f"{NAME}.dist-info/licenses/LICENSE" in wheel.namelist()
    assert names == {name for _, name in package_files()}
    assert {"casino_env/py.typed", "casino_agents/py.typed"} < names
    assert sum(name.endswith(".safetensors") for name in names) == 14 + 6 + 18  # net, pro, values


def test_the_source_archive_holds_them_too_and_no_leftovers():
    with tarfile.open(ROOT / f"dist/{NAME}.tar.gz") as archive:
        names = {name.removeprefix(f"{NAME}/") for name in archive.getnames()}
    assert names > {path.relative_to(ROOT).as_posix() for path, _ in package_files()}
    assert names > {"Makefile", "CITATION.cff", "docs/rules.md", "tests/reference.py"}
    assert [name for name in names if name.startswith((".venv", "runs/", "dist/"))] == []
