"""A lower bound on exploitability, from a best response that is trained against the agent."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from casino_agents.evaluation import evaluate
from casino_agents.evaluation.duel import MAX_DEALS
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.exploit_results import ExploitabilityBound
from casino_agents.registry import load, rules_for
from casino_agents.training.config import TrainConfig
from casino_agents.training.trainer import train
from casino_env import CasinoError, Rules
from casino_env.support.checks import integer, shown


def exploitability_bound(
    agent: str | os.PathLike[str],
    rules: Rules | str | None = None,
    *,
    steps: int = 2_000_000,
    rounds: int = 10_000,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool | Callable[[int, int], None] = False,
    init: str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
) -> ExploitabilityBound:
    """Train a response to an agent's spec for ``steps``, then play it on ``rounds`` new deals.

    The response plays one side of a single round, and the agent all others. Its mean margin over
    the sides is at most the best response's, which is the exploitability. ``out`` keeps its run.
    With ``init``, such as the agent's own spec, it starts from that network. ``progress`` shows a
    bar, or is told the steps done and their number. Without ``rules``, the game is the one that
    the agent learned, or else ``finnish``.

    ``seed``, ``workers`` and ``allow_pickle`` are as in ``evaluate``.
    """
    if not isinstance(agent, str | os.PathLike):
        raise CasinoError(f"training takes an agent's spec, not {shown(agent)}")
    # All is checked before the training, which may be long.
    rules = rules_for([agent] if init is None else [agent, init], rules, allow_pickle=allow_pickle)
    steps = integer("steps", steps, 1)
    rounds = integer("rounds", rounds, 2, MAX_DEALS)
    if out is not None and Path(out, "config.toml").exists():
        raise CasinoError(f"{out} already holds a run: choose a new or empty folder for --out")
    workers = None if workers is None else integer("workers", workers, 1, 1024)
    sha256 = Entrant.of(agent, allow_pickle=allow_pickle).under(rules).sha256
    switches = rules.to_dict()
    config = TrainConfig(
        rules=switches.pop("preset"),
        players=switches.pop("players", rules.players),
        switches=switches,
        opponent=os.fspath(agent),
        steps=steps,
        seed=seed,
        evaluations=1,
        init=init,
        allow_pickle=allow_pickle,
    )

    def tell(done: int, _: dict[str, float]) -> None:
        if callable(progress):
            progress(min(done, steps), steps)

    with tempfile.TemporaryDirectory(prefix="casino-response-") as spare:
        folder = Path(spare, "run") if out is None else out
        run = train(config, folder, progress=progress is True, callback=tell)
        if run.interrupted:
            raise KeyboardInterrupt
        played = evaluate(
            run.folder,
            agent,
            rules,
            rounds=rounds,
            seed=seed,
            workers=workers,
            allow_pickle=allow_pickle,
        )
        response = load(run.folder, allow_pickle=allow_pickle)
    if played.hashes[1] != sha256:
        raise CasinoError(f"{os.fspath(agent)} changed while its response was being trained")
    return ExploitabilityBound(played, run.steps, response=response)
