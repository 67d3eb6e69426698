"""The table of solutions and conditions; and it or a comparison in every form."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from examiner.display import comparison, text
from examiner.display.likeness import likeness_grids
from examiner.display.saving import save_table_file
from examiner.display.text import NOTHING, Grid, shown
from examiner.errors import Refusal
from examiner.ranking import Estimate, RankedRuns, RankedTable, TableCell, TableRow
from examiner.scoring.figures import FIGURES
from examiner.settings import SETTINGS_BYTES, read_bytes

FILES = {"csv": "table.csv", "markdown": "table.md", "latex": "table.tex", "html": "table.html"}
Refused = Mapping[str, str]
"""For each run that could not be made: what it is called, and why."""


def table_grids(table: RankedTable, refused: Refused) -> dict[str, Grid]:
    """A grid for each figure, by its name; then "time", and "remarks", whose last is the key."""
    names, grids = [each.name for each in table.circumstances], {}
    headers = ["", *names, *["mean"] * (len(names) > 1)]
    for figure in table.choices[0].mean:
        rows = []
        for row in table.choices:
            name = row.name, ""
            if figure == table.by and not row.is_floor:
                worst = f"worst: {row.worst}" if row.worst else ""
                name = f"{row.rank or NOTHING} {row.name}", worst
            estimates = [*across(table, row, figure), row.mean[figure]][: len(headers) - 1]
            cells = [_cell(each, figure) for each in estimates]
            for at, column in enumerate(names):
                if cells[at] != NOTHING and row.results[column].reason:
                    cells[at] = (
                        shown(row.results[column].figures[figure].value, figure),
                        "cannot sit",
                    )
            rows.append([name, *cells])
        if figure == table.by or any(cell != NOTHING for row in rows for cell in row[1:]):
            title = f"{text.titled(figure)}, with 95% intervals"
            grids[figure] = Grid(headers, rows, title=title[0].upper() + title[1:])
        grids |= likeness_grids(table) if figure == table.by else {}
    times = [[row.name, *(_time(row.results.get(name)) for name in names)] for row in table.choices]
    if times := [row for row in times if set(row[1:]) != {NOTHING}]:
        title = "A picture's time in ms: median, and 95th percentile"
        grids["time"] = Grid(["", *names], times, 1, title)
    return grids | {"remarks": Grid(remarks=list(_remarks(table, refused)))}


def across(table: RankedTable, row: TableRow, figure: str) -> list[Estimate | None]:
    runs = (row.results.get(column.name) for column in table.circumstances)
    return [run.figures[figure] if run else None for run in runs]


def _cell(estimate: Estimate | None, figure: str) -> str | tuple[str, str]:
    if estimate is None or shown(estimate.low, figure, 2) == shown(estimate.high, figure, 2):
        return shown(estimate.value if estimate else None, figure, 2)
    ends = comparison.span(estimate.low, estimate.high, figure)
    return shown(estimate.value, figure, 2), re.sub(r"\b100\.0\b", "100", ends)


def _time(run: TableCell | None) -> str | tuple[str, str]:
    if run is None or run.median_s is None:
        return NOTHING
    return text.milliseconds(run.median_s), text.milliseconds(run.p95_s)


def _remarks(table: RankedTable, refused: Refused) -> Iterator[str]:
    label = FIGURES[table.by].label
    yield from comparison.column_remarks(table)
    for row in table.choices:
        if row.rank is None and not row.is_floor:
            lacking = [each.name for each in table.circumstances if each.name not in row.results]
            why = f"it has no run for {lacking[0]}" if lacking else f"a column has no {label}"
            yield f"{row.name} has no mean and no rank, as {why}."
    yield from (f"{name} was refused. {why.splitlines()[0]}" for name, why in refused.items())
    yield from table.notes
    by_mean = "the mean over the columns of " * (len(table.circumstances) > 1)
    yield f"Ranked by {by_mean}{label}. {comparison.key(table, comparison.describe_columns(table))}"


def _rows(table: RankedRuns | RankedTable, refused: Refused) -> Iterator[Mapping[str, object]]:
    """For CSV: a row for each run, and for each solution's mean. The first has every column."""
    if isinstance(table, RankedRuns):
        yield from comparison.csv_rows(table)
        return
    for row in table.choices:
        who = {"name": row.name, "rank": row.rank, "worst": row.worst}
        for at in table.circumstances:
            if run := row.results.get(at.name):
                where = {"column": at.name, "condition": at.condition, "severity": at.severity}
                facts = run.model_dump(exclude={"figures", "folder"}) | {"run": run.folder}
                yield who | where | comparison.flattened(run.figures) | facts
        yield who | {"column": "mean"} | comparison.flattened(row.mean)
    yield from ({"name": name, "reason": why} for name, why in refused.items())


def grids_of(ranked: RankedRuns | RankedTable, refused: Refused) -> list[Grid]:
    if isinstance(ranked, RankedRuns):
        return list(comparison.grids(ranked))
    return list(table_grids(ranked, refused).values())


def written(
    ranked: RankedRuns | RankedTable, refused: Refused, form: str, folder: Path = Path()
) -> str:
    """As "json", or in one of the forms of `FILES`. Only a table makes a page, for `folder`."""
    if form == "json":
        return ranked.model_dump_json(indent=1) + "\n"
    if form == "csv":
        rows = list(_rows(ranked, refused))
        return text.csv_text([[*rows[0]], *([*map(row.get, rows[0])] for row in rows)])
    if form == "html" and isinstance(ranked, RankedTable):
        from examiner.display.table_page import table_page

        return table_page(ranked, table_grids(ranked, refused), folder)
    return (text.as_latex if form == "latex" else text.as_markdown)(grids_of(ranked, refused))


def refused_in(folder: Path) -> Refused:
    """Those of a batch or a table that have no run. Only its table.csv records them."""
    with suppress(Refusal, csv.Error, KeyError):
        saved = read_bytes(folder / FILES["csv"], SETTINGS_BYTES).decode("utf-8-sig", "replace")
        rows = csv.DictReader(saved.splitlines())
        return {row["name"]: row["reason"] for row in rows if row["reason"] and not row["run"]}
    return {}


def save_table(table: RankedTable, refused: Refused, folder: Path) -> None:
    for form, name in FILES.items():
        save_table_file(folder / name, written(table, refused, form, folder))
