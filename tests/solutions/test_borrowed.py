from types import SimpleNamespace

import numpy as np
import pytest

from examiner import Doubt
from support.borrowing import best_ious, example, loaded, marks_of_photograph, part

pytestmark = pytest.mark.extras


def test_it_outlines_the_glasses_in_a_photograph_and_the_opaque_cups_too():
    outlined, false = marks_of_photograph("borrowed")
    assert outlined >= 3
    assert false >= 2


def test_only_boxes_named_as_vessels_prompt_the_real_outliner(monkeypatch):
    import torch
    from transformers import DetrForObjectDetection

    given, boxes = example(), part("finetuned.learning").boxes_of(example())[None]

    def forward(detector, image):
        logits = torch.zeros(1, 4, len(detector.config.id2label) + 1)
        for query, name in enumerate(["cup", "wine glass", "vase"]):
            logits[0, query, detector.config.label2id[name]] = 20
        logits[0, 3, -1] = 20
        return SimpleNamespace(logits=logits, pred_boxes=boxes)

    monkeypatch.setattr(DetrForObjectDetection, "forward", forward)
    *reports, doubt = loaded("borrowed").find(given.picture)
    assert (len(reports), doubt) == (2, Doubt("named vase"))
    assert min(best_ious(reports, given.labels[:2])) > 0.95


def test_outlines_are_enlarged_and_one_half_within_a_likelier_is_dropped():
    logits = np.full((3, 40, 30), -8, np.float32)
    logits[0, 10:20, 6:16] = 8  # six columns of its ten are in the likeliest
    logits[1, 10:20, 10:20] = 9
    logits[2, 10:20, 16:26] = 8  # four are, and those go to the surer
    looking = part("photo.looking")
    guesses = list(map(looking.Guess, logits, [0.85, 0.95, 0.9]))
    first, second = looking.reports_of(guesses, (80, 60))
    assert (first.confidence, second.confidence) == (0.95, 0.9)
    assert first.mask[20:40, 20:40].sum() == first.mask.sum() == 400
    assert second.mask[20:40, 40:52].sum() == second.mask.sum() == 240


@pytest.mark.extras
def test_what_shows_through_a_glass_is_part_of_its_outline():
    logits = np.full((1, 40, 30), -8, np.float32)
    logits[0, 10:20, 10:20], logits[0, 13:16, 13:16] = 8, -8
    module = part("pretrained.outliner")
    sight = SimpleNamespace(in_boxes=lambda boxes: (logits, [0.9]))
    sam = SimpleNamespace(look=lambda rgb, size: sight)
    [odds] = module.Outliner.in_photograph(
        sam, np.zeros((40, 30, 3), np.uint8), [[0, 0, 1, 1]], 448
    )
    assert (odds[10:20, 10:20] > 0).sum() == (odds > 0).sum() == 100
