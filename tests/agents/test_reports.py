import copy
import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casino_agents.reports import benchmark, tournament
from casino_agents.reports.text import short_names
from casino_agents.reports.tournament import disagreements
from tests.helpers import ROOT


def stored(name):
    return json.loads((ROOT / f"tests/samples/{name}-v1/results.json").read_text())


@given(st.lists(st.text("ab\n", max_size=3), max_size=6), st.integers(0, 40), st.integers(0, 40))
def test_names_that_differ_stay_different_and_short(middles, before, after):
    names = ["x" * before + middle + "y" * after for middle in middles]
    short = short_names(names, 24)
    assert len(set(short)) == len(set(names))
    assert all(len(name) <= 24 and name.isprintable() for name in short)


def test_a_shortened_name_shows_where_it_differs():
    names = [
        f"runs/a-long-experiment/seed-{seed}/checkpoints/policy.safetensors" for seed in (3, 4)
    ]
    first, second, third = short_names([*names, "net"], 24)
    assert ("seed-3" in first, "seed-4" in second, third) == (True, True, "net")


def around(mean):
    return {"mean": mean, "low": mean - 0.05, "high": mean + 0.05}


@pytest.mark.parametrize(
    ("leads", "wins", "margin", "reasons"),
    [
        (True, 0.6, 1, {}),
        (False, 0.5, 0, {}),
        (True, 0.5, 0, {"The lead in rating is significant": "ab"}),
        (False, 0.6, 1, {"The pair's own win rate is significant": "ab"}),
        (False, 0.5, -1, {"The margin is significant": "ba"}),
        (
            True,
            0.4,
            0,
            {"The agent that is rated lower": "ba", "The win rate is significant": "ba"},
        ),
    ],
)
def test_tests_that_disagree_about_a_pair_are_explained(leads, wins, margin, reasons):
    results = {
        "rules": {"preset": "finnish"},
        "standings": [
            {"name": "a", "rank": 1, "lead_significant": leads},
            {"name": "b", "rank": 2},
        ],
        "cross_table": [
            {"agent": "a", "opponent": "b", "win_rate": around(wins), "margin": around(margin)}
        ],
    }
    found = disagreements(results)
    assert ["".join(pairs[0]) for pairs in found.values()] == list(reasons.values())
    assert all(map(str.startswith, found, reasons))


def test_a_tournaments_page_has_the_explanation(tmp_path):
    results = stored("tournament")
    for cell in results["cross_table"]:
        cell |= {"win_rate": around(0.5), "margin": around(1)}
    tournament.write_reports(results, tmp_path)
    assert "The margin is significant, but the win" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("low", "mark"), [(0.51, "★"), (0.5, "☆"), (None, "☆")])
def test_a_benchmarks_report_opens_with_tasks_by_algorithms(tmp_path, low, mark):
    results = stored("benchmark")
    task = results["tasks"][0]
    leader = task["algorithms"][0]
    worse = {"mean": 0.6, "low": None, "high": None}
    task["algorithms"] = [leader, leader | {"algorithm": "rival", "score": worse}]
    chance = {"mean": 0.9, "low": low, "high": low and 1}
    task["comparisons"] = [
        {"algorithm": leader["algorithm"], "other": "rival", "probability": chance}
    ]
    benchmark.write_reports(results, "", tmp_path)
    header, _, row, *_ = (tmp_path / "report.md").read_text("utf-8").split("\n\n")[1].splitlines()
    assert header.startswith(f"| Task | {leader['algorithm']} | rival |")
    assert row.split(" | ")[1] == f"{mark} 0.500"


def test_a_rerun_removes_its_old_figures_and_no_others(tmp_path):
    results = stored("benchmark")
    renamed = copy.deepcopy(results)
    renamed["tasks"][0]["name"] = "old"
    benchmark.write_reports(renamed, "", tmp_path)
    (tmp_path / "figures/mine.svg").touch()
    assert (tmp_path / "figures/1-old.svg").exists()
    benchmark.write_reports(results, "", tmp_path)
    assert [(tmp_path / f"figures/{name}.svg").exists() for name in ("1-old", "mine")] == [
        False,
        True,
    ]


def test_a_rating_without_a_bound_is_shown_as_such(tmp_path):
    results = stored("tournament")
    best, *_, worst = results["standings"]
    best["rating"] = {"mean": 1900, "low": 1712, "high": None}
    best["lead"] = {"mean": 300, "low": None, "high": None}
    worst["rating"] = {"mean": 1100, "low": None, "high": 1288}
    tournament.write_reports(results, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("1712 or more", "1288 or less", "no bounds"):
        assert words in page
    first = next(csv.DictReader((tmp_path / "ratings.csv").read_text("utf-8").splitlines()))
    assert (first["rating_low"], first["rating_high"]) == ("1712", "")
