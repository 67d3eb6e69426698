"""Choosing the networks that suit a picture."""

from pathlib import Path

import numpy as np

from examiner import CannotSit, Picture, Report

from ..photo import Colour, colour_of, is_overhead, is_photograph
from ..photo.looking import Floats, find_glasses
from ..table import find_table, require_pose
from .clear import find_clear
from .opaque import find_in_format_1, find_opaque
from .plan import raised
from .running import Network

_SURE = 0.8
_SOLID = 0.8
"""Depth shows less than this share of a clear glass standing above the table."""
_PATCHES, _CLOSE_LOOKS = 1600, 12


class Finder:
    """Weights hold those networks that their training had pictures for."""

    def __init__(self, folder: Path) -> None:
        self._photo = Network(path) if (path := folder / "photo.onnx").exists() else None
        self._colour = Network(path) if (path := folder / "colour.onnx").exists() else None
        self._for_depth: tuple[Network, Network] | None = None
        if not (self._colour or self._photo) or any(
            (folder / name).exists() for name in ("votes.onnx", "depth.onnx")
        ):
            votes = Network(folder / "votes.onnx")
            self._for_depth = (
                votes,
                Network(folder / ("glass.onnx" if votes.format == 1 else "depth.onnx")),
            )

    def find(self, picture: Picture) -> list[Report]:
        has_nothing_else = picture.colour is not None and not (self._colour or self._for_depth)
        suits_photo = is_photograph(picture) and not (self._colour and is_overhead(picture))
        if self._photo and (suits_photo or has_nothing_else):
            return find_glasses(colour_of(picture), self._look, _PATCHES, _CLOSE_LOOKS)
        if picture.colour is None or not self._colour:
            if not picture.has_depth and picture.grey.min() < picture.grey.max():
                raise CannotSit(
                    "These weights need depth, and the picture has none. "
                    "Train with the condition room too, or use the shipped weights."
                )
            return self._opaque(picture)
        clear = find_clear(picture, self._colour)
        if not self._for_depth or not picture.has_pose:
            return clear
        # A colour camera may see opaque glasses too. Where depth shows one whole, it is believed.
        standing = raised(find_table(picture))
        solid = [each for each in self._opaque(picture) if _is_solid(each, standing)]
        taken = np.any([each.mask for each in solid], axis=0) if solid else np.zeros_like(standing)
        rest = [each for each in clear if taken[each.mask].mean() < 0.5]
        # But among clear glasses, what is opaque is some other thing.
        surely_clear = sum(each.mask.sum() for each in rest if (each.confidence or 0) > _SURE)
        return rest if 2 * surely_clear > taken.sum() else solid + rest

    def _look(self, image: Colour) -> tuple[Floats, Floats]:
        assert self._photo
        odds, qualities = self._photo.run(image=image)
        return odds, qualities

    def _opaque(self, picture: Picture) -> list[Report]:
        if not self._for_depth:
            raise CannotSit(
                "These weights learnt on colour pictures alone, and this picture has no colour. "
                "Train with a condition such as noisy too, or use the shipped weights."
            )
        require_pose(picture)
        find = find_in_format_1 if self._for_depth[0].format == 1 else find_opaque
        return find(picture, *self._for_depth)


def _is_solid(report: Report, standing: np.ndarray) -> bool:
    return bool((report.confidence or 0) > _SURE and standing[report.mask].mean() > _SOLID)
