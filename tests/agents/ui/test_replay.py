import csv
import re
from pathlib import Path

import pytest
from PIL import Image

from casino_agents.ui.advice import Adviser
from casino_agents.ui.replay import Replay
from casino_env import Game, Record, read_records, write_records
from tests.helpers import ROOT

HOARDER = "tests.agents.ui.advisers:Hoarder"
RECORDS = ROOT / "tests/samples/records-v1.jsonl"


@pytest.fixture
def games(casino):
    Path("games.jsonl").write_bytes(RECORDS.read_bytes())
    return list(read_records("games.jsonl"))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_in_a_pipe_every_move_and_score_sheet_is_listed(casino, games):
    status, out, said = casino("replay games.jsonl")
    assert (status, said, "the first of 3 games" in out) == (0, [], True)
    assert out.count("This round") == len(games[0].game.rounds)
    for number, move in enumerate(games[0].moves, 1):
        assert f"{number:>4}  " in out
        assert f": {str(move).replace('T', '10')}" in out


def test_one_move_shows_all_hands_or_what_a_seat_saw(casino, games):
    hands = [[str(card).replace("T", "10") for card in hand] for hand in games[1].start().hands]
    _, out, _ = casino("replay games.jsonl --game 2 --move 1")
    assert all(card in out for hand in hands for card in hand)
    _, out, _ = casino(f"replay games.jsonl --game 2 --move 1 --seat 1 --agent {HOARDER}")
    # Seat 3 leads, and the card that it plays is no secret.
    assert [sum(card in out for card in hand) for hand in hands] == [0, 4, 0, 1]


def test_the_mistakes_are_each_seats_largest_gaps(games):
    replay, game, gaps = Replay(games[0]), games[0].start(), ([], [])
    replay.review(Adviser(HOARDER), lambda *_: None)
    for move in games[0].moves:
        most = max(len(legal.table_cards) for legal in game.legal_moves())
        gaps[game.to_move].append(most - len(move.table_cards))
        game.play(move)
    for seat, own in enumerate(gaps):
        expected = [gap for gap in sorted(own, reverse=True)[:3] if gap]
        assert [turn.gap for turn in replay.mistakes if turn.seat == seat] == expected
        assert f"add up to {sum(own):.2f} points" in list(replay.findings())[seat]
    assert replay.mistakes


def test_an_agent_that_reviews_its_own_game_finds_no_mistake(casino):
    casino("eval net net --rounds 2 --workers 1 --record own.jsonl")
    status, out, _ = casino("replay own.jsonl --agent net")
    assert (status, out.count("agrees with 24 of 24 moves"), "Mistake" in out) == (0, 2, False)


def test_the_csv_is_that_of_the_sample(casino, games):
    status, _, _ = casino(f"replay games.jsonl --game 2 --agent {HOARDER}:prunes=true --csv m.csv")
    assert (status, rows_of("m.csv")) == (0, rows_of(ROOT / "tests/samples/replay-v1.csv"))
    assert [row["move"] for row in rows_of("m.csv")] == list(map(str, games[1].moves))


def test_names_stay_text_in_the_terminal_and_the_csv(casino, games):
    names = ["=cmd()\x1b[2J\ud800", "[red]:smile:\n" + "x" * 100_000]
    write_records("named.jsonl", [Record(games[0].game, names)])
    for arguments in ("", "--move 3", "--csv m.csv --png m.png --html m.html --agent greedy"):
        status, out, _ = casino(f"replay named.jsonl {arguments}")
        assert (status, "\x1b" in out, "[red]:smil" in out) == (0, False, True)
    assert rows_of("m.csv")[0]["name"] == "'=cmd()\\x1b[2J\\ud800"


def test_a_game_without_moves_or_names_is_shown_too(casino):
    write_records("new.jsonl", [Game(seed=0)])
    status, out, _ = casino("replay new.jsonl --agent net")
    assert (status, "Seat 0 against Seat 1" in out, "Unfinished" in out) == (0, True, True)
    assert casino("replay new.jsonl --html a/m.html --csv m.csv --png m.png")[0] == 0
    assert (rows_of("m.csv"), Image.open("m.png").size) == ([], (960, 640))


def test_a_file_as_an_editor_saved_it_gives_the_same_replay(casino, games):
    Path("edited").write_bytes(b"\xef\xbb\xbf" + RECORDS.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert casino("replay edited --game 3") == casino("replay games.jsonl --game 3")


def test_games_before_a_damaged_line_still_open(casino, games):
    Path("cut").write_bytes(RECORDS.read_bytes()[:-50])
    assert casino("replay cut --game 2") == casino("replay games.jsonl --game 2")


def test_a_game_beyond_the_limit_is_refused(casino, games, monkeypatch):
    monkeypatch.setattr("casino_agents.ui.replay.MAX_MOVES", 40)
    status, _, said = casino("replay games.jsonl")
    assert (status, "at most 40 moves" in said[0]) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing", "No such file"),
        ("empty", "is empty"),
        ("cut", "line 3: the record is cut off"),
        ("table", "a record is a JSON object"),
        (".", "Is a directory"),
        ("games --game 4", "holds 3 games"),
        ("games --game 0", "--game must be at least 1"),
        ("games --move 999", "--move must be from 1 to"),
        ("games --seat 2", "seat must be from 0 to 1"),
        ("games --agent nobody --html m.html", "unknown agent"),
        ("games --agent tests.agents.ui.advisers:Cheat --html table", "failed at move 1"),
        ("games --csv m.csv --png empty/m.png", "cannot write"),
        ("games --html .", "not a regular file"),
        ("games --html ./games", "the record itself"),
        ("games --html other.jsonl", "is for records"),
        ("games --html m --csv m", "two outputs"),
        ("games --seed 3", "chance of --agent"),
        ("games --move 2 --csv m.csv", "leave out --move"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(casino, tmp_path, arguments, cause):
    records = RECORDS.read_bytes()
    files = {"games": records, "empty": b"", "cut": records[:-50], "table": b"a,b\n1,2\n"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    status, out, said = casino(f"replay {arguments}")
    assert (status, out, len(said)) == (2, "", 1)
    assert cause in said[0]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_a_networks_gaps_are_called_disagreements(casino, games):
    said = casino("replay games.jsonl --agent net")[1]
    casino("replay games.jsonl --agent net --html page.html")
    shown = re.sub(r"(?s)<(style|script).*?</\1>|<.*?>", " ", Path("page.html").read_text("utf-8"))
    for text in (said.lower(), shown.lower()):
        assert "largest disagreements" in text
        assert not re.search("mistake|costl", text)
