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


def parts_in(folder: Path) -> Parts:
    depth: Find | None = None
    held = {path.stem for path in folder.glob("*.onnx")}
    if held & {"votes", "depth"} or not held & {"photo", "colour"}:
        votes = Network(folder / "votes.onnx")
        second = Network(folder / ("glass.onnx" if votes.format == 1 else "depth.onnx"))
        depth = partial(_opaque, votes, second)

    def in_colour(name: str, find: Callable[[Picture, Network], list[Report]]) -> Find | None:
        if name not in held:
            return None
        return partial(_clear_and_opaque, find, Network(folder / f"{name}.onnx"), depth)

    return Parts(depth, in_colour("photo", _in_photograph), in_colour("colour", find_clear))


def _opaque(votes: Network, second: Network, picture: Picture) -> list[Report]:
    require_pose(picture)
    return (find_in_format_1 if votes.format == 1 else find_opaque)(picture, votes, second)


def _in_photograph(picture: Picture, network: Network) -> list[Report]:
    def look(image: Colour) -> tuple[Floats, Floats]:
        odds, qualities = network.run(image=image)
        return odds, qualities

    guesses = guesses_in(colour_of(picture), look, _PATCHES, _CLOSE_LOOKS)
    return reports_of(guesses, picture.grey.shape)


def _clear_and_opaque(
    find: Callable[[Picture, Network], list[Report]],
    network: Network,
    opaque: Find | None,
    picture: Picture,
) -> list[Report]:
    """A colour camera may see opaque glasses too. Where depth shows one whole, it is believed."""
    clear = find(picture, network)
    if not (opaque and picture.has_depth and picture.has_pose):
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
