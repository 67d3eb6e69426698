"""Marking answers that already exist: a hand-in's files, or a saved run's reports."""

from collections.abc import Iterable
from pathlib import Path

from examiner.exam.exported import OpenedExam
from examiner.exam.stored import exam_of
from examiner.formats.answers import Answers
from examiner.formats.run_writer import RunWriter, refuse_if_used
from examiner.formats.saved_run import RunSettings, SavedRun
from examiner.formats.submission import read_submission
from examiner.marking.contract import Contract
from examiner.scorecard import SolutionIdentity
from examiner.sitting.clauses import require_markable
from examiner.sitting.loop import Venue, sit, versions
from examiner.sitting.task import Job


def grade_submission(
    path: Path,
    opened: OpenedExam,
    contract: Contract,
    folder: Path,
    venue: Venue,
    category: str | None = None,
    coco: bool = True,
) -> SavedRun:
    exam = opened.exam
    require_markable(exam, contract)
    refuse_if_used(folder)
    submission = read_submission(path, opened.sheets, category)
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
        notes=(*getattr(exam, "notes", ()), *submission.notes),
    )
    answers = (submission.answers[key] for key in exam.identity.keys())
    return sit(Job(exam, contract, coco), RunWriter.start(folder, settings), venue, answers)


def rescore_run(
    run: SavedRun, contract: Contract, folder: Path, venue: Venue, coco: bool = True
) -> SavedRun:
    exam = exam_of(run)
    require_markable(exam, contract)
    changes = {"contract": contract, "coco": coco, "versions": versions()}
    settings = run.settings.model_copy(update={**changes, "complete": False, "request": None})
    # The floor's masks follow the contract's extent, so they are made again, not read.
    is_floor = settings.solution == SolutionIdentity(name="floor")
    answers: Iterable[Answers] | None = None if is_floor else run.answers()
    return sit(Job(exam, contract, coco), RunWriter.start(folder, settings), venue, answers)
