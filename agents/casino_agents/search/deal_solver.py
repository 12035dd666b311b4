"""Solving the deals of a round of two, backwards from the endings."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casino_agents.search.kernels import deal_trees
from casino_agents.search.kernels.ending import NO_PAYOFFS, WIDTH, new_task, new_workspace
from casino_agents.search.kernels.regrets import INFORMATION_SET, LEAF, SEQUENCE, minimise_regrets
from casino_env import CasinoError, Rules
from casino_env.engine.game.rule_table import rule_table
from casino_env.engine.game.state import STATE
from casino_env.support.checks import Array

MAX_LEAVES = 2**24
"""The most ways to play one deal out. Its tree then takes about 2 GB."""
ENDING = new_task(10**12, values_all=False)
_FIRST_ROOM = 2**12
_MOST_WANTED = 2**16


class DealStrategy(NamedTuple):
    """Both seats' play in one deal. Each array has an entry for each move that may be made."""

    value: float
    keys: Array
    """Those of the moves' information sets, in rising order. Forced moves are left out."""
    moves: Array
    chances: Array


class _Tree:
    """Room for a deal with so many leaves, in the order in which ``grow_tree`` takes it."""

    def __init__(self, room: int) -> None:
        self.sets = np.empty(room, INFORMATION_SET)
        self.slots = np.empty(2 * room, deal_trees.KNOWN)
        self.sequences = np.empty(room, SEQUENCE)
        self.leaves = np.empty(room, LEAF)
        self.wanted = np.empty(min(room, _MOST_WANTED), STATE)


class DealSolver:
    """Finds the value of each position that it meets once. Deals are solved again as needed."""

    def __init__(self, rules: Rules, tolerance: float, keys: Array, values: Array) -> None:
        """``keys`` and ``values`` are those of the positions that are solved already."""
        self._rules = rules
        self._rule_tables = rule_table(rules)
        cards = len(rules.deck) - rules.table_size
        deals = math.ceil(cards // 2 / rules.hand_size)
        # What the deals leave to exploit adds up. A final one that hides no card leaves nothing.
        self._tolerance = tolerance / max(deals - (cards % 2 == 0), 1)
        self._trees: dict[int, _Tree] = {}  # by the cards still to be played
        workspaces = np.stack([new_workspace(), new_workspace()])
        self._for_endings = ENDING.copy(), NO_PAYOFFS, workspaces, np.empty(WIDTH)
        self._make_table(keys, values)
        self.on_solved: Callable[[], None] | None = None
        """It is called whenever a deal has been solved."""

    def _make_table(self, keys: Array, values: Array) -> None:
        room = max(1 << (3 * len(keys)).bit_length(), _FIRST_ROOM)
        self._known = np.zeros(room, deal_trees.KNOWN)
        self._known_count = len(keys)
        deal_trees.store_values(self._known, keys, values)

    def known_values(self) -> tuple[Array, Array]:
        """The keys and the values of the positions that it has met."""
        found = self._known[self._known["key"] != 0]
        return found["key"].copy(), found["value"].copy()

    def keys_and_leads(self, positions: Array) -> tuple[Array, Array]:
        """For the structs of some positions: their keys, and the leads that values leave out."""
        keys, leads = np.empty((2, len(positions)), np.int64)
        deal_trees.describe_positions(self._rule_tables, positions, keys, leads)
        return keys, leads

    def strategy(self, position: Array) -> DealStrategy:
        """The equilibrium of the deal after a position. It is the same at every call."""
        _, value, sets, sequences = self._solve(position)
        keys = sets["key"].repeat(sets["end"] - sets["first"])
        own = sequences[2:]
        played = np.flatnonzero(own["average"])
        played = played[np.argsort(keys[played], kind="stable")]
        return DealStrategy(value, keys[played], own["move"][played], own["average"][played])

    def _solve(self, position: Array) -> tuple[float, float, Array, Array]:
        """The two values of ``minimise_regrets``, the information sets and the sequences."""
        tree, sizes = self._grown(position)
        sets = tree.sets[: sizes["sets"]]
        sequences = tree.sequences[: sizes["sequences"]]
        leaves = tree.leaves[: sizes["leaves"]]
        values = minimise_regrets(sets, sequences, leaves, sizes["deals"], self._tolerance)
        if self.on_solved:
            self.on_solved()
        return *values, sets, sequences

    def _grown(self, position: Array) -> tuple[_Tree, np.record]:
        """A deal's tree. It is grown again until it has room, and all its leaves have values."""
        cards = int(position["stock"][0] | position["hands"].sum()).bit_count()
        while True:
            if cards not in self._trees:
                self._trees[cards] = _Tree(_FIRST_ROOM)
            tree = self._trees[cards]
            tree.slots.view(np.int64).fill(0)
            all_sizes = np.array([(0, 2, 0, 0, 0, self._known_count)], deal_trees.SIZES)
            arrays = (*vars(tree).values(), self._known, *self._for_endings)
            is_whole = deal_trees.grow_tree(self._rule_tables, position, all_sizes, *arrays)
            sizes = all_sizes[0]
            self._known_count = int(sizes["known"])
            if is_whole and not sizes["wanted"]:
                return tree, sizes
            if 2 * self._known_count >= len(self._known):
                self._make_table(*self.known_values())
            elif not is_whole and sizes["wanted"] < _MOST_WANTED:
                self._trees[cards] = self._larger(tree)
            wanted = tree.wanted[: sizes["wanted"]]
            values = np.array([self._solve(position)[0] for position in wanted[:, None]])
            deal_trees.store_values(self._known, self.keys_and_leads(wanted)[0], values)

    def _larger(self, tree: _Tree) -> _Tree:
        if len(tree.leaves) >= MAX_LEAVES:
            raise CasinoError(
                f"{self._rules} is too large to solve: one of its deals can be played out in more"
                f" than {MAX_LEAVES:,} ways"
            )
        return _Tree(2 * len(tree.leaves))
