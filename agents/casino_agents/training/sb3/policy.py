"""A Stable-Baselines3 policy that scores each row of the menu."""

import itertools
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from casino_agents.networks import Network
from casino_agents.observations.menus import menu_layout
from casino_agents.training.networks.base import trust_batches
from casino_agents.training.networks.rows import Rows, checked_sizes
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
from casino_env.support.checks import one_of, unknown

_ROW_LAYERS = (96, 48)
_SUMMARY_LAYERS = (64,)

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
_SETTINGS = ("net_arch", "optimizer_class", "optimizer_kwargs")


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


def _encoding_with_rows_of(observation_space: Any, action_space: Any) -> Encoding:
    """An encoding whose summary and rows are those that end the space."""
    if not isinstance(observation_space, spaces.Box):
        raise CasinoError(
            "MoveScoringPolicy reads the flat observation, not a dict or a tuple:"
            " leave out MaskInObservation, or whichever wrapper made it"
        )
    count = action_count(action_space)
    alike = encodings_like(observation_space.shape, count)
    for encoding in alike:
        is_menu = encoding.is_family and encoding.actions == "menu"
        if is_menu and np.array_equal(observation_space.high, encoding.layout.high):
            return encoding
    for lookahead, primiera in itertools.product((True, False), repeat=2):
        layout = menu_layout(lookahead, primiera)
        summary = layout.parts("summary")
        row = layout.parts("rows")
        for top_value in range(USUAL_BUILD_VALUE, MAX_VALUE + 1):
            high = row.high
            high[row["build_value"]] = top_value
            tail = np.concatenate([summary.high, np.tile(high, count)])
            if np.array_equal(observation_space.high[-len(tail) :], tail):
                rules = Rules(primiera_points=int(primiera), hand_size=1)
                return Encoding(rules, "menu", menu_size=count, lookahead=lookahead)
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
    rows = checked_sizes("net_arch", net_arch.get("pi", _ROW_LAYERS))
    summary = checked_sizes("net_arch", net_arch.get("vf", _SUMMARY_LAYERS))
    return rows, summary


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """The network ``rows``, for ``MaskablePPO`` on the ``menu`` encoding.

    ``net_arch`` lists the hidden layers' sizes. As a dict, it has ``pi`` for the rows' layers and
    ``vf`` for the summary's value.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        net_arch: Any = _ROW_LAYERS,
        _is_normalised: bool = False,
        **arguments: Any,
    ) -> None:
        if "use_sde" in arguments:  # which PPO and A2C pass
            raise CasinoError("MoveScoringPolicy is for MaskablePPO and SelfPlayPPO, which mask")
        if not _is_being_loaded():  # a saved model may hold settings that never took effect
            _check_settings(arguments)
        arguments |= _FIXED
        arguments.pop("hidden_size", None)  # a saved policy may have it, as 0
        self._is_normalised = _is_normalised or _model_normalises()
        rows, summary = _sizes(net_arch)
        layers: Any = rows if summary == list(_SUMMARY_LAYERS) else {"pi": rows, "vf": summary}
        super().__init__(observation_space, action_space, lr_schedule, layers, **arguments)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"_is_normalised": self._is_normalised}

    def load_state_dict(self, state_dict: Any, *arguments: Any, **options: Any) -> Any:
        """Some saved models name the layers without ``rows.`` (tests/samples/sb3-model-v1.zip)."""
        named = {f"rows.{name.removeprefix('rows.')}": each for name, each in state_dict.items()}
        is_rows = named.keys() == self.state_dict().keys()
        return super().load_state_dict(named if is_rows else state_dict, *arguments, **options)

    def start_from(self, source: Any) -> Self:
        """Take the weights of ``"net"``, a run, a policy file or their agent. Give itself.

        The critic is not among them, so it learns anew.
        """
        if self._is_normalised:
            raise CasinoError(
                "a network to start from reads plain observations: leave VecNormalize out, or give"
                " it norm_obs=False"
            )
        alike = encodings_like(self.observation_space.shape, self.rows.encoding.menu_size)
        self.rows.take_up(network_of(source, alike[0].rules if alike else Rules()))
        return self

    def _build(self, lr_schedule: Any) -> None:
        encoding = _encoding_with_rows_of(self.observation_space, self.action_space)
        self.rows = Rows(encoding, *_sizes(self.net_arch))
        trust_batches(self.rows)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _judge(self, observations: Any, masks: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The actions' log-probabilities (games × actions), and the values (games × 1)."""
        masks = None if masks is None else torch.as_tensor(masks).reshape(len(observations), -1)
        scores, values = self.rows(observations, masks)
        return scores.log_softmax(dim=1), values[:, None]

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        if obs.is_floating_point() and not self._is_normalised:  # set_env may bring a wrapper
            self._is_normalised = are_normalised(obs[0].detach().cpu().numpy())
        log_odds, values = self._judge(obs, action_masks)
        noise: Any = 0.0
        if not deterministic:
            noise = torch.rand_like(log_odds).clamp_(min=1e-20).log_().neg_().log_()
        actions = (log_odds - noise).argmax(dim=1)  # the Gumbel-max trick
        return actions, values, log_odds.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(self, obs: Any, actions: Any, action_masks: Any = None) -> Any:
        log_odds, values = self._judge(obs, action_masks)
        entropy = -(log_odds.clamp(min=-30).exp() * log_odds.clamp(min=-30)).sum(dim=1)
        return values, log_odds.gather(1, actions.long()[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self.action_dist.proba_distribution(self._judge(obs, action_masks)[0])

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._judge(obs)[1]

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        """The scores alone, to save as a policy file and to run without torch."""
        if self._is_normalised:
            raise CasinoError(
                "this policy trained behind VecNormalize, whose statistics a policy file cannot"
                " hold: play it with from_sb3(model, normalize=...), or train with norm_obs=False"
            )
        return self.rows.to_network(encoding, **about)
