"""Machine operations on bitboards: int64 values with bit ``i`` set for card ``i``.

Sets of values and of kinds are held the same way. A loop over a set reads::

    while cards:
        card = lowest(cards)
        cards = without_lowest(cards)

Each operation is plain Python, for ``NUMBA_DISABLE_JIT=1``, beside its compiled instructions.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from casino_env.engine.compiler.instructions import instructions
from casino_env.engine.compiler.jit import Function

CARD_COUNT = 52
ALL_CARDS = (1 << CARD_COUNT) - 1
SPADES = int("1" * 13, 16)  # shifted left by a suit's index, it is that suit
ACES = 0b1111  # shifted left by four times a rank's index, it is that rank
NOT_ZERO = ~1  # as a set of values: all but 0

_INT64 = ir.IntType(64)


def _on_integers(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Compile a function of integers to the one that ``emit(builder, *arguments)`` builds."""
    return instructions(
        types.int64,
        lambda builder, given: emit(builder, *map(given.number, range(len(given.values)))),
    )


@_on_integers(lambda builder, card: builder.shl(_INT64(1), card))
def bit(card: int) -> int:
    """The set of one card."""
    return 1 << int(card)


@_on_integers(lambda builder, card: builder.sub(builder.shl(_INT64(1), card), _INT64(1)))
def below(card: int) -> int:
    """All cards of a lower index."""
    return (1 << int(card)) - 1


@_on_integers(lambda builder, cards: builder.ctpop(cards))
def count(cards: int) -> int:
    """How many cards a set holds."""
    return int(cards).bit_count()


@_on_integers(lambda builder, cards: builder.cttz(cards, cgutils.true_bit))
def lowest(cards: int) -> int:
    """The lowest index in a set that is not empty."""
    assert cards
    return (int(cards) & -int(cards)).bit_length() - 1


@_on_integers(lambda builder, cards: builder.xor(builder.ctlz(cards, cgutils.true_bit), _INT64(63)))
def highest(cards: int) -> int:
    """The highest index in a set that is not empty."""
    assert cards
    return int(cards).bit_length() - 1


@_on_integers(lambda builder, cards: builder.and_(cards, builder.neg(cards)))
def only_lowest(cards: int) -> int:
    """The set of just the lowest of some cards. It is empty if they are."""
    return int(cards) & -int(cards)


@_on_integers(
    lambda builder, cards: builder.and_(cards, builder.sub(cards, _INT64(1), flags=["nsw"]))
)
def without_lowest(cards: int) -> int:
    """All but the lowest of some cards."""
    return int(cards) & (int(cards) - 1)


@_on_integers(lambda builder, bits, index: builder.and_(builder.lshr(bits, index), _INT64(1)))
def has(bits: int, index: int) -> int:
    """1 if a set holds ``index``, else 0."""
    return (int(bits) >> int(index)) & 1


@_on_integers(lambda builder, bits, places: builder.shl(bits, places))
def shift_left(bits: int, places: int) -> int:
    """``bits << places``, dropping what leaves the 64 bits."""
    return _wrapped(int(bits) << int(places))


@_on_integers(lambda builder, bits, places: builder.lshr(bits, places))
def shift_right(bits: int, places: int) -> int:
    """``bits >> places``, filling with zeros."""
    return (int(bits) % 2**64) >> int(places)


@_on_integers(lambda builder, left, right: builder.mul(left, right))
def wrapping_product(left: int, right: int) -> int:
    """The product, modulo 2⁶⁴."""
    return _wrapped(int(left) * int(right))


@_on_integers(lambda builder, left, right: builder.add(left, right))
def wrapping_sum(left: int, right: int) -> int:
    """The sum, modulo 2⁶⁴."""
    return _wrapped(int(left) + int(right))


@_on_integers(
    lambda builder, flag, yes, no: builder.select(cgutils.is_true(builder, flag), yes, no)
)
def choose(flag: int, yes: int, no: int) -> int:
    """``yes if flag else no`` without a branch, for a flag that the processor could not predict."""
    return int(yes if flag else no)


def _emit_prefetch(builder: Any, address: Any) -> Any:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    int32 = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, int32, int32, int32])
    call = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
    builder.call(call, [pointer, int32(1), int32(3), int32(1)])  # to write, to keep, as data
    return address


@_on_integers(_emit_prefetch)
def prefetch(address: int) -> int:
    """Ask the processor to bring an address into its cache. No result depends on it."""
    return address


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def write_plane(out: Any, start: int, cards: int) -> None:
    """Write a flag for each of the 52 cards into the bytes of ``out``, from ``start``."""
    out[np.arange(start, start + 52)] = (int(cards) >> np.arange(52)) & 1


@type_callable(write_plane)  # type: ignore[untyped-decorator]
def _type_write_plane(context: Any) -> Any:
    return lambda out, start, cards: types.none if out == types.int8[::1] else None


@lower_builtin(write_plane, types.Array, types.Integer, types.Integer)  # type: ignore[untyped-decorator]
def _lower_write_plane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # As one vector, a plane takes a few instructions; a loop takes fifteen times as long.
    out = context.make_array(signature.args[0])(context, builder, args[0])
    start, cards = (context.cast(builder, args[i], signature.args[i], types.int64) for i in (1, 2))
    if context.enable_boundscheck:
        size = builder.extract_value(out.shape, 0)
        cgutils.do_boundscheck(context, builder, builder.add(start, _INT64(51)), size)
    # Each byte is spread over eight and masked, since a vector of single bits needs AVX-512.
    lanes = ir.VectorType(ir.IntType(8), 64)
    eight = ir.VectorType(ir.IntType(8), 8)
    places = ir.Constant(ir.VectorType(ir.IntType(32), 64), [card // 8 for card in range(64)])
    packed = builder.bitcast(cards, eight)
    masks = ir.Constant(lanes, [1 << (card % 8) for card in range(64)])
    bits = builder.and_(builder.shuffle_vector(packed, packed, places), masks)
    flags = builder.zext(builder.icmp_unsigned("==", bits, masks), lanes)
    first_52 = ir.Constant(ir.VectorType(ir.IntType(32), 52), list(range(52)))
    plane = builder.shuffle_vector(flags, flags, first_52)
    target = builder.bitcast(builder.gep(out.data, [start]), plane.type.as_pointer())
    builder.store(plane, target, align=1)
    return context.get_dummy_value()
