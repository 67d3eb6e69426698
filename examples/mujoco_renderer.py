"""Draw the probes, and arrangement 10038 with them, in MuJoCo.

    examine check-renderer probes --write
    python examples/mujoco_renderer.py probes
    examine check-renderer probes

It needs no screen or GPU, only OSMesa (Debian's libosmesa6).
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

os.environ.setdefault("MUJOCO_GL", "osmesa")
try:
    import mujoco
except ModuleNotFoundError:
    sys.exit('This needs MuJoCo. From the project\'s folder, run: pip install ".[mujoco]"')

MM = 0.001  # MuJoCo works in metres
NEAR, FAR = 50 * MM, 3000 * MM


def build(folder, probe):
    """The probe as a MuJoCo model: the table, and a movable body for each object."""
    spec = mujoco.MjSpec()
    spec.visual.quality.offsamples = 0  # one sample a pixel
    # The renderer turns its z-buffer into depth with these, as multiples of the extent.
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, NEAR, FAR
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1])
    for each in probe["objects"]:
        name = str(each["id"])
        spec.add_mesh(name=name, file=str(folder.resolve() / each["mesh"]), scale=[MM] * 3)
        body = spec.worldbody.add_body(mocap=True)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, contype=0, conaffinity=0)
    return spec.compile()


def aim(camera, manifest, pose):
    """Set OpenGL's camera itself: the sign of MJCF's principal point differs between releases."""
    camera.pos, camera.forward, camera.up = pose[:3, 3] * MM, pose[:3, 2], -pose[:3, 1]
    (fx, _, cx), (_, fy, cy), _ = manifest["camera_matrix"]
    edge = -0.5  # whole numbers are pixels' centres, so the picture starts half a pixel earlier
    half_width = manifest["width"] / 2
    camera.frustum_width = NEAR * half_width / fx
    camera.frustum_center = NEAR * (edge + half_width - cx) / fx
    camera.frustum_top = NEAR * (cy - edge) / fy
    camera.frustum_bottom = NEAR * (cy - edge - manifest["height"]) / fy


def shoot(renderer, data, manifest, probe, frame):
    """Depth in mm and ids, of one instant."""

    def update():
        mujoco.mj_forward(renderer.model, data)
        renderer.update_scene(data)
        for camera in renderer.scene.camera:  # one for each eye
            aim(camera, manifest, np.array(frame["camera_pose"]))

    data.mocap_pos[:] = np.array(frame["shift_mm"]) * MM
    update()
    renderer.enable_depth_rendering()
    depth_mm = renderer.render() / MM
    renderer.enable_segmentation_rendering()
    geoms = renderer.render()[..., 0]  # the table is geom 0, and the background -1
    ids = np.array([0, *(each["id"] for each in probe["objects"]), 0], np.uint8)
    return depth_mm, ids[geoms]


def draw(folder):
    manifest = json.loads((folder / "probes.json").read_text(encoding="utf-8"))
    for probe in manifest["probes"]:
        model = build(folder, probe)
        data = mujoco.MjData(model)
        with mujoco.Renderer(model, manifest["height"], manifest["width"]) as renderer:
            for frame in probe["frames"]:
                depth_mm, ids = shoot(renderer, data, manifest, probe, frame)
                np.save(folder / frame["depth"], depth_mm)
                Image.fromarray(ids).save(folder / frame["ids"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    draw(Path(sys.argv[1]))
