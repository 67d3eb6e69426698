"""Pictures that a depth solution should cope with, and a plain check of its masks."""

from dataclasses import replace

import numpy as np

import examiner
from examiner.scene import shade
from examiner.simulation.glass import Glass
from examiner.simulation.render import render

CELLS = {
    "standard": {},
    "coarse": {"camera": {"width": 161, "height": 117}},
    "fine, off-centre lens": {
        "camera": {"width": 500, "height": 410, "fx": 400, "fy": 450, "cx": 230, "cy": 215},
        "stations": [{"position_mm": [480, -260, 500]}],
    },
    "tilted and rolled": {
        "stations": [
            {"position_mm": [150, -200, 450], "look_at_mm": [480, -260, 50], "roll_deg": 30}
        ]
    },
    "below the rims": {
        "stations": [{"position_mm": [-50, -260, 120], "look_at_mm": [480, -260, 90]}]
    },
}


def _holes(fill):
    return lambda depth, random: np.where(random.random(depth.shape) < 0.03, fill, depth)


DEPTHS = {
    "rounded": lambda depth, random: np.round(depth, 1),
    "noisy": lambda depth, random: depth + random.normal(0, 0.2, depth.shape),
    "NaN holes": _holes(np.nan),
    "zero holes": _holes(0),
    "infinite holes": _holes(np.inf),
}


def _bowed(depth, random):
    u, v = np.meshgrid(*(np.linspace(-1, 1, side) for side in depth.shape[::-1]))
    return depth - 3 * np.cos(1.5 * u) * np.cos(1.5 * v)


def blotches(sigma_px):
    """Adds white noise that was smoothed by a Gaussian and then scaled to an RMS of 1 mm."""

    def spoil(depth, random):
        down, across = np.ix_(*(np.fft.fftfreq(side) for side in depth.shape))
        gain = np.exp(-2 * (np.pi * sigma_px) ** 2 * (down**2 + across**2))
        noise = np.fft.ifft2(gain * np.fft.fft2(random.normal(size=depth.shape))).real
        return depth + noise / noise.std()

    return spoil


FAULTS = {
    "short": lambda depth, random: depth - 0.3,
    "bowed": _bowed,
    "white noise": lambda depth, random: depth + random.normal(0, 1.5, depth.shape),
    "in steps of 2 mm": lambda depth, random: 2 * np.round(depth / 2 + 0.3),
    "blotches": blotches(7),
}
"""Unlike the noisy sensor's."""


def examples(cell="standard", depth=None, family="packed"):
    """(picture, ids) for one arrangement of each kind. Pixels without a reading have id 0."""
    random = np.random.default_rng(0)
    chosen = examiner.training(
        family=family, first=9500, count=4, cell=examiner.Cell(**CELLS[cell])
    )
    for example in list(chosen)[:: len(chosen) // 4]:
        depth_mm = example.picture.depth_mm
        if depth:
            depth_mm = (DEPTHS | FAULTS)[depth](depth_mm, random).astype(np.float32)
        read = np.isfinite(depth_mm) & (depth_mm > 0)
        yield replace(example.picture, depth_mm=depth_mm), example.ids * read


def tumbler(x_mm, y_mm, height_mm=120, width_mm=70):
    return Glass(
        kind="straight", x_mm=x_mm, y_mm=y_mm, height_mm=height_mm, width_mm=width_mm, base=0.95
    )


def goblet(x_mm, y_mm, height_mm=200):
    sizes = {"width_mm": 80, "base": 0.8, "stem_mm": 10, "stem_top": 0.4}
    return Glass(kind="stemmed", x_mm=x_mm, y_mm=y_mm, height_mm=height_mm, **sizes)


def picture_of(glasses, kind="mixed", shape=(240, 320), camera=None):
    """(picture, ids), by default from the middle station."""
    cell = examiner.Cell()
    view = render(glasses, camera or cell.cameras()[1], shape)
    depth_mm = view.depth_mm.copy()
    picture = examiner.Picture(shade(depth_mm), depth_mm, view.camera, 2, kind, cell.sizes(kind))
    return picture, view.ids


def assert_a_mask_a_glass(masks, ids, least_iou):
    """Each glass of 200 pixels has a mask like it, and no other mask is large enough to count."""
    left = list(masks)
    for number in np.unique(ids[ids > 0]):
        truth = ids == number
        ious = [(mask & truth).sum() / (mask | truth).sum() for mask in left]
        if truth.sum() >= 200:
            assert max(ious, default=0) >= least_iou, f"glass {number}"
        if max(ious, default=0) > 0.5:
            del left[int(np.argmax(ious))]
    assert [int(mask.sum()) for mask in left if mask.sum() >= 100] == []
