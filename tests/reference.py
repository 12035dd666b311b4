"""The rules again, slowly and plainly, on lists of card names. It imports nothing of the product.

Legal moves come from trying every subset of the table against the rules' own wording.
"""

from functools import cache
from itertools import combinations

RANKS, SUITS = "A23456789TJQK", "SHDC"
CARDS = [rank + suit for rank in RANKS for suit in SUITS]

FINNISH = {
    "finnish_values": True, "target": 16, "rounds": None, "free_trail": True, "ties": "carry",
    "sweep_points": 1, "sweep_limit": 10, "final_deal_sweeps": False, "sweep_cancel": "one",
    "leftover_points": 0, "building": False, "build_duty": True, "face_capture": "any",
    "most_cards": 1, "most_spades": 2, "hand": 4, "table": 4, "deck": CARDS,
}  # fmt: skip
CLASSIC = FINNISH | {
    "finnish_values": False, "target": 21, "ties": "void", "sweep_limit": None,
    "final_deal_sweeps": True, "sweep_cancel": "never", "leftover_points": 1, "building": True,
    "most_cards": 3, "most_spades": 1,
}  # fmt: skip
PRESETS = {
    "finnish": FINNISH,
    "classic": CLASSIC,
    "standard": CLASSIC | {"face_capture": "one", "leftover_points": 0},
    "mini": FINNISH
    | {"deck": ["AS", "3H", "3C", "4S", "4H", "7S"], "hand": 2, "table": 0, "rounds": 1},
}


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


def points(cards):
    return sum((card[0] == "A") + (card == "2S") + 2 * (card == "TD") for card in cards)


def worth(cards):
    return 100 * points(cards) + sum(20 + 15 * (card[1] == "S") for card in cards)


def write(move):
    card, value, cards = move
    if not cards:
        return f"{card} trails"
    return f"{card} {f'builds {value} on' if value else 'takes'} {' '.join(cards)}"


class Match:
    """A move is (card, value or None, table cards by index); a build is (cards, value, owner)."""

    def __init__(self, decks, preset, players=2, **switches):
        self.rules = PRESETS[preset] | switches
        self.players = players
        teams = switches.get("teams", players == 4 and preset in ("classic", "standard"))
        self.sides = 2 if teams else players
        self.decks = [list(deck) for deck in decks]
        self.totals = [0] * self.sides
        self.carried = {"most_cards": 0, "most_spades": 0}
        self.round_points = []
        self.over, self.winner = False, None
        self.start_round()

    def start_round(self):
        self.deck = list(self.decks[len(self.round_points)])
        self.leader = len(self.round_points) % self.players
        self.piles = [[] for _ in range(self.sides)]
        self.sweeps = [0] * self.sides
        self.loose, self.builds, self.last_capturer = [], [], None
        self.deal(self.rules["table"])

    def deal(self, to_table):
        size = min(self.rules["hand"], (len(self.deck) - to_table) // self.players)
        self.hands = [[] for _ in range(self.players)]
        for turn in range(self.players):
            self.hands[(self.leader + turn) % self.players] = [
                self.deck.pop(0) for _ in range(size)
            ]
        self.loose += [self.deck.pop(0) for _ in range(to_table)]
        self.to_move = self.leader

    def on_table(self, card):
        pips = RANKS.index(card[0]) + 1
        return pips if self.rules["finnish_values"] or pips <= 10 else None

    def in_hand(self, card):
        if self.rules["finnish_values"]:
            return {"2S": 15, "TD": 16}.get(card, 14 if card[0] == "A" else self.on_table(card))
        return self.on_table(card)

    def grouped(self, cards, value):
        numbers = [self.on_table(card) for card in cards]
        return None not in numbers and splits(tuple(sorted(numbers)), value)

    def can_take(self, card, loose, builds):
        value = self.in_hand(card)
        if value is None:
            few_enough = len(loose) == 1 or self.rules["face_capture"] == "any"
            return not builds and few_enough and all(other[0] == card[0] for other in loose)
        return all(build[1] == value for build in builds) and self.grouped(loose, value)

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
        own = [build for build in self.builds if build[2] == self.to_move]
        moves = []
        for card in hand:
            kept = {self.in_hand(other) for other in hand if other != card} - {None}
            for builds in subsets(self.builds):
                if duty and any(build not in builds and build[1] not in kept for build in own):
                    continue
                for loose in subsets(self.loose):
                    cards = [*loose, *(c for build in builds for c in build[0])]
                    cards = tuple(sorted(cards, key=CARDS.index))
                    if cards and self.can_take(card, loose, builds):
                        moves.append((card, None, cards))
                    if cards and self.rules["building"] and self.in_hand(card):
                        values = [v for v in kept if self.can_build(card, v, loose, builds)]
                        moves += [(card, value, cards) for value in values]
        if not (duty and own) and (self.rules["free_trail"] or not moves):
            moves += [(card, None, ()) for card in hand]
        return moves

    def table_cards(self):
        return self.loose + [card for build in self.builds for card in build[0]]

    def sweep_counts(self):
        limit = self.rules["sweep_limit"]
        if limit is not None and max(self.totals) > limit:
            return False
        return len(self.deck) >= self.players or self.rules["final_deal_sweeps"]

    def preference(self, move):
        """Sorts captures, then builds, then trails, each as greedy would."""
        card, value, cards = move
        indexes = [CARDS.index(other) for other in cards]
        if cards and not value:
            sweep = len(cards) == len(self.table_cards()) and self.sweep_counts()
            gain = worth([card, *cards]) + 100 * sweep * self.rules["sweep_points"]
            return 0, -gain, CARDS.index(card), 0, indexes
        return 1 if value else 2, worth([card]), CARDS.index(card), value or 0, indexes

    def greedy(self):
        ranked = sorted(self.legal_moves(), key=self.preference)
        return next((move for move in ranked if not move[1]), ranked[0])

    def play(self, move):
        card, value, cards = move
        seat, side = self.to_move, self.to_move % self.sides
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
            if not self.table_cards() and self.sweep_counts():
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
            earned[side] += points(pile)
        for majority, suits in (("most_cards", SUITS), ("most_spades", "S")):
            counts = [sum(card[1] in suits for card in pile) for pile in self.piles]
            if counts.count(max(counts)) == 1:
                earned[counts.index(max(counts))] += self.rules[majority] + self.carried[majority]
                self.carried[majority] = 0
            elif self.rules["ties"] == "carry":
                self.carried[majority] += self.rules[majority]
        self.round_points.append(tuple(earned))
        self.totals = [total + more for total, more in zip(self.totals, earned, strict=True)]
        best = max(self.totals)
        alone = self.totals.count(best) == 1
        if len(self.round_points) == self.rules["rounds"] or (
            alone and best >= self.rules["target"]
        ):
            self.over, self.winner = True, self.totals.index(best) if alone else None
        else:
            self.start_round()
