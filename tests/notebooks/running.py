"""Running the notebooks. As a module, it saves those named, or all, with their new outputs."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from casino_env.support.files import write_file
from tests.helpers import NOTEBOOKS


def executed(path):
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    client.execute(cwd=path.parent)
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [
                each for each in cell.outputs if "compiling the engine" not in each.get("text", "")
            ]
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        write_file(path, nbformat.writes(executed(path)) + "\n")
