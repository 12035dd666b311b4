"""All the ways in which some games can go on, could have been dealt, or came about."""

import math

import numpy as np

from casino_env._batch.acting import Odds
from casino_env._kernels.entries import branch_calls
from casino_env._kernels.entries.branch_calls import KEY_WORDS, MOST_MOVES, SEAT_WORDS
from casino_env._support.arrays import Array
from casino_env.envs.games import MAX_GAMES, Games
from casino_env.errors import CasinoError

__all__: list[str] = []

_USUAL_MOVES = 8  # of a game, for which room is made at first


def legal_moves(games: Games, indexes: Array) -> Odds:
    """Every legal move in some games, each as likely."""
    sizes, listed, done = np.empty(len(indexes), np.int64), [], 0
    while done < len(indexes):
        room, left = np.empty(MOST_MOVES + _USUAL_MOVES * len(indexes), np.int64), sizes[done:]
        more = branch_calls.list_legal(games.rule_tables, games.states, indexes[done:], room, left)
        if left[:more].max() == MOST_MOVES:
            crowded = indexes[done + left[:more].argmax()]
            raise CasinoError(f"game {crowded} has {MOST_MOVES:,} moves or more, too many to list")
        listed.append(room[: left[:more].sum()])
        done += more
    places = np.arange(len(indexes)).repeat(sizes)
    return Odds(places, np.concatenate(listed), 1 / sizes[places])


def every_deal(games: Games, keep_mover: bool) -> tuple[Array, Array]:
    """The games' indexes, and hands by seat, for each way to deal the cards off the table."""
    rules, origins = games.settings.rules, np.arange(games.count)
    hands = np.array(games.states["hands"][:, : rules.players])
    pools, movers = games.states["stock"] | hands.sum(axis=1), games.states["to_move"].astype(int)
    if keep_mover:
        pools &= ~hands[origins, movers]
    most_cards = int(np.bitwise_or.reduce(pools, initial=0)).bit_count()
    most_hands = math.comb(most_cards, min(rules.hand_size, most_cards // 2))
    for place in range(keep_mover, rules.players):
        seats = (movers[origins] + place) % rules.players
        found, parents = np.empty((2, min(most_hands * len(origins), MAX_GAMES) + 1), np.int64)
        size = branch_calls.list_hands(
            games.rule_tables, games.states, origins, pools, seats, found, parents
        )
        if size > MAX_GAMES:
            raise CasinoError(f"there are more than {MAX_GAMES:,} deals: resample() draws some")
        found, parents = found[:size], parents[:size]
        origins, hands, pools = origins[parents], hands[parents], pools[parents] & ~found
        hands[np.arange(size), seats[parents]] = found
    return origins, hands


def rewind(games: Games, to_deal: bool) -> None:
    """Take back the moves of the deal, or of the round, and begin new episodes there."""
    games.followed = {}
    lengths = games.episodes["logged"].copy()
    stuck = branch_calls.rewind(games.rule_tables, games.states, games.logs, lengths, to_deal)
    if stuck >= 0:
        raise CasinoError(
            f"game {stuck} began from a described position, so its round's moves are not known"
        )
    games.begin(np.arange(games.count), games.episodes["next_seed"].copy(), games.logs.copy())
    games.open_turns()


def position_keys(games: Games, with_hands: bool) -> Array:
    rules = games.settings.rules
    most_builds = len(rules.deck) // 2 if rules.building else 0
    keys = np.zeros((games.count, KEY_WORDS + SEAT_WORDS * rules.players + most_builds), np.int64)
    branch_calls.write_keys(games.rule_tables, games.states, with_hands, keys)
    return keys
