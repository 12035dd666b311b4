"""Intervals hold the truth 95 times in 100, or are left out."""

import json
import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from casino_agents import evaluate, tournament
from casino_agents.benchmarking.statistics import chance_to_beat, interquartile_mean
from casino_agents.evaluation import fit_ratings
from casino_agents.evaluation.intervals import rate_interval, ratio_interval


@pytest.mark.parametrize("deals", [4, 5, 8, 20, 50])
def test_a_win_rates_interval_covers_95_percent_and_is_never_empty(deals):
    """Exactly, over every way to lose, split and win so many deals."""
    counts = np.array(
        [(a, b, deals - a - b) for a in range(deals + 1) for b in range(deals + 1 - a)]
    )
    _, low, high = np.transpose([rate_interval(np.repeat([0, 0.5, 1], each)) for each in counts])
    assert (low < high).all()
    for rate in np.linspace(0.01, 0.99, 50):
        for split in np.linspace(0, 2 * min(rate, 1 - rate), 7)[:-1]:
            odds = [1 - rate - split / 2, split, rate - split / 2]
            covering = counts[(low <= rate) & (rate <= high)]
            assert stats.multinomial.pmf(covering, deals, odds).sum() >= 0.95


def test_a_win_rates_interval_is_clopper_and_pearsons_on_wins_and_near_students_on_many_deals():
    exact = stats.binomtest(7, 10).proportion_ci()
    assert rate_interval([1] * 7 + [0] * 3) == pytest.approx((0.7, *exact))
    shares = np.random.default_rng(0).choice([0, 0.5, 0.5, 1], 4000)
    assert rate_interval(shares) == pytest.approx(ratio_interval(shares, np.ones(4000)), abs=3e-4)


def test_a_few_deals_that_all_split_leave_every_interval_wide():
    played = evaluate("greedy", "greedy", rounds=4)
    assert played.win_rate == pytest.approx((0.5, 0.199, 0.801), abs=1e-3)
    assert played.margin.low < -5 < 5 < played.margin.high
    first = tournament({"a": "greedy", "b": "greedy"}, rounds=4).standings[0]
    assert first["lead"]["low"] < -100 < 100 < first["lead"]["high"]


@pytest.mark.parametrize("deals", [2, 10, 30, 100, 2000])
@pytest.mark.parametrize("gain", [2, 11])
def test_a_margin_is_covered_though_few_deals_make_all_of_it(deals, gain):
    """Exactly, where some deals give ``gain`` points of the 11 at stake, and the rest tie."""
    counts = np.arange(min(deals, 100) + 1)
    samples = (gain * (np.arange(deals) < count) for count in counts)
    _, low, high = np.transpose([ratio_interval(s, np.ones(deals), stake=11) for s in samples])
    for share in np.linspace(0, min(1, 30 / deals), 100):
        covering = counts[(low <= gain * share) & (gain * share <= high)]
        assert stats.binom.pmf(covering, deals, share).sum() >= 0.94


def test_over_many_deals_a_margins_interval_is_hardly_wider_than_students():
    margins = np.random.default_rng(0).normal(scale=3, size=2000)
    students = stats.ttest_1samp(margins, 0).confidence_interval()
    _, low, high = ratio_interval(margins, np.ones(2000), stake=11)
    assert 1 < (high - low) / (students.high - students.low) < 1.02


@pytest.mark.slow
def test_every_figure_of_nearly_identical_agents_is_covered():
    differing, alike = (
        evaluate(agent, "greedy", rounds=500, correct_luck=True, workers=1)
        for agent in ("counter", "greedy")
    )
    population = coverage.nearly_identical(differing, alike, 0.05)
    assert min(coverage.duel_coverage(population, 30, trials=300).values()) >= 0.94
    assert coverage.sequential_coverage(population, 500, trials=300) >= 0.94


@pytest.mark.parametrize("deals", [2, 10, 30])
def test_a_lead_in_rating_is_covered_on_few_deals(deals):
    leads = [fit_ratings({(0, 1): np.arange(deals) < wins}).lead(0, 1) for wins in range(deals + 1)]
    for rate in (0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999):
        covers = [low <= 400 * np.log10(rate / (1 - rate)) <= high for _, low, high in leads]
        assert stats.binom.pmf(range(deals + 1), deals, rate) @ covers >= 0.94


@pytest.mark.slow
def test_ratings_and_leads_are_covered_in_a_wide_field():
    assert min(coverage.rating_coverage([900, 1500, 1600, 2000], 30, 60, resamples=200)) >= 0.94


def test_only_the_ends_that_the_games_bound_are_given():
    even = np.tile([0, 0.5, 1], 20)
    ratings = fit_ratings({(0, 1): np.ones(60), (0, 2): np.ones(60), (1, 2): even})
    for winners in ratings.interval(0), ratings.lead(0, 1):
        assert 400 < winners.low < winners.mean < winners.high == math.inf
    assert ratings.lead(1, 0) == pytest.approx(ratings.lead(0, 1).negated())
    assert -math.inf == ratings.interval(1).low < ratings.interval(1).high < 1500
    assert -100 < ratings.lead(1, 2).low < 0 < ratings.lead(1, 2).high < 100


def test_a_missing_bound_is_null_in_a_tournaments_results(tmp_path):
    played = tournament(["counter", "random"], matches=3, out=tmp_path, workers=1)
    first, last = json.loads((tmp_path / "results.json").read_text())["standings"]
    assert (first["lead"]["high"], first["rating"]["high"], last["rating"]["low"]) == (None,) * 3
    assert f"{first['rating']['low']:.0f} or more" in str(played)


@pytest.mark.parametrize("seeds", [10, 13])
@pytest.mark.parametrize(
    ("scores", "tasks"),
    [("normal", "one"), ("skewed", "one"), ("uniform", "apart"), ("half fail", "alike")],
)
def test_an_interquartile_mean_is_covered(scores, tasks, seeds):
    assert coverage.iqm_coverage(coverage.SCORES[scores], coverage.TASKS[tasks], seeds) >= 0.94


def test_an_interquartile_mean_has_no_interval_if_a_task_has_under_ten_seeds():
    found = interquartile_mean([np.arange(9.0), np.arange(10.0)])
    assert (found["low"], found["high"]) == (None, None)


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_the_chance_to_beat_is_covered_where_one_algorithm_varies_far_more(seeds):
    assert coverage.chance_coverage(3, 10, tasks=1, seeds=seeds, trials=200) >= 0.94


def test_the_overall_mean_weighs_tasks_equally_whatever_their_seeds():
    few, many = np.array([0.0, 1, 2, 3]), np.repeat([10.0, 11, 12, 13], 25)
    assert interquartile_mean([few, many])["mean"] == (2 + 3 + 10 + 11) / 4
    even = np.random.default_rng(0).normal(size=(3, 7))
    assert interquartile_mean(list(even))["mean"] == pytest.approx(
        stats.trim_mean(even.ravel(), 0.25), abs=1e-6
    )


def test_winning_every_pair_of_five_runs_is_not_certainty():
    found = chance_to_beat([np.arange(5.0) + 10], [np.arange(5.0)])
    assert found == pytest.approx({"mean": 1, "low": 0.025**0.2, "high": 1}, abs=1e-6)


@pytest.mark.slow
def test_comparing_a_thousand_seeds_takes_megabytes():
    ours, theirs = np.random.default_rng(0).integers(50, size=(2, 1000)) / 2
    tracemalloc.start()
    try:
        found = chance_to_beat([ours], [theirs])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found["mean"] == pytest.approx(
        (np.sign(ours[:, None] - theirs).mean() + 1) / 2, abs=1e-6
    )
    assert peak < 100e6
