"""A saved run: a folder that grows by a line an arrangement, and reading it again."""

import json
import shlex
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import Field, PlainSerializer, PlainValidator, ValidationError

from examiner import migrate
from examiner.answers import Answers
from examiner.errors import Note, Refusal
from examiner.exam.protocol import Exam
from examiner.files import read_versioned
from examiner.identity import ExamIdentity
from examiner.options import AnyPath
from examiner.scene import Key
from examiner.scorecard import FORMAT, RULES, ArrangementMarks, Overview, Record, SolutionIdentity
from examiner.scoring.contract import Contract
from examiner.scoring.evaluation import Evaluation, MarkedScene
from examiner.scoring.summary import Entry
from examiner.settings import read_json
from examiner.simulation.meshes import load_meshes

SETTINGS, SCORECARD, LOG = "run.json", "scorecard.json", "solution.log"
REPORTS, MARKS, FLOOR, LABELS = LINE_FILES = tuple(
    f"{name}.jsonl" for name in ("reports", "marks", "floor", "labels")
)
EXAM_COPY = "exam"
"""The subfolder for a user's meshes and outside pictures. Ours are drawn again from the marks."""
ARRANGEMENTS = b' "arrangements": ['
"""The line of scorecard.json that ends its overview."""
PIECE_BYTES = 256 << 20
"""The most that is held of a file at once: a line, or the scorecard's overview."""

Line = TypeVar("Line", "Answers", "ArrangementMarks", "SavedLabels")


def _note_in(value: Any) -> Note:
    if isinstance(value, str):
        return value if isinstance(value, Note) else Note(value)
    return Note(**value)


def _note_out(text: str) -> dict[str, str]:
    note = _note_in(text)
    return {"fact": note.removesuffix(note.advice).rstrip(), **vars(note)}


SavedNote = Annotated[str, PlainValidator(_note_in), PlainSerializer(_note_out)]


class Damaged(Refusal):
    """A saved run's files are not as they were written."""


class Timing(Record):
    """The solution's own time, less loading, over the pictures since it was last resumed."""

    pictures: int
    cpu_seconds: float
    median_s: float | None = None
    """Of a picture's time on the clock."""
    p95_s: float | None = None


class RunSettings(Record):
    """What run.json holds."""

    format: int = FORMAT
    rules: int = RULES
    complete: bool = False
    solution: SolutionIdentity
    exam: ExamIdentity
    contract: Contract
    versions: dict[str, str]
    coco: bool = True
    locate: bool = True
    notes: tuple[SavedNote, ...] = ()
    """What was known before the marking, and so holds under any contract."""
    figure_notes: tuple[SavedNote, ...] = ()
    data_hashes: dict[str, str] = Field(default_factory=dict)
    """Of the solution's files. Resuming needs them unchanged."""
    request: dict[str, Any] | None = None
    """What `examine run` was asked, so that it can be resumed. None for other runs."""
    timing: Timing | None = None
    checksums: dict[str, int] = Field(default_factory=dict)
    """Of a complete run's files."""


class SavedLabel(NamedTuple):
    mask: str
    ignored: bool


class SavedLabels(Record):
    """A line of labels.jsonl."""

    family: str
    number: int
    pictures: tuple[tuple[SavedLabel, ...], ...]
    """For each station, the true masks that COCO's figures are worked out against."""
    recipe: dict[str, Any] | None = None
    """The seed and the other objects, so that it can be drawn again without the secret."""


class SavedRun:
    """A run's folder. Each file is checked before it is used: see `Damaged`."""

    def __init__(self, folder: AnyPath, *, unfinished_ok: bool = False) -> None:
        """A run that is not complete is refused, so that it is never shown as one."""
        self.folder = Path(folder)
        if self.folder.name in (SETTINGS, SCORECARD) and self.folder.is_file():
            self.folder = self.folder.parent
        path = self.folder / SETTINGS
        if not path.is_file():
            inside = sorted(str(found.parent) for found in self.folder.glob(f"*/{SETTINGS}"))
            hint = f"Name one of the runs in it: {', '.join(inside[:5])}" if inside else ""
            raise Damaged(
                f"{folder} is not a saved run: it has no {SETTINGS}. "
                + (hint or "Give the folder that `examine run` or `examine grade` named.")
            )
        try:
            read_json(path, PIECE_BYTES)
        except Refusal as refusal:
            raise Damaged(str(refusal)) from None
        data = read_versioned(path, FORMAT)  # a later release's is refused, and is not damaged
        with self.parsing(SETTINGS):
            self.settings = RunSettings.model_validate(migrate.run_settings(data))
        self._sound: set[str] = set()
        try:
            load_meshes(self.settings.exam.meshes, self.folder / EXAM_COPY)
        except Refusal as refusal:
            if self.settings.complete:  # or it may have broken off before they were saved
                raise Damaged(str(refusal)) from None
        if not (self.settings.complete or unfinished_ok):
            step = f"Finish it with: examine run --resume {shlex.quote(str(self.folder))}"
            raise Refusal(
                f"The run in {self.folder} is unfinished, so it has no scorecard. "
                + (step if self.settings.request else "Mark it again, into a new folder.")
            )

    @cached_property
    def overview(self) -> Overview:
        """The scorecard without its arrangements, of which there may be millions."""
        settings, head = self.settings, bytearray()
        for line in takewhile(lambda line: line.rstrip() != ARRANGEMENTS, self.read(SCORECARD)):
            head += line
            if len(head) > PIECE_BYTES:
                raise self._too_long(SCORECARD)
        with self.parsing(SCORECARD):
            data = json.loads(head.rstrip()[:-1] + b"}")  # in place of the comma
            overview = Overview.model_validate(migrate.scorecard(data, vars(settings)))
        if (overview.exam, overview.contract) != (settings.exam, settings.contract):
            raise self._damaged(f"{SETTINGS} and {SCORECARD} differ in their exam or contract")
        typed = {note: note for note in (*settings.notes, *settings.figure_notes)}
        notes = tuple(typed.get(text) or Note(text) for text in overview.notes)
        return overview.model_copy(update={"notes": notes, "exam": settings.exam})

    def marks(self) -> Iterator[ArrangementMarks]:
        return self._records(ArrangementMarks, MARKS)

    def floor_marks(self) -> Iterator[ArrangementMarks]:
        return self._records(ArrangementMarks, FLOOR)

    def answers(self) -> Iterator[Answers]:
        return self._records(Answers, REPORTS)

    def labels(self) -> Iterator[SavedLabels]:
        return self._records(SavedLabels, LABELS)

    def sound_start(self) -> Iterator[MarkedScene]:
        """Of an unfinished run, the arrangements before the first line that is lost or torn."""
        lines = zip(self.answers(), self.marks(), self.floor_marks(), self.labels(), strict=False)
        with suppress(Damaged):
            for answers, marks, floor, labels in lines:
                true, contract = labels.pictures, self.settings.contract
                yield MarkedScene.of(marks, Entry.of(floor), answers.pictures, true, contract)

    def excerpt(self, key: Key) -> tuple[Overview, ArrangementMarks]:
        """One arrangement as a scorecard. COCO's figures need a whole family, and are left out."""
        was = self.overview
        marks, floor = (
            next(each for each in lines if each.key == key)
            for lines in (self.marks(), self.floor_marks())
        )
        evaluation = Evaluation(was.exam.of_one(key), was.contract, coco=False)
        evaluation.add(MarkedScene.of(marks, Entry.of(floor), (), (), was.contract))
        kept = {name: getattr(was, name) for name in ("format", "rules", "versions", "notes")}
        return evaluation.overview(was.solution).model_copy(update=kept), marks

    def check(self) -> "SavedRun":
        """Find now whatever damage to its files would be found later."""
        for name in (SCORECARD, *LINE_FILES):
            self.read(name)
        _ = self.overview
        return self

    def read(self, name: str) -> Iterator[bytes]:
        """A file's lines. In a complete run they are all checked first."""
        if self.settings.complete and name not in self._sound:
            count, last, checksum = self.survey(name)
            if name != SCORECARD and count != (due := self.settings.exam.count):
                raise self._damaged(f"{name} has {count} lines for {due} arrangements")
            if not last.rstrip().endswith(b"}"):
                raise self._damaged(f"{name} is cut short")
            if checksum != self.settings.checksums.get(name, checksum):
                raise self._damaged(f"{name} has changed since it was saved")
            self._sound.add(name)
        return self._lines(name)

    def survey(self, name: str) -> tuple[int, bytes, int]:
        """A file's count of lines, last line and checksum. git may change the ends of lines."""
        count, line, checksum = 0, b"", 0
        for line in self._lines(name):
            count, checksum = count + 1, zlib.crc32(line.rstrip(), checksum)
        return count, line, checksum

    def _lines(self, name: str) -> Iterator[bytes]:
        if not (self.folder / name).is_file():
            raise self._damaged(f"{name} is missing")
        with (self.folder / name).open("rb", buffering=1 << 18) as file:
            while line := file.readline(PIECE_BYTES):
                if len(line) == PIECE_BYTES:
                    raise self._too_long(name)
                yield line

    def _records(self, model: type[Line], name: str) -> Iterator[Line]:
        lines = zip(self.settings.exam.each_key(), self.read(name), strict=False)
        for number, (key, line) in enumerate(lines, 1):
            where = f"line {number} of {name}"
            if not (self.settings.complete or line.endswith(b"\n")):
                raise self._damaged(f"{where} is cut short")
            with self.parsing(where):
                parsed = model.model_validate_json(migrate.run_line(line, *key))
            if (parsed.family, parsed.number) != key:
                raise self._damaged(f"{where} is not of {key.family} {key.number}")
            yield parsed

    @contextmanager
    def parsing(self, where: str) -> Iterator[None]:
        """What cannot be made sense of in here is damage."""
        try:
            yield
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            why = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise self._damaged(f"{where} cannot be read ({why})") from None

    def _too_long(self, name: str) -> Damaged:
        return self._damaged(f"{name} holds a record past the limit of {PIECE_BYTES >> 20} MiB")

    def _damaged(self, how: str) -> Damaged:
        return Damaged(f"The run in {self.folder} is damaged: {how}. Restore it, or run it again.")


def exam_of(run: SavedRun) -> Exam:
    """A run's exam, made again from the run alone: no secret or layout file is needed."""
    from examiner.exam.exported import saved_exam
    from examiner.simulation.given import from_recipe

    lines = zip(run.marks(), run.labels(), strict=True) if run.settings.exam.cell else ()
    layouts = {
        marks.key: from_recipe((g.truth for g in marks.glasses), labels.recipe, str(run.folder))
        for marks, labels in lines
    }
    try:
        return saved_exam(run.settings.exam, layouts, run.folder / EXAM_COPY)
    except Refusal as refusal:
        raise Damaged(str(refusal)) from None
