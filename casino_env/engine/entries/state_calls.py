"""The entries behind ``States``. They play, and branch over moves, over deals and back in time.

Those that play leave a game alone once its episode has ended. They fill in ``made``: the move that
each game finished, with ``SWEEP_FLAG`` if that earned a sweep, or else ``NO_MOVE``. And
``movers`` gets the seat that was to make it. The other arrays are as in ``batch_calls``.
"""

from casino_env.engine.compiler.bits import (
    CARD_COUNT,
    below,
    bit,
    count,
    lowest,
    only_lowest,
    without_lowest,
)
from casino_env.engine.compiler.jit import entry, inlined, kernel
from casino_env.engine.compiler.structs import copy_struct, scratch
from casino_env.engine.encoding.draft import random_move
from casino_env.engine.encoding.episode import RUNNING, play_logged, seed_episode
from casino_env.engine.encoding.turns import allows, open_turn, take_action
from casino_env.engine.game.chance import derive, pick, shuffle
from casino_env.engine.game.dealing import deal_round, hand_size_from
from casino_env.engine.game.greedy import greedy_move
from casino_env.engine.game.hidden import could_hold, imagine, unseen_by
from casino_env.engine.game.legality import judge
from casino_env.engine.game.listing import list_all
from casino_env.engine.game.play import play_in_round
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.scoring import earns_sweep
from casino_env.engine.game.state import NO_MOVE, State, card_of, cards_of, spare_states
from casino_env.rules.refusals import Verdict
from casino_env.rules.scoring import MAJORITY_COUNT
from casino_env.support.checks import Array

SWEEP_FLAG = 1 << 62
STOPS = ("end", "round", "deal")
AT_END, AT_ROUND, AT_DEAL = range(len(STOPS))

MOST_MOVES = 8192
"""A game with so many legal moves is not listed. It is a power of two."""
_seen = scratch("int64", 2 * MOST_MOVES)

# A position's key has these words, then those of each seat, and then one for each build.
_LOOSE, _OFF_TABLE, _ROUND, _TURN, _BUILT, _CARRIED = range(6)
KEY_WORDS = _CARRIED + MAJORITY_COUNT
SEAT_WORDS = 6
_HAND, _PILE, _PLAYED, _SCORE, _SHOWN, _BARRED = range(SEAT_WORDS)
# The parts of the word _TURN, above the seat to move.
_LEADER_SHIFT = 2
_OVER_SHIFT = 4
_CAPTURER_SHIFT = 5
_HIGH_HALF = 1 << 32  # of a word that holds two numbers
_THIRD = 1 << 20  # of a word that holds three sets of values


@kernel
def flagged(state: State, rules: RuleTable, move: int) -> int:
    """A move that is about to be made, with ``SWEEP_FLAG`` if it earns a sweep."""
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
    rule_tables: Array,
    specs: Array,
    turns: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    actions: Array,
    rewards: Array,
    made: Array,
    movers: Array,
) -> None:
    """Take a legal action in each game."""
    rules = rule_tables[0]
    spec = specs[0]
    for game in range(len(states)):
        turn = turns[game]
        state = states[game]
        episode = episodes[game]
        made[game] = NO_MOVE
        movers[game] = state.to_move
        if episode.ended == RUNNING:
            move = take_action(turn, state, rules, actions[game])
            if move != NO_MOVE:
                made[game] = flagged(state, rules, move)
                play_logged(episode, logs[game], state, rules, spec, move, rewards[game])
                open_turn(turn, state, rules)


@entry
def make_moves(
    rule_tables: Array,
    specs: Array,
    turns: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    moves: Array,
    rewards: Array,
    made: Array,
    movers: Array,
) -> None:
    """Make a legal move in each game whose entry in ``moves`` is not ``NO_MOVE``."""
    rules = rule_tables[0]
    spec = specs[0]
    for game in range(len(states)):
        state = states[game]
        move = moves[game]
        made[game] = NO_MOVE
        movers[game] = state.to_move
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
    rule_tables: Array,
    specs: Array,
    greedy: bool,
    stop: int,
    turns: Array,
    states: Array,
    episodes: Array,
    logs: Array,
    seeds: Array,
    rewards: Array,
    made: Array,
    movers: Array,
) -> None:
    """Let ``greedy`` or ``random`` play in every seat, until one of the ``STOPS``."""
    rules = rule_tables[0]
    spec = specs[0]
    for game in range(len(states)):
        state = states[game]
        episode = episodes[game]
        seed = seeds[game]
        made[game] = NO_MOVE
        movers[game] = state.to_move
        while episode.ended == RUNNING:
            move = greedy_move(state, rules) if greedy else random_move(state, rules, seed)
            made[game] = flagged(state, rules, move)
            movers[game] = state.to_move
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
        for place in range(state.dealt + count(state.stock), CARD_COUNT):
            state.deck[place] = 0
        seed_episode(episodes[game], state.seed)


@entry
def list_legal(rule_tables: Array, states: Array, games: Array, moves: Array, sizes: Array) -> int:
    """List some games' moves end to end, while there is room. Give the number of games done."""
    size = 0
    seen = _seen()
    for index in range(len(games)):
        if size + MOST_MOVES > len(moves):
            return index
        room = moves[size : size + MOST_MOVES]
        sizes[index] = list_all(states[games[index]], rule_tables[0], room, seen)
        size += sizes[index]
    return len(games)


@entry
def judge_moves(rule_tables: Array, states: Array, moves: Array, legal: Array) -> None:
    for game in range(len(states)):
        move = moves[game]
        legal[game] = move != NO_MOVE and judge(states[game], rule_tables[0], move) == Verdict.LEGAL


@kernel
def off_the_table(state: State) -> int:
    """The cards in the hands and the deck. Just after a deal, those were all undealt before it."""
    return int(unseen_by(state, 0) | state.hands[0])


@inlined
def next_combination(chosen: int) -> int:
    """The next higher number with as many bits set, by Gosper's method."""
    moved_up = chosen + only_lowest(chosen)  # the lowest run of bits becomes one bit above it
    rest_of_run = (chosen ^ moved_up) >> (lowest(chosen) + 2)
    return moved_up | rest_of_run


@entry
def list_hands(
    rule_tables: Array,
    states: Array,
    games: Array,
    pools: Array,
    seats: Array,
    hands: Array,
    origins: Array,
) -> int:
    """For some games, list each hand that a seat could hold from a pool. Give how many fit.

    ``pools`` and ``seats`` go with ``games``. ``origins`` gets each hand's place in ``games``.
    """
    size = 0
    for index in range(len(games)):
        state = states[games[index]]
        pool = pools[index]
        seat = seats[index]
        chosen = below(count(state.hands[seat]))  # a bit for each place in the pool
        while chosen < bit(count(pool)) and size < len(hands):
            hand = 0
            places = chosen
            while places:
                hand |= bit(pick(pool, lowest(places)))
                places = without_lowest(places)
            if could_hold(state, rule_tables[0], seat, hand):
                hands[size] = hand
                origins[size] = index
                size = size + 1
            if not chosen:
                break
            chosen = next_combination(chosen)
    return size


@entry
def give_hands(rule_tables: Array, states: Array, hands: Array) -> int:
    """Put other cards in the hands, and shuffle the rest of those off the table into the deck.

    ``hands`` is games × seats. Give the first game in which they could not be held; else -1.
    """
    for game in range(len(states)):
        state = states[game]
        state.stock = off_the_table(state)
        state.dealt = 0
        for seat in range(hands.shape[1]):
            hand = hands[game, seat]
            is_dealt = count(hand) == count(state.hands[seat]) and not hand & ~state.stock
            if not (is_dealt and could_hold(state, rule_tables[0], seat, hand)):
                return game
            state.hands[seat] = hand
            state.stock &= ~hand
        shuffle(state.deck, state.stock, state.seed)
    return -1


@kernel
def stack(deck: Array, size: int, cards: int) -> int:
    """Lay some cards after the first ``size`` of a deck, and give its new size."""
    while cards:
        deck[size] = lowest(cards)
        size = size + 1
        cards = without_lowest(cards)
    return size


@kernel
def restack(start: State, now: State, rules: RuleTable, log: Array, logged: int) -> None:
    """Lay out the deck that, with a whole round's log, leads to a position."""
    table = rules.deck & ~off_the_table(now)
    for index in range(logged):
        table &= ~bit(card_of(log[index]))
    size = 0
    first = 0  # where a deal's moves begin in the log
    while first <= logged:
        deal_moves = (
            hand_size_from(rules, count(rules.deck) - rules.table_size - first) * rules.players
        )
        is_present_deal = first + deal_moves > logged
        for place in range(rules.players):
            hand = now.hands[(now.leader + place) % rules.players] if is_present_deal else 0
            for index in range(first + place, min(first + deal_moves, logged), rules.players):
                hand |= bit(card_of(log[index]))
            size = stack(start.deck, size, hand)
        size = stack(start.deck, size, table)
        table = 0
        first = first + deal_moves
    for place in range(count(now.stock)):
        start.deck[size + place] = now.deck[now.dealt + place]


@kernel
def replay(state: State, rules: RuleTable, log: Array, length: int) -> bool:
    """Deal the round again and make its first moves. Say whether their cards were in place."""
    deal_round(state, rules)
    for move in log[:length]:
        is_held = state.hands[state.to_move] & bit(card_of(move))
        if not is_held or cards_of(move) & ~(state.loose | state.built):
            return False
        play_in_round(state, rules, move)
    return True


@kernel
def is_same(one: State, other: State, rules: RuleTable) -> bool:
    """Whether a replay reached the same position."""
    same = one.loose == other.loose and one.last_capturer == other.last_capturer
    for seat in range(rules.players):
        same &= one.hands[seat] == other.hands[seat] and one.piles[seat] == other.piles[seat]
        same &= one.sweeps[seat] == other.sweeps[seat]
    return bool(same and one.to_move == other.to_move)


@entry
def rewind(rule_tables: Array, states: Array, logs: Array, lengths: Array, to_deal: bool) -> int:
    """Take back the moves of each game's deal or round. Give the first that cannot be; else -1."""
    rules = rule_tables[0]
    now = spare_states()[0]
    for game in range(len(states)):
        state = states[game]
        log = logs[game]
        logged = lengths[game]
        copy_struct(now, state)
        if logged != count(rules.deck & ~off_the_table(now)) - rules.table_size:
            return game
        restack(state, now, rules, log, logged)
        if not (replay(state, rules, log, logged) and is_same(state, now, rules)):
            return game
        for seat in range(rules.players):
            logged -= count(now.played[seat])
        kept = logged if to_deal else 0
        replay(state, rules, log, kept)
        log[kept] = NO_MOVE
    return -1


@entry
def write_keys(rule_tables: Array, states: Array, with_hands: bool, keys: Array) -> None:
    """Describe each position by a row of zeroed ``keys``, but for the order of its deck."""
    players = rule_tables[0].players
    for game in range(len(states)):
        state = states[game]
        key = keys[game]
        key[_LOOSE] = state.loose
        key[_OFF_TABLE] = off_the_table(state)
        key[_ROUND] = state.finished
        key[_TURN] = (
            state.to_move
            | (state.leader << _LEADER_SHIFT)
            | (state.over << _OVER_SHIFT)
            | (state.last_capturer << _CAPTURER_SHIFT)
        )
        key[_BUILT] = state.built
        for majority in range(MAJORITY_COUNT):
            key[_CARRIED + majority] = state.carried[majority]
        for seat in range(players):
            own = key[KEY_WORDS + SEAT_WORDS * seat :]
            own[_HAND] = state.hands[seat] if with_hands else count(state.hands[seat])
            own[_PILE] = state.piles[seat]
            own[_PLAYED] = state.played[seat]
            own[_SCORE] = state.totals[seat] * _HIGH_HALF + state.sweeps[seat]
            shown = state.promised[seat] * _THIRD + state.passed[seat]
            own[_SHOWN] = shown * _THIRD + state.gaps[seat]
            own[_BARRED] = state.barred[seat]
        builds = key[KEY_WORDS + SEAT_WORDS * players :]
        for build in state.builds[: state.build_count]:
            place = 0  # among the builds in order, so that it does not matter which came first
            for other in state.builds[: state.build_count]:
                place += other < build
            builds[place] = build
