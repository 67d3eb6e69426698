"""A hand-in as a list of files, whether it is one file, a folder or a zip.

Nothing is unpacked to disk, and every limit is checked before the first file is read.
"""

import gzip
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from examiner.errors import Refusal

MAX_FILE_BYTES = 256 * 2**20
"""Of any one file, packed or unpacked."""
MAX_TOTAL_BYTES = 2 * 2**30
MAX_FILES = 200_000
GZIP_START = b"\x1f\x8b"
PICKLE = (
    "Pickles are never opened, since opening one runs its code. "
    "Save the masks as COCO results, PNG or plain .npy, and leave the pickle out."
)
_SMALLER = "Hand in only the masks, coded compactly (compressed runs, or PNG)."


class Member(NamedTuple):
    path: str
    """With forward slashes, from the hand-in's own name down."""
    size: int
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        """What messages call it: its path within the hand-in."""
        return self.path.partition("/")[2] or self.path

    @property
    def ending(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


@contextmanager
def members_of(path: Path) -> Iterator[list[Member]]:
    """The files, by name. Those that operating systems and editors leave behind are left out."""
    if path.is_dir():
        yield _within_limits(_in_folder(path))
        return
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("It is neither a plain file nor a folder. Save the masks to a file first.")
    if status.st_size > MAX_FILE_BYTES:
        raise _too_big(path.name, status.st_size)
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            yield _within_limits([Member(path.name, status.st_size, path.read_bytes)])
            return
        with _unzipping():
            archive = zipfile.ZipFile(file)
        yield _within_limits(_in_zip(archive, path.name))


def unpacked(data: bytes) -> bytes:
    """What a gzip holds, or the data itself."""
    if not data.startswith(GZIP_START):
        return data
    try:
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(f"The gzip is damaged ({error}). Pack it again.") from None
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(f"It unpacks past the limit of {MAX_FILE_BYTES >> 20} MiB. {_SMALLER}")
    return data


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _in_folder(top: Path) -> Iterator[Member]:
    pending = [(top, top.resolve().name)]
    while pending:
        folder, name = pending.pop()
        for path in (path for path in folder.iterdir() if not _is_litter(path.name)):
            status, inner = path.lstat(), f"{name}/{path.name}"
            if stat.S_ISDIR(status.st_mode):
                pending.append((path, inner))
            elif stat.S_ISREG(status.st_mode):
                yield Member(inner, status.st_size, path.read_bytes)
            else:
                raise _link(inner)


def _in_zip(archive: zipfile.ZipFile, top: str) -> Iterator[Member]:
    for entry in archive.infolist():
        path = PureWindowsPath(entry.filename)  # which takes either slash for a separator
        if path.anchor or ".." in path.parts:
            raise Refusal(f"The path {entry.filename} leads out of the zip. Zip the folder again.")
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise _link(entry.filename)
        if entry.filename.endswith(("/", "\\")) or any(map(_is_litter, path.parts)):
            continue
        # Only for these two does Python stop unpacking at the size that it is asked for.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refusal(f"{entry.filename} is packed by an unusual method. Zip it with deflate.")
        yield Member(f"{top}/{path.as_posix()}", entry.file_size, partial(_unzip, archive, entry))


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & 1:
        raise Refusal("It is encrypted. Zip it again without a password.")
    with _unzipping(), archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # one more, to reach the end and its checksum


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile raises errors of many kinds
        raise Refusal(f"The zip is damaged ({error}). Zip the folder again.") from None


def _within_limits(found: Iterable[Member]) -> list[Member]:
    members, total = [], 0
    for member in found:
        members.append(member)
        total += member.size
        if member.ending in (".pkl", ".pickle"):
            raise Refusal(f"{member.name} is a pickle. {PICKLE}")
        if member.size > MAX_FILE_BYTES:
            raise _too_big(member.name, member.size)
        if total > MAX_TOTAL_BYTES or len(members) > MAX_FILES:
            raise Refusal(
                f"It holds more than the limit of {MAX_TOTAL_BYTES >> 20:,} MiB, unpacked, or "
                f"of {MAX_FILES:,} files. {_SMALLER}"
            )
    return sorted(members, key=lambda member: member.path)


def _too_big(name: str, size: int) -> Refusal:
    limit = f"the limit of {MAX_FILE_BYTES >> 20} MiB for one file"
    return Refusal(f"{name} holds {size:,} bytes, which is past {limit}. {_SMALLER}")


def _link(name: str) -> Refusal:
    return Refusal(f"{name} is a link or a device, and those are never followed. Hand in copies.")
