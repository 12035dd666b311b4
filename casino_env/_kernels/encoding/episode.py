"""An episode: its start, its rewards and its end."""

from typing import Annotated, Protocol

import numpy as np

from casino_env._kernels.compiler.bits import count
from casino_env._kernels.compiler.jit import inlined, kernel, rare
from casino_env._kernels.compiler.structs import Int16, Int32, Int64, struct_type
from casino_env._kernels.encoding.spec import MARGIN, POINTS, WIN, Spec
from casino_env._kernels.game.chance import (
    LEADER,
    LEARNER,
    NEXT_EPISODE,
    OPPONENT,
    SAMPLER,
    derive,
    draw,
)
from casino_env._kernels.game.dealing import start_match
from casino_env._kernels.game.play import play
from casino_env._kernels.game.rule_table import RuleTable, points_of
from casino_env._kernels.game.scoring import leading_side
from casino_env._kernels.game.state import MAJORITY_COUNT, MAX_SEATS, NOBODY, State, cards_of
from casino_env._kernels.game.sweeps import cards_in_hands
from casino_env._support.arrays import Array

RUNNING, TERMINATED, TRUNCATED = range(3)


class Episode(Protocol):
    """What an environment keeps beside a game's state."""

    sampler: Int64  # the seed of the next draw by `sample_actions`
    opponent: Int64  # the seed of the `random` opponent's next move
    next_seed: Int64  # the seed of the episode after this one
    stake: Int64  # what a forfeit costs
    paid: Annotated[Array, np.int32, MAX_SEATS]  # by side: the points already given as rewards
    opening: Annotated[Array, np.int32, MAX_SEATS]  # by side: the points held at the reset
    last_round: Int32  # the episode is truncated once so many rounds are finished
    ended: Int16  # RUNNING, TERMINATED or TRUNCATED
    learner: Int16  # the seat that a single-agent environment plays
    logged: Int64  # in a batch: how many moves the game's log holds


EPISODE = struct_type(Episode)


@kernel
def points_held(state: State, rules: RuleTable, side: int) -> int:
    """A side's total, and its card points and sweeps in the round being played."""
    points: int = state.totals[side]
    if not state.over:
        points += points_of(rules, state.piles[side]) + state.sweeps[side] * rules.sweep_points
    return points


@kernel
def seed_episode(episode: Episode, seed: int) -> None:
    episode.sampler, episode.opponent = derive(seed, SAMPLER), derive(seed, OPPONENT)
    episode.next_seed = derive(seed, NEXT_EPISODE)


@rare
def begin_episode(episode: Episode, state: State, rules: RuleTable, spec: Spec, seed: int) -> None:
    """Begin an episode from a game as it stands."""
    seed_episode(episode, seed)
    episode.learner = draw(seed, LEARNER, rules.players) if spec.learner == NOBODY else spec.learner
    episode.last_round = state.finished + spec.max_rounds
    episode.ended, episode.logged = RUNNING, 0
    rounds = min(spec.max_rounds, max(rules.rounds - state.finished, 1))
    episode.stake = rounds * spec.round_bound
    for majority in range(MAJORITY_COUNT):
        episode.stake += state.carried[majority]
    # What the dealer took before the round's first move is paid with the first capture.
    unplayed = count(state.stock) + cards_in_hands(state)
    is_owed = rules.dealer_sweep != 0 and unplayed + rules.table_size == count(rules.deck)
    for side in range(rules.sides):
        held = state.totals[side] if is_owed else points_held(state, rules, side)
        episode.paid[side] = episode.opening[side] = held
        episode.stake += state.sweeps[side] * rules.sweep_points


@kernel
def deal_episode(episode: Episode, state: State, rules: RuleTable, spec: Spec, seed: int) -> None:
    """Begin an episode with a new game."""
    start_match(state, rules, seed, draw(seed, LEADER, rules.players) if spec.random_leader else 0)
    begin_episode(episode, state, rules, spec, seed)


@kernel
def credit(rewards: Array, rules: RuleTable, side: int, amount: float, zero_sum: bool) -> None:
    """Give a side's seats a reward. If ``zero_sum``, the other sides share the cost."""
    cost = amount / (rules.sides - 1) if zero_sum else 0.0
    for seat in range(rules.players):
        rewards[seat] += amount if rules.side_of[seat] == side else -cost


@inlined
def play_for_rewards(
    episode: Episode, state: State, rules: RuleTable, spec: Spec, move: int, rewards: Array
) -> bool:
    """Make a legal move, and add what it pays to ``rewards``. Say whether a round ended."""
    round_ended = play(state, rules, move)
    if spec.reward != WIN and (round_ended or cards_of(move)):
        for side in range(rules.sides):
            held = state.totals[side] if round_ended else points_held(state, rules, side)
            gain, episode.paid[side] = held - episode.paid[side], held
            credit(rewards, rules, side, float(rules.aim * gain), spec.reward == MARGIN)
    if state.over:
        episode.ended = TERMINATED
        winner = leading_side(state, rules)
        if spec.reward == WIN and winner != NOBODY:
            credit(rewards, rules, winner, 1.0, True)
    elif state.finished >= episode.last_round:
        episode.ended = TRUNCATED
    return round_ended


@rare
def forfeit(episode: Episode, state: State, rules: RuleTable, spec: Spec, rewards: Array) -> None:
    """End the episode for the mover's illegal action, on terms no better than playing on."""
    offender = rules.side_of[state.to_move]
    episode.ended = TERMINATED
    penalty = 1.0
    if spec.reward != WIN:
        so_far = 0.0
        for side in range(rules.sides):
            gain = rules.aim * (episode.paid[side] - episode.opening[side])
            if side == offender:
                so_far += gain
            elif spec.reward == MARGIN:
                so_far -= gain / (rules.sides - 1)
        penalty = max(so_far, 0.0) + episode.stake
    credit(rewards, rules, offender, -penalty, spec.reward != POINTS)
