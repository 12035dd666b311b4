"""The entries behind environments of one game. Each array of structs holds just one.

The arrays are those of ``batch_calls``, but ``rewards``, ``observation`` and ``mask`` are one row.
"""

from casino_env.engine.compiler.jit import entry, inlined
from casino_env.engine.encoding.draft import NO_ACTION, action_towards, draft_allows, extend_draft
from casino_env.engine.encoding.episode import (
    begin_episode,
    deal_episode,
    forfeit,
    play_for_rewards,
)
from casino_env.engine.encoding.observe import clear
from casino_env.engine.encoding.turns import (
    Turn,
    allows,
    open_turn,
    take_action,
    write_mask,
    write_observation,
)
from casino_env.engine.game.rule_table import RuleTable
from casino_env.engine.game.state import NO_MOVE, State
from casino_env.support.checks import Array

REFUSED = -2


@inlined
def _try_action(turn: Turn, state: State, rules: RuleTable, action: int) -> int:
    return int(take_action(turn, state, rules, action)) if allows(turn, action) else REFUSED


@entry
def reset(
    states: Array, episodes: Array, rule_tables: Array, specs: Array, seed: int, new_game: bool
) -> None:
    if new_game:
        deal_episode(episodes[0], states[0], rule_tables[0], specs[0], seed)
    else:
        begin_episode(episodes[0], states[0], rule_tables[0], specs[0], seed)


@entry
def begin_turn(turns: Array, states: Array, rule_tables: Array) -> None:
    open_turn(turns[0], states[0], rule_tables[0])


@entry
def act(turns: Array, states: Array, rule_tables: Array, action: int) -> int:
    """Take an action that is in range. Give the move that it ends, ``NO_MOVE`` or ``REFUSED``."""
    return _try_action(turns[0], states[0], rule_tables[0], action)


@entry
def advance(
    turns: Array,
    states: Array,
    episodes: Array,
    rule_tables: Array,
    specs: Array,
    rewards: Array,
    action: int,
    move: int,
) -> tuple[int, bool, int, int, bool]:
    """Make a legal ``move``, or if that is ``NO_MOVE`` take an ``action`` that is in range.

    Give the move made, which may be ``NO_MOVE`` or ``REFUSED``; whether a round ended; how the
    episode did; the seat to move; and whether any of the ``rewards`` is not 0.
    """
    turn = turns[0]
    state = states[0]
    episode = episodes[0]
    rules = rule_tables[0]
    if move == NO_MOVE:
        move = _try_action(turn, state, rules, action)
    round_ended = False
    is_paid = False
    if move >= 0:
        round_ended = play_for_rewards(episode, state, rules, specs[0], move, rewards)
        open_turn(turn, state, rules)
    for seat in range(len(rewards)):
        is_paid |= rewards[seat] != 0
    return move, round_ended, episode.ended, state.to_move, is_paid


@entry
def give_up(
    states: Array, episodes: Array, rule_tables: Array, specs: Array, rewards: Array
) -> None:
    forfeit(episodes[0], states[0], rule_tables[0], specs[0], rewards)


@entry
def observe(
    turns: Array,
    states: Array,
    rule_tables: Array,
    specs: Array,
    seat: int,
    may_act: bool,
    observation: Array,
    mask: Array,
) -> None:
    write_observation(turns[0], observation, states[0], rule_tables[0], specs[0], seat)
    if may_act:
        write_mask(turns[0], mask)
    else:
        clear(mask)


@entry
def steps_to(drafts: Array, states: Array, rule_tables: Array, move: int, actions: Array) -> int:
    """List the actions that take a draft to a legal move. Give how many, or 0 if none do."""
    draft = drafts[0]
    state = states[0]
    rules = rule_tables[0]
    made = NO_MOVE
    size = 0
    while made == NO_MOVE:
        action = action_towards(draft, state, rules, move)
        if action == NO_ACTION or not draft_allows(draft, action):
            return 0
        actions[size] = action
        size += 1
        made = extend_draft(draft, state, rules, action)
    return size if made == move else 0
