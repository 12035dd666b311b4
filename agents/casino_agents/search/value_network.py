"""The value networks: the points that each side can expect of a round, between two of its deals."""

import functools
import hashlib
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from casino_agents.networks import shipped
from casino_agents.networks.operations import NUMPY, Operations
from casino_agents.networks.storage import DAMAGE, read_file, with_header
from casino_agents.search.kernels.value_inputs import describe_deals
from casino_env import CasinoError, Rules, States
from casino_env.rules.scoring import MAJORITIES
from casino_env.support.checks import Array
from casino_env.support.files import PathLike, write_file

FORMAT = "casino-value"
FORMAT_VERSION = 1
WEIGHTS = shipped.WEIGHTS / "values"
# Other switches only make a network less exact. With these changed, it would be wrong.
_ESSENTIAL = (
    *("players", "sides", "deck", "hand_values", "table_values", "lowest_wins"),
    *("card_points", "majority_suit", *(majority.points_field for majority in MAJORITIES)),
)


def forward(weights: dict[str, Any], inputs: Any, do: Operations) -> Any:
    """Positions × outputs, through layers with ReLUs between."""
    for layer in range(len(weights) // 2):
        inputs = do.relu(inputs) if layer else inputs
        inputs = do.linear(inputs, weights[f"{layer}.weight"], weights[f"{layer}.bias"])
    return inputs


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """From ``describe_deals``, it gives each side's points still to come, from the leader's on."""

    rules: Rules
    weights: dict[str, Array]
    about: dict[str, Any]
    sha256: str = ""

    def expected_points(self, states: States) -> Array:
        """Games × sides, from the leader's on: the points of the whole round."""
        inputs, held = describe_deals(states)
        return np.asarray(held + forward(self.weights, inputs, NUMPY))

    def save(self, path: PathLike) -> None:
        header = {"format": FORMAT, "version": FORMAT_VERSION, "rules": self.rules.to_dict()}
        write_file(path, with_header(self.weights, header | {"about": self.about}))

    @classmethod
    def load(cls, path: PathLike) -> "ValueNetwork":
        try:
            file = read_file(path)
            rules = Rules.from_dict(file.header["rules"])
            return cls(rules, file.arrays, file.header["about"], file.sha256)
        except DAMAGE as error:
            raise CasinoError(f"{error}: install casino-env again") from error


@functools.cache
def _shipped() -> tuple[ValueNetwork, ...]:
    return tuple(map(ValueNetwork.load, sorted(WEIGHTS.glob("*.safetensors"))))


def shipped_hash() -> str:
    """The hash of all their files."""
    return hashlib.sha256("".join(each.sha256 for each in _shipped()).encode()).hexdigest()


@functools.lru_cache(maxsize=256)
def value_network(rules: Rules) -> ValueNetwork | None:
    """The shipped one that fits some rules best, if any has their players, cards and points."""
    names = [field.name for field in fields(Rules)]

    def likeness(network: ValueNetwork) -> int:
        return sum(getattr(network.rules, name) == getattr(rules, name) for name in names)

    fitting = (
        network
        for network in _shipped()
        if all(getattr(network.rules, name) == getattr(rules, name) for name in _ESSENTIAL)
    )
    return max(fitting, key=likeness, default=None)


def require_value_network(rules: Rules) -> ValueNetwork:
    network = value_network(rules)
    if network is None:
        raise CasinoError(
            f"no value network fits {rules}: each was made for the players, the cards, the values"
            " and the points of a preset"
        )
    return network
