"""A training run's settings, and their TOML file."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tomli_w

from casino_env import CasinoError, Rules
from casino_env._checks import flag, integer, one_of, shown, unknown
from casino_env.envs.settings import Settings

__all__ = ["TrainConfig", "read_config"]

FORMAT_VERSION = 1
SELF_PLAY = "self"
_MAX_FILE = 1 << 20
_MAX_ROLLOUT = 1 << 21  # steps, which take about 7 GB

_INTEGERS = {
    "seed": (0, 2**63 - 1),
    "steps": (0, 10**15),
    "games": (1, 65_536),
    "rollout": (2, 65_536),
    "minibatch": (2, _MAX_ROLLOUT),
    "epochs": (1, 1000),
    "pool_size": (1, 64),
    "threads": (1, 256),
    "evaluations": (1, 10_000),
    "evaluation_rounds": (2, 1_000_000),
}
_NUMBERS = {
    "learning_rate": (1e-12, 1.0),
    "gamma": (0.0, 1.0),
    "gae_lambda": (0.0, 1.0),
    "clip_range": (1e-6, 1.0),
    "entropy": (0.0, 100.0),
    "value_weight": (0.0, 100.0),
    "pool_share": (0.0, 1.0),
    "teacher_share": (0.0, 1.0),
    "teacher_weight": (0.0, 100.0),
}


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """Everything that decides a run. docs/training.md explains each setting."""

    rules: str = "finnish"
    players: int = 2
    switches: Mapping[str, Any] = field(default_factory=dict)
    algo: str = "ppo"
    opponent: str = SELF_PLAY
    seed: int = 0
    steps: int = 3_000_000
    episode: str = "round"
    reward: str = "margin"
    menu_size: int = 32
    lookahead: bool = True
    encoding_version: int = 0
    layers: tuple[int, ...] = (96, 48)
    games: int = 512
    rollout: int = 32
    minibatch: int = 1024
    epochs: int = 1
    learning_rate: float = 3e-3
    gamma: float = 1.0
    gae_lambda: float = 0.7
    clip_range: float = 0.2
    entropy: float = 0.02
    value_weight: float = 0.1
    hidden_critic: bool = False
    pool_share: float = 0.0
    pool_size: int = 8
    teacher: str = "search:worlds=16"
    teacher_share: float = 0.0
    teacher_weight: float = 1.0
    threads: int = 1
    evaluations: int = 10
    evaluation_rounds: int = 1000

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {"algo": one_of("algo", self.algo, ("ppo",))}
        for name, (least, most) in _INTEGERS.items():
            checked[name] = integer(name, getattr(self, name), least, most)
        for name, (low, high) in _NUMBERS.items():
            value = getattr(self, name)
            if (
                isinstance(value, bool)
                or not isinstance(value, int | float)
                or not low <= value <= high
            ):
                raise CasinoError(
                    f"{name} must be a number from {low} to {high}, not {shown(value)}"
                )
            checked[name] = float(value)
        if not isinstance(self.opponent, str | os.PathLike):
            raise CasinoError(f"opponent must be self or an agent spec, not {shown(self.opponent)}")
        if not isinstance(self.teacher, str):
            raise CasinoError(f"teacher must be an agent spec, not {shown(self.teacher)}")
        if checked["pool_share"] and self.opponent != SELF_PLAY:
            raise CasinoError("pool_share is for self-play, so it goes with no other opponent")
        checked["hidden_critic"] = flag("hidden_critic", self.hidden_critic)
        if not isinstance(self.layers, list | tuple) or not 1 <= len(self.layers) <= 8:
            raise CasinoError(f"layers must be a list of 1 to 8 sizes, not {shown(self.layers)}")
        if not isinstance(self.switches, Mapping) or "players" in self.switches:
            raise CasinoError(
                f"switches must be a table without players, not {shown(self.switches)}"
            )
        checked["opponent"] = os.fspath(self.opponent)
        checked["layers"] = tuple(integer("a layer's size", size, 1, 4096) for size in self.layers)
        # TOML has no null, so a file says "none".
        checked["switches"] = {str(k): None if v == "none" else v for k, v in self.switches.items()}
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        size = integer("games times rollout", self.games * self.rollout, 2, _MAX_ROLLOUT)
        if size % self.minibatch == 1:
            raise CasinoError(f"a minibatch of {self.minibatch} leaves one step of {size} alone")
        Settings.of(**self.env_arguments())

    def game_rules(self) -> Rules:
        """The rules trained on."""
        return Rules.preset(self.rules, players=self.players, **self.switches)

    def env_arguments(self) -> dict[str, Any]:
        """The arguments of the environment trained in."""
        same = {
            name: getattr(self, name) for name in ("episode", "reward", "menu_size", "lookahead")
        }
        return {
            "rules": self.game_rules(),
            "actions": "menu",
            "version": self.encoding_version,
            **same,
        }

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> "TrainConfig":
        """The defaults with some settings changed. A misspelt key is refused."""
        known = [setting.name for setting in dataclasses.fields(cls)]
        for key in settings:
            if key not in known:
                raise unknown("setting", key, known)
        return cls(**settings)

    def to_toml(self) -> str:
        """The text of a file with every setting."""
        switches = {
            name: "none" if value is None else value for name, value in self.switches.items()
        }
        return tomli_w.dumps({"version": FORMAT_VERSION, **vars(self), "switches": switches})


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings in a TOML file, for :meth:`TrainConfig.from_dict`."""
    try:
        with open(path, "rb") as file:
            raw = file.read(_MAX_FILE + 1)
        if len(raw) > _MAX_FILE:
            raise CasinoError(f"it is larger than {_MAX_FILE:,} bytes")
        wide = raw.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell writes files
        settings = tomllib.loads(raw.decode("utf-16" if wide else "utf-8-sig"))
        if not settings:
            raise CasinoError("it holds no settings")
        if integer("version", settings.pop("version", FORMAT_VERSION), 1) > FORMAT_VERSION:
            raise CasinoError(f"its version is newer than {FORMAT_VERSION}: upgrade casino-env")
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise CasinoError(f"cannot read the config {path}: {cause}") from error
    return settings
