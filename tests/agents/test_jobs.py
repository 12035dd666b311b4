"""Jobs in local processes. tests/integrations has those on a Ray cluster."""

import os
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import pytest

from casino_agents.jobs import JobFailed, Workers, local_spec, parcel
from casino_env import AgentError, CasinoError
from tests.helpers import ROOT


def run(function, jobs, count=2, **options):
    with Workers(count) as workers:
        return list(workers.run(function, jobs, **options))


@pytest.mark.parametrize("in_order", [False, True])
def test_results_come_as_they_end_or_in_order(in_order, tmp_path):
    def wait_or_release(job):  # job 3 begins only once the driver has the result of job 1
        (tmp_path / str(job)).touch()
        while job == 0 and not (tmp_path / "3").exists():
            time.sleep(0.01)
        return 10 * job

    ended = run(wait_or_release, range(4), in_order=in_order)
    assert sorted((done.job, done.value) for done in ended) == [(0, 0), (1, 10), (2, 20), (3, 30)]
    assert [done.job for done in ended[:2]] == ([0, 1] if in_order else [1, 2])


def test_a_jobs_failure_is_reported_and_loses_no_other():
    def work(job):
        if job == "refuses":
            error = AgentError("no such move")
            error.record = "the game"
            raise error
        return {"divides": lambda: 1 / 0, "locks": threading.Lock, "works": lambda: 7}[job]()

    divides, refuses, locks, works = run(
        work, ["divides", "refuses", "locks", "works"], in_order=True
    )
    assert (works.value, works.error) == (7, None)
    with pytest.raises(JobFailed, match=r"^ZeroDivisionError: division by zero$"):
        divides.value  # noqa: B018
    assert "in work" in divides.trace
    assert (type(refuses.error), refuses.error.record) == (AgentError, "the game")
    assert "cannot send" in str(locks.error)


def test_a_job_whose_worker_dies_runs_again_but_not_for_ever(tmp_path):
    def die(deaths):
        with (tmp_path / str(deaths)).open("a") as tries:
            tries.write("x")
        if len((tmp_path / str(deaths)).read_text()) <= deaths:
            os._exit(1)
        return deaths

    hopeless, unlucky, spared = run(die, [9, 1, 0], in_order=True)
    assert (unlucky.value, spared.value) == (1, 0)
    assert "lost its worker 3 times" in str(hopeless.error)
    assert {file.name: len(file.read_text()) for file in tmp_path.iterdir()} == {
        "9": 3, "1": 2, "0": 1,
    }  # fmt: skip


def test_leaving_early_kills_the_running_jobs_and_starts_no_more(tmp_path):
    def stall(job):
        if job == 1:
            (tmp_path / "draft").write_text(str(os.getpid()))
            (tmp_path / "draft").rename(tmp_path / "pid")
            threading.Event().wait()
        while not (tmp_path / "pid").exists():
            time.sleep(0.01)

    jobs = iter(range(5))
    with Workers(2) as workers:
        ended = workers.run(stall, jobs)
        assert next(ended).job == 0
    assert list(jobs) == [2, 3, 4]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


ENDLESS_JOB = """
import time
from casino_agents.jobs import Workers
next(Workers(1).run(lambda _: (print("began", flush=True), time.sleep(600)), [0]))
"""


def test_a_worker_does_not_outlive_a_killed_driver():
    with subprocess.Popen([sys.executable, "-c", ENDLESS_JOB], stderr=subprocess.PIPE) as driver:
        assert driver.stderr.readline() == b"began\n"
        driver.kill()
        driver.communicate(timeout=120)  # the pipe stays open for as long as the worker lives


@pytest.fixture
def send(monkeypatch, tmp_path_factory):
    """Packs a parcel for some specs, and unpacks it as a cluster's worker would."""
    scratch = str(tmp_path_factory.mktemp("node"))
    monkeypatch.setattr(parcel, "_copies", {})
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda specs: parcel.Parcel(specs, lambda: scratch).enter()


def test_a_parcel_brings_the_files_that_specs_and_their_options_name(send, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("greedy/policy.safetensors", "run/policy.safetensors", "run/log", "a:b=c", "w"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(name)
    specs = ["greedy", "run:sample=true", "a:b=c", "mine:make:depth=2,weights=w"]
    send(specs)
    monkeypatch.chdir(ROOT)
    named, run, odd, factory = map(local_spec, specs)
    assert named == "greedy"
    assert [file.read_text() for file in Path(run.removesuffix(":sample=true")).iterdir()] == [
        "run/policy.safetensors"
    ]
    assert Path(odd).read_text() == "a:b=c"
    assert Path(factory.removeprefix("mine:make:depth=2,weights=")).read_text() == "w"


def test_a_parcel_brings_the_users_modules_and_nothing_installed(send, tmp_path, monkeypatch):
    imported = {"solo": "solo.py", "kit": "kit/__init__.py", "spread.part": "spread/part.py"}
    imported |= {"built": "built/__init__.py", "built.core": "built/core.so"}
    for name in (*imported.values(), "kit/later.py", "kit/notes.txt", "kit/.env/x.py", "other.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    earlier = parcel._users_sources().keys()  # these tests, and whatever they have imported
    for name, file in imported.items():
        monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(__file__=str(tmp_path / file)))
    send([])
    arrived = {path.relative_to(sys.path[0]).as_posix() for path in Path(sys.path[0]).rglob("*.*")}
    assert arrived - earlier == {"solo.py", "kit/__init__.py", "kit/later.py", "spread/part.py"}
    assert not any(name.startswith(("numpy", "pytest", "json", "casino_")) for name in arrived)


def test_a_node_with_other_code_refuses_a_parcel(send, monkeypatch):
    monkeypatch.setattr(parcel, "_release", iter(["the driver's", "the node's"]).__next__)
    with pytest.raises(CasinoError, match="other code for casino-env"):
        send([])
