"""The entries behind ``States``. They leave a game alone once its episode has ended.

Those that play fill in ``made``: the move that each game finished, with ``SWEEP_FLAG`` if that
earned a sweep, or else ``NO_MOVE``.
"""

from casino_env._kernels.compiler.bits import count
from casino_env._kernels.compiler.jit import entry, kernel
from casino_env._kernels.encoding.draft import random_move
from casino_env._kernels.encoding.episode import RUNNING, seed_episode
from casino_env._kernels.encoding.history import play_logged
from casino_env._kernels.encoding.turns import allows, open_turn, take_action
from casino_env._kernels.game.chance import derive
from casino_env._kernels.game.greedy import greedy_move
from casino_env._kernels.game.hidden import imagine
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import NO_MOVE, State
from casino_env._kernels.game.sweeps import earns_sweep
from casino_env._support.arrays import Array

SWEEP_FLAG = 1 << 62
STOPS = ("end", "round", "deal")
AT_END, AT_ROUND, AT_DEAL = range(len(STOPS))


@kernel
def flagged(state: State, rules: RuleTable, move: int) -> int:
    """A move that is about to be made."""
    return move | SWEEP_FLAG if earns_sweep(state, rules, move) else move


@entry
def first_illegal(turns: Array, episodes: Array, actions: Array, limit: int) -> int:
    """The first running game whose action is out of range or outside its mask; else -1."""
    for game in range(len(actions)):
        is_legal = 0 <= actions[game] < limit and allows(turns[game], actions[game])
        if not is_legal and episodes[game].ended == RUNNING:
            return game
    return -1


@entry
def step_states(
    rule_tables: Array, specs: Array, turns: Array, states: Array, episodes: Array,
    logs: Array, actions: Array, rewards: Array, made: Array, movers: Array,
) -> None:  # fmt: skip
    rules, spec = rule_tables[0], specs[0]
    for game in range(len(states)):
        turn, state, episode = turns[game], states[game], episodes[game]
        made[game], movers[game] = NO_MOVE, state.to_move
        if episode.ended == RUNNING:
            move = take_action(turn, state, rules, actions[game])
            if move != NO_MOVE:
                made[game] = flagged(state, rules, move)
                play_logged(episode, logs[game], state, rules, spec, move, rewards[game])
                open_turn(turn, state, rules)


@entry
def make_moves(
    rule_tables: Array, specs: Array, turns: Array, states: Array, episodes: Array,
    logs: Array, moves: Array, rewards: Array, made: Array, movers: Array,
) -> None:  # fmt: skip
    """Make a legal move in each game whose entry in ``moves`` is not ``NO_MOVE``."""
    rules, spec = rule_tables[0], specs[0]
    for game in range(len(states)):
        state, move = states[game], moves[game]
        made[game], movers[game] = NO_MOVE, state.to_move
        if move != NO_MOVE:
            made[game] = flagged(state, rules, move)
            play_logged(episodes[game], logs[game], state, rules, spec, move, rewards[game])
            open_turn(turns[game], state, rules)


@kernel
def is_at_deal(state: State, rules: RuleTable) -> bool:
    """Whether no card of the present hands has been played."""
    played = 0
    for seat in range(rules.players):
        played |= state.played[seat]
    return played == 0


@entry
def play_out(
    rule_tables: Array, specs: Array, greedy: bool, stop: int,
    turns: Array, states: Array, episodes: Array, logs: Array,
    seeds: Array, rewards: Array, made: Array, movers: Array,
) -> None:  # fmt: skip
    """Let ``greedy`` or ``random`` play in every seat, until one of the ``STOPS``."""
    rules, spec = rule_tables[0], specs[0]
    for game in range(len(states)):
        state, episode, seed = states[game], episodes[game], seeds[game]
        made[game], movers[game] = NO_MOVE, state.to_move
        while episode.ended == RUNNING:
            move = greedy_move(state, rules) if greedy else random_move(state, rules, seed)
            made[game], movers[game] = flagged(state, rules, move), state.to_move
            seed = derive(seed, -1)
            round_ended = play_logged(episode, logs[game], state, rules, spec, move, rewards[game])
            if (stop == AT_ROUND and round_ended) or (stop == AT_DEAL and is_at_deal(state, rules)):
                break
        open_turn(turns[game], state, rules)


@entry
def resample(
    rule_tables: Array, states: Array, episodes: Array, seats: Array, seeds: Array
) -> None:
    """Draw again all that a seat cannot see in each game, and leave no trace of what was there."""
    for game in range(len(states)):
        state = states[game]
        imagine(state, rule_tables[0], seats[game], seeds[game])
        for place in range(state.dealt + count(state.stock), 52):
            state.deck[place] = 0
        seed_episode(episodes[game], state.seed)
