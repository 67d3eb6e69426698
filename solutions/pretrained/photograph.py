"""A photograph at the size that the models read, and SAM's outlines of it as reports."""

from collections.abc import Sequence

import cv2
import numpy as np

from examiner import Picture, Report

from ..photo import Colour, colour_of
from .view import Floats, Mask


def resized(picture: Picture, longer: int) -> Colour:
    """Its colour, with a longer side of so many pixels."""
    colour = np.ascontiguousarray(colour_of(picture))
    scale = longer / max(colour.shape[:2])
    size = [max(1, round(side * scale)) for side in colour.shape[1::-1]]
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(colour, size, interpolation=how), np.uint8)


def filled(mask: Mask) -> Mask:
    """Without its holes. SAM leaves out things that it sees through a glass."""
    whole = mask.astype(np.uint8)
    rims, _ = cv2.findContours(whole, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(whole, rims, -1, (1,), cv2.FILLED)
    return whole.astype(bool)


def full_mask(logits: Floats, picture: Picture) -> Mask:
    """An outline at the picture's own size."""
    return filled(cv2.resize(logits, picture.grey.shape[::-1]) > 0)


def reports_of(logits: Sequence[Floats], chances: Floats, picture: Picture) -> list[Report]:
    """The likeliest first, without those that lie half within a likelier one."""
    reports: list[Report] = []
    for index in np.argsort(-chances, kind="stable"):
        mask = full_mask(logits[index], picture)
        area = np.count_nonzero(mask)
        if area and all(2 * np.count_nonzero(mask & each.mask) < area for each in reports):
            reports.append(Report(mask, confidence=min(float(chances[index]), 1.0)))
    return reports
