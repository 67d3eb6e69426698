"""Ranking runs, with intervals: no files and no printing.

These are the values that come out, as `examine compare --json` prints them. Shares are 0 to 1.
"""

from examiner.identity import ExamIdentity
from examiner.ranking.bootstrap import LEVEL, RESAMPLES
from examiner.scorecard import Record
from examiner.scoring.contract import Contract


class Estimate(Record):
    """A figure, its interval, and its range over blocks of consecutive arrangements."""

    value: float | None
    low: float | None
    high: float | None
    lowest_block: float | None
    highest_block: float | None


class Gap(Estimate):
    """A figure of `run` less the same figure of `other`."""

    figure: str
    run: str
    other: str
    separated: bool
    """Whether the interval leaves out zero."""


class Standing(Record):
    rank: int | None
    """Equal figures share a rank. None if the run has no such figure."""
    run: str
    figures: dict[str, Estimate]


class Ranking(Record):
    family: str | None
    """None for all of the exam's families together."""
    arrangements: int
    tables: int
    """What the bootstrap draws: fewer than the arrangements, if some show the same table."""
    blocks: int
    """How many whole blocks of consecutive arrangements each family has."""
    shared_glasses: int | None
    """If set, the place figures are of this many glasses: those that every run located."""
    standings: tuple[Standing, ...]
    neighbours: tuple[Gap, ...]
    """From each ranked run to the next."""


class GlassName(Record):
    family: str
    number: int
    glass: int


class HeadToHead(Record):
    gaps: dict[str, Gap]
    """The second run given less the first, over the whole exam."""
    only_found_by: dict[str, tuple[GlassName, ...]]


class Ranked(Record):
    """What a comparison and a table both hold."""

    format: int = 1
    by: str
    level: float = LEVEL
    resamples: int = RESAMPLES
    exam: ExamIdentity
    contract: Contract
    notes: tuple[str, ...]


class RankedRuns(Ranked):
    """A comparison: runs under one condition."""

    runs: dict[str, str]
    """Each run's name and folder, in the order given."""
    failures: dict[str, int]
    """The number of pictures on which each run's solution failed."""
    rankings: tuple[Ranking, ...]
    """The whole exam's first; then each family's, if there are several."""
    head_to_head: HeadToHead | None
    """Only for two runs."""


class TableColumn(Record):
    """What solutions meet: a condition, its severity, the glassware."""

    name: str
    condition: str | None
    severity: float | None
    """Of a noisy sensor."""
    exam: ExamIdentity
    """Its first run's. Columns may hold different arrangements."""
    tables: int
    """Fewer than its arrangements, if some show the same table."""

    @property
    def is_drawn(self) -> bool:
        """If not, it is of imported pictures."""
        return self.exam.cell is not None


class TableCell(Record):
    """One run's figures."""

    figures: dict[str, Estimate]
    failures: int
    median_s: float | None
    """Of a picture's time on the clock."""
    p95_s: float | None
    folder: str | None
    reason: str | None
    """Why it scores 0, if its solution cannot sit this column."""


class TableRow(Record):
    """What an engineer picks: a solution, and the cameras that it is given."""

    name: str
    is_floor: bool
    rank: int | None
    """By the mean. None for the floor, and for one that lacks a run or the figure somewhere."""
    results: dict[str, TableCell]
    """By column."""
    mean: dict[str, Estimate]
    worst: str | None
    """The column in which its figure is worst."""


class ConditionOrder(Record):
    """How one drawn column orders the solutions, beside imported pictures."""

    column: str
    tau: Estimate
    """Kendall's tau-b: 1 is the pictures' order, and -1 its reverse."""
    behind: Gap
    """The highest tau less this one."""
    turned_round: tuple[tuple[str, str], ...]
    """The pairs that the pictures separate, their better first, which it orders the other way."""
    tied: tuple[tuple[str, str], ...]
    """And those of them to which it gives one figure."""


class Likeness(Record):
    """How like one column of imported pictures the drawn columns order the solutions."""

    pictures: str
    order: tuple[str, ...]
    """Best first on the pictures: the solutions with a figure there and in every drawn column."""
    gaps: tuple[Gap, ...]
    """Of each pair, on the pictures."""
    conditions: tuple[ConditionOrder, ...]
    """Most alike first. There are none if the pictures give every solution one figure."""


class RankedTable(Ranked):
    """A table: solutions down, and conditions across."""

    circumstances: tuple[TableColumn, ...]
    choices: tuple[TableRow, ...]
    """Best first, and the floor last."""
    tables: int
    """How many the bootstrap draws."""
    neighbours: tuple[Gap, ...]
    """From each ranked row's mean to the next one's."""
    likeness: tuple[Likeness, ...]
