"""examine run: set the exam, mark the answers, print the scorecard, save the run."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from examiner.commands import console, options
from examiner.commands.options import EXAM, OUTPUT, RUNNING
from examiner.commands.threads import keep_to_one_thread
from examiner.errors import Refusal

Solutions = Annotated[
    list[str] | None,
    Option(metavar="S", help="A name, mine.py[:function] or package.module:function. Repeatable."),
]
Exam = Annotated[
    Path | None,
    Option(metavar="DIR", help="An exported or BOP folder as the exam.", rich_help_panel=EXAM),
]
TimeLimit = Annotated[
    float | None,
    Option(metavar="SECONDS", help="For a picture; default 60.", rich_help_panel=RUNNING),
]
LoadLimit = Annotated[
    float | None,
    Option(metavar="SECONDS", help="For loading; default 600.", rich_help_panel=RUNNING),
]
MemoryLimit = Annotated[
    str | None,
    Option(metavar="SIZE", help="In MB, or as 4GB; default 8GB.", rich_help_panel=RUNNING),
]
Python = Annotated[
    str | None,
    Option(metavar="PATH", help="Another interpreter, with NumPy.", rich_help_panel=RUNNING),
]
Sandbox = Annotated[
    bool, Option("--sandbox", help="Wall it in with bubblewrap.", rich_help_panel=RUNNING)
]
InProcess = Annotated[
    bool, Option("--in-process", help="For debuggers; no limits.", rich_help_panel=RUNNING)
]
Resume = Annotated[
    Path | None,
    Option(metavar="RUN", help="Finish a broken-off run or batch.", rich_help_panel=OUTPUT),
]


def run(
    solution: Solutions = None,
    option: options.SolutionOption = None,
    family: options.Family = None,
    arrangement: options.Arrangement = None,
    first: options.First = None,
    count: options.Count = None,
    layout: options.Layout = None,
    cell: options.Cell = None,
    secret_file: options.SecretFile = None,
    condition: options.Condition = None,
    exam: Exam = None,
    obj_id: options.ObjId = None,
    sensor: options.Sensor = None,
    fit_table: options.FitTable = False,
    targets: options.Targets = None,
    contract: options.Contract = None,
    set: options.Set = None,
    coco: options.Coco = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    time_limit: TimeLimit = None,
    load_limit: LoadLimit = None,
    memory_limit: MemoryLimit = None,
    python: Python = None,
    sandbox: Sandbox = False,
    in_process: InProcess = False,
    out: options.Out = None,
    resume: Resume = None,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Set the exam, mark a solution's answers, print the scorecard and save the run.

    The standard exam is arrangements 10000 to 10099, ordinary and crowded; under
    --condition, ordinary and packed.
    """
    if not in_process:
        keep_to_one_thread()
    from examiner.commands.present import conclude, mark_all, one_by_one
    from examiner.executors.executor import Executor
    from examiner.runs.request import Request
    from examiner.runs.resume import require_same_exam, resume_run
    from examiner.runs.saved import SETTINGS, SavedRun
    from examiner.runs.start import rivals_of, run_solution

    console.one_output(json=json, csv=csv)
    names, request, executor = solution or [], Request.among(locals()), Executor(workers, scheduler)
    if resume is not None and out is not None:
        raise Refusal("--resume goes on in the same folder, so leave out --out.")
    is_batch = len(names) > 1

    def mark(name: str | None, folder: Path) -> SavedRun:
        asked = replace(request, solution=name)
        # A debugger needs the terminal, and the solution's prints must not mix with ours.
        with console.prints_aside() if in_process else console.progress_bar() as progress:
            here = replace(executor, progress=progress)
            if resume is not None and (not is_batch or (folder / SETTINGS).exists()):
                return resume_run(asked, folder, here, whole=is_batch)
            hidden = [folder.parent, *rivals_of(str(name), names)] if is_batch else []
            return run_solution(asked, folder, here, hidden)

    if resume is not None and not is_batch:
        conclude(mark(names[0] if names else None, resume), json, csv)
    if not names:
        raise Refusal("Say what to run, as in --solution trained. `examine solutions` lists them.")
    if is_batch:  # a fault in what they share is refused once, not row by row
        request.choose()
        request.isolation(executor)
    if resume is not None:
        require_same_exam(request, resume)
    mark_all(
        names,
        one_by_one(mark),
        out or resume,
        json,
        csv,
        resumable=True,
        resumed=resume is not None,
    )
