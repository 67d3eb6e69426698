"""In a photograph DETR knows real glasses, and our decoder knows glass from china, in any pose."""

from examiner import Doubt, Picture, Report

from ..photo import colour_of
from ..photo.looking import Guess, iou, look_closely, reports_of
from ..photo.reader import Reader
from ..pretrained.detector import BoxesToMasks

WORTH_ASKING = 0.3
"""The least chance, by DETR, of a vessel that the decoder is asked about."""
DETECTORS_SAY = 1 / 3
"""The rest is the decoder's. It was chosen on `room` from 9000."""


def in_photograph(
    pipeline: BoxesToMasks, reader: Reader, threshold: float, picture: Picture
) -> list[Report | Doubt]:
    colour = colour_of(picture)
    vessels, doubts = pipeline.outlines(colour, WORTH_ASKING)
    guesses = reader.guesses(colour)
    for vessel in vessels:
        seen = look_closely(colour, reader.look, vessel)
        backing = seen.quality * iou(seen, vessel)
        quality = DETECTORS_SAY * vessel.quality + (1 - DETECTORS_SAY) * backing
        guesses.append(Guess(vessel.odds, quality))
    return [*reports_of(guesses, colour.shape[:2], threshold), *doubts]
