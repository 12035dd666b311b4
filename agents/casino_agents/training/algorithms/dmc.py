"""Deep Monte Carlo: a move's score is fitted to the return that followed it.

The method is DouZero's (Zha and others, arXiv 2106.06135).
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch

from casino_agents.training.adam import Adam
from casino_agents.training.config import TrainConfig
from casino_agents.training.games import TrainingGames
from casino_agents.training.league import League, LeagueSettings, check_league
from casino_agents.training.networks.scorer import Scorer
from casino_agents.training.settings import setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import seat_returns
from casino_env.support.checks import Array

_LONGEST = 2400  # steps, which are 50 rounds of a menu


class DMCSettings(LeagueSettings):
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {"cards": {"rollout": 32}}

    epochs: int = setting(1, "How often each move is learned from.", (1, 1000))
    epsilon: float = setting(0.05, "The chance of a random move.", (0, 1))


class Episodes:
    """Holds moves until their episodes end, since nothing is estimated.

    But a match that outlasts the ``longest`` steps is cut there, and bootstrapped from ``score``.
    """

    def __init__(
        self, gamma: float, score: Callable[[Array, Array], Array], longest: int = _LONGEST
    ) -> None:
        self._gamma = gamma
        self._score = score
        self._longest = longest
        self._steps: list[tuple[Array, ...]] = []

    def add(self, seen: Array, moves: Array, seats: Array, paid: Array, dones: Array) -> None:
        """Note each game's move, as a scorer keeps it, and what the step paid to every seat."""
        held = np.ones_like(dones)  # whether the move is still to be learned from
        self._steps.append((seen, moves, seats, paid, dones, held))

    def take_finished(self) -> tuple[Array, Array, Array]:
        """Each move whose return is known now, as it was kept, and that return. Each comes once."""
        columns = [np.stack(column) for column in zip(*self._steps, strict=True)]
        seen, moves, seats, paid, dones, held = columns  # each begins with steps × games
        returns = seat_returns(seats, paid, dones, gamma=self._gamma).returns
        unfinished = ~np.logical_or.accumulate(dones[::-1])[::-1]
        if len(dones) > self._longest:
            estimates = np.stack(list(map(self._score, seen, moves)))
            returns, _, known = seat_returns(seats, paid, dones, estimates, gamma=self._gamma)
            unfinished &= ~(known & unfinished[0])
        steps = zip(seen, moves, seats, paid, dones, unfinished, strict=True)
        first_held = unfinished.any(axis=1).argmax() if unfinished.any() else len(dones)
        self._steps = list(steps)[first_held:]
        taken = held & ~unfinished
        return seen[taken], moves[taken], returns[taken]


class DMCLearner:
    """Plays its best move but for a few at random, and learns once from each finished episode."""

    settings_model = DMCSettings
    defaults: ClassVar[dict[str, Any]] = {}
    check = staticmethod(check_league)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config = config
        self.steps = steps
        self._first_steps = steps
        seed = config.seed_at(steps)
        self._scorer = Scorer(config)
        self._league = League(config, seed, self._scorer.module.to_network, sample=False)
        self._games = TrainingGames(config, self._league, seed)
        self._rng = np.random.default_rng(seed)
        self._episodes = Episodes(config.gamma, self._estimate)
        self._optimiser = Adam(self._scorer.parameters(), config.learning_rate)

    def update(self) -> dict[str, float]:
        """Play a rollout, then learn from the episodes that it ended."""
        config = self._config
        rate = config.learning_rate * (1 - self.steps / max(config.steps, 1))
        self._optimiser.param_groups[0]["lr"] = rate
        self._league.renew(self.steps)
        self._games.begin()
        while self.steps == self._first_steps + self._games.moves:  # a short one may finish no move
            for _ in range(config.rollout):
                self._play()
        self.steps = self._first_steps + self._games.moves
        seen, moves, returns = self._episodes.take_finished()
        if not len(returns):
            return {"learning_rate": rate}
        losses = []
        minibatches = math.ceil(len(returns) / config.minibatch)
        for _ in range(config.epochs):
            for batch in np.array_split(self._rng.permutation(len(returns)), minibatches):
                losses.append(self._fit(seen[batch], moves[batch], returns[batch]))
        return {"learning_rate": rate, "loss": float(np.mean(losses))}

    def _play(self) -> None:
        games = self._games
        seats = games.seats
        actions = self._scorer.explore(
            games.observations, games.legal, self._config.epsilon, self._rng
        )
        kept = self._scorer.keep_moves(games.observations, games.legal, actions)
        self._episodes.add(*kept, seats, *games.step(actions))

    def _estimate(self, seen: Array, moves: Array) -> Array:
        with torch.no_grad():
            return self._scorer.score_moves(seen, moves).cpu().numpy()

    def _fit(self, seen: Array, moves: Array, returns: Array) -> float:
        scores = self._scorer.train().score_moves(seen, moves)
        loss = torch.nn.functional.mse_loss(scores, torch.as_tensor(returns, device=scores.device))
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimiser.step()
        return loss.item()

    def agent(self) -> Any:
        return self._scorer.agent()

    def state(self) -> dict[str, Array]:
        return state_of(self._scorer, self._optimiser) | self._league.state()

    def restore(self, state: dict[str, Array]) -> None:
        self._league.restore(state)
        restore_into(self._scorer, self._optimiser, state)
