import itertools

import numpy as np
import pytest
from scipy import ndimage

import examiner
from examiner.runs.saved import SavedRun


@pytest.fixture(scope="session")
def markup():
    """Words that would show as something else if a page or a figure took them for markup."""
    return '</pre><b id="mine">"bold"</b> &amp; $\\nosuch$'


@pytest.fixture(scope="session")
def leftwards():
    """Hebrew, and Persian with a joiner."""
    return (
        "\u05d0\u05d9\u05df \u05d0\u05d5\u05e8",
        "\u0646\u0645\u06cc\u200c\u062f\u0627\u0646\u0645",
    )


@pytest.fixture(scope="session")
def lossy(tmp_path_factory, markup, leftwards):
    """A run that misses, merges, splits, invents, doubts and raises."""
    turns = itertools.count()

    def find(picture):
        turn = next(turns)
        if turn == 4:
            raise ValueError(markup + "\u202e" + "\nwide" * 40 + " wide" * 60 + " the end")
        blobs, count = ndimage.label(picture.points_mm[..., 2] > 5)
        masks = [blobs == number for number in range(1, count + 1)]
        if turn in (7, 13):
            masks = [mask & (np.arange(320) % 2 == odd) for mask in masks for odd in (0, 1)]
        if turn in (0, 9):
            masks.append(ndimage.binary_erosion(blobs == 0, iterations=20))
        return [*masks, *map(examiner.Doubt, (markup, *leftwards, leftwards[0]))]

    find.__name__ = find.__qualname__ = markup
    folder = tmp_path_factory.mktemp("lossy") / "run"
    examiner.run(find, count=4, workers=1, out=folder)
    return SavedRun(folder)
