"""`examine import`: captures and their labels in, BOP scenes out."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from hotcoco import mask as rle

from examiner.answers import CodedReport, as_coco, box_of, decode, encode, union
from examiner.captures import agreement, table_plane
from examiner.captures.bop import scene as bop
from examiner.captures.bop.exam import read_bop_exam
from examiner.captures.bop.inspection import REACH_MM
from examiner.captures.bop.writer import camera_entry, write_mask, write_records
from examiner.captures.capture import Capture, Sources, find_captures
from examiner.captures.checks import SLIVER_PIXELS, Scale, axis_gaps_mm, glass_pixels, shrunk
from examiner.captures.contact_sheet import NAME as CONTACT_SHEET
from examiner.captures.contact_sheet import ContactSheets
from examiner.captures.lens import bent_pixels
from examiner.captures.poses import TruePlace, read_places
from examiner.errors import Refusal, counted, reading
from examiner.files import new_folder
from examiner.formats.images import write_png, write_sensed_depth
from examiner.formats.names import PictureRef
from examiner.formats.submission import Labels, read_labels
from examiner.options import MaskOptions, Progress, no_progress
from examiner.picture import Camera, Mask, ray_matrix
from examiner.scene import Key, Truth, View
from examiner.simulation.glass import MAX_GLASSES

Listed = tuple[dict[str, Any], int]
"""A glass's entry in scene_gt.json, and its number in the picture's truth: -1 if it is unseen."""

_GLASS, _OTHER, _SLIVER, _CROWD = range(1, 5)
"""The `obj_id`s that an import gives. A glass with a true place has one of its own, from 101."""
_PLACED, _MIDDLE_MM = 101, 50
_STRAIGHTENED = (
    "The exam's pictures were undistorted when it was imported. Masks must be made from those, "
    "in its rgb/, and not from the originals."
)
_COUNTED = (
    ("overlaps", "picture", "Labels overlap in {}; the pixels went to the glass that is nearer."),
    ("repeats", "picture", "Found {} of a table that another shows. Intervals count it once."),
    (
        "slivers",
        "label",
        f"Left out {{}} with under {SLIVER_PIXELS} pixels in view, too few to mark.",
    ),
)
_NO_CAMERA = "The exam was imported without a camera file, so picture.camera is a placeholder."


def import_captures(
    sources: Sources,
    masks: Path,
    folder: Path,
    fit_table: bool = False,
    progress: Progress = no_progress,
    places: Path | None = None,
    **options: Unpack[MaskOptions],
) -> tuple[str, list[str]]:
    """Returns what was written, in words, and notes. The folder appears whole or not at all."""
    if fit_table and not sources.depth:
        raise Refusal("--fit-table needs --depth.")
    if fit_table and sources.poses:
        raise Refusal("--poses say where the table is already. Leave out --fit-table.")
    if places and not sources.poses:
        raise Refusal("--places needs --poses.")
    captures = find_captures(sources)
    refs = [
        PictureRef(Key("", n), 1, c.stem, None, c.shape, file=c.picture, quarters=c.quarters)
        for n, c in enumerate(captures)
    ]
    labels, notes = read_labels(masks, refs, **options)
    names = list(dict.fromkeys(each.table for each in captures))
    true_places = read_places(places, names) if places else {}
    numbers, tally = _numbers(names) if names != [""] else [0], Counter[str]()
    with new_folder(folder, CONTACT_SHEET) as draft:
        tables = {
            name: _Table(
                draft / f"{n:06d}", [c for c in captures if c.table == name], true_places.get(name)
            )
            for name, n in zip(names, numbers, strict=True)
        }
        is_posed = fit_table or sources.poses is not None
        sheets = ContactSheets(draft, is_posed, sources.depth is not None)
        with Scale("--depth-scale", is_stated=bool(sources.depth_scale)) as scale:
            for done, (capture, its_labels) in enumerate(zip(captures, labels, strict=True), 1):
                view = _view(capture, its_labels, fit_table, scale, tally)
                tables[capture.table].add(capture, view, its_labels.id, is_posed)
                sheets.add(capture.stem, view)
                del view  # or two pictures would be in memory at once
                progress("importing", done, len(captures))
            if sources.poses:
                with reading(sources.poses):
                    agreement.check_poses([each.small for each in tables.values()], bool(places))
        sheets.save()
        if not tally["glasses"]:
            raise Refusal(f"{masks} labels no glass in any picture, so there is no exam.")
        for table in tables.values():
            table.finish(has_crowds=tally["crowds"] > 0)
        repeats = read_bop_exam(draft).identity.repeats
        tally["repeats"] = sum(len(each) - 1 for each in repeats) * (names == [""])
    written = f"{counted(len(captures), 'picture')} with {counted(tally['glasses'], 'glass label')}"
    return written, [*notes, *_notes(captures, tally)]


class _Table:
    """The scene of one sub-folder's pictures, or of all if there are no sub-folders."""

    def __init__(
        self, folder: Path, captures: list[Capture], places: list[TruePlace] | None
    ) -> None:
        self.folder, self.captures, self.places = folder, captures, places
        self.ids = _numbers([each.picture.stem for each in captures])
        self.small: list[View] = []
        self._cameras, self._objects, self._info = (dict[int, Any]() for _ in range(3))
        self._fault = ""
        (folder / bop.VISIBLE).mkdir(parents=True)

    def add(self, capture: Capture, view: View, label_id: int | None, is_posed: bool) -> None:
        """Write the next picture's files."""
        n = self.ids[len(self._cameras)]
        scale_mm = _write_pictures(self.folder, f"{n:06d}.png", capture, view)
        self._cameras[n] = camera_entry(view.camera, scale_mm, is_posed)
        self._cameras[n] |= {} if label_id is None else {"label_id": label_id}
        glasses = [({"obj_id": _GLASS}, k) for k in range(1, int(view.truth.ids.max()) + 1)]
        if self.places is not None:
            glasses, stray = _at_places(view, self.places)
            if stray and not self._fault:  # it waits, since wrong poses would be the real cause
                self._fault = (
                    f"A glass in {capture.picture} stands at none of the table's places. Give "
                    "--places every glass, in mm, in the frame of the poses."
                )
        self._objects[n], self._info[n] = _write_masks(self.folder, n, view, glasses)
        if capture.sources.poses:
            self.small.append(shrunk(view, agreement.SIDE))

    def finish(self, has_crowds: bool) -> None:
        """Check that the pictures are of one table, and write the records."""
        if (odd := agreement.odd_one_out(self.small)) is not None:
            raise Refusal(
                f"The views disagree: the glasses in {self.captures[odd].picture} are not where "
                "the other pictures show them. Check its pose, and give each table a sub-folder."
            )
        if self._fault:
            raise Refusal(self._fault)
        first = self.captures[0]
        is_bent = any(each.lens and each.lens.coefficients for each in self.captures)
        facts: dict[str, Any] = {
            "format": 2,  # the lowest that holds these; it is part of the exam's fingerprint
            "family": "captured",
            "pictures": "stations" if first.table or first.sources.poses else "separate",
            "stems": {n: each.stem for n, each in zip(self.ids, self.captures, strict=True)},
            "others": {_OTHER: "other object", _SLIVER: "sliver of a glass"}
            | ({_CROWD: "crowd"} if has_crowds else {}),
            "notes": [_STRAIGHTENED] * is_bent + [_NO_CAMERA] * (first.lens is None),
        }
        if self.places is not None:
            widths = ({"width_mm": place.width_mm} for place in self.places)
            facts |= {"number": int(self.folder.name), "objects": dict(enumerate(widths, _PLACED))}
        write_records(self.folder, self._cameras, self._objects, self._info, facts)


def _at_places(view: View, places: list[TruePlace]) -> tuple[list[Listed], bool]:
    """Each place with the label that lies most around its axis; and whether a label has none."""
    from scipy.optimize import linear_sum_assignment

    labels, to_camera = list(glass_pixels(view)), np.linalg.pinv(view.camera.pose)[:3]
    gaps = [
        [axis_gaps_mm(view, rows[::7], columns[::7], (each.x_mm, each.y_mm)) for each in places]
        for _, rows, columns in labels
    ]
    costs = np.reshape(
        [[np.mean(gap**2) for gap in row] for row in gaps], (len(labels), len(places))
    )
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    numbers = {int(at): labels[n][0] for n, at in pairs if gaps[n][at].min() <= REACH_MM}
    listed: list[Listed] = []
    for at, place in enumerate(places):
        middle = to_camera @ (place.x_mm, place.y_mm, _MIDDLE_MM, 1)
        listed.append(({"obj_id": _PLACED + at, "cam_t_m2c": middle.tolist()}, numbers.get(at, -1)))
    return listed, len(numbers) < len(labels)


def _numbers(stems: Sequence[str]) -> list[int]:
    """A stem that is a number keeps it, so that 000003.png is one picture under either name."""
    own: dict[int, str] = {}
    for stem in stems:
        if stem.isascii() and stem.isdecimal() and len(stem.lstrip("0")) <= 6:
            own.setdefault(int(stem), stem)
    numbers = {stem: number for number, stem in own.items()}
    free = (number for number in count(1) if number not in own)
    return [numbers[stem] if stem in numbers else next(free) for stem in stems]


def _view(
    capture: Capture, given: Labels, fit_table: bool, scale: Scale, tally: Counter[str]
) -> View:
    """The capture with its truth, whose `ignored` regions are the slivers and the crowds."""
    if len(given.glasses) > (most := MAX_GLASSES - 3):
        raise Refusal(
            f"{capture.picture} has {len(given.glasses):,} glass labels, and the limit is {most}. "
            "Was a label image smoothed or resized?"
        )
    observed, shape = capture.observe(), capture.shape
    glasses = _straightened(given.glasses, capture)
    others, crowds = _union(given.others, capture), _union(given.crowds, capture)
    view = View(capture.camera(), _truth_of(glasses, others | crowds, None), lambda: observed)
    if capture.depth:
        scale.add(view)
    if fit_table:
        with reading(capture.depth):
            pose = table_plane.to_table([table_plane.fit_plane(view)], posed=False)
        view = replace(view, camera=Camera(view.camera.matrix, pose))
        scale.add_heights(view)
    is_posed = fit_table or capture.sources.poses
    truth = _truth_of(glasses, others, view.camera if is_posed else None)
    covered = np.count_nonzero(truth.ids) + np.count_nonzero(truth.ignored[0])
    tally.update(
        glasses=int(truth.ids.max()),
        slivers=len(glasses) - int(truth.ids.max()),
        crowds=len(given.crowds),
        overlaps=int(np.sum(rle.area(as_coco(glasses, shape))) > covered),
    )
    return replace(view, truth=replace(truth, ignored=[*truth.ignored, crowds]))


def _straightened(labels: Iterable[CodedReport], capture: Capture) -> list[str]:
    """The seen pixels of each label, with the lens undone. They are numbered from the left.

    They wait in their run-length code, so that memory does not grow with their number.
    """
    shape = capture.shape
    masks = (decode(each.seen(shape), shape).view(np.uint8) for each in labels)
    codes = [encode(capture.straight(mask)) for mask in masks]
    return sorted(codes, key=lambda code: box_of(code, shape)[1].start)


def _union(labels: Iterable[CodedReport], capture: Capture) -> Mask:
    mask = union(_straightened(labels, capture), capture.shape)
    return np.zeros(capture.shape, bool, order="F") if mask is None else mask


def _truth_of(glasses: Sequence[str], others: Mask, over_table: Camera | None) -> Truth:
    """Where glasses overlap, the one with the nearer foot is seen. Slivers become `ignored`.

    A foot is measured on the table if the camera is over one; else the lower in the picture wins.
    """
    shape = (others.shape[0], others.shape[1])

    def away(index: int) -> float:
        if over_table is None:
            return -float(box_of(glasses[index], shape)[0].stop)
        rows, columns = np.nonzero(decode(glasses[index], shape))
        x, y, z = ray_matrix(over_table) @ [columns, rows, np.ones(len(rows))]
        return float((np.hypot(x, y) / np.maximum(-z, 1e-9)).min(initial=np.inf))

    ids = np.zeros(shape, np.uint8, order="F")
    for index in sorted(range(len(glasses)), key=away)[::-1]:
        np.copyto(ids, np.uint8(index + 1), where=decode(glasses[index], shape))
    is_glass = np.bincount(ids[ids != 0], minlength=len(glasses) + 1)[1:] >= SLIVER_PIXELS
    kept = np.array([0, *np.cumsum(is_glass) * is_glass], np.uint8)[ids]
    rest, slivers = others & (ids == 0), (kept == 0) & (ids != 0)
    return Truth(kept, lambda n: kept == n, rest.view(np.uint8), ignored=[slivers])


def _write_pictures(scene: Path, name: str, capture: Capture, view: View) -> float | None:
    """Returns the depth's scale. A JPEG that needed no change is copied."""
    target, is_changed = scene / bop.COLOUR / name, capture.lens and capture.lens.coefficients
    if capture.format == "JPEG" and not (is_changed or capture.quarters):
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(capture.picture, target.with_suffix(".jpg"))
    else:
        write_png(target, view.observed.pixels())
    depth_mm = view.observed.depth_mm
    return write_sensed_depth(scene / bop.DEPTH / name, depth_mm) if capture.depth else None


def _write_masks(
    scene: Path, image_id: int, view: View, glasses: list[Listed]
) -> tuple[list[Any], list[Any]]:
    """Returns the image's lists for scene_gt.json and scene_gt_info.json."""
    truth, objects, info = view.truth, [], []
    rest = (
        ({"obj_id": n} | ({"ignore": True} if n > _OTHER else {}), mask)
        for n, mask in enumerate((np.asarray(truth.others == 1), *truth.ignored), _OTHER)
        if mask.any()
    )
    for index, (entry, mask) in enumerate(chain(((e, truth.ids == n) for e, n in glasses), rest)):
        objects.append(entry)
        info.append(write_mask(scene, image_id, index, view, mask))
    return objects, info


def _notes(captures: Sequence[Capture], tally: Counter[str]) -> Iterator[str]:
    if (lens := captures[-1].lens) and lens.coefficients:
        across, down = bent_pixels(lens, captures[-1].as_calibrated[1])
        rows, columns = np.ogrid[: len(down), : down.shape[1]]
        yield (
            "Undid the lens's distortion, which moved pixels by up to "
            f"{np.hypot(across - columns, down - rows).max():.1f}. If the pictures were rectified "
            "already, give a camera file without coefficients."
        )
    if turned := sum(each.quarters > 0 for each in captures):
        yield f"Turned {counted(turned, 'picture')} as their EXIF tags say."
    yield from (text.format(counted(tally[n], noun)) for n, noun, text in _COUNTED if tally[n])
