"""A comparison of runs under one condition, as grids and as CSV rows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from examiner.display import text
from examiner.display.text import NOTHING, Grid, shown, titled
from examiner.errors import counted
from examiner.ranking import Estimate, Gap, HeadToHead, Ranked, RankedRuns, RankedTable, Ranking
from examiner.scoring.figures import FIGURES, PLACES, RANKED
from examiner.scoring.summary import BLOCK

_BESIDE = [name for name in RANKED if name not in ("right", "iou", "place_mm")]
_MOST_LISTED = 20


def grids(comparison: RankedRuns) -> Iterator[Grid]:
    whole = comparison.rankings[0]
    yield from (_ranking(ranking, comparison.by) for ranking in comparison.rankings)
    if comparison.head_to_head:
        yield from _head_to_head(comparison.head_to_head, whole.blocks)
    shared = whole.shared_glasses
    places = "each run's own glasses" if shared is None else f"the same {counted(shared, 'glass')}"
    more = (
        f"Blocks: the figure's range over blocks of {BLOCK} consecutive arrangements. "
        "Coverage, spill, IoU and place are medians. Place excess is the mean error beyond a "
        f"perfect mask's. Places are of {places}."
    )
    yield Grid(
        remarks=[*comparison.notes, key(comparison, text.describe_exam(comparison.exam)), more]
    )


def key(ranked: Ranked, exam: str) -> str:
    """What was ranked, and what the words mean."""
    return (
        f"Exam: {exam}. Contract: {text.describe_contract(ranked.contract)}. Two are separated "
        "when the interval of their gap leaves out zero. A glass is outlined if it earned "
        f"something, and placed if locate puts it within {ranked.contract.place_tolerance_mm:g} "
        "mm. A table is right if all its glasses are placed and no place is invented."
    )


def csv_rows(comparison: RankedRuns) -> Iterator[dict[str, object]]:
    """For CSV: a row for each run in each ranking."""
    for ranking in comparison.rankings:
        separated = {gap.run: int(gap.separated) for gap in ranking.neighbours}
        for each in ranking.standings:
            who = {"family": ranking.family or "all", "rank": each.rank, "run": each.run}
            folder, apart = comparison.runs[each.run], separated.get(each.run)
            yield who | {"folder": folder, "separated_from_next": apart} | flattened(each.figures)


def flattened(figures: Mapping[str, Estimate]) -> dict[str, object]:
    """As CSV's columns: score, score_low and so on. Shares are 0 to 1."""
    return {f"{n}_{end}".removesuffix("_value"): v for n in figures for end, v in figures[n]}


def span(low: float | None, high: float | None, figure: str, signed: bool = False) -> str:
    between = " to " if signed or FIGURES[figure].least < 0 else "–"
    return NOTHING if low is None else between.join(shown(end, figure, 2) for end in (low, high))


def describe_gap(gap: Gap) -> str:
    """Such as "-1.2, 95% interval -2.0 to -0.4"."""
    ends = span(gap.low, gap.high, gap.figure, signed=True)
    interval = "no interval" if gap.low is None else f"95% interval {ends}"
    return f"{shown(gap.value, gap.figure, 2)}, {interval}"


def describe_columns(table: RankedTable) -> str:
    """Their arrangements, with the columns' names if those differ."""
    names: dict[str, list[str]] = {}
    for column in table.circumstances:
        exam = column.exam
        words = text.describe_spans(exam) if exam.cell else f"{exam.count:,} imported"
        secret = f", secret {exam.secret[:8]}" if exam.secret else ""
        names.setdefault(words + secret, []).append(column.name)
    named = (f"{words} ({', '.join(each)})" for words, each in names.items())
    return "; ".join(named if len(names) > 1 else names)


def column_remarks(table: RankedTable) -> Iterator[str]:
    """Which neighbours the exam can tell apart, and what each column's part in that rests on."""
    yield from _verdicts(table.neighbours)
    names: dict[str, list[str]] = {}
    for column in table.circumstances:
        for doubt in _doubts(column.exam.count, column.tables):
            names.setdefault(doubt, []).append(column.name)
    for doubt, each in names.items():
        yield f"{', '.join(each)}: " * (len(each) < len(table.circumstances)) + doubt


def _verdicts(neighbours: Sequence[Gap]) -> Iterator[str]:
    close = [gap for gap in neighbours if not gap.separated]
    for gap in close:
        verdict = "Too few tables to tell" if gap.low is None else "Not separated"
        yield f"{verdict}: {gap.run} and {gap.other} (gap {describe_gap(gap)})."
    if len(close) < len(neighbours):
        each = f"{'Every other' if close else 'Each'} is separated from the next."
        yield "The two are separated." if len(neighbours) == 1 else each


def _doubts(arrangements: int, tables: int) -> Iterator[str]:
    if tables < arrangements:
        yield f"The pictures are of {counted(tables, 'scene')}. Intervals draw whole scenes."
    if 1 < tables < BLOCK:
        unit = "scenes" if tables < arrangements else "arrangements"
        yield f"With under {BLOCK} {unit}, intervals may be too narrow."


def _ranking(ranking: Ranking, by: str) -> Grid:
    others = [name for name in _BESIDE if name != by]
    rows = [
        [str(each.rank or NOTHING), each.run, *_cells(each.figures[by], by, ranking.blocks)]
        + [shown(each.figures[name].value, name, 2) for name in others]
        for each in ranking.standings
    ]
    remarks = [*_verdicts(ranking.neighbours), *_doubts(ranking.arrangements, ranking.tables)]
    if unranked := [each.run for each in ranking.standings if each.rank is None]:
        remarks.append(f"No {FIGURES[by].label} figure, and so no rank: {', '.join(unranked)}.")
    if by in PLACES:
        shared = counted(ranking.shared_glasses or 0, "glass")
        remarks.append(f"This rests only on the {shared} that every ranked run located.")
    size = counted(ranking.arrangements, "arrangement")
    title = f"{ranking.family or 'All families'}: {size}, ranked by {FIGURES[by].label}"
    headers = ["", "run", titled(by), "95% interval", "blocks", *map(titled, others)]
    return Grid(headers, rows, 2, title, remarks).pruned()


def _head_to_head(pair: HeadToHead, blocks: int) -> Iterator[Grid]:
    rows = []
    for name, gap in pair.gaps.items():
        verdict = "no interval" if gap.low is None else "not separated"
        if gap.value is not None:
            if gap.separated:
                verdict = "better" if (gap.value > 0) == FIGURES[name].high_is_good else "worse"
            rows.append([titled(name), verdict, *_cells(gap, name, blocks)])
    title = f"{pair.gaps['score'].run} against {pair.gaps['score'].other}"
    yield Grid(["figure", "verdict", "gap", "95% interval", "blocks"], rows, 2, title).pruned()
    for run, glasses in pair.only_found_by.items():
        tables = groupby(glasses, lambda name: f"{name.family} {name.number}")
        rows = [[table, ", ".join(str(name.glass) for name in names)] for table, names in tables]
        rest = len(rows) - _MOST_LISTED
        more = [f"And in {counted(rest, 'more arrangement')}; --json lists all."] * (rest > 0)
        title = f"Found only by {run}: {counted(len(glasses), 'glass')}"
        yield Grid(["arrangement", "glasses"], rows[:_MOST_LISTED], 2, title, more)


def _cells(estimate: Estimate, figure: str, blocks: int) -> list[str]:
    signed = isinstance(estimate, Gap)
    by_block = span(estimate.lowest_block, estimate.highest_block, figure, signed)
    interval = span(estimate.low, estimate.high, figure, signed)
    return [shown(estimate.value, figure, 2), interval, by_block if blocks > 1 else NOTHING]
