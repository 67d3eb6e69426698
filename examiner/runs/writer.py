"""Writing a run as the work goes, so that a crash at any moment loses only what was in hand."""

import shlex
import shutil
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock, Timeout

from examiner.errors import MachineError, Refusal
from examiner.exam.protocol import Exam
from examiner.files import DRAFT, replace_text
from examiner.plugins.solver import CannotRun, last_printed, where_it_failed
from examiner.runs import saved
from examiner.runs.saved import LINE_FILES, LOG, SCORECARD, SETTINGS, RunSettings, SavedRun, Timing
from examiner.scorecard import RULES, Failure
from examiner.scoring.evaluation import Evaluation, MarkedScene
from examiner.simulation.meshes import save_meshes

LOG_BYTES = 1_000_000
_FIRST_PICTURES = 6
_LOCK = "writer.lock"


class AlwaysFails(CannotRun):
    """A solution failed on all of its first pictures, so nothing of it is worth keeping."""


class Changed(Refusal):
    """A run cannot go on. It stops a whole batch, lest a refusal take the place of its marks."""


def require_todays_rules(run: SavedRun) -> None:
    """Marks by two sets of rules must not meet in one run, nor in one batch's table."""
    if (was := run.settings).rules != RULES:
        raise Changed(
            f"Cannot resume {run.folder}: it was begun under other rules of marking, by "
            f"glass-examiner {was.versions['glass-examiner']}. It is untouched. Finish it with "
            "that release, and this one will open it; or begin again, with a new --out."
        )


def is_leftover(path: Path) -> bool:
    """What a run leaves if it breaks off before its settings are saved."""
    return path.name in (_LOCK, SETTINGS + DRAFT)


def refuse_if_used(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(map(is_leftover, folder.iterdir()))):
        raise Refusal(
            f"{folder} already exists and is not an empty folder; nothing is ever overwritten. "
            "Give --out a new folder."
        )


@contextmanager
def writing(
    folder: Path, settings: RunSettings, exam: Exam, resumed: bool = False
) -> Iterator["RunWriter"]:
    """If the work breaks off, say how to go on, or clear away a run that holds nothing."""
    if not resumed:
        refuse_if_used(folder)
    folder.mkdir(parents=True, exist_ok=True)
    writer, lock = RunWriter(folder, settings), FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise MachineError(f"Another command is still writing the run in {folder}.") from None
    try:
        with ExitStack() as stack:
            stack.callback(lock.release)
            stack.callback(_unlink, folder / _LOCK)
            if resumed:
                writer.take_up()
            else:
                writer.save_settings()
            shutil.rmtree(folder / saved.EXAM_COPY, ignore_errors=True)
            save_meshes(exam.identity.meshes, folder / saved.EXAM_COPY)
            exam.copy_to(folder / saved.EXAM_COPY)
            for name in (*LINE_FILES, LOG):
                # Unbuffered: each line is with the operating system before the next is begun.
                writer.files[name] = stack.enter_context((folder / name).open("ab", buffering=0))
            yield writer
    except (Refusal, OSError, KeyboardInterrupt) as error:
        is_empty = isinstance(error, Refusal) and not (writer.done or resumed)
        if is_empty or isinstance(error, AlwaysFails):
            _unlink(*(folder / name for name in (*LINE_FILES, LOG, SETTINGS)))
            shutil.rmtree(folder / saved.EXAM_COPY, ignore_errors=True)
            with suppress(OSError):
                folder.rmdir()
        elif settings.request and (folder / SETTINGS).exists() and not isinstance(error, Changed):
            resume = f"examine run --resume {shlex.quote(str(folder))}"
            error.add_note(f"What was finished is saved. Go on with: {resume}")
        raise


def _unlink(*files: Path) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()


class RunWriter:
    """Saves and sums each arrangement as it comes. `writing` makes one."""

    def __init__(self, folder: Path, settings: RunSettings) -> None:
        self.folder, self.settings = folder, settings
        self.files: dict[str, BinaryIO] = {}
        self.done = 0
        """How many arrangements the folder holds."""
        self._evaluation = Evaluation(settings.exam, settings.contract, settings.coco)
        self._seconds, self._cpu_seconds, self._first_printed = array("d"), 0.0, ""
        self._failed: list[Failure] | None = [] if settings.request else None
        """A solution's failures, for as long as it has had nothing else."""

    def take_up(self) -> None:
        """Count what is sound as if it came now, so that a resumed run ends as an unbroken one."""
        for marked in SavedRun(self.folder, unfinished_ok=True).sound_start():
            self._count(marked)
        for name in LINE_FILES:
            with (self.folder / name).open("a+b") as file:
                file.seek(0)
                file.truncate(sum(map(len, islice(file, self.done))))

    def add(self, marked: MarkedScene) -> None:
        if marked.models:
            self._record_models(marked.models)
        for name, line in zip(LINE_FILES, marked.lines, strict=True):
            self._append(name, line + b"\n")
        if marked.printed and (room := LOG_BYTES - self.files[LOG].tell()) > 0:
            text = "--- {} {}\n{}\n".format(*marked.key, marked.printed.rstrip()).encode()
            self._append(LOG, text if len(text) < room else text[:room] + b"\n[log full]\n")
        self._first_printed = self._first_printed or marked.printed
        self._seconds.extend(marked.seconds)
        self._cpu_seconds += marked.cpu_seconds
        self._count(marked)

    def finish(self) -> SavedRun:
        """Write the scorecard, with the arrangements copied line by line, then call it complete."""
        notes, run = self.settings.notes, SavedRun(self.folder, unfinished_ok=True)
        overview = self._evaluation.overview(self.settings.solution, notes)
        with (self.folder / SCORECARD).open("wb") as out:
            out.write(overview.model_dump_json(indent=1).removesuffix("\n}").encode())
            for index, line in enumerate(run.read(saved.MARKS)):
                out.write(b",\n" + (b"" if index else saved.ARRANGEMENTS + b"\n") + line.rstrip())
            out.write(b"\n ]\n}\n")
        self.save_settings(
            complete=True,
            figure_notes=overview.notes[len(notes) :],
            timing=self._timing() if self._seconds else self.settings.timing,
            checksums={name: run.survey(name)[2] for name in (SCORECARD, *LINE_FILES)},
        )
        done = SavedRun(self.folder)
        # Or it would be checked and parsed again at once.
        done.overview = overview.model_copy(update={"exam": done.settings.exam})
        return done

    def save_settings(self, **changes: Any) -> None:
        self.settings = self.settings.model_copy(update=changes)
        replace_text(self.folder / SETTINGS, self.settings.model_dump_json(indent=1) + "\n")

    def _count(self, marked: MarkedScene) -> None:
        self._evaluation.add(marked)
        self.done += 1
        # Whether a solution cannot sit the exam is for `run_solution` to say.
        if self._failed is None or not all(f and f.cause != "cannot_sit" for f in marked.failures):
            self._failed = None
            return
        self._failed += filter(None, marked.failures)
        if len(self._failed) >= _FIRST_PICTURES and self.done < self.settings.exam.count:
            first = self._failed[0]
            raise AlwaysFails(
                f"{self.settings.solution.name} failed on every one of its first "
                f"{len(self._failed)} pictures, and was stopped. {first.reason}"
                f"{where_it_failed(first.traceback)}{last_printed(self._first_printed)}",
                first,
            )

    def _record_models(self, models: dict[str, str]) -> None:
        """Only a loaded solution knows them. One scorecard must not hold two revisions' answers."""
        solution = self.settings.solution
        if not solution.models:
            self.save_settings(solution=solution.model_copy(update={"models": models}))
        elif solution.models != models:
            raise Changed(
                f"Cannot go on with {self.folder}: its pretrained models were {solution.models}, "
                f"and are now {models}. Put those back, or remove the run and begin it again."
            )

    def _timing(self) -> Timing:
        median_s, p95_s = np.percentile(self._seconds, [50, 95]).tolist()
        count, cpu_seconds = len(self._seconds), self._cpu_seconds
        return Timing(pictures=count, cpu_seconds=cpu_seconds, median_s=median_s, p95_s=p95_s)

    def _append(self, name: str, data: bytes) -> None:
        while data:  # a filling disk takes part of a write before it refuses
            data = data[self.files[name].write(data) :]
