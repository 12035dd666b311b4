"""The games that ``States`` begin with: checked, dealt anew, copied or redealt."""

from typing import Any

import numpy as np

from casino_env._kernels.entries import state_calls
from casino_env._model.seeds import RESAMPLE, seed_series
from casino_env._support.arrays import Array
from casino_env._support.checks import integer, listed, shown
from casino_env.envs.games import Games, game_count
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError
from casino_env.rules import Rules

__all__: list[str] = []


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
    if isinstance(copies, range):
        copies = listed("copies", copies)
    if np.ndim(copies) == 0:
        copies = integer("copies", copies, 0)
        game_count(copies * count, 0)
        return copies
    each = np.asarray(copies)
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
    seeds = seed_series(seed, RESAMPLE, games.count)
    games.run(
        state_calls.resample, (games.rule_tables,), games.states, games.episodes, seats, seeds
    )
    unstack(games)


def unstack(games: Games) -> None:
    """Make the followed games forget the decks that they no longer come from."""
    for game in games.followed.values():
        game._stacked, game._dealt_from_start = (), False
