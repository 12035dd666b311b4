import csv
import html
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from casino_agents import benchmark, evaluate, exploitability, load
from casino_agents.benchmarking import runner
from casino_agents.benchmarking.scores import read_scores
from casino_agents.benchmarking.statistics import chance_to_beat, interquartile_mean
from casino_agents.benchmarking.suite import read_suite
from casino_agents.benchmarking.summary import summarise
from casino_agents.benchmarking.work import JobResult
from casino_agents.cli import main
from casino_agents.evaluation import store
from casino_agents.reports.benchmark import write_reports
from casino_agents.training import TrainConfig, read_config, train
from casino_env import CasinoError, Rules
from tests.helpers import ROOT

SAMPLE = ROOT / "tests/samples/benchmark-v1"
SUITE = SAMPLE / "suite.toml"
TASK = '[tasks.a]\nsteps = 128\njudge = "greedy"\n'
HEADER = "task,algorithm,seed,steps,score\n"


def faulty(fault):
    algo = "tests.agents.users_algorithms:Wanderer"
    numbers = "seeds = 3\nevaluations = 1\nevaluation_rounds = 4\n"
    return f'{numbers}{TASK}rules = "mini"\n[algorithms.own]\nalgo = "{algo}"\nfault = "{fault}"\n'


def written(path, text, **options):
    path.write_text(text, **{"encoding": "utf-8"} | options)
    return path


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def untimed(folder):
    return [row | {"cpu_seconds": None} for row in rows(folder / "scores.csv")]


def stored_runs(folder):
    return list(folder.glob("runs/*/result.json"))


def stamps(folder):
    """When each stored file was written. Hidden ones are those of a write that was cut short."""
    return {file: file.stat().st_mtime_ns for file in folder.glob("r*s/*/[!.]*")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("benchmark")
    return out, benchmark(SUITE, out, workers=1)


@pytest.mark.slow
def test_a_score_is_that_of_the_policy_that_casino_train_makes_of_the_runs_config(
    finished, tmp_path
):
    out, _ = finished
    final = {(row["task"], row["algorithm"], row["seed"]): row for row in rows(out / "scores.csv")}
    assert {row["steps"] for row in final.values()} == {"256"}
    assert min(float(row["cpu_seconds"]) for row in final.values()) > 0
    (run,), (mixed,) = out.glob("runs/teams-dmc-seed1-*"), out.glob("runs/tiny-ppo-seed0-*")
    config = TrainConfig(**read_config(run / "config.toml"))
    assert load(train(config, tmp_path).folder).sha256 == load(run).sha256
    margin = evaluate(run, "counter", config.game_rules(), rounds=20, seed=901).margin
    assert float(final["teams", "dmc", "1"]["score"]) == margin.mean
    exact = exploitability(f"{mixed}:sample=true", Rules.preset("mini", deck="AS 3H 4S 7S"))
    assert float(final["tiny", "ppo", "0"]["score"]) == exact.exploitability


def test_the_report_ranks_by_each_tasks_measure_and_labels_exceptions(finished):
    out, results = finished
    tiny, teams = ([row["score"]["mean"] for row in t["algorithms"]] for t in results["tasks"])
    assert (tiny, teams) == (sorted(tiny), sorted(teams, reverse=True))
    labels = {row["algorithm"]: row["exceptions"] for row in results["tasks"][0]["algorithms"]}
    assert labels == {"ppo": [], "dmc": [], "wide": ["layers = [16]"]}
    assert {row["algorithm"] for row in results["overall"]["algorithms"]} == {"ppo", "dmc"}
    assert json.loads((out / "results.json").read_text()) == results
    assert (out / "report.html").read_text(encoding="utf-8").count("<img") == 3
    assert len(list(out.glob("figures/*.svg"))) == 3


def test_only_new_or_changed_runs_are_done_again(finished, tmp_path):
    out = shutil.copytree(finished[0], tmp_path / "out")
    before = stamps(out)
    changed = written(tmp_path / "s.toml", SUITE.read_text().replace("[16]", "[4]"))
    benchmark(changed, out, tasks=["tiny"], algorithms=["ppo", "wide"], seeds=1, workers=1)
    assert before.items() <= stamps(out).items()
    assert {file.parent.name[:-11] for file in stamps(out).keys() - before} == {"tiny-wide-seed0"}
    assert benchmark(SUITE, out) == finished[1]


@pytest.mark.slow
def test_a_killed_benchmark_resumes_to_the_same_scores(tmp_path):
    suite, out, sign = (
        written(tmp_path / "s.toml", faulty("stalls")),
        tmp_path / "a",
        tmp_path / "x",
    )
    command = ["-m", "casino_agents.cli", "benchmark", "--suite", suite, "--out", out]
    command.append("--allow-pickle")
    env = os.environ | {"STALL_SIGN": str(sign)}
    with subprocess.Popen([sys.executable, *command, "--workers=1"], env=env, cwd=ROOT) as driver:
        try:
            # The worker may stall in the second run before the driver has stored the first.
            while driver.poll() is None and not (sign.exists() and stored_runs(out)):
                time.sleep(0.1)
        finally:
            driver.kill()
    kept = stamps(out)
    assert len(stored_runs(out)) == 1
    for folder in (out, tmp_path / "b"):
        benchmark(suite, folder, workers=1, assume_unchanged=True, allow_pickle=True)
    assert kept.items() <= stamps(out).items()
    assert untimed(out) == untimed(tmp_path / "b")
    assert len(untimed(out)) == 6


def test_a_failed_run_loses_no_other_but_the_survivors_get_no_figure(tmp_path, capsys):
    suite = written(tmp_path / "s.toml", faulty("raises"))
    with pytest.raises(SystemExit, match="1"):
        main(
            [
                "benchmark",
                f"--suite={suite}",
                f"--out={tmp_path}",
                "--workers=1",
                "--json",
                "--allow-pickle",
            ]
        )
    said = capsys.readouterr()
    (failure,), (task,) = (json.loads(said.out)[key] for key in ("failures", "tasks"))
    assert (failure["seed"], task["algorithms"]) == (1, [])
    kept = [json.loads(file.read_text()) for file in stored_runs(tmp_path)]
    assert [run["exceptions"] for run in kept] == [["another network than the task's"]] * 2
    assert "Traceback" in (tmp_path / failure["folder"] / "error.txt").read_text()
    for text in (said.err, (tmp_path / "report.md").read_text(encoding="utf-8")):
        assert "ZeroDivisionError" in text


def test_a_users_scores_join_those_of_the_suite(finished, tmp_path, capsys):
    out = shutil.copytree(finished[0], tmp_path / "out")
    lines = "".join(f"teams,mine,{seed},300,{50 + seed}\n" for seed in range(4))
    mine = written(tmp_path / "mine.csv", HEADER + lines)
    with pytest.raises(SystemExit, match="0"):
        main(["benchmark", f"--suite={SUITE}", f"--out={out}", f"--csv={mine}"])
    assert "+51.50" in capsys.readouterr().out
    best = next(row for row in rows(out / "summary.csv") if row["task"] == "teams")
    assert best["exceptions"] == "read from a CSV file; scored at 300 moves, not 256"
    beats = [row for row in rows(out / "comparisons.csv") if row["algorithm"] == "mine"]
    assert [row["probability"] for row in beats] == ["1.0", "1.0"]
    for file, cause in (SAMPLE / "scores.csv", "rename it"), (out / "scores.csv", "overwrite"):
        with pytest.raises(CasinoError, match=cause):
            benchmark(SUITE, out, csv=[file])


def without_intervals(figures):
    """Those of version 1 were too narrow over so few seeds. Nor did it say what was measured."""

    def estimates(table):
        return {name: table[name] for name in table.keys() - {"low", "high", "measured"}}

    return json.loads(json.dumps(figures), object_hook=estimates)


def test_a_stored_benchmark_of_version_1_gives_its_figures_again():
    folder = store.Store(SAMPLE, runner.LAYOUT, assume_unchanged=True)
    suite = read_suite(SUITE)
    stored, scores = json.loads((SAMPLE / "results.json").read_text()), SAMPLE / "scores.csv"
    run = folder.load(Path("run"), JobResult, store.Origin())
    assert run.to_curves() == [read_scores(scores, suite)["teams", "dmc", 1]]
    references = {(t["name"], k): v for t in stored["tasks"] for k, v in t["references"].items()}
    found = summarise(suite, read_scores(scores, suite), references, [])
    for part in ("overall", "tasks"):
        assert without_intervals(found[part]) == without_intervals(stored[part])


def test_a_folder_with_other_results_or_a_damaged_run_is_refused_and_kept(finished, tmp_path):
    out = shutil.copytree(finished[0], tmp_path / "out")
    stored_runs(out)[0].write_text("{")
    written(tmp_path / "report.md", "mine")
    tournament = shutil.copytree(ROOT / "tests/samples/tournament-v1", tmp_path / "tournament")
    for folder, cause in (
        (out, "delete it to make that result again"),
        (tmp_path, "has report.md"),
        (tmp_path / "report.md", "is a file"),
        (tournament, "not a casino-benchmark file"),
    ):
        with pytest.raises(CasinoError, match=cause):
            benchmark(SUITE, folder)
    assert (tmp_path / "report.md").read_text() == "mine"


def test_users_names_stay_text_in_every_report(tmp_path):
    name = "=<script>_[a](http://b) | *$c$* &lt;"
    suite = read_suite(written(tmp_path / "s.toml", TASK.replace(".a]", f'."{name}"]')))
    scores = written(tmp_path / "mine.csv", f"{HEADER}'{name},{name},0,128,1\n")
    failure = {"task": name, "algorithm": name, "seed": 0, "error": name}
    write_reports(summarise(suite, read_scores(scores, suite), {}, [failure]), "", tmp_path)
    rendered = MarkdownIt("commonmark").enable("table").render((tmp_path / "report.md").read_text())
    for page in (rendered, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert page.replace("<wbr>", "").count(f">{html.escape(name)}</t") == 6
        assert "<script" not in page
    assert [row["algorithm"] for row in rows(tmp_path / "summary.csv")] == [f"'{name}"]
    assert "&lt;script" in next(tmp_path.glob("figures/*")).read_text(encoding="utf-8")


def test_the_interquartile_mean_ignores_outliers_and_resamples_within_each_task():
    assert interquartile_mean([np.array([-99, 0, 1, 2, 3, 4, 5, 99.0])])["mean"] == 2.5
    assert set(interquartile_mean([np.zeros(10), np.ones(10)]).values()) == {0.5}
    assert interquartile_mean([np.ones(1)]) == {"mean": 1, "low": None, "high": None}


def test_the_chance_to_beat_counts_ties_half_and_averages_over_tasks():
    ours, theirs = [np.array([1.0, 3]), np.array([5.0, 6])], [np.array([1.0, 2]), np.zeros(3)]
    assert chance_to_beat(ours, theirs)["mean"] == (5 / 8 + 1) / 2


@pytest.mark.parametrize("name", ["quick", "full"])
def test_a_named_suite_gives_all_the_same_budget_and_network(name):
    entries = read_suite(name).entries
    assert {entry.algorithm for entry in entries} >= {"ppo", "dqn", "dmc"}
    for entry in entries:
        size = vars(entry.config).get("games", 1) * entry.config.rollout
        assert -entry.config.steps % size <= 0.02 * entry.config.steps
        assert entry.exceptions() == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 3\n" + TASK, "unknown setting 'seed': did you mean 'seeds'"),
        ("seeds = 0\n" + TASK, "seeds must be from 1"),
        ("version = 2\n" + TASK, "upgrade casino-env"),
        ("seeds = 3", "has no tasks"),
        ("tasks = ['a']", r"as in \[tasks.NAME\]"),
        (TASK, "nothing to compare"),
        (TASK + "oponent = 'self'", "task 'a': unknown setting 'oponent': did you mean 'opponent'"),
        (TASK + "opponent = 'gredy'", "opponent is self or an agent spec.*did you mean 'greedy'"),
        (TASK + "players = '4'", "players must be an integer"),
        (TASK.replace("greedy", "exploitability"), "too large to solve"),
        (TASK + "[algorithms.dnq]", "did you mean 'dqn'"),
        (TASK + "[algorithms.dmc]\nepsilom = 1", "'dmc': on 'a': .*did you mean 'epsilon'"),
        (TASK + "[algorithms.dmc]\non.a.epsilon = 2", "epsilon must be from 0 to 1"),
        (TASK + "[algorithms.dmc]\nsteps = 999", "steps is the same for all"),
        (TASK + "[algorithms.dmc]\nonly = ['aa']", "unknown task 'aa': did you mean 'a'"),
        (TASK + "[algorithms.dmc]\ndevice = 'cuda:99'", "device cuda:99 is not available"),
        ("allow_pickle = true\n" + TASK, "cannot set allow_pickle"),
        (TASK + "allow_pickle = true", "cannot set allow_pickle"),
        (TASK + "[algorithms.dmc]\nallow_pickle = true", "cannot set allow_pickle"),
        (TASK + "[algorithms.dmc]\non.a.allow_pickle = true", "cannot set allow_pickle"),
        (TASK + "[algorithms.dmc]\ngrid.allow_pickle = [true]", "cannot set allow_pickle"),
        (TASK + "[algorithms.dmc]\nonly = 'a'", "only must be a list"),
        (TASK + "rules = 'spade'\nopponent = {pro = 1, net = 1}", "are one agent under spade"),
        (TASK + "[algorithms.nfsp]", "rules must be mini"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_runs(text, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        benchmark(written(tmp_path / "s.toml", text), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_or_by_a_spreadsheet_read_the_same(encoding, tmp_path):
    windows = {"encoding": encoding, "newline": "\r\n"}
    suite = read_suite(written(tmp_path / "suite.toml", SUITE.read_text(), **windows))
    assert suite == read_suite(SUITE)
    clean = written(tmp_path / "a.csv", HEADER + "tiny,x y,0,0,2\ntiny,x y,0,1000,-1.5\n")
    title = "Mine;;\n\nScore;Task;Algorithm;Seed;Steps;\n"
    sheet = title + "-1,5; tiny;x y;0;1e3;\n2;tiny;x\xa0y;0;0.0;\n;;\n"
    saved = written(tmp_path / "b.csv", sheet, **windows)
    assert read_scores(saved, suite) == read_scores(clean, suite)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (HEADER, "no rows"),
        ("task,algorithm,seed,steps\n", "one column named score"),
        (HEADER + "tine,x,0,1,1", "line 2: unknown task 'tine': did you mean 'tiny'"),
        (HEADER + "tiny,x,0,1", "score is empty"),
        (HEADER + "tiny,x\u200b,0,1,1", "hidden character"),
        (HEADER + "tiny,x,0,1,nan", "score must be a plain number"),
        (HEADER + "tiny,x,0,1,1,5", "more cells than the header"),
        (HEADER + "tiny,x,0,256.000,1", "without separators"),
        (HEADER + 'tiny,x,0,1,"1,250"', "line 2: score '1,250' could have decimals or thousands"),
        (HEADER.replace(",", ";") + "tiny;x;0;1;0,5\ntiny;x;0;2;1.250", "line 3: .* thousands"),
        (HEADER[:-1] + ",cpu_seconds\ntiny,x,0,1,1,-2", "cpu_seconds must be at least 0"),
        (HEADER + "tiny,x,0,1,1\ntiny,x,0,1,2", "line 3: an earlier row"),
        ("version," + HEADER + "2,tiny,x,0,1,1", "upgrade casino-env"),
    ],
)
def test_bad_scores_are_refused_by_line(text, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        read_scores(written(tmp_path / "mine.csv", text), read_suite(SUITE))


SMALL = 'seeds = 1\nevaluations = 1\nevaluation_rounds = 4\n[tasks.a]\nrules = "mini"\nsteps = 64\n'
RUN = ROOT / "tests/samples/run-v1"


def planned_runs(suite, allow_pickle=False):
    plan = runner._plan(read_suite(suite, allow_pickle=allow_pickle), allow_pickle)
    return {place: each for place, each in plan.items() if place.parts[0] == "runs"}


@pytest.mark.parametrize(
    ("text", "unchecked"),
    [
        (f"opponent = '{RUN}'\njudge = 'net'\n[algorithms.dmc]", ()),
        ("judge = '{}'\n[algorithms.dmc]", "tests.agents.users_agents:Tally"),
        ("opponent = {{'{}' = 1, self = 1}}\n[algorithms.ppo]", "tests.agents.users_agents:Tally"),
        ("[algorithms.own]\nalgo = '{}'", "tests.agents.users_algorithms:Wanderer"),
        ("[algorithms.dmc]\nnetwork = '{}'", "tests.agents.users_networks:Plain"),
    ],
    ids=["ours", "judge", "opponent", "algorithm", "network"],
)
def test_any_part_that_is_users_code_makes_a_run_unfit_for_reuse(text, unchecked, tmp_path):
    suite = written(tmp_path / "s.toml", SMALL + text.format(unchecked))
    (run,) = planned_runs(suite, allow_pickle=True).values()
    assert run.origin.unchecked == ((unchecked,) if unchecked else ())


@pytest.mark.parametrize(
    ("setting", "sample"),
    [
        ("[algorithms.dmc]\ninit", "run-v1/policy.safetensors"),
        ("[algorithms.clone]\nrecords", "records-v1.jsonl"),
    ],
    ids=["init", "records"],
)
def test_a_run_depends_on_the_files_that_it_learns_from(setting, sample, tmp_path):
    file = Path(shutil.copy(SAMPLE.parent / sample, tmp_path))
    suite = written(
        tmp_path / "s.toml", f"{TASK}{setting} = '{file}'".replace("[tasks", "seeds = 1\n[tasks")
    )
    ((place, run),) = planned_runs(suite).items()
    assert runner._changed_meanwhile(run.origin) is None
    if file.suffix == ".jsonl":
        file.write_bytes(file.read_bytes() + b"\n")
    else:
        shutil.copy(RUN / "checkpoints/step-000000000000.safetensors", file)
    assert place not in planned_runs(suite)
    assert "changed while the benchmark ran" in runner._changed_meanwhile(run.origin)


@pytest.mark.slow
def test_a_judge_whose_weights_changed_gives_new_scores_and_the_old_are_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    source = "import pathlib, casino_agents\n"
    source += "make = lambda: casino_agents.load(pathlib.Path('weights').read_text())"
    written(tmp_path / "weighted_judge.py", source)
    suite = written(tmp_path / "s.toml", SMALL + "judge = 'weighted_judge:make'")
    scores = written(tmp_path / "mine.csv", HEADER + "a,mine,0,64,1")
    for judge in ("random", "greedy"):
        written(tmp_path / "weights", judge)
        (task,) = benchmark(suite, "out", csv=[scores], workers=1, allow_pickle=True)["tasks"]
        assert (
            task["references"]["counter"]
            == evaluate("counter", judge, "mini", rounds=4).margin.mean
        )
    assert len(list(tmp_path.glob("out/outdated/1/references/*/result.json"))) == 3


@pytest.mark.slow
def test_other_code_of_ours_trains_again_unless_the_user_vouches(
    finished, tmp_path, monkeypatch, caplog
):
    out = shutil.copytree(finished[0], tmp_path / "out")
    before = stamps(out)
    monkeypatch.setattr(store, "code_hash", lambda: "edited")
    assert benchmark(SUITE, out, assume_unchanged=True) == finished[1]
    assert stamps(out) == before
    benchmark(SUITE, out, tasks=["tiny"], algorithms=["wide"], seeds=1, workers=1)
    assert "not reused: 4. casino-env itself has changed" in caplog.text
    for folder in (out, out / "outdated/1"):
        (run,) = folder.glob("runs/tiny-wide-seed0-*")
        assert (run / "policy.safetensors").exists()
        assert len(list(run.glob("tensorboard/events*"))) == 1
        assert rows(run / "metrics.csv")[-1]["steps"] == "256"


@pytest.mark.parametrize(
    "text",
    [
        "judge = 'foreign:make:depth=2'",
        "opponent = {'foreign:make' = 1, self = 1}",
        "partner = 'foreign:make'",
        "network = 'foreign:make'",
        "[algorithms.'foreign:make']",
        "[algorithms.own]\nalgo = 'foreign:make'",
        "[algorithms.own]\ngrid.algo = ['dmc', 'foreign:make']",
        "[algorithms.dmc]\non.a.network = 'foreign:make'",
        "[algorithms.dmc]\ninit = 'foreign:make'",
        "[algorithms.ppo]\nteacher = 'foreign:make'",
    ],
)
def test_a_suite_imports_no_code_without_trust(text, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    written(tmp_path / "foreign.py", "raise SystemExit('imported')")
    with pytest.raises(CasinoError, match=r"foreign:make.*--allow-pickle"):
        read_suite(written(tmp_path / "s.toml", SMALL + text))


def test_an_algorithm_that_is_typed_needs_no_trust_and_grants_none(tmp_path):
    algo = "tests.agents.users_algorithms:Wanderer"
    (entry,) = read_suite(written(tmp_path / "s.toml", SMALL), algorithms=[algo]).entries
    assert entry.config.algo == algo
    for name, table in ("own", f"algo = '{algo}'"), (algo, "network = 'foreign:make'"):
        suite = written(tmp_path / "s.toml", f"{SMALL}[algorithms.'{name}']\n{table}")
        with pytest.raises(CasinoError, match="--allow-pickle"):
            read_suite(suite, algorithms=[name])


def test_an_edited_file_of_rules_gives_every_job_another_folder(tmp_path):
    rules = tmp_path / "house.toml"
    suite = written(tmp_path / "s.toml", f"{TASK}rules = '{rules}'\n[algorithms.dmc]")
    places = []
    for points in (1, 2):
        written(rules, f"preset = 'classic'\nsweep_points = {points}")
        places.append(set(runner._plan(read_suite(suite, seeds=1), allow_pickle=False)))
    assert len(places[0]) == 4
    assert places[0].isdisjoint(places[1])


def test_stored_folders_keep_their_names(tmp_path):
    then = "learning_rate = 0.003\ngae_lambda = 0.7\nvalue_weight = 0.1\noverlap = false\n"
    suite = written(tmp_path / "suite.toml", SUITE.read_text().replace(".ppo]\n", f".ppo]\n{then}"))
    names = {place.name for place in runner._plan(read_suite(suite), allow_pickle=False)}
    assert names >= {
        "tiny-ppo-seed0-77b541fd3b",
        "teams-dmc-seed1-596c23e5d8",
        "tiny-random-aeb688381f",
    }


def test_a_task_names_the_agents_that_really_play(tmp_path):
    text = "[tasks.a]\nrules = 'spade'\nopponent = 'pro'\njudge = 'pro'"
    (task,) = read_suite(written(tmp_path / "s.toml", text)).tasks
    assert (task.config.opponent, task.judge) == ("net", "net")


@pytest.mark.parametrize(("device", "gpus"), [("cpu", 0), ("cuda", 1), ("auto", "auto")])
def test_on_a_cluster_a_run_reserves_the_gpu_that_its_device_needs(device, gpus):
    jobs = runner._plan(read_suite(SUITE, device=device), allow_pickle=False)
    assert runner._gpus(jobs, on_cluster=True) == gpus


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"device": "cuda:1", "ray": "127.0.0.1:1"}, "cpu, cuda or auto, not cuda:1"),
        ({"algorithms": itertools.repeat("ppo")}, "at most 1,000"),
        ({"tasks": "tiny"}, "must be a list"),
        ({"csv": [3]}, "must be a path"),
        ({"tasks": ["tiny"], "correct_luck": True}, "none of these tasks"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_runs(arguments, cause, tmp_path):
    with pytest.raises(CasinoError, match=cause):
        benchmark(SUITE, tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()
