"""Starting a solution's run from a request, and resuming one that broke off."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from examiner.errors import Refusal
from examiner.exam.choose import several
from examiner.exam.protocol import Exam
from examiner.formats.run_writer import RunWriter
from examiner.formats.saved_run import RunSettings, SavedRun
from examiner.formats.weights import Training
from examiner.marking.contract import Contract
from examiner.scorecard import SolutionIdentity
from examiner.sitting.clauses import as_pairs
from examiner.sitting.isolated import Isolation
from examiner.sitting.loop import Venue, sit, versions
from examiner.sitting.request import OWN_PROCESS, Request
from examiner.sitting.solution import Solution, resolve, split_spec
from examiner.sitting.task import Job
from examiner.world.cell import Cell

_PATHS = ("exam", "cell", "secret_file", "contract")


def run_solution(
    request: Request, folder: Path, venue: Venue, hidden: Sequence[Path] = ()
) -> SavedRun:
    """`hidden` is what a sandbox must hide besides the exam's own secrets and the run."""
    job, settings = _plan(request, venue, [folder, *hidden])
    return sit(job, RunWriter.start(folder, settings), venue)


def resume_run(request: Request, folder: Path, venue: Venue) -> SavedRun:
    """Do what is left of a run. Whatever the request gives must agree with what it was."""
    run = SavedRun(folder, unfinished_ok=True)
    was = run.settings
    if was.request is None:
        raise Refusal(f"{folder} was not made by `examine run`. Mark it again, into a new folder.")
    stored = dict(was.request)
    hidden = [Path(path) for path in stored.pop("hidden", [])]
    for name, model in (("cell", Cell), ("contract", Contract)):
        if isinstance(stored.get(name), dict):
            stored[name] = model(**stored[name])
    job, now = _plan(Request(**stored | request.given()), venue, [run.folder, *hidden])
    if changed := list(_changes(was, now)):
        raise Refusal(
            f"Cannot resume {folder}: {' and '.join(changed)} changed since it began. "
            "Put that back, or start a new run."
        )
    return run if was.complete else sit(job, RunWriter.resume(run.folder, was), venue)


def rivals_of(name: str, batch: Sequence[str]) -> Iterator[Path]:
    """The batch's other hand-ins: each one's folder, or just its file where they share one."""
    files = {each: Path(split_spec(each)[0]).resolve() for each in batch}
    mine = files[name]
    for file in files.values():
        if file != mine and file.suffix == ".py":
            yield from (
                [file, *file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*")]
                if mine.is_relative_to(file.parent)
                else [file.parent]
            )


def _plan(request: Request, venue: Venue, hidden: Sequence[Path]) -> tuple[Job, RunSettings]:
    if request.solution is None:
        raise Refusal("Give the solution to run: a name, a file or a function.")
    elsewhere = request.python is not None or venue.scheduler is not None
    solution = resolve(request.solution, as_pairs(request.option, ""), elsewhere=elsewhere)
    exam, contract = request.choose()
    isolation = request.isolation(venue, function=solution.function is not None)
    hidden = [path.absolute() for path in hidden]
    if isolation:
        isolation = replace(isolation, hidden=(*isolation.hidden, *hidden))
    identity, coco = solution.identity(), request.coco is not False
    settings = RunSettings(
        solution=identity,
        exam=exam.identity,
        contract=contract,
        versions=versions(),
        coco=coco,
        notes=(*getattr(exam, "notes", ()), *_weights_notes(solution, identity, exam)),
        request=_storable(request, solution, isolation)
        | ({"hidden": list(map(str, hidden[1:]))} if request.sandbox else {}),
    )
    if solution.is_floor:
        return Job(exam, contract, coco), settings
    return Job(exam, contract, coco, solution, solution.weights(), isolation), settings


def _storable(request: Request, solution: Solution, isolation: Isolation | None) -> dict[str, Any]:
    """The request as JSON that means the same from any folder."""
    stored = request.given()
    stored.update(solution=solution.spec(), option=solution.identity().options)
    for name in _PATHS:
        if isinstance(value := stored.get(name), str | os.PathLike):
            stored[name] = str(Path(value).absolute())
        elif value is not None:
            stored[name] = value.model_dump(mode="json")
    stored["layout"] = [str(Path(path).absolute()) for path in several(request.layout)]
    stored["arrangement"] = [int(number) for number in several(request.arrangement)]
    if isolation:
        limits = isolation.limits
        stored |= {"time_limit": limits.picture_s, "load_limit": limits.load_s}
        stored |= {"memory_limit": limits.memory_mb, "python": isolation.python}
    return stored


def _changes(was: RunSettings, now: RunSettings) -> Iterator[str]:
    def facts(settings: RunSettings) -> dict[str, object]:
        solution, exam, request = settings.solution, settings.exam, settings.request or {}
        return {
            "the solution's source": (
                solution.source_hash,
                split_spec(str(request.get("solution")))[1],
            ),
            "the solution's options": solution.options,
            "the solution's weights": solution.weights_hash,
            "the arrangements": (exam.arrangements, exam.content),
            "the cell": exam.cell,
            "the secret": exam.secret,
            "the contract": settings.contract,
            "--coco": settings.coco,
            "the examiner's version": settings.versions["glass-examiner"],
            **{f"--{name.replace('_', '-')}": request.get(name) for name in OWN_PROCESS},
        }

    before, after = facts(was), facts(now)
    return (name for name in before if before[name] != after[name])


def _weights_notes(solution: Solution, identity: SolutionIdentity, exam: Exam) -> Iterator[str]:
    if identity.training is None:
        return
    training = Training.model_validate(identity.training)
    if solution.weights() == solution.trained_folder():
        yield "The weights are those that `examine train` left in your cache folder."
    if training.cell != exam.identity.cell:
        yield "Warning: the weights were trained on another cell than this exam's."
    elif exam.identity.secret is None and any(
        a.family == b.family and a.first < b.first + b.count and b.first < a.first + a.count
        for a in training.arrangements
        for b in exam.identity.arrangements
    ):
        yield "Warning: the weights were trained on arrangements that are in this exam."
