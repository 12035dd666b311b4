"""eval, tournament, benchmark and jobs on a cluster of two nodes."""

import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT, run_python
from tests.integrations.cluster import Cluster, free_port

USERS_FILES = {
    "helper.py": "def trails(move):\n    return move.verb == 'trails'\n",
    "odds.txt": "0.25",
    "mine/__init__.py": "",
    "mine/agents.py": """
import os, pathlib, random, time
import helper

class Dice:
    def __init__(self, odds, seed=None):
        self.odds, self.rng = float(pathlib.Path(odds).read_text()), random.Random(seed)

    def choose(self, view):
        print("thinking")
        if os.environ.get("NODE") == "doomed":
            pathlib.Path.home().joinpath("stalled").touch()
            time.sleep(600)
        moves, trails = list(view.legal_moves()), self.rng.random() < self.odds
        return self.rng.choice([move for move in moves if helper.trails(move) == trails] or moves)
""",
    "mine/learners.py": """
from casino_agents.training.algorithms.dmc import DMCLearner

class Bold(DMCLearner):
    defaults = DMCLearner.defaults | {"games": 8, "epsilon": 0.5}
""",
    "suite.toml": """
seeds = 2
evaluations = 1
evaluation_rounds = 4
tasks.a = { steps = 256, opponent = "run", judge = "mine.agents:Dice:odds=odds.txt" }
algorithms.ppo = { games = 8, minibatch = 64 }
algorithms.bold = { algo = "mine.learners:Bold" }
""",
}
DICE = "mine.agents:Dice:odds=odds.txt"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The driver's, with a run and a user's code."""
    folder = tmp_path_factory.mktemp("driver")
    shutil.copytree(ROOT / "tests/samples/run-v1", folder / "run")
    for name, text in USERS_FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def cluster(ray_env, folder):
    started = Cluster(ray_env, hidden=folder)
    started.add("second", num_gpus=1)
    yield started
    started.close()


@pytest.fixture
def python(ray_env, folder):
    return lambda *arguments, **env: run_python(*arguments, env=ray_env | env, cwd=folder)


@pytest.fixture
def casino(python):
    return lambda line, **env: python("-m", "casino_agents.cli", *line.split(), **env)


def printed(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(done):
    said = [line for line in done.stderr.splitlines() if "compiling" not in line]
    assert (done.returncode, done.stdout, len(said)) == (2, "", 1), done.stderr
    return said[0]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("way_in", ["address", "client_address"])
def test_eval_gives_the_local_result_though_no_node_sees_the_agents(
    cluster, casino, folder, way_in
):
    command = f"eval {folder / 'run'}:sample=true {DICE} --rounds 64 --json --record"
    local = printed(casino(f"{command} local.jsonl --workers 1"))
    spread = printed(casino(f"{command} {way_in}.jsonl --ray {getattr(cluster, way_in)}"))
    for agent in local["agents"] + spread["agents"]:
        del agent["seconds_per_move"]
    assert spread == local
    assert (folder / f"{way_in}.jsonl").read_bytes() == (folder / "local.jsonl").read_bytes()


JOBS = """
import importlib, json, os, pathlib, ray
from casino_agents import evaluate, from_function
from casino_agents.parallel import Workers

def work(job):
    if job == "dies":
        os._exit(1)
    return 1 / 0 if job == "raises" else [os.environ["NODE"], os.listdir(folder)]

folder, found = os.getcwd(), {}
ray.init("auto", log_to_driver=False)
with Workers(ray="auto", gpus="auto") as workers:
    for done in workers.run(work, ["dies", "raises", "works"]):
        found[done.job] = str(done.error) if done.error else done.value
try:
    evaluate(from_function(lambda observation, mask: 0, "menu"), "greedy", ray="auto")
except ValueError as error:
    found["function"] = str(error)
found["edits"] = []
for text, reload in ("old", True), ("edited", False), ("reloaded", True):
    pathlib.Path("edited.py").write_text(f"def answer(job):\\n    return {text!r}")
    importlib.invalidate_caches()
    import edited
    if reload:
        importlib.reload(edited)
    with Workers(ray="auto", gpus=1) as workers:
        found["edits"] += [done.value for done in workers.run(edited.answer, [0])]
try:
    Workers(ray="auto", gpus=2)
except ValueError as error:
    found["too much"] = str(error)
found["still joined"] = ray.is_initialized()
open("found.json", "w").write(json.dumps(found))
"""


def test_jobs_fail_one_by_one_on_the_cluster_that_a_program_has_joined(cluster, python, folder):
    done = python("-c", JOBS, RAY_ADDRESS=cluster.address)
    assert done.returncode == 0, done.stderr
    found = json.loads((folder / "found.json").read_text())
    assert found["works"] == ["second", []]  # the node with a GPU, and what it sees of the folder
    assert found["raises"] == "ZeroDivisionError: division by zero"
    assert "lost its worker 3 times" in found["dies"]
    assert "cannot go to a cluster" in found["function"]
    assert found["edits"] == ["old", "old", "reloaded"]
    assert "no node of the cluster has" in found["too much"]
    assert found["still joined"]


def test_auto_finds_the_last_cluster_that_was_started_here(cluster, casino):
    assert printed(casino("eval greedy random --rounds 4 --json --ray auto"))["deals"] == 4


def test_a_wrong_token_is_refused_in_one_line(cluster, casino):
    done = casino(f"eval greedy random --ray {cluster.address}", RAY_AUTH_TOKEN="0" * 64)
    assert "token" in refusal(done)


def stalled(cluster, ray_env, folder, command):
    """A command on the cluster, once a node that will never answer has taken a job."""
    cluster.add("doomed")
    (sign := Path(ray_env["HOME"], "stalled")).unlink(missing_ok=True)
    driver = subprocess.Popen(
        [sys.executable, "-m", "casino_agents.cli", *command.split(), "--ray", cluster.address],
        env=os.environ | ray_env,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    while not sign.exists():
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.1)
    return driver


def test_a_tournament_gives_the_local_files_though_a_node_is_killed_midway(
    cluster, casino, ray_env, folder
):
    command = f"tournament greedy run {DICE} --rounds 320 --json --out"
    cluster.kill("second")
    driver = stalled(cluster, ray_env, folder, f"{command} spread")
    cluster.kill("doomed")
    out, said = driver.communicate()
    assert driver.returncode == 0, said
    assert json.loads(out) == printed(casino(f"{command} local --workers 1"))
    assert contents(folder / "spread") == contents(folder / "local")


def test_a_benchmark_gives_the_local_runs_though_a_node_is_killed_midway(
    cluster, casino, ray_env, folder
):
    command = "benchmark --suite suite.toml --allow-pickle --json --out"
    driver = stalled(cluster, ray_env, folder, f"{command} far")
    cluster.kill("doomed")
    out, said = driver.communicate()
    assert driver.returncode == 0, said
    found = [json.loads(out), printed(casino(f"{command} near --workers 1"))]
    for results in found:
        assert all(row.pop("cpu_seconds") > 0 for row in results["tasks"][0]["algorithms"])
    assert found[0] == found[1]
    far, near = (
        {
            path: data
            for path, data in contents(folder / name / "runs").items()
            if path.suffix in (".toml", ".safetensors")  # the others hold times
        }
        for name in ("far", "near")
    )
    assert (len(far), far) == (8, near)
    for log in ("metrics.csv", "tensorboard/events*"):
        assert len(list((folder / "far/runs").glob(f"*/{log}"))) == 4


def test_an_address_without_a_cluster_is_refused_in_one_line(casino, folder):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        for port, cause in (server.server_port, "something else"), (free_port(), "refused"):
            said = refusal(casino(f"tournament greedy random --out none --ray 127.0.0.1:{port}"))
            assert f"cannot join a Ray cluster at 127.0.0.1:{port}" in said
            assert cause in said
    assert not contents(folder / "none")


def test_auto_is_refused_in_one_line_if_its_cluster_is_dead(casino):
    dead = f"127.0.0.1:{free_port()}"
    said = refusal(casino("eval greedy random --ray auto", RAY_ADDRESS=dead))
    assert f"cannot join a Ray cluster at {dead}" in said
