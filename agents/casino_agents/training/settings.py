"""The settings that every algorithm has, as a pydantic model, and refusals in our own words.

Each algorithm extends ``SharedSettings`` with its own fields. ``config.py`` applies the models.
"""

import functools
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from casino_env import Card, CasinoError
from casino_env.support.checks import integer, shown, unknown

SELF_PLAY = "self"
PAST = "past"
NONE = "none"
_OWN = "own_"  # before the name of a user's field, which may be that of a model's method

# By pydantic's name for an error: what the value should have been.
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "float_type": "a number",
    "finite_number": "a number",
    "string_type": "text",
    "string_unicode": "text that UTF-8 can hold",
    "tuple_type": "a list",
    "dict_type": "a table",
}

Model = TypeVar("Model", bound=BaseModel)


def setting(default: Any, meaning: str, limits: tuple[float, float] | None = None) -> Any:
    """A model's field. ``limits`` are the least and the most that a number may be."""
    least, most = limits or (None, None)
    return Field(default, description=meaning, ge=least, le=most)


def _storable(value: Any, info: ValidationInfo) -> Any:
    """A list or a table as it reads back from TOML."""
    try:
        stored = tomllib.loads(tomli_w.dumps({"value": value}))["value"]
        return type(value)(json.loads(json.dumps(stored, allow_nan=False)))
    except (TypeError, ValueError):
        name = str(info.field_name).removeprefix(_OWN)
        raise CasinoError(
            f"{name} may hold only flags, numbers, texts, lists and tables, not {shown(value)}"
        ) from None


Table = Annotated[dict[str, Any], AfterValidator(_storable)]
_AnyList = Annotated[tuple[Any, ...], AfterValidator(_storable)]
_TomlInteger = Annotated[int, Field(ge=-(2**63), le=2**63 - 1)]
_Games = Annotated[
    Annotated[str, Tag("[one]")] | Annotated[tuple[str, ...], Tag("[several]")],
    Discriminator(lambda value: "[several]" if isinstance(value, tuple) else "[one]"),
]
_Opponent = Annotated[
    Annotated[str, Tag("[spec]")] | Annotated[dict[str, float], Tag("[league]")],
    Discriminator(lambda value: "[league]" if isinstance(value, Mapping) else "[spec]"),
]


class SharedSettings(BaseModel):
    """What every run has. The class also answers questions about its algorithm."""

    # Strict, so that "3" is no number and 1 is not true. A length makes pydantic look at text.
    model_config = ConfigDict(
        strict=True, extra="forbid", allow_inf_nan=False, str_min_length=0, defer_build=True
    )

    trains_any_network: ClassVar[bool] = False
    """Whether it has the settings of ``NetworkSettings``."""
    needs_cpu: ClassVar[bool] = False
    is_stored_as_state: ClassVar[bool] = False
    """Whether its policy file holds its learner's state, since its agent is no network of ours."""
    agent_settings: ClassVar[tuple[str, ...]] = ()
    """The settings beside ``opponent`` that may name an agent."""
    unused: ClassVar[tuple[str, ...]] = ()
    """The shared settings that mean nothing to it, and so must keep their defaults."""

    rules: _Games = setting("finnish", "A preset, a list of presets, or a TOML file of rules.")
    players: int = setting(2, "The number of seats. By default, the preset's.")
    switches: dict[str, Any] = setting({}, "Changes to the rules. A limit may be none.")
    algo: str = setting("ppo", "An algorithm's name, or package.module:name.")
    opponent: _Opponent = setting(SELF_PLAY, "An agent's spec, or a table of specs and weights.")
    seed: int = setting(0, "Fixes the deals and the weights.", (0, 2**63 - 1))
    steps: int = setting(3_000_000, "The learner's moves, rounded up to rollouts.", (0, 10**15))
    episode: str = setting("round", "What an episode is: a round or a match.")
    reward: str = setting("margin", "What the environment pays: win, points or margin.")
    menu_size: int = setting(32, "The most moves on a menu.")
    lookahead: bool = setting(True, "Whether a menu's rows say what a move leaves open.")
    encoding_version: int = setting(0, "The version of the observations.", (0, 10**6))
    layers: tuple[int, ...] = setting((96, 48), "The hidden layers' sizes in the network rows.")
    device: str = setting("cpu", "Where the network learns: cpu, cuda, cuda:N, mps or auto.")
    threads: int = setting(1, "The threads of PyTorch and of the games.", (1, 256))
    evaluations: int = setting(5, "How many times to evaluate and save.", (1, 10_000))
    evaluation_rounds: int = setting(500, "The rounds in an evaluation.", (2, 1_000_000))
    allow_pickle: bool = setting(False, "Whether to load files that run code. It is never stored.")

    @field_validator("layers")
    @classmethod
    def _check_layers(cls, layers: tuple[int, ...]) -> tuple[int, ...]:
        if not 1 <= len(layers) <= 8:
            raise CasinoError(f"layers must be a list of 1 to 8 sizes, not {shown(layers)}")
        return tuple(integer("each of layers", size, 1, 4096) for size in layers)

    @field_validator("switches")
    @classmethod
    def _check_switches(cls, switches: dict[str, Any]) -> dict[str, Any]:
        if "players" in switches:
            raise CasinoError("players is a setting of its own, not one of the switches")
        return {name: _switch(value) for name, value in switches.items()}

    @classmethod
    def names(cls) -> list[str]:
        """Every setting, as users write it."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """Every setting's default, unless the learner's own ``defaults`` change it."""
        return {field.alias or name: field.default for name, field in cls.model_fields.items()}

    @classmethod
    def implied(cls, settings: dict[str, Any], given: set[str]) -> dict[str, Any]:
        """The defaults that follow from other settings, of which the user chose the ``given``."""
        return {}

    @classmethod
    def agents_in_use(cls, config: Any) -> list[str]:
        """Those of ``agent_settings`` whose agent the run loads."""
        unloaded = (NONE, SELF_PLAY, PAST)
        return [name for name in cls.agent_settings if getattr(config, name) not in unloaded]

    @classmethod
    def input_files(cls, config: Any) -> list[Path]:
        """The files of data that the run learns from."""
        return []

    @classmethod
    def advantages(cls, config: Any) -> list[str]:
        """What helps the run, beyond playing its games."""
        return []


def _switch(value: Any) -> Any:
    """A switch's value as it reads back from TOML, which has no cards, no tuples and no null."""
    if isinstance(value, str):
        return None if value == NONE else value
    if isinstance(value, Mapping):
        return {
            card if isinstance(card, str) else str(Card(card)): _card_as_text(item)
            for card, item in value.items()
        }
    if np.iterable(value):
        return [_card_as_text(item) for item in value]
    return _card_as_text(value)


def _card_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Card) else plain(value)


def plain(value: Any, depth: int = 2) -> Any:
    """A value with Python's own numbers for numpy's, texts for paths, and tuples for lists."""
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if depth and isinstance(value, list | tuple):
        return tuple(plain(item, depth - 1) for item in value)
    if depth and isinstance(value, Mapping):
        return {plain(key, 0): plain(item, depth - 1) for key, item in value.items()}
    return value


def extended(base: type[SharedSettings], defaults: Mapping[str, Any]) -> type[SharedSettings]:
    """A model with a further field for each new name in ``defaults``, of its default's type."""
    known = base.names()
    types = [(name, _type_of(name, value)) for name, value in defaults.items() if name not in known]
    return _with_fields(base, tuple(types)) if types else base


@functools.cache
def _with_fields(
    base: type[SharedSettings], types: tuple[tuple[str, Any], ...]
) -> type[SharedSettings]:
    fields: Any = {_OWN + name: (kind, Field(None, alias=name)) for name, kind in types}
    return create_model("OwnSettings", __base__=base, **fields)


def _type_of(name: str, default: Any) -> Any:
    """The type of a setting with this default."""
    for kind in (bool, int, float, str):
        if isinstance(default, kind):
            return _TomlInteger if kind is int else kind
    if isinstance(default, Mapping):
        return Table
    if isinstance(default, list | tuple):
        return tuple[_type_of(name, default[0]), ...] if default else _AnyList  # type: ignore[misc]
    raise CasinoError(
        f"{name} must be true or false, a number, text, a list or a table, not {shown(default)}"
    )


def validated(model: type[Model], values: Mapping[str, Any], kind: str = "setting") -> Model:
    """The model with these values, or else a ``CasinoError`` that names the first bad one."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for name in values:
        if name not in fields:
            raise unknown(kind, name, fields)
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "value_error":  # a validator's own words
        raise CasinoError(str(error["ctx"]["error"]))
    tags = ("[spec]", "[league]", "[one]", "[several]")
    name, *places = (str(place) for place in error["loc"] if place not in tags)
    whose = f"each of {name}" if places else name
    expected = _EXPECTED.get(error["type"], "of another type")
    if error["type"] in ("greater_than_equal", "less_than_equal"):
        expected = _range(fields[name].metadata) or "nearer to 0"
    value = error["input"]
    as_written = list(value) if isinstance(value, tuple) else value
    raise CasinoError(f"{whose} must be {expected}, not {shown(as_written)}")


def _range(constraints: list[Any]) -> str | None:
    """A field's limits, in words."""
    least = next((each.ge for each in constraints if hasattr(each, "ge")), None)
    most = next((each.le for each in constraints if hasattr(each, "le")), None)
    if least is None:
        return None if most is None else f"at most {most}"
    return f"at least {least}" if most is None else f"from {least} to {most}"
