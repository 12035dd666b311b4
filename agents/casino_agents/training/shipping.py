"""Make one of the shipped networks again: ``python -m casino_agents.training.shipping NAME``."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from casino_agents.evaluation import PROTOCOL, evaluate
from casino_agents.networks.registry import built_in_network
from casino_agents.networks.shipped import WEIGHTS
from casino_agents.networks.storage import StoredNetwork
from casino_agents.registry import POLICY_FILE
from casino_agents.search.value_network import ValueNetwork
from casino_agents.training.config import TrainConfig, read_config
from casino_agents.training.trainer import resume, train
from casino_agents.training.values import fit_value_network
from casino_env import CasinoError, Rules

_COMMAND = "python -m casino_agents.training.shipping"
_EVALUATION_ROUNDS = 4000
_VALUE_ROUNDS = 100_000
_NAME_HELP = "A policy, as finnish-2 or pro/classic-2; or a value network, as values/scopa-2."
_ROUNDS_HELP = f"For a value network: the rounds to learn from.  [default: {_VALUE_ROUNDS}]"


def ship(name: str, runs: Path, weights: Path = WEIGHTS) -> StoredNetwork | None:
    """Train a policy by ``NAME.toml``, or go on doing so. Then store it with its strength."""
    config = TrainConfig.from_dict(read_config(weights / f"{name}.toml"))
    folder = runs / name
    stored = folder / "config.toml"
    begun = stored.exists() and TrainConfig.from_dict(read_config(stored)) == config
    run = resume(folder, progress=True) if begun else train(config, folder, progress=True)
    if run.interrupted:
        return None
    strength = {
        rival: evaluate(
            folder, rival, config.game_rules(), rounds=_EVALUATION_ROUNDS, workers=1
        ).margin._asdict()
        for rival in ("greedy", "counter")
    }
    network = built_in_network(folder / POLICY_FILE)
    about = network.about | {
        "command": f"{_COMMAND} {name}",
        "margins": strength,
        "measured": {"protocol": PROTOCOL, "rounds": _EVALUATION_ROUNDS, "seed": 0},
    }
    network = dataclasses.replace(network, about=about)
    network.save(weights / f"{name}.safetensors")
    return network


def ship_values(name: str, rounds: int = _VALUE_ROUNDS, weights: Path = WEIGHTS) -> ValueNetwork:
    """Fit and store the value network ``values/PRESET-PLAYERS``."""
    preset, _, players = name.removeprefix("values/").rpartition("-")
    if not players.isdecimal():
        raise CasinoError(f"a value network is named as values/PRESET-PLAYERS, unlike {name}")
    network = fit_value_network(Rules.preset(preset, players=int(players)), rounds)
    network.about["command"] = f"{_COMMAND} {name} --rounds {rounds}"
    network.save(weights / f"{name}.safetensors")
    return network


def main(
    name: Annotated[str, typer.Argument(help=_NAME_HELP)],
    runs: Annotated[
        Path | None, typer.Option(help="For a policy: where its run goes.  [default: runs]")
    ] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help=_ROUNDS_HELP)] = None,
) -> None:
    """Make one of the shipped networks again, or the value network of a new preset."""
    if name.startswith("values/"):
        if runs is not None:
            raise typer.BadParameter("--runs is for a policy")
        try:
            print(ship_values(name, rounds or _VALUE_ROUNDS).about)
        except CasinoError as error:
            raise typer.BadParameter(str(error)) from None
        return
    configs = (path.relative_to(WEIGHTS) for path in WEIGHTS.rglob("*.toml"))
    names = sorted(path.with_suffix("").as_posix() for path in configs)
    if name not in names:
        raise typer.BadParameter(f"choose from {', '.join(names)}, or values/PRESET-PLAYERS")
    if rounds is not None:
        raise typer.BadParameter("--rounds is for a value network")
    shipped = ship(name, runs or Path("runs"))
    print(shipped.about if shipped else "Interrupted. The same command goes on from here.")


if __name__ == "__main__":
    typer.run(main)
