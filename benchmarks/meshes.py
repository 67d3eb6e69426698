"""Tables of 20,000-face meshes beside the same tables of standard glasses, under `clear`.

python benchmarks/meshes.py [COUNT]
"""

import sys
import time

import numpy as np

from examiner import Cell
from examiner.exam.choose import choose_exam
from examiner.exam.rendered import RenderedExam
from examiner.simulation.cell import changed_cell
from examiner.simulation.given import Given
from examiner.simulation.glassware import closed_tube
from examiner.simulation.meshes import Mesh


def fine_mesh(kind):
    """The hollow glass, as 100 rings of 100 points."""
    form = Cell().glass(kind, 1).form
    corners = form.vertices[form.vertices[:, 1] == 0][:-2, ::2]  # its outline, on the +x side
    steps = np.arange(len(corners))
    at = np.union1d(steps, np.linspace(0.01, steps[-1] - 0.01, 100 - len(steps)))
    radius, z = (np.interp(at, steps, each)[:, None] for each in corners.T)
    flat = radius * np.exp(2j * np.pi * np.arange(100) / 100)
    rings = np.stack(np.broadcast_arrays(flat.real, flat.imag, z), axis=-1)
    mesh = Mesh.of(*closed_tube(rings, *form.vertices[-2:]))
    assert len(mesh.faces) == 20_000
    return mesh


def seconds(exam, key):
    began = time.process_time()
    exam.scene(key).pictures()
    return time.process_time() - began


def main(count=12):
    standard = choose_exam(family="ordinary", count=count, condition="clear")
    keys = standard.identity.keys()
    kinds = {f"{kind} mesh": {"mesh": fine_mesh(kind)} for kind in standard.cell.kinds}
    given = {
        key: Given(
            glasses=[
                glass.model_dump(include={"x_mm", "y_mm", "height_mm", "width_mm"})
                | {"kind": f"{glass.kind} mesh"}
                for glass in standard.layout(key)
            ]
        )
        for key in keys
    }
    meshed = RenderedExam(standard.identity, changed_cell(standard.cell, {"kinds": kinds}), given)
    seconds(standard, keys[0])  # the imports
    plain, meshes = np.mean(
        [[seconds(exam, key) for exam in (standard, meshed)] for key in keys], 0
    )
    print(f"Processor seconds a table, truth and three pictures, over {count} tables:")
    print(f"standard {plain:.2f}   meshes {meshes:.2f}   ratio {meshes / plain:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
