"""One arrangement's marks in words and rows: for a terminal, for CSV, and for its drawn card."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType

from examiner.display.scorecard import (
    MAIN_COUNTS,
    cause_lines,
    figure_parts,
    heading,
    opening_parts,
)
from examiner.display.text import fixed, literal, milliseconds, percent, table
from examiner.runs.saved import Timing
from examiner.scorecard import ArrangementMarks, GlassMarks, Overview
from examiner.scoring.causes import causes_of, depth_among
from examiner.simulation.glass import UNKNOWN

COLUMNS = {
    "station": "Station",
    "earned": "Earned %",
    "coverage": "Coverage %",
    "spill": "Spill %",
    "located_error_mm": "Located error mm",
    "place_mm": "Place error mm",
    "floor_place_mm": "Floor's error mm",
    "width_error_mm": "Width error mm",
    "height_error_mm": "Height error mm",
}
"""The marks that a drawn card shows of each glass. A terminal's has fewer, to fit."""
_TERMINAL = ("glass", "station", "place_mm", "floor_place_mm", "coverage", "spill", "pixels")
_HEADS = ("\nglass", "\nstation", "place\nmm", "floor\nmm", "coverage\n%", "spill\n%", "\npixels")
_CSV = (
    *("glass", "kind", "status", "earned", "surplus", "placed", "due_station", "station"),
    *("fallback", "merged", "split", "cut_off", "unplaced", "x_mm", "y_mm", "width_mm"),
    *("height_mm", "place_mm", "floor_place_mm", "place_excess_mm", "width_error_mm"),
    *("height_error_mm", "coverage", "spill", "iou", "pixels"),
    *("located_x_mm", "located_y_mm", "located_error_mm", "located_sd_mm"),
    *("pose", "located_pose"),
)
_TRUTH = ("x_mm", "y_mm", "width_mm", "height_mm")


def score_of(marks: ArrangementMarks) -> float | None:
    return marks.earnings / marks.stake if marks.stake else None


def worst_first(marks: ArrangementMarks) -> tuple[float, int, float]:
    """A key to sort by."""
    score = score_of(marks)
    worst_place_mm = max((glass.place_mm or 0 for glass in marks.glasses), default=0)
    return 1 if score is None else score, -marks.counts.failures, -worst_place_mm


def causes_in(marks: ArrangementMarks, overview: Overview) -> dict[str, float]:
    """As shares of its own full score. The whole run decides whether the depth is to blame."""
    return causes_of(marks.losses, depth_among(overview.causes), marks.stake or 1) or {}


def outlined_of(marks: ArrangementMarks) -> str:
    """Such as "outlined 3 of 4". Empty for a run that was saved without that count."""
    counts = marks.counts
    glasses = counts.put_out - counts.ignored
    return "" if counts.outlined is None else f"outlined {counts.outlined} of {glasses}"


def is_located(marks: ArrangementMarks) -> bool:
    """Whether `placed` is of the places that `locate` gave. In an older run it is the step's."""
    return marks.right is not None and marks.counts.outlined is not None


def measure_of(glass: GlassMarks, name: str, mm_places: int = 1) -> str:
    """One of a glass's marks as a card shows it: a length, a share in per cent, or a count."""
    value = None if (name, glass.status) == ("earned", "ignored") else getattr(glass, name)
    if name.endswith("_mm"):
        return fixed(value, mm_places)
    return percent(value) if isinstance(value, float) else fixed(value, 0)


def run_halves(
    overview: Overview, marks: Iterator[ArrangementMarks], timing: Timing | None
) -> tuple[list[RenderableType], list[RenderableType]]:
    """The scorecard, or a lone arrangement's card, parted where a command says what to do next."""
    if overview.exam.count == 1:
        return [*arrangement_parts(overview, next(marks))], []
    rest = [*figure_parts(overview)]
    if timing and timing.median_s is not None:
        median, p95 = milliseconds(timing.median_s), milliseconds(timing.p95_s)
        rest.append(f"A picture's time on the clock: median {median} ms, 95th percentile {p95} ms")
    return opening_parts(overview), rest


def arrangement_parts(overview: Overview, marks: ArrangementMarks) -> Iterator[RenderableType]:
    """The card in a terminal: its counts, and a row for each glass."""
    files = [glass.truth["picture"] for glass in marks.glasses if "picture" in glass.truth]
    about = ", ".join([*files[:1], *[marks.kind] * (marks.kind != UNKNOWN)])
    which = f"Arrangement: {marks.family} {marks.number}" + f" ({about})" * bool(about)
    yield heading(overview, which)
    yield from filter(None, [outlined_of(marks)])
    counts = [
        f"{name.replace('_', ' ')} {count}"
        for name, count in marks.counts
        if name != "outlined" and (count or name in MAIN_COUNTS)
    ]
    yield f"{', '.join(counts)}; score {percent(score_of(marks))}{'%' * bool(marks.stake)}"
    yield from cause_lines(causes_in(marks, overview))
    if marks.glasses:
        glasses = table(*_HEADS, left=0)
        glasses.add_column("", overflow="fold")
        for glass in marks.glasses:
            figures = (measure_of(glass, name, 2) for name in _TERMINAL)
            glasses.add_row(*figures, literal(", ".join(_flags(glass, marks.kind))))
        yield from ("", glasses)
    for kind, count in marks.taken_for_glasses.items():
        yield literal(f"Taken for a glass ×{count}: {kind}")
    for reason, count in marks.doubt_reasons.items():
        yield literal(f"Doubt ×{count}: {reason}")
    for failure in marks.failures:
        yield from ("", literal(f"Failed at station {failure.station}: {failure.reason}", "red"))
        yield from map(literal, failure.traceback.splitlines())


def _flags(glass: GlassMarks, kind: str) -> Iterator[str]:
    if glass.kind != kind:
        yield glass.kind
    if glass.pose not in (None, "upright"):
        yield str(glass.pose)
    if glass.status != "found":
        yield f"{glass.status} (shows {'/'.join(map(str, glass.visible_pixels))} px)"
    for name in ("merged", "split", "fallback", "unplaced", "cut_off"):
        if getattr(glass, name):
            yield name.replace("_", " ")


def glass_rows(arrangements: Iterable[ArrangementMarks]) -> Iterator[Sequence[object]]:
    """A header, then a row for each glass. Shares are 0 to 1, flags 0 or 1, the unknown None."""
    rows, stations = [], 0  # an outside exam's arrangements need not all have as many stations
    for marks in arrangements:
        for glass in marks.glasses:
            stations = max(stations, len(glass.visible_pixels))
            values = [*(getattr(glass, name) for name in _CSV), *map(glass.truth.get, _TRUTH)]
            values = [int(value) if isinstance(value, bool) else value for value in values]
            rows.append([*marks.key, *values, *glass.visible_pixels])
    header = ["family", "arrangement", *_CSV, *(f"true_{name}" for name in _TRUTH)]
    header += [f"visible_pixels_{station}" for station in range(1, stations + 1)]
    yield header
    yield from (row + [None] * (len(header) - len(row)) for row in rows)
