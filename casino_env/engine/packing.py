"""Between Python's moves, rules and seeds and the integers and structs that kernels work on."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from casino_env.cards import DECK, from_bits, to_bits
from casino_env.engine.compiler.bits import ALL_CARDS
from casino_env.engine.entries.batch_calls import derive_seeds
from casino_env.engine.game.state import CARD_SHIFT, STATE, VALUE_MASK, VALUE_SHIFT
from casino_env.errors import IllegalMove
from casino_env.moves import Move, Verb
from casino_env.rules import Rules
from casino_env.rules.fields import MAX_BUILD_VALUE, MAX_SEATS, USUAL_BUILD_VALUE
from casino_env.rules.scoring import CATEGORIES, MAJORITIES
from casino_env.support.checks import Array, seed_bits


def check_packable(move: Move) -> Move:
    """The move, unless its value is one that no rules allow."""
    if move.value is not None and not 1 <= move.value <= MAX_BUILD_VALUE:
        raise IllegalMove(
            f"{move}: a build's value is from 1 to {USUAL_BUILD_VALUE},"
            f" or in some games to {MAX_BUILD_VALUE}"
        )
    return move


def pack(move: Move) -> int:
    """A move's integer. Its value must be below 16."""
    return (
        to_bits(move.table_cards) | ((move.value or 0) << VALUE_SHIFT) | (move.card << CARD_SHIFT)
    )


@functools.lru_cache(maxsize=4096)
def unpack(code: int) -> Move:
    """The move that a kernel gave."""
    cards = code & ALL_CARDS
    value = (code >> VALUE_SHIFT) & VALUE_MASK
    if value:
        verb = Verb.BUILD
    elif cards:
        verb = Verb.CAPTURE
    else:
        verb = Verb.TRAIL
    move = object.__new__(Move)
    move._fill(DECK[code >> CARD_SHIFT], verb, value or None, from_bits(cards))
    return move


def card_flags(sets: Array) -> Array:
    """Sets of cards, as ``States.hands`` gives them, with a new last axis: 1 for each card held."""
    return np.asarray(sets[..., None] >> np.arange(len(DECK)) & 1)


def structs_from(raw: bytes, dtype: np.dtype[Any]) -> Array:
    """A new array of structs from their bytes. Far quicker than numpy's copy, field by field."""
    return np.frombuffer(bytearray(raw), dtype)


def state_from(raw: bytes) -> Array:
    """A pickled game's state. Those of earlier releases have fewer majorities and fields."""
    if len(raw) == STATE.itemsize:
        return structs_from(raw, STATE)
    earlier_types = map(_state_type_without, range(1, len(MAJORITIES)))
    stored = structs_from(raw, next(each for each in earlier_types if each.itemsize == len(raw)))
    states = np.zeros(1, STATE)
    for name in stored.dtype.names or ():
        stored_part = tuple(slice(size) for size in stored[name].shape)
        states[name][stored_part] = stored[name]
    return states


def _state_type_without(majorities: int) -> np.dtype[Any]:
    shorter: dict[str, Any] = {
        "carried": (np.int32, len(MAJORITIES) - majorities),
        "sheet": (np.int32, (len(CATEGORIES) - majorities, MAX_SEATS)),
    }
    names = [name for name in STATE.names or () if name not in ("barred", "gaps")]
    fields = [(name, shorter.get(name, STATE[name])) for name in names]
    return np.dtype(fields, align=True)


def majority_places(rules: Rules) -> list[int]:
    """Where a state's ``carried`` has each of ``rules.majorities``."""
    return [MAJORITIES.index(majority) for majority in rules.majorities]


def sheet_rows(rules: Rules) -> list[int]:
    """Where a state's ``sheet`` has each of ``rules.categories``."""
    return [CATEGORIES.index(category) for category in rules.categories]


def _rows(structs: Array) -> Array:
    """The structs' bytes, as structs × bytes, which numpy copies far more quickly."""
    return structs.view(np.uint8).reshape(len(structs), structs.itemsize)


def select(structs: Array, indexes: Array | list[int]) -> Array:
    """A new array of some of the structs."""
    return _rows(structs).take(indexes, axis=0).reshape(-1).view(structs.dtype)


def joined(parts: Sequence[Array]) -> Array:
    """A new array of the structs of several."""
    return np.concatenate([_rows(part) for part in parts]).reshape(-1).view(parts[0].dtype)


def put(structs: Array, index: int, one: Array) -> None:
    """Overwrite a struct with the only one in another array."""
    _rows(structs)[index] = one.view(np.uint8)


def seed_series(seed: int | None, purpose: int, count: int, first: int = 0) -> Array:
    """So many seeds from number ``first`` on, as the signed integers that kernels hold."""
    seeds = np.empty(count, np.int64)
    derive_seeds(seed_bits(seed), purpose, first, seeds)
    return seeds
