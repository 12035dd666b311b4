"""The rules and a position in words, and the move that a reply names."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casino_env import CasinoError, Game, IllegalMove, Rules
from casino_env.envs.text import AmbiguousMove, describe_rules, listed_moves, prompt, read_move
from casino_env.rules import PRESETS
from tests.helpers import FAMILY_SEEDS, crowded_game, positions_in_play, reshuffled

VIEW = Game.from_position("classic", ["TD 8S 3C 7H", "8D 2C 9C QC"], "4S 6H 5D AS").view(0)
TAKE, TRAIL, BUILD = "TD takes 4S 6H", "7H trails", "3C builds 8 on 5D"
NUMBER = 1 + list(map(str, listed_moves(VIEW))).index(TRAIL)


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("7h trails.", TRAIL),
        ("I think **7h trails**.", TRAIL),
        ("[7H trails]", TRAIL),
        ("```\n7H trails\n```", TRAIL),
        ('"7H trails"', TRAIL),
        ("10♦ takes 4♠ and 6♥.", TAKE),
        (r"So the answer is $\boxed{\text{TD takes 4S, 6H}}$.", TAKE),
        (r"\[ \boxed{10\diamondsuit \text{ takes } 4\spadesuit, 6\heartsuit} \]", TAKE),
        ("<think>7H trails? No: 3C trails?</think>\nTD takes 4S 6H", TAKE),
        ("7H trails is safe. But points matter.\n\n**Answer:** TD takes 4S 6H", TAKE),
        ("Answer: 7H trails\nWait, that is wrong.\nFinal answer: TD takes 4S 6H", TAKE),
        ("**Answer:**\nTD takes 4S 6H", TAKE),
        ("Either 7H trails or 3C trails.\n<answer>3C builds 8 on 5D</answer>", BUILD),
        ("I could play 7H trails, but it gives nothing. So TD takes 4S and 6H.", TAKE),
        ("7H trails looks dull.\nTD takes 4S 6H", TAKE),
        ("TD takes 4S 6H as it wins two points", TAKE),
        ("I will take the 4S and the 6H with my TD, for the points.", TAKE),
        ("Let me play the ten of diamonds to capture the four of spades and six of hearts", TAKE),
        ("I would not play 7H trails. 3C builds 8 on 5D is better!", BUILD),
        ("Well, 7H takes AS 6H as planned", "7H takes AS 6H"),
        ("Hmm, 7H takes 6H and AS.", "7H takes AS 6H"),
        ("My move is to trail the 7H", TRAIL),
        (f"{NUMBER}", TRAIL),
        (f"Answer: {NUMBER}.", TRAIL),
        (f"{NUMBER}. 7H trails", TRAIL),
        (f"It is close, but I choose move {NUMBER}", TRAIL),
        (rf"\boxed{{{NUMBER}}}", TRAIL),
        (f"My choice is [{NUMBER}] this time", TRAIL),
        ("word " * 100_000 + "\nAnswer: 7H trails", TRAIL),
    ],
    ids=lambda text: text[:40],
)
def test_a_reply_is_read_as_models_write_it(reply, move):
    assert str(read_move(reply, VIEW)) == move


@pytest.mark.parametrize(
    "reply",
    [
        "7H trails or TD takes 4S 6H",
        "7H trails. Then again, TD takes 4S 6H wins points.",
        r"\boxed{7H trails} or \boxed{3C trails}",
        "Answer: 7H trails, or maybe 3C trails",
        "**7H trails** or **3C trails**",
        "Options:\n1. 7H trails\n2. 3C trails",
        "Options:\n- 7H trails\n- 3C trails",
        "1. 7H trails",
        "7H",
    ],
)
def test_it_never_guesses_between_two_moves(reply):
    with pytest.raises(AmbiguousMove, match="could mean") as refused:
        read_move(reply, VIEW)
    assert len(refused.value.moves) > 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "as one move"),
        ("I pass.", "not a card or a verb"),
        ("I would never play 7H trails", "not a card or a verb"),
        ("<think>7H trails, or", "as one move"),
        ("Answer: CARD trails", "not a card or a verb"),
        ("I play 9H trails today.", "9H is not in your hand"),
        ("3C trails is fine.\nAnswer: TD takes 4S 5D", "do not split into groups of 10"),
        ("Answer: 99", r"the moves listed are 1 to \d+"),
        ("Answer: TD takes 4S 4S", "named twice"),
    ],
)
def test_a_reply_without_a_legal_move_is_refused_with_the_reason(reply, cause):
    with pytest.raises(IllegalMove, match=cause):
        read_move(reply, VIEW)


def test_a_number_means_nothing_where_no_move_was_listed():
    with pytest.raises(IllegalMove, match="no moves were listed"):
        read_move("1", VIEW, listed=())
    with pytest.raises(CasinoError, match="a reply is text"):
        read_move(None, VIEW)


PARTS = ["7H", "10♦", "takes", "trails", "4S", "6H", "**", "\n", "Answer:", r"\boxed{", "}", "1."]


@given(st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=9).map(" ".join))
def test_any_reply_gives_a_legal_move_or_an_illegal_one(reply):
    try:
        assert VIEW.is_legal(read_move(reply, VIEW))
    except IllegalMove as error:
        assert str(error)  # noqa: PT017


@pytest.mark.parametrize("seed", [*range(4), *FAMILY_SEEDS])
def test_a_prompt_shows_all_that_the_seat_knows_and_no_hidden_card(seed):
    rng = random.Random(seed)
    for game in positions_in_play(seed, every=5):
        view = game.view(game.to_move)
        text = prompt(view)
        named = set(re.findall(r"\b[2-9ATJQK][SHDC]\b", text))
        known = [view.hand, view.table, *view.piles, *(build.cards for build in view.builds)]
        assert named == {str(card) for cards in known for card in cards}
        assert text == prompt(reshuffled(game, view.seat, rng).view(view.seat))
        for number, written in re.findall(r"^(\d+)\. (.*)", text, re.MULTILINE):
            assert str(read_move(number, view)) == str(read_move(written, view)) == written


def test_the_list_of_moves_is_a_switch_and_says_when_it_is_cut():
    assert f"{NUMBER}. {TRAIL}" in prompt(VIEW)
    assert "cut" not in prompt(VIEW)
    assert not re.search(r"^\d+\. |NUMBER", prompt(VIEW, list_moves=False), re.MULTILINE)
    crowded = prompt(crowded_game("finnish").view(0))
    assert "This list is cut" in crowded
    assert len(crowded) < 5000


def test_a_prompt_gives_the_deals_moves_and_the_values_that_are_not_on_the_cards():
    game = Game.from_position("finnish", ["AS 3C", "TD KH"], "AH 5D")
    game.play("3C trails")
    text = prompt(game.view(1))
    assert "- seat 0: 3C trails" in text
    assert "Your hand: TD (counts 16), KH (counts 13)" in text
    assert "On the table: AH (counts 1), 3C, 5D" in text


def test_the_rules_of_every_preset_read_differently():
    texts = {describe_rules(name) for name in PRESETS}
    assert len(texts) == len(PRESETS)
    assert "Each of the 3 players gets 4 cards" in describe_rules(Rules(players=3))
    assert "The match is one round" in describe_rules("mini")
