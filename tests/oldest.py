"""Print constraints that hold each dependency to the oldest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"]["openspiel"]:
        name, oldest = requirement.partition(",")[0].split(">=")
        print(f"{name}=={oldest}")
