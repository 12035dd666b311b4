"""Any torch module as a run's network: making it, checking its answers, and storing it.

docs/networks.md has the protocol that the built-in networks and users' own all follow.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from casino_agents.networks.agents import agent_of
from casino_agents.networks.registry import NETWORKS
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import MODULE_FORMAT, import_named
from casino_agents.training.networks.base import (
    MASKED,
    Diverged,
    ReadsBatches,
    check_finite,
    trust_batches,
)
from casino_agents.training.torch_state import array_of, aside
from casino_env import BatchEnv, CasinoError, Encoding
from casino_env.support.checks import Array, cause, shown

_TRIAL_GAMES = 3


class Turns(NamedTuple):
    """Positions to act in, with no more of each than a network reads."""

    positions: Array
    """Positions × values: the observations, or a part of each."""
    moves: Array
    """The legal actions of all positions × values, of which there may be none."""
    legal: Array
    """Positions × actions, of flags."""

    @classmethod
    def joined(cls, parts: Sequence["Turns"]) -> "Turns":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Judgement(NamedTuple):
    """What a network makes of some ``Turns``, as tensors."""

    scores: torch.Tensor
    """One for each legal action, position by position."""
    games: torch.Tensor
    """The position of each of those."""
    values: torch.Tensor
    states: Any = None
    """A recurrent network's new memories."""


def module_class(name: str) -> Any:
    """The class that a built-in network's name, or ``package.module:Class``, stands for."""
    kind = import_named(NETWORKS[name].module if name in NETWORKS else name)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise CasinoError(f"network {name} is not a class of torch.nn.Module")
    return kind


class CheckedModule(nn.Module, ReadsBatches):
    """The network that a setting names. Its scores are masked, and its faults are named."""

    def __init__(self, name: str, encoding: Encoding, options: dict[str, Any]) -> None:
        super().__init__()
        self.encoding = encoding
        self._name = name
        self._options = options
        self.register_buffer("_on_device", torch.empty(0), persistent=False)
        kind = module_class(name)
        try:
            self.network = kind(encoding, **options)
        except Exception as error:
            reason = str(error) if isinstance(error, CasinoError) else cause(error)
            raise CasinoError(f"cannot make network {name} with {options}: {reason}") from error
        self.is_recurrent = hasattr(self.network, "initial_state")
        self.is_compact = hasattr(self.network, "forward_compact") and not self.is_recurrent
        if self._lazy_tensors():
            self._size_lazy_layers()

    def _lazy_tensors(self) -> list[str]:
        lazy = nn.UninitializedParameter | nn.UninitializedBuffer
        tensors = (*self.network.named_parameters(), *self.network.named_buffers())
        return [name for name, tensor in tensors if isinstance(tensor, lazy)]

    def _size_lazy_layers(self) -> None:
        """Lazy layers get their weights at the first call, and an optimiser needs them before."""
        with torch.no_grad():
            self.eval()._trial()
        self.train()
        if unused := self._lazy_tensors():
            raise CasinoError(
                f"network {self._name} never calls the lazy layer of {unused[0]} when it plays:"
                " give that layer its size, or remove it"
            )

    def _trial(self) -> torch.Tensor:
        """Call each of its methods on a few games. Give the sum of all answers."""
        batch = BatchEnv(_TRIAL_GAMES, **self.encoding.arguments())
        observations, masks, *_ = batch.reset(0)
        judged = self.judge(self.read(observations, masks != 0), self.initial_state(_TRIAL_GAMES))
        total = judged.scores.sum() + judged.values.sum()
        if hasattr(self.network, "central_value"):
            total = total + self.central_value(batch.state()).sum()
        return total

    def try_out(self) -> None:
        """Refuse a network that cannot play, learn or be stored. This changes its gradients."""
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise CasinoError(f"network {self._name} has no parameters to learn")
        with torch.no_grad():
            self.eval()._trial()
        total = self.train()._trial()
        try:
            total.backward()  # type: ignore[no-untyped-call]
        except Exception as error:
            raise CasinoError(f"network {self._name} cannot learn: {cause(error)}") from error
        self.to_network()

    def tensor(self, array: Any) -> torch.Tensor:
        """On the network's device."""
        return torch.as_tensor(array, device=self.get_buffer("_on_device").device)

    @contextlib.contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Diverged:
            raise
        except Exception as error:
            raise CasinoError(f"network {self._name} failed: {cause(error)}") from error

    def initial_state(self, count: int) -> Any:
        """The memories of so many games that have not begun, or ``None`` if it has no memory."""
        if not self.is_recurrent:
            return None
        with self._blamed():
            states = self.network.initial_state(count)
        if not torch.is_tensor(states) or states.shape[:1] != (count,):
            raise CasinoError(
                f"initial_state({count}) of network {self._name} must give one tensor of {count}"
                f" rows, not {shown(_shapes(states))}. Stack an LSTM's hidden and cell states"
                " on the second axis"
            )
        return self.tensor(states)

    def read(self, observations: Array, legal: Array, asked: Array | None = None) -> Turns:
        """A copy of what it needs of some games: those ``asked`` about, by their flags, or all."""
        asked = np.ones(len(legal), np.bool_) if asked is None else asked
        if not self.is_compact:
            return Turns(observations[asked], np.zeros((legal[asked].sum(), 0)), legal[asked])
        with self._blamed():
            positions, moves = self.network.compact(observations, legal & asked[:, None])
        return Turns(positions[asked], moves, legal[asked])

    def judge(self, turns: Turns, states: Any = None) -> Judgement:
        """The scores of the legal actions alone, and the values."""
        places = np.flatnonzero(turns.legal)
        games = self.tensor(places // turns.legal.shape[1])
        if not self.is_compact:
            scores, values, *after = self(turns.positions, turns.legal, states)
            return Judgement(scores.take(self.tensor(places)), games, values, *after)
        inputs = self.tensor(turns.positions), self.tensor(turns.moves), games
        with self._blamed():
            answer = self.network.forward_compact(*inputs)
        scores, values = self._checked(answer, tuple(games.shape), len(turns.legal))
        check_finite(self._name, scores)
        return Judgement(scores, games, values)

    def forward(self, observations: Any, masks: Any, states: Any = None) -> tuple[Any, ...]:
        """Scores (games × actions, with −1e8 where masked), a value for each game, and any states.

        It takes games × values and games × actions, as arrays or tensors.
        """
        observations = self.tensor(observations).to(torch.int8)
        masks = self.tensor(masks).to(torch.int8)
        self._check_batch(observations, masks)
        with self._blamed():
            answer = self.network(observations, masks, *([states] if self.is_recurrent else []))
        scores, *others = self._checked(answer, tuple(masks.shape), len(masks), states)
        scores = scores.masked_fill(masks == 0, MASKED)
        check_finite(self._name, scores)
        if ((scores.detach().amax(dim=1) <= MASKED) & (masks != 0).any(dim=1)).any():
            raise Diverged(
                f"network {self._name} scores every legal action below {MASKED:g}, which stands"
                " for minus infinity"
            )
        return scores, *others

    def _checked(
        self, answer: Any, scores: tuple[int, ...], count: int, states: Any = None
    ) -> list[torch.Tensor]:
        """An answer with ``scores`` of that shape, ``count`` values, and states like ``states``."""
        memory = [] if states is None else [_shapes(states)]
        if _shapes(answer) not in ([scores, (count,), *memory], [scores, (count, 1), *memory]):
            names = "scores, values" if states is None else "scores, values, states"
            shapes = " and ".join(map(str, [scores, (count,), *memory]))
            raise CasinoError(
                f"network {self._name} must give ({names}), float tensors of shapes {shapes},"
                f" not {shown(_shapes(answer))}"
            )
        values = answer[1].float().reshape(-1)
        check_finite(self._name, values)
        return [answer[0].float(), values, *answer[2:]]

    def central_value(self, states: Array) -> torch.Tensor:
        """The network's own value of each of some rows of ``BatchEnv.state()``."""
        with self._blamed():
            values: torch.Tensor = self.network.central_value(self.tensor(states))
        if _shapes(values) not in ((len(states),), (len(states), 1)):
            raise CasinoError(
                f"central_value of network {self._name} must give a float tensor of shape"
                f" ({len(states)},), not {shown(_shapes(values))}"
            )
        check_finite(self._name, values)
        return values.float().reshape(-1)

    def to_network(self) -> StoredNetwork:
        """A copy of the weights, which plays and can be saved."""
        if self._name in NETWORKS and hasattr(self.network, "to_network"):
            return self.network.to_network(self.encoding)  # type: ignore[no-any-return]
        tensors = self.network.state_dict()
        weights = {name: array_of(name, tensor).copy() for name, tensor in tensors.items()}
        if self._name in NETWORKS:
            return NETWORKS[self._name](weights, self.encoding)
        return ModuleNetwork(weights, self.encoding, class_name=self._name, options=self._options)

    def take_up(self, network: StoredNetwork) -> None:
        """Become what ``to_network`` gave."""
        if self._name in NETWORKS and hasattr(self.network, "take_up"):
            self.network.take_up(network)
            return
        tensors = {name: torch.tensor(array) for name, array in network.weights.items()}
        try:
            self.network.load_state_dict(tensors)
        except RuntimeError as error:
            reason = " ".join(str(error).split())
            raise CasinoError(f"the weights do not fit network {self._name}: {reason}") from error


def _shapes(answer: Any) -> Any:
    """What a network gave, with each float tensor as its shape."""
    if isinstance(answer, tuple | list):
        return list(map(_shapes, answer))
    if isinstance(answer, torch.Tensor):
        return tuple(answer.shape) if answer.is_floating_point() else str(answer.dtype)
    return type(answer).__name__


@dataclass(frozen=True, eq=False)
class ModuleNetwork(StoredNetwork):
    """The weights of a user's network. Playing them imports and runs its class."""

    _format = MODULE_FORMAT

    class_name: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def _settings(self) -> dict[str, Any]:
        return {"network": self.class_name, "network_options": self.options}

    _details = _settings

    @classmethod
    def _of_file(cls, arrays: dict[str, Array], header: dict[str, Any], *others: Any) -> Self:
        encoding, about, sha256 = others
        options = dict(header["network_options"])
        return cls(arrays, encoding, about, sha256, str(header["network"]), options)

    @functools.cached_property
    def checked_module(self) -> CheckedModule:
        with aside():
            module = CheckedModule(self.class_name, self.encoding, self.options)
        module.take_up(self)
        trust_batches(module)  # since its agent checks them
        return module.eval()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "checked_module"}

    @property
    def is_recurrent(self) -> bool:
        return self.checked_module.is_recurrent

    @torch.no_grad()
    def legal_scores(self, observations: Array, legal: Array) -> Array:
        turns = self.checked_module.read(observations, legal, np.asarray(legal.any(axis=1)))
        return self.checked_module.judge(turns).scores.numpy()

    @torch.no_grad()
    def initial_state(self, count: int) -> Array:
        return array_of("states", self.checked_module.initial_state(count))

    @torch.no_grad()
    def scores_and_states(self, observations: Array, masks: Array, states: Array) -> list[Array]:
        """Games × actions, and the memories after them."""
        memories = torch.as_tensor(states).to(self.checked_module.initial_state(1))
        scores, _, memories = self.checked_module(observations, masks, memories)
        return [scores.numpy(), array_of("states", memories)]


def load_module(path: Any, *, sample: bool | None = None, seed: int | None = None) -> Any:
    """The agent of a user's network, whose class is imported now."""
    return agent_of(ModuleNetwork.load(path), sample=sample, seed=seed)
