"""The correction for luck: unbiased, worth having, and offered wherever margins are."""

import csv
import json

import numpy as np
import pytest

from casino_agents import evaluate, tournament
from casino_agents.evaluation import luck_of
from casino_agents.evaluation.intervals import ratio_interval
from casino_agents.evaluation.luck import WEIGHTS, LuckModel, measure_luck, model_for
from casino_env import CasinoError, Game, Record, Rules, States, read_records
from tests.helpers import ROOT


def lucks_after(states, agent, first_deals):
    """Seat 0's luck and margin in each game, as an agent plays its round out."""
    start, plies = states.copy(), []
    while not states.done.all():
        states.play(agent)
        plies.append(states.last_moves)
    players = np.tile([0, 1], (len(states), 1))
    lucks = measure_luck(model_for(states.rules), start, plies, players, first_deals=first_deals)
    return lucks[:, 0], states.scores[:, 0] - states.scores[:, 1]


@pytest.mark.parametrize(("rules", "agent"), [("finnish", "counter"), ("classic", "greedy")])
def test_luck_has_a_mean_of_zero_and_explains_most_of_a_round(rules, agent):
    states = States.from_seeds(range(600), rules, episode="round")
    lucks, margins = lucks_after(states, agent, first_deals=True)
    assert abs(lucks.mean()) < 3 * lucks.std() / np.sqrt(len(lucks))
    assert np.var(margins - lucks) < 0.35 * np.var(margins)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("a", "b", "rules"),
    [("counter", "greedy", "finnish"), ("net:sample=true", "random", "classic")],
)
def test_corrected_intervals_cover_the_true_margin_95_times_in_100(a, b, rules):
    truth = evaluate(a, b, rules, rounds=60_000, seed=1, workers=1).margin.mean
    result = evaluate(a, b, rules, rounds=8000, correct_luck=True, workers=1)
    lucks = (result.margins - result.corrected_margins).mean(axis=1)
    assert abs(lucks.mean()) < 3 * lucks.std() / np.sqrt(len(lucks))
    samples = result.corrected_margins.sum(axis=1).reshape(250, -1)
    intervals = [ratio_interval(sample, np.full(len(sample), 2)) for sample in samples]
    assert 0.915 < np.mean([low <= truth <= high for _, low, high in intervals]) < 0.985


@pytest.mark.parametrize("rules", ["finnish", "classic"])
def test_the_correction_narrows_the_interval_and_changes_nothing_else(rules):
    plain, corrected = (
        evaluate("net", "counter", rules, rounds=256, correct_luck=is_on, workers=1)
        for is_on in (False, True)
    )
    assert (plain.corrected_margin, plain.corrected_margins) == (None, None)
    assert corrected.to_dict().keys() - plain.to_dict().keys() == {"corrected_margin"}
    assert corrected.margin == plain.margin
    assert corrected.corrected_margins.mean(axis=1).var() < 0.6 * plain.margins.mean(axis=1).var()


def test_matches_of_different_lengths_are_corrected_in_every_round():
    result = evaluate("counter", "greedy", matches=40, correct_luck=True)
    assert result.corrected_margins.sum(axis=1).std() < 0.8 * result.margins.sum(axis=1).std()


@pytest.mark.parametrize("rules", ["mini", Rules(players=3), Rules(hand_size=3)])
def test_rules_without_a_function_are_refused_before_any_play(rules):
    with pytest.raises(CasinoError, match="no function measures luck"):
        evaluate("greedy", "greedy", rules, correct_luck=True)
    with pytest.raises(CasinoError, match="no function measures luck"):
        luck_of(Record.from_game(Game(Rules.preset("mini"), 0)))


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
    evaluate("counter", "greedy", "mini", rounds=2, record=games)
    assert "No function measures luck under mini" in casino("replay games.jsonl --agent greedy")[1]


def test_the_stored_sample_opens_and_fitting_gives_a_function_of_its_shape(tmp_path):
    pytest.importorskip("torch")
    from casino_agents.training.networks.sketch import fit_rollout_policy

    sample = LuckModel.load(ROOT / "tests/samples/luck-v1.safetensors")
    fit_rollout_policy(Rules(), rounds=20).save(tmp_path / "new.safetensors")
    for path in (tmp_path / "new.safetensors", *WEIGHTS.glob("*.safetensors")):
        model = LuckModel.load(path)
        assert (model.first.shape, model.styles.shape) == (sample.first.shape, sample.styles.shape)
