"""Tune two of PPO's settings with Optuna, which stops poor trials early."""

import tempfile

import optuna
import typer

from casino_agents.training import TrainConfig, train


def margin_against_greedy(trial: optuna.Trial, steps: int) -> float:
    def report(steps_made: int, metrics: dict[str, float]) -> None:
        if "margin_greedy" in metrics:  # only rows with an evaluation have it
            trial.report(metrics["margin_greedy"], steps_made)
            if trial.should_prune():
                raise optuna.TrialPruned

    config = TrainConfig(
        steps=steps,
        evaluations=4,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 2e-2, log=True),
        entropy=trial.suggest_float("entropy", 1e-3, 0.3, log=True),
    )
    with tempfile.TemporaryDirectory() as folder:
        return train(config, folder, callback=report).margins["greedy"].mean


def main(trials: int = 12, steps: int = 262_144):
    """Run so many trials, each of at most so many steps."""
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: margin_against_greedy(trial, steps), n_trials=trials)
    print(f"Best margin against greedy: {study.best_value:+.2f}, with {study.best_params}")


if __name__ == "__main__":
    typer.run(main)
