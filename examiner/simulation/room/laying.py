"""Where the camera is held, how large the table is, and where each thing stands on it.

Places on the table are complex numbers, x + iy in mm, from the middle of the glasses.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from examiner.picture import Camera, ray_matrix
from examiner.simulation.cell import Cell, Station
from examiner.simulation.given import CLEARANCE_MM, Solid
from examiner.simulation.room import things, unseen
from examiner.simulation.room.paint import Painter
from examiner.simulation.room.sheets import SQUARE, Sheet
from examiner.simulation.sensors.photo import Photo
from examiner.simulation.tracer.maps import Chance
from examiner.simulation.tracer.solids import Face

_SHOTS = (
    *[((0, 0.35), (0, 0.65), (-0.1, 0.3))] * 3,  # a diner's
    *[((0.2, 0.8), (0, 0.7), (-0.1, 0.3))] * 2,
    *[((0.2, 1), (0.75, 1), (-0.1, 0.15))] * 2,  # of the whole table
    ((0.5, 1), (0, 0.3), (0.35, 0.65)),  # of a dish, with the glasses at the edge
)
Maker = Callable[[Painter], things.Parts]
_ON_TABLE: dict[str, tuple[Maker, ...]] = {
    # To teach the difference, `room` has far more jars and mugs than a real table has.
    "room": (
        *(things.plate, things.jar) * 4,
        *(things.cutlery, things.mug) * 3,
        *(things.bottle, things.bowl, things.napkin, things.paper, things.candle, things.scrap) * 2,
        *(things.box, things.screen, things.food, things.plant, things.hand, things.cable),
    ),
    "dining": (
        *(things.plate, things.cutlery) * 4,
        *(things.bottle, things.bowl, things.napkin, things.paper) * 2,
        *(unseen.pot, unseen.mill, unseen.lamp, unseen.basket, unseen.packet) * 2,
        *(things.jar, things.mug, things.candle, things.box, things.screen, things.food),
    ),
}
_AROUND: tuple[Maker, ...] = (*(things.person,) * 2, *(things.chair,) * 2, things.furniture)
_THROWS = 60
_FLAT_MM = 16
"""Anything lower may be tucked under a thing's edge."""


class Posts(NamedTuple):
    """Upright cylinders that hold what is on the table."""

    place: Any
    reach: Any
    top: Any

    @classmethod
    def around(cls, solids: Sequence[Solid]) -> "Posts":
        rows = np.reshape([(s.x_mm, s.y_mm, s.reach_mm, s.top_mm) for s in solids], (-1, 4))
        return cls(rows[:, 0] + 1j * rows[:, 1], rows[:, 2], rows[:, 3])

    def hidden(self, by: "Posts", eye: Any) -> Any:
        """(these, those): about what share of each is behind each of those."""
        own, other = self.place[:, None] - complex(*eye[:2]), by.place - complex(*eye[:2])
        far, near = np.abs(own) + 1, np.abs(other) + 1
        wide, aside = self.reach[:, None] / far, np.abs(np.angle(other * own.conj()))
        across = np.clip((wide + by.reach / near - aside) / (2 * wide), 0, 1)
        reaches_mm = eye[2] + (by.top - eye[2]) * far / near
        return across * np.clip(reaches_mm / self.top[:, None], 0, 1) * (near < far)


def hand_held(cell: Cell, photo: Photo, posts: Posts, chance: Chance) -> Camera:
    """Of a few headings, that from which the solids hide each other least."""
    matrix = np.array(cell.camera.matrix(), float)
    matrix[:2, :2] *= chance.scale(*photo.zoom)
    # Each from 0 to 1 of its range, but `short`. The glasses are seldom what a photograph is of,
    # so it is often aimed short of them, by that share of its width.
    steep, far, short = (chance.between(*each) for each in chance.one_of(_SHOTS))
    (low, high), (narrow, wide) = photo.elevation_deg, photo.field_mm
    up, field = math.radians(low + (high - low) * steep), narrow * (wide / narrow) ** far
    aside, short = field * chance.between(-0.25, 0.25), field * short
    headings = np.exp(1j * (chance.angle() + np.arange(4) * 0.8))
    aims, high = headings * complex(short, aside), chance.between(20, 90)
    away = field * matrix[0, 0] / cell.camera.width - short
    while True:
        eyes, z = aims + headings * away * math.cos(up), high + away * math.sin(up)
        beside = np.abs(eyes[:, None] - posts.place) - posts.reach
        if (np.maximum(beside, z - posts.top) > 3 * CLEARANCE_MM).all() and away > 100:
            break
        away = 1.1 * max(away, 100)
    best = np.argmin([posts.hidden(posts, (e.real, e.imag, z)).sum().round(6) for e in eyes])
    eye, aim = (np.round((p[best].real, p[best].imag, h), 3) for p, h in ((eyes, z), (aims, high)))
    roll = round(chance.between(-1, 1) ** 3 * 12, 3)
    station = Station(position_mm=tuple(eye), look_at_mm=tuple(aim), roll_deg=roll, upright=True)
    return Camera(matrix.round(6), np.array(station.pose()))


class Top(NamedTuple):
    """The table's outline: an ellipse or a rectangle."""

    centre: complex
    turn: complex
    half_x: float
    half_y: float
    is_round: bool

    def out(self, x: Any, y: Any) -> Any:
        """0 at the centre and 1 at the edge."""
        x, y, cos, sin = x - self.centre.real, y - self.centre.imag, self.turn.real, self.turn.imag
        u, v = (x * cos + y * sin) / self.half_x, (y * cos - x * sin) / self.half_y
        return np.sqrt(u * u + v * v) if self.is_round else np.maximum(np.abs(u), np.abs(v))

    def holds(self, place: Any, reach: Any) -> Any:
        return self.out(place.real, place.imag) + reach / min(self.half_x, self.half_y)

    def ring(self) -> Any:
        ring = np.exp(2j * np.pi * np.linspace(0, 1, 129)) if self.is_round else SQUARE
        return (ring.real * self.half_x + 1j * ring.imag * self.half_y) * self.turn


def table_for(posts: Posts, camera: Camera, chance: Chance) -> Top:
    centre = complex(*camera.pose[:2, 3]) * chance.between(0, 0.4)
    is_round, half = chance.happens(0.3), chance.between(330, 600)
    long = half * (1 if is_round else chance.between(1, 2))
    top = Top(centre, complex(np.exp(1j * chance.angle())), long, half, is_round)
    grow = float(top.holds(posts.place, posts.reach + 15).max(initial=1))
    return top._replace(half_x=long * grow, half_y=half * grow)


class Thing(NamedTuple):
    name: str
    place: complex
    sheets: list[Sheet]
    faces: tuple[Face, ...]
    """Its clear part."""


def _thing(maker: Maker, parts: things.Parts, place: complex, turn: float) -> Thing:
    sheets = [part.moved(place, turn) for part in parts if isinstance(part, Sheet)]
    return Thing(maker.__name__, place, sheets, tuple(p for p in parts if isinstance(p, Face)))


def _footprint(parts: things.Parts) -> tuple[Any, float, float]:
    """A row of circles along x that holds them: their centres and radius; and the height."""
    clouds = (
        p.points.reshape(-1, 3) if isinstance(p, Sheet) else p.points[:, (0, 0, 1)] * (0, 1, 1)
        for p in parts
    )
    x, y, z = np.vstack(list(clouds)).T
    half = max(np.abs(x).max() - np.abs(y).max(), 0)
    reach = np.hypot(np.maximum(np.abs(x) - half, 0), y).max()
    return np.linspace(-half, half, 7), float(reach), float(z.max())


def lay(
    glasses: Posts, top: Top, cameras: Sequence[Camera], cell: Cell, count: int, paint: Painter
) -> list[Thing]:
    """Things in view that touch no glass, keep clear of the cameras and hide little of a glass."""
    eye, rays = cameras[0].pose[:3, 3], ray_matrix(cameras[0])
    eyes = np.array([camera.pose[:3, 3] for camera in cameras])
    laid, taken = [], Posts(*(np.zeros(0),) * 3)
    makers = _ON_TABLE[paint.surroundings]
    for number in range(count):
        maker = things.plate if number < 2 and paint.happens(0.7) else paint.one_of(makers)
        row, reach, high = _footprint(parts := maker(paint))
        pixels = (1.2 * paint.uniform(2, _THROWS) - 0.1) * np.array(cell.shape)[::-1, None]
        x, y, z = rays @ np.vstack([pixels, np.ones(_THROWS)])
        places = complex(*eye[:2]) + (x + 1j * y) * eye[2] / np.maximum(-z, 1e-3)
        if len(glasses.place) and paint.happens(0.5):  # the first throws crowd round the glasses
            which = np.arange(_THROWS // 2) % len(glasses.place)
            apart = glasses.reach[which] + reach + np.linspace(5, 120, len(which))
            ways = np.exp(2j * np.pi * paint.uniform(len(which)))
            places[: len(which)] = glasses.place[which] + apart * ways
        turns = 2 * math.pi * paint.uniform(_THROWS)
        circles = (places[:, None] + np.exp(1j * turns)[:, None] * row)[..., None]
        fits = (top.holds(circles, 0.7 * reach) < 1).all(axis=(1, 2))
        near = np.maximum(np.abs(circles - eyes[:, :2] @ (1, 1j)) - reach, eyes[:, 2] - high)
        share = np.where(np.minimum(taken.top, high) < _FLAT_MM, 0.65, 0.95)
        for gaps in (
            near - 2 * CLEARANCE_MM,
            np.abs(circles - glasses.place) - glasses.reach - reach - 4,
            np.abs(circles - taken.place) - (taken.reach + reach) * share,
        ):
            fits &= (gaps > 0).all(axis=(1, 2))
        fits &= (glasses.hidden(Posts(places, reach + row[-1], high), eye) < 0.45).all(axis=0)
        if fits.any():
            best = fits.argmax()
            laid.append(_thing(maker, parts, complex(places[best]), float(turns[best])))
            new = circles[best, :, 0], np.full(7, reach), np.full(7, high)
            taken = Posts(*map(np.concatenate, zip(taken, new, strict=True)))
    return laid


def surround(glasses: Posts, top: Top, cameras: Sequence[Camera], paint: Painter) -> list[Thing]:
    """People, chairs and furniture beyond the table's far side."""
    around, first = [], paint.whole(0, 4)
    ahead = float(np.angle(top.centre - complex(*cameras[0].pose[:2, 3])))
    for seat in range(first, first + paint.whole(0, 4)):
        maker, heading = paint.one_of(_AROUND), ahead + 0.7 * (seat % 5 - 2)
        way = np.exp(1j * (heading + paint.between(-0.2, 0.2)))
        back = paint.between(500, 1200) if maker is things.furniture else paint.between(150, 260)
        place = top.centre + way * (1 / top.holds(top.centre + way, 0) + back)
        if all(abs(place - complex(*camera.pose[:2, 3])) > 600 for camera in cameras):
            thing = _thing(maker, maker(paint), complex(place), heading)
            around += [] if any(_touches(sheet, glasses) for sheet in thing.sheets) else [thing]
    return around


def _touches(sheet: Sheet, posts: Posts) -> bool:
    hull = cv2.convexHull(sheet.points[..., :2].reshape(-1, 2).astype(np.float32))
    inside = [cv2.pointPolygonTest(hull, (at.real, at.imag), True) for at in posts.place.tolist()]
    return bool(sheet.points[..., 2].max() > 0 and (inside + posts.reach > 0).any())
