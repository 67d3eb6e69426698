"""The built-in kinds, and the turning of any outline into a hollow glass."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from examiner.simulation.forms import LEVELS, Doubles, Form, Triangles, stem_top

Profile = tuple[tuple[float, float], ...]
"""(radius, height) in mm, up the outside from the table to the rim."""
_SIDES = 72


class _Design(NamedTuple):
    profile: Profile
    """Its corners are rounded off."""
    wall_mm: float
    floor_mm: float
    facets: tuple[int, float] | None = None
    """How many, and up to what height."""
    handle: tuple[float, float, float, float] | None = None
    """The heights of its ends, how far it stands out, and its radius."""


def _stem(foot: float, stem: float, top: float) -> Profile:
    disc = (foot - 1, 0), (foot + 0.5, 1), (foot - 1, 2.6), (foot / 2, 4)
    return *disc, (stem + 2, 8), (stem, 18), (stem, top - 8), (stem + 1.5, top)


# fmt: off
_DESIGNS = {
    "beer_mug": _Design(
        ((41, 0), (44, 3), (43, 16), (42, 50), (41, 100), (40.5, 125), (40.5, 150)),
        6, 16, facets=(9, 112), handle=(36, 120, 42, 7),
    ),
    "tea_glass": _Design(
        ((27, 0), (33, 3), (37, 18), (38.5, 55), (39, 95)), 3.5, 8, handle=(28, 76, 30, 4.5)
    ),
    "faceted_tumbler": _Design(
        ((28, 0), (30.5, 2), (32, 14), (36, 45), (40, 78), (42, 92), (43, 118)),
        4, 11, facets=(9, 74),
    ),
    "tulip_pint": _Design(
        ((28, 0), (30, 2), (29.5, 25), (33, 60), (42, 95), (44, 125), (41, 160)), 2.4, 11
    ),
    "nonic_pint": _Design(
        ((28, 0), (30, 2), (31, 12), (39, 98), (45, 112), (44, 121), (41, 130), (43.5, 152)), 2.2, 8
    ),
    "shaker_pint": _Design(((28.5, 0), (30.5, 2), (31.5, 12), (44, 148)), 3, 13),
    "pilsner": _Design(
        ((31, 0), (33, 3), (26, 25), (24, 55), (31, 110), (40, 165), (39, 195), (35, 215)), 2, 20
    ),
    "highball": _Design(((29, 0), (31, 2), (31, 12), (32.5, 150)), 2, 15),
    "rocks": _Design(((37, 0), (39.5, 2), (40, 12), (42, 90)), 2.6, 16),
    "shot": _Design(((16.5, 0), (18, 1.5), (18.5, 10), (21, 35), (25, 60)), 2.8, 14),
    "stemless_wine": _Design(((20, 0), (31, 4), (45, 28), (45, 58), (34, 112)), 1.5, 5),
    "red_wine": _Design(
        (*_stem(40, 3.6, 96), (20, 103), (44, 120), (51, 148), (44, 190), (35, 225)), 1.2, 103
    ),
    "white_wine": _Design(
        (*_stem(35, 3.4, 88), (16, 96), (35, 113), (41, 140), (36, 175), (30, 202)), 1.2, 96
    ),
    "flute": _Design(
        (*_stem(32, 3.4, 88), (12, 98), (24, 125), (29, 165), (27, 200), (24, 225)), 1.2, 98
    ),
    "coupe": _Design((*_stem(37, 3.8, 92), (18, 97), (42, 106), (52, 126), (51, 145)), 1.5, 99),
    "martini": _Design((*_stem(38, 3.8, 100), (10, 107), (57, 170)), 1.8, 108),
    "snifter": _Design(
        (*_stem(36, 5, 32), (22, 37), (46, 52), (52, 78), (42, 110), (31, 135)), 1.5, 39
    ),
    "goblet": _Design(
        (*_stem(37, 6, 58), (20, 65), (38, 82), (44, 112), (43, 145), (41, 168)), 2.2, 68
    ),
}
"""A kind's shape never changes, since saved runs are drawn again from its name."""
# fmt: on
BUILT_IN = tuple(_DESIGNS)


@cache
def built_in(name: str) -> Form:
    profile, wall_mm, floor_mm, facets, handle = _DESIGNS[name]
    line = np.array(profile, float)
    for _ in range(2):  # Chaikin's corner cutting
        cut = np.stack([3 * line[:-1] + line[1:], line[:-1] + 3 * line[1:]], axis=1) / 4
        line = np.vstack([line[0], cut.reshape(-1, 2)[1:-1], line[-1]])
    vertices, faces = _turned(line, wall_mm, floor_mm, facets)
    if handle:
        more, joined = _handle(line, wall_mm, *handle)
        vertices, faces = np.vstack([vertices, more]), np.vstack([faces, joined + len(vertices)])
    return Form(vertices, faces, 2 * profile[-1][0])


@lru_cache(maxsize=256)
def from_profile(profile: Profile) -> Form:
    """With a wall of 2 mm, and 8 of glass under the hollow, or 4 above a stem."""
    line, top = np.array(profile, float), profile[-1][1]
    stem = stem_top(np.interp(top * LEVELS, line[:, 1], line[:, 0]))
    start = top * (stem or 0)
    floor_mm = start + min(4 if stem else 8, 0.4 * (top - start))
    return Form(*_turned(line, 2, floor_mm), 2 * profile[-1][0])


def _turned(
    line: Doubles, wall_mm: float, floor_mm: float, facets: tuple[int, float] | None = None
) -> Triangles:
    rim, top = line[-1]
    lip = min(wall_mm / 3, (top - floor_mm) / 10)
    dish, turn = min(0.12 * rim, 0.3 * (top - floor_mm)), np.linspace(0, np.pi / 2, 6)[1:]
    steps = np.union1d(line[:, 1], np.linspace(floor_mm, top, 7))
    between = steps[(steps > floor_mm + 1.2 * dish) & (steps < top - 2 * lip)]
    z = np.concatenate([floor_mm + dish * (1 - np.cos(turn)), between, [top - lip]])
    # The hollow keeps a wall's thickness from the outside, above and below as well.
    round_it = wall_mm * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 17))
    outer = np.interp(z[:, None] + round_it.imag, line[:, 1], line[:, 0])
    inner = np.maximum((outer - round_it.real).min(axis=1), 0.3 * outer.min(axis=1))
    inner[: len(turn)] *= np.sin(turn) ** 0.6
    shoulder = ((rim + 2 * inner[-1]) / 3, top)
    radius, height = np.vstack([line, shoulder, np.column_stack([inner, z])[::-1]]).T

    angle = np.arange(_SIDES) * 2 * np.pi / _SIDES
    radii = np.repeat(radius[:, None], _SIDES, axis=1)
    if facets:
        half = np.pi / facets[0]
        # Flats are ground into the outside, and run out in arches.
        flat = line[:, :1] * np.cos(half) + np.maximum(line[:, 1:] - facets[1], 0) / 6
        radii[: len(line)] = np.minimum(line[:, :1], flat / np.cos(angle % (2 * half) - half))
    rings = np.broadcast_arrays(radii * np.cos(angle), radii * np.sin(angle), height[:, None])
    return closed_tube(np.stack(rings, axis=-1), (0, 0, 0), (0, 0, floor_mm))


def _handle(
    line: Doubles, wall_mm: float, low: float, high: float, out: float, radius: float
) -> Triangles:
    """A bent rod on the +x side, whose ends are buried in the wall."""
    bend = np.linspace(0, np.pi, 25)
    z = (low + high) / 2 - (high - low) / 2 * np.cos(bend)
    x = np.interp(z, line[:, 1], line[:, 0]) - 0.6 * wall_mm + out * np.abs(np.sin(bend)) ** 0.7
    heading = np.gradient(x + 1j * z)
    heading[[0, -1]] = 1, -1
    around = radius * np.exp(2j * np.pi * np.arange(16) / 16)
    flat = (x + 1j * z)[:, None] - 1j * (heading / np.abs(heading))[:, None] * around.real
    rings = np.stack(np.broadcast_arrays(flat.real, 1.2 * around.imag, flat.imag), axis=-1)
    return closed_tube(rings, (x[0], 0, low), (x[-1], 0, high))


def closed_tube(rings: Doubles, start: Sequence[float], end: Sequence[float]) -> Triangles:
    """Join (rings, sides, 3) points, and close each end on one more."""
    count, sides = rings.shape[0] * rings.shape[1], rings.shape[1]
    here = np.arange(count).reshape(-1, sides)
    beside = np.roll(here, -1, axis=1)
    corners = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (np.full(sides, count), beside[0], here[0]),
        (np.full(sides, count + 1), here[-1], beside[-1]),
    ]
    faces = np.vstack([np.stack(three, axis=-1).reshape(-1, 3) for three in corners])
    return np.vstack([rings.reshape(-1, 3), start, end]), faces.astype(np.int32)
