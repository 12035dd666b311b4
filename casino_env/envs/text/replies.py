"""Finding the one move that a reply names, be it a typed line or pages of reasoning."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator, Sequence

from casino_env.envs.text.prompts import listed_moves
from casino_env.envs.text.typed import CARD, NotNotation, moves_meant
from casino_env.errors import CasinoError, IllegalMove
from casino_env.game import View, movers_view
from casino_env.moves import Move
from casino_env.support.checks import shown

_LONGEST = 20_000  # characters. Only the end of a longer reply is read
_LONGEST_LINE = 2_000
_RANK_WORDS = dict(
    zip(
        "ace two three four five six seven eight nine ten jack queen king".split(),  # noqa: SIM905
        "a23456789tjqk",
        strict=True,
    )
)
_SPELLED_CARD = re.compile(
    rf"\b({'|'.join(_RANK_WORDS)}|10|[2-9ajqk]) of (s(?=pade)|h(?=eart)|d(?=iamond)|c(?=lub))\w+"
)
_LATEX = {
    r"\\(spade|heart|diamond|club)suit": lambda found: found[1][0],
    r"\\(?:text|math)\w*\{([^{}]*)\}": r"\1",
    r"\\[ ,;()\[\]]|\$": " ",
}

# A move within a sentence. "As" is a card only where it cannot be the word.
_WORD_AS = rf"as (?!{CARD}|(?:and|with|on|trail|take|capture|build)s?\b)\w"
_NAME = rf"(?:(?:the|my) )?\b(?!{_WORD_AS}){CARD}(?!\w)"
_NAMES = rf"{_NAME}(?:(?:,? and |, ?| ?[+&] ?| ){_NAME})*"
_TAKES = r"(?:takes?|captures?)"
_BUILDS = r"(?:builds?|raises?)(?: (?:an? |to )?[0-9]{1,2})?"
_PHRASE = re.compile(
    rf"{_NAME} (?:to |and )?(?:trails?\b|{_TAKES} {_NAMES}|{_BUILDS} on {_NAMES})"
    rf"|\btrail (?:with )?{_NAME}"
    rf"|\b(?:{_TAKES}|{_BUILDS} on) {_NAMES} with {_NAME}"
)
_NUMBER = re.compile(r"(?:(?:move|option|number|no\.?) )?#?([0-9]{1,8})[.):]?")
_NUMBERED = re.compile(r"#?([0-9]{1,3})[.):] (.+)")
_LIST_ITEM = re.compile(r"(?:[-*•]|[0-9]{1,3}[.)]) ")
_CHOSEN_NUMBER = re.compile(r"\b(?:choose|pick|play|select) (?:move|option|number) #?[0-9]{1,3}\b")
_DENIAL = re.compile(
    r"(?:\bnot|n't|\bnever|\bavoid\w*|\binstead of|\brather than|\bif)\b[^.,;:!?]*$"
)
_CONCLUSION = re.compile(r"\b(?:so|thus|therefore|hence|i(?:'ll| will)? (?:choose|pick|play))\b")
_MARKED_ANSWER = re.compile(
    r"\\boxed\{([^{}]*)\}|<(?:answer|move)>([^<]*)"
    r"|^\W*(?:my |the )?(?:final |best )?(?:answer|move)\W*?(?::| is\b)(.*\w.*)"
)
_EMPHASIS = re.compile(r"\*\*([^*]+)\*\*|`([^`]+)`|\[([^\[\]]+)\]")


class AmbiguousMove(IllegalMove):
    """A reply could mean any of some ``moves``."""

    def __init__(self, moves: Sequence[Move]) -> None:
        named = ", or ".join(map(str, moves[:3]))
        more = ", or others" if len(moves) > 3 else ""
        super().__init__(f"this could mean {named}{more}: name one move in full")
        self.moves = list(moves)

    def __reduce__(self) -> tuple[type, tuple[list[Move]]]:
        return AmbiguousMove, (self.moves,)


def read_move(reply: str, view: View, listed: Sequence[Move] | None = None) -> Move:
    """The legal move in a view that a reply names, or else ``IllegalMove`` with the reason.

    A number stands for a move among those ``listed``, which by default are the prompt's. A reply
    that names several moves must mark its answer, or it raises ``AmbiguousMove``.
    """
    if not isinstance(reply, str):
        raise CasinoError(f"a reply is text, not {shown(reply)}")
    movers_view(view)

    try:
        moves = _moves_named(_plain(reply), view, listed)
    except IllegalMove:
        raise
    except CasinoError as error:
        raise IllegalMove(str(error)) from None
    if len(moves := list(dict.fromkeys(moves))) > 1:
        raise AmbiguousMove(moves)
    return moves[0]


def _plain(reply: str) -> str:
    """In lower case, without a model's thinking, LaTeX's commands or cards spelled out."""
    text = unicodedata.normalize("NFKC", reply[-_LONGEST:]).lower().replace("\u2019", "'")
    text = text.rpartition("</think>")[2].partition("<think>")[0]
    for pattern, replacement in _LATEX.items():
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    text = _SPELLED_CARD.sub(lambda found: _RANK_WORDS.get(found[1], found[1]) + found[2], text)
    lines = (" ".join(line.split())[-_LONGEST_LINE:] for line in text.splitlines())
    text = "\n".join(line for line in lines if line and not line.startswith("```"))
    return re.sub(r"(?:(?<=answer:)|(?<=answer:\*\*)|(?<=<answer>))\n", " ", text)


def _bare(text: str) -> str:
    return " ".join(re.sub(r"[*_`\"'\[\](){}<>!]", " ", text).split()).strip(" .:-")


def _moves_named(text: str, view: View, listed: Sequence[Move] | None) -> list[Move]:
    """The moves that a reply may mean, by the clearest sign that it gives of its answer."""
    lines = text.splitlines()
    for line in reversed(lines):
        from_box = line[max(line.find("\\boxed"), 0) :]
        if marked := ["".join(groups) for groups in _MARKED_ANSWER.findall(from_box)]:
            return [move for each in marked for move in _within(each, view, listed)]
    # A last line that is nothing but a move is the answer, unless it may only end a list.
    if len(lines) > 1 and not _LIST_ITEM.match(lines[-1]):
        with contextlib.suppress(NotNotation):
            return _alone(lines[-1], view, listed)
    return _within(text, view, listed)


def _within(text: str, view: View, listed: Sequence[Move] | None) -> list[Move]:
    """The moves that some text means as a whole, or else those that stand in its sentences."""
    try:
        if "\n" in text:
            raise NotNotation
        return _alone(text, view, listed)
    except NotNotation:
        if not (phrases := _phrases(text)):
            raise
    return [move for phrase in phrases for move in _alone(phrase, view, listed)]


def _alone(text: str, view: View, listed: Sequence[Move] | None) -> list[Move]:
    """The moves that a number means, or a move as it is typed, or the two together."""
    if number := _NUMBER.fullmatch(_bare(text)):
        return [_listed(int(number[1]), view, listed)]
    if numbered := _NUMBERED.fullmatch(text.strip("*_ ")):
        written = moves_meant(_bare(numbered[2]), view)
        by_number = _listed(int(numbered[1]), view, listed)
        return [by_number] if by_number in written else [by_number, *written]
    return moves_meant(_bare(text), view)


def _listed(number: int, view: View, listed: Sequence[Move] | None) -> Move:
    listed = listed_moves(view) if listed is None else listed
    if not listed:
        raise IllegalMove("no moves were listed, so write the move out")
    if not 1 <= number <= len(listed):
        raise IllegalMove(f"the moves listed are 1 to {len(listed)}")
    return listed[number - 1]


def _phrases(text: str) -> list[str]:
    """The moves that are emphasised; else those of a closing conclusion; else all."""
    emphasised = [
        phrase
        for span in _EMPHASIS.finditer(text)
        if not _DENIAL.search(text, max(span.start() - 80, 0), span.start())
        for phrase in _phrases_in(_bare(span[0]), may_be_number=span[0].startswith("["))
    ]
    if emphasised:
        return emphasised
    plain = re.sub(r"[*_`\"\[\]()]", "", text)
    last_sentence = re.split(r"[.!?\n]\s*(?=\w)", plain)[-1]
    conclusions = list(_CONCLUSION.finditer(last_sentence))
    concluded = list(_phrases_in(last_sentence, conclusions[-1].start())) if conclusions else []
    return concluded or list(_phrases_in(plain))


def _phrases_in(text: str, start: int = 0, *, may_be_number: bool = False) -> Iterator[str]:
    if may_be_number and _NUMBER.fullmatch(text):
        yield text
    for pattern in (_PHRASE, _CHOSEN_NUMBER):
        for found in pattern.finditer(text, start):
            if not _DENIAL.search(text, max(found.start() - 80, 0), found.start()):
                yield found[0] if pattern is _PHRASE else found[0].partition(" ")[2]
