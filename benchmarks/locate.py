"""`examiner.locate` on perfect masks, shuffled and without ids: how many it places, and how fast.

python benchmarks/locate.py [--count 50] [--only WORDS]
"""

import argparse
import math
import time
import warnings
from itertools import product

import numpy as np

import examiner
from examiner.exam.choose import choose_exam
from examiner.exam.conditions import CONDITIONS
from examiner.scoring.summary import POSES

ARM = examiner.Cell(arm={"error_deg": 1, "error_mm": 2})
USUAL = {"family": ["ordinary", "packed"]}
CASES = {
    **{f"usual, {name}": USUAL | {"condition": name} for name in CONDITIONS},
    "crowded, exact": {"family": ["crowded"]},
    "exact, 1° and 2 mm": USUAL | {"condition": "exact", "cell": ARM},
    "noisy, 1° and 2 mm": USUAL | {"condition": "noisy", "cell": ARM},
    **{f"service, {name}": {"family": ["service"], "condition": name} for name in CONDITIONS},
}


def paired(true, found):
    """By index, each true glass's nearest place within its footprint, and how far that is."""
    pairs, free = {}, dict(enumerate(found))
    apart = (
        (math.dist((a.x_mm, a.y_mm), (b.x_mm, b.y_mm)), i, j)
        for (i, a), (j, b) in product(enumerate(true), enumerate(found))
    )
    for error, i, j in sorted(apart):
        length = true[i].entry["height_mm"] * (true[i].pose == "lying")
        if i not in pairs and j in free and error < math.hypot(true[i].width_mm, length) / 2:
            pairs[i] = error, free.pop(j)
    return pairs


def measure(count, **choice):
    """A row for each pose, of the glasses that some picture shows 100 pixels of."""
    exam = choose_exam(count=2 * count // len(choice["family"]), **choice)
    rows, invented, seconds = {pose: [] for pose in POSES}, 0, 0.0
    for scene in map(exam.scene, exam.identity.keys()):
        pictures, ids = scene.pictures(), [view.truth.ids for view in scene.views]
        masks = [[each == n for n in np.random.permutation(np.unique(each)[1:])] for each in ids]
        began = time.process_time()
        found = [each for each in examiner.locate(pictures, masks) if each.x_mm is not None]
        seconds += time.process_time() - began
        pairs = paired(scene.glasses, found)
        invented += len(found) - len(pairs)
        for index, true in enumerate(scene.glasses):
            if index in pairs:
                error, glass = pairs[index]
                pose = glass.pose == true.pose, glass.pose not in (true.pose, None)
                rows[true.pose].append((error, error < 2.448 * glass.place_sd_mm, *pose))
            elif any(np.count_nonzero(each == index + 1) >= 100 for each in ids):
                rows[true.pose].append((math.nan, math.nan, False, False))
    each_ms = 1000 * seconds / sum(map(len, rows.values()))
    for pose in filter(rows.get, POSES):
        errors, within, right, wrong = np.array(rows[pose], float).T
        shares = (errors <= 5, errors > 5, within, right, wrong)
        yield (
            f"{pose} | {len(errors)} | {np.nanmedian(errors):.2f} / "
            f"{np.nanpercentile(errors, 95):.1f} | "
            + "".join(f"{100 * np.nanmean(each):.1f} | " for each in shares)
            + f"{invented} | {each_ms:.1f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--count", type=int, default=50, help="half of a case's arrangements")
    parser.add_argument("--only", default="", help="the cases whose names hold these words")
    options = parser.parse_args()
    np.random.seed(0)
    warnings.filterwarnings("ignore", ".*slice")  # a pose of which no glass has a place
    list(measure(1, **CASES["usual, noisy"]))  # so that no import is timed
    print(
        "| | pose | glasses | mm, median / 95th | placed % | further % | in the 95% circle "
        "| pose right % | pose wrong % | invented in all | ms a glass |"
    )
    for name in (name for name in CASES if options.only in name):
        for row in measure(options.count, **CASES[name]):
            print(f"| {name} | {row} |", flush=True)
