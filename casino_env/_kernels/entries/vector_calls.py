"""The entries behind the vector environment, where one seat learns and opponents play the rest.

``rewards`` (games × seats) adds up until the caller collects it. ``moves`` holds each learner's
last move: ``NO_MOVE`` while it is unfinished, and ``DEALT`` in a game just begun.
"""

from casino_env._kernels.compiler.jit import entry
from casino_env._kernels.encoding.draft import random_move
from casino_env._kernels.encoding.episode import RUNNING, forfeit
from casino_env._kernels.encoding.history import expect_move, play_logged
from casino_env._kernels.encoding.turns import act, allows, open_turn
from casino_env._kernels.game.chance import derive
from casino_env._kernels.game.greedy import greedy_move
from casino_env._kernels.game.state import NO_MOVE
from casino_env._support.arrays import Array

DEALT = -2


@entry
def learners_act(
    rule_tables: Array, specs: Array, turns: Array, states: Array, episodes: Array,
    logs: Array, actions: Array, moves: Array, rewards: Array,
) -> int:  # fmt: skip
    """Take the action of each game that has not ended. Give how many were forfeited."""
    rules, spec, forfeits = rule_tables[0], specs[0], 0
    for game in range(len(states)):
        turn, state, episode = turns[game], states[game], episodes[game]
        expect_move(logs, episodes, game)
        moves[game] = NO_MOVE
        if episode.ended != RUNNING:
            continue
        if allows(turn, actions[game]):
            log, paid = logs[game], rewards[game]
            moves[game] = act(turn, episode, log, state, rules, spec, actions[game], paid)
        else:
            forfeit(episode, state, rules, spec, rewards[game])
            forfeits += 1
    return forfeits


@entry
def opponents_play(
    rule_tables: Array, specs: Array, greedy: bool,
    states: Array, episodes: Array, logs: Array, rewards: Array,
) -> None:  # fmt: skip
    """Let ``greedy`` or ``random`` play each game on to its learner's turn."""
    rules, spec = rule_tables[0], specs[0]
    for game in range(len(states)):
        state, episode = states[game], episodes[game]
        while episode.ended == RUNNING and state.to_move != episode.learner:
            if greedy:
                move = greedy_move(state, rules)
            else:
                move = random_move(state, rules, episode.opponent)
                episode.opponent = derive(episode.opponent, -1)
            play_logged(episode, logs[game], state, rules, spec, move, rewards[game])


@entry
def opponents_moved(
    rule_tables: Array, specs: Array, states: Array, episodes: Array, logs: Array, rewards: Array,
    games: Array, moves: Array,
) -> None:  # fmt: skip
    """Make the legal moves that an agent chose in some games."""
    rules, spec = rule_tables[0], specs[0]
    for index in range(len(games)):
        game, move = games[index], moves[index]
        play_logged(episodes[game], logs[game], states[game], rules, spec, move, rewards[game])


@entry
def open_new_turns(rule_tables: Array, turns: Array, states: Array, moves: Array) -> None:
    for game in range(len(states)):
        if moves[game] != NO_MOVE:
            open_turn(turns[game], states[game], rule_tables[0])
