"""Answers that fail in one known way. Each is made from the truth of one picture."""

import cv2
import numpy as np
from scipy import ndimage

from examiner.picture import pixel_rays


def glasses(view):
    ids = view.truth.ids
    return [ids == number for number in range(1, ids.max() + 1) if (ids == number).any()]


def grown(mask, pixels):
    """Shrunk, if `pixels` is negative."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask.astype(np.uint8), disc) > 0


def heights_mm(view, depth_mm):
    return view.camera.pose[2, 3] + pixel_rays(view.camera, view.shape)[2] * depth_mm


def fat(view, pixels=3):
    return [grown(mask, pixels) for mask in glasses(view)]


def thin(view, pixels=3):
    return fat(view, -pixels)


def footless(view, up_to_mm=25):
    return [mask & (heights_mm(view, view.truth.depth_mm) > up_to_mm) for mask in glasses(view)]


def merging(view, together=2):
    masks = glasses(view)
    return [np.any(masks[n : n + together], axis=0) for n in range(0, len(masks), together)]


def plates(view):
    others = view.truth.others
    return glasses(view) + [others == n for n in range(1, others.max() + 1)]


def trusting(view, over_mm=10):
    labels, _ = ndimage.label(heights_mm(view, view.observed.depth_mm) > over_mm)
    large = np.flatnonzero(np.bincount(labels.ravel()) >= 50)
    return [labels == n for n in large if n]


def shifted(view, pixels=4):
    return [ndimage.shift(mask, (pixels, -pixels), order=0) for mask in glasses(view)]
