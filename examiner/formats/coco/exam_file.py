"""exam.json: a valid COCO file that also says which exam was exported. It never holds a secret."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from examiner.files import read_versioned
from examiner.identity import ExamIdentity
from examiner.marking.contract import Extent
from examiner.settings import checked

FORMAT = 1
EXAM_FILE = "exam.json"

Style = Literal["coco", "yolo", "bop"]
STYLES: tuple[Style, ...] = get_args(Style)


class ExamFile(BaseModel):
    """Our own keys. COCO's `images`, `annotations` and `categories` stand beside them."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    style: Style
    labels: Extent | None
    """The extent of the labels; None if there are none."""
    exam: ExamIdentity


def read_exam_file(folder: Path) -> ExamFile:
    path = folder / EXAM_FILE
    return checked(ExamFile, read_versioned(path, FORMAT), str(path))
