"""Putting together the decoders that a folder of weights holds."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from examiner import Doubt, Picture, Refusal, Report

from ..photo import THRESHOLD, Colour, colour_of, is_overhead
from ..photo.decoder import Decoder as PhotoDecoder
from ..photo.looking import Floats, find_glasses
from ..pretrained import saved
from ..pretrained.parts import Find, Parts
from . import FILE, PHOTO_FILE
from .cloud import Backbone
from .network import Decoder
from .segmenter import Segmenter

_PATCHES, _CLOSE_LOOKS = 1600, 16


def parts_in(
    folder: Path, backbone: Backbone, threshold: float | None, extent: str, named: bool
) -> Parts:
    found: dict[str, Find] = {}
    for path in filter(Path.is_file, (folder / FILE, folder / PHOTO_FILE)):
        tensors, notes = saved.read(path)
        if notes["extent"] != extent:
            raise Refusal(
                f"The weights in {folder} were trained for extent={notes['extent']}, not {extent}. "
                "Give that option, or make others with: "
                f"examine train --solution transformer --option extent={extent}"
            )
        saved.check_base("backbone", backbone.name, backbone.signature, notes)
        if path.name == FILE:
            decoder = Decoder(backbone.channels, cued=notes["format"] != "1")
            saved.restore(dict(decoder.named_parameters()), tensors, path)
            found[FILE] = Segmenter(
                backbone, decoder, threshold or 0.5, extent == "whole", named
            ).find
        else:
            photo = PhotoDecoder(backbone.channels).eval().to(backbone.hardware.device)
            saved.restore(dict(photo.named_parameters()), tensors, path)
            found[PHOTO_FILE] = partial(_in_photograph, backbone, photo, threshold or THRESHOLD)
    depth, photograph = found.get(FILE), found.get(PHOTO_FILE)

    def without_depth(picture: Picture) -> Sequence[Report | Doubt]:
        """The decoder for depth knows the view from overhead, and there it can do without."""
        find = (depth if is_overhead(picture) else None) or photograph or depth
        assert find
        return find(picture)

    return Parts(depth, without_depth, [backbone.model])


def _in_photograph(
    backbone: Backbone, decoder: PhotoDecoder, threshold: float, picture: Picture
) -> list[Report]:
    def look(image: Colour) -> tuple[Floats, Floats]:
        odds, qualities = decoder(backbone(torch.tensor(image, device=backbone.hardware.device)))
        return odds.cpu().numpy(), qualities.cpu().numpy()

    return find_glasses(colour_of(picture), look, _PATCHES, _CLOSE_LOOKS, threshold)
