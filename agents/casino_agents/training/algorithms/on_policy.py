"""What ``ppo`` and ``mmd`` share: sb3-contrib's ``MaskablePPO``, learning from our rollouts."""

import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from sb3_contrib import MaskablePPO

from casino_agents.networks.agents import agent_of
from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.config import TrainConfig
from casino_agents.training.critic import CentralCritic
from casino_agents.training.games import TrainingGames, without_env
from casino_agents.training.league import League, LeagueSettings, check_league
from casino_agents.training.networks.choice import is_recurrent, new_module
from casino_agents.training.networks.rows import Rows
from casino_agents.training.rollouts import NetworkPolicy, RecurrentRollouts, Rollout, Rollouts
from casino_agents.training.settings import setting
from casino_agents.training.torch_state import restore_into, state_of, use_threads
from casino_env import CasinoError
from casino_env.support.checks import Array


class OnPolicySettings(LeagueSettings):
    needs_values: ClassVar[bool] = True
    trains_memory: ClassVar[bool] = True

    epochs: int = setting(1, "How often each move is learned from.", (1, 1000))
    gae_lambda: float = setting(0.7, "The lambda of the advantages.", (0, 1))
    value_weight: float = setting(0.1, "The weight of the critic's loss.", (0, 100))
    hidden_critic: bool = setting(False, "Whether the critic sees the hidden cards.")
    overlap: bool = setting(False, "Whether it plays the next rollout while it learns from one.")

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        found = super().advantages(config)
        return [*found, "its critic sees hidden cards"] if config.hidden_critic else found


def check_on_policy(config: TrainConfig) -> None:
    """Refuse any of those settings that do not go together."""
    check_league(config)
    if config.overlap and is_recurrent(config):
        raise CasinoError("overlap plays by older weights, so it is for networks without a memory")


class OnPolicyLearner:
    """One rollout and update at a time, from ``steps`` on. ``options`` go to the model."""

    reported: tuple[str, ...]
    """The model's logged figures that become metrics."""

    def __init__(
        self, config: TrainConfig, steps: int, kind: type[MaskablePPO], **options: Any
    ) -> None:
        self._thread = None
        if config.overlap and config.threads > 1:  # playing and learning each get half
            self._thread = ThreadPoolExecutor(1)
            config = config.replace(threads=config.threads // 2)
            use_threads(config.threads)
        self._config = config
        self.steps = steps
        self._first_steps = steps
        seed = config.seed_at(steps)
        self._module = new_module(config)
        self._league = League(config, seed, self.network, sample=True)
        self.games = TrainingGames(config, self._league, seed)
        self._watch: Callable[[], None] | None = None
        critic = CentralCritic(self._module).to(config.device) if config.hidden_critic else None
        self.model: Any = without_env(
            kind,
            NetworkPolicy,
            self._module.encoding.observation_space(),
            config,
            learning_rate=lambda _: config.learning_rate * (1 - self._progress),
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            vf_coef=config.value_weight,
            policy_kwargs={"module": self._module, "critic": critic},
            rollout_buffer_class=lambda *_, **__: None,  # ours is set below
            **options,
        )
        self._policy: NetworkPolicy = self.model.policy
        rollouts = RecurrentRollouts if self._module.is_recurrent else Rollouts
        self._rollouts = rollouts(self.games, self._policy, config, seed)
        self.model.rollout_buffer = self._rollouts
        if config.overlap:
            self._rollouts.actor = copy.deepcopy(self._policy)
        self._played_ahead: Rollout | None = None

    @property
    def _progress(self) -> float:
        return float(min(self.steps / max(self._config.steps, 1), 1))  # a last rollout overshoots

    def update(self) -> dict[str, float]:
        """Play a rollout and learn from it. Give the metrics."""
        before = self.steps
        while self.steps == before:  # a short rollout may finish no move
            rollout = self._played_ahead or self._play_now()
            self._played_ahead = None
            steps = self._first_steps + rollout.moves
            if not self._config.overlap or steps >= self._config.steps:
                self._learn(rollout)
            elif self._thread:
                self._ready_players()  # here, since learning is about to change the weights
                playing = self._thread.submit(self._rollouts.play, self._watch)
                try:
                    self._learn(rollout)
                finally:
                    self._played_ahead = playing.result()
            else:  # the same, one after the other
                self._played_ahead = self._play_now()
                self._learn(rollout)
            self.steps = steps
        logged = self.model.logger.name_to_value
        names = (name for name in (*self.reported, "learning_rate") if f"train/{name}" in logged)
        return {name: float(logged[f"train/{name}"]) for name in names}

    def _ready_players(self) -> None:
        """Give the actor and the league the weights as they are now."""
        self._league.renew(self.steps)
        self.games.begin()
        if self._config.overlap:
            actor = self._rollouts.actor
            actor.load_state_dict(self._policy.state_dict())
            actor.exploration = self._policy.exploration
            if isinstance(actor.module.network, Rows):
                actor.module.network.freeze()

    def _play_now(self) -> Rollout:
        self._ready_players()
        return self._rollouts.play(self._watch)

    def _learn(self, rollout: Rollout) -> None:
        self._rollouts.rollout = rollout
        if rollout.known.sum() > 1:  # one advantage has no spread
            self.model.train()

    def network(self) -> StoredNetwork:
        return self._module.to_network()

    def agent(self) -> Any:
        return agent_of(self.network(), sample=True)

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser's moments and any past selves."""
        return state_of(self._policy, self._policy.optimizer) | self._league.state()

    def restore(self, state: dict[str, Array]) -> None:
        self._league.restore(state)
        if "policy.hidden_cards.weight" in state:
            state = self._with_new_critic(state)
        restore_into(self._policy, self._policy.optimizer, state)

    def _with_new_critic(self, state: dict[str, Array]) -> dict[str, Array]:
        """A checkpoint whose hidden critic was a part of ``rows`` (tests/samples/run-critic-v1).

        The layers that read hidden cards make way for an untrained central critic.
        """
        kept = {name: array for name, array in state.items() if ".hidden_" not in name}
        summary_size = state["policy.summary.weight"].shape[1]
        for name, array in kept.items():
            if name.endswith("summary_value.0.weight") and array.ndim:
                kept[name] = array[:, :summary_size]
        return kept | {name: array for name, array in self.state().items() if ".critic." in name}
