"""examine show and examine report: look at a saved run, in the terminal or on a page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from examiner.cli import console, options
from examiner.errors import Refusal, unknown

Folder = Annotated[Path, Argument(metavar="RUN", help="The folder of a run, a batch or a table.")]
Number = Annotated[int | None, Option(metavar="N", help="Only this arrangement's card.")]
Family = Annotated[str | None, Option(metavar="F", help="Its family, if the run has several.")]
Figure = Annotated[
    Path | None, Option(metavar="FILE", help="Also save its card as a picture, such as card.png.")
]
Rows = Annotated[
    bool, Option("--csv", help="Print a row a glass, as CSV.", rich_help_panel=options.OUTPUT)
]


def show(
    run: options.Run,
    arrangement: Number = None,
    family: Family = None,
    figure: Figure = None,
    require: options.Require = None,
    json: options.Json = False,
    csv: Rows = False,
) -> None:
    """Print a saved scorecard, or one arrangement's card."""
    from examiner.api.scorecard import Scorecard
    from examiner.cli.present import Output, entry_of, print_run
    from examiner.display.arrangement import arrangement_parts, glass_rows
    from examiner.display.scorecard import BatchRow
    from examiner.display.text import csv_text, describe_spans
    from examiner.runs.saved import SavedRun
    from examiner.scorecard import RULES

    output, saved = Output.of(require, json=json, csv=csv), SavedRun(run)
    if saved.settings.rules < RULES:
        console.note(
            "Its saved figures, by older rules, follow. For today's, and the causes of its lost "
            "points, use examine rescore."
        )
    if arrangement is None and family is None and figure is None:
        if csv:
            console.write(csv_text(glass_rows(saved.marks())))
        else:
            print_run(saved, json)
        output.check([entry_of(saved.settings.solution.name, saved)])
        return
    exam = saved.settings.exam
    if arrangement is None and exam.count > 1:
        raise Refusal("--family and --figure are for one card. Name it with --arrangement N.")
    if family is not None and family not in saved.overview.families:
        raise unknown("family", family, saved.overview.families)
    keys = [
        k for k in exam.keys() if arrangement in (None, k.number) and family in (None, k.family)
    ]
    if not keys:
        raise Refusal(f"The run has no arrangement {arrangement}. It holds {describe_spans(exam)}.")
    key, *others = sorted(keys, key=lambda key: key.family != "ordinary")
    overview, marks = saved.excerpt(key)
    if figure is not None:
        from examiner.display.figure import save_card

        save_card(saved, marks, figure)
    if json:
        console.write(Scorecard.of(overview, [marks]).model_dump_json(indent=1) + "\n")
    elif csv:
        console.write(csv_text(glass_rows([marks])))
    else:
        console.show(*arrangement_parts(saved.overview, marks))
    for other, number in others[:1]:
        console.note(f"\nThe run also has {other} {number}: add --family {other}")
    if figure is not None:
        console.note(f"Saved {figure}.")
    output.check([BatchRow(f"{key.family} {key.number}", saved.folder, overview.overall)])


def report(run: Folder) -> None:
    """Write report.html in the run's folder: one page that shows where the score was lost.

    For a batch or a table, write each run's, and table.html, which leads to them.
    """
    from examiner.display.page import save_report
    from examiner.display.saving import save_table_file
    from examiner.display.table import FILES, refused_in, written
    from examiner.display.text import printable
    from examiner.ranking.rank import make_table
    from examiner.runs.compare import entrants_of, runs_in
    from examiner.runs.executor import Executor
    from examiner.runs.explained import explained

    runs = runs_in([run])
    with console.progress_bar() as progress:
        executor = Executor(progress=progress, label="finding causes")
        paths = [save_report(explained(each, executor), progress) for each in runs]
    if runs[0].folder not in (run, run.parent):
        try:
            table = make_table(entrants_of(runs), asked_together=True)
        except Refusal as refusal:  # as for cases with contracts of their own
            console.note(f"Each run has its report, but they make no table. {refusal}")
        else:
            paths = [run / FILES["html"]]
            save_table_file(paths[0], written(table, refused_in(run), "html", run))
    console.write("".join(f"{printable(str(path))}\n" for path in paths))
    console.note("Open it in a browser. It needs no network.")
