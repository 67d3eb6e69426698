"""Getting a scene's answers from a solution, and the plainest way: in this process."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from examiner.answers import Answer
from examiner.errors import Refusal
from examiner.picture import Picture
from examiner.plugins.loader import Fault, Loaded, Result, fault_of, imported
from examiner.plugins.solution import Solution
from examiner.scene import Scene
from examiner.scorecard import Failure


class CannotRun(Refusal):
    """The solution cannot sit the exam at all."""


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

    def answer(self, scene: Scene) -> list[Answer]:
        pictures = scene.pictures()
        sizes = [(p.grey.shape[0], p.grey.shape[1]) for p in pictures]
        batches = [pictures] if self._surveys() else [[picture] for picture in pictures]
        results = (result for batch in batches for result in self._attempt(batch))
        return [
            Answer(size=size, failure=Failure(station=station, **result.fault._asdict()))
            if result.fault
            else Answer.of(size, result.reports, result.doubts)
            for station, (size, result) in enumerate(zip(sizes, results, strict=True), 1)
        ]

    def _cannot_run(self, fault: Fault) -> CannotRun:
        ours = self._ours() and fault.traceback.endswith(fault.reason + "\n")
        where = "" if ours else where_it_failed(fault.traceback)
        name, printed = self.solution.name, last_printed(self.printed)
        return CannotRun(f"{name} cannot be loaded. {fault.reason}{where}{printed}")

    def _ours(self) -> bool:
        return bool(self.solution.target and self.solution.target.module.startswith("examiner."))

    @abstractmethod
    def _surveys(self) -> bool: ...

    @abstractmethod
    def _attempt(self, pictures: Sequence[Picture]) -> list[Result]: ...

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
            return Loaded(code, target and target.attribute, solution.options, self.weights)
        except (Exception, SystemExit) as error:
            raise self._cannot_run(fault_of(error)) from error

    def _surveys(self) -> bool:
        return self._loaded.surveys

    def _attempt(self, pictures: Sequence[Picture]) -> list[Result]:
        began = time.process_time()
        results = self._loaded.attempt(pictures)
        self.cpu_seconds += time.process_time() - began
        return results

    def close(self) -> None:
        self._stack.close()
