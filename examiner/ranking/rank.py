"""From runs to a comparison, a table or a contest's order, each by the one ranker."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from examiner import ranking
from examiner.errors import cannot_sit, counted
from examiner.ranking import Estimate, RankedRuns, RankedTable
from examiner.ranking.comparable import Entrant, Layout
from examiner.ranking.likeness import likenesses
from examiner.ranking.ranker import Marks, Ranker
from examiner.scoring.figures import FIGURES, PLACES, RANKED
from examiner.scoring.summary import Entry, Tally

IN_TABLES = ("score", "placed", "right")
_SAME_GLASSES = "In each column, places are of the same glasses: those that all its runs located."


def compare_runs(runs: Sequence[Entrant], by: str | None = None) -> RankedRuns:
    """Rank runs of one exam, or of one set of tables seen by different cameras."""
    layout = Layout(runs, by)
    # Among many runs one weak one would leave few places, so each keeps its own unless they decide.
    shared = len(runs) == 2 or layout.by in PLACES
    marks = _marks(layout, shared)
    families: list[str | None] = [*dict.fromkeys(s.family for s in layout.exam.arrangements)]
    rankings, pair = [], None
    for family in [None] * (len(families) > 1) + families:
        ranker = Ranker(layout, marks, RANKED, family)
        ranks, neighbours = ranker.rank(layout.rows)
        rankings.append(
            ranking.Ranking(
                family=family,
                arrangements=ranker.bootstrap.size,
                tables=ranker.bootstrap.tables,
                blocks=ranker.blocks,
                shared_glasses=ranker.located if shared else None,
                standings=tuple(
                    ranking.Standing(rank=rank, run=run, figures=ranker.figures(run))
                    for run, rank in ranks.items()
                ),
                neighbours=neighbours,
            )
        )
        if len(runs) == 2 and pair is None:
            pair = _head_to_head(layout, marks, ranker)
    return RankedRuns(
        **_heading(layout, marks),
        runs={name: str(row[0].folder or "") for name, row in layout.rows.items()},
        failures={name: part.tables["failures"].sum() for (name, _), part in marks.items()},
        rankings=tuple(rankings),
        head_to_head=pair,
    )


def make_table(
    runs: Sequence[Entrant], by: str | None = None, *, asked_together: bool = False
) -> RankedTable:
    """Rank solutions over conditions, with the floor last. `asked_together` is `Layout`'s."""
    layout = Layout(runs, by, with_floor=True, asked_together=asked_together)
    marks = _marks(layout, shared := layout.by in PLACES)
    ranker = Ranker(layout, marks, list(dict.fromkeys((layout.by, *IN_TABLES))))
    ranks, neighbours = ranker.rank(name for name in layout.rows if name not in layout.floors)
    rows = []
    for name in (*ranks, *layout.floors):
        cells, bad = {}, {}
        for n, run in layout.rows[name].items():
            column = layout.columns[n].name
            cells[column] = ranking.TableCell(
                figures=ranker.figures(name, n),
                failures=marks[name, n].tables["failures"].sum(),
                median_s=run.seconds[0],
                p95_s=run.seconds[1],
                folder=run.folder and str(run.folder),
                reason=cannot_sit(run.notes),
            )
            if not math.isnan(badness := ranker.badness(name, n)):
                bad[column] = badness
        rows.append(
            ranking.TableRow(
                name=name,
                is_floor=name in layout.floors,
                rank=ranks.get(name),
                results=cells,
                mean=ranker.figures(name),
                worst=max(bad, key=bad.__getitem__) if len(set(bad.values())) > 1 else None,
            )
        )
    return RankedTable(
        **_heading(layout, marks, *[_SAME_GLASSES] * shared),
        circumstances=layout.columns,
        choices=tuple(rows),
        tables=ranker.bootstrap.tables,
        neighbours=neighbours,
        likeness=tuple(likenesses(layout, ranker)),
    )


def shared_ranks(runs: Mapping[str, Entrant]) -> list[tuple[str, int | None, Estimate]]:
    """A contest's order: each name, its rank and its score, best first.

    Each shares the rank above, unless it is separated from the best who holds that rank: by
    neighbours alone, a dense class would share one rank. With no interval, only equals share.
    """
    if not runs:
        return []
    layout = Layout([run._replace(name=name) for name, run in runs.items()], "score")
    ranker = Ranker(layout, _marks(layout, shared=False), ["score"])
    order, _ = ranker.rank(layout.rows)
    best, ranked = next(iter(order)), []
    for name in order:
        gap = ranker.gap("score", best, name)
        if gap.separated or gap.low is None:
            best = name
        ranked.append((name, order[best], ranker.figures(name)["score"]))
    return ranked


def _marks(layout: Layout, shared: bool) -> Marks:
    """`shared` keeps only the places that all of a column's runs have, of those that have any."""
    marks = {}
    for name, row in layout.rows.items():
        for column, run in row.items():
            tally = Tally()
            for each in run.marks():
                tally.add(Entry.of(each), layout.places[column][each.key])
            marks[name, column] = tally.rows()
    if shared:
        for column, mark in product(range(len(layout.columns)), (FIGURES[n].mark for n in PLACES)):
            places = [part.glasses[mark] for (_, n), part in marks.items() if n == column]
            lacking = np.any([np.isnan(p) for p in places if not np.isnan(p).all()], axis=0)
            for each_run in places:
                each_run[lacking] = np.nan
    return marks


def _heading(layout: Layout, marks: Marks, *notes: str) -> dict[str, Any]:
    """The fields of `Ranked`."""
    for (row, column), part in marks.items():
        failures = int(part.tables["failures"].sum())
        if reason := cannot_sit(layout.rows[row][column].notes):
            notes += (f"{layout.name_of(row, column)}: {reason}",)
        elif failures:
            notes += (f"{layout.name_of(row, column)} failed on {counted(failures, 'picture')}.",)
    notes += layout.notes()
    return {"by": layout.by, "exam": layout.exam, "contract": layout.contract, "notes": notes}


def _head_to_head(layout: Layout, marks: Marks, ranker: Ranker) -> ranking.HeadToHead:
    (base, new), only = layout.rows, {}
    for one, other in ((base, new), (new, base)):
        own, theirs = marks[one, 0].glasses, marks[other, 0].glasses
        only[one] = tuple(
            ranking.GlassName(**layout.keys[int(glass["at"])]._asdict(), glass=glass["glass"])
            for glass in own[own["found"] > theirs["found"]]
        )
    gaps = {figure: ranker.gap(figure, new, base) for figure in RANKED}
    return ranking.HeadToHead(gaps=gaps, only_found_by=only)
