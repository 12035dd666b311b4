"""A run's network: the settings that choose it and its start, their checks, and making it."""

import functools
import json
from typing import Any, ClassVar

from casino_agents.networks.registry import NETWORKS
from casino_agents.registry import FACTORY
from casino_agents.training.config import TrainConfig, is_default, rules_of, settings_model
from casino_agents.training.networks.base import trust_batches
from casino_agents.training.networks.modules import CheckedModule, module_class
from casino_agents.training.settings import NONE, SharedSettings, Table, setting
from casino_agents.training.starts import check_fit, network_of, settings_of
from casino_agents.training.torch_state import aside
from casino_env import CasinoError, Encoding
from casino_env.support.checks import one_of, unknown


class NetworkSettings(SharedSettings):
    """The settings of the algorithms that train any network."""

    trains_any_network = True
    agent_settings: ClassVar[tuple[str, ...]] = ("init",)
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {}
    """The algorithm's other defaults, where they depend on its network."""
    needs_values: ClassVar[bool] = False
    """Whether it learns the values of positions, beside the scores of actions."""
    trains_memory: ClassVar[bool] = False
    """Whether it trains recurrent networks."""

    actions: str = setting("menu", "The encoding: menu or steps.")
    history: str = setting(NONE, "How far back the observed moves go: none, deal or round.")
    layout: str = setting("own", "Or family, which a list of rules implies.")
    network: str = setting("rows", "A network's name, or package.module:Class.")
    network_options: Table = setting({}, "The arguments of the network's class.")
    init: str = setting(NONE, "The agent whose network the run starts from.")

    @classmethod
    def implied(cls, settings: dict[str, Any], given: set[str]) -> dict[str, Any]:
        """The defaults that follow from the network, and from the one that it starts from."""
        # A stored config has all of these, so it opens even if its `init` is gone.
        is_whole = given >= {"actions", "history", "network", "network_options", "init"}
        start = {} if is_whole or settings["init"] == NONE else _settings_of_init(settings)
        network = settings["network"]
        if "network" not in given:
            network = start.get("network", network)
        defaults = network_defaults(network) | cls.defaults_by_network.get(network, {})
        if start.get("network") == network:
            defaults |= start
            defaults.pop("learning_rate", None)  # one that suits a new network would undo this one
        if isinstance(settings["rules"], tuple):
            defaults["layout"] = "family"
        return defaults

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        return [] if config.init == NONE else [f"it starts from {config.init}"]


def _settings_of_init(settings: dict[str, Any]) -> dict[str, Any]:
    rules = rules_of(settings)[0]
    return settings_of(network_of(settings["init"], rules, allow_pickle=settings["allow_pickle"]))


def network_defaults(network: str) -> dict[str, Any]:
    """The settings that a network is made for. A user's network implies none."""
    return dict(getattr(NETWORKS.get(network), "made_for", {}))


def check_network(config: TrainConfig) -> None:
    """Refuse settings that do not go together, and a network that answers wrongly."""
    one_of("value of actions", config.actions, ("menu", "steps"))
    one_of("history", config.history, (NONE, "deal", "round"))
    one_of("layout", config.layout, ("own", "family"))
    if isinstance(config.rules, tuple) and config.layout != "family":
        raise CasinoError('a list of rules needs layout = "family"')
    if config.network not in NETWORKS and not FACTORY.fullmatch(config.network):
        error = unknown("network", config.network, NETWORKS)
        raise CasinoError(f"{error}; or give package.module:Class")
    for name in ("menu_size", "lookahead"):
        if config.actions == "steps" and not is_default(config, name):
            raise CasinoError(f'{name} is for actions = "menu"')
    for name, value in network_defaults(config.network).items():
        if getattr(config, name) != value:
            raise CasinoError(
                f'the network {config.network} needs {name} = "{value}", not'
                f' "{getattr(config, name)}": change that, or choose another network'
            )
    model: Any = settings_model(config.algo)
    if is_recurrent(config) and not model.trains_memory:
        raise CasinoError(
            f"network {config.network} has a memory, since it has initial_state, and"
            f" {config.algo} cannot train one: choose ppo or mmd"
        )
    arguments = config.network, config.game_encoding(), json.dumps(_options(config))
    # A user's class may have been defined anew, so only ours are remembered.
    (_try_out_once if config.network in NETWORKS else _try_out)(*arguments)


def _try_out(name: str, encoding: Encoding, options: str) -> None:
    with aside():
        CheckedModule(name, encoding, json.loads(options)).try_out()


_try_out_once = functools.lru_cache(maxsize=256)(_try_out)


def is_recurrent(config: TrainConfig) -> bool:
    return hasattr(module_class(config.network), "initial_state")


def _options(config: TrainConfig) -> dict[str, Any]:
    """The arguments of the network's class."""
    kind = module_class(config.network)
    decided = {name: getattr(config, name) for name in getattr(kind, "options_in_settings", ())}
    if "layers" not in decided and not is_default(config, "layers"):
        raise CasinoError(f"layers is for the network rows: {config.network} takes network_options")
    model: Any = settings_model(config.algo)
    if not model.needs_values:
        decided |= getattr(kind, "options_without_values", {})
    for name in decided.keys() & config.network_options.keys():
        reason = (
            "is a setting of its own" if name in vars(config) else f"is unused by {config.algo}"
        )
        raise CasinoError(f"{name} {reason}, so leave it out of network_options")
    return dict(config.network_options) | decided


def new_module(config: TrainConfig) -> CheckedModule:
    """A config's network, on its device and with the weights of any ``init``."""
    module = CheckedModule(config.network, config.game_encoding(), _options(config))
    trust_batches(module, may_round=True)
    if config.init != NONE:
        network = network_of(config.init, config.all_rules()[0], allow_pickle=config.allow_pickle)
        check_fit(network, network=config.network, actions=config.actions, history=config.history)
        module.take_up(network)
    return module.to(config.device)
