"""A game's log of moves, and the observation's ``history`` that is written from it.

A *log* holds the moves of the round being played, or of the last once the game is over, and then
``NO_MOVE``. It lies apart from the game's structs, since a step is slower if those are larger.
"""

from casino_env._kernels.compiler.bits import count, prefetch, write_plane
from casino_env._kernels.compiler.jit import inlined, kernel
from casino_env._kernels.encoding.episode import Episode, play_for_rewards
from casino_env._kernels.encoding.fields import IN_PAST_MOVE
from casino_env._kernels.encoding.spec import Spec
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import NO_MOVE, State, card_of, cards_of, value_of
from casino_env._support.arrays import Array

LOG_SIZE = 53


@inlined
def play_logged(
    episode: Episode, log: Array, state: State, rules: RuleTable, spec: Spec,
    move: int, rewards: Array,
) -> bool:  # fmt: skip
    """``play_for_rewards``, which also keeps the log."""
    round_ended = play_for_rewards(episode, state, rules, spec, move, rewards)
    log[episode.logged] = move
    episode.logged = 0 if round_ended and not state.over else episode.logged + 1
    log[episode.logged] = NO_MOVE
    return round_ended


@inlined
def expect_move(logs: Array, episodes: Array, game: int) -> None:
    """Fetch the end of a log a few games ahead. Waiting for it would slow a large batch down."""
    ahead = min(game + 4, len(logs) - 1)
    prefetch(logs[ahead].ctypes.data + logs.itemsize * episodes[ahead].logged)


@kernel
def write_history(
    out: Array, log: Array, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    """Fill in the rows, oldest first, in an observation that is clear there."""
    length = 0
    while log[length] != NO_MOVE:
        length += 1
    shown = length
    if spec.history_is_deal:
        played = 0
        for other in range(rules.players):
            played += count(state.played[other])
        shown = min(shown, played)
    for index in range(shown):
        age = shown - index  # 1 for the last move
        move = log[length - age]
        row = out[spec.history + index * (IN_PAST_MOVE.seat + rules.players) :]
        row[IN_PAST_MOVE.verb + (1 if value_of(move) else 0 if cards_of(move) else 2)] = 1
        row[IN_PAST_MOVE.card + card_of(move)] = 1
        row[IN_PAST_MOVE.value] = value_of(move)
        write_plane(row, IN_PAST_MOVE.table_cards, cards_of(move))
        # Every deal gives each seat as many cards, so within a round the turn goes round and round.
        row[IN_PAST_MOVE.seat + (state.to_move - age - seat) % rules.players] = 1
