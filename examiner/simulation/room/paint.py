"""What things in the room look like: panoramas, table tops, food, print and glaze."""

import colorsys
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from examiner.picture import Floats
from examiner.simulation.room.sheets import Tile
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer import table
from examiner.simulation.tracer.maps import Chance
from examiner.simulation.tracer.prints import printed

Shown = tuple[float, ...]
"""Red, green and blue from 0 to 255."""

# fmt: off
_FOODS = (
    (215, 160, 85), (190, 120, 55), (235, 205, 140), (240, 230, 200), (120, 65, 35), (70, 35, 22),
    (190, 45, 25), (215, 90, 35), (235, 150, 35), (235, 200, 70), (70, 115, 35), (135, 165, 60),
    (215, 135, 120), (150, 85, 50), (225, 180, 110),
)
# fmt: on


@cache
def _panoramas(surroundings: str) -> list[Any]:
    files = sorted((Path(__file__).with_name("panoramas") / surroundings).glob("*.jpg"))
    return [cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR) for file in files]


class Painter(Chance):
    """Random draws, and tiles painted from them."""

    def __init__(self, seed: int, name: str, surroundings: str) -> None:
        super().__init__(seed, f"{surroundings} {name}")
        self.surroundings = surroundings

    def panorama(self) -> Floats:
        """(256, 512, 3) of light, about 1 at the horizon: turned, perhaps mirrored, and tinted."""
        stored = self.one_of(_panoramas(self.surroundings))[:, :: self.one_of((1, -1)), ::-1]
        light = np.exp2((np.arange(256, dtype=np.float32) - 128) / 20)
        view = cv2.LUT(np.roll(stored, self.whole(0, 511), axis=1), light)
        vivid = self.between(0.5, 1.3)
        mix = (vivid * np.eye(3) + (1 - vivid) / 3) * np.exp(0.2 * self.normal(3, 1))
        return np.asarray(np.maximum(cv2.transform(view, mix), 0))

    def dye(self) -> Shown:
        """White, dark or coloured, as made things are."""
        saturation, value = self.one_of(((0.1, 0.93), (0.5, 0.2), (0.95, 0.75), (0.7, 0.55)))
        hue = self.between(-0.03, 0.14) if self.happens(0.4) else self.between(0, 1)
        shares = saturation * self.between(0.3, 1), value * self.between(0.8, 1.05)
        return tuple(255 * each for each in colorsys.hsv_to_rgb(hue % 1, *shares))

    def white(self) -> Shown:
        return tuple((self.between(205, 240) - self.uniform(3) * (4, 6, 16)).tolist())

    def edible(self) -> Shown:
        return tuple((self.one_of(_FOODS) * np.exp(0.07 * self.normal(3))).tolist())

    def flat(self, colour: ArrayLike, side: int = 2) -> Tile:
        return np.tile(np.clip(colour, 0, 255).astype(np.uint8), (side, side, 1))

    def mottled(self, tile: Tile, strength: float) -> Tile:
        """With blots of every size."""
        noise = self.normal(4, 4)
        while len(noise) < len(tile):
            side = min(len(noise) * 3, len(tile))
            noise = cv2.resize(noise, (side, side)) + 0.8 * self.normal(side, side)
        gain = cv2.merge([1 + noise * (strength * each) for each in (0.75, 1, 1.2)])
        return np.asarray(cv2.multiply(tile, gain, dtype=cv2.CV_8U))

    def pattern(self, ground: Shown, side: int = 128) -> Tile:
        ink = printed(self, side, self.whole(2, 9), self.surroundings)
        shades = np.linspace(ground, self.dye(), 256).astype(np.uint8)
        return np.asarray(shades.take((ink * 255).astype(np.uint8), axis=0))

    def fabric(self) -> Tile:
        tile = self.pattern(self.dye()) if self.happens(0.35) else self.flat(self.dye(), 96)
        return self.mottled(tile, 0.05)

    def food(self, side: int) -> Tile:
        """Pieces of a few colours, each with its shadow, on a sauce or a crust."""
        tile, size = self.flat(self.edible(), side), self.scale(0.015, 0.08) * side
        for _ in range(self.whole(1, 4)):
            colour, long = np.array(self.edible()), self.scale(1, 4)
            for x, y, turn, light in self.uniform(
                int(self.scale(0.5, 6) * side / size), 4
            ).tolist():
                axes = (int(size * long**0.5 * (0.4 + light)), int(size / long**0.5 * (0.5 + turn)))
                for shift, share in ((1, 0.5), (0, 0.8 + 0.35 * light)):
                    at = (int(x * side) + shift, int(y * side) + shift)
                    cv2.ellipse(tile, at, axes, 999 * turn, 0, 360, (colour * share).tolist(), -1)
            size *= self.between(0.5, 1)
        ragged = cv2.resize(self.normal(side // 5, side // 5, 2), (side, side)) * 2.2
        ragged += np.mgrid[:side, :side].T
        torn: Any = cv2.remap(tile, ragged, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return self.mottled(torn, self.between(0.05, 0.13))

    def view(self, side: int = 256) -> Tile:
        """A photograph: part of a panorama."""
        size, left = self.whole(50, 120), self.whole(0, 390)
        part = self.one_of(_panoramas(self.surroundings))[60 : 60 + size, left : left + size]
        return np.asarray(cv2.convertScaleAbs(cv2.resize(part, (side, side)), None, 2, -130))

    def page(self, side: int = 192) -> Tile:
        """Print, as on a menu, a label or a screen."""
        tile = self.flat(self.white() if self.happens(0.6) else self.dye(), side)
        ink = (25, 25, 25) if tile.mean() > 130 else self.white()
        for _ in range(self.whole(0, 2)):
            size = self.whole(side // 4, side - 1)
            top, left = self.whole(0, side - size), self.whole(0, side - size)
            picture = self.view(size) if self.happens(0.6) else self.flat(self.dye(), size)
            tile[top : top + size, left : left + size] = picture
        row = 0.0
        while (row := row + 30 * (type_size := self.scale(0.2, 1.3)) + self.scale(1, 25)) < side:
            words = "".join(self.one_of("aeinorstlmdhcug  AESTM") for _ in range(self.whole(4, 36)))
            at, colour = (self.whole(4, 40), int(row)), ink if self.happens(0.7) else self.dye()
            font, weight = self.whole(0, 4), 1 + (type_size > 0.7)
            cv2.putText(tile, words, at, font, type_size, colour, weight, cv2.LINE_AA)
        return tile

    def table_top(self, look: Look) -> table.Surface:
        share, gloss = self.between(0, 1), self.between(0.2, 1)
        if share < 0.42:
            tile, gloss = table.dyed_cloth(look, self, self.surroundings), 0.0
        elif share > 0.8 and self.surroundings == "room":
            tile, gloss = table.plain(look, self)
        else:
            grain = table.wood(self) if self.surroundings == "room" else self._boards()
            colour = self.colour(self.between(0.3, 0.8), (0.04, 0.1)) * self.scale(0.06, 0.65)
            depth = self.between(*look.grain) * np.array([1, 1.2, 1.4], np.float32)
            tile = np.minimum(np.exp(grain * depth[:, None, None]) * colour[:, None, None], 0.9)
        return table.Surface(tile, gloss, self.angle())

    def _boards(self) -> Floats:
        """Staves glued side by side, each with a shade of its own."""
        width = self.one_of((32, 64, 128))
        grain = 0.1 * table.mottle(self, 120, 2.5) + 0.12 * table.mottle(self, 200, 9)
        for top in range(0, table.SIDE, width):
            stave = np.roll(grain[top : top + width], self.whole(0, table.SIDE), axis=1)
            grain[top : top + width] = stave + self.between(-0.2, 0.2)
            grain[top] -= 0.5
        return grain
