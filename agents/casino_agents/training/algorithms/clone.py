"""Behaviour cloning: a network learns to make the moves of recorded games."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from casino_agents.training.config import (
    NETWORK_SETTINGS,
    SHARED,
    TrainConfig,
    check_ranges,
    packaged_defaults,
)
from casino_agents.training.networks.choice import check_network
from casino_agents.training.networks.scorers import new_scorer
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError, Encoding, Record, States, read_records
from casino_env._support.arrays import Array
from casino_env._support.checks import shown
from casino_env.envs.settings import Settings

__all__: list[str] = []

MAX_BYTES = 2**31
"""Of the observations that it holds."""


def _lessons(record: Record, encoding: Encoding, player: str) -> Iterator[tuple[Any, ...]]:
    """The observation, the mask and the action at a player's steps, and whether it ends a move."""
    arguments: dict[str, Any] = encoding.__getstate__() | {"rules": record.rules}
    states = States.from_games(record.start(), max_rounds=len(record.decks) + 1, **arguments)
    for move, seat in zip(record.moves, record.game.movers, strict=True):
        is_wanted = not player or (record.agents and record.agents[seat] == player)
        actions = states.actions_for(0, move) if is_wanted else []
        if not actions:
            states.make([move])
        for number, action in enumerate(actions, 1):
            observations, masks = states.observe()
            yield observations[0], masks[0], action, number == len(actions)
            states.step([action])


def read_lessons(config: TrainConfig, encoding: Encoding) -> list[Array]:
    """The columns of ``_lessons``, for all of a config's records."""
    found: list[tuple[Array, ...]] = []
    names: set[str] = set()
    for number, record in enumerate(read_records(config.records), 1):
        if record.rules.replace(rounds=encoding.rules.rounds) != encoding.rules:
            raise CasinoError(
                f"game {number} of {config.records} is of {record.rules}, but this run's rules are"
                f" {config.game_rules()}: set rules, players and switches to match"
            )
        names |= set(record.agents or ())
        found += _lessons(record, encoding, config.player) if record.moves else ()
        if len(found) * encoding.layout.size > MAX_BYTES:
            raise CasinoError(
                f"{config.records} is too large to hold: give only its first {number - 1:,} games"
            )
    if not found:
        whose = f" by {shown(config.player)}, only by {shown(sorted(names))}" * bool(config.player)
        raise CasinoError(f"{config.records} has no moves{whose}")
    return list(map(np.stack, zip(*found, strict=True)))


class CloneLearner:
    """Its ``steps`` count the recorded moves that it has been shown, each as often as it was."""

    defaults = NETWORK_SETTINGS | packaged_defaults("clone")

    @staticmethod
    def check(config: TrainConfig) -> None:
        if not config.records:
            raise CasinoError("clone needs games to imitate: set records to a file of them")
        for name in ("opponent", "reward"):
            if getattr(config, name) != SHARED[name]:
                raise CasinoError(f"clone plays no games, so it takes no {name}")
        check_ranges(
            config, rollout=(2, 1 << 21), minibatch=(2, config.rollout), learning_rate=(1e-12, 1)
        )
        check_network(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config, self.steps = config, steps
        encoding = Settings.of(**config.env_arguments()).encoding
        self._scorer = new_scorer(config, encoding).to(config.device)
        self._optimiser = torch.optim.Adam(self._scorer.parameters(), config.learning_rate)
        self._lessons = read_lessons(config, encoding)
        self._rng = np.random.default_rng(config.seed_at(steps))

    def update(self) -> dict[str, float]:
        """Learn from ``rollout`` actions, drawn at random."""
        config, found = self._config, []
        rate = config.learning_rate * (1 - self.steps / max(config.steps, 1))
        self._optimiser.param_groups[0]["lr"] = rate
        shape, moves = (config.rollout // config.minibatch, config.minibatch), 0
        for batch in self._rng.integers(len(self._lessons[0]), size=shape):
            observations, masks, actions, ends_move = (column[batch] for column in self._lessons)
            scores = self._scorer.train()(observations, masks)
            wanted = torch.as_tensor(actions, device=scores.device)
            loss = torch.nn.functional.cross_entropy(scores, wanted)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            found.append((loss.item(), (scores.argmax(dim=1) == wanted).float().mean().item()))
            moves += int(ends_move.sum())
        self.steps += max(moves, 1)
        loss, agreement = np.mean(found, axis=0)
        return {"learning_rate": rate, "loss": float(loss), "agreement": agreement}

    def agent(self) -> Any:
        return self._scorer.agent(sample=True)

    def state(self) -> dict[str, Array]:
        return state_of(self._scorer, self._optimiser)

    def restore(self, state: dict[str, Array]) -> None:
        restore_into(self._scorer, self._optimiser, state)
