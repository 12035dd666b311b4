"""``from_text``: an agent that is asked in words, for all the games that wait at once."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from casino_env import CasinoError, IllegalMove, View
from casino_env.engine.packing import pack
from casino_env.envs.text import listed_moves, prompt, read_move
from casino_env.envs.text.prompts import introduction
from casino_env.players.agents import BatchAgent
from casino_env.players.asking import ChoiceFailed, as_opponent, choose_one
from casino_env.players.views import Views
from casino_env.support.checks import Array, cause, flag, integer, shown

_QUOTED = 400  # characters from the end of a refused reply


class Exchange(NamedTuple):
    """A prompt, its reply, and what came of that."""

    game: int
    """Its place among the games that were asked about together."""
    attempt: int
    """From 0, at each turn."""
    prompt: str
    reply: str
    move: str | None
    """The move that was made: the reply's, or after the last attempt the fallback's."""
    refusal: str | None
    """Why the reply was illegal, if it was."""


class TextAgent(BatchAgent):
    """See ``from_text``."""

    name = "text"
    deterministic = False
    remembers = "deal"

    def __init__(
        self,
        ask: Callable[[list[str]], Sequence[str]],
        retries: int = 1,
        fallback: Any = "random",
        list_moves: bool = True,
    ) -> None:
        if not callable(ask):
            raise CasinoError(f"ask must be a function from prompts to replies, not {shown(ask)}")
        self._ask = ask
        self._retries = integer("retries", retries, 0, 100)
        self._fallback = as_opponent(fallback)
        self._list_moves = flag("list_moves", list_moves)
        self.exchanges: list[Exchange] = []
        """Those of the last time that it chose."""

    def reseed(self, seed: int | None) -> None:
        if hasattr(self._fallback, "reseed"):
            self._fallback.reseed(seed)

    def _choose_all(self, views: Views) -> Array:
        self.exchanges = []
        each = list(views)
        moves = np.empty(len(each), np.int64)
        rules = introduction(views.rules) + "\n\n"
        prompts = {}
        for game, view in enumerate(each):
            first, *others = itertools.islice(view.legal_moves(), 2)
            moves[game] = pack(first)
            if others:
                prompts[game] = rules + prompt(view, self._list_moves)
        for attempt in range(self._retries + 1):
            asked, prompts = prompts, {}
            replies = self._replies(list(asked.values()))
            for (game, text), reply in zip(asked.items(), replies, strict=True):
                move, refusal = self._read(reply, each[game], is_last=attempt == self._retries)
                if move is None:
                    prompts[game] = (
                        f"{text}\n\nYou replied: {reply[-_QUOTED:]}\n\nThat was refused: {refusal}."
                        " Answer again."
                    )
                else:
                    moves[game] = pack(move)
                made = None if move is None else str(move)
                self.exchanges.append(Exchange(game, attempt, text, reply, made, refusal))
        return moves

    def _read(self, reply: str, view: View, *, is_last: bool) -> tuple[Any, str | None]:
        """The move to make, if any, and why the reply was refused, if it was."""
        try:
            return read_move(reply, view, listed_moves(view) if self._list_moves else ()), None
        except IllegalMove as error:
            return choose_one(self._fallback, view) if is_last else None, str(error)

    def _replies(self, prompts: list[str]) -> Sequence[str]:
        """A failure to reply is no bad move, and no game's fault."""
        try:
            replies = self._ask(prompts) if prompts else []
            replies = [replies] if isinstance(replies, str) else list(replies)
            if len(replies) != len(prompts) or not all(isinstance(r, str) for r in replies):
                raise CasinoError(
                    f"ask must give a text for each of its {len(prompts):,} prompts, not"
                    f" {shown(replies)}"
                )
        except Exception as error:
            raise ChoiceFailed(cause(error)) from error
        return replies


def from_text(
    ask: Callable[[list[str]], Sequence[str]],
    retries: int = 1,
    fallback: Any = "random",
    *,
    list_moves: bool = True,
) -> TextAgent:
    """An agent from a function that gives a reply for each of a list of prompts.

    A prompt has the rules and the position, and with ``list_moves`` the legal moves. A turn with
    only one legal move is not asked about. After an illegal reply, ``ask`` is told the rule that it
    broke, up to ``retries`` times. Then the agent ``fallback`` moves. Evaluations count both.
    """
    return TextAgent(ask, retries, fallback, list_moves)
