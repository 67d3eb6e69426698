"""Options as users give them, on the command line or from Python."""

import json
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias, TypeVar

from examiner.errors import Refusal

Progress = Callable[[str, int, int], None]
"""Called with the task's name, how much of it is done, and how much there is."""
Pairs = Mapping[str, Any] | Iterable[str] | None
T = TypeVar("T")
OneOrMore: TypeAlias = T | Iterable[T] | None


def several(given: Any) -> list[Any]:
    """A repeatable argument as a list, whether none, one or many were given."""
    if given is None:
        return []
    is_one = isinstance(given, str | PathLike) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def as_pairs(given: Pairs, flag: str) -> dict[str, Any]:
    """A mapping, from one or from KEY=VALUE texts. A value that reads as JSON is taken as that."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs: dict[str, Any] = {}
    for text in several(given):
        key, equals, value = (part.strip() for part in str(text).partition("="))
        if not (key and equals):
            raise Refusal(f"{flag} is {text!r}; write it as NAME=VALUE.")
        if key in pairs:
            raise Refusal(f"{flag} gives {key} twice. Give it once.")
        try:
            pairs[key] = json.loads(value, parse_constant=str)
        except ValueError:
            pairs[key] = value
    return pairs


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` of a caller who shows none."""
