"""examine grade: mark files of masks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from examiner.commands import console, options
from examiner.commands.threads import keep_to_one_thread
from examiner.errors import Refusal

Submissions = Annotated[
    list[str],
    Argument(
        metavar="SUBMISSION...",
        help="COCO or BOP results, or a folder or zip of label images or YOLO text.",
    ),
]
Exam = Annotated[Path, Option(metavar="DIR", help="The exported exam, or a labelled BOP folder.")]
Category = Annotated[str | None, Option(metavar="ID", help="Mark only this category or class.")]


def grade(
    submissions: Submissions,
    exam: Exam,
    category: Category = None,
    layout: options.Layout = None,
    secret_file: options.SecretFile = None,
    contract: options.Contract = None,
    set: options.Set = None,
    coco: options.Coco = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Mark files of masks. Each is saved as a run."""
    keep_to_one_thread()
    from examiner.commands.present import mark_all
    from examiner.exam.exported import open_exam
    from examiner.exam.protocol import require_markable
    from examiner.executors.executor import Executor
    from examiner.marking.contract import as_contract
    from examiner.runs.rescore import grade_submissions
    from examiner.runs.saved import SavedRun

    console.one_output(json=json, csv=csv)
    rules, executor = as_contract(contract, set), Executor(workers, scheduler)
    opened = open_exam(exam, secret_file, layout or [])
    require_markable(opened.exam, rules)

    def mark(named: Sequence[tuple[str, Path]]) -> list[SavedRun | Refusal]:
        hand_ins = [(Path(name), folder) for name, folder in named]
        with console.progress_bar() as progress:
            here = replace(executor, progress=progress)
            return list(
                grade_submissions(hand_ins, opened, rules, here, category, coco is not False)
            )

    mark_all(submissions, mark, out, json, csv)
