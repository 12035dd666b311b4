"""TorchRL: PPO against greedy, in Gymnasium's native vector environment."""

import torch
import typer
from shared import TASK, Critic, MoveScorer, best_move, judge, seed_torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import casino_env

GAMES = 128
ROLLOUT = 16
MINIBATCH = 256


def main(rules: str = "finnish", steps: int = 40_960, seed: int = 0):
    """Learn from so many moves, and be judged before and after."""
    seed_torch(seed)
    games = casino_env.CasinoVectorEnv(GAMES, rules, autoreset_mode="SameStep", **TASK)
    env = GymWrapper(games, categorical_action_encoding=True)
    env.set_seed(seed)

    scorer = MoveScorer(games.layout)
    actor = ProbabilisticActor(
        TensorDictModule(scorer, in_keys=["observation", "action_mask"], out_keys=["logits"]),
        in_keys=["logits"],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(games.layout), in_keys=["observation"])
    advantage = GAE(gamma=1.0, lmbda=0.7, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=3e-3)
    judge("untrained", best_move(scorer), rules)

    collector = Collector(
        env,
        actor,
        frames_per_batch=GAMES * ROLLOUT,
        total_frames=steps,
        auto_register_policy_transforms=False,
    )
    for rollout in collector:
        with torch.no_grad():
            moves = advantage(rollout).reshape(-1)
        for chosen in torch.randperm(len(moves)).split(MINIBATCH):
            losses = ppo(moves[chosen])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()

    judge("trained", best_move(scorer), rules)


if __name__ == "__main__":
    typer.run(main)
