"""`examine grade` beside three COCO scorers, on the same file of masks. Whole processes.

The scorers are handed the truth as a file; the examiner renders it.

python benchmarks/grade.py [COUNT [ROUNDS]]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from pycocotools import mask as rle
from timing import EXAMINE, cost, side_by_side

SCORERS = {
    "pycocotools": "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
    "faster-coco-eval": "from faster_coco_eval import COCO, COCOeval_faster as COCOeval",
    "hotcoco": "from hotcoco import COCO, COCOeval",
}
EVALUATE = """
import sys
truth = COCO(sys.argv[1])
scorer = COCOeval(truth, truth.loadRes(sys.argv[2]), "segm")
scorer.evaluate(); scorer.accumulate(); scorer.summarize()
"""


def imperfect(annotations):
    """The true masks, each moved by up to two pixels and given a confidence."""
    random = np.random.default_rng(0)
    for true in annotations:
        mask = np.roll(rle.decode(true["segmentation"]), random.integers(-2, 3, 2), axis=(0, 1))
        coded = rle.encode(np.asfortranarray(mask))
        yield {
            "image_id": true["image_id"],
            "category_id": true["category_id"],
            "segmentation": {**coded, "counts": coded["counts"].decode()},
            "score": random.uniform(0.5, 1),
        }


def prepare(folder, count):
    """The exam's folder, without its labels; the labels; and the hand-in."""
    exam, truth, masks = folder / "exam", folder / "truth.json", folder / "masks.json"
    cost([EXAMINE, "export", exam, "--labels", "--family=crowded", f"--count={count}"])
    labelled = json.loads((exam / "exam.json").rename(truth).read_bytes())
    (exam / "exam.json").write_text(json.dumps({**labelled, "annotations": []}))
    annotations = labelled["annotations"]
    masks.write_text(json.dumps(list(imperfect(annotations))))
    print(f"{count:,} crowded arrangements, {len(annotations):,} masks")
    return exam, truth, masks


def main(count=1000, rounds=5):
    with tempfile.TemporaryDirectory() as folder:
        exam, truth, masks = prepare(Path(folder), count)
        commands = {"examine grade": [EXAMINE, "grade", masks, "--exam", exam]}
        for name, imports in SCORERS.items():
            commands[name] = [sys.executable, "-c", imports + EVALUATE, truth, masks]
        costs = side_by_side(commands, rounds)
    for name, each in costs.items():
        ratio = costs["examine grade"].seconds / each.seconds
        print(f"{name:17} {each.seconds:5.2f} s   ours takes {ratio:.2f}× that")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
