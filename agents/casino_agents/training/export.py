"""A network as an ONNX file, which is checked in onnxruntime before it is written."""

import io
import json
import os
import warnings
from typing import Any

import numpy as np
import torch
from torch import nn

from casino_agents.agent import TIED
from casino_agents.extras import imported
from casino_agents.networks import ShippedAgent
from casino_agents.networks.agents import NetworkAgent, RecurrentAgent
from casino_agents.networks.storage import StoredNetwork, encoding_header
from casino_agents.registry import files_read, load, rules_for
from casino_agents.training.networks.base import MASKED, trust_batches
from casino_agents.training.networks.modules import CheckedModule
from casino_agents.training.starts import network_of
from casino_agents.training.torch_state import aside
from casino_env import BatchEnv, CasinoError, Encoding, Rules
from casino_env.support.checks import Array, cause
from casino_env.support.files import PathLike, check_outputs, write_file

FORMAT_VERSION = 1
_OPSET = 17
_TRACED_GAMES = 3
_CHECKED_GAMES = (1, 32)
_CHECKED_STEPS = 60
_TOLERANCE = 0.01  # of a logit


class _Player(nn.Module):
    """A network's masked scores, the agent's actions, and any memories."""

    def __init__(self, module: CheckedModule) -> None:
        super().__init__()
        self.network = module.network

    def forward(self, observations: Any, masks: Any, *states: Any) -> tuple[Any, ...]:
        scores, _, *after = self.network(observations, masks, *states)
        scores = scores.float().masked_fill(masks == 0, MASKED)
        is_best = scores - scores.amax(dim=1, keepdim=True) > -TIED
        return scores, is_best.float().argmax(dim=1), *after


def export_onnx(
    agent: Any, file: PathLike, rules: Rules | str | None = None, *, allow_pickle: bool = False
) -> Encoding:
    """Write the network of an agent or a spec. Give the encoding that the file reads.

    The inputs are ``observations`` and ``masks``, as int8 and for any number of games. The outputs
    are ``scores`` and the likeliest ``actions``. A recurrent network also takes ``states``, and
    gives ``next_states``. The ``rules`` are by default those that it learned, or else ``finnish``.
    """
    onnx = imported("onnx")
    if isinstance(agent, str | os.PathLike):
        check_outputs([(file, None)], files_read(os.fspath(agent)))
        agent = load(agent, allow_pickle=allow_pickle)
    network, encoding = _network(agent, rules)
    with aside(), torch.no_grad():
        module = _module(network, encoding)
        model = onnx.load_from_string(_traced(module))
        header = {"format": "casino-onnx", "version": FORMAT_VERSION, **encoding_header(encoding)}
        if module.is_recurrent:
            header["initial_state"] = module.initial_state(1)[0].tolist()
        onnx.helper.set_model_props(model, {"casino": json.dumps(header)})
        content = model.SerializeToString()
        _check(content, network, encoding)
    write_file(file, content)
    return encoding


def _network(player: Any, rules: Any) -> tuple[StoredNetwork, Encoding]:
    if not isinstance(player, NetworkAgent | RecurrentAgent | ShippedAgent):
        raise CasinoError("only a plain network can be exported: net, a run or a policy file")
    if (
        rules is None
        and isinstance(player, NetworkAgent | RecurrentAgent)
        and player.encoding.is_family
    ):
        rules = player.encoding.rules  # its file reads any
    rules = rules_for([player], rules)
    network = network_of(player, rules)
    return network, network.encoding_for(rules)


def _module(network: StoredNetwork, encoding: Encoding) -> CheckedModule:
    settings = network._settings()
    name = settings.pop("network")
    module = CheckedModule(name, encoding, settings.get("network_options", settings))
    if reason := getattr(module.network, "why_not_exported", None):
        raise CasinoError(f"the network {name} cannot be exported, since {reason}")
    module.take_up(network)
    trust_batches(module)
    return module.eval()


def _traced(module: CheckedModule) -> bytes:
    step = BatchEnv(_TRACED_GAMES, **module.encoding.arguments()).reset(seed=0)
    inputs = {
        "observations": torch.tensor(step.observation),
        "masks": torch.tensor(step.action_mask),
    }
    outputs = ["scores", "actions"]
    if module.is_recurrent:
        inputs["states"] = module.initial_state(_TRACED_GAMES)
        outputs.append("next_states")
    file: Any = io.BytesIO()
    try:
        # Tracing warns of whatever might not hold for other inputs, which the check then tries.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Player(module).eval(),
                tuple(inputs.values()),
                file,
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: {0: "games"} for name in (*inputs, *outputs)},
                opset_version=_OPSET,
                dynamo=False,
            )
    except Exception as error:
        raise CasinoError(f"torch cannot export this network: {cause(error)}") from error
    return bytes(file.getvalue())


def _check(content: bytes, network: Any, encoding: Encoding) -> None:
    """Refuse a file that does not give the network's own scores, in batches of other sizes."""
    onnxruntime = imported("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    advice = (
        "Write its forward with torch's operations alone, without a Python if on a tensor, and"
        " with tensor.shape[0] for len(tensor)"
    )
    for count in _CHECKED_GAMES:
        batch = BatchEnv(count, **encoding.arguments())
        step = batch.reset(seed=1)
        memory = {"states": network.initial_state(count)} if network.is_recurrent else {}
        try:
            session = onnxruntime.InferenceSession(content, options)
            names = [each.name for each in session.get_inputs()]
            for _ in range(_CHECKED_STEPS):
                given = {"observations": step.observation, "masks": step.action_mask} | memory
                scores, _, *after = session.run(None, {name: given[name] for name in names})
                _compare(scores, _own_scores(network, *given.values()), step.action_mask != 0)
                memory = dict(zip(memory, after, strict=True))
                step = batch.step(batch.sample_actions())
        except Exception as error:
            raise CasinoError(
                f"the exported network fails for {count} games: {cause(error)}. {advice}"
            ) from error


def _own_scores(network: Any, observations: Array, masks: Array, *states: Array) -> Array:
    """Those of the legal actions."""
    if states:
        return np.asarray(network.scores_and_states(observations, masks, *states)[0][masks != 0])
    return np.asarray(network.legal_scores(observations, masks != 0))


def _compare(scores: Array, wanted: Array, legal: Array) -> None:
    if not np.allclose(scores[legal], wanted, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise CasinoError("its scores are not the network's")
