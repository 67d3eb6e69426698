"""Putting together the decoders that a folder of weights holds."""

from functools import partial
from pathlib import Path

from examiner import Picture, Refusal, Report

from .. import photo
from ..parts import Find, Parts
from ..photo.looking import reports_of
from ..photo.reader import Reader
from ..pretrained import saved
from . import FILE
from .cloud import Backbone
from .network import Decoder
from .segmenter import Segmenter


def parts_in(
    folder: Path, backbone: Backbone, threshold: float | None, extent: str, named: bool
) -> Parts:
    tensors, notes = saved.read(path) if (path := folder / FILE).is_file() else ({}, {})
    if (learnt := notes.get("extent", "visible")) != extent:
        raise Refusal(
            f"The weights in {folder} were trained for extent={learnt}, not {extent}. "
            "Give that option, or make others with: "
            f"examine train --solution transformer --option extent={extent}"
        )
    depth: Find | None = None
    clear: Find | None = None
    colour: Find | None = None
    if notes:
        saved.check_base("backbone", backbone.name, backbone.signature, notes)
        decoder = Decoder(backbone.channels, cued=notes["format"] != "1")
        saved.restore(dict(decoder.named_parameters()), tensors, path)
        depth = Segmenter(backbone, decoder, threshold or 0.5, extent == "whole", named).find
        clear = depth if decoder.cued else None
    if (path := folder / photo.FILE).is_file():
        colour = partial(_in_photograph, Reader(backbone, path), threshold or photo.THRESHOLD)
    return Parts(depth, colour, clear, [backbone.model])


def _in_photograph(reader: Reader, threshold: float, picture: Picture) -> list[Report]:
    return reports_of(reader.guesses(photo.colour_of(picture)), picture.grey.shape, threshold)
