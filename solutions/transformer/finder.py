"""Choosing the decoder that suits a picture."""

from pathlib import Path

import torch

from examiner import CannotSit, Picture, Refusal, Report

from ..photo import THRESHOLD, Colour, colour_of, is_photograph
from ..photo import decoder as photo
from ..photo.looking import Floats, find_glasses
from ..pretrained import saved
from . import FILE, PHOTO_FILE
from .cloud import Backbone
from .network import Decoder
from .segmenter import Segmenter

_PATCHES, _CLOSE_LOOKS = 1600, 16


class Finder:
    """Weights hold those decoders that their training had pictures for."""

    def __init__(
        self, folder: Path, backbone: Backbone, threshold: float | None, extent: str, named: bool
    ) -> None:
        self.model_revisions = backbone.model.model_revisions
        self._backbone, self._threshold = backbone, threshold
        self._segmenter: Segmenter | None = None
        self._photo: photo.Decoder | None = None
        for path in filter(Path.is_file, (folder / FILE, folder / PHOTO_FILE)):
            tensors, notes = saved.read(path)
            if notes["extent"] != extent:
                raise Refusal(
                    f"The weights in {folder} were trained for extent={notes['extent']}, not "
                    f"{extent}. Give that option, or make others with: "
                    f"examine train --solution transformer --option extent={extent}"
                )
            saved.check_base("backbone", backbone.name, backbone.signature, notes)
            if path.name == FILE:
                decoder = Decoder(backbone.channels, cued=notes["format"] != "1")
                saved.restore(dict(decoder.named_parameters()), tensors, path)
                whole = extent == "whole"
                self._segmenter = Segmenter(backbone, decoder, threshold or 0.5, whole, named)
            else:
                self._photo = photo.Decoder(backbone.channels).eval().to(backbone.hardware.device)
                saved.restore(dict(self._photo.named_parameters()), tensors, path)

    def find(self, picture: Picture) -> list[Report]:
        if self._segmenter and not (self._photo and is_photograph(picture)):
            return self._segmenter.find(picture)
        if picture.colour is None and picture.has_depth:
            raise CannotSit(
                "These weights learnt on photographs alone, and this picture has no colour. "
                "Train with a condition such as noisy too, or use the shipped weights."
            )
        threshold = self._threshold or THRESHOLD
        return find_glasses(colour_of(picture), self._look, _PATCHES, _CLOSE_LOOKS, threshold)

    @torch.inference_mode()
    def _look(self, image: Colour) -> tuple[Floats, Floats]:
        assert self._photo
        patches = self._backbone(torch.tensor(image, device=self._backbone.hardware.device))
        odds, qualities = self._photo(patches)
        return odds.cpu().numpy(), qualities.cpu().numpy()
