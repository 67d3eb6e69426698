"""Examine your own Ultralytics segmentation weights.

    pip install ultralytics-opencv-headless   # plain `ultralytics` would replace our OpenCV
    examine export data --labels --format yolo
    yolo segment train data=data/data.yaml model=yolo26n-seg.pt
    examine run --solution examples/ultralytics_plugin.py --option weights=best.pt

Ultralytics is licensed under the AGPL, and is no dependency of glass-examiner. By default it
sends usage data and installs packages. This file turns both off; for the `yolo` command, run
`yolo settings sync=False` first.
"""

import os
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")  # read as it is imported

import numpy as np
from ultralytics import YOLO

from examiner import Picture, Report


class Segmenter:
    def __init__(self, model: YOLO, confidence: float) -> None:
        self.model = model
        self.confidence = confidence

    def find(self, picture: Picture) -> list[Report]:
        image = np.dstack([picture.grey] * 3)  # what the exported pictures hold
        # Without retina_masks the masks have the network's padded size, not the picture's.
        [result] = self.model.predict(image, conf=self.confidence, retina_masks=True, verbose=False)
        if result.masks is None:
            return []
        masks, confidences = result.masks.data.cpu().numpy() > 0.5, result.boxes.conf.tolist()
        return [Report(mask, confidence=c) for mask, c in zip(masks, confidences, strict=True)]


def load(weights: str, confidence: float = 0.25) -> Segmenter:
    if not Path(weights).is_file():  # Ultralytics would look for a download of that name
        raise ValueError(f"There is no file {weights}. Give --option weights=FILE.pt")
    model = YOLO(weights)
    if model.task != "segment":
        raise ValueError(f"{weights} is a {model.task} model. Give a segmentation model.")
    return Segmenter(model, confidence)
