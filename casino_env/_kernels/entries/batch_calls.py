"""The entries behind ``BatchEnv``. Each works on whole arrays; a thread is given slices."""

from casino_env._kernels.compiler.bits import copy_struct
from casino_env._kernels.compiler.jit import entry
from casino_env._kernels.encoding.episode import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    begin_episode,
    deal_episode,
    forfeit,
)
from casino_env._kernels.encoding.history import expect_move, write_history
from casino_env._kernels.encoding.observe import clear, expect_writing, write_hidden, write_position
from casino_env._kernels.encoding.turns import (
    act,
    allows,
    count_actions,
    nth_action,
    open_turn,
    write_mask,
    write_observation,
    write_turn,
)
from casino_env._kernels.game.chance import derive, draw
from casino_env._kernels.game.state import NO_MOVE
from casino_env._support.arrays import Array

ONLY_BEGIN = -1


@entry
def derive_seeds(seed: int, purpose: int, first: int, out: Array) -> None:
    """Fill ``out`` with the seeds that ``seed`` gives for a purpose, from number ``first`` on."""
    for index in range(len(out)):
        out[index] = derive(derive(seed, purpose), first + index)


@entry
def deal_games(
    rule_tables: Array, specs: Array, states: Array, episodes: Array, games: Array, seeds: Array
) -> None:
    for index in range(len(games)):
        game = games[index]
        deal_episode(episodes[game], states[game], rule_tables[0], specs[0], seeds[index])


@entry
def begin_episodes(
    rule_tables: Array, specs: Array, states: Array, episodes: Array, games: Array, seeds: Array
) -> None:
    """Begin an episode in each of some games, as it stands."""
    for index in range(len(games)):
        game = games[index]
        begin_episode(episodes[game], states[game], rule_tables[0], specs[0], seeds[index])


@entry
def open_turns(rule_tables: Array, turns: Array, states: Array) -> None:
    for game in range(len(states)):
        open_turn(turns[game], states[game], rule_tables[0])


@entry
def observe_games(
    rule_tables: Array, specs: Array, turns: Array, states: Array,
    seats: Array, observations: Array, masks: Array,
) -> None:  # fmt: skip
    for game in range(len(states)):
        turn, state = turns[game], states[game]
        write_observation(turn, observations[game], state, rule_tables[0], specs[0], seats[game])
        if seats[game] == state.to_move and not state.over:
            write_mask(turn, masks[game])
        else:
            clear(masks[game])


@entry
def add_history(
    rule_tables: Array, specs: Array, logs: Array, states: Array, seats: Array, out: Array
) -> None:
    rules, spec = rule_tables[0], specs[0]
    for game in range(len(states)):
        write_history(out[game], logs[game], states[game], rules, spec, seats[game])


@entry
def add_hidden(rule_tables: Array, specs: Array, states: Array, out: Array) -> None:
    for game in range(len(states)):
        write_hidden(out[game], states[game], rule_tables[0], specs[0])


@entry
def first_refused(turns: Array, actions: Array, limit: int, bound: Array) -> int:
    """The first game whose action is out of range, or if ``bound`` outside its mask; else -1."""
    for game in range(len(actions)):
        if not 0 <= actions[game] < limit or (
            bound[game] and not allows(turns[game], actions[game])
        ):
            return game
    return -1


@entry
def sample_actions(turns: Array, episodes: Array, actions: Array) -> None:
    for game in range(len(turns)):
        turn, episode = turns[game], episodes[game]
        choices = count_actions(turn)  # none in a game that is over
        actions[game] = nth_action(turn, draw(episode.sampler, 0, choices)) if choices else 0
        episode.sampler = derive(episode.sampler, 1)


@entry
def step_games(
    rule_tables: Array, specs: Array, turns: Array, states: Array, episodes: Array,
    logs: Array, final_states: Array, final_logs: Array, actions: Array, moved: Array,
    observations: Array, masks: Array, seats: Array, rewards: Array,
    terminated: Array, truncated: Array,
) -> int:  # fmt: skip
    """Take an action in each game, and restart those that end. Give how many were forfeited.

    ``ONLY_BEGIN`` opens and observes a game's turn, which saves a reset from compiling that again.
    """
    rules, spec, forfeits = rule_tables[0], specs[0], 0
    for game in range(len(states)):
        turn, state, episode, paid = turns[game], states[game], episodes[game], rewards[game]
        for seat in range(len(paid)):
            paid[seat] = 0
        expect_move(logs, episodes, game)
        expect_writing(observations[game], 0)
        move = NO_MOVE
        begins = actions[game] == ONLY_BEGIN
        if not begins and allows(turn, actions[game]):
            move = act(turn, episode, logs[game], state, rules, spec, actions[game], paid)
        elif not begins:
            forfeit(episode, state, rules, spec, paid)
            forfeits += 1
        ended, moved[game] = episode.ended, move != NO_MOVE
        terminated[game], truncated[game] = ended == TERMINATED, ended == TRUNCATED
        if ended != RUNNING:
            copy_struct(final_states[game], state)
            for place in range(episode.logged + 1):
                final_logs[game, place] = logs[game, place]
            logs[game, 0] = NO_MOVE
            deal_episode(episode, state, rules, spec, episode.next_seed)
        expect_writing(observations[game], 1)
        if move != NO_MOVE or ended != RUNNING or begins:
            open_turn(turn, state, rules)
        seats[game] = state.to_move
        write_position(observations[game], state, rules, spec, state.to_move)
        write_turn(turn, observations[game], state, rules, spec, state.to_move)
        write_mask(turn, masks[game])
    return forfeits
