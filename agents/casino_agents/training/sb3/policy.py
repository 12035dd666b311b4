"""Stable-Baselines3 policies: one that scores each row of the menu, and one for any network."""

import itertools
import math
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor, create_mlp
from torch import nn

from casino_agents.agent import menu_layout
from casino_agents.networks import Network
from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.networks.checks import MASKED
from casino_agents.training.networks.modules import CheckedModule
from casino_agents.training.networks.rows import RowLayers
from casino_agents.training.sb3.spaces import (
    RESHAPED,
    action_count,
    are_normalised,
    encodings_like,
    learned_normalised,
)
from casino_agents.training.starts import network_of
from casino_env import CasinoError, Encoding, Rules
from casino_env.envs.libraries import callers, running_calls
from casino_env.rules.fields import MAX_VALUE, USUAL_BUILD_VALUE
from casino_env.support.checks import integer, listed, one_of, unknown

_ROW_LAYERS = (96, 48)
_SUMMARY_LAYERS = (64,)
_MEETING = 32  # the size of the critic's layer that reads a move and the hidden cards together


# What a plain policy does with these settings, this one cannot: its layers are fixed in kind, so
# that they export to a policy file. Each maps to the value that describes it.
_FIXED: dict[str, Any] = {
    "activation_fn": nn.ReLU,
    "ortho_init": False,
    "features_extractor_class": FlattenExtractor,
    "features_extractor_kwargs": {},
    "share_features_extractor": True,
    "normalize_images": True,
}
_SETTINGS = ("net_arch", "hidden_size", "optimizer_class", "optimizer_kwargs")


class JudgingPolicy(MaskableActorCriticPolicy):
    """A policy that gives Stable-Baselines3 all it asks for from one method, ``_judge``."""

    exploration = 0.0
    """The chance that it takes any legal action, in place of its own, while it trains."""

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions' log-probabilities (games × actions), and the values (games × 1)."""
        raise NotImplementedError

    def _exploring(self, log_odds: torch.Tensor, masks: Any) -> torch.Tensor:
        if not self.exploration:
            return log_odds
        legal = torch.as_tensor(masks, device=log_odds.device).float()
        even = legal / legal.sum(dim=1, keepdim=True)
        mixed = torch.lerp(log_odds.clamp(min=-30).exp(), even, self.exploration)
        return mixed.log() + (1 - legal) * MASKED

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        log_odds = self._exploring(log_odds, action_masks)
        noise: Any = 0.0
        if not deterministic:
            noise = torch.rand_like(log_odds).clamp_(min=1e-20).log_().neg_().log_()
        actions = (log_odds - noise).argmax(dim=1)  # the Gumbel-max trick
        return actions, values, log_odds.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Any, actions: Any, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        entropy = -(log_odds.clamp(min=-30).exp() * log_odds.clamp(min=-30)).sum(dim=1)
        log_odds = self._exploring(log_odds, action_masks)
        return values, log_odds.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._judge(obs, action_masks)[0])

    def predict_values(self, obs: Any, action_masks: Any = None) -> torch.Tensor:
        return self._judge(obs, action_masks)[1]


class ModulePolicy(JudgingPolicy):
    """Any network but ``rows``, for ``SelfPlayPPO``. ``module`` has ``CheckedModule``'s arguments.

    The network is not asked where only one action is legal, as at about half of all ``steps``.
    While playing, the value there is NaN, which ``seat_returns`` passes over.
    """

    def __init__(self, *arguments: Any, module: tuple[Any, ...], **options: Any) -> None:
        self._module_arguments = module
        super().__init__(*arguments, **options)

    def _build(self, lr_schedule: Any) -> None:
        self.module = CheckedModule(*self._module_arguments)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        values = torch.full((len(observations), 1), 0.0 if self.training else math.nan)
        values = values.to(self.device)
        if masks is None:  # as when Stable-Baselines3 works out the returns that are then replaced
            return values, values
        masks = torch.as_tensor(masks, device=self.device).to(torch.int8)
        log_odds = (1.0 - masks) * MASKED
        free = (masks.sum(dim=1) > 1).nonzero()[:, 0]
        if len(free) < 2:  # a network may normalise over its batch
            free = torch.arange(len(masks), device=self.device)
        scores, found = self.module(observations[free], masks[free])
        log_odds = log_odds.index_copy(0, free, scores.log_softmax(dim=1))
        return log_odds, values.index_copy(0, free, found[:, None])

    def to_network(self, encoding: Encoding) -> StoredNetwork:
        return self.module.to_network(encoding)

    def _take_up(self, network: StoredNetwork) -> None:
        self.module.take_up(network)


def _check_settings(settings: dict[str, Any]) -> None:
    """Refuse the settings of a plain policy that this one would not follow."""
    for name, value in settings.items():
        if name not in _FIXED and name not in _SETTINGS:
            raise unknown("setting of MoveScoringPolicy", name, _SETTINGS)
        if name in _FIXED and value is not None and value != _FIXED[name]:
            raise CasinoError(
                f"MoveScoringPolicy cannot follow {name}, since its ReLU layers read the menu's"
                ' rows directly: leave it out, or use "MlpPolicy" or a policy of your own'
            )
    if "lr" in (settings.get("optimizer_kwargs") or {}):
        raise CasinoError("the model's learning_rate sets lr, so leave it out of optimizer_kwargs")


def _is_being_loaded() -> bool:
    """Whether Stable-Baselines3 or ``load_sb3`` is making the policy of a saved model."""
    return any(
        frame.f_code.co_name == "load_sb3"
        or frame.f_globals["__name__"].startswith("stable_baselines3.")
        for frame in running_calls({"load", "load_sb3"})
    )


def _model_normalises() -> bool:
    """Whether the model that is making a policy has learned, or will, from normalised values."""
    for model in callers("_setup_model"):
        if isinstance(model, BaseAlgorithm):
            normaliser = model.get_vec_normalize_env()
            will_learn = normaliser is not None and normaliser.norm_obs
            return will_learn or bool(learned_normalised(vars(model), normaliser))
    return False


def _kind_of_rows(observation_space: Any, action_space: Any) -> tuple[bool, bool]:
    """Whether the rows that end the space have lookahead, and whether they have a primiera."""
    if not isinstance(observation_space, spaces.Box):
        raise CasinoError(
            "MoveScoringPolicy reads the flat observation, not a dict or a tuple:"
            " leave out MaskInObservation, or whichever wrapper made it"
        )
    count = action_count(action_space)
    for lookahead, primiera in itertools.product((True, False), repeat=2):
        layout = menu_layout(lookahead, primiera)
        summary = layout.parts("summary")
        row = layout.parts("rows")
        for top_value in range(USUAL_BUILD_VALUE, MAX_VALUE + 1):
            high = row.high
            high[row["build_value"]] = top_value
            tail = np.concatenate([summary.high, np.tile(high, count)])
            if np.array_equal(observation_space.high[-len(tail) :], tail):
                return lookahead, primiera
    alike = encodings_like(observation_space.shape, count)
    if not alike:
        raise CasinoError(
            f"MoveScoringPolicy finds no menu in observations of shape {observation_space.shape}:"
            f" {RESHAPED}"
        )
    if alike[0].actions == "steps":
        raise CasinoError('MoveScoringPolicy needs an environment made with actions="menu"')
    raise CasinoError(
        "a wrapper has rescaled the observations, but MoveScoringPolicy standardises them itself:"
        " leave the wrapper out"
    )


def _sizes(net_arch: Any) -> tuple[list[int], list[int]]:
    """The hidden layers for the rows, and those for the summary's value."""
    if not isinstance(net_arch, dict):
        net_arch = {"pi": _ROW_LAYERS if net_arch is None else net_arch}
    for key in net_arch:
        one_of("key of net_arch", key, ("pi", "vf"))
    rows = _layer_sizes(net_arch.get("pi", _ROW_LAYERS))
    summary = _layer_sizes(net_arch.get("vf", _SUMMARY_LAYERS))
    return rows, summary


def _layer_sizes(sizes: Any) -> list[int]:
    return [integer("each size in net_arch", size, 1) for size in listed("net_arch", sizes)]


class MoveScoringPolicy(JudgingPolicy, RowLayers):
    """For ``MaskablePPO`` on the ``menu`` encoding. ``net_arch`` lists the hidden layers' sizes.

    Only legal rows go through the network. It gives each a logit and a value, and a position's
    value is that of its summary plus the mean of its moves' values under the policy. The critic
    alone also reads an observation's first ``hidden_size`` values, which may show hidden cards.
    As a dict, ``net_arch`` has ``pi`` for the rows' layers and ``vf`` for the summary's value.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        net_arch: Any = _ROW_LAYERS,
        hidden_size: int = 0,
        _is_normalised: bool = False,
        **arguments: Any,
    ) -> None:
        if "use_sde" in arguments:  # which PPO and A2C pass
            raise CasinoError("MoveScoringPolicy is for MaskablePPO and SelfPlayPPO, which mask")
        if not _is_being_loaded():  # a saved model may hold settings that never took effect
            _check_settings(arguments)
        arguments |= _FIXED
        self._hidden_size = integer("hidden_size", hidden_size, 0)
        self._is_normalised = _is_normalised or _model_normalises()
        rows, summary = _sizes(net_arch)
        layers: Any = rows if summary == list(_SUMMARY_LAYERS) else {"pi": rows, "vf": summary}
        super().__init__(observation_space, action_space, lr_schedule, layers, **arguments)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"hidden_size": self._hidden_size, "_is_normalised": self._is_normalised}
        return super()._get_constructor_parameters() | own

    def start_from(self, source: Any) -> Self:
        """Take the weights of ``"net"``, a run, a policy file or their agent. Give itself.

        The critic is not among them, so it learns anew.
        """
        if self._is_normalised:
            raise CasinoError(
                "a network to start from reads plain observations: leave VecNormalize out, or give"
                " it norm_obs=False"
            )
        (size,) = self.observation_space.shape  # type: ignore[misc]
        alike = encodings_like((size - self._hidden_size,), self._menu_size)
        self._take_up(network_of(source, alike[0].rules if alike else Rules()))
        return self

    def _build(self, lr_schedule: Any) -> None:
        lookahead, primiera = _kind_of_rows(self.observation_space, self.action_space)
        row_sizes, summary_sizes = _sizes(self.net_arch)
        sizes = [*row_sizes, 2]
        self._add_layers(lookahead, primiera, action_count(self.action_space), sizes)
        inputs = self._summary_size + self._hidden_size
        self.summary_value = nn.Sequential(*create_mlp(inputs, 1, summary_sizes))
        if self._hidden_size:
            self.hidden_cards = nn.Linear(self._hidden_size, _MEETING)
            self.hidden_row = nn.Linear(sizes[0], _MEETING, bias=False)
            self.hidden_value = nn.Linear(_MEETING, 1, bias=False)
        with torch.no_grad():  # so that play begins nearly uniform
            self.layers[-1].get_parameter("weight")[0].mul_(0.01)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        summaries, rows = self._split(observations)
        games, places = self._legal(rows, masks)
        summaries = self.standard_summary(summaries)
        context = self.summary(summaries).index_select(0, games)
        features, hidden = self._through(context, rows[games, places])
        logits = hidden.new_full(rows.shape[:2], MASKED).index_put((games, places), hidden[:, 0])
        log_odds = logits.log_softmax(dim=1)
        odds = log_odds.detach()[games, places].exp()
        weighted = odds * hidden[:, 1]
        if self._hidden_size:
            cards = observations[:, : self._hidden_size].float()
            summaries = torch.cat([summaries, cards], dim=1)
            meeting = self.hidden_cards(cards).index_select(0, games) + self.hidden_row(features)
            weighted = weighted + odds * self.hidden_value(meeting.relu_())[:, 0]
        return log_odds, self.summary_value(summaries).index_add(0, games, weighted[:, None])

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        if obs.is_floating_point() and not self._is_normalised:  # set_env may bring a wrapper
            self._is_normalised = are_normalised(obs[0].detach().cpu().numpy())
        return super().forward(obs, deterministic, action_masks)

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        """The scores alone, to save as a policy file and to run without torch."""
        if self._is_normalised:
            raise CasinoError(
                "this policy trained behind VecNormalize, whose statistics a policy file cannot"
                " hold: play it with from_sb3(model, normalize=...), or train with norm_obs=False"
            )
        return super().to_network(encoding, **about)
