"""Saved runs made ready to be ranked."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from examiner.executors.executor import Executor
from examiner.ranking.comparable import Entrant
from examiner.runs.rescore import mark_again
from examiner.runs.saved import FORMAT, SETTINGS, SavedRun
from examiner.scorecard import ArrangementMarks

TABLE = "table.csv"
"""A batch's table, which stands beside its runs."""


def runs_in(paths: Iterable[Path]) -> list[SavedRun]:
    """A batch's folder stands for its runs. So does FOLDER/*, whatever files lie beside them."""
    given = list(paths)
    batches = {path.absolute().parent for path in given if (path / SETTINGS).is_file()}
    runs = []
    for path in given:
        inside = [] if (path / SETTINGS).exists() else sorted(path.glob(f"*/{SETTINGS}"))
        beside = path.is_file() and path.absolute().parent in batches
        if inside:
            runs += [SavedRun(file.parent) for file in inside]
        elif not beside:
            runs.append(SavedRun(path))
    return runs


def entrant_of(run: SavedRun, *, again: bool = False) -> Entrant:
    """`again` marks a run of an earlier format by today's rules."""
    settings = run.settings
    again = again and settings.format < FORMAT

    def marks() -> Iterator[ArrangementMarks]:
        return (each.marks for each in mark_again(run, Executor())) if again else run.marks()

    return Entrant(settings.solution, settings.exam, settings.contract, marks, run.folder, again)


def entrants_of(runs: Sequence[SavedRun], *, again: bool = False) -> list[Entrant]:
    """Marks made by different rules are never set side by side."""
    again = again or len({run.settings.format for run in runs}) > 1
    return [entrant_of(run, again=again) for run in runs]
