"""The README's strip: one training arrangement under each condition that has depth.

python benchmarks/conditions_strip.py docs/conditions.png
"""

import io
import sys

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

import examiner

CONDITIONS = ("exact", "noisy", "cluttered", "clear", "bar")
DEPTHS = colormaps["viridis_r"].with_extremes(bad="black")


def main(path, arrangement=12, station=2):
    figure = Figure(figsize=(12, 3.9), dpi=100, layout="constrained")
    columns = figure.subplots(2, len(CONDITIONS), subplot_kw={"xticks": [], "yticks": []}).T
    for condition, (above, below) in zip(CONDITIONS, columns, strict=True):
        exam = examiner.Evaluator(family="ordinary", arrangement=arrangement, condition=condition)
        _, picture = list(exam.pictures())[station - 1]
        above.set_title(condition, fontsize=14)
        shown = picture.grey if picture.colour is None else picture.colour
        above.imshow(shown, "gray", vmin=0, vmax=255)
        below.imshow(np.ma.masked_invalid(picture.depth_mm), DEPTHS, vmin=250, vmax=480)
    columns[0, 0].set_ylabel("picture", fontsize=12)
    columns[0, 1].set_ylabel("depth (black: none)", fontsize=12)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png")
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT, kmeans=3).save(
        path, optimize=True
    )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
