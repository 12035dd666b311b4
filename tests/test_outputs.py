"""No output replaces an input, another output, a policy or a person's saved match."""

import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from casino_agents import evaluate, load, tournament
from casino_agents.ui.play.open_match import file_for_match
from casino_env import CasinoError, Game, Record, read_records, write_records
from casino_env.support import files
from tests.helpers import ROOT

SAMPLES = ROOT / "tests/samples"
EVAL = "eval greedy random --rounds 2 --workers 1"
WRITERS = {
    "games": f"{EVAL} --record",
    "deals": f"{EVAL} --per-deal",
    "page": "replay source --html",
    "moves": "replay source --csv",
    "picture": "replay source --png",
}
PRECIOUS = [
    "play-v1.jsonl",
    "run-v1/policy.safetensors",
    "run-nfsp-v1/policy.safetensors",
    "sb3-model-v1.zip",
    "run-v1/config.toml",
    "run-v1/metrics.csv",
    "run-v1/versions.json",
    "tournament-v1/results.json",
    "benchmark-v1/scores.csv",
]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(casino):
    """Run a command that must fail with one line and change no file. Gives that line."""
    shutil.copy(SAMPLES / "play-v1.jsonl", "source")

    def run(command):
        before = contents()
        status, out, said = casino(command)
        assert (status, out, len(said), contents()) == (2, "", 1, before)
        return said[0]

    return run


@pytest.mark.parametrize("sample", PRECIOUS)
def test_no_command_writes_over_a_policy_a_saved_match_or_results(refused, sample):
    shutil.copy(SAMPLES / sample, "kept")
    for command in WRITERS.values():
        assert "cannot write kept: it holds" in refused(f"{command} kept")


def test_an_output_replaces_its_own_kind_and_no_other(casino, refused):
    for name, command in WRITERS.items():
        Path(name).write_text("nothing of ours")
        assert [casino(f"{command} {name}")[0] for _ in range(2)] == [0, 0]
        for other in WRITERS.keys() - {name}:
            assert "it holds" in refused(f"{WRITERS[other]} {name}")


def test_two_outputs_are_not_one_file_however_it_is_spelt(refused):
    os.symlink("out", "link")
    for other in ("out", "./out", "link", Path("out").absolute()):
        assert "two outputs" in refused(f"{EVAL} --record out --per-deal {other}")


def test_an_output_does_not_replace_an_agents_code_or_a_file_that_it_is_given(refused, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(os.getcwd())
    Path("own_agent.py").write_text("from tests.agents.users_agents import Wrapper")
    Path("notes").write_text("mine")
    for output in ("--record own_agent.py", "--per-deal own_agent.py", "--record notes"):
        assert "reads it" in refused(f"eval own_agent:Wrapper:log=notes greedy {output}")
    assert "reads it" in refused("replay source --agent own_agent:Wrapper --csv own_agent.py")


def test_a_run_does_not_replace_its_own_opponent(refused):
    shutil.copytree(SAMPLES / "run-v1", "run")
    for opponent in ("run", "run/checkpoints/step-000000000256.safetensors:sample=true"):
        assert "this run reads" in refused(f"train --out run --overwrite --opponent {opponent}")


def test_python_guards_the_same_files(tmp_path):
    match = Path(shutil.copy(SAMPLES / "play-v1.jsonl", tmp_path))
    results = shutil.copytree(SAMPLES / "benchmark-v1", tmp_path / "results")
    for write in (
        lambda: write_records(match, Game(seed=0)),
        lambda: evaluate("greedy", "random", rounds=2, record=match),
        lambda: evaluate("greedy", "random", rounds=2).save_deals(match),
        lambda: load(SAMPLES / "run-v1").network.save(match),
        lambda: tournament(["greedy", "random"], rounds=2).save(results),
    ):
        with pytest.raises(CasinoError, match="it holds"):
            write()
    assert write_records(match, [*read_records(match), Record(Game(seed=0))]) == 2


def test_two_sittings_share_no_file(refused, monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "runs/play-now")
    with file_for_match(None, None) as first, file_for_match(None, None) as second:
        assert first != second
    with file_for_match(None, Path("source")):
        assert "being played elsewhere" in refused("play --resume source --adviser greedy")


def test_files_are_written_even_if_nothing_can_be_printed(casino, monkeypatch):
    def closed(*_):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr("casino_agents.cli.common.print_json", closed)
    casino(f"{EVAL} --record games --per-deal deals --json")
    assert sorted(os.listdir()) == ["deals", "games"]


@pytest.mark.parametrize(
    "command", [*WRITERS.values(), "tournament greedy random --rounds 2 --out"]
)
def test_a_failed_write_names_its_file_and_leaves_nothing(casino, command, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    shutil.copy(SAMPLES / "play-v1.jsonl", "source")
    monkeypatch.setattr(os, "fsync", full)
    status, _, said = casino(f"{command} wanted")
    assert (status, list(contents())) == (2, [Path("source")])
    assert said[-1].startswith("casino: error: cannot write wanted")
    assert said[-1].endswith(": No space left on device")


def test_a_killed_writers_partial_goes_at_the_next_write_but_a_live_ones_stays(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(files, "_WAIT_FOR_WRITER", 0.05)
    script = (
        "from casino_env.support.files import replacing\n"
        "with replacing('games') as write: write(b'half'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as writer:
        try:
            writer.stdout.readline()
            files.remove_abandoned(tmp_path)
            with pytest.raises(CasinoError, match="it is being written"):
                write_records(tmp_path / "games", Game(seed=0))
            assert [path.read_bytes() for path in tmp_path.glob(".*.tmp")] == [b"half"]
        finally:
            writer.kill()
    evaluate("greedy", "random", rounds=2, record=tmp_path / "games")
    assert os.listdir(tmp_path) == ["games"]


def test_a_tournament_removes_the_partials_of_pairings_that_it_need_not_write_again(tmp_path):
    tournament(["greedy", "random"], rounds=2, out=tmp_path)
    files.beside(tmp_path / "pairings/0-1.json", ".tmp").touch()
    tournament(["greedy", "random"], rounds=2, out=tmp_path)
    assert list(tmp_path.rglob(".*")) == []
