import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casino_env import CasinoError, Game
from casino_env.envs.text.typed import moves_meant, moves_on_offer
from tests.helpers import FAMILY_SEEDS, crowded_game, positions_in_play

BUILD = {"cards": "2H 6C", "value": 8, "owner": 1}
VIEW = Game.from_position("classic", ["TD 8S 3C KH", "8D 2C 9C QC"], "4S 6H 5D", [BUILD]).view(0)


@pytest.mark.parametrize(
    "line",
    [
        "TD takes 4S 6H",
        "10d 4s 6h",
        "td,6h,4s",
        "  10♦ TAKES 4♠, 6♥. ",
        "10 ♦\ufe0f take 4 ♠ and 6♡",
        "10d x 4s+6h",
        "take 4s 6h with 10d",
        "td4s6h",
        "\uff11\uff10\uff44 4s 6h",
        "10d takes",
    ],
)
def test_a_capture_is_read_as_players_type_it(line):
    assert list(map(str, moves_meant(line, VIEW))) == ["TD takes 4S 6H"]


@pytest.mark.parametrize(
    ("line", "moves"),
    [
        ("kh", ["KH trails"]),
        ("trail 3c", ["3C trails"]),
        ("8s", ["8S takes 2H 6C", "8S trails"]),
        ("8s 6c", ["8S takes 2H 6C"]),
        ("3c 5d", ["3C builds 8 on 5D"]),
        ("3c build 8 5d 2h", ["3C builds 8 on 2H 5D 6C"]),
        ("build 8 on 5d with 3c", ["3C builds 8 on 5D"]),
        ("3c builds 8", ["3C builds 8 on 2H 5D 6C", "3C builds 8 on 5D"]),
    ],
)
def test_what_is_left_out_is_filled_in(line, moves):
    assert sorted(map(str, moves_meant(line, VIEW))) == moves


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("9h", "9H is not in your hand"),
        ("4s 6h td", "4S is on the table: name the card from your hand first"),
        ("td 4s 5d", "do not split into groups of 10"),
        ("td 4s 4s", "named twice"),
        ("td 9h", "9H is not on the table"),
        ("kh takes", "KH cannot take anything now"),
        ("3c builds 7", "3C cannot build 7 now"),
        ("3c builds on 4s", "must still hold a card of value 7"),
        ("3c builds 11 on 4s", "from 1 to 10"),
        ("td builds on 5d", "these make 15, and a build is at most 10"),
        ("td takes 4 6", "4 needs a suit"),
        ("td trails 4s", "touches no table card"),
        ("td trails takes", "as one move"),
        ("takes", "as one move"),
        ("1d", "'1d' is not a card or a verb"),
        ("td " * 200, "at most 400 characters"),
    ],
)
def test_a_wrong_move_is_explained(line, cause):
    with pytest.raises(CasinoError, match=cause):
        moves_meant(line, VIEW)


@pytest.mark.parametrize("seed", [*range(5), *FAMILY_SEEDS])
def test_the_notation_of_a_legal_move_means_that_move_alone(seed):
    for game in positions_in_play(seed, every=4):
        for move in itertools.islice(game.legal_moves(), 30):
            assert moves_meant(str(move), game.view(game.to_move)) == [move]


WORDS = "td 10♦ 8s 3c 4s 6h 5d 2h kh takes build trail with on x 8 10 0 99 , ♠".split()  # noqa: SIM905


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=6).map(" ".join))
def test_any_line_means_legal_moves_or_raises_our_error(line):
    try:
        moves = moves_meant(line, VIEW)
    except CasinoError as error:
        moves, message = [], str(error)
    assert all(map(VIEW.is_legal, moves)) if moves else message


def test_a_crowded_table_offers_some_moves_and_takes_any():
    view = crowded_game("finnish").view(0)
    moves, are_all = moves_on_offer(view)
    assert ({move.card for move in moves}, are_all) == (set(view.hand), False)
    assert list(map(str, moves_meant("9s 4h 5c", view))) == ["9S takes 4H 5C"]
    assert moves_on_offer(VIEW)[1]
