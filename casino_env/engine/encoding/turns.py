"""A turn in either encoding. A turn's struct, a draft or a menu, selects the code."""

from typing import Any, TypeAlias

from casino_env.engine.compiler.jit import by_field, inlined, kernel
from casino_env.engine.encoding import draft, menu, observe, rows
from casino_env.engine.encoding.episode import Episode, play_logged
from casino_env.engine.encoding.fields import Spec
from casino_env.engine.encoding.observe import write_position
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import NO_MOVE, State
from casino_env.support.checks import Array

Turn: TypeAlias = Any

open_turn = by_field("moves", menu.open_menu, draft.open_draft)
allows = by_field("moves", menu.menu_allows, draft.draft_allows)
count_actions = by_field("moves", menu.menu_length, draft.count_actions)
nth_action = by_field("moves", menu.nth_on_menu, draft.nth_action)
take_action = by_field("moves", menu.choose_from_menu, draft.extend_draft)
write_mask = by_field("moves", rows.write_menu_mask, observe.write_draft_mask)
write_turn = by_field("moves", rows.write_menu, observe.write_draft)


@kernel
def write_observation(
    turn: Turn, out: Array, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    write_position(out, state, rules, spec, seat)
    write_turn(turn, out, state, rules, spec, seat)


@inlined
def act(
    turn: Turn,
    episode: Episode,
    log: Array,
    state: State,
    rules: RuleTable,
    spec: Spec,
    action: int,
    rewards: Array,
) -> int:
    """Take a legal action. If that finishes a move, make it, add its ``rewards``, and give it."""
    move: int = take_action(turn, state, rules, action)
    if move != NO_MOVE:
        play_logged(episode, log, state, rules, spec, move, rewards)
    return move
