"""A mesh file as programs really save it gives the same glass as a clean one, or a refusal."""

import json
import struct

import numpy as np
import pytest
import trimesh
from trimesh.transformations import rotation_matrix

from examiner import Refusal
from examiner.errors import Notice
from examiner.simulation.mesh_files import read_mesh
from support.mugs import CUP, mug, turned

SOLID = [[0, 0], [25, 0], [40, 100], [0, 100]]
STEMMED = [[0, 0], [30, 0], [4, 8], [4, 90], [45, 130], [43, 130], [0, 96]]
Y_UP = rotation_matrix(-np.pi / 2, [1, 0, 0])


@pytest.fixture
def read(tmp_path):
    def read(content, suffix="stl", scale=None):
        if not isinstance(content, str | bytes):
            content = content.export(file_type=suffix)
        path = tmp_path / f"glass.{suffix.removesuffix('_ascii')}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_mesh(path, scale)

    return read


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def raw(vertices, faces):
    return trimesh.Trimesh(vertices, faces, process=False)


def assert_same(mesh, clean):
    """By trimesh's own measures."""
    ours = as_trimesh(mesh)
    assert ours.is_watertight and ours.is_winding_consistent
    assert ours.volume == pytest.approx(clean.volume, rel=1e-3)
    assert ours.bounds == pytest.approx(clean.bounds, abs=0.02)
    assert ours.center_mass == pytest.approx(clean.center_mass, abs=0.02)


@pytest.mark.parametrize("suffix", ["stl_ascii", "obj", "ply", "glb"])
def test_each_format_gives_the_very_same_mesh(read, suffix):
    assert_same(mesh := read(turned(), suffix), turned())
    assert mesh.content == read(turned()).content


def with_seams(cup):
    soup = cup.triangles.reshape(-1, 3)
    jitter = np.random.default_rng(0).uniform(-1e-3, 1e-3, (len(cup.vertices) * 2, 3))
    soup = soup + jitter[cup.faces.ravel() * 2 + (np.arange(len(soup)) < len(soup) // 2)]
    return raw(soup, np.arange(len(soup)).reshape(-1, 3))


MENDABLE = {
    "inside out": lambda m: raw(m.vertices, m.faces[:, ::-1]),
    "some faces turned": lambda m: raw(m.vertices, [*m.faces[::2, ::-1], *m.faces[1::2]]),
    "two-sided": lambda m: raw(m.vertices, [*m.faces, *m.faces[:, ::-1]]),
    "degenerate faces": lambda m: raw(m.vertices, [*m.faces, [0, 0, 5], [3, 3, 3]]),
    "far from the origin": lambda m: m.apply_translation([900, -4000, 77]),
    "a scrap": lambda m: m + raw([[900, 0, -9], [901, 0, -9], [900, 1, -9]], [[0, 1, 2]]),
    "seams": with_seams,
}
TOLD = {
    "metres": lambda m: m.apply_scale(0.001),
    r"\+y is turned up": lambda m: m.apply_transform(Y_UP),
    "-z is turned up": lambda m: m.apply_transform(Y_UP @ Y_UP),
    "1 small hole": lambda m: raw(m.vertices, np.delete(m.faces, m.area_faces.argmin(), axis=0)),
}


@pytest.mark.parametrize("fault", MENDABLE)
def test_a_harmless_fault_is_mended(read, fault):
    assert_same(read(MENDABLE[fault](turned())), turned())


@pytest.mark.parametrize("profile", [CUP, STEMMED])
@pytest.mark.parametrize("told", TOLD)
def test_a_mend_that_changes_the_glass_is_told(read, told, profile):
    with pytest.warns(Notice, match=told):
        assert_same(read(TOLD[told](turned(profile))), turned(profile))


def test_a_handle_may_be_a_shell_of_its_own(read):
    mesh = as_trimesh(read(mug().apply_translation([7, 8, 9])))
    assert mesh.is_watertight and mesh.bounds == pytest.approx(mug().bounds, abs=0.01)
    ring = np.pi * 28 * (1.5 * np.sqrt(3) * 4 * 5)  # its length by its section
    assert mesh.volume - turned().volume == pytest.approx(ring, rel=0.05)


@pytest.mark.parametrize("profile", [CUP, SOLID])
def test_a_glb_is_in_metres_with_y_up_and_its_nodes_count(read, profile):
    scene = trimesh.Scene()
    scene.add_geometry(turned(profile), transform=Y_UP @ np.diag([0.001, 0.001, 0.001, 1]))
    assert_same(read(scene, "glb"), turned(profile))


def test_inches_need_the_scale(read):
    inches = turned().apply_scale(1 / 25.4)
    with pytest.raises(Refusal, match=r"3\.937 mm.*25\.4 for inches"):
        read(inches)
    assert_same(read(inches, scale=25.4), turned())
    for wrong in (1000, 0, -1, "25.4", True, np.nan):
        with pytest.raises(Refusal, match="mesh_scale"):
            read(inches, scale=wrong)


def moved(profile, *by):
    return turned(profile).apply_translation(by)


def without_lid(solid):
    return raw(solid.vertices, solid.faces[solid.face_normals[:, 2] < 0.9])


REFUSED = {
    "a single sheet": (lambda: without_lid(turned(SOLID)), "is open.*thickness"),
    "a solid on its side": (lambda: turned(SOLID).apply_transform(Y_UP), "no flat foot"),
    "tilted": (lambda: turned().apply_transform(rotation_matrix(0.1, [1, 0, 0])), "no flat foot"),
    "two glasses": (lambda: turned() + moved(CUP, 90, 0, 0), "2 parts"),
    "stacked": (lambda: turned() + moved(CUP, 0, 0, 40), "2 parts"),
    "a drink": (lambda: turned() + turned([[0, 9], [32, 9], [35, 60], [0, 60]]), "2 parts"),
    "a straw": (lambda: turned() + turned([[0, 9], [3, 9], [3, 160], [0, 160]]), "2 parts"),
    "a coaster": (lambda: turned() + turned([[0, -4], [50, -4], [50, 0], [0, 0]]), "2 parts"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_is_not_certain_is_refused_with_the_cause(read, fault):
    make, cause = REFUSED[fault]
    with pytest.raises(Refusal, match=rf"glass\.stl: .*{cause}"):
        read(make())


@pytest.mark.parametrize("suffix", ["stl", "stl_ascii", "obj", "ply", "glb"])
def test_a_damaged_file_is_refused(read, suffix):
    whole = turned().export(file_type=suffix)
    for content in (b"", whole[: len(whole) // 2], b"\x89PNG\r\n" * 40):
        with pytest.raises(Refusal, match=r"cut short|is open|parts"):
            read(content, suffix)


@pytest.mark.parametrize("suffix", ["stl_ascii", "obj"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_text_may_be_saved_in_any_way(read, suffix, encoding):
    text = turned().export(file_type=suffix).replace("solid", "solid Maßkrug", 1)
    text = text.replace("#", "# Maßkrug").replace("\n", "\r\n").replace("v ", "  v\t")
    assert read(text.encode(encoding), suffix) == read(turned())


def test_an_obj_may_count_back_and_its_materials_are_not_read(read):
    lines = ["mtllib absent.mtl", "usemtl glass", "vt 0 0"]
    for triangle in turned().triangles:
        lines += [*("v {} {} {}".format(*corner) for corner in triangle), "f -3/1 -2/1 -1/1 # a"]
    assert read("\n".join(lines), "obj") == read(turned())


@pytest.mark.parametrize("notch_mm", [-10, 20])
def test_a_face_of_many_sides_must_be_convex(read, notch_mm):
    outline = [(0, 0), (60, 0), (60, 60), (30, 60 - notch_mm), (0, 60)]
    lines = [f"v {x} {y} {z}" for z in (0, 90) for x, y in outline[2:] + outline[:2]]
    lines += [f"f {n + 1} {(n + 1) % 5 + 1} {(n + 1) % 5 + 6} {n + 6}" for n in range(5)]
    text = "\n".join([*lines, "f 1 5 4 3 2", "f 6 7 8 9 10"])
    if notch_mm < 0:
        assert as_trimesh(read(text, "obj")).volume == pytest.approx(90 * (3600 + 300))
    else:
        with pytest.raises(Refusal, match="Export it as triangles"):
            read(text, "obj")


def glb_with(**changes):
    whole = turned().export(file_type="glb")
    end = 20 + int.from_bytes(whole[12:16], "little")
    header = json.dumps(json.loads(whole[20:end]) | changes).encode()
    return whole[:12] + struct.pack("<I4s", len(header), b"JSON") + header + whole[end:]


def test_a_glb_must_hold_its_own_plain_triangles(read, tmp_path):
    (tmp_path / "rest.bin").write_bytes(bytes(9999))
    with pytest.raises(Refusal, match="kept in another file"):
        read(glb_with(buffers=[{"uri": "rest.bin", "byteLength": 9999}]), "glb")
    with pytest.raises(Refusal, match="compressed"):
        read(glb_with(extensionsRequired=["KHR_draco_mesh_compression"]), "glb")


def test_the_limits(read, tmp_path):
    for content, suffix in [
        (bytes(80) + struct.pack("<I", 200_001) + bytes(50 * 200_001), "stl"),
        ("v 0 0 0" + "\nf 1 1 1" * 200_001, "obj"),
        ("ply\nformat ascii 1.0\nelement face 200001\nend_header\n", "ply"),
        (glb_with(accessors=[{"count": 10**12}]), "glb"),
    ]:
        with pytest.raises(Refusal, match="the limit is 200,000"):
            read(content, suffix)
    with (tmp_path / "large.stl").open("wb") as file:
        file.truncate(65 << 20)
    with pytest.raises(Refusal, match="64 MiB"):
        read_mesh(tmp_path / "large.stl")
    with pytest.raises(Refusal, match="STL, OBJ, PLY or GLB"):
        read(b"ISO-10303-21;", "step")
