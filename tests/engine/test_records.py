"""Records: what is written comes back the same, and a bad file is refused with its cause."""

import gzip
import io
import json
import random
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casino_env import CasinoError, Game, Rules
from casino_env.records import MAX_LINE, Record, read_records, write_records
from casino_env.support.reading import MAX_NESTING
from tests.helpers import FAMILY_SEEDS, ROOT, lively_move, random_switches

SAMPLE = ROOT / "tests" / "samples" / "records-v1.jsonl"
TEXT = SAMPLE.read_text()
LINES = TEXT.splitlines()
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def played(seed, moves):
    rules, rng = Rules.from_dict(random_switches(seed)), random.Random(seed)
    game = Game(rules, seed, leader=seed % rules.players)
    for _ in range(moves):
        if not game.is_over:
            game.play(lively_move(game, rng))
    return game


def facts(game):
    public = game.history, game.movers, game.rounds, game.scores, game.is_over, game.winner
    return *public, game.rules, game.decks, game.hands, game.table, game.builds, game.deck


def refusal(tmp_path, content):
    path = tmp_path / "games.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(CasinoError) as error:
        list(read_records(path))
    assert str(error.value).startswith(str(path))
    assert len(str(error.value).splitlines()) == 1
    assert len(str(error.value)) < len(str(path)) + 600
    return str(error.value)


def test_the_stored_sample_is_read_and_written_the_same(tmp_path):
    records = list(read_records(SAMPLE))
    assert [record.scores for record in records] == [(4, 17), (11, 1), (0, 0, 0)]
    assert [record.winner for record in records] == [1, 0, None]
    assert [record.finished for record in records] == [True, True, False]
    assert [record.leader for record in records] == [0, 3, 1]
    assert (records[0].agents, records[2].agents) == (("Aino", "Väinö"), None)
    assert write_records(tmp_path / "copy.jsonl", records) == 3
    assert (tmp_path / "copy.jsonl").read_text() == TEXT


@pytest.mark.parametrize("moves", [0, 7, 48, 130])
def test_games_under_any_rules_come_back_the_same(tmp_path, moves):
    games = [played(seed, moves) for seed in [*range(15), *FAMILY_SEEDS]]
    write_records(tmp_path / "games.jsonl", games)
    for game, record in zip(games, read_records(tmp_path / "games.jsonl"), strict=True):
        assert facts(record.game) == facts(game)
        again = record.start()
        for move in record.moves:
            again.play(move)
        assert facts(again) == facts(game)


def test_a_record_does_not_change_with_a_game():
    game = Game(seed=0)
    line = (record := Record.from_game(game)).to_json()
    for each in (game, record.game):
        each.play(next(each.legal_moves()))
    assert record.to_json() == line
    assert record == Record.from_json(line) != Record.from_game(game)


def test_a_game_from_a_position_cannot_be_recorded():
    with pytest.raises(CasinoError, match="began from a position"):
        Record.from_game(Game.from_position("finnish", ["8S", "KD"]))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\n \t\n\n").encode(),
        TEXT.rstrip().encode(),
        b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
        TEXT.replace("\\u00e4", "ä").replace("TD", "10♦").replace("takes", "Take").encode(),
        TEXT.replace('"leader"', '"note": "' + "[" * 40 + '\\"", "leader"').encode(),
    ],
    ids=["bom", "utf-16", "crlf", "blank", "no-end", "joined", "typed", "extra-field"],
)
def test_a_file_saved_another_way_reads_the_same(tmp_path, content):
    (tmp_path / "games.jsonl").write_bytes(content)
    assert [record.to_json() for record in read_records(tmp_path / "games.jsonl")] == LINES


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2,"x":0', "format version 2, .* upgrade"),
        ('"version":1', '"version":true', "version must be an integer"),
        ('"version":1', '"version":' + "9" * 5000, "too many digits"),
        ("casino-record", "casino-policy", "not a game record"),
        ('"leader":3', '"leader":0', r"the moves give \[1, 11\]"),
        ('"leader":3', '"leader":4', "leader must be from 0 to 3"),
        ('"leader":3,', "", "lacks the field 'leader'"),
        ('"leader":3', '"leader":3,"leader":3', "given twice"),
        ('"leader":3', '"leader" 3', "bad JSON at column"),
        ('"classic"', '"clasic"', "did you mean 'classic'"),
        ('"rounds":1', '"rounds":true', "rounds must be an integer"),
        ('"rounds":1', '"rounds":2', "round 2 has no deck"),
        ('"decks":["6S 2H', '"decks":["2H', "deck 1 lacks 6S"),
        ('"decks":["6S 2H', '"decks":["2H 2H', "deck 1: 2H is named twice"),
        ("KD takes KH", "KD takes QS", "move 7, by seat 1: KD"),
        ("KD takes KH", "KD takes KH KH", "move 7: KH is named twice"),
        ("KD takes KH", "KD eats KH", "move 7: cannot read the move"),
        ("5D builds 9", "5D builds 25", "move 4: .* from 1 to 10"),
        ('"3S trails"]', '"3S trails","3S trails"]', "move 49: the match is already over"),
        (',"3S trails"]', "]", "finished true, but the moves give false"),
        ("[11,1]", "[11,2]", r"scores \[11, 2\], but the moves give \[11, 1\]"),
        ('"winner":0', '"winner":null', "winner null, but the moves give 0"),
        ('["a","b","a","b"]', '["a","b"]', "agents must have 4 entries"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, old, new, cause):
    assert old in LINES[1]
    message = refusal(tmp_path, f"{LINES[0]}\n\n{LINES[1].replace(old, new)}\n")
    assert re.search(f", line 3: .*{cause}", message)


def test_a_deck_that_no_round_used_is_refused():
    fields = json.loads(LINES[2])
    with pytest.raises(CasinoError, match="2 decks, but the moves end in round 1"):
        Record.from_json(json.dumps(fields | {"decks": fields["decks"] * 2}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\ufeff\r\n\n", "is empty"),
        (TEXT.encode("utf-16")[:-1], "damaged or cut off"),
        (gzip.compress(TEXT.encode(), mtime=0), "line 1: this is not UTF-8 text"),
        ("deal,margin\n0,1\n", "line 1: a record is a JSON object"),
        (json.dumps(json.loads(LINES[0]), indent=1), "line 1: .*not all on one line"),
        ('{"a":' * 100_000, f"line 1: .*nested more than {MAX_NESTING} deep"),
        ('{"a":' + "[" * MAX_NESTING + "]" * MAX_NESTING + "}", "line 1: .*nested more than"),
    ],
    ids=["empty", "blank", "utf-16", "gzip", "csv", "indented", "deep", "just-too-deep"],
)
def test_a_file_of_another_kind_gets_one_clear_error(tmp_path, content, cause):
    assert re.search(cause, refusal(tmp_path, content))


def test_a_line_cut_anywhere_is_called_cut_off():
    for end in range(1, len(LINES[2])):
        with pytest.raises(CasinoError, match="cut off"):
            Record.from_json(LINES[2][:end])


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "absent.jsonl", tmp_path):
        with pytest.raises(CasinoError, match="cannot read"):
            next(read_records(path))


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_endless_line_is_refused_without_reading_it_all(tmp_path):
    with (tmp_path / "endless").open("wb") as file:
        file.truncate(8 * MAX_LINE)

    def read():
        with pytest.raises(CasinoError, match="line 1: a record is at most"):
            next(read_records(tmp_path / "endless"))

    assert peak_memory(read) < 4 * MAX_LINE


def test_reading_holds_one_record_at_a_time(tmp_path):
    list(read_records(SAMPLE))
    (path := tmp_path / "long.jsonl").write_text(TEXT * 200)
    allowed = path.stat().st_size / 4 + 2 * io.DEFAULT_BUFFER_SIZE
    assert peak_memory(lambda: sum(1 for _ in read_records(path))) < allowed


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "games.jsonl").write_text(TEXT)
    for games in ([], [Game(seed=0), "text"], 7):
        with pytest.raises(CasinoError):
            write_records(path, games)
    assert path.read_text() == TEXT
    assert list(tmp_path.iterdir()) == [path]


def assert_round_trips(record):
    again = Record.from_json(record.to_json())
    assert (facts(again.game), again.agents) == (facts(record.game), record.agents)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 60)
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["AS", "K", "mini", "6H trails", "8C builds 0 on 2S", "JD takes ", "AS 2S"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("AK2S"), inner, max_size=2),
    max_leaves=5,
)
PLACES = [
    *((name,) for name in json.loads(LINES[0])),
    *(("rules", name) for name in ("preset", *vars(Rules()))),
    *(("result", name) for name in ("finished", "scores", "winner")),
    *(("moves", index) for index in range(5)),
    ("decks", 0),
]


@SEEDED
@given(st.sampled_from(LINES), st.sampled_from(PLACES), VALUES)
def test_any_value_in_any_field_round_trips_or_is_refused(line, place, value):
    fields = json.loads(line)
    (fields if len(place) == 1 else fields[place[0]])[place[-1]] = value
    try:
        record = Record.from_json(json.dumps(fields))
    except CasinoError:
        return
    assert_round_trips(record)


@SEEDED
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.binary(max_size=4))
def test_any_damage_to_a_file_round_trips_or_is_refused(tmp_path_factory, start, lost, added):
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_bytes(TEXT[:start].encode() + added + TEXT[start + lost :].encode())
    try:
        records = list(read_records(path))
    except CasinoError:
        return
    assert [record.scores for record in records] == [(4, 17), (11, 1), (0, 0, 0)]
    for record in records:
        assert_round_trips(record)
