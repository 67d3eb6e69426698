"""What an exam is, without its answers. Scorecards, saved runs and exports all carry this."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from examiner.scene import Key
from examiner.simulation.cell import Cell
from examiner.simulation.mesh_files import naming_no_file
from examiner.simulation.meshes import Mesh

StoredCell = Annotated[Cell, BeforeValidator(naming_no_file)]
"""A cell in one of our own files, which may come from anyone."""


class Span(BaseModel, frozen=True):
    """Consecutive arrangements of one family."""

    family: str
    first: int
    count: int

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.count)


class ExamIdentity(BaseModel, frozen=True):
    cell: StoredCell | None
    """None for pictures that were read from a folder."""
    arrangements: tuple[Span, ...]
    secret: str | None = None
    """The secret's fingerprint."""
    content: str | None = None
    """The fingerprint of what was given by hand: layouts, or a folder's pictures."""
    fingerprint: str
    """Of all the above. Equal fingerprints mean the same exam."""
    posed: bool = True
    """False for outside pictures without poses, where each picture is an arrangement."""
    separate_tables: bool = False
    """True if each such picture shows a table of its own, and not a scene's with others."""
    unsound_depth: bool = False
    """True for outside pictures whose depth misses the glasses or sees through them."""
    repeats: tuple[tuple[Key, ...], ...] = ()
    """Groups of arrangements that are frames of one table, and so count once in an interval."""
    condition: str | None = None
    """The name that was asked for, if any. All that it stands for is in the cell."""
    pictures: str | None = None
    """A hash of an export's saved pictures, where those are marked in place of drawn ones."""

    def holds(self, key: Key) -> bool:
        return any(s.family == key.family and key.number in s.numbers for s in self.arrangements)

    @property
    def count(self) -> int:
        """Of arrangements."""
        return sum(span.count for span in self.arrangements)

    @property
    def meshes(self) -> list[Mesh]:
        """The user's own, which a run or an export must keep."""
        return self.cell.meshes if self.cell else []

    def table_of(self, key: Key) -> Key:
        """Equal for arrangements that show one table."""
        if not (self.posed or self.separate_tables):  # a BOP scene's, by six-digit image id
            key = Key(key.family, key.number // 1_000_000)
        return self._first_of.get(key, key)

    @cached_property
    def _first_of(self) -> dict[Key, Key]:
        return {key: group[0] for group in self.repeats for key in group}

    def of_one(self, key: Key) -> "ExamIdentity":
        """The exam that is just this arrangement."""
        alone = identify(self.cell, [key], self.secret, self.content)
        changes = {"arrangements": alone.arrangements, "fingerprint": alone.fingerprint}
        return self.model_copy(update=changes)

    def keys(self) -> list[Key]:
        return list(self.each_key())

    def each_key(self) -> Iterator[Key]:
        return (Key(span.family, number) for span in self.arrangements for number in span.numbers)


def identify(
    cell: Cell | None,
    keys: Iterable[Key],
    secret: str | None = None,
    content: str | None = None,
    condition: str | None = None,
    by_position: bool = False,
) -> ExamIdentity:
    keys = list(keys)
    # Unset values are left out, so that a later release may add some and keep these fingerprints.
    parts = [cell and cell.model_dump(mode="json", exclude_defaults=True), sorted(keys)]
    # Layouts get other pictures from seeds that follow their positions, so that is another exam.
    seeds = ["seeds by content"] if cell and cell.is_random and content and not by_position else []
    return ExamIdentity(
        cell=cell,
        arrangements=spans_of(keys),
        secret=secret,
        content=content,
        condition=condition,
        fingerprint=fingerprint([*parts, secret, content, *seeds]),
    )


def spans_of(keys: Iterable[Key]) -> tuple[Span, ...]:
    # Along consecutive numbers, a number less its place in the list stays the same.
    runs = groupby(enumerate(keys), lambda pair: (pair[1].family, pair[1].number - pair[0]))
    spans = ([key for _, key in run] for _, run in runs)
    return tuple(Span(family=own[0].family, first=own[0].number, count=len(own)) for own in spans)


def fingerprint(value: object) -> str:
    """A short hash of any JSON value, which may hold meshes."""
    text = json.dumps(value, sort_keys=True, default=lambda mesh: mesh.stored())
    return hashlib.sha256(text.encode()).hexdigest()[:16]
