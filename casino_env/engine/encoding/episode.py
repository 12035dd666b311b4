"""An episode: its start, its rewards, its log of moves and its end.

A *log* holds the moves of the round being played, or of the last once the game is over, and then
``NO_MOVE``. It lies apart from the game's structs, since a step is slower if those are larger.
"""

from typing import Annotated, Protocol

import numpy as np

from casino_env.engine.compiler.bits import CARD_COUNT, count, prefetch, write_plane
from casino_env.engine.compiler.jit import inlined, kernel, rare
from casino_env.engine.compiler.structs import Int16, Int32, Int64, struct_type
from casino_env.engine.encoding.fields import IN_PAST_MOVE, MARGIN, POINTS, WIN, Spec
from casino_env.engine.encoding.observe import verb_flag
from casino_env.engine.game.chance import (
    LEADER,
    LEARNER,
    NEXT_EPISODE,
    OPPONENT,
    SAMPLER,
    derive,
    draw,
)
from casino_env.engine.game.dealing import start_match
from casino_env.engine.game.play import play
from casino_env.engine.game.rule_table import RuleTable, points_of
from casino_env.engine.game.scoring import cards_in_hands, leading_side
from casino_env.engine.game.state import NO_MOVE, NOBODY, State, card_of, cards_of, value_of
from casino_env.rules.fields import MAX_SEATS
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

RUNNING, TERMINATED, TRUNCATED = range(3)
LOG_SIZE = CARD_COUNT + 1
_GAMES_AHEAD = 4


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
    """Start an episode's random streams."""
    episode.sampler = derive(seed, SAMPLER)
    episode.opponent = derive(seed, OPPONENT)
    episode.next_seed = derive(seed, NEXT_EPISODE)


@rare
def begin_episode(episode: Episode, state: State, rules: RuleTable, spec: Spec, seed: int) -> None:
    """Begin an episode from a game as it stands."""
    seed_episode(episode, seed)
    episode.learner = draw(seed, LEARNER, rules.players) if spec.learner == NOBODY else spec.learner
    episode.last_round = state.finished + spec.max_rounds
    episode.ended = RUNNING
    episode.logged = 0
    rounds = min(spec.max_rounds, max(rules.rounds - state.finished, 1))
    episode.stake = rounds * spec.round_bound
    for majority in range(MAJORITY_COUNT):
        episode.stake += state.carried[majority]
    # What the dealer took before the round's first move is paid with the first capture.
    unplayed = count(state.stock) + cards_in_hands(state)
    is_dealer_unpaid = rules.dealer_sweep != 0 and unplayed + rules.table_size == count(rules.deck)
    for side in range(rules.sides):
        held = state.totals[side] if is_dealer_unpaid else points_held(state, rules, side)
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
            gain = held - episode.paid[side]
            episode.paid[side] = held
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
    """End the episode for the mover's illegal action, on parts no better than playing on."""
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


@inlined
def play_logged(
    episode: Episode,
    log: Array,
    state: State,
    rules: RuleTable,
    spec: Spec,
    move: int,
    rewards: Array,
) -> bool:
    """``play_for_rewards``, which also keeps the log."""
    round_ended = play_for_rewards(episode, state, rules, spec, move, rewards)
    log[episode.logged] = move
    episode.logged = 0 if round_ended and not state.over else episode.logged + 1
    log[episode.logged] = NO_MOVE
    return round_ended


@inlined
def prefetch_log(logs: Array, episodes: Array, game: int) -> None:
    """Fetch the end of a log a few games ahead. Waiting for it would slow a large batch down."""
    ahead = min(game + _GAMES_AHEAD, len(logs) - 1)
    prefetch(logs[ahead].ctypes.data + logs.itemsize * episodes[ahead].logged)


@kernel
def write_history(
    out: Array, log: Array, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    """Fill in the rows, oldest first, in an observation that is clear there."""
    length = 0
    while log[length] != NO_MOVE:
        length += 1
    shown = length
    if spec.history_is_deal:
        played = 0
        for other in range(rules.players):
            played += count(state.played[other])
        shown = min(shown, played)
    for index in range(shown):
        age = shown - index  # 1 for the last move
        move = log[length - age]
        row = out[spec.history + index * spec.past_move_size :]
        row[IN_PAST_MOVE.verb + verb_flag(move)] = 1
        row[IN_PAST_MOVE.card + card_of(move)] = 1
        row[IN_PAST_MOVE.value] = value_of(move)
        write_plane(row, IN_PAST_MOVE.table_cards, cards_of(move))
        # Every deal gives each seat as many cards, so within a round the turn goes round and round.
        row[IN_PAST_MOVE.seat + (state.to_move - age - seat) % rules.players] = 1
