"""What an everyday camera makes of the light: focus, shake, colour, tone, noise and JPEG."""

import math

import cv2
import numpy as np

from examiner.picture import Floats
from examiner.simulation.room.sheets import Tile
from examiner.simulation.sensors.photo import Photo
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.maps import Chance, blur


def develop(light: Floats, farther: Floats, look: Look, photo: Photo, chance: Chance) -> Tile:
    """`light` is (3, rows, columns), and `farther` each pixel's distance over the glasses'."""
    shape, pixel = farther.shape, farther.shape[1] / 640
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in shape)
    light = light * (1 - chance.between(0.03, 0.25) * (x + y[:, None]))
    sample = light[:, ::8, ::8].reshape(3, -1)
    level = 0.5 * np.sqrt(sample).mean() ** 2 + 0.2 * np.percentile(sample, 96) + 1e-4
    is_dim = chance.happens(0.18)  # too dark for the camera: noisy, and far from white
    gain = (0.15 if is_dim else 0.32) * chance.between(*look.exposure) / float(level)
    image = cv2.min(cv2.merge(list(light)) * gain, (8, 8, 8, 8))

    focus, aperture = chance.between(0.8, 1.1), chance.scale(0.7, 7) * pixel
    width = blur(np.abs(focus / farther - 1) * aperture, 1.5)
    image = blur(image, chance.between(*look.blur_px))
    soft = blur(image, 1.5)
    softer = blur(cv2.pyrDown(soft), 1.5)
    for blurred, least, most in ((soft, 0.4, 1.5), (cv2.resize(softer, shape[::-1]), 1.5, 3.5)):
        share = np.clip((width - least) / (most - least), 0, 1)
        image = cv2.blendLinear(image, blurred, 1 - share, share)
    glare = cv2.resize(softer, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    glare = cv2.resize(blur(glare, 2.5), shape[::-1])
    image = cv2.scaleAdd(glare, chance.scale(0.01, 0.12), image)
    if chance.happens(0.12):
        image = cv2.filter2D(image, -1, _shake(chance.between(1, 3) * pixel, chance.angle()))

    warmth = chance.between(-0.2, 0.25) + chance.between(0.2, 0.6) * chance.happens(0.3)
    green = chance.between(-0.05, 0.05)
    if is_dim:
        warmth = chance.one_of((-0.8, 1.3)) * chance.between(0.3, 1)
        green = chance.between(-0.3, 0)
    balance = np.exp([0.6 * warmth, green, -warmth])
    vivid = chance.between(0.85, 1.3)
    mix = (vivid * np.eye(3) + (1 - vivid) / 3) * balance / balance.mean()
    root = cv2.sqrt(cv2.max(cv2.transform(image, mix), (0, 0, 0, 0)))
    noise = chance.scale(*(max(each, 1e-3) for each in look.noise))
    blotches = cv2.resize(chance.normal(shape[0] // 2, shape[1] // 2, 3), shape[::-1])
    noise = max(noise, 0.6 * look.noise[1] * is_dim)
    grain = cv2.scaleAdd(blotches, 2.5 if is_dim else 1, cv2.merge([chance.normal(*shape)] * 3))
    codes = cv2.addWeighted(root, 170, grain, 0.5 * noise, 0, dtype=cv2.CV_8U)
    exposed = (np.arange(256) / 170) ** (2 * chance.between(1, 1.35))
    tones = 269 * (exposed / (1 + exposed**3) ** (1 / 3) * 1.05) ** (1 / 2.4) - 14
    picture = cv2.LUT(codes, np.clip(tones, 0, 255).astype(np.uint8))

    sharpen = chance.between(0, 0.9)
    picture = cv2.addWeighted(picture, 1 + sharpen, blur(picture, 1), -sharpen, 0)
    quality = [cv2.IMWRITE_JPEG_QUALITY, chance.whole(*photo.jpeg)]
    _, file = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy()


def _shake(half_px: float, angle: float) -> Floats:
    y, x = np.mgrid[-4:5, -4:5]
    along = (x + 1j * y) * complex(math.cos(angle), math.sin(angle))
    line = np.clip(1 - np.abs(along.imag), 0, 1) * np.clip(half_px + 1 - np.abs(along.real), 0, 1)
    return np.asarray(line / line.sum(), np.float32)
