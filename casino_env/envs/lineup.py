"""Who plays the other seats of a learner's games: opponents from a pool, and a partner."""

import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from casino_env.encoding import Encoding
from casino_env.errors import CasinoError
from casino_env.players.agents import GreedyAgent, RandomAgent
from casino_env.players.asking import as_opponent, plays_batches
from casino_env.players.recurrent import Player
from casino_env.support.checks import Array, check_size, shown

_PARTNER = -1  # its number among the players


def _weighed(opponent: Any) -> tuple[list[Any], Array]:
    """The members of a pool, and where each one's share of the range from 0 to 1 ends."""
    if not isinstance(opponent, Mapping):
        return [opponent], np.ones(1)
    check_weights(opponent)
    ends = np.cumsum([float(weight) for weight in opponent.values()])
    return list(opponent), ends / ends[-1]


def check_weights(pool: Mapping[Any, Any], members: str = "an opponent") -> None:
    """Refuse a pool that nothing can be drawn from in proportion to its weight."""
    check_size("a pool", pool)
    for member, weight in pool.items():
        is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
        if not (is_number and 0 <= weight < 1e300):
            raise CasinoError(
                f"the weight of {shown(member)} must be a finite number that is not negative,"
                f" not {shown(weight)}"
            )
    if not any(pool.values()):
        raise CasinoError(f"a pool needs {members} whose weight is above 0")


class Lineup:
    """Each game draws its opponent as its episode begins, and keeps it to the episode's end."""

    def __init__(self, count: int, encoding: Encoding, opponent: Any, partner: Any) -> None:
        self._count = count
        self._encoding = encoding
        self.places = np.zeros(count, np.int64)
        """Each game's opponent, by its place in the pool that it was drawn from."""
        self.is_pool = False
        # Players are numbered on from pool to pool, since games may still have an earlier one's.
        self._players: dict[int, Player] = {}
        self._playing = np.zeros(count, np.int64)
        self._pool = range(0)
        self._seed: int | None = None
        self._pools_since_seed = 0
        if partner is not None:
            if not encoding.rules.teams:
                raise CasinoError(f"a partner needs rules with teams, unlike {encoding.rules}")
            self._players[_PARTNER] = self._player(partner)
        self.set_opponents(opponent)

    def _player(self, agent: Any) -> Player:
        return Player(as_opponent(agent), self._count, self._encoding.rules.players, self._encoding)

    def set_opponents(self, opponent: Any) -> None:
        members, ends = _weighed(opponent)
        players = list(map(self._player, members))
        self._pool = range(self._pool.stop, self._pool.stop + len(players))
        self._ends = ends
        self._players |= zip(self._pool, players, strict=True)
        self.is_pool |= isinstance(opponent, Mapping)
        self._pools_since_seed += 1
        self._reseed_pool()

    def reseed(self, seed: int) -> None:
        """Give every agent a random stream of its own."""
        self._seed = seed
        self._pools_since_seed = 0
        self._reseed_pool()
        if _PARTNER in self._players:
            self._reseed(self._players[_PARTNER], 0, 0, 1)

    def _reseed_pool(self) -> None:
        for place, number in enumerate(self._pool):
            self._reseed(self._players[number], self._pools_since_seed, place)

    def _reseed(self, player: Player, *key: int) -> None:
        if self._seed is not None and hasattr(player.agent, "reseed"):
            seed = self._seed  # which the first opponent of the first pool takes as it is
            if any(key):
                seed = int(np.random.SeedSequence(seed, spawn_key=key).generate_state(1)[0])
            player.agent.reseed(seed)

    def begin(self, games: Array, seeds: Array) -> None:
        """Draw the opponents of some games from their episodes' seeds, and renew any memories."""
        only = self._players.get(0) if len(self._players) == 1 else None
        if not len(games) or (only and only.memories is None):  # nothing to draw, or to renew
            return
        fractions = (seeds.astype(np.uint64) >> np.uint64(11)) / 2.0**53
        self.places[games] = np.searchsorted(self._ends, fractions, side="right")
        self._playing[games] = self._pool.start + self.places[games]
        for number, player in list(self._players.items()):
            if number == _PARTNER:
                player.renew(games)
            elif number in self._pool:
                player.renew(games[self._playing[games] == number])
            elif number not in self._playing:
                del self._players[number]

    @property
    def compiled(self) -> type | None:
        """The class of the agent that plays all other seats, if a kernel can play for it."""
        kind = type(next(iter(self._players.values())).agent)
        is_alone = len(self._players) == 1
        return kind if is_alone and kind in (GreedyAgent, RandomAgent) else None

    @property
    def needs_views(self) -> bool:
        """Whether some agent is asked game by game, and so may read a whole match's past."""
        return not all(plays_batches(each.agent, self._encoding) for each in self._players.values())

    def player(self, game: int, is_partner: bool) -> Player:
        """Who plays a seat of the learner's own side in a game, or one of another side."""
        is_apart = is_partner and _PARTNER in self._players
        return self._players[_PARTNER if is_apart else int(self._playing[game])]

    def players(self, games: Array, is_partner: Array) -> Iterator[tuple[Player, Array]]:
        """The same for many games: each player, with those that it is to move in."""
        movers = self._playing[games]
        if _PARTNER in self._players:
            movers[is_partner] = _PARTNER
        for number, player in self._players.items():
            own = games[movers == number]
            if len(own):
                yield player, own
