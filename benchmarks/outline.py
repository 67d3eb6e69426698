"""The outline step's errors and time: prints the table in docs/steps.md.

python benchmarks/outline.py [--first 10000] [--count 100] [--only WORDS]
"""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from examiner.exam.choose import choose_exam
from examiner.picture import pixel_rays
from examiner.scoring.contract import Contract
from examiner.scoring.steps import Known
from examiner.scoring.steps.outline import fit_outlines
from examiner.scoring.steps.outline.edges import Outline
from examiner.simulation.cell import Cell

MIN_PIXELS = 100
DISC = np.hypot(*np.mgrid[-2:3, -2:3]) <= 2
CENTRE = [480, -260, 60]


def perfect(mask, glass, camera, random):
    return mask


def grown(mask, glass, camera, random):
    return ndimage.binary_dilation(mask, DISC)


def shrunk(mask, glass, camera, random):
    return ndimage.binary_erosion(mask, DISC, border_value=1)


def ragged(mask, glass, camera, random):
    """The edge wanders by 1 pixel RMS, and the whole mask by 0.5 each way."""
    whole = mask.copy()
    for box in ndimage.find_objects(mask.astype(np.uint8)):
        near = tuple(slice(max(span.start - 12, 0), span.stop + 12) for span in box)
        part, distance = mask[near], ndimage.distance_transform_edt
        noise = ndimage.gaussian_filter(random.standard_normal(part.shape), 3)
        inside = np.where(part, distance(part) - 0.5, 0.5 - distance(~part))
        moved = ndimage.shift(inside, random.normal(0, 0.5, 2), order=1, mode="nearest")
        whole[near] = moved + noise / noise.std() > 0
    return whole


def above(share):
    """Keeps the pixels whose rays meet the glass above this share of its height."""

    def spoil(mask, glass, camera, random):
        x, y, z = (ray[mask] for ray in pixel_rays(camera, mask.shape))
        heights = np.linspace(share(glass), 1, 60)[:, None] * glass.height_mm
        east, north, up = camera.pose[:3, 3] - [glass.x_mm, glass.y_mm, 0]
        depth = (heights - up) / z
        kept = mask.copy()
        kept[mask] = (
            np.hypot(east + depth * x, north + depth * y) <= glass.radius_mm(heights) + 0.2
        ).any(axis=0)
        return kept

    return spoil


def cut(mask, glass, camera, random):
    """A straight edge, from any side, hides a tenth to a half of each mask."""
    rows, columns = np.indices(mask.shape)
    angle = random.uniform(0, 2 * np.pi)
    across = rows * np.cos(angle) + columns * np.sin(angle)
    return mask & (across > np.quantile(across[mask], random.uniform(0.1, 0.5)))


def spilt(mask, glass, camera, random):
    """Each mask takes in a disc at its edge, with a fifth of its own area."""
    edge = np.argwhere(mask & ~ndimage.binary_erosion(mask))
    row, column = edge[random.integers(len(edge))]
    rows, columns = np.indices(mask.shape)
    return mask | (np.pi * ((rows - row) ** 2 + (columns - column) ** 2) < mask.sum() / 5)


def ragged_and_cut(mask, *given):
    return ragged(cut(mask, *given), *given)


def rig(*positions):
    return Cell(stations=[{"position_mm": at, "look_at_mm": CENTRE} for at in positions])


def scaled(factor):
    return lambda sizes: {
        name: tuple(end * (factor if name.endswith("_mm") else 1) for end in span)
        for name, span in sizes.items()
    }


def other_profile(sizes):
    return Cell().sizes("tapered" if "stem_mm" in sizes else "stemmed")


class Case(NamedTuple):
    spoil: Callable = perfect
    told: bool = True
    families: tuple[str, ...] = ("ordinary", "packed")
    cell: Cell | None = None
    stemmed_only: bool = False
    sizes: Callable = dict


CASES = {
    "perfect": Case(),
    "kind not told": Case(told=False),
    "grown by 2 pixels": Case(grown),
    "shrunk by 2 pixels": Case(shrunk),
    "ragged": Case(ragged),
    "ragged, kind not told": Case(ragged, told=False),
    "foot lost": Case(above(lambda glass: 0.06), stemmed_only=True),
    "foot and stem lost": Case(above(lambda glass: glass.stem_top), stemmed_only=True),
    "cut by an unknown object": Case(cut),
    "cut and ragged": Case(ragged_and_cut),
    "spilt onto the table": Case(spilt),
    "crowded family": Case(families=("crowded",)),
    "glasses 1.5 times the sizes told": Case(sizes=scaled(1 / 1.5)),
    "glasses 0.6 times the sizes told": Case(sizes=scaled(1 / 0.6)),
    "told the wrong profile": Case(sizes=other_profile),
    "two tilted cameras": Case(cell=rig([0, -500, 480], [0, -20, 480])),
    "two level cameras": Case(cell=rig([-150, -260, 60], [480, -900, 60])),
    "one tilted camera": Case(cell=rig([0, -260, 480])),
    "one camera overhead": Case(cell=Cell(stations=[{"position_mm": [480, -260, 450]}])),
}


def questions(case, first, count):
    """For each glass that some station shows: the glass, its outlines and the sizes told."""
    exam = choose_exam(family=list(case.families), first=first, count=count, cell=case.cell)
    for key in exam.identity.keys():
        scene, layout = exam.scene(key), exam.layout(key)
        if case.stemmed_only and "stem_mm" not in scene.sizes:
            continue
        random = np.random.default_rng(key.number)
        outlines = {number: [] for number in range(1, len(layout) + 1)}
        for view in scene.views:
            masks = {n: view.truth.ids == n for n in outlines}
            masks = {
                n: case.spoil(m, layout[n - 1], view.camera, random)
                for n, m in masks.items()
                if m.any()
            }
            masks = {n: np.asfortranarray(m) for n, m in masks.items() if m.sum() >= MIN_PIXELS}
            cover = sum(mask.astype(np.uint8) for mask in masks.values())
            for number, mask in masks.items():
                outlines[number].append(Outline(mask, cover > mask, view.camera))
        sizes = case.sizes(scene.sizes if case.told else exam.cell.sizes("unknown"))
        yield from ((layout[n - 1], each, sizes) for n, each in outlines.items() if each)


def row(name, case, first, count):
    errors, seconds, glasses = [], 0, 0
    for glass, outlines, sizes in questions(case, first, count):
        began = time.process_time()
        solid = fit_outlines(outlines, Known(Contract(), sizes, case.told))
        seconds, glasses = seconds + time.process_time() - began, glasses + 1
        if solid is not None:
            x, y, width, height = np.array(solid[:4], float) - [
                getattr(glass, f) for f in solid._fields[:4]
            ]
            errors.append((np.hypot(x, y), abs(width), abs(height)))
    place, width, height = np.transpose(errors)
    cells = [
        name,
        f"{glasses}",
        *(f"{np.nanmedian(e):.2f} / {np.nanpercentile(e, 95):.1f}" for e in (place, width, height)),
        f"{(place > 5).sum() / glasses:.1%}",
        f"{1 - len(place) / glasses:.1%}",
        f"{np.isnan(height).sum() / glasses:.1%}",
        f"{1000 * seconds / glasses:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=10000)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--only", default="", help="the rows whose names hold these words")
    options = parser.parse_args()
    print("| masks | glasses | place | width | height | over 5 mm | no place | no sizes | ms |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for name, case in CASES.items():
        if options.only in name:
            print(row(name, case, options.first, options.count), flush=True)


if __name__ == "__main__":
    main()
