"""A run's network: the settings that choose it and its start, their checks, and making it."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from casino_agents.networks.agents import agent_of
from casino_agents.registry import FACTORY
from casino_agents.training.config import TrainConfig, is_default
from casino_agents.training.networks.checks import trust_batches
from casino_agents.training.networks.modules import NETWORKS, CheckedModule
from casino_agents.training.networks.rows import MoveScorer
from casino_agents.training.settings import NONE, SharedSettings, Table, setting
from casino_agents.training.starts import check_fit, network_of, settings_of
from casino_agents.training.torch_state import aside
from casino_env import CasinoError, Encoding, Rules
from casino_env.support.checks import Array, one_of, unknown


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
        if start.get("network") == network:
            defaults |= start
        return defaults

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


class ModuleScorer(nn.Module):
    """Any network but ``rows``, with the methods of ``MoveScorer``."""

    def __init__(self, module: CheckedModule) -> None:
        super().__init__()
        self.module = module
        self._size = module.encoding.layout.size

    def forward(self, observations: Any, masks: Any = None) -> torch.Tensor:
        """Games × actions. Without ``masks``, each observation must be followed by its own."""
        if masks is None:
            observations, masks = observations[:, : self._size], observations[:, self._size :]
        return self.module(observations, masks)[0]  # type: ignore[no-any-return]

    def agent(self, *, sample: bool = False) -> Any:
        return agent_of(self.module.to_network(self.module.encoding), sample=sample)

    def _take_up(self, network: Any) -> None:
        self.module.take_up(network)

    def _keep_moves(self, observations: Array, masks: Array, actions: Array) -> tuple[Array, Array]:
        return np.concatenate([observations, masks], axis=1, dtype=np.int8), actions

    def _score_moves(self, seen: Array, actions: Array) -> torch.Tensor:
        scores = self(seen)
        return scores.gather(1, torch.as_tensor(actions, device=scores.device)[:, None])[:, 0]  # type: ignore[no-any-return]


Scorer = MoveScorer | ModuleScorer


def new_scorer(config: TrainConfig, encoding: Encoding) -> Scorer:
    """A config's network, as a score for each action."""
    scorer: Scorer
    if scores_rows(config):
        scorer = MoveScorer(encoding, config.layers)
    else:
        scorer = ModuleScorer(CheckedModule(config.network, encoding, config.network_options))
    start(scorer, config)
    return scorer


def explore(
    scorer: Scorer, observations: Array, masks: Array, epsilon: float, rng: np.random.Generator
) -> Array:
    """The best action in each game, or with the chance ``epsilon`` any legal one."""
    with torch.no_grad():
        best = scorer.eval()(observations, masks).argmax(dim=1).cpu().numpy()
    place_among_legal = rng.integers(masks.sum(axis=1))
    drawn = (masks.cumsum(axis=1) > place_among_legal[:, None]).argmax(axis=1)
    return np.asarray(np.where(rng.random(len(best)) < epsilon, drawn, best))
