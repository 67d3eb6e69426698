"""Writing an exam's pictures, labels and exam.json, for solutions that run elsewhere."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from hotcoco import mask as rle

from examiner.answers import encode
from examiner.captures.bop.models import Models
from examiner.captures.bop.writer import write_labels, write_pictures
from examiner.errors import Refusal
from examiner.exam.rendered import RenderedExam
from examiner.files import RECORDS_BYTES, new_folder
from examiner.formats.coco.exam_file import EXAM_FILE, ExamFile, Style
from examiner.formats.images import DEPTH_SCALE, write_depth, write_png, write_sensed_depth
from examiner.formats.names import PictureRef
from examiner.formats.yolo import yolo_row
from examiner.options import Progress, no_progress
from examiner.picture import Mask
from examiner.scene import Scene
from examiner.scoring.contract import Extent
from examiner.scoring.match import perfect_reports
from examiner.simulation.meshes import save_meshes

Entry = dict[str, Any]
_SAMPLE = 60
"""Arrangements after which an export that will be too large is refused."""
# Without `path`, Ultralytics looks beside this file, so the folder may be moved.
_DATA_YAML = """\
train: images
# The same pictures again. For an honest check, export other numbers and name their folder here.
val: images
names:
  0: glass
"""


def export_exam(
    exam: RenderedExam,
    folder: Path,
    style: Style = "coco",
    labels: Extent | None = None,
    progress: Progress = no_progress,
    workers: int = 1,
) -> int:
    """Returns the number of pictures. An export that fails leaves nothing behind."""
    refs, images, annotations = exam.refs, list[Entry](), list[Entry]()
    arrangements = [list(own) for _, own in groupby(refs, lambda ref: ref.key)]
    # NumPy, OpenCV and Pillow work outside Python's lock, so threads are enough.
    with new_folder(folder) as draft, ThreadPoolExecutor(workers) as threads:
        # Their sizes are part of the truth, so only labels come with models.
        models = Models(map(exam.layout, exam.identity.keys()) if labels and style == "bop" else ())
        models.write(draft)
        writer = _Writer(exam, draft, style, labels, models)
        try:
            for done, entries in enumerate(threads.map(writer.arrangement, arrangements), 1):
                images += entries[0]
                annotations += entries[1]
                progress("exporting", len(images), len(refs))
                if done in (_SAMPLE, len(arrangements)):  # a sample foretells the size
                    content = writer.exam_file(images, annotations)
                    _require_readable(len(content) * len(refs) // len(images))
        finally:
            threads.shutdown(cancel_futures=True)
        save_meshes(exam.identity.meshes, draft)
        (draft / EXAM_FILE).write_bytes(content)
        if style == "yolo":
            (draft / "data.yaml").write_bytes(_DATA_YAML.encode())
    return len(refs)


def _require_readable(size: int) -> None:
    if size > RECORDS_BYTES:
        raise Refusal(
            f"This export's {EXAM_FILE} would hold about {size >> 20:,} MiB, and --exam reads "
            f"{RECORDS_BYTES >> 20} at most. Export it in parts, with --first and --count."
        )


class _Writer(NamedTuple):
    exam: RenderedExam
    folder: Path
    style: Style
    labels: Extent | None
    models: Models

    def exam_file(self, images: list[Entry], annotations: list[Entry]) -> bytes:
        exam, folder, style, labels, _ = self
        header = ExamFile(style=style, labels=labels, exam=exam.identity, images=images)
        if exam.cell.uses("sensor"):
            header = header.listing_pictures(folder)
        content = {
            "info": {"description": "An exam exported by glass-examiner"},
            **header.model_dump(mode="json"),
            "licenses": [],
            "categories": [{"id": 1, "name": "glass"}],
            "images": images,
            "annotations": [{"id": number, **each} for number, each in enumerate(annotations, 1)],
        }
        return json.dumps(content).encode() + b"\n"

    def arrangement(self, refs: list[PictureRef]) -> tuple[list[Entry], list[Entry]]:
        """Write its pictures' files, and return their `images` and `annotations` for exam.json."""
        scene, images, annotations = self.exam.scene(refs[0].key), [], list[Entry]()
        for ref, view in zip(refs, scene.views, strict=True):
            images.append(
                {
                    "id": ref.id,
                    **self._files(scene, ref),
                    "width": ref.shape[1],
                    "height": ref.shape[0],
                    "family": scene.key.family,
                    "arrangement": scene.key.number,
                    "station": ref.station,
                    "kind": scene.kind,
                    "camera_matrix": view.camera.matrix.tolist(),
                    "camera_pose": view.camera.pose.tolist(),
                    **self.exam.cell.arm.model_dump(exclude_defaults=True),
                }
            )
            annotations += _annotations(scene, ref, self.labels) if self.labels else ()
        if self.style == "bop":
            layout = self.exam.layout(scene.key) if self.labels else None
            write_labels(self.folder / f"{refs[0].bop[0]:06d}", scene, layout, self.models)
        return images, annotations

    def _files(self, scene: Scene, ref: PictureRef) -> Entry:
        """Write one picture's, and return the keys of its entry that say where they are."""
        exam, folder, style, labels, _ = self
        if style == "bop":
            return write_pictures(folder, scene, ref, exam.cell.uses("sensor"))
        view, name = scene.views[ref.station - 1], f"{ref.stem}.png"
        seen, depth = view.observed, f"depth/{name}"
        kind = "images" if style == "yolo" else "grey" if seen.colour is None else "colour"
        write_png(folder / kind / name, seen.pixels())
        if exam.cell.uses("sensor"):
            scale_mm = write_sensed_depth(folder / depth, seen.depth_mm)
        else:
            write_depth(folder / depth, seen.depth_mm, scale_mm := DEPTH_SCALE)
        files = {"file_name": f"{kind}/{name}", "depth_file_name": depth, "depth_scale": scale_mm}
        if kind == "colour":
            write_png(folder / "grey" / name, seen.grey_picture())
            files["grey_file_name"] = f"grey/{name}"
        if labels and style == "coco":
            write_png(folder / "ids" / name, view.truth.ids)
            files["ids_file_name"] = f"ids/{name}"
        elif labels:
            reports = perfect_reports(scene, ref.station, labels).values()
            rows = "".join(yolo_row(report.mask) + "\n" for report in reports)
            (folder / "labels").mkdir(exist_ok=True)
            (folder / "labels" / f"{ref.stem}.txt").write_bytes(rows.encode())
        return files


def _annotations(scene: Scene, ref: PictureRef, labels: Extent) -> Iterator[Entry]:
    """The floor's reports, so handing these in scores as the floor does."""

    def coded(mask: Mask) -> Entry:
        return {"size": list(ref.shape), "counts": encode(mask)}

    for number, report in perfect_reports(scene, ref.station, labels).items():
        segmentation, hidden = coded(report.mask), report.asserted
        yield {
            "image_id": ref.id,
            "category_id": 1,
            "segmentation": segmentation,
            **({"asserted": coded(hidden)} if hidden is not None and hidden.any() else {}),
            "area": rle.area(segmentation),
            "bbox": rle.to_bbox(segmentation).tolist(),
            "iscrowd": 0,
            "glass": number,
            "truth": scene.glasses[number - 1].entry,
        }
