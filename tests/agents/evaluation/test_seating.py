"""Mixed sides, cross-play and recurrent agents, in evaluations and with people."""

import json
import shutil

import numpy as np
import pytest

from casino_agents import cross_play, evaluate, from_function, load, tournament
from casino_agents.ui.advice import Adviser
from casino_agents.ui.play.match import Match
from casino_env import CasinoError, Game, Rules, read_records
from tests.agents.users_agents import Tally
from tests.helpers import ROOT, recurrent_move

TEAMS = Rules.preset("finnish", players=4, teams=True)
TALLY = "tests.agents.users_agents:Tally"
QUICK = {"rounds": 6, "workers": 1}
pytestmark = pytest.mark.filterwarnings("ignore:this network was trained")


def test_each_seat_of_a_mixed_side_is_played_by_its_own_agent(tmp_path):
    file = tmp_path / "games.jsonl"
    result = evaluate(("net", "counter"), ("greedy", TALLY), TEAMS, record=file, **QUICK)
    records, tally = list(read_records(file)), Tally()
    assert records[0].agents == ("net", "greedy", "counter", TALLY)
    assert records[1].agents == ("greedy", "net", TALLY, "counter")
    assert records[0].decks == records[1].decks
    for record in records[:4]:
        game, memories = record.start(), {}
        for move in record.moves:
            if (name := record.agents[game.to_move]) == TALLY:
                assert move == recurrent_move(tally, game, memories)
            else:
                assert move == load(name).choose(game.view(game.to_move))
            game.play(move)
    assert result.names[0] == "net + counter"
    assert result.agents[0]["seats"][0] == {"name": "net", "sha256": load("net").sha256}


def test_a_side_of_two_alike_is_that_agents_side_and_the_same_sides_tie():
    mixed, plain = (evaluate(a, "greedy", TEAMS, **QUICK) for a in (("net", "net"), "net"))
    assert np.array_equal(mixed.margins, plain.margins)
    pair = (Tally(), "counter")
    assert not evaluate(pair, pair, TEAMS, **QUICK).margins.sum(axis=1).any()


@pytest.mark.parametrize(
    ("side", "rules", "cause"),
    [
        (("net", "net"), "finnish", "in teams"),
        (("net",) * 3, TEAMS, "two seats"),
        ((), TEAMS, "0 a"),
    ],
)
def test_a_side_needs_an_agent_for_each_seat(side, rules, cause):
    with pytest.raises(CasinoError, match=cause):
        evaluate(side, "greedy", rules)


def test_the_command_line_names_partners(casino):
    teams = "--players 4 --switch teams=true --rounds 6 --json"
    _, out, _ = casino(f"eval net greedy --partner-a counter --partner-b random {teams}")
    expected = evaluate(("net", "counter"), ("greedy", "random"), TEAMS, **QUICK)
    assert json.loads(out)["margin"] == expected.margin._asdict()


def test_a_recurrent_agent_remembers_a_whole_match_in_a_tournament():
    played = tournament([TALLY, "random"], "classic", matches=3, workers=1).pairings[0]
    assert played.margin == evaluate(Tally(), "random", "classic", matches=3).margin


def test_a_recurrent_agent_needs_an_encoding():
    del (agent := Tally()).encoding
    with pytest.raises(CasinoError, match="encoding"):
        evaluate(agent, "greedy")


@pytest.mark.parametrize("actions", ["steps", "menu"])
def test_in_play_a_recurrent_agent_is_unharmed_by_undo_and_resume(actions, tmp_path):
    spec, file = f"{TALLY}:actions={actions}", tmp_path / "match.jsonl"
    match, memories = Match.dealt(Rules.preset("classic"), 1, 0, [spec], False), {}
    for turn in range(7):
        for person in ("random", "greedy"):
            match.play(load(person, turn).choose(match.game.view(0)))
            before = match.game
            match.play(match.agents_move())
            if person == "random":
                match.undo()
        assert match.game.history[-1] == recurrent_move(Tally(actions), before, memories)
        if turn == 3:
            match.save(file)
            match = Match.resumed(file, [spec], False)


def test_in_a_replay_a_recurrent_reviewer_agrees_with_its_own_game():
    game, memories, adviser = Game("classic", 2), {}, Adviser(f"{TALLY}:actions=steps")
    for _ in range(14):
        move = recurrent_move(Tally("steps"), game, memories)
        assert adviser.rank(game).best == move
        game.play(move)


def test_a_recurrent_reviewer_follows_moves_that_it_would_not_have_made(casino):
    casino("eval random greedy --rules classic --rounds 2 --record games.jsonl")
    status, out, _ = casino(f"replay games.jsonl --agent {TALLY}:actions=steps --html out.html")
    assert (status, "out.html" in out) == (0, True)


def test_cross_play_evaluates_every_ordered_pair_and_resumes(tmp_path):
    names = ["counter", "random"]
    result = cross_play(names, "net", out=tmp_path, **QUICK)
    assert list(result.table) == [(0, 0), (0, 1), (1, 0), (1, 1)]
    for (first, second), pairing in result.table.items():
        side = names[first] if first == second else (names[first], names[second])
        expected = evaluate(side, "net", TEAMS, **QUICK)
        assert (pairing.margin, pairing.win_rate) == (expected.margin, expected.win_rate)
    (tmp_path / "pairings/0-1.json").unlink()
    again = cross_play(names, "net", out=tmp_path, **QUICK)
    assert (again.resumed, again.to_dict()) == (3, result.to_dict())
    with pytest.raises(CasinoError, match="against another side"):
        cross_play(names, "greedy", out=tmp_path, **QUICK)
    with pytest.raises(CasinoError, match="holds cross-play, not a round robin"):
        tournament(names, TEAMS, out=tmp_path, **QUICK)


def test_the_stored_cross_play_opens_whole(casino, tmp_path):
    sample = shutil.copytree(ROOT / "tests/samples/cross-play-v1", tmp_path / "sample")
    stored = {name: (sample / name).read_text() for name in ("results.json", "cross_table.csv")}
    command = "tournament counter random --cross-play --against greedy --against counter --rounds 8"
    status, out, _ = casino(f"{command} --out sample")
    assert (status, "4 of 4 pairings" in out, "counter + random" in out) == (0, True, True)
    assert (sample / "cross_table.csv").read_text() == stored["cross_table.csv"]
    results = json.loads((sample / "results.json").read_text())
    assert list(results.pop("self_less_cross")) == ["win_rate"]  # it has no margins by deal
    assert results == json.loads(stored["results.json"])


@pytest.mark.parametrize("length", [{"rounds": 200}, {"matches": 20}])
def test_self_play_less_cross_play_is_paired_by_deal(length):
    result = cross_play(["counter", "greedy"], workers=1, **length)
    for name, gap in result.self_less_cross.items():
        means = [getattr(pairing, name).mean for pairing in result.table.values()]
        assert gap.mean == pytest.approx((means[0] + means[3] - means[1] - means[2]) / 2)
        assert gap.low < gap.mean < gap.high
    twins = cross_play({"a": "greedy", "b": "greedy"}, "counter", workers=1, **length)
    gap = twins.self_less_cross["margin"]
    assert gap.mean == 0
    assert 0 < gap.high < twins.table[0, 0].margin.high - twins.table[0, 0].margin.mean
    assert "Self-play less cross-play: +0.00 (" in str(twins)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--against net", "--cross-play"), ("--cross-play --switch teams=false", "in teams")],
)
def test_cross_plays_options_are_never_ignored(casino, options, cause):
    status, _, errors = casino(f"tournament greedy random {options}")
    assert (status, cause in errors[0]) == (2, True)


@pytest.mark.parametrize("spec", ["random", "greedy", "counter", "net", "search", "champion"])
def test_an_agent_that_remembers_only_the_deal_ignores_earlier_moves(spec):
    games, cheap = [], {"search": ":worlds=20", "champion": ":worlds=20"}
    for choose in (min, max):  # the first deal is all trails, in one order or another
        game = Game("classic", 1)
        for _ in range(8):
            game.play(f"{choose(game.hands[game.to_move])} trails")
        for _ in range(3):
            game.play(load("greedy").choose(game.view(game.to_move)))
        games.append(game)
    first, second = (load(spec + cheap.get(spec, ""), 0).choose(game.view(1)) for game in games)
    assert load(spec).remembers == "deal"
    assert first == second


def test_an_agent_that_reads_the_rounds_history_says_so():
    assert from_function(np.argmax, history="round").remembers == "round"
