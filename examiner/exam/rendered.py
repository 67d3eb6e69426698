"""The exam that we draw ourselves, and the checks that its cell can set it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from examiner.errors import Refusal, counted, reading
from examiner.exam.conditions import condition_notes, is_pure
from examiner.formats.names import PictureRef, exam_refs
from examiner.identity import ExamIdentity, fingerprint
from examiner.picture import Camera
from examiner.scene import Key, Scene, TrueGlass
from examiner.simulation.cell import Cell, standard_cell
from examiner.simulation.given import CLEARANCE_MM, Given, Solid, distance_mm, intersect
from examiner.simulation.glass import HIGHEST_STACK_MM, MIXED, UNKNOWN, Glass, Layout
from examiner.simulation.others import Other
from examiner.simulation.render import require_embree
from examiner.simulation.sensors import Tabletop

if TYPE_CHECKING:  # mypy and import-linter know the folder by its name in the checkout
    import arrangements
else:
    from examiner import arrangements

PUBLISHED = Key(*arrangements.PUBLISHED)
FAMILIES: tuple[str, ...] = tuple(arrangements.FAMILIES)
LAYOUT_FAMILY = "layout"
MOST_CHECKED = 10_000
"""Arrangements whose clearance is checked one by one."""
_TRIED_FOR_ROOM = 100
"""Of each family."""


@dataclass(frozen=True)
class RenderedExam:
    """An exam whose every scene is drawn, from the cell and the arrangement's key."""

    identity: ExamIdentity
    cell: Cell
    given: Mapping[Key, Given] = field(default_factory=dict)
    """Arrangements that are not drawn from their key: given by hand, or read from a saved run."""
    secret: bytes | None = field(default=None, repr=False)
    has_silhouettes = True
    exported_from = None

    def layout(self, key: Key) -> Layout:
        if key in self.given:
            return self.given[key].placed(self.cell)
        return arrangements.lay_out(*key, self.cell, self.secret)

    def seed(self, key: Key) -> int:
        """The clutter and every station's pictures follow from this number."""
        given = self.given.get(key)
        if given and given.seed is not None:
            return given.seed
        if self.identity.secret and self.secret is None:
            raise Refusal(f"{key.family} {key.number} cannot be drawn without its seed or secret.")
        name = fingerprint(given.content()) if given and key.family == LAYOUT_FAMILY else key.number
        return arrangements.seed_of(key.family, name, self.secret)

    def others(self, key: Key, layout: Layout) -> tuple[Other, ...]:
        if key in self.given and (others := self.given[key].others) is not None:
            return others
        if not self.cell.uses("clutter"):
            return ()
        with reading(f"{key.family} {key.number}"):
            return arrangements.scatter(layout, self.cell, self._cameras, self.seed(key))

    def scene(self, key: Key, only: int | None = None) -> Scene:
        """`only` names a station, whose view is then the scene's one view."""
        layout, cell, cameras = self.layout(key), self.cell, self._cameras
        others = self.others(key, layout)
        seed = self.seed(key) if cell.uses("sensor") or cell.arm.errs else 0
        stations = [only] if only else range(1, len(cameras) + 1)
        table, given = Tabletop(cell, layout, others, cameras, seed), self.given.get(key)
        if given and given.taken_away:
            whole, absent = given.whole()
            kept = iter(layout)  # a glass that is left of a stack has sunk
            glasses = [g if n in absent else next(kept) for n, g in enumerate(whole.placed(cell))]
            table = table._replace(glasses=glasses, others=whole.others or others, absent=absent)
        views, added = cell.sensor.views(table, stations)
        kinds, origin = {glass.kind for glass in table.glasses}, given.origin() if given else {}
        kind = UNKNOWN if not cell.glasses.tell_kind else kinds.pop() if len(kinds) == 1 else MIXED
        recipe = {"seed": seed, "others": [other.entry() for other in others], **origin}
        return Scene(
            key=key,
            kind=kind,
            sizes=cell.sizes(kind, kinds),
            glasses=tuple(TrueGlass(g.kind, g.x_mm, g.y_mm, g.width_mm, g.entry()) for g in layout),
            views=tuple(cell.arm.told(v, seed, n) for v, n in zip(views, stations, strict=True)),
            others=(*(other.kind for other in others), *added),
            zone_mm=(cell.zone.x_mm, cell.zone.y_mm),
            recipe=recipe if others or origin or cell.is_random else None,
            hand_held=cell.sensor.is_hand_held,
        )

    def copy_to(self, folder: Path) -> None:
        """There is nothing to keep: a run's marks hold the layouts and recipes."""

    @property
    def refs(self) -> list[PictureRef]:
        return exam_refs(self.identity)

    @property
    def has_meshes(self) -> bool:
        return any(glass.is_mesh for given in self.given.values() for glass in given.glasses)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = tuple(condition_notes(self.identity.condition, self.cell))
        own, standard = ((c.zone, c.kinds, c.kinds_in_use) for c in (self.cell, standard_cell()))
        if own != standard and self.identity.secret is None and self.identity.holds(PUBLISHED):
            notes += (
                "Ordinary 10038 is the published layout, whatever the cell: its glasses keep to "
                "neither this zone nor these sizes. To leave it out: --first 10100",
            )
        return notes

    @cached_property
    def _cameras(self) -> list[Camera]:
        return self.cell.cameras()


def require_feasible(exam: RenderedExam, layout_files: Sequence[Path] = ()) -> None:
    """Refuse now, and not an hour into the run, an exam that its cell cannot set."""
    cell, identity = exam.cell, exam.identity
    (rows, columns), most = cell.shape, cell.sensor.most_pixels
    if (pixels := rows * columns * len(cell.stations)) > most:
        raise Refusal(
            f"{counted(len(cell.stations), 'station')} at {columns} × {rows} make {pixels:,} "
            f"pixels an arrangement; the {cell.sensor.model} sensor's limit is {most:,}. "
            "Use fewer stations or a smaller picture."
        )
    if cell.uses("look") and any(span.family == "crowded" for span in identity.arrangements):
        raise Refusal(
            "The crowded family's glasses may intersect, so they cannot be clear glass. "
            "Choose --family packed: the same lines, with air between the glasses."
        )
    if cell.sensor.lays_table and cell.camera.depth:
        raise Refusal(f"The {cell.sensor.model} sensor gives no depth. Set [camera] depth = false.")
    drawn = {span.family for span in identity.arrangements} - {LAYOUT_FAMILY}
    if exam.has_meshes or not all(map(cell.is_plain, drawn)):
        require_embree()
    cell.sensor.require()
    for key, file in zip(exam.given, layout_files, strict=False):
        with reading(f"Layout file {file}"):
            _check_given(exam, key)
    # The standard cell has room for every family and its clutter, and clears the tallest glass.
    if not is_pure(cell, identity.condition):
        _check_drawn(exam)


def _check_given(exam: RenderedExam, key: Key) -> None:
    cell, given = exam.cell, exam.given[key]
    for number, glass in enumerate(given.glasses, 1):
        if glass.kind not in cell.known_kinds:
            raise Refusal(f"glass {number}: {cell.unknown_kind(glass.kind)}")
    if given.taken_away:
        given.whole()[0].placed(cell)
    solids = _check_clearance(cell, key, glasses := exam.layout(key), given.others or ())
    for (one, a), (other, b) in combinations(solids.items(), 2):
        meshes = any(isinstance(each, Glass) and each.is_mesh for each in (a, b))
        if (meshes or cell.uses("look")) and intersect(a, b):
            raise Refusal(
                f"{one} and {other} intersect, so they cannot be drawn "
                f"{'as meshes' if meshes else 'with clear glass'}. "
                "Move them apart."
            )
    exam.others(key, glasses)


def _check_drawn(exam: RenderedExam) -> None:
    cell, identity = exam.cell, exam.identity
    near = _station_in_reach(cell, {span.family for span in identity.arrangements})
    if near and identity.count - len(exam.given) > MOST_CHECKED:
        raise Refusal(
            f"The camera at station {near} could come within {CLEARANCE_MM} mm of a tall glass in "
            f"the zone, and over {MOST_CHECKED:,} arrangements are too many to check one by one. "
            "Raise or move the station, or use lower glasses."
        )
    met = Counter[str]()
    for key in identity.each_key():
        met[key.family] += 1
        is_early = met[key.family] <= _TRIED_FOR_ROOM
        # The published layout keeps to no cell's zone or sizes.
        if key not in exam.given and (near or is_early or key == PUBLISHED):
            _check_clearance(cell, key, layout := exam.layout(key))
            if is_early:
                exam.others(key, layout)


def _station_in_reach(cell: Cell, families: set[str]) -> int | None:
    """The first station that the cell's largest glass, somewhere in the zone, might not clear."""
    sizes = []
    for family, kind in {(name, each) for name in families for each in cell.kinds_of(name)}:
        glass, poses = cell.glass(kind, 1), cell.kind(kind).poses or ()
        sizes.append((glass.reach_mm, glass.top_mm))
        if family == "service" or "lying" in poses:
            across_mm = math.hypot(2 * glass.reach_mm, glass.top_mm)
            sizes.append((across_mm / 2, across_mm))
        if family == "service" or "stacked" in poses:
            two_mm = 2 * glass.top_mm if "stacked" in poses else 0
            sizes.append((glass.reach_mm, max(two_mm, HIGHEST_STACK_MM)))
    for number, station in enumerate(cell.stations, 1):
        x, y, z = station.position_mm
        (left, right), (front, back) = cell.zone.x_mm, cell.zone.y_mm
        outside_mm = math.hypot(max(left - x, 0, x - right), max(front - y, 0, y - back))
        for reach_mm, top_mm in sizes:
            if math.hypot(max(outside_mm - reach_mm, 0), max(z - top_mm, 0)) < CLEARANCE_MM:
                return number
    return None


def _check_clearance(
    cell: Cell, key: Key, glasses: Layout, others: Sequence[Other] = ()
) -> dict[str, Solid]:
    """Returns the solids, by what a message calls them."""
    solids: dict[str, Solid] = {f"glass {n}": glass for n, glass in enumerate(glasses, 1)}
    solids |= {f"other object {n} (a {each.kind})": each for n, each in enumerate(others, 1)}
    for name, solid in solids.items():
        for station, at in enumerate((s.position_mm for s in cell.stations), 1):
            beside = math.hypot(at[0] - solid.x_mm, at[1] - solid.y_mm) - solid.reach_mm
            if max(beside, at[2] - solid.top_mm) >= CLEARANCE_MM:
                continue
            if (gap := distance_mm(solid, at)) < CLEARANCE_MM:
                raise Refusal(
                    f"The camera at station {station} is {gap:.1f} mm from {name} of "
                    f"{key.family} {key.number}; it must keep {CLEARANCE_MM} mm clear. "
                    "Raise or move the station, or use lower glasses."
                )
    return solids
