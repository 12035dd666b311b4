"""OpenSpiel: CFR+ on the mini game, judged by its exact exploitability."""

import typer
from open_spiel.python.algorithms.cfr import CFRPlusSolver

import casino_agents
from casino_env.envs.open_spiel import PolicyAgent, load_game


def judge(label, policy):
    result = casino_agents.exploitability(PolicyAgent(policy), "mini")
    print(f"{label}: exploitability {result.exploitability:.4f} points a round", flush=True)


def main(iterations: int = 10):
    """Run so many iterations, and be judged before and after."""
    solver = CFRPlusSolver(load_game("mini"))
    judge("untrained", solver.average_policy())
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    judge("trained", solver.average_policy())


if __name__ == "__main__":
    typer.run(main)
