import json
import os
import shutil
import subprocess
import sys

import pytest

from casino_agents.cli import main
from casino_agents.reports.text import shell_word
from casino_env import __version__
from tests.helpers import ROOT, run_python

USERS = "tests.agents.users_agents"


@pytest.fixture
def casino(casino, monkeypatch):
    monkeypatch.chdir(ROOT)
    return lambda *arguments: casino(arguments)


def test_eval_prints_one_json_object(casino):
    arguments = "--rules classic --players 4 --switch teams=false --rounds 20 --seed 3 --json"
    status, out, said = casino("eval", "counter", "random", *arguments.split())
    result = json.loads(out)
    assert (status, said, result["games"], result["stronger"]) == (0, [], 80, "A")
    assert result["rules"] == {"preset": "classic", "players": 4, "teams": False}
    assert result["protocol"] == "casino-duplicate-v1"
    for name in ("margin", "win_rate"):
        assert result[name]["low"] < result[name]["mean"] < result[name]["high"]


@pytest.mark.parametrize(
    ("command", "sample"),
    [
        ("exploit greedy --json", "exploitability-v1.json"),
        ("train --config tests/samples/run-v1/config.toml --out {} --json", "run-summary-v1.json"),
    ],
)
def test_printed_json_keeps_the_fields_of_version_1(casino, tmp_path, command, sample):
    printed = json.loads(casino(*command.format(tmp_path).split())[1])
    stored = json.loads((ROOT / "tests/samples" / sample).read_text())
    assert (printed["format"], printed["version"]) == (stored["format"], stored["version"])
    assert [name for name in stored if type(printed.get(name)) is not type(stored[name])] == []


def test_results_by_deal_are_those_of_version_1(casino, tmp_path):
    casino("eval", "greedy", "random", "--rounds", 3, "--per-deal", tmp_path / "deals.csv")
    assert (tmp_path / "deals.csv").read_text() == (ROOT / "tests/samples/deals-v1.csv").read_text()


def test_eval_says_plainly_when_a_difference_is_not_significant(casino, tmp_path):
    run = tmp_path / "[bold]run:smile:"
    run.symlink_to(ROOT / "tests/samples/run-v1")
    status, out, _ = casino("eval", run, run, "--matches", 5, "--per-deal", tmp_path / "deals.csv")
    assert (status, "[bold]run:smile:" in out.replace("\n", "")) == (0, True)
    assert "The difference is not significant" in out
    assert len((tmp_path / "deals.csv").read_text().splitlines()) == 11


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval greedy", "Missing argument"),
        ("eval greedy nobody", "unknown agent"),
        ("eval greedy random --rules poker", "unknown preset"),
        ("eval greedy random --players 7", "players must be"),
        ("eval greedy random --switch teams", "write key=value"),
        ("eval greedy random --rounds 1", "rounds must be from 2"),
        ("eval greedy random --rounds x", "--rounds"),
        ("eval greedy random --rounds 5 --matches 5", "not both"),
        ("eval greedy random --record README.md/games", "cannot write"),
        ("eval greedy random --per-deal tests", "cannot write"),
        ("eval greedy random --ray local", "a Ray address is HOST:PORT"),
        ("eval greedy random --ray 127.0.0.1:70000", "a Ray address is HOST:PORT"),
        ("train --config missing.toml", "No such file"),
        ("train --config LICENSE", "cannot read the config"),
        ("train --set step=5", "did you mean 'steps'"),
        ("train --out tests", "holds other files"),
        ("train --out README.md/run", "Not a directory"),
        ("train --resume tests", "not a run's folder"),
        ("train --resume tests --seed 1", "keeps its settings"),
        ("train --algo dqn --device tpu", "unknown device 'tpu'"),
        ("benchmark", "Missing option '--suite'"),
        ("benchmark --suite quik", "did you mean 'quick'"),
        ("benchmark --suite quick --task mimi", "did you mean 'mini'"),
        ("benchmark --suite quick --csv LICENSE", "cannot read the scores"),
        ("benchmark --suite quick --ray local", "a Ray address is HOST:PORT"),
        ("deal", "No such command"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(casino, arguments, cause):
    status, out, said = casino(*arguments.split())
    assert (status, out, len(said)) == (2, "", 1)
    assert cause in said[0]


def test_a_failing_agent_is_shown_with_its_position_and_record(casino):
    status, out, said = casino("eval", f"{USERS}:Breaks", "greedy", "--rounds", 2, "--json")
    assert (status, out) == (2, "")
    assert any(line.startswith(f"casino: error: agent {USERS}:Breaks failed") for line in said)
    assert json.loads(said[-1])["moves"]


def test_without_ray_a_cluster_says_what_to_install(casino, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    status, out, said = casino("eval", "greedy", "random", "--ray", "127.0.0.1:6379")
    assert (status, out, len(said)) == (2, "", 1)
    assert "its ray extra" in said[0]


@pytest.mark.skipif(os.name != "posix", reason="needs escape codes in a file's name")
@pytest.mark.parametrize(
    "command",
    [
        "eval {run} greedy --rounds 2 --workers 1",
        "eval pro:sample=true\x1c greedy --rules spade --rounds 2 --workers 1",
        "play {run} --adviser {run} --save {run}.jsonl",
        pytest.param(
            "train --config tests/samples/run-v1/config.toml --out {run}2", marks=pytest.mark.slow
        ),
    ],
)
def test_no_control_code_in_a_name_reaches_the_terminal(command, monkeypatch, capsys, tmp_path):
    run = shutil.copytree(ROOT / "tests/samples/run-v1", tmp_path / "[red]\x1b[2J\u202e")
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match="0"):
        main([word.format(run=run) for word in command.split(" ")])
    assert "".join(capsys.readouterr()).replace("\n", "").isprintable()


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("name", ["-m", "=m", "it's $HOME", "\x1b[2J'\\ \u202e\xe4\n", "\udcff"])
def test_a_printed_path_names_the_same_file_when_pasted(name):
    word = shell_word(name)
    pasted = subprocess.check_output(["bash", "-c", f"printf %s {word}"])
    assert word.isprintable()
    assert not pasted.startswith((b"-", b"="))
    assert pasted.removeprefix(b"./") == os.fsencode(name)


def run_main(prelude, *arguments):
    script = f"import sys; {prelude}; from casino_agents.cli import main; main()"
    return run_python("-c", script, *arguments)


@pytest.mark.slow
def test_what_an_agent_prints_in_a_worker_stays_out_of_the_json():
    arguments = f"eval {USERS}:Breaks:how=never greedy --rounds 20 --workers 2 --json".split()
    assert json.loads(run_main("pass", *arguments).stdout)["deals"] == 20


def test_help_imports_neither_torch_nor_numba():
    done = run_main("sys.modules.update(torch=None, numba=None)", "--help")
    assert (done.returncode, "eval" in done.stdout) == (0, True)


@pytest.mark.slow
def test_without_torch_a_run_still_plays_and_train_says_what_to_install():
    prelude = "sys.modules.update(torch=None)"
    assert (
        run_main(prelude, "eval", "tests/samples/run-v1", "counter", "--rounds", 5).returncode == 0
    )
    done = run_main(prelude, "train")
    assert (done.returncode, "train extra" in done.stderr) == (2, True)


def test_the_version_is_printed(casino):
    assert casino("--version")[:2] == (0, f"casino-env {__version__}\n")
