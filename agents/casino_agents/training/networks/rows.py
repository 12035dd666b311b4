"""``rows``: one small network that scores each row of the menu."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from casino_agents.agent import menu_layout
from casino_agents.networks import Network, NetworkAgent
from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.networks.checks import MASKED, ReadsBatches, check_finite
from casino_agents.training.starts import check_fit, network_of
from casino_env import BatchEnv, CasinoError, Encoding
from casino_env.support.checks import Array

_LEAST_SPREAD = 0.5
_STANDARDISED = {"summary.weight": "standard_summary", "layers.0.weight": "standard_row"}


@functools.cache
def _typical_inputs(lookahead: bool, primiera: bool) -> tuple[Array, Array]:
    """Summaries and rows from random play of two games, to standardise the inputs by."""
    summaries = []
    rows = []
    for preset in ("scopa", "escoba") if primiera else ("finnish", "classic"):
        batch = BatchEnv(32, preset, actions="menu", lookahead=lookahead, copy=True)
        batch.reset(seed=0)
        for _ in range(150):
            step = batch.step(batch.sample_actions())
            summaries.append(batch.layout.read(step.observation, "summary"))
            rows.append(batch.layout.read(step.observation, "rows")[step.action_mask != 0])
    return np.concatenate(summaries), np.concatenate(rows)


class _Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, sample: Array) -> None:
        super().__init__()
        scale = 1 / np.maximum(sample.std(axis=0), _LEAST_SPREAD)
        self.register_buffer("mean", torch.tensor(sample.mean(axis=0), dtype=torch.float32))
        self.register_buffer("scale", torch.tensor(scale, dtype=torch.float32))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return inputs.to(torch.float32, copy=True).sub_(self.mean).mul_(self.scale)


class RowLayers(nn.Module):
    """The layers from a summary and a row to some outputs, of which the first is the score."""

    def _add_layers(
        self, lookahead: bool, primiera: bool, menu_size: int, sizes: Sequence[int]
    ) -> None:
        layout = menu_layout(lookahead, primiera)
        self._summary_size = layout.parts("summary").size
        self._row_size = layout.parts("rows").size
        self._verb = layout.parts("rows")["verb"]
        self._menu_size = menu_size
        self._lookahead = lookahead
        self._primiera = primiera
        summaries, rows = _typical_inputs(lookahead, primiera)
        self.standard_summary = _Standardise(summaries)
        self.standard_row = _Standardise(rows)
        self.summary = nn.Linear(self._summary_size, sizes[0])
        self.layers = nn.ModuleList(
            nn.Linear(*pair, bias=index > 0)
            for index, pair in enumerate(pairwise([self._row_size, *sizes]))
        )

    def _split(self, observations: Any) -> tuple[Any, Any]:
        """The summaries (games × values) and rows (games × actions × values) of observations."""
        start = observations.shape[1] - self._menu_size * self._row_size
        rows = observations[:, start:].reshape(len(observations), self._menu_size, self._row_size)
        return observations[:, start - self._summary_size : start], rows

    def _legal(self, rows: torch.Tensor, masks: Any) -> tuple[torch.Tensor, ...]:
        """The game and the place of each legal row. Without masks, the rows tell."""
        # Above 0, since under VecNormalize a flag that is off is negative.
        legal = (rows[:, :, self._verb] > 0).any(dim=2) if masks is None else torch.as_tensor(masks)
        return legal.to(rows.device).reshape(rows.shape[:2]).nonzero(as_tuple=True)

    def _through(self, context: torch.Tensor, rows: torch.Tensor) -> tuple[Any, Any]:
        """The first layer's units (rows × units) and the outputs (rows × outputs).

        ``context`` (rows × units) is what the layer ``summary`` gave for each row's game.
        """
        first, *others = self.layers
        features = context.addmm_(self.standard_row(rows), first.get_parameter("weight").T)
        hidden = features
        for layer in others:
            hidden = layer(hidden.relu_())
        return features, hidden

    def to_network(self, encoding: Encoding, **about: Any) -> Network:
        """The scores alone, to save as safetensors and to run without torch."""
        found = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        weights = {
            name: array.copy() for name, array in found.items() if name.startswith("layers.")
        }
        bias = found["summary.bias"].copy()
        for name, inputs in _STANDARDISED.items():
            weights[name] = found[name] * found[f"{inputs}.scale"]
            bias -= weights[name] @ found[f"{inputs}.mean"]
        weights["layers.0.bias"] = bias
        for name in ("weight", "bias"):
            last = f"layers.{len(self.layers) - 1}.{name}"
            weights[last] = weights[last][:1].copy()
        if len(self.layers) == 1:  # the summary then feeds the outputs directly
            weights["summary.weight"] = weights["summary.weight"][:1].copy()
        return Network(weights, encoding, about)

    def _take_up(self, network: StoredNetwork) -> None:
        """Score as a network does. Any other outputs keep their weights."""
        sizes = tuple(layer.get_parameter("weight").shape[0] for layer in self.layers)[:-1]
        check_fit(network, network="rows", layers=sizes, lookahead=self._lookahead)
        if bool(network.encoding.rules.primiera_points) != self._primiera:
            raise CasinoError(
                f"cannot start from a network for {network.encoding.rules}: rules with a primiera"
                " have other inputs than those without"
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


class MoveScorer(RowLayers, ReadsBatches):
    """A torch module from ``menu`` observations to a score for each action: a logit, or a value.

    ``layers`` lists the hidden layers' sizes. An illegal action scores −1e8.
    """

    made_for: ClassVar = {"actions": "menu", "history": "none"}
    scores_rows = True

    def __init__(self, encoding: Encoding, layers: Sequence[int] = (96, 48)) -> None:
        super().__init__()
        if encoding.actions != "menu":
            raise CasinoError('MoveScorer needs an environment made with actions="menu"')
        self.encoding = encoding
        primiera = encoding.rules.primiera_points > 0
        self._add_layers(encoding.lookahead, primiera, encoding.menu_size, [*layers, 1])

    def start_from(self, source: Any) -> Self:
        """Take the weights of ``"net"``, a run, a policy file or their agent. Give itself."""
        self._take_up(network_of(source, self.encoding.rules))
        return self

    def _tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self.summary.weight.device)

    def forward(self, observations: Any, masks: Any = None) -> torch.Tensor:
        """Games × actions, from games × values of its own encoding. ``masks`` only saves time."""
        observations = self._tensor(observations)
        self._check_batch(observations, masks)
        summaries, rows = self._split(observations)
        games, places = self._legal(rows, masks)
        context = self.summary(self.standard_summary(summaries)).index_select(0, games)
        scores: torch.Tensor = self._through(context, rows[games, places])[1][:, 0]
        check_finite("rows", scores)
        return scores.new_full(rows.shape[:2], MASKED).index_put((games, places), scores)

    def agent(self, *, sample: bool = False) -> NetworkAgent:
        """A copy that plays the highest score, or with ``sample`` draws from their softmax."""
        return NetworkAgent(self.to_network(self.encoding), sample=sample)

    def _keep_moves(self, observations: Array, masks: Array, actions: Array) -> tuple[Array, Array]:
        """The two arrays that ``_score_moves`` needs, to score some actions again later."""
        summaries, rows = self._split(observations)
        return summaries.copy(), rows[np.arange(len(actions)), actions]

    def _score_moves(self, summaries: Array, rows: Array) -> torch.Tensor:
        """The score of one row for each summary."""
        context = self.summary(self.standard_summary(self._tensor(summaries)))
        scores: torch.Tensor = self._through(context, self._tensor(rows))[1][:, 0]
        return scores
