"""Making a failure small: take one part of its table away at a time, while it still goes wrong."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from examiner.exam.rendered import LAYOUT_FAMILY, RenderedExam
from examiner.identity import fingerprint, identify
from examiner.picture import Picture
from examiner.plugins.wire import pack_pictures
from examiner.scene import Key, Scene
from examiner.simulation.cell import Cell, changed_cell
from examiner.simulation.given import Given, TakenAway
from examiner.simulation.sensors import Sensor

_KEY = Key(LAYOUT_FAMILY, 1)
_OFF: dict[str, dict[str, Any]] = {
    "sensor": {
        **dict.fromkeys(("severity", "noise_px", "step_px", "ragged_px", "flying"), 0),
        **dict.fromkeys(("grazing_deg", "offset_mm", "tilt_deg", "flash"), 0),
        "things": (0, 0),
        "jpeg": (100, 100),
    },
    "arm": {"error_deg": 0, "error_mm": 0},
    "look": {
        **dict.fromkeys(("smudged", "drinks", "coasters"), 0),
        **dict.fromkeys(("stains", "cast", "noise", "blur_px"), (0, 0)),
        "surface": "plain",
    },
}
"""The faults: by the cell's table and key, the value that turns each off."""


class Part(NamedTuple):
    """One of "glasses" or "others", by its number on the whole table; or a key of the cell."""

    table: str
    key: int | str


class Table(NamedTuple):
    """An arrangement with all put back, its cell, and the parts that it is now without."""

    whole: Given
    whole_cell: Cell
    without: frozenset[Part]

    @classmethod
    def of(cls, given: Given, cell: Cell) -> "Table":
        taken = given.taken_away or TakenAway()
        without = frozenset(Part(name, number) for name, solids in taken for number in solids)
        return cls(given.whole()[0], cell, without)

    @property
    def cell(self) -> Cell:
        changes: dict[str, dict[str, Any]] = {}
        for table, key in self.without:
            if isinstance(key, str):
                changes.setdefault(table, {})[key] = _OFF[table][key]
        return changed_cell(self.whole_cell, changes)

    @property
    def given(self) -> Given:
        kept: dict[str, Any] = {"glasses": [], "others": []}
        taken: dict[str, Any] = {"glasses": {}, "others": {}}
        for name in kept:
            for number, solid in enumerate(getattr(self.whole, name), 1):
                if Part(name, number) in self.without:
                    taken[name][number] = solid
                else:
                    kept[name].append(solid)
        gone = TakenAway(**taken) if any(taken.values()) else None
        return Given(**kept, seed=self.whole.seed, taken_away=gone)

    def parts(self) -> list[Part]:
        """Those that are left. A stack's glasses come from the top."""
        solids = [
            Part(name, number)
            for name in ("others", "glasses")
            for number in range(len(getattr(self.whole, name)), 0, -1)
        ]
        return [part for part in (*solids, *_faults(self.cell)) if part not in self.without]

    def describe(self, part: Part) -> str:
        """Such as "glass 2 (tapered)", "object 1 (plate)" or "sensor tilt_deg"."""
        if isinstance(part.key, str):
            return "noisy depth" if part.key == "severity" else f"{part.table} {part.key}"
        kind = getattr(self.whole, part.table)[part.key - 1].kind
        return f"{'glass' if part.table == 'glasses' else 'object'} {part.key} ({kind})"


def _faults(cell: Cell) -> Iterator[Part]:
    """Those that have an effect."""
    heeded = cell.sensor.heeds if cell.sensor.severity and cell.camera.depth else ()
    acts = {
        "sensor": {*heeded, *vars(cell.sensor).keys() - Sensor.model_fields.keys()},
        "arm": _OFF["arm"],
        "look": _OFF["look"] if cell.uses("look") else (),
    }
    for table, values in _OFF.items():
        for key, off in values.items():
            if key in acts[table] and getattr(getattr(cell, table), key) != off:
                yield Part(table, key)


def exam_of_case(given: Given, cell: Cell, condition: str | None = None) -> RenderedExam:
    """As `examine run --layout` sets it."""
    return RenderedExam(identify(cell, [_KEY], condition=condition), cell, {_KEY: given})


def scene_of(given: Given, cell: Cell) -> Scene:
    return exam_of_case(given, cell).scene(_KEY)


def smallest(table: Table, goes_wrong: Callable[[Table], bool]) -> Table:
    """It ends when no single part can go. One that had to stay may go once another has."""
    needed: set[Part] = set()
    waiting = table.parts()
    while waiting:
        part = waiting.pop(0)
        if goes_wrong(smaller := table._replace(without=table.without | {part})):
            table, left = smaller, smaller.parts()
            waiting = [each for each in (*waiting, *sorted(needed, key=str)) if each in left]
            needed.clear()
        else:
            needed.add(part)
    return table


def tidied(given: Given, cell: Cell) -> Given:
    """Without its record of what was taken away, if the pictures owe nothing to that."""
    bare = given.model_copy(update={"taken_away": None})
    ours, theirs = (_content(scene_of(each, cell).pictures()) for each in (given, bare))
    return bare if ours == theirs else given


def _content(pictures: Sequence[Picture]) -> tuple[str, bytes]:
    facts, pixels = pack_pictures(pictures)
    return fingerprint(facts), pixels
