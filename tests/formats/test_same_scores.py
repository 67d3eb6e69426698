"""The same masks get the same scorecard, by whichever road they come."""

import random
from importlib import import_module

import numpy as np
import pytest

import examiner
from examiner.exam.choose import choose_exam
from examiner.exam.export import export_exam
from examiner.exam.exported import open_exam
from support import hand_ins
from support.hand_ins import folder_of, listed_runs, marks, npy, picture, runs, write, zip_of

CHOICE = {"family": ["ordinary", "crowded"], "arrangement": [10037, 10038]}
COLOURS = np.uint8([[0, 0, 0], *([40 * n, 7, 255 - n] for n in range(1, 7))])


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    export_exam(choose_exam(**CHOICE), folder := tmp_path_factory.mktemp("exam"))
    return folder


@pytest.fixture(scope="module")
def floor():
    return marks(examiner.run("floor", workers=1, **CHOICE))


def scenes(folder):
    opened = open_exam(exam=folder)
    return [(ref, opened.scene(ref.key)) for ref in opened.refs]


@pytest.fixture(scope="module")
def truth(exam):
    return [(ref, scene.views[ref.station - 1].truth.ids) for ref, scene in scenes(exam)]


def masks(ids):
    return [ids == number for number in np.unique(ids) if number]


def columns_as_polygons(mask):
    edges = np.argwhere(np.diff(mask.T, prepend=False, append=False)).reshape(-1, 4).tolist()
    return [[x, top, x + 1, top, x + 1, bottom, x, bottom] for x, top, _, bottom in edges]


RECORDS = {
    "compressed": lambda ref, mask: {"image_id": ref.id, "segmentation": runs(mask)},
    "polygons": lambda ref, mask: {
        "image_id": ref.stem,
        "segmentation": columns_as_polygons(mask),
    },
    "bop": lambda ref, mask: {
        **dict(zip(("scene_id", "image_id"), ref.bop, strict=True)),
        "segmentation": listed_runs(mask),
    },
}
FILES = {
    "8 bit": lambda ids: {".png": picture(ids)},
    "16 bit": lambda ids: {".png": picture(ids * np.uint16(256))},
    "palette": lambda ids: {".png": picture(ids, palette=[0, 0, 0] + [255, 0, 0] * 6)},
    "colour": lambda ids: {".png": picture(COLOURS[ids])},
    "npy": lambda ids: {".npy": npy(ids)},
    "tiff": lambda ids: {".tif": hand_ins.tiff(ids)},
    "npz": lambda ids: {".npz": hand_ins.npz(masks=masks(ids))},
    "sam": lambda ids: {".json": [{"segmentation": runs(mask)} for mask in masks(ids)]},
    "a file a mask": lambda ids: {f"/{n}.png": picture(m) for n, m in enumerate(masks(ids)[::-1])},
}


@pytest.mark.parametrize("form", RECORDS)
def test_the_floor_as_records(tmp_path, exam, truth, floor, form):
    records = [RECORDS[form](ref, mask) for ref, ids in truth for mask in masks(ids)]
    card = examiner.grade(write(tmp_path / "a.json", records[::-1]), exam, workers=1)
    assert marks(card) == floor
    assert all(note.startswith("The step rim-mean") for note in card.notes)  # as the floor's


@pytest.mark.parametrize("form", FILES)
def test_the_floor_as_a_zip_of_pictures(tmp_path, exam, truth, floor, form):
    files = {s.stem + end: data for s, ids in truth for end, data in FILES[form](ids).items()}
    card = examiner.grade(zip_of(tmp_path / "a.zip", files), exam, workers=1)
    assert marks(card) == floor
    assert all(note.startswith("The step rim-mean") for note in card.notes)  # as the floor's


@pytest.mark.parametrize("scale", [1, 2])
def test_the_floor_as_yolo_text_where_every_mask_is_one_piece(tmp_path, scale):
    """Ultralytics traces its masks at the network's size, by default twice the picture's."""
    export_exam(choose_exam(arrangement=10036), exam := tmp_path / "exam")
    files = {}
    for ref, scene in scenes(exam):
        ids = scene.views[ref.station - 1].truth.ids.repeat(scale, axis=0).repeat(scale, axis=1)
        rows = map(hand_ins.outline_row, masks(ids))
        files[f"{ref.stem}.txt"] = "\n".join(rows)
    card = examiner.grade(folder_of(tmp_path / "labels", files), exam, workers=1)
    assert marks(card) == marks(examiner.run("floor", arrangement=10036, workers=1))


def test_the_whole_floor_with_asserted_pixels(tmp_path, exam):
    records = []
    for ref, scene in scenes(exam):
        view = scene.views[ref.station - 1]
        for number in range(1, len(scene.glasses) + 1):
            if (whole := view.truth.silhouette(number)).any():
                coded = {
                    "segmentation": runs(whole),
                    "asserted": runs(whole & (view.truth.ids != number)),
                }
                records.append({"image_id": ref.id, **coded})
    rules = {"set": {"extent": "whole"}, "workers": 1}
    card = examiner.grade(write(tmp_path / "a.json", records), exam, **rules)
    assert marks(card) == marks(examiner.run("floor", **CHOICE, **rules))


def test_rules_as_a_plugin_and_as_a_coco_file(tmp_path, exam):
    find, records = import_module("examiner.solutions.rules").load().find, []
    for ref, scene in scenes(exam):
        found = find(scene.picture(ref.station))
        records += [{"image_id": ref.id, "segmentation": runs(mask)} for mask in found]
    card = examiner.grade(write(tmp_path / "a.json", records), exam, workers=1)
    assert card.families["crowded"].counts.found > 0
    assert marks(card) == marks(examiner.run("rules", workers=1, **CHOICE))


def test_fifty_faint_blobs_are_fifty_false_with_a_hint(tmp_path, exam, truth):
    ref, ids = truth[0]
    corners = [(row, column) for row in range(0, 240, 10) for column in range(0, 320, 10)]
    blobs = [hand_ins.block(row, row + 10, column, column + 10) for row, column in corners]
    scored = [(blob, 0.01) for blob in blobs if not ids[blob].any()][:50]
    scored.append((max(masks(ids), key=np.sum), 0.9))
    records = [{"image_id": ref.id, "segmentation": runs(m), "score": s} for m, s in scored]
    card = examiner.grade(path := write(tmp_path / "a.json", records), exam, workers=1)
    assert (card.arrangements[0].counts.found, card.arrangements[0].counts.false) == (1, 50)
    assert "min_confidence" in " ".join(card.notes)
    card = examiner.grade(path, exam, set={"min_confidence": 0.5}, workers=1)
    assert (card.arrangements[0].counts.found, card.arrangements[0].counts.false) == (1, 0)


def test_a_yolo_row_without_points_is_too_small(tmp_path, exam):
    card = examiner.grade(write(tmp_path / "ordinary-10037-1.txt", "0\n"), exam, workers=1)
    assert card.arrangements[0].counts.too_small == 1


NAMES = ["{}", "{}_mask", "pred_{}", "1f3a9c01-{}", "{}_png.rf." + "0a" * 16, "deep/masks/{}"]


@pytest.mark.parametrize("seed", range(6))
def test_renaming_and_reordering_change_no_mark(tmp_path, exam, truth, seed):
    """Imperfect masks with tied confidences, where an order could show."""
    pixels, chance = np.random.default_rng(seed), random.Random(seed)
    answers = {
        ref: [np.roll(mask, pixels.integers(-9, 9, 2), (0, 1)) for mask in masks(ids) * 2]
        for ref, ids in truth
    }
    plain = [RECORDS["compressed"](ref, mask) for ref, own in answers.items() for mask in own]
    files, records = {}, []
    for ref, own in chance.sample(list(answers.items()), len(answers)):
        name = chance.choice(NAMES).format(chance.choice([str, str.upper])(ref.stem))
        own = chance.sample(own, len(own))
        how = chance.choice(["folder", "numbers", "stack", "json", "records"])
        if how == "records":
            keys = [{"image_id": ref.id}, {"image_id": ref.stem}, {"file_name": f"{ref.stem}.jpg"}]
            records += [chance.choice(keys) | {"segmentation": runs(mask)} for mask in own]
        elif how in ("folder", "numbers"):
            dash = "/" if how == "folder" else "_"
            files |= {f"{name}{dash}{n}.png": picture(mask) for n, mask in enumerate(own)}
        else:
            stack, listed = {f"{name}.npy": npy(own)}, {f"{name}.json": list(map(runs, own))}
            files |= stack if how == "stack" else listed
    files["rest.json"] = chance.sample(records, len(records))
    packed = zip_of(tmp_path / "b.zip", dict(chance.sample(list(files.items()), len(files))))
    first, second = (
        examiner.grade(path, exam, workers=1)
        for path in (write(tmp_path / "a.json", plain), packed)
    )
    assert marks(first) == marks(second)
    assert 0 < first.families["ordinary"].score < 1


def test_results_for_another_export_are_refused(tmp_path):
    for first in (1, 5):
        export_exam(choose_exam(family="ordinary", first=first, count=1), tmp_path / str(first))
    own = [(ref, scene.views[ref.station - 1].truth.ids) for ref, scene in scenes(tmp_path / "1")]
    for said, number in (("no picture of this exam", "id"), ("--assume this-export", "station")):
        records = [
            {"image_id": getattr(ref, number), "segmentation": runs(mask)}
            for ref, ids in own
            for mask in masks(ids)
        ]
        path = write(tmp_path / "a.json", records)
        assert examiner.grade(path, tmp_path / "1", workers=1).families["ordinary"].score == 1
        with pytest.raises(examiner.Refusal, match=said):
            examiner.grade(path, tmp_path / "5", workers=1)
    forced = examiner.grade(path, tmp_path / "5", assume="this-export", workers=1)
    assert forced.families["ordinary"].score < 0.5


def test_masks_named_by_stem_but_made_under_another_secret_are_refused(tmp_path, exam, truth):
    secret = write(tmp_path / "secret.txt", "a long and rather unlikely secret")
    export_exam(choose_exam(**CHOICE, secret_file=secret), tmp_path / "secret")
    path = folder_of(tmp_path / "masks", {f"{ref.stem}.png": picture(ids) for ref, ids in truth})
    with pytest.raises(examiner.Refusal, match="--assume this-export"):
        examiner.grade(path, tmp_path / "secret", secret_file=secret, workers=1)


POOR = {
    "shifted": lambda ids: [np.roll(mask, 60, 1) for mask in masks(ids)],
    "one blob": lambda ids: [hand_ins.G],
    "everything": lambda ids: [ids == 0, ids > 0, hand_ins.G, hand_ins.H],
    "swollen": lambda ids: [m | np.roll(m, 25, 0) | np.roll(m, 25, 1) for m in masks(ids)],
}


@pytest.mark.parametrize("method", POOR)
def test_a_poor_method_that_counts_its_pictures_is_marked(tmp_path, exam, truth, method):
    records = [
        {"image_id": number, "segmentation": runs(mask)}
        for number, (_, ids) in enumerate(truth, 1)
        for mask in POOR[method](ids)
    ]
    card = examiner.grade(write(tmp_path / "a.json", records), exam, workers=1, locate=False)
    assert card.families["ordinary"].score < 0.7
