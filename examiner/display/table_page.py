"""The table as a page: each cell leads to its run's report, and each column has a picture."""

import base64
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
from PIL import Image

from examiner.display import text
from examiner.display.card import Panel, given, is_sensed
from examiner.display.page import REPORT, page_templates
from examiner.display.saving import own_style
from examiner.display.table import across
from examiner.errors import Refusal
from examiner.ranking import RankedTable, TableCell
from examiner.runs.saved import SavedRun, exam_of
from examiner.scoring.figures import FIGURES

_ENDS = ("value", "low", "high")
# Apart in lightness and in shape too, for colour-blind readers and for print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#999933")
_SHAPES = "osD^vP<X>"
_PICTURE = 640, 480


class Cell(NamedTuple):
    """What a run's own folder adds to its figures."""

    run: SavedRun
    link: str | None
    """To its report, if that is written."""
    notes: list[str]
    """On its weights, such as that they were not trained under the condition."""
    reason: str | None


def table_page(table: RankedTable, grids: dict[str, text.Grid], folder: Path) -> str:
    """Its links are relative to `folder`."""
    names = [column.name for column in table.circumstances]
    cells = [[_cell(row.results.get(name), folder) for name in names] for row in table.choices]
    runs = {name: each.run for row in cells for name, each in zip(names, row, strict=True) if each}
    shown = [
        (name, runs[name].settings.exam, _picture(runs[name])) for name in names if name in runs
    ]
    with own_style({"svg.hashsalt": "", "font.size": 10}):
        plots = {name: _plot(table, name) for name in grids if name in FIGURES}
    template = page_templates().get_template("table.html")
    return template.render(table=table, grids=grids, plots=plots, cells=cells, columns=shown)


def _cell(cell: TableCell | None, folder: Path) -> Cell | None:
    if not (cell and cell.folder):
        return None
    run = SavedRun(cell.folder)
    link = quote(os.fsencode(Path(os.path.relpath(run.folder / REPORT, folder)).as_posix()))
    notes = [note for note in run.settings.notes if getattr(note, "about", "") == "weights"]
    return Cell(run, link if (run.folder / REPORT).is_file() else None, notes, cell.reason)


def _picture(run: SavedRun) -> list[Panel]:
    """What the camera gave of the first arrangement. A secret exam's is not given away."""
    exam = run.settings.exam
    with suppress(Refusal):  # the figures stand without it, as where the tracer is not installed
        for key in () if exam.secret else exam.keys()[:1]:
            views = exam_of(run).scene(key).views
            view = views[len(views) // 2]
            panels = list(given(view, is_sensed(exam) or view.observed.colour is None))
            panels = panels or [Panel("Grey", "", Image.fromarray(view.observed.grey_picture()))]
            for image in filter(None, (panel.image for panel in panels)):
                image.thumbnail(_PICTURE)
            return panels
    return []


def _plot(table: RankedTable, figure: str) -> str:
    """An SVG as a data address, as narrow as a phone: lines over severities, or else dots."""
    from matplotlib.figure import Figure

    columns, rows = table.circumstances, table.choices
    severities = {each.severity for each in columns} - {None}
    falls_off = len(severities) == len(columns) > 1 and len({c.condition for c in columns}) == 1
    at = np.array([each.severity for each in columns] if falls_off else range(len(columns)))
    scale = 1 if FIGURES[figure].unit == "mm" else 100
    height = 2.4 if falls_off else 0.6 + len(columns) * (0.12 + 0.09 * len(rows))
    made = Figure(figsize=(3.6, height + 0.2 * len(rows)), layout="constrained")
    axes, lines = made.subplots(), []
    # Conditions run down the plot, where their names have room.
    names_axis, values_axis = (axes.xaxis, axes.yaxis)[:: 1 if falls_off else -1]
    for index, row in enumerate(rows):
        places = at if falls_off else -at - 0.8 * ((index + 0.5) / len(rows) - 0.5)
        ends = [[getattr(each, end, None) for each in across(table, row, figure)] for end in _ENDS]
        value, low, high = scale * np.array(ends, float)
        colour = "#777777" if row.is_floor else _COLOURS[index % len(_COLOURS)]
        shape = "+" if row.is_floor else _SHAPES[index % len(_SHAPES)]
        dashes = ("--" if row.is_floor else "-") if falls_off else ""
        (axes.vlines if falls_off else axes.hlines)(places, low, high, color=colour, lw=1.5)
        points = (places, value) if falls_off else (value, places)
        lines += axes.plot(*points, color=colour, marker=shape, ls=dashes, ms=5)
    labels = [f"×{c.severity:g}" if falls_off else _clipped(c.name, 16) for c in columns]
    names_axis.set_ticks(at if falls_off else -at, labels)
    for between in () if falls_off else 0.5 - at[1:]:
        axes.axhline(between, color="#dde2e8", lw=0.8)
    if FIGURES[figure].most == 1:
        (axes.set_ylim if falls_off else axes.set_xlim)(-3, 103)
    values_axis.set_label_text(text.titled(figure))
    values_axis.grid(color="#dde2e8")
    axes.set(axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    names = [_clipped(row.name, 32) for row in rows]
    made.legend(lines, names, loc="outside lower left", frameon=False, labelspacing=0.2)
    made.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _clipped(name: str, most: int) -> str:
    """Its end, where paths differ."""
    return "…" * (len(name) > most) + text.printable(name[-most:])
