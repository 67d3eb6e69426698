from types import SimpleNamespace

import pytest

from examiner import Doubt
from support.borrowing import (
    best_ious,
    example,
    loaded,
    part,
    reports_in,
)

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def borrowed():
    return loaded("borrowed")


def test_the_real_detector_sees_things_and_calls_them_something_else(borrowed):
    answer = borrowed.find(example("crowded", 9002).picture)
    assert reports_in(answer) == []
    assert answer
    assert all(doubt.reason.startswith("named ") for doubt in answer)


def test_only_boxes_named_as_vessels_prompt_the_real_outliner(borrowed, monkeypatch):
    import torch

    given, detector = example(), borrowed._detector
    logits = torch.zeros(1, 4, len(detector.config.id2label) + 1)
    for query, name in enumerate(["cup", "wine glass", "vase"]):
        logits[0, query, detector.config.label2id[name]] = 20
    logits[0, 3, -1] = 20
    boxes = part("finetuned.learning").boxes_of(given)[None]
    answer = SimpleNamespace(logits=logits, pred_boxes=boxes)
    monkeypatch.setattr(detector, "forward", lambda image: answer)
    *reports, doubt = borrowed.find(given.picture)
    assert (len(reports), doubt) == (2, Doubt("named vase"))
    assert min(best_ious(reports, given.labels[:2])) > 0.95
