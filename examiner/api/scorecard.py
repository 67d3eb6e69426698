"""The scorecard that Python is handed: the record, and ways to look at it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from examiner.runs.saved import SavedRun, Timing
from examiner.scorecard import ArrangementMarks, Overview


class Scorecard(Overview):
    """A solution's marks on one exam. Shares are 0 to 1; a figure with nothing behind it is None.

    Printed, it is the terminal's table. A notebook shows it as HTML.

    Attributes:
        score: the whole exam's score.
        overall, overall_floor: counts and measures of all families together, and the floor's.
        families: by name, each family's counts and measures, by kind too, with its `floor`.
        arrangements: each arrangement's marks, down to each glass.
        failures: the number of pictures on which the solution failed.
        notes: what must be said beside the figures.
        solution, exam, contract, versions: what was marked, on what, and how.

    Example:
        >>> card = examiner.run("floor", arrangement=10038)
        >>> card.score, card.families["ordinary"].counts.found
        (1.0, 4)
    """

    arrangements: tuple[ArrangementMarks, ...]
    _folder: Path | None = PrivateAttr(None)
    """Its saved run, if it has one."""
    _timing: Timing | None = PrivateAttr(None)
    """Shown with it, and no part of it: marks must be repeatable."""
    _floor: tuple[ArrangementMarks, ...] = PrivateAttr(())
    """The floor's marks, for a table's last row. Empty if its saved run has them."""

    @classmethod
    def of(cls, overview: Overview, arrangements: Iterable[ArrangementMarks]) -> "Scorecard":
        return cls.model_construct(**vars(overview), arrangements=tuple(arrangements))

    def glasses(self) -> list[dict[str, Any]]:
        """A row for each glass, with the columns of `examine show RUN --csv`.

        Returns:
            A list of dicts, which `pandas.DataFrame` takes.

        Example:
            >>> rows = examiner.run("floor", arrangement=10038).glasses()
            >>> [row["station"] for row in rows]
            [2, 2, 3, 3]
        """
        from examiner.display.arrangement import glass_rows

        header, *rows = glass_rows(self.arrangements)
        return [dict(zip(map(str, header), row, strict=True)) for row in rows]

    def __eq__(self, other: object) -> bool:
        """Where it is saved, and how long it took, are no part of it."""
        return isinstance(other, Scorecard) and vars(self) == vars(other)

    def __str__(self) -> str:
        from examiner.display.text import as_text

        return as_text(self._parts())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from examiner.display.text import as_html

        return as_html(self._parts())

    def _parts(self) -> list[Any]:
        from examiner.display.arrangement import run_halves
        from examiner.display.text import literal

        opening, rest = run_halves(self, iter(self.arrangements), self._timing)
        return [*opening, *rest, *map(literal, self.notes)]


def scorecard_of(run: SavedRun, *, kept: bool = True) -> Scorecard:
    """`kept` says that the folder will still be there."""
    card = Scorecard.of(run.overview, run.marks())
    card._folder = run.folder.absolute() if kept else None
    card._timing = run.settings.timing
    card._floor = () if kept else tuple(run.floor_marks())
    return card
