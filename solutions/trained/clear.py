"""Finding clear glasses, from colour and any depth: each pixel votes for its mask's middle."""

import math
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from examiner import Camera, Picture, Report

from ..table import find_table
from .labels import MOST_GLASSES, chance, join, reports_of, settle, spread
from .piles import gather
from .planes import PIXELS_PER_MM, colour_planes, resized, to_scale
from .running import Network

SURE = 0.75
"""The least mean chance of being glass that a report's pixels must have."""
PARTED = 0.12
"""Masks that touch are one glass if the chance that two meet there is less than this."""
_UNPOSED_PX = 400
_UNPOSED_SLANT = math.radians(45)


def find_clear(picture: Picture, network: Network) -> list[Report]:
    table = find_table(to_scale(picture if picture.has_pose else _posed(picture)))
    colour, camera = table.picture.colour, table.picture.camera
    assert colour is not None
    odds, votes = network.read(colour_planes(colour, table.height_mm, camera))
    rows, columns = np.nonzero(odds > 0)
    if not len(rows):
        return []
    doubled = 2 * votes.shape[2], 2 * votes.shape[1]
    across, down, error, meets = (
        resized(each, doubled, cv2.INTER_LINEAR)[: odds.shape[0], : odds.shape[1]] for each in votes
    )
    landed = np.stack([columns + across[rows, columns], rows + down[rows, columns]]).astype(
        np.float32
    )
    labels, agreed = np.zeros(odds.shape, np.uint8), {}
    piles = gather(landed / PIXELS_PER_MM, error[rows, columns] / PIXELS_PER_MM)
    for label, (voters, agreed[label]) in enumerate(islice(piles, MOST_GLASSES), 1):
        labels[rows[voters], columns[voters]] = label
    labels = spread(labels, 12)
    # A large glass's votes may fall in two piles. Then nothing is seen to part its two masks.
    parted = np.asarray(cv2.dilate(chance(meets), np.ones((5, 5), np.uint8)), np.float32)
    inside = join(settle(labels * (odds > 0), 5), parted, PARTED)
    glass = chance(odds)
    sure = {label: float(glass[inside == label].mean()) for label in agreed if label in inside}
    confidences = {label: agreed[label] * share for label, share in sure.items() if share > SURE}
    return reports_of(spread(inside, 3), odds, confidences, picture.depth_mm.shape)


def _posed(picture: Picture) -> Picture:
    """Weights without photo.onnx take a picture that has no pose as upright and at a slant."""
    matrix, (rows, columns) = picture.camera.matrix, picture.depth_mm.shape
    away_mm = _UNPOSED_PX / max(rows, columns) * matrix[0, 0] / PIXELS_PER_MM
    cos, sin = math.cos(_UNPOSED_SLANT), math.sin(_UNPOSED_SLANT)
    pose = np.array([[1, 0, 0, 0], [0, -sin, cos, 0], [0, -cos, -sin, away_mm * sin], [0, 0, 0, 1]])
    return replace(
        picture, camera=Camera(matrix, pose), depth_mm=np.full_like(picture.depth_mm, np.nan)
    )
