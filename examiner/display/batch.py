"""One table for many solutions or hand-ins. A broken one is a row with its reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType

from examiner.display.scorecard import found_per_100
from examiner.display.text import NOTHING, literal, percent, plural, table
from examiner.scorecard import Counts, Summary

_MEDIANS = ("place_mm", "coverage", "spill", "iou")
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
        *("", "score\n%", "found\nper 100", "\nmerged", "\nsplit", "\nfalse"),
        *("coverage\n%", "spill\n%", "\nfailures"),
    )
    for column in made.columns[1:]:
        column.no_wrap = True
    for entry in entries:
        cells = ["refused", *[NOTHING] * 7]
        if s := entry.summary:
            counts = map(str, (s.counts.merged, s.counts.split, s.counts.false))
            cells = [percent(s.score), found_per_100(s), *counts, percent(s.coverage.median)]
            cells += [percent(s.spill.median), str(s.counts.failures)]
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
        *Counts.model_fields,
        *_MEDIANS,
        "mean_place_excess_mm",
        "run",
        "reason",
        "notes",
    ]
    for entry in entries:
        figures: list[object] = [None] * (2 + len(Counts.model_fields) + len(_MEDIANS))
        if s := entry.summary:
            medians = (getattr(s, name).median for name in _MEDIANS)
            figures = [s.score, *vars(s.counts).values(), *medians, s.mean_place_excess_mm]
        folder = entry.folder and str(entry.folder)
        yield [entry.name, entry.status, *figures, folder, entry.reason, " ".join(entry.notes)]
