"""Behaviour cloning: a network learns to make the moves of recorded games."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from casino_agents.training.adam import Adam
from casino_agents.training.config import TrainConfig, check_within, is_default
from casino_agents.training.networks.choice import NetworkSettings, check_network
from casino_agents.training.networks.scorer import Scorer
from casino_agents.training.settings import setting
from casino_agents.training.torch_state import restore_into, state_of
from casino_env import CasinoError, Encoding, Record, States, read_records
from casino_env.support.checks import Array, shown

MAX_BYTES = 2**31
"""Of the observations that it holds."""
_FINGERPRINT = "records_sha256"  # in a checkpoint


class CloneSettings(NetworkSettings):
    records: str = setting("", "The file of games to imitate.")
    player: str = setting("", "If given, only the moves of seats with this name are learned.")
    rollout: int = setting(16_384, "The actions in an update.", (2, 1 << 21))
    minibatch: int = setting(256, "The actions in a gradient step.", (2, 1 << 21))
    learning_rate: float = setting(0.003, "Adam's, which falls linearly to 0.", (1e-12, 1))

    @classmethod
    def input_files(cls, config: TrainConfig) -> list[Path]:
        return [Path(config.records)]

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        return [*super().advantages(config), "it imitates recorded games"]


def _examples(record: Record, encoding: Encoding, player: str) -> Iterator[tuple[Any, ...]]:
    """The observation, the mask and the action at a player's steps, and whether it ends a move."""
    arguments: dict[str, Any] = encoding.arguments() | {"rules": record.rules}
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


def read_examples(config: TrainConfig, encoding: Encoding) -> list[Array]:
    """The four columns of ``_examples``, each with a row for every action in a config's records."""
    found: list[tuple[Array, ...]] = []
    names: set[str] = set()
    for number, record in enumerate(read_records(config.records), 1):
        if record.rules.replace(rounds=encoding.rules.rounds) != encoding.rules:
            raise CasinoError(
                f"game {number} of {config.records} is of {record.rules}, but this run's rules are"
                f" {config.game_rules()}: set rules, players and switches to match"
            )
        names |= set(record.agents or ())
        if record.moves:
            found += _examples(record, encoding, config.player)
        if len(found) * encoding.layout.size > MAX_BYTES:
            raise CasinoError(
                f"{config.records} is too large to hold: give only its first {number - 1:,} games"
            )
    if not found:
        whose = ""
        if config.player:
            whose = f" by {shown(config.player)}, only by {shown(sorted(names))}"
        raise CasinoError(f"{config.records} has no moves{whose}")
    return [np.stack(column) for column in zip(*found, strict=True)]


def _fingerprint(columns: list[Array]) -> Array:
    """A hash of what is learned from, which saving the same games again does not change."""
    digest = hashlib.sha256()
    for column in columns:
        digest.update(column.data)
    return np.frombuffer(digest.digest(), np.uint8)


class CloneLearner:
    """Its ``steps`` count the recorded moves that it has been shown, each as often as it was."""

    settings_model = CloneSettings
    defaults: ClassVar = {"steps": 1_048_576}

    @staticmethod
    def check(config: TrainConfig) -> None:
        if not config.records:
            raise CasinoError("clone needs games to imitate: set records to a file of them")
        for name in ("opponent", "reward"):
            if not is_default(config, name):
                raise CasinoError(f"clone plays no games, so it takes no {name}")
        check_within(config, "minibatch", 2, config.rollout)
        config.game_rules()  # which refuses several games
        check_network(config)

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self._config = config
        self.steps = steps
        encoding = config.game_encoding()
        self._scorer = Scorer(config)
        self._optimiser = Adam(self._scorer.parameters(), config.learning_rate)
        self._examples = read_examples(config, encoding)
        self._fingerprint = _fingerprint(self._examples)
        self._rng = np.random.default_rng(config.seed_at(steps))

    def update(self) -> dict[str, float]:
        """Learn from ``rollout`` actions, drawn at random."""
        config = self._config
        found = []
        rate = config.learning_rate * (1 - self.steps / max(config.steps, 1))
        self._optimiser.param_groups[0]["lr"] = rate
        shape = (config.rollout // config.minibatch, config.minibatch)
        moves = 0
        for batch in self._rng.integers(len(self._examples[0]), size=shape):
            observations, masks, actions, ends_move = (column[batch] for column in self._examples)
            scores = self._scorer.train()(observations, masks)
            wanted = torch.as_tensor(actions, device=scores.device)
            loss = torch.nn.functional.cross_entropy(scores, wanted)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            agrees = scores.argmax(dim=1) == wanted
            found.append((loss.item(), agrees.float().mean().item()))
            moves += int(ends_move.sum())
        self.steps += max(moves, 1)
        loss, agreement = np.mean(found, axis=0)
        return {"learning_rate": rate, "loss": float(loss), "agreement": agreement}

    def agent(self) -> Any:
        return self._scorer.agent(sample=True)

    def state(self) -> dict[str, Array]:
        return state_of(self._scorer, self._optimiser) | {_FINGERPRINT: self._fingerprint}

    def restore(self, state: dict[str, Array]) -> None:
        # The first release stored no fingerprint.
        if not np.array_equal(state.get(_FINGERPRINT, self._fingerprint), self._fingerprint):
            raise CasinoError(
                f"{self._config.records} has changed since this run learned from it: put the"
                " earlier file back, or begin a new run with --init set to this one"
            )
        restore_into(self._scorer, self._optimiser, state)
