"""Getting a scene's answers from a solution, and the plainest way: in this process."""

import errno
import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from hotcoco import mask as rle

from examiner.answers import Answer, CodedReport, Shape, encode
from examiner.errors import Refusal
from examiner.picture import Mask, Picture
from examiner.plugins.loader import Fault, Loaded, Result, fault_of, imported
from examiner.plugins.solution import Solution
from examiner.returned import ReportRuns, Runs, most_coded_bytes, read_coded, too_ragged
from examiner.scene import Scene
from examiner.scorecard import Failure

_ROOM_BYTES = 16_000_000


def answer_of(returned: Any, shape: Shape) -> Answer:
    """Whatever `find` may return, as an answer. Raises Refusal if malformed or past a limit."""
    import cv2  # it turns a mask seven times as fast as NumPy does

    def code(mask: Mask) -> str:
        return encode(mask if mask.flags.f_contiguous else cv2.transpose(mask.view("u1")).T)

    reports, doubts = read_coded(returned, shape, code)
    return Answer(size=shape, reports=tuple(map(CodedReport._make, reports)), doubts=tuple(doubts))


def _coded(reports: Sequence[ReportRuns], doubts: Sequence[str], shape: Shape) -> Answer:
    def text(runs: Runs) -> str:
        given = {"size": list(shape), "counts": runs.tolist()}
        counts: bytes = rle.frPyObjects(given, *shape)["counts"]
        return counts.decode()

    coded = tuple(
        CodedReport(
            mask=text(mask),
            asserted=None if asserted is None else text(asserted),
            confidence=confidence,
        )
        for mask, asserted, confidence in reports
    )
    if sum(len(each.mask) + len(each.asserted or "") for each in coded) > most_coded_bytes(shape):
        raise too_ragged(shape)
    return Answer(size=shape, reports=coded, doubts=tuple(doubts))


def _answer(result: Result, shape: Shape, station: int) -> Answer:
    try:
        if (fault := result.fault) is None:
            return _coded(result.reports, result.doubts, shape)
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


class Solver(ABC):
    """Loads its solution when it is first needed."""

    def __init__(self, solution: Solution, weights: Path | None) -> None:
        self.solution, self.weights = solution, str(weights) if weights else None
        self.cpu_seconds = 0.0
        self.printed = ""
        self.seconds: list[float] = []
        """Each picture's time on the clock, since the caller last emptied this."""
        self.models: dict[str, str] = {}
        """Once it is loaded: the revision of each pretrained model that it tells of."""

    def answer(self, scene: Scene) -> list[Answer]:
        pictures = scene.pictures()
        sizes = [(p.grey.shape[0], p.grey.shape[1]) for p in pictures]
        answers: list[Answer] = []
        for batch in [pictures] if self._surveys() else [[picture] for picture in pictures]:
            results, seconds = self._attempt(batch)
            self.seconds += [seconds / len(batch)] * len(batch)
            for result in results:
                if result.fault:
                    self._require_room(result.fault)
                answers.append(_answer(result, sizes[len(answers)], len(answers) + 1))
        return answers

    def _require_room(self, fault: Fault) -> None:
        """A solution that found no room for a file of its own is not to blame if there is none."""
        if os.strerror(errno.ENOSPC) in fault.reason or "No usable temporary" in fault.reason:
            for folder in (Path(os.environ.get("TMPDIR") or tempfile.gettempdir()), Path.cwd()):
                if folder.is_dir() and shutil.disk_usage(folder).free < _ROOM_BYTES:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))

    def _cannot_run(self, fault: Fault) -> CannotRun:
        self._require_room(fault)
        ours = self._ours() and fault.traceback.endswith(fault.reason + "\n")
        where = "" if ours else where_it_failed(fault.traceback)
        name, printed = self.solution.name, last_printed(self.printed)
        return CannotRun(f"{name} cannot be loaded. {fault.reason}{where}{printed}", fault)

    def _ours(self) -> bool:
        return bool(self.solution.target and self.solution.target.module.startswith("examiner."))

    @abstractmethod
    def _surveys(self) -> bool: ...

    @abstractmethod
    def _attempt(self, pictures: Sequence[Picture]) -> tuple[list[Result], float]:
        """A result for each picture, and the seconds that they took together."""

    @abstractmethod
    def close(self) -> None: ...


class InProcess(Solver):
    def __init__(self, solution: Solution, weights: Path | None) -> None:
        super().__init__(solution, weights)
        self._stack = ExitStack()

    @cached_property
    def _loaded(self) -> Loaded:
        solution, target = self.solution, self.solution.target
        try:
            code = self._stack.enter_context(imported(target)) if target else solution.function
            loaded = Loaded(code, target and target.attribute, solution.options, self.weights)
        except (Exception, SystemExit) as error:
            raise self._cannot_run(fault_of(error)) from error
        self.models = loaded.models
        return loaded

    def _surveys(self) -> bool:
        return self._loaded.surveys

    def _attempt(self, pictures: Sequence[Picture]) -> tuple[list[Result], float]:
        began, cpu_began = time.perf_counter(), time.process_time()
        results = self._loaded.attempt(pictures)
        self.cpu_seconds += time.process_time() - cpu_began
        return results, time.perf_counter() - began

    def close(self) -> None:
        self._stack.close()
