"""Opening any exam: a drawn one, an export, or labelled pictures in BOP's layout.

The readers of pictures are imported when they are needed, since most commands read none.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from examiner.errors import Refusal, counted, reading
from examiner.exam import choose
from examiner.exam.protocol import Exam
from examiner.exam.rendered import FAMILIES, LAYOUT_FAMILY, RenderedExam
from examiner.files import replace_text
from examiner.formats.coco.exam_file import EXAM_FILE, ExamFile, read_exam_file
from examiner.formats.names import PictureRef, exam_refs
from examiner.identity import ExamIdentity, identify
from examiner.options import BopOptions, DrawOptions, ExamOptions, among, checked_options, flag
from examiner.scene import Key, Observation, Scene
from examiner.settings import AnyPath, as_path
from examiner.simulation.cell import Cell
from examiner.simulation.given import Given
from examiner.simulation.meshes import load_meshes, save_meshes


def open_exam(*, as_exported: bool = False, **options: Unpack[ExamOptions]) -> Exam:
    """The exam that the commands' options of the same names ask for.

    An export with exact depth is drawn again, unless `as_exported` asks for its very pictures.
    """
    asked = checked_options(options)
    header = None
    if "exam" in asked:
        if clash := ", ".join(map(flag, among(asked, DrawOptions))):
            raise Refusal(f"--exam fixes the arrangements and the cell, so leave out {clash}.")
        folder = as_path(asked["exam"], "an exam")
        folder = folder.parent if folder.name == EXAM_FILE and folder.is_file() else folder
        header = read_exam_file(folder) if (folder / EXAM_FILE).exists() else None
        if header is None or (header.style == "bop" and header.labels):
            return _captured(folder, header, asked)
    if idle := ", ".join(map(flag, among(asked, BopOptions))):
        raise Refusal(f"{idle} is for a labelled BOP folder. Give one to --exam.")
    if header is None:
        return choose.choose_exam(**asked)
    cell = _checked_cell(folder, header)
    load_meshes(header.exam.meshes, folder)
    secret = _secret(folder, header.exam, asked.get("secret_file"))
    given = _layouts(folder, header.exam, asked.get("layout"))
    for key in given if header.seeds_by_position else ():
        seed = RenderedExam(header.exam, cell, secret=secret).seed(key)
        given[key] = given[key].model_copy(update={"seed": seed})
    if not (cell.uses("sensor") or header.exam.pictures):
        if not as_exported:
            return RenderedExam(header.exam, cell, given, secret)
        header = header.listing_pictures(folder)
    exported = ExportedExam(RenderedExam(header.exam, cell, given, secret), folder, header)
    for picture in header.pictures:  # now, and not midway through a run
        picture.read(folder)
    return exported


def saved_exam(identity: ExamIdentity, given: Mapping[Key, Given], copy: Path) -> Exam:
    """A saved run's exam, from the arrangements in its marks and what `copy_to` left in `copy`."""
    if identity.cell is None:
        from examiner.captures.bop.exam import read_bop_exam

        return read_bop_exam(copy, expect=identity)
    drawn = RenderedExam(identity, identity.cell, given)
    return ExportedExam(drawn, copy, read_exam_file(copy)) if identity.pictures else drawn


class ExportedExam:
    """An export whose truth is drawn again, but whose pictures are read from its folder.

    Tracing is slow, needs a library that some machines lack, and may differ a little between them.
    """

    has_silhouettes = True
    exported_from = None

    def __init__(self, drawn: RenderedExam, folder: Path, header: ExamFile) -> None:
        self.drawn, self.identity, self.notes = drawn, drawn.identity, drawn.notes
        self.has_meshes = drawn.has_meshes
        self.header = header.model_copy(update={"labels": None, "images": ()})
        self.folder, stations = folder.absolute(), len(drawn.cell.stations)
        self._first = {key: n * stations for n, key in enumerate(self.identity.each_key())}
        is_whole = len(header.pictures) == len(self._first) * stations
        if not is_whole or header.hash_pictures() != self.identity.pictures:
            raise _changed(folder, "it lists other pictures than its exam was exported with")

    @property
    def refs(self) -> list[PictureRef]:
        return exam_refs(self.identity)

    def scene(self, key: Key) -> Scene:
        scene = self.drawn.scene(key)
        numbered = enumerate(scene.views, self._first[key])
        views = (replace(view, observe=partial(self._observe, index)) for index, view in numbered)
        return replace(scene, views=tuple(views))

    def copy_to(self, folder: Path) -> None:
        """It may be repeated. exam.json comes last, so a copy that has one is whole."""
        save_meshes(self.identity.meshes, folder)
        for saved in self.header.pictures:
            for name, content in saved.read(self.folder).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).unlink(missing_ok=True)  # it may be a hard link
                (folder / name).write_bytes(content)
        replace_text(folder / EXAM_FILE, self.header.model_dump_json() + "\n")

    def _observe(self, index: int) -> Observation:
        from examiner.formats.images import read_depth, read_picture

        saved = self.header.pictures[index]
        files = saved.read(self.folder)
        with reading(self.folder / saved.file_name):
            pixels = read_picture(files[saved.file_name], self.drawn.cell.shape)
            depth_mm = read_depth(files[saved.depth_file_name], saved.depth_scale)
        return Observation.of(depth_mm, pixels)


def _captured(folder: Path, header: ExamFile | None, asked: Mapping[str, Any]) -> Exam:
    from examiner.captures.bop.exam import choose_options, read_bop_exam
    from examiner.captures.bop.scene import CAMERAS, scene_folders

    if header is None and not scene_folders(folder):
        fault = f"has no {EXAM_FILE} and no {CAMERAS}" if folder.is_dir() else "is not a folder"
        raise Refusal(
            f"The exam {folder} {fault}. Give --exam a folder that `examine export` wrote, "
            "or a labelled one in BOP's layout."
        )
    if asked.keys() & {"secret_file", "layout"}:
        raise Refusal(f"{folder} has its own labels. Leave out --secret-file and --layout.")
    exam = read_bop_exam(folder, options=choose_options(folder, **among(asked, BopOptions)))
    if header is None:
        return exam
    _checked_cell(folder, header)
    listed = {ref.bop: ref for ref in exam_refs(header.exam)}
    refs = [
        replace(ref, id=named.id, stem=named.stem, exam=named.exam)
        if (named := listed.get(ref.bop))
        else ref
        for ref in exam.refs
    ]
    return replace(exam, exported_from=header.exam, refs=refs)


def _checked_cell(folder: Path, header: ExamFile) -> Cell:
    """The export's cell, if all that exam.json says of the exam still has its fingerprint."""
    exam, families = header.exam, (*FAMILIES, LAYOUT_FAMILY)
    is_sound = all(span.family in families and span.count > 0 for span in exam.arrangements)
    if exam.cell and is_sound and 0 < exam.count <= len(families) * choose.MAX_COUNT:
        facts = exam.secret, exam.content, exam.condition, header.seeds_by_position
        if identify(exam.cell, exam.keys(), *facts) == exam.model_copy(update={"pictures": None}):
            return exam.cell
    raise _changed(folder, f"its exam no longer has the fingerprint {exam.fingerprint}")


def _changed(folder: Path, how: str) -> Refusal:
    return Refusal(f"{folder / EXAM_FILE} has been changed: {how}. Restore it, or export again.")


def _secret(folder: Path, identity: ExamIdentity, file: AnyPath | None) -> bytes | None:
    secret = None if file is None else choose.read_secret(file)
    if (found := choose.secret_fingerprint(secret)) != identity.secret:
        wrong = f"{file} is the wrong secret: its fingerprint is {found}. " if found else ""
        due = f"the secret whose fingerprint is {identity.secret}. Give that secret with"
        step = due if identity.secret else "no secret. Leave out"
        raise Refusal(f"{wrong}{folder} was exported under {step} --secret-file.")
    return secret


def _layouts(folder: Path, identity: ExamIdentity, paths: list[AnyPath] | None) -> dict[Key, Given]:
    given = choose.read_layouts(choose.layout_files(paths))
    if choose.content_of(given) != identity.content:
        due = sum(span.count for span in identity.arrangements if span.family == LAYOUT_FAMILY)
        fault = "these are others" if len(given) == due else f"{len(given)} came"
        step = "Give each with --layout, in the same order." if due else "Leave out --layout."
        files = counted(due, "layout file")
        raise Refusal(f"{folder} was exported with {files}, but {fault}. {step}")
    return given
