"""Any torch module as a run's network: making it, checking its answers, and storing it."""

import functools
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import nn

from casino_agents.neural.agent import agent_of
from casino_agents.neural.cards import CardNetwork
from casino_agents.neural.deals import DealNetwork
from casino_agents.neural.stored import StoredNetwork, WholeNetwork
from casino_agents.specs import MODULE_FORMAT, import_named
from casino_agents.training.networks.cards import Cards
from casino_agents.training.networks.deals import Deals
from casino_agents.training.networks.rows import MASKED
from casino_agents.training.torch_state import aside
from casino_env import BatchEnv, CasinoError, Encoding
from casino_env._support.arrays import Array
from casino_env._support.checks import cause, shown

__all__: list[str] = []

_TRIAL_GAMES = 3
# Each one's module, and the form in which it plays without torch.
_BUILT_IN: dict[str, tuple[type[nn.Module], type[StoredNetwork]]] = {
    "cards": (Cards, CardNetwork),
    "deals": (Deals, DealNetwork),
}


class CheckedModule(nn.Module):
    """The network that a setting names. Its scores are masked, and its faults are named."""

    def __init__(self, name: str, encoding: Encoding, options: dict[str, Any]) -> None:
        super().__init__()
        self._name, self.encoding, self._options = name, encoding, options
        kind = _BUILT_IN[name][0] if name in _BUILT_IN else import_named(name)
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise CasinoError(f"network {name} is not a class of torch.nn.Module")
        try:
            self.network = kind(encoding, **options)
        except Exception as error:
            reason = str(error) if isinstance(error, CasinoError) else cause(error)
            raise CasinoError(f"cannot make network {name} with {options}: {reason}") from error

    def forward(self, observations: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores, with −1e8 for a masked action, and the values. It takes arrays too."""
        device = next(self.parameters()).device
        observations, masks = (
            torch.as_tensor(each, device=device).to(torch.int8) for each in (observations, masks)
        )
        try:
            answer = self.network(observations, masks)
        except Exception as error:
            raise CasinoError(f"network {self._name} failed: {cause(error)}") from error
        shapes = _shapes(answer)
        if shapes not in ([masks.shape, masks.shape[:1]], [masks.shape, (len(masks), 1)]):
            raise CasinoError(
                f"network {self._name} must give (scores, values), float tensors of shapes"
                f" {tuple(masks.shape)} and ({len(masks)},), not {shown(shapes)}"
            )
        return answer[0].float().masked_fill(masks == 0, MASKED), answer[1].float().reshape(-1)

    def try_out(self) -> None:
        """Refuse a network that cannot learn, or that answers wrongly."""
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise CasinoError(f"network {self._name} has no parameters to learn")
        arguments = self.encoding.__getstate__()
        observations, masks, *_ = BatchEnv(_TRIAL_GAMES, **arguments).reset(0)
        if not all(each.isfinite().all() for each in self(observations, masks)):
            raise CasinoError(f"network {self._name} gives numbers that are not finite")

    def to_network(self, encoding: Encoding) -> StoredNetwork:
        """A copy of the weights, which plays and can be saved."""
        weights = {k: v.detach().cpu().numpy().copy() for k, v in self.network.state_dict().items()}
        if self._name in _BUILT_IN:
            return _BUILT_IN[self._name][1](weights, encoding)
        return ModuleNetwork(weights, encoding, name=self._name, options=self._options)

    def take_up(self, network: StoredNetwork) -> None:
        """Become what ``to_network`` gave."""
        try:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in network.weights.items()})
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
        name, options = str(header["network"]), dict(header["network_options"])
        return cls(arrays, encoding, about, sha256, name, options)

    @functools.cached_property
    def _module(self) -> CheckedModule:
        with aside():
            module = CheckedModule(self.name, self.encoding, self.options)
        module.take_up(self)
        return module.eval()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_module"}

    def action_scores(self, observations: Array, masks: Array) -> Array:
        with torch.no_grad():
            return self._module(observations, masks)[0].numpy()  # type: ignore[no-any-return]


def load_module(path: Any, *, sample: bool | None = None, seed: int | None = None) -> Any:
    """The agent of a user's network, whose class is imported now."""
    network = ModuleNetwork.load(path)
    network._module  # noqa: B018 - so that a class that is gone or changed is found at once
    return agent_of(network, sample=sample, seed=seed)
