"""COCO's mask AP, worked out by hotcoco under pinned settings."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import hotcoco

from examiner.scorecard import CocoFigures

MAX_DETECTIONS = (1, 10, 100)
AREA_RANGES = ((0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10))
"""All, small, medium and large, in pixels of mask."""


class CocoPicture(NamedTuple):
    """Masks are compressed run-length codes."""

    size: tuple[int, int]
    truths: Sequence[tuple[str, bool]]
    """Each glass's mask, and whether the contract ignores it."""
    reports: Sequence[tuple[str, float | None]]
    """Each report's mask and confidence. One without a confidence counts as 1."""


def coco_figures(pictures: Iterable[CocoPicture]) -> CocoFigures:
    """Equal confidences are taken picture by picture as given, and within one by content."""
    images: list[dict[str, Any]] = []
    truths: list[dict[str, Any]] = []
    reports: list[dict[str, Any]] = []
    for image_id, (size, true, reported) in enumerate(pictures, 1):
        images.append({"id": image_id, "height": size[0], "width": size[1]})
        for mask, ignored in true:
            _add(truths, image_id, size, mask, iscrowd=int(ignored))
        for mask, score in sorted((m, 1.0 if c is None else c) for m, c in reported):
            _add(reports, image_id, size, mask, score=score)
    shared = {"images": images, "categories": [{"id": 1, "name": "glass"}]}
    # Not load_res: given a box, it would take the box's area for the mask's.
    truth, found = (hotcoco.COCO(shared | {"annotations": each}) for each in (truths, reports))
    evaluation = hotcoco.COCOeval(truth, found, "segm")
    evaluation.params.max_dets = list(MAX_DETECTIONS)
    evaluation.params.area_rng = [list(span) for span in AREA_RANGES]
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summary_lines()  # fills in stats, where summarize() would print them
    figures = (None if value < 0 else float(value) for value in evaluation.stats)
    return CocoFigures(**dict(zip(CocoFigures.model_fields, figures, strict=False)))


def _add(
    annotations: list[dict[str, Any]], image_id: int, size: tuple[int, int], mask: str, **more: Any
) -> None:
    coded = {"size": list(size), "counts": mask}
    area = int(hotcoco.mask.area(coded))
    where = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
    annotations.append({**where, "segmentation": coded, "area": area, **more})
