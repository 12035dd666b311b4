"""The entries behind environments of one game. Each array of structs holds just one."""

from casino_env._kernels.compiler.jit import entry
from casino_env._kernels.encoding.draft import NO_ACTION, action_towards, draft_allows, extend_draft
from casino_env._kernels.encoding.episode import (
    begin_episode,
    deal_episode,
    forfeit,
    play_for_rewards,
)
from casino_env._kernels.encoding.observe import clear
from casino_env._kernels.encoding.turns import (
    allows,
    open_turn,
    take_action,
    write_mask,
    write_observation,
)
from casino_env._kernels.game.state import NO_MOVE
from casino_env._support.arrays import Array

REFUSED = -2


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
    if not allows(turns[0], action):
        return REFUSED
    return int(take_action(turns[0], states[0], rule_tables[0], action))


@entry
def make_move(
    states: Array, episodes: Array, rule_tables: Array, specs: Array, move: int, rewards: Array
) -> tuple[bool, int, int]:
    """Make a legal move. Give whether a round ended, how the episode did, and the seat to move."""
    round_ended = play_for_rewards(episodes[0], states[0], rule_tables[0], specs[0], move, rewards)
    return round_ended, episodes[0].ended, states[0].to_move


@entry
def give_up(
    states: Array, episodes: Array, rule_tables: Array, specs: Array, rewards: Array
) -> None:
    forfeit(episodes[0], states[0], rule_tables[0], specs[0], rewards)


@entry
def observe(
    turns: Array, states: Array, rule_tables: Array, specs: Array,
    seat: int, may_act: bool, observation: Array, mask: Array,
) -> None:  # fmt: skip
    write_observation(turns[0], observation, states[0], rule_tables[0], specs[0], seat)
    if may_act:
        write_mask(turns[0], mask)
    else:
        clear(mask)


@entry
def steps_to(drafts: Array, states: Array, rule_tables: Array, move: int, actions: Array) -> int:
    """List the actions that take a draft to a legal move. Give how many, or 0 if none do."""
    draft, state, rules = drafts[0], states[0], rule_tables[0]
    made, size = NO_MOVE, 0
    while made == NO_MOVE:
        action = action_towards(draft, state, rules, move)
        if action == NO_ACTION or not draft_allows(draft, action):
            return 0
        actions[size] = action
        size += 1
        made = extend_draft(draft, state, rules, action)
    return size if made == move else 0
