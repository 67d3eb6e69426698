"""The one task, from a key to its marks. One process, many, and a cluster all run just this."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from examiner.answers import Answer, Answers, encode
from examiner.exam.protocol import Exam
from examiner.isolation.solver import Isolation, OwnProcess
from examiner.marking.contract import Contract
from examiner.marking.mark import Marker
from examiner.plugins.solution import Solution
from examiner.plugins.solver import InProcess, Solver
from examiner.runs.saved import FLOOR, LABELS, MARKS, REPORTS, Label, Labels
from examiner.scene import Key
from examiner.scorecard import Failure


@dataclass(frozen=True)
class Job:
    """All that a worker needs, sent to it once."""

    exam: Exam
    contract: Contract
    coco: bool
    solution: Solution | None = None
    """None for the floor, and where the tasks bring their answers with them."""
    weights: Path | None = None
    isolation: Isolation | None = None
    """None runs the solution in the worker's own process."""


class Task(NamedTuple):
    key: Key
    answers: Answers | None = None


class Outcome(NamedTuple):
    lines: dict[str, str]
    """For each of the run's line files."""
    pictures: int
    failures: tuple[Failure, ...]
    printed: str
    cpu_seconds: float


class Worker:
    """Where one worker does its tasks. It keeps the solution loaded between them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._solver: Solver | None = None
        if job.solution and job.isolation:
            self._solver = OwnProcess(job.solution, job.weights, job.isolation)
        elif job.solution:
            self._solver = InProcess(job.solution, job.weights)

    def work(self, tasks: Sequence[Task]) -> list[Outcome]:
        return [self._do(task) for task in tasks]

    def close(self) -> None:
        if self._solver:
            self._solver.close()

    def _do(self, task: Task) -> Outcome:
        key, solver = task.key, self._solver
        marker = Marker(self._job.exam.scene(key), self._job.contract)
        printed, cpu_seconds = "", 0.0
        if task.answers:
            answers = list(task.answers.pictures)
        elif solver:
            answers = solver.answer(marker.scene)
            printed, cpu_seconds = solver.printed, solver.cpu_seconds
            solver.printed, solver.cpu_seconds = "", 0.0
        else:
            pairs = zip(marker.scene.views, marker.perfect, strict=True)
            answers = [Answer.of(view.shape, perfect.values()) for view, perfect in pairs]
        marks = marker.mark(
            [answer.decoded() for answer in answers],
            [answer.failure for answer in answers if answer.failure],
            [reason for answer in answers for reason in answer.doubts],
        )
        stored = Answers(family=key.family, number=key.number, pictures=tuple(answers))
        lines = {
            REPORTS: stored.model_dump_json(exclude_defaults=True),
            MARKS: marks.model_dump_json(),
            FLOOR: marker.floor().model_dump_json(),
            LABELS: (_labels(marker) if self._job.coco else Labels(pictures=())).model_dump_json(),
        }
        printed = printed and f"--- {key.family} {key.number}\n{printed.rstrip()}\n"
        return Outcome(lines, len(answers), marks.failures, printed, cpu_seconds)


def _labels(marker: Marker) -> Labels:
    return Labels(
        pictures=tuple(
            tuple(Label(mask=encode(r.mask), ignored=n in marker.ignored) for n, r in each.items())
            for each in marker.perfect
        )
    )
