"""What every exam offers, whether it is drawn or read from a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from examiner.errors import Refusal
from examiner.formats.names import PictureRef
from examiner.identity import ExamIdentity
from examiner.scene import Key, Scene
from examiner.scoring.contract import Contract


class Exam(Protocol):
    """An exam is small and picklable: it travels to each worker, which makes its own scenes."""

    @property
    def identity(self) -> ExamIdentity:
        """Its `keys()` are the arrangements, in the order asked for."""

    @property
    def refs(self) -> list[PictureRef]:
        """Its pictures, by the names that masks may give them."""

    @property
    def has_silhouettes(self) -> bool:
        """Whether it knows each glass's whole mask, hidden parts included."""

    @property
    def has_meshes(self) -> bool:
        """Whether it lists a glass in another pose or shape than the standard, as a layout may."""

    @property
    def notes(self) -> Sequence[str]:
        """What every scorecard of it must say."""

    @property
    def exported_from(self) -> ExamIdentity | None:
        """For a labelled BOP export, which is marked from its pictures: the exam that it shows."""

    def scene(self, key: Key) -> Scene:
        """An arrangement's truth, and what was observed of it."""

    def copy_to(self, folder: Path) -> None:
        """Save whatever cannot be drawn again, for a run to keep."""


def objection(exam: Exam, contract: Contract) -> str | None:
    """Why an outside exam holds too little for this contract, if it does."""
    if contract.keep == "by-place" and not exam.identity.posed:
        return "keep=by-place needs places, and this exam gives no camera poses."
    needs_whole = contract.extent == "whole" or contract.min_visible_fraction > 0
    if needs_whole and not exam.has_silhouettes:
        return "extent=whole and min_visible_fraction need whole masks, and this exam has no mask/."
    return None


def require_markable(exam: Exam, contract: Contract) -> None:
    if why := objection(exam, contract):
        raise Refusal(f"{why} Leave that clause at its default.")
