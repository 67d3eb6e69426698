"""Making a saved run: of a solution, of handed-in masks, or of another run's reports."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, chdir
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any, Unpack

from examiner.answers import Answers
from examiner.errors import Note, Refusal, cannot_sit
from examiner.exam.protocol import Exam, require_markable
from examiner.formats.submission import Submission, read_submission
from examiner.identity import ExamIdentity
from examiner.options import MarkingOptions, MaskOptions, among, as_pairs, flag
from examiner.plugins.files import changed
from examiner.plugins.solution import resolve, split_spec
from examiner.plugins.weights import weights_notes
from examiner.runs.executor import Executor, Mark
from examiner.runs.request import OWN_PROCESS, Request, contract_again
from examiner.runs.saved import SETTINGS, RunSettings, SavedRun, exam_of
from examiner.runs.task import Job
from examiner.runs.writer import AlwaysFails, Changed, refuse_if_used, require_todays_rules, writing
from examiner.scorecard import RULES, ArrangementMarks, Overview, SolutionIdentity
from examiner.scoring.contract import Contract
from examiner.scoring.evaluation import Evaluation, MarkedScene, versions
from examiner.simulation.cell import Cell, changed_cell, values_of
from examiner.simulation.meshes import Mesh

_TOGETHER, _TOGETHER_BYTES = 32, 200_000_000
"""Hand-ins that are held and marked at once, and their masks' coded size."""


def run_solution(
    given: Any,
    request: Request,
    folder: Path,
    executor: Executor,
    hidden: Sequence[Path] = (),
    *,
    resume: bool = False,
    in_own_folder: bool = False,
    in_batch: bool = False,
) -> SavedRun:
    """Have a solution sit the exam.

    `hidden` is what a sandbox must hide besides the exam's secrets and the run. `resume` finishes
    the run that is in the folder, if there is one. `in_own_folder` starts it where its file is.
    One that cannot sit the exam is refused or, `in_batch`, is given a run that scores 0.
    """
    job, settings = plan(given, request, executor, [folder, *hidden])
    if in_own_folder and job.solution and job.isolation:
        job = replace(job, isolation=replace(job.isolation, folder=job.solution.root))
    run = None
    if resume and (folder / SETTINGS).exists():
        run = SavedRun(folder, unfinished_ok=True)
        _require_unchanged(run, settings, job)
        if (settings := run.settings).complete:
            return run.check()
    try:
        return _sit(job, settings, folder, executor, run)
    except _Declined as declined:
        if not (in_batch and declined.fault):
            raise
        note = Note(f"It cannot sit this exam, and scores 0. {declined.fault.reason}", "cannot_sit")
    notes = note, *job.exam.notes
    return _sit(job, settings.model_copy(update={"notes": notes}), folder, executor)


class _Declined(AlwaysFails):
    """The solution says that it cannot sit the exam."""


def _sit(
    job: Job, settings: RunSettings, folder: Path, executor: Executor, begun: SavedRun | None = None
) -> SavedRun:
    """Drawn pictures are all of one sort, so the first table speaks for the rest. Others differ."""
    exam, name = settings.exam, settings.solution.name
    if reason := cannot_sit(settings.notes):
        job = replace(job, solution=None, cannot_sit=str(reason))
    declines = not reason and all(map(_declines, begun.sound_start() if begun else ()))
    with writing(folder, settings, job.exam, begun is not None) as writer:
        with executor.started(job, writer.done) as mark:
            for [marked] in mark([None], name):
                declines = declines and _declines(marked)
                is_settled = exam.cell or writer.done + 1 == exam.count
                if declines and is_settled and (failure := marked.failures[0]):
                    raise _Declined(f"{name} cannot sit this exam. {failure.reason}", failure)
                writer.add(marked)
        return writer.finish()


def _declines(marked: MarkedScene) -> bool:
    return all(failure and failure.cause == "cannot_sit" for failure in marked.failures)


def resume_run(given: Any, request: Request, folder: Path, executor: Executor) -> SavedRun:
    """Finish a run from any folder, as it was asked for. What is given now must agree with that."""
    run = SavedRun(folder, unfinished_ok=True)
    if run.settings.request is None:
        raise Refusal(f"{folder} was not made by `examine run`. Mark it again, into a new folder.")
    if run.settings.complete and given is None and not request.anchored():
        return run.check()
    require_todays_rules(run)
    with run.parsing(SETTINGS):
        stored = dict(run.settings.request)
        hidden, began_in = list(map(Path, stored.pop("hidden"))), Path(stored.pop("folder"))
        solution = stored.pop("solution")
        for name, model in (("cell", Cell), ("contract", Contract)):
            if isinstance(stored.get(name), dict):
                stored[name] = model(**stored[name])
        cell = run.settings.exam.cell
        if cell and "cell" in stored and any(mesh.ply for mesh in run.settings.exam.meshes):
            stored["cell"] = changed_cell(cell, {})  # the run's own meshes: the files may be gone
        asked = Request(**stored)
    if given is not None:
        is_file = isinstance(given, str | Path) and split_spec(str(given))[0].endswith(".py")
        solution = Path(given).absolute() if is_file else given
    request = asked.but(**request.anchored())
    moved = began_in.is_dir() and began_in != Path.cwd()
    folder = run.folder.absolute() if moved else run.folder
    # Options, module names and the solution's own paths may all be relative to that folder.
    with chdir(began_in if moved else "."):
        run_solution(solution, request, folder, executor, hidden, resume=True)
    return SavedRun(run.folder)


def plan(
    given: Any, request: Request, executor: Executor, hidden: Sequence[Path]
) -> tuple[Job, RunSettings]:
    """What the workers are to do, and what the run is to record. `hidden` begins with the run."""
    if given is None:
        raise Refusal("Give the solution to run: a name, a file or a function.")
    options, hidden = request.options, [path.absolute() for path in hidden]
    elsewhere = "python" in options or executor.scheduler is not None
    solution = resolve(given, as_pairs(options.get("option"), ""), elsewhere=elsewhere)
    exam, contract = request.choose()
    identity = solution.identity()
    stored = request.anchored() | {"solution": solution.spec(), "option": identity.options}
    stored |= {"folder": str(Path.cwd()), "hidden": list(map(str, hidden[1:]))}
    if isinstance(clauses := stored.get("contract"), Contract):
        stored["contract"] = clauses.model_dump(exclude_unset=True)
    if isinstance(stored.get("cell"), Cell) and exam.identity.cell:
        stored["cell"] = values_of(exam.identity.cell)  # as the condition has made it
    private = (*request.private(), *hidden)
    if isolation := request.isolation(executor, solution):
        isolation = replace(isolation, hidden=private)
        limits = isolation.limits
        in_force = limits.picture_s, limits.load_s, limits.memory_mb
        stored |= zip(OWN_PROCESS, (*in_force, isolation.python, isolation.sandbox), strict=True)
    job = _job(exam, contract, options)
    if not solution.is_floor:
        job = replace(job, solution=solution, weights=solution.weights(), isolation=isolation)
    return job, _settings(
        job,
        identity,
        notes=(*exam.notes, *weights_notes(job.weights, exam)),
        data_hashes=solution.stamps(private),
        request=json.loads(json.dumps(stored, default=_as_json)),
    )


def _as_json(value: Any) -> Any:
    """Of a mesh, or of one of NumPy's numbers."""
    return value.stored() if isinstance(value, Mesh) else value.item()


def _job(exam: Exam, contract: Contract, options: MarkingOptions) -> Job:
    coco, locate = options.get("coco") is not False, options.get("locate") is not False
    return Job(exam, [contract], coco, locate=locate)


def _settings(job: Job, solution: SolutionIdentity, **more: Any) -> RunSettings:
    exam, [contract] = job.exam.identity, job.contracts
    known = {"exam": exam, "contract": contract, "versions": versions(exam), "coco": job.coco}
    return RunSettings(solution=solution, locate=job.locate, **known, **more)


def _require_unchanged(run: SavedRun, now: RunSettings, job: Job) -> None:
    require_todays_rules(run)
    was = run.settings
    before, after = _facts(was), _facts(now)
    if job.solution and job.solution.root:  # its hash covers rivals in its folder; the stamps don't
        del before["the solution's source"]
    names = [name for name in before if before[name] != after[name]]
    files = changed(was.data_hashes, now.data_hashes, finished=was.complete)
    if names := names + [f"its file {name}" for name in files]:
        raise Changed(
            f"Cannot resume {run.folder}: {' and '.join(names[:5])} changed since it began. "
            "Put that back (remove a new file), or remove the run and begin it again."
        )


def _facts(settings: RunSettings) -> dict[str, object]:
    """All that bears on a run's marks, by what a refusal calls it."""
    solution, exam, request = settings.solution, settings.exam, settings.request or {}
    return {
        "the solution's source": solution.source_hash,
        "the solution": request.get("solution"),
        "the solution's options": solution.options,
        "the solution's weights": solution.weights_hash,
        "the arrangements": (exam.arrangements, exam.content),
        "the exported pictures": exam.pictures,
        "the cell": exam.cell,
        "the secret": exam.secret,
        "the contract": settings.contract,
        "--coco": settings.coco,
        "--locate": settings.locate,
        "the examiner's version": settings.versions["glass-examiner"],
        **{flag(name): request.get(name) or None for name in OWN_PROCESS},
    }


def grade_submissions(
    hand_ins: Sequence[tuple[Path, Path]],
    request: Request,
    executor: Executor,
    *,
    seconds: float | None = None,
) -> Iterator[SavedRun | Refusal]:
    """For each hand-in and the folder for its run: that run, or why there is none.

    `seconds` is the time allowed for reading one picture's masks.
    """
    exam, contract = request.choose()
    job = _job(exam, contract, request.options)
    how: Any = {name: list(map(str, v)) for name, v in among(request.options, MaskOptions).items()}
    options = {name: values if len(values) > 1 else values[0] for name, values in how.items()}
    group: list[tuple[Path, RunSettings, Submission] | Refusal] = []
    held = 0
    with executor.started(job) as mark:  # the workers start while the masks are read
        for count, (path, folder) in enumerate(hand_ins, 1):
            try:
                refuse_if_used(folder)
                read = read_submission(path, exam.refs, **how, seconds=seconds, scene_of=exam.scene)
            except Refusal as refusal:
                group.append(refusal)
            else:
                solution = SolutionIdentity(name=str(path), options=options, source_hash=read.hash)
                settings = _settings(job, solution, notes=(*exam.notes, *read.notes))
                group.append((folder, settings, read))
                pictures = (each for answers in read.answers.values() for each in answers.pictures)
                held += sum(200 + len(report.mask) for each in pictures for report in each.reports)
            if count == len(hand_ins) or len(group) == _TOGETHER or held > _TOGETHER_BYTES:
                runs = [
                    (folder, settings, map(read.answers.__getitem__, exam.identity.each_key()))
                    for folder, settings, read in (e for e in group if not isinstance(e, Refusal))
                ]
                saved = iter(_save_together(runs, exam, mark) if runs else ())
                yield from (each if isinstance(each, Refusal) else next(saved) for each in group)
                group, runs, held = [], [], 0


def rescore_run(
    run: SavedRun, folder: Path, executor: Executor, **options: Unpack[MarkingOptions]
) -> SavedRun:
    """Mark a run's reports again, with its own contract and switches unless others are given."""
    was, exam = run.settings, exam_of(run.check())
    contract = contract_again(run, options)
    require_markable(exam, contract)
    job = _job(exam, contract, {"coco": was.coco, "locate": was.locate, **options})
    settings = _settings(job, was.solution, notes=was.notes, timing=was.timing)
    settings = settings.model_copy(update={"exam": with_repeats(run)})
    with executor.started(job) as mark:
        return _save_together([(folder, settings, _stored_answers(run))], exam, mark)[0]


def with_repeats(run: SavedRun) -> ExamIdentity:
    """A run of earlier rules does not record which outside pictures are frames of one table."""
    was = run.settings.exam
    if run.settings.rules == RULES or was.cell or not (was.posed or was.separate_tables):
        return was
    from examiner.captures.checks import likeness, repeats

    exam = exam_of(run)
    groups = repeats({key: likeness(exam.scene(key).views[0]) for key in was.each_key()})
    return was.model_copy(update={"repeats": groups})


def _save_together(
    runs: Sequence[tuple[Path, RunSettings, Iterable[Answers] | None]], exam: Exam, mark: Mark
) -> list[SavedRun]:
    """Each scene is drawn once for them all."""
    folders, settings, answers = zip(*runs, strict=True)
    name = settings[0].solution.name if len(runs) == 1 else f"{len(runs)} runs"
    with ExitStack() as stack:
        writers = [
            stack.enter_context(writing(*each, exam))
            for each in zip(folders, settings, strict=True)
        ]
        for result in mark(answers, name):
            for writer, marked in zip(writers, result, strict=True):
                writer.add(marked)
        return [writer.finish() for writer in writers]


def mark_again(run: SavedRun, executor: Executor) -> Iterator[tuple[ArrangementMarks, ...]]:
    """Each arrangement's marks and its floor's, by today's rules and the run's own contract."""
    with executor.started(Job(exam_of(run), [run.settings.contract])) as mark:
        for [marked] in mark([_stored_answers(run)], run.settings.solution.name):
            yield tuple(map(ArrangementMarks.model_validate_json, marked.lines[1:3]))


def overviews_under(
    contracts: Sequence[Contract], runs: Sequence[SavedRun], exam: Exam, executor: Executor
) -> list[Overview]:
    """Under each contract, each run's figures. Nothing is saved."""
    sums = [Evaluation(exam.identity, each, coco=False) for each in contracts for _ in runs]
    with executor.started(Job(exam, contracts)) as mark:
        for result in mark(list(map(_stored_answers, runs)), "sweeping"):
            for evaluation, marked in zip(sums, result, strict=True):
                evaluation.add(marked)
    return [each.overview(run.settings.solution) for each, run in zip(sums, cycle(runs))]


def _stored_answers(run: SavedRun) -> Iterable[Answers] | None:
    """The floor's masks follow the contract's extent, so they are made again, not read."""
    return None if run.settings.solution.is_floor else run.answers()
