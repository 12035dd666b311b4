"""What a result keeps of the agents that are asked in words: their counts and their transcripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from casino_agents.evaluation.entrants import Entrant
from casino_agents.language.agent import Exchange, TextAgent
from casino_env import CasinoError
from casino_env.support.checks import Array
from casino_env.support.kinds import format_kind

FORMAT = "casino-transcript"
FORMAT_VERSION = 1
TRANSCRIPTS = format_kind(FORMAT)
COUNTS = ("turns", "replies", "illegal", "fallbacks")


def counts_of(exchanges: Sequence[Exchange]) -> Array:
    """The ``COUNTS``."""
    refused = [each for each in exchanges if each.refusal is not None]
    turns = sum(each.attempt == 0 for each in exchanges)
    fallbacks = sum(each.move is not None for each in refused)
    return np.array([turns, len(exchanges), len(refused), fallbacks])


def reply_figures(named_counts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The part ``replies`` of a result, if any of some agents was asked. A name may recur."""
    totals: dict[str, Array] = {}
    for name, counts in named_counts:
        totals[name] = totals.get(name, 0) + np.array(counts)
    figures = [
        {"name": name, **dict(zip(COUNTS, counts.tolist(), strict=True))}
        for name, counts in totals.items()
        if counts.any()
    ]
    for each in figures:
        each["illegal_rate"] = each["illegal"] / each["replies"]
        each["fallback_rate"] = each["fallbacks"] / each["turns"]
    return {"replies": figures} if figures else {}


def transcript_line(exchange: Exchange, name: str, deal: int, side: int) -> str:
    """``side`` is that of the first agent, which tells a deal's games apart."""
    header = {"format": FORMAT, "version": FORMAT_VERSION, "agent": name}
    fields = exchange._asdict()
    del fields["game"]
    return json.dumps(header | {"deal": deal, "side_of_a": side} | fields) + "\n"


def require_text_agent(entrants: Iterable[Entrant]) -> None:
    if not any(isinstance(entrant.agent, TextAgent) for entrant in entrants):
        raise CasinoError("transcripts are kept of llm and from_text, but no such agent plays")
