"""Our Adam is torch's, and keeps torch's compiler out of a default run."""

import copy
import subprocess
import sys

import pytest
import torch

from casino_agents.training.adam import Adam
from casino_agents.training.torch_state import state_of


@pytest.mark.parametrize("fused", [False, True])
def test_it_gives_the_weights_and_moments_of_torchs_own(fused):
    torch.manual_seed(0)
    ours = torch.nn.ModuleList([torch.nn.Linear(3, 2), torch.nn.Linear(2, 1)])  # one is never used
    theirs = copy.deepcopy(ours)
    pairs = [
        (ours, Adam(ours.parameters(), 0.1, eps=1e-3, fused=fused)),
        (theirs, torch.optim.Adam(theirs.parameters(), 0.1, eps=1e-3, fused=fused or None)),
    ]
    for rate, inputs in zip([0.1, 0.05, 0.2], torch.randn(3, 4, 3), strict=True):
        for module, optimiser in pairs:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            module[0](inputs).square().sum().backward()
            optimiser.step()
    found, expected = (state_of(*pair) for pair in pairs)
    assert "exp_avg.0.weight" in found
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.slow
def test_default_training_does_not_import_torchs_compiler(tmp_path):
    program = f"""
import sys
from casino_agents.training import TrainConfig, train
train(TrainConfig(steps=1, evaluation_rounds=2), {str(tmp_path)!r})
sys.exit("torch._dynamo" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
