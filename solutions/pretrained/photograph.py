"""A photograph at the size that the models read, and SAM's outlines of it as reports."""

from collections.abc import Sequence

import cv2
import numpy as np

from examiner import Picture, Report

from ..photo import Colour, colour_of
from .view import Floats, Mask

LONGEST = 1333
"""DETR was trained on no longer side, and SAM on a shorter one."""


def reduced(picture: Picture) -> Colour:
    """Its colour, with no side over `LONGEST`."""
    colour = np.ascontiguousarray(colour_of(picture))
    scale = min(1, LONGEST / max(colour.shape[:2]))
    size = [max(1, round(side * scale)) for side in colour.shape[1::-1]]
    return np.asarray(cv2.resize(colour, size, interpolation=cv2.INTER_AREA), np.uint8)


def filled(mask: Mask) -> Mask:
    """Without its holes. SAM leaves out things that it sees through a glass."""
    whole = mask.astype(np.uint8)
    rims, _ = cv2.findContours(whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(whole, rims, -1, (1,), cv2.FILLED)
    return whole.astype(bool)


def reports_of(logits: Sequence[Floats], chances: Floats, picture: Picture) -> list[Report]:
    """The likeliest first, at the picture's size. One that lies half within a likelier goes."""
    reports: list[Report] = []
    for index in np.argsort(-chances, kind="stable"):
        mask = filled(cv2.resize(logits[index], picture.grey.shape[::-1]) > 0)
        area = np.count_nonzero(mask)
        if area and all(2 * np.count_nonzero(mask & each.mask) < area for each in reports):
            reports.append(Report(mask, confidence=min(float(chances[index]), 1.0)))
    return reports
