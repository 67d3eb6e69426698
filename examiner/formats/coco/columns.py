"""The usual results file, checked a column at a time, for speed.

Anything unusual or wrong is left to the reading record by record, which says where it is.
"""

import math
from collections import defaultdict
from typing import Any

from examiner.answers import CodedReport, Shape
from examiner.errors import Refusal, reading
from examiner.formats.coco.images import Images
from examiner.formats.coco.masks import all_fill
from examiner.formats.collector import Collector

_UNUSUAL = {"asserted", "confidence", "predicted_iou", "file_name", "segments_info"}
_NONE = type(None)


def add_in_columns(
    records: list[Any], name: str, images: Images, collector: Collector
) -> list[tuple[str, Shape, str]] | None:
    """The masks that were added, with their shapes and `name`. None if nothing was done."""
    if set(map(type, records)) != {dict} or _UNUSUAL & set().union(*records):
        return None
    try:
        sizes = [record["segmentation"]["size"] for record in records]
        codes = [record["segmentation"]["counts"] for record in records]
        ids = [record["image_id"] for record in records]
    except (KeyError, TypeError):
        return None
    scenes, categories, scores = (
        [record.get(key) for record in records] for key in ("scene_id", "category_id", "score")
    )
    shape = tuple(sizes[0]) if type(sizes[0]) is list else ()
    if not (
        {*map(type, ids), *map(type, scenes), *map(type, categories)} <= {int, str, _NONE}
        and set(map(type, scores)) <= {float, _NONE}
        and all(0 <= score < math.inf for score in scores if score)
        and sizes.count(sizes[0]) == len(sizes)
    ):
        return None
    rows = defaultdict(list)
    for row, key in enumerate(zip(ids, scenes, categories, strict=True)):
        rows[key].append(row)
    try:
        refs = [images.ref_of(records[each[0]]) for each in rows.values()]
    except Refusal:
        return None
    if any(ref.shape != shape for ref in refs) or not all_fill(codes, refs[0].shape):
        return None
    added = []
    for ref, ((_, _, category), each) in zip(refs, rows.items(), strict=True):
        if collector.claim(ref, name) and (group := collector.group_for(category, len(each))):
            reports = [CodedReport(mask=codes[row], confidence=scores[row]) for row in each]
            with reading(ref.stem):
                collector.add(group, ref, *reports)
            added.append((reports[0].mask, ref.shape, name))
    return added
