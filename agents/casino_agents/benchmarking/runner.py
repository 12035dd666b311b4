"""Running a suite: whatever its folder lacks, and then the reports."""

import operator
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from casino_agents.benchmarking.folder import BenchmarkFolder
from casino_agents.benchmarking.scores import Curve, Scores, Spellings, read_scores, scores_csv
from casino_agents.benchmarking.suite import Suite, read_suite
from casino_agents.benchmarking.summary import summarise
from casino_agents.benchmarking.work import Job, Reference, Run, agent_hash
from casino_agents.jobs import Workers
from casino_agents.reports.benchmark import REPORT_FILES, write_reports
from casino_agents.training.learner import find_device
from casino_agents.training.runs.curve import BASELINES
from casino_env import CasinoError
from casino_env._support.checks import flag, shown
from casino_env._support.files import same_file

__all__: list[str] = []

_IMPORTED = "read from a CSV file"


def benchmark(
    suite: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    algorithms: Sequence[str] = (),
    tasks: Sequence[str] = (),
    seeds: int | None = None,
    csv: Sequence[str | os.PathLike[str]] = (),
    device: str = "cpu",
    correct_luck: bool = False,
    train: bool = True,
    allow_pickle: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Run a named suite or a TOML file into the folder ``out``. Give what ``results.json`` holds.

    ``algorithms``, ``tasks`` and ``seeds`` replace the suite's, and ``csv`` adds users' scores.
    Runs that the folder has are not done again. One that fails is listed under ``failures``.
    ``progress`` is told the jobs done and their number. ``workers`` and ``ray`` are as in
    ``evaluate``. With ``correct_luck``, scores against a judge are corrected margins. Without
    ``train``, it reports on the ``csv`` alone.
    """
    for name, given in ("algorithms", algorithms), ("tasks", tasks), ("csv", csv):
        if not isinstance(given, list | tuple):
            raise CasinoError(f"{name} must be a list, not {shown(given)}")
    plan = read_suite(
        suite,
        algorithms=algorithms,
        tasks=tasks,
        seeds=seeds,
        device=device,
        correct_luck=flag("correct_luck", correct_luck),
        allow_pickle=flag("allow_pickle", allow_pickle),
    )
    if not flag("train", train):
        if algorithms or seeds is not None or not csv:
            raise CasinoError("without training, give a csv of scores, and no algorithms or seeds")
        plan = replace(plan, entries=[])
    folder = BenchmarkFolder(Path(out))
    imported = _read_all(csv, plan, folder.path)
    if not plan.entries and not imported:
        raise CasinoError(f"{os.fspath(suite)} leaves nothing to compare: name an algorithm")
    jobs = _jobs(plan, allow_pickle)
    curves = {place: curve for place in jobs if (curve := folder.load(place))}
    for place in list(curves):
        if earlier := folder.outdated(place):
            jobs[place] = replace(jobs[place], earlier=earlier)
            del curves[place]
    errors = _perform(jobs, curves, folder, workers, ray, progress)

    settings = {(entry.task.name, entry.algorithm): entry.exceptions() for entry in plan.entries}
    scores, references, failures = Scores(), {}, []
    for place, job in jobs.items():
        key, seed = (job.task.name, job.name), job.config.seed if isinstance(job, Run) else None
        if place in errors:
            about = {"task": job.task.name, "algorithm": job.name, "seed": seed}
            failures.append(about | {"error": errors[place], "folder": place.as_posix()})
        elif seed is None:
            references[key] = curves[place].points[0].score
        else:
            curve = curves[place]
            scores[*key, seed] = curve._replace(exceptions=settings[key] + curve.exceptions)
    results = summarise(plan, scores | imported, references, failures)
    write_reports(results, scores_csv(scores | imported), folder.path)
    for warning in results["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return results


def _read_all(files: Sequence[str | os.PathLike[str]], plan: Suite, out: Path) -> Scores:
    own, scores = {(entry.task.name, entry.algorithm) for entry in plan.entries}, Scores()
    algorithms = Spellings(entry.algorithm for entry in plan.entries)
    for file in files:
        if any(same_file(file, out / name) for name in REPORT_FILES):
            raise CasinoError(f"this benchmark would overwrite {file}: read a copy of it")
        for key, curve in read_scores(file, plan, algorithms).items():
            if key in scores or key[:2] in own:
                raise CasinoError(
                    f"{file} has {shown(key[1])} on {shown(key[0])}, as has the suite or another"
                    " file: rename it, choose what to run with --algo, or pass --no-train"
                )
            scores[key] = curve._replace(
                exceptions=[*dict.fromkeys([*curve.exceptions, _IMPORTED])]
            )
    return scores


def _jobs(plan: Suite, allow_pickle: bool) -> dict[Path, Job]:
    """Each by its folder. They go seed by seed, so that a stopped benchmark is balanced."""
    judged = plan.evaluation_rounds, plan.evaluation_seed
    jobs: list[Job] = [Reference(task, name, *judged) for task in plan.tasks for name in BASELINES]
    jobs += [Run.of(plan, entry, seed) for seed in range(plan.seeds) for entry in plan.entries]
    specs = {spec for job in jobs for spec in job.specs()}
    hashes = {spec: agent_hash(spec, allow_pickle) for spec in specs}
    return {
        Path("runs" if isinstance(job, Run) else "references", job.folder_name(hashes)): job
        for job in jobs
    }


def _perform(
    jobs: dict[Path, Job],
    curves: dict[Path, Curve],
    folder: BenchmarkFolder,
    workers: int | None,
    ray: str | None,
    progress: Callable[[int, int], None] | None,
) -> dict[Path, str]:
    """Do the jobs that ``curves`` lacks, and add them to it. Give the errors of the others."""
    missing = {place: job for place, job in jobs.items() if place not in curves}
    devices = {job.config.device for job in missing.values() if isinstance(job, Run)}
    for device in sorted(devices) if ray is None else ():
        find_device(device)
    gpus = int(any(device.startswith("cuda") for device in devices))
    places, errors = {id(job): place for place, job in missing.items()}, dict[Path, str]()
    specs = sorted({spec for job in missing.values() for spec in job.specs()})
    report = progress or (lambda done, total: None)
    with Workers(workers, ray=ray, gpus=gpus) as pool:
        folder.check_writable()
        report(len(curves), len(jobs))
        for done in pool.run(operator.methodcaller("perform"), missing.values(), specs=specs):
            place = places[id(done.job)]
            if done.error:
                errors[place] = " ".join(str(done.error).split())
                folder.store_failure(place, done.trace or f"{done.error}\n")
            else:
                if done.job.earlier and not done.job.confirms(done.value):
                    folder.set_aside(place)
                folder.store(place, done.value)
                curves[place] = folder.load(place)  # type: ignore[assignment]
            report(len(curves) + len(errors), len(jobs))
    return errors
