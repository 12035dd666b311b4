"""Expert iteration: a search tries the policy's moves out, and the network learns what it found.

The method is Anthony, Tian and Barber's (arXiv 1705.08439).

The network's scores are fitted to the margins that the search found, over ``temperature``. So the
next policy is the softmax of the last one's action values. ``expert_targets.py`` has the search.
"""

import math
from collections import deque
from typing import Any, ClassVar

import numpy as np
import torch

from casino_agents.training.algorithms.expert_targets import Targets, TargetSearch
from casino_agents.training.config import TrainConfig, is_default
from casino_agents.training.networks.choice import NetworkSettings, check_network
from casino_agents.training.networks.deals import Deals
from casino_agents.training.networks.scorer import Scorer
from casino_agents.training.settings import SharedSettings, setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError, States
from casino_env.support.checks import Array

_AT_ONCE = 1024  # positions. With more, the network's layers no longer fit the processor's cache
_GOING_ON = 0.5  # the chance that a match gets a next round, so that half of all rounds are first
_WARMING_UP = 3  # updates, over which the learning rate rises
_WEIGHT_DECAY = 0.01


class ExpertSettings(NetworkSettings):
    needs_values: ClassVar[bool] = True

    games: int = setting(128, "The rounds in an update.", (1, 4096))
    minibatch: int = setting(512, "The searched positions in a gradient step.", (2, 1 << 16))
    learning_rate: float = setting(0.003, "AdamW's, at its highest.", (1e-12, 1))
    temperature: float = setting(0.05, "Of the softmax that picks moves, in points.", (1e-3, 10))
    doubt: float = setting(0.7, "The temperature for picking moves to search.", (1e-3, 100))
    breadth: int = setting(4, "The most moves that are played out at a turn.", (2, 32))
    side_lines: float = setting(1.0, "A game's playouts that go on for another deal.", (0, 8))
    memory: int = setting(16, "The updates whose endings are kept, at 4 kB each.", (1, 1024))
    reviews: int = setting(1, "How often each ending is learned.", (1, 64))


class _AnyNetwork:
    """The two methods that ``Deals`` has for this learner, for a network with ``forward`` alone."""

    def __init__(self, module: torch.nn.Module) -> None:
        self._module = module

    def move_scores(self, observations: Array, masks: Array, hidden: Array | None = None) -> Any:
        scores = self._module(observations, masks)[0]
        return scores, scores.new_zeros(())

    def deal_values(self, observations: Array, masks: Array, hidden: Array | None = None) -> Any:
        return self._module(observations, masks)[1]


class ExpertLearner:
    """Its ``steps`` count the moves of the real games, and not those of the search."""

    settings_model = ExpertSettings
    defaults: ClassVar = {
        "network": "deals",
        "history": "deal",
        "episode": "match",
        "steps": 245_760,
    }

    @staticmethod
    def check(config: TrainConfig) -> None:
        for name in ("players", "opponent", "reward"):
            if not is_default(config, name):
                raise CasinoError(f"expert needs {name} = {SharedSettings.defaults()[name]}")
        if config.actions != "menu":
            raise CasinoError('expert searches whole moves, so it needs actions = "menu"')
        rules = config.game_rules()
        if (len(rules.deck) - rules.table_size) % rules.players:
            raise CasinoError(
                f"expert solves the final deal with all cards known, but {len(rules.deck)} cards"
                f" with {rules.table_size} on the table leave one undealt: change deck or"
                " table_size by one card, or train with ppo"
            )
        check_network(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config = config
        self.steps = steps
        self._scorer = Scorer(config)
        module: Any = self._scorer.module
        self._network = module.network if isinstance(module.network, Deals) else _AnyNetwork(module)
        self._optimiser = torch.optim.AdamW(
            module.parameters(), config.learning_rate, (0.9, 0.99), weight_decay=_WEIGHT_DECAY
        )
        self._rng = np.random.default_rng(config.seed_at(steps))
        self._matches: list[States] = []
        self._endings: deque[Targets] = deque(maxlen=config.memory)

    def update(self) -> dict[str, float]:
        """Play a round in each game, and learn from it."""
        config = self._config
        rules = config.game_rules()
        moves = config.games * (len(rules.deck) - rules.table_size)
        falling = 1 - self.steps / max(config.steps, 1)
        rising = (self.steps / moves + 1) / _WARMING_UP
        rate = config.learning_rate * min(falling, rising)
        self._optimiser.param_groups[0]["lr"] = rate
        self.steps += moves
        return {"learning_rate": rate} | self._learn(self._play())

    def _play(self) -> TargetSearch:
        config = self._config
        new = config.games - sum(map(len, self._matches))
        if new:
            seeds = self._rng.integers(2**63, size=new, dtype=np.uint64)
            self._matches.append(States.from_seeds(seeds, **config.env_arguments()))
        search = TargetSearch(self._points, self._values, config, self._rng)
        self._scorer.eval()
        with torch.no_grad():
            states = search.play_round(States.concatenate(self._matches))
        goes_on = ~states.done & (self._rng.random(len(states)) < _GOING_ON)
        self._matches = [states[goes_on]] if goes_on.any() else []
        return search

    def _points(self, observations: Array, masks: Array) -> Array:
        """Positions × actions: the scores in points, with −inf for a masked action."""
        parts = (slice(first, first + _AT_ONCE) for first in range(0, len(masks), _AT_ONCE))
        scores = torch.cat(
            [self._network.move_scores(observations[at], masks[at])[0] for at in parts]
        )
        return np.where(masks, self._config.temperature * scores.cpu().numpy(), -np.inf)

    def _values(self, observations: Array, masks: Array) -> Array:
        return np.asarray(self._network.deal_values(observations, masks).cpu())

    def _learn(self, search: TargetSearch) -> dict[str, float]:
        """Each noisy target is learned once. Endings are exact, so old ones serve again."""
        deals = Targets.joined(search.deals)
        endings = Targets.joined(search.endings)
        values = Targets.joined(search.values)
        metrics: dict[str, list[float]] = {}
        if len(endings.margins):
            self._endings.append(endings)
            metrics["ending_regret"] = [self._regret(endings)]
        positions = max(len(deals.margins), len(endings.margins))
        parts = max(round(positions / self._config.minibatch), 1)
        deal_batches = deals.split(parts, self._rng)
        value_batches = values.split(parts, self._rng)
        self._scorer.train()
        for deal, value in zip(deal_batches, value_batches, strict=True):
            ending = self._replayed(endings, parts)
            losses = {}
            # A batch norm needs two positions.
            if len(deal.margins) > 1:
                losses["deal_loss"] = self._deal_loss(deal)
            if len(ending.margins) > 1:
                losses["ending_loss"] = self._ending_loss(ending)
            if len(value.margins) > 1:
                losses["value_loss"] = self._value_loss(value)
            if losses:
                self._optimiser.zero_grad()
                torch.stack(list(losses.values())).sum().backward()  # type: ignore[no-untyped-call]
                self._optimiser.step()
            for name, loss in losses.items():
                metrics.setdefault(name, []).append(loss.item())
        return {name: float(np.mean(found)) for name, found in metrics.items()}

    def _replayed(self, new: Targets, parts: int) -> Targets:
        """Remembered endings: ``reviews`` times as many as a part of the ``new`` ones."""
        if not len(new.margins):
            return new
        size = math.ceil(len(new.margins) / parts)
        chosen = self._rng.integers(len(self._endings), size=self._config.reviews)
        batches = (self._endings[index] for index in chosen)
        return Targets.joined(
            [old.picked(self._rng.integers(len(old.margins), size=size)) for old in batches]
        )

    def _regret(self, endings: Targets) -> float:
        """The points that the network's favourite move loses, in the mean."""
        with torch.no_grad():
            chosen = self._points(endings.observations, endings.masks).argmax(axis=1)
        made = endings.margins[np.arange(len(chosen)), chosen]
        return float(np.mean(np.nanmax(endings.margins, axis=1) - made))

    def _deal_loss(self, targets: Targets) -> torch.Tensor:
        scores, side_loss = self._network.move_scores(
            targets.observations, targets.masks, targets.hidden
        )
        return self._margin_loss(scores, targets.margins, ~np.isnan(targets.margins)) + side_loss

    def _ending_loss(self, targets: Targets) -> torch.Tensor:
        """All moves were solved. A bad move counts less if the network already finds it bad."""
        scores, _ = self._network.move_scores(targets.observations, targets.masks)
        points = self._config.temperature * scores.detach().cpu().numpy()
        believed_gaps = points - np.nanmax(points, axis=1, keepdims=True)
        true_gaps = targets.margins - np.nanmax(targets.margins, axis=1, keepdims=True)
        weights = np.nan_to_num(np.exp(np.maximum(believed_gaps, true_gaps) / self._config.doubt))
        return self._margin_loss(scores, targets.margins, weights)

    def _margin_loss(self, scores: torch.Tensor, margins: Array, weighed: Array) -> torch.Tensor:
        """The squared errors, less what all moves of a position share, which changes no choice.

        All arguments are positions × actions.
        """
        wanted = torch.as_tensor(np.nan_to_num(margins)).to(scores)
        weights = torch.as_tensor(weighed).to(scores)
        errors = (self._config.temperature * scores - wanted).masked_fill(weights == 0, 0)
        shared = (weights * errors).sum(dim=1, keepdim=True) / weights.sum(dim=1, keepdim=True)
        return (weights * (errors - shared).square()).sum(dim=1).mean()  # type: ignore[no-any-return]

    def _value_loss(self, targets: Targets) -> torch.Tensor:
        values = self._network.deal_values(targets.observations, targets.masks, targets.hidden)
        return torch.nn.functional.mse_loss(values, torch.as_tensor(targets.margins).to(values))

    def agent(self) -> Any:
        return self._scorer.agent(sample=True)

    def state(self) -> dict[str, Array]:
        return state_of(self._scorer, self._optimiser)

    def restore(self, state: dict[str, Array]) -> None:
        restore_into(self._scorer, self._optimiser, state)
