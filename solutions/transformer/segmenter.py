"""From the decoder's queries to reports: one query a glass, one glass a seen pixel."""

import math
from dataclasses import replace

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from examiner import Picture, Report

from ..pretrained.view import Floats, Mask, View, share_out, view_of
from .cloud import ANYWAY, XY, Backbone, points_of, spread_seeds
from .network import Decoder, Queries

POINTS, QUERIES = 1024, 32
CHUNK = 4096
ENOUGH_PIXELS = 320 * 240
SAME_IOU, SAME_AXIS = 0.7, 0.5
"""Two queries describe one glass if their masks agree, or their axes to this share of a radius."""
SPENT = 0.6
LEAST_LOGIT = -2.0
SLACK_MM = 3.0
"""How far outside its predicted solid a glass's own surface may well lie."""
CLEAR_MM = 15.0
"""A reading this far outside the solid is of something else, even if no query has found it."""


class Segmenter:
    def __init__(
        self, backbone: Backbone, decoder: Decoder, threshold: float, whole: bool, named: bool
    ) -> None:
        self._backbone = backbone
        self._decoder = decoder.eval().to(backbone.hardware.device)
        self._threshold = threshold
        self._whole = whole
        self._named = named

    @torch.inference_mode()
    def find(self, picture: Picture) -> list[Report]:
        if picture.colour is None or not self._decoder.cued:
            return self._reports(view_of(replace(picture, colour=None)))
        # With colour every pixel is a point, so a large picture is thinned out first.
        step = max(1, math.isqrt(picture.depth_mm.size // ENOUGH_PIXELS))
        nearest = np.ix_(
            *(
                np.minimum((np.arange(side) + step // 2) // step, (side - 1) // step)
                for side in picture.depth_mm.shape
            )
        )
        return [
            replace(
                r,
                mask=r.mask[nearest],
                asserted=None if r.asserted is None else r.asserted[nearest],
            )
            for r in self._reports(view_of(_thinned(picture, step)))
        ]

    def _reports(self, view: View) -> list[Report]:
        possible = view.possible if self._decoder.cued else view.stands
        if not possible.any():
            return []
        logits, solids, qualities = self._glasses(view, possible)
        asserted: list[Mask | None] = [None] * len(logits)
        if not self._whole:
            # What stands is surely something, so there a glass has the benefit of the doubt.
            benefit = np.where(view.stands & (view.picture.colour is None), 0, LEAST_LOGIT)
            masks = share_out(logits + benefit, possible, LEAST_LOGIT)
        else:
            masks = list(logits > 0)
            if self._named and masks:
                asserted = list(hidden(logits > 0, solids, view.picture.points_mm, _unread(view)))
        answers = zip(masks, asserted, qualities.tolist(), strict=True)
        return [Report(*answer) for answer in answers if answer[0].any()]

    def _glasses(self, view: View, possible: Mask) -> tuple[Floats, Floats, Floats]:
        """Each distinct glass's mask logits, solid and predicted IoU."""
        decoder = self._decoder
        points = points_of(view, possible)[None].to(self._backbone.hardware.device)
        tokens = decoder.tokens(self._backbone.patches(view)[None], points)
        chances = decoder.chances(tokens)
        some = _drawn(chances[0].cpu().numpy())
        few, their_tokens = points[:, some], tokens[:, some]
        queries = decoder(few, their_tokens, spread_seeds(few, QUERIES, chances[:, some]))[-1][0]
        quality = decoder.quality(queries.state)[0, :, 0].sigmoid()
        rough = decoder.masks(queries, few, their_tokens)[1][0] > 0
        kept = self._distinct(queries, rough, quality)
        queries = queries.only(kept)
        chunks = zip(points.split(CHUNK, dim=1), tokens.split(CHUNK, dim=1), strict=True)
        logits = np.full((len(kept), *possible.shape), -np.inf, np.float32)
        logits[:, possible] = np.hstack([decoder.masks(queries, *c)[1][0].cpu() for c in chunks])
        return logits, queries.solid[0].cpu().numpy(), quality[kept].cpu().numpy()

    def _distinct(
        self, queries: Queries, masks: torch.Tensor, quality: torch.Tensor
    ) -> torch.Tensor:
        """The best query of each glass."""
        solid = queries.solid[0]
        iou = (masks[:, None] & masks).sum(-1) / (masks[:, None] | masks).sum(-1).clamp(min=1)
        apart = (solid[:, None, XY] - solid[:, XY]).norm(dim=-1)
        same = (iou > SAME_IOU) | (apart < SAME_AXIS * solid[:, 3])
        kept: list[int] = []
        for query in quality.argsort(descending=True).tolist():
            # One whole silhouette may well lie within others; a visible mask may not.
            spent = (masks[query] & masks[kept].any(dim=0)).sum() > SPENT * masks[query].sum()
            repeated = same[query, kept].any() or (spent and not self._whole)
            if quality[query] >= self._threshold and not repeated:
                kept.append(query)
        return torch.tensor(kept, dtype=torch.long)


def _thinned(picture: Picture, step: int) -> Picture:
    """Every so-manyth pixel, each way."""
    colour = cv2.blur(np.ascontiguousarray(picture.colour), (step | 1, step | 1))
    return replace(
        picture,
        grey=picture.grey[::step, ::step],
        depth_mm=picture.depth_mm[::step, ::step],
        colour=np.asarray(colour[::step, ::step], np.uint8),
        camera=replace(picture.camera, matrix=picture.camera.matrix / [[step], [step], [1]]),
    )


def _drawn(chances: Floats) -> NDArray[np.intp]:
    """Some points, the likelier the more often. The same chances always give the same ones."""
    order = np.random.default_rng(0).permutation(len(chances))
    waits = -np.log1p(-(np.arange(len(order)) + 0.5) / len(order)) / (chances[order] + ANYWAY)
    return order[np.argsort(waits, kind="stable")[:POINTS]]


def _unread(view: View) -> Mask | bool:
    """The pixels whose depth says nothing of what is in front."""
    return view.picture.colour is not None or ~view.stands


def hidden(
    silhouettes: Mask, solids: Floats, points_mm: Floats, unread: Mask | bool = False
) -> Mask:
    """The pixels of each silhouette whose depth reading is of something in front.

    A reading belongs to the one solid, among those whose silhouettes hold it, that it lies least
    outside of. If it lies within several, it belongs to the one whose axis is nearest.
    An `unread` pixel belongs to the tallest.
    """
    x, y, height, radius = solids.T[..., None, None]
    reach = np.hypot(points_mm[..., 0] - x, points_mm[..., 1] - y)
    outside = np.maximum(reach - radius, points_mm[..., 2] - height)
    misfit = np.where(silhouettes, np.maximum(outside, SLACK_MM) + reach / radius, np.inf)
    misfit = np.where(unread & silhouettes, -height, misfit)
    owned = misfit.argmin(axis=0) == np.arange(len(solids))[:, None, None]
    asserted: Mask = silhouettes & ~(owned & ((outside < CLEAR_MM) | unread))
    return asserted
