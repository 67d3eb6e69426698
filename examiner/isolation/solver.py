"""A solution in a process of its own, which is sent pictures and nothing else."""

import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from examiner.errors import Refusal, plain_text
from examiner.files import hash_files
from examiner.isolation import wire
from examiner.isolation.limits import Limits, thread_environment
from examiner.isolation.process import NO_ANSWER, Process, Stopped
from examiner.isolation.sandbox import sandboxed
from examiner.picture import Picture
from examiner.plugins.loader import MAX_FAULT_TEXT, Fault, Result
from examiner.plugins.solution import Solution
from examiner.plugins.solver import CannotRun, Solver
from examiner.returned import MAX_REASON, MAX_REPORTS, checked_parts


@dataclass(frozen=True)
class Isolation:
    """How a solution's own process is run."""

    limits: Limits
    python: str | None = None
    sandbox: bool = False
    hidden: tuple[Path, ...] = ()
    """What the sandbox must not show, wherever it stands."""
    threads: int = 1
    folder: Path | None = None
    """Its working folder, if that is not ours."""


_Text = Annotated[str, AfterValidator(lambda text: plain_text(text[:MAX_FAULT_TEXT]))]


class _Fault(BaseModel):
    cause: Literal["error", "malformed", "memory"]
    reason: _Text
    traceback: _Text


class _Result(BaseModel):
    reports: Annotated[list[tuple[bool, float | None]], Field(max_length=MAX_REPORTS)]
    doubts: Annotated[list[_Text], Field(max_length=MAX_REPORTS)]
    fault: _Fault | None


class _Reply(BaseModel):
    """The process is not trusted to have checked anything."""

    surveys: bool = False
    fault: _Fault | None = None
    cpu_seconds: Annotated[float, Field(ge=0, le=1e9)] = 0
    results: list[_Result] = []


class OwnProcess(Solver):
    """A process that breaks a limit or dies is replaced for the next picture."""

    def __init__(self, solution: Solution, weights: Path | None, isolation: Isolation) -> None:
        super().__init__(solution, weights)
        self._isolation = isolation
        self._process: Process | None = None
        self._is_survey: bool | None = None
        self._closed = False
        self._code = (
            {file: hash_files([file]) for file in solution.files()} if solution.root else {}
        )

    def _surveys(self) -> bool:
        if self._is_survey is None:
            self._start()
        return bool(self._is_survey)

    def _attempt(self, pictures: Sequence[Picture]) -> list[Result]:
        process = self._process or self._start()
        seconds = self._isolation.limits.picture_s * len(pictures)
        most_bytes = sum(2 * MAX_REPORTS * wire.mask_bytes(p.grey.shape) for p in pictures)
        try:
            reply, body = self._ask(process, wire.pack_pictures(pictures), seconds, most_bytes)
            try:
                pairs = zip(reply.results, pictures, strict=True)
                results = [_unpack(sent, body, picture.grey.shape) for sent, picture in pairs]
            except (ValueError, EOFError):
                raise process.stop("malformed", NO_ANSWER) from None
        except Stopped as stopped:
            self._process = None
            return [Result(fault=stopped.fault)] * len(pictures)
        self.cpu_seconds += reply.cpu_seconds
        return results

    def _start(self) -> Process:
        if self._closed:
            raise CannotRun("The run was stopped.")
        limits, solution = self._isolation.limits, self.solution
        for file, content in self._code.items():
            if hash_files([file]) != content:
                raise Refusal(f"{file} was changed during the run. Put it back as it was.")
        order: dict[str, object] = {
            "target": solution.target,
            "options": solution.options,
            "weights": self.weights,
        }
        order |= {"load_s": limits.load_s, "picture_s": limits.picture_s}
        try:
            json.dumps(order)
            process = self._process = Process(*self._launch, limits, self._isolation.folder)
            reply, _ = self._ask(process, (order, b""), limits.load_s, 0)
        except (TypeError, OSError) as error:
            raise CannotRun(f"{solution.name} cannot be started: {error}.") from None
        except Stopped as stopped:
            raise self._cannot_run(stopped.fault) from None
        self._is_survey = reply.surveys
        return process

    def _ask(
        self, process: Process, request: wire.Message, seconds: float, most_bytes: int
    ) -> tuple[_Reply, io.BytesIO]:
        try:
            header, body = process.ask(request, seconds, most_bytes)
            reply = _Reply.model_validate(header)
        except ValueError:
            raise process.stop("malformed", NO_ANSWER) from None
        finally:
            self.printed += process.printed
            process.printed = ""
        if reply.fault:
            process.end()
            raise Stopped(Fault(**vars(reply.fault)))
        return reply, io.BytesIO(body)

    @cached_property
    def _launch(self) -> tuple[list[str], dict[str, str]]:
        isolation, solution = self._isolation, self.solution
        script = Path(__file__).resolve().with_name("child.py")
        command = [isolation.python or sys.executable, "-u", str(script)]
        env = thread_environment(isolation.threads) | {"PYTHONIOENCODING": "utf-8:replace"}
        if not isolation.sandbox:
            return command, {**os.environ, **env}
        named = [solution.root, self.weights, *solution.options.values()]
        shown = [Path(p) for p in named if isinstance(p, str | Path) and os.path.exists(p)]  # noqa: PTH110
        return sandboxed(command, env, shown, isolation.hidden, isolation.folder or Path.cwd())

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.end()


def _unpack(sent: _Result, body: io.BytesIO, shape: tuple[int, ...]) -> Result:
    if sent.fault:
        return Result(fault=Fault(**vars(sent.fault)))
    reports = []
    for asserts, confidence in sent.reports:
        mask = wire.unpack_mask(body, shape)
        asserted = wire.unpack_mask(body, shape) if asserts else None
        reports.append(checked_parts(mask, asserted, confidence))
    return Result(reports, [reason[:MAX_REASON] for reason in sent.doubts])
