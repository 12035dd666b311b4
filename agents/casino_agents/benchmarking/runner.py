"""Running a suite: whatever its folder lacks, and then the reports."""

import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from casino_agents.benchmarking import PUBLISHED
from casino_agents.benchmarking.scores import Curve, Scores, Spellings, read_scores, scores_csv
from casino_agents.benchmarking.suite import Suite, read_suite
from casino_agents.benchmarking.summary import summarise
from casino_agents.benchmarking.work import Job, JobResult, Run, jobs_of
from casino_agents.evaluation.entrants import Entrant
from casino_agents.evaluation.store import Layout, Origin, Store
from casino_agents.parallel import Workers
from casino_agents.registry import source_hash
from casino_agents.reports.benchmark import (
    FORMAT,
    FORMAT_VERSION,
    IMPORTED,
    REPORT_FILES,
    write_reports,
)
from casino_agents.training.learner import find_device
from casino_env import CasinoError
from casino_env.support.checks import flag, listed, shown
from casino_env.support.files import same_file, sha256_of, write_file

LAYOUT = Layout(
    kind="benchmark",
    marker=REPORT_FILES[0],
    marker_format=FORMAT,
    marker_version=FORMAT_VERSION,
    others=REPORT_FILES[1:],
    folders=("runs", "references", "figures"),
    result_format="casino-benchmark-run",
    result_version=1,
)
_ERROR_FILE = "error.txt"
_MAX_NAMES = 1000


class _Planned(NamedTuple):
    job: Job
    origin: Origin


def benchmark(
    suite: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    algorithms: Sequence[str] = (),
    tasks: Sequence[str] = (),
    seeds: int | None = None,
    csv: Sequence[str | os.PathLike[str]] = (),
    published: bool = False,
    device: str = "cpu",
    correct_luck: bool = False,
    train: bool = True,
    allow_pickle: bool = False,
    assume_unchanged: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Any]:
    """Run a named suite or a TOML file into the folder ``out``. Give what ``results.json`` holds.

    ``algorithms``, ``tasks`` and ``seeds`` replace the suite's, and ``csv`` adds users' scores.
    ``published`` adds those of our own runs, and then only the ``algorithms`` named are trained.
    With ``correct_luck``, scores against a judge are corrected margins. Without ``train``, it
    reports on the ``csv`` alone. A suite that names ``package.module:name`` needs ``allow_pickle``.

    Runs that the folder has are not done again, but for those that use your own code, and all
    once casino-env has changed. With ``assume_unchanged``, those are reused too. A run that fails
    is listed under ``failures``, and its algorithm gets no figure on that task.

    ``progress`` is told the jobs done and their number. ``workers`` and ``ray`` are as in
    ``evaluate``.

    ``device`` is as in training, but ``nfsp`` stays on the CPU. A task whose rules have no measure
    of luck keeps its luck, and ``correct_luck`` is refused if it fits no task.
    """
    algorithms = _names("algorithms", algorithms)
    tasks = _names("tasks", tasks)
    csv = listed("csv", csv, _MAX_NAMES)
    for path in (out, *csv):
        if not isinstance(path, str | os.PathLike):
            raise CasinoError(f"out and each of csv must be a path, not {shown(path)}")
    plan = read_suite(
        suite,
        algorithms=algorithms,
        tasks=tasks,
        seeds=seeds,
        device=device,
        correct_luck=flag("correct_luck", correct_luck),
        allow_pickle=flag("allow_pickle", allow_pickle),
    )
    ours = _published(suite, plan, correct_luck) if flag("published", published) else {}
    if published and seeds is not None and not algorithms:
        raise CasinoError("published scores have their own seeds: name an algorithm to train too")
    if not flag("train", train) or (published and not algorithms):
        if algorithms or seeds is not None or not (csv or published):
            raise CasinoError("without training, give a csv of scores, and no algorithms or seeds")
        plan = replace(plan, entries=[])
    store = Store(Path(out), LAYOUT, assume_unchanged=flag("assume_unchanged", assume_unchanged))
    imported = _read_all(csv, plan, store.path)
    if alike := {key[1] for key in ours} & {key[1] for key in imported}:
        raise CasinoError(f"a file of scores already has {shown(min(alike))}: leave published out")
    imported |= ours
    if not plan.entries and not imported:
        raise CasinoError(f"{os.fspath(suite)} leaves nothing to compare: name an algorithm")

    planned = _plan(plan, allow_pickle)
    curves = {}
    for place, (_, origin) in planned.items():
        if stored := store.load(place, JobResult, origin):
            curves[place] = stored.to_curves()
    missing = {place: each for place, each in planned.items() if place not in curves}
    errors = {}
    report = progress or (lambda done, total: None)
    with Workers(workers, ray=ray, gpus=_gpus(missing, on_cluster=ray is not None)) as pool:
        store.prepare()
        report(len(curves), len(planned))
        for place, outcome in _perform(missing, store, pool):
            if isinstance(outcome, list):
                curves[place] = outcome
            else:
                errors[place] = outcome
            report(len(curves) + len(errors), len(planned))

    results, scores = _results(plan, planned, curves, errors, imported)
    write_reports(results, scores_csv(scores), store.path)
    return results


def _names(what: str, given: Any) -> list[str]:
    names = listed(what, given, _MAX_NAMES)
    for name in names:
        if not isinstance(name, str):
            raise CasinoError(f"each of {what} must be a name, not {shown(name)}")
    return names


def _published(source: object, plan: Suite, correct_luck: bool) -> Scores:
    """Our own scores in a named suite, under names that say so."""
    if not isinstance(source, str) or source not in PUBLISHED:
        raise CasinoError(f"scores are published only for the suites {', '.join(PUBLISHED)}")
    if correct_luck:
        raise CasinoError("the published scores were measured otherwise: leave out correct_luck")
    scores = read_scores(PUBLISHED[source], plan)
    return {(task, f"{name} (published)", seed): run for (task, name, seed), run in scores.items()}


def _read_all(files: Sequence[str | os.PathLike[str]], plan: Suite, out: Path) -> Scores:
    """The scores in users' files. No run may come from two sources."""
    own = {(task.name, entry.algorithm) for entry in plan.entries for task in entry.task.judged}
    algorithms = Spellings(entry.algorithm for entry in plan.entries)
    scores = Scores()
    for file in files:
        if any(same_file(file, out / name) for name in REPORT_FILES):
            raise CasinoError(f"this benchmark would overwrite {file}: read a copy of it")
        for (task, algorithm, seed), curve in read_scores(file, plan, algorithms).items():
            if (task, algorithm, seed) in scores or (task, algorithm) in own:
                raise CasinoError(
                    f"{file} has {shown(algorithm)} on {shown(task)}, as has the suite or another"
                    " file: rename it, choose what to run with --algo, or pass --no-train"
                )
            exceptions = list(dict.fromkeys([*curve.exceptions, IMPORTED]))
            scores[task, algorithm, seed] = curve._replace(exceptions=exceptions)
    return scores


def _plan(suite: Suite, allow_pickle: bool) -> dict[Path, _Planned]:
    """Every job, by its place in the store."""
    jobs = jobs_of(suite)
    hashes = {}
    origins = {}
    for spec in {spec for job in jobs for spec in job.specs()}:
        entrant = Entrant.of(spec, allow_pickle=allow_pickle)
        hashes[spec] = [entrant.sha256, source_hash(spec)]
        origins[spec] = Origin.of(entrant)
    return {job.place(hashes): _Planned(job, job.origin(origins)) for job in jobs}


def _gpus(jobs: Mapping[Path, _Planned], *, on_cluster: bool) -> int | Literal["auto"]:
    """The GPUs that each job reserves on a cluster. A device that cannot be had is refused."""
    devices = {job.config.device for job, _ in jobs.values() if isinstance(job, Run)}
    for device in sorted(devices):
        if not on_cluster:
            find_device(device)
        elif device not in ("cpu", "cuda", "auto"):
            raise CasinoError(
                f"on a cluster, the device is cpu, cuda or auto, not {device}:"
                " Ray gives each run a GPU of its own"
            )
    if "cuda" in devices:
        return 1
    return "auto" if "auto" in devices else 0


def _perform(
    jobs: Mapping[Path, _Planned], store: Store, pool: Workers
) -> Iterator[tuple[Path, list[Curve] | str]]:
    """Do and store some jobs. As each ends, give its place, and its curves or else its error."""
    places = {id(job): place for place, (job, _) in jobs.items()}
    work = [job for job, _ in jobs.values()]
    specs = sorted({spec for job in work for spec in job.specs()})
    for done in pool.run(operator.methodcaller("perform"), work, specs=specs):
        place = places[id(done.job)]
        origin = jobs[place].origin
        error_file = store.path / place / _ERROR_FILE
        if error := done.error or _changed_meanwhile(origin):
            store.set_aside()
            write_file(error_file, (done.trace or f"{error}\n").encode(errors="backslashreplace"))
            yield place, " ".join(str(error).split())
        else:
            result, files = done.value
            store.save(place, result, origin, files)
            error_file.unlink(missing_ok=True)
            yield place, result.to_curves()


def _changed_meanwhile(origin: Origin) -> str | None:
    """The error for a job whose worker may have read other files than were planned."""
    for path, sha256 in origin.files.items():
        if not os.path.isfile(path) or sha256_of(path) != sha256:
            return f"{path} changed while the benchmark ran: name a copy that stays as it is"
    return None


def _results(
    suite: Suite,
    planned: Mapping[Path, _Planned],
    curves: Mapping[Path, list[Curve]],
    errors: Mapping[Path, str],
    imported: Scores,
) -> tuple[dict[str, Any], Scores]:
    """What ``results.json`` holds, and the scores that its figures rest on."""
    exceptions = {(entry.task.name, entry.algorithm): entry.exceptions() for entry in suite.entries}
    scores = Scores()
    references = {}
    failures = []
    incomplete: set[tuple[str, str]] = set()
    for place, (job, _) in planned.items():
        key = (job.task.name, job.name)
        seed = job.config.seed if isinstance(job, Run) else None
        if place in errors:
            about = {"task": job.task.name, "algorithm": job.name, "seed": seed}
            failures.append(about | {"error": errors[place], "folder": place.as_posix()})
            if seed is not None:
                incomplete.update((task.name, job.name) for task in job.task.judged)
        elif seed is None:
            references[key] = curves[place][0].points[0].score
        else:
            for task, curve in zip(job.task.judged, curves[place], strict=True):
                departures = exceptions[key] + curve.exceptions
                scores[task.name, job.name, seed] = curve._replace(exceptions=departures)
    # The seeds that survive are no fair sample: those that diverge are the likeliest to fail.
    scores = {key: curve for key, curve in scores.items() if key[:2] not in incomplete} | imported
    return summarise(suite, scores, references, failures), scores
