"""Quotes and names in a user's CSV file of scores."""

import pytest

from casino_agents import benchmark
from casino_agents.benchmarking.scores import read_scores
from casino_agents.benchmarking.suite import read_suite
from casino_env import CasinoError

HEADER = "task,algorithm,seed,steps,score,notes\n"
TASK = 'evaluation_rounds = 4\n[tasks."é"]\nsteps = 1000\njudge = "greedy"\n'


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "suite.toml").write_text(TASK, encoding="utf-8")
        (tmp_path / "scores.csv").write_text(text, encoding="utf-8")
        return list(read_scores(tmp_path / "scores.csv", read_suite(tmp_path / "suite.toml")))

    return read


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + 'é,m,0,1000,0.5,"first\né,m,1,1000,0.7,\n', "line 2 opens a quote"),
        (HEADER + 'é,m,0,1000,0.5,\né,m,1,1000,0.7,"last', "line 3 opens a quote"),
        (HEADER + 'é,m,0,1000,0.5,"first\né,m,1,1000,0.7,5"\n', "line 2 opens a quote"),
        (HEADER + 'é,m,0,1000,0.5,"long\n' + "x\n" * 70_000, "line 2: .*quote"),
        (HEADER.replace("notes", '"notes') + "é,m,0,1000,0.5,\n", "header opens a quote"),
    ],
    ids=range(5),
)
def test_an_unclosed_quote_is_refused(read, text, cause):
    with pytest.raises(CasinoError, match=cause):
        read(text)


def test_a_closed_quote_may_span_lines_and_have_a_space_after_it(read):
    text = HEADER + 'é,"m" ,0,1000,0.5,"two,\nlines"\né,m,1,1000,0.7,a 5" screen'
    assert read(text) == [("é", "m", 0), ("é", "m", 1)]


def test_names_that_differ_in_case_or_in_how_an_accent_is_stored_are_one(read):
    rows = "é,Café,0,1000,1\nE\u0301,CAFÉ,1,1000,1\nÉ,cafe\u0301,2,1000,1\né,cafe,0,1000,1\n"
    assert read(HEADER + rows) == [*(("é", "Café", seed) for seed in range(3)), ("é", "cafe", 0)]
    with pytest.raises(CasinoError, match="line 3: an earlier row has the same"):
        read(HEADER + "é,mine,0,1000,1\né,MINE,0,1000,2\n")


def test_a_name_spelt_another_way_still_clashes_with_another_files_or_the_suites(tmp_path):
    (suite := tmp_path / "suite.toml").write_text(TASK, encoding="utf-8")
    for name in ("dmc", "DMC"):
        (tmp_path / f"{name.isupper()}.csv").write_text(f"{HEADER}é,{name},0,1000,1\n", "utf-8")
    files = [tmp_path / "False.csv", tmp_path / "True.csv"]
    for arguments in ({"csv": files}, {"csv": files[1:], "algorithms": ["dmc"]}):
        with pytest.raises(CasinoError, match="has 'dmc' on 'é', as has"):
            benchmark(suite, tmp_path / "out", **arguments)


@pytest.mark.parametrize(
    "text",
    [
        '"Score by task, for each seed\n' + HEADER + "é,m,0,1000,1.125,\n",
        "task;algorithm;seed;steps;score;notes, if any\né;m;0;1000;1,125;a, b\n",
        "task;algorithm;seed;steps;score\né;m;0;1000;1.125\n",
        "task\talgorithm\tseed\tsteps\tscore\tbound\né\tm\t0\t1000\t1,125\t0,5\n",
        '"task"|"algorithm"|"seed"|"steps"|"score"\né|m|0|1000|1.125\n',
    ],
    ids=["title", "semicolons", "semicolons and points", "tabs", "bars"],
)
def test_any_dialect_gives_the_same_score(text, tmp_path):
    (tmp_path / "suite.toml").write_text(TASK, encoding="utf-8")
    (tmp_path / "scores.csv").write_text(text, encoding="utf-8")
    scores = read_scores(tmp_path / "scores.csv", read_suite(tmp_path / "suite.toml"))
    assert scores["é", "m", 0].points == [(1000, 1.125, None)]
