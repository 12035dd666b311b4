"""Telling whether casino-env has changed since a run was stored."""

import functools
import hashlib
from pathlib import Path

import casino_agents
import casino_env

__all__: list[str] = []

_KINDS = (".py", ".toml", ".safetensors")


@functools.cache
def code_hash(*within: str) -> str:
    """Of both packages' code, settings and weights; or of some folders of ``casino_agents``."""
    game, agents = (Path(package.__file__ or "").parent for package in (casino_env, casino_agents))
    digest = hashlib.sha256()
    for root in [agents / folder for folder in within] or (game, agents):
        files = {file.relative_to(root).as_posix(): file for file in root.rglob("*")}
        for name in sorted(name for name in files if name.endswith(_KINDS)):
            digest.update(name.encode() + files[name].read_bytes())
    return digest.hexdigest()
