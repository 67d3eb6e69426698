"""What a command or a function is asked for: its exam, its contract and how code is to be run."""

import shutil
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from examiner.errors import Refusal
from examiner.exam.cases import read_case
from examiner.exam.choose import layout_files
from examiner.exam.exported import open_exam
from examiner.exam.protocol import Exam, require_markable
from examiner.options import (
    DECLARED,
    ExamOptions,
    MarkingOptions,
    Options,
    Progress,
    RunOptions,
    among,
    checked_options,
    flag,
    several,
)
from examiner.plugins.limits import Isolation, as_limits
from examiner.plugins.sandbox import require_bubblewrap
from examiner.plugins.solution import Solution
from examiner.runs.executor import Executor
from examiner.runs.saved import SavedRun, exam_of
from examiner.scoring.contract import Contract, as_contract
from examiner.settings import checked

OWN_PROCESS = ("time_limit", "load_limit", "memory_limit", "python", "sandbox")


class Request:
    """Checked options, of which `options` holds only those that were given."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self.options: Options = checked_options(options)

    def but(self, **changes: Any) -> "Request":
        """None takes an option away."""
        options: Any = {**self.options, **changes}
        return Request(**options)

    def anchored(self) -> dict[str, Any]:
        """The options that bear on the marks, with paths that mean the same from any folder."""
        given: dict[str, Any] = among(self.options, ExamOptions, MarkingOptions, RunOptions)
        for name, value in given.items():
            if name == "python":
                given[name] = self._python()
            elif name == "layout":
                given[name] = [str(Path(path).absolute()) for path in value]
            elif PathLike in DECLARED[name].kinds and isinstance(value, str | PathLike):
                is_word = (name, value) == ("targets", "all")
                given[name] = value if is_word else str(Path(value).absolute())
        return given

    def choose(self) -> tuple[Exam, Contract]:
        exam = self._exam
        options: Any = {"contract": self._of_cases, **self.options}
        contract = contract_for(options, exam)
        require_markable(exam, contract)
        return exam, contract

    @cached_property
    def _exam(self) -> Exam:
        options: ExamOptions = among(self.options, ExamOptions)
        return open_exam(**options)

    @cached_property
    def _of_cases(self) -> Contract | None:
        """The contract that its layout files name. Those of one exam agree."""
        for file in layout_files(self.options.get("layout")):
            return checked(Contract, read_case(file).contract, f"Layout file {file}: contract")
        return None

    def executor(self, progress: Progress) -> Executor:
        return Executor(self.options.get("workers"), self.options.get("scheduler"), progress)

    def isolation(self, executor: Executor, solution: Solution | None = None) -> Isolation | None:
        """Under a secret, code that is not bundled is sandboxed unless that is turned off."""
        options = self.options
        is_foreign = solution is not None and solution.is_foreign
        sandbox = options.get("sandbox", is_foreign and "secret_file" in options)
        if sandbox and "sandbox" not in options and "in_process" in options:
            raise Refusal(
                "With --in-process the solution could read the secret. Leave --in-process out, "
                "or add --no-sandbox for code that you trust."
            )
        is_function = solution is not None and solution.function is not None
        if is_function or "in_process" in options:
            clashes = [flag(name) for name in OWN_PROCESS if options.get(name, False) is not False]
            if clash := ", ".join(clashes + ["--scheduler"] * bool(executor.scheduler)):
                how = "A function runs" if is_function else "--in-process runs the solution"
                raise Refusal(f"{how} in the examiner's own process, where {clash} cannot apply.")
            return None
        if sandbox and executor.scheduler is None:
            require_bubblewrap()
        limits = options.get("time_limit"), options.get("load_limit"), options.get("memory_limit")
        return Isolation(
            limits=as_limits(*limits),
            python=self._python() if "python" in options else None,
            sandbox=bool(sandbox),
            hidden=self.private(),
            fingerprint=self._exam.identity.secret,
        )

    def private(self) -> tuple[Path, ...]:
        """The files that hold the exam's answers, or from which they can be drawn."""
        paths = (several(self.options.get(name)) for name in ("secret_file", "exam", "layout"))
        return tuple(Path(path).absolute() for each in paths for path in each)

    def _python(self) -> str:
        given = str(self.options["python"])
        if not (found := shutil.which(given)):
            raise Refusal(f"--python is {given}, which is not a program. Check the path.")
        return str(Path(found).absolute())  # a link followed would leave its venv


def contract_again(run: SavedRun, options: MarkingOptions) -> Contract:
    """For marking a run again: its own contract unless another is given, with the changes."""
    if "contract" in options:
        return contract_for(options, exam_of(run))
    return as_contract(run.settings.contract, options.get("set"))


def contract_for(options: MarkingOptions, exam: Exam) -> Contract:
    """The book's step needs sound depth and a level rim. Where they may lack, it is `outline`."""
    shown = exam.exported_from or exam.identity
    by_outline = bool(exam.has_meshes or exam.identity.unsound_depth or shown.condition)
    if cell := shown.cell:
        is_plain = all(cell.is_plain(span.family) for span in shown.arrangements)
        by_outline |= cell.uses("sensor") or not is_plain
    return as_contract(options.get("contract"), options.get("set"), by_outline)
