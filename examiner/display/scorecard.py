"""Scorecards in a terminal: one in full beside its floor, or a row for each of a batch."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from examiner.display import text
from examiner.display.text import NOTHING, Grid, literal, percent, shown, titled
from examiner.errors import cannot_sit, counted
from examiner.runs.saved import SavedRun
from examiner.scorecard import Counts, FamilyMarks, Overview, Summary
from examiner.scoring.causes import CAUSES
from examiner.scoring.contract import Contract
from examiner.scoring.figures import FIGURES
from examiner.scoring.summary import BLOCK

MAIN_COUNTS = ("put_out", "outlined", "found", "missed", "merged", "split", "false")
_LEADING = ("score", "outlined", "found", "placed", "right")
_MEASURES = ("place_mm", "width_error_mm", "height_error_mm", "coverage", "spill")
_MEANINGS = {
    "floor": "what perfect masks get",
    "outlined": "its mask earned points",
    "found": "it has a mask, however poor",
    "placed": "located within {place_tolerance_mm:g} mm",
    "tables right": "all placed, and no place invented",
    "poses told": "of the located glasses; poses right: of those",
    "merged": "a mask of which two glasses each have over {merged_share:.0%}",
    "split": "a glass with several masks",
    "fallback": "measured at a farther station",
    "coverage": "the share of a glass in its mask",
    "spill": "the share of a mask off its glass",
}
_MOST_LISTED, _MOST_REASON = 5, 400


def heading(overview: Overview, which: str) -> Text:
    """Who was examined, on which arrangements, and what those show."""
    exam, options = overview.exam, [f"{k}={v}" for k, v in overview.solution.options.items()]
    setting = text.setting_of(exam) + ([f"secret {exam.secret[:8]}"] if exam.secret else [])
    seen = text.what_is_seen(exam) + f" ({', '.join(setting)})" * bool(setting)
    lines = [
        Text.assemble("Solution: ", literal(" ".join([overview.solution.name, *options]), "bold")),
        literal(f"Exam: {seen}"),
        literal(which),
    ]
    if (contract := text.describe_contract(overview.contract)) != "standard":
        lines.append(literal(f"Contract: {contract}"))
    return Text("\n").join(lines)


def cause_lines(causes: Mapping[str, float] | None) -> Iterator[Text]:
    """Each cause after the points that it cost."""
    named = [(share, CAUSES[cause]) for cause, share in (causes or {}).items()]
    if len(named) > _MOST_LISTED + 1:
        named[_MOST_LISTED:] = [(sum(share for share, _ in named[_MOST_LISTED:]), "Other causes")]
    if named:
        yield literal("Points lost, and why:")
    yield from (literal(f"{text.points(share):>7}  {words}") for share, words in named)


def opening_parts(overview: Overview) -> list[RenderableType]:
    """What was examined, the score, and where the other points went."""
    floor = overview.overall_floor
    score = literal(f"Score: {percent(overview.score)} of 100", "bold")
    perfect = f" (perfect masks: {percent(floor.score)})" if floor else ""
    verdict = Text("\n").join([Text.assemble(score, perfect), *cause_lines(overview.causes)])
    spans = f"{counted(overview.exam.count, 'arrangement')}: {text.describe_spans(overview.exam)}"
    return text.spaced([heading(overview, spans), verdict])


def figure_parts(overview: Overview) -> Iterator[RenderableType]:
    families = overview.families
    grids = _by(families, "kind"), _by(families, "pose"), _by_visibility(overview)
    yield ""
    key = _key(figures := _beside_floor(families), overview.contract)
    yield from text.spaced([figures, key, *(grid for grid in grids if grid.rows)])
    if lines := list(_last_lines(overview)):
        yield ""
        yield from map(literal, lines)


def shrink_command(run: SavedRun) -> str | None:
    """None unless the run lost points, on pictures of ours, by a solution that can run again."""
    is_drawn, has_code = run.settings.exam.cell, (run.settings.request or {}).get("solution")
    if is_drawn and has_code and run.overview.causes and not cannot_sit(run.overview.notes):
        return f"examine shrink {shlex.quote(str(run.folder))} --out case.json"
    return None


def _cells(summary: Summary, figures: Iterable[str]) -> list[str]:
    return [shown(FIGURES[name].of(summary), name) for name in figures]


def _beside_floor(families: Mapping[str, FamilyMarks]) -> Table:
    made = text.table("", *(each for name in families for each in (f"{name}\nsolution", "\nfloor")))
    for column in made.columns[2::2]:
        column.style = "dim"
    columns = [each for family in families.values() for each in (family, family.floor)]

    def row(label: str, name: str, worst: bool = False) -> None:
        values = [getattr(s, name).worst if worst else FIGURES[name].of(s) for s in columns]
        if name == "score" or any(value is not None for value in values):
            cells = (shown(value, name) for value in values)
            made.add_row(label, *cells, style="bold" if name == "score" else None)

    for name in (*_LEADING, *["pose_told", "pose_right"] * any(each.by_pose for each in columns)):
        row(titled(name), name)
    for name in Counts.model_fields:
        counts = [getattr(summary.counts, name) for summary in columns]
        if None not in counts and (name in MAIN_COUNTS or any(counts)):
            made.add_row(name.replace("_", " "), *(f"{count:,}" for count in counts))
    made.add_section()
    for name in _MEASURES:
        row(f"{titled(name)}, median", name)
        if name in ("place_mm", "coverage", "spill"):
            row("  worst", name, worst=True)
        if name == "place_mm":
            row("  mean over paired floor", "mean_place_excess_mm")
    return made


def _key(figures: Table, contract: Contract) -> Text:
    """The meaning of those of its words that a newcomer could not guess."""
    words = {str(label).split()[0] for label in figures.columns[0].cells} | {"floor"}
    key = [f"{word}: {meaning}" for word, meaning in _MEANINGS.items() if word.split()[0] in words]
    return literal("; ".join(key).format(**vars(contract)) + ".", "dim")


def _by(families: Mapping[str, FamilyMarks], what: str) -> Grid:
    """A row for each kind or pose of glass."""
    shares, medians, rows = ["score"], ["place_mm", "floor_place_mm", "coverage", "spill"], []
    if what == "pose":  # the steps take every glass to be upright, and `locate` does not
        shares, medians = [*shares, "placed", "pose_told", "pose_right"], []
    for name, family in families.items():
        for index, (group, s) in enumerate(with_glasses(getattr(family, f"by_{what}")).items()):
            c = s.counts
            outlined = NOTHING if c.outlined is None else str(c.outlined)
            counts = outlined, f"{c.found}/{c.put_out - c.ignored}", str(c.merged)
            who = "" if index else name, group
            rows.append([*who, *_cells(s, shares), *counts, *_cells(s, medians)])
    headers = ["", "", *map(titled, shares), "outlined", "found", "merged", *map(titled, medians)]
    says_more = len(rows) > len(families)
    return Grid(headers, rows * says_more, 2, f"By {what}" + " (medians)" * bool(medians)).pruned()


def with_glasses(groups: Mapping[str, Summary]) -> dict[str, Summary]:
    """Those that hold a glass that counts. "mixed" may hold false reports alone."""
    return {name: s for name, s in groups.items() if s.counts.put_out > s.counts.ignored}


def _by_visibility(overview: Overview) -> Grid:
    rows, headers = [], [""]
    for name, family in overview.families.items():
        bands = family.by_visibility
        headers[1:] = (f"{100 * band.least:.0f}–{100 * band.most:.0f}%" for band in bands)
        # Outside pictures may have no silhouettes, and then every glass seems wholly visible.
        if family.counts.missed and (overview.exam.cell or any(b.glasses for b in bands[:-1])):
            cells = (f"{b.missed}/{b.glasses}" if b.glasses else NOTHING for b in bands)
            rows.append([name, *cells])
    return Grid(headers, rows, title="Missed, by how much of the glass was visible")


def _last_lines(overview: Overview) -> Iterator[str]:
    blocks, coco, taken, doubts = [], [], Counter[str](), Counter[str]()
    for name, family in overview.families.items():
        count = sum(span.count for span in overview.exam.arrangements if span.family == name)
        scores = [b.score for b in family.blocks[: count // BLOCK] if b.score is not None]
        if len(scores) > 1:
            blocks.append(f"{name} {percent(min(scores))}–{percent(max(scores))}")
        if ap := family.coco:
            coco.append(f"{name} {' / '.join(map(percent, (ap.ap, ap.ap50, ap.ap75)))}")
        taken.update(family.taken_for_glasses)
        doubts.update(family.doubt_reasons)
    lists = {
        f"Score % over blocks of {BLOCK}": blocks,
        "COCO AP/50/75": coco,
        "Taken for glasses": [f"{kind} ×{n:,}" for kind, n in taken.most_common(_MOST_LISTED)],
    }
    yield from (f"{label}: {', '.join(each)}" for label, each in lists.items() if each)
    yield from (f"Doubt ×{n:,}: {reason}" for reason, n in doubts.most_common(_MOST_LISTED))


@dataclass(frozen=True)
class BatchRow:
    """One solution or hand-in of a batch: its figures, or why it has none."""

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
        if cannot_sit(self.notes):
            return "cannot sit"
        return "failures" if self.summary.counts.failures else "marked"


def batch_parts(batch: Sequence[BatchRow]) -> Iterator[RenderableType]:
    shares, counts, medians = _LEADING[:4], ("merged", "split", "false"), ("coverage", "spill")
    headers = ["", *map(titled, shares), *counts, *map(titled, medians)]
    rows, reasons = [], []
    for row in batch:
        cells, what = ["refused", *[NOTHING] * (len(headers) - 2)], "was refused."
        if s := row.summary:
            numbers = (str(getattr(s.counts, name)) for name in counts)
            cells = [*_cells(s, shares), *numbers, *_cells(s, medians)]
            what = f"failed on {counted(s.counts.failures, 'picture')}, first with:"
        rows.append([row.name, *cells])
        if row.reason and row.status != "cannot sit":  # that is said with the notes
            first_line = row.reason.splitlines()[0][:_MOST_REASON]
            reasons.append(literal(f"{row.name} {what} {first_line}"))
    yield from text.spaced([Grid(headers, rows).pruned(), *reasons])


def batch_rows(batch: Sequence[BatchRow]) -> Iterator[Sequence[object]]:
    """For CSV, header first. Shares are 0 to 1, and measures are medians unless named."""
    names = ["score", *Counts.model_fields]
    names += [name for name in FIGURES if name not in names]
    yield ["name", "status", *names, "run", "reason", "notes"]
    for row in batch:
        s = row.summary
        values = {name: f.of(s) for name, f in FIGURES.items()} | vars(s.counts) if s else {}
        said = row.folder and str(row.folder), row.reason, " ".join(row.notes)
        yield [row.name, row.status, *map(values.get, names), *said]
