"""What there is to show of a position. Text, terminal, pictures and pages all draw from this."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from casino_env.cards import SUITS, Card, format_cards
from casino_env.engine.packing import unpack
from casino_env.moves import Move, Verb
from casino_env.position import Position
from casino_env.rules.rules import Rules, capture_total
from casino_env.rules.scoring import OTHER_PRIMIERA_VALUE, PRIMIERA_VALUES, SUIT_NAMES, Majority
from casino_env.rules.words import counted, goal_of

SIGNS = dict(zip("SHDC", "♠♥♦♣", strict=True))
_NOTATION = re.compile(r"\b([2-9AJQKT]|10)([SHDC])\b")


@dataclass(frozen=True, slots=True)
class Seat:
    label: str
    side: int
    hand: tuple[Card | None, ...]
    """``None`` is a card face down."""
    is_to_move: bool


@dataclass(frozen=True, slots=True)
class Side:
    """A side's total from finished rounds, and its pile in this one."""

    label: str
    total: int
    cards: int
    of_suit: int
    """How many of the cards are of the majority suit."""
    card_points: int
    sweeps: int


@dataclass(frozen=True, slots=True)
class Stack:
    """A build. It is multiple if its cards make more than one group of its value."""

    cards: tuple[Card, ...]
    value: int
    owner: int
    groups: int


@dataclass(frozen=True, slots=True)
class Play:
    """A seat's move."""

    seat: int
    move: Move
    is_sweep: bool


@dataclass(frozen=True, slots=True)
class Sheet:
    """A finished round's score sheet: a heading and a cell for each side in each row."""

    title: str
    sides: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    points: tuple[int, ...]
    primieras: tuple[tuple[Card, ...], ...]
    """Each side's best card in each suit, under rules that score them."""
    remark: str
    """Why the match goes on, if it seems to be over."""


@dataclass(frozen=True, slots=True)
class Leftovers:
    """What lay on the table at a round's end, and the side that got it."""

    side: int
    cards: tuple[Card, ...]


@dataclass(frozen=True, slots=True)
class Scene:
    """A position as one seat knows it, or with all hands face up."""

    round: int
    goal: str
    """How long the match is, as in ``to 16``."""
    suit: str
    """What one card of the majority suit is called."""
    deck_size: int
    is_over: bool
    winner: int | None
    notes: tuple[str, ...]
    table: tuple[Card, ...]
    builds: tuple[Stack, ...]
    seats: tuple[Seat, ...]
    sides: tuple[Side, ...]
    near: int
    """The seat that the onlooker sits behind."""
    last: Play | None
    coming: Play | None
    """The move about to be made, where that is known."""
    sheet: Sheet | None
    """Of the round that the last move ended."""
    values: Mapping[Card, str]
    """What the cards in sight count where they now are, if that is not the number on them."""

    @property
    def heading(self) -> str:
        if not self.is_over:
            deck = counted(self.deck_size, "card")
            return f"Round {self.round}, {deck} in the deck, {self.goal}"
        return f"Game over. {self.outcome}"

    @property
    def outcome(self) -> str:
        return "No winner" if self.winner is None else f"Winner: {self.sides[self.winner].label}"

    @property
    def marked(self) -> frozenset[Card]:
        """The cards to draw the eye to: those of the coming move, or else of the last."""
        play = self.coming or (None if self.sheet else self.last)
        return frozenset(() if play is None else (play.move.card, *play.move.table_cards))

    @property
    def seats_from_far(self) -> tuple[Seat, ...]:
        """The seats in order of play, ending with the near one."""
        return self.seats[self.near + 1 :] + self.seats[: self.near + 1]


def scene_of(
    position: Position, labels: Sequence[str] | None = None, coming: Move | None = None
) -> Scene:
    """The scene of a game or a view. ``labels`` names the seats, in printable text."""
    rules = position.rules
    hands = position._known_hands()
    labels = labels or [f"Seat {seat}" for seat in range(rules.players)]
    sides = _sides(position, labels)
    sheet = _sheet(position, sides) if _round_just_ended(position) else None
    return Scene(
        round=position._rounds_begun,
        goal=goal_of(rules),
        suit=SUIT_NAMES[rules.majority_suit],
        deck_size=position.deck_size,
        is_over=position.is_over,
        winner=position.winner,
        notes=_notes(position, labels),
        table=position.table,
        builds=_stacks(position),
        seats=_seats(position, hands, labels),
        sides=sides,
        near=min(hands),
        last=_last_play(position, ended_round=sheet is not None),
        coming=None if coming is None else play_in(position, coming),
        sheet=sheet,
        values=_odd_values(position, hands, coming),
    )


def play_in(position: Position, move: Move) -> Play:
    """A legal move that is about to be made."""
    on_table = len(position.table) + sum(len(build.cards) for build in position.builds)
    clears = move.verb is Verb.CAPTURE and len(move.table_cards) == on_table
    return Play(position.to_move, move, clears and move.card not in position.rules.sweepers)


def leftovers_of(before: Position, after: Position) -> Leftovers | None:
    """What the one move between two positions left to a side, if it ended a round."""
    if len(after._past.rounds) == len(before._past.rounds):
        return None
    move = unpack(after._past.moves[-1])
    captured = (move.card, *move.table_cards) if move.verb is Verb.CAPTURE else ()
    final_piles = after._round_result(after._past.rounds[-1]).piles
    for side, (earlier, final) in enumerate(zip(before.piles, final_piles, strict=True)):
        if cards := set(final).difference(earlier, captured):
            return Leftovers(side, tuple(sorted(cards)))
    return None


def rank_of(card: Card) -> str:
    """The rank as it is printed on a card."""
    return card.rank.replace("T", "10")


def card_name(card: Card) -> str:
    """As people write it: ``10♦``."""
    return rank_of(card) + SIGNS[card.suit]


def with_card_names(text: str) -> str:
    """One of our own texts, with its cards as people write them."""
    return _NOTATION.sub(lambda found: found[1].replace("T", "10") + SIGNS[found[2]], text)


def verb_of(move: Move) -> str:
    """The words between the card played and the table cards."""
    return f"builds {move.value} on" if move.verb is Verb.BUILD else move.verb.value


def _odd_values(
    position: Position, hands: Mapping[int, tuple[Card, ...]], coming: Move | None
) -> dict[Card, str]:
    rules = position.rules
    held = [card for hand in hands.values() for card in hand] + ([coming.card] if coming else [])
    in_hand = rules.table_values if capture_total(rules) else rules.hand_values
    counts = {card: [rules.table_values[card]] for card in position.table}
    counts |= {card: [in_hand[card], rules.second_values[card]] for card in held}
    written = {card: "/".join(map(str, filter(None, own))) for card, own in counts.items()}
    return {
        card: value
        for card, value in written.items()
        if value and value != rank_of(card).replace("A", "1")
    }


def _stacks(position: Position) -> tuple[Stack, ...]:
    values = position.rules.table_values
    return tuple(
        Stack(
            build.cards,
            build.value,
            build.owner,
            groups=sum(values[card] for card in build.cards) // build.value,
        )
        for build in position.builds
    )


def _seats(
    position: Position, hands: Mapping[int, tuple[Card, ...]], labels: Sequence[str]
) -> tuple[Seat, ...]:
    return tuple(
        Seat(
            labels[seat],
            position.rules.side_of(seat),
            hands.get(seat, (None,) * size),
            seat == position.to_move and not position.is_over,
        )
        for seat, size in enumerate(position.hand_sizes)
    )


def _sides(position: Position, labels: Sequence[str]) -> tuple[Side, ...]:
    rules = position.rules
    return tuple(
        Side(
            " & ".join(labels[side :: rules.sides]),
            position.scores[side],
            len(pile),
            sum(card.suit == rules.majority_suit for card in pile),
            sum(rules.card_points[card] for card in pile),
            position.sweeps[side],
        )
        for side, pile in enumerate(position.piles)
    )


def _is_round_unplayed(position: Position) -> bool:
    in_place = position.deck_size + sum(position.hand_sizes) + position.rules.table_size
    return in_place == len(position.rules.deck)


def _round_just_ended(position: Position) -> bool:
    return bool(position._past.rounds) and (position.is_over or _is_round_unplayed(position))


def _last_play(position: Position, *, ended_round: bool) -> Play | None:
    past = position._past
    if not past.moves:
        return None
    # After a round's last move, the table no longer shows what that move left.
    swept = not (ended_round or position.table or position.builds)
    move = unpack(past.moves[-1])
    return Play(past.movers[-1], move, swept and move.card not in position.rules.sweepers)


def _notes(position: Position, labels: Sequence[str]) -> tuple[str, ...]:
    if position.is_over:
        return ()
    notes = []
    rules = position.rules
    if rules.lowest_wins:
        notes.append("The lowest total wins")
    if rules.dealer_sweep and _is_round_unplayed(position) and any(position.piles):
        notes.append(f"The dealer took {format_cards(max(position.piles))}")
    if position.deck_size < position.rules.players:
        notes.append("Final deal")
        if position.last_capturer is not None:
            notes.append(f"Last capture: {labels[position.last_capturer]}")
    if position.rules.sweep_points and not position.sweep_counts:
        notes.append("Sweeps earn nothing now")
    for majority, points in zip(rules.majorities, position.carried, strict=True):
        if points:
            notes.append(f"{points} carried for {rules.title_of(majority)}")
    return tuple(notes)


def _sheet(position: Position, sides: Sequence[Side]) -> Sheet:
    result = position._round_result(position._past.rounds[-1])
    rules = position.rules
    points = result.breakdown
    standings = [position._standings(pile) for pile in result.piles]  # sides × majorities
    rows: dict[str, Sequence[object]] = {}
    for place, majority in enumerate(rules.majorities):
        won = points[majority.category]
        if getattr(rules, majority.points_field) or any(won):
            rows[rules.title_of(majority).capitalize()] = [
                f"{_standing(rules, majority, standing[place])}: {counted(won[side], 'point')}"
                for side, standing in enumerate(standings)
            ]
    rows["Card points"] = points["card_points"]
    rows["Sweeps"] = points["sweeps"]
    if rules.leftover_points:
        rows["Leftovers"] = points["leftovers"]
    rows["This round"] = result.points
    rows["Total"] = position.scores
    return Sheet(
        f"Round {position._number('finished')}",
        tuple(side.label for side in sides),
        tuple((heading, *map(str, cells)) for heading, cells in rows.items()),
        result.points,
        tuple(map(_primiera_cards, result.piles)) if rules.primiera_points else (),
        _why_it_goes_on(position),
    )


def _standing(rules: Rules, majority: Majority, measure: int) -> str:
    if majority.category == "primiera":
        return f"worth {measure}" if measure else "lacks a suit"
    return counted(measure, rules.title_of(majority).removeprefix("most ").removesuffix("s"))


def _primiera_cards(pile: Sequence[Card]) -> tuple[Card, ...]:
    suits = ([card for card in pile if card.suit == suit] for suit in SUITS)
    return tuple(
        max(cards, key=lambda card: PRIMIERA_VALUES.get(card.rank, OTHER_PRIMIERA_VALUE))
        for cards in suits
        if cards
    )


def _why_it_goes_on(position: Position) -> str:
    rules = position.rules
    if position.is_over or max(position.scores) < rules.target:
        return ""
    best = "lowest" if rules.lowest_wins else "highest"
    return f"{rules.target} has been reached, but the {best} total is tied, so the match goes on."
