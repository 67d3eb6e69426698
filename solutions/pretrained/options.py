"""Checks on options, made before any model is loaded."""

from collections.abc import Sequence
from pathlib import Path

from examiner import Refusal

from .. import photo

DETECTOR = "facebook/detr-resnet-50"
OUTLINER = "facebook/sam2.1-hiera-tiny"
BACKBONE = "facebook/dinov2-small"
PRECISIONS = ("auto", "float32", "bfloat16")


def one_of(option: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise Refusal(f"Option {option} is {given!r}. Choose from: {', '.join(choices)}.")


def share(option: str, given: object) -> None:
    if isinstance(given, bool) or not isinstance(given, int | float) or not 0 < given < 1:
        raise Refusal(f"Option {option} is {given!r}. Give a number between 0 and 1.")


def positive(option: str, given: object) -> None:
    if isinstance(given, bool) or not isinstance(given, int) or given < 1:
        raise Refusal(f"Option {option} is {given!r}. Give a whole number from 1 up.")


def weights_file(folder: str | None, name: str, training: str) -> Path:
    """The file that `examine train --solution TRAINING` leaves, unless it saw photographs alone."""
    command = f"examine train --solution {training}"
    if folder is None:
        raise Refusal(f"This solution has no weights yet. Make them with: {command}")
    path = Path(folder) / name
    if not (path.is_file() or path.with_name(photo.FILE).is_file()):
        raise Refusal(f"The weights folder {folder} holds no {name}. Make one with: {command}")
    return path
