"""The correction for luck: unbiased, worth having, and offered wherever margins are."""

import csv
import json

import numpy as np
import pytest

from casino_agents import evaluate, load, tournament
from casino_agents.evaluation import luck_of
from casino_agents.evaluation.intervals import ratio_interval
from casino_agents.evaluation.luck import measure_luck
from casino_agents.networks.storage import read_file
from casino_env import CasinoError, Game, Record, Rules, States, read_records
from casino_env.rules import PRESETS
from tests.helpers import ROOT

GAMES_OF_TWO = [name for name in PRESETS if Rules.preset(name).players == 2]


def lucks_after(states, agent):
    """Seat 0's luck and margin in each game, as an agent plays its round out."""
    start, plies = states.copy(), []
    while not states.done.all():
        states.play(agent)
        plies.append(states.last_moves)
    lucks = measure_luck(start, plies, np.random.default_rng(0), [load(agent)] * 2)
    return lucks[:, 0], states.scores[:, 0] - states.scores[:, 1]


@pytest.mark.parametrize(("rules", "agent"), [("classic", "greedy"), ("laisto", "counter")])
def test_luck_has_a_mean_of_zero_and_explains_most_of_a_round(rules, agent):
    states = States.from_seeds(range(200), rules, episode="round")
    lucks, margins = lucks_after(states, agent)
    assert abs(lucks.mean()) < 3 * lucks.std() / np.sqrt(len(lucks))
    assert np.var(margins - lucks) < 0.35 * np.var(margins)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("a", "b", "rules"),
    [("counter", "greedy", "scopa"), ("greedy", "random", "medium")],
)
def test_corrected_intervals_cover_the_true_margin_95_times_in_100(a, b, rules):
    truth = evaluate(a, b, rules, rounds=60_000, seed=1, workers=1).margin.mean
    result = evaluate(a, b, rules, rounds=8000, correct_luck=True, workers=1)
    lucks = (result.margins - result.corrected_margins).mean(axis=1)
    assert abs(lucks.mean()) < 3 * lucks.std() / np.sqrt(len(lucks))
    samples = result.corrected_margins.sum(axis=1).reshape(250, -1)
    intervals = [ratio_interval(sample, np.full(len(sample), 2)) for sample in samples]
    assert 0.915 < np.mean([low <= truth <= high for _, low, high in intervals]) < 0.985


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize(
    "rules",
    [
        pytest.param(name, marks=[] if name == "scopa" else pytest.mark.slow)
        for name in GAMES_OF_TWO
    ],
)
def test_the_correction_narrows_the_interval_and_changes_nothing_else(rules):
    plain, corrected = (
        evaluate("net", "counter", rules, rounds=256, correct_luck=is_on, workers=1)
        for is_on in (False, True)
    )
    assert (plain.corrected_margin, plain.corrected_margins) == (None, None)
    assert corrected.to_dict().keys() - plain.to_dict().keys() == {"corrected_margin"}
    assert corrected.margin == plain.margin
    assert corrected.corrected_margins.mean(axis=1).var() < 0.6 * plain.margins.mean(axis=1).var()


@pytest.mark.slow
def test_agents_that_cannot_play_their_own_parts_are_imitated():
    class Plain:
        def __init__(self, spec):
            self.choose = load(spec).choose

    result = evaluate(Plain("net"), Plain("counter"), rounds=200, correct_luck=True, workers=1)
    assert result.corrected_margins.mean(axis=1).var() < 0.6 * result.margins.mean(axis=1).var()


def test_matches_of_different_lengths_are_corrected_in_every_round():
    result = evaluate("counter", "greedy", matches=40, correct_luck=True)
    assert result.corrected_margins.sum(axis=1).std() < 0.8 * result.margins.sum(axis=1).std()


@pytest.mark.parametrize("rules", [Rules(players=3), Rules(card_points={"7S": 15})])
def test_rules_without_a_function_are_refused_before_any_play(rules):
    with pytest.raises(CasinoError, match="cannot measure luck"):
        evaluate("greedy", "greedy", rules, correct_luck=True)
    with pytest.raises(CasinoError, match="cannot measure luck"):
        luck_of(Record.from_game(Game(rules, 0)))


@pytest.mark.filterwarnings("ignore:this network was trained on")
@pytest.mark.parametrize("switches", [{"hand_size": 5}, {"table_size": 3}])
def test_luck_follows_deals_of_any_size(switches):
    result = evaluate("counter", "greedy", Rules(**switches), matches=12, correct_luck=True)
    assert result.corrected_margins.sum(axis=1).std() < result.margins.sum(axis=1).std()


def test_the_command_prints_and_writes_the_corrected_margin(casino, tmp_path):
    command = "eval counter greedy --rounds 20 --correct-luck"
    assert "without luck" in casino(command)[1]
    report = json.loads(casino(f"{command} --json --per-deal deals.csv")[1])
    with open(tmp_path / "deals.csv") as file:
        margins = [float(row["corrected_margin"]) for row in csv.DictReader(file)]
    assert np.mean(margins) == pytest.approx(report["corrected_margin"]["mean"])


def test_a_tournament_keeps_corrected_margins_apart_from_plain_ones(tmp_path):
    agents, options = ["counter", "greedy"], {"rounds": 30, "out": tmp_path}
    first, again = (tournament(agents, correct_luck=True, **options) for _ in range(2))
    expected = evaluate(*agents, rounds=30, correct_luck=True).corrected_margin
    assert again.resumed == 1
    assert first.pairings[0].corrected_margin == again.pairings[0].corrected_margin == expected
    assert again.cross_table[1, 0].corrected_margin.low == -expected.high
    assert "corrected_margin_low" in (tmp_path / "cross_table.csv").read_text()
    assert "margin without luck" in (tmp_path / "report.html").read_text()
    with pytest.raises(CasinoError, match="correct_luck True, not False"):
        tournament(agents, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_benchmark_corrects_where_it_can_and_says_where_not(tmp_path):
    pytest.importorskip("sb3_contrib")
    from casino_agents import benchmark

    suite, scores = tmp_path / "suite.toml", tmp_path / "scores.csv"
    suite.write_text(
        "evaluation_rounds = 20\n[tasks.two]\nsteps = 9\n[tasks.three]\nsteps = 9\nplayers = 3\n"
    )
    scores.write_text("task,algorithm,seed,steps,score\ntwo,mine,0,9,1\nthree,mine,0,9,1\n")
    options = {"csv": [scores], "workers": 1}
    benchmark(suite, tmp_path / "out", **options)
    results = benchmark(suite, tmp_path / "out", correct_luck=True, **options)
    two, three = results["tasks"]
    expected = evaluate("greedy", "counter", rounds=20, correct_luck=True).corrected_margin.mean
    assert two["references"]["greedy"] == expected
    assert (two["correct_luck"], "correct_luck" in three) == (True, False)
    assert any("three, so its margins keep" in warning for warning in results["warnings"])


def test_a_reviewed_replay_shows_each_rounds_luck(casino, tmp_path):
    games, page = tmp_path / "games.jsonl", tmp_path / "page.html"
    evaluate("counter", "greedy", matches=2, record=games)
    record = next(read_records(games))
    lucks = luck_of(record)
    assert len(lucks) == len(record.game.rounds) > 1
    printed = casino("replay games.jsonl --agent greedy --html page.html")[1]
    for number, luck in enumerate(lucks, 1):
        name = "counter" if luck > 0 else "greedy"
        sentence = f"Round {number}: the cards favoured {name}"
        assert sentence in printed
        assert f"by {abs(luck):.1f} points" in page.read_text().split(sentence)[1][:40]
    evaluate("counter", "greedy", Rules(players=3), rounds=2, record=games)
    assert "Luck cannot be measured under" in casino("replay games.jsonl --agent greedy")[1]


def test_the_file_that_once_measured_luck_is_still_read():
    file = read_file(ROOT / "tests/samples/luck-v1.safetensors")
    assert (file.header["format"], sorted(file.arrays)) == ("casino-luck", ["first", "styles"])
