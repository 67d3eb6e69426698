"""A solution in two parts: one for pictures with depth, and one for photographs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from examiner import CannotSit, Doubt, Picture, Report

from ..photo import is_photograph

Find = Callable[[Picture], Sequence[Report | Doubt]]


class Parts:
    """Weights hold those parts that their training had pictures for."""

    def __init__(self, depth: Find | None, photo: Find | None, models: Sequence[Any]) -> None:
        self._depth, self._photo = depth, photo
        self.model_revisions = {k: v for model in models for k, v in model.model_revisions.items()}

    @torch.inference_mode()
    def find(self, picture: Picture) -> Sequence[Report | Doubt]:
        if self._depth and not is_photograph(picture):
            return self._depth(picture)
        if picture.colour is None and picture.has_depth:
            raise CannotSit(
                "These weights learnt on photographs alone, and this picture has no colour. "
                "Train with the condition exact too, or use the shipped weights."
            )
        if picture.grey.min() == picture.grey.max():  # as when a depth camera drops a frame
            return []
        if not self._photo:
            raise CannotSit(
                "These weights learnt on depth alone, and this picture has no depth or no pose. "
                "Train with the condition room too, or use the shipped weights."
            )
        return self._photo(picture)
