"""Writing a run as the work goes, so that a crash at any moment loses only what was in hand."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from examiner.errors import Refusal
from examiner.files import replace_text
from examiner.runs.saved import (
    EXAM_COPY,
    LINE_FILES,
    LOG,
    MARKS,
    SCORECARD,
    SETTINGS,
    RunSettings,
)
from examiner.scorecard import Overview

LOG_BYTES = 1_000_000
_LOCK = "writer.lock"


def refuse_if_used(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(
            f"{folder} already exists and is not an empty folder; nothing is ever overwritten. "
            "Give --out a new folder."
        )


class RunWriter:
    """Use `start` or `resume`, then `with`."""

    def __init__(self, folder: Path, settings: RunSettings) -> None:
        self.folder, self.settings = folder, settings
        self.done = 0
        """How many arrangements the folder holds."""

    @classmethod
    def start(cls, folder: Path, settings: RunSettings) -> "RunWriter":
        refuse_if_used(folder)
        folder.mkdir(parents=True, exist_ok=True)
        writer = cls(folder, settings)
        writer._lock()
        writer.save_settings()
        return writer

    @classmethod
    def resume(cls, folder: Path, settings: RunSettings) -> "RunWriter":
        writer = cls(folder, settings)
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid, born = json.loads((folder / _LOCK).read_bytes())
            other = psutil.Process(pid)
            if other.create_time() == born and other.status() != psutil.STATUS_ZOMBIE:
                raise BlockingIOError(0, f"process {pid} is still writing this run", str(folder))
        (folder / _LOCK).unlink(missing_ok=True)
        writer._lock()
        writer._drop_torn_lines()
        return writer

    def __enter__(self) -> "RunWriter":
        # Unbuffered: each line is with the operating system before the next is begun.
        self._files = {n: (self.folder / n).open("ab", buffering=0) for n in (*LINE_FILES, LOG)}
        return self

    def __exit__(self, *error: object) -> None:
        for file in self._files.values():
            file.close()
        (self.folder / _LOCK).unlink(missing_ok=True)

    def add(self, lines: Mapping[str, str], printed: str) -> None:
        """One arrangement: a line for each of the line files, and what the solution printed."""
        for name in LINE_FILES:
            self._append(name, lines[name].encode() + b"\n")
        self.done += 1
        if printed and (room := LOG_BYTES - self._files[LOG].tell()) > 0:
            text = printed.encode()
            self._append(LOG, text if len(text) < room else text[:room] + b"\n[log full]\n")

    def finish(self, overview: Overview) -> None:
        """Write the scorecard, with the arrangements copied line by line, then call it complete."""
        with (self.folder / SCORECARD).open("wb") as out, (self.folder / MARKS).open("rb") as marks:
            out.write(overview.model_dump_json(indent=1).removesuffix("\n}").encode())
            for index, line in enumerate(marks):
                out.write((b",\n" if index else b',\n "arrangements": [\n') + line.rstrip())
            out.write(b"\n ]\n}\n")
        self.settings = self.settings.model_copy(update={"complete": True})
        self.save_settings()

    def discard(self) -> None:
        """Remove what was written, which leaves the name free for another try."""
        for name in (*LINE_FILES, LOG, SETTINGS):
            (self.folder / name).unlink(missing_ok=True)
        shutil.rmtree(self.folder / EXAM_COPY, ignore_errors=True)
        with suppress(OSError):
            self.folder.rmdir()

    def save_settings(self) -> None:
        replace_text(self.folder / SETTINGS, self.settings.model_dump_json(indent=1) + "\n")

    def _append(self, name: str, data: bytes) -> None:
        while data:  # a filling disk takes part of a write before it refuses
            data = data[self._files[name].write(data) :]

    def _lock(self) -> None:
        me = psutil.Process()
        with (self.folder / _LOCK).open("x") as file:
            json.dump([me.pid, me.create_time()], file)

    def _drop_torn_lines(self) -> None:
        """Cut every line file back to the arrangements that all of them hold whole."""
        paths = [self.folder / name for name in LINE_FILES]
        counts = []
        for path in paths:
            path.touch()
            with path.open("rb") as file:
                counts.append(sum(line.endswith(b"\n") for line in file))
        self.done = min(counts)
        for path in paths:
            with path.open("r+b") as file:
                file.truncate(sum(map(len, islice(file, self.done))))
