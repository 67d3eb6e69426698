"""The decoder. Each query starts on one likely point and describes the glass that it is on.

A query carries a solid (axis x, y, height, radius, in mm) where a DETR's carries a box. Each layer
attends to the points as they lie relative to that solid, then corrects it. No feature depends on
where the cell stands or which way it faces, which is why a CPU can train it in minutes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .cloud import COLUMNS, CUES, NORMAL_XY, NORMAL_Z, PIXEL, SLOPE, XY, Z

WIDTH, POINT_WIDTH, PAIR_WIDTH, HEADS, LAYERS = 128, 48, 32, 4, 4
POINT_FEATURES, PAIR_FEATURES = 6, 16
FIRST_HEIGHT_MM, FIRST_RADIUS_MM, STEP_MM = 140.0, 38.0, 20.0


@dataclass(frozen=True)
class Queries:
    """Each field is (pictures, queries, ...)."""

    state: Tensor
    solid: Tensor
    seed: Tensor

    def only(self, chosen: Tensor) -> "Queries":
        return Queries(self.state[:, chosen], self.solid[:, chosen], self.seed[:, chosen])

    def frame(self) -> Tensor:
        """Unit vectors: from the camera towards the seed, and across that."""
        x, y = self.seed[..., SLOPE].unbind(-1)
        angle = torch.atan2(-y, -x)
        cos, sin = angle.cos(), angle.sin()
        return torch.stack([cos, sin, -sin, cos], dim=-1).view(*angle.shape, 2, 2)


def relations(queries: Queries, points: Tensor) -> Tensor:
    """(pictures, queries, points, features): how each point, and its ray, lies to each solid."""
    x, y, height, radius = queries.solid.detach()[..., None].unbind(2)
    columns = points.transpose(1, 2).contiguous()[:, None]
    z = columns[:, :, Z]
    east, north = columns[:, :, XY].unbind(2)
    east, north = (east - x) / radius, (north - y) / radius
    reach = torch.hypot(east, north) + 1e-6
    cos, sin = queries.frame()[:, :, 0, :, None].unbind(2)
    normal_x, normal_y = columns[:, :, NORMAL_XY].unbind(2)
    slope_x, slope_y = columns[:, :, SLOPE].unbind(2)
    climbs = [(level * height - z) / radius for level in (0, 0.4, 0.7, 1)]
    passes = [torch.hypot(east + slope_x * climb, north + slope_y * climb) for climb in climbs]
    over_seed = z - queries.seed[..., Z, None]
    features = [
        east * cos + north * sin,
        north * cos - east * sin,
        (normal_x * cos + normal_y * sin),
        (normal_y * cos - normal_x * sin),
        (normal_x * east + normal_y * north) / reach,
        *(2 * (distance - 1) for distance in (reach, *passes)),
        *(12 * (distance - 1) for distance in (reach, passes[-1])),
        (z - height) / 30,
        (z - height) / 4,
        over_seed / 30,
        over_seed * 2,
    ]
    return torch.stack(features).clamp_(-3, 3).movedim(0, -1).contiguous()


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Pairs(nn.Module):
    """A code for every pair of a query and a point, and from it the logit of the query's mask."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.relation = nn.Linear(PAIR_FEATURES, width, bias=False)
        self.query = nn.Linear(WIDTH, width)
        self.point = nn.Linear(POINT_WIDTH, width, bias=False)
        self.mix = nn.Linear(width, width)
        self.logit = nn.Linear(width, 1)

    def forward(self, queries: Queries, points: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        code = self.relation(relations(queries, points))
        code = code + self.query(queries.state)[:, :, None] + self.point(tokens)[:, None]
        code = self.mix(code.relu_()).relu()
        return code, 4 * self.logit(code)[..., 0]


class Layer(nn.Module):
    """Cross-attention to the points, self-attention, a feed-forward step and a better solid."""

    def __init__(self) -> None:
        super().__init__()
        self.pairs = Pairs(PAIR_WIDTH)
        self.attention = nn.Linear(PAIR_WIDTH, HEADS)
        self.gather = nn.Linear(HEADS * (PAIR_WIDTH + POINT_WIDTH), WIDTH)
        self.among = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.onward = _mlp(WIDTH, 2 * WIDTH, WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(3))
        self.correct = _mlp(WIDTH, WIDTH, 4)

    def forward(self, queries: Queries, points: Tensor, tokens: Tensor) -> tuple[Queries, Tensor]:
        code, logits = self.pairs(queries, points, tokens)
        # As in Mask2Former, a query attends mostly within its own mask.
        within = functional.logsigmoid(logits.detach())[:, :, None]
        weights = (3 * self.attention(code).mT + within).softmax(-1)
        read = torch.cat([weights @ code, torch.einsum("bqhp,bpc->bqhc", weights, tokens)], -1)
        state = self.norms[0](queries.state + self.gather(read.flatten(2)))
        solid = queries.solid.detach()
        apart = (solid[:, :, None, XY] - solid[:, None, :, XY]).norm(dim=-1) / STEP_MM
        nearby = -apart.repeat_interleave(HEADS, dim=0)
        state = self.norms[1](state + self.among(state, state, state, attn_mask=nearby)[0])
        state = self.norms[2](state + self.onward(state))
        shift, growth = self.correct(state).split(2, dim=-1)
        axis = solid[..., XY] + STEP_MM * (shift[..., None] * queries.frame()).sum(dim=-2)
        sizes = solid[..., 2:] * (0.25 * growth).exp()
        return Queries(state, torch.cat([axis, sizes], dim=-1), queries.seed), logits


class Decoder(nn.Module):
    """Weights of format 1 are not `cued`: they read depth alone, and take all that stands."""

    def __init__(self, channels: int, cued: bool = True) -> None:
        super().__init__()
        self.cued = cued
        self.patch = nn.Linear(channels, POINT_WIDTH)
        self.point = _mlp(POINT_FEATURES + cued * (COLUMNS - CUES.start), POINT_WIDTH, POINT_WIDTH)
        self.start = nn.Linear(POINT_WIDTH, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.masks = Pairs(2 * PAIR_WIDTH)
        self.quality = _mlp(WIDTH, WIDTH, 1)
        if cued:
            self.glass = _mlp(POINT_WIDTH, POINT_WIDTH, 1)

    def tokens(self, patches: Tensor, points: Tensor) -> Tensor:
        """Each point's own features, plus DINOv2's at its pixel."""
        grid = self.patch(functional.dropout(patches.float() / 4, 0.2, self.training))
        sampled = functional.grid_sample(
            grid.movedim(-1, 1), points[:, None, :, PIXEL], "bilinear", "border", False
        )
        own = [
            points[..., Z] / 60 - 2,
            (points[..., Z] / 8).tanh(),
            points[..., NORMAL_Z],
            points[..., SLOPE].norm(dim=-1) * 3,
            (points[..., SLOPE] * points[..., NORMAL_XY]).sum(dim=-1) * 3,
            points[..., PIXEL].abs().amax(dim=-1) ** 16,
            *(points[..., CUES].unbind(-1) if self.cued else ()),
        ]
        tokens: Tensor = self.point(torch.stack(own, dim=-1)) + sampled[:, :, 0].mT
        return tokens

    def chances(self, tokens: Tensor) -> Tensor:
        """Each point's chance of being on a glass."""
        if not self.cued:
            return torch.ones_like(tokens[..., 0])
        chances: Tensor = self.glass(tokens)[..., 0].sigmoid()
        return chances

    def forward(
        self, points: Tensor, tokens: Tensor, seeds: Tensor
    ) -> list[tuple[Queries, Tensor]]:
        """Each layer's queries, and the mask logits that it attended by."""
        seed = points.take_along_dim(seeds[..., None], dim=1)
        height = seed[..., Z, None].clamp(min=FIRST_HEIGHT_MM)
        solid = torch.cat([seed[..., XY], height, torch.full_like(height, FIRST_RADIUS_MM)], -1)
        queries = Queries(self.start(tokens.take_along_dim(seeds[..., None], dim=1)), solid, seed)
        steps = []
        for layer in self.layers:
            queries, logits = layer(queries, points, tokens)
            steps.append((queries, logits))
        return steps
