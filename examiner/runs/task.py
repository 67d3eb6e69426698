"""The one task: draw a scene, and mark any number of answers to it. Every worker runs this."""

import pickle
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from examiner.answers import Answer, Answers
from examiner.exam.protocol import Exam
from examiner.identity import fingerprint
from examiner.plugins.limits import Isolation
from examiner.plugins.own_process import OwnProcess
from examiner.plugins.solution import Solution
from examiner.plugins.solver import Solver
from examiner.scene import Key, Scene
from examiner.scorecard import Failure
from examiner.scoring.contract import Contract
from examiner.scoring.evaluation import MarkedScene, mark_scene
from examiner.scoring.mark import Marker

_SCENES_BYTES, _LEFT_FREE_BYTES = 4 << 30, 2 << 30

Given = Sequence[Sequence[Answer] | None]
"""Sets of answers to a scene. None asks the job's solution or, if it has none, is the floor's."""
Batch = Sequence[tuple[Key, Given]]
Results = list[list[MarkedScene]]
"""For each task of a batch: under each contract, each set of answers."""
Engine = tuple[Callable[[Batch], Callable[[], Results]], int]
"""What hands a batch to some worker and returns a way to wait for it; how many work at once."""


@dataclass(frozen=True)
class Job:
    """All that a worker needs, sent to it once."""

    exam: Exam
    contracts: Sequence[Contract] = ()
    coco: bool = False
    solution: Solution | None = None
    weights: Path | None = None
    isolation: Isolation | None = None
    """None runs the solution in the worker's own process."""
    scenes: Path | None = None
    """See `shared_scenes`."""
    locate: bool = True
    cannot_sit: str | None = None
    """With no solution: the reason with which every picture fails."""


def solver_for(solution: Solution, weights: Path | None, isolation: Isolation | None) -> Solver:
    return OwnProcess(solution, weights, isolation) if isolation else Solver(solution, weights)


class Worker:
    """Does tasks, and keeps the solution loaded between them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        solution = job.solution
        self._solver = solver_for(solution, job.weights, job.isolation) if solution else None

    def work(self, batch: Batch) -> Results:
        return [self._do(*task) for task in batch]

    def close(self) -> None:
        if self._solver:
            self._solver.close()

    def _do(self, key: Key, given: Given) -> list[MarkedScene]:
        job, solver = self._job, self._solver
        first, *others = job.contracts
        named = job.exam.identity.fingerprint, key, vars(first), job.locate
        file = job.scenes and job.scenes / fingerprint(named)
        kept = _kept_marker(file) if file else None
        marker = kept or Marker(job.exam.scene(key), first, job.locate)
        if job.cannot_sit:
            given = [list(_failed(marker.scene, job.cannot_sit))]
        if solver is None:
            markers = marker, *(Marker(marker.scene, each, job.locate) for each in others)
            return [each for marker in markers for each in self._mark(marker, given)]
        [marked] = self._mark(marker, [solver.answer(marker.scene)])
        if file and not kept:
            _keep_marker(file, marker, job.exam.identity.count)
        marked = marked._replace(printed=solver.printed, models=solver.models)
        marked = marked._replace(seconds=solver.seconds, cpu_seconds=solver.cpu_seconds)
        solver.printed, solver.cpu_seconds, solver.seconds = "", 0.0, []
        return [marked]

    def _mark(self, marker: Marker, given: Given) -> Iterator[MarkedScene]:
        key, true = marker.scene.key._asdict(), marker.labels if self._job.coco else ()
        labels = {**key, "pictures": true, "recipe": marker.scene.recipe}
        shared = to_json(marker.floor), to_json(labels)
        for answers in given:
            pictures = tuple(answers) if answers else marker.floor_answers
            marks, marked = mark_scene(marker, pictures, self._job.coco)
            reports = Answers(**key, pictures=pictures).model_dump_json(exclude_defaults=True)
            yield marked._replace(lines=(reports.encode(), to_json(marks), *shared))


def _failed(scene: Scene, reason: str) -> Iterator[Answer]:
    for station, view in enumerate(scene.views, 1):
        failure = Failure(station=station, cause="cannot_sit", reason=reason)
        yield Answer(size=view.shape, failure=failure)


@contextmanager
def shared_scenes(batch: Path) -> Iterator[Path]:
    """A folder where solutions that sit an exam in turn keep its scenes, each drawn once.

    It is in the batch's folder, which the sandbox hides. What a killed command left is never read.
    """
    folder = batch.absolute() / ".scenes"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _kept_marker(file: Path) -> Marker | None:
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        marker: Marker = pickle.loads(file.read_bytes())
        return marker
    return None


def _keep_marker(file: Path, marker: Marker, count: int) -> None:
    """Of a long exam only a share is kept. Failing to keep one costs only time."""
    every = -(-marker.compact() * count // _SCENES_BYTES)
    with suppress(OSError):
        has_room = shutil.disk_usage(file.parent).free > _LEFT_FREE_BYTES
        if marker.scene.key.number % every == 0 and has_room:
            file.write_bytes(pickle.dumps(marker))
