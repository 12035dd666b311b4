"""Figures from small samples."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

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


def test_a_few_deals_that_all_split_leave_every_interval_wide(casino, tmp_path):
    played = evaluate("greedy", "greedy", rounds=4)
    assert played.win_rate == pytest.approx((0.5, 0.199, 0.801), abs=1e-3)
    assert played.margin.low < -5 < 5 < played.margin.high
    assert "So few deals (4)" in casino("eval greedy greedy --rounds 4")[1]
    first = tournament({"a": "greedy", "b": "greedy"}, rounds=4, out=tmp_path).standings[0]
    assert first["lead"]["low"] < -100 < 100 < first["lead"]["high"]
    assert "So few deals (4)" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "few deals" not in casino("tournament greedy random --rounds 30")[1]


@pytest.mark.parametrize("deals", [4, 10])
def test_a_lead_in_rating_is_covered_on_few_deals(deals):
    leads = [
        fit_ratings({(0, 1): np.arange(deals) < wins}, resamples=400).lead(0, 1)
        for wins in range(deals + 1)
    ]
    for rate in (0.5, 0.6, 0.7, 0.8):
        covers = [low <= 400 * np.log10(rate / (1 - rate)) <= high for _, low, high in leads]
        assert stats.binom.pmf(range(deals + 1), deals, rate) @ covers >= 0.94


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
