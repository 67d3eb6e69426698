"""COCO panoptic: a record lists a picture's segments, and a PNG holds their ids."""

import reprlib
from typing import Any

import numpy as np

from examiner.errors import Refusal
from examiner.formats.archive import Member
from examiner.formats.collector import Collector
from examiner.formats.labels import add_mask
from examiner.formats.mask_pictures import read_page
from examiner.formats.names import PictureRef, whole_number
from examiner.returned import MAX_REPORTS, checked_confidence, too_many_reports


def read_segments(segments: Any, png: Member, ref: PictureRef, collector: Collector) -> None:
    if not isinstance(segments, list) or not all(isinstance(each, dict) for each in segments):
        raise Refusal(f"segments_info is {reprlib.repr(segments)}; give a list of objects.")
    if len(segments) > MAX_REPORTS:
        raise too_many_reports()
    with png.named():
        page = read_page(png.read(), ref.shape)
    ids = np.asfortranarray(page.values & 0xFFFFFF if page.in_colour else page.values)
    listed = [whole_number(segment.get("id")) for segment in segments]
    painted = set(np.unique(ids).tolist())
    if odd := (set(listed) - painted) | (painted - {0, *listed}):
        raise Refusal(
            f"segments_info and {png.name} do not agree on the ids {reprlib.repr(odd)}. A "
            "pixel's id is R + 256 G + 256² B; OpenCV writes its channels as B, G, R."
        )
    if len(set(listed)) < len(listed):
        raise Refusal("segments_info has one id twice. Give each segment its own.")
    for number, segment in zip(listed, segments, strict=True):
        confidence = checked_confidence(segment.get("score"))
        add_mask(ids == number, png.name, ref, collector, segment.get("category_id"), confidence)
