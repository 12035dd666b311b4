import json
from pathlib import Path

import numpy as np
import pytest

from casino_agents import evaluate
from casino_agents.evaluation import luck_of
from casino_env import CasinoError, Game, Record, Rules, read_records, write_records
from casino_env.records import Assistance
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"


def played(seed, names, assistance=None, moves=None, rules="mini"):
    game = Game(rules, seed)
    while not game.is_over and len(game.history) != moves:
        game.play(next(game.legal_moves()))
    return Record(game, names, assistance)


def players(casino, arguments):
    status, out, said = casino(f"stats {arguments} --json")
    assert (status, said) == (0, [])
    return {row["name"]: row for game in json.loads(out)["games"] for row in game["players"]}


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3), Rules.preset("scopone")], ids=str)
def test_an_evaluations_records_give_its_margin_and_interval(casino, rules):
    result = evaluate("counter", "random", rules, matches=4, record="g.jsonl", workers=1)
    row = players(casino, "g.jsonl")["counter"]
    assert row["margin"] == pytest.approx(result.margin._asdict())
    assert (row["games"], row["deals"], row["help_unknown"]) == (4 * rules.sides, 4, 0)
    assert (row["corrected_margin"] is None) == (rules != Rules())


def test_each_seats_luck_is_taken_from_its_own_margin(casino):
    rules = Rules(rounds=1)
    records = [played(seed, ["a", "b"][:: (-1) ** seed], rules=rules) for seed in range(3)]
    write_records("g.jsonl", records)
    of_seat_0 = np.array([r.scores[0] - r.scores[1] - sum(luck_of(r)) for r in records])
    rows = players(casino, "g.jsonl")
    assert rows["a"]["corrected_margin"]["mean"] == pytest.approx(np.mean(of_seat_0 * [1, -1, 1]))
    assert rows["b"]["corrected_margin"]["low"] == pytest.approx(
        -rows["a"]["corrected_margin"]["high"]
    )


def test_help_is_counted_and_can_be_left_out(casino):
    helps = Assistance(), Assistance(3, 0), Assistance(1, 2), None
    games = [played(seed, ["human", "net"], each) for seed, each in enumerate(helps)]
    write_records("a.jsonl", games[:2])
    write_records("b.jsonl", [*games[2:], played(9, ["=x\x1b", "human"], Assistance(), moves=1)])
    rows = players(casino, "a.jsonl b.jsonl")
    counts = ("games", "unfinished", "with_hints", "with_undo", "help_unknown")
    assert [rows["human"][name] for name in counts] == [5, 1, 2, 1, 1]
    assert [each["games"] for each in rows["human"]["against"]] == [1, 4]
    assert (rows["=x\x1b"]["margin"], rows["net"]["rounds"]) == (None, 3)
    alone = players(casino, "a.jsonl b.jsonl --unaided")["net"]
    assert alone["margin"] == {"mean": np.diff(games[0].scores)[0], "low": None, "high": None}
    _, out, _ = casino("stats a.jsonl b.jsonl")
    assert all(words in out for words in ("  v net", "=x\\x1b", "do not say", "unfinished"))


def test_a_game_that_two_files_hold_counts_once(casino):
    write_records("begun.jsonl", [played(1, ["human", "net"], moves=2)])
    write_records("whole.jsonl", [played(1, ["human", "net"])])
    assert players(casino, "whole.jsonl begun.jsonl whole.jsonl") == players(casino, "whole.jsonl")
    assert "Left out 2 records" in casino("stats whole.jsonl begun.jsonl whole.jsonl")[1]


def test_games_that_were_played_twice_count_twice_and_a_copied_file_once(casino):
    records = [played(seed, ["a", "b"]) for seed in (1, 1, 1, 2, 3, 1, 4)]
    write_records("first.jsonl", records[:5])
    write_records("copy.jsonl", records[:5])
    write_records("part.jsonl", records[2:4])
    write_records("second.jsonl", records[5:])
    row = players(casino, "part.jsonl first.jsonl copy.jsonl second.jsonl first.jsonl")["a"]
    margins = [record.scores[0] - record.scores[1] for record in records]
    assert (row["games"], row["rounds"], row["deals"]) == (7, 7, 4)
    assert row["margin"]["mean"] == pytest.approx(np.mean(margins))


def test_with_a_full_deck_a_game_that_two_files_share_counts_once(casino):
    a, b, c = (played(seed, ["a", "b"], rules=Rules(rounds=1)) for seed in range(3))
    write_records("first.jsonl", [a, b])
    write_records("second.jsonl", [c, a])
    assert players(casino, "first.jsonl second.jsonl")["a"]["games"] == 3


def test_a_match_that_went_on_against_another_opponent_counts_once(casino):
    write_records("begun.jsonl", [played(1, ["human", "net"], moves=2)])
    write_records("whole.jsonl", [played(1, ["human", "greedy"])])
    assert players(casino, "begun.jsonl whole.jsonl")["human"]["games"] == 1


def test_games_with_undo_are_in_no_margin_unless_asked_for(casino):
    fair = [played(seed, ["human", "net"], Assistance()) for seed in range(3)]
    undone = [played(seed, ["human", "net"], Assistance(0, 1)) for seed in range(3, 8)]
    write_records("fair.jsonl", fair)
    write_records("undone.jsonl", undone)
    both = "fair.jsonl undone.jsonl"
    for name, row in players(casino, both).items():
        assert row["margin"] == players(casino, "fair.jsonl")[name]["margin"]
        assert (row["games"], row["rounds"], row["with_undo"]) == (8, 3, 5)
    assert "Games with undo are left out" in casino(f"stats {both}")[1]
    assert players(casino, f"{both} --with-undo")["human"]["rounds"] == 8
    assert "give only one" in casino(f"stats {both} --with-undo --unaided")[2][0]


def test_a_bad_file_is_named_and_nothing_is_printed(casino):
    Path("bad.jsonl").write_text("seat,score")
    status, out, said = casino(["stats", SAMPLES / "play-v1.jsonl", "bad.jsonl"])
    assert (status, out, "bad.jsonl, line 1" in said[0]) == (2, "", True)


def test_the_stored_figures_follow_from_the_stored_games(casino):
    files = [SAMPLES / name for name in ("play-v1.jsonl", "play-assisted-v1.jsonl")]
    stored = json.loads((SAMPLES / "stats-v1.json").read_text())
    found = json.loads(casino(["stats", *files, "--json", "--with-undo"])[1])
    for report in (stored, found):  # luck is measured by another function now
        for player in (player for game in report["games"] for player in game["players"]):
            for figures in (player, *player["against"]):
                del figures["corrected_margin"]
    assert found == stored | {"undo_in_margins": True}
    assert [next(read_records(file)).assistance for file in files] == [None, (1, 1)]


@pytest.mark.parametrize("assistance", [3, {"hints": 1}, {"hints": -1, "undos": 0}])
def test_counts_of_help_that_make_no_sense_are_refused(assistance):
    fields = json.loads(played(0, None).to_json()) | {"assistance": assistance}
    with pytest.raises(CasinoError, match=r"assistance|hints"):
        Record.from_json(json.dumps(fields))
