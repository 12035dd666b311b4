"""Deep Monte Carlo, as in DouZero: a move's score is fitted to the return that followed it."""

import numpy as np
import torch

from casino_agents.neural import NetworkAgent
from casino_agents.training.config import (
    TrainConfig,
    check_ranges,
    check_rollouts,
    packaged_defaults,
)
from casino_agents.training.networks.rows import MoveScorer
from casino_agents.training.practice import practice_env
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import seat_returns
from casino_env._support.arrays import Array

__all__: list[str] = []


class Episodes:
    """Holds moves until their episodes end, since nothing is estimated."""

    def __init__(self, gamma: float) -> None:
        self._gamma = gamma
        self._steps: list[tuple[Array, ...]] = []

    def add(self, summaries: Array, rows: Array, seats: Array, paid: Array, dones: Array) -> None:
        """Note each game's move, and what the step paid to every seat."""
        self._steps.append((summaries, rows, seats, paid, dones, np.ones_like(dones)))

    def take_finished(self) -> tuple[Array, Array, Array]:
        """The summary, row and return of each move whose episode has ended. Each comes once."""
        *columns, held = map(np.stack, zip(*self._steps, strict=True))
        summaries, rows, seats, paid, dones = columns
        returns = seat_returns(seats, paid, dones, gamma=self._gamma).returns
        unfinished = ~np.logical_or.accumulate(dones[::-1])[::-1]
        steps = zip(*columns, unfinished, strict=True)
        self._steps = [step for step in steps if step[-1].any()]
        taken = held & ~unfinished
        return summaries[taken], rows[taken], returns[taken]


class DMCLearner:
    """Plays its best move but for a few at random, and learns once from each finished episode."""

    defaults = packaged_defaults("dmc")

    @staticmethod
    def check(config: TrainConfig) -> None:
        check_rollouts(config)
        check_ranges(config, epochs=(1, 1000), epsilon=(0, 1))

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config, self.steps = config, steps
        self._env, self._rng = practice_env(config), np.random.default_rng(config.seed_at(steps))
        self._env.seed(config.seed_at(steps))
        self._seen, self._episodes = self._env.reset(), Episodes(config.gamma)
        self._scorer = MoveScorer(self._env.encoding, config.layers).to(config.device)
        self._optimiser = torch.optim.Adam(self._scorer.parameters(), config.learning_rate)

    def update(self) -> dict[str, float]:
        """Play a rollout, then learn from the episodes that it ended."""
        config = self._config
        rate = config.learning_rate * (1 - self.steps / max(config.steps, 1))
        self._optimiser.param_groups[0]["lr"] = rate
        for _ in range(config.rollout):
            self._play()
        self.steps += config.games * config.rollout
        summaries, rows, returns = self._episodes.take_finished()
        if not len(returns):
            return {"learning_rate": rate}
        losses, minibatches = [], -(-len(returns) // config.minibatch)
        for _ in range(config.epochs):
            for batch in np.array_split(self._rng.permutation(len(returns)), minibatches):
                losses.append(self._fit(summaries[batch], rows[batch], returns[batch]))
        return {"learning_rate": rate, "loss": float(np.mean(losses))}

    def _play(self) -> None:
        env, seats, epsilon = self._env, self._env.seats, self._config.epsilon
        actions = self._scorer._explore(self._seen, env.action_masks(), epsilon, self._rng)
        summaries, rows = self._scorer._split(self._seen)
        chosen = rows[np.arange(len(actions)), actions]
        self._seen, _, dones, _ = env.step(actions)
        self._episodes.add(summaries.copy(), chosen, seats, env.seat_rewards, dones)

    def _fit(self, summaries: Array, rows: Array, returns: Array) -> float:
        scores = self._scorer._score_moves(summaries, rows)
        loss = torch.nn.functional.mse_loss(scores, torch.as_tensor(returns, device=scores.device))
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimiser.step()
        return loss.item()

    def agent(self) -> NetworkAgent:
        return self._scorer.agent()

    def state(self) -> dict[str, Array]:
        return state_of(self._scorer, self._optimiser)

    def restore(self, state: dict[str, Array]) -> None:
        restore_into(self._scorer, self._optimiser, state)
