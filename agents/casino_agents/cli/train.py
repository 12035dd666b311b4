"""``casino train``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casino_agents.cli import common
from casino_agents.training.registry import ALGORITHMS

if TYPE_CHECKING:
    from casino_agents.training import RunSummary


def train_command(
    rules: Annotated[
        str | None,
        typer.Option(help=f"{common.RULES_HELP} Commas join several.  [default: finnish]"),
    ] = None,
    players: common.PlayersOption = None,
    switch: common.SwitchOption = None,
    algo: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(ALGORITHMS)} or package.module:name.  [default: ppo]"),
    ] = None,
    opponent: Annotated[
        str | None, typer.Option(help="An agent spec to train against.  [default: self]")
    ] = None,
    partner: Annotated[
        str | None, typer.Option(help="In teams, who plays beside it.  [default: the opponent]")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Start from net, a run or a policy file.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the whole run.  [default: 0]")] = None,
    steps: Annotated[int | None, typer.Option(help="The learner's moves, in all.")] = None,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda, cuda:N, mps or auto.  [default: cpu]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any other setting, as in a config file."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder.  [default: in runs/]")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a run that is already in --out.")
    ] = False,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with this run. --steps may make it longer.")
    ] = None,
    allow_pickle: common.PickleOption = False,
    json: common.JsonOption = False,
) -> None:
    """Train an agent by self-play, or against an opponent. Ctrl-C saves it."""
    import contextlib
    import sys

    from casino_agents import training
    from casino_agents.registry import read_pairs
    from casino_env import CasinoError
    from casino_env.rules.rules import names_file

    flags = {
        "rules": rules.split(",") if rules and "," in rules and not names_file(rules) else rules,
        "players": players,
        "algo": algo,
        "opponent": opponent,
        "partner": partner,
        "init": init,
        "seed": seed,
        "steps": steps,
        "device": device,
        "allow_pickle": allow_pickle or None,
    }
    given = _nested(read_pairs(settings or []))
    given |= {name: value for name, value in flags.items() if value is not None}
    with contextlib.redirect_stdout(sys.stderr):
        if resume is not None:
            others = given.keys() - {"steps", "device", "allow_pickle"}
            if others or switch or config or overwrite or out not in (None, resume):
                raise CasinoError("a resumed run keeps its settings, but for --steps and --device")
            run = training.resume(resume, **given, progress=True)
        else:
            if config is not None:
                is_trusted = given.get("allow_pickle", False)
                given = training.read_config(config, overrides=given, allow_pickle=is_trusted)
            switches = given.get("switches", {})
            if switch and isinstance(switches, dict):
                given["switches"] = switches | read_pairs(switch)
            chosen = training.TrainConfig.from_dict(given)
            run = training.train(chosen, out, overwrite=overwrite, progress=True)
    if json:
        common.print_json(run.to_dict())
    else:
        _print_summary(run, bool(given.get("allow_pickle")))
    if run.interrupted:
        raise typer.Exit(130)


def _print_summary(run: "RunSummary", allow_pickle: bool) -> None:
    from casino_agents.reports.text import shell_word
    from casino_agents.training.config import code_named, read_config

    folder = shell_word(str(run.folder))
    width = max(map(len, run.margins)) + 1
    print(f"{run.steps:,} steps in {run.seconds:.0f} s. Points a round, with 95% intervals:")
    for name, (mean, low, high) in run.margins.items():
        print(f"  against {name:<{width}} {mean:+.2f} ({low:+.2f} to {high:+.2f})")
    for name, (mean, low, high) in run.win_rates.items():
        print(f"  matches won against {name:<{width}} {mean:.1%} ({low:.1%} to {high:.1%})")
    print(f"Saved in {folder}")
    if run.interrupted:
        settings = read_config(run.folder / "config.toml", allow_pickle=True)
        needs_trust = allow_pickle or code_named(settings)
        trust = " --allow-pickle" if needs_trust else ""
        print(f"Go on with: casino train --resume {folder}{trust}")


def _nested(pairs: dict[str, Any]) -> dict[str, Any]:
    """Settings, with each ``table.key`` put into its table."""
    from casino_env import CasinoError

    found: dict[str, Any] = {}
    for name, value in pairs.items():
        table, dot, key = name.partition(".")
        if not dot:
            found[name] = value
            continue
        if table in pairs:
            raise CasinoError(f"{table} is given twice: whole, and as {name}")
        found.setdefault(table, {})[key] = value
    return found
