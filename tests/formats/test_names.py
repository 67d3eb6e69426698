"""Which picture a name is about, for the exam's stems and for those of a user's own captures."""

from dataclasses import replace

import pytest

from examiner.answers import decode
from examiner.formats.names import PictureNames, PictureRef
from examiner.scene import Key
from support.hand_ins import (
    REFS,
    SHAPE,
    STEM,
    G,
    H,
    folder_of,
    holds,
    noted,
    picture,
    read,
    record,
    refusal,
    runs,
    whole_file,
    write,
)

HASH = "1a" * 15 + "01"
STEMS = ["1", "130", "IMG_1", "IMG_0042", "a-0-1", "a-0-10", "shot (2)", "v1.2", "café"]
OWN = [PictureRef(Key("own", at), 1, stem, None, SHAPE) for at, stem in enumerate(STEMS)]


def counts(path, refs=OWN):
    answers = read(path, refs=refs).answers
    found = {ref.stem: len(answers[ref.key].pictures[0].reports) for ref in refs}
    return {stem: count for stem, count in found.items() if count}


@pytest.mark.parametrize(
    ("name", "stems"),
    [
        ("130.png", ["130"]),
        ("img_1.PNG", ["IMG_1"]),
        ("1f3a9c01-IMG_1.jpg", ["IMG_1"]),
        ("1f3a9c01__IMG_0042.jpg", ["IMG_0042"]),
        (f"130_jpg.rf.{HASH}.jpg", ["130"]),
        (f"131_jpg.rf.{HASH}.jpg", []),
        (f"shot-2-_png.rf.{HASH}.jpg", ["shot (2)"]),
        (f"v1-2_png.rf.{HASH}.txt", ["v1.2"]),
        ("/data/upload/1/ab-shot%20(2).png", ["shot (2)"]),
        ("v1.2.png", ["v1.2"]),
        ("cafe\u0301.png", ["café"]),
        ("pred_a-0-10.png", ["a-0-10"]),
        ("a-0-1mask.png", ["a-0-1"]),
        ("a-0-1.png.txt", ["a-0-1"]),
        ("a-0-100.png", []),
        ("IMG_00421.png", []),
        ("1300.png", []),
        ("sam1_130.png", ["130"]),
        ("130_1.png", ["130", "1"]),
    ],
)
def test_a_name_holds_a_stem_only_whole(name, stems):
    assert [ref.stem for ref in PictureNames(OWN).of_path(name).refs] == stems


@pytest.mark.parametrize(
    "files",
    [
        {f"pred_{STEM}_v2.png": picture(G + 2 * H.astype("u1"))},
        {f"{STEM}_masks/0.png": picture(G), f"{STEM}_masks/1.png": picture(H)},
        {f"{STEM}.png/a.png": picture(G), f"{STEM}.png/b.png": picture(H)},
        {f"{STEM}_mask_0.png": picture(G), f"{STEM}_mask_1.png": picture(H)},
        {"a.json": whole_file(f"frames/x_{STEM}.jpg", first_id=1)},
    ],
)
def test_in_files_folders_and_coco(tmp_path, files):
    assert holds(folder_of(tmp_path, files), G, H)


@pytest.mark.parametrize(
    "files",
    [
        {f"{STEM}_ordinary-10038-2.png": picture(G)},
        {f"{STEM}_ordinary-10038-2/0.png": picture(G)},
        {f"{STEM}/ordinary-10038-2.png": picture(G)},
        {f"{STEM}_ordinary-10038-2.json": [{"segmentation": runs(G)}]},
        {"a.json": whole_file(f"{STEM}_ordinary-10038-2.png")},
    ],
)
def test_two_stems_are_a_message(tmp_path, files):
    assert f"several pictures, {STEM} and ordinary-10038-2" in refusal(folder_of(tmp_path, files))


def test_an_exact_name_outranks_the_drawings_beside_it_in_every_picture(tmp_path):
    files = {f"{STEM}_vis.png": picture(H), "ordinary-10038-2_vis.png": picture(H)}
    folder_of(tmp_path, files | {f"{STEM}.png": picture(G)})
    assert holds(tmp_path, G)
    assert "No file or record for 8 of" in noted(tmp_path)
    assert "and 1 more: Not read: a file with a plainer name" in noted(tmp_path)


def test_two_loose_names_for_one_picture_are_never_added_up(tmp_path):
    files = {f"{STEM}_old.png": picture(G), f"{STEM}_new.png": picture(H)}
    assert "answers the picture" in refusal(folder_of(tmp_path / "a", files))
    copies = whole_file(f"{STEM}_png.rf.{HASH}.jpg", f"{STEM}_png.rf.{HASH[::-1]}.jpg")
    copies["annotations"][1]["image_id"] = 1
    assert "without augmented copies" in refusal(write(tmp_path / "b.json", copies))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["run_1/130.png", "run_1/1.png"], {"130": 1, "1": 1}),
        (["run_1/130.png"], {"130": 1}),
        (["130/0.png", "130/1.png", "130/2.png"], {"130": 3}),
        (["130/0.png", "130/1.png"], {"130": 2}),
        (["IMG_1/1.png", "IMG_1/130.png", "IMG_0042/1.png"], {"IMG_1": 2, "IMG_0042": 1}),
        (["130/1.png", "IMG_0042/1.png"], {"130": 1, "IMG_0042": 1}),
    ],
)
def test_a_number_may_be_a_stem_or_count_masks(tmp_path, names, expected):
    assert counts(folder_of(tmp_path / "masks", dict.fromkeys(names, picture(G)))) == expected


def test_without_ids_an_image_id_is_a_stem(tmp_path):
    path = write(tmp_path / "results_1.json", [record(image_id=130), record(image_id="IMG_0042")])
    assert counts(path) == {"130": 1, "IMG_0042": 1}
    assert "image_id 2 is no picture" in refusal(write(path, [record(image_id=2)]), refs=OWN)


def test_pictures_may_differ_in_size(tmp_path):
    refs = [OWN[0], replace(OWN[1], shape=SHAPE[::-1])]
    answers = read(
        folder_of(tmp_path / "a", {"1.png": picture(G), "130.png": picture(G.T)}), refs=refs
    ).answers
    assert (answers[refs[1].key].pictures[0].decoded()[0].mask == G.T).all()


def test_answers_to_pictures_that_do_not_count_are_passed_over(tmp_path):
    refs = [replace(ref, counts=ref.stem == STEM) for ref in REFS]
    files = {"a.json": [record(), record("junk", image_id=1)], "ordinary-10038-2.png": "junk"}
    submission = read(folder_of(tmp_path, files), refs=refs)
    ((answer,),) = (each.pictures for each in submission.answers.values())
    assert len(answer.reports) == 1
    (note,) = submission.notes
    assert note.startswith("ordinary-10036-1 and 1 more: Passed over")


def test_several_categories_and_the_rest_on_request(tmp_path):
    content = whole_file(f"{STEM}.png", "ordinary-10038-2.png", masks=[G, H, G | H, G])
    for number, each in enumerate(content["annotations"], 1):
        each["category_id"] = number
    content["annotations"][3]["segmentation"] = []
    path = write(tmp_path / "a.json", content)
    assert holds(path, G, H, category=["glass", 2])
    assert "No report has the category 'glas'" in noted(path, ["glas", 2])
    assert not read(path, ["glass", 2]).left_out
    submission = read(path, ["glass", 2], as_labels=True)
    (other,) = submission.left_out[STEM]
    assert (decode(other.mask, SHAPE) == G | H).all()
    assert "record 4: An object of another category has a box" in submission.notes[-1]
    assert submission.answered == {STEM, "ordinary-10038-2"}
