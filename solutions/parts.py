"""A solution in parts, and which of them reads a picture."""

from collections.abc import Callable, Sequence
from typing import Any

from examiner import CannotSit, Doubt, Picture, Report

Find = Callable[[Picture], Sequence[Report | Doubt]]


class Parts:
    """Weights hold those parts that their training had pictures for.

    Colour goes to `photo`, even with depth: only that part carries over to real pictures.
    Weights without it may have `clear`, which learnt drawn clear glass, and needs no depth.
    """

    def __init__(
        self,
        depth: Find | None,
        photo: Find | None,
        clear: Find | None = None,
        models: Sequence[Any] = (),
    ) -> None:
        self._depth, self._photo, self._clear = depth, photo, clear
        self.model_revisions = {k: v for model in models for k, v in model.model_revisions.items()}

    def find(self, picture: Picture) -> Sequence[Report | Doubt]:
        if picture.colour is None and picture.has_depth:
            find, lacks, remedy = self._depth, "colour", "exact"
        elif not picture.has_depth and picture.grey.min() == picture.grey.max():
            return []  # as when a depth camera drops a frame
        else:
            find, lacks, remedy = self._photo, "depth", "room"
            if picture.colour is not None:
                find = find or self._clear or (self._depth if picture.has_depth else None)
        if not find:
            raise CannotSit(
                f"These weights need {lacks}, and the picture has none. "
                f"Train with the condition {remedy} too, or use the shipped weights."
            )
        return find(picture)
