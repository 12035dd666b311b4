"""A record as the turns that a replay shows, with an agent's review of them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from casino_agents.evaluation.luck import luck_of, measures_luck
from casino_agents.reports.text import labels
from casino_agents.ui.advice import POINTS, PROBABILITY, Adviser, Ranking, Unit
from casino_env import CasinoError, Move, Record, read_records
from casino_env.render.scene import Leftovers, Scene, leftovers_of, scene_of
from casino_env.rules.words import counted
from casino_env.support.checks import integer

MAX_MOVES = 5000
_MISTAKES_A_SEAT = 3
_GAMES_COUNTED = 1000


@dataclass(slots=True)
class Turn:
    """The position before move ``number``, from 1. A replay's last turn has no move."""

    number: int
    scene: Scene
    leftovers: Leftovers | None
    """Of a round that has just ended."""
    ranking: Ranking | None = None
    is_mistake: bool = False
    """Whether the move is among its seat's costliest."""

    @property
    def seat(self) -> int | None:
        return None if self.scene.coming is None else self.scene.coming.seat

    @property
    def move(self) -> Move | None:
        return None if self.scene.coming is None else self.scene.coming.move

    @property
    def gap(self) -> float | None:
        """How far the move falls short of the adviser's best, if both have a value."""
        return self.ranking.gap(self.move) if self.ranking and self.move else None

    @property
    def agrees(self) -> bool:
        return bool(self.ranking and self.move and self.ranking.place(self.move) == 1)

    @property
    def is_ruled_out(self) -> bool:
        """Whether the adviser would play otherwise, and gave the move no value."""
        return self.ranking is not None and self.gap is None and not self.agrees

    def ranked(self, most: int) -> list[Move]:
        """The adviser's best moves, and the move made even if it is not among them."""
        if self.ranking is None or self.move is None:
            return []
        best = list(self.ranking.values)[:most]
        return best if self.move in best else [*best, self.move]

    def verdict(self, adviser: str) -> str:
        """The adviser's opinion of the move, in a sentence."""
        if self.ranking is None or self.move is None:
            return ""
        if self.agrees:
            return f"{adviser} agrees."
        if self.ranking.unit is None:
            return f"{adviser} would play another move."
        if self.gap is None:
            return f"{adviser} ruled this move out, without giving it a value."
        mark = f"{self.ranking.unit.mark.capitalize()}: " if self.is_mistake else ""
        if self.ranking.unit is PROBABILITY:
            return f"{mark}{adviser} gives it a probability of {self.ranking.written(self.move)}."
        written = self.ranking.unit.gap_form.format
        if written(self.gap) == written(0):
            return f"{adviser} finds it as good as its own choice."
        return f"{mark}{written(self.gap)} below the best, by {adviser}."


class Replay:
    """A record's turns, with all hands face up or as one ``seat`` saw them."""

    def __init__(
        self, record: Record, seat: int | None = None, names: Sequence[str] | None = None
    ) -> None:
        """``names`` are printable labels for the seats, in place of the record's."""
        self.record = record
        self.moves = record.moves
        players = record.rules.players
        if len(self.moves) > MAX_MOVES:
            raise CasinoError(
                f"a replay holds at most {MAX_MOVES:,} moves, and this game has {len(self.moves):,}"
            )
        self.seat = None if seat is None else integer("seat", seat, 0, players - 1)
        self.adviser = ""
        """The label of the agent that has reviewed it, if one has."""
        agents = record.agents or [""] * players
        self.labels = names or [
            label if agents[number].strip() else f"Seat {number}"
            for number, label in enumerate(labels(agents, numbered=True))
        ]
        self.turns = list(self._turns())
        self.luck: list[str] = []
        """After a review, a sentence on each finished round's luck, or one on why it is unknown."""

    def _turns(self) -> Iterator[Turn]:
        game = self.record.start()
        leftovers = None
        for number, move in enumerate((*self.moves, None), 1):
            view = game.view(self.seat or 0)
            position = game if self.seat is None else view
            yield Turn(number, scene_of(position, self.labels, move), leftovers)
            if move is not None:
                game.play(move)
                leftovers = leftovers_of(view, game)

    @property
    def title(self) -> str:
        return " against ".join(side.label for side in self.turns[0].scene.sides)

    @property
    def summary(self) -> str:
        end = self.turns[-1].scene
        totals = ", ".join(str(side.total) for side in end.sides)
        outcome = f"{end.outcome if end.is_over else 'Unfinished'}. Totals: {totals}"
        seen = "" if self.seat is None else f", as seen by {self.labels[self.seat]}"
        return f"{self.record.rules}: {counted(len(self.moves), 'move')}{seen}. {outcome}."

    def place(self, turn: Turn) -> str:
        """Where a turn lies in the game."""
        if turn.move is not None:
            return f"Move {turn.number} of {len(self.moves)}"
        return "The end" if turn.scene.is_over else "The record ends here"

    def review(
        self, adviser: Adviser, progress: Callable[[int, int], None], only: int | None = None
    ) -> None:
        """Rank the moves of every turn, or ``only`` of one, from what its mover could see.

        Where one seat's view is shown, only its turns are ranked: others would give hands away.
        """
        adviser = adviser.under(self.record.rules)
        self.adviser = adviser.label
        game = self.record.start()
        for turn, move in zip(self.turns, self.moves, strict=False):
            if self.seat in (None, game.to_move) and only in (None, turn.number):
                turn.ranking = adviser.rank(game)
            game.play(move)
            progress(turn.number, len(self.moves))
        if only is None:
            self.luck = list(self._luck())
            self._mark_mistakes()

    def _mark_mistakes(self) -> None:
        unit = self.unit
        if unit is None:
            return
        for seat in range(len(self.labels)):
            for turn in self._costliest_first(self._reviewed(seat))[:_MISTAKES_A_SEAT]:
                turn.is_mistake = (turn.gap or 0) >= unit.least_mistake

    def _luck(self) -> Iterator[str]:
        if not measures_luck(self.record.rules):
            yield f"Luck cannot be measured under {self.record.rules}."
            return
        for number, luck in enumerate(luck_of(self.record), 1):
            luckier = self.labels[0 if self.record.rules.aim * luck >= 0 else 1]
            yield f"Round {number}: the cards favoured {luckier} by {abs(luck):.1f} points."

    @property
    def unit(self) -> Unit | None:
        """The unit of the review's values, if it has any."""
        for turn in self.turns:
            if turn.ranking and turn.ranking.unit:
                return turn.ranking.unit
        return None

    @property
    def mark(self) -> str:
        """What a marked move is called: a mistake, or a mere disagreement."""
        return (self.unit or POINTS).mark

    @property
    def mistakes(self) -> list[Turn]:
        """The turns marked as mistakes, the costliest first."""
        return self._costliest_first([turn for turn in self.turns if turn.is_mistake])

    @property
    def mistakes_heading(self) -> str:
        return f"The {(self.unit or POINTS).worst}, at most {_MISTAKES_A_SEAT} for each seat"

    def findings(self) -> Iterator[str]:
        """A sentence for each seat that was reviewed."""
        for seat, name in enumerate(self.labels):
            turns = self._reviewed(seat)
            if not turns:
                continue
            agreed = sum(turn.agrees for turn in turns)
            text = f"{name}: {self.adviser} agrees with {agreed} of {counted(len(turns), 'move')}."
            unit = self.unit
            if unit is not None and unit is not PROBABILITY:
                total = unit.gap_form.format(sum(turn.gap or 0 for turn in turns))
                text += f" The gaps add up to {total}"
                unvalued = sum(turn.is_ruled_out for turn in turns)
                text += f", besides {counted(unvalued, 'move')} ruled out." if unvalued else "."
            yield text

    def _reviewed(self, seat: int) -> list[Turn]:
        return [turn for turn in self.turns if turn.ranking and turn.seat == seat]

    @staticmethod
    def _costliest_first(turns: list[Turn]) -> list[Turn]:
        return sorted(turns, key=lambda turn: -(turn.gap or 0))


def read_game(path: Path, number: int) -> Record:
    """A file's game of that number, from 1. What follows it is not read."""
    number = integer("--game", number, 1)
    count = 0
    for count, record in enumerate(read_records(path), 1):
        if count == number:
            return record
    raise CasinoError(f"{path} holds {counted(count, 'game')}, so there is no game {number}")


def read_first_game(path: Path) -> tuple[Record, str]:
    """A file's first game, and a remark if there are more."""
    records = read_records(path)
    first = next(records)
    try:
        count = 1 + sum(1 for _ in itertools.islice(records, _GAMES_COUNTED))
    except CasinoError as error:
        raise CasinoError(f"{error} (--game opens any game before that line)") from None
    if count == 1:
        return first, ""
    held = f"over {_GAMES_COUNTED:,}" if count > _GAMES_COUNTED else f"{count:,}"
    return first, f"This is the first of {held} games: --game picks another."
