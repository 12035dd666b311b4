"""The part of the check that reads a batch's values. In numpy it would slow ``net`` by a fifth."""

from casino_env.cards import DECK
from casino_env.engine.compiler.jit import entry, inlined
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.encoding.fields import IN_SUMMARY, MAX_COUNT, starts_of
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array

SAMPLED_GAMES = 32
"""So many of a batch are recounted, evenly spaced."""
FIELDS = ("game", "unseen", "piles", "summary")
NO_FAULT, OTHER_FIELD, OTHER_COUNTS = range(3)

_AT = starts_of(dict.fromkeys(FIELDS, 1))
_CARDS = len(DECK)
_TALLY = 3  # cards, cards of the majority suit, and points
_by_kind = scratch("i8", MAX_VALUE + 1)


@inlined
def _has_action(masks: Array, game: int) -> bool:
    for action in range(masks.shape[1]):  # noqa: SIM110  (kernels have no generators)
        if masks[game, action]:
            return True
    return False


@inlined
def _count(flags: Array, counts: Array) -> int:
    """The sum of the flagged cards' ``counts``, as a summary states it."""
    total = 0
    for card in range(_CARDS):
        total += flags[card] * counts[card]
    return min(total, MAX_COUNT)


@inlined
def _summary_agrees(seen: Array, starts: Array, sides: int, tallies: Array, kinds: Array) -> bool:
    """Whether an observation's summary counts its cards by these ``tallies`` and ``kinds``."""
    summary = seen[starts[_AT.summary] :]
    unseen = seen[starts[_AT.unseen] :]
    piles = seen[starts[_AT.piles] :]
    for part in range(_TALLY):
        rivals_most = 0
        for side in range(1, sides):
            rivals_most = max(rivals_most, _count(piles[side * _CARDS :], tallies[part]))
        if (
            summary[IN_SUMMARY.unseen_tally + part] != _count(unseen, tallies[part])
            or summary[IN_SUMMARY.own_tally + part] != _count(piles, tallies[part])
            or summary[IN_SUMMARY.rival_tally + part] != rivals_most
        ):
            return False
    by_kind = _by_kind()
    for kind in range(MAX_VALUE + 1):
        by_kind[kind] = 0
    for card in range(_CARDS):
        by_kind[kinds[card]] += unseen[card]
    for kind in range(1, MAX_VALUE + 1):
        if summary[IN_SUMMARY.unseen_kinds + kind - 1] != by_kind[kind]:
            return False
    return True


@entry
def find_fault(
    observations: Array,
    masks: Array,
    starts: Array,
    game_field: Array,
    sides: int,
    tallies: Array,
    kinds: Array,
) -> int:
    """What shows that a batch is of other rules. Games without a legal action are passed over.

    ``starts`` has where each of ``FIELDS`` begins, or −1. ``game_field`` has the values of the
    field ``game``, ``tallies`` (3 × cards) what each card adds to a tally, and ``kinds`` each
    card's value in the hand. Recounting by those tells ``spade`` from ``classic``, though they
    have one layout and no field ``game``.
    """
    games = len(masks)
    for game in range(games):
        field = observations[game][starts[_AT.game] :]
        differences = 0
        for place in range(len(game_field)):
            differences |= field[place] ^ game_field[place]
        if differences and _has_action(masks, game):
            return OTHER_FIELD
    if starts[_AT.summary] < 0:
        return NO_FAULT
    game = -1
    for sample in range(SAMPLED_GAMES):
        game = max(game + 1, sample * (games - 1) // (SAMPLED_GAMES - 1))
        while game < games and not _has_action(masks, game):
            game += 1
        if game < games and not _summary_agrees(observations[game], starts, sides, tallies, kinds):
            return OTHER_COUNTS
    return NO_FAULT
