"""What the decoder learns from: whole pictures and close looks, as `looking` takes them."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from . import Colour
from .decoder import FINE, Decoder, peaks
from .looking import CLOSE_PATCHES, MARGIN, PATCH_PX, Window, in_patches, window_round

Ids = NDArray[np.uint8]
WHOLE_PATCHES = (450, 900)
PEAKS, ON_GLASS = 6, 4
"""How many queries start where the decoder would start them, and how many anywhere on a glass."""
_TURNED = 0.1
"""The share of pictures that are turned, as glasses lean every way when seen from above."""
_LEAST_PIXELS = 40
"""Of the decoder's own mask. A glass with fewer is too small to be sure of, and is not asked."""


def views(
    colour: Colour, ids: Ids, read: Callable[[Colour], Tensor], random: np.random.Generator
) -> list[tuple[Tensor, Ids]]:
    """The patches and answers of the whole picture, of up to two glasses, and of a lookalike."""
    if random.random() < _TURNED:
        turns = int(random.integers(1, 4))
        colour, ids = np.rot90(colour, turns).copy(), np.rot90(ids, turns).copy()

    def view(window: Window, patches: int = CLOSE_PATCHES) -> tuple[Tensor, Ids]:
        image = in_patches(colour[window], patches)
        size = image.shape[1] // PATCH_PX * FINE, image.shape[0] // PATCH_PX * FINE
        answer = cv2.resize(ids[window], size, interpolation=cv2.INTER_NEAREST_EXACT)
        return read(image), np.asarray(answer, np.uint8)

    whole = view(np.s_[:, :], int(random.integers(*WHOLE_PATCHES)))
    things = [ids == number for number in random.permutation(np.unique(ids[ids > 0]))[:2]]
    y, x = np.arange(ids.shape[0])[:, None], np.arange(ids.shape[1])
    row, column = _lookalike(*whole) * ids.shape
    down, across = random.uniform(0.03, 0.12, 2) * max(ids.shape) + 1
    things.append((abs(y - row) < down) & (abs(x - column) < across))
    return [whole, *(view(_shifted(thing, random)) for thing in things)]


def _lookalike(patches: Tensor, ids: Ids) -> NDArray[np.float64]:
    """The place away from all glasses that is most like them, as shares of the picture's sides."""
    meaning, glass = patches[1].cpu().numpy(), ids[FINE // 2 :: FINE, FINE // 2 :: FINE] > 0
    likeness = np.asarray(cv2.blur(meaning @ meaning[glass].sum(0), (2, 2)), np.float32)
    likeness[cv2.dilate(glass.astype(np.uint8), np.ones((7, 7))) > 0] = -np.inf
    return np.asarray(np.unravel_index(likeness.argmax(), glass.shape)) / glass.shape


def _shifted(mask: NDArray[np.bool_], random: np.random.Generator) -> Window:
    """A first guess is never exact, so each side has a margin of its own."""
    top, bottom, left, right = (window_round(mask, m * MARGIN) for m in random.uniform(0.2, 2, 4))
    return slice(top[0].start, bottom[0].stop), slice(left[1].start, right[1].stop)


def middles_of(ids: Ids) -> NDArray[np.float32]:
    """For each patch, how deep it lies in its glass: 1 at the deepest, and 0 on no glass."""
    depth = np.zeros(ids.shape, np.float32)
    for number in np.unique(ids[ids > 0]):
        inside = np.pad(ids == number, 1).astype(np.uint8)
        own = cv2.distanceTransform(inside, cv2.DIST_L2, 3)[1:-1, 1:-1]
        depth += own / own.max()
    return np.asarray(depth.reshape(-1, FINE, ids.shape[1] // FINE, FINE).max((1, 3)))


def loss_of(decoder: Decoder, patches: Tensor, ids: Tensor, middles: Tensor) -> Tensor:
    """Every query is taught the glass that its seed lies on."""
    tokens, guessed = decoder.read(patches)
    spotting = functional.binary_cross_entropy_with_logits(guessed, middles)
    anywhere = torch.multinomial(middles.flatten().sqrt() + 1e-5, ON_GLASS)
    seeds = torch.cat([peaks(guessed.detach(), PEAKS), anywhere])
    answers = decoder.answer(patches, tokens, seeds)

    glasses = (ids == torch.arange(1, int(ids.max()) + 2, device=ids.device)[:, None, None]).float()
    shares = functional.avg_pool2d(glasses, FINE)
    on, glass = shares.flatten(1)[:, seeds].max(0)
    masks = 2 * _mask_loss(answers.masks, glasses[glass])
    masks = masks + 0.5 * sum(_mask_loss(each, shares[glass]) for each in answers.rounds)
    # A mask is worth its IoU with the glass that it fits best, wherever it started.
    made, true = (answers.masks > 0).flatten(1).float(), glasses.flatten(1)
    both = made @ true.T
    iou = (both / (made.sum(1, keepdim=True) + true.sum(1) - both + 1e-6)).max(1).values
    worth = iou * ((iou - 0.35) / 0.25).clamp(0, 1)
    judging = functional.binary_cross_entropy(answers.quality, worth)
    is_asked = (on > 0.3) & (true.sum(1)[glass] > _LEAST_PIXELS)
    return (masks * is_asked).mean() + 3 * judging + 4 * spotting


def _mask_loss(odds: Tensor, inside: Tensor) -> Tensor:
    """Both terms are relative to the glass's size, as a small one counts as much in the score."""
    odds, inside = odds.flatten(1), inside.flatten(1)
    entropy = functional.binary_cross_entropy_with_logits(odds, inside, reduction="none").sum(1)
    both, size = (odds.sigmoid() * inside).sum(1), inside.sum(1)
    dice = 2 * both / ((odds.sigmoid() + inside).sum(1) + 1e-3)
    return entropy / (size + 0.05 * inside.shape[1]) + 1 - dice
