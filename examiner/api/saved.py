"""Opening saved runs, and comparing them or scorecards in memory."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from examiner.api.arguments import check_types
from examiner.api.scorecard import Scorecard, scorecard_of
from examiner.errors import Refusal, warn
from examiner.ranking import comparison, table
from examiner.ranking.comparable import Entrant, marked_again_notes
from examiner.ranking.rank import compare_runs
from examiner.runs.compare import entrant_of, needs_marking_again, runs_in
from examiner.runs.saved import FORMAT, SavedRun
from examiner.scorecard import ArrangementMarks
from examiner.settings import AnyPath


class Comparison(comparison.Comparison):
    """What `compare` returns. Its fields are those that `examine compare --json` prints."""

    def __str__(self) -> str:
        from examiner.display.comparison import for_terminal
        from examiner.display.text import as_text

        return as_text(for_terminal(self))

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        from examiner.display.comparison import as_markdown

        return as_markdown(self)


class Table(table.Table):
    """What `compare` returns for several conditions."""

    def __str__(self) -> str:
        from examiner.display.table import for_terminal
        from examiner.display.text import as_text

        return as_text(for_terminal(self, {}))

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        from examiner.display.table import as_markdown

        return as_markdown(self, {})


def open_run(run: AnyPath) -> Scorecard:
    """Read a saved run's scorecard, with the figures that it was saved with.

    Args:
        run: the folder that a command named, or that `out` did.

    Returns:
        The scorecard.

    Example:
        >>> card = examiner.run("floor", arrangement=10038, out="saved")
        >>> examiner.open_run("saved") == card
        True
    """
    return scorecard_of(saved_run_of(run))


def saved_run_of(run: object) -> SavedRun:
    if isinstance(run, Scorecard):
        if run._folder is None:
            raise Refusal(
                "This scorecard has no saved run, so its masks are gone. Give `out` to the call "
                "that makes it."
            )
        saved = SavedRun(run._folder)
        if any(getattr(run, name) != value for name, value in saved.overview):
            raise Refusal(
                f"{run._folder} now holds another run, so this scorecard's masks are gone. "
                "Give each run an `out` of its own."
            )
        return saved
    if not isinstance(run, str | PathLike):
        raise Refusal(f"Got {reprlib.repr(run)}; give a scorecard, or a saved run's folder.")
    return SavedRun(run)


def compare(*runs: Any, by: str | None = None) -> Comparison | Table:
    """Rank runs of one exam, and say which gaps are more than the luck of the draw.

    Args:
        runs: scorecards, saved runs' folders or a batch's folder; or one list of those; or one
            mapping from the name that each is to have.
        by: the figure to rank by, as for `examine compare --by`. By default the score, or `placed`
            where the cameras differ.

    Returns:
        The comparison. Printed, it is the command's tables. `rankings[0].standings` is the whole
        exam's order; for two runs, `head_to_head.gaps["score"]` is the second less the first.
        Runs under several conditions give the table instead, whose `choices` are best first.

    Example:
        >>> rules, floor = (examiner.run(name, count=4) for name in ("rules", "floor"))
        >>> [each.run for each in examiner.compare(rules, floor).rankings[0].standings]
        ['floor', 'rules']
    """
    check_types({"by": by})
    names = None
    if len(runs) == 1 and isinstance(runs[0], Mapping):
        names, runs = list(map(str, runs[0])), tuple(runs[0].values())
    elif len(runs) == 1 and isinstance(runs[0], Iterable):
        runs = runs if isinstance(runs[0], str | Scorecard) else tuple(runs[0])
    given: list[Scorecard | SavedRun]
    if runs and names is None and all(isinstance(run, str | PathLike) for run in runs):
        given = [*runs_in(map(Path, runs))]
    else:
        given = [run if isinstance(run, Scorecard) else saved_run_of(run) for run in runs]
    if not given:
        raise Refusal("Give the scorecards or saved runs to compare.")
    heads = [each if isinstance(each, Scorecard) else each.settings for each in given]
    again = needs_marking_again((h.format for h in heads), (h.exam for h in heads), by)
    entrants = [_entrant(each, again) for each in given]
    if names:
        entrants = [each._replace(name=name) for each, name in zip(entrants, names, strict=True)]
    compared: Comparison | Table
    if table.is_table(entrants):
        compared = Table(**vars(table.tabulate(entrants, by)))
    else:
        compared = Comparison(**vars(compare_runs(entrants, by)))
    for text in marked_again_notes({str(each.folder): each for each in entrants}):
        warn(text)
    return compared


def _entrant(run: Scorecard | SavedRun, again: bool) -> Entrant:
    if isinstance(run, SavedRun):
        return entrant_of(run, again=again)
    if again and run.format < FORMAT:
        return entrant_of(saved_run_of(run), again=True)
    seconds = (run._timing.median_s, run._timing.p95_s) if run._timing else None
    facts = run.solution, run.exam, run.contract, lambda: run.arrangements, run._folder
    return Entrant(*facts, floor=_floor_of(run), seconds=seconds, notes=run.notes)


def _floor_of(card: Scorecard) -> Callable[[], Iterable[ArrangementMarks]] | None:
    """A scorecard outlives its folder, which may since have gone or been used again."""
    if card._floor:
        return lambda: card._floor
    if card._folder is None:
        return None
    with suppress(Refusal):
        run = SavedRun(card._folder)
        was = run.settings
        if (was.format, was.exam, was.contract) == (card.format, card.exam, card.contract):
            return run.floor_marks
    return None
