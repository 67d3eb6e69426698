"""Photographs of a laid table in a room, with no depth. `room` does the work."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, StrictBool

from examiner.scene import View
from examiner.settings import Between
from examiner.simulation.sensors import Tabletop, setting
from examiner.simulation.sensors.traced import Pair, Traced


class Photo(Traced):
    """A colour camera in a room. Of the keys that all sensors have, it heeds only model."""

    surroundings: Literal["room", "dining"] = Field(
        "room", description='whose panoramas, table tops and prints: "room" or "dining"'
    )
    hand_held: StrictBool = Field(True, description="if false, the cell's stations are kept")
    elevation_deg: Pair = setting((10, 70), 5, 90, "above the table; mostly in the lower half")
    field_mm: Pair = setting((330, 1650), 100, 5000, "the picture's width, at the glasses")
    zoom: Pair = setting((0.9, 1.6), 0.3, 5, "times the cell's focal length")
    things: Between[int] = setting((7, 24), 0, 40, "laid on the table, if there is room")
    flash: float = setting(0.15, 0, 1, "the share of pictures that it lights")
    jpeg: Between[int] = setting((45, 95), 5, 100, "the quality")

    heeds = ()
    lays_table = True

    @property
    def is_hand_held(self) -> bool:
        return self.hand_held

    def views(self, table: Tabletop, stations: Sequence[int]) -> tuple[list[View], tuple[str, ...]]:
        self.require()
        from examiner.simulation.room import photograph

        return photograph(table, self, stations)


SENSOR = Photo
