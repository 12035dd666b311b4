"""DQN: Stable-Baselines3's, over legal moves only, on transitions that are right for self-play."""

from typing import Any

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.dqn.policies import DQNPolicy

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
from casino_env import CasinoError, Encoding
from casino_env._support.arrays import Array

__all__: list[str] = []


class _QNetwork(MoveScorer):
    """Illegal actions score far below all others, which masks the maximum in DQN's target."""

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class _Policy(DQNPolicy):
    def __init__(self, *arguments: Any, encoding: Encoding, **options: Any) -> None:
        self._encoding = encoding
        super().__init__(*arguments, **options)

    def make_q_net(self) -> Any:
        return _QNetwork(self._encoding, self.net_arch)


class SeatTransitions:
    """Joins each move to its own seat's next turn, with all that the seat was paid in between."""

    def __init__(self, games: int, players: int, size: int) -> None:
        self._seen = np.zeros((games, players, size), np.int8)
        self._actions = np.zeros((games, players), np.int64)
        self._paid = np.zeros((games, players), np.float32)
        self._open = np.zeros((games, players), np.bool_)

    def begin(self, seats: Array, observations: Array, actions: Array) -> None:
        """Note each game's move."""
        movers = np.arange(len(seats)), seats
        self._seen[movers], self._actions[movers] = observations, actions
        self._paid[movers], self._open[movers] = 0, True

    def end(self, seats: Array, observations: Array, paid: Array, dones: Array) -> list[Array]:
        """After the step: the transitions that it completes, in the replay buffer's columns."""
        self._paid += paid
        to_move = np.arange(paid.shape[1]) == seats[:, None]
        games, _ = ended = np.nonzero(self._open & (to_move | dones[:, None]))
        self._open[ended] = False
        before, actions, rewards = self._seen[ended], self._actions[ended], self._paid[ended]
        return [before, observations[games], actions, rewards, dones[games]]


class DQNLearner:
    """SB3 keeps the replay buffer, the target network and the schedules, and takes the steps.

    Its own loop would credit a move with the next seat's position, so the games are played here.
    """

    defaults = packaged_defaults("dqn")

    @staticmethod
    def check(config: TrainConfig) -> None:
        check_rollouts(config)
        check_ranges(
            config, buffer_size=(config.games, 1 << 22), gradient_steps=(1, 100_000),
            target_update=(config.games, 10**12), learning_starts=(0, config.buffer_size),
            epsilon_start=(0, 1), epsilon_end=(0, 1), epsilon_fraction=(1e-6, 1),
        )  # fmt: skip
        if config.epsilon_end > config.epsilon_start:
            raise CasinoError(f"epsilon_end must be at most epsilon_start, {config.epsilon_start}")

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config, self.steps = config, steps
        self._env, self._rng = practice_env(config), np.random.default_rng(config.seed_at(steps))
        self.model: Any = DQN(
            _Policy,
            self._env,
            learning_rate=lambda remaining: config.learning_rate * remaining,
            buffer_size=config.buffer_size,
            gamma=config.gamma,
            replay_buffer_kwargs={"handle_timeout_termination": False},
            target_update_interval=config.target_update,
            exploration_fraction=config.epsilon_fraction,
            exploration_initial_eps=config.epsilon_start,
            exploration_final_eps=config.epsilon_end,
            policy_kwargs={"encoding": self._env.encoding, "net_arch": config.layers},
            seed=config.seed_at(steps),
            device=config.device,
        )
        self.model.set_logger(Logger(None, []))
        self._seen = self._env.reset()
        self._transitions = SeatTransitions(config.games, config.players, self._env.layout.size)
        self._waiting: list[Array] = []

    def update(self) -> dict[str, float]:
        """Play a rollout into the buffer, then learn from samples of it."""
        config, model, buffer = self._config, self.model, self.model.replay_buffer
        model._update_current_progress_remaining(self.steps, max(config.steps, 1))
        for _ in range(config.rollout):
            model._on_step()  # which sets epsilon, and renews the target network when it is due
            self._store(self._play())
        self.steps += config.games * config.rollout
        metrics = {"epsilon": model.exploration_rate}
        if buffer.full or buffer.size() * config.games > config.learning_starts:
            model.train(config.gradient_steps, config.minibatch)
            logged = model.logger.name_to_value
            metrics |= {name: logged[f"train/{name}"] for name in ("loss", "learning_rate")}
        return metrics

    def _play(self) -> list[Array]:
        env, epsilon = self._env, self.model.exploration_rate
        actions = self.model.q_net._explore(self._seen, env.action_masks(), epsilon, self._rng)
        self._transitions.begin(env.seats, self._seen, actions)
        self._seen, _, dones, _ = env.step(actions)
        return self._transitions.end(env.seats, self._seen, env.seat_rewards, dones)

    def _store(self, columns: list[Array]) -> None:
        """The buffer takes as many transitions at a time as there are games. The rest wait."""
        games = self._config.games
        if self._waiting:
            columns = list(map(np.concatenate, zip(self._waiting, columns, strict=True)))
        while len(columns[0]) >= games:
            self.model.replay_buffer.add(*(column[:games] for column in columns), [])
            columns = [column[games:] for column in columns]
        self._waiting = columns if len(columns[0]) else []

    def agent(self) -> NetworkAgent:
        agent: NetworkAgent = self.model.q_net.agent()
        return agent

    def state(self) -> dict[str, Array]:
        """Both networks and the optimiser. The buffer is too large to keep, and fills again."""
        return state_of(self.model.policy, self.model.policy.optimizer)

    def restore(self, state: dict[str, Array]) -> None:
        restore_into(self.model.policy, self.model.policy.optimizer, state)
