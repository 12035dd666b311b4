"""Duels in blocks of deals, played here or by workers with the same results."""

import contextlib
import functools
import warnings
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casino_agents.blas import one_blas_thread
from casino_agents.evaluation.arena import Arena, Outcomes, Seated
from casino_agents.evaluation.entrants import Entrant, Side
from casino_agents.evaluation.intervals import ERROR_RATE
from casino_agents.evaluation.luck import check_luck
from casino_agents.evaluation.result import Evaluation
from casino_agents.parallel import Workers
from casino_env import CasinoError, Rules
from casino_env.engine.game.chance import EVALUATION
from casino_env.engine.packing import seed_series
from casino_env.rules.rules import check_rules
from casino_env.support.checks import flag, integer
from casino_env.support.clock import working_clock

MAX_DEALS = 10_000_000
_DEFAULT_ROUNDS = 2000
# Blocks are the same for any number of workers, and each has its own random streams.
_BATCHED_BLOCK = 512  # deals, where every agent plays batches
_SINGLY_BLOCK = 16  # deals, where some agent is asked game by game
_WORTH_WORKERS = 3.0  # seconds: with less work left, starting workers would not repay its time


@dataclass(frozen=True)
class Terms:
    """What fixes a duel's games, apart from its agents."""

    rules: Rules
    unit: str
    deals: int
    seed: int
    max_rounds: int
    correct_luck: bool

    @classmethod
    def of(
        cls,
        rules: Rules | str,
        rounds: int | None,
        matches: int | None,
        seed: int,
        max_rounds: int,
        *,
        correct_luck: bool = False,
    ) -> "Terms":
        """From a user's arguments, which it checks."""
        rules = check_rules(rules)
        if rounds is not None and matches is not None:
            raise CasinoError("give a number of rounds or of matches, not both")
        if flag("correct_luck", correct_luck):
            check_luck(rules)
        unit = "rounds" if matches is None else "matches"
        deals = next(count for count in (matches, rounds, _DEFAULT_ROUNDS) if count is not None)
        return cls(
            rules,
            unit,
            integer(unit, deals, 2, MAX_DEALS),
            integer("seed", seed, 0),
            integer("max_rounds", max_rounds, 1, 10_000),
            bool(correct_luck),
        )


class Block(NamedTuple):
    """A range of deals in one of a list of duels."""

    duel: int
    first: int
    end: int


class Played(NamedTuple):
    """What a block gave."""

    outcomes: Outcomes
    records: str
    transcripts: str
    warned: list[tuple[str, type[Warning], str, int]]


class Duel:
    """All that a process needs to play any block between two sides."""

    def __init__(
        self, a: Side, b: Side, terms: Terms, *, record: bool = False, transcribe: bool = False
    ) -> None:
        self.terms = terms
        self._kept = {"record": record, "transcribe": transcribe}
        self.entrants: list[Entrant] = []
        for entrant in (*a, *b):
            self.entrants.append(functools.reduce(Entrant.apart_from, self.entrants, entrant))
        self.sides = self.entrants[: len(a)], self.entrants[len(a) :]

    @property
    def travels(self) -> bool:
        return all(entrant.travels for entrant in self.entrants)

    def ranges(self, stops: Sequence[int] = ()) -> list[tuple[int, int]]:
        """The first and the end of each block's deals. One ends at each of the ``stops``."""
        size = _BATCHED_BLOCK if all(each.batched for each in self.entrants) else _SINGLY_BLOCK
        return list(pairwise(sorted({*range(0, self.terms.deals, size), *stops, self.terms.deals})))

    def play(self, first: int, end: int) -> Played:
        terms = self.terms
        seeds = seed_series(terms.seed, EVALUATION, end - first, first).view(np.uint64)
        streams = np.random.SeedSequence(terms.seed, spawn_key=[first]).generate_state(4)
        rules = terms.rules.replace(rounds=1) if terms.unit == "rounds" else terms.rules
        with one_blas_thread(), warnings.catch_warnings(record=True) as caught:
            lineups = [
                list(map(Seated.of, side, own))
                for side, own in zip(self.sides, streams.reshape(2, 2).T.tolist(), strict=True)
            ]
            arena = Arena(rules, lineups, seeds, terms.max_rounds, **self._kept)
            outcomes = arena.play(correct_luck=terms.correct_luck)
        warned = [(str(each.message), each.category, each.filename, each.lineno) for each in caught]
        records = arena.records() if self._kept["record"] else ""
        return Played(outcomes, records, arena.transcripts(first), warned)

    def result(self, played: Sequence[Outcomes], looks: int = 1) -> Evaluation:
        """The evaluation of its first blocks, as one of so many ``looks``."""
        terms = self.terms
        return Evaluation(
            tuple(" + ".join(each.name for each in side) for side in self.sides),
            tuple(side[0].sha256 if len(side) == 1 else None for side in self.sides),
            terms.rules,
            terms.unit,
            terms.seed,
            terms.max_rounds,
            ERROR_RATE / looks,
            Outcomes.joined(played),
            tuple([each.identity for each in side] for side in self.sides),
            terms.correct_luck,
        )


def play_blocks(
    duels: Sequence[Duel], workers: Workers, stops: Sequence[int] = ()
) -> Generator[tuple[Block, Played], None, None]:
    """Every block of some duels, in order. An agent's warning is given once, wherever it arose."""
    blocks = [Block(i, *deals) for i, duel in enumerate(duels) for deals in duel.ranges(stops)]
    given = set()
    with contextlib.closing(_play(duels, blocks, workers)) as results:
        for block, played in zip(blocks, results, strict=True):
            for warning in played.warned:
                if warning not in given:
                    given.add(warning)
                    warnings.warn_explicit(*warning)
            yield block, played


def _play(
    duels: Sequence[Duel], blocks: Sequence[Block], workers: Workers
) -> Generator[Played, None, None]:
    if workers.on_cluster:
        for entrant in (each for duel in duels for each in duel.entrants if not each.travels):
            raise CasinoError(
                f"{entrant.name} cannot go to a cluster: name it by a package.module:factory spec"
            )
    else:
        blocks = yield from _play_here(duels, blocks, workers.count)
    if not blocks:
        return
    sent = {index: duel for index, duel in enumerate(duels) if duel.travels}
    specs = {each.spec for duel in duels for each in duel.entrants if each.spec is not None}
    jobs = [block for block in blocks if block.duel in sent]
    play = functools.partial(_play_block, sent)
    with contextlib.closing(workers.run(play, jobs, specs=specs, in_order=True)) as ended:
        for duel, first, end in blocks:
            yield next(ended).value if duel in sent else duels[duel].play(first, end)


def _play_here(
    duels: Sequence[Duel], blocks: Sequence[Block], workers: int | None
) -> Generator[Played, None, Sequence[Block]]:
    """Play blocks until workers would repay their start, and return the rest."""
    deals_left = sum(block.end - block.first for block in blocks)
    met: set[int] = set()
    for index, (duel, first, end) in enumerate(blocks):
        started = working_clock()
        played = duels[duel].play(first, end)
        deals_left -= end - first
        seconds_left = (working_clock() - started) / (end - first) * deals_left
        yield played
        # An agent's first block may be slow for reasons that will not recur.
        playing = set(map(id, duels[duel].entrants))
        would_repay = playing <= met and seconds_left > _WORTH_WORKERS
        if (workers is None and would_repay) or (workers is not None and workers > 1):
            return blocks[index + 1 :]
        met |= playing
    return []


def _play_block(duels: Mapping[int, Duel], block: Block) -> Played:
    return duels[block.duel].play(block.first, block.end)
