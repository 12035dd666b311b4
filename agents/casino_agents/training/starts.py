"""Finding the network that another is to start from."""

import os
from typing import Any

from casino_agents.networks import ShippedAgent
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import load
from casino_env import CasinoError, Rules
from casino_env.support.checks import shown


def network_of(source: Any, rules: Rules, *, allow_pickle: bool = False) -> StoredNetwork:
    """The network with which a spec's agent, or an agent, plays some rules."""
    is_spec = isinstance(source, str | os.PathLike)
    agent = load(source, allow_pickle=allow_pickle) if is_spec else source
    if isinstance(agent, ShippedAgent):
        return agent.network_for(rules)
    network = getattr(agent, "network", agent)
    if not isinstance(network, StoredNetwork):
        raise CasinoError(
            f"{shown(source)} has no network to start from, as net, a run or a policy file has"
        )
    return network


def settings_of(network: StoredNetwork) -> dict[str, Any]:
    """The settings of training that make a network like it."""
    encoding = network.encoding
    return network._settings() | {
        "actions": encoding.actions,
        "history": encoding.history or "none",
        "layout": encoding.arguments()["layout"],
        "menu_size": encoding.menu_size,
        "lookahead": encoding.lookahead,
    }


def check_fit(network_found: StoredNetwork, /, **wanted: Any) -> None:
    """Refuse a network whose settings are not those ``wanted``."""
    found = settings_of(network_found)
    for name, value in wanted.items():
        if found.get(name, value) != value:
            raise CasinoError(
                f"the network to start from has {name} = {shown(found[name])}, not {shown(value)}"
            )
