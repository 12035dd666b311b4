"""The types of settings, checked by pydantic and refused in our own words."""

import functools
import json
import os
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field, Strict, TypeAdapter, ValidationError

from casino_env import Card, CasinoError
from casino_env._support.checks import shown

__all__: list[str] = []

# By pydantic's name for an error: what the value should have been.
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "an integer",
    "float_type": "a number",
    "finite_number": "a number",
    "string_type": "text",
    "string_unicode": "text that UTF-8 can hold",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "greater_than_equal": "at least {ge}",
    "less_than_equal": "at most {le}",
}


def _plain(value: Any) -> Any:
    """Python's own form of a numpy scalar, a path or a list."""
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return tuple(value) if isinstance(value, list) else value


def _switch(value: Any) -> Any:
    """A switch's value as it reads back from TOML, which has no cards, no tuples and no null."""
    if isinstance(value, str):
        return None if value == "none" else value
    if isinstance(value, Mapping):
        return {k if isinstance(k, str) else str(Card(k)): _item(v) for k, v in value.items()}
    return list(map(_item, value)) if np.iterable(value) else _item(value)


def _item(value: Any) -> Any:
    return str(value) if isinstance(value, Card) else _plain(value)


_EXACTLY = Strict(), BeforeValidator(_plain)  # so that "3" is no number, and 1 is not true
_SCALARS: dict[type, Any] = {
    bool: Annotated[bool, *_EXACTLY],
    int: Annotated[int, Field(ge=-(2**63), le=2**63 - 1), *_EXACTLY],  # as far as TOML goes
    float: Annotated[float, Field(allow_inf_nan=False), *_EXACTLY],
    str: Annotated[str, Field(min_length=0), *_EXACTLY],  # a length makes it look at the text
}


def _type_like(default: Any, name: str) -> Any:
    """The type of a setting with this default."""
    for kind, annotated in _SCALARS.items():
        if isinstance(default, kind):
            return annotated
    if isinstance(default, list | tuple):
        return Annotated[tuple[_type_like(default[0], name) if default else Any, ...], *_EXACTLY]  # type: ignore[misc]
    raise CasinoError(
        f"{name} must be true or false, a number, text or a list, not {shown(default)}"
    )


def checked_like(default: Any, name: str, value: Any) -> Any:
    """``value`` as a config holds it, if it has the type of the setting's default."""
    if name == "switches":
        return {key: _switch(each) for key, each in checked(dict[str, Any], name, value).items()}
    if name == "opponent" and isinstance(value, Mapping):
        weights = {_plain(spec): weight for spec, weight in value.items()}
        return checked(dict[_SCALARS[str], _SCALARS[float]], name, weights)  # type: ignore[valid-type]
    if isinstance(default, Mapping):
        return _options(name, value)
    if value is None and default == "none":
        return default
    value = checked(_type_like(default, name), name, value)
    if isinstance(default, list | tuple) and not default:  # which leaves the items' type open
        return tuple(checked_like(item, f"each of {name}", item) for item in value)
    return value


def _options(name: str, value: Any) -> Any:
    """A table of anything that TOML can hold, as it reads back from there."""
    table = checked(dict[str, Any], name, value)
    try:
        return json.loads(json.dumps(tomllib.loads(tomli_w.dumps(table)), allow_nan=False))
    except (TypeError, ValueError):
        raise CasinoError(
            f"{name} may hold only flags, numbers, texts, lists and tables, not {shown(value)}"
        ) from None


def checked(kind: Any, name: str, value: Any, example: str = "") -> Any:
    """``value`` as the type ``kind``, or else a ``CasinoError`` about the setting ``name``."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        expected = _EXPECTED.get(first["type"], "of another type").format(**first.get("ctx", {}))
        whose = "each of " * len(first["loc"]) + name
        expected += f", as in {example}" if example else ""
        raise CasinoError(f"{whose} must be {expected}, not {shown(first['input'])}") from None


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
