"""TorchRL: PPO against greedy, in Gymnasium's native vector environment."""

import warnings

import torch
from shared import TASK, Critic, MoveScorer, best_move, judge, read_options
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import casino_env

GAMES, ROLLOUT, MINIBATCH = 128, 16, 256

options = read_options(__doc__, steps=40_960)
games = casino_env.CasinoVectorEnv(GAMES, options.rules, autoreset_mode="SameStep", **TASK)
with warnings.catch_warnings():  # the wrapper finds the mask in the info by trying random actions
    warnings.filterwarnings("ignore", "An action outside the mask")
    env = GymWrapper(games, categorical_action_encoding=True)
env.set_seed(options.seed)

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
judge("untrained", best_move(scorer), options.rules)

collector = Collector(
    env,
    actor,
    frames_per_batch=GAMES * ROLLOUT,
    total_frames=options.steps,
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

judge("trained", best_move(scorer), options.rules)
