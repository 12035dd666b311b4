"""The names of an observation's slices."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casino_env.engine.encoding.fields import TOP_VALUE, Slot
from casino_env.errors import CasinoError
from casino_env.support.checks import unknown


@dataclass(frozen=True)
class Field:
    """A run of values from 0 to ``high``, which may hold one or more of the layout ``parts``."""

    name: str
    start: int
    shape: tuple[int, ...]
    high: int
    meaning: str
    parts: "Layout | None" = None

    @property
    def size(self) -> int:
        """How many values it has."""
        return math.prod(self.shape)

    @property
    def slice(self) -> slice:
        """Where it lies."""
        return slice(self.start, self.start + self.size)


class Room(NamedTuple):
    """What a layout has room for."""

    players: int
    sides: int
    top_value: int


class Layout(Mapping[str, slice]):
    """Maps each field's name to its slice: ``observation[layout["hand"]]``."""

    def __init__(self, fields: Iterable[Field] = ()) -> None:
        self.fields = {field.name: field for field in fields}
        self.size: int = sum(field.size for field in self.fields.values())

    def _with_slots(self, slots: Iterable[Slot], room: Room) -> "Layout":
        repeats = {"seat": room.players, "other seat": room.players - 1, "side": room.sides}
        layout = self
        for slot in slots:
            size = room.top_value if slot.size == TOP_VALUE else slot.size
            high = room.top_value if slot.high == TOP_VALUE else slot.high
            shape: tuple[int, ...] = (size,)
            meaning = slot.meaning
            if slot.per:
                count = repeats[slot.per]
                shape = (count,) if size == 1 else (count, size)
                meaning = f"By {slot.per}: {meaning[0].lower()}{meaning[1:]}"
            layout = layout._with(slot.name, shape, high, meaning)
        return layout

    def _with(
        self,
        name: str,
        shape: tuple[int, ...],
        high: int,
        meaning: str,
        parts: "Layout | None" = None,
    ) -> "Layout":
        return Layout([*self.fields.values(), Field(name, self.size, shape, high, meaning, parts)])

    def field(self, name: str) -> Field:
        """The field of a name."""
        if name not in self.fields:
            raise unknown("field", name, self.fields)
        return self.fields[name]

    def parts(self, name: str) -> "Layout":
        """The layout inside a field: the ``summary``, or each of ``rows`` or ``history``."""
        if (parts := self.field(name).parts) is None:
            raise CasinoError(f"the field {name} has no parts")
        return parts

    def read(self, observations: Any, name: str) -> Any:
        """The field ``name`` of an observation in its own shape, or of a batch as games × that."""
        field = self.field(name)
        return observations[..., field.slice].reshape(*observations.shape[:-1], *field.shape)

    @property
    def high(self) -> NDArray[np.int8]:
        """The greatest value at each place. The least is 0."""
        high = np.empty(self.size, np.int8)
        for field in self.fields.values():
            self.read(high, field.name)[...] = field.parts.high if field.parts else field.high
        return high

    def __getitem__(self, name: str) -> slice:
        return self.fields[name].slice

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __repr__(self) -> str:
        return f"<Layout of {self.size} values: {', '.join(self.fields)}>"
