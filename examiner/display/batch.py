"""One table for many solutions or hand-ins. A broken one is a row with its reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType

from examiner.display.scorecard import found_per_100
from examiner.display.text import NOTHING, literal, percent, plural, table
from examiner.scorecard import Counts, Summary

_MEDIANS = ("place_mm", "coverage", "spill", "iou")
_LATER_COUNTS = ("stray", "unplaced")
"""They stand last in CSV, so that the columns before them keep their places."""
_COUNTS = tuple(name for name in Counts.model_fields if name not in _LATER_COUNTS)
_MOST_REASON = 400


@dataclass(frozen=True)
class Entry:
    name: str
    folder: Path | None = None
    summary: Summary | None = None
    """Over the whole exam; None if it could not be marked."""
    reason: str = ""
    """Why it could not be, or its first failure."""
    notes: Sequence[str] = ()

    @property
    def status(self) -> str:
        if self.summary is None:
            return "refused"
        return "failures" if self.summary.counts.failures else "marked"


def batch_parts(entries: Sequence[Entry]) -> Iterator[RenderableType]:
    made = table(
        *("", "score\n%", "placed\nper 100", "found\nper 100", "\nmerged", "\nsplit", "\nfalse"),
        *("cover\n%", "spill\n%", "\nfailed"),
    )
    made.padding = 0  # or a name has no room in 80 columns
    for column in made.columns[1:]:
        column.no_wrap = True
    for entry in entries:
        cells = ["refused", *[NOTHING] * 8]
        if s := entry.summary:
            counts = map(str, (s.counts.merged, s.counts.split, s.counts.false))
            cells = [percent(s.score), percent(s.placed), found_per_100(s), *counts]
            cells += [percent(s.coverage.median), percent(s.spill.median), str(s.counts.failures)]
        made.add_row(literal(entry.name), *cells, style=None if entry.summary else "red")
    yield made
    for entry in (entry for entry in entries if entry.reason):
        what = "was refused."
        if entry.summary:
            what = f"failed on {plural(entry.summary.counts.failures, 'picture')}, first with:"
        reason = entry.reason.partition("\n")[0][:_MOST_REASON]
        yield from ("", literal(f"{entry.name} {what} {reason}"))


def batch_rows(entries: Sequence[Entry]) -> Iterator[Sequence[object]]:
    """For CSV, header first. Shares are 0 to 1, and measures are medians unless named."""
    yield [
        "name",
        "status",
        "score",
        *_COUNTS,
        *_MEDIANS,
        "mean_place_excess_mm",
        "run",
        "reason",
        "notes",
        *_LATER_COUNTS,
        "placed",
        "right",
    ]
    for entry in entries:
        figures: list[object] = [None] * (2 + len(_COUNTS) + len(_MEDIANS))
        later: list[object] = [None] * (2 + len(_LATER_COUNTS))
        if s := entry.summary:
            medians = (getattr(s, name).median for name in _MEDIANS)
            counts = (getattr(s.counts, name) for name in _COUNTS)
            figures = [s.score, *counts, *medians, s.mean_place_excess_mm]
            later = [*(getattr(s.counts, name) for name in _LATER_COUNTS), s.placed, s.right]
        folder = entry.folder and str(entry.folder)
        said = entry.reason, " ".join(entry.notes)
        yield [entry.name, entry.status, *figures, folder, *said, *later]
