"""Our renderer beside Embree, on the standard exam's arrangements and one core.

python benchmarks/render.py [COUNT]
"""

import sys
import time
from collections import defaultdict

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from examiner.exam.choose import choose_exam
from examiner.picture import pixel_rays
from examiner.simulation.render import render_all

CORNERS = [(-3000, -3000, 0), (3000, -3000, 0), (3000, 3000, 0), (-3000, 3000, 0)]
TABLE = np.array(CORNERS, np.float32), np.array([(0, 1, 2), (0, 2, 3)], np.int32)


def by_embree(meshes, rays):
    """Depth and ids at each station. The meshes and the rays are handed over ready."""
    scene = EmbreeScene()
    for vertices, triangles in [TABLE, *meshes]:
        TriangleMesh(scene, vertices, triangles)
    hits = [scene.run(origins, directions, output=1) for origins, directions in rays]
    return [(hit["tfar"], np.maximum(hit["geomID"], 0)) for hit in hits]


def rays_of(camera, shape):
    directions = np.stack(pixel_rays(camera, shape), axis=-1).reshape(-1, 3)
    return np.tile(camera.pose[:3, 3].astype(np.float32), (len(directions), 1)), directions


def main(count=100):
    exam = choose_exam(count=count)
    cameras, shape = exam.cell.cameras(), exam.cell.shape
    rays = [rays_of(camera, shape) for camera in cameras]
    layouts = [exam.layout(key) for key in exam.identity.keys()]
    seconds, agreeing = defaultdict(list), []
    for layout in layouts:
        meshes = [(v.astype(np.float32), t) for v, t in (g.mesh_mm() for g in layout)]
        began = time.process_time()
        ours = render_all(layout, cameras, shape)
        between = time.process_time()
        theirs = by_embree(meshes, rays)
        pair = between - began, time.process_time() - between
        seconds[layout[0].kind].append(pair)
        agreeing += [np.mean(a.ids.ravel() == b[1]) for a, b in zip(ours, theirs, strict=True)]
    seconds["all"] = [pair for pairs in seconds.values() for pair in pairs]
    print(f"ms for three pictures, over {len(layouts)} arrangements")
    for kind, pairs in seconds.items():
        ours, theirs = 1000 * np.mean(pairs, axis=0)
        print(f"{kind:14} ours {ours:5.1f}   Embree {theirs:6.1f}   {theirs / ours:4.1f}× faster")
    print(f"The ids agree on {np.mean(agreeing):.3%} of pixels.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
