"""An arrangement's card drawn with matplotlib. Lengths are inches, from the top left corner."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon, Rectangle

from examiner.display.arrangement import outlined_of, score_of
from examiner.display.card import Card, Panel, Row, cards_of
from examiner.display.paint import COLOURS, LEGEND
from examiner.display.plan import HEIGHT, WIDTH, Shape
from examiner.display.saving import save_figure
from examiner.display.text import percent, printable, setting_of
from examiner.runs.saved import SavedRun, exam_of
from examiner.scorecard import ArrangementMarks

INK, QUIET, LINE, PAPER, ACCENT = "#1c2430", "#5b6676", "#dde2e8", "#f5f6f8", "#1763a8"
_WIDTH, _LEFT, _RIGHT, _GAP, _ACROSS = 12.0, 0.25, 11.75, 0.14, 4
_PANEL = (_RIGHT - _LEFT + _GAP) / _ACROSS - _GAP
_TRACEBACK_LINES, _MOST_DOUBTS = 14, 8
_STYLES = {  # a shape's face, and its edge or its words
    "chosen": ("white", INK),
    **dict.fromkeys(("other", "fault"), ("#14181eb0", "white")),
    "name": ("none", INK),
    "area": ("white", LINE),
    "thing": (LINE, "none"),
    "found": (COLOURS["covered"] + "29", "#7d8ba0"),
    "missed": (COLOURS["lost"] + "cc", INK),
    "station": (QUIET, "none"),
    "error": ("none", COLOURS["spilled"]),
    "axis": (INK, "none"),
}
_KEY = (
    "A glass earns its mask's IoU at its due station, if that is over 50%. "
    "Located error is locate's, place error the step's, and the floor's a perfect mask's."
)


def save_card(run: SavedRun, marks: ArrangementMarks, path: Path) -> None:
    """Save the card of one of the run's arrangements as a PNG, SVG or PDF file."""
    whose = ", ".join([run.settings.solution.name, *setting_of(run.settings.exam)])
    save_figure(path, lambda: _draw_card(next(cards_of(run, exam_of(run), [marks])), whose))


def _draw_card(card: Card, whose: str) -> Figure:
    figure, marks = Figure(), card.marks
    sheet = figure.add_axes((0, 0, 1, 1))
    sheet.set_axis_off()
    title = _clipped(f"{card.name}, {marks.kind}: {whose}", 60)
    score = ["table right" * bool(marks.right), outlined_of(marks)]
    score.append(f"score {percent(score_of(marks))}")
    _write(sheet, _LEFT, 0.2, title, size=13, weight="bold")
    _write(sheet, _RIGHT, 0.2, ", ".join(filter(None, score)), size=13, weight="bold", ha="right")
    down, left = _panels(sheet, card.panels, 0.6), _LEFT
    for name, words in LEGEND.items():
        colour = COLOURS.get(name, "white")
        sheet.add_patch(Rectangle((left, down), 0.13, 0.13, fc=colour, ec=QUIET, lw=0.5))
        _write(sheet, left + 0.2, down, words, color=QUIET)
        left += 0.5 + 0.066 * len(words)
    _write(sheet, _RIGHT, down, "white label: measured here", color=QUIET, ha="right")
    down += 0.32
    for failure in marks.failures:
        reason = _clipped(f"Station {failure.station} failed: {failure.reason}", 125)
        _write(sheet, _LEFT, down, reason, weight="bold")
        lines = failure.traceback.splitlines()
        lines = ["…"] * (len(lines) > _TRACEBACK_LINES) + lines[-_TRACEBACK_LINES:]
        down = _lines(sheet, down + 0.2, lines, size=8, family="monospace") + 0.15
    doubts = Counter(marks.doubt_reasons).most_common(_MOST_DOUBTS)
    notes = [f"Doubt ×{count}: {reason}" for reason, count in doubts]
    notes.append(_KEY if card.rows else "There are no glasses on this table.")
    down = _rows(sheet, card.rows, down) if card.rows else down
    down = _lines(sheet, down + 0.1, notes, size=8.5, color=QUIET) + 0.1
    sheet.set(xlim=(0, _WIDTH), ylim=(down, 0))
    figure.set_size_inches(_WIDTH, down)
    return figure


def draw_shapes(axes: Axes, shapes: Iterable[Shape]) -> None:
    """Draw a plan, or a picture's labels."""
    axes.set(xlim=(0, WIDTH), ylim=(HEIGHT, 0), xticks=[], yticks=[], facecolor=PAPER)
    for style, points, radius, words in shapes:
        face, ink = _STYLES.get(style, ("none", QUIET))
        if words:
            box = {"boxstyle": "round,pad=0.3", "fc": face, "ec": INK, "lw": 0.5 * (face != "none")}
            _write(axes, *points[0], words, size=7.5, color=ink, ha="center", va="center", bbox=box)
        else:
            is_closed = points[0] == points[-1]
            patch = Circle(points[0], radius) if radius else Polygon(points, closed=is_closed)
            patch.set(facecolor=face, edgecolor=ink, linewidth=0.7 if radius else 1.2)
            axes.add_patch(patch)


def _panels(sheet: Axes, columns: list[list[Panel]], top: float) -> float:
    """A column of panels for each station, four to a line. Returns where they end."""
    if sum(column[0].image is not None for column in columns) == 1:  # there is room beside it
        columns = [[panel] for column in columns for panel in column]
    height = _PANEL * HEIGHT / WIDTH
    for start in range(0, len(columns), _ACROSS):
        for line in zip_longest(*columns[start : start + _ACROSS]):
            for index, panel in enumerate(line):
                if panel:
                    _panel(sheet, panel, _LEFT + index * (_PANEL + _GAP), top, height)
            top += height + 0.7
    return top


def _panel(sheet: Axes, panel: Panel, left: float, top: float, height: float) -> None:
    axes = sheet.inset_axes((left, top, _PANEL, height), transform=sheet.transData)
    if image := panel.image:  # it keeps its own proportions, whatever the shapes' sheet has
        axes.imshow(image.convert("RGB"), extent=(0, WIDTH, HEIGHT, 0), interpolation="nearest")
        axes.set_aspect(image.height / image.width * WIDTH / HEIGHT)
    draw_shapes(axes, panel.shapes)
    axes.spines[:].set(visible=panel.chosen, color=ACCENT, linewidth=2)
    caption = textwrap.fill(printable(panel.caption), 46, max_lines=3, placeholder=" …")
    _write(sheet, left, top + height + 0.06, _clipped(panel.title, 34), weight="bold")
    _write(sheet, left, top + height + 0.23, caption, color=QUIET, size=8.5)


def _rows(sheet: Axes, rows: list[Row], top: float) -> float:
    """The table of glasses. Returns where it ends."""
    rights = [3.1 + 0.7 * index for index in range(len(rows[0].figures))]
    remarks_at = rights[-1] + 0.25
    for right, title in zip(rights, rows[0].figures, strict=True):
        _write(sheet, right, top, title.replace(" ", "\n", 1), color=QUIET, size=8.5, ha="right")
    _write(sheet, remarks_at, top, "What happened", color=QUIET, size=8.5)
    top += 0.36
    for row in rows:
        remarks = textwrap.wrap(printable(row.remarks), int(15.3 * (11.8 - remarks_at)))
        height = max(0.7, len(remarks) * 0.18 + 0.1)
        centre = top + height / 2
        sheet.plot([_LEFT, _RIGHT], [top, top], color=LINE, lw=0.8)
        if row.close_up:
            axes = sheet.inset_axes((_LEFT, centre - 0.3, 0.8, 0.6), transform=sheet.transData)
            axes.imshow(row.close_up.convert("RGB"))
            axes.set_axis_off()
        _write(sheet, 1.2, centre - 0.24, f"Glass {row.glass.glass}", weight="bold")
        _write(sheet, 1.2, centre - 0.06, textwrap.fill(", ".join(row.result), 23), color=QUIET)
        for right, figure in zip(rights, row.figures.values(), strict=True):
            _write(sheet, right, centre, figure, ha="right", va="center")
        _write(sheet, remarks_at, centre, "\n".join(remarks), size=8.5, va="center")
        top += height
    return top


def _lines(sheet: Axes, top: float, lines: Iterable[str], **style: Any) -> float:
    for line in lines:
        _write(sheet, _LEFT, top, _clipped(line, 160), **style)
        top += 0.17
    return top


def _write(axes: Axes, across: float, down: float, words: str, **style: Any) -> None:
    usual: dict[str, Any] = {"size": 9.5, "color": INK, "va": "top"}
    axes.text(across, down, words, **usual | style)


def _clipped(words: str, most: int) -> str:
    words = printable(words)
    return words if len(words) <= most else words[: most - 1] + "…"
