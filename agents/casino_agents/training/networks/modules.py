"""Any torch module as a run's network: making it, checking its answers, and storing it."""

import functools
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import nn

from casino_agents.networks.agents import agent_of
from casino_agents.networks.storage import StoredNetwork, WholeNetwork
from casino_agents.registry import MODULE_FORMAT, import_named
from casino_agents.training.networks.cards import Cards
from casino_agents.training.networks.checks import (
    MASKED,
    Diverged,
    ReadsBatches,
    check_finite,
    trust_batches,
)
from casino_agents.training.networks.deals import Deals
from casino_agents.training.networks.rows import MoveScorer
from casino_agents.training.torch_state import array_of, aside
from casino_env import BatchEnv, CasinoError, Encoding
from casino_env.support.checks import Array, cause, shown

NETWORKS: dict[str, Any] = {"rows": MoveScorer, "cards": Cards, "deals": Deals}
"""Each class says which settings it is ``made_for``. With ``stored_as`` it plays without torch."""
_TRIAL_GAMES = 3


class CheckedModule(nn.Module, ReadsBatches):
    """The network that a setting names. Its scores are masked, and its faults are named."""

    def __init__(self, name: str, encoding: Encoding, options: dict[str, Any]) -> None:
        super().__init__()
        self.encoding = encoding
        self._name = name
        self._options = options
        kind = NETWORKS.get(name) or import_named(name)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise CasinoError(f"network {name} is not a class of torch.nn.Module")
        try:
            self.network = kind(encoding, **options)
        except Exception as error:
            reason = str(error) if isinstance(error, CasinoError) else cause(error)
            raise CasinoError(f"cannot make network {name} with {options}: {reason}") from error
        if next(self.parameters(), None) is None:
            raise CasinoError(f"network {name} has no parameters to learn")
        if self._lazy_tensors():
            self._size_lazy_layers()

    def _lazy_tensors(self) -> list[str]:
        lazy = nn.UninitializedParameter | nn.UninitializedBuffer
        tensors = (*self.network.named_parameters(), *self.network.named_buffers())
        return [name for name, tensor in tensors if isinstance(tensor, lazy)]

    def _size_lazy_layers(self) -> None:
        """Lazy layers get their weights at the first call, and an optimiser needs them before."""
        with torch.no_grad():
            self.eval()(*self._trial_batch())
        self.train()
        if unused := self._lazy_tensors():
            raise CasinoError(
                f"network {self._name} never calls the lazy layer of {unused[0]} when it plays:"
                " give that layer its size, or remove it"
            )

    def _trial_batch(self) -> tuple[Array, Array]:
        first = BatchEnv(_TRIAL_GAMES, **self.encoding.__getstate__()).reset(0)
        return first.observation, first.action_mask

    def forward(self, observations: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores, games × actions, with −1e8 where masked; and a value for each game.

        It takes games × values and games × actions, as arrays or tensors.
        """
        device = next(self.parameters()).device
        observations = torch.as_tensor(observations, device=device).to(torch.int8)
        masks = torch.as_tensor(masks, device=device).to(torch.int8)
        self._check_batch(observations, masks)
        try:
            answer = self.network(observations, masks)
        except Diverged:
            raise
        except Exception as error:
            raise CasinoError(f"network {self._name} failed: {cause(error)}") from error
        shapes = _shapes(answer)
        if shapes not in ([masks.shape, masks.shape[:1]], [masks.shape, (len(masks), 1)]):
            raise CasinoError(
                f"network {self._name} must give (scores, values), float tensors of shapes"
                f" {tuple(masks.shape)} and ({len(masks)},), not {shown(shapes)}"
            )
        scores = answer[0].float().masked_fill(masks == 0, MASKED)
        values = answer[1].float().reshape(-1)
        check_finite(self._name, scores)
        check_finite(self._name, values)
        if ((scores.detach().amax(dim=1) <= MASKED) & (masks != 0).any(dim=1)).any():
            raise Diverged(
                f"network {self._name} scores every legal action below {MASKED:g}, which stands"
                " for minus infinity"
            )
        return scores, values

    def try_out(self) -> None:
        """Refuse a network that cannot play, learn or be stored. This changes its gradients."""
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise CasinoError(f"network {self._name} has no parameters to learn")
        batch = self._trial_batch()
        with torch.no_grad():
            self.eval()(*batch)
        scores, values = self.train()(*batch)
        try:
            (scores.sum() + values.sum()).backward()
        except Exception as error:
            raise CasinoError(f"network {self._name} cannot learn: {cause(error)}") from error
        self.to_network(self.encoding)

    def to_network(self, encoding: Encoding) -> StoredNetwork:
        """A copy of the weights, which plays and can be saved."""
        tensors = self.network.state_dict()
        weights = {name: array_of(name, tensor).copy() for name, tensor in tensors.items()}
        if self._name in NETWORKS:
            return NETWORKS[self._name].stored_as(weights, encoding)  # type: ignore[no-any-return]
        return ModuleNetwork(weights, encoding, name=self._name, options=self._options)

    def take_up(self, network: StoredNetwork) -> None:
        """Become what ``to_network`` gave."""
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
class ModuleNetwork(WholeNetwork):
    """The weights of a user's network. Playing them imports and runs its class."""

    _format = MODULE_FORMAT

    name: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def _settings(self) -> dict[str, Any]:
        return {"network": self.name, "network_options": self.options}

    _details = _settings

    @classmethod
    def _of_file(cls, arrays: dict[str, Array], header: dict[str, Any], *others: Any) -> Self:
        encoding, about, sha256 = others
        name = str(header["network"])
        options = dict(header["network_options"])
        return cls(arrays, encoding, about, sha256, name, options)

    @functools.cached_property
    def _module(self) -> CheckedModule:
        with aside():
            module = CheckedModule(self.name, self.encoding, self.options)
        module.take_up(self)
        trust_batches(module)  # since `action_scores` checks them
        return module.eval()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_module"}

    def _action_scores(self, observations: Array, masks: Array) -> Array:
        with torch.no_grad():
            return self._module(observations, masks)[0].numpy()  # type: ignore[no-any-return]


def load_module(path: Any, *, sample: bool | None = None, seed: int | None = None) -> Any:
    """The agent of a user's network, whose class is imported now."""
    network = ModuleNetwork.load(path)
    network._module  # noqa: B018 - so that a class that is gone or changed is found at once
    return agent_of(network, sample=sample, seed=seed)
