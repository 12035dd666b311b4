"""Random numbers that depend on no library: SplitMix64, addressed by seed and index.

Steele, Lea and Flood, "Fast splittable pseudorandom number generators" (2014).
"""

from casino_env.engine.compiler.bits import (
    count,
    lowest,
    shift_right,
    without_lowest,
    wrapping_product,
    wrapping_sum,
)
from casino_env.engine.compiler.jit import kernel
from casino_env.support.checks import Array

# SplitMix64's constants, as signed integers.
_GAMMA = 0x9E3779B97F4A7C15 - 2**64
_FIRST_MIX = 0xBF58476D1CE4E5B9 - 2**64
_SECOND_MIX = 0x94D049BB133111EB - 2**64

# `derive(seed, r)` shuffles a game's round r. These negative indexes give its other random streams.
NEXT_EPISODE = -2
LEADER = -3
LEARNER = -4
SAMPLER = -5
OPPONENT = -6
BATCH = -7
EVALUATION = -8
TRAINING = -9
RESAMPLE = -10

_FRACTION_BITS = 48  # of an output, which `draw` reads as a fraction of 1
_QUICK_PICKS = 3


@kernel
def derive(seed: int, index: int) -> int:
    """Output ``index`` of SplitMix64 started at ``seed``."""
    bits = wrapping_sum(seed, wrapping_product(index + 1, _GAMMA))
    bits = wrapping_product(bits ^ shift_right(bits, 30), _FIRST_MIX)
    bits = wrapping_product(bits ^ shift_right(bits, 27), _SECOND_MIX)
    return bits ^ shift_right(bits, 31)


@kernel
def skip(seed: int, outputs: int) -> int:
    """The seed whose outputs are those of ``seed``, from so many on."""
    return wrapping_sum(seed, wrapping_product(outputs, _GAMMA))


@kernel
def draw(seed: int, index: int, choices: int) -> int:
    """A number below ``choices`` (at most 2¹⁵), from the top 48 bits of ``derive``."""
    fraction = shift_right(derive(seed, index), 64 - _FRACTION_BITS)
    return (fraction * choices) >> _FRACTION_BITS


@kernel
def pick(cards: int, index: int) -> int:
    """The card at ``index`` among a set's cards, counted from the lowest."""
    for skipped in range(_QUICK_PICKS):  # most sets are small, and these need no branch
        cards &= cards - int(index > skipped)  # `without_lowest`, if `index` is further on
    for _ in range(_QUICK_PICKS, index):
        cards = without_lowest(cards)
    return lowest(cards)


@kernel
def draw_card(seed: int, index: int, cards: int) -> int:
    """One of a set's cards, each as likely."""
    return pick(cards, draw(seed, index, count(cards)))


@kernel
def shuffle(deck: Array, cards: int, seed: int) -> None:
    """Lay ``cards`` into ``deck`` in a random order (Fisher-Yates, from index order)."""
    size = count(cards)
    for place in range(size):
        deck[place] = lowest(cards)
        cards = without_lowest(cards)
    for place in range(size - 1):
        other = place + draw(seed, place, size - place)
        deck[place], deck[other] = deck[other], deck[place]
