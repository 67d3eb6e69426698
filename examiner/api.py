"""The Python API. Its arguments are the commands' options, by the same names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from examiner.errors import Refusal
from examiner.marking.contract import Contract, as_contract
from examiner.options import OneOrMore, Pairs, several
from examiner.runs.loop import Executor
from examiner.runs.request import Request
from examiner.runs.resume import resume_run
from examiner.runs.start import run_solution
from examiner.scorecard import Scorecard
from examiner.settings import AnyPath
from examiner.world.cell import Cell


def run(
    solution: Any = None,
    *,
    option: Pairs = None,
    family: OneOrMore[str] = None,
    arrangement: OneOrMore[int] = None,
    first: int | None = None,
    count: int | None = None,
    layout: OneOrMore[AnyPath] = None,
    exam: AnyPath | None = None,
    cell: Cell | AnyPath | None = None,
    secret_file: AnyPath | None = None,
    contract: Contract | AnyPath | None = None,
    set: Pairs = None,
    coco: bool | None = None,
    time_limit: float | None = None,
    load_limit: float | None = None,
    memory_limit: float | str | None = None,
    python: AnyPath | None = None,
    sandbox: bool = False,
    in_process: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    out: AnyPath | None = None,
    resume: AnyPath | None = None,
) -> Scorecard:
    """Set an exam, by default the standard one, and mark a solution's answers.

    `solution` is what `--solution` takes, or a function or object, which runs in this process.
    `option` and `set` are mappings. The run is saved only if `out` names a folder for it.
    Bad input raises `Refusal`; a failure on a picture is counted in the scorecard.
    """
    request = Request.among(locals())
    executor = Executor(workers, scheduler)
    if resume is not None:
        if out is not None:
            raise Refusal("A resumed run stays in its folder, so leave out `out`.")
        return resume_run(request, Path(resume), executor).scorecard()
    with _folder(out) as folder:
        return run_solution(request, folder, executor).scorecard()


def grade(
    submission: AnyPath,
    exam: AnyPath,
    *,
    category: str | int | None = None,
    layout: OneOrMore[AnyPath] = None,
    secret_file: AnyPath | None = None,
    contract: Contract | AnyPath | None = None,
    set: Pairs = None,
    coco: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    out: AnyPath | None = None,
) -> Scorecard:
    """Mark one file or folder of masks against the exam in the folder `exam`.

    The run is saved only if `out` names a folder for it. Bad input raises `Refusal`.
    """
    from examiner.exam.exported import open_exam
    from examiner.runs.rescore import grade_submission

    rules, executor = as_contract(contract, set), Executor(workers, scheduler)
    opened = open_exam(Path(exam), secret_file, several(layout))
    chosen = None if category is None else str(category)
    with _folder(out) as folder:
        saved = grade_submission(Path(submission), opened, rules, folder, executor, chosen, coco)
        return saved.scorecard()


@contextmanager
def _folder(out: AnyPath | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out)
        return
    with TemporaryDirectory(prefix="examiner-") as scratch:
        yield Path(scratch) / "run"
