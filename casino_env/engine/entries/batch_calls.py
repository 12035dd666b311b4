"""The entries behind batches of games. Each works on whole arrays; a thread is given slices.

Every entry, here and in the files beside this, names its arrays alike:

- ``rule_tables``, ``specs``: one ``RuleTable`` and one ``Spec``, which all games share.
- ``states``, ``episodes``, ``turns``: for each game a ``State``, an ``Episode``, and a ``Draft``
  or a ``Menu``.
- ``logs``: games × ``LOG_SIZE`` packed moves.
- ``observations``, ``masks``: games × the observation's size, and games × actions, of int8.
- ``rewards``: games × seats.
- ``actions``, ``moves``, ``seats``, ``seeds``, and flags such as ``terminated``: one for each game.
- ``games``: the indexes of some games. The ``seeds`` or ``moves`` beside it go with those.
- ``final_states``, ``final_logs``: as ``states`` and ``logs``, for a game just before it restarts.
"""

from casino_env.engine.compiler.bits import wrapping_product, wrapping_sum
from casino_env.engine.compiler.jit import entry, inlined
from casino_env.engine.compiler.structs import copy_struct
from casino_env.engine.encoding.draft import random_move
from casino_env.engine.encoding.episode import (
    RUNNING,
    TERMINATED,
    TRUNCATED,
    begin_episode,
    deal_episode,
    forfeit,
    play_logged,
    prefetch_log,
    write_history,
)
from casino_env.engine.encoding.observe import clear, prefetch_half, write_hidden, write_position
from casino_env.engine.encoding.turns import (
    act,
    allows,
    count_actions,
    nth_action,
    open_turn,
    take_action,
    write_mask,
    write_observation,
    write_turn,
)
from casino_env.engine.game.chance import derive, draw
from casino_env.engine.game.dealing import start_match
from casino_env.engine.game.greedy import greedy_move
from casino_env.engine.game.hidden import redact
from casino_env.engine.game.play import play_in_round
from casino_env.engine.game.state import NO_MOVE
from casino_env.support.checks import Array

ONLY_BEGIN = -1  # in place of an action
DEALT = -2  # in place of a move


@entry
def derive_seeds(seed: int, purpose: int, first: int, out: Array) -> None:
    """Fill ``out`` with the seeds that ``seed`` gives for a purpose, from number ``first`` on."""
    for index in range(len(out)):
        out[index] = derive(derive(seed, purpose), first + index)


@inlined
def _weighted_sum(words: Array, factors: Array) -> int:
    total = 0
    for place in range(len(words)):
        total = wrapping_sum(total, wrapping_product(words[place], factors[place]))
    return total


@entry
def write_checksums(
    states: Array, episodes: Array, turns: Array, logs: Array, factors: Array, sums: Array
) -> None:
    """A 64-bit hash of each game, whose four structs are given as rows of 32-bit words.

    ``factors`` has a row for each of those, as long as the longest.
    """
    for game in range(len(sums)):
        total = wrapping_sum(factors[0, 0], _weighted_sum(states[game], factors[0]))
        total = wrapping_sum(total, _weighted_sum(episodes[game], factors[1]))
        total = wrapping_sum(total, _weighted_sum(turns[game], factors[2]))
        sums[game] = wrapping_sum(total, _weighted_sum(logs[game], factors[3]))


@entry
def deal_games(
    rule_tables: Array, specs: Array, states: Array, episodes: Array, games: Array, seeds: Array
) -> None:
    """Begin an episode with a new deal in each of some games."""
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
    rule_tables: Array,
    specs: Array,
    turns: Array,
    states: Array,
    seats: Array,
    observations: Array,
    masks: Array,
) -> None:
    """Write what one seat sees of each game. Its mask is empty unless it is to move."""
    for game in range(len(states)):
        turn = turns[game]
        state = states[game]
        write_observation(turn, observations[game], state, rule_tables[0], specs[0], seats[game])
        if seats[game] == state.to_move and not state.over:
            write_mask(turn, masks[game])
        else:
            clear(masks[game])


@entry
def add_history(
    rule_tables: Array, specs: Array, logs: Array, states: Array, seats: Array, out: Array
) -> None:
    """Add the past moves to the observations in ``out``."""
    rules = rule_tables[0]
    spec = specs[0]
    for game in range(len(states)):
        write_history(out[game], logs[game], states[game], rules, spec, seats[game])


@entry
def add_hidden(rule_tables: Array, specs: Array, states: Array, out: Array) -> None:
    """Add the hidden cards to the movers' observations in ``out``."""
    for game in range(len(states)):
        write_hidden(out[game], states[game], rule_tables[0], specs[0])


@entry
def first_refused(turns: Array, actions: Array, limit: int, must_be_legal: Array) -> int:
    """The first game whose action is out of range, or is illegal where it must not be; else -1."""
    for game in range(len(actions)):
        if not 0 <= actions[game] < limit:
            return game
        if must_be_legal[game] and not allows(turns[game], actions[game]):
            return game
    return -1


@entry
def sample_actions(turns: Array, episodes: Array, actions: Array) -> None:
    """Draw a legal action for each game, each as likely."""
    for game in range(len(turns)):
        turn = turns[game]
        episode = episodes[game]
        choices = count_actions(turn)  # none in a game that is over
        actions[game] = nth_action(turn, draw(episode.sampler, 0, choices)) if choices else 0
        episode.sampler = derive(episode.sampler, 1)


@entry
def step_games(
    rule_tables: Array,
    specs: Array,
    turns: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    final_states: Array,
    final_logs: Array,
    actions: Array,
    moved: Array,
    observations: Array,
    masks: Array,
    seats: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> int:
    """Take an action in each game, and restart those that end. Give how many were forfeited.

    ``ONLY_BEGIN`` opens and observes a game's turn, which saves a reset from compiling that again.
    """
    rules = rule_tables[0]
    spec = specs[0]
    forfeits = 0
    for game in range(len(states)):
        turn = turns[game]
        state = states[game]
        episode = episodes[game]
        paid = rewards[game]
        for seat in range(len(paid)):
            paid[seat] = 0
        prefetch_log(logs, episodes, game)
        prefetch_half(observations[game], 0)
        move = NO_MOVE
        begins = actions[game] == ONLY_BEGIN
        if not begins and allows(turn, actions[game]):
            move = act(turn, episode, logs[game], state, rules, spec, actions[game], paid)
        elif not begins:
            forfeit(episode, state, rules, spec, paid)
            forfeits += 1
        ended = episode.ended
        moved[game] = move != NO_MOVE
        terminated[game] = ended == TERMINATED
        truncated[game] = ended == TRUNCATED
        if ended != RUNNING:
            copy_struct(final_states[game], state)
            for place in range(episode.logged + 1):
                final_logs[game, place] = logs[game, place]
            logs[game, 0] = NO_MOVE
            deal_episode(episode, state, rules, spec, episode.next_seed)
        prefetch_half(observations[game], 1)
        if move != NO_MOVE or ended != RUNNING or begins:
            open_turn(turn, state, rules)
        seats[game] = state.to_move
        write_position(observations[game], state, rules, spec, state.to_move)
        write_turn(turn, observations[game], state, rules, spec, state.to_move)
        write_mask(turn, masks[game])
    return forfeits


# In the vector environment one seat learns, and opponents play the rest. `rewards` (games × seats)
# adds up until the caller collects it. `moves` holds each learner's last move: NO_MOVE while it is
# unfinished, and DEALT in a game just begun.


@entry
def learners_act(
    rule_tables: Array,
    specs: Array,
    turns: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    actions: Array,
    moves: Array,
    rewards: Array,
) -> int:
    """Take the action of each game that has not ended. Give how many were forfeited."""
    rules = rule_tables[0]
    spec = specs[0]
    forfeits = 0
    for game in range(len(states)):
        turn = turns[game]
        state = states[game]
        episode = episodes[game]
        prefetch_log(logs, episodes, game)
        moves[game] = NO_MOVE
        if episode.ended != RUNNING:
            continue
        if allows(turn, actions[game]):
            log = logs[game]
            paid = rewards[game]
            moves[game] = act(turn, episode, log, state, rules, spec, actions[game], paid)
        else:
            forfeit(episode, state, rules, spec, rewards[game])
            forfeits += 1
    return forfeits


@entry
def opponents_play(
    rule_tables: Array,
    specs: Array,
    greedy: bool,
    states: Array,
    episodes: Array,
    logs: Array,
    rewards: Array,
) -> None:
    """Let ``greedy`` or ``random`` play each game on to its learner's turn."""
    rules = rule_tables[0]
    spec = specs[0]
    for game in range(len(states)):
        state = states[game]
        episode = episodes[game]
        while episode.ended == RUNNING and state.to_move != episode.learner:
            if greedy:
                move = greedy_move(state, rules)
            else:
                move = random_move(state, rules, episode.opponent)
                episode.opponent = derive(episode.opponent, -1)
            play_logged(episode, logs[game], state, rules, spec, move, rewards[game])


@entry
def opponents_moved(
    rule_tables: Array,
    specs: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    rewards: Array,
    games: Array,
    moves: Array,
) -> None:
    """Make the legal moves that an agent chose in some games."""
    rules = rule_tables[0]
    spec = specs[0]
    for index in range(len(games)):
        game = games[index]
        move = moves[index]
        play_logged(episodes[game], logs[game], states[game], rules, spec, move, rewards[game])


@entry
def open_new_turns(rule_tables: Array, turns: Array, states: Array, moves: Array) -> None:
    """Open a turn in each game but those whose learner is in the middle of a move."""
    for game in range(len(states)):
        if moves[game] != NO_MOVE:
            open_turn(turns[game], states[game], rule_tables[0])


@entry
def movers_views(rule_tables: Array, states: Array, games: Array, out: Array) -> None:
    """Copy what the mover knows in each of some games."""
    for index in range(len(games)):
        copy_struct(out[index], states[games[index]])
        redact(out[index], rule_tables[0], out[index].to_move)


@entry
def greedy_moves(rule_tables: Array, states: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = greedy_move(states[game], rule_tables[0])


@entry
def random_moves(rule_tables: Array, states: Array, seeds: Array, moves: Array) -> None:
    for game in range(len(states)):
        moves[game] = random_move(states[game], rule_tables[0], seeds[game])


@entry
def take_actions(
    rule_tables: Array, turns: Array, states: Array, actions: Array, moves: Array
) -> int:
    """Take a legal action in each game, and note the move that it ends. Give how many go on."""
    unfinished = 0
    for game in range(len(states)):
        moves[game] = take_action(turns[game], states[game], rule_tables[0], actions[game])
        unfinished += moves[game] == NO_MOVE
    return unfinished


@entry
def greedy_playouts(rule_tables: Array, states: Array, seeds: Array) -> int:
    """Deal a round from each seed and let ``greedy`` play it out. Give the moves made."""
    state = states[0]
    rules = rule_tables[0]
    moves = 0
    for index in range(len(seeds)):
        start_match(state, rules, seeds[index], 0)
        moves += 1
        while not play_in_round(state, rules, greedy_move(state, rules)):
            moves += 1
    return moves
