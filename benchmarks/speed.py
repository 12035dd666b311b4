"""Measure casino-env beside its peers in one run, and write docs/performance.md.

``python -m benchmarks.speed`` takes about twenty minutes. Name sections to print only those.
"""

import io
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

import casino_env
from benchmarks import crowded, loops, peers, processes
from benchmarks.timing import REPEATS, Loop, Rate, measure, one_core
from casino_env.support.files import write_file

DOCS = Path(__file__).parent.parent / "docs"
GAMES = ("finnish", "classic")
ENCODINGS = ("steps", "menu")
SECONDS = 0.4
PROFILE = "## Where the time goes"  # from here on the page is kept as it was written

UNO = "RLCard `uno`"
TICTACTOE = "PettingZoo `tictactoe_v3`"
LEDUC = "pgx `leduc_holdem`", "EnvPool `LeducHoldem-v1`"
MAHJONG = "pgx `sparrow_mahjong`", "EnvPool `SparrowMahjong-v1`"
HEARTS = "OpenSpiel `hearts`, C++"
PLAYOUTS = "Playouts under `greedy`, `finnish`"
VECTOR = "`make_vec` against `greedy`, `finnish`"
HISTORY = "Batch, `finnish`, `steps`, `history`"
# Each of our loops, and the peers whose faster it is set against.
RIVALS: dict[str, tuple[str, ...]] = {
    **{f"AEC, `{game}`": (UNO, TICTACTOE) for game in GAMES},
    **{f"Batch, `{game}`, `steps`": LEDUC for game in (*GAMES, "scopa")},
    HISTORY: LEDUC,
    "`States`, `finnish`, `steps`": LEDUC,
    VECTOR: LEDUC,
    **{f"Batch, `{game}`, `menu`": MAHJONG for game in (*GAMES, "scopa")},
    "`States`, `finnish`, `menu`": MAHJONG,
    **{f"JAX, `{game}`, `steps`": LEDUC[:1] for game in GAMES},
    **{f"JAX, `{game}`, `menu`": MAHJONG[:1] for game in GAMES},
    PLAYOUTS: (HEARTS,),
}


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def chart(rates: dict[str, Rate], theirs: Iterable[str]) -> bytes:
    figure = Figure(figsize=(8, 7.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    names = sorted(rates, key=lambda name: rates[name].median)
    for is_peer, label, colour in ((False, "casino-env", "#1b7f4f"), (True, "Peers", "#8a8f98")):
        rows = [row for row, name in enumerate(names) if (name in theirs) == is_peer]
        speeds = [rates[names[row]].median for row in rows]
        axes.plot(speeds, rows, "o", color=colour, label=label, markersize=8)
        for speed, row in zip(speeds, rows, strict=True):
            axes.annotate(f"{speed:,.0f}", (speed, row), (8, -3), textcoords="offset points")
    axes.set_yticks(range(len(names)), [name.replace("`", "") for name in names])
    axes.set(xscale="log", xlabel="Steps per CPU-second (log scale)")
    axes.set_xlim(right=8 * rates[names[-1]].median)
    axes.grid(axis="y", alpha=0.25)
    axes.legend(loc="lower right")
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def peers_section(files: dict[str, bytes]) -> str:
    with one_core():
        ours = {f"AEC, `{game}`": loops.aec(casino_env.env(game)) for game in GAMES}
        for actions in ENCODINGS:
            for game in (*GAMES, "scopa"):
                ours[f"Batch, `{game}`, `{actions}`"] = loops.batch(1024, game, actions=actions)
            for game in GAMES:
                ours[f"JAX, `{game}`, `{actions}`"] = loops.jax_batch(game, actions=actions)
            ours[f"`States`, `finnish`, `{actions}`"] = loops.states(
                1024, "finnish", actions=actions
            )
        ours[HISTORY] = loops.batch(1024, "finnish", history="deal")
        ours[VECTOR] = loops.vector(1024, "finnish")
        ours[PLAYOUTS] = loops.playouts()
        theirs = {
            UNO: peers.rlcard_uno(),
            TICTACTOE: peers.tictactoe(),
            HEARTS: peers.open_spiel_hearts(),
        }
        for pgx, envpool in (LEDUC, MAHJONG):
            theirs[pgx] = peers.pgx_batch(pgx.split("`")[1])
            theirs[envpool] = peers.envpool_batch(envpool.split("`")[1])
        rates = measure(ours | theirs, SECONDS)
    files["performance.png"] = chart(rates, theirs)
    shares = {game: loops.moves_per_step(game) for game in (*GAMES, "scopa")}

    def moves(name: str) -> str:
        if name in theirs or name == VECTOR:
            return ""
        game = next(game for game in shares if f"`{game}`" in name)
        share = 1.0 if "menu" in name or name == PLAYOUTS else shares[game]
        return f"{rates[name].median * share:,.0f}"

    speeds = ((name, f"{rate:,.0f}", moves(name)) for name, rate in rates.items())
    ratios = []
    for name, rivals in RIVALS.items():
        faster = max(rivals, key=lambda rival: rates[rival].median)
        ratios.append((name, faster, f"{rates[name].over(rates[faster]):.1f}"))
    return f"""## Beside the peers

![Steps per CPU-second of casino-env and its peers](performance.png)

One core, two players and default arguments. Every loop takes random legal actions, makes the
observation and the mask at each step, and restarts finished games; choosing the action is timed
too. Batches hold 1,024 games. Ours in JAX and pgx's run in one jitted `scan`, with the same cheap
sampler, and each with its own way to restart. Playouts make no observations. Ours shuffle and
deal each round. In `hearts` each card dealt counts as a step as well, and in EnvPool each restart.
`history` is that of the deal.

{table(["Loop", "Steps per CPU-second", "Whole moves"], speeds)}

{table(["Ours", "The faster peer", "Ratio"], ratios)}"""


def scaling_section(files: dict[str, bytes]) -> str:
    rows = []
    for game, actions in ((game, actions) for actions in ENCODINGS for game in GAMES):
        timed = {
            "small": loops.batch(1024, game, actions=actions),
            "writing": loops.writing_alone(1024, game, actions=actions),
            "large": loops.batch(65_536, game, actions=actions),
            "threads": loops.batch(65_536, game, actions=actions, threads=2),
        }
        small, writing, large, threads = measure(timed, 2 * SECONDS, time.perf_counter).values()
        ratios = (
            f"{a.over(b):.2f}" for a, b in ((writing, small), (small, large), (threads, large))
        )
        rows.append([f"`{game}`, `{actions}`", *ratios])
    header = [
        "`BatchEnv`",
        "Step ÷ writing",
        "Step at 65,536 ÷ at 1,024 games",
        "Two threads ÷ one",
    ]
    return f"""## Scaling

In wall time. *Writing* is the cost of merely filling the output arrays of 1,024 games, which no
engine could go below. Threads are compared by throughput, at 65,536 games. Handing a share to a
thread takes about a tenth of a millisecond, so small batches gain little from them.

{table(header, rows)}

Other paths can be run in threads of your own, with separate games in each.
Playouts are all compiled and touch little memory, so they show the most that this machine gives.
The PettingZoo loop is mostly Python, which runs one thread at a time: use processes for it.

{table(["Path", "Two threads ÷ one"], _own_threads())}"""


def _own_threads() -> Iterator[list[str]]:
    makers: dict[str, Callable[[], Loop]] = {
        PLAYOUTS: loops.playouts,
        HISTORY: lambda: loops.batch(16_384, "finnish", history="deal"),
        "Batch, `scopa`, `steps`": lambda: loops.batch(16_384, "scopa"),
        VECTOR: lambda: loops.vector(16_384, "finnish"),
        "`States`, `finnish`, `steps`": lambda: loops.states(16_384, "finnish"),
        "`States`, `finnish`, `menu`": lambda: loops.states(4096, "finnish", actions="menu"),
        "`net` choosing, `finnish`": lambda: loops.choosing(4096, "finnish"),
        "AEC, `finnish`": lambda: loops.aec(casino_env.env()),
    }
    for name, make in makers.items():
        timed = {"one": make(), "two": loops.in_two_threads(make(), make())}
        one, two = measure(timed, SECONDS, time.perf_counter).values()
        yield [name, f"{two.over(one):.2f}"]


def states_section(files: dict[str, bytes]) -> str:
    rows = []
    with one_core():
        for game, actions in ((game, actions) for actions in ENCODINGS for game in GAMES):
            timed = {
                "batch": loops.batch(4096, game, actions=actions),
                "states": loops.states(4096, game, actions=actions),
                "steps": loops.batch(4096, game, actions="steps"),
                "worlds": loops.worlds(4096, game, actions=actions),
            }
            batch, states, steps, worlds = measure(timed, SECONDS).values()
            ratios = f"{batch.over(states):.2f}", f"{steps.over(worlds):.2f}"
            size = loops.bytes_a_state(game, actions=actions)
            rows.append([f"`{game}`, `{actions}`", *ratios, f"{size:,.0f}"])
    header = ["`States`", "Step ÷ `BatchEnv` step", "World ÷ `steps` step", "Bytes a state"]
    return f"""## Searching

One core and 4,096 games, with random legal actions. A step of `States` is `step` with `observe`.
A world is one game's share of `repeat(64)` with `resample`. It is
set against a `BatchEnv` step in the `steps` encoding.

{table(header, rows)}"""


def memory_section(files: dict[str, bytes]) -> str:
    if sys.platform != "linux":
        return "## Memory\n\nThis is measured only on Linux."
    rows = []
    for actions, steps in (("steps", 100_000_000), ("menu", 5_000_000)):
        each, early, late = processes.memory(actions, steps)
        rows.append(
            [
                f"`{actions}`",
                f"{each:,.0f}",
                f"{early / 1e6:.1f}",
                f"{steps:,}",
                f"{late / 1e6:.1f}",
            ]
        )
    return f"""## Memory

The peak resident memory of a process with 65,536 `classic` games, output arrays included: after 100
steps of each game, and after many more.

{table(["Encoding", "Bytes a game", "Peak, MB", "Further steps", "Peak then, MB"], rows)}"""


def crowded_section(files: dict[str, bytes]) -> str:
    worst = [crowded.slowest(game) for game in GAMES]
    rows = ([name, *(f"{1000 * each[name]:.2f}" for each in worst)] for name in worst[0])
    return f"""## Crowded tables

The slowest single call over {crowded.TABLES} constructed tables of 12 to 50 cards for each game, in
milliseconds. Twelve low cards are the most that a menu searches exhaustively. Each call is the
best of three tries.

{table(["Call", *(f"`{game}`" for game in GAMES)], rows)}"""


def starting_section(files: dict[str, bytes]) -> str:
    ours, bare = processes.warm_start()
    rows = [
        ["Bare import of numba, gymnasium and pettingzoo", f"{bare:.2f}"],
        ["Import, reset and step, with a warm cache", f"{ours:.2f}"],
    ]
    for name, script in (("AEC", processes.FIRST_STEP), ("`BatchEnv`", processes.FIRST_BATCH)):
        for actions in ENCODINGS:
            seconds = processes.cold_start(script.format(rules="finnish", actions=actions))
            rows.append([f"The same on a cold cache: {name}, `{actions}`", f"{seconds:.1f}"])
    return f"""## Starting up

{table(["A new process", "Seconds"], rows)}

A warm start costs {ours.over(bare):.2f} times the bare import. Each part of the engine is compiled
when first used. The code is cached in `NUMBA_CACHE_DIR` if that is set, else beside the package,
else in the user's cache folder. If none is writable, each process compiles for itself. Processes
that start together wait for one of them to compile.

`casino warm` compiles everything ahead, on all cores, and with `--training` only what `train.py`
needs. Run it when you build an image, or on each
node of a cluster. The cache may then be read-only, and be copied or moved. Its code serves only the
kind of processor that compiled it: for an image that runs on several, set `NUMBA_CPU_NAME=generic`
both when you build it and when you run it, at some cost in speed."""


def training_section(files: dict[str, bytes]) -> str:
    from benchmarks import training

    runs = [training.ours() for _ in range(2)]
    stock = training.stock(os.cpu_count() or 1)
    runs += (training.ours() for _ in range(2))
    seconds, ours, share = np.mean(runs, axis=0)
    rows = [
        ["`train.py` with its defaults, evaluations and checkpoints included", f"{ours:,.0f}"],
        ["MaskablePPO's defaults, `MlpPolicy`, 64 `Finnish-v0`, one iteration", f"{stock:,.0f}"],
    ]
    return f"""## Training

In wall time with a warm cache. The figure for `train.py` is the mean of four runs: two before
MaskablePPO's run, and two after it.

{table(["Trainer", "Steps a second"], rows)}

`train.py` is {ours / stock:.1f} times as fast, and its run takes {seconds:.0f} seconds.
The environment takes {share:.0%} of that."""


SECTIONS: dict[str, Callable[[dict[str, bytes]], str]] = {
    "peers": peers_section,
    "scaling": scaling_section,
    "states": states_section,
    "memory": memory_section,
    "crowded": crowded_section,
    "starting": starting_section,
    "training": training_section,
}


def introduction() -> str:
    info = Path("/proc/cpuinfo")
    models = (
        [line for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    processor = models[0].partition(":")[2].strip() if models else platform.processor()
    libraries = (
        "numba",
        "numpy",
        "pettingzoo",
        "rlcard",
        "pgx",
        "jax",
        "envpool",
        "open-spiel",
        "sb3-contrib",
    )
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    return f"""# Performance

`make benchmark` writes this page, but for [the profile](#where-the-time-goes) at its end.
A ratio compares loops of one run. A figure with a range is the
median of {REPEATS} repeats, with the least and the greatest. Loops take turns within each
repeat, and ratios are taken repeat by repeat. To compare a checkout with another commit, run
`python -m benchmarks.release COMMIT`.

Measured on {processor}, {os.cpu_count()} cores, {platform.system()},
Python {platform.python_version()}, {versions}."""


def main(
    chosen: Annotated[
        list[str] | None, typer.Argument(help=f"Among {', '.join(SECTIONS)}.")
    ] = None,
) -> None:
    """Write docs/performance.md, or only print some of its sections."""
    if unknown := set(chosen or ()) - set(SECTIONS):
        raise typer.BadParameter(f"there is no section {min(unknown)}")
    files: dict[str, bytes] = {}
    parts = [introduction()]
    for name in chosen or SECTIONS:
        print(f"Measuring {name}...", file=sys.stderr)
        parts.append(SECTIONS[name](files))
        print(parts[-1], end="\n\n", flush=True)
    if not chosen:
        _, heading, profile = (DOCS / "performance.md").read_text("utf-8").partition(PROFILE)
        files["performance.md"] = "\n\n".join([*parts, heading + profile]).encode()
        for name, content in files.items():
            write_file(DOCS / name, content)


if __name__ == "__main__":
    typer.run(main)
