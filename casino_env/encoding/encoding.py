"""How positions become observations, and actions become moves."""

import functools
import itertools
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from casino_env.cards import DECK, SUITS
from casino_env.encoding.layout import Layout, Room
from casino_env.engine.encoding import draft
from casino_env.engine.encoding import fields as slots
from casino_env.engine.encoding.fields import PLACED, SPEC
from casino_env.engine.encoding.menu import MAX_MENU, menu_struct
from casino_env.engine.entries import batch_calls, env_calls
from casino_env.engine.packing import select, unpack
from casino_env.errors import CasinoError, IllegalMove
from casino_env.game import View, movers_view
from casino_env.moves import Move
from casino_env.position import logs_of
from casino_env.rules import Rules
from casino_env.rules.fields import CAPTURES, MAX_SEATS, MAX_VALUE
from casino_env.rules.rules import as_observed, check_rules
from casino_env.support.checks import Array, as_array, flag, integer, one_of, shown

ENCODING_VERSION = 0
"""The newest version of the observations, actions, rewards and seeding."""


class ActionRefused(IllegalMove):
    """An action of a batch that its game's mask or range rules out."""

    def __init__(self, problem: str, game: int = 0) -> None:
        super().__init__(problem, game)
        self.problem = problem
        self.game = game

    def __str__(self) -> str:
        return self.problem.format(game=self.game)


@dataclass(frozen=True, init=False)
class Encoding:
    """The observations and actions of an environment, usable without one.

    With ``layout="family"`` they are of one size under all rules, and a field tells the rules.

    The other arguments are those of :func:`casino_env.env`.
    """

    rules: Rules
    actions: Literal["steps", "menu"] = "steps"
    menu_size: int = 32
    lookahead: bool = True
    version: int = 0
    history: Literal["deal", "round"] | None = None
    is_family: bool = False

    def __init__(
        self,
        rules: Rules | str,
        actions: Literal["steps", "menu"] = "steps",
        *,
        menu_size: int = 32,
        lookahead: bool = True,
        version: int = 0,
        history: Literal["deal", "round"] | None = None,
        layout: Literal["own", "family"] = "own",
    ) -> None:
        rules = check_rules(rules)
        one_of("action encoding", actions, ("steps", "menu"))
        if history is not None:
            one_of("history", history, ("deal", "round"))
        # A cut menu keeps a trail, a capture and a build for each card.
        verbs = 3 if rules.building else 2
        least = rules.hand_size * verbs if actions == "menu" else 1
        vars(self).update(
            rules=rules,
            actions=actions,
            menu_size=integer("menu_size", menu_size, least, MAX_MENU),
            lookahead=flag("lookahead", lookahead),
            version=integer("version", version, 0),
            history=history,
            is_family=one_of("layout", layout, ("own", "family")) == "family",
        )
        if self.version > ENCODING_VERSION:
            raise CasinoError(
                f"unknown version {self.version}: the newest in this release is {ENCODING_VERSION}"
            )

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def arguments(self) -> dict[str, Any]:
        """Those that make it, or an environment that has it."""
        found = self.__getstate__()
        return found | {"layout": "family" if found.pop("is_family") else "own"}

    def replace(self, **changes: Any) -> "Encoding":
        """A copy with some arguments changed."""
        return Encoding(**self.arguments() | changes)

    @functools.cached_property
    def _room(self) -> Room:
        if self.is_family:
            return Room(MAX_SEATS, MAX_SEATS, MAX_VALUE)
        return Room(self.rules.players, self.rules.sides, self.rules.top_value)

    @functools.cached_property
    def action_count(self) -> int:
        """How many actions there are."""
        if self.actions == "menu":
            return self.menu_size
        announces = self.is_family or self.rules.building or self.rules.has_second_values
        return draft.ANNOUNCE + self._room.top_value if announces else draft.BUILD

    @functools.cached_property
    def layout(self) -> Layout:
        """The slices of an observation."""
        rules = self.rules
        room = self._room
        position = [*slots.POSITION]
        summary_slots = [*slots.SUMMARY]
        row_slots = [*slots.MOVE, *slots.LOOKAHEAD] if self.lookahead else [*slots.MOVE]
        if self.is_family or rules.primiera_points:
            position += slots.PRIMIERA
            summary_slots += slots.PRIMIERA_SUMMARY
            row_slots += slots.PRIMIERA_MOVE
        if self.is_family or (rules.most_sevens_points and rules.ties == "carry"):
            position += slots.SEVENS
        if self.is_family or rules.building:
            position += slots.BUILDS
        if self.is_family:
            position += slots.RULES
        layout = self._game_layout()._with_slots(position, room)
        if self.actions == "steps":
            return self._with_history(layout._with_slots(slots.DRAFT, room))
        layout = self._with_history(layout)  # so that the summary and the rows still come last
        summary = Layout()._with_slots(summary_slots, room)
        row = Layout()._with_slots(row_slots, room)
        meaning = "The standing, in a form that does not depend on the number of players."
        layout = layout._with("summary", (summary.size,), slots.MAX_COUNT, meaning, summary)
        meaning = "A row for each move on the menu, then rows of zeros."
        return layout._with("rows", (self.menu_size, row.size), slots.MAX_COUNT, meaning, row)

    def _game_layout(self) -> Layout:
        """The field ``game`` alone, or nothing under Casino's own rules and layout."""
        if self.is_family:
            parts = [slot._replace(high=slots.MAX_COUNT) for slot in slots.GAME]
        elif self.rules.is_beyond_casino:
            # Saved models check the bounds, so only rules that need a higher one get it.
            values = zip(slots.GAME, _game_field(self.rules), strict=True)
            parts = [slot._replace(high=max(slot.high, value)) for slot, value in values]
        else:
            return Layout()
        game = Layout()._with_slots(parts, self._room)
        meaning = "The rules that an agent for several games must know."
        return Layout()._with("game", (game.size,), slots.MAX_COUNT, meaning, game)

    def _with_history(self, layout: Layout) -> Layout:
        if self.history is None:
            return layout
        rules = self.rules
        most = (len(rules.deck) - rules.table_size) // rules.players * rules.players
        if self.is_family:
            most = len(DECK)
        elif self.history == "deal":
            most = min(most, rules.players * rules.hand_size)
        row = Layout()._with_slots(slots.PAST_MOVE, self._room)
        meaning = "A row for each move so far, oldest first, then rows of zeros."
        return layout._with("history", (most, row.size), self._room.top_value, meaning, row)

    @functools.cached_property
    def state_layout(self) -> Layout:
        """The slices of ``state()``: the mover's observation, then what it cannot see."""
        return self.layout._with_slots(slots.HIDDEN, self._room)

    def with_rules(self, rules: Rules) -> "Encoding":
        """The same encoding for other rules."""
        return self if rules == self.rules else _with_rules(self, rules)

    def observation_space(self) -> spaces.Box:
        """A new space of flat observations."""
        return spaces.Box(0, self.layout.high, dtype=np.int8)

    def action_space(self) -> "spaces.Discrete[Any]":
        """A new space of actions."""
        return spaces.Discrete(self.action_count)

    def observe(self, view: View) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        """A view's observation (``layout.size``) and mask (``action_count``), before any action."""
        self._check_rules_of(view.rules)
        turns = self._new_turns(1)
        if view._may_move():
            batch_calls.open_turns(view._rule_tables, turns, view._states)
        logs = logs_of([view]) if self.history else None
        observations, masks = self._observe(
            view._rule_tables, turns, view._states, logs, [view.seat]
        )
        return observations[0], masks[0]

    def menu(self, view: View) -> tuple[Move, ...]:
        """The moves that the ``menu`` actions stand for, in a view of the mover."""
        if self.actions != "menu":
            raise CasinoError("only the menu encoding has a menu")
        self._check_rules_of(movers_view(view).rules)
        return menu_moves(self._open(view._rule_tables, view._states))

    def _check_rules_of(self, rules: Rules) -> None:
        if rules is not self.rules and rules != self.rules:
            raise CasinoError(f"this encoding is for {self.rules}, but the game is {rules}")

    @functools.cached_property
    def _specs(self) -> Array:
        specs = np.zeros(1, SPEC)
        for name in self.state_layout.keys() & PLACED:
            specs[name] = self.state_layout[name].start
        if self.actions == "menu":
            specs["row_size"] = self.layout.field("rows").shape[1]
        if self.history:
            specs["past_move_size"] = self.layout.field("history").shape[1]
        if self.is_family:
            shown_rules = list(itertools.chain(*as_observed(self.rules).values()))
            specs["rules_shown"][0, : len(shown_rules)] = shown_rules
        specs["is_family"] = self.is_family
        specs["top_value"] = self._room.top_value
        specs["lookahead"] = self.lookahead
        specs["history_is_deal"] = self.history == "deal"
        specs["game"] = _game_field(self.rules)
        return specs

    @property
    def _turn_type(self) -> np.dtype[Any]:
        return draft.DRAFT if self.actions == "steps" else menu_struct(self.menu_size)

    def _new_turns(self, games: int) -> Array:
        turns = np.zeros(games, self._turn_type)
        if self.actions == "menu":
            turns["limit"] = self.menu_size
        return turns

    def _open(self, rule_tables: Array, states: Array) -> Array:
        """Each mover's turn, before its first action."""
        turns = self._new_turns(len(states))
        batch_calls.open_turns(rule_tables, turns, states)
        return turns

    def _observe(
        self,
        rule_tables: Array,
        turns: Array,
        states: Array,
        logs: Array | None,
        seats: Any = None,
        *,
        hidden: bool = False,
    ) -> tuple[Array, Array]:
        """New observations and masks, of the movers unless ``seats`` says otherwise.

        They are games × values and games × actions. Only ``history`` needs the ``logs``.
        """
        layout = self.state_layout if hidden else self.layout
        observations = np.empty((len(states), layout.size), np.int8)
        masks = np.empty((len(states), self.action_count), np.int8)
        seats = np.array(states["to_move"] if seats is None else seats, np.int64)
        batch_calls.observe_games(
            rule_tables, self._specs, turns, states, seats, observations, masks
        )
        self._add_history(rule_tables, logs, states, seats, observations)
        if hidden:
            batch_calls.add_hidden(rule_tables, self._specs, states, observations)
        return observations, masks

    def _add_history(
        self, rule_tables: Array, logs: Array | None, states: Array, seats: Array, out: Array
    ) -> None:
        """Complete observations that the other kernels have written."""
        if self.history:
            assert logs is not None
            batch_calls.add_history(rule_tables, self._specs, logs, states, seats, out)

    def _check_actions(self, actions: Any, turns: Array, bound: Any) -> Array:
        """A batch of actions as kernels take them. Each is in range, and legal where ``bound``."""
        checked = as_actions(actions, len(turns))
        # This runs before any thread starts, so the common case must be quick. Unsigned, a
        # negative action is out of range too.
        if bound is False and checked.view(np.uint64).max(initial=0) < self.action_count:
            return checked
        game = batch_calls.first_refused(
            turns, checked, self.action_count, np.full(len(turns), bound)
        )
        if game >= 0:
            raise self._refusal(actions, game)
        return checked

    def _refusal(self, actions: Any, game: int) -> ActionRefused:
        action = np.asarray(actions)[game]
        in_range = 0 <= action < self.action_count
        bounds = "the mask" if in_range else f"the range 0 to {self.action_count - 1}"
        return ActionRefused(f"action {action} is outside {bounds}, in game {{game}}", game)

    def _actions_to(self, rule_tables: Array, turns: Array, states: Array, code: int) -> list[int]:
        """The actions that take one turn on to a legal move."""
        if self.actions == "menu":
            menu = menu_moves(turns)
            if unpack(code) not in menu:
                raise CasinoError(f"{unpack(code)} is legal, but did not fit on the menu")
            return [menu.index(unpack(code))]
        actions = np.empty(draft.ADD, np.int64)
        size = env_calls.steps_to(select(turns, [0]), states, rule_tables, code, actions)
        if not size:
            raise CasinoError(f"{unpack(code)} does not go on from the actions already taken")
        return list(actions[:size].tolist())


def _game_field(rules: Rules) -> list[int]:
    """The values of an observation's field ``game``."""
    coded = {
        "capture": slots.FIRST_CAPTURE_CODE + CAPTURES.index(rules.capture),
        "majority_suit": SUITS.index(rules.majority_suit),
    }
    values = (coded.get(slot.name, getattr(rules, slot.name)) for slot in slots.GAME)
    return [min(value, slots.MAX_COUNT) for value in values]


def as_actions(actions: Any, count: int) -> Array:
    """A user's actions for so many games, as the contiguous int64 array that kernels take."""
    given = actions if type(actions) is np.ndarray else as_array("actions", actions)
    if given.dtype.kind not in "iu" and (given.size or count):  # an empty list becomes floats
        raise CasinoError(f"actions must be integers, not {given.dtype}: {shown(actions)}")
    if given.shape != (count,):
        raise CasinoError(f"actions must have shape {(count,)}, not {given.shape}")
    if given.dtype == np.int64 and given.flags.carray:
        return given
    return given.astype(np.int64, order="C")


@functools.lru_cache(maxsize=64)
def _with_rules(encoding: Encoding, rules: Rules) -> Encoding:
    return encoding.replace(rules=rules)


def menu_moves(turns: Array) -> tuple[Move, ...]:
    """The moves on the first of some menus."""
    return tuple(map(unpack, turns["moves"][0, : turns["length"][0]].tolist()))
