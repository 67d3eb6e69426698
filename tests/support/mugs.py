"""Meshes as a user's CAD program would give them, made without the package's own code."""

import numpy as np
import trimesh

CUP = [[0, 0], [34, 0], [40, 100], [36, 100], [31, 10], [0, 10]]


def turned(profile=CUP, sides=24):
    mesh = trimesh.creation.revolve(profile, sections=sides)
    return mesh if mesh.volume > 0 else trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1])


def handle():
    """Half a ring along +x, whose open ends are sunk into the cup's wall."""
    along, around = np.meshgrid(np.linspace(-1, 1, 9) * np.pi / 2, np.arange(6) * np.pi / 3)
    reach = 28 + 4 * np.cos(around)
    z = 55 + reach * np.sin(along)
    x = 32.5 + 0.06 * z + reach * np.cos(along)
    points = np.stack([x, 5 * np.sin(around), z], axis=-1).reshape(-1, 3)
    here = np.arange(len(points)).reshape(6, 9)
    beside = np.roll(here, -1, axis=0)
    quads = np.stack([here[:, :-1], beside[:, :-1], beside[:, 1:], here[:, 1:]], axis=-1)
    return trimesh.Trimesh(points, quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def mug():
    return turned() + handle()


def mug_cell(folder, more=""):
    """A cell file that sets out only this mug, in every pose, with mug.stl beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    mug().export(folder / "mug.stl")
    kind = '[kinds.mug]\nmesh = "mug.stl"\nposes = ["upright", "inverted", "lying"]\n'
    (folder / "cell.toml").write_text(f'{kind}[glasses]\nkinds = ["mug"]\n{more}')
    return folder / "cell.toml"
