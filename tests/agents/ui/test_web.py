"""The requests of ``casino play --web``, without a browser."""

import contextlib
import io
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

import pytest

from casino_agents.ui.advice import Adviser
from casino_agents.ui.play.match import Match
from casino_agents.ui.play.open_match import opened_match
from casino_agents.ui.web.address import Address
from casino_agents.ui.web.room import Room
from casino_agents.ui.web.routes import MOST_BYTES, make_app
from casino_env import PRESETS, Game, Record, Rules, read_records
from tests.agents.ui.watching import ADDRESS, cards_named, watched_app

HOME = f"/{ADDRESS.secret}"


class Client:
    def __init__(self, match=None, save=None):
        self.room = Room(Adviser("counter"), ADDRESS)
        if match:
            self.room.begin(opened_match(lambda: match, self.room.adviser, save))
        app, self.leaks = watched_app(self.room)
        self.http = app.test_client()

    def ask(self, deed, **fields):
        return self.http.post(f"{HOME}/{deed}", json={"stamp": self.room.stamp, **fields})

    def step(self):
        match = self.room.open_match.match
        if match.game.to_move != match.seat:
            return self.ask("advance")
        return self.ask("move", move=str(next(match.view.legal_moves())))


@pytest.fixture
def connect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:

        def client(*arguments):
            stack.callback((made := Client(*arguments)).room.close)
            return made

        yield client


def dealt(preset="finnish", opponent="greedy", **switches):
    return Match.dealt(Rules.preset(preset, **switches), 1, 0, [opponent], False)


@pytest.mark.parametrize(
    ("preset", "players"),
    [
        pytest.param(preset, players, marks=[pytest.mark.slow] * (players != 2 + number % 3))
        for number, preset in enumerate(PRESETS)
        for players in (2, 3, 4)
    ],
)
def test_every_preset_plays_a_round_and_no_answer_has_a_hidden_card(connect, preset, players):
    client = connect()
    answer = client.ask("start", rules=preset, players=players, opponents=["random"])
    while not answer.json["state"]["roundEnd"]:
        answer = client.step()
        assert answer.status_code == 200
    assert "This round" in answer.json["state"]["roundEnd"]["sheet"]
    assert client.leaks
    assert not any(client.leaks)


def test_the_watch_for_hidden_cards_finds_each_way_of_naming_one():
    found = cards_named('href="#face-7H" aria-label="queen of clubs"><b>10♦</b>')
    assert set(map(str, found)) == {"7H", "QC", "TD"}


def test_matches_that_differ_only_in_hidden_cards_get_the_same_answers(connect):
    deck, answers = list(Game("classic", 3).decks[0]), []
    for name, cards in ("a", deck), ("b", deck[:4] + deck[-4:] + deck[8:-4] + deck[4:8]):
        match = Match(Record(Game("classic", decks=[cards])), ["human", "greedy"], False)
        Path(name).mkdir()
        with contextlib.chdir(name):
            client = connect(match, Path("m.jsonl"))
            asked = (
                client.http.get(f"{HOME}/"),
                client.http.get(f"{HOME}/state"),
                client.ask("hint"),
                client.step(),
            )
            answers.append([answer.data for answer in (*asked, client.http.get(f"{HOME}/rules"))])
            client.room.close()
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("path", "sent", "status", "cause"),
    [
        ("/move", {"data": "x" * 5000, "content_type": "application/json"}, 413, "4,096 bytes"),
        ("/move", {"data": "[" * 3000, "content_type": "application/json"}, 400, "not JSON"),
        ("/move", {"data": b"\xff{", "content_type": "application/json"}, 400, "not JSON"),
        ("/move", {"data": {"move": "1"}}, 415, "must be JSON"),
        ("/move", {"json": []}, 400, "exactly these fields: stamp, move"),
        ("/undo", {"fields": {"count": 2}}, 400, "exactly these fields: stamp."),
        ("/move", {"fields": {"move": 7}}, 422, "A move is text"),
        ("/move", {"fields": {"move": "x" * 999}}, 422, "at most 400 characters"),
        ("/move", {"fields": {"move": "<b>"}}, 422, "not a card"),
        ("/hint", {"json": {"stamp": "old"}}, 409, "gone on"),
        ("/advance", {"fields": {}}, 422, "It is your turn"),
        ("/undo", {"fields": {}}, 422, "no move to take back"),
        ("/again", {"fields": {}}, 422, "not over"),
        ("/resume", {"fields": {"file": "m.jsonl"}}, 422, "Unknown saved match"),
        ("/cheat", {"fields": {}}, 404, "not found"),
        ("/hint", {"fields": {}, "headers": {"Origin": "http://localhost:9"}}, 403, "own page"),
        ("/hint", {"fields": {}, "headers": {"Origin": "null"}}, 403, "own page"),
        ("/hint", {"fields": {}, "headers": {"Sec-Fetch-Site": "same-site"}}, 403, "own page"),
        ("/hint", {"fields": {}, "headers": {"Host": "casino.example"}}, 400, "not trusted"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(connect, path, sent, status, cause):
    client, sent = connect(dealt(), Path("m.jsonl")), dict(sent)
    before = Path("m.jsonl").read_bytes(), client.http.get(f"{HOME}/state").data
    if "fields" in sent:
        sent["json"] = {"stamp": client.room.stamp, **sent.pop("fields")}
    answer = client.http.post(HOME + path, **sent)
    assert (answer.status_code, cause in answer.json["error"]) == (status, True)
    assert (Path("m.jsonl").read_bytes(), client.http.get(f"{HOME}/state").data) == before


@pytest.mark.parametrize("home", ["", "/wrong", "/", "/é", HOME[:-1], HOME + "x"])
def test_without_the_secret_nothing_is_served_or_done(connect, home):
    client = connect(dealt(), Path("m.jsonl"))
    before = Path("m.jsonl").read_bytes()
    answers = [client.http.get(home + path) for path in ("/", "/state", "/review")]
    answers.append(client.http.post(f"{home}/hint", json={"stamp": client.room.stamp}))
    for answer in answers:
        assert (answer.status_code, list(answer.json)) == (403, ["error"])
        assert ADDRESS.secret not in answer.text + str(answer.headers)
    assert Path("m.jsonl").read_bytes() == before


def test_a_browsers_ticket_leads_to_the_table_once(connect):
    http = make_app(connect().room, threading.Lock(), "ticket").test_client()
    assert http.get("/ticket/").location == f"{HOME}/"
    assert http.get("/ticket/").status_code == 403


def test_an_address_is_remembered_for_its_own_file_and_not_beside_it(connect):
    connect(dealt(), Path("m.jsonl"))
    Path("copy.jsonl").write_bytes(Path("m.jsonl").read_bytes())
    assert Address.remembered_for(Path("m.jsonl")) == ADDRESS
    assert Address.remembered_for(Path("copy.jsonl")) is None
    assert not any(ADDRESS.secret in path.read_text() for path in Path().iterdir())


@pytest.mark.parametrize(
    ("size", "status"), [(MOST_BYTES, 200), (MOST_BYTES + 1, 413), (10**5, 413)]
)
def test_a_chunked_request_over_the_limit_is_refused(connect, size, status):
    client = connect(match := dealt())
    body = json.dumps({"stamp": client.room.stamp}).ljust(size).encode()
    answer = client.http.post(
        f"{HOME}/hint",
        input_stream=io.BytesIO(body),
        headers={"Content-Type": "application/json", "Transfer-Encoding": "chunked"},
        environ_overrides={"wsgi.input_terminated": True},
    )
    assert answer.status_code == status
    assert match.assistance.hints == (1 if status == 200 else 0)


@pytest.mark.parametrize("path", ["/", "/state", "/review"])
def test_another_host_is_told_nothing(connect, path):
    answer = connect(dealt()).http.get(HOME + path, headers={"Host": "casino.example"})
    assert (answer.status_code, list(answer.json)) == (400, ["error"])


@pytest.mark.parametrize(
    ("deed", "fields", "cause"),
    [
        ("start", {"opponents": ["tests.agents.ui.advisers:Hoarder"]}, "Unknown opponent"),
        ("start", {"opponents": ["search:worlds=99999999"]}, "Unknown opponent"),
        ("start", {"opponents": [["net"]]}, "Unknown opponent"),
        ("start", {"opponents": []}, "name one opponent"),
        ("start", {"players": 9}, "from 2 to 4"),
        ("start", {"rules": {"preset": "mini"}}, "Unknown game"),
        ("resume", {"file": "../m.jsonl"}, "Unknown saved match"),
    ],
)
def test_the_browser_can_name_only_what_was_offered(connect, deed, fields, cause):
    usual = {"rules": "finnish", "players": 2, "opponents": ["net"]} if deed == "start" else {}
    answer = connect().ask(deed, **usual | fields)
    assert (answer.status_code, cause in answer.json["error"]) == (422, True)
    assert list(Path().iterdir()) == []


def test_a_request_that_is_sent_twice_takes_effect_once(connect):
    client = connect(match := dealt())
    move = {"move": str(next(match.view.legal_moves()))}
    for deed, fields in ("move", move), ("advance", {}), ("undo", {}), ("move", move):
        sent = {"stamp": client.room.stamp, **fields}
        assert [client.http.post(f"{HOME}/{deed}", json=sent).status_code for _ in "ab"] == [
            200,
            409,
        ]
    (record,) = read_records(client.room.open_match.path)
    assert (len(record.moves), record.assistance) == (1, (0, 1))


def test_a_failing_agent_gives_none_of_its_cards_away(connect, capsys):
    client = connect(dealt(opponent="tests.agents.ui.advisers:Blurter"))
    client.step()
    answer = client.step()
    assert (answer.status_code, any(client.leaks)) == (500, False)
    assert cards_named(capsys.readouterr().err) == set(client.room.open_match.match.game.hands[1])


def test_a_table_with_too_many_moves_to_list_can_be_played(connect):
    client = connect(dealt(table_size=40))
    assert client.http.get(f"{HOME}/state").json["state"]["moves"] is None
    card = client.room.open_match.match.view.hand[0]
    assert "name the table cards" in client.ask("move", move=f"{card} takes").json["error"]
    assert "data-move" in client.ask("hint").json["choices"]
    assert client.step().status_code == 200


def test_a_verb_alone_offers_the_moves_that_it_could_mean(connect):
    client = connect(match := dealt(table_size=8))
    card = max(match.view.hand, key=match.game.rules.hand_values.__getitem__)
    captures = [move for move in match.view.legal_moves() if move.card == card]
    offered = client.ask("move", move=f"{card} takes").json["choices"]
    assert set(re.findall(r'data-move="(.*?)"', offered)) <= set(map(str, captures))
    assert (offered.count("<button") > 1, match.game.history) == (True, ())


def test_a_refusal_names_cards_as_the_page_does_and_gives_the_sum(connect):
    top = ["TD", "8S", "KD", "9H", "4S", "4H", "6S", "7S", "3D", "8H", "2C", "QS"]
    deck = [*top, *(card for card in map(str, Rules.preset("classic").deck) if card not in top)]
    client = connect(Match(Record(Game("classic", decks=[deck])), ["human", "greedy"], False))
    assert "make 13, and a build is at most 10" in client.ask("move", move="TD builds 3D").text
    assert "3♦" in client.ask("move", move="TD takes 3D").json["error"]


def test_a_browser_gets_an_error_as_a_page_that_keeps_the_secret(connect):
    client = connect(dealt(), Path("m.jsonl"))
    browser = {"Accept": "text/html,application/signed-exchange;v=b3;q=0.7,*/*;q=0.8"}
    early = client.http.get(f"{HOME}/review?match=m.jsonl", headers=browser)
    assert ("waits for the match" in early.text, f'href="{HOME}/"' in early.text) == (True, True)
    stranger = client.http.get("/", headers=browser)
    assert (stranger.mimetype, ADDRESS.secret in stranger.text) == ("text/html", False)


def test_a_match_that_the_command_named_can_be_left_and_taken_up_again(connect):
    client = connect(dealt(opponent="tests.agents.ui.advisers:Hoarder"), Path("m.jsonl"))
    client.step()
    stamp = client.room.stamp
    assert 'data-file="m.jsonl"' in client.ask("leave").json["state"]["saved"]
    assert client.ask("resume", file="m.jsonl").json["state"]["stamp"] == stamp


def test_a_finished_match_stays_and_the_next_gets_a_file_of_its_own(connect):
    client = connect(dealt("mini"), Path("m.jsonl"))
    while client.step().json["state"]["turn"] != "over":
        assert not client.room.open_match.unsaved
    assert client.ask("undo").json["error"] == "The match is over."
    assert client.ask("again").json["state"]["turn"] == "yours"
    (first,), (second,) = map(read_records, ("m.jsonl", *Path("runs").glob("play-*.jsonl")))
    assert (first.finished, second.agents, second.rules) == (True, first.agents, first.rules)


def test_a_disk_that_fails_is_reported_and_the_match_is_not_left(connect):
    client = connect()
    client.ask("start", rules="finnish", players=2, opponents=["greedy"])
    (path := client.room.open_match.path).unlink()
    path.mkdir()
    assert "not saved" in client.step().json["state"]["unsaved"]
    assert client.ask("leave").status_code == 422
    path.rmdir()
    assert client.step().json["state"]["unsaved"] == ""
    assert len(next(read_records(path)).moves) == 2
    assert list(Path(tempfile.gettempdir()).iterdir()) == []


def test_the_command_refuses_a_taken_port_and_web_options_without_web(casino):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, said = casino(f"play greedy --adviser greedy --web --no-browser --port {port}")
    assert (status, f"cannot use port {port}" in said[0], Path("runs").exists()) == (2, True, False)
    assert "go with --web" in casino("play --port 1")[2][0]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
def test_a_stopped_server_keeps_its_address_and_an_unsaved_match(tmp_path):
    def start(arguments):
        command = f"-m casino_agents.cli play --web --no-browser --adviser greedy {arguments}"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [sys.executable, *command.split()], cwd=tmp_path, text=True, **pipes
        )
        stack.callback(process.kill)
        return process, process.stdout.readline().split()[4]

    def ask(url, **fields):
        body = json.dumps(fields).encode() if fields else None
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)["state"]

    with contextlib.ExitStack() as stack:
        process, address = start("greedy --save m.jsonl --port 0")
        process.terminate()
        assert "--resume m.jsonl" in process.communicate(timeout=60)[0]
        process, resumed_address = start("--resume m.jsonl")
        assert resumed_address == address
        (tmp_path / "m.jsonl").unlink()
        (tmp_path / "m.jsonl").mkdir()
        ask(f"{address}hint", stamp=ask(f"{address}state")["stamp"])
        process.terminate()
        record, error = process.communicate(timeout=60)[1].splitlines()[-2:]
    assert Record.from_json(record).assistance == (1, 0)
    assert next(read_records(error.split()[-1])) == Record.from_json(record)
