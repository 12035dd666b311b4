"""The rollout policy: a tiny imitation of players, which takes about a microsecond a turn.

It weighs the sensible moves by a network of one hidden layer. That has an output for each of
several styles, fitted to the shipped agents' play. Like them, it sees only what the mover knows.
"""

import math

import numpy as np

from casino_agents.search.kernels.plans import list_sensible
from casino_agents.search.kernels.values import lead
from casino_env import States
from casino_env.engine.compiler.bits import bit, count, has, lowest
from casino_env.engine.compiler.jit import entry, inlined, kernel
from casino_env.engine.compiler.structs import copy_struct, scratch
from casino_env.engine.encoding.fields import starts_of
from casino_env.engine.game.capture_estimates import by_kind, clearing_kinds, estimate_takes
from casino_env.engine.game.hidden import unseen_by
from casino_env.engine.game.play import lay
from casino_env.engine.game.rule_table import POINT_WORTH, RuleTable, points_of, worth_of
from casino_env.engine.game.scoring import MOST_CARDS, MOST_OF_SUIT, sweep_counts
from casino_env.engine.game.state import (
    NO_MOVE,
    State,
    built_by,
    card_of,
    cards_of,
    spare_states,
    value_of,
)
from casino_env.support.checks import Array

MOST_MOVES = 20  # room for the sensible moves of a hand of four
# What the network is told of a move. "Threats" are the captures that the rival may then make.
_IN = starts_of(
    dict.fromkeys(
        (
            *("captures", "builds", "sweeps", "cards", "spades", "points"),
            *("played_points", "played_spade", "played_kind", "unseen_of_its_kind"),
            *("own_cards", "rival_cards", "final_deal", "spade_race", "card_race"),
            *("table_cards", "table_worth", "own_builds", "rival_builds"),
            *("threats", "sweep_threats", "mean_loss", "worst_loss", "sure_loss", "build_threats"),
            *("own_capturers", "own_best", "own_best_has_played", "own_sweep"),
            *("points_kept", "points_that_capture", "highest_kept"),
        ),
        1,
    )
)
INPUTS = _IN.end
HIDDEN = 128
"""The first layer is ``INPUTS + 1`` rows of ``HIDDEN`` weights, of which the last is the bias.

A style is one such row, which weighs the hidden units.
"""

_inputs = scratch("f4", INPUTS)
_hidden = scratch("f4", HIDDEN)


@inlined
def write_turn(inputs: Array, state: State, rules: RuleTable) -> None:
    """The inputs that all moves of a turn share."""
    seat = state.to_move
    open_cards = rules.deck & ~(state.piles[0] | state.piles[1])
    inputs[_IN.own_cards] = count(state.hands[seat]) / 4
    inputs[_IN.rival_cards] = count(state.hands[1 - seat]) / 4
    inputs[_IN.final_deal] = state.stock == 0
    inputs[_IN.spade_race] = abs(lead(state, rules, seat, MOST_OF_SUIT, open_cards))
    inputs[_IN.card_race] = abs(lead(state, rules, seat, MOST_CARDS, open_cards))


@inlined
def write_threats(
    inputs: Array, after: State, rules: RuleTable, takes: Array, capturing: int, clearing: int
) -> None:
    """What the rival, who is to move, may capture: by how many such cards it can expect to hold."""
    rival = after.to_move
    unseen = unseen_by(after, 1 - rival)
    share = count(after.hands[rival]) / count(unseen)
    threats = 0
    sweep_threats = 0
    losses = 0
    worst = 0
    sure = 0
    while capturing:
        kind = lowest(capturing)
        capturing &= capturing - 1
        cards = unseen & rules.in_hand[kind]
        threats += count(cards)
        if has(clearing, kind):
            sweep_threats += count(cards)
        losses += count(cards) * takes[kind] + worth_of(rules, cards)
        if cards:
            worst = max(worst, takes[kind])
        if has(after.promised[rival], kind):
            sure = max(sure, takes[kind])
    inputs[_IN.threats] = min(threats * share, 3.0) / 2
    inputs[_IN.sweep_threats] = min(sweep_threats * share, 1.0) * 2
    inputs[_IN.mean_loss] = losses * share / POINT_WORTH / 2
    inputs[_IN.worst_loss] = worst / POINT_WORTH / 2
    inputs[_IN.sure_loss] = sure / POINT_WORTH
    takers = 0
    for index in range(after.build_count):
        takers |= rules.in_hand[value_of(after.builds[index])]
    inputs[_IN.build_threats] = min(count(takers & unseen) * share, 1.0) * 2


@inlined
def write_prospects(
    inputs: Array,
    rules: RuleTable,
    hand: int,
    played: int,
    takes: Array,
    taken: Array,
    capturing: int,
    clearing: int,
) -> None:
    """What the cards left in the mover's hand could capture."""
    inputs[_IN.points_kept] = points_of(rules, hand) / 2
    capturers = 0
    best = 0
    best_cards = 0
    clears = 0
    highest = 0
    while hand:
        card = lowest(hand)
        hand &= hand - 1
        kind = rules.hand_kind[card]
        highest = max(highest, rules.hand_value[card])
        if has(capturing, kind):
            capturers |= bit(card)
            clears |= has(clearing, kind)
            if takes[kind] + rules.worth[card] > best:
                best = takes[kind] + rules.worth[card]
                best_cards = taken[kind]
    inputs[_IN.own_capturers] = count(capturers) / 2
    inputs[_IN.own_sweep] = clears
    inputs[_IN.own_best] = best / POINT_WORTH
    inputs[_IN.own_best_has_played] = has(best_cards, played)
    inputs[_IN.points_that_capture] = points_of(rules, capturers)
    inputs[_IN.highest_kept] = highest / 8


@inlined
def write_move(inputs: Array, state: State, rules: RuleTable, move: int) -> None:
    """The inputs that tell a turn's moves apart."""
    after = spare_states()[0]
    seat = state.to_move
    card = card_of(move)
    copy_struct(after, state)
    lay(after, rules, move)
    table = after.loose | after.built
    sweep_scores = sweep_counts(state, rules)
    moved = cards_of(move) | bit(card) if cards_of(move) else 0
    inputs[_IN.captures] = (moved & ~table) != 0
    inputs[_IN.builds] = value_of(move) != 0
    inputs[_IN.sweeps] = sweep_scores and not table
    inputs[_IN.cards] = count(moved) / 3
    inputs[_IN.spades] = count(moved & rules.suit)
    inputs[_IN.points] = points_of(rules, moved)
    inputs[_IN.played_points] = rules.worth[card] // POINT_WORTH
    inputs[_IN.played_spade] = has(rules.suit, card)
    inputs[_IN.played_kind] = rules.hand_kind[card] / 8
    alike = unseen_by(state, seat) & rules.in_hand[rules.hand_kind[card]]
    inputs[_IN.unseen_of_its_kind] = count(alike) / 2
    inputs[_IN.table_cards] = count(table) / 4
    inputs[_IN.table_worth] = worth_of(rules, table) / POINT_WORTH / 2
    own = built_by(after, rules, seat)
    inputs[_IN.own_builds] = worth_of(rules, own) / POINT_WORTH
    inputs[_IN.rival_builds] = worth_of(rules, after.built & ~own) / POINT_WORTH
    takes = by_kind()
    taken = by_kind()
    capturing, total = estimate_takes(takes, taken, after, rules)
    clearing = clearing_kinds(after, rules, capturing, total) if sweep_scores else 0
    write_threats(inputs, after, rules, takes, capturing, clearing)
    write_prospects(inputs, rules, after.hands[seat], card, takes, taken, capturing, clearing)


def score(inputs: Array, first: Array, style: Array) -> float:
    """A move's logit in one style."""
    hidden = _hidden()
    for unit in range(HIDDEN):
        hidden[unit] = first[INPUTS, unit]
    for index in range(INPUTS):
        value = inputs[index]
        for unit in range(HIDDEN):
            hidden[unit] += value * first[index, unit]
    total = np.float32(0)
    for unit in range(HIDDEN):
        total += max(hidden[unit], np.float32(0)) * style[unit]
    return float(total)


score = kernel(score, fastmath=True)  # so that its sums may run on vectors


@kernel
def weigh_moves(
    state: State, rules: RuleTable, first: Array, style: Array, moves: Array, odds: Array
) -> int:
    """List the sensible moves in a game of two, and their chances. Give their number."""
    size = list_sensible(state, rules, moves)
    inputs = _inputs()
    highest = -math.inf
    total = 0.0
    write_turn(inputs, state, rules)
    for index in range(size):
        write_move(inputs, state, rules, moves[index])
        odds[index] = score(inputs, first, style)
        highest = max(highest, odds[index])
    for index in range(size):
        odds[index] = math.exp(odds[index] - highest)
        total += odds[index]
    for index in range(size):
        odds[index] /= total
    return size


@entry
def _describe_moves(
    rule_tables: Array, states: Array, moves: Array, inputs: Array, sizes: Array
) -> None:
    rules = rule_tables[0]
    for game in range(len(states)):
        sizes[game] = list_sensible(states[game], rules, moves[game])
        for index in range(sizes[game]):
            write_turn(inputs[game, index], states[game], rules)
            write_move(inputs[game, index], states[game], rules, moves[game, index])


def describe_moves(states: States) -> tuple[Array, Array, Array]:
    """The packed moves that the policy weighs in each game, their inputs, and their number.

    The shapes are games × ``MOST_MOVES``, games × ``MOST_MOVES`` × ``INPUTS``, and games.
    """
    moves = np.full((len(states), MOST_MOVES), NO_MOVE)
    inputs = np.zeros((*moves.shape, INPUTS), np.float32)
    sizes = np.empty(len(states), np.int64)
    _describe_moves(states._games.rule_tables, states._games.states, moves, inputs, sizes)
    return moves, inputs, sizes
