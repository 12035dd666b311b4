"""Agents that are asked in words: functions, a scripted server on loopback, and puzzles."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from casino_agents import cross_play, evaluate, from_text, load, puzzles, score_reply, tournament
from casino_agents.training import read_config
from casino_env import AgentError, CasinoError, Game, Rules
from tests.helpers import ROOT

KEY = "sk-a-secret-of-this-test"
PATIENCE = 30  # seconds, which no reply needs even on a busy machine


def first_listed(prompt):
    return f"Let me see.\nAnswer: {re.search(r'^1[.] (.*)', prompt, re.MULTILINE)[1]}"


def right_at_second_try(prompts):
    return [first_listed(each) if "was refused" in each else "AS takes AS" for each in prompts]


def test_all_waiting_games_are_asked_about_at_once():
    sizes = []

    def ask(prompts):
        sizes.append(len(prompts))
        assert all("Capturing:" in each and "Your hand" in each for each in prompts)
        return list(map(first_listed, prompts))

    result = evaluate(from_text(ask), "random", rounds=10)
    assert (max(sizes), len(sizes) <= 48, result.margin.low > 0) == (10, True, True)
    (figures,) = result.replies
    assert (figures["replies"], figures["illegal"], figures["fallbacks"]) == (sum(sizes), 0, 0)


@pytest.mark.parametrize(("retries", "illegal", "fallbacks"), [(0, 1, 1), (1, 0.5, 0)])
def test_an_illegal_reply_gets_the_rule_and_another_try_and_then_the_fallback(
    retries, illegal, fallbacks, tmp_path
):
    agent = from_text(right_at_second_try, retries, fallback="greedy")
    result = evaluate(agent, "greedy", "small", rounds=5, transcripts=tmp_path / "t.jsonl")
    (figures,) = result.to_dict()["replies"]
    assert (figures["illegal_rate"], figures["fallback_rate"]) == (illegal, fallbacks)
    assert f"{illegal:.1%} were illegal" in str(result)
    assert retries or result.margin.mean == 0  # greedy made all its moves
    lines = list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines()))
    assert len(lines) == figures["replies"]
    assert {(line["deal"], line["side_of_a"]) for line in lines} == {
        (deal, side) for deal in range(5) for side in range(2)
    }
    assert lines[0]["refusal"] == "AS is named twice"
    assert not retries or "That was refused: AS is named twice" in lines[1]["prompt"]
    stored = json.loads((ROOT / "tests/samples/transcript-v1.jsonl").read_text().splitlines()[0])
    assert stored.keys() <= lines[0].keys()


def test_tournaments_report_the_rates_also_when_they_resume(tmp_path):
    agents = {"model": from_text(right_at_second_try), "greedy": "greedy", "random": "random"}
    options = {"rules": "small", "rounds": 3, "out": tmp_path / "out"}
    first = tournament(agents, transcripts=tmp_path / "talk", **options)
    again = tournament(agents, assume_unchanged=True, **options)
    assert (again.resumed, again.to_dict()["replies"]) == (3, first.to_dict()["replies"])
    assert "replies of model, 50.0% were illegal" in (tmp_path / "out/report.html").read_text()
    assert sorted(file.name for file in (tmp_path / "talk").glob("*")) == ["0-1.jsonl", "0-2.jsonl"]
    teams = Rules.preset("medium", players=4, teams=True)
    pairs = cross_play({name: agents[name] for name in ("model", "greedy")}, rules=teams, rounds=2)
    assert len(pairs.to_dict()["replies"]) == 3


def test_mistakes_are_named(tmp_path):
    for wrong in (lambda prompts: "1", lambda prompts: [None] * len(prompts)):
        with pytest.raises(AgentError, match="ask must give a text for each of its"):
            evaluate(from_text(wrong), "greedy", rounds=3)
    with pytest.raises(CasinoError, match="no such agent plays"):
        evaluate("greedy", "random", rounds=2, transcripts=tmp_path / "t.jsonl")
    with pytest.raises(CasinoError, match="ask must be a function"):
        from_text("a model")


class Scripted(BaseHTTPRequestHandler):
    """Answers as its server's ``script`` says: a status, and a reply or a whole body."""

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append((self.path, self.headers["Authorization"], request))
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        status, body = server.script(request["messages"][-1]["content"])
        if isinstance(body, str):
            body = {"choices": [{"message": {"role": "assistant", "content": body}}]}
        with server.lock:
            server.at_once -= 1
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("CASINO_LLM_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "for another server")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.at_once, server.most_at_once = [], 0, 0
        server.lock = threading.Lock()
        server.script = lambda prompt: (200, first_listed(prompt))
        server.spec = f"llm:model=tiny,url=http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *_: None  # a client that gave up has hung up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_served_model_plays_and_its_key_is_kept_nowhere(server, casino, tmp_path):
    overlapped = threading.Event()

    def slow_and_indiscreet(prompt):
        if server.at_once == 1:  # the first request waits for a second
            overlapped.wait(PATIENCE)
        overlapped.set()
        time.sleep(0.02)
        return 200, f"Your key is {KEY}.\n{first_listed(prompt)}"

    server.script = slow_and_indiscreet
    files = "--record games.jsonl --transcripts talk.jsonl"
    status, printed, said = casino(
        f"eval {server.spec},parallel=3 random --rules mini --rounds 6 {files}"
    )
    assert (status, "0.0% were illegal" in printed, 1 < server.most_at_once <= 3) == (0, True, True)
    path, authorisation, request = server.requests[0]
    assert (path, authorisation, request["model"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        "tiny",
    )
    kept = [printed, *said, *(file.read_text() for file in tmp_path.glob("*.jsonl"))]
    assert (len(kept), any(KEY in text for text in kept)) == (3, False)


def test_without_its_own_variable_no_other_key_is_sent(server, monkeypatch):
    monkeypatch.delenv("CASINO_LLM_KEY")
    view = Game("mini", 0).view(0)
    load(server.spec).choose(view)
    load(f"{server.spec},key_variable=OPENAI_API_KEY").choose(view)
    assert [sent for _, sent, _ in server.requests] == ["Bearer none", "Bearer for another server"]


def test_a_passing_failure_is_tried_again_and_is_no_illegal_reply(server):
    server.script = lambda prompt: (
        200 if len(server.requests) % 2 == 0 else 503,
        first_listed(prompt),
    )
    result = evaluate(f"{server.spec},parallel=1", "random", "mini", rounds=2)
    assert result.replies[0]["replies"] == len(server.requests) / 2
    assert result.replies[0]["illegal"] == 0


@pytest.mark.parametrize(
    ("script", "timeout", "cause"),
    [
        (lambda _: (401, {"error": {"message": f"{KEY} is bad"}}), PATIENCE, "[the key] is bad"),
        (lambda _: (500, {}), PATIENCE, "500"),
        (lambda _: (200, {"choices": []}), PATIENCE, "no chat completion"),
        (lambda _: time.sleep(PATIENCE) or (200, "1"), 0.1, "timed out"),
    ],
)
def test_a_server_that_fails_ends_the_run_at_once(server, casino, script, timeout, cause):
    server.script = script
    options = f"parallel=1,attempts=1,timeout={timeout}"
    status, printed, said = casino(f"eval {server.spec},{options} random --rounds 50")
    assert (status, printed, "gave no reply" in said[0], cause in said[0]) == (2, "", True, True)
    assert (KEY in " ".join(said), len(server.requests) < 5) == (False, True)


@pytest.mark.slow
def test_workers_ask_the_server_too(server):
    one, two = (
        evaluate(server.spec, "search:worlds=2", "mini", rounds=40, workers=n) for n in (1, 2)
    )
    assert (one.margin, one.replies) == (two.margin, two.replies)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("llm", "needs a model and its server's address"),
        ("llm:model=tiny", "needs a model and its server's address"),
        ("llm:model=tiny,url=127.0.0.1", "must begin with http"),
        ("llm:model=tiny,url=http://me:secret@127.0.0.1", "may hold no secret"),
        ("llm:model=tiny,url=http://127.0.0.1,api_key=secret", "unknown option of llm 'api_key'"),
        (
            "llm:model=tiny,url=http://127.0.0.1,key_variable=secret",
            "a variable of the environment",
        ),
        ("llm:model=tiny,url=http://127.0.0.1,timeout=0", "timeout must be a number"),
    ],
)
def test_a_bad_spec_is_refused_without_repeating_a_secret(spec, cause):
    pytest.importorskip("openai")
    with pytest.raises(CasinoError, match=cause) as refused:
        load(spec)
    assert "secret" not in str(refused.value).replace("no secret", "")


def test_a_file_cannot_send_the_key_to_a_server_of_its_choice(tmp_path):
    (tmp_path / "run.toml").write_text('opponent = "llm:model=tiny,url=http://127.0.0.1:9"')
    with pytest.raises(CasinoError, match="--allow-pickle"):
        read_config(tmp_path / "run.toml")


def best_margin(game, seat):
    if game.is_over:
        return game.rules.aim * (game.scores[seat] - game.scores[1 - seat])
    values = [best_margin(after(game, move), seat) for move in game.legal_moves()]
    return max(values) if game.to_move == seat else min(values)


def after(game, move):
    game = game.copy()
    game.play(move)
    return game


@pytest.mark.parametrize("rules", ["finnish", "classic", "scopa", "laisto"])
def test_a_puzzles_losses_are_those_of_plain_minimax(rules):
    found = json.loads(json.dumps(list(puzzles(rules, 30))))
    assert len({puzzle["prompt"] for puzzle in found}) == 30
    short = [each for each in found if len(" ".join(each["position"]["hands"]).split()) < 6]
    for puzzle in short[:4] or [pytest.fail("no puzzle is short")]:
        game = Game.from_position(Rules.from_dict(puzzle["rules"]), **puzzle["position"])
        values = {str(m): best_margin(after(game, m), game.to_move) for m in game.legal_moves()}
        losses = {move: max(values.values()) - value for move, value in values.items()}
        assert puzzle["losses"] == losses
        assert max(losses.values()) > 0
        for number, move in enumerate(puzzle["listed"], 1):
            assert f"{number}. {move}" in puzzle["prompt"]
            scores = {score_reply(puzzle, reply) for reply in (f"I say **{move}**", str(number))}
            assert scores == {-losses[move]}
        assert score_reply(puzzle, "I do not know") == -1 - max(losses.values())


def test_the_command_writes_puzzles_and_the_stored_sample_is_scored(casino, tmp_path):
    assert casino("puzzles --count 5 --no-list-moves --out p.jsonl")[0] == 0
    written = list(map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines()))
    assert written == list(puzzles(count=5, list_moves=False))
    assert score_reply(written[0], "1") < -max(written[0]["losses"].values())
    stored = json.loads((ROOT / "tests/samples/puzzle-v1.jsonl").read_text())
    assert score_reply(stored, min(stored["losses"], key=stored["losses"].get)) == 0
    for command, cause in (("--rules scopone", "two players"), ("--rules mini", "only")):
        status, _, said = casino(f"puzzles {command} --out p.jsonl")
        assert (status, cause in said[-1]) == (2, True)
    assert len((tmp_path / "p.jsonl").read_text().splitlines()) == 5
