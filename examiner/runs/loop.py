"""The run loop: hand out what is left, write each outcome as it comes, then sum up."""

import platform
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import hotcoco
import numpy as np

import examiner
from examiner.answers import Answers
from examiner.errors import Refusal
from examiner.exam.protocol import Exam
from examiner.executors.local import Batch, Outcomes, on_this_machine
from examiner.executors.task import Job, Outcome, Task
from examiner.isolation.limits import cores
from examiner.options import Progress, no_progress
from examiner.plugins.solver import CannotRun, last_printed, where_it_failed
from examiner.runs.notes import overview_of
from examiner.runs.saved import EXAM_COPY, SavedRun, Timing
from examiner.runs.writer import RunWriter

FIRST_PICTURES = 6
"""A solution that fails on all of these is stopped."""
_CHEAP_BATCH = 10
"""Arrangements in a batch where no solution runs, so that passing them round costs little."""


@dataclass(frozen=True)
class Executor:
    """Where the work is done, and who hears how it is going. No mark depends on it."""

    workers: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int) and self.workers > 0):
            raise Refusal(f"--workers is {self.workers!r}; give a whole number, 1 or more.")
        if self.workers is not None and self.scheduler is not None:
            raise Refusal("Give --workers or --scheduler, not both: a cluster has its own workers.")


def versions() -> dict[str, str]:
    return {
        "glass-examiner": examiner.__version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "hotcoco": hotcoco.__version__,
    }


def sit(
    job: Job, writer: RunWriter, executor: Executor, given: Iterable[Answers] | None = None
) -> SavedRun:
    """Finish the writer's run. `given` holds ready answers, in the exam's order."""
    keys, name = job.exam.identity.keys(), writer.settings.solution.name
    every = map(Task, keys) if given is None else (Task(answers.key, answers) for answers in given)
    tasks = islice(every, writer.done, None)
    opening: list[Outcome] | None = [] if job.solution and not writer.done else None
    pictures, cpu_seconds = 0, 0.0
    with _explained(writer), writer:
        _keep_pictures(job.exam, writer.folder)
        executor.progress(name, writer.done, len(keys))
        with closing(_outcomes(job, tasks, len(keys) - writer.done, executor)) as outcomes:
            for outcome in outcomes:
                writer.add(outcome.lines, outcome.printed)
                executor.progress(name, writer.done, len(keys))
                pictures += outcome.pictures
                cpu_seconds += outcome.cpu_seconds
                if opening is not None and writer.done < len(keys):
                    opening = _still_failing(name, [*opening, outcome])
        if job.solution and pictures:
            timing = Timing(pictures=pictures, cpu_seconds=cpu_seconds)
            writer.settings = writer.settings.model_copy(update={"timing": timing})
        writer.finish(overview_of(SavedRun(writer.folder, unfinished_ok=True)))
    return SavedRun(writer.folder)


def _keep_pictures(exam: Exam, folder: Path) -> None:
    """An outside exam cannot be drawn again, so the run holds a copy."""
    shutil.rmtree(folder / EXAM_COPY, ignore_errors=True)
    exam.copy_to(folder / EXAM_COPY)


def _outcomes(job: Job, tasks: Iterator[Task], count: int, executor: Executor) -> Outcomes:
    size = 1 if job.solution else _CHEAP_BATCH
    batches: Iterator[Batch] = iter(lambda: list(islice(tasks, size)), [])
    if executor.scheduler is not None:
        from examiner.executors.cluster import on_cluster

        return on_cluster(job, batches, executor.scheduler)
    workers = max(min(executor.workers or cores(), -(-count // size)), 1)
    if job.isolation:
        job = replace(job, isolation=replace(job.isolation, threads=max(cores() // workers, 1)))
    elif job.solution:
        workers = 1
    return on_this_machine(job, batches, workers)


def _still_failing(name: str, opening: list[Outcome]) -> list[Outcome] | None:
    """The opening outcomes while every picture has failed; None once one has not."""
    failures = [failure for outcome in opening for failure in outcome.failures]
    if len(failures) < sum(outcome.pictures for outcome in opening):
        return None
    if len(failures) >= FIRST_PICTURES:
        raise AlwaysFails(
            f"{name} failed on every one of its first {len(failures)} pictures, and was stopped. "
            f"{failures[0].reason}{where_it_failed(failures[0].traceback)}"
            + last_printed(opening[0].printed)
        )
    return opening


class AlwaysFails(CannotRun):
    """Nothing that the solution has done is worth keeping."""


@contextmanager
def _explained(writer: RunWriter) -> Iterator[None]:
    """Say how to go on from a run that broke off, or clear away one that holds nothing."""
    resume = f"Go on with: examine run --resume {shlex.quote(str(writer.folder))}"
    try:
        yield
    except (Refusal, OSError, KeyboardInterrupt) as error:
        if isinstance(error, AlwaysFails) or (isinstance(error, Refusal) and not writer.done):
            writer.discard()
        elif writer.settings.request:
            error.add_note(f"What was finished is saved. {resume}")
        raise
