"""From the pixels that voted for each glass to its whole mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from examiner import Report

from .plan import Floats
from .planes import resized

Labels = NDArray[np.uint8]
Mask = NDArray[np.bool_]

NO_GLASS = 255
"""The label of what is known to be something else. 0 is not yet known."""
MOST_GLASSES = 254
_DOUBT = 0.06


def spread(labels: Labels, reach_px: float) -> Labels:
    """Give each unlabelled pixel the nearest label, if there is one within reach."""
    if not labels.any():
        return labels
    away_px, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.where(away_px <= reach_px, labels[labels > 0][nearest - 1], np.uint8(0))


def settle(labels: Labels, width_px: int) -> Labels:
    """Give each labelled pixel the label that is commonest around it."""
    best, settled = np.zeros(labels.shape, np.uint8), labels.copy()
    for label in np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1:
        share = cv2.blur((labels == label) * np.uint8(255), (width_px, width_px))
        settled[share > best] = label
        np.maximum(best, share, out=best)
    return settled * (labels > 0)


def join(labels: Labels, parted: Floats, least: float) -> Labels:
    """Join labels that touch where `parted` averages under `least`, the least parted first."""
    while True:
        pairs, marks = [], []
        for rows, marked in ((labels, parted), (labels.T, parted.T)):
            low, high = np.minimum(rows[:-1], rows[1:]), np.maximum(rows[:-1], rows[1:])
            touch = (low > 0) & (low != high)
            pairs.append(low[touch].astype(np.intp) * 256 + high[touch])
            marks.append(marked[:-1][touch])
        found, which, length = np.unique(
            np.concatenate(pairs), return_inverse=True, return_counts=True
        )
        # A seam that is short for the masks' size says little, so it starts as partly parted.
        areas = np.bincount(labels.ravel())
        doubt = _DOUBT * np.sqrt(np.minimum(areas[found // 256], areas[found % 256]))
        means = (np.bincount(which, np.concatenate(marks), len(found)) + doubt) / (length + doubt)
        if not len(found) or means.min() >= least:
            return labels
        kept, gone = divmod(int(found[means.argmin()]), 256)
        labels = np.where(labels == gone, np.uint8(kept), labels)


def reports_of(
    labels: Labels, odds: Floats, confidences: dict[int, float], shape: tuple[int, ...]
) -> list[Report]:
    """A report of this shape for each label that has a confidence: where the odds are for glass."""
    if labels.shape != shape:
        size = shape[1], shape[0]
        labels, odds = resized(labels, size), resized(odds, size, cv2.INTER_LINEAR)
    labels = labels * (odds > 0)
    masks = ((labels == label, confidence) for label, confidence in confidences.items())
    return [Report(mask, confidence=confidence) for mask, confidence in masks if mask.any()]


def chance(odds: Floats) -> Floats:
    """From log-odds."""
    return np.asarray((1 + np.tanh(odds / 2)) / 2)
