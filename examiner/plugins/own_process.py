"""A solution in a process of its own, which is sent pictures and trusted with nothing."""

import errno
import json
import os
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from examiner.errors import Refusal, plain_text
from examiner.picture import Picture
from examiner.plugins import wire
from examiner.plugins.child import MACHINE_ERROR
from examiner.plugins.files import changed, stamps_of
from examiner.plugins.limits import Isolation, thread_environment
from examiner.plugins.loader import MAX_FAULT_TEXT, MAX_MODELS, Fault, Result
from examiner.plugins.process import Process, Stopped
from examiner.plugins.sandbox import sandboxed
from examiner.plugins.solution import Solution
from examiner.plugins.solver import CannotRun, Solver, last_printed
from examiner.returned import MAX_REASON, MAX_REPORTS, are_sound, most_coded_bytes

_START_S = 120
"""For the interpreter and NumPy, before the solution's own time for loading begins."""
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg")
_NO_PROGRAM = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ENOEXEC)

_Text = Annotated[str, AfterValidator(lambda text: plain_text(text[:MAX_FAULT_TEXT]))]
_Words = Annotated[str, AfterValidator(lambda text: plain_text(text[:MAX_REASON]))]
_Count = Annotated[int, Field(ge=0)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_FEW = Field(max_length=MAX_REPORTS, fail_fast=True)
_Cause = Literal["error", "malformed", "memory", "cannot_sit"]
_Shape = Annotated[tuple[Annotated[int, Field(ge=0, lt=1 << 63)], ...], _FEW]


class Reply(BaseModel):
    """The header of a message from the process."""

    surveys: bool = False
    models: Annotated[dict[_Words, _Words], Field(max_length=MAX_MODELS)] = {}
    seconds: Annotated[float, Field(allow_inf_nan=False)] = 0
    cpu: Annotated[float, Field(ge=0, le=1e9)] = 0
    reports: Annotated[list[tuple[_Count, _Count, _Amount | None]], _FEW] = []
    doubts: Annotated[list[_Words], _FEW] = []
    fault: tuple[_Cause, _Text, _Text, _Words | None, _Shape] | None = None
    is_last: bool = False


def read_reply(stream: IO[bytes], shapes: Sequence[tuple[int, ...]]) -> tuple[Reply, list[Result]]:
    """A message for each picture, or one if none was sent. Raises ValueError for nonsense."""
    results = []
    for shape in shapes or [()]:
        sent, body = wire.receive(stream, wire.RUN_BYTES * most_coded_bytes(shape) if shape else 0)
        reply = Reply.model_validate(sent)
        if reply.fault and (reply.is_last or not shape):
            raise Stopped(Fault(*reply.fault))
        reports = wire.unpack_reports(reply.reports, body)
        if reports and not (shape and all(are_sound(report, shape) for report in reports)):
            raise ValueError("the runs are no masks of this picture")
        results += [
            Result(fault=Fault(*reply.fault)) if reply.fault else Result(reports, reply.doubts)
        ]
    return reply, results


class OwnProcess(Solver):
    """A process that breaks a limit or dies is replaced for the next picture."""

    def __init__(self, solution: Solution, weights: Path | None, isolation: Isolation) -> None:
        super().__init__(solution, weights)
        self._isolation, self._closed = isolation, False
        self._process: Process | None = None
        # Not all of its files: a solution may write in its folder.
        file, self._held = solution.root and solution.file, list(solution.declared_files or [])
        self._held += [*solution.code(), *map(file.with_suffix, _SETTINGS)] if file else []
        self._stamps = stamps_of(self._held)

    def close(self) -> None:
        self._closed = True
        if process := self._process:
            process.end()

    def _attempt(self, pictures: Sequence[Picture]) -> tuple[list[Result], float]:
        if self._process is None:
            self._load()
        limit_s = self._isolation.limits.picture_s * len(pictures)
        try:
            shapes = [picture.grey.shape for picture in pictures]
            return self._ask(wire.pack_pictures(pictures), limit_s, shapes)[1], self._took
        except Stopped as stopped:
            return [Result(fault=stopped.fault)] * len(pictures), self._took

    def _require_room(self, fault: Fault) -> None:
        if not self._isolation.sandbox:  # in there, only it can have filled what it writes to
            super()._require_room(fault)

    def _load(self) -> None:
        solution, weights = self.solution, self.weights and str(self.weights)
        if self._closed:
            raise CannotRun("The run was stopped.")
        if self._surveys is not None and (files := changed(self._stamps, stamps_of(self._held))):
            raise Refusal(f"{files[0]} was changed during the run. Put it back as it was.")
        order = {"target": solution.target, "options": solution.options, "weights": weights}
        try:
            json.dumps(order)
        except TypeError as error:
            raise CannotRun(f"{solution.name} cannot be started: {error}.") from None
        try:
            self._start_interpreter()
            reply, _ = self._ask((order, b""), self._isolation.limits.load_s)
        except Stopped as stopped:
            raise self._cannot_run(stopped.fault) from None
        if self._surveys is not None and reply.models != self.models:
            raise Refusal(
                f"The models of {solution.name} changed during the run, from {self.models} to "
                f"{reply.models}. Put them back as they were."
            )
        self._surveys, self.models = reply.surveys, reply.models

    def _start_interpreter(self) -> None:
        """None of the solution's code has run yet, so only its own --python can be its fault."""
        isolation = self._isolation
        is_untried = isolation.python is not None and self._surveys is None
        # bubblewrap goes there inside the wall. Started there, it might load a solution's library.
        folder = None if isolation.sandbox else isolation.folder
        try:
            process = self._process = Process(*self._launch, isolation.limits, folder)
            self._ask(({}, b""), _START_S)
            return
        except OSError as error:
            if not (is_untried and error.errno in _NO_PROGRAM):
                raise
            why = f"{error.strerror}."
        except Stopped as stopped:
            if stopped.fault.cause == "memory":
                raise
            why = stopped.fault.reason + last_printed(self.printed)
            if not is_untried or process.status() not in set(range(128)) - {MACHINE_ERROR}:
                raise OSError(errno.EAGAIN, f"Cannot start a solution's process. {why}") from None
        raise CannotRun(
            f"{self.solution.name} cannot be started with {isolation.python}, which must be Python "
            f"3.9 or later with NumPy 1.21 or later. {why}"
        )

    def _ask(
        self, request: wire.Message, limit_s: float, shapes: Sequence[tuple[int, ...]] = ()
    ) -> tuple[Reply, list[Result]]:
        process = self._process
        assert process
        try:
            reply, results = process.ask(request, limit_s, partial(read_reply, shapes=shapes))
        except BaseException:
            self._process = None  # a late reply must not pass for the next picture's
            process.end()
            raise
        finally:
            self._took, self.printed = process.seconds, self.printed + process.printed
        self.cpu_seconds += reply.cpu
        return reply, results

    @cached_property
    def _launch(self) -> tuple[list[str], dict[str, str]]:
        isolation, python = self._isolation, self._isolation.python or sys.executable
        wall, env = list[str](), dict(os.environ)
        if isolation.sandbox:
            wall, env = sandboxed(python, self.solution, self.weights, isolation)
        env |= thread_environment(isolation.threads) | _NO_TELEMETRY
        command = [*wall, python, "-u", str(Path(__file__).resolve().with_name("child.py"))]
        return command, env | {"PYTHONIOENCODING": "utf-8:replace"}
