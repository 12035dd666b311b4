"""Between friendly objects and the integers and structs that kernels work on."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from casino_env._kernels.compiler.bits import ALL_CARDS
from casino_env._kernels.game.state import CARD_SHIFT, VALUE_SHIFT
from casino_env._support.arrays import Array
from casino_env.cards import DECK, from_bits, to_bits
from casino_env.moves import Move, Verb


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
