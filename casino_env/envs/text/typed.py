"""Reading one move as a player types it, in looser forms than the notation allows."""

import itertools
import re
import unicodedata
from dataclasses import dataclass

from casino_env.cards import Card, parse_cards
from casino_env.encoding import Encoding
from casino_env.errors import CasinoError, IllegalMove
from casino_env.game import View
from casino_env.moves import Move, Verb
from casino_env.support.checks import shown

_LONGEST = 400
_MENU_SIZE = 256
_VERBS = {
    **dict.fromkeys(("trail", "trails"), Verb.TRAIL),
    **dict.fromkeys(("take", "takes", "capture", "captures", "x"), Verb.CAPTURE),
    **dict.fromkeys(("build", "builds", "raise", "raises"), Verb.BUILD),
}
_FILLERS = ("on", "and", "to", "play", "the", "my", "a", "an")
# A card needs no space before the next, and may have one before a suit's sign.
CARD = r"(?:10|[2-9atjqk])(?:[shdc]| ?[♠♥♦♣♤♡♢♧][\ufe0e\ufe0f]?)"
_WORD = re.compile(rf"(?:{CARD})+(?![^\s,;+&.])|[^\s,;+&.]+")


class NotNotation(IllegalMove):
    """Some text is not a move, nor a part of one."""

    def __init__(self, cause: str = "this names no move") -> None:
        forms = "CARD trails, CARD takes CARDS or CARD builds VALUE on CARDS"
        super().__init__(cause if forms in cause else f"{cause}: write {forms}")


@dataclass(frozen=True, slots=True)
class _Words:
    """What a line says. Any part but the card played may be left out."""

    card: Card
    verb: Verb | None
    value: int | None
    table_cards: tuple[Card, ...]


def moves_on_offer(view: View, most: int = _MENU_SIZE) -> tuple[list[Move], bool]:
    """Legal moves, the richest captures first, and whether they are all that there are.

    A list that is cut to at ``most`` so many keeps one for each card and verb, if those fit.
    """
    moves = Encoding(view.rules, "menu", menu_size=_MENU_SIZE, lookahead=False).menu(view)
    firsts = set({(move.card, move.verb): move for move in reversed(moves)}.values())
    kept = set(sorted(moves, key=lambda move: move not in firsts)[:most])
    one_more = next(itertools.islice(view.legal_moves(), len(kept), None), None)
    return [move for move in moves if move in kept], one_more is None


def moves_meant(line: str, view: View) -> list[Move]:
    """The legal moves that a line may mean: at least one, or else an error that says why not."""
    words = _read(line)
    if words.card not in view.hand:
        if words.card in view.table:
            raise IllegalMove(f"{words.card} is on the table: name the card from your hand first")
        raise IllegalMove(f"{words.card} is not in your hand")
    if words.verb is Verb.TRAIL:
        return _legal(view, [Move(words.card, Verb.TRAIL, None, words.table_cards)])
    if words.table_cards:
        return _legal(view, _readings(words, view))
    offered, are_all = moves_on_offer(view)
    found = [
        move
        for move in offered
        if move.card == words.card
        and words.verb in (None, move.verb)
        and words.value in (None, move.value)
    ]
    if not are_all and len(found) == 1 and found[0].table_cards:  # it may stand for many
        raise CasinoError(
            f"there are too many moves to list: name the table cards, as in {found[0]}"
        )
    if found:
        return found
    if words.verb is None:
        return _legal(view, [Move(words.card, Verb.TRAIL)])
    if words.verb is Verb.CAPTURE:
        raise IllegalMove(f"{words.card} cannot take anything now")
    if not view.rules.building:
        raise IllegalMove("these rules have no building")
    raise IllegalMove(f"{words.card} cannot build {words.value or 'on anything'} now")


def _read(line: str) -> _Words:
    if len(line) > _LONGEST:
        raise NotNotation(f"a move is at most {_LONGEST} characters long")
    names: list[str] = []
    verbs = set()
    values = set()
    played = 0  # which of the names is the hand's card: the first, or the one after "with"
    for word in _WORD.findall(unicodedata.normalize("NFKC", line).lower()):
        if word in _VERBS:
            verbs.add(_VERBS[word])
        elif word == "with":
            played = len(names)
        elif word in _FILLERS:
            continue
        elif re.fullmatch(r"[0-9]{1,2}", word):
            values.add(int(word))
        elif re.fullmatch(f"(?:{CARD})+", word):
            names += (name.replace(" ", "") for name in re.findall(CARD, word))
        else:
            raise NotNotation(f"{shown(word)} is not a card or a verb")
    if values and not verbs <= {Verb.BUILD}:
        raise CasinoError(f"{min(values)} needs a suit, as in 8s or 10d")
    if played >= len(names) or len(verbs) > 1 or len(values) > 1:
        raise NotNotation(f"cannot read {shown(line)} as one move")
    cards = list(parse_cards(names))
    verb = Verb.BUILD if values else next(iter(verbs), None)
    return _Words(cards.pop(played), verb, next(iter(values), None), tuple(cards))


def _readings(words: _Words, view: View) -> list[Move]:
    """The moves that touch the cards named. One card of a build stands for all of it."""
    cards = set(words.table_cards)
    cards.update(*(build.cards for build in view.builds if not cards.isdisjoint(build.cards)))
    capture = Move(words.card, Verb.CAPTURE, None, cards)
    if words.verb is Verb.CAPTURE:
        return [capture]
    # A lone sum is the likeliest value, so if no reading is legal, its refusal is the one given.
    rules = view.rules
    own_values = [rules.table_values[card] for card in (words.card, *cards)]
    total = sum(own_values)
    values = [value for value in range(rules.top_value, 0, -1) if total % value == 0]
    is_too_high = all(own_values) and values[0] < max(own_values) and rules.building
    if is_too_high and words.verb is Verb.BUILD and words.value is None:
        raise IllegalMove(f"these make {total}, and a build is at most {rules.top_value}")
    builds = [
        Move(words.card, Verb.BUILD, value, cards)
        for value in (values if words.value is None else [words.value])
    ]
    return builds if words.verb is Verb.BUILD else [capture, *builds]


def _legal(view: View, readings: list[Move]) -> list[Move]:
    legal = [move for move in readings if view.is_legal(move)]
    if not legal:
        view._checked(readings[0])  # raises, with the rule that it breaks
    return legal
