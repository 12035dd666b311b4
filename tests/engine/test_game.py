import copy
import pickle
import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from scipy import stats

from casino_env import CasinoError, Game, IllegalMove, Move, Rules, format_cards
from tests import reference
from tests.helpers import FAMILY_SEEDS, crowded_game, lively_move, positions_in_play, reshuffled


def splitmix(seed, index):
    bits = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


@pytest.mark.parametrize("seed", [0, 7, 2**63 + 5, 2**64 - 1])
def test_the_shuffle_is_the_documented_algorithm(seed):
    assert splitmix(0, 0) == 0xE220A8397B1DCDAF  # SplitMix64's well-known first output
    game, rng = Game("finnish", seed=seed), random.Random(0)
    while not game.rounds:
        game.play(lively_move(game, rng))
    for index, dealt in enumerate(game.decks):
        deck, stream = list(range(52)), splitmix(seed, index)
        for place in range(51):
            other = place + ((splitmix(stream, place) >> 16) * (52 - place) >> 48)
            deck[place], deck[other] = deck[other], deck[place]
        assert list(dealt) == deck
    assert game.deck == game.decks[1][12:]
    assert game.seed == seed


def test_the_leader_is_dealt_first_and_later_rounds_shuffle_from_the_seed():
    game, rng = Game(Rules(players=3), seed=5, leader=2, decks=[reference.CARDS]), random.Random(0)
    assert [format_cards(hand) for hand in game.hands] == [
        "2S 2H 2D 2C",
        "3S 3H 3D 3C",
        "AS AH AD AC",
    ]
    assert (game.to_move, format_cards(game.table)) == (2, "4S 4H 4D 4C")
    plain = Game(Rules(players=3), seed=5)
    for each in (game, plain):
        while not each.rounds:
            each.play(lively_move(each, rng))
    assert (game.to_move, game.decks[1]) == (0, plain.decks[1])
    assert game.movers[:4] == (2, 0, 1, 2)


def test_a_round_without_captures_gives_the_leftovers_to_nobody_and_carries_both_majorities():
    game = Game("finnish", seed=0)
    for _ in range(96):
        game.play(Move(game.hands[game.to_move][0], "trails"))
    assert (game.scores, game.carried, game.is_over) == ((0, 0), (2, 4), False)


def test_the_score_sheet_names_each_category():
    game = Game.from_position(
        "classic", ["", "5S"], "5H KD", to_move=1, piles=["TD AS 3S 4S", "AH 7C"], sweeps=[2, 0]
    )
    game.play("5S takes 5H")
    (result,) = game.rounds
    assert result.breakdown == {
        "most_cards": (0, 3), "most_spades": (1, 0), "card_points": (3, 1),
        "sweeps": (2, 0), "leftovers": (0, 1),
    }  # fmt: skip
    assert (result.points, format_cards(result.piles[1])) == ((6, 5), "AH 5S 5H 7C KD")


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_is_independent_and_plays_on_identically(duplicate):
    game = Game("classic", seed=3)
    game.play(next(game.legal_moves()))
    twin, rng = duplicate(game), random.Random(0)
    while not game.is_over:
        game.play(lively_move(game, rng))
    assert len(twin.history) == 1
    for move in game.history[1:]:
        twin.play(move)
    assert (twin.rounds, twin.winner) == (game.rounds, game.winner)
    assert list(game.legal_moves()) == []
    with pytest.raises(IllegalMove, match="the game is over"):
        game.play("AS trails")


BUILDS = [{"cards": "3H 5C", "value": 8, "owner": 0}, {"cards": "2H 2D", "value": 2, "owner": 1}]


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("4H trails", "4H cannot trail: you own a build of 8"),
        ("9C trails", "not in the hand of seat 0"),
        ("4H takes 4S", "4S is not on the table"),
        ("8S takes 3H", "only used whole, and this one is 3H 5C"),
        ("KS takes QD", "only cards of its own rank"),
        ("4H takes QD", "a face card has no value"),
        ("4H takes 2H 2D", "a build of 2 falls only to a card of that value"),
        ("4H takes 6D", "do not split into groups of 4"),
        ("4H builds 10 on 6D", "must still hold a card of value 10"),
        ("4H builds 6 on 2H 2D", "is multiple, so its value cannot change"),
        ("4H builds 6 on 3H 5C", "4 on 8 is 12"),
        ("4H builds 13 on 6D", "from 1 to 10"),
        ("8S takes 2C 6D", "you would own a build of 8 without holding"),
    ],
)
def test_a_refusal_names_the_rule(move, reason):
    game = Game.from_position("classic", ["4H 6S 8S KS", "2S JS JH JD"], "2C 6D QD", BUILDS)
    with pytest.raises(IllegalMove, match=reason):
        game.play(move)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"table": "8S"}, "8S is named twice"),
        ({"deck": "QS 3H"}, "3H is named twice"),
        ({"deck": "QS"}, "cannot be shared among 2"),
        ({"table": "1X"}, "unknown card '1X'"),
        (
            {"builds": [{"cards": "3H 4C", "value": 8, "owner": 0}]},
            "does not split into groups of 8",
        ),
        ({"builds": [{"cards": "3H 5C", "value": 8, "owner": 1}]}, "seat 1 owns .* but holds no 8"),
        ({"builds": [{"cards": "8H", "value": 8, "owner": 0}]}, "at least two cards"),
        ({"builds": [{"cards": "3H 5C", "value": 8}]}, "cards, a value and an owner"),
        ({"builds": [{"cards": "3H 5C", "value": 8, "owner": 2}]}, "owner must be from 0 to 1"),
        ({"rules": "finnish"}, "no building"),
        ({"hands": ["8S", "KD 4H"]}, "no leader could produce"),
        ({"hands": ["", ""]}, "no leader could produce"),
        ({"hands": ["8S 2H 2D 2C 2S", "KD 4H 4S 4D"]}, "at most 4 cards"),
        ({"hands": ["8S"]}, "hands must have 2 entries"),
        ({"to_move": 2}, "to_move must be from 0 to 1"),
        ({"scores": [1, -1]}, "scores must be from 0"),
        ({"carried": {"hearts": 1}}, "'cards' and 'spades'"),
        ({"last_capturer": 0.5}, "must be an integer"),
    ],
)
def test_an_impossible_position_is_refused(changes, cause):
    position = {"rules": "classic", "hands": ["8S 3C", "KD 4H"], "builds": BUILDS[:1]}
    with pytest.raises(CasinoError, match=cause):
        Game.from_position(**position | changes)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"decks": [reference.CARDS[1:]]}, "deck 1 lacks AS"),
        ({"decks": [reference.CARDS, ["AS"] * 52]}, "deck 2: AS is named twice"),
        ({"decks": "AS 2S"}, "decks must be a list"),
        ({"rules": "mini", "decks": [reference.CARDS]}, "AH is not a card of these rules"),
        ({"leader": 2}, "leader must be from 0 to 1"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"seed": "7"}, "seed must be an integer"),
        ({"rules": 3}, "rules must be a Rules"),
    ],
)
def test_a_bad_game_is_refused(arguments, cause):
    with pytest.raises(CasinoError, match=cause):
        Game(**arguments)


def test_the_leader_follows_from_the_hand_sizes():
    rules = Rules(players=4)
    assert Game.from_position(rules, ["AS", "2S 2H", "3S 3H", "4S"], to_move=1).leader == 3
    assert Game.from_position(rules, ["AS", "2S", "3S", "4S"], to_move=2).leader == 2


@pytest.mark.parametrize("preset", ["finnish", "classic"])
def test_a_crowded_table_lists_its_moves_lazily(preset):
    game = crowded_game(preset)
    moves = list(islice(game.legal_moves(), 3000))
    assert len(set(moves)) == 3000
    assert all(map(game.is_legal, moves))


@pytest.mark.parametrize("seed", [*range(15), *FAMILY_SEEDS])
def test_a_view_is_the_same_whatever_the_seat_cannot_see(seed):
    rng = random.Random(seed)
    for game in positions_in_play(seed, every=4):
        for seat in range(game.rules.players):
            view = game.view(seat)
            assert pickle.dumps(view) == pickle.dumps(reshuffled(game, seat, rng).view(seat))
            assert (seat == game.to_move) == any(True for _ in view.legal_moves())
            sample = view.sample_game(np.random.default_rng(seed))
            assert sample.view(seat) == view
            others = [card for s, hand in enumerate(sample.hands) if s != seat for card in hand]
            assert sorted([*others, *sample.deck]) == list(view.unseen)
            for each in (game, sample):
                for hand, values in zip(each.hands, view.promised, strict=True):
                    held = game.rules.hand_values, game.rules.second_values
                    assert set(values) <= {each[card] for card in hand for each in held}


def test_a_promise_outlives_its_build_until_the_card_is_played():
    game = Game.from_position("classic", ["3C 8S KS", "8H QS QH"], "5D")
    game.play("3C builds 8 on 5D")
    game.play("8H takes 3C 5D")
    assert game.view(1).promised == ((8,), ())
    game.play("8S trails")
    assert game.view(1).promised == ((), ())


def test_every_deal_that_keeps_a_promise_is_as_likely():
    builds = [{"cards": "3H 5C", "value": 8, "owner": 1}]
    view = Game.from_position("classic", ["JS JH", "8S KS"], builds=builds, deck="8H QS").view(0)
    hands = Counter(view.sample_game(seed).hands[1] for seed in range(2500))
    assert len(hands) == 5  # two of four cards, but not the king with the queen
    assert stats.chisquare(list(hands.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("cancel", "given", "held"),
    [
        ("one", (3, 1), (2, 0)),
        ("one", (2, 2), (0, 0)),
        ("all", (3, 1), (0, 0)),
        ("all", (3, 0), (3, 0)),
        ("never", (3, 1), (3, 1)),
    ],
)
def test_a_position_cancels_the_sweeps_that_could_not_all_be_held(cancel, given, held):
    rules = Rules.preset("finnish", sweep_cancel=cancel)
    assert Game.from_position(rules, ["9S", "4H"], sweeps=given).sweeps == held
