"""A training picture with its answer. Traced ones are kept in the user's cache folder."""

import hashlib
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from examiner.exam.protocol import Exam
from examiner.exam.rendered import RenderedExam
from examiner.files import hash_files
from examiner.identity import fingerprint
from examiner.picture import Picture, Report
from examiner.scene import Observation, Scene
from examiner.scoring.contract import Extent
from examiner.scoring.match import perfect_reports
from examiner.settings import read_bytes


@dataclass(frozen=True, eq=False)
class Example:
    """A picture with its answer, as `training` gives it.

    Attributes:
        picture: as `find` gets it.
        labels: the perfect answer, a report for each glass in view. Under the extent `whole` each
            is a whole silhouette with its hidden pixels asserted.
        glasses: the layout entry (x_mm, y_mm, height_mm, width_mm...) of each label's glass.
        ids: (rows, columns); 0 where no glass is seen, else n for the glass of `labels[n - 1]`.

    Example:
        >>> example = examiner.training(count=1)[0]
        >>> bool((example.labels[0].mask == (example.ids == 1)).all())
        True
    """

    picture: Picture
    labels: tuple[Report, ...]
    glasses: tuple[dict[str, Any], ...]
    ids: NDArray[np.uint8]


def example_of(exam: Exam, scene: Scene, station: int, extent: Extent) -> Example:
    """`scene` holds every station's view, or that one's alone."""
    view = scene.views[min(station, len(scene.views)) - 1]
    is_traced = isinstance(exam, RenderedExam) and exam.cell.uses("look")
    observed = _traced_once(exam, scene, station) if is_traced else view.observed
    labels = perfect_reports(replace(scene, views=(view,)), 1, extent)
    renumber = np.zeros(len(scene.glasses) + 1, np.uint8)
    renumber[list(labels)] = range(1, len(labels) + 1)
    by_row = np.ascontiguousarray  # as OpenCV and torch expect
    picture = observed.picture(view.camera, station, scene.kind, scene.sizes)
    return Example(
        picture=replace(picture, zone_mm=scene.zone_mm),
        labels=tuple(
            Report(by_row(each.mask), None if each.asserted is None else by_row(each.asserted))
            for each in labels.values()
        ),
        glasses=tuple(dict(scene.glasses[number - 1].entry) for number in labels),
        ids=by_row(renumber[view.truth.ids]),
    )


def picture_hash(grey: NDArray[np.uint8]) -> str:
    """Its size and a hash of its pixels, which are the same under any name and in any folder."""
    return f"{grey.shape[0]}x{grey.shape[1]}-{hashlib.sha256(grey.tobytes()).hexdigest()[:12]}"


def scene_cache() -> Path:
    return user_cache_path("glass-examiner") / "scenes"


def _traced_once(exam: Any, scene: Scene, station: int) -> Observation:
    """All of an arrangement's stations are traced together, as they share most of the work."""
    cell, key = exam.cell, scene.key
    name = f"{key.family}-{key.number}-{exam.seed(key)}"
    drawn_from = fingerprint([cell.model_dump(mode="json"), exam.identity.content, _simulation()])
    path, tag = scene_cache() / drawn_from / f"{name}.npz", f"{drawn_from}-{name}"
    most_bytes = len(cell.stations) * (8 * cell.shape[0] * cell.shape[1] + 4096)
    # Only a member that is read whole has its checksum tried. Damage can raise almost anything.
    with suppress(Exception), zipfile.ZipFile(BytesIO(read_bytes(path, most_bytes))) as kept:
        members = (kept.read(f"{tag}-{part}{station}.npy") for part in ("depth", "colour"))
        depth_mm, colour = (np.load(BytesIO(member)) for member in members)
        return Observation(np.broadcast_to(depth_mm, cell.shape).copy(order="F"), colour=colour)
    whole = scene if len(scene.views) == len(cell.stations) else exam.scene(key)
    observed: list[Observation] = [view.observed for view in whole.views]
    arrays: dict[str, Any] = {}
    for n, each in enumerate(observed, 1):
        depth_mm = each.depth_mm if cell.camera.depth else np.float32(np.nan)
        arrays |= {f"{tag}-depth{n}": depth_mm, f"{tag}-colour{n}": each.colour}
    with suppress(OSError):  # a full cache, or half a file, costs time and no more
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **arrays)
    return observed[station - 1]


@cache
def _simulation() -> str:
    """A hash of its code, so that pictures that another release traced are not used."""
    return hash_files(sorted(Path(__file__).parents[1].glob("simulation/**/*.py")))
