"""Making a refusal name the file and the record that caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

from examiner.errors import Refusal
from examiner.returned import plain_text


@contextmanager
def reading(where: object) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(plain_text(f"{where}: {refusal}")) from None
    except OSError as error:
        cause = f"Cannot read {error.filename or where}: {error.strerror}. Check the path."
        raise Refusal(plain_text(cause)) from None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
