"""The settings that choose a run's network and its start, and which of them go together."""

from typing import Any

from casino_agents.specs import FACTORY
from casino_agents.training.config import NETWORKS, NONE, SHARED, TrainConfig
from casino_agents.training.networks.modules import CheckedModule
from casino_agents.training.starts import check_fit, network_of
from casino_agents.training.torch_state import aside
from casino_env import CasinoError
from casino_env._support.checks import one_of, unknown
from casino_env.envs.settings import Settings

__all__: list[str] = []


def check_network(config: TrainConfig) -> None:
    """Refuse settings that do not go together, and a network that answers wrongly."""
    one_of("value of actions", config.actions, ("menu", "steps"))
    one_of("history", config.history, (NONE, "deal", "round"))
    if config.network not in NETWORKS and not FACTORY.fullmatch(config.network):
        error = unknown("network", config.network, NETWORKS)
        raise CasinoError(f"{error}; or give package.module:Class")
    for name in ("menu_size", "lookahead") if config.actions == "steps" else ():
        if getattr(config, name) != SHARED[name]:
            raise CasinoError(f'{name} is for actions = "menu"')
    if config.network == "rows":
        _check_rows(config)
        return
    if config.layers != SHARED["layers"]:
        raise CasinoError(f"layers is for the network rows: {config.network} takes network_options")
    encoding = Settings.of(**config.env_arguments()).encoding
    with aside():
        CheckedModule(config.network, encoding, config.network_options).try_out()


def _check_rows(config: TrainConfig) -> None:
    if config.actions != "menu" or config.history != NONE:
        raise CasinoError(
            'the network rows reads only the rows of actions = "menu", without history:'
            ' set network to cards, with actions = "steps", or to one of your own'
        )
    if config.network_options:
        raise CasinoError("the network rows takes layers, and no network_options")


def start(module: Any, config: TrainConfig) -> None:
    """Give a module the weights of any ``init``."""
    if config.init != NONE:
        network = network_of(config.init, config.game_rules(), allow_pickle=config.allow_pickle)
        check_fit(network, **{k: getattr(config, k) for k in ("network", "actions", "history")})
        module._take_up(network)
