"""OpenSpiel: CFR+ on the mini game, judged by its exact exploitability."""

import argparse

from open_spiel.python.algorithms.cfr import CFRPlusSolver

import casino_agents
from casino_env.envs.open_spiel import PolicyAgent, load_game


def judge(label, policy):
    result = casino_agents.exploitability(PolicyAgent(policy), "mini")
    print(f"{label}: exploitability {result.exploitability:.4f} points a round", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--iterations", type=int, default=10)
options = parser.parse_args()

solver = CFRPlusSolver(load_game("mini"))
judge("untrained", solver.average_policy())
for _ in range(options.iterations):
    solver.evaluate_and_update_policy()
judge("trained", solver.average_policy())
