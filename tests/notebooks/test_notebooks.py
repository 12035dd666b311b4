import nbformat
import pytest

from tests.helpers import NOTEBOOKS
from tests.notebooks.running import executed


def pictures(notebook):
    """For each cell, how many it shows."""
    return [
        sum("image/png" in output.get("data", {}) for output in cell.get("outputs", []))
        for cell in notebook.cells
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_saved_with_its_pictures(path):
    saved = nbformat.read(path, as_version=4)
    outputs = [output for cell in saved.cells for output in cell.get("outputs", [])]
    assert [each for each in outputs if each.get("name") == "stderr" or "evalue" in each] == []
    assert any(pictures(saved))
    assert pictures(executed(path)) == pictures(saved)
