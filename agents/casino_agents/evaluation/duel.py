"""One agent against another on duplicate deals."""

import contextlib
import copy
import os
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from casino_agents.evaluation.arena import Arena, Outcomes
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.intervals import ERROR_RATE, looks
from casino_agents.evaluation.result import Evaluation
from casino_env import CasinoError, Rules
from casino_env._checks import flag, integer, seed_bits
from casino_env._choosing import plays_batches
from casino_env._files import replacing
from casino_env._kernels.chance import EVALUATION, derive_seeds
from casino_env._kernels.jit import working_clock
from casino_env._setup import check_rules

__all__ = ["evaluate"]

MAX_DEALS = 10_000_000
_DEFAULT_ROUNDS = 2000
# Blocks are the same for any number of workers, and each has its own random streams.
_BATCHED_BLOCK, _SINGLY_BLOCK = 512, 16
_WORTH_WORKERS = 3.0  # seconds of work left


@dataclass(frozen=True)
class Duel:
    """All that a process needs to play any block of an evaluation."""

    entrants: tuple[Entrant, Entrant]
    rules: Rules
    seed: int
    max_rounds: int
    record: bool

    def play(self, first: int, end: int) -> tuple[Outcomes, str]:
        """The outcomes of a range of deals, and their records if asked for."""
        seeds = np.empty(end - first, np.int64)
        derive_seeds(seed_bits(self.seed), EVALUATION, first, seeds)
        streams = np.random.SeedSequence(self.seed, spawn_key=[first]).generate_state(2).tolist()
        agents = [each.seeded(seed) for each, seed in zip(self.entrants, streams, strict=True)]
        names = [entrant.name for entrant in self.entrants]
        arena = Arena(self.rules, agents, names, seeds, record=self.record)
        return arena.play(self.max_rounds), arena.records() if self.record else ""

    def play_quietly(self, folder: str, first: int, end: int) -> tuple[Outcomes, str] | CasinoError:
        """For a worker, which must keep out of the caller's standard output.

        The first block gave any warnings. An error is returned, to be raised in the blocks' order.
        """
        os.chdir(folder)  # workers outlive a call, and a spec may be a relative path
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(sys.stderr):
            try:
                return self.play(first, end)
            except CasinoError as error:
                return error


def _play_blocks(
    duel: Duel, blocks: Sequence[tuple[int, int]], workers: int | None
) -> Generator[tuple[Outcomes, str], None, None]:
    """Each block's result in order. They are played here until workers would repay their start."""
    travels = all(entrant.travels for entrant in duel.entrants)
    for index, block in enumerate(blocks):
        started = working_clock()
        result = duel.play(*block)
        left = (working_clock() - started) / (block[1] - block[0]) * (blocks[-1][1] - block[1])
        yield result
        long_enough = left > 0 if workers else index > 0 and left > _WORTH_WORKERS
        if travels and workers != 1 and long_enough:
            break
    else:
        return
    import joblib

    jobs = (joblib.delayed(duel.play_quietly)(os.getcwd(), *block) for block in blocks[index + 1 :])
    results = joblib.Parallel(workers or -1, return_as="generator", batch_size=1)(jobs)
    try:
        for outcome in results:
            if isinstance(outcome, CasinoError):
                raise outcome
            yield outcome
    finally:
        with warnings.catch_warnings(action="ignore"):  # of the blocks that are no longer needed
            results.close()


def evaluate(
    a: Any,
    b: Any,
    rules: Rules | str = "finnish",
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    until_decided: bool = False,
    workers: int | None = None,
    max_rounds: int = 50,
    record: str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Play so many ``rounds`` (2,000 by default) or ``matches``, each with ``a`` on every side.

    ``a`` and ``b`` are agents or their specs, and ``b`` plays all the other sides. The result is
    the same for any number of ``workers`` (all cores by default). ``until_decided`` stops as soon
    as a sequential test names the stronger. ``record`` is a file for every game, and ``progress``
    is told the deals done and their number. An agent's failure raises ``AgentError``.
    """
    rules = check_rules(rules)
    if rounds is not None and matches is not None:
        raise CasinoError("give a number of rounds or of matches, not both")
    unit = "rounds" if matches is None else "matches"
    deals = next(count for count in (matches, rounds, _DEFAULT_ROUNDS) if count is not None)
    deals, seed = integer(unit, deals, 2, MAX_DEALS), integer("seed", seed, 0)
    workers = None if workers is None else integer("workers", workers, 1, 1024)
    if a is b and not isinstance(a, str | os.PathLike) and hasattr(a, "reseed"):
        b = copy.copy(a)  # so that each has its own random stream
    duel = Duel(
        (Entrant.of(a, allow_pickle=allow_pickle), Entrant.of(b, allow_pickle=allow_pickle)),
        rules.replace(rounds=1) if unit == "rounds" else rules,
        seed,
        integer("max_rounds", max_rounds, 1, 10_000),
        record is not None,
    )
    stops = looks(deals) if flag("until_decided", until_decided) else [deals]
    batched = all(plays_batches(entrant.agent) for entrant in duel.entrants)
    edges = sorted({*range(0, deals, _BATCHED_BLOCK if batched else _SINGLY_BLOCK), *stops})
    blocks, played = list(pairwise(edges)), []
    with contextlib.ExitStack() as stack:
        file = None if record is None else stack.enter_context(replacing(record))
        results = stack.enter_context(contextlib.closing(_play_blocks(duel, blocks, workers)))
        for (_, end), (outcomes, lines) in zip(blocks, results, strict=True):
            played.append(outcomes)
            if file:
                file.write(lines.encode())
            if progress:
                progress(end, deals)
            if end in stops:
                result = Evaluation(
                    tuple(entrant.name for entrant in duel.entrants),
                    tuple(entrant.sha256 for entrant in duel.entrants),
                    rules, unit, seed, duel.max_rounds, ERROR_RATE / len(stops),
                    Outcomes.joined(played),
                )  # fmt: skip
                if result.stronger is not None:
                    break
    return result
