"""A training run's settings: those that all algorithms have, and the chosen one's own."""

import functools
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from casino_agents.specs import FACTORY, import_named
from casino_agents.training.setting_types import checked_like
from casino_env import CasinoError, Rules
from casino_env._support.checks import integer, one_of, shown, unknown
from casino_env._support.reading import read_toml
from casino_env.envs.settings import Settings
from casino_env.rules import PRESETS

__all__: list[str] = []

FORMAT_VERSION = 1
SELF_PLAY = "self"
ALGORITHMS = {
    "ppo": "casino_agents.training.algorithms.ppo:PPOLearner",
    "dqn": "casino_agents.training.algorithms.dqn:DQNLearner",
    "dmc": "casino_agents.training.algorithms.dmc:DMCLearner",
    "nfsp": "casino_agents.training.algorithms.nfsp:NFSPLearner",
}
SHARED: dict[str, Any] = {
    "rules": "finnish",
    "players": 2,
    "switches": {},
    "algo": "ppo",
    "opponent": SELF_PLAY,
    "seed": 0,
    "steps": 3_000_000,
    "episode": "round",
    "reward": "margin",
    "menu_size": 32,
    "lookahead": True,
    "encoding_version": 0,
    "layers": (96, 48),
    "device": "cpu",
    "threads": 1,
    "evaluations": 10,
    "evaluation_rounds": 1000,
}
_DEVICE = re.compile(r"cpu|auto|mps|cuda(:\d{1,3})?")
_MAX_ROLLOUT = 1 << 21  # steps, which take about 7 GB


class TrainConfig:
    """Everything that decides a run, as attributes. docs/training.md explains each setting.

    Those left out take the algorithm's defaults. A bad one raises ``CasinoError``.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, /, **settings: Any) -> None:
        algo = settings.get("algo", SHARED["algo"])
        learner = learner_class(algo)
        defaults = SHARED | _own_defaults(algo, learner)
        for name in sorted(settings.keys() - defaults):
            raise unknown(f"{algo} setting", name, defaults)
        for name, default in defaults.items():
            vars(self)[name] = checked_like(default, name, settings.get(name, default))
        self._check_shared()
        if hasattr(learner, "check"):
            try:
                learner.check(self)
            except Exception as error:
                raise CasinoError(str(error) or f"{algo} refuses these settings") from error

    def _check_shared(self) -> None:
        one_of("rules", self.rules, PRESETS)
        check_ranges(
            self, seed=(0, 2**63 - 1), steps=(0, 10**15), encoding_version=(0, 10**6),
            threads=(1, 256), evaluations=(1, 10_000), evaluation_rounds=(2, 1_000_000),
        )  # fmt: skip
        if not 1 <= len(self.layers) <= 8:
            raise CasinoError(f"layers must be a list of 1 to 8 sizes, not {shown(self.layers)}")
        for size in self.layers:
            integer("each of layers", size, 1, 4096)
        if "players" in self.switches:
            raise CasinoError("players is a setting of its own, not one of the switches")
        if not _DEVICE.fullmatch(self.device):
            raise unknown("device", self.device, ("cpu", "cuda", "cuda:N", "mps", "auto"))
        Settings.of(**self.env_arguments())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a TrainConfig is frozen: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainConfig) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"TrainConfig({', '.join(f'{k}={v!r}' for k, v in vars(self).items())})"

    def replace(self, /, **settings: Any) -> "TrainConfig":
        """A copy with some settings changed."""
        return TrainConfig(**vars(self) | settings)

    def game_rules(self) -> Rules:
        """The rules trained on."""
        return Rules.preset(self.rules, players=self.players, **self.switches)

    def env_arguments(self) -> dict[str, Any]:
        """The arguments of the environment trained in, but for its opponent."""
        same = {
            name: getattr(self, name) for name in ("episode", "reward", "menu_size", "lookahead")
        }
        return {
            "rules": self.game_rules(),
            "actions": "menu",
            "version": self.encoding_version,
            **same,
        }

    def _agent_specs(self) -> dict[str, str]:
        """The settings that name agents to train with."""
        found = {} if self.opponent == SELF_PLAY else {"opponent": self.opponent}
        has_teacher = self.algo == "ppo" and self.teacher_share
        return found | ({"teacher": self.teacher} if has_teacher else {})

    def seed_at(self, steps: int) -> int:
        """The seed of a learner that starts at ``steps``, so that a resumed run gets new deals."""
        return int(np.random.SeedSequence(self.seed, spawn_key=[steps]).generate_state(1)[0])

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> "TrainConfig":
        """The defaults with some settings changed."""
        return cls(**settings)

    def to_toml(self) -> str:
        """The text of a file with every setting."""
        switches = {
            name: "none" if value is None else value for name, value in self.switches.items()
        }
        return tomli_w.dumps({"version": FORMAT_VERSION, **vars(self), "switches": switches})


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings in a TOML file, for :meth:`TrainConfig.from_dict`."""
    return read_toml(path, "config", FORMAT_VERSION)


def learner_class(algo: object) -> Any:
    """The ``Learner`` that a name or ``package.module:name`` stands for."""
    if not isinstance(algo, str) or not (algo in ALGORITHMS or FACTORY.fullmatch(algo)):
        raise CasinoError(f"{unknown('algo', algo, ALGORITHMS)}; or give package.module:name")
    found = import_named(ALGORITHMS.get(algo, algo))
    for method in ("update", "agent", "state", "restore"):
        if not (isinstance(found, type) and hasattr(found, method)):
            raise CasinoError(f"algo {algo} is not a learner's class: it has no {method}()")
    return found


@functools.cache
def packaged_defaults(algo: str) -> dict[str, Any]:
    """The defaults of one of our algorithms."""
    return read_config(os.path.join(os.path.dirname(__file__), "algorithms", f"{algo}.toml"))


def check_ranges(config: TrainConfig, **ranges: tuple[float, float]) -> None:
    """Refuse a number that lies outside its ``(least, most)``."""
    for name, (least, most) in ranges.items():
        if not least <= (value := getattr(config, name)) <= most:
            raise CasinoError(f"{name} must be from {least} to {most}, not {shown(value)}")


def check_rollouts(config: TrainConfig) -> None:
    """Check the settings that the algorithms on batched games have in common."""
    check_ranges(
        config, games=(1, 65_536), rollout=(2, 65_536), minibatch=(2, _MAX_ROLLOUT),
        learning_rate=(1e-12, 1), gamma=(0, 1),
    )  # fmt: skip
    integer("games times rollout", config.games * config.rollout, 2, _MAX_ROLLOUT)


def _own_defaults(algo: str, learner: Any) -> dict[str, Any]:
    defaults = getattr(learner, "defaults", {})
    if not isinstance(defaults, Mapping):
        raise CasinoError(f"the defaults of {algo} must be a dict, not {shown(defaults)}")
    for name in defaults:
        is_free = isinstance(name, str) and name.isidentifier() and not hasattr(TrainConfig, name)
        if not is_free or name in ("version", "algo"):
            raise CasinoError(f"{algo} cannot have a setting named {shown(name)}")
    checked = {name: checked_like(SHARED.get(name, v), name, v) for name, v in defaults.items()}
    return checked | {"algo": algo}
