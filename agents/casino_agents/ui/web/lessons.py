"""What a first-time player is shown of a game: how it differs, its rules, and worked examples."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from casino_agents.reports.rendering import macros
from casino_env import Game, Move, Rules
from casino_env.moves import Verb
from casino_env.render.scene import Sheet, card_name, scene_of
from casino_env.rules.rules import capture_total
from casino_env.rules.words import goal_of, rulebook

_WHAT_SETS_APART = {
    "finnish": "Take cards that add up to yours. From the hand an ace is 14, 2♠ 15 and 10♦ 16.",
    "classic": "Take cards that add up to yours, or build them up to take later.",
    "standard": "Like Classic, but a face card takes one card only, and leftovers earn no point.",
    "mini": "Finnish with six cards, for study.",
    "small": "Finnish with ten cards, for study.",
    "medium": "Finnish with twelve cards, for study.",
    "scopa": "Take one card, or one set that adds up to yours. Sevens and diamonds score.",
    "scopone": "Scopa for two pairs of partners, with nine cards in each hand.",
    "scopone_scientifico": "Like Scopone, but with ten cards in each hand and none on the table.",
    "escoba": "Like Scopa, but your card and those that it takes must make 15.",
    "pasur": "Your card and those that it takes must make 11. A jack takes all number cards.",
    "royal": "Like Standard, but face cards count 11, 12 and 13, and an ace 1 or 14.",
    "laisto": "Finnish in reverse: the lowest total wins, and a card must take all that it can.",
    "spade": "Like Standard, but every spade scores.",
}
_DEALS_SEARCHED = 40
_MOVES_LOOKED_AT = 50


class Example(NamedTuple):
    """A legal move from a real game, and the sum that makes it so."""

    heading: str
    move: Move
    reason: str


def about(preset: str) -> str:
    """A preset in two or three sentences."""
    rules = Rules.preset(preset)
    return f"{len(rules.deck)} cards, {goal_of(rules)}. {_WHAT_SETS_APART.get(preset, '')}"


@functools.lru_cache(64)
def lesson(rules: Rules) -> str:
    """The rules as HTML, with a capture, a build and a scored round."""
    examples = [_example(rules, Verb.CAPTURE)]
    if rules.building:
        examples.append(_example(rules, Verb.BUILD))
    found = list(filter(None, examples))
    return str(macros("play_parts.html").lesson(rulebook(rules), found, _scored_round(rules)))


def _turns(game: Game) -> Iterator[list[Move]]:
    """Play a round by taking as many cards as can be, and give some legal moves of each turn."""
    while not game.rounds:
        moves = list(itertools.islice(game.legal_moves(), _MOVES_LOOKED_AT))
        yield moves
        game.play(max(moves, key=lambda move: (move.verb is Verb.CAPTURE, len(move.table_cards))))


def _example(rules: Rules, verb: Verb) -> Example | None:
    """A move with a single sum, if some deals have one."""
    explain = _explain_build if verb is Verb.BUILD else _explain_capture
    for seed in range(_DEALS_SEARCHED):
        game = Game(rules, seed)
        for move in itertools.chain.from_iterable(_turns(game)):
            if move.verb is verb and (example := explain(game, move)):
                return example
    return None


def _sum_of(numbers: list[int]) -> str:
    return f"{' + '.join(map(str, numbers))} = {sum(numbers)}"


def _explain_capture(game: Game, move: Move) -> Example | None:
    rules = game.rules
    taken = [rules.table_values[card] for card in move.table_cards]
    if len(taken) != 2 or 0 in taken:
        return None
    if total := capture_total(rules):
        together = [rules.table_values[move.card], *taken]
        if sum(together) != total or move.card in rules.sweepers:
            return None
        reason = _sum_of(together)
    elif sum(taken) == rules.hand_values[move.card]:
        reason = f"{_sum_of(taken)}, the value of the card played"
    else:
        return None
    return Example("A capture", move, f"{reason}. All three go to the player's pile.")


def _explain_build(game: Game, move: Move) -> Example | None:
    rules = game.rules
    joined = [rules.table_values[card] for card in (move.card, *move.table_cards)]
    held = [card for card in game.hands[game.to_move] if rules.hand_values[card] == move.value]
    if len(joined) != 2 or sum(joined) != move.value or not held:
        return None
    reason = (
        f"{_sum_of(joined)}. Both stay on the table as one build. The player also holds"
        f" {card_name(held[0])}, to take it on a later turn, unless another player is quicker."
    )
    return Example("A build", move, reason)


def _scored_round(rules: Rules) -> Sheet | None:
    game = Game(rules, 0)
    for _ in _turns(game):
        pass
    return scene_of(game).sheet
