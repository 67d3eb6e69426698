"""From a frozen backbone's patches to glasses. A query starts on a patch, and gathers the rest.

It is kept small and reads no pixels: what it learnt of drawn pictures beyond those features
would not hold for photographs.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, NARROW, DETAILS = 96, 32, 8
FINE = 4
"""Mask pixels along a patch's side."""
ROUNDS = 3
QUERIES = 20


class Answers(NamedTuple):
    """In log-odds. Each has an axis of queries."""

    rounds: list[Tensor]
    """Each round's masks, a patch a pixel."""
    masks: Tensor
    quality: Tensor
    """The IoU that the mask is expected to have with a glass."""


def _layers(before: int, hidden: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(before, hidden), nn.GELU(), nn.Linear(hidden, after))


class _Mixer(nn.Module):
    """Tells each patch of its neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self.near = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.mix = nn.Sequential(nn.LayerNorm(WIDTH), _layers(WIDTH, WIDTH, WIDTH))

    def forward(self, tokens: Tensor) -> Tensor:
        near = self.near(tokens[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[0]
        mixed: Tensor = tokens + self.mix(tokens + near)
        return mixed


class _Round(nn.Module):
    """A query judges each patch by its features, and by where it lies from the mask so far."""

    def __init__(self) -> None:
        super().__init__()
        self.token, self.query = nn.Linear(WIDTH, NARROW), nn.Linear(WIDTH, NARROW)
        self.key, self.ask = nn.Linear(WIDTH, NARROW), nn.Linear(WIDTH, NARROW)
        self.place = nn.Linear(8, NARROW, bias=False)
        self.judge = nn.Linear(NARROW, 1)
        self.update = _layers(2 * WIDTH + 2, WIDTH, WIDTH)

    def forward(
        self, tokens: Tensor, places: Tensor, queries: Tensor, share: Tensor
    ) -> tuple[Tensor, Tensor]:
        weights = share / (share.sum(1, keepdim=True) + 1e-3)
        off = places - (weights @ places)[:, None]
        spread = ((weights[..., None] * off * off).sum(1) + 1).sqrt().detach()
        queries = queries + self.update(torch.cat([queries, weights @ tokens, spread.log()], 1))
        off = off.detach() / spread[:, None]
        off = off.sign() * (2 * off.abs()).log1p()
        alike = self.ask(queries) @ self.key(tokens).T / NARROW**0.5
        cues = [off, off.abs(), off * off / 3, share[..., None], alike[..., None]]
        hidden = self.token(tokens) + self.query(queries)[:, None] + self.place(torch.cat(cues, 2))
        return queries, 3 * self.judge(hidden.relu())[..., 0] + alike


class Decoder(nn.Module):
    def __init__(self, channels: int, dropout: float = 0.2) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.edges, self.meaning = nn.Linear(channels, WIDTH), nn.Linear(channels, WIDTH)
        self.mixers = nn.Sequential(_Mixer(), _Mixer())
        self.spot = nn.Linear(WIDTH, 1)
        self.rounds = nn.ModuleList(_Round() for _ in range(ROUNDS))
        self.details = _layers(WIDTH, 2 * WIDTH, DETAILS * FINE * FINE)
        self.pick = nn.Linear(WIDTH, DETAILS)
        self.is_glass = nn.Linear(channels, 1)
        self.fit = _layers(WIDTH + 2, NARROW, 1)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """A `Look`, from the patches of one image."""
        tokens, middles = self.read(patches)
        answers = self.answer(patches, tokens, peaks(middles, QUERIES))
        return answers.masks, answers.quality

    def read(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's token, and the log-odds that it is the middle of a glass."""
        # Whole channels are dropped, as a photograph may differ from a drawing in any of them.
        edges, meaning = patches * self.drop(torch.ones_like(patches[:, :1, :1]))
        tokens = self.mixers(self.edges(edges) + self.meaning(meaning))
        return tokens, self.spot(tokens)[..., 0]

    def answer(self, patches: Tensor, tokens: Tensor, seeds: Tensor) -> Answers:
        """A query for each seed, which is a patch's number."""
        rows, columns = tokens.shape[:2]
        flat = tokens.flatten(0, 1)
        numbers = torch.arange(flat.shape[0], device=seeds.device)
        places = torch.stack([numbers // columns, numbers % columns], 1).float()
        queries, share, rounds = flat[seeds], (numbers == seeds[:, None]).float(), []
        for each in self.rounds:
            queries, odds = each(flat, places, queries, share)
            share = odds.sigmoid().detach()
            rounds.append(odds.reshape(-1, rows, columns))
        coarse = functional.interpolate(rounds[-1][None], scale_factor=FINE, mode="bilinear")[0]
        details = functional.pixel_shuffle(self.details(tokens).permute(2, 0, 1)[None], FINE)[0]
        fine = (self.pick(queries) @ details.flatten(1)).reshape(coarse.shape)
        # What a mask is of, is judged from the last features alone: they carry over best.
        weights = share * share / ((share * share).sum(1, keepdim=True) + 1e-3)
        is_glass = self.is_glass(self.drop(weights @ patches[1].flatten(0, 1)))
        size = share.sum(1, keepdim=True) + 1
        sharpness = (share * share).sum(1, keepdim=True) / size
        fit = self.fit(torch.cat([queries.detach(), sharpness * 4, size.log()], 1))
        return Answers(rounds, coarse + fine, (is_glass.sigmoid() * fit.sigmoid())[:, 0])


def peaks(middles: Tensor, count: int) -> Tensor:
    """The numbers of the likeliest patches that are likelier than their neighbours."""
    highest = functional.max_pool2d(middles[None, None], 3, 1, 1)[0, 0]
    return (middles - 100 * (middles < highest)).flatten().topk(count).indices
