"""Between friendly objects and the integers and structs that kernels work on."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from casino_env._definition.limits import MAX_BUILD_VALUE, USUAL_BUILD_VALUE
from casino_env._kernels.compiler.bits import ALL_CARDS
from casino_env._kernels.game.state import CARD_SHIFT, MAX_SEATS, STATE, VALUE_SHIFT
from casino_env._support.arrays import Array
from casino_env.cards import DECK, from_bits, to_bits
from casino_env.errors import IllegalMove
from casino_env.moves import Move, Verb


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
    return to_bits(move.table_cards) | (move.value or 0) << VALUE_SHIFT | move.card << CARD_SHIFT


@functools.lru_cache(maxsize=4096)
def unpack(code: int) -> Move:
    """The move that a kernel gave."""
    cards, value = code & ALL_CARDS, code >> VALUE_SHIFT & 15
    verb = Verb.BUILD if value else Verb.CAPTURE if cards else Verb.TRAIL
    move = object.__new__(Move)
    move._fill(DECK[code >> CARD_SHIFT], verb, value or None, from_bits(cards))
    return move


def structs_from(raw: bytes, dtype: np.dtype[Any]) -> Array:
    """A new array of structs from their bytes. Far quicker than numpy's copy, field by field."""
    return np.frombuffer(bytearray(raw), dtype)


def state_from(raw: bytes) -> Array:
    """A pickled game's state. The first release's lacks the places for primiera."""
    if len(raw) == STATE.itemsize:
        return structs_from(raw, STATE)
    shorter: dict[str, Any] = {"carried": (np.int32, 2), "sheet": (np.int32, (5, MAX_SEATS))}
    names = STATE.names or ()
    first = np.dtype([(name, shorter.get(name, STATE[name])) for name in names], align=True)
    stored, states = structs_from(raw, first), np.zeros(1, STATE)
    for name in names:
        states[name][tuple(map(slice, stored[name].shape))] = stored[name]
    return states


def _rows(structs: Array) -> Array:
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
