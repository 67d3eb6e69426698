"""The one error that users are meant to see, and the wording that its messages share."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(ValueError):
    """Input that cannot be used. The message says what came, what was expected and what to do."""


def unknown(what: str, given: object, choices: Iterable[str]) -> Refusal:
    """The refusal for a name that is not among the choices."""
    valid = list(choices)
    near = get_close_matches(str(given), valid, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return Refusal(f"Unknown {what} {given!r}.{hint} Choose from: {', '.join(valid)}.")


def install_hint(extra: str) -> str:
    """How to get one of the package's extras."""
    return f'Install it from the project\'s folder with: pip install ".[{extra}]"'
