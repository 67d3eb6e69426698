"""COCO's mask AP, worked out by hotcoco under pinned settings, without holding the masks."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import hotcoco

from examiner.answers import Answer, as_coco
from examiner.scorecard import CocoFigures
from examiner.scoring.contract import Contract
from examiner.scoring.match import areas

MAX_DETECTIONS = (1, 10, 100)
AREA_RANGES = ((0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10))
"""All, small, medium and large, in pixels of mask."""
_HELD_BYTES = 200_000
"""Of masks that wait to be matched: each call to hotcoco has a cost of its own."""


class CocoPicture(NamedTuple):
    """Masks are compressed run-length codes."""

    size: tuple[int, int]
    truths: Sequence[tuple[str, bool]]
    """Each glass's mask, and whether the contract ignores it."""
    reports: Sequence[tuple[str, float | None]]
    """Each report's mask and confidence. One without a confidence counts as 1."""


def coco_picture(answer: Answer, true: Sequence[tuple[str, bool]], rules: Contract) -> CocoPicture:
    whole, size = rules.extent == "whole", answer.size
    claimed = [(r.mask if whole else r.seen(size), r.confidence) for r in answer.reports]
    return CocoPicture(size, true, claimed)


class CocoTally:
    """Equal confidences are taken by image id, in whatever order they came, then by content."""

    def __init__(self) -> None:
        settings = hotcoco.Params("segm")
        settings.max_dets = list(MAX_DETECTIONS)
        settings.area_rng = [list(span) for span in AREA_RANGES]
        self._matched = hotcoco.StreamingEval([{"id": 1, "name": "glass"}], "segm", params=settings)
        self._images: list[dict[str, Any]] = []
        self._truths: list[dict[str, Any]] = []
        self._reports: list[dict[str, Any]] = []
        self._held = self._last_id = 0

    def add(self, image_id: int, picture: CocoPicture) -> None:
        size, truths, reports = picture
        where = {"image_id": image_id, "category_id": 1}
        self._images.append({"id": image_id, "height": size[0], "width": size[1]})
        codes = [mask for mask, _ in truths]
        for coded, area, true in zip(as_coco(codes, size), areas(codes, size), truths, strict=True):
            self._last_id += 1
            facts = {"id": self._last_id, "area": area, "iscrowd": int(true[1])}
            self._truths.append({**where, "segmentation": coded, **facts})
        # No box is given: with one, the box's area would be taken for the mask's.
        for mask, score in sorted([(m, 1.0 if c is None else c) for m, c in reports]):
            coded = {"size": size, "counts": mask}
            self._reports.append({**where, "segmentation": coded, "score": score})
            self._held += len(mask)
        self._held += sum(map(len, codes)) + 100
        if self._held > _HELD_BYTES:
            self._match()

    def figures(self) -> CocoFigures:
        """This ends the tally."""
        self._match()
        evaluation = self._matched.finalize()
        evaluation.accumulate()
        evaluation.summary_lines()  # fills in stats, where summarize() would print them
        figures = (None if value < 0 else float(value) for value in evaluation.stats)
        return CocoFigures(**dict(zip(CocoFigures.model_fields, figures, strict=False)))

    def _match(self) -> None:
        if self._images:
            self._matched.update(self._images, self._truths, self._reports)
        self._images, self._truths, self._reports, self._held = [], [], [], 0


def coco_figures(pictures: Iterable[CocoPicture]) -> CocoFigures:
    tally = CocoTally()
    for image_id, picture in enumerate(pictures, 1):
        tally.add(image_id, picture)
    return tally.figures()
