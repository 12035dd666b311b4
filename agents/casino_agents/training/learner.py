"""What an algorithm must offer, and the checks through which every one is driven."""

import contextlib
import dataclasses
import math
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
import torch
from stable_baselines3.common.utils import set_random_seed

from casino_agents.agent import Agent
from casino_agents.networks.agents import NetworkAgent, RecurrentAgent, agent_of
from casino_agents.networks.registry import NETWORKS
from casino_agents.networks.storage import StoredNetwork
from casino_agents.training.config import TrainConfig, learner_class
from casino_agents.training.networks.base import Diverged
from casino_agents.training.registry import ALGORITHMS
from casino_agents.training.torch_state import aside, use_threads
from casino_env import CasinoError
from casino_env.players.asking import check_agent
from casino_env.support.checks import Array, cause, integer, shown

# A name that fits a CSV header and TensorBoard, and is none of those that the trainer writes.
_METRIC = re.compile(r"(?!steps$|seconds$|margin_|win_rate_(random|greedy|counter))[^\W\d][\w/.-]*")


class Learner(Protocol):
    """An algorithm. docs/algorithms.md has an example, and the optional ``defaults`` and ``check``.

    It is made as ``Learner(config, steps)``, with ``steps`` above 0 when a run resumes.
    """

    steps: int
    """The whole moves that it has made, from the start of the run."""

    def update(self) -> Mapping[str, float]:
        """Play and learn a little, add to ``steps``, and give any metrics."""

    def agent(self) -> Agent:
        """What it has learned so far."""

    def state(self) -> Mapping[str, Array]:
        """The arrays that a checkpoint needs."""

    def restore(self, state: dict[str, Array]) -> None:
        """Take up what :meth:`state` gave."""


def find_device(name: str) -> str:
    """The device that the setting stands for on this machine."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = ["cuda", *gpus] if gpus else []
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")
    if name != "auto" and name not in present:
        raise CasinoError(
            f"device {name} is not available: torch {torch.__version__} finds {', '.join(present)}"
        )
    return present[0] if name == "auto" else name


def _not_finite(state: dict[str, Array]) -> list[str]:
    return [name for name, array in state.items() if not np.isfinite(array).all()]


class Snapshot:
    """A learner of a built-in network at one moment, to judge and save while it goes on."""

    def __init__(self, trainee: "Trainee", network: StoredNetwork) -> None:
        self.config = trainee.config
        self.steps = trainee.steps
        self.about = trainee.about
        self._network = network
        self._state = trainee.state()

    def network(self) -> StoredNetwork:
        return self._network

    def player(self) -> Any:
        return agent_of(self._network, seed=0)

    def state(self) -> dict[str, Array]:
        return self._state


class Trainee:
    """A config's learner, seeded and on its device, whose answers are checked.

    Once its state holds NaN or an infinity, it raises ``Diverged`` and gives no agent.
    """

    def __init__(self, config: TrainConfig, steps: int = 0) -> None:
        self.config = config
        self.steps = steps
        placed = config.replace(device=find_device(config.device))
        use_threads(config.threads)
        set_random_seed(config.seed_at(steps))
        with self._blamed("__init__"):
            self._learner: Learner = learner_class(config.algo)(placed, steps)
            if getattr(self._learner, "steps", None) != steps:
                raise CasinoError("it must set self.steps to the steps that it is given")
        with aside():
            # Arrays that begin so are meant to be, as a mask of minus infinities is.
            self._never_finite = set(_not_finite(self.state()))
        self._is_checked = True

    def restore(self, state: dict[str, Array]) -> None:
        self._check_finite(state)
        with self._blamed("restore"):
            self._learner.restore(state)

    def _check_finite(self, state: dict[str, Array]) -> None:
        for name in _not_finite(state):
            if name not in self._never_finite:
                raise Diverged(f"the network turned to NaN or infinity, in its array {name}")

    def _check_state(self) -> None:
        """Copying the state is too slow for each update, so it waits for an agent or a symptom."""
        if not self._is_checked:
            with aside():
                self._check_finite(self.state())
            self._is_checked = True

    @contextlib.contextmanager
    def _blamed(self, method: str) -> Iterator[None]:
        """Turn the failure of a user's algorithm into a line that says where it happened."""
        try:
            yield
        except Exception as error:
            if self.config.algo in ALGORITHMS or isinstance(error, Diverged):
                raise
            module = self.config.algo.partition(":")[0]
            places = [
                f" ({frame.f_code.co_filename}, line {line})"
                for frame, line in traceback.walk_tb(error.__traceback__)
                if frame.f_globals.get("__name__") == module
            ]
            reason = str(error) if isinstance(error, CasinoError) else cause(error)
            raise CasinoError(
                f"{self.config.algo} failed in {method}(){''.join(places[-1:])}: {reason}"
            ) from error

    @property
    def about(self) -> dict[str, Any]:
        """How far it has come, as its files say."""
        about = {"algo": self.config.algo, "seed": self.config.seed, "steps": self.steps}
        if len(games := self.config.all_rules()) > 1:
            about["games"] = [rules.to_dict() for rules in games]
        return about

    @property
    def stage(self) -> int:
        """How many of the run's evaluations have fallen due."""
        return int(self.steps * self.config.evaluations // max(self.config.steps, 1))

    def update(self) -> dict[str, float]:
        """Let it play and learn a little. Give those of its metrics that are finite."""
        self._is_checked = False
        try:
            metrics = self._update()
        except Exception:
            # A network of NaNs fails in many ways, as by an illegal action. Name the true cause.
            try:
                self._check_state()
            except Diverged:
                raise
            except Exception:  # the first failure has left it without a state, and says more
                pass
            raise
        finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
        if len(finite) < len(metrics):
            self._check_state()
        return finite

    def _update(self) -> dict[str, float]:
        with self._blamed("update"):
            metrics = self._learner.update()
            self.steps = integer("self.steps", self._learner.steps, self.steps + 1)
            if not isinstance(metrics, Mapping):
                raise CasinoError(f"it must give a dict of metrics, not {shown(metrics)}")
            for name in metrics:
                if not (isinstance(name, str) and _METRIC.fullmatch(name)):
                    raise CasinoError(f"a metric cannot be named {shown(name)}")
            return {name: float(value) for name, value in metrics.items()}

    def agent(self) -> Any:
        """The learner's own agent, which may draw its moves."""
        self._check_state()
        with self._blamed("agent"), aside():
            return check_agent(self._learner.agent())

    def network(self) -> StoredNetwork | None:
        """The agent's network, if it is one that a policy file can hold."""
        agent = self.agent()
        if type(agent) not in (NetworkAgent, RecurrentAgent):
            return None
        draws = {"sample": True} if getattr(self._learner, "plays_mixed", False) else {}
        return dataclasses.replace(agent.network, about=self.about | draws)  # type: ignore[no-any-return]

    def snapshot(self) -> Snapshot | None:
        """``None`` if playing would run a user's code, which may not bear a second thread."""
        network = self.network()
        return Snapshot(self, network) if type(network) in NETWORKS.values() and network else None

    def player(self) -> Any:
        """The agent that its files will give: most networks play their likeliest move."""
        network = self.network()
        return agent_of(network, seed=0) if network else self.agent()

    def state(self) -> dict[str, Array]:
        """A copy of the learner's arrays."""
        with self._blamed("state"):
            state = {name: np.array(array) for name, array in self._learner.state().items()}
            for name, array in state.items():
                if not isinstance(name, str) or array.dtype.kind not in "biuf":
                    raise CasinoError(f"{shown(name)} must be the name of an array of numbers")
        return state
