"""torch's Adam, without ``torch.optim.Optimizer``.

That class imports torch's compiler, which takes a tenth of a default run's time and of its memory.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam


class Adam:
    """As much of ``torch.optim.Adam`` as our learners and Stable-Baselines3 use."""

    def __init__(
        self, parameters: Iterable[torch.Tensor], lr: float, eps: float = 1e-8, fused: bool = False
    ) -> None:
        self._parameters = list(parameters)
        self._fused = fused or None  # None lets torch choose its way for the device
        self._eps = eps
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr}]
        self.state: dict[torch.Tensor, dict[str, Any]] = defaultdict(dict)

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Move each parameter that has a gradient."""
        moved: list[Any] = [each for each in self._parameters if each.grad is not None]
        states = [self._state_of(parameter) for parameter in moved]
        adam(
            params=moved,
            grads=[parameter.grad for parameter in moved],
            exp_avgs=[state["exp_avg"] for state in states],
            exp_avg_sqs=[state["exp_avg_sq"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["step"] for state in states],
            fused=self._fused,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0,
            maximize=False,
            lr=self.param_groups[0]["lr"],
            eps=self._eps,
        )

    def _state_of(self, parameter: torch.Tensor) -> dict[str, Any]:
        state = self.state[parameter]
        if not state:
            state["step"] = torch.tensor(0.0)
            state["exp_avg"] = torch.zeros_like(parameter)
            state["exp_avg_sq"] = torch.zeros_like(parameter)
        return state
