"""Calming a real sensor's depth, for the solutions that read surfaces from it."""

import cv2
import numpy as np

from .table import Floats

QUIET_MM = 0.05
"""Depth with less noise than this was only rounded, and is taken as it is."""


def smoothed(depth_mm: Floats) -> Floats:
    """Narrow holes take their farther side's depth; then a median calms noise and ragged edges."""
    holes, none = np.isnan(depth_mm), np.float32(1e30)
    depth_mm = np.where(holes, none, depth_mm)
    closed = cv2.morphologyEx(depth_mm, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    calm = cv2.medianBlur(np.where(holes, closed, depth_mm), 5)
    return np.where(calm < none, calm, np.nan).astype(np.float32)
