"""Which part of a solution reads which picture."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import examiner
from examiner.solutions.parts import Parts
from examiner.solutions.trained import finder
from support.borrowing import from_above

GREY = np.random.default_rng(0).integers(0, 256, (6, 8), np.uint8)
DEPTH = replace(from_above(np.zeros((6, 8))), grey=GREY)
OVERHEAD = replace(DEPTH, colour=np.dstack([GREY, GREY, 255 - GREY]))
STATION = {"position_mm": [0, -260, 450], "look_at_mm": [480, -260, 0]}
TILTED = replace(OVERHEAD, camera=examiner.Cell(stations=[STATION]).cameras()[0])
PICTURES = DEPTH, OVERHEAD, TILTED, examiner.Picture.of(OVERHEAD.colour), examiner.Picture.of(GREY)


def parts(held):
    names = ("depth", "photo", "clear")
    return Parts(*((lambda _, name=name: name) if name in held else None for name in names))


@pytest.mark.parametrize(
    ("held", "readers"),
    [
        ("depth photo clear", "depth photo photo photo photo"),
        ("depth photo", "depth photo photo photo photo"),
        ("depth clear", "depth clear clear clear room"),
        ("depth", "depth depth depth room room"),
        ("photo", "exact photo photo photo photo"),
    ],
)
def test_each_picture_goes_to_its_part_or_the_condition_to_train_with_is_named(held, readers):
    for picture, reader in zip(PICTURES, readers.split(), strict=True):
        if reader in held:
            assert parts(held).find(picture) == reader
        else:
            with pytest.raises(examiner.CannotSit, match=f"Train with the condition {reader} too"):
                parts(held).find(picture)


@pytest.mark.parametrize(("columns", "believed"), [(8, True), (4, True), (3, False), (0, False)])
def test_trained_believes_its_network_for_clear_glass_from_above_if_the_other_agrees(
    columns, believed
):
    sharp = [examiner.Report(np.ones((6, 8), bool))]
    seen = [examiner.Report(np.indices((6, 8))[1] == column) for column in range(columns)]
    find = partial(finder._from_either, lambda _: seen, lambda _: sharp)
    assert find(OVERHEAD) is (sharp if believed else seen)
    assert find(TILTED) is seen


def test_grey_in_three_channels_is_read_by_its_depth():
    picture = examiner.Picture.of(np.dstack([GREY] * 3), DEPTH.camera, DEPTH.depth_mm)
    assert parts("depth photo").find(picture) == "depth"


def test_a_dropped_frame_holds_no_glass():
    assert parts("depth").find(examiner.Picture.of(0 * GREY)) == []
