"""The rules again, slowly and plainly, on lists of card names. It imports nothing of the product.

Legal moves come from trying every subset of the table against the rules' own wording.
"""

from functools import cache
from itertools import combinations

RANKS, SUITS = "A23456789TJQK", "SHDC"
CARDS = [rank + suit for rank in RANKS for suit in SUITS]

PIPS = {card: RANKS.index(card[0]) + 1 for card in CARDS}
NUMERALS = {card: pips * (pips <= 10) for card, pips in PIPS.items()}
NOTHING = dict.fromkeys(CARDS, 0)
BY_CARD = ("hand_values", "table_values", "second_values", "card_points")
PRIMIERA = {"7": 21, "6": 18, "A": 16, "5": 15, "4": 14, "3": 13, "2": 12}


def changed(numbers, changes):
    """A number for each card, with some ranks' and some cards' changed."""
    return {card: changes.get(card, changes.get(card[0], numbers[card])) for card in CARDS}


FINNISH = {
    "players": 2, "partners": False, "target": 16, "rounds": None, "free_trail": True,
    "ties": "carry", "sweep_points": 1, "sweep_limit": 10, "final_deal_sweeps": False,
    "sweep_cancel": "one", "leftover_points": 0, "building": False, "build_duty": True,
    "face_capture": "any", "most_cards_points": 1, "most_spades_points": 2, "hand_size": 4,
    "table_size": 4, "deck": CARDS, "table_values": PIPS,
    "hand_values": changed(PIPS, {"A": 14, "2S": 15, "TD": 16}),
    "card_points": changed(NOTHING, {"A": 1, "2S": 1, "TD": 2}),
    "capture": "any", "must_capture": False, "second_values": NOTHING, "sweepers": [],
    "table_limits": {}, "dealer_sweep": None, "last_play_sweeps": True, "majority_suit": "S",
    "primiera_points": 0, "lowest_wins": False, "most_sevens_points": 0,
}  # fmt: skip
CLASSIC = FINNISH | {
    "partners": True, "hand_values": NUMERALS, "table_values": NUMERALS, "target": 21,
    "ties": "void", "sweep_limit": None, "final_deal_sweeps": True, "sweep_cancel": "never",
    "leftover_points": 1, "building": True, "most_cards_points": 3, "most_spades_points": 1,
}  # fmt: skip
STANDARD = CLASSIC | {"face_capture": "one", "leftover_points": 0}
FORTY = changed(PIPS, {"J": 8, "Q": 9, "K": 10})
SCOPA = FINNISH | {
    "partners": True, "deck": [card for card in CARDS if card[0] not in "89T"], "hand_size": 3,
    "hand_values": FORTY, "table_values": FORTY, "capture": "match_first", "must_capture": True,
    "table_limits": {"K": 2}, "sweep_cancel": "never", "final_deal_sweeps": True,
    "last_play_sweeps": False, "card_points": changed(NOTHING, {"7D": 1}), "majority_suit": "D",
    "most_spades_points": 1, "primiera_points": 1, "target": 11, "ties": "void",
    "sweep_limit": None,
}  # fmt: skip
PRESETS = {
    "finnish": FINNISH,
    "classic": CLASSIC,
    "standard": STANDARD,
    "mini": FINNISH | {
        "deck": ["AS", "3H", "3C", "4S", "4H", "7S"], "hand_size": 2, "table_size": 0, "rounds": 1,
    },
    "scopa": SCOPA,
    "scopone": SCOPA | {"players": 4, "hand_size": 9},
    "scopone_scientifico": SCOPA | {"players": 4, "hand_size": 10, "table_size": 0},
    "escoba": SCOPA | {
        "hand_values": {card: 15 - value for card, value in FORTY.items()}, "capture": "one",
        "table_limits": {}, "dealer_sweep": 15, "target": 21,
    },
    "pasur": FINNISH | {
        "partners": True, "table_values": NUMERALS, "capture": "one", "face_capture": "one",
        "hand_values": {card: pips and 11 - pips for card, pips in NUMERALS.items()},
        "sweepers": ["JS", "JH", "JD", "JC"], "table_limits": {"J": 0, "Q": 2, "K": 2},
        "sweep_points": 5, "card_points": changed(NOTHING, {"A": 1, "J": 1, "2C": 2, "TD": 3}),
        "most_cards_points": 0, "majority_suit": "C", "most_spades_points": 7, "target": 62,
        "must_capture": True, "ties": "void", "sweep_limit": None,
    },
    "royal": STANDARD | {
        "hand_values": PIPS, "table_values": PIPS, "second_values": changed(NOTHING, {"A": 14}),
    },
    "laisto": FINNISH | {"capture": "full", "must_capture": True, "lowest_wins": True},
    "spade": STANDARD | {
        "card_points": {
            card: 2 if card in ("AS", "2S", "JS", "TD") else int(card[0] == "A" or card[1] == "S")
            for card in CARDS
        },
        "most_spades_points": 0, "target": 61,
    },
}  # fmt: skip


def subsets(items):
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


@cache
def splits(numbers, value):
    """Whether a sorted tuple of numbers falls into groups that each add up to the value."""
    if not numbers:
        return True
    if sum(numbers) % value or numbers[-1] > value:
        return False
    *rest, last = numbers
    return any(
        last + sum(rest[i] for i in mates) == value
        and splits(tuple(n for i, n in enumerate(rest) if i not in mates), value)
        for mates in subsets(range(len(rest)))
    )


def primiera(pile):
    best = [max((PRIMIERA.get(c[0], 10) for c in pile if c[1] == s), default=0) for s in SUITS]
    return sum(best) if all(best) else 0


def write(move):
    card, value, cards = move
    if not cards:
        return f"{card} trails"
    return f"{card} {f'builds {value} on' if value else 'takes'} {' '.join(cards)}"


class Match:
    """A move is (card, value or None, table cards by index); a build is (cards, value, owner)."""

    def __init__(self, decks, preset, **switches):
        self.rules = rules = PRESETS[preset] | switches
        for name in switches.keys() & BY_CARD:
            rules[name] = changed(PRESETS[preset][name], switches[name])
        self.players = rules["players"]
        self.sides = (
            2 if rules.get("teams", self.players == 4 and rules["partners"]) else self.players
        )
        self.decks = [list(deck) for deck in decks]
        self.totals = [0] * self.sides
        self.carried = {"most_cards": 0, "most_spades": 0}
        if rules["primiera_points"]:
            self.carried["primiera"] = 0
        if rules["most_sevens_points"]:
            self.carried["most_sevens"] = 0
        self.round_points = []
        self.over, self.winner = False, None
        self.start_round()

    def start_round(self):
        self.deck = list(self.decks[len(self.round_points)])
        self.leader = len(self.round_points) % self.players
        self.piles = [[] for _ in range(self.sides)]
        self.sweeps = [0] * self.sides
        self.loose, self.builds, self.last_capturer = [], [], None
        self.deal(self.rules["table_size"])
        limits = dict(self.rules["table_limits"] or {})
        shown = [card[0] for card in self.loose]
        self.needs_redeal = any(shown.count(rank) > most for rank, most in limits.items())
        numbers, total = [self.on_table(card) for card in self.loose], self.rules["dealer_sweep"]
        if total and numbers and None not in numbers and sum(numbers) % total == 0:
            self.last_capturer = (self.leader - 1) % self.players % self.sides
            self.piles[self.last_capturer], self.loose = self.loose, []
            self.sweeps[self.last_capturer] = sum(numbers) // total * self.sweep_counts()

    def deal(self, to_table):
        size = min(self.rules["hand_size"], (len(self.deck) - to_table) // self.players)
        self.hands = [[] for _ in range(self.players)]
        for turn in range(self.players):
            self.hands[(self.leader + turn) % self.players] = [
                self.deck.pop(0) for _ in range(size)
            ]
        self.loose += [self.deck.pop(0) for _ in range(to_table)]
        self.to_move = self.leader

    def on_table(self, card):
        return self.rules["table_values"][card] or None

    def in_hand(self, card):
        return self.rules["hand_values"][card] or None

    def values(self, card):
        return {self.in_hand(card), self.rules["second_values"][card]} - {None, 0}

    def backs(self, hand, values):
        """Whether each value has a card of its own."""
        if not values:
            return True
        first, *others = values
        return any(
            first in self.values(card) and self.backs([c for c in hand if c != card], others)
            for card in hand
        )

    def points(self, cards):
        return sum(self.rules["card_points"][card] for card in cards)

    def worth(self, cards):
        suit = self.rules["majority_suit"]
        return 100 * self.points(cards) + sum(20 + 15 * (card[1] == suit) for card in cards)

    def grouped(self, cards, value):
        numbers = [self.on_table(card) for card in cards]
        return None not in numbers and splits(tuple(sorted(numbers)), value)

    def can_take(self, card, loose, builds):
        sweepers = self.rules["sweepers"]
        if card in sweepers:
            return set(loose) == {c for c in self.loose if self.on_table(c) or c in sweepers}
        if self.in_hand(card) is None:
            few_enough = len(loose) == 1 or self.rules["face_capture"] == "any"
            alike = all(other[0] == card[0] and not self.on_table(other) for other in loose)
            return not builds and few_enough and alike
        return any(self.can_take_as(value, loose, builds) for value in self.values(card))

    def can_take_as(self, value, loose, builds):
        if not (all(build[1] == value for build in builds) and self.grouped(loose, value)):
            return False
        capture, is_one = self.rules["capture"], sum(map(self.on_table, loose)) == value
        if capture == "full":
            left = [card for card in self.loose if card not in loose]
            return not any(self.grouped(cards, value) for cards in subsets(left)[1:])
        if capture == "match_first" and value in map(self.on_table, self.loose):
            return is_one and len(loose) == 1
        if capture == "fewest":
            smaller = (cards for cards in subsets(self.loose)[1:] if len(cards) < len(loose))
            return is_one and not any(self.grouped(cards, value) for cards in smaller)
        return is_one or capture == "any"

    def can_build(self, card, value, loose, builds):
        others = [build for build in builds if build[1] != value]
        if not others:
            return self.grouped([card, *loose], value)
        cards, old_value, _ = others[0]
        single = sum(map(self.on_table, cards)) == old_value
        raises = len(others) == 1 and single and old_value + self.in_hand(card) == value
        return raises and self.grouped(loose, value)

    def legal_moves(self):
        hand, duty = self.hands[self.to_move], self.rules["build_duty"]
        own = [build for build in self.builds if build[2] == self.to_move] if duty else []
        moves = []
        for card in hand:
            kept = [other for other in hand if other != card]
            held = {value for other in kept for value in self.values(other)}
            for builds in subsets(self.builds):
                owned = {build[1] for build in own if build not in builds}
                if not self.backs(kept, owned):
                    continue
                backed = [value for value in held if self.backs(kept, owned | {value})]
                for loose in subsets(self.loose):
                    cards = [*loose, *(c for build in builds for c in build[0])]
                    cards = tuple(sorted(cards, key=CARDS.index))
                    if cards and self.can_take(card, loose, builds):
                        moves.append((card, None, cards))
                    if cards and self.rules["building"] and self.in_hand(card):
                        values = [v for v in backed if self.can_build(card, v, loose, builds)]
                        moves += [(card, value, cards) for value in values]
        if not own and (self.rules["free_trail"] or not moves):
            bound = {card for card, value, _ in moves if not value and self.rules["must_capture"]}
            moves += [(card, None, ()) for card in hand if card not in bound]
        return moves

    def table_cards(self):
        return self.loose + [card for build in self.builds for card in build[0]]

    def sweep_counts(self):
        limit = self.rules["sweep_limit"]
        if limit is not None and max(self.totals) > limit:
            return False
        if len(self.deck) >= self.players:
            return True
        is_last_card = sum(map(len, self.hands)) == 1
        return self.rules["final_deal_sweeps"] and (
            self.rules["last_play_sweeps"] or not is_last_card
        )

    def earns_sweep(self, move):
        card, value, cards = move
        clears = not value and 0 < len(cards) == len(self.table_cards())
        return clears and card not in self.rules["sweepers"] and self.sweep_counts()

    def preference(self, move, aim=1):
        """Sorts as the menu does: captures, then builds, then trails. An aim of -1 swaps worths."""
        card, value, cards = move
        indexes = [CARDS.index(other) for other in cards]
        if cards and not value:
            sweep = 100 * self.earns_sweep(move) * self.rules["sweep_points"]
            return 0, -aim * (self.worth([card, *cards]) + sweep), CARDS.index(card), 0, indexes
        return 1 if value else 2, aim * self.worth([card]), CARDS.index(card), value or 0, indexes

    def ranked_by_greedy(self, moves):
        aim = -1 if self.rules["lowest_wins"] else 1
        verbs = (2, 0, 1) if self.rules["lowest_wins"] else (0, 2, 1)
        ranks = {move: self.preference(move, aim) for move in moves}
        return sorted(moves, key=lambda move: (verbs.index(ranks[move][0]), ranks[move]))

    def greedy(self):
        return self.ranked_by_greedy(self.legal_moves())[0]

    def play(self, move):
        card, value, cards = move
        seat, side = self.to_move, self.to_move % self.sides
        is_sweep = self.earns_sweep(move)
        self.hands[seat].remove(card)
        self.loose = [other for other in self.loose if other not in cards]
        self.builds = [build for build in self.builds if build[0][0] not in cards]
        if value:
            self.builds.append(((card, *cards), value, seat))
        elif not cards:
            self.loose.append(card)
        else:
            self.piles[side] += [card, *cards]
            self.last_capturer = side
            if is_sweep:
                self.sweeps[side] += 1
                if all(self.sweeps) and self.rules["sweep_cancel"] == "one":
                    self.sweeps = [held - 1 for held in self.sweeps]
                if all(self.sweeps) and self.rules["sweep_cancel"] == "all":
                    self.sweeps = [0] * self.sides
        self.to_move = (seat + 1) % self.players
        if not any(self.hands):
            if len(self.deck) >= self.players:
                self.deal(0)
            else:
                self.end_round()

    def end_round(self):
        earned = [held * self.rules["sweep_points"] for held in self.sweeps]
        if self.table_cards() and self.last_capturer is not None:
            self.piles[self.last_capturer] += self.table_cards()
            earned[self.last_capturer] += self.rules["leftover_points"]
        for side, pile in enumerate(self.piles):
            earned[side] += self.points(pile)
        measures = {
            "most_cards": len,
            "most_spades": lambda pile: sum(c[1] == self.rules["majority_suit"] for c in pile),
            "primiera": primiera,
            "most_sevens": lambda pile: sum(card[0] == "7" for card in pile),
        }
        for majority in self.carried:
            counts, stake = (
                list(map(measures[majority], self.piles)),
                self.rules[f"{majority}_points"],
            )
            if counts.count(max(counts)) == 1:
                earned[counts.index(max(counts))] += stake + self.carried[majority]
                self.carried[majority] = 0
            elif self.rules["ties"] == "carry":
                self.carried[majority] += stake
        self.round_points.append(tuple(earned))
        self.totals = [total + more for total, more in zip(self.totals, earned, strict=True)]
        best = min(self.totals) if self.rules["lowest_wins"] else max(self.totals)
        alone = self.totals.count(best) == 1
        if len(self.round_points) == self.rules["rounds"] or (
            alone and max(self.totals) >= self.rules["target"]
        ):
            self.over, self.winner = True, self.totals.index(best) if alone else None
        else:
            self.start_round()
