"""Solving a game of two in sequence form, by predictive CFR+.

The method is from Farina, Kroer and Sandholm, "Faster game solving via predictive Blackwell
approachability", 2021. A *sequence* is a move at an information set, and stands for the player's
own moves up to it. Sequences 0 and 1 are the players' empty ones. Values are player 0's.
"""

import math
from typing import Protocol

from casino_env.engine.compiler.jit import entry, kernel
from casino_env.engine.compiler.structs import Float64, Int32, Int64, struct_type
from casino_env.support.checks import Array

_BETWEEN_CHECKS = 10  # iterations at least, and later a tenth of those so far
_LEAST_WORK = 100_000  # leaves visited. A tiny game costs nothing to solve more exactly
_MOST_ITERATIONS = 1_000_000


class InformationSet(Protocol):
    """A turn with a choice. It comes after the set that its ``parent`` belongs to."""

    key: Int64
    player: Int32
    parent: Int32  # the player's sequence that leads here
    first: Int32  # its own sequences lie from here to `end`
    end: Int32


class Sequence(Protocol):
    move: Int64
    chance: Float64  # of the move, in the present strategy
    average: Float64  # the same in the average strategy, which is the one that converges
    reach: Float64  # the chance of all its moves
    total: Float64  # the weighted sum of that, over the iterations
    gain: Float64  # its counterfactual value
    regret: Float64


class Leaf(Protocol):
    """A way to play the game out, for one pair of hands. All pairs are as likely."""

    leaders: Int32  # player 0's sequence
    others: Int32
    value: Float64


INFORMATION_SET = struct_type(InformationSet)
SEQUENCE = struct_type(Sequence)
LEAF = struct_type(Leaf)


@kernel
def count_gains(sequences: Array, leaves: Array, player: int) -> None:
    """Give each of a player's sequences the value of the leaves that it ends in."""
    for index in range(len(sequences)):
        sequences[index].gain = 0.0
    for index in range(len(leaves)):
        leaf = leaves[index]
        if player == 0:
            sequences[leaf.leaders].gain += leaf.value * sequences[leaf.others].reach
        else:
            sequences[leaf.others].gain -= leaf.value * sequences[leaf.leaders].reach


@kernel
def update(sets: Array, sequences: Array, player: int) -> None:
    """Match a player's chances to its regrets, with the latest counted twice as the prediction."""
    for index in range(len(sets) - 1, -1, -1):
        turn = sets[index]
        if turn.player == player:
            expected = 0.0
            for own in range(turn.first, turn.end):
                expected += sequences[own].chance * sequences[own].gain
            sequences[turn.parent].gain += expected
            total = 0.0
            for own in range(turn.first, turn.end):
                sequence = sequences[own]
                sequence.regret = max(sequence.regret + sequence.gain - expected, 0.0)
                sequence.chance = max(sequence.regret + sequence.gain - expected, 0.0) + 1e-100
                total += sequence.chance
            for own in range(turn.first, turn.end):
                sequences[own].chance /= total


@kernel
def follow(sets: Array, sequences: Array, player: int, weight: float) -> None:
    """Work out a player's reaches, and add them to the totals with a weight."""
    for index in range(len(sets)):
        turn = sets[index]
        if turn.player == player:
            for own in range(turn.first, turn.end):
                sequence = sequences[own]
                reach = sequences[turn.parent].reach * sequence.chance
                sequence.reach = reach if reach > 1e-50 else 0.0
                sequence.total += weight * sequence.reach


@kernel
def follow_average(sets: Array, sequences: Array, least: float) -> None:
    """Work out the average strategies and their reaches. A chance below ``least`` is dropped."""
    for index in range(len(sets)):
        turn = sets[index]
        total = 0.0
        for own in range(turn.first, turn.end):
            total += sequences[own].total
        kept = 0.0
        for own in range(turn.first, turn.end):
            chance = sequences[own].total / total if total else sequences[own].chance
            sequences[own].average = chance if chance >= least else 0.0
            kept += sequences[own].average
        for own in range(turn.first, turn.end):
            sequences[own].average /= kept
            sequences[own].reach = sequences[turn.parent].reach * sequences[own].average


@kernel
def best_response(sets: Array, sequences: Array, leaves: Array, player: int) -> float:
    """The most that a player can gain against the other's reaches, added up over the hands."""
    count_gains(sequences, leaves, player)
    for index in range(len(sets) - 1, -1, -1):
        turn = sets[index]
        if turn.player == player:
            best = -math.inf
            for own in range(turn.first, turn.end):
                best = max(best, sequences[own].gain)
            sequences[turn.parent].gain += best
    return float(sequences[player].gain)


@kernel
def played_value(sequences: Array, leaves: Array) -> float:
    total = 0.0
    for index in range(len(leaves)):
        leaf = leaves[index]
        total += leaf.value * sequences[leaf.leaders].reach * sequences[leaf.others].reach
    return total


@entry
def minimise_regrets(
    sets: Array, sequences: Array, leaves: Array, deals: int, tolerance: float
) -> tuple[float, float]:
    """Fill in strategies that are exploitable by at most ``tolerance``. Give two values.

    One lies midway between what the best responses get, and so is off by no more than that. The
    other, which is usually nearer, is that of the strategies against each other. ``deals`` is the
    number of pairs of hands.
    """
    sequences[0].reach = sequences[1].reach = 1.0
    done = 0
    while True:
        for player in range(2):
            follow(sets, sequences, player, 0.0)
        for _ in range(max(_BETWEEN_CHECKS, done // _BETWEEN_CHECKS)):
            done += 1
            for player in range(2):
                count_gains(sequences, leaves, player)
                update(sets, sequences, player)
                follow(sets, sequences, player, float(done) * done)
        follow_average(sets, sequences, min(tolerance, 1e-3))
        most = best_response(sets, sequences, leaves, 0) / deals
        least = -best_response(sets, sequences, leaves, 1) / deals
        is_enough = done * len(leaves) >= _LEAST_WORK or most - least < 1e-9
        if (is_enough and most - least <= 2 * tolerance) or done >= _MOST_ITERATIONS:
            return (least + most) / 2, played_value(sequences, leaves) / deals
