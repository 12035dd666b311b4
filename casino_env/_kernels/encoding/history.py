"""The observation's ``history``: a row for each move of this deal or round."""

from casino_env._kernels.compiler.bits import count, write_plane
from casino_env._kernels.compiler.jit import kernel
from casino_env._kernels.encoding.episode import Episode
from casino_env._kernels.encoding.fields import IN_PAST_MOVE
from casino_env._kernels.encoding.spec import Spec
from casino_env._kernels.game.rule_table import RuleTable
from casino_env._kernels.game.state import State, card_of, cards_of, value_of
from casino_env._support.arrays import Array


@kernel
def write_history(
    out: Array, episode: Episode, state: State, rules: RuleTable, spec: Spec, seat: int
) -> None:
    """Fill in the rows, oldest first, in an observation that is clear there."""
    shown = episode.round_length
    if spec.history_is_deal:
        played = 0
        for other in range(rules.players):
            played += count(state.played[other])
        shown = min(shown, played)
    for index in range(shown):
        age = shown - index  # 1 for the last move
        move = episode.round_moves[episode.round_length - age]
        row = out[spec.history + index * (IN_PAST_MOVE.seat + rules.players) :]
        row[IN_PAST_MOVE.verb + (1 if value_of(move) else 0 if cards_of(move) else 2)] = 1
        row[IN_PAST_MOVE.card + card_of(move)] = 1
        row[IN_PAST_MOVE.value] = value_of(move)
        write_plane(row, IN_PAST_MOVE.table_cards, cards_of(move))
        # Every deal gives each seat as many cards, so within a round the turn goes round and round.
        row[IN_PAST_MOVE.seat + (state.to_move - age - seat) % rules.players] = 1
