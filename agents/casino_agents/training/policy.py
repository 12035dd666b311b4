"""Where the first release's saved models look for their policy (tests/samples/sb3-model-v1.zip)."""

from casino_agents.training.sb3.policy import MoveScoringPolicy as MoveScoringPolicy
