"""Writing what a seat knows into its observation. Seats and sides count on from the observer."""

from casino_env.engine.compiler.bits import (
    CARD_COUNT,
    below,
    bit,
    count,
    has,
    lowest,
    prefetch,
    without_lowest,
    write_plane,
)
from casino_env.engine.compiler.jit import inlined, kernel, rare
from casino_env.engine.encoding.draft import (
    ADD,
    ANNOUNCE,
    BUILD,
    BUILDING,
    CAPTURE,
    FINISH,
    TRAIL,
    Draft,
    group_value,
)
from casino_env.engine.encoding.fields import (
    BUILD_FLAG,
    CAPTURE_FLAG,
    IN_GAME,
    MAX_COUNT,
    RULES_SIZE,
    TRAIL_FLAG,
    Spec,
)
from casino_env.engine.game.dealing import is_final_deal, next_seat
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.scoring import (
    MOST_CARDS,
    MOST_OF_SUIT,
    MOST_SEVENS,
    PRIMIERA,
    SUIT_COUNT,
    best_in_suit,
    sweep_counts,
)
from casino_env.engine.game.state import State, cards_of, is_multiple, name_of, owner_of, value_of
from casino_env.rules.fields import MAX_VALUE, USUAL_BUILD_VALUE
from casino_env.support.checks import Array

_CACHE_LINE = 64
_SHORT_OBSERVATION = 1024  # bytes, up to which the processor fetches ahead by itself


@kernel
def clipped(number: int) -> int:
    """A number, brought within what an observation can hold."""
    return max(0, min(number, MAX_COUNT))


@inlined
def verb_flag(move: int) -> int:
    """A move's place in a field of verbs."""
    if value_of(move):
        return BUILD_FLAG
    return CAPTURE_FLAG if cards_of(move) else TRAIL_FLAG


@kernel
def clear(out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0


@inlined
def prefetch_half(out: Array, half: int) -> None:
    """Fetch an observation's even (0) or odd (1) cache lines, so that clearing need not wait."""
    end = len(out) if len(out) > _SHORT_OBSERVATION else 0
    for place in range(half * _CACHE_LINE, end, 2 * _CACHE_LINE):
        prefetch(out.ctypes.data + place)


@kernel
def write_builds(out: Array, state: State, rules: RuleTable, spec: Spec, seat: int) -> None:
    """Write the fields of the builds and the promised values."""
    names = 0
    multiple = 0
    for index in range(state.build_count):
        names |= name_of(state.builds[index])
    for index in range(state.build_count):
        build = state.builds[index]
        cards = cards_of(build)
        multiple |= cards if is_multiple(build) else 0
        owner = owner_of(build) - seat
        owner += rules.players if owner < 0 else 0
        number = count(names & below(lowest(cards))) + 1
        while cards:
            card = lowest(cards)
            cards = without_lowest(cards)
            out[spec.build_value + card] = value_of(build)
            out[spec.build_owner + card] = owner + 1
            out[spec.build_number + card] = number
    write_plane(out, spec.build_multiple, multiple)
    for place in range(rules.players):
        values = state.promised[seat]
        while values:
            out[spec.promised + place * spec.top_value + lowest(values) - 1] = 1
            values = without_lowest(values)
        seat = next_seat(rules, seat)


@rare
def write_family(out: Array, state: State, rules: RuleTable, spec: Spec, seat: int) -> None:
    """The fields that only the wider family has, and the layout that all rules share."""
    for index in range(IN_GAME.end):
        out[index] = spec.game[index]
    if spec.is_family:
        for index in range(RULES_SIZE):
            out[spec.rules + index] = spec.rules_shown[index]
    if rules.primiera_points:
        for place in range(rules.sides):
            pile = state.piles[rules.side_of[seat]]
            for suit in range(SUIT_COUNT):
                out[spec.primiera + SUIT_COUNT * place + suit] = best_in_suit(rules, pile, suit)
            seat = next_seat(rules, seat)
        out[spec.primiera_carried] = clipped(state.carried[PRIMIERA])
    if rules.majority_points[MOST_SEVENS] and rules.carry_ties:
        out[spec.sevens_carried] = clipped(state.carried[MOST_SEVENS])


@kernel
def write_position(out: Array, state: State, rules: RuleTable, spec: Spec, seat: int) -> None:
    """Clear an observation, and write the part that both encodings share."""
    clear(out)
    write_plane(out, spec.hand, state.hands[seat])
    write_plane(out, spec.table, state.loose)
    write_plane(out, spec.unseen, unseen_by(state, seat))
    other = seat
    for place in range(rules.players):
        if place:
            write_plane(out, spec.played + CARD_COUNT * (place - 1), state.played[other])
            passed = state.passed[other]
            flags = out[spec.passed + MAX_VALUE * (place - 1) :]
            for kind in range(MAX_VALUE):
                flags[kind] = has(passed, kind + 1)
        out[spec.hand_sizes + place] = count(state.hands[other])
        out[spec.to_move + place] = other == state.to_move
        out[spec.leader + place] = other == state.leader
        out[spec.last_capturer + place] = other == state.last_capturer
        if place < rules.sides:
            side = rules.side_of[other]
            write_plane(out, spec.piles + CARD_COUNT * place, state.piles[side])
            out[spec.sweeps + place] = clipped(state.sweeps[side])
            out[spec.totals + place] = clipped(state.totals[side])
            out[spec.needed + place] = clipped(rules.target - state.totals[side])
        other = next_seat(rules, other)
    out[spec.carried] = clipped(state.carried[MOST_CARDS])
    out[spec.carried + 1] = clipped(state.carried[MOST_OF_SUIT])
    out[spec.deck_size] = count(state.stock)
    out[spec.final_deal] = is_final_deal(state, rules)
    out[spec.sweep_counts] = sweep_counts(state, rules)
    rounds_in_play = 1 - state.over
    out[spec.rounds_left] = clipped(max(rules.rounds - state.finished, rounds_in_play))
    if rules.building:
        write_builds(out, state, rules, spec, seat)
    if rules.is_beyond_casino or spec.is_family:
        write_family(out, state, rules, spec, seat)


@kernel
def write_draft(
    draft: Draft, out: Array, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    """Write the unfinished move, which only the mover sees."""
    if seat != state.to_move or not draft.verb or state.over:
        return
    write_plane(out, spec.move_card, bit(draft.card))
    write_plane(out, spec.move_chosen, draft.chosen)
    out[spec.move_verb + (BUILD_FLAG if draft.verb == BUILDING else CAPTURE_FLAG)] = 1
    out[spec.move_value] = 0 if draft.values else group_value(draft, rules)
    out[spec.move_lacking] = draft.lacking
    out[spec.move_bounds] = draft.card_bound
    out[spec.move_bounds + 1] = draft.group_bound


@kernel
def write_draft_mask(draft: Draft, mask: Array) -> None:
    write_plane(mask, TRAIL, draft.trails)
    write_plane(mask, CAPTURE, draft.captures)
    write_plane(mask, ADD, draft.adds)
    mask[FINISH] = draft.finish
    if len(mask) > BUILD:
        write_plane(mask, BUILD, draft.builds)
        values = draft.values
        for index in range(USUAL_BUILD_VALUE):  # a loop of fixed length is much quicker
            mask[ANNOUNCE + index] = has(values, index + 1)
        for index in range(USUAL_BUILD_VALUE, len(mask) - ANNOUNCE):
            mask[ANNOUNCE + index] = has(values, index + 1)


@kernel
def write_hidden(out: Array, state: State, rules: RuleTable, spec: Spec) -> None:
    """Add what the mover cannot see to its observation, for a critic."""
    seat = state.to_move
    out[spec.seat + seat] = 1
    for place in range(rules.players - 1):
        seat = next_seat(rules, seat)
        write_plane(out, spec.hands + CARD_COUNT * place, state.hands[seat])
    for place in range(count(state.stock)):
        out[spec.deck_order + int(state.deck[state.dealt + place])] = place + 1
