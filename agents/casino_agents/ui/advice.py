"""Asking an agent about one game: its move, or its ranking of the moves for a hint or a review."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from casino_agents.agent import sampling
from casino_agents.registry import load, playing_spec
from casino_agents.reports.text import labels
from casino_env import AgentError, CasinoError, Game, Move, Record, Rules, View
from casino_env.engine.packing import unpack
from casino_env.players.asking import choose_one, failure_cause, is_recurrent
from casino_env.players.recurrent import Player
from casino_env.players.views import Views
from casino_env.support.checks import one_of, shown

_HINTED = 5


def _reseed_for_turn(agent: Any, seed: int, view: View) -> None:
    """Give an agent a random stream for this turn, whatever it was asked before."""
    if hasattr(agent, "reseed"):
        agent.reseed(((seed << 20) + len(view._past.moves)) % 2**63)


class RepeatableAgent:
    """An agent whose move follows from the game alone, so that undo and resume repeat it.

    A recurrent one is first shown its seat's earlier turns, so its state is what play would have
    made it.
    """

    def __init__(self, agent: Any, seed: int) -> None:
        self._agent = agent
        self._seed = seed
        # By seat: the moves before the last turn that was asked about, and the agent after them.
        self._shown: dict[int, tuple[tuple[Move, ...], Player]] = {}

    def choose(self, game: Game) -> Move:
        """The agent's move for the seat to move, or ``ChoiceFailed``."""
        view = game.view(game.to_move)
        player = self._caught_up(game) if is_recurrent(self._agent) else None
        _reseed_for_turn(self._agent, self._seed, view)
        if player is None:
            return choose_one(self._agent, view)
        trial = player.with_memories([np.asarray(player.memories)])  # its move may not be made
        return unpack(int(trial.choose(Views.of_view(view), np.zeros(1, int))[0]))

    def _caught_up(self, game: Game) -> Player:
        seat = game.to_move
        moves = tuple(game.history)
        shown, player = self._shown.pop(seat, ((), None))
        if player is None or moves[: len(shown)] != shown:
            shown = ()
            player = Player(self._agent, 1, game.rules.players)
        earlier = Record(game).start()
        for number, move in enumerate(moves):
            if number >= len(shown) and earlier.to_move == seat:
                view = earlier.view(seat)
                _reseed_for_turn(self._agent, self._seed, view)
                player.follow(view, move)
            earlier.play(move)
        self._shown[seat] = moves, player
        return player


@dataclass(frozen=True, slots=True)
class Unit:
    """What a ranking's values are, and how to write them and their differences."""

    name: str
    meaning: str
    value_form: str
    gap_form: str
    least_mistake: float
    """A smaller gap is never marked."""
    mark: str = "mistake"
    """What a marked move is called."""
    worst: str = "costliest mistakes"


POINTS = Unit("points", "expected margin, in points", "{:+.2f}", "{:.2f} points", 0.5)
WIN_CHANCE = Unit("win chance", "chance to win", "{:.1%}", "{:.1%} of win chance", 0.02)
# A gap in probability says that the agent would play otherwise, and nothing of what is lost.
PROBABILITY = Unit(
    name="probability",
    meaning="probability of playing it",
    value_form="{:.1%}",
    gap_form="{:.1%}",
    least_mistake=0.5,
    mark="disagreement",
    worst="largest disagreements",
)
_VALUE_UNITS = {unit.name: unit for unit in (POINTS, WIN_CHANCE)}


@dataclass(frozen=True, slots=True)
class Ranking:
    """Moves and their values, best first. Without a ``unit`` it holds only the agent's choice."""

    unit: Unit | None
    values: dict[Move, float]

    @property
    def best(self) -> Move:
        return next(iter(self.values))

    @property
    def hinted(self) -> list[Move]:
        """The moves that a hint shows."""
        return list(self.values)[:_HINTED]

    def heading(self, adviser: str) -> str:
        """The line above a hint."""
        return f"{adviser} ranks by {self.unit.meaning}:" if self.unit else f"{adviser} would play:"

    def value(self, move: Move) -> float | None:
        """``None`` for a move that the agent gave no value."""
        if self.unit is None:
            return None
        if self.unit is PROBABILITY:
            return self.values.get(move, 0.0)
        return self.values.get(move)

    def gap(self, move: Move) -> float | None:
        """How far a move falls short of the best."""
        value = self.value(move)
        return None if value is None else self.values[self.best] - value

    def place(self, move: Move) -> int | None:
        """A move's rank, from 1. Equal moves share one."""
        if move not in self.values:
            return None
        return 1 + sum(value > self.values[move] for value in self.values.values())

    def written(self, move: Move) -> str:
        """A move's value as text, in the form of its unit."""
        value = self.value(move)
        return "" if self.unit is None or value is None else self.unit.value_form.format(value)


class Adviser:
    """An agent that ranks moves: by ``move_values``, else by ``policy``, else by its choice."""

    def __init__(self, spec: str, *, seed: int = 0, allow_pickle: bool = False) -> None:
        self.spec = spec
        self.label = labels([spec])[0]
        self.allow_pickle = allow_pickle
        self._seed = seed
        self._agent = sampling(load(spec, seed, allow_pickle=allow_pickle))
        self._repeatable = RepeatableAgent(self._agent, seed)

    def under(self, rules: Rules) -> "Adviser":
        """The adviser that really ranks the moves of some rules: itself, or its stand-in."""
        spec = playing_spec(self.spec, rules)
        return self if spec == self.spec else Adviser(spec, seed=self._seed)

    def rank(self, game: Game) -> Ranking:
        """The ranking in the mover's view. The same game always gives the same one."""
        view = game.view(game.to_move)
        try:
            _reseed_for_turn(self._agent, self._seed, view)
            ranking = self._by_move_values(view) or self._by_policy(view)
            return ranking or Ranking(None, {self._repeatable.choose(game): 1.0})
        except Exception as error:
            raise agent_error(self.spec, view, error) from error

    def _by_move_values(self, view: View) -> Ranking | None:
        if not hasattr(self._agent, "move_values"):
            return None
        unit = one_of("value_unit", getattr(self._agent, "value_unit", POINTS.name), _VALUE_UNITS)
        values = _checked(view, self._agent.move_values(view))
        return Ranking(_VALUE_UNITS[unit], values) if values else None

    def _by_policy(self, view: View) -> Ranking | None:
        if not hasattr(self._agent, "policy"):
            return None
        try:
            odds = self._agent.policy(view)
        except CasinoError:  # a crowded table has too many moves to weigh each
            return None
        values = _checked(view, odds)
        if not values:
            return None
        return Ranking(PROBABILITY if len(values) > 1 else None, values)


def agent_error(spec: str, view: View, error: Exception) -> AgentError:
    """The error that says which agent failed, on which turn, and why."""
    where = f"move {len(view._past.moves) + 1}, for seat {view.seat}"
    return AgentError(f"agent {shown(spec)} failed at {where}: {failure_cause(error)}")


def _checked(view: View, values: Mapping[Move | str, float]) -> dict[Move, float]:
    """An agent's values, best first. An illegal move, or a value that is not finite, is refused."""
    found = {unpack(view._checked(move)): float(value) for move, value in values.items()}
    for move, value in found.items():
        if not math.isfinite(value):
            raise CasinoError(f"it gives {move} the value {value}")
    return dict(sorted(found.items(), key=lambda entry: -entry[1]))
