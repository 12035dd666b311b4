"""RLlib: PPO with one masked policy for every seat of the PettingZoo environment."""

import local_ray  # isort: split

import typer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from shared import TASK, Critic, MoveScorer, best_move, judge, seed_torch

import casino_env

RUNNERS = 2
BATCH = 2000


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        layout = casino_env.env(self.model_config["rules"], **TASK).layout
        self.scorer = MoveScorer(layout)
        self.critic = Critic(layout)

    def _forward(self, batch, **_):
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: self.scorer(seen["observation"], seen["action_mask"])}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def main(rules: str = "finnish", steps: int = 16_000, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    register_env("casino", lambda _: PettingZooEnv(casino_env.env(rules, **TASK)))
    config = (
        PPOConfig()
        .environment("casino", disable_env_checking=True)  # its check plays outside the mask
        .env_runners(num_env_runners=RUNNERS, num_envs_per_env_runner=10)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"rules": rules}))
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=250,
            num_epochs=2,
            lr=3e-3,
            gamma=1.0,
            lambda_=0.7,
            entropy_coeff=0.02,
            use_kl_loss=False,
        )
        .debugging(seed=seed)
    )
    with local_ray.running(RUNNERS):
        algorithm = config.build_algo()
        judge("untrained", best_move(algorithm.get_module("shared").scorer), rules)
        for _ in range(steps // BATCH):
            algorithm.train()
        judge("trained", best_move(algorithm.get_module("shared").scorer), rules)
        algorithm.stop()


if __name__ == "__main__":
    typer.run(main)
