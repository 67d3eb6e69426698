"""examine run, grade and rescore: mark answers, save each run, and print its scorecard."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from examiner.cli import console, options
from examiner.cli.options import EXAM, OUTPUT, with_options
from examiner.errors import Refusal
from examiner.options import DECLARED, GradeKeywords, RescoreKeywords, RunKeywords

if TYPE_CHECKING:
    from examiner.api.batch import Batch
    from examiner.cli.present import Output

Solutions = Annotated[
    list[str] | None,
    Option(metavar="S", help="A name, mine.py[:function] or package.module:function. Repeatable."),
]
Cells = Annotated[
    list[str] | None,
    Option(metavar="FILE", help=f"{DECLARED['cell'].help} Repeatable.", rich_help_panel=EXAM),
]
_CONDITIONS = f"{DECLARED['condition'].help} Repeatable, or all."
Conditions = Annotated[
    list[str] | None, Option(metavar="C", help=_CONDITIONS, rich_help_panel=EXAM)
]
_EXAMS = f"{DECLARED['exam'].help} Repeatable; with --condition, it stands beside them in a table."
Exams = Annotated[list[str] | None, Option(metavar="DIR", help=_EXAMS, rich_help_panel=EXAM)]
Severities = Annotated[
    str | None,
    Option(metavar="0,1,2", help="Scale the noisy sensor's faults by each.", rich_help_panel=EXAM),
]
Resume = Annotated[
    Path | None,
    Option(metavar="RUN", help="Finish a broken-off run or batch.", rich_help_panel=OUTPUT),
]
_MASKS = "COCO or BOP results, or a folder or zip of label images or YOLO text."
Submissions = Annotated[list[str], Argument(metavar="SUBMISSION...", help=_MASKS)]
Sweep = Annotated[
    bool, Option("--sweep", help="Change each clause in turn, and show what that moves.")
]


@with_options(RunKeywords)
def run(
    solution: Solutions = None,
    cell: Cells = None,
    condition: Conditions = None,
    severity: Severities = None,
    exam: Exams = None,
    require: options.Require = None,
    out: options.Out = None,
    resume: Resume = None,
    json: options.Json = False,
    csv: options.Csv = False,
    **chosen: Any,
) -> None:
    """Set the exam, mark a solution's answers, print the scorecard and save the run.

    The standard exam is arrangements 10000 to 10099, ordinary and crowded; under
    --condition, ordinary and packed. Several conditions, cells, severities or exams make one table.
    """
    from examiner.api.batch import exams_of, run_each, suite_of
    from examiner.cli.present import Output, run_folder
    from examiner.runs.request import Request

    output, names = Output.of(require, json=json, csv=csv), solution or []
    if resume is not None and out is not None:
        raise Refusal("--resume goes on in the same folder, so leave out --out.")
    if not solution and resume is None:
        raise Refusal("Say what to run, as in --solution trained. `examine solutions` lists them.")
    exams = exams_of(Request(**chosen), condition or [], cell or [], severity, exam or [])
    if not (is_table := len(exams) > 1):
        exams = suite_of(*exams.values()) or exams
    with run_folder(out or resume, names * len(exams)) as folder:
        # A debugger needs the terminal, and the solution's prints must not mix with ours.
        with console.prints_aside() if chosen["in_process"] else console.progress_bar() as progress:
            batch = run_each(names, exams, folder, resume is not None, progress)
        try:
            output.conclude(batch, folder, is_table=is_table)
        except Exit as end:
            for text in (
                _failing_files(batch, output) if end.exit_code == console.CHECK_FAILED else ()
            ):
                console.note(text, "red")
            raise


def _failing_files(batch: "Batch", output: "Output") -> Iterator[str]:
    """A run knows a layout by its number, and a user by its file."""
    from examiner.exam.choose import layout_files
    from examiner.exam.rendered import LAYOUT_FAMILY
    from examiner.scoring.summary import summarise

    for name, run in batch.items():
        if isinstance(run, Refusal) or "layout" not in (asked := run.settings.request or {}):
            continue
        layouts = (marks for marks in run.marks() if marks.family == LAYOUT_FAMILY)
        for file, marks in zip(layout_files(asked["layout"]), layouts, strict=False):
            for why in filter(None, (r.unmet(summarise([marks])) for r in output.requirements)):
                yield f"{name} on {file.name}, layout {marks.number}: {why}"


@with_options(GradeKeywords)
def grade(
    submissions: Submissions,
    exam: options.Exam,
    require: options.Require = None,
    out: options.Out = None,
    json: options.Json = False,
    csv: options.Csv = False,
    **chosen: Any,
) -> None:
    """Mark files of masks. Each is saved as a run."""
    from examiner.api.batch import grade_each
    from examiner.cli.present import Output, run_folder
    from examiner.runs.request import Request

    output = Output.of(require, json=json, csv=csv)
    with run_folder(out, submissions) as folder:
        with console.progress_bar() as progress:
            batch = grade_each(submissions, Request(exam=exam, **chosen), folder, progress)
        output.conclude(batch, folder)


@with_options(RescoreKeywords)
def rescore(
    runs: options.Runs,
    sweep: Sweep = False,
    out: options.Out = None,
    json: options.Json = False,
    csv: options.Csv = False,
    **chosen: Any,
) -> None:
    """Mark a run's stored reports again, without the solution, as a new run.

    --set changes the run's own contract; --contract replaces it.
    """
    from examiner.api.batch import rescore_each
    from examiner.cli.present import Output, run_folder
    from examiner.runs.request import Request, contract_again
    from examiner.runs.saved import SavedRun

    output, request = Output.of(None, json=json, csv=csv), Request(**chosen)
    saved = [SavedRun(folder) for folder in runs]
    contracts = [contract_again(each, request.options) for each in saved]
    if not sweep:
        with run_folder(out, list(map(str, runs))) as folder:
            with console.progress_bar() as progress:
                batch = rescore_each(saved, request, folder, progress)
            output.conclude(batch, folder)
    if out is not None or request.options.keys() & {"coco", "locate"}:
        raise Refusal("--sweep saves no run, so leave out --out, --coco and --locate.")
    from examiner.display.sweep import sweep_parts, sweep_rows
    from examiner.display.text import csv_text
    from examiner.runs.sweep import sweep_runs

    with console.progress_bar() as progress:
        swept = sweep_runs(saved, contracts, request.executor(progress))
    if json:
        console.write(swept.model_dump_json(indent=1) + "\n")
    elif csv:
        console.write(csv_text(sweep_rows(swept)))
    else:
        console.show(*sweep_parts(swept))
