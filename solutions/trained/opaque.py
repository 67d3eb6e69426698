"""Finding opaque glasses, from depth: each pixel votes on the table for its glass's axis."""

from itertools import islice

import numpy as np

from examiner import Picture, Report

from ..table import Table, find_table
from .labels import MOST_GLASSES, NO_GLASS, chance, reports_of, settle, spread
from .piles import gather
from .plan import CLEAN_MM, Indices, Points, Surface, raised
from .planes import depth_planes, to_scale
from .running import AT_ONCE, Network

REACH_MM = 1200
"""Readings farther than this from the middle of the rest are left out, which bounds the plan."""
SURE = 0.75
"""The least mean chance of being glass that a report's pixels must have."""
SURE_IF_CUT = 0.94
"""The same for one that is mostly out of frame on a cluttered table: it may be a bottle's foot."""
ABOVE_NOISE = 7
"""A glass's highest reading is this many times the table's noise. Noise alone hardly reaches 6."""
_CLUTTERED = 0.01
_FILL_PX = 25


def find_opaque(picture: Picture, votes: Network, depth: Network) -> list[Report]:
    table = find_table(picture)
    if table.noise_mm < CLEAN_MM:
        return _in_clean_depth(table, votes)
    if (scaled := to_scale(picture)) is not picture:
        table = find_table(scaled)
    return _in_noisy_depth(table, votes, depth, picture.depth_mm.shape)


def _in_clean_depth(table: Table, network: Network) -> list[Report]:
    pixels, points = _in_reach(Surface(table.picture), np.flatnonzero(raised(table)))
    if not len(pixels):
        return []
    votes = network.vote(points)
    if not len(kept := np.flatnonzero(votes[3] > -1.5)):
        return []
    others = len(pixels) - len(kept)
    pixels, votes, xy_mm = pixels[kept], votes[:, kept], points.xy_mm[:, kept]
    shape = table.height_mm.shape
    return [
        _report(pixels[voters], shape, agreed * sure)
        for voters, agreed in gather(xy_mm + votes[:2], votes[2])
        if (sure := float(chance(votes[3, voters]).mean())) > _needed(pixels[voters], shape, others)
    ]


def _in_noisy_depth(
    table: Table, network: Network, depth: Network, shape: tuple[int, ...]
) -> list[Report]:
    """The U-Net says which pixels are glass, holes included, and the votes say which glass."""
    odds, _ = depth.read(depth_planes(table.height_mm, table.noise_mm, table.picture.camera))
    given = raised(table) | ((odds > 0) & np.isfinite(table.height_mm))
    pixels, points = _in_reach(Surface(table.picture), np.flatnonzero(given))
    if not len(pixels):
        return []
    votes = network.vote(points)
    both = chance((votes[3] + odds.take(pixels)) / 2)
    labels, confidences = np.zeros(odds.shape, np.uint8), {}
    np.put(labels, pixels[(both < 0.3) & (votes[3] < 0)], NO_GLASS)
    if not len(kept := np.flatnonzero(both >= 0.3)):
        return []
    others = int(np.count_nonzero(both < 0.1))
    piles = gather((points.xy_mm + votes[:2])[:, kept], votes[2, kept], reach=18)
    for label, (voters, agreed) in enumerate(islice(piles, MOST_GLASSES), 1):
        own, sure = pixels[kept[voters]], float(both[kept[voters]].mean())
        np.put(labels, own, label)
        # A smooth hump of noise looks much like a foot whose bowl is out of frame.
        stands = (table.height_mm.take(own) > ABOVE_NOISE * table.noise_mm).any()
        if stands and sure > _needed(own, odds.shape, others):
            confidences[label] = agreed * sure
    return reports_of(settle(spread(labels, _FILL_PX), 5), odds, confidences, shape)


def find_in_format_1(picture: Picture, votes: Network, glass: Network) -> list[Report]:
    """Those weights take the table to be at z = 0, and have a network that tells it from glass."""
    surface = Surface(picture)
    if len(pixels := np.flatnonzero(surface.read)):
        with np.errstate(over="ignore"):
            parts = np.split(surface.relief(pixels), range(AT_ONCE, len(pixels), AT_ONCE))
        pixels = pixels[np.concatenate([glass.run(relief=part)[0] for part in parts]) > 0]
    pixels, points = _in_reach(surface, pixels)
    if not len(pixels):
        return []
    answers = votes.vote(points)
    piles = gather(points.xy_mm + answers[:2], answers[2])
    return [_report(pixels[voters], surface.read.shape, agreed) for voters, agreed in piles]


def _needed(pixels: Indices, shape: tuple[int, ...], others: int) -> float:
    """How sure a report must be, where `others` pixels belong to other objects."""
    if others < _CLUTTERED * shape[0] * shape[1]:
        return SURE
    rows, columns = np.divmod(pixels, shape[1])
    on_frame = (rows == 0) | (rows == shape[0] - 1) | (columns == 0) | (columns == shape[1] - 1)
    return SURE_IF_CUT if on_frame.sum() > np.sqrt(len(pixels)) / 2 else SURE


def _in_reach(surface: Surface, pixels: Indices) -> tuple[Indices, Points]:
    with np.errstate(all="ignore"):  # a saturated reading may overflow
        points = surface.points(pixels)
        if not len(pixels):
            return pixels, points
        middle_mm = np.median(points.xy_mm[:, :: len(pixels) // 500 + 1], axis=1, keepdims=True)
        near = (np.abs(points.xy_mm - middle_mm) < REACH_MM).all(axis=0)
    near &= np.isfinite(points.shape).all(axis=0)
    if near.all():
        return pixels, points
    return pixels[near], Points(*(part[..., near] for part in points))


def _report(pixels: Indices, shape: tuple[int, ...], confidence: float) -> Report:
    mask = np.zeros(shape, bool)
    np.put(mask, pixels, True)
    return Report(mask, confidence=confidence)
