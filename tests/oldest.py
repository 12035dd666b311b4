"""Print constraints that hold each dependency to the oldest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    for requirement in project["dependencies"] + extras["openspiel"] + extras["train"]:
        name, oldest = requirement.partition(",")[0].split(">=")
        # conda-forge's builds of torch add a suffix to its version.
        print(f"{name}=={oldest}.0.*" if name == "torch" else f"{name}=={oldest}")
