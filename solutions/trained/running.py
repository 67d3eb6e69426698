"""Opening the networks and running them, with onnxruntime."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from examiner import Refusal

from . import FORMAT
from .piles import close_gaps
from .plan import CELL_MM, Floats, Points, draw_plan
from .planes import MULTIPLE

REMEDY = "Make the weights with: examine train --solution trained"
AT_ONCE = 1 << 16
"""Pixels a call, which bounds the memory that a large picture takes."""
_MARGIN = 4
_UNSEEN_GAP = 32
"""Cells of bare table across which the network sees next to nothing."""


class Network:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # onnxruntime does not read this itself, and would give every worker all the cores.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        try:
            model = path.read_bytes()
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise Refusal(f"Cannot load the network {path}: {error}. {REMEDY}") from None
        found = self._session.get_modelmeta().custom_metadata_map.get("format")
        if found not in map(str, range(1, FORMAT + 1)):
            raise Refusal(
                f"{path} is in format {found}; this release reads up to {FORMAT}. {REMEDY}"
            )
        self.format = int(found)

    def run(self, **inputs: np.ndarray) -> list[Floats]:
        return list(self._session.run(None, inputs))

    def read(self, planes: Floats) -> list[Floats]:
        """A U-Net's answers for planes of any size: each is cut to the picture's own part."""
        rows, columns = planes.shape[:2]
        padded = np.pad(
            planes.transpose(2, 0, 1), ((0, 0), (0, -rows % MULTIPLE), (0, -columns % MULTIPLE))
        )
        odds, votes = self.run(planes=padded[None])
        return [odds[0, :rows, :columns], votes[0, :, : (rows + 1) // 2, : (columns + 1) // 2]]

    def vote(self, points: Points) -> Floats:
        """The voting network's answers, as (answers, points)."""
        spots = close_gaps(points.xy_mm / np.float32(CELL_MM), _UNSEEN_GAP) + _MARGIN
        along_x, along_y = (4 * (int(most + _MARGIN) // 4 + 1) for most in spots.max(axis=1))
        grid, cells, pixels = draw_plan(points, spots, (along_x, along_y))
        parts = (np.s_[None, first : first + AT_ONCE] for first in range(0, len(cells), AT_ONCE))
        votes = [
            self.run(grid=grid[None], cells=cells[at], pixels=pixels[at])[0][0] for at in parts
        ]
        return np.concatenate(votes).T
