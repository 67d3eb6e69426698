"""The conditions' TOML files, in arrangements/conditions/. Quick to import, for help texts."""

import tomllib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple


class Condition(NamedTuple):
    """A named change to the cell. The last four are the keys of its file's [condition] table."""

    title: str
    """The file's first line, a comment."""
    changes: dict[str, Any]
    order: float = float("inf")
    """Its place in lists and tables. Those without one come last, by name."""
    held_out: bool = False
    """Whether training and labelled exports are refused."""
    reserved: tuple[str, ...] = ()
    """Keys of the cell, such as "look stains". Training may not use its choice, or any amount."""
    families: tuple[str, ...] = ()
    """Its default families, if not the usual."""


@cache
def conditions() -> dict[str, Condition]:
    """By name, in order."""
    package = find_spec("examiner.arrangements")  # importing it would load NumPy and pydantic
    assert package and package.origin
    found = {}
    for file in sorted(Path(package.origin).with_name("conditions").glob("[!.]*.toml")):
        changes = tomllib.loads(text := file.read_text(encoding="utf-8"))
        about = changes.pop("condition", {})
        found[file.stem] = Condition(text.partition("\n")[0], changes, **about)
    return dict(sorted(found.items(), key=lambda pair: pair[1].order))


def conditions_in_words(*, training: bool = False) -> str:
    """Such as "exact, noisy or clear". For `training`, without those that are held out."""
    *most, last = (name for name, each in conditions().items() if not (training and each.held_out))
    return f"{', '.join(most)} or {last}"
