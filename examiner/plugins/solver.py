"""Getting a scene's answers from a solution."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hotcoco import mask as rle

from examiner.answers import Answer, CodedReport, Shape
from examiner.errors import Refusal
from examiner.picture import Picture
from examiner.plugins.loader import Fault, Loaded, Result, fault_of, imported
from examiner.plugins.solution import Solution
from examiner.returned import Runs, read_returned, require_room
from examiner.scene import Scene
from examiner.scorecard import Failure

_ROOM_BYTES = 16_000_000


def answer_of(returned: Any, shape: Shape) -> Answer:
    """Whatever `find` may return, as an answer. Raises Refusal if malformed or past a limit."""
    return _coded(Result(*read_returned(returned, shape)), shape)


def _coded(result: Result, shape: Shape) -> Answer:
    def text(runs: Runs) -> str:
        counts = rle.frPyObjects({"size": list(shape), "counts": runs.tolist()}, *shape)["counts"]
        return str(counts.decode())

    coded = tuple(
        CodedReport(text(mask), None if asserted is None else text(asserted), confidence)
        for mask, asserted, confidence in result.reports
    )
    require_room(len(coded), sum(len(c.mask) + len(c.asserted or "") for c in coded), shape)
    return Answer(size=shape, reports=coded, doubts=tuple(result.doubts))


def _answer(result: Result, shape: Shape, station: int) -> Answer:
    if not (fault := result.fault):
        try:
            return _coded(result, shape)
        except Refusal as refusal:
            fault = fault_of(refusal)
    return Answer(size=shape, failure=Failure(station=station, **fault._asdict()))


class CannotRun(Refusal):
    """The solution cannot sit the exam at all."""

    def __init__(self, message: str, fault: Fault | Failure | None = None) -> None:
        super().__init__(message)
        self.fault = fault
        """What its own code did, if that is the cause."""


def where_it_failed(traceback: str, lines: int = 8) -> str:
    """The last frames of a solution's traceback, to follow a reason."""
    frames = [line for line in traceback.splitlines() if line.startswith("  ")]
    return "".join(f"\n{line}" for line in frames[-lines:])


def last_printed(printed: str, lines: int = 8) -> str:
    """To follow the reason why a run is dropped, log and all."""
    last = "".join(f"\n  {line[:200]}" for line in printed.strip().splitlines()[-lines:])
    return last and f"\nThe last that it printed:{last}"


class Solver:
    """Puts scenes to a solution in this process. It is loaded when it is first needed."""

    def __init__(self, solution: Solution, weights: Path | None) -> None:
        self.solution, self.weights = solution, weights
        self.cpu_seconds, self.printed = 0.0, ""
        self.seconds: list[float] = []
        """Each picture's time on the clock, since the caller last emptied this."""
        self.models: dict[str, str] = {}
        """Once it is loaded: the revision of each pretrained model that it tells of."""
        self._surveys: bool | None = None
        """Whether it takes a table's pictures together. None until it is first loaded."""
        self._stack = ExitStack()

    def load(self) -> None:
        """Raises CannotRun if it will not load. Once loaded, this does nothing."""
        if self._surveys is None:
            self._load()

    def answer(self, scene: Scene) -> list[Answer]:
        return self.survey(scene.pictures())

    def survey(self, pictures: Sequence[Picture]) -> list[Answer]:
        """An answer for each of one table's pictures, from its `survey` or its `find`."""
        self.load()
        shapes = [(p.grey.shape[0], p.grey.shape[1]) for p in pictures]
        answers: list[Answer] = []
        for batch in [pictures] if self._surveys else [[picture] for picture in pictures]:
            results, seconds = self._attempt(batch)
            self.seconds += [seconds / len(batch)] * len(batch)
            for result in results:
                if result.fault:
                    self._require_room(result.fault)
                answers.append(_answer(result, shapes[len(answers)], len(answers) + 1))
        return answers

    def close(self) -> None:
        self._stack.close()

    def _load(self) -> None:
        solution, target = self.solution, self.solution.target
        try:
            code = self._stack.enter_context(imported(target)) if target else solution.function
            weights = str(self.weights) if self.weights else None
            self._loaded = Loaded(code, target and target.attribute, solution.options, weights)
        except (Exception, SystemExit) as error:
            raise self._cannot_run(fault_of(error)) from error
        self._surveys, self.models = self._loaded.surveys, self._loaded.models

    def _attempt(self, pictures: Sequence[Picture]) -> tuple[list[Result], float]:
        """A result for each picture, and the seconds that they took together."""
        began, cpu_began = time.perf_counter(), time.process_time()
        results = self._loaded.attempt(pictures)
        self.cpu_seconds += time.process_time() - cpu_began
        return results, time.perf_counter() - began

    def _require_room(self, fault: Fault) -> None:
        """A solution that found no room for a file of its own is not to blame if there is none."""
        if os.strerror(errno.ENOSPC) in fault.reason or "No usable temporary" in fault.reason:
            for folder in (Path(os.environ.get("TMPDIR") or tempfile.gettempdir()), Path.cwd()):
                if folder.is_dir() and shutil.disk_usage(folder).free < _ROOM_BYTES:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))

    def _cannot_run(self, fault: Fault) -> CannotRun:
        self._require_room(fault)
        is_bundled = self.solution.target and not self.solution.is_foreign
        where = "" if is_bundled else where_it_failed(fault.traceback)
        name, printed = self.solution.name, last_printed(self.printed)
        return CannotRun(f"{name} cannot be loaded. {fault.reason}{where}{printed}", fault)
