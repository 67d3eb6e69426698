"""How the commands print a run or a batch, and the status that they end with."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, NoReturn

from typer import Exit

from examiner.api.batch import Batch, folder_names, numbered
from examiner.cli import console
from examiner.display.arrangement import run_halves
from examiner.display.saving import save_table_file
from examiner.display.scorecard import BatchRow, batch_parts, batch_rows, shrink_command
from examiner.display.text import csv_text
from examiner.errors import Refusal, cannot_sit, counted
from examiner.plugins.solver import where_it_failed
from examiner.runs.compare import TABLE, entrants_of
from examiner.runs.saved import LOG, SCORECARD, SavedRun
from examiner.scoring.figures import Requirement
from examiner.scoring.summary import summarise


class Output(NamedTuple):
    """What is to be printed, and what the exit status is to stand for."""

    form: str | None
    requirements: Sequence[Requirement] = ()

    @classmethod
    def of(cls, require: Sequence[str] | None, **forms: bool) -> "Output":
        return cls(console.one_output(**forms), [Requirement.read(each) for each in require or ()])

    def check(self, entries: Sequence[BatchRow]) -> None:
        """Exit if a requirement does not hold. One that has no real marks meets none."""
        unmet = [
            f"{entry.name}: {why}"
            for entry in entries
            for each in self.requirements
            if (why := _unmet(each, entry))
        ]
        for text in unmet:
            console.note(text, "red")
        if unmet:
            raise Exit(console.CHECK_FAILED)

    def conclude(self, batch: Batch, folder: Path, is_table: bool = False) -> NoReturn:
        """Print what was marked, save a table of several, and exit."""
        runs = [run for run in batch.values() if isinstance(run, SavedRun)]
        if len(batch) == 1:
            entries = [entry_of(runs[0].settings.solution.name, runs[0])]
            self._print_one(runs[0], entries)
        else:
            entries = [entry_of(*each) for each in batch.items()]
            folder.mkdir(parents=True, exist_ok=True)
            saved = self._table(runs, entries, folder) if is_table else self._rows(entries, folder)
            if self.form == "json":
                _print_scorecards(batch)
            tell_notes([entry for entry in entries if entry.folder])
            console.note(f"\nSaved in {folder}{saved}.")
            if not runs:
                raise Exit(console.REFUSED)
            console.note(f"To see why each lost: examine report {shlex.quote(str(folder))}")
        self.check(entries)
        flawless = all(entry.status in ("marked", "cannot sit") for entry in entries)
        raise Exit(console.MARKED if flawless else console.FAILED)

    def _print_one(self, run: SavedRun, entries: Sequence[BatchRow]) -> None:
        if self.form == "csv":
            console.write(csv_text(batch_rows(entries)))
        else:
            print_run(run, self.form == "json")
        if (log := run.folder / LOG).is_file() and log.stat().st_size:
            console.note(f"What the solution printed is in {log}.")
        console.note(f"\nSaved. For pictures: examine report {shlex.quote(str(run.folder))}")

    def _rows(self, entries: Sequence[BatchRow], folder: Path) -> str:
        rows = csv_text(batch_rows(entries))
        save_table_file(folder / TABLE, rows)
        if self.form == "csv":
            console.write(rows)
        elif self.form is None:
            console.show(*batch_parts(entries))
        return f", with the table as {TABLE}"

    def _table(self, runs: Sequence[SavedRun], entries: Sequence[BatchRow], folder: Path) -> str:
        from examiner.cli.compare import print_table
        from examiner.display.page import REPORT, save_report
        from examiner.display.table import FILES, save_table
        from examiner.ranking.rank import make_table

        refused = {entry.name: entry.reason for entry in entries if entry.summary is None}
        if not runs:
            raise Refusal("\n".join(dict.fromkeys(refused.values())))
        table = make_table(entrants_of(runs), asked_together=True)
        with console.progress_bar() as progress:
            for run in (each for each in runs if not (each.folder / REPORT).exists()):
                save_report(run, progress, brief=True)
        save_table(table, refused, folder)
        if self.form != "json":
            print_table(table, refused, self.form)
        return f": {', '.join(FILES.values())}"


def _unmet(requirement: Requirement, entry: BatchRow) -> str | None:
    if entry.summary is None or cannot_sit(entry.notes):
        return f"{requirement.text} cannot hold."
    return requirement.unmet(entry.summary)


@contextmanager
def run_folder(out: Path | None, names: Sequence[str]) -> Iterator[Path]:
    """The user's folder, or a new one under runs/ that goes again if nothing is put in it."""
    if out is not None:
        yield out
        return
    name = "batch" if len(names) > 1 else folder_names(names)[0]
    for each in numbered(f"{datetime.now():%Y%m%d-%H%M%S}-{name}"):
        Path("runs").mkdir(exist_ok=True)
        with suppress(FileExistsError):  # two commands may start in the same second
            (folder := Path("runs", each)).mkdir()
            break
    try:
        yield folder
    finally:
        for empty in (folder, folder.parent):
            with suppress(OSError):
                empty.rmdir()


def print_run(run: SavedRun, as_json: bool) -> None:
    overview = run.overview
    if as_json:
        _print_scorecard(run)
    else:
        opening, rest = run_halves(overview, run.marks(), run.settings.timing)
        console.show(*opening)
        console.note(
            f"\nNext, to see it in pictures: examine report {shlex.quote(str(run.folder))}"
        )
        if shrink := shrink_command(run):
            console.note(f"To keep its worst failure as a test: {shrink}")
        console.show(*rest)
    for text in overview.notes:
        console.note(text, "yellow")
    if (count := overview.failures) and not cannot_sit(overview.notes):
        console.note(f"It failed on {counted(count, 'picture')}. First: {_first(run)}", "red")


def _print_scorecard(run: SavedRun) -> None:
    for line in run.read(SCORECARD):
        console.write(line.decode())


def _print_scorecards(batch: Batch) -> None:
    """As a list, in which one that was refused has only its name and the reason."""
    for index, (name, run) in enumerate(batch.items()):
        console.write(",\n" if index else "[\n")
        if isinstance(run, SavedRun):
            _print_scorecard(run)
        else:
            console.write(json.dumps({"solution": {"name": name}, "refused": str(run)}))
    console.write("]\n")


def _first(run: SavedRun) -> str:
    marks = next(marks for marks in run.marks() if marks.failures)
    failure = marks.failures[0]
    picture = f"{marks.family} {marks.number}, station {failure.station}"
    return f"{failure.reason} ({picture}){where_it_failed(failure.traceback)}"


def tell_notes(marked: Sequence[BatchRow]) -> None:
    """Each note once, with whose it is unless it is everyone's."""
    for text in dict.fromkeys(text for entry in marked for text in entry.notes):
        whose = [entry.name for entry in marked if text in entry.notes]
        named = "" if len(whose) == len(marked) > 1 else f"{', '.join(whose)}: "
        console.note(named + text, "yellow")


def entry_of(name: str, run: SavedRun | Refusal) -> BatchRow:
    if isinstance(run, Refusal):
        return BatchRow(name, reason=str(run))
    overview = run.overview
    reason = cannot_sit(overview.notes) or (_first(run) if overview.failures else "")
    summary = overview.overall or summarise(run.marks())
    return BatchRow(name, run.folder, summary, reason, overview.notes)
