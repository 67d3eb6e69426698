"""Captures as a user has them: plain files, with no pose, through a lens that bends."""

import json

import cv2
import numpy as np
from PIL import Image

from support.hand_ins import picture, write


def bent(pixels, matrix, coefficients, how=cv2.INTER_NEAREST):
    """What the lens makes of a pinhole's picture: by OpenCV's iteration, not the map we undo."""
    grid = np.dstack(np.indices(pixels.shape[:2], np.float64)[::-1])
    points = cv2.undistortPoints(grid.reshape(-1, 1, 2), matrix, np.array(coefficients), P=matrix)
    return cv2.remap(pixels, points.reshape(grid.shape).astype(np.float32), None, how)


def take_apart(export, folder, coefficients):
    """A labelled COCO export as captures. Returns each stem's true pose."""
    images = json.loads((export / "exam.json").read_text())["images"]
    for image in images:
        matrix = np.array(image["camera_matrix"])
        for kind, key, how in (
            ("rgb", "file_name", cv2.INTER_LINEAR),
            ("depth", "depth_file_name", cv2.INTER_NEAREST),
            ("masks", "ids_file_name", cv2.INTER_NEAREST),
        ):
            pixels = np.array(Image.open(source := export / image[key]))
            write(folder / kind / source.name, picture(bent(pixels, matrix, coefficients, how)))
    size = {name: image[name] for name in ("width", "height")}
    write(folder / "camera.json", {**size, "K": matrix.ravel().tolist(), "D": list(coefficients)})
    return {(export / each["file_name"]).stem: np.array(each["camera_pose"]) for each in images}


def plane_error(pose, true_pose):
    """In mm under the camera, and in degrees."""
    angle = np.arccos(min(pose[2, :3] @ true_pose[2, :3], 1))
    return abs(pose[2, 3] - true_pose[2, 3]), np.degrees(angle)
