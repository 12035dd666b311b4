"""Tune two of PPO's settings with Optuna, which stops poor trials early."""

import argparse
import tempfile

import optuna

from casino_agents.training import TrainConfig, train

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=12)
parser.add_argument("--steps", type=int, default=262_144)
arguments = parser.parse_args()


def margin_against_greedy(trial: optuna.Trial) -> float:
    def report(steps: int, metrics: dict[str, float]) -> None:
        if "margin_greedy" in metrics:  # only rows with an evaluation have it
            trial.report(metrics["margin_greedy"], steps)
            if trial.should_prune():
                raise optuna.TrialPruned

    config = TrainConfig(
        steps=arguments.steps,
        evaluations=4,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 2e-2, log=True),
        entropy=trial.suggest_float("entropy", 1e-3, 0.3, log=True),
    )
    with tempfile.TemporaryDirectory() as folder:
        return train(config, folder, callback=report).margins["greedy"].mean


study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
study.optimize(margin_against_greedy, n_trials=arguments.trials)
print(f"Best margin against greedy: {study.best_value:+.2f}, with {study.best_params}")
