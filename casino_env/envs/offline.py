"""Records as arrays, for offline reinforcement learning and imitation."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casino_env.encoding import Encoding
from casino_env.engine.packing import unpack
from casino_env.envs.episode import Episode
from casino_env.envs.settings import Settings
from casino_env.errors import CasinoError
from casino_env.game import Game
from casino_env.records import Record, read_records
from casino_env.rules.fields import MAX_TOTAL
from casino_env.support.checks import Array, fraction, one_of, shown

Source = str | os.PathLike[str] | Record | Game | Iterable[Record | Game]

_COLUMNS: dict[str, Any] = {
    "observations": np.int8,
    "masks": np.int8,
    "actions": np.int64,
    "rewards": np.float32,
    "returns": np.float32,
    "seats": np.int8,
    "episodes": np.int64,
    "finished": np.bool_,
    "_next_rows": np.int64,
    "_final_observations": np.int8,
}


@dataclass(frozen=True, eq=False, repr=False)
class OfflineData:
    """Arrays with a row for each action, in the order of play. Each speaks for the acting seat."""

    observations: NDArray[np.int8]
    """Rows × values."""
    masks: NDArray[np.int8]
    """Rows × actions."""
    actions: NDArray[np.int64]
    """Under ``steps``, a move has a row for each action that is not forced."""
    rewards: NDArray[np.float32]
    """All that the seat is paid until its next row, on whoever's turn.

    Its first row also has what it was paid before that, so its rewards add up to its result.
    """
    returns: NDArray[np.float32]
    """The seat's rewards from here on, discounted once for each of its own rows."""
    seats: NDArray[np.int8]
    """The seat that acted."""
    episodes: NDArray[np.int64]
    """Which record the row is from, counted from 0."""
    finished: NDArray[np.bool_]
    """Whether that match was played to its end. If not, the return stops where the record does."""
    encoding: Encoding
    skipped: int
    """How many moves have no row, because a cut menu lacked them."""

    _next_rows: NDArray[np.int64]
    """By how many rows the same seat's next one lies ahead, or 0 if it has none."""
    _final_observations: NDArray[np.int8]
    """For each row that has none: what its seat saw when the record ended."""

    @property
    def terminated(self) -> NDArray[np.bool_]:
        """Whether a row is its seat's last, in a match that was played to its end."""
        return np.asarray((self._next_rows == 0) & self.finished)

    @property
    def truncated(self) -> NDArray[np.bool_]:
        """Whether a row is its seat's last, in a record that stops before the match's end."""
        return np.asarray((self._next_rows == 0) & ~self.finished)

    @functools.cached_property
    def next_observations(self) -> NDArray[np.int8]:
        """What the seat saw at its next row, or after its last one at the record's end."""
        return self._at_next_rows(self.observations, self._final_observations)

    @functools.cached_property
    def next_masks(self) -> NDArray[np.int8]:
        """The masks that go with those. After a seat's last row, it is all 0."""
        return self._at_next_rows(self.masks, 0)

    def _at_next_rows(self, array: Array, at_ends: Any) -> Array:
        found = array[np.arange(len(self)) + self._next_rows]
        found[self._next_rows == 0] = at_ends
        return np.asarray(found)

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<OfflineData: {len(self):,} {self.encoding.actions} actions>"


@dataclass(slots=True)
class _Step:
    """An action of a replayed match. One that the menu lacked has ``None`` for it."""

    seat: int
    action: int | None
    seen: tuple[Array, Array] | None
    paid: list[float] = field(default_factory=list)


def records_to_arrays(
    records: Source,
    *,
    actions: str = "steps",
    reward: str = "win",
    gamma: float = 1.0,
    agent: str | None = None,
    off_menu: str = "skip",
    menu_size: int = 32,
    lookahead: bool = True,
    version: int = 0,
    history: str | None = None,
    layout: str = "own",
) -> OfflineData:
    """What the AEC environment would show, take and pay while the recorded games were played.

    ``records`` is a file, or records or games that share their rules. ``agent`` keeps only the
    seats of that name. A legal move that a cut menu lacks has no action: with ``off_menu="skip"``
    it is played and paid but gets no row, and a warning counts such moves; ``"raise"`` refuses it.
    Unfinished games are kept as truncated episodes, and ``finished`` marks their rows.

    ``gamma`` discounts the returns. The other arguments are those of :func:`casino_env.env`.
    """
    one_of("way to handle a move off the menu", off_menu, ("skip", "raise"))
    gamma = fraction("gamma", gamma)
    if agent is not None and not isinstance(agent, str):
        raise CasinoError(f"agent must be a name from the records, not {shown(agent)}")
    # Growing buffers become the arrays themselves, so the data is never held twice.
    buffers = {name: bytearray() for name in _COLUMNS}
    episode = None
    skipped = 0
    names = set[str]()
    for index, record in enumerate(_each_record(records)):
        if episode is None:
            episode = Episode(
                Settings.of(
                    record.rules,
                    actions=actions,
                    reward=reward,
                    illegal="raise",
                    max_rounds=MAX_TOTAL,
                    menu_size=menu_size,
                    lookahead=lookahead,
                    version=version,
                    history=history,
                    layout=layout,
                )
            )
        if record.rules != episode.settings.rules:
            raise CasinoError(
                f"record {index + 1} is of {record.rules}, but the first is of"
                f" {episode.settings.rules}: convert each set of rules on its own"
            )
        names.update(record.agents or ())
        seats = {seat for seat, name in enumerate(record.agents or ()) if name == agent}
        if agent is None:
            seats = set(range(record.rules.players))
        try:
            steps = _replay(episode, record, seats, off_menu) if seats else []
        except CasinoError as error:
            raise CasinoError(f"record {index + 1}, {error}") from None
        skipped += sum(step.action is None and step.seat in seats for step in steps)
        columns = _columns(steps, record, gamma)
        columns["episodes"] = [index] * len(columns["actions"])
        ends = zip(columns["seats"], columns["_next_rows"], strict=True)
        columns["_final_observations"] = [episode.observe(seat)[0] for seat, on in ends if not on]
        for name, kind in _COLUMNS.items():
            buffers[name] += np.array(columns[name], kind).tobytes()
    if episode is None:
        raise CasinoError("there is no record to convert")
    if agent is not None and agent not in names:
        raise CasinoError(
            f"no record has an agent {shown(agent)}; they name {shown(sorted(names))}"
        )
    if skipped:
        warnings.warn(
            f"Moves that did not fit on a menu of {menu_size}, and so have no row: {skipped:,}."
            ' Raise menu_size, or use actions="steps", which holds every move.',
            stacklevel=2,
        )
    return _assembled(buffers, episode.settings.encoding, skipped)


def _each_record(source: Source) -> Iterator[Record]:
    if isinstance(source, str | os.PathLike):
        return read_records(source)
    if isinstance(source, Record | Game):
        source = [source]
    if not isinstance(source, Iterable):
        raise CasinoError(f"give a record file, or records or games, not {shown(source)}")
    return (each if isinstance(each, Record) else Record(each) for each in source)


def _replay(episode: Episode, record: Record, seats: set[int], off_menu: str) -> list[_Step]:
    """Play a record through the environment's own core, observing for some seats."""
    episode.reset(0, record.start())
    steps = []
    for number, code in enumerate(record.game._past.moves, 1):
        seat = episode.to_move
        actions: list[Any] = [None]  # another seat's move is made whole, for its rewards alone
        if seat in seats:
            try:
                actions = episode.actions_for(unpack(code))
            except CasinoError as error:
                if off_menu == "raise" or episode.settings.encoding.actions != "menu":
                    raise CasinoError(f"move {number}: {error}") from None
        for action in actions:
            steps.append(_Step(seat, action, None if action is None else episode.observe(seat)))
            if action is None:
                episode.play(code)
            else:
                episode.step(action)
            steps[-1].paid = episode.rewards.tolist()
            episode.rewards.fill(0.0)
    return steps


def _columns(steps: list[_Step], record: Record, gamma: float) -> dict[str, list[Any]]:
    """One match's rows."""
    rows = [step for step in steps if step.seen is not None]
    rewards = _rewards(steps, record.rules.players)
    returns = [0.0] * len(rows)
    later_return = [0.0] * record.rules.players
    next_rows = [0] * len(rows)
    later_row: dict[int, int] = {}
    for index in reversed(range(len(rows))):
        seat = rows[index].seat
        next_rows[index] = later_row.get(seat, index) - index
        later_row[seat] = index
        later_return[seat] = rewards[index] + gamma * later_return[seat]
        returns[index] = later_return[seat]
    return {
        "observations": [step.seen[0] for step in rows if step.seen],
        "masks": [step.seen[1] for step in rows if step.seen],
        "actions": [step.action for step in rows],
        "rewards": rewards,
        "returns": returns,
        "seats": [step.seat for step in rows],
        "finished": [record.finished] * len(rows),
        "_next_rows": next_rows,
    }


def _rewards(steps: list[_Step], players: int) -> list[float]:
    """Each row's reward. A payment goes to the seat's latest row, or else to its first."""
    rewards: list[float] = []
    latest_row: dict[int, int] = {}
    paid_early = [0.0] * players
    for step in steps:
        if step.seen is not None:
            rewards.append(0.0 if step.seat in latest_row else paid_early[step.seat])
            latest_row[step.seat] = len(rewards) - 1
        for seat, payment in enumerate(step.paid):
            if seat in latest_row:
                rewards[latest_row[seat]] += payment
            else:
                paid_early[seat] += payment
    return rewards


def _assembled(buffers: dict[str, bytearray], encoding: Encoding, skipped: int) -> OfflineData:
    arrays: dict[str, Array] = {
        name: np.frombuffer(buffers[name], kind) for name, kind in _COLUMNS.items()
    }
    for name in ("observations", "_final_observations"):
        arrays[name] = arrays[name].reshape(-1, encoding.layout.size)
    arrays["masks"] = arrays["masks"].reshape(-1, encoding.action_count)
    return OfflineData(**arrays, encoding=encoding, skipped=skipped)
