"""Checks of users' arguments, so that nothing unchecked reaches a kernel."""

import difflib
import itertools
import operator
import reprlib
import secrets
from collections.abc import Collection, Iterable, Mapping, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from casino_env.errors import CasinoError, NoSuchGame

Array: TypeAlias = NDArray[Any]
"""The type of the arrays that pass between Python and the kernels."""

MAX_ITEMS = 2**22
"""The most items in any list that a user gives, such as one with a seed for each game."""

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


def shown(value: object) -> str:
    """A user's value as an error quotes it: on one line, and cut when long."""
    return " ".join(_SHORT.repr(value).splitlines())


def cause(error: BaseException) -> str:
    """Somebody else's error as ours quotes it: its type and its message, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    """``value`` as an int from ``low`` to ``high``. Bools and floats are refused."""
    if isinstance(value, bool | np.bool_):
        raise CasinoError(f"{name} must be an integer, not {shown(value)}")
    try:
        number = operator.index(value)
    except TypeError:
        raise CasinoError(f"{name} must be an integer, not {shown(value)}") from None
    if number < low or (high is not None and number > high):
        span = f"at least {low}" if high is None else f"from {low} to {high}"
        raise CasinoError(f"{name} must be {span}, not {shown(number)}")
    return number


def flag(name: str, value: object) -> bool:
    """``value`` as a bool. Truthy things, such as the text "false", are refused."""
    if not isinstance(value, bool | np.bool_):
        raise CasinoError(f"{name} must be true or false, not {shown(value)}")
    return bool(value)


def one_of(name: str, value: object, known: Collection[str]) -> str:
    """``value``, if it is among the ``known`` names."""
    if not isinstance(value, str) or value not in known:
        raise unknown(name, value, known)
    return str(value)


def unknown(kind: str, value: object, known: Iterable[str]) -> CasinoError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    nearest = difflib.get_close_matches(str(value)[:80], names, n=1)
    hint = f"did you mean {nearest[0]!r}? Choose from" if nearest else "choose from"
    return CasinoError(f"unknown {kind} {shown(value)}: {hint} {', '.join(names)}")


def listed(name: str, items: Any, most: int = MAX_ITEMS) -> list[Any]:
    """The items of an iterable. More than ``most`` are refused without listing them all."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise CasinoError(f"{name} must be a list, not {shown(items)}")
    too_many = f"{name} may have at most {most:,} entries"
    try:
        if isinstance(items, Sized) and len(items) > most:
            raise CasinoError(f"{too_many}, not {len(items):,}")
    except OverflowError:  # of a range
        raise CasinoError(too_many) from None
    found = list(itertools.islice(items, most + 1))
    if len(found) > most:
        raise CasinoError(too_many)
    return found


def listed_exactly(name: str, items: Any, length: int) -> list[Any]:
    """The items of an iterable, which must have ``length`` of them."""
    found = listed(name, items)
    if len(found) != length:
        raise CasinoError(f"{name} must have {length} entries, not {len(found)}")
    return found


def seed_bits(seed: object) -> int:
    """A seed's low 64 bits as the signed integer that kernels hold. ``None`` draws one."""
    bits = secrets.randbits(64) if seed is None else integer("seed", seed, 0) % 2**64
    return bits - 2**64 if bits >= 2**63 else bits


def indexes_among(count: int, chosen: Any) -> Array:
    """The indexes that an index, a list of them, a slice or a mask picks among so many games."""
    if isinstance(chosen, range):
        chosen = listed("a list of games", chosen)
    try:
        given = np.arange(count)[chosen] if isinstance(chosen, slice) else np.atleast_1d(chosen)
    except (TypeError, ValueError):
        given = np.array([None])
    if given.dtype == np.bool_ and np.ndim(chosen) == 1:
        if len(given) != count:
            raise CasinoError(
                f"a mask must have an entry for each of {count} games, not {len(given)}"
            )
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.dtype.kind not in "iu" and len(given)):
        raise CasinoError(
            f"games are picked by an index, a list of them, a slice or a mask, not {shown(chosen)}"
        )
    if (outside := (given < -count) | (given >= count)).any():
        raise NoSuchGame(f"there is no game {given[outside][0]} among {count}")
    return given.astype(np.int64) % max(count, 1)
