import pytest

import examiner
from support.borrowing import (
    assert_masks_of_format_1,
    best_ious,
    example,
    loaded,
    marks_of_photograph,
    part,
    reports_in,
    shipped,
    usual_answer,
)


@pytest.mark.extras
def test_it_outlines_the_glasses_in_a_photograph_and_no_opaque_cup():
    outlined, false = marks_of_photograph("finetuned")
    assert outlined >= 3
    assert false == 0


@pytest.mark.extras
def test_it_finds_lying_glasses_that_detr_misses_though_the_picture_has_depth():
    cell = examiner.Cell(
        stations=[{"position_mm": [100, -260, 400], "look_at_mm": [480, -260, 0]}],
        glasses={"kinds": ["goblet"]},
        kinds={"goblet": {"poses": ["lying"]}},
    )
    [given] = examiner.training(condition="clear", family="service", arrangement=9000, cell=cell)
    assert {glass["pose"] for glass in given.glasses} == {"lying"}
    assert min(best_ious(loaded("finetuned").find(given.picture), given.labels)) > 0.6


@pytest.mark.extras
def test_the_shipped_adapter_finds_each_glass_once():
    given, as_chosen = example(), part("finetuned").load(shipped("finetuned"))
    for answer in (usual_answer("finetuned"), as_chosen.find(given.picture)):
        assert len(reports_in(answer)) == len(given.labels)
        assert min(best_ious(answer, given.labels)) > 0.9
    assert_masks_of_format_1(usual_answer("finetuned"), "finetuned")


@pytest.mark.extras
def test_a_few_steps_teach_the_detector_that_these_are_cups(tmp_path):
    import torch

    examples = examiner.training(family="ordinary", count=1)
    part("finetuned").train(examples, tmp_path, epochs=8)
    detector, hub = part("pretrained.detector"), part("pretrained.hub")
    image = hub.hardware("float32").image(
        part("pretrained.view").view_of(examples[1].picture).image(), detector.SIZE
    )

    def cups_and_loss(model):
        cup = model.config.label2id["cup"]
        boxes = part("finetuned.learning").boxes_of(examples[1]).to(image.device)
        label = {"boxes": boxes, "class_labels": boxes.new_full([len(boxes)], cup).long()}
        with torch.no_grad():
            answer = model.to(image.device)(image, labels=[label])
        return answer.logits.softmax(-1)[..., cup].sum(), answer.loss

    name = part("pretrained.options").DETECTOR
    adapted = part("finetuned.adapter").adapted_detector(name, tmp_path / "adapter.safetensors")
    cups_before, loss_before = cups_and_loss(detector.fetch_detector(name))
    cups, loss = cups_and_loss(adapted)
    assert cups > 30 * cups_before
    assert loss < 0.75 * loss_before


@pytest.mark.extras
def test_merging_the_adapter_changes_no_answer():
    import torch

    torch.manual_seed(0)
    for layer, shape in [(torch.nn.Linear(5, 3), (2, 5)), (torch.nn.Conv2d(5, 3, 1), (2, 5, 4, 5))]:
        adapter, given = part("finetuned.adapter").LowRank(layer), torch.randn(shape)
        torch.nn.init.normal_(adapter.up)
        plain, adapted = layer(given), adapter(given)
        assert not torch.allclose(plain, adapted, atol=0.1)
        assert torch.allclose(adapter.merged()(given), adapted, atol=1e-4)
