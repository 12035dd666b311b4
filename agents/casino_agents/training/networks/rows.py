"""``rows`` as a torch module, with a critic."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import nn

from casino_agents.networks import Network, NetworkAgent
from casino_agents.networks.operations import NUMPY
from casino_agents.networks.rows import input_sizes, score_rows, with_game
from casino_agents.networks.storage import StoredNetwork
from casino_agents.observations.menus import legal_rows, summaries_and_rows
from casino_agents.training.networks.base import (
    MASKED,
    TORCH,
    ReadsBatches,
    check_finite,
    log_chances,
    random_turns,
    standardising,
    sums_by_game,
)
from casino_agents.training.starts import check_fit, network_of
from casino_env import CasinoError, Encoding
from casino_env.support.checks import Array, integer, listed

_STANDARDISED = {"summary.weight": "standard_summary", "layers.0.weight": "standard_row"}


def _summaries_and_rows(encoding: Encoding, observations: Any) -> tuple[Any, Any]:
    summaries, rows = summaries_and_rows(observations, encoding.menu_size, encoding.layout)
    do = TORCH if torch.is_tensor(observations) else NUMPY
    return with_game(encoding, summaries, observations, do), rows


@functools.cache
def _typical_inputs(lookahead: bool, primiera: bool, layout: Any) -> tuple[Array, Array]:
    """Summaries and rows of a few games, which serve all rules with the same inputs."""
    presets = ["scopa", "escoba"] if primiera else ["finnish", "classic"]
    if layout == "family":
        presets = ["finnish", "classic", "scopa", "pasur", "laisto"]
    found = []
    for preset in presets:
        encoding = Encoding(preset, "menu", lookahead=lookahead, layout=layout)
        observations, masks = random_turns(encoding)
        summaries, rows = _summaries_and_rows(encoding, observations)
        found.append((summaries.copy(), rows[masks != 0]))
    summaries, rows = map(np.concatenate, zip(*found, strict=True))
    return summaries, rows


def checked_sizes(name: str, sizes: Any) -> list[int]:
    return [integer(f"each size in {name}", size, 1) for size in listed(name, sizes)]


class Rows(nn.Module, ReadsBatches):
    """The built-in network for the ``menu``. ``layers`` lists the hidden layers' sizes.

    Only legal rows go through it. Each gets a logit and a value, and a position's value is the mean
    of those under the policy, plus what the ``value_layers`` make of its summary.
    """

    options_in_settings: ClassVar = ("layers",)
    """The arguments that a config has as settings of their own, not in ``network_options``."""
    options_without_values: ClassVar = {"value_layers": None}
    """The arguments that it gets under an algorithm which needs no critic."""
    scores_moves_alone = True
    """A move's score does not depend on the other legal moves, so ``dmc`` keeps only its row."""
    _frozen_weights: dict[str, torch.Tensor] | None = None

    def __init__(
        self,
        encoding: Encoding,
        layers: Sequence[int] = (96, 48),
        value_layers: Sequence[int] | None = (64,),
    ) -> None:
        super().__init__()
        if encoding.actions != "menu":
            raise CasinoError(
                'the network rows reads only actions="menu": for steps, choose cards or your own'
            )
        self.encoding = encoding
        summary_size, row_size = input_sizes(encoding)
        sizes = [*checked_sizes("layers", layers), 1 if value_layers is None else 2]
        summaries, rows = _typical_inputs(
            encoding.lookahead, "primiera" in encoding.layout, encoding.arguments()["layout"]
        )
        self.standard_summary: Any = standardising(summaries, nn.Module())
        self.standard_row = standardising(rows, nn.Module())
        self.summary = nn.Linear(summary_size, sizes[0])
        self.layers = nn.ModuleList(
            nn.Linear(*pair, bias=index > 0)
            for index, pair in enumerate(pairwise([row_size, *sizes]))
        )
        self.summary_value = None
        if value_layers is not None:
            hidden = checked_sizes("value_layers", value_layers)
            self.summary_value = nn.Sequential(*create_mlp(summary_size, 1, hidden))
            with torch.no_grad():  # so that play begins nearly uniform
                self.layers[-1].get_parameter("weight")[0].mul_(0.01)

    def forward(self, observations: Any, masks: Any = None) -> Any:
        """Scores (games × actions), and a value for each game. Without ``masks``, the rows tell."""
        observations = torch.as_tensor(observations, device=self.summary.weight.device)
        self._check_batch(observations, masks)
        if masks is None:
            verbs = self.encoding.layout.parts("rows")["verb"]
            rows = _summaries_and_rows(self.encoding, observations)[1]
            masks = (rows[:, :, verbs] > 0).any(dim=2)  # VecNormalize makes a 0 negative
        legal = torch.as_tensor(masks, device=observations.device) != 0
        games, actions = legal.nonzero(as_tuple=True)
        scores, values = self.forward_compact(*self.compact(observations, legal), games)
        check_finite("rows", scores)
        all_scores = torch.full_like(legal, MASKED, dtype=scores.dtype)
        return all_scores.index_put((games, actions), scores), values

    def compact(self, observations: Any, legal: Any) -> tuple[Any, Any]:
        """All that it reads: each game's summary, and the row of each legal action."""
        summaries, rows = _summaries_and_rows(self.encoding, observations)
        return summaries, legal_rows(rows, legal)

    def forward_compact(self, summaries: Any, rows: Any, games: Any) -> tuple[Any, Any]:
        """A score for each row, and a value for each game. ``games`` picks each row's summary."""
        inputs = self._layer_input(summaries), self._layer_input(rows), self._layer_input(games)
        weights = self._frozen_weights or self._plain_weights()
        outputs = score_rows(weights, *inputs, TORCH)[: games.shape[0]].float()
        scores = outputs[:, 0]
        count = summaries.shape[0]
        if self.summary_value is None:
            return scores, scores.new_zeros(count)
        chances = log_chances(scores.detach(), games, count).exp()
        standard = (summaries - self.standard_summary.mean) * self.standard_summary.scale
        own = self.summary_value(standard)[:, 0]
        return scores, own + sums_by_game(chances * outputs[:, 1], games, count)

    @torch.no_grad()
    def freeze(self) -> None:
        """Work the plain weights out once, for a copy that only plays. Call it after each load."""
        self._frozen_weights = self._plain_weights()

    def _plain_weights(self) -> dict[str, torch.Tensor]:
        """The layers for inputs as the observation has them. It learns for standardised ones."""
        weights: dict[str, torch.Tensor] = dict(self.layers.named_parameters("layers"))
        weights["summary.weight"] = self.summary.weight
        bias: torch.Tensor = self.summary.bias
        for name, inputs in _STANDARDISED.items():
            standard = getattr(self, inputs)
            weights[name] = weights[name] * standard.scale
            bias = bias - weights[name] @ standard.mean
        return weights | {"layers.0.bias": bias}

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        """The scores alone, to save as safetensors and to run without torch."""
        last = f"layers.{len(self.layers) - 1}."
        weights = {}
        for name, tensor in self._plain_weights().items():
            gives_outputs = name.startswith(last) or len(self.layers) == 1
            weights[name] = tensor.detach().cpu().numpy()[: 1 if gives_outputs else None].copy()
        return Network(weights, encoding, about)

    def take_up(self, network: StoredNetwork) -> None:
        """Score as a network does. The critic keeps its weights."""
        sizes = tuple(layer.get_parameter("weight").shape[0] for layer in self.layers)[:-1]
        check_fit(network, network=Network.name, layers=sizes, lookahead=self.encoding.lookahead)
        if input_sizes(network.encoding) != input_sizes(self.encoding):
            raise CasinoError(
                f"cannot start from a network for {network.encoding.rules}: rules with a primiera"
                " have other inputs than those without, and so has the family layout"
            )
        given = {name: torch.tensor(array) for name, array in network.weights.items()}
        state = {name: tensor.cpu().clone() for name, tensor in self.state_dict().items()}
        given["summary.bias"] = given.pop("layers.0.bias")
        for name, inputs in _STANDARDISED.items():
            given["summary.bias"] += given[name] @ state[f"{inputs}.mean"]
            given[name] /= state[f"{inputs}.scale"]
        for name, tensor in given.items():
            state[name][: len(tensor)] = tensor
        self.load_state_dict(state)


class MoveScorer(Rows):
    """``rows`` without its critic, for a ``menu`` encoding. ``layers`` lists the hidden sizes."""

    def __init__(self, encoding: Encoding, layers: Sequence[int] = (96, 48)) -> None:
        super().__init__(encoding, layers, value_layers=None)

    def forward(self, observations: Any, masks: Any = None) -> Any:
        """Games × actions: a logit or a value, and −1e8 if illegal. ``masks`` only saves time."""
        return super().forward(observations, masks)[0]

    def start_from(self, source: Any) -> Self:
        """Take the weights of ``"net"``, a run, a policy file or their agent. Give itself."""
        self.take_up(network_of(source, self.encoding.rules))
        return self

    def agent(self, *, sample: bool = False) -> NetworkAgent:
        """A copy that plays the highest score, or with ``sample`` draws from their softmax."""
        return NetworkAgent(self.to_network(self.encoding), sample=sample)
