"""Train one of the shipped networks again: ``python -m casino_agents.training.shipping NAME``."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from casino_agents.evaluation import PROTOCOL, evaluate
from casino_agents.networks import Network
from casino_agents.networks.deals import DealNetwork
from casino_agents.networks.shipped import WEIGHTS
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import POLICY_FILE, built_in_network
from casino_agents.training.config import TrainConfig, read_config
from casino_agents.training.networks.rounds import measure_rounds
from casino_agents.training.networks.value_network import fit_value_network
from casino_agents.training.trainer import resume, train

_ROUNDS = 4000
_STEPS_A_VALUE_ROUND = 120
_STEPS_A_MEASURED_ROUND = 400


def ship(name: str, runs: Path, weights: Path = WEIGHTS) -> StoredNetwork | None:
    """Train by ``NAME.toml``, or go on doing so. Then store it with what its searcher needs."""
    config = TrainConfig.from_dict(read_config(weights / f"{name}.toml"))
    folder = runs / name
    stored = folder / "config.toml"
    begun = stored.exists() and TrainConfig.from_dict(read_config(stored)) == config
    run = resume(folder, progress=True) if begun else train(config, folder, progress=True)
    if run.interrupted:
        return None
    strength = {
        rival: evaluate(
            folder, rival, config.game_rules(), rounds=_ROUNDS, workers=1
        ).margin._asdict()
        for rival in ("greedy", "counter")
    }
    network = built_in_network(folder / POLICY_FILE)
    about = network.about | {
        "command": f"python -m casino_agents.training.shipping {name}",
        "margins": strength,
        "measured": {"protocol": PROTOCOL, "rounds": _ROUNDS, "seed": 0},
    }
    if isinstance(network, DealNetwork):
        rounds = measure_rounds(network, config.steps // _STEPS_A_MEASURED_ROUND, config.seed)
        about |= {"temperature": config.temperature}
        network = dataclasses.replace(network, about=about, rounds=rounds)
    else:
        assert isinstance(network, Network)
        outlook = fit_value_network(network, 1 + config.steps // _STEPS_A_VALUE_ROUND, config.seed)
        network = dataclasses.replace(network, about=about, outlook=outlook)
    network.save(weights / f"{name}.safetensors")
    return network


def main(
    name: Annotated[str, typer.Argument(help="Such as finnish-2 or pro/classic-2.")],
    runs: Annotated[Path, typer.Option(help="Where the run's folder goes.")] = Path("runs"),
) -> None:
    """Train one of the shipped networks again."""
    configs = (path.relative_to(WEIGHTS) for path in WEIGHTS.rglob("*.toml"))
    names = sorted(path.with_suffix("").as_posix() for path in configs)
    if name not in names:
        raise typer.BadParameter(f"choose from {', '.join(names)}")
    shipped = ship(name, runs)
    print(shipped.about if shipped else "Interrupted. The same command goes on from here.")


if __name__ == "__main__":
    typer.run(main)
