"""From a run's lines on disk to its scorecard. A resumed run ends just as an unbroken one does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from examiner.answers import Answer, CodedReport, encode
from examiner.marking.coco import CocoPicture, coco_figures
from examiner.marking.contract import Extent, is_under
from examiner.marking.match import seen_part
from examiner.marking.summary import family_marks
from examiner.runs.saved import SavedRun
from examiner.scorecard import CocoFigures, FamilyMarks, Overview

LOW_CONFIDENCE = 0.25
_SPECKS_A_GLASS = 20


def overview_of(run: SavedRun) -> Overview:
    settings = run.settings
    coco = _coco(run) if settings.coco else {}
    families = family_marks(run.marks(), run.floor_marks(), coco)
    return Overview(
        solution=settings.solution,
        exam=settings.exam,
        contract=settings.contract,
        versions=settings.versions,
        notes=(
            *settings.notes,
            *_confidence_hint(run, families.values()),
            *_specks(families.values()),
            *_astray(families.values()),
            *_out_of_sight(families.values()),
        ),
        families=families,
    )


def _coco(run: SavedRun) -> dict[str, CocoFigures]:
    extent = run.settings.contract.extent
    families: defaultdict[str, dict[tuple[int, int], CocoPicture]] = defaultdict(dict)
    for answers, labels in zip(run.answers(), run.labels(), strict=True):
        for station, (answer, true) in enumerate(
            zip(answers.pictures, labels.pictures, strict=True)
        ):
            families[answers.family][answers.number, station] = CocoPicture(
                answer.size,
                [(label.mask, label.ignored) for label in true],
                [
                    (_claimed(report, answer, extent), report.confidence)
                    for report in answer.reports
                ],
            )
    # Sorted, so that AP owes nothing to the order in which arrangements were asked for.
    return {
        name: coco_figures(pictures[key] for key in sorted(pictures))
        for name, pictures in families.items()
    }


def _claimed(report: CodedReport, answer: Answer, extent: Extent) -> str:
    if extent == "whole" or report.asserted is None:
        return report.mask
    return encode(seen_part(report.decoded(answer.size)))


def _specks(families: Collection[FamilyMarks]) -> Iterator[str]:
    """A soft mask of integers reads as labels: its core is marked, and its edge is all specks."""
    specks = sum(family.counts.too_small for family in families)
    if specks > _SPECKS_A_GLASS * max(1, sum(family.counts.put_out for family in families)):
        yield (
            f"{specks:,} reports are too small to mark. Each value in an array of integers is a "
            "mask of its own: if yours hold probabilities or were resized, threshold them first."
        )


def _astray(families: Iterable[FamilyMarks]) -> Iterator[str]:
    """Pictures have the same names under every secret and cell, so only the masks can tell."""
    medians = [(f.spill.median or 0, f.coverage.median or 0) for f in families if f.counts.found]
    if medians and all(spill > 0.5 > coverage for spill, coverage in medians):
        yield (
            "Most masks miss their glass by more than half. If that is a surprise, check that "
            "they were made for this very exam (its secret and cell), and for the right pictures."
        )


def _out_of_sight(families: Iterable[FamilyMarks]) -> Iterator[str]:
    floors = [family.floor.counts for family in families]
    if sum(counts.missed - counts.found for counts in floors) > 0:
        yield (
            "Even perfect masks miss most of the glasses. Check the contract, and that the "
            "stations see the zone: a cell's lengths are millimetres."
        )


def _confidence_hint(run: SavedRun, families: Iterable[FamilyMarks]) -> Iterator[str]:
    needless = sum(family.counts.false + family.counts.surplus for family in families)
    if not needless or run.settings.contract.min_confidence:
        return
    low = sum(
        is_under(report.confidence, LOW_CONFIDENCE)
        for answers in run.answers()
        for answer in answers.pictures
        for report in answer.reports
    )
    if low:
        yield (
            f"Reports with a confidence under {LOW_CONFIDENCE} ({low:,} here) count in full. "
            f"To set them aside: --set min_confidence={LOW_CONFIDENCE}"
        )
