"""A Stable-Baselines3 policy that scores each row of the menu with the same weights."""

import itertools
import warnings
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import FlattenExtractor, create_mlp
from torch import nn

from casino_agents._rows import menu_layout
from casino_agents.neural import Network
from casino_agents.training.networks.rows import MASKED, RowLayers
from casino_agents.training.sb3.judging import JudgingPolicy
from casino_agents.training.sb3.spaces import RESHAPED, action_count, encodings_like
from casino_agents.training.starts import network_of
from casino_env import CasinoError, Encoding, Rules
from casino_env._definition.limits import MAX_VALUE, USUAL_BUILD_VALUE
from casino_env._model.setup import listed
from casino_env._support.checks import integer, one_of

__all__: list[str] = []

_ROW_LAYERS = (96, 48)
_SUMMARY_LAYERS = (64,)
_MEETING = 32  # the size of the critic's layer that reads a move and the hidden cards together


# What a plain policy does with these settings, this one cannot: its layers are fixed in kind, so
# that they export to a policy file. Each maps to the value that describes it.
_FIXED: dict[str, Any] = {
    "activation_fn": nn.ReLU,
    "ortho_init": False,
    "features_extractor_class": FlattenExtractor,
    "share_features_extractor": True,
}


def _kind_of_rows(observation_space: Any, action_space: Any) -> tuple[bool, bool]:
    """Whether the rows that end the space have lookahead, and whether they have a primiera."""
    if not isinstance(observation_space, spaces.Box):
        raise CasinoError(
            "MoveScoringPolicy reads the flat observation, not a dict or a tuple:"
            " leave out MaskInObservation, or whichever wrapper made it"
        )
    count = action_count(action_space)
    for lookahead, primiera in itertools.product((True, False), repeat=2):
        summary, row = map(menu_layout(lookahead, primiera).parts, ("summary", "rows"))
        for top_value in range(USUAL_BUILD_VALUE, MAX_VALUE + 1):
            high = row.high
            high[row["build_value"]] = top_value
            tail = np.concatenate([summary.high, np.tile(high, count)])
            if np.array_equal(observation_space.high[-len(tail) :], tail):
                return lookahead, primiera
    if not (alike := encodings_like(observation_space.shape, count)):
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
    if isinstance(net_arch, list | tuple) and len(net_arch) == 1 and isinstance(net_arch[0], dict):
        net_arch = net_arch[0]  # as Stable-Baselines3 had it before version 1.8
    if not isinstance(net_arch, dict):
        net_arch = {"pi": _ROW_LAYERS if net_arch is None else net_arch}
    for key in net_arch:
        one_of("key of net_arch", key, ("pi", "vf"))
    rows, summary = (
        [integer("each size in net_arch", int(size), 1) for size in listed("net_arch", sizes)]
        for sizes in (net_arch.get("pi", _ROW_LAYERS), net_arch.get("vf", _SUMMARY_LAYERS))
    )
    return rows, summary


class MoveScoringPolicy(JudgingPolicy, RowLayers):
    """For ``MaskablePPO`` on the ``menu`` encoding. ``net_arch`` lists the hidden layers' sizes.

    Only legal rows go through the network. It gives each a logit and a value, and a position's
    value is that of its summary plus the mean of its moves' values under the policy. The critic
    alone also reads an observation's first ``hidden_size`` values, which may show hidden cards.
    As a dict, ``net_arch`` has ``pi`` for the rows' layers and ``vf`` for the summary's value.
    """

    _is_normalised = False

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        net_arch: Any = _ROW_LAYERS,
        hidden_size: int = 0,
        **arguments: Any,
    ) -> None:
        if "use_sde" in arguments:  # which PPO and A2C pass
            raise CasinoError("MoveScoringPolicy is for MaskablePPO and SelfPlayPPO, which mask")
        for name, fixed in _FIXED.items():
            if arguments.setdefault(name, fixed) != fixed:
                warnings.warn(
                    f"{name} does nothing in MoveScoringPolicy, whose ReLU layers read the menu's"
                    ' rows directly. For other networks, use "MlpPolicy" or a policy of your own.',
                    stacklevel=1,
                )
        self._hidden_size = hidden_size
        rows, summary = _sizes(net_arch)
        layers: Any = rows if summary == list(_SUMMARY_LAYERS) else {"pi": rows, "vf": summary}
        super().__init__(observation_space, action_space, lr_schedule, layers, **arguments)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"hidden_size": self._hidden_size}

    def start_from(self, source: Any) -> Self:
        """Take the weights of ``"net"``, a run, a policy file or their agent. Give itself.

        The critic is not among them, so it learns anew.
        """
        shape, count = (self.observation_space.shape[0] - self._hidden_size,), self._menu_size  # type: ignore[index]
        alike = encodings_like(shape, count)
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
        if obs.is_floating_point() and (obs < 0).any():
            self._is_normalised = True
        return super().forward(obs, deterministic, action_masks)

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        if self._is_normalised:
            warnings.warn(
                "this policy has learned from normalised observations, which a policy file does not"
                " apply: play it with from_sb3(model) instead",
                stacklevel=2,
            )
        return super().to_network(encoding, **about)
