"""What the pages teach."""

import re

import pytest

from casino_agents.ui.advice import POINTS, Ranking
from casino_agents.ui.replay import Turn
from casino_agents.ui.web.lessons import about, lesson
from casino_env import PRESETS, Game, Rules
from casino_env.render.scene import scene_of


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_has_true_worked_examples_and_one_way_to_name_a_card(preset):
    rules = Rules.preset(preset)
    text = re.sub("<.*?>", "", lesson(rules))
    sums = re.findall(r"(\d+(?: \+ \d+)+) = (\d+)", text)
    assert len(sums) == 1 + rules.building
    assert all(sum(map(int, terms.split("+"))) == int(total) for terms, total in sums)
    assert re.findall(r"\b(?:[2-9AJQKT]|10)[SHDC]\b", text) == []
    assert "This round" in text


def test_the_lobby_tells_all_games_apart():
    assert len({about(preset).partition(". ")[2] for preset in PRESETS} - {""}) == len(PRESETS)


@pytest.mark.parametrize(
    ("preset", "values"),
    [
        ("finnish", {"AS": "14", "2S": "15", "TD": "16", "KH": "13"}),
        ("classic", {}),
        ("royal", {"AS": "1/14", "KH": "13"}),
    ],
)
def test_a_value_is_shown_where_it_is_not_on_the_card(preset, values):
    game = Game.from_position(preset, ["AS 2S TD", "3C 4C 5C"], "AH KH")
    assert {str(card): value for card, value in scene_of(game).values.items()} == values


def test_a_sheet_says_why_a_tied_match_goes_on():
    remarks = {}
    for seed in range(40):
        game = Game(Rules.preset("scopa", target=1), seed)
        while not game.rounds:
            game.play(next(game.legal_moves()))
        remarks[game.is_over] = scene_of(game).sheet.remark
    assert (remarks[True], "total is tied" in remarks[False]) == ("", True)


def test_a_gap_too_small_to_write_is_not_called_one():
    game = Game("mini", 0)
    best, other, *_ = game.legal_moves()
    turn = Turn(1, scene_of(game, coming=other), None, Ranking(POINTS, {best: 1.004, other: 1.0}))
    assert turn.verdict("net") == "net finds it as good as its own choice."
