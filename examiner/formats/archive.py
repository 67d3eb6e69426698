"""A hand-in as a list of files, whether it is one file, a folder, a zip or a tar.

Nothing is unpacked to disk, and every limit is checked before the first file is read.
"""

from __future__ import annotations

import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import IO, TYPE_CHECKING, NamedTuple

from examiner.errors import Refusal, reading

if TYPE_CHECKING:
    import zipfile

MAX_FILE_BYTES = 256 * 2**20
"""Of any one file, packed or unpacked."""
MAX_TOTAL_BYTES = 2 * 2**30
MAX_FILES = 200_000
MAX_PATH = 1000
PACKINGS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
"""How a packed file starts, and the module that opens it."""
_UNREAD_PACKINGS = {b"7z\xbc\xaf": "7z", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_CHUNK = 2**16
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
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def ending(self) -> str:
        _, dot, ending = self.file_name.rpartition(".")
        return dot and dot + ending.lower()

    def named(self) -> AbstractContextManager[None]:
        """Makes a refusal name it. A hand-in of one file is already named in every refusal."""
        return reading(self.name) if self.folder else nullcontext()


@contextmanager
def members_of(path: Path, *, pickles: bool = False) -> Iterator[list[Member]]:
    """The files, by name. Those that operating systems and editors leave behind are left out.

    `pickles` lets those pass, for a caller that only copies the files.
    """
    within_limits = partial(_within_limits, pickles=pickles)
    if path.is_dir():
        yield within_limits(_in_folder(path))
        return
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("It is neither a plain file nor a folder. Save the masks to a file first.")
    if status.st_size > MAX_FILE_BYTES:
        raise _too_big(path.name, status.st_size)
    with path.open("rb") as file:
        start = file.read(4)
        if packing := _UNREAD_PACKINGS.get(start):
            raise Refusal(f"It is packed as {packing}, which is not read. Use zip or tar.gz.")
        if start in (b"PK\x03\x04", b"PK\x05\x06") and path.suffix.lower() != ".npz":
            yield within_limits(_in_zip(open_zip(file), path.name))
        elif _is_tar(file):
            yield within_limits(_in_tar(file, path.name))
        else:
            yield within_limits([Member(path.name, status.st_size, path.read_bytes)])


def unpacked(data: bytes) -> bytes:
    """What a gzip, bzip2 or xz holds, or the data itself."""
    if not data.startswith(tuple(PACKINGS)):
        return data
    with unpacking("packing"):
        data = _stream(BytesIO(data)).read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(f"It unpacks past the limit of {MAX_FILE_BYTES >> 20} MiB. {_SMALLER}")
    return data


def _stream(file: IO[bytes]) -> IO[bytes]:
    """The file from its start, unpacked as it is read."""
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    opened = (import_module(m).open(file) for each, m in PACKINGS.items() if start.startswith(each))
    return next(opened, file)


@contextmanager
def unpacking(what: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # each library raises errors of many kinds
        raise Refusal(f"The {what} is damaged ({error}). Save it again.") from None


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _in_folder(top: Path) -> Iterator[Member]:
    pending = [(top, top.resolve().name)]
    while pending:
        folder, name = pending.pop()
        for path in (path for path in folder.iterdir() if not is_litter(path.name)):
            status, inner = path.lstat(), f"{name}/{path.name}"
            if stat.S_ISDIR(status.st_mode):
                pending.append((path, inner))
            elif stat.S_ISREG(status.st_mode):
                yield Member(inner, status.st_size, path.read_bytes)
            else:
                raise _link(inner)


def _inner_path(name: str) -> str | None:
    """An archive's name for a file, with forward slashes; None for litter."""
    path = PureWindowsPath(name)  # which takes either slash for a separator
    if len(name) > MAX_PATH:
        raise Refusal(f"The path {name[:60]}... is past the limit of {MAX_PATH:,} characters.")
    if path.anchor or ".." in path.parts:
        raise Refusal(f"The path {name} leads out of the archive. Pack the folder again.")
    return None if any(map(is_litter, path.parts)) else path.as_posix()


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    import zipfile

    with unpacking("zip"):
        archive = zipfile.ZipFile(file)
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            raise Refusal(f"{entry.filename} is encrypted. Zip it again without a password.")
        # Only for these two does Python stop unpacking at the size that it is asked for.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Refusal(f"{entry.filename} is packed by an unusual method. Zip it with deflate.")
    return archive


def _in_zip(archive: zipfile.ZipFile, top: str) -> Iterator[Member]:
    for entry in archive.infolist():
        path = _inner_path(entry.filename)
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise _link(entry.filename)
        if path and not entry.filename.endswith(("/", "\\")):
            yield Member(f"{top}/{path}", entry.file_size, partial(_unzip, archive, entry))


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with unpacking("zip"), archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # one more, to reach the end and its checksum


def _is_tar(file: IO[bytes]) -> bool:
    with unpacking("packing"):
        return _stream(file).read(262)[257:] == b"ustar"


def _in_tar(file: IO[bytes], top: str) -> Iterator[Member]:
    """A packed tar can be read only from its start, so its files are kept in memory, deflated."""
    from examiner.formats.tar import entries_of

    kept, most_bytes = 0, MAX_TOTAL_BYTES + 2048 * MAX_FILES  # with headers and padding
    with unpacking("tar"):
        entries = entries_of(_stream(file), most_bytes, too_much())
        for count, (entry, content) in enumerate(entries):
            path = _inner_path(entry.name)
            if not (entry.isfile() or entry.isdir()):
                raise _link(entry.name)
            if count > 2 * MAX_FILES:
                raise too_much()
            if path and content:
                if entry.size > MAX_FILE_BYTES:
                    raise _too_big(path, entry.size)
                packer = zlib.compressobj(1)
                chunks = map(packer.compress, iter(partial(content.read, _CHUNK), b""))
                packed = b"".join([*chunks, packer.flush()])
                if (kept := kept + len(packed)) > MAX_FILE_BYTES:
                    raise _too_big(f"As a zip, {top}", kept)
                yield Member(f"{top}/{path}", entry.size, partial(zlib.decompress, packed))


def _within_limits(found: Iterable[Member], pickles: bool) -> list[Member]:
    members, total = [], 0
    for member in found:
        members.append(member)
        total += member.size
        if member.ending in (".pkl", ".pickle") and not pickles:
            raise Refusal(f"{member.name} is a pickle. {PICKLE}")
        if member.size > MAX_FILE_BYTES:
            raise _too_big(member.name, member.size)
        if total > MAX_TOTAL_BYTES or len(members) > MAX_FILES:
            raise too_much()
    return sorted(members, key=lambda member: member.path)


def too_much() -> Refusal:
    return Refusal(
        f"It holds more than the limit of {MAX_TOTAL_BYTES >> 20:,} MiB, unpacked, or "
        f"of {MAX_FILES:,} files. {_SMALLER}"
    )


def _too_big(name: str, size: int) -> Refusal:
    limit = f"the limit of {MAX_FILE_BYTES >> 20} MiB for one file"
    return Refusal(f"{name} holds {size:,} bytes, which is past {limit}. {_SMALLER}")


def _link(name: str) -> Refusal:
    return Refusal(f"{name} is a link or a device, and those are never followed. Hand in copies.")
