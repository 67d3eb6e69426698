"""How the cell is varied from one training arrangement to the next."""

import math
from typing import Any

import numpy as np

from examiner import Cell

_WIDE_LOOK = {
    "wall_mm": (0.8, 4),
    "base_mm": (2, 24),
    "tint": (0, 0.2),
    "scatter": (0.002, 0.12),
    "lightness": (0.02, 0.92),
    "saturation": (0, 0.85),
    "grain": (0, 2.2),
    "lamps": (1, 5),
    "lamp_width_deg": (5, 50),
    "lamp_elevation_deg": (25, 88),
    "harshness": (0.1, 0.8),
    "cast": (0, 0.3),
    "exposure": (0.5, 1.5),
    "noise": (0.3, 3),
    "blur_px": (0.3, 0.9),
}


def vary_cell(cell: Cell, random: np.random.Generator) -> dict[str, Any]:
    """Each station is kept, moved and rolled, or set at a slant. At times the lens is longer or
    wider, the glasses' sizes go beyond their ranges, and plates, bowls, bottles and cups are
    added. A noisy sensor's severity runs from 0.15 to 3 times its own. Two in five clear
    arrangements have a wider range of glass, plain table, light and camera."""
    is_clear = cell.sensor.model == "traced"
    zoom = random.uniform(0.85, 1.5) if random.random() < 0.25 else 1.0
    fx, fy = np.diag(cell.cameras()[0].matrix)[:2].tolist()
    changes: dict[str, Any] = {
        "camera": {"fx": fx * zoom, "fy": fy * zoom},
        "stations": [_station(cell, n, zoom, random) for n in range(len(cell.stations))],
    }
    if random.random() < 0.25:
        changes["kinds"] = {
            name: _resized(kind.given(), random) for name, kind in cell.kinds.items()
        }
    if random.random() < (0.25 if is_clear else 0.5 if cell.clutter.count[1] else 0.15):
        # In depth alone a cup is much like an open glass, so it takes more of them to learn it.
        cups = ("cup",) * (1 if is_clear else 2)
        changes["clutter"] = {"count": (1, 4), "kinds": ("plate", "bowl", "bottle", *cups)}
    if cell.sensor.model == "noisy" and random.random() < 0.5:
        changes["sensor"] = {
            "severity": min(cell.sensor.severity * math.exp(random.uniform(-1.9, 1.1)), 10),
            "blotch_px": int(random.integers(1, 6)),
            "baseline_mm": min(cell.sensor.baseline_mm * random.uniform(0.6, 1.6), 1000),
        }
    if is_clear and random.random() < 0.4:
        changes["look"] = _WIDE_LOOK
    return changes


def vary_for_votes(cell: Cell, random: np.random.Generator) -> dict[str, Any]:
    """For the voting network, half of the noisy arrangements are drawn with exact depth."""
    changes = vary_cell(cell, random)
    return changes | {"sensor": {"model": "exact"}} if random.random() < 0.5 else changes


def _station(cell: Cell, number: int, zoom: float, random: np.random.Generator) -> dict[str, Any]:
    station = cell.stations[number]
    middle = np.array([sum(cell.zone.x_mm) / 2, sum(cell.zone.y_mm) / 2, 0])
    away = (np.array(station.position_mm) - middle) * (1, 1, zoom)
    how = random.choice(["kept", "moved", "slanted"], p=[0.5, 0.25, 0.25])
    if how == "kept":
        return station.model_dump() | {"position_mm": (middle + away).tolist()}
    if how == "moved":
        at = middle + away * random.uniform(0.88, 1.25) + np.r_[random.normal(0, 40, 2), 0]
        target = (
            np.array(station.look_at_mm or (at[0], at[1], 0)) + np.r_[random.normal(0, 45, 2), 0]
        )
        turn = {"roll_deg": random.uniform(0, 360)}
    else:
        heading, rise = random.uniform(0, math.tau), math.radians(random.uniform(14, 70))
        way = np.array([math.cos(heading), math.sin(heading), math.tan(rise)]) * math.cos(rise)
        at = middle + way * np.linalg.norm(away) * random.uniform(1, 1.35)
        target = middle + np.r_[random.normal(0, 30, 2), random.uniform(20, 90)]
        turn = {"roll_deg": random.normal(0, 8), "upright": bool(random.random() < 0.85)}
    return {"position_mm": at.tolist(), "look_at_mm": target.tolist(), **turn}


def _resized(ranges: dict[str, tuple[float, float]], random: np.random.Generator) -> dict[str, Any]:
    tall, wide, foot = random.uniform((0.75, 0.8, 0.8), (1.1, 1.12, 1.15)).tolist()
    factors = {"height_mm": tall, "width_mm": wide, "base": foot, "stem_mm": wide * min(foot, 1)}
    return {name: [end * factors.get(name, 1) for end in span] for name, span in ranges.items()}
