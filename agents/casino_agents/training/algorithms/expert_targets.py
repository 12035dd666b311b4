"""The search of ``expert``: self-play in ``States`` that also tries the moves it does not make.

A game's real hidden cards are a fair draw from all that its mover could suspect, since the other
seat did play by the policy. So each move that is worth a look is played out once, in a copy of the
real game, to the end of the deal. One playout is noisy, but the network that is fitted to many
learns their mean. No seat in a playout sees the other's hand.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casino_agents.search import ending_values
from casino_agents.training.config import TrainConfig
from casino_env import States
from casino_env.support.checks import Array

_ENDING_TEMPERATURE = 0.4  # in points: endings are played loosely, to meet more positions


class Targets(NamedTuple):
    """Training targets: positions, and what the search found there."""

    observations: Array
    """Positions × values."""
    masks: Array
    """Positions × actions."""
    hidden: Array
    """The other seat's hand, which only side tasks may use."""
    margins: Array
    """The mover's: positions × actions with NaN for those not tried, or one value a position."""

    @classmethod
    def of(cls, states: States) -> "Targets":
        """The games' positions, with nothing found yet."""
        hidden = states.hands()[np.arange(len(states)), 1 - states.seat]
        return cls(*states.observe(), hidden, np.zeros(len(states)))

    @classmethod
    def joined(cls, parts: list["Targets"]) -> "Targets":
        if not parts:
            return cls(*(np.empty(0) for _ in cls._fields))
        columns = zip(*parts, strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def picked(self, indexes: Array) -> "Targets":
        return Targets(*(column[indexes] for column in self))

    def split(self, parts: int, rng: np.random.Generator) -> list["Targets"]:
        """All of them, shuffled into so many minibatches."""
        return list(map(self.picked, np.array_split(rng.permutation(len(self.margins)), parts)))


def _signs(states: States) -> Array:
    """What turns seat 0's margin into the mover's, and back."""
    return np.asarray(1 - 2 * states.seat)


class TargetSearch:
    """Plays rounds, and keeps the targets of their ``deals``, ``endings`` and ``values``.

    Of observations and masks, ``points`` gives a policy's scores in points, with −inf for a masked
    action, and ``judge`` gives the margin still to come at the start of a deal.
    """

    def __init__(
        self,
        points: Callable[[Array, Array], Array],
        judge: Callable[[Array, Array], Array],
        config: TrainConfig,
        rng: np.random.Generator,
    ) -> None:
        self._points = points
        self._judge = judge
        self._config = config
        self._rng = rng
        self.deals: list[Targets] = []
        self.endings: list[Targets] = []
        self.values: list[Targets] = []

    def play_round(self, states: States) -> States:
        """The games after one round. They must all stand at the start of one."""
        games = len(states)
        earned = np.zeros(games)  # seat 0's margin in this round
        is_first = True
        while states.view(0).deck_size:
            states, earned = self._play_deal(states, earned, games, is_first=is_first)
            is_first = False
        return self._play_ending(states, earned)[:games]

    def _play_deal(
        self, lines: States, earned: Array, games: int, *, is_first: bool
    ) -> tuple[States, Array]:
        """Play a deal in the real ``games``, which come first, and in any side lines after them.

        The result has the real games and new side lines: playouts that go on for one more deal.
        They teach the values of positions that the policy would not have come to.
        """
        start = Targets.of(lines)
        signs = _signs(lines)
        before = earned
        turns: list[tuple[Targets, Array, Array]] = []
        while not (turns and lines.between_deals[0]):
            now = Targets.of(lines) if turns else start
            points = self._points(now.observations, now.masks)
            actions = self._draw(points, self._config.temperature)
            tried_in, tried = self._others(points[:games], actions[:games])
            # Which line follows each action of each real game, if any does.
            followed = np.full((games, points.shape[1]), -1)
            followed[np.arange(games), actions[:games]] = np.arange(games)
            followed[tried_in, tried] = len(lines) + np.arange(len(tried))
            searched = np.unique(tried_in)
            turns.append((now.picked(searched), followed[searched], _signs(lines)[searched]))
            parents = np.concatenate([np.arange(len(lines)), tried_in])
            lines = lines[parents]
            earned = earned[parents] + lines.step(np.concatenate([actions, tried]))[:, 0]
        margins = earned + _signs(lines) * self._judge(*lines.observe())
        for targets, followed, sign in turns:
            found = np.where(followed < 0, np.nan, sign[:, None] * margins[followed])
            self.deals.append(targets._replace(margins=found))
        if not is_first:  # no playout ever stops at the first deal
            self.values.append(start._replace(margins=signs * (margins[: len(signs)] - before)))
        others = len(signs) + self._rng.permutation(len(lines) - len(signs))
        kept = np.concatenate([np.arange(games), others[: int(self._config.side_lines * games)]])
        return lines[kept], earned[kept]

    def _play_ending(self, lines: States, earned: Array) -> States:
        """Solve every turn of the final deal. Those too large to solve are played at random."""
        for ply in range(sum(lines.view(0).hand_sizes)):
            now = Targets.of(lines)._replace(margins=ending_values(lines))
            best = np.fmax.reduce(now.margins, axis=1)
            worst = np.fmin.reduce(now.margins, axis=1)
            if not ply:
                values = now._replace(margins=best - _signs(lines) * earned)
                self.values.append(values.picked(~np.isnan(best)))
            self.endings.append(now.picked(worst < best))
            points = np.where(now.masks, np.nan_to_num(now.margins), -np.inf)
            lines.step(self._draw(points, _ENDING_TEMPERATURE))
        return lines

    def _draw(self, points: Array, temperature: float) -> Array:
        """An action in each game, by the softmax of its points."""
        noisy = points.copy()
        legal = points > -np.inf
        noisy[legal] += temperature * self._rng.gumbel(size=np.count_nonzero(legal))
        return np.asarray(noisy.argmax(axis=1))

    def _others(self, points: Array, made: Array) -> tuple[Array, Array]:
        """The games and the actions that are tried beside those made.

        One that seems ``doubt`` points worse than the best is e times less likely to be.
        """
        noise = self._config.doubt * self._rng.standard_exponential(points.shape)
        leads = points + noise - points.max(axis=1, keepdims=True)
        leads[np.arange(len(made)), made] = -np.inf
        likeliest = np.argsort(-leads, axis=1)[:, : self._config.breadth - 1]
        games, places = np.nonzero(np.take_along_axis(leads, likeliest, axis=1) > 0)
        return games, likeliest[games, places]
