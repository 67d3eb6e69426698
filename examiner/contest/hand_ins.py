"""The folder of hand-ins: who has entered, and what each has handed in."""

import errno
import hashlib
import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

from examiner.display.text import printable
from examiner.errors import Refusal, plain_text
from examiner.formats.archive import Member, is_litter, members_of
from examiner.formats.names import PictureRef
from examiner.formats.submission import read_submission
from examiner.identity import fingerprint
from examiner.plugins.catalogue import Listing
from examiner.plugins.sources import declared

SOLUTION = "solution.py"
_ENDING = re.compile(r"(\.tar|\.json)?\.[^.]+$", re.IGNORECASE)
_MOST_DEPTH, _MOST_SOURCE_BYTES = 30, 2 << 20
_BAD_NAME = (
    *(errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ),
    *(errno.EEXIST, errno.ENOTDIR, errno.EISDIR),
)
"""What an archive's own names can bring about. Any other error is the machine's."""


class HandIn(NamedTuple):
    name: str
    paths: tuple[Path, ...]
    """More than one if several go by this name."""

    def digest(self) -> str:
        """Of its files and their names. Packing the same files again changes nothing."""
        try:
            with members_of(self._path(), pickles=True) as members:
                files = _by_inner_path(members).items()
                return fingerprint([(p, hashlib.sha256(m.read()).hexdigest()) for p, m in files])
        except (Refusal, PermissionError) as error:
            return fingerprint(str(error))

    def keep(self, folder: Path, refs: Sequence[PictureRef]) -> tuple[Path, bool]:
        """Copy it into a new folder. Returns what is to be marked there, and whether it is code."""
        path = self._path()
        folder.mkdir()
        try:
            with members_of(path, pickles=True) as members:
                files = _by_inner_path(members)
                code = [name for name in files if name.endswith(".py")]
                if code and _holds_masks(path, refs):
                    raise Refusal(
                        f"It could be either code ({code[0]}) or masks. Hand in only one of them."
                    )
                if code:
                    entry = _entry_among(code)
                    _unpack(files, folder)
                    _require_readable(folder / entry, [files[name] for name in code])
                    return folder / entry, True
                if files and all(name.endswith(".ipynb") for name in files):
                    raise Refusal(f"A notebook is not run. Save its code as {SOLUTION}.")
                copy = folder / plain_text(path.name)
                if not path.is_dir():
                    return Path(shutil.copyfile(path, copy)), False
                copy.mkdir()  # its folders stay as they are, since they can name pictures
                _unpack({each.name: each for each in members}, copy)
                return copy, False
        except PermissionError as error:
            if not Path(error.filename or folder).is_relative_to(path):
                raise
            raise Refusal("One of its files may not be read. Check its permissions.") from None

    def _path(self) -> Path:
        if len(self.paths) > 1:
            shown = " and ".join(path.name + "/" * path.is_dir() for path in self.paths)
            raise Refusal(f"Several hand-ins go by this name: {shown}. Leave only one.")
        if self.paths[0].is_symlink():
            raise Refusal("It is a link, and those are never followed. Hand in a copy.")
        return self.paths[0]


def hand_ins_in(folder: Path) -> list[HandIn]:
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Give the folder that holds the hand-ins.")
    groups: defaultdict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.absolute().iterdir()):
        if not (is_litter(path.name) or path.name == "__pycache__"):
            groups[same_name(_name_of(path))].append(path)
    if not groups:
        raise Refusal(f"{folder} is empty. Put a file or a folder in it for each entrant.")
    return [HandIn(_name_of(paths[0]), tuple(paths)) for _, paths in sorted(groups.items())]


def same_name(name: str) -> str:
    """What names have in common if some file system would take them for one."""
    return normalize("NFC", name.casefold())


def _name_of(path: Path) -> str:
    bare = path.name if path.is_dir() else _ENDING.sub("", path.name)
    return printable(normalize("NFC", bare.strip() or path.name))


def _by_inner_path(members: Sequence[Member]) -> dict[str, Member]:
    """By their paths below the deepest folder that holds them all."""
    members = [each for each in members if "__pycache__" not in each.path.split("/")]
    paths = [normalize("NFC", plain_text(each.path)).split("/") for each in members]
    top = 0
    while paths and all(len(path) > top + 1 and path[top] == paths[0][top] for path in paths):
        top += 1
    files = {"/".join(path[top:]): each for path, each in zip(paths, members, strict=True)}
    if len(files) < len(members):
        raise Refusal("It holds two files of one name. Pack the folder again.")
    return dict(sorted(files.items()))


def _holds_masks(path: Path, refs: Sequence[PictureRef]) -> bool:
    with suppress(Refusal):
        answers = read_submission(path, refs).answers.values()
        return any(picture.reports for each in answers for picture in each.pictures)
    return False


def _entry_among(code: Sequence[str]) -> str:
    named = [name for name in code if PurePosixPath(name).name == SOLUTION]
    least = min((name.count("/") for name in named), default=0)
    chosen = [name for name in named if name.count("/") == least] or code
    if len(chosen) > 1:
        raise Refusal(
            f"It has several Python files, such as {chosen[0]} and {chosen[1]}. "
            f"Call the one to run {SOLUTION}, and no other."
        )
    return chosen[0]


def _unpack(files: dict[str, Member], folder: Path) -> None:
    """`members_of` has refused links, paths that lead out, and whatever is past its limits."""
    for name, member in files.items():
        if name.count("/") > _MOST_DEPTH:
            raise Refusal(f"It has folders more than {_MOST_DEPTH} deep. Pack only what is needed.")
        content, path = member.read(), folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno not in _BAD_NAME:
                raise
            raise Refusal(f"No file can be called {name[:80]} here. Rename it.") from None


def _require_readable(entry: Path, code: Sequence[Member]) -> None:
    """Outside the sandbox, its source is parsed and what its FILES names is hashed."""
    for member in (each for each in code if each.size > _MOST_SOURCE_BYTES):
        raise Refusal(
            f"{member.name} is past the limit of {_MOST_SOURCE_BYTES >> 20} MiB for one Python "
            "file. Keep its data in a file of its own."
        )
    try:
        listed = declared(entry).get("FILES")
        Listing.read(entry).missing()
    except (ValueError, RecursionError, MemoryError):
        raise Refusal("Its constants, such as NEEDS or FILES, cannot be read.") from None
    for each in listed if isinstance(listed, list | tuple) else [listed]:
        if isinstance(each, str) and ((path := PureWindowsPath(each)).anchor or ".." in path.parts):
            raise Refusal("Its FILES names a path outside its own folder. Take that out.")
