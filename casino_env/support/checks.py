"""Checks of users' arguments, so that nothing unchecked reaches a kernel."""

import difflib
import itertools
import numbers
import operator
import reprlib
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from casino_env.errors import CasinoError, NoSuchGame

Array: TypeAlias = NDArray[Any]
"""The type of the arrays that pass between Python and the kernels."""

MAX_ITEMS = 2**22
"""The most items in any list that a user gives, such as one with a seed for each game."""

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80
_SHORT.maxother = 80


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


def fraction(name: str, value: object) -> float:
    """``value`` as a float from 0 to 1."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise CasinoError(f"{name} must be from 0 to 1, not {shown(value)}")
    return float(value)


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


def check_size(name: str, items: object, most: int = MAX_ITEMS) -> None:
    """Refuse a collection of more than ``most`` items, without looking at any of them."""
    try:
        size = len(items) if isinstance(items, Sized) else 0
    except OverflowError:  # a range may be longer than len() can say
        raise CasinoError(f"{name} may have at most {most:,} entries") from None
    if size > most:
        raise CasinoError(f"{name} may have at most {most:,} entries, not {size:,}")


def _check_is_list(name: str, items: Any) -> None:
    if isinstance(items, str | bytes | Mapping) or not np.iterable(items):
        raise CasinoError(f"{name} must be a list, not {shown(items)}")


def listed(name: str, items: Any, most: int = MAX_ITEMS) -> list[Any]:
    """The items of an iterable. More than ``most`` are refused without listing them all."""
    if type(items) is list and len(items) <= most:
        return items.copy()
    _check_is_list(name, items)
    check_size(name, items, most)
    found = list(itertools.islice(items, most + 1))
    if len(found) > most:
        raise CasinoError(f"{name} may have at most {most:,} entries")
    return found


def listed_exactly(name: str, items: Any, length: int) -> list[Any]:
    """The items of an iterable, which must have ``length`` of them. At most one more is read."""
    _check_is_list(name, items)
    check_size(name, items)
    found = list(itertools.islice(items, length + 1))
    if len(found) > length:
        count = len(items) if isinstance(items, Sized) else "more"
        raise CasinoError(f"{name} must have {length} entries, not {count}")
    if len(found) < length:
        raise CasinoError(f"{name} must have {length} entries, not {len(found)}")
    return found


def as_array(name: str, values: Any) -> Array:
    """``values`` as an array. A sequence beyond the limit is refused before numpy lists it."""
    if isinstance(values, Sequence):
        check_size(name, values)
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CasinoError(f"{name} must be an array: {error}") from None


def seed_bits(seed: object) -> int:
    """A seed's low 64 bits as the signed integer that kernels hold. ``None`` draws one."""
    bits = secrets.randbits(64) if seed is None else integer("seed", seed, 0) % 2**64
    return bits - 2**64 if bits >= 2**63 else bits


def indexes_among(count: int, chosen: Any) -> Array:
    """The indexes that an index, a list of them, a slice or a mask picks among so many games."""
    if isinstance(chosen, Sequence):
        check_size("a list of games", chosen)
    try:
        given = np.arange(count)[chosen] if isinstance(chosen, slice) else np.atleast_1d(chosen)
    except (TypeError, ValueError):
        raise _not_indexes(chosen) from None
    if given.dtype == np.bool_ and np.ndim(chosen) == 1:
        if len(given) != count:
            raise CasinoError(
                f"a mask must have an entry for each of {count} games, not {len(given)}"
            )
        return np.flatnonzero(given)
    if given.ndim != 1 or (given.dtype.kind not in "iu" and len(given)):
        raise _not_indexes(chosen)
    outside = (given < -count) | (given >= count)
    if outside.any():
        raise NoSuchGame(f"there is no game {given[outside][0]} among {count}")
    return given.astype(np.int64) % max(count, 1)


def _not_indexes(chosen: object) -> CasinoError:
    return CasinoError(
        f"games are picked by an index, a list of them, a slice or a mask, not {shown(chosen)}"
    )
