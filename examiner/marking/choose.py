"""Which of a glass's reports it is marked by. Neither quality nor a list's order ever decides."""

import math
from collections.abc import Callable, Iterable, Sequence

from examiner.marking.locate import Location
from examiner.marking.match import PictureTruth, Sighting
from examiner.scene import TrueGlass


def distance_from_station(key: PictureTruth, x_mm: float, y_mm: float) -> float:
    """Horizontal, and rounded so that a tie on paper is a tie in floating point too."""
    pose = key.view.camera.pose
    return round(math.hypot(pose[0, 3] - x_mm, pose[1, 3] - y_mm), 9)


def nearest_first(glass: TrueGlass, keys: Sequence[PictureTruth]) -> list[PictureTruth]:
    """The stations' order for a glass, fixed before any report is read. Ties: the lower number."""
    x_mm, y_mm = glass.x_mm, glass.y_mm
    if x_mm is None or y_mm is None:
        return list(keys)
    return sorted(keys, key=lambda key: distance_from_station(key, x_mm, y_mm))


def due_station(number: int, order: Sequence[PictureTruth], min_pixels: int) -> PictureTruth | None:
    """The nearest station that shows enough of the glass."""
    return next((key for key in order if key.usable[number] >= min_pixels), None)


def at_station(sightings: Iterable[Sighting], key: PictureTruth | None) -> list[Sighting]:
    """Those in one picture, the one to keep first: most seen pixels, then by content."""
    return sorted((s for s in sightings if s.key is key), key=lambda s: (-s.pixels, s.rank))


def nearest_reporting(
    sightings: Sequence[Sighting], order: Sequence[PictureTruth]
) -> list[Sighting]:
    return next((there for key in order if (there := at_station(sightings, key))), [])


def fuse_by_place(
    sightings: Iterable[Sighting], locate: Callable[[Sighting], Location], apart_mm: float
) -> list[Sighting]:
    """What an arm would keep, with no answer key: nearest its own station first, no two close."""

    def order(sighting: Sighting) -> tuple[float, int, int, int]:
        away_mm = distance_from_station(sighting.key, *locate(sighting)[:2])
        return away_mm, sighting.station, -sighting.pixels, sighting.rank

    taken: list[Sighting] = []
    for sighting in sorted(sightings, key=order):
        place = locate(sighting)[:2]
        if all(math.dist(place, locate(other)[:2]) > apart_mm for other in taken):
            taken.append(sighting)
    return taken
