"""The tracer against closed forms, and its glasses against the exact renderer's."""

import numpy as np
import pytest

from examiner.arrangements import lay_out
from examiner.picture import pixel_rays
from examiner.simulation.cell import Cell
from examiner.simulation.glass import Glass
from examiner.simulation.render import render
from examiner.simulation.sensors.traced import Look
from examiner.simulation.tracer.light import Lamp, Room, draw_room, light_on_table
from examiner.simulation.tracer.maps import Chance, splat, unit, vector
from examiner.simulation.tracer.materials import clear_glass
from examiner.simulation.tracer.paths import follow
from examiner.simulation.tracer.solids import AIR, Face, Medium, Mesh, Solid, hollow

CELL = Cell()
GLASS = Medium(1.5)


def slab(low=50, high=70, radius=1000, medium=GLASS, scatter=0.0):
    corners = np.array([(0, low), (radius, low), (radius, high), (0, high)], float)
    return Mesh([Solid(0, 0, (Face(corners, medium),), scatter)])


def shoot(mesh, degrees, height=100):
    """One ray, downwards at an angle from the vertical: its shares, the strongest first."""
    angle = np.radians(degrees)
    free = follow(mesh, vector(3, 7, height), vector(np.sin(angle), 0, -np.cos(angle)), 3).free
    order = np.argsort(-free.weight[0], kind="stable")
    return free._make(each[..., order] for each in free)


@pytest.mark.parametrize("degrees", [0, 20, 45, 65])
def test_a_slab_moves_a_ray_aside_and_keeps_its_direction(degrees):
    outside = np.radians(degrees)
    inside = np.arcsin(np.sin(outside) / 1.5)
    free = shoot(slab(), degrees)
    x, y, _ = free.on_table()
    assert (x[0], y[0]) == pytest.approx(
        (3 + 80 * np.tan(outside) + 20 * np.tan(inside), 7), abs=0.03
    )
    assert free.direction[:, 0] == pytest.approx([np.sin(outside), 0, -np.cos(outside)], abs=1e-5)


def test_each_surface_reflects_4_percent_head_on():
    free = shoot(slab(), 0)
    assert free.weight[0] == pytest.approx([0.96**2, 0.04, 0.96 * 0.04])
    assert free.direction[2] == pytest.approx([-1, 1, 1])


def test_at_brewsters_angle_only_one_polarisation_is_reflected():
    angle = np.arctan(1.5)
    free = shoot(slab(), np.degrees(angle))
    assert free.weight[0, 1] == pytest.approx(((1.5**2 - 1) / (1.5**2 + 1)) ** 2 / 2, rel=1e-4)
    for reflection in free.direction.T[1:]:
        assert reflection == pytest.approx([np.sin(angle), 0, np.cos(angle)], abs=1e-5)


@pytest.mark.parametrize(("past", "escapes"), [(-0.05, True), (0.05, False)])
def test_no_light_leaves_past_the_critical_angle(past, escapes):
    free = shoot(slab(), np.degrees(np.arcsin(1 / 1.5)) + past, height=60)
    below = (free.origin[2] < 50) & (free.direction[2] < 0)
    assert (free.weight[0, below].sum() > 0.1) == escapes
    assert free.weight[0].sum() == pytest.approx(1)


def test_colour_is_absorbed_by_beers_law():
    free = shoot(slab(medium=Medium(1.0, (0, 0.01, 0.05))), 60)
    assert free.weight[:, 0] == pytest.approx(np.exp([0, -0.4, -2]), rel=2e-3)


def rays_of(camera):
    return camera.pose[:3, 3:].astype(np.float32), np.reshape(
        pixel_rays(camera, CELL.shape), (3, -1)
    )


@pytest.mark.parametrize("number", range(4))
def test_no_light_is_gained_and_spotless_glass_loses_next_to_none(number):
    origin, direction = rays_of(CELL.cameras()[0])
    direction = unit(direction[:, ::7])
    for look, least in ((Look(tint=0), 0.995), (Look(drinks=1, smudged=1, tint=0.5), 0)):
        glasses = lay_out("packed", number, CELL)
        paths = follow(
            Mesh([clear_glass(g, look, Chance(number, "")) for g in glasses]), origin, direction, 3
        )
        for channel in range(3):
            total = sum(
                np.bincount(ends.ray, ends.weight[channel], direction.shape[1])
                for ends in (paths.free, paths.scattered)
            )
            assert least <= total.min() and total.max() <= 1 + 1e-5
        assert paths.free.weight.min() >= 0
        assert np.linalg.norm(paths.free.direction, axis=0) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("number", range(4))
def test_a_hollow_glass_has_the_exact_outline(number):
    glasses = lay_out("ordinary", number, CELL)
    station = {"position_mm": [60, -260, 330], "look_at_mm": [480, -260, 50]}
    camera = Cell(stations=[station]).cameras()[0]
    origin, direction = rays_of(camera)
    mesh = Mesh([clear_glass(glass, Look(), Chance(0, "")) for glass in glasses])
    hits = mesh.meet(np.repeat(origin, direction.shape[1], axis=1), direction)
    ids = np.zeros(CELL.shape, np.uint8)
    ids.ravel()[hits.rays] = mesh.owner[hits.side] + 1
    exact = render(glasses, camera, CELL.shape).ids
    assert (ids != exact).sum() < 0.01 * (exact > 0).sum()


def test_the_hollow_lies_within_the_solid_whatever_the_sizes():
    chance = Chance(0, "sizes")
    for _ in range(300):
        width, base = chance.scale(1, 2000), chance.between(0.05, 2)
        stem = {"stem_mm": width * min(base, 1) * chance.between(0.01, 0.99)}
        stem = {**stem, "stem_top": chance.between(0.06, 0.99)} if chance.happens(0.5) else {}
        sizes = {"height_mm": chance.scale(1, 2000), "width_mm": width, "base": base, **stem}
        glass = Glass(kind="stemmed" if stem else "tapered", x_mm=0, y_mm=0, **sizes)
        full = chance.between(0.25, 0.8) * chance.happens(0.5)
        for face in hollow(glass, chance.scale(0.3, 20), chance.scale(0.5, 100), GLASS, AIR, full):
            radius, z = face.points.T
            assert radius.min() >= 0 and z.min() >= 0 and z.max() <= glass.height_mm * (1 + 1e-9)
            assert (radius <= glass.radius_mm(z) * 1.001).all()
            assert np.isfinite(face.end_normals()).all()


def lit(mesh, width_deg):
    """The table's light along y = 0, from one lamp that stands 45° up towards +x."""
    lamp = Lamp(unit(vector(1, 0, 1)), np.radians(width_deg), vector(1, 1, 1))
    light = light_on_table(mesh, Room((lamp,), vector(0, 0, 0), np.zeros((3, 8, 8), np.float32)))
    x = np.arange(-300, 200, dtype=np.float32)
    return x, light.at(x, 0 * x, 1)[0]


def test_a_shadow_falls_where_the_geometry_says_and_a_wide_lamp_softens_it():
    disc = slab(49, 50, radius=60, scatter=1.0)
    x, sharp = lit(disc, 2)
    assert x[sharp < 0.5][[0, -1]] == pytest.approx([-110, 11], abs=2)
    assert sharp[x == -50] < 0.01 and sharp[x == 150] == pytest.approx(1)
    soft = lit(disc, 30)[1]
    assert (abs(soft - 0.5) < 0.4).sum() > 3 * (abs(sharp - 0.5) < 0.4).sum()


def test_a_lens_gathers_the_light_that_its_shadow_lacks():
    turn = np.linspace(0, np.pi, 25)
    ball = np.column_stack([20 * np.sin(turn), 21.2 - 20 * np.cos(turn)])
    x, light = lit(Mesh([Solid(0, 0, (Face(ball, GLASS),))]), 2)
    # A ball of index 1.5 has its focus 1.5 radii from its centre: here, on the table.
    assert x[light.argmax()] == pytest.approx(-21.2, abs=2)
    assert light.max() > 5 and light.min() < 0.3


def test_the_room_and_its_lamps_give_a_white_table_brightness_1():
    chance = Chance(0, "directions")
    out, turn = np.sqrt(chance.uniform(200_000)), 2 * np.pi * chance.uniform(200_000)
    by_cosine = np.stack([out * np.cos(turn), out * np.sin(turn), np.sqrt(1 - out**2)])
    for seed in range(3):
        room = draw_room(Look(), Chance(seed, "room"))
        assert room.seen(by_cosine, 0 * out, 3).mean() == pytest.approx(1, abs=0.04)


def test_splatting_shares_a_weight_by_nearness():
    x, y, weight = np.float32([[0.25, -3], [1.5, 0], [8, 5]])
    assert splat((3, 2), x, y, weight).tolist() == [[0, 0], [3, 1], [3, 1]]
