"""Where rays meet a foot or a bowl, which have no closed form.

A ray creeps up from the quadric that holds the part. Its distance from the axis is convex along
the ray, hence never under its tangent, and with that tangent in its place the meeting is a
quadratic. That step cannot pass the surface, and a few of them reach it.

A miss is NaN, so callers silence NumPy's warnings.
"""

from collections.abc import Sequence

import numpy as np

from examiner.picture import Floats, Mask
from examiner.world.quadrics import Patch

SETTLED_MM = 0.02
"""A ray whose last step was shorter than this has arrived."""
_MOST_STEPS = 40


def settle(pictures: Sequence[Sequence[Patch]]) -> None:
    """Take the patches' depths on from the quadrics to the bowls and feet within them."""
    bowls, feet = (
        [p for each in pictures for p in each if p.part.shape == s] for s in ("bowl", "foot")
    )
    _settle(bowls)
    above = {(id(bowl.rays), bowl.number): bowl for bowl in bowls}
    for foot in feet:
        if bowl := above.get((id(foot.rays), foot.number)):
            _leave_out_behind(bowl, foot)
    _settle(feet)
    for foot in feet:  # rounding may sink its very edge into the table
        np.minimum(foot.depth, foot.rays.table[foot.box], out=foot.depth)


def _leave_out_behind(front: Patch, back: Patch) -> None:
    """What its own bowl hides of a foot is no part of the picture, and adds no silhouette."""
    shared = [
        (max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(front.box, back.box, strict=True)
    ]
    if all(start < stop for start, stop in shared):
        near, far = (
            patch.depth[
                tuple(
                    slice(a - own.start, b - own.start)
                    for (a, b), own in zip(shared, patch.box, strict=True)
                )
            ]
            for patch in (front, back)
        )
        far[near <= far] = np.nan


def _settle(patches: Sequence[Patch]) -> None:
    if not patches:
        return
    pending = [_pending(patch) for patch in patches]
    counts = [int(np.count_nonzero(each)) for each in pending]
    ends = np.cumsum(counts).tolist()
    spans = [slice(end - count, end) for end, count in zip(ends, counts, strict=True)]
    state = np.repeat(np.array(list(map(_in_own_units, patches)), np.float32).T, counts, axis=1)
    given = np.empty((4, ends[-1]), np.float32)
    for patch, unsettled, span in zip(patches, pending, spans, strict=True):
        for row, plane in zip(given, (*patch.rays.planes[:, *patch.box], patch.depth), strict=True):
            row[span] = plane[unsettled]
    state[4:] *= given
    met = _creep(state, bowls=patches[0].part.shape == "bowl")
    for patch, unsettled, span in zip(patches, pending, spans, strict=True):
        patch.depth[unsettled] = met[span]


def _pending(patch: Patch) -> Mask:
    hit: Mask = patch.depth > 0
    # Seen from above, the quadric's flat end is the part's own.
    return hit & ~patch.by_end if patch.rays.origin[2] >= patch.part.high_mm else hit


def _in_own_units(patch: Patch) -> tuple[float, ...]:
    """The stem, the camera and a mm, where the part swells by 1 from its stem and is 1 high."""
    part, (x, y, z) = patch.part, patch.rays.origin
    stem, widest = sorted((part.low_radius_mm, part.high_radius_mm))
    across, up = 1 / (widest - stem), 1 / (part.high_mm - part.low_mm)
    x, y, z = (x - part.x_mm) * across, (y - part.y_mm) * across, (z - part.low_mm) * up
    return stem * across, x, y, z, across, across, up, 1


def _creep(state: Floats, *, bowls: bool) -> Floats:
    """Each ray's depth on the surface. Rows: the stem, the camera, the ray and its depth so far."""
    left = np.arange(state.shape[1])
    met = np.empty(len(left), np.float32)
    for _ in range(_MOST_STEPS):
        stem, _, _, _, run_x, run_y, climb, depth = state
        x, y, up = state[1:4] + depth * state[4:7]
        out = np.sqrt(x * x + y * y)
        wide, widening = out - stem, (x * run_x + y * run_y) / out
        if bowls:  # inside where wide ≤ √up
            wide = np.maximum(wide, 0)
            gap = wide * wide - np.maximum(up, 0)
            step = _first_root(widening * widening, wide * widening - climb / 2, gap)
        else:  # inside where wide ≤ (1 - up)²
            down = 1 - up
            step = _first_root(-climb * climb, widening / 2 + down * climb, wide - down * down)
        depth += step
        step[(abs(up + step * climb - 0.5) > 0.5) & (step != 0)] = np.nan
        met[left] = depth + 0 * step  # NaN, where it has left the part's heights
        moving = np.flatnonzero(step > SETTLED_MM)
        if not len(moving):
            break
        state, left = state.take(moving, axis=1), left[moving]
    return met


def _first_root(a: Floats, half_b: Floats, c: Floats) -> Floats:
    """The least t ≥ 0 at which a·t² + 2·half_b·t + c is not positive; NaN or inf if none."""
    root = np.sqrt(half_b * half_b - a * c)
    root -= half_b
    np.maximum(root, 0, out=root)
    np.divide(c, root, out=root)
    root[c <= 0] = 0
    return root
