"""A training run's settings: those that all algorithms have, and the chosen one's own."""

import functools
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from casino_agents.specs import FACTORY, import_named
from casino_agents.training.setting_types import checked_like
from casino_agents.training.starts import network_of, settings_of
from casino_env import CasinoError, Rules
from casino_env._support.checks import integer, one_of, shown, unknown
from casino_env._support.reading import read_toml
from casino_env.envs.lineup import check_weights
from casino_env.envs.settings import Settings
from casino_env.rules import PRESETS

__all__: list[str] = []

FORMAT_VERSION = 1
SELF_PLAY, PAST = "self", "past"
NONE = "none"
NETWORKS = ("rows", "cards", "deals")
ALGORITHMS = {
    "ppo": "casino_agents.training.algorithms.ppo:PPOLearner",
    "dqn": "casino_agents.training.algorithms.dqn:DQNLearner",
    "dmc": "casino_agents.training.algorithms.dmc:DMCLearner",
    "mmd": "casino_agents.training.algorithms.mmd:MMDLearner",
    "clone": "casino_agents.training.algorithms.clone:CloneLearner",
    "expert": "casino_agents.training.algorithms.expert:ExpertLearner",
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
NETWORK_SETTINGS: dict[str, Any] = {
    "actions": "menu",
    "history": NONE,
    "network": "rows",
    "network_options": {},
    "init": NONE,
    "allow_pickle": False,
}
"""The defaults that all algorithms have which train any network."""
LEAGUE_SETTINGS = NETWORK_SETTINGS | {"partner": NONE}
"""Those of the ones that also play."""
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
        defaults = SHARED | own_defaults(algo, learner)
        if (preset := settings.get("rules", defaults["rules"])) in PRESETS:
            defaults["players"] = max(defaults["players"], Rules.preset(preset).players)
        if defaults.keys() >= NETWORK_SETTINGS.keys():
            defaults |= _network_defaults(algo, defaults | settings, settings.keys())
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
        if not isinstance(self.opponent, str):
            check_weights(self.opponent)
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
        # A user's algorithm may lack these two settings, or have others of the same names.
        actions, history = vars(self).get("actions"), vars(self).get("history")
        return {
            "rules": self.game_rules(),
            "actions": "steps" if actions == "steps" else "menu",
            "version": self.encoding_version,
            **({"history": history} if history in ("deal", "round") else {}),
            **same,
        }

    def _opponents(self) -> dict[str, float]:
        """The opponents and their weights, ``self`` and ``past`` among them."""
        return {self.opponent: 1.0} if isinstance(self.opponent, str) else self.opponent

    def _spec_settings(self) -> dict[str, str]:
        """The settings beside ``opponent`` that name an agent."""
        names = ["teacher"] if self.algo in ALGORITHMS and vars(self).get("teacher_share") else []
        if vars(self).keys() >= NETWORK_SETTINGS.keys():
            names += ["init", "partner"]
        found = {name: vars(self).get(name, NONE) for name in names}
        return {name: spec for name, spec in found.items() if spec not in (NONE, SELF_PLAY, PAST)}

    def _agent_specs(self) -> list[str]:
        """The agents that it trains with or starts from."""
        opponents = [spec for spec in self._opponents() if spec not in (SELF_PLAY, PAST)]
        return [*opponents, *self._spec_settings().values()]

    def _with_specs(self, moved: Callable[[str], str]) -> "TrainConfig":
        """A copy that finds those agents elsewhere."""
        weights = self._opponents().items()
        table = {spec if spec in (SELF_PLAY, PAST) else moved(spec): w for spec, w in weights}
        opponent = next(iter(table)) if isinstance(self.opponent, str) else table
        others = {name: moved(spec) for name, spec in self._spec_settings().items()}
        return self.replace(opponent=opponent, **others)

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
        # The switches come last, which shows that a file is whole.
        others = {name: value for name, value in vars(self).items() if name != "switches"}
        return tomli_w.dumps({"version": FORMAT_VERSION, **others, "switches": switches})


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
def _read_packaged(folder: str, name: str) -> dict[str, Any]:
    return read_config(os.path.join(os.path.dirname(__file__), folder, f"{name}.toml"))


def packaged_defaults(algo: str) -> dict[str, Any]:
    """The defaults of one of our algorithms."""
    return _read_packaged("algorithms", algo)


def _network_defaults(
    algo: str, settings: dict[str, Any], given: Collection[str]
) -> dict[str, Any]:
    """The defaults that follow from the network, and from one that a new run starts from."""
    # A stored config has every setting, so it opens even if its `init` is gone.
    is_whole = NETWORK_SETTINGS.keys() <= set(given)
    start = {} if is_whole or settings["init"] in (NONE, None) else _settings_of_init(settings)
    network = (settings if "network" in given else settings | start)["network"]
    found: dict[str, Any] = {}
    if network in ("rows", "deals"):
        found = {"actions": "menu", "history": "deal" if network == "deals" else NONE}
    if network == "cards":
        found = _read_packaged("networks", "cards").get(algo, {})
    return found | start if start.get("network") == network else found


def _settings_of_init(settings: dict[str, Any]) -> dict[str, Any]:
    init, allow_pickle, preset, players, switches = (
        checked_like((SHARED | NETWORK_SETTINGS)[name], name, settings[name])
        for name in ("init", "allow_pickle", "rules", "players", "switches")
    )
    rules = Rules.preset(preset, **{"players": players} | switches)
    return settings_of(network_of(init, rules, allow_pickle=allow_pickle))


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


def own_defaults(algo: str, learner: Any) -> dict[str, Any]:
    defaults = getattr(learner, "defaults", {})
    if not isinstance(defaults, Mapping):
        raise CasinoError(f"the defaults of {algo} must be a dict, not {shown(defaults)}")
    for name in defaults:
        is_free = isinstance(name, str) and name.isidentifier() and not hasattr(TrainConfig, name)
        if not is_free or name in ("version", "algo"):
            raise CasinoError(f"{algo} cannot have a setting named {shown(name)}")
    checked = {name: checked_like(SHARED.get(name, v), name, v) for name, v in defaults.items()}
    return checked | {"algo": algo}
