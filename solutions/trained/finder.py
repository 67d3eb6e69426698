"""Running the networks on a picture, with onnxruntime."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from examiner import Picture, Refusal, Report

from ..table import require_pose
from .features import CELL_MM, FORMAT, Floats, Points, Surface, draw_plan
from .piles import close_gaps, gather

_AT_ONCE = 1 << 16
"""Pixels a call, which bounds the memory that a large picture takes."""
_MARGIN = 4
_UNSEEN_GAP = 32
"""Cells of bare table across which the network sees next to nothing."""


class Finder:
    def __init__(self, folder: Path) -> None:
        self._glass = _open(folder / "glass.onnx")
        self._votes = _open(folder / "votes.onnx")

    def find(self, picture: Picture) -> list[Report]:
        require_pose(picture)
        surface = Surface(picture)
        pixels = np.flatnonzero(surface.read)
        if len(pixels):
            parts = np.split(surface.relief(pixels), range(_AT_ONCE, len(pixels), _AT_ONCE))
            odds = np.concatenate([self._glass.run(None, {"relief": part})[0] for part in parts])
            pixels = pixels[odds > 0]
        if not len(pixels):
            return []
        points = surface.points(pixels)
        votes = self._vote(points)
        reports = []
        for voters, confidence in gather(points.xy_mm + votes[:2], votes[2]):
            mask = np.zeros(surface.read.shape, bool)
            np.put(mask, pixels[voters], True)
            reports.append(Report(mask, confidence=confidence))
        return reports

    def _vote(self, points: Points) -> Floats:
        """(3, pixels): the way to each pixel's axis and the error expected, in mm."""
        spots = close_gaps(points.xy_mm / np.float32(CELL_MM), _UNSEEN_GAP) + _MARGIN
        along_x, along_y = (4 * (int(most + _MARGIN) // 4 + 1) for most in spots.max(axis=1))
        grid, cells, pixels = draw_plan(points, spots, (along_x, along_y))
        parts = (np.s_[None, first : first + _AT_ONCE] for first in range(0, len(cells), _AT_ONCE))
        feeds = ({"grid": grid[None], "cells": cells[at], "pixels": pixels[at]} for at in parts)
        return np.concatenate([self._votes.run(None, feed)[0][0] for feed in feeds]).T


def _open(path: Path) -> onnxruntime.InferenceSession:
    remedy = "Make the weights with: examine train --solution trained"
    options = onnxruntime.SessionOptions()
    # onnxruntime does not read this itself, and would give every worker all the cores.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise Refusal(f"Cannot load the network {path}: {error}. {remedy}") from None
    found = session.get_modelmeta().custom_metadata_map.get("format")
    if found != str(FORMAT):
        raise Refusal(f"{path} is in format {found}; this release reads {FORMAT}. {remedy}")
    return session
