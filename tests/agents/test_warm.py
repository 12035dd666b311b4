import re

import pytest

from tests.helpers import ROOT, run_python

NOT_FOR_USERS = {"greedy_playouts"}  # only the speed benchmark calls it


@pytest.mark.slow
def test_warm_compiles_every_entry(tmp_path):
    sources = [*ROOT.glob("casino_env/**/*.py"), *ROOT.glob("agents/**/*.py")]
    texts = (path.read_text(encoding="utf-8") for path in sources)
    entries = {name for text in texts for name in re.findall(r"@entry\ndef (\w+)", text)}
    ran = run_python("-m", "casino_agents.cli", "warm", env={"NUMBA_CACHE_DIR": str(tmp_path)})
    assert (ran.returncode, ran.stdout) == (0, "Everything is compiled.\n"), ran.stderr
    compiled = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbc")}
    assert entries - compiled == NOT_FOR_USERS


def test_warm_refuses_a_bad_number_of_workers(casino):
    status, _, said = casino("warm --workers 0")
    assert (status, said) == (2, ["casino: error: workers must be from 1 to 1024, not 0"])
