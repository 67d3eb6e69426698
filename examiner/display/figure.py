"""An arrangement's card as a picture. Lengths here are inches, from the top left corner."""

import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from examiner.display import plan as plans
from examiner.display.card import Card, make_card
from examiner.display.paint import COLOURS
from examiner.display.panel import Panel
from examiner.display.plot_style import own_style
from examiner.display.text import describe_exam, percent, printable, setting_of
from examiner.errors import Refusal
from examiner.runs.saved import SavedRun
from examiner.runs.stored_exam import exam_of
from examiner.scene import Key

ENDINGS = (".png", ".svg", ".pdf")
INK, QUIET, LINE, PAPER, ACCENT = "#1c2430", "#5b6676", "#dde2e8", "#f5f6f8", "#1763a8"
_WIDTH, _MARGIN, _GAP, _LINE_HEIGHT = 12.0, 0.25, 0.14, 0.18
_ACROSS = 4
_PANEL = (_WIDTH - 2 * _MARGIN - (_ACROSS - 1) * _GAP) / _ACROSS
_TRACEBACK_LINES, _MOST_DOUBTS = 14, 8
_LABELS = {"chosen": ("white", INK), "missed": (COLOURS["lost"], INK)}
_KEY = (
    "A glass earns the IoU of its mask at the nearest station that shows it, if that is over 50%. "
    "The floor's error is the place error of a perfect mask."
)
_LEGEND = {
    "covered": (0.0, COLOURS["covered"]),
    "lost: left out of its mask": (0.95, COLOURS["lost"]),
    "spilled: mask on no glass": (2.95, COLOURS["spilled"]),
    "merged: in another glass's mask": (5.05, COLOURS["merged"]),
    "outline: other reports": (7.65, "white"),
}


def save_card(run: SavedRun, key: Key, path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise Refusal(f"Cannot save a card as {path}. End its name with {', '.join(ENDINGS)}.")
    marks = next((m for m in run.marks() if (m.family, m.number) == key), None)
    if marks is None:
        exam = describe_exam(run.settings.exam)
        raise Refusal(f"The run has no {key.family} {key.number}. Choose from: {exam}.")
    answers = next(each for each in run.answers() if each.key == key)
    card = make_card(exam_of(run).scene(key), marks, answers, run.settings)
    whose = ", ".join([run.settings.solution.name, *setting_of(run.settings.exam)])
    with own_style():
        try:
            draw_card(card, whose).savefig(path, dpi=120)
        except OSError as error:
            raise Refusal(f"Cannot write {path}: {error.strerror}. Check the path.") from None


def draw_card(card: Card, whose: str) -> Figure:
    figure = Figure()
    sheet = figure.add_axes((0, 0, 1, 1))
    sheet.set_axis_off()
    marks = card.marks
    title = f"{marks.family} {marks.number}, {marks.kind}: {whose}"
    _write(sheet, _MARGIN, 0.2, _clipped(title, 80), size=13, weight="bold")
    score = "table right, " * bool(marks.right) + f"score {percent(card.score)}"
    _write(sheet, _WIDTH - _MARGIN, 0.2, score, size=13, weight="bold", ha="right")
    down = _legend(sheet, _panels(sheet, card, 0.6))
    for failure in marks.failures:
        down = _failure(sheet, down, failure.station, failure.reason, failure.traceback)
    down = _rows(sheet, card, down) + 0.1
    reasons = Counter(marks.doubt_reasons).most_common(_MOST_DOUBTS)
    doubts = [_clipped(f"Doubt ×{count}: {reason}", 160) for reason, count in reasons]
    for words in doubts + [_KEY] * bool(card.rows):
        _write(sheet, _MARGIN, down, words, color=QUIET, size=8.5)
        down += 0.25
    sheet.set(xlim=(0, _WIDTH), ylim=(down, 0))
    figure.set_size_inches(_WIDTH, down)
    return figure


def _panels(sheet: Axes, card: Card, top: float) -> float:
    """Each station is a column: its masks and, under them, what the camera gave."""
    height, bottom = 0.75 * _PANEL, top
    step = height + 0.7
    lines_each = 1 + max(len(panel.given) for panel in card.panels)

    def frame(index: int, row: int, title: str, caption: str) -> Axes:
        nonlocal bottom
        line, column = divmod(index, _ACROSS)
        if len(card.panels) == 1:  # there is room beside it
            column, row = index * lines_each + row, 0
        left, down = _MARGIN + column * (_PANEL + _GAP), top + (line * lines_each + row) * step
        bottom = max(bottom, down + step)
        axes = sheet.inset_axes((left, down, _PANEL, height), transform=sheet.transData)
        axes.set(xticks=[], yticks=[], facecolor=PAPER)
        axes.spines[:].set_visible(False)
        _write(sheet, left, down + height + 0.06, title, weight="bold")
        caption = textwrap.fill(printable(caption), 46, max_lines=3, placeholder=" …")
        _write(sheet, left, down + height + 0.23, caption, color=QUIET, size=8.5)
        return axes

    for index, panel in enumerate(card.panels):
        _picture(frame(index, 0, f"Station {panel.station}", panel.caption), panel)
        for row, (title, image, caption) in enumerate(panel.given, 1):
            frame(index, row, title, caption).imshow(np.asarray(image))
    if card.plan:
        key = "● true place, × reported, ▲ station"
        _plan(frame(len(card.panels), 0, "From above", key), card.plan)
    return bottom


def _picture(axes: Axes, panel: Panel) -> None:
    axes.imshow(np.asarray(panel.image.convert("RGB")), interpolation="nearest")
    axes.spines[:].set(visible=panel.chosen, color=ACCENT, linewidth=2)
    for label in panel.labels:
        face, ink = _LABELS.get(label.style, ("#14181eb0", "white"))
        shape = "round" if label.style == "fault" else "circle"
        edge = INK if label.style in _LABELS else "none"
        box = {"boxstyle": f"{shape},pad=0.2", "fc": face, "ec": edge, "lw": 0.6}
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "color": ink}
        at = label.across, 1 - label.down
        axes.text(*at, label.text, transform=axes.transAxes, bbox=box, **style)


def _plan(axes: Axes, plan: plans.Plan) -> None:
    axes.set(xlim=(0, plans.WIDTH), ylim=(plans.HEIGHT, 0))
    if plan.zone:
        axes.add_patch(Rectangle(plan.zone[:2], *plan.zone[2:], fc="white", ec=LINE))
    for number, (x, y) in enumerate(plan.stations, 1):
        axes.plot(x, y, "^", color=QUIET, ms=5)
        _write(axes, x, y + 7, f"S{number}", size=7, color=QUIET, ha="center")
    for thing in plan.things:
        axes.add_patch(Circle(thing.at, thing.radius, fc=LINE, ec="none"))
        _write(axes, *thing.at, thing.kind, size=6.5, color=QUIET, ha="center", va="center")
    faces = {"found": COLOURS["covered"] + "29", "missed": COLOURS["lost"] + "b3"}
    for spot in plan.spots:
        if spot.reported:
            line = zip(spot.true or spot.reported, spot.reported, strict=True)
            axes.plot(*line, "x-", markevery=[1], color=COLOURS["spilled"], ms=5, lw=1.2)
        if spot.true:
            face = faces.get(spot.status, "none")
            axes.add_patch(Circle(spot.true, spot.radius or 6, fc=face, ec="#7d8ba0", lw=0.7))
            axes.plot(*spot.true, "o", color=INK, ms=2)
        if spot.label:
            _write(axes, *spot.label, str(spot.glass), size=8, ha="center", va="center_baseline")
    axes.plot([6, 6 + plan.ruler], [234, 234], color=QUIET, lw=1)
    _write(axes, 6, 231, f"{plan.ruler_mm:g} mm", size=7, color=QUIET, va="bottom")


def _legend(sheet: Axes, top: float) -> float:
    for words, (across, colour) in _LEGEND.items():
        left = _MARGIN + across
        sheet.add_patch(Rectangle((left, top), 0.13, 0.13, fc=colour, ec=QUIET, lw=0.5))
        _write(sheet, left + 0.2, top, words, color=QUIET)
    _write(sheet, _WIDTH - _MARGIN, top, "white disc: measured here", color=QUIET, ha="right")
    return top + 0.32


def _failure(sheet: Axes, top: float, station: int, reason: str, traceback: str) -> float:
    words = _clipped(f"Station {station} failed: {reason}", 125)
    _write(sheet, _MARGIN, top, words, weight="bold")
    lines = [_clipped(line, 160) for line in traceback.splitlines()]
    if len(lines) > _TRACEBACK_LINES:
        lines = ["…", *lines[-_TRACEBACK_LINES:]]
    for number, line in enumerate(lines, 1):
        _write(sheet, _MARGIN, top + 0.05 + number * 0.15, line, size=8, family="monospace")
    return top + len(lines) * 0.15 + 0.35


def _rows(sheet: Axes, card: Card, top: float) -> float:
    if not card.rows:
        _write(sheet, _MARGIN, top, "There are no glasses on this table.", color=QUIET)
        return top + 0.3
    rights = [3.1 + 0.7 * index for index in range(len(card.columns))]
    remarks_at = rights[-1] + 0.25
    for right, title in zip(rights, card.columns, strict=True):
        for line, words in enumerate(title.split(" ", 1)):
            _write(sheet, right, top + 0.15 * line, words, color=QUIET, size=8.5, ha="right")
    _write(sheet, remarks_at, top, "What happened", color=QUIET, size=8.5)
    top += 0.36
    for row in card.rows:
        remarks = textwrap.wrap(printable(" ".join(row.remarks)), int(15.3 * (11.8 - remarks_at)))
        height = max(0.7, len(remarks) * _LINE_HEIGHT + 0.1)
        centre = top + height / 2
        sheet.plot([_MARGIN, _WIDTH - _MARGIN], [top, top], color=LINE, lw=0.8)
        if row.close_up:
            axes = sheet.inset_axes((_MARGIN, centre - 0.3, 0.8, 0.6), transform=sheet.transData)
            axes.imshow(np.asarray(row.close_up.convert("RGB")))
            axes.set_axis_off()
        _write(sheet, 1.2, centre - 0.22, f"Glass {row.glass.glass}", weight="bold")
        _write(sheet, 1.2, centre - 0.03, textwrap.fill(", ".join(row.result), 20), color=QUIET)
        for right, figure in zip(rights, row.figures, strict=True):
            _write(sheet, right, centre, figure, ha="right", va="center")
        _write(sheet, remarks_at, centre, "\n".join(remarks), size=8.5, va="center")
        top += height
    return top


def _write(axes: Axes, across: float, down: float, words: str, **style: Any) -> None:
    usual: dict[str, Any] = {"size": 9.5, "color": INK, "va": "top"}
    axes.text(across, down, words, **usual | style)


def _clipped(words: str, most: int) -> str:
    words = printable(words)
    return words if len(words) <= most else words[: most - 1] + "…"
