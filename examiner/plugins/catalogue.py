"""The solutions that installed packages offer, and what each needs. None of them is imported."""

import importlib.util
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from examiner.errors import install_hint
from examiner.plugins.sources import declared, find_module

GROUP = "examiner.solutions"
FLOOR = "floor"
"""Reserved for the examiner's own masks."""


@dataclass(frozen=True)
class Listing:
    """What a solution's source says of itself."""

    summary: str = ""
    needs: tuple[str, ...] = ()
    extra: str | None = None
    training_count: int | None = None
    training_conditions: tuple[str, ...] = ()
    training_families: tuple[str, ...] = ()
    needs_weights: bool = False
    """It can be trained, so it cannot run until it has weights."""

    @classmethod
    def read(cls, file: Path | None) -> "Listing":
        facts = declared(file) if file else {}
        needs, extra, count = (facts.get(name) for name in ("NEEDS", "EXTRA", "TRAINING_COUNT"))
        return cls(
            summary=str(facts.get("__doc__", "")).partition("\n")[0],
            needs=_texts(needs),
            extra=extra if isinstance(extra, str) else None,
            training_count=count if isinstance(count, int) else None,
            training_conditions=_texts(facts.get("TRAINING_CONDITIONS")),
            training_families=_texts(facts.get("TRAINING_FAMILIES")),
            needs_weights=isinstance(count, int),
        )

    def missing(self) -> list[str]:
        names = (name for name in self.needs if name.isidentifier())
        return [name for name in names if importlib.util.find_spec(name) is None]

    def remedy(self) -> str:
        return install_hint(self.extra) if self.extra else "Install that, and run again."


def _texts(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, tuple | list) else ()


def registered() -> dict[str, list[EntryPoint]]:
    """By name; more than one means that packages disagree."""
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=GROUP):
        if point.name != FLOOR and point not in found.setdefault(point.name, []):
            found[point.name].append(point)
    return found


def listing_of(point: EntryPoint) -> Listing:
    return Listing.read(find_module(point.module))
