"""What a contest writes for everyone together: the table and the leaderboard."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from examiner.contest.folder import PAGE, Attempt, MarksFolder, Terms, file_name
from examiner.contest.hand_ins import same_name
from examiner.display.page import page_templates
from examiner.display.scorecard import BatchRow, batch_rows
from examiner.display.text import csv_text
from examiner.errors import Refusal
from examiner.files import hash_files, replace_text
from examiner.ranking import Estimate
from examiner.ranking.bootstrap import LEVEL
from examiner.ranking.rank import shared_ranks
from examiner.runs.compare import TABLE, entrants_of
from examiner.runs.saved import SavedRun
from examiner.scoring.coco import coco_figures, coco_picture
from examiner.settings import SETTINGS_BYTES, read_bytes

LEADERBOARD, FEEDBACK = "leaderboard.html", "feedback"
_WRITTEN, EDITED = "written.txt", "edited"
"""In the private folder: the hashes of the last results, and those that were edited since."""


class Placing(NamedTuple):
    """An entrant's line in the table. One who was refused or has withdrawn has no rank or score."""

    row: BatchRow
    attempt: Attempt
    rank: int | None = None
    score: Estimate | None = None
    withdrawn: bool = False


def placings_of(marks: MarksFolder, attempts: Mapping[str, Attempt]) -> list[Placing]:
    """From each entrant's latest attempt, by name. The best first, and the withdrawn last."""
    runs = {name: run for name, attempt in attempts.items() if (run := attempt.run())}
    entrants = dict(zip(runs, entrants_of([*runs.values()]), strict=True))
    placings = []
    for name, rank, score in shared_ranks(entrants):
        attempt, folder = attempts[name], runs[name].folder.relative_to(marks.folder)
        row = BatchRow(name, folder, runs[name].overview.overall, attempt.reason, attempt.notes)
        placings.append(Placing(row, attempt, rank, score))
    refused = {name: attempt for name, attempt in attempts.items() if name not in runs}
    placings += [Placing(BatchRow(name, reason=one.reason), one) for name, one in refused.items()]
    present = {attempt.folder.parent for attempt in attempts.values()}
    gone = (each for each in marks.last_finished() if each.folder.parent not in present)
    return placings + [Placing(BatchRow(each.name), each, withdrawn=True) for each in gone]


def whole_exam_ap(run: SavedRun) -> float | None:
    """COCO's mask AP over every picture. A scorecard has it only for each family."""
    pictures = (
        coco_picture(answer, true, run.settings.contract)
        for answers, labels in zip(run.answers(), run.labels(), strict=True)
        for answer, true in zip(answers.pictures, labels.pictures, strict=True)
    )
    return coco_figures(pictures).ap


def write_results(marks: MarksFolder, terms: Terms, placings: Sequence[Placing]) -> bool:
    """Returns whether it first had to move edited results to EDITED."""
    entered = [each for each in placings if not each.withdrawn]
    template = page_templates().get_template(LEADERBOARD)
    board = template.render(placings=entered, exam=terms.exam, contract=terms.contract, level=LEVEL)
    table = "\ufeff" + csv_text(_table(placings))  # the mark tells Excel that it is UTF-8
    texts = {marks.folder / LEADERBOARD: board, marks.folder / TABLE: table}
    (feedback := marks.folder / FEEDBACK).mkdir(exist_ok=True)
    for row, attempt, *_ in entered:
        text = (attempt.folder / PAGE).read_text(encoding="utf-8")
        texts[feedback / f"{file_name(row.name)}.html"] = text
    everyone = {same_name(file_name(each.row.name)) for each in placings}
    pages = [page for page in feedback.glob("*.html") if same_name(page.stem) in everyone]
    edited = _set_aside({*texts, *pages}, marks.private)
    for gone in set(pages) - texts.keys():
        gone.unlink(missing_ok=True)
    for file, text in texts.items():
        replace_text(file, text)
    replace_text(marks.private / _WRITTEN, "\n".join(hash_files([file]) for file in texts))
    return edited


def _set_aside(files: Iterable[Path], private: Path) -> bool:
    """Move each file that is not as we last wrote it. Returns whether there was any."""
    written, moved = b"", False
    with suppress(Refusal):
        written = read_bytes(private / _WRITTEN, SETTINGS_BYTES)
    for file in filter(Path.is_file, files):
        if (digest := hash_files([file])).encode() not in written:
            (private / EDITED).mkdir(exist_ok=True)
            file.replace(private / EDITED / f"{file.stem}-{digest[:8]}{file.suffix}")
            moved = True
    return moved


def _table(placings: Sequence[Placing]) -> list[Sequence[object]]:
    """A batch's columns, after those that a teacher wants first."""
    header, *lines = batch_rows([each.row for each in placings])
    records = []
    for (row, attempt, rank, score, withdrawn), line in zip(placings, lines, strict=True):
        own: dict[object, object] = {
            "name": row.name,
            "status": "withdrawn" if withdrawn else row.status,
            "rank": rank,
            "score": row.summary and row.summary.score,
            "score_low": score and score.low,
            "score_high": score and score.high,
            "ap": None if withdrawn else attempt.ap,
            "attempt": attempt.number,
        }
        records.append(own | dict(zip(header, line, strict=True)) | own)
    return [list(records[0]), *(list(each.values()) for each in records)]
