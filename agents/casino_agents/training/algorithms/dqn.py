"""Deep Q-learning (Mnih and others, arXiv 1312.5602), by Stable-Baselines3's ``DQN``.

It chooses among legal moves only, and its transitions are right for self-play.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy

from casino_agents.training.config import TrainConfig, check_within
from casino_agents.training.games import TrainingGames, without_env
from casino_agents.training.league import League, LeagueSettings, check_league
from casino_agents.training.networks.scorer import Scorer
from casino_agents.training.settings import setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError
from casino_env.support.checks import Array


class DQNSettings(LeagueSettings):
    gradient_steps: int = setting(4, "The gradient steps after each rollout.", (1, 100_000))
    buffer_size: int = setting(50_000, "The transitions kept, at 7 kB each.", (1, 1 << 22))
    learning_starts: int = setting(4096, "Those needed before learning begins.", (0, 1 << 22))
    target_update: int = setting(4096, "The moves between copies to the target.", (1, 10**12))
    epsilon_start: float = setting(1.0, "The first chance of a random move.", (0, 1))
    epsilon_end: float = setting(0.05, "The last such chance.", (0, 1))
    epsilon_fraction: float = setting(0.1, "The share of the run in which it falls.", (1e-6, 1))


class _Policy(DQNPolicy):
    """Illegal actions score far below all others, which masks the maximum in DQN's target."""

    def __init__(self, *arguments: Any, new_network: Callable[[], Scorer], **options: Any) -> None:
        self._new_network = new_network
        super().__init__(*arguments, **options)

    def make_q_net(self) -> Any:
        network: Any = self._new_network()
        network.set_training_mode = network.train
        return network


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
        self._seen[movers] = observations
        self._actions[movers] = actions
        self._paid[movers] = 0
        self._open[movers] = True

    def end(self, seats: Array, observations: Array, paid: Array, dones: Array) -> list[Array]:
        """After the step: the transitions that it completes, in the replay buffer's columns.

        ``observations`` is games × values, ``paid`` is games × seats, and the others are by game.
        """
        self._paid += paid
        to_move = np.arange(paid.shape[1]) == seats[:, None]
        ended = np.nonzero(self._open & (to_move | dones[:, None]))
        games = ended[0]
        self._open[ended] = False
        before = self._seen[ended]
        actions = self._actions[ended]
        rewards = self._paid[ended]
        return [before, observations[games], actions, rewards, dones[games]]


class DQNLearner:
    """SB3 keeps the replay buffer, the target network and the schedules, and takes the steps.

    Its own loop would credit a move with the next seat's position, so the games are played here.
    """

    settings_model = DQNSettings
    defaults: ClassVar = {"rollout": 4, "minibatch": 256}

    @staticmethod
    def check(config: TrainConfig) -> None:
        for name in ("buffer_size", "target_update"):
            if getattr(config, name) < config.games:
                raise CasinoError(f"{name} must be at least games, {config.games}")
        check_within(config, "learning_starts", 0, config.buffer_size)
        if config.epsilon_end > config.epsilon_start:
            raise CasinoError(f"epsilon_end must be at most epsilon_start, {config.epsilon_start}")
        check_league(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config = config
        self.steps = steps
        self._first_steps = steps
        seed = config.seed_at(steps)
        self._rng = np.random.default_rng(seed)
        encoding = config.game_encoding()
        size = encoding.layout.size + encoding.action_count  # the buffer has no place for masks
        self.model: Any = without_env(
            DQN,
            _Policy,
            spaces.Box(0, 127, (size,), np.int8),
            config,
            learning_rate=lambda remaining: config.learning_rate * remaining,
            buffer_size=config.buffer_size,
            gamma=config.gamma,
            replay_buffer_kwargs={"handle_timeout_termination": False},
            target_update_interval=config.target_update,
            exploration_fraction=config.epsilon_fraction,
            exploration_initial_eps=config.epsilon_start,
            exploration_final_eps=config.epsilon_end,
            policy_kwargs={"new_network": lambda: Scorer(config)},
            seed=seed,
        )
        self._league = League(config, seed, self.model.q_net.module.to_network, sample=False)
        self._games = TrainingGames(config, self._league, seed)
        self._transitions = SeatTransitions(config.games, self._games.seat_count, size)
        self._waiting: list[Array] = []

    def update(self) -> dict[str, float]:
        """Play a rollout into the buffer, then learn from samples of it."""
        config = self._config
        model = self.model
        buffer = model.replay_buffer
        model._update_current_progress_remaining(self.steps, max(config.steps, 1))
        self._league.renew(self.steps)
        self._games.begin()
        while self.steps == self._first_steps + self._games.moves:  # a short one may finish no move
            for _ in range(config.rollout):
                model._on_step()  # which sets epsilon, and renews the target network when it is due
                self._store(self._play())
        self.steps = self._first_steps + self._games.moves
        metrics = {"epsilon": model.exploration_rate}
        if buffer.full or buffer.size() * config.games > config.learning_starts:
            model.train(config.gradient_steps, config.minibatch)
            logged = model.logger.name_to_value
            metrics |= {name: logged[f"train/{name}"] for name in ("loss", "learning_rate")}
        return metrics

    def _play(self) -> list[Array]:
        games = self._games
        epsilon = self.model.exploration_rate
        actions = self.model.q_net.explore(games.observations, games.legal, epsilon, self._rng)
        self._transitions.begin(games.seats, self._as_stored(), actions)
        paid, dones = games.step(actions)
        return self._transitions.end(games.seats, self._as_stored(), paid, dones)

    def _as_stored(self) -> Array:
        return np.hstack([self._games.observations, self._games.legal])

    def _store(self, columns: list[Array]) -> None:
        """The buffer takes as many transitions at a time as there are games. The rest wait."""
        games = self._config.games
        if self._waiting:
            columns = [np.concatenate(pair) for pair in zip(self._waiting, columns, strict=True)]
        while len(columns[0]) >= games:
            self.model.replay_buffer.add(*(column[:games] for column in columns), [])
            columns = [column[games:] for column in columns]
        self._waiting = columns if len(columns[0]) else []

    def agent(self) -> Any:
        return self.model.q_net.agent()

    def state(self) -> dict[str, Array]:
        """Both networks and the optimiser. The buffer is too large to keep, and fills again."""
        return state_of(self.model.policy, self.model.policy.optimizer) | self._league.state()

    def restore(self, state: dict[str, Array]) -> None:
        self._league.restore(state)
        restore_into(self.model.policy, self.model.policy.optimizer, state)
