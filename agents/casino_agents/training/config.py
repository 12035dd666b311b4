"""A training run's config: its algorithm's settings, checked, and their form in a TOML file."""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from casino_agents.registry import FACTORY, import_named, names_code, split_options
from casino_agents.training.registry import ALGORITHMS
from casino_agents.training.settings import (
    NONE,
    PAST,
    SELF_PLAY,
    SharedSettings,
    extended,
    plain,
    validated,
)
from casino_env import CasinoError, Encoding, Rules
from casino_env.envs.lineup import check_weights
from casino_env.envs.settings import Settings
from casino_env.rules import PRESETS
from casino_env.rules.rules import names_file, read_rules_file
from casino_env.support.checks import flag, one_of, shown, unknown
from casino_env.support.reading import read_toml

FORMAT_VERSION = 1
_DEVICE = re.compile(r"cpu|auto|mps|cuda(:\d{1,3})?")


class TrainConfig:
    """Everything that decides a run, as attributes. docs/settings.md explains each setting.

    Those left out take the algorithm's defaults. A bad one raises ``CasinoError``.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, /, **settings: Any) -> None:
        algo = settings.get("algo", SharedSettings.defaults()["algo"])
        vars(self).update(_complete(algo, _with_rules_read(settings)))
        self.all_rules()  # which checks them
        if not _DEVICE.fullmatch(self.device):
            raise unknown("device", self.device, ("cpu", "cuda", "cuda:N", "mps", "auto"))
        check_weights(self.opponent_weights())
        self.game_encoding()  # which checks the environment's arguments
        for name in settings_model(algo).unused:
            if not is_default(self, name):
                raise CasinoError(f"{algo} takes no {name}, since it would have no effect")
        if check := getattr(learner_class(algo), "check", None):
            try:
                check(self)
            except Exception as error:
                raise CasinoError(str(error) or f"{algo} refuses these settings") from error

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a TrainConfig is frozen: use replace({name}=...)")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrainConfig) and vars(self) == vars(other)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"TrainConfig({settings})"

    def replace(self, /, **settings: Any) -> "TrainConfig":
        """A copy with some settings changed."""
        return TrainConfig(**vars(self) | settings)

    def all_rules(self) -> list[Rules]:
        """The rules of each game that is trained on."""
        return rules_of(vars(self))

    def game_rules(self) -> Rules:
        """The rules trained on. A config with a list of them is refused."""
        if isinstance(self.rules, tuple):
            raise CasinoError(f"{self.algo} trains on one game, so rules cannot be a list")
        return self.all_rules()[0]

    def game_encoding(self) -> Encoding:
        """The observations and actions trained on. With several games, it has the first's rules."""
        arguments = self.env_arguments()
        del arguments["rules"]
        encodings = [Settings.of(rules, **arguments).encoding for rules in self.all_rules()]
        return encodings[0]

    def env_arguments(self) -> dict[str, Any]:
        """The arguments of the environment trained in, but for its opponent."""
        # A user's algorithm may lack `actions`, `history` and `layout`, or use them otherwise.
        is_several = isinstance(self.rules, tuple)
        arguments = {
            "rules": self.all_rules() if is_several else self.game_rules(),
            "actions": "steps" if vars(self).get("actions") == "steps" else "menu",
            "version": self.encoding_version,
            "episode": self.episode,
            "reward": self.reward,
        }
        if arguments["actions"] == "menu":
            arguments |= {"menu_size": self.menu_size, "lookahead": self.lookahead}
        if vars(self).get("history") in ("deal", "round"):
            arguments["history"] = self.history
        if is_several or vars(self).get("layout") == "family":
            arguments["layout"] = "family"
        return arguments

    def seed_at(self, steps: int) -> int:
        """The seed of a learner that starts at ``steps``, so that a resumed run gets new deals."""
        return int(np.random.SeedSequence(self.seed, spawn_key=[steps]).generate_state(1)[0])

    def opponent_weights(self) -> dict[str, float]:
        """The opponents and their weights, ``self`` and ``past`` among them."""
        return {self.opponent: 1.0} if isinstance(self.opponent, str) else dict(self.opponent)

    def agent_specs(self) -> list[str]:
        """The agents that the run trains with or starts from."""
        opponents = [spec for spec in self.opponent_weights() if spec not in (SELF_PLAY, PAST)]
        others = settings_model(self.algo).agents_in_use(self)
        return opponents + [getattr(self, name) for name in others]

    def with_specs(self, moved: Callable[[str], str]) -> "TrainConfig":
        """A copy that finds those agents elsewhere."""
        league = {
            spec if spec in (SELF_PLAY, PAST) else moved(spec): weight
            for spec, weight in self.opponent_weights().items()
        }
        opponent = next(iter(league)) if isinstance(self.opponent, str) else league
        others = settings_model(self.algo).agents_in_use(self)
        specs = {name: moved(getattr(self, name)) for name in others}
        return self.replace(opponent=opponent, **specs)

    def input_files(self) -> list[Path]:
        """The files of data that the run learns from."""
        return settings_model(self.algo).input_files(self)

    def advantages(self) -> list[str]:
        """What helps the run beyond playing its games, in words for a report."""
        return settings_model(self.algo).advantages(self)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> "TrainConfig":
        """The defaults with some settings changed."""
        return cls(**settings)

    def to_dict(self) -> dict[str, Any]:
        """Every setting but ``allow_pickle``, since trust is never stored."""
        return _without_trust(vars(self))

    def to_toml(self) -> str:
        """The text of a file with those settings."""
        settings = {"version": FORMAT_VERSION, **self.to_dict()}
        # The switches come last, which shows that a file is whole.
        switches = settings.pop("switches").items()
        settings["switches"] = {name: NONE if value is None else value for name, value in switches}
        return tomli_w.dumps(settings)


def rules_of(settings: Mapping[str, Any]) -> list[Rules]:
    """The games that some settings name. In a list, two players stand for each preset's own."""
    names = settings["rules"]
    changes = {"players": settings["players"], **settings["switches"]}
    if isinstance(names, str):
        names = [names]
    elif not names or len(set(names)) < len(names):
        raise CasinoError(
            f"rules must list one preset or more, each once, not {shown(list(names))}"
        )
    elif changes["players"] == 2:
        del changes["players"]
    return [Rules.preset(one_of("rules", name, PRESETS), **changes) for name in names]


def read_config(
    path: str | os.PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    allow_pickle: bool = False,
) -> dict[str, Any]:
    """The settings in the TOML file ``path``, with any ``overrides``, for ``from_dict``.

    A file cannot vouch for itself, so any ``allow_pickle`` in it is left out. Without the argument,
    it is refused if it names a ``package.module:name`` in a setting that is not overridden.
    """
    allow_pickle = flag("allow_pickle", allow_pickle)
    overrides = dict(overrides or {})
    settings = _without_trust(read_toml(path, "config", FORMAT_VERSION)) | overrides
    if not allow_pickle and (code := code_named(settings, trusted=overrides)):
        raise untrusted(path, code)
    return settings


def stored_config(settings: Mapping[str, Any]) -> TrainConfig:
    """The config of a stored run, which may hold values that never had an effect.

    A setting that it lacks is newer than the run. Its model's plain default is what held then.
    """
    algo = settings.get("algo", SharedSettings.defaults()["algo"])
    model = settings_model(algo)
    whole = model.defaults() | _learners_defaults(algo) | dict(settings)
    return TrainConfig(**{name: value for name, value in whole.items() if name not in model.unused})


def _without_trust(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name != "allow_pickle"}


def code_named(settings: Mapping[str, Any], trusted: Collection[str] = ()) -> str | None:
    """A ``package.module:name`` that unchecked settings would import. This imports no such code.

    The settings named in ``trusted`` are the user's own choice, and are passed over.
    """
    suspects = {name: value for name, value in settings.items() if name not in trusted}
    for name in (suspects.get("algo"), suspects.get("network")):
        if isinstance(name, str) and FACTORY.fullmatch(name):
            return name
    algo = settings.get("algo", SharedSettings.defaults()["algo"])
    if isinstance(algo, str) and algo in ALGORITHMS:  # a user's own might load any of its settings
        loaded = ("opponent", "network_options", *settings_model(algo).agent_settings)
        suspects = {name: suspects.get(name) for name in loaded}
    return next(_factories_in(list(suspects.values())), None)


def _factories_in(value: Any) -> Iterator[str]:
    """The specs that name code, anywhere in a value: in lists, tables and the options of specs."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Mapping):
            waiting += [*item.keys(), *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item
        elif isinstance(item, str):
            with contextlib.suppress(CasinoError):  # text that is no spec loads nothing
                if names_code(item):
                    yield item
                waiting += split_options(item)[1].values()


def untrusted(path: object, code: object) -> CasinoError:
    """The refusal of a file that would import ``code``."""
    return CasinoError(
        f"{path} needs the code that it names, {shown(code)}."
        " If you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
    )


def learner_class(algo: object) -> Any:
    """The ``Learner`` that a name or ``package.module:name`` stands for."""
    if not isinstance(algo, str) or not (algo in ALGORITHMS or FACTORY.fullmatch(algo)):
        raise CasinoError(f"{unknown('algo', algo, ALGORITHMS)}; or give package.module:name")
    found = import_named(ALGORITHMS.get(algo, algo))
    for method in ("update", "agent", "state", "restore"):
        if not (isinstance(found, type) and hasattr(found, method)):
            raise CasinoError(f"algo {algo} is not a learner's class: it has no {method}()")
    return found


def settings_model(algo: str) -> type[SharedSettings]:
    """An algorithm's model, with a field for each new name among its learner's ``defaults``."""
    model = getattr(learner_class(algo), "settings_model", SharedSettings)
    return extended(model, _learners_defaults(algo))


def _learners_defaults(algo: str) -> dict[str, Any]:
    defaults = getattr(learner_class(algo), "defaults", {})
    if not isinstance(defaults, Mapping):
        raise CasinoError(f"the defaults of {algo} must be a dict, not {shown(defaults)}")
    for name in defaults:
        is_free = isinstance(name, str) and name.isidentifier() and not hasattr(TrainConfig, name)
        if not is_free or name in ("version", "algo"):
            raise CasinoError(f"{algo} cannot have a setting named {shown(name)}")
    return {name: plain(value) for name, value in defaults.items()}


def _with_rules_read(settings: dict[str, Any]) -> dict[str, Any]:
    """With a file of rules replaced by its preset and switches, so that a run does not need it."""
    path = settings.get("rules")
    switches = settings.get("switches", {})
    if not names_file(path) or not isinstance(switches, Mapping):
        return settings
    fields = read_rules_file(path, switches)
    seats = {"players": fields.pop("players")} if "players" in fields else {}
    return seats | settings | {"rules": fields.pop("preset"), "switches": fields}


def _complete(algo: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting of an algorithm, each of the right type and within its range."""
    model = settings_model(algo)
    defaults = model.defaults() | _learners_defaults(algo) | {"algo": algo}
    given = {name: plain(value) for name, value in settings.items()}
    for name, value in given.items():
        if value is None and defaults.get(name) == NONE:
            given[name] = NONE
    with contextlib.suppress(CasinoError):  # an unknown preset is refused later, by its setting
        preset = Rules.preset(one_of("rules", (defaults | given)["rules"], PRESETS))
        defaults["players"] = max(defaults["players"], preset.players)

    def checked(values: dict[str, Any]) -> dict[str, Any]:
        fields = vars(validated(model, values, f"{algo} setting"))
        return dict(zip(model.names(), fields.values(), strict=True))

    implied = model.implied(checked(defaults | given), set(given))
    return checked(defaults | implied | given)


def check_within(config: TrainConfig, name: str, least: float, most: float) -> None:
    """Refuse a number outside limits that depend on other settings."""
    value = getattr(config, name)
    if not least <= value <= most:
        raise CasinoError(f"{name} must be from {least} to {most}, not {shown(value)}")


def is_default(config: TrainConfig, name: str) -> bool:
    """Whether one of the shared settings has its usual value."""
    return bool(getattr(config, name) == SharedSettings.defaults()[name])
