"""Numbering the distinct rows of arrays, by a hash table that grows."""

import numpy as np

from casino_env.engine.compiler.jit import entry
from casino_env.engine.game.chance import derive
from casino_env.support.checks import Array

_FREE = -1


@entry
def _label(rows: Array, known: Array, size: int, slots: Array, labels: Array, new: Array) -> int:
    """Label each row by its place in ``known``, adding it if need be. Give how many were added."""
    added = 0
    width = rows.shape[1]
    for index in range(len(rows)):
        scattered = 0
        for column in range(width):
            scattered = derive(scattered, rows[index, column])
        slot = scattered & (len(slots) - 1)
        while slots[slot] != _FREE:
            differences = 0
            for column in range(width):
                differences |= known[slots[slot], column] ^ rows[index, column]
            if not differences:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] == _FREE:
            slots[slot] = size + added
            new[added] = index
            for column in range(width):
                known[size + added, column] = rows[index, column]
            added += 1
        labels[index] = slots[slot]
    return added


class Labels:
    """Gives equal rows of integers the same label, counting from 0 in the order of meeting them."""

    def __init__(self) -> None:
        self._known = np.empty((0, 0), np.int64)
        self._slots = np.full(1, _FREE)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def add(self, rows: Array) -> tuple[Array, Array]:
        """Each row's label; and for each new label, the index of its first row."""
        if self._size + len(rows) > len(self._known):
            met = self._known[: self._size]
            room = 1 << (self._size + len(rows)).bit_length()
            self._known = np.empty((room, rows.shape[1]), np.int64)
            self._slots = np.full(2 * room, _FREE)
            self._size = 0
            self.add(met)
        labels = np.empty(len(rows), np.int64)
        new = np.empty(len(rows), np.int64)
        added = _label(rows, self._known, self._size, self._slots, labels, new)
        self._size += added
        return labels, new[:added]


def label(*columns: Array) -> tuple[Array, Array]:
    """``Labels.add`` for the rows of some columns, on their own."""
    return Labels().add(np.column_stack(columns))
