import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def installed(tmp_path):
    """Run a program of the environment that `make test-package` made, in an empty folder."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program, *arguments, typed="", status=0):
        command = [Path(os.environ["CASINO_VENV"], "bin", program), *map(str, arguments)]
        done = subprocess.run(
            command, input=typed, capture_output=True, text=True, cwd=tmp_path, env=environment
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
