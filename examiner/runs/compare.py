"""Saved runs made ready to be ranked."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from examiner.ranking.comparable import Entrant
from examiner.runs.executor import Executor
from examiner.runs.marking import mark_again, with_repeats
from examiner.runs.saved import MARKS, SCORECARD, SETTINGS, SavedRun
from examiner.scorecard import RULES

TABLE = "table.csv"
"""A batch's table, which stands beside its runs."""


def runs_in(paths: Iterable[Path]) -> list[SavedRun]:
    """A batch's folder stands for its runs. So does FOLDER/*, whatever files lie beside them."""
    runs: list[SavedRun] = []
    given = list(paths)
    for path in given:
        is_beside = path.exists() and (path.parent / TABLE).is_file() and len(given) > 1
        if folders := _run_folders(path):
            runs += map(SavedRun, folders)
        elif not is_beside or (path / MARKS).exists():
            runs.append(SavedRun(path))
    return runs or [SavedRun(given[0])]


def _run_folders(path: Path) -> list[Path]:
    """A table's runs lie two deep, in a folder for each of its exams."""
    if path.name in (SETTINGS, SCORECARD):
        return [path]
    found = (sorted(path.glob("*/" * depth + SETTINGS)) for depth in range(3))
    return [file.parent for file in next(filter(None, found), [])]


def entrant_of(run: SavedRun) -> Entrant:
    """A run of other rules is marked again, in memory: such marks never stand beside today's."""
    settings, timing = run.settings, run.settings.timing
    seconds = (timing.median_s, timing.p95_s) if timing else (None, None)
    cell = (settings.request or {}).get("cell" if settings.exam.cell else "exam")
    facts = settings.solution, settings.exam, settings.contract, run.marks, run.floor_marks
    entrant = Entrant(
        *facts, run.folder, settings.notes, seconds, cell if isinstance(cell, str) else None
    )
    if settings.rules == RULES:
        return entrant
    marked = cache(lambda: list(mark_again(run, Executor())))
    return entrant._replace(
        exam=with_repeats(run),
        marks=lambda: (marks for marks, _ in marked()),
        floor=lambda: (floor for _, floor in marked()),
        marked_again=True,
    )


def entrants_of(runs: Iterable[SavedRun]) -> list[Entrant]:
    return [entrant_of(run) for run in runs]
