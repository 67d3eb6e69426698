"""Marking answers that already exist: a hand-in's files, or a saved run's reports."""

from collections.abc import Iterable
from pathlib import Path

from examiner.answers import Answers
from examiner.exam.exported import OpenedExam
from examiner.exam.protocol import require_markable
from examiner.executors.task import Job
from examiner.formats.submission import read_submission
from examiner.marking.contract import Contract
from examiner.runs.loop import Executor, sit, versions
from examiner.runs.saved import RunSettings, SavedRun
from examiner.runs.stored_exam import exam_of
from examiner.runs.writer import RunWriter, refuse_if_used
from examiner.scorecard import SolutionIdentity


def grade_submission(
    path: Path,
    opened: OpenedExam,
    contract: Contract,
    folder: Path,
    executor: Executor,
    category: str | None = None,
    coco: bool = True,
) -> SavedRun:
    exam = opened.exam
    require_markable(exam, contract)
    refuse_if_used(folder)
    submission = read_submission(path, opened.refs, category)
    settings = RunSettings(
        solution=SolutionIdentity(
            name=str(path),
            options={} if category is None else {"category": category},
            source_hash=submission.hash,
        ),
        exam=exam.identity,
        contract=contract,
        versions=versions(),
        coco=coco,
        notes=(*exam.notes, *submission.notes),
    )
    answers = (submission.answers[key] for key in exam.identity.keys())
    return sit(Job(exam, contract, coco), RunWriter.start(folder, settings), executor, answers)


def rescore_run(
    run: SavedRun, contract: Contract, folder: Path, executor: Executor, coco: bool = True
) -> SavedRun:
    exam = exam_of(run)
    require_markable(exam, contract)
    changes = {"contract": contract, "coco": coco, "versions": versions()}
    settings = run.settings.model_copy(update={**changes, "complete": False, "request": None})
    # The floor's masks follow the contract's extent, so they are made again, not read.
    is_floor = settings.solution == SolutionIdentity(name="floor")
    answers: Iterable[Answers] | None = None if is_floor else run.answers()
    return sit(Job(exam, contract, coco), RunWriter.start(folder, settings), executor, answers)
