"""What ``ppo`` and ``mmd`` learn from: the policy, and its rollouts, which are their buffer.

They stand in for Stable-Baselines3's own, and keep only the legal actions of each position.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from casino_agents.training.adam import Adam
from casino_agents.training.config import TrainConfig
from casino_agents.training.critic import CentralCritic
from casino_agents.training.games import TrainingGames
from casino_agents.training.networks.base import log_chances, sums_by_game
from casino_agents.training.networks.modules import CheckedModule, Judgement, Turns
from casino_env import seat_returns
from casino_env.support.checks import Array


class NetworkPolicy(MaskableActorCriticPolicy):
    """Any network, and any central critic, as ``MaskablePPO.train`` uses a policy."""

    exploration = 0.0
    """The chance that it takes any legal action, in place of its own."""

    def __init__(
        self, *arguments: Any, module: CheckedModule, critic: CentralCritic | None, **options: Any
    ) -> None:
        self._parts = module, critic  # torch takes no modules before its own __init__ has run
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Any) -> None:
        self.module, self.critic = self._parts
        is_fused = self.device.type == "cpu"
        self.optimizer: Any = Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=is_fused)

    def parameters(self, recurse: bool = True) -> Iterator[torch.nn.Parameter]:
        """``MaskablePPO`` asks at each minibatch, and the optimiser has them at hand."""
        if recurse and hasattr(self, "optimizer"):
            yield from self.optimizer.param_groups[0]["params"]
        else:
            yield from super().parameters(recurse)

    def judge(self, turns: Turns, hidden: Array, states: Any = None) -> Judgement:
        """The network's judgement. ``hidden`` is what the central critic alone is shown."""
        judged = self.module.judge(turns, states)
        if self.critic is None:
            return judged
        return judged._replace(values=self.critic(self.module, hidden, judged.values))

    def log_chances(self, judged: Judgement) -> tuple[torch.Tensor, torch.Tensor]:
        """Those of each legal action: by the network, and as it plays, with any exploration."""
        own = log_chances(judged.scores, judged.games, len(judged.values))
        if not self.exploration:
            return own, own
        even = 1 / judged.games.bincount()[judged.games]
        return own, torch.lerp(own.exp(), even, self.exploration).log()

    def evaluate_actions(self, obs: Any, actions: Any, action_masks: Any = None) -> Any:
        """The values, the actions' log-chances and the entropies of a minibatch of ``Rollouts``.

        In place of observations it has a function, which gives the judgement and the positions to
        learn from. Its ``actions`` are indexes into that judgement's scores.
        """
        judged, learned = obs()
        own, played = self.log_chances(judged)
        entropy = -sums_by_game(own.exp() * own, judged.games, len(judged.values))
        return judged.values[learned], played.index_select(0, actions), entropy[learned]


class _Step(NamedTuple):
    """One action in every game. The first two hold only the games that were ``asked`` about."""

    turns: Turns
    hidden: Array
    asked: Array
    seats: Array
    choices: Array
    """Each action's place among the legal ones."""
    log_chances: Array
    values: Array
    """NaN where the network was not asked."""
    rewards: Array
    """Games × seats."""
    dones: Array


class Rollout(NamedTuple):
    """Some steps in all games, and what is to be learned from them. Arrays are steps × games."""

    steps: list[_Step]
    known: Array
    """Whether an action can be learned from."""
    values: Array
    log_chances: Array
    advantages: Array
    returns: Array
    moves: int
    """The whole moves that the learner had made by its end, since its games began."""
    start: Any = None
    """For a recurrent network, the memories before it, and the games that were new then."""


def _stacked(steps: list[_Step], name: str) -> Array:
    return np.stack([getattr(step, name) for step in steps])


class Rollouts:
    """Plays rollouts, and gives the minibatches of one. A forced move needs no network.

    The ``actor`` plays. If it is a copy of the policy, it may do so while the policy learns.
    """

    rollout: Rollout
    """The one to learn from."""

    def __init__(
        self, games: TrainingGames, policy: NetworkPolicy, config: TrainConfig, seed: int
    ) -> None:
        self._games = games
        self._policy = policy
        self.actor = policy
        self._config = config
        self._playing_rng, self._learning_rng = np.random.default_rng(seed).spawn(2)

    @property
    def values(self) -> Array:
        """This and ``returns`` give Stable-Baselines3 the explained variance."""
        return np.asarray(self.rollout.values[self.rollout.known])

    @property
    def returns(self) -> Array:
        return np.asarray(self.rollout.returns[self.rollout.known])

    def play(self, watch: Callable[[], None] | None = None) -> Rollout:
        """Take the next steps in all games, calling ``watch`` after each."""
        steps = []
        self.actor.set_training_mode(False)
        with torch.no_grad():
            for _ in range(self._config.rollout):
                steps.append(self._step())
                if watch:
                    watch()
            last_values = self._ask(keeps_memories=False)[-1]
        values = _stacked(steps, "values")
        returns, advantages, known = seat_returns(
            _stacked(steps, "seats"),
            _stacked(steps, "rewards"),
            _stacked(steps, "dones"),
            values,
            last_seats=self._games.seats,
            last_values=last_values,
            gamma=self._config.gamma,
            gae_lambda=self._config.gae_lambda,
        )
        played = _stacked(steps, "log_chances")
        return Rollout(steps, known, values, played, advantages, returns, self._games.moves)

    def _is_asked(self, legal: Array) -> Array:
        asked: Array = np.bincount(np.flatnonzero(legal) // legal.shape[1]) > 1
        return asked if asked.any() else np.ones_like(asked)

    def _judge(self, turns: Turns, hidden: Array, keeps_memories: bool) -> Judgement:
        return self.actor.judge(turns, hidden)

    def _ask(self, keeps_memories: bool = True) -> tuple[Turns, Array, Array, Judgement, Array]:
        """Ask the actor about the games as they stand.

        Give ``turns``, ``hidden`` and ``asked`` as a ``_Step`` has them, then its judgement, and a
        value for each game, which is NaN where it was not asked.
        """
        games = self._games
        critic = self.actor.critic
        asked = self._is_asked(games.legal)
        turns = self.actor.module.read(games.observations, games.legal, asked)
        hidden = critic.read(games.state())[asked] if critic else np.zeros((len(turns.legal), 0))
        judged = self._judge(turns, hidden, keeps_memories)
        values = np.full(len(asked), np.nan, np.float32)
        values[asked] = judged.values.cpu().numpy()
        return turns, hidden, asked, judged, values

    def _step(self) -> _Step:
        games = self._games
        seats = games.seats
        turns, hidden, asked, judged, values = self._ask()
        logs = self.actor.log_chances(judged)[1].cpu().numpy()
        counts = np.bincount(judged.games.cpu().numpy())
        firsts = counts.cumsum() - counts
        # To draw for all positions at once, lay their chances end to end. Each position then
        # covers a stretch of length 1, and a random point in its stretch picks its action.
        ends = np.exp(logs).cumsum(dtype=np.float64)
        lots = ends[firsts + counts - 1] - self._playing_rng.random(len(counts))
        drawn = ends.searchsorted(lots).clip(firsts, firsts + counts - 1)

        actions = games.legal.argmax(axis=1)
        actions[asked] = np.flatnonzero(turns.legal)[drawn] % turns.legal.shape[1]
        choices = np.zeros(len(asked), np.int64)
        choices[asked] = drawn - firsts
        played = np.zeros(len(asked), np.float32)
        played[asked] = logs[drawn]
        return _Step(turns, hidden, asked, seats, choices, played, values, *games.step(actions))

    def _minibatch_count(self, batch_size: int, most: int) -> int:
        """As many as if all steps were learned from."""
        return max(min(math.ceil(self.rollout.known.size / batch_size), most), 1)

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        """Minibatches of actions from anywhere in the rollout."""
        steps = self.rollout.steps
        turns = Turns.joined([step.turns for step in steps])
        hidden = np.concatenate([step.hidden for step in steps])
        places = np.flatnonzero(_stacked(steps, "asked"))  # of the turns, among steps × games
        choices = _stacked(steps, "choices").take(places)
        all_counts = np.bincount(np.flatnonzero(turns.legal) // turns.legal.shape[1])
        all_firsts = all_counts.cumsum() - all_counts
        order = self._learning_rng.permutation(np.flatnonzero(self.rollout.known.take(places)))
        for chosen in np.array_split(order, self._minibatch_count(batch_size, len(order) // 2)):
            counts = all_counts[chosen]
            firsts = counts.cumsum() - counts
            moves = np.arange(counts.sum()) + (all_firsts[chosen] - firsts).repeat(counts)
            picked = Turns(
                turns.positions.take(chosen, axis=0),
                turns.moves.take(moves, axis=0),
                turns.legal.take(chosen, axis=0),
            )

            def judge(picked: Turns = picked, chosen: Array = chosen) -> tuple[Judgement, Any]:
                return self._policy.judge(picked, hidden[chosen]), slice(None)

            yield self._minibatch(judge, firsts + choices[chosen], places[chosen])

    def _minibatch(self, judge: Any, actions: Array, places: Array) -> Any:
        tensor = self._policy.module.tensor
        rollout = self.rollout
        columns = rollout.values, rollout.log_chances, rollout.advantages, rollout.returns
        targets = (tensor(column.take(places)) for column in columns)
        return MaskableRolloutBufferSamples(judge, tensor(actions), *targets, None)  # type: ignore[call-arg]


class RecurrentRollouts(Rollouts):
    """For a network with a memory, which is kept for each game and seat.

    The network is asked at every action. A minibatch is some whole games, which are played through
    again from the memories that they began the rollout with, so that it learns through time.
    """

    _memories: Any = None  # games × seats × the shape of a state

    def play(self, watch: Callable[[], None] | None = None) -> Rollout:
        if self._memories is None:
            self._memories = self._initial(self._config.games).detach()
            self._is_new = np.ones(self._config.games, np.bool_)
        start = self._memories, self._is_new
        return super().play(watch)._replace(start=start)

    def _initial(self, games: int) -> torch.Tensor:
        seats = self._games.seat_count
        states: torch.Tensor = self._policy.module.initial_state(games * seats)
        return states.reshape(games, seats, *states.shape[1:])

    def _advance(
        self, memories: torch.Tensor, is_new: Array, seats: Array, turns: Turns, hidden: Array
    ) -> tuple[Judgement, torch.Tensor]:
        """Judge a turn in each game, by its mover's memory. Give all memories after that too."""
        tensor = self._policy.module.tensor
        if is_new.any():
            renewed = tensor(np.flatnonzero(is_new))
            memories = memories.index_copy(0, renewed, self._initial(len(renewed)))
        movers = tensor(np.arange(len(seats))), tensor(seats)
        judged = self._policy.judge(turns, hidden, memories[movers])
        return judged, memories.index_put(movers, judged.states.to(memories))

    def _is_asked(self, legal: Array) -> Array:
        return np.ones(len(legal), np.bool_)

    def _judge(self, turns: Turns, hidden: Array, keeps_memories: bool) -> Judgement:
        judged, after = self._advance(
            self._memories, self._is_new, self._games.seats, turns, hidden
        )
        if keeps_memories:
            self._memories = after
        return judged

    def _step(self) -> _Step:
        step = super()._step()
        self._is_new = step.dones
        return step

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        steps = self.rollout.steps
        known = self.rollout.known
        order = self._learning_rng.permutation(np.flatnonzero(known.any(axis=0)))
        most = len(order) if known.sum(axis=0)[order].min() > 1 else len(order) // 2
        for games in np.array_split(order, self._minibatch_count(batch_size, most)):
            places = (np.arange(len(steps))[:, None] * known.shape[1] + games).ravel()
            counts = np.concatenate([step.turns.legal[games].sum(axis=1) for step in steps])
            actions = counts.cumsum() - counts + _stacked(steps, "choices").take(places)
            learned = np.flatnonzero(known.take(places))

            def judge(games: Array = games, learned: Array = learned) -> tuple[Judgement, Any]:
                return self._replay(games), self._policy.module.tensor(learned)

            yield self._minibatch(judge, actions[learned], places[learned])

    def _replay(self, games: Array) -> Judgement:
        """One judgement of all steps of some games, step by step."""
        memories, is_new = self.rollout.start
        memories = memories[self._policy.module.tensor(games)]
        parts = []
        for number, step in enumerate(self.rollout.steps):
            turns = Turns(
                step.turns.positions[games], step.turns.moves[:0], step.turns.legal[games]
            )
            judged, memories = self._advance(
                memories, is_new[games], step.seats[games], turns, step.hidden[games]
            )
            parts.append((judged.scores, judged.games + number * len(games), judged.values))
            is_new = step.dones
        return Judgement(*map(torch.cat, zip(*parts, strict=True)))
