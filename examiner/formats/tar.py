"""A tar's entries, with the bounds and the checks that tarfile leaves out."""

import tarfile
from collections.abc import Iterator
from typing import IO, Any

from examiner.errors import Refusal

_LONGEST_READ = 2**20
_MOST_SHARED_HEADERS = 100


class _Bounded:
    """tarfile reads a header whole and skips a file unread, however long they claim to be."""

    def __init__(self, stream: IO[bytes], most_bytes: int, past_limit: Refusal) -> None:
        self._stream, self._most_bytes, self._past_limit = stream, most_bytes, past_limit
        self.tell = stream.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_READ:
            raise tarfile.ReadError(f"a header of {size:,} bytes")
        if self.tell() > self._most_bytes:
            raise self._past_limit
        return self._stream.read(size)

    def seek(self, offset: int) -> None:
        if offset < self.tell():
            raise tarfile.ReadError("a header points backwards")
        if offset > self._most_bytes:
            raise self._past_limit
        self._stream.seek(offset)


def entries_of(
    stream: IO[bytes], most_bytes: int, past_limit: Refusal
) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """In order. A plain file comes with its content, to be read before the next is asked for."""
    bounded: Any = _Bounded(stream, most_bytes, past_limit)
    archive: Any = tarfile.TarFile(fileobj=bounded)
    while entry := archive.next():
        archive.members.clear()
        if len(archive.pax_headers) > _MOST_SHARED_HEADERS:
            raise tarfile.ReadError("too many headers")
        yield entry, archive.extractfile(entry) if entry.isfile() else None
    # tarfile takes a cut or a bad header for the end. A true end is zeros, then any checksum.
    rest = bounded.read(_LONGEST_READ)
    if not rest:
        raise tarfile.ReadError("it is cut short")
    while rest:
        if rest.strip(b"\0"):
            raise tarfile.ReadError("a header is unreadable")
        rest = bounded.read(_LONGEST_READ)
