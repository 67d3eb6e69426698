import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest

from support.hand_ins import SHAPE, STEM, G, H, folder_of, holds, npy, picture, read, refusal

RED, BLUE = np.uint8([200, 0, 0]), np.uint8([0, 0, 200])
TWO = (G + 2 * H).astype(np.uint8)


@pytest.fixture
def saved(tmp_path):
    return lambda content, ending=".png": folder_of(tmp_path / "masks", {STEM + ending: content})


@pytest.mark.parametrize(
    ("content", "masks"),
    [
        (picture(G.astype(np.uint8)), [G]),
        (picture(G * np.uint8(255)), [G]),
        (picture(G), [G]),
        (picture((G + 256 * H).astype(np.uint16)), [G, H]),
        (picture(TWO, palette=[0, 0, 0, 255, 0, 0, 255, 0, 0]), [G, H]),
        (picture(G[..., None] * RED + H[..., None] * BLUE), [G, H]),
        (picture(np.dstack([G[..., None] * RED, np.full(SHAPE, 255, np.uint8)])), [G]),
        (picture(G[..., None] * np.uint8([0, 0, 0, 255])), [G]),
        (picture(np.zeros(SHAPE, np.uint8)), []),
    ],
    ids=["0/1", "0/255", "1 bit", "16 bit", "palette", "colours", "opaque", "alpha", "blank"],
)
def test_a_png_gives_a_mask_for_each_label(saved, content, masks):
    assert holds(saved(content), *masks)


@pytest.mark.parametrize(
    ("array", "masks"),
    [
        (G, [G]),
        (7 * G + 300 * H, [G, H]),
        (np.asfortranarray(G, dtype=">f4"), [G]),
        (np.stack([G, G | H]), [G, G | H]),
        (np.zeros((0, *SHAPE), bool), []),
        (np.zeros(SHAPE, int), []),
    ],
)
def test_an_npy_holds_what_a_plugin_may_return(saved, array, masks):
    assert holds(saved(npy(array), ".npy"), *masks)


def test_a_folder_has_a_png_for_each_mask_and_they_may_overlap(tmp_path):
    files = {"0.png": picture(G), "b.PNG": picture((G | H) * np.uint8(255)), "metadata.csv": "id"}
    assert holds(folder_of(tmp_path / "masks" / STEM, files).parent, G, G | H)
    assert holds(tmp_path / "masks" / STEM, G, G | H)


def test_one_masks_picture_must_not_be_soft(tmp_path):
    soft = picture(cv2.blur(G * np.uint8(255), (3, 3)))
    assert "Threshold it" in refusal(folder_of(tmp_path, {f"{STEM}/0.png": soft}))


@pytest.mark.parametrize("ending", [".png", ".jpg", ".JPEG"])
def test_jpeg_is_refused_whatever_its_name(saved, ending):
    message = refusal(saved(picture(G * np.uint8(255), "JPEG"), ending))
    assert f"{STEM}{ending}: JPEG is lossy" in message


def claiming(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("content", "ending", "said"),
    [
        (picture(G.T), ".png", "transposed"),
        (picture(np.zeros((480, 640), bool)), ".png", "network's size"),
        (claiming(picture(G), 9000), ".png", "past the limit"),
        (claiming(picture(G), 10_000), ".png", "past the limit"),
        (claiming(picture(G), 100_000), ".png", "past the limit"),
        (picture(G)[:-30], ".png", "damaged"),
        (cv2.imencode(".png", np.dstack([TWO] * 3).astype(np.uint16))[1].tobytes(), ".png", "16"),
        (picture(np.arange(76800).reshape(SHAPE).astype(np.uint16)), ".png", "More than 1000"),
        (picture(TWO, "TIFF"), ".tif", "ending is not read"),
        (npy(G * 0.7), ".npy", "Threshold"),
        (npy(G.T), ".npy", "transposed"),
        (npy(np.array([G, None], dtype=object)), ".npy", "Pickles are never opened"),
        (pickle.dumps(G), ".npy", "Pickles are never opened"),
        (npy(G).replace(b"(240, 320), }       ", b"(2400000, 3200000),}"), ".npy", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_trusted_is_refused_by_name(saved, content, ending, said):
    message = refusal(saved(content, ending))
    assert STEM + ending in message
    assert said in message


def test_a_background_that_is_not_zero_is_noted(saved):
    assert "If it is the background" in read(saved(picture(~G))).notes[-1]


def test_probabilities_saved_as_a_picture_are_noted(saved):
    soft = cv2.GaussianBlur(G * np.uint8(255), (0, 0), 2)
    assert "threshold it" in read(saved(picture(soft))).notes[-1]


def test_label_images_have_no_category_to_choose(saved):
    assert "Leave --category out" in refusal(saved(picture(G)), "1")
