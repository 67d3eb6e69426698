"""The one error that users are meant to see, and the wording that its messages share."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Literal

About = Literal["exam", "answers", "weights", "warning", "cannot_sit"]
_PASSED_OVER = ("examiner", "contextlib")


class Refusal(ValueError):
    """Input that cannot be used. The message says what came, what was expected and what to do.

    Args:
        args: the message, as for any `ValueError`.

    Example:
        >>> try:
        ...     examiner.run("floor", count=0)
        ... except examiner.Refusal as refusal:
        ...     print(refusal)
        --count is 0; give a whole number from 1 to 1,000,000.
    """

    advice = ""
    """The message's end, if only whoever gives the command can follow it. See `advised`."""


class CannotSit(Refusal):
    """Raise it from `find` or `survey` if the pictures lack what your solution needs.

    A run of that exam alone is then refused. In a batch or a table it scores 0, with the reason.

    Args:
        args: the reason.

    Example:
        >>> def find(picture):
        ...     if picture.colour is None:
        ...         raise examiner.CannotSit("It needs colour.")
        >>> try:
        ...     examiner.run(find)
        ... except examiner.Refusal as refusal:
        ...     print(refusal)
        find cannot sit this exam. It needs colour.
    """


def advised(cause: str, advice: str) -> Refusal:
    """A refusal whose advice, such as an option to add, can be kept from a contest's entrant."""
    refusal = Refusal(f"{cause} {advice}")
    refusal.advice = advice
    return refusal


class Note(str):
    """A sentence or two beside the figures. Code goes by its type, and never by its wording.

    It is about the exam, the answers or the weights; a "warning" bears on a run's rank too, and
    "cannot_sit" says why it scores 0.
    `advice` is its end, if only whoever gives the command can follow that.
    """

    about: About
    advice: str

    def __new__(cls, fact: str, about: About = "exam", advice: str = "") -> Note:
        note = super().__new__(cls, f"{fact} {advice}".strip())
        note.about, note.advice = about, advice
        return note


def cannot_sit(notes: Iterable[str]) -> str | None:
    """Of a run's notes, the one that says why its solution cannot sit the exam, if there is one."""
    return next((n for n in notes if isinstance(n, Note) and n.about == "cannot_sit"), None)


class MachineError(Refusal):
    """No solution is to blame, so it stops a whole batch, which can be resumed."""


class Notice(UserWarning):
    """Something that the user should know, although the work goes on."""


def warn(text: str) -> None:
    """Point at the caller's own line, however deep we are."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, Notice, stacklevel=level)


def unknown(what: str, given: object, choices: Iterable[str]) -> Refusal:
    """The refusal for a name that is not among the choices."""
    valid = list(choices)
    near = get_close_matches(str(given), valid, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return Refusal(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(valid)}.")


def install_hint(extra: str) -> str:
    """How to get one of the package's extras."""
    return f'Install it from the project\'s folder with: pip install ".[{extra}]"'


def plain_text(text: str) -> str:
    """Text that can be saved as UTF-8: Python's own may hold lone surrogates."""
    return text.encode(errors="replace").decode()


@contextmanager
def reading(where: object) -> Iterator[None]:
    """Make a refusal name the file or record that caused it."""
    try:
        yield
    except Refusal as refusal:
        named = Refusal(plain_text(f"{where}: {refusal}"))
        named.advice = refusal.advice
        raise named from None
    except OSError as error:
        cause = f"Cannot read {error.filename or where}: {error.strerror}. Check the path."
        raise Refusal(plain_text(cause)) from None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
