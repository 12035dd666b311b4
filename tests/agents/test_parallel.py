"""Jobs in local processes. tests/integrations has those on a Ray cluster."""

import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from casino_agents import evaluate, shipping
from casino_agents.parallel import JobFailed, Workers
from casino_agents.shipping import local_spec
from casino_env import AgentError, CasinoError
from tests.helpers import ROOT


def run(function, jobs, count=2, **options):
    with Workers(count) as workers:
        return list(workers.run(function, jobs, **options))


@pytest.mark.parametrize("in_order", [False, True])
def test_results_come_as_they_end_or_in_order(in_order, tmp_path):
    def wait_or_release(job):  # job 3 begins only once job 1 has ended
        (tmp_path / str(job)).touch()
        while job == 0 and not (tmp_path / "3").exists():
            time.sleep(0.01)
        return 10 * job

    ended = run(wait_or_release, range(4), in_order=in_order)
    assert sorted((done.job, done.value) for done in ended) == [(0, 0), (1, 10), (2, 20), (3, 30)]
    assert not in_order or [done.job for done in ended] == [0, 1, 2, 3]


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


@pytest.mark.slow
def test_a_dead_worker_gives_one_named_error_after_the_finished_jobs():
    with Workers(1) as workers:
        ended = workers.run(lambda job: job or os._exit(1), [7, 0, 8], in_order=True)
        assert next(ended).value == 7
        with pytest.raises(JobFailed, match="a worker process crashed"):
            next(ended)
    assert run(abs, [-1])[0].value == 1


@pytest.mark.slow
def test_leaving_early_kills_the_running_jobs_and_starts_no_more(tmp_path):
    def stall(job):
        (tmp_path / f"began-{job}").touch()
        if job == 1:
            (tmp_path / "draft").write_text(str(os.getpid()))
            (tmp_path / "draft").rename(tmp_path / "pid")
        if job > 0:
            threading.Event().wait()
        while not (tmp_path / "pid").exists():
            time.sleep(0.01)

    with Workers(2) as workers:
        ended = workers.run(stall, range(5))
        assert next(ended).job == 0
    assert not (tmp_path / "began-3").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


ENDLESS_JOB = """
import signal, time
from casino_agents.parallel import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
next(Workers(1).run(lambda _: (print("began", flush=True), time.sleep(600)), [0]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_worker_does_not_outlive_a_killed_or_interrupted_driver(ending):
    with subprocess.Popen([sys.executable, "-c", ENDLESS_JOB], stderr=subprocess.PIPE) as driver:
        assert driver.stderr.readline() == b"began\n"
        driver.send_signal(ending)
        driver.communicate(timeout=120)  # the pipe stays open for as long as the worker lives


@pytest.fixture
def write(monkeypatch, tmp_path):
    """Writes a user's modules, which are forgotten after the test."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()

    yield write
    for name, file in shipping.users_modules().items():
        if file.is_relative_to(tmp_path):
            del sys.modules[name]


def asked_of_a_worker():
    return run(lambda _: importlib.import_module("mine").answer(), [0], count=1)[0].value


IN_A_FUNCTION = "def answer():\n    return {!r}\n"
IN_A_METHOD = "class A:\n    def get(self):\n        return {!r}\nanswer = A().get\n"
IN_AN_OBJECT = "answer = {!r}.lower\n"
IN_VALUES = """
LEVEL = {0!r}
class Settings:
    depth = {{"of search": [{0!r}]}}
def answer(default={0!r}):
    return LEVEL, Settings.depth, default
"""


@pytest.mark.slow
def test_workers_play_an_edited_agent_once_it_is_reloaded(write):
    def margin(workers):
        return evaluate("mine:make", "greedy", rounds=1024, workers=workers).margin.mean

    factory = "import casino_agents\ndef make():\n    return casino_agents.load({!r})\n"
    write(mine=factory.format("random"))
    before = margin(2)
    write(mine=factory.format("counter"))
    assert margin(2) == before < 0
    importlib.reload(sys.modules["mine"])
    assert margin(2) == margin(1) > 0


@pytest.mark.slow
def test_workers_keep_to_the_source_that_the_driver_first_saw(write):
    write(mine=IN_AN_OBJECT.format("old"))
    importlib.import_module("mine")
    evaluate("greedy", "random", rounds=2, workers=1)
    write(mine=IN_AN_OBJECT.format("new"))
    assert asked_of_a_worker() == "old"


@pytest.mark.slow
def test_workers_get_the_plain_values_that_the_driver_holds(write):
    write(mine=IN_VALUES.format("old"))
    mine = importlib.import_module("mine")
    write(mine=IN_VALUES.format("new"))
    mine.LEVEL = "set by the program"
    assert asked_of_a_worker() == ("set by the program", {"of search": ["old"]}, "old")


@pytest.mark.slow
@pytest.mark.parametrize("source", [IN_A_FUNCTION, IN_A_METHOD], ids=["function", "method"])
def test_code_that_was_edited_before_any_work_but_not_reloaded_is_refused(write, source):
    write(mine=source.format("old"))
    importlib.import_module("mine")
    write(mine=source.format("new"))
    with pytest.raises(CasinoError, match="reload mine"):
        asked_of_a_worker()


@pytest.mark.slow
def test_a_function_kept_from_before_its_module_was_reloaded_stays_the_old_one(write):
    write(mine="from helper import answer", helper=IN_A_FUNCTION.format("old"))
    importlib.import_module("mine")
    write(helper=IN_A_FUNCTION.format("new"))
    importlib.reload(sys.modules["helper"])
    assert asked_of_a_worker() == "old"


IN_OBJECTS = """
import random, threading, types
from random import choice
from helper import SHARED
import helper
CONFIG = types.SimpleNamespace(depth=1)
LOCK = threading.Lock()
MODEL = None
rng = random.Random()
draw = rng.random
def answer():
    is_linked = [draw.__self__ is rng, choice == random.choice, SHARED is helper.SHARED]
    return CONFIG.depth, list(MODEL), globals().get("ADDED"), is_linked
"""


@pytest.mark.slow
def test_workers_get_the_objects_that_the_driver_holds_or_refuse(write):
    write(mine=IN_OBJECTS, helper="SHARED = []")
    mine = importlib.import_module("mine")
    mine.CONFIG.depth = 3
    mine.MODEL = np.arange(2)
    mine.ADDED = "later"
    mine.SHARED.append(1)
    assert asked_of_a_worker() == (3, [0, 1], "later", [True, True, True])
    mine.MODEL = threading.Lock()
    with pytest.raises(CasinoError, match=r"mine\.MODEL was set after"):
        asked_of_a_worker()


@pytest.mark.slow
def test_a_module_may_alter_one_that_it_imports(write):
    altering = "import helper\nhelper.NAMES.append('mine')\nhelper.answer = lambda: helper.NAMES\n"
    helper = "NAMES = []\n" + IN_A_FUNCTION.format("replaced")
    write(mine=altering + "answer = helper.answer", helper=helper)
    importlib.import_module("mine")
    assert asked_of_a_worker() == ["mine"]


@pytest.mark.slow
def test_a_module_that_only_workers_import_is_read_again_for_each_call(write):
    for text in "old", "edited":
        write(mine=IN_A_FUNCTION.format(text))
        assert asked_of_a_worker() == text


def test_a_worker_without_users_code_serves_again_in_the_drivers_surroundings(
    monkeypatch, tmp_path
):
    def look(_):
        return os.getpid(), Path.cwd(), os.environ.get("DEPTH")

    first = run(look, [0])[0].value[0]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEPTH", "3")
    assert run(look, [0])[0].value == (first, tmp_path, "3")


def test_a_worker_with_other_code_for_casino_env_is_refused(monkeypatch):
    monkeypatch.setattr("casino_agents.parallel.code_hash", lambda: "another")
    assert "other code for casino-env" in str(run(abs, [0])[0].error)


@pytest.fixture
def send(monkeypatch, tmp_path_factory):
    """Packs a shipment for some specs, and unpacks it as a cluster's worker would."""
    node = str(tmp_path_factory.mktemp("node"))
    monkeypatch.setattr(shipping, "_copies", {})
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda specs: shipping.Shipment(specs, to_cluster=True).unpack(node)


def test_a_cluster_gets_the_files_that_specs_and_their_options_name(send, tmp_path, monkeypatch):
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


def test_a_cluster_gets_the_users_modules_and_nothing_installed(send, write, tmp_path, monkeypatch):
    sent = {"solo.py", "kit/__init__.py", "kit/later.py", "spread/part.py"}
    left = {"built/__init__.py", "built/core.py", "kit/notes.txt", "kit/.env/x.py", "other.py"}
    for name in sent | left:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for name in "solo", "kit", "spread.part", "built.core":
        importlib.import_module(name)
    sys.modules["built.core"].__file__ = str(tmp_path / "built/core.so")
    send([])
    arrived = {path.relative_to(sys.path[0]).as_posix() for path in Path(sys.path[0]).rglob("*.*")}
    assert arrived & (sent | left) == sent
    assert not any(name.startswith(("numpy", "pytest", "json", "casino_")) for name in arrived)
