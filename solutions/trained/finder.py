"""Putting together the networks that a folder of weights holds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from examiner import Picture, Report

from ..parts import Parts
from ..photo import Colour, colour_of
from ..photo.looking import Floats, guesses_in, reports_of
from ..table import find_table, require_pose
from .clear import find_clear
from .opaque import find_in_format_1, find_opaque
from .plan import raised
from .running import Network

Find = Callable[[Picture], list[Report]]

_SURE = 0.8
_SOLID = 0.8
"""Depth shows less than this share of a clear glass standing above the table."""
_PATCHES, _CLOSE_LOOKS = 1600, 12
_OVERHEAD = 0.985
"""The cosine of 10°."""
_AGREED = 0.5
"""The IoU of all that two networks take for glass. Under `clear` from 9000 it is always more."""


def parts_in(folder: Path) -> Parts:
    depth: Find | None = None
    held = {path.stem for path in folder.glob("*.onnx")}
    if held & {"votes", "depth"} or not held & {"photo", "colour"}:
        votes = Network(folder / "votes.onnx")
        second = Network(folder / ("glass.onnx" if votes.format == 1 else "depth.onnx"))
        depth = partial(_opaque, votes, second)

    clear = (
        partial(find_clear, network=Network(folder / "colour.onnx")) if "colour" in held else None
    )
    photo = partial(_in_photograph, Network(folder / "photo.onnx")) if "photo" in held else None
    colour = partial(_from_either, photo, clear) if photo and clear else photo or clear
    both = partial(_clear_and_opaque, colour, depth) if colour and depth else colour
    return Parts(depth, both if photo else None, both)


def _opaque(votes: Network, second: Network, picture: Picture) -> list[Report]:
    require_pose(picture)
    return (find_in_format_1 if votes.format == 1 else find_opaque)(picture, votes, second)


def _in_photograph(network: Network, picture: Picture) -> list[Report]:
    def look(image: Colour) -> tuple[Floats, Floats]:
        odds, qualities = network.run(image=image)
        return odds, qualities

    guesses = guesses_in(colour_of(picture), look, _PATCHES, _CLOSE_LOOKS)
    return reports_of(guesses, picture.grey.shape)


def _from_either(photo: Find, clear: Find, picture: Picture) -> list[Report]:
    """From straight above `clear` is the sharper, but a real picture may lead it far astray."""
    seen = photo(picture)
    if picture.colour is None or picture.camera.pose[2, 2] > -_OVERHEAD:
        return seen
    sharp = clear(picture)
    one, other = (np.any([each.mask for each in reports], axis=0) for reports in (seen, sharp))
    return sharp if (one & other).sum() >= _AGREED * (one | other).sum() else seen


def _clear_and_opaque(in_colour: Find, opaque: Find, picture: Picture) -> list[Report]:
    """A colour camera may see opaque glasses too. Where depth shows one whole, it is believed."""
    clear = in_colour(picture)
    if not (picture.has_depth and picture.has_pose):
        return clear
    standing = raised(find_table(picture))
    solid = [each for each in opaque(picture) if _is_solid(each, standing)]
    taken = np.any([each.mask for each in solid], axis=0) if solid else np.zeros_like(standing)
    rest = [each for each in clear if taken[each.mask].mean() < 0.5]
    # But among clear glasses, what is opaque is some other thing.
    surely_clear = sum(each.mask.sum() for each in rest if (each.confidence or 0) > _SURE)
    return rest if 2 * surely_clear > taken.sum() else solid + rest


def _is_solid(report: Report, standing: np.ndarray) -> bool:
    return bool((report.confidence or 0) > _SURE and standing[report.mask].mean() > _SOLID)
