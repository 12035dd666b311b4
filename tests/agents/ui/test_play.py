import itertools
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from casino_env import Game, Record, Rules, read_records, write_records
from casino_env.rules.words import rulebook
from tests.helpers import ROOT

PLAY = "play greedy --adviser greedy --seed 5 --save m.jsonl"
RESUME = "play --adviser greedy --resume m.jsonl"
SAMPLE = ROOT / "tests/samples/play-v1.jsonl"


def saved(path="m.jsonl"):
    (record,) = read_records(path)
    return record


@pytest.mark.parametrize(
    ("arguments", "agents"),
    [
        ("greedy --rules mini", "human greedy"),
        ("counter --players 3 --seat 2 --switch rounds=1", "counter counter human"),
        ("net random greedy --rules classic --seat 1 --switch rounds=1", "net human random greedy"),
    ],
)
def test_a_match_is_played_to_its_end_with_a_score_sheet(casino, arguments, agents):
    status, out, said = casino(f"play {arguments} --adviser greedy --seed 1", itertools.repeat(1))
    (path,) = Path("runs").iterdir()
    record = saved(path)
    assert (status, said, record.finished, record.agents) == (0, [], True, tuple(agents.split()))
    assert re.search(r"^Total +" + " +".join(map(str, record.scores)) + "$", out, re.MULTILINE)
    assert ("Game over" in out, f"casino replay {path}" in out) == (True, True)


def test_the_default_opponent_plays_and_gives_hints(casino):
    status, out, said = casino("play --seed 0 --save m.jsonl", ["hint", 1])
    assert (status, said, len(saved().moves)) == (0, [], 2)
    assert (saved().agents, saved().assistance) == (("human", "master"), (1, 0))
    assert "> hint\nmaster ranks by expected margin" in out


def test_hidden_cards_are_never_shown(casino):
    _, out, _ = casino(f"{PLAY} --players 4", ["hint", "moves", "table"])
    game = saved().game
    shown = set(re.findall(r"\b(?:T|[2-9AJQK])[SHDC]\b", out.replace("10", "T")))
    assert shown == set(map(str, game.hands[0] + game.table))


def test_a_wrong_move_is_explained_and_asked_again(casino):
    typed = ["", "\x1b[2J", "77", "9" * 5000, "undo", "2d takes 4c", "Jh, JD"]
    status, out, _ = casino(f"{PLAY} --rules classic", typed)
    assert (status, str(saved().moves[0]), "\x1b" in out) == (0, "JH takes JD", False)
    for answer in ("not a card", "listed are 1 to 5", "no move to take back", "groups of 2"):
        assert answer in out


def test_a_card_and_a_hint_list_moves_under_the_same_numbers(casino):
    adviser = "--adviser tests.agents.ui.advisers:Hoarder"
    _, out, _ = casino(f"{PLAY} --rules classic {adviser}", ["jh", "HINT", 3])
    assert re.search(r"Which of these\?\n +1 +JH takes JD +3 +JH trails\n", out)
    assert re.search(r"in points:\n +\+1.00 +1 +JH takes JD\n", out)
    assert str(saved().moves[0]) == "JH trails"


def test_a_crowded_table_lists_a_few_moves_of_every_card(casino):
    _, out, _ = casino(f"{PLAY} --switch table_size=40", ["quit"])
    listed = re.findall(r"\d+  (\w+) (?:takes|trails)", out.replace("10", "T"))
    assert (len(listed) <= 16, "There are more" in out) == (True, True)
    assert set(listed) == set(map(str, saved().game.hands[0]))


def test_undo_goes_back_to_ones_own_move_even_in_the_round_before(casino):
    casino(f"{PLAY} --players 3", [1] * 15)
    before = saved()
    Path("m.jsonl").unlink()
    casino(f"{PLAY} --players 3", [1] * 17 + ["undo", "u"])
    assert (saved().moves, saved().decks) == (before.moves, before.decks)
    assert (before.assistance, saved().assistance) == ((0, 0), (0, 2))


@pytest.mark.parametrize(
    ("ending", "expected"), [(["quit"], 0), ([], 0), ([KeyboardInterrupt()], 130)]
)
def test_a_resumed_match_goes_on_as_if_never_stopped(casino, ending, expected):
    play = "play random --rules classic --switch rounds=2 --adviser greedy --seed 2 --save"
    casino(f"{play} whole.jsonl", itertools.repeat(1))
    status, out, _ = casino(f"{play} m.jsonl", [1] * 5 + ending)
    assert (status, len(saved().moves)) == (expected, 10)
    assert "casino play --resume m.jsonl" in out
    casino(RESUME, itertools.repeat(1))
    assert saved() == saved("whole.jsonl")


def test_the_match_is_on_disk_before_each_prompt(casino):
    lengths = []
    casino(PLAY, [lambda: lengths.append(len(saved().moves)), 1] * 3)
    assert lengths == [0, 2, 4]


def test_the_sample_resumes_even_as_an_editor_saved_it(casino):
    edited = b"\xef\xbb\xbf\r\n" + SAMPLE.read_bytes().replace(b"\n", b"\r\n\r\n")
    Path("m.jsonl").write_bytes(edited)
    status, _, _ = casino(f"{RESUME} --save copy.jsonl", itertools.repeat(1))
    assert (status, Path("m.jsonl").read_bytes()) == (0, edited)
    record = saved("copy.jsonl")
    assert (record.finished, record.moves[:6]) == (True, saved(SAMPLE).moves)


def test_a_saved_match_cannot_make_code_run(casino, tmp_path):
    spec = "os:mkdir:path=made"
    write_records("m.jsonl", [Record(Game(seed=0), ["human", spec])])
    status, _, said = casino(RESUME)
    assert (status, len(said), "would run code" in said[0]) == (2, 1, True)
    assert not (tmp_path / "made").exists()
    assert (casino(f"{RESUME} counter")[0], saved().agents) == (0, ("human", "counter"))


def test_a_saved_match_gets_none_of_the_trust_that_the_command_gives(casino):
    shutil.copy(ROOT / "tests/samples/sb3-model-v1.zip", "model.zip")
    write_records("m.jsonl", [Record(Game(seed=0), ["human", "model.zip"])])
    status, _, said = casino(f"{RESUME} --allow-pickle")
    assert status == 2
    assert "holds pickles" in said[0]
    assert "name the opponents on the command line" in said[0]


def test_the_command_that_resumes_names_the_code_that_a_file_may_not(casino):
    spec = "tests.agents.ui.advisers:Hoarder"
    _, out, _ = casino(PLAY.replace("greedy", spec, 1), [1])
    command = out.splitlines()[-1].split()
    assert command == ["casino", "play", "--resume", "m.jsonl", spec, "--adviser", "greedy"]
    assert casino(command[1:], [1])[0] == 0


def test_the_command_that_reviews_works_for_a_file_that_looks_like_an_option(casino):
    _, out, _ = casino(f"{PLAY} --rules mini --save=-m.jsonl --allow-pickle", itertools.repeat(1))
    command = out.splitlines()[-1].split()
    assert "--allow-pickle" in command
    assert casino(command[1:])[0] == 0


def test_rules_from_a_file_are_told_in_words_and_scored(casino):
    shutil.copy(ROOT / "tests/samples/rules-v1.toml", "house.toml")
    typed = itertools.chain(["rules"], itertools.repeat(1))
    _, out, _ = casino(f"{PLAY} --rules house.toml --switch rounds=1", typed)
    assert "as few cards as it can" in " ".join(out.split())
    assert re.search(r"^Most sevens (?: +\d sevens?: \d points?){2}$", out, re.MULTILINE)


def test_the_rules_are_those_that_a_run_learned(casino):
    pytest.importorskip("torch")
    run = ROOT / "tests/samples/run-nfsp-v1"
    assert casino(["play", run, "--adviser", "greedy", "--save", "m.jsonl"])[0] == 0
    assert saved().rules == Rules.preset("mini")


def test_the_record_hints_and_reviews_name_the_agent_that_really_plays(casino):
    _, out, _ = casino("play pro --adviser pro --rules spade --save m.jsonl", ["hint", 1])
    review = casino("replay m.jsonl --agent pro")[1]
    assert saved().agents == ("human", "net")
    assert "> hint\nnet " in out
    assert "net agrees with" in review
    assert not re.search(r"\bpro\b", out + review)


def test_a_failing_opponent_stops_play_and_keeps_the_match(casino):
    command = PLAY.replace("greedy", "tests.agents.users_agents:Breaks", 1)
    status, out, said = casino(command, itertools.repeat(1))
    assert (status, len(said), len(saved().moves), "--resume" in out) == (2, 1, 17, True)
    assert "failed at move 18, for seat 1: ZeroDivisionError" in said[0]


def test_a_failing_adviser_does_not(casino):
    status, out, _ = casino(f"{PLAY} --adviser tests.agents.ui.advisers:Cheat", ["hint", 1])
    assert (status, "failed at move 1" in out, len(saved().moves)) == (0, True, 2)


def test_a_folder_lost_during_play_loses_no_move(casino):
    def spoil():
        shutil.rmtree("kept")
        Path("kept").touch()

    status, out, said = casino(f"{PLAY} --save kept/m.jsonl", [1, spoil, 1, 1])
    assert (status, out.count("The match is not saved"), len(said)) == (2, 1, 2)
    assert len(Record.from_json(said[0]).moves) == 6


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_an_unsaved_match_outlives_a_signal(casino, name):
    def spoil():
        shutil.rmtree("kept")
        Path("kept").touch()

    def stop():
        signal.raise_signal(getattr(signal, name))

    _, _, said = casino(f"{PLAY} --save kept/m.jsonl", [1, spoil, 1, stop, 1])
    (spare,) = Path(tempfile.gettempdir()).glob("*/match.jsonl")
    assert len(saved(spare).moves) == 4
    assert Record.from_json(said[0]) == saved(spare)
    assert str(spare) in said[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nobody", "unknown agent"),
        ("human", "only one person plays"),
        ("greedy --adviser nobody", "unknown agent"),
        ("greedy --rules poker", "unknown preset"),
        ("greedy --seat 2", "seat must be from 0 to 1"),
        ("greedy --seed -1", "seed must be at least 0"),
        ("greedy random --players 4", "one opponent for all seats, or 3, not 2"),
        ("greedy greedy greedy greedy", "players must be from 2 to 4"),
        ("greedy --save match", "already exists"),
        ("greedy --save match/m.jsonl", "cannot write"),
        ("greedy --save .", "not a regular file"),
        ("--resume missing", "No such file"),
        ("--resume empty", "is empty"),
        ("--resume cut", "cut off"),
        ("--resume picture", "not UTF-8 text"),
        ("--resume .", "Is a directory"),
        ("--resume others", "not saved by casino play"),
        ("--resume twice", "not saved by casino play"),
        ("--resume over", "is over"),
        ("--resume match --save cut", "already exists"),
        ("--resume match --seed 1", "keeps its rules"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(casino, tmp_path, arguments, cause):
    match, game = SAMPLE.read_bytes(), Game("mini", seed=0)
    while not game.is_over:
        game.play(next(game.legal_moves()))
    files = {
        "match": match,
        "empty": b"",
        "cut": match[:200],
        "picture": (ROOT / "docs/table.png").read_bytes(),
        "others": match.replace(b"human", b"greedy"),
        "twice": 2 * match,
        "over": Record(game, ["human", "greedy"]).to_json().encode(),
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    status, out, said = casino(f"play --adviser greedy {arguments}")
    assert (status, out, len(said)) == (2, "", 1)
    assert cause in said[0]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("columns", [20, 45])
def test_all_output_fits_a_narrow_terminal(casino, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    typed = itertools.chain(["help", "rules", "hint", "moves", "oops"], itertools.repeat(1))
    _, out, _ = casino(f"{PLAY} --rules classic --players 4 --switch rounds=1", typed)
    *lines, command = out.splitlines()  # a command to copy is never broken
    assert (max(map(len, lines)), command.split()[:2]) == (columns, ["casino", "replay"])


@pytest.mark.parametrize(
    ("rules", "stated", "absent"),
    [
        (Rules(), "an ace counts 14, 2S counts 15, TD counts 16.", "build"),
        (Rules(), "None counts once a total is above 10.", "for taking the leftovers"),
        (Rules.preset("classic"), "An owner may not trail", "Played from the hand"),
        (Rules.preset("standard", build_duty=False), "takes one card of its own", "An owner"),
        (Rules(free_trail=False, sweep_points=0), "You must capture if you can.", "clears"),
        (Rules.preset("mini"), "The deck is AS 3H 3C 4S 4H 7S.", "TD"),
    ],
)
def test_the_rules_follow_the_switches(rules, stated, absent):
    text = " ".join(paragraph for _, paragraph in rulebook(rules))
    assert (stated in text, absent in text) == (True, False)
