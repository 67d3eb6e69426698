"""Writing an exam's pictures to a folder, for solutions that run elsewhere."""

import shutil
from itertools import groupby
from pathlib import Path
from typing import Any

from examiner.errors import Refusal
from examiner.exam.rendered import RenderedExam
from examiner.formats.bop.writer import write_bop
from examiner.formats.coco import writer as coco_writer
from examiner.formats.coco.exam_file import ExamFile, Style
from examiner.formats.names import exported_refs
from examiner.marking.contract import Extent
from examiner.options import Progress, no_progress

_WRITERS = {"coco": coco_writer.write_coco, "yolo": coco_writer.write_yolo, "bop": write_bop}


def export_exam(
    exam: RenderedExam,
    folder: Path,
    style: Style = "coco",
    labels: Extent | None = None,
    progress: Progress = no_progress,
) -> int:
    """Returns the number of pictures. An export that fails leaves nothing behind."""
    is_new = not folder.exists()
    if not is_new and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(
            f"{folder} already exists and is not an empty folder; nothing is ever overwritten. "
            "Name a new folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=not is_new)
        try:
            return _write(
                exam, folder, ExamFile(style=style, labels=labels, exam=exam.identity), progress
            )
        except BaseException:
            _undo(folder, is_new)
            raise
    except OSError as error:
        raise Refusal(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None


def _write(exam: RenderedExam, folder: Path, header: ExamFile, progress: Progress) -> int:
    refs = exported_refs(exam.identity.keys(), len(exam.cell.stations), exam.cell.shape)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for key, own in groupby(refs, lambda ref: ref.key):
        scene = exam.scene(key)
        for ref in own:
            files = _WRITERS[header.style](folder, scene, ref, header.labels)
            images.append(coco_writer.image_entry(scene, ref, files))
            if header.labels:
                annotations += coco_writer.annotations(scene, ref, header.labels)
        progress("exporting", len(images), len(refs))
    coco_writer.write_exam_file(folder, header, images, annotations)
    return len(refs)


def _undo(folder: Path, is_new: bool) -> None:
    """Half a BOP export would read as a whole, smaller exam."""
    for path in [folder] if is_new else list(folder.iterdir()):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
