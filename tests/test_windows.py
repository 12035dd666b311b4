"""What Windows does otherwise, imitated with mocks. None of this has run on Windows itself."""

import csv
import errno
import sys
import tempfile
from pathlib import Path

import pytest

from casino_agents.registry import split_options
from casino_agents.reports.text import shell_word
from casino_agents.training import TrainConfig, resume, train
from casino_agents.ui.play.match import Match
from casino_env import CasinoError, Game, Record, write_records
from casino_env.engine.compiler import cache
from casino_env.support import files
from tests.agents.training.test_training import TINY


@pytest.fixture
def held_open(monkeypatch):
    """By file name, how many more times replacing it fails as if another program had it open."""
    refusals, replace = {}, Path.replace

    def try_to_replace(partial, target):
        if refusals.get(name := Path(target).name, 0) > 0:
            refusals[name] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", try_to_replace)
    monkeypatch.setattr(files, "_PAUSES_FOR_READER", (0, 0, 0))
    return refusals


def test_a_write_outlasts_a_brief_reader(held_open, tmp_path):
    held_open["games"] = 2
    assert write_records(tmp_path / "games", Game(seed=0)) == 1


def test_a_run_goes_on_while_its_metrics_and_curve_are_open_and_loses_no_row(held_open, tmp_path):
    held_open |= {"metrics.csv": 99, "learning_curve.png": 99}
    with pytest.warns(
        UserWarning, match="cannot write .*(metrics.csv|curve.png): Access is denied"
    ):
        assert train(TrainConfig(**TINY), tmp_path).steps == 256
    held_open.clear()
    resume(tmp_path, steps=384)
    (metrics,) = tmp_path.glob("*.csv")
    rows = csv.DictReader(metrics.read_text().splitlines())
    assert (metrics.name, [row["steps"] for row in rows]) == (
        "metrics.csv",
        ["0", "128", "256", "384"],
    )


@pytest.mark.parametrize(
    ("spec", "target", "options"),
    [
        (r"mine:make:path=C:\runs\a,depth=2", "mine:make", {"path": r"C:\runs\a", "depth": 2}),
        (r"C:\a.zip:normalize=D:/b.pkl", r"C:\a.zip", {"normalize": "D:/b.pkl"}),
        (r"C:\runs\a", r"C:\runs\a", {}),
    ],
)
def test_a_spec_and_its_options_may_name_drives(spec, target, options):
    assert split_options(spec) == (target, options)


def test_a_saved_opponent_on_a_drive_is_not_taken_for_code(tmp_path):
    write_records(tmp_path / "match", Record(Game(seed=0), ["human", r"C:\runs\gone"]))
    with pytest.raises(CasinoError, match="there is no run folder"):
        Match.resumed(tmp_path / "match", [], allow_pickle=False)


def test_a_printed_command_is_quoted_for_its_shells(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = [shell_word(path) for path in (r"runs\a", r"my runs\a&b")]
    monkeypatch.undo()
    assert words == [r"runs\a", r'"my runs\a&b"']


def test_the_cache_takes_paths_of_any_length(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    found = [cache._of_any_length(path) for path in (r"C:\a", r"\\host\a", r"\\?\C:\a")]
    monkeypatch.undo()
    assert found == [r"\\?\C:\a", r"\\?\UNC\host\a", r"\\?\C:\a"]


def test_the_cache_probes_a_folder_once_and_without_tempfile(monkeypatch, tmp_path):
    def denied(path):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    tries = []
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert (cache._is_writable(tmp_path), list(tmp_path.iterdir())) == (True, [])
    monkeypatch.setattr(Path, "touch", denied)
    assert (cache._is_writable(tmp_path), len(tries)) == (False, 1)
