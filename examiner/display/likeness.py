"""Which condition orders the solutions most as imported pictures do, as a grid and in words."""

from collections.abc import Iterator

from examiner.display.text import NOTHING, Grid, fixed, shown
from examiner.errors import counted
from examiner.ranking import Likeness, RankedTable

_KEY = (
    "Kendall's tau is 1 for the same order and -1 for the reverse. Its interval resamples both the "
    "pictures and the arrangements. Pairs kept: of those that the pictures separate."
)


def likeness_grids(table: RankedTable) -> dict[str, Grid]:
    """One for each column of imported pictures."""
    grids = {}
    for number, likeness in enumerate(table.likeness, 1):
        if not likeness.conditions:
            tied = f"All solutions tie on {likeness.pictures}, so there is no order to compare."
            grids[f"likeness-{number}"] = Grid(remarks=[tied])
            continue
        separated, rows = sum(gap.separated for gap in likeness.gaps), []
        for each in likeness.conditions:
            tau, kept = each.tau, separated - len(each.turned_round) - len(each.tied)
            ends = NOTHING if tau.low is None else f"{fixed(tau.low, 2)} to {fixed(tau.high, 2)}"
            pairs = f"{kept} of {separated}" if separated else NOTHING
            rows.append([each.column, fixed(tau.value, 2), ends, pairs])
        title = f"How like {likeness.pictures} each condition orders the solutions"
        remarks = [*_verdict(table, likeness), *_pairs(table, likeness), _KEY]
        headers = ["", "tau", "95% interval", "pairs kept"]
        grids[f"likeness-{number}"] = Grid(headers, rows, 1, title, remarks).pruned()
    return grids


def _verdict(table: RankedTable, likeness: Likeness) -> Iterator[str]:
    first, *others = likeness.conditions
    best = [each.column for each in likeness.conditions if abs(each.behind.value or 0) < 1e-9]
    close = [each.column for each in others if not each.behind.separated]
    tables = next(c.tables for c in table.circumstances if c.name == likeness.pictures)
    size = f"The pictures, of {counted(tables, 'scene')},"
    if not others:
        return
    if len(best) > len(others):
        yield "No condition orders them more alike than another."
    else:
        yield f"Most alike: {' and '.join(best)}."
    # Conditions whose order is the same in every resample are not told apart by more pictures.
    if not any(each.behind.low != each.behind.high or each.behind.low is None for each in others):
        close = [name for name in close if name not in best]
    if len(close) == len(others):
        yield f"{size} are too few to tell the conditions apart, or else the arrangements are."
    elif close:
        yield f"{size} cannot tell {first.column} from {' or '.join(close)}, but can from the rest."
    elif len(best) <= len(others):
        yield "That is more than the luck of the draw."


def _pairs(table: RankedTable, likeness: Likeness) -> Iterator[str]:
    cells = {row.name: row.results.get(likeness.pictures) for row in table.choices}
    order = [
        f"{name} {shown(cell.figures[table.by].value, table.by, 2)}"
        for name in likeness.order
        if (cell := cells[name])
    ]
    yield f"On {likeness.pictures}: {', '.join(order)}."
    close = [f"{gap.run} and {gap.other}" for gap in likeness.gaps if not gap.separated]
    if len(close) == len(likeness.gaps):
        yield "The pictures separate no two solutions, so their order may be luck."
    elif close:
        yield f"The pictures cannot separate: {'; '.join(close)}."
    for each in likeness.conditions:
        wrong = [f"puts {worse} over {better}" for better, worse in each.turned_round]
        if wrong := wrong + [f"ties {better} with {worse}" for better, worse in each.tied]:
            yield f"Against the pictures, {each.column} {'; '.join(wrong)}."
    if left := [r.name for r in table.choices if not (r.is_floor or r.name in likeness.order)]:
        yield f"Left out, for want of a figure in every column: {', '.join(left)}."
