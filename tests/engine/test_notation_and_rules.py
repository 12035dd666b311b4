import contextlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casino_env import Card, CasinoError, Game, Move, Rules, Verb, parse_cards
from tests.envs.test_actions import check_encodings
from tests.helpers import FAMILY_SEEDS, env_at, random_switches


@pytest.mark.parametrize("text", ["TD", "td", "10d", "10♦", " T♢ ", "10♦\ufe0f", 38, np.int8(38)])
def test_a_card_reads_as_people_type_it(text):
    card = Card(text)
    assert (card, str(card), f"{card:>3}", card.rank, card.suit) == (38, "TD", " TD", "T", "D")
    assert repr(pickle.loads(pickle.dumps(card))) == "TD"


@pytest.mark.parametrize("bad", ["", "1S", "ASS", "S", 52, -1, 1.0, True, None])
def test_an_unknown_card_is_refused(bad):
    with pytest.raises(CasinoError, match="card"):
        Card(bad)


def test_a_move_takes_any_order_and_prints_by_index():
    move = Move.parse("8s TAKES 8h, 5d,3c")
    assert str(move) == "8S takes 3C 5D 8H"
    assert (move.card, move.verb, move.value) == (Card("8S"), Verb.CAPTURE, None)
    assert (
        move
        == Move("8S", "takes", table_cards=["5D", 11, "8H"])
        == pickle.loads(pickle.dumps(move))
    )
    assert Move.parse("3C builds 8 on 5D") != Move.parse("3C builds 5 on 5D")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("8S takes 3C 3C", "3C is named twice"),
        ("8S takes 8S", "8S is named twice"),
        ("8S takes", "names no table card"),
        ("8S trails 3C", "touches no table card"),
        ("8S builds on 3C", "announces a value"),
        ("8S takes 8 on 3C", "only a build"),
        ("8S eats 3C", "cannot read the move"),
        (7, "a Move or its notation"),
    ],
)
def test_an_unreadable_move_is_refused(text, cause):
    with pytest.raises(CasinoError, match=cause):
        Game().play(text)


WORDS = ["AS", "10d", "3♣", "kh", "takes", "trails", "builds", "8", "on", ",", "", "\n", "٣"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=6).map(" ".join))
def test_text_either_round_trips_or_raises_our_error(text):
    with contextlib.suppress(CasinoError):
        move = Move.parse(text)
        assert Move.parse(str(move)) == move
    with contextlib.suppress(CasinoError):
        cards = parse_cards(text)
        assert parse_cards(map(str, cards)) == cards


@pytest.mark.parametrize(
    ("preset", "switches", "cause"),
    [
        ("finish", {}, "unknown preset 'finish': did you mean 'finnish'"),
        ("finnish", {"taget": 5}, "unknown switch 'taget': did you mean 'target'"),
        ("finnish", {"building": True}, "building needs classic values"),
        ("classic", {"teams": True}, "teams need 4 players"),
        ("classic", {"players": 5}, "players must be from 2 to 4"),
        ("classic", {"players": 2.0}, "players must be an integer"),
        ("classic", {"target": 0}, "target must be from 1"),
        ("classic", {"target": None}, "target must be an integer"),
        ("classic", {"free_trail": "false"}, "free_trail must be true or false"),
        ("classic", {"ties": "split"}, "unknown value of ties"),
        ("classic", {"deck": "AS 2S"}, "too short"),
        ("classic", {"hand_values": {"K": 10}}, "both in hand and on the table"),
        ("finnish", {"card_points": [1, 2]}, "52 numbers"),
        ("finnish", {"hand_values": {"A": 17}}, "from 0 to 16"),
    ],
)
def test_bad_rules_are_refused_with_the_reason(preset, switches, cause):
    with pytest.raises(CasinoError, match=cause):
        Rules.preset(preset, **switches)


def test_four_classic_players_form_teams_unless_told_otherwise():
    assert Rules.preset("classic", players=4).sides == 2
    assert Rules.preset("classic", players=4, teams=False).sides == 4
    assert Rules.preset("finnish", players=4).sides == 4


@pytest.mark.parametrize("seed", [*range(30), *FAMILY_SEEDS])
def test_rules_round_trip_through_json(seed):
    rules = Rules.from_dict(random_switches(seed)).replace(card_points={"K": seed % 2})
    again = Rules.from_dict(json.loads(json.dumps(rules.to_dict())))
    assert (again, hash(again)) == (rules, hash(rules))


def test_a_new_game_of_the_family_is_data():
    values = {"J": 2, "Q": 3, "K": 10, "9": 0}  # out of step with the cards' indexes
    rules = Rules.preset("classic", hand_values=values, table_values=values, card_points={"7D": 3})
    game = Game.from_position(rules, ["5S KS 9S", "AS AH AD"], "JH QH 9H 7D")
    assert {str(move) for move in game.legal_moves() if move.table_cards} == {
        "5S takes JH QH", "KS takes 7D QH", "9S takes 9H", "5S builds 10 on JH QH",
    }  # fmt: skip
    check_encodings(game)
    assert str(env_at(game, actions="menu").menu()[0]) == "KS takes 7D QH"
