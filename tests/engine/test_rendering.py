import io
import random
import re
import sys
import types
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from PIL import Image
from rich.console import Console

import casino_env
from casino_env import CasinoError, Game, Rules
from casino_env.cards import DECK
from casino_env.render import art
from casino_env.render.picture import HEIGHT, WIDTH, picture
from casino_env.render.scene import scene_of
from casino_env.render.shapes import Label, Stamp, text_width
from casino_env.render.svg import SvgWriter
from casino_env.render.terminal import Screen
from tests.helpers import crowded_game, lively_move, positions_in_play, reshuffled


def built_game():
    builds = [
        {"cards": "3H 5C 8D", "value": 8, "owner": 1},
        {"cards": "2H 4C", "value": 6, "owner": 0},
    ]
    hands, piles = ["6S TD", "8S KH"], ["AS 2S 9H", "QC QD"]
    return Game.from_position(
        "classic", hands, "4D 6H", builds, piles=piles, sweeps=[0, 2], scores=[13, 17]
    )


def awkward_games():
    yield from map(crowded_game, ("finnish", "classic"))
    yield built_game()
    yield Game(Rules.preset("classic", players=4, teams=False, hand_size=12), seed=0)
    yield Game(Rules.preset("finnish", table_size=50), seed=0)
    pairs = [DECK[card : card + 2] for card in range(0, 40, 2)]
    builds = [{"cards": pair, "value": pair[0] // 4 + 1, "owner": 0} for pair in pairs]
    yield Game.from_position(Rules.preset("classic", build_duty=False), ["KS", "KH"], "JS", builds)
    for seed in range(6):
        yield from positions_in_play(seed, every=12)


def in_terminal(position, width=80, encoding="utf-8", **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    screen = Screen(Console(file=file, width=width, height=200, **options))
    screen.show(screen.scene(scene_of(position)))
    file.seek(0)
    return file.read()


def words_of(drawing):
    return [shape.text for shape in drawing.shapes if isinstance(shape, Label)]


def cards_on_felt(drawing):
    stamps = (s for s in drawing.shapes if isinstance(s, Stamp) and s.x < 712)
    return [(s.drawing.name.partition("-")[2], s) for s in stamps if s.drawing is not art.back()]


def test_text_gives_the_whole_position():
    game = built_game()
    game.play("TD takes 4D 6H")
    assert game.view(1).render("ansi").splitlines() == [
        "Round 1, 0 cards in the deck, to 21",
        "Table    -",
        "Build    2H 4C (6, seat 0)",
        "Build    3H 5C 8D (multiple 8, seat 1)",
        "Seat 0   ??",
        "Seat 1   8S KH  <- to move",
        "Side 0   total 13; cards 6, spades 2, card points 4, sweeps 0",
        "Side 1   total 17; cards 2, spades 0, card points 0, sweeps 2",
        "Notes    Final deal. Last capture: Seat 0",
        "Last     seat 0: TD takes 4D 6H",
    ]


def test_a_picture_shows_builds_with_value_and_owner_and_the_standing():
    words = words_of(picture(scene_of(built_game())))
    assert {"8 ×2 · Seat 1", "6 · Seat 0", "13", "17", "2 sweeps", "3 cards, 2 spades"} < set(words)


def test_a_sweep_is_announced_but_leftovers_are_not_one():
    game = Game.from_position("finnish", ["8S 2C", "KD 4H"], "3H 5D")
    game.play("8S takes 3H 5D")
    assert "Sweep!" in words_of(picture(scene_of(game)))
    for move in ("KD trails", "2C trails", "4H trails"):
        game.play(move)
    assert not scene_of(game).last.is_sweep


def test_a_score_sheet_comes_exactly_when_a_round_ends():
    game, rng = Game(Rules.preset("classic", players=3, rounds=2), seed=1), random.Random(0)
    while not game.is_over:
        finished = len(game.rounds)
        game.play(lively_move(game, rng))
        sheet = scene_of(game.view(1)).sheet
        assert (sheet is not None) == (len(game.rounds) > finished)
    assert sheet.rows[-2:] == (
        ("This round", *map(str, game.rounds[-1].points)),
        ("Total", *map(str, game.scores)),
    )


def test_every_card_is_in_the_picture_once_with_its_index_in_sight():
    for game in awkward_games():
        placed = cards_on_felt(picture(scene_of(game)))
        cards = [*game.table, *sum(game.hands, ()), *(c for b in game.builds for c in b.cards)]
        assert sorted(name for name, _ in placed) == sorted(map(str, cards))
        for index, (_, card) in enumerate(placed):
            width, height = 100 * card.scale, 140 * card.scale
            assert width >= 24  # twenty builds at once; the rank is then 10 pixels high
            assert 14 <= card.x <= 698 - width
            assert 14 <= card.y <= HEIGHT - 14 - height
            for _, later in placed[index + 1 :]:
                is_clear = not -140 * later.scale < later.y - card.y < height
                assert is_clear or later.x - card.x >= 0.25 * width


def test_forty_cards_stay_large_enough_to_read():
    placed = cards_on_felt(picture(scene_of(crowded_game("finnish"))))
    assert min(100 * card.scale for _, card in placed) >= 44


def test_long_names_stay_within_the_picture():
    game = Game(Rules.preset("classic", players=4), seed=0)
    for shape in picture(scene_of(game, ["W" * 60] * 4)).shapes:
        if isinstance(shape, Label):
            width = text_width(shape.text, shape.size, shape.bold)
            left = shape.x - width * {"start": 0, "middle": 0.5, "end": 1}[shape.anchor]
            assert 0 <= left <= WIDTH - width


@pytest.mark.parametrize(("rank", "pips"), list(zip("A23456789T", range(1, 11), strict=True)))
def test_a_card_has_as_many_pips_as_its_rank(rank, pips):
    stamps = [s for s in art.face(casino_env.Card(rank + "H")).shapes if isinstance(s, Stamp)]
    assert sum(stamp.drawing.name.startswith("suit-H") for stamp in stamps) == pips


def test_no_output_of_a_view_depends_on_hidden_cards():
    game = Game(Rules.preset("classic", players=4), seed=3)
    other = reshuffled(game, 2, random.Random(0))
    for show in (str, in_terminal, lambda position: position.render("rgb_array").tobytes()):
        assert show(game.view(2)) == show(other.view(2))
        assert show(game) != show(other)


@pytest.mark.parametrize("width", [12, 30, 55, 80])
def test_a_terminal_of_any_width_and_only_ascii_shows_every_card(width):
    for game in awkward_games():
        text = in_terminal(game, width, "ascii")
        assert max(map(len, text.splitlines())) <= width
        cards = [*game.table, *sum(game.hands, ()), *(c for b in game.builds for c in b.cards)]
        shown = re.findall(r"\b(?:10|[2-9AJQK])[SHDC]\b", text)
        assert sorted(shown) == sorted(str(card).replace("T", "10") for card in cards)


def test_no_color_draws_borders_in_place_of_colours(monkeypatch):
    options = {"force_terminal": True, "color_system": "256"}
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "48;5;231" in in_terminal(built_game(), **options)
    monkeypatch.setenv("NO_COLOR", "1")
    text = in_terminal(built_game(), **options)
    assert set(re.findall(r"\x1b\[([\d;]*)m", text)) == {"0", "1"}
    assert re.search(r"[│|]10[♦D][│|]", text)


def test_svg_defines_all_that_it_uses_and_keeps_names_as_text():
    writer, name = SvgWriter(), "<a>&\"'"
    writer.define("whole", {"inline": picture(scene_of(built_game().view(0), [name, "b"]))})
    root = ElementTree.fromstring(writer.definitions())
    used = {use.get("href")[1:] for use in root.iter("use")}
    assert used | {"whole"} == {group.get("id") for group in root.find("defs")}
    assert name in [text.text for text in root.iter("text")]


def test_a_notebook_is_shown_the_picture(monkeypatch, capsys):
    game, shown = built_game(), []
    stored = np.array(Image.open(io.BytesIO(game._repr_png_())).convert("RGB"), float)
    assert np.abs(stored - game.render("rgb_array")).mean() < 3
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=shown.append))
    assert (game.render(), shown, capsys.readouterr().out) == (None, [game], "")


@pytest.mark.parametrize(
    ("make", "default"),
    [
        (casino_env.env, "all"),
        (casino_env.CasinoEnv, "own"),
        (casino_env.CasinoVectorEnv, "own"),
    ],
)
def test_an_environment_shows_all_hands_or_one(make, default):
    for arguments in ({}, {"render_hands": "all"}, {"render_hands": "own"}):
        env = make(render_mode="ansi", **arguments)
        env.reset(seed=0)
        assert ("??" in str(env.render())) == (arguments.get("render_hands", default) == "own")
    with pytest.raises(CasinoError, match="unknown render_hands"):
        make(render_hands="mine")


def test_an_unknown_mode_is_refused():
    with pytest.raises(CasinoError, match="unknown render mode 'rgb'"):
        built_game().render("rgb")


def test_record_video_writes_a_frame_for_each_step(tmp_path):
    from moviepy.video.io.VideoFileClip import VideoFileClip

    env = gymnasium.make("casino_env/Finnish-v0", rules="mini", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    _, info = env.reset(seed=0)
    frames, ended = [env.unwrapped.render()], False
    while not ended:
        _, _, ended, _, info = env.step(info["action_mask"].argmax())
        frames.append(env.unwrapped.render())
    env.close()
    with VideoFileClip(str(next(tmp_path.glob("videos/*.mp4")))) as video:
        assert video.duration == pytest.approx(len(frames) / 2)
        assert np.abs(video.get_frame(0.0).astype(float) - frames[0]).mean() < 5
