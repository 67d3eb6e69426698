"""A ray tracer for clear glass. It needs embreex and OpenCV, so import it only to use it."""

import math

import numpy as np
from numpy.typing import NDArray

from examiner.picture import Camera, Floats
from examiner.scene import Observation
from examiner.simulation.cell import Cell
from examiner.simulation.sensors import Tabletop
from examiner.simulation.tracer import stereo
from examiner.simulation.tracer.light import draw_room, light_on_table
from examiner.simulation.tracer.maps import Chance, blur
from examiner.simulation.tracer.materials import clear_glass, opaque
from examiner.simulation.tracer.solids import Mesh
from examiner.simulation.tracer.stage import Eye, Stage, photograph, smooth_edges
from examiner.simulation.tracer.table import Surface, cloth, dyed_cloth, marks, plain

_SPARE_PX = 6
_MARGIN_PX = 16
"""By which the projector's field is wider than the eyes'."""


def trace(table: Tabletop) -> tuple[Observation, ...]:
    """Each camera's colour picture and depth.

    The camera is the stereo pair's left eye, so both line up with its exact ids.
    """
    table, _ = centred(table)
    stage = _furnish(table)
    observations = []
    for number, camera in enumerate(table.cameras):
        chance = Chance(table.seed, f"station {number}")
        depth, light = _sense(stage, camera, table.cell, chance)
        observations.append(Observation(depth, colour=_develop(light, stage, table, chance)))
    return tuple(observations)


def centred(table: Tabletop) -> tuple[Tabletop, tuple[float, float]]:
    """With the origin amid the glasses, as rays are single precision; and that place."""
    places = [(each.x_mm, each.y_mm) for each in table.glasses]
    x, y = np.mean(places or [tuple(table.cameras[0].pose[:2, 3])], axis=0).tolist()
    glasses = [g.model_copy(update={"x_mm": g.x_mm - x, "y_mm": g.y_mm - y}) for g in table.glasses]
    others = [o.model_copy(update={"x_mm": o.x_mm - x, "y_mm": o.y_mm - y}) for o in table.others]
    cameras = [Camera(each.matrix, each.pose.copy()) for each in table.cameras]
    for camera in cameras:
        camera.pose[:2, 3] -= x, y
    return table._replace(glasses=glasses, others=others, cameras=cameras), (x, y)


def _furnish(table: Tabletop) -> Stage:
    (cell, glasses, others, cameras, seed, _), look = table, table.cell.look
    clear = [clear_glass(each, look, Chance(seed, f"glass {n}")) for n, each in enumerate(glasses)]
    solid = [opaque(each, Chance(seed, f"other {n}")) for n, each in enumerate(others)]
    focal = max(camera.matrix[0, 0] for camera in cameras)
    mesh = Mesh(
        table.drawn([*clear, *solid]), facets=int(np.clip(8 * round(math.sqrt(focal / 8)), 48, 160))
    )
    room, chance = draw_room(look, Chance(seed, "room")), Chance(seed, "table")
    turn, heading, slope = chance.angle(), chance.angle(), chance.between(0, 1 / 400)
    if look.surface == "cloth":
        tile, gloss = dyed_cloth(look, chance), 0.0
    else:
        tile, gloss = (plain if look.surface == "plain" else cloth)(look, chance)
    top = Surface(tile, gloss, turn, marks(glasses, look, Chance(seed, "marks")))
    edge_mm = 0.0  # the table reaches past every point that could give a reading
    for camera in cameras:
        longest = np.linalg.norm(stereo.corner_rays(camera, cell.shape), axis=0).max()
        reach_mm = max(cell.camera.far_mm, 3000) * longest + np.hypot(*camera.pose[:2, 3])
        edge_mm = max(edge_mm, float(reach_mm))
    falloff = (slope * math.cos(heading), slope * math.sin(heading))
    return Stage(mesh, room, top, light_on_table(mesh, room), edge_mm, falloff)


def _sense(stage: Stage, camera: Camera, cell: Cell, chance: Chance) -> tuple[Floats, Floats]:
    """The depth, and the red, green and blue light. The left eye's rays serve both."""
    sensor, far_mm = cell.sensor, cell.camera.far_mm
    # The matcher is unreliable in its outer columns, so some spare ones are traced and cut off.
    camera = stereo.beside(camera, 0, _SPARE_PX)
    rows, columns = shape = cell.camera.height, cell.camera.width + 2 * _SPARE_PX
    product = float(camera.matrix[0, 0]) * sensor.baseline_mm
    search = stereo.search_for(camera, shape, product, sensor.nearest_mm, far_mm)
    least, span, wide = search.start, len(search), columns + len(search)
    between = stereo.beside(camera, sensor.baseline_mm / 2, least / 2 + span, _MARGIN_PX)
    field = (rows + 2 * _MARGIN_PX, wide + _MARGIN_PX)
    dots = stereo.Projector(stage.mesh, between, field, chance, cell.camera.projector)
    left, rough = photograph(stage, Eye(camera, 3, dots), shape)
    second = stereo.beside(camera, sensor.baseline_mm, least + span)
    right, _ = photograph(stage, Eye(second, 1, dots), (rows, wide))
    pair = stereo.expose(left[::3], right, chance)
    depth = np.asarray(product / np.maximum(stereo.match(*pair) + least, 1e-6), np.float32)
    depth[(depth < sensor.nearest_mm) | (depth > far_mm)] = np.nan
    smooth_edges(stage, camera, left[:3], rough)
    return depth[:, _SPARE_PX:-_SPARE_PX].copy(), left[:3, :, _SPARE_PX:-_SPARE_PX]


def _develop(light: Floats, stage: Stage, table: Tabletop, chance: Chance) -> NDArray[np.uint8]:
    """The lens's blur and dark corners, then the sensor's tone curve and noise."""
    # All stations draw the same settings.
    shape, look, film = light.shape[1:], table.cell.look, Chance(table.seed, "film")
    # Like a real camera's, the automatic exposure leaves a dark table somewhat dark.
    exposure = film.between(*look.exposure) * 0.68 / float(stage.table.mean.mean() + 0.05) ** 0.45
    noise, blur_px, vignette = (film.between(*at) for at in (look.noise, look.blur_px, (0.05, 0.3)))
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in shape)
    gain = exposure * (1 - vignette / 2 * (x + y[:, None]))
    shared = 0.8 * chance.normal(*shape)
    picture = np.empty((*shape, 3), np.uint8)
    for channel, plane in enumerate(light):
        exposed = np.maximum(blur(plane, blur_px) * gain, 1e-6)
        exposed /= np.sqrt(np.sqrt(1 + np.square(np.square(exposed))))  # highlights roll off
        level = 269 * np.exp(np.log(exposed) / 2.4) - 14  # sRGB, but for the darkest levels
        level += noise * (shared + 0.6 * chance.normal(*shape))
        picture[..., channel] = np.clip(level + 0.5, 0, 255)
    return picture
