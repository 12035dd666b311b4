"""Where the games of ``States`` come from: begun, dealt again, branched or rewound."""

import math
from typing import Any

import numpy as np

from casino_env.engine.entries import state_calls
from casino_env.engine.entries.state_calls import KEY_WORDS, MOST_MOVES, SEAT_WORDS
from casino_env.engine.game.chance import RESAMPLE
from casino_env.engine.game.state import NO_MOVE
from casino_env.engine.packing import seed_series
from casino_env.envs.games import MAX_GAMES, Games, game_count
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError
from casino_env.players.views import Odds
from casino_env.rules import Rules
from casino_env.support.checks import Array, as_array, integer, listed, shown

_USUAL_MOVES = 8  # of a game, for which room is made at first
_UNFINISHED_MOVE = ("verb", "card", "value", "chosen", "lacking", "card_bound", "group_bound")


def legal_moves(games: Games, indexes: Array) -> Odds:
    """Every legal move in some games, each as likely."""
    sizes = np.empty(len(indexes), np.int64)
    parts = []
    done = 0
    while done < len(indexes):
        room = np.empty(MOST_MOVES + _USUAL_MOVES * len(indexes), np.int64)
        left = sizes[done:]
        more = state_calls.list_legal(games.rule_tables, games.states, indexes[done:], room, left)
        if left[:more].max() == MOST_MOVES:
            crowded = indexes[done + left[:more].argmax()]
            raise CasinoError(f"game {crowded} has {MOST_MOVES:,} moves or more, too many to list")
        parts.append(room[: left[:more].sum()])
        done += more
    places = np.arange(len(indexes)).repeat(sizes)
    return Odds(places, np.concatenate(parts), 1 / sizes[places])


def every_deal(games: Games, keep_mover: bool) -> tuple[Array, Array]:
    """For each way to deal the cards off the table: its game's index, and ways × seats of hands."""
    rules = games.settings.rules
    origins = np.arange(games.count)
    hands = np.array(games.states["hands"][:, : rules.players])
    pools = games.states["stock"] | hands.sum(axis=1)
    movers = games.states["to_move"].astype(int)
    if keep_mover:
        pools &= ~hands[origins, movers]
    most_cards = int(np.bitwise_or.reduce(pools, initial=0)).bit_count()
    most_hands = math.comb(most_cards, min(rules.hand_size, most_cards // 2))
    first_place = 1 if keep_mover else 0
    for place in range(first_place, rules.players):
        seats = (movers[origins] + place) % rules.players
        room = min(most_hands * len(origins), MAX_GAMES) + 1
        found = np.empty(room, np.int64)
        parents = np.empty(room, np.int64)
        size = state_calls.list_hands(
            games.rule_tables, games.states, origins, pools, seats, found, parents
        )
        if size > MAX_GAMES:
            raise CasinoError(f"there are more than {MAX_GAMES:,} deals: resample() draws some")
        found = found[:size]
        parents = parents[:size]
        origins = origins[parents]
        hands = hands[parents]
        pools = pools[parents] & ~found
        hands[np.arange(size), seats[parents]] = found
    return origins, hands


def rewind(games: Games, to_deal: bool) -> None:
    """Take back the moves of the deal, or of the round, and begin new episodes there."""
    games.followed = {}
    lengths = games.episodes["logged"].copy()
    stuck = state_calls.rewind(games.rule_tables, games.states, games.logs, lengths, to_deal)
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
    state_calls.write_keys(games.rule_tables, games.states, with_hands, keys)
    return keys


def information_keys(games: Games, seats: Array) -> Array:
    rules = games.settings.rules
    places = np.arange(len(rules.deck) - rules.table_size)
    moves = np.where(places < games.episodes["logged"][:, None], games.logs[:, places], NO_MOVE)
    hands = games.states["hands"][np.arange(games.count), seats]
    columns = [position_keys(games, with_hands=False), moves, seats, hands]
    if games.settings.encoding.actions == "steps":
        is_mover = seats == games.states["to_move"]
        columns += (games.turns[field] * is_mover for field in _UNFINISHED_MOVE)
    return np.column_stack(columns)


def seats_of(seat: Any, count: int, players: int) -> Array:
    """A seat for each of ``count`` games, from one for all or an array of them."""
    seats = as_array("seat", seat)
    if seats.ndim == 0:
        return np.full(count, integer("seat", seat, 0, players - 1))
    is_whole = seats.dtype.kind in "iu" and seats.shape == (count,)
    if not is_whole or ((seats < 0) | (seats >= players)).any():
        raise CasinoError(
            f"seat must be one seat from 0 to {players - 1}, or {count} of them, not {shown(seat)}"
        )
    return seats.astype(np.int64)


def listed_as(given: Any, kind: type) -> list[Any]:
    """One or more of a kind, as a list."""
    name = kind.__name__
    found = [given] if isinstance(given, kind) else listed(f"the {name} objects", given)
    if not found:
        raise CasinoError(f"there must be at least one {name} object")
    for each in found:
        if not isinstance(each, kind):
            raise CasinoError(f"expected {name} objects, not {shown(each)}")
    return found


def copy_counts(copies: Any, count: int) -> Any:
    """A number of copies for all of ``count`` games, or an array of one for each."""
    each = as_array("copies", copies)
    if each.ndim == 0:
        copies = integer("copies", copies, 0)
        game_count(copies * count, 0)
        return copies
    if each.dtype.kind not in "iu" or each.shape != (count,) or (each < 0).any():
        raise CasinoError(f"copies must be one count, or {count} counts, not {shown(copies)}")
    game_count(int(each.sum(dtype=np.float64)), 0)
    return each.astype(np.int64)


def new_games(count: int, rules: Rules | str, arguments: dict[str, Any]) -> Games:
    threads = arguments.pop("threads", 1)
    if arguments.setdefault("illegal", "raise") != "raise":
        raise CasinoError('in States an illegal action always raises, so illegal must be "raise"')
    return Games(count, Settings.of(rules, **arguments), threads)


def begun_from(positions: list[Any], seeds: Array, arguments: dict[str, Any]) -> Games:
    """Episodes that begin from games or views, under an environment's ``arguments``."""
    rules = positions[0].rules
    for index, position in enumerate(positions):
        if position.rules is not rules and position.rules != rules:
            raise CasinoError(
                f"all games must share their rules, but number {index} is {position.rules}"
                f" and the first is {rules}"
            )
        if position.is_over:
            raise CasinoError(f"game {index} is over, so there is nothing to play in it")
    games = new_games(len(positions), arguments.pop("rules", rules), arguments)
    games.settings.check_start(positions[0])
    games.adopt(dict(enumerate(positions)), seeds)
    return games


def redeal(games: Games, seats: Array, seed: int | None) -> None:
    """Draw again, in each game, all that its seat of ``seats`` cannot see."""
    seeds = seed_series(seed, RESAMPLE, games.count)
    games.run(
        state_calls.resample, (games.rule_tables,), games.states, games.episodes, seats, seeds
    )
    unstack(games)


def unstack(games: Games) -> None:
    """Make the followed games forget the decks that they no longer come from."""
    for game in games.followed.values():
        game._stacked = ()
        game._dealt_from_start = False
