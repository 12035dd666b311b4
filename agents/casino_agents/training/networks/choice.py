"""The settings that choose a run's network and its start, and which of them go together."""

from typing import Any, ClassVar

from casino_agents.registry import FACTORY
from casino_agents.training.config import TrainConfig, is_default
from casino_agents.training.networks.checks import trust_batches
from casino_agents.training.networks.modules import NETWORKS, CheckedModule
from casino_agents.training.settings import NONE, SharedSettings, Table, setting
from casino_agents.training.starts import check_fit, network_of, settings_of
from casino_agents.training.torch_state import aside
from casino_env import CasinoError, Rules
from casino_env.support.checks import one_of, unknown


class NetworkSettings(SharedSettings):
    """The settings of the algorithms that train any network."""

    trains_any_network = True
    agent_settings: ClassVar[tuple[str, ...]] = ("init",)
    defaults_by_network: ClassVar[dict[str, dict[str, Any]]] = {}
    """The algorithm's other defaults, where they depend on its network."""

    actions: str = setting("menu", "The encoding: menu or steps.")
    history: str = setting(NONE, "How far back the observed moves go: none, deal or round.")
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
        return defaults | start if start.get("network") == network else defaults

    @classmethod
    def advantages(cls, config: TrainConfig) -> list[str]:
        return [] if config.init == NONE else [f"it starts from {config.init}"]


def _settings_of_init(settings: dict[str, Any]) -> dict[str, Any]:
    rules = Rules.preset(settings["rules"], players=settings["players"], **settings["switches"])
    return settings_of(network_of(settings["init"], rules, allow_pickle=settings["allow_pickle"]))


def network_defaults(network: str) -> dict[str, Any]:
    """The settings that a network is made for. A user's network implies none."""
    return dict(getattr(NETWORKS.get(network), "made_for", {}))


def scores_rows(config: TrainConfig) -> bool:
    """Whether the network scores each row of the menu alone, and so gives no position's value."""
    return getattr(NETWORKS.get(config.network), "scores_rows", False)


def check_network(config: TrainConfig) -> None:
    """Refuse settings that do not go together, and a network that answers wrongly."""
    one_of("value of actions", config.actions, ("menu", "steps"))
    one_of("history", config.history, (NONE, "deal", "round"))
    if config.network not in NETWORKS and not FACTORY.fullmatch(config.network):
        error = unknown("network", config.network, NETWORKS)
        raise CasinoError(f"{error}; or give package.module:Class")
    for name in ("menu_size", "lookahead"):
        if config.actions == "steps" and not is_default(config, name):
            raise CasinoError(f'{name} is for actions = "menu"')
    if scores_rows(config):
        _check_rows(config)
        return
    if not is_default(config, "layers"):
        raise CasinoError(f"layers is for the network rows: {config.network} takes network_options")
    with aside():
        CheckedModule(config.network, config.game_encoding(), config.network_options).try_out()


def _check_rows(config: TrainConfig) -> None:
    if config.actions != "menu" or config.history != NONE:
        raise CasinoError(
            'the network rows reads only the rows of actions = "menu", without history:'
            ' set network to cards, with actions = "steps", or to one of your own'
        )
    if config.network_options:
        raise CasinoError("the network rows takes layers, and no network_options")


def start(module: Any, config: TrainConfig) -> None:
    """Ready a module for the run's games, with the weights of any ``init``."""
    trust_batches(module)
    if config.init != NONE:
        network = network_of(config.init, config.game_rules(), allow_pickle=config.allow_pickle)
        check_fit(network, network=config.network, actions=config.actions, history=config.history)
        module._take_up(network)
