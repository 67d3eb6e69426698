"""A folder of weights: what a solution wrote, and training.json to say what it learnt from."""

import math
from pathlib import Path
from typing import Any

from examiner.errors import Note
from examiner.exam.example import picture_hash
from examiner.exam.protocol import Exam
from examiner.exam.rendered import LAYOUT_FAMILY
from examiner.files import files_in, hash_files, read_versioned
from examiner.identity import Span, StoredCell
from examiner.plugins.files import is_plain
from examiner.scorecard import Record
from examiner.scoring.contract import Extent
from examiner.settings import SETTINGS_BYTES, checked, read_bytes
from examiner.simulation.cell import Cell

FORMAT = 2
RECORD = "training.json"
_MOST_DRAWN, _MOST_TRACED = 200, 10
"""Of a drawn exam, so many arrangements are drawn once more to be compared by content."""


class Training(Record):
    """The content of training.json."""

    format: int = FORMAT
    solution: str
    cell: StoredCell | None
    """The first condition's. None for pictures from a folder."""
    arrangements: tuple[Span, ...]
    conditions: tuple[str, ...] = ()
    variations: tuple[str, ...] = ()
    """How the solution varied that cell from one arrangement to the next, in its own words."""
    content: str | None = None
    """The fingerprint of a folder's pictures, or of layouts given by hand."""
    extent: Extent
    options: dict[str, Any]
    cpu_seconds: float | None = None
    """None if the training was resumed, as the earlier part's time is not known."""
    pictures: tuple[str, ...] = ()
    """The `picture_hash` of each that it was given."""


def read_training(weights: Path) -> Training | None:
    """From their folder, or from beside one of its files."""
    folder = weights.parent if is_plain(weights) else weights
    if not is_plain(path := folder / RECORD):
        return None
    read_bytes(path, SETTINGS_BYTES)  # a hand-in's own, so it is held to the lower limit
    return checked(Training, read_versioned(path, FORMAT), str(path))


def hash_weights(path: Path) -> str:
    return hash_files(file for file in files_in(path) if file.name != RECORD and is_plain(file))


def weights_notes(weights: Path | None, exam: Exam) -> list[Note]:
    """Whether the weights have seen this exam, or nothing like it."""
    if not (training := weights and read_training(weights)):
        return []
    sat = exam.exported_from or exam.identity
    if training.content is not None and training.content in (sat.content, exam.identity.content):
        return [_warning("fitted on this very exam, so its score flatters them")]
    if count := _pictures_learnt(training, exam):
        learnt = f"these very pictures ({count:,} or more)"
        return [_warning(f"trained on {learnt}, so the score flatters them")]
    if not (training.cell and sat.cell):  # as it should be, so it does not bear on a rank
        learnt = "drawn" if training.cell else "imported"
        return [Note(f"The weights were trained on {learnt} pictures.", "weights")]
    if not _same_geometry(training.cell, sat.cell):
        return [_warning("trained on another cell than this exam's")]
    notes = []
    if (sat.condition or "exact") not in training.conditions and training.cell != sat.cell:
        under = f"the condition {sat.condition}" if sat.condition else "this exam's sensor"
        notes.append(Note(f"The weights were not trained under {under}.", "weights"))
    overlaps = (_overlap(a, b) for a in training.arrangements for b in sat.arrangements)
    if sat.secret is None and any(overlaps):
        notes.append(_warning("trained on arrangements that are in this exam"))
    return notes


def _warning(how: str) -> Note:
    return Note(f"Warning: the weights were {how}.", "warning")


def _overlap(a: Span, b: Span) -> bool:
    return a.family == b.family != LAYOUT_FAMILY and (a.first in b.numbers or b.first in a.numbers)


def _pictures_learnt(training: Training, exam: Exam) -> int:
    """How many of the exam's pictures it was given. Between two drawn exams, the numbers tell."""
    learnt, cell, keys = set(training.pictures), exam.identity.cell, exam.identity.keys()
    if cell:
        learnt = {each for each in learnt if each.startswith("{}x{}-".format(*cell.shape))}
        keys = [key for key in keys if key.family == LAYOUT_FAMILY or not training.cell]
        most = _MOST_TRACED if cell.uses("look") else _MOST_DRAWN
        keys = keys[:: math.ceil(len(keys) / most) or 1]
    views = (view for key in keys if learnt for view in exam.scene(key).views)
    return sum(picture_hash(view.observed.grey_picture()) in learnt for view in views)


def _same_geometry(trained: Cell, sat: Cell) -> bool:
    """Only the first condition's cell is recorded, and one such as `room` brings its own camera."""
    same_rig = (trained.camera, trained.stations) == (sat.camera, sat.stations)
    one_is_room = trained.sensor.lays_table != sat.sensor.lays_table
    return (trained.zone, trained.kinds) == (sat.zone, sat.kinds) and (same_rig or one_is_room)
