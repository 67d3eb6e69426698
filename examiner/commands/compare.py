"""examine compare: rank saved runs, with intervals."""

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from examiner.commands import console, options
from examiner.errors import Refusal

if TYPE_CHECKING:
    from examiner.ranking.comparison import Gap

By = Annotated[
    str,
    Option(
        metavar="FIGURE",
        help="Rank by score, found, merged, coverage, spill, iou, place or place-excess.",
    ),
]
FailIfWorse = Annotated[
    bool,
    Option(
        "--fail-if-worse",
        help="Given BASE and NEW, exit 3 if NEW's score is lower beyond the interval.",
    ),
]
Markdown = Annotated[
    bool,
    Option("--markdown", help="Print Markdown, and only that.", rich_help_panel=options.OUTPUT),
]


def compare(
    runs: options.Runs,
    by: By = "score",
    fail_if_worse: FailIfWorse = False,
    json: options.Json = False,
    csv: options.Csv = False,
    markdown: Markdown = False,
) -> None:
    """Rank runs of one exam, and say which gaps are more than the luck of the draw."""
    from examiner.display import comparison as display
    from examiner.display.text import csv_text, plural
    from examiner.ranking.rank import compare_runs, needs_todays_rules
    from examiner.runs.compare import entrants_of, runs_in

    console.one_output(json=json, csv=csv, markdown=markdown)
    saved = runs_in(runs)
    if fail_if_worse and len(saved) != 2:
        raise Refusal(
            f"--fail-if-worse got {plural(len(saved), 'run')} and takes two. "
            "Use: examine compare BASE NEW --fail-if-worse"
        )
    comparison = compare_runs(entrants_of(saved, again=needs_todays_rules(by)), by)
    pair = comparison.head_to_head if fail_if_worse else None
    if pair and pair.gaps["score"].low is None:
        raise Refusal(
            "--fail-if-worse needs an interval, and these runs have too few tables with "
            "glasses for one. Run both with a larger --count, such as 20, or on more scenes."
        )

    if json:
        console.write(comparison.model_dump_json(indent=1) + "\n")
    elif csv:
        console.write(csv_text(display.csv_rows(comparison)))
    elif markdown:
        console.write(display.as_markdown(comparison))
    else:
        console.show(*display.for_terminal(comparison))
    for text in comparison.notes:
        console.note(text, "yellow")
    for name, failures in comparison.failures.items():
        if failures:
            console.note(f"{name} failed on {plural(failures, 'picture')}, which hold no reports.")
    if pair:
        _check(pair.gaps["score"])


def _check(gap: "Gap") -> None:
    from examiner.display.comparison import describe_gap

    worse = gap.separated and (gap.value or 0) < 0
    verdict = "is worse than" if worse else "is not shown to be worse than"
    console.note(f"{gap.run} {verdict} {gap.other}: the gap in score is {describe_gap(gap)}.")
    if worse:
        raise Exit(console.CHECK_FAILED)
