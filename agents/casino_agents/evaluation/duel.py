"""One agent against another on duplicate deals."""

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from casino_agents.evaluation.blocks import MAX_DEALS as MAX_DEALS
from casino_agents.evaluation.blocks import Duel, Terms, play_blocks
from casino_agents.evaluation.entrants import Side, agents_in, entered, side_of
from casino_agents.evaluation.intervals import looks
from casino_agents.evaluation.replies import TRANSCRIPTS, require_text_agent
from casino_agents.evaluation.result import Evaluation
from casino_agents.parallel import Workers
from casino_agents.registry import files_read, rules_for
from casino_env import Rules
from casino_env.support.checks import flag
from casino_env.support.files import check_outputs, replacing
from casino_env.support.kinds import RECORDS


def evaluate(
    a: Any,
    b: Any,
    rules: Rules | str | None = None,
    *,
    rounds: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    until_decided: bool = False,
    correct_luck: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    max_rounds: int = 50,
    record: str | os.PathLike[str] | None = None,
    transcripts: str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Play so many ``rounds`` (2,000 by default) or ``matches``, each with ``a`` on every side.

    ``a`` and ``b`` are agents or their specs, and ``b`` plays all the other sides. In teams, a
    tuple of two names a side's first and second seat. Without ``rules``, the game is the one that
    the trained agents among them learned, or else ``finnish``.

    The result is the same for any number of ``workers`` (all cores by default), and on the Ray
    cluster at the address ``ray``. ``until_decided`` stops as soon as a sequential test names the
    stronger. ``record`` is a file for every game, and ``progress`` is told the deals done and their
    number. An agent's failure raises ``AgentError``.

    ``correct_luck`` adds a ``corrected_margin``, which has the same mean and a narrower interval.
    ``transcripts`` is a file for the prompts and the replies of agents that are asked in words.

    ``seed`` fixes the deals and the agents' chance. A match is cut off after ``max_rounds``.
    ``allow_pickle`` lets a spec name a file that runs code.
    """
    a = entered(a, allow_pickle=allow_pickle)
    b = entered(b, allow_pickle=allow_pickle)
    rules = rules_for([*agents_in(a), *agents_in(b)], rules)
    terms = Terms.of(rules, rounds, matches, seed, max_rounds, correct_luck=correct_luck)
    stops = looks(terms.deals) if flag("until_decided", until_decided) else None
    one = side_of(a, terms.rules)
    other = side_of(b, terms.rules)
    if transcripts is not None:
        require_text_agent([*one, *other])
    outputs = [(record, RECORDS), (transcripts, TRANSCRIPTS)]
    if outputs := [(path, kind) for path, kind in outputs if path is not None]:
        specs = (each.spec for each in (*one, *other) if each.spec is not None)
        check_outputs(outputs, [file for spec in specs for file in files_read(spec)])
    files = {"record": record, "transcripts": transcripts}
    return play_duel(one, other, terms, workers, ray=ray, stops=stops, progress=progress, **files)


def play_duel(
    one: Side,
    other: Side,
    terms: Terms,
    workers: int | None,
    *,
    ray: str | None = None,
    stops: Sequence[int] | None = None,
    record: str | os.PathLike[str] | None = None,
    transcripts: str | os.PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """``evaluate``, for checked arguments. At any of the ``stops`` it may name the stronger."""
    duel = Duel(one, other, terms, record=record is not None, transcribe=transcripts is not None)
    outcomes = []
    stops = stops or [terms.deals]
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(Workers(workers, ray=ray))
        write_records, write_transcripts = (
            None if path is None else stack.enter_context(replacing(path))
            for path in (record, transcripts)
        )
        blocks = stack.enter_context(contextlib.closing(play_blocks([duel], pool, stops)))
        for block, played in blocks:
            outcomes.append(played.outcomes)
            if write_records:
                write_records(played.records.encode())
            if write_transcripts:
                write_transcripts(played.transcripts.encode())
            if progress:
                progress(block.end, terms.deals)
            if block.end in stops:
                result = duel.result(outcomes, len(stops))
                if result.stronger is not None:
                    break
    return result
