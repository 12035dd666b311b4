"""What the network ``deals`` is shown: rows, cards by their values, and what this deal tells.

All of it comes from a ``menu`` observation of two players, with lookahead and ``history="deal"``.
Captures are estimated from counts by value, so they are only hints: the network judges them.
Whatever is read as an index is held within range, since a caller may pass any numbers.
"""

import numpy as np

from casino_env import Encoding
from casino_env.cards import DECK
from casino_env.engine.compiler.bits import ALL_CARDS, bit, count, has, lowest
from casino_env.engine.compiler.jit import entry, inlined, kernel
from casino_env.engine.compiler.lanes import (
    Lanes,
    all_lanes,
    bits_of,
    greatest,
    lane_numbers,
    lanes_from,
    store,
    sum_of,
    where,
)
from casino_env.engine.compiler.structs import scratch
from casino_env.engine.encoding.fields import IN_PAST_MOVE, IN_ROW, IN_SUMMARY, starts_of
from casino_env.engine.game.rule_table import hand_kinds, table_kinds
from casino_env.rules.fields import MAX_VALUE
from casino_env.support.checks import Array

VALUES = MAX_VALUE
TALLIES = 3 * VALUES  # cards, spades and points, each by value
_CARDS = len(DECK)
_ALL_SUMS = 2 ** (VALUES + 1) - 1
_STANDING = IN_SUMMARY.end - IN_SUMMARY.table_tally  # the summary, less what the hand tells
_PAST_MOVE = IN_PAST_MOVE.seat + 2
_LONGEST_PAST = 26

# By the value of a card in hand: whether it could capture, how many cards and points, and all.
_TAKES = starts_of(dict.fromkeys(("any", "cards", "points", "clears"), VALUES))
EFFECTS = 5
"""What a row says of each value: the ``_TAKES``, and what its trail would give the mover."""

IN_POSITION = starts_of(
    {
        # These are the same whichever hands were dealt.
        "unplayed": TALLIES,
        "table": TALLIES,
        "builds": 4 * VALUES,
        "takes": _TAKES.end,
        "standing": _STANDING,
        "deals_left": 6,
        "table_total": VALUES,
        "races": 8,
        # These are not.
        "hand": TALLIES,
        "unseen": VALUES,
        "hand_sizes": 8,
        "promised": 2 * VALUES,
        # By value, what the rival's moves in this deal tell of its hand.
        **dict.fromkeys(("passed", "forgone_cards", "forgone_points", "set_up"), VALUES),
        "trailed": VALUES,
        "used": VALUES,
        "last_verb": 3,
    }
)
IN_MOVE = starts_of(
    {
        "row": IN_ROW.end,
        "capturing": VALUES,
        "gifts": 1,
        "sweep_gifts": 1,
        "safest_trail": 1,
        "worst_trail": 1,
        "sweep_trails": 1,
        "table_total": 1,
    }
)

_FIELDS = (
    *("hand", "table", "unseen", "passed", "hand_sizes", "history", "summary", "rows"),
    *("build_value", "build_owner", "promised"),
)
_SIZES = ("past_size", "summary_size", "row_size", "promised_size", "sums", "cards", "spades")
_AT = starts_of(dict.fromkeys((*_FIELDS, *_SIZES), 1))
_HAND_KIND, _TABLE_KIND, _IS_SPADE, _POINTS, _TRAILS_AS = range(5)

_loose = scratch("i4", 2 * VALUES)
_built = scratch("i4", 2 * VALUES)
_builds = scratch("i4", 2 * VALUES)
_takes = scratch("i1", _TAKES.end)
_tables = scratch("i8", _LONGEST_PAST + 1)


def tables_of(encoding: Encoding) -> tuple[Array, Array]:
    """The two tables that the kernels here call ``at`` and ``facts``.

    ``at`` has where each of ``_FIELDS`` starts in an observation, and then the ``_SIZES``.
    ``facts`` is 5 × cards, with the rows from ``_HAND_KIND`` to ``_TRAILS_AS``.
    """
    layout = encoding.layout
    rules = encoding.rules
    in_hand = np.array(hand_kinds(rules))
    on_table = np.array(table_kinds(rules))
    spades = np.array([card.suit == rules.majority_suit for card in DECK])
    faces = {kind for kind, value in zip(on_table, rules.table_values, strict=True) if not value}
    trails_as = np.zeros(_CARDS, int)
    trails_as[in_hand - 1] = on_table
    places = [
        *(layout[name].start if name in layout else -1 for name in _FIELDS),
        *(layout.field(name).size for name in ("history", "summary")),
        layout.parts("rows").size,
        layout.field("promised").shape[1] if "promised" in layout else 0,
        _ALL_SUMS & ~sum(1 << int(kind) for kind in faces),
        len(rules.deck),
        spades[list(rules.deck)].sum(),
    ]
    points = [rules.card_points[card] for card in DECK]
    facts = [in_hand, on_table, spades, points, trails_as]
    return np.array(places, np.int64), np.array(facts, np.int64)


@inlined
def _plane(observation: Array, start: int) -> int:
    """The set of cards in a field. Others follow it, so reading past its end is safe."""
    cards = 0
    for first in range(0, _CARDS, VALUES):
        cards |= bits_of(lanes_from(observation, start + first)) << first
    return cards & ALL_CARDS


@inlined
def _by_value(values: int) -> Lanes:
    """A flag for each value in a set of them."""
    return (all_lanes(values >> 1) >> lane_numbers()) & 1


@inlined
def _least(left: Lanes, right: Lanes) -> Lanes:
    return where(left > right, right, left)


@inlined
def _keep_greater(out: Array, start: int, lanes: Lanes) -> None:
    before = lanes_from(out, start)
    store(out, start, where(lanes > before, lanes, before))


@kernel
def _write_tallies(out: Array, cards: int, facts: Array, kinds: int) -> None:
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        place = facts[kinds][card] - 1
        out[place] += 1
        out[VALUES + place] += facts[_IS_SPADE][card]
        out[2 * VALUES + place] += facts[_POINTS][card]


@kernel
def _count_loose(loose: Array, cards: int, facts: Array) -> None:
    """Cards by value, and then points by value."""
    for place in range(2 * VALUES):
        loose[place] = 0
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        loose[facts[_TABLE_KIND][card] - 1] += 1
        loose[VALUES + facts[_TABLE_KIND][card] - 1] += facts[_POINTS][card]


@inlined
def _sums(loose: Array, values: int, lacking: int) -> int:
    """A bit for each sum of the loose cards of some values, without one of the ``lacking``."""
    sums = 1
    while values:
        value = lowest(values)
        values &= values - 1
        for _ in range(loose[value - 1] - (value == lacking)):
            sums = (sums | (sums << value)) & _ALL_SUMS
    return sums


@kernel
def _write_takes(out: Array, loose: Array, built: Array, adding: int) -> tuple[int, int]:
    """Fill in ``_TAKES``. Give the loose cards' sums as bits, and their total."""
    counts = lanes_from(loose, 0)
    values = lane_numbers() + 1
    cards = lanes_from(built, 0)
    points = lanes_from(built, VALUES)
    present = bits_of(counts) << 1
    total = sum_of(counts * values)
    size = sum_of(counts + cards)
    left = present
    sums = 1
    while left:
        value = lowest(left)
        left &= left - 1
        takers = bit(value)
        if has(adding, value):
            takers = (_sums(loose, present & adding, value) << value) & adding
            sums |= takers
        cards += _by_value(takers) * loose[value - 1]
        points += _by_value(takers) * loose[VALUES + value - 1]
    store(out, _TAKES.any, cards > 0)
    store(out, _TAKES.cards, cards)
    store(out, _TAKES.points, points)
    store(out, _TAKES.clears, (cards > max(size - 1, 0)) & (total // values * values > total - 1))
    return sums, total


@kernel
def _write_past(out: Array, seen: Array, at: Array, table: int, facts: Array) -> None:
    """What the rival did in this deal, and by value what it could have captured beyond that."""
    loose = _loose()
    no_builds = _built()
    takes = _takes()
    tables = _tables()
    past = seen[at[_AT.history] :]
    adding = at[_AT.sums]
    length = 0
    while length * _PAST_MOVE < at[_AT.past_size] and (
        past[length * _PAST_MOVE + IN_PAST_MOVE.seat]
        or past[length * _PAST_MOVE + IN_PAST_MOVE.seat + 1]
    ):
        length += 1
    for index in range(length - 1, -1, -1):  # the loose cards before each move, nearly
        move = past[index * _PAST_MOVE :]
        table = (table & ~_plane(move, IN_PAST_MOVE.card)) | _plane(move, IN_PAST_MOVE.table_cards)
        tables[index] = table
    for place in range(2 * VALUES):
        no_builds[place] = 0
    for index in range((length - 1) % 2, length, 2):
        move = past[index * _PAST_MOVE :]
        card = lowest(_plane(move, IN_PAST_MOVE.card) | bit(_CARDS - 1))
        _count_loose(loose, _plane(move, IN_PAST_MOVE.table_cards), facts)
        cards = sum_of(lanes_from(loose, 0))
        points = sum_of(lanes_from(loose, VALUES))
        _count_loose(loose, tables[index], facts)
        sums, _ = _write_takes(takes, loose, no_builds, adding)
        made = 0 if cards else (sums << facts[_TABLE_KIND][card]) & ~sums
        takes_cards = lanes_from(takes, _TAKES.cards) + 4 * lanes_from(takes, _TAKES.clears)
        _keep_greater(out, IN_POSITION.forgone_cards, _least(takes_cards - cards, all_lanes(4)))
        more_points = lanes_from(takes, _TAKES.points) - points
        _keep_greater(out, IN_POSITION.forgone_points, _least(more_points, all_lanes(2)))
        store(out, IN_POSITION.set_up, lanes_from(out, IN_POSITION.set_up) + _by_value(made))
        played_as = IN_POSITION.used if cards else IN_POSITION.trailed
        out[played_as + facts[_HAND_KIND][card] - 1] += 1
        for verb in range(3):
            out[IN_POSITION.last_verb + verb] = move[IN_PAST_MOVE.verb + verb]


@kernel
def _write_race(out: Array, own: int, rival: int, cards: int) -> None:
    """How a majority stands: how safe the lead is, who has won it, and what each side lacks."""
    lead = own - rival
    left = cards - own - rival
    enough = cards // 2 + 1
    out[0] = int(64 * lead / np.sqrt(lead * lead + 2.0 * left + 1))
    out[1] = (own >= enough) - (rival >= enough)
    out[2] = min(max(enough - own, 0), 8)
    out[3] = min(max(enough - rival, 0), 8)


@kernel
def _write_position(out: Array, built: Array, seen: Array, at: Array, facts: Array) -> None:
    """Fill in a position. ``built`` gets the cards by value, and then the points, of all builds."""
    hand = _plane(seen, at[_AT.hand])
    table = _plane(seen, at[_AT.table])
    unplayed = _plane(seen, at[_AT.unseen]) | hand
    loose = _loose()
    _write_tallies(out[IN_POSITION.unplayed :], unplayed, facts, _HAND_KIND)
    _write_tallies(out[IN_POSITION.table :], table, facts, _TABLE_KIND)
    _write_tallies(out[IN_POSITION.hand :], hand, facts, _HAND_KIND)
    for place in range(2 * VALUES):
        built[place] = 0
    cards = _plane(seen, at[_AT.build_value]) if at[_AT.build_value] >= 0 else 0
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        place = (seen[at[_AT.build_value] + card] - 1) % VALUES
        own = out[IN_POSITION.builds + 2 * VALUES * (seen[at[_AT.build_owner] + card] > 1) :]
        own[place] += 1
        own[VALUES + place] += facts[_POINTS][card]
        built[place] += 1
        built[VALUES + place] += facts[_POINTS][card]
    _count_loose(loose, table, facts)
    _, total = _write_takes(out[IN_POSITION.takes :], loose, built, at[_AT.sums])
    if total < VALUES:
        out[IN_POSITION.table_total + total] = 1
    summary = seen[at[_AT.summary] :]
    for place in range(at[_AT.summary_size] - IN_SUMMARY.table_tally):
        out[IN_POSITION.standing + place] = summary[IN_SUMMARY.table_tally + place]
    out[IN_POSITION.deals_left + min((count(unplayed) - 1) // 8, 5)] = 1
    for race in range(2):
        held = summary[IN_SUMMARY.own_tally + race]
        lost = summary[IN_SUMMARY.rival_tally + race]
        _write_race(out[IN_POSITION.races + 4 * race :], held, lost, at[_AT.cards + race])
    store(out, IN_POSITION.unseen, lanes_from(summary, IN_SUMMARY.unseen_kinds))
    store(out, IN_POSITION.passed, lanes_from(seen, at[_AT.passed]))
    for seat in range(2):
        size = seen[at[_AT.hand_sizes] + seat]
        if size > 0:
            out[IN_POSITION.hand_sizes + 4 * seat + min(size, 4) - 1] = 1
        for place in range(at[_AT.promised_size]):
            promised = seen[at[_AT.promised] + seat * at[_AT.promised_size] + place]
            out[IN_POSITION.promised + seat * VALUES + place] = promised
    _write_past(out, seen, at, table, facts)


@kernel
def _leave(
    loose: Array, built: Array, row: Array, position: Array, builds: Array, facts: Array
) -> None:
    """Estimate the loose cards and the builds that a row's move leaves."""
    before = lanes_from(position, IN_POSITION.table)
    after = lanes_from(row, IN_ROW.table_left)
    points = lanes_from(position, IN_POSITION.table + 2 * VALUES)
    store(loose, 0, after)
    store(loose, VALUES, where(before > after, _least(points, after), points))
    store(built, 0, lanes_from(builds, 0))
    store(built, VALUES, lanes_from(builds, VALUES))
    kind = lowest(bits_of(lanes_from(row, IN_ROW.card_kind)) | bit(VALUES - 1))
    lacking = sum_of(lanes_from(builds, 0)) - row[IN_ROW.own_builds] - row[IN_ROW.rival_builds]
    value = min(row[IN_ROW.build_value], VALUES)
    trails_as = facts[_TRAILS_AS][kind]
    if row[IN_ROW.verb + 2]:
        loose[VALUES + trails_as - 1] += row[IN_ROW.card_tally + 1]
    elif value > 0:
        if lacking + row[IN_ROW.tally] > 0:  # it raises a build, or adds to one
            is_raise = value > trails_as and not built[value - 1]
            gone = value - trails_as if is_raise else value
            built[gone - 1] = 0
            built[VALUES + gone - 1] = 0
        built[value - 1] += row[IN_ROW.tally]
        built[VALUES + value - 1] += row[IN_ROW.tally + 2]
    elif lacking > 0:
        built[kind] = 0
        built[VALUES + kind] = 0


@kernel
def _write_move(
    out: Array,
    effects: Array,
    row: Array,
    position: Array,
    builds: Array,
    facts: Array,
    adding: int,
) -> None:
    """Fill in a row, with what a next trail of either seat would offer the other."""
    loose = _loose()
    built = _built()
    _leave(loose, built, row, position, builds, facts)
    sums, total = _write_takes(effects, loose, built, adding)
    for first in range(0, IN_ROW.end - VALUES, VALUES):
        store(out, first, lanes_from(row, first))
    store(out, IN_ROW.end - VALUES, lanes_from(row, IN_ROW.end - VALUES))
    store(out, IN_MOVE.capturing, lanes_from(effects, _TAKES.any))
    # By the value of a card that is trailed next: the sets of values that could take it, and all.
    values = lanes_from(facts[_TRAILS_AS], 0)
    one = all_lanes(1)
    takers = where((adding >> values) & 1, (sums << values) & adding, one << values)
    clearers = (one << _least(values + total, all_lanes(VALUES + 1))) & takers
    held = lanes_from(row, IN_ROW.hand_left) > 0
    unseen = lanes_from(position, IN_POSITION.unseen)
    own = bits_of(held) << 1
    others = bits_of(unseen) << 1
    gives = (takers & own) > 0
    gives_sweep = (clearers & own) > 0
    store(effects, _TAKES.end, gives + gives_sweep)
    out[IN_MOVE.gifts] = sum_of(gives * unseen)
    out[IN_MOVE.sweep_gifts] = sum_of(gives_sweep * unseen)
    risks = all_lanes(0)
    for value in range(1, VALUES + 1):
        risks += ((takers & others) >> value) & 1
    out[IN_MOVE.safest_trail] = VALUES - greatest(held * (VALUES - risks)) if own else 0
    out[IN_MOVE.worst_trail] = greatest(held * risks)
    out[IN_MOVE.sweep_trails] = sum_of(held * ((clearers & others) > 0))
    out[IN_MOVE.table_total] = min(total, 32)


@entry
def read_deals(
    at: Array,
    facts: Array,
    observations: Array,
    chosen: Array,
    games: Array,
    actions: Array,
    positions: Array,
    moves: Array,
    effects: Array,
) -> None:
    """Fill in a clear position for each ``chosen`` observation, and the moves of some actions.

    ``games`` has each action's place among the chosen, in rising order.
    """
    builds = _builds()
    index = 0
    for game in range(len(chosen)):
        seen = observations[chosen[game]]
        position = positions[game]
        _write_position(position, builds, seen, at, facts)
        while index < len(games) and games[index] == game:
            row = seen[at[_AT.rows] + actions[index] * at[_AT.row_size] :]
            _write_move(moves[index], effects[index], row, position, builds, facts, at[_AT.sums])
            index += 1
