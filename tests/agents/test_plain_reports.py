"""Reports that cannot be misread."""

import re

import pytest

from casino_agents import cross_play, tournament
from casino_agents.benchmarking.scores import read_scores
from casino_agents.benchmarking.suite import read_suite
from casino_agents.benchmarking.summary import summarise
from casino_agents.reports.benchmark import write_reports
from casino_agents.reports.charts import curve_chart
from casino_env import Rules, __version__


@pytest.fixture
def reported(tmp_path):
    def report(seeds, **algorithms):
        """Each algorithm is given as its score, and its budget as a multiple of the task's."""
        suite = read_suite("full")
        task = next(task for task in suite.tasks if task.name == "finnish-self")
        lines = ["task,algorithm,seed,steps,score"]
        for name, (score, budgets) in algorithms.items():
            for seed in range(seeds):
                lines.append(f"{task.name},{name},{seed},0,-3")
                lines.append(f"{task.name},{name},{seed},{budgets * task.config.steps},{score}")
        (tmp_path / "in.csv").write_text("\n".join(lines))
        results = summarise(suite, read_scores(tmp_path / "in.csv", suite), {}, [])
        write_reports(results, "", tmp_path)
        rows = next(each for each in results["tasks"] if each["name"] == task.name)["algorithms"]
        page = (tmp_path / "report.md").read_text().replace("\\", "")
        return page, re.search(r"\| finnish-self .*", page)[0], rows

    return report


def test_an_exception_is_marked_wherever_its_score_is_and_wins_no_star(reported):
    page, overview, _ = reported(6, big=(3, 100), good=(2, 1), poor=(1, 1))
    assert "| +3.00 (with exceptions) | ★ +2.00 | +1.00 |" in overview
    assert "| big (with exceptions) | good |" in page


def test_equal_scores_win_no_star(reported):
    assert not {"★", "☆"} & set(reported(6, one=(2, 1), other=(2, 1))[1])


def test_one_seed_gives_no_probability(reported):
    page = reported(1, good=(2, 1), poor=(1, 1))[0]
    assert ("100%" in page, "One seed cannot tell" in page) == (False, True)


def test_a_curve_has_markers_only_where_it_was_measured(reported):
    curve = reported(2, good=(2, 1))[2][0]["curve"]
    assert curve["measured"] == [True, *[False] * (len(curve["steps"]) - 2), True]

    def markers(curve):
        return curve_chart({"a": curve}, {}, "", "", ["a"]).wide.count(b"<use")

    assert markers(curve | {"measured": None}) - markers(curve) == len(curve["steps"]) - 2 > 0


def test_where_the_lowest_total_wins_the_better_agent_is_shown_ahead(tmp_path):
    tournament(["random", "counter"], rules="laisto", rounds=40, out=tmp_path, workers=1)
    page = (tmp_path / "report.html").read_text()
    assert re.search(r"<strong>counter is the strongest: .*95% interval", page)
    assert re.findall(r">([-+])\d+\.\d\d<", page) == ["+", "-"]
    teams = Rules.preset("laisto", players=4, teams=True)
    out = tmp_path / "pairs"
    cross_play(["counter", "greedy"], against="random", rules=teams, rounds=40, out=out, workers=1)
    assert set(re.findall(r">([-+])\d+\.\d\d<", (out / "report.html").read_text())) == {"+"}


@pytest.mark.slow
def test_published_scores_stand_beside_a_users_without_training_or_a_mark(casino, tmp_path):
    (tmp_path / "mine.csv").write_text("task,algorithm,seed,steps,score\nmini,ppo,0,262144,0.1")
    status, _, _ = casino("benchmark --suite full --task mini --published --csv mine.csv --out out")
    page = (tmp_path / "out/report.md").read_text().replace("\\", "")
    assert (status, (tmp_path / "out/runs").exists()) == (0, False)
    assert "| Task | ppo | ppo (published) | dmc (published) |" in page
    assert "| ☆ 0.100 (from CSV) | 0.249 | 0.273 |" in page
    assert "equilibrium" in (tmp_path / "out/figures/1-mini.svg").read_text()
    assert "their own seeds" in casino("benchmark --published --suite full --seeds 3")[2][0]
    assert f"version 1 of the suite full, reported by casino-env {__version__}" in page
    for options, cause in (("quick", "only for the suites"), ("full --correct-luck", "otherwise")):
        assert cause in casino(f"benchmark --published --suite {options}")[2][0]
