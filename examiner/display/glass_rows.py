"""A run as a flat table with a row for each glass, for pandas or a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence

from examiner.scorecard import ArrangementMarks

_VERDICT = ("glass", "kind", "status", "earned", "surplus", "due_station", "station")
_FLAGS = ("fallback", "merged", "split", "cut_off")
_MEASURES = (
    *("x_mm", "y_mm", "width_mm", "place_mm", "floor_place_mm", "place_excess_mm"),
    *("width_error_mm", "coverage", "spill", "iou", "pixels"),
)
_LATER = ("placed", "unplaced", "height_mm", "height_error_mm")
"""Last, so that the columns before them keep their places."""
_TRUTH = ("x_mm", "y_mm", "width_mm", "height_mm")


def glass_rows(arrangements: Iterable[ArrangementMarks]) -> Iterator[Sequence[object]]:
    """The header, then the rows. Shares are 0 to 1, flags 0 or 1, and what is unknown is None."""
    rows: list[list[object]] = []
    later: list[list[object]] = []
    stations = 0  # an outside exam's arrangements need not all have the same number
    for marks in arrangements:
        for glass in marks.glasses:
            stations = max(stations, len(glass.visible_pixels))
            values = (getattr(glass, name) for name in _LATER)
            later.append([int(value) if isinstance(value, bool) else value for value in values])
            rows.append(
                [
                    marks.family,
                    marks.number,
                    *(getattr(glass, name) for name in _VERDICT),
                    *(None if (flag := getattr(glass, n)) is None else int(flag) for n in _FLAGS),
                    *(getattr(glass, name) for name in _MEASURES),
                    *(glass.truth.get(name) for name in _TRUTH),
                    *glass.visible_pixels,
                ]
            )
    header = [
        *("family", "arrangement", *_VERDICT, *_FLAGS, *_MEASURES),
        *(f"true_{name}" for name in _TRUTH),
        *(f"visible_pixels_{station}" for station in range(1, stations + 1)),
    ]
    yield [*header, *_LATER]
    for row, last in zip(rows, later, strict=True):
        yield row + [None] * (len(header) - len(row)) + last
