"""The files in a solution's folder, less those that are no part of a solution."""

import os
import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable
from fnmatch import translate
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from examiner.files import is_saved_run
from examiner.formats.coco.exam_file import EXAM_FILE

MOST_ENTRIES = 2000
"""Files and folders. A project's or a home folder is read only this far, the nearest first."""
MOST_BYTES = 500_000_000
"""Of a folder that is sent to a cluster without being declared."""
_NEVER = (".git", ".ssh", "__pycache__")
_BY_OWN_NAME = (".env", ".env.*", "*.env", "*.log")
"""Naming the folder that holds one is not enough."""
_UNLESS_NAMED = (
    *(".*", "*secret*", "node_modules", "*.ipynb", "*~"),
    *("nohup.out", "slurm-*.out", "readme.*", "notes.md", "notes.txt"),
)
_is_never, _needs_own_name, _needs_naming = (
    re.compile("|".join(map(translate, patterns)), re.IGNORECASE).match
    for patterns in (_NEVER, _BY_OWN_NAME, _UNLESS_NAMED)
)
_SMALL_BYTES = 1 << 18


class Found(NamedTuple):
    files: list[Path]
    is_whole: bool = True
    """False if there were too many to list."""


def files_under(top: Path, most: int | None = MOST_ENTRIES, *, named: bool = False) -> Found:
    """Links are followed, and keep the name that they have here."""
    files: list[Path] = []
    pending, seen, is_whole = deque([top]), 0, True
    while pending and (most is None or seen <= most):
        folder = pending.popleft()
        try:
            with os.scandir(folder) as listing:
                names = sorted(entry.name for entry in islice(listing, most and most + 1))
        except (PermissionError, FileNotFoundError):
            continue
        if folder != top and _is_apart(folder):
            continue
        if most and seen + len(names) > most:
            is_whole = False
            if folder != top:  # one of pictures, say, must not crowd out those that come after it
                seen += most // 100
                continue
        seen += len(names)
        for path in (folder / name for name in names):
            if not is_taken(path, top, named=named):
                continue
            if path.is_dir():
                pending.append(path)
            elif path.is_file():
                files.append(path)
    return Found(files, is_whole and not pending)


def is_taken(path: Path, home: Path, *, named: bool = False) -> bool:
    """Whether a file or folder counts without its own name. `named` if a folder above it is."""
    if _is_never(path.name) or _needs_own_name(path.name) or not os.access(path, os.R_OK):
        return False
    if _needs_naming(path.name) and not named:
        return False
    return not path.is_symlink() or _leads_well(path, home)


def files_named(path: Path, home: Path, most: int | None = MOST_ENTRIES) -> Found:
    """A file, or those of a folder, that FILES, an option or the source names."""
    if not os.access(path, os.R_OK) or _is_barred(path, home):
        return Found([])
    if not path.is_dir():
        return Found([path] * path.is_file())
    return files_under(path, most, named=not home.is_relative_to(path))


def _is_apart(folder: Path) -> bool:
    """A saved run, an exported exam or a virtual environment."""
    marks = ("run.json", "marks.jsonl", EXAM_FILE, "pyvenv.cfg", "conda-meta")
    held = {name for name in marks if os.path.lexists(folder / name)}
    return is_saved_run(held) or not held.isdisjoint(marks[2:])


def _is_barred(path: Path, home: Path) -> bool:
    """`home` is the solution's folder, which may itself stand anywhere."""
    real = path.resolve()
    places = (place for place in (real, *real.parents) if not home.is_relative_to(place))
    return bool(_is_never(path.name)) or any(_is_never(p.name) or _is_apart(p) for p in places)


def _leads_well(link: Path, home: Path) -> bool:
    """Neither to what is never taken, nor round in a circle."""
    real = link.resolve()
    is_circle = any(above.resolve().is_relative_to(real) for above in link.parents)
    return not (is_circle or _needs_own_name(real.name) or _is_barred(link, home))


class Private:
    """What is never one of a solution's files: the secret, the exam, the run and its rivals."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = {path.resolve() for path in paths}
        self._texts = []
        for path in self._paths:
            if path.suffix not in (".py", ".pyc") and _is_small(path):  # rivals may be alike
                words = path.read_bytes().removeprefix(BOM_UTF8).split()
                text = rb"\s+".join(map(re.escape, words))
                # A short secret turns up in any large file by chance, so only a copy counts.
                alone = rb"\A(?:" + BOM_UTF8 + rb")?\s*" + text + rb"\s*\Z"
                self._texts.append(re.compile(text if sum(map(len, words)) >= 16 else alone))

    def covers(self, file: Path, content: bytes | None = None) -> bool:
        """By its place, a link or its text. Without `content`, a large file is not read."""
        if not self._paths:
            return False
        real = file.resolve()
        if not self._paths.isdisjoint((real, *real.parents)):
            return True
        if content is None and self._texts and _is_small(file):
            content = file.read_bytes()
        return any(text.search(content) for text in self._texts if content)


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _SMALL_BYTES
