"""Workers inside the children and pools of ``multiprocessing``."""

import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, sys, warnings
from concurrent.futures import ProcessPoolExecutor
import casino_agents

def job(name):
    warnings.simplefilter("ignore")
    margin = casino_agents.evaluate("greedy", "random", rounds=600, workers=2).margin
    if name != "parent":
        casino_agents.tournament(["greedy", "random"], rounds=600, workers=2, out=f"{name}/rated")
    if name == "pool":
        assert not casino_agents.benchmark("suite.toml", name, csv=["scores.csv"])["failures"]
    return margin

if __name__ == "__main__":
    context, margin = multiprocessing.get_context(sys.argv[1]), job("parent")
    child = context.Process(target=job, args=["child"])
    child.start()
    child.join()
    with context.Pool(1) as pool:
        assert pool.map(job, ["pool"]) == [margin]
    with ProcessPoolExecutor(1, context) as executor:
        assert executor.submit(job, "executor").result() == margin
    assert job("parent") == margin
    sys.exit(child.exitcode)
"""


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_evaluations_tournaments_and_benchmarks_answer_and_exit(method, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "suite.toml").write_text('evaluation_rounds = 4\n[tasks.a]\njudge = "greedy"\n')
    (tmp_path / "scores.csv").write_text("task,algorithm,seed,steps,score\na,mine,0,9,1\n")
    # Idle workers would end by themselves after 300 seconds, so the limit is below that.
    subprocess.run([sys.executable, "script.py", method], cwd=tmp_path, check=True, timeout=280)
