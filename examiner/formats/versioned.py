"""Reading and writing the JSON files that carry a format number."""

import reprlib
from pathlib import Path
from typing import Any

from examiner.errors import Refusal
from examiner.settings import read_json


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """The file's object, if this release knows its format."""
    data = read_json(path)
    found = data.get("format") if isinstance(data, dict) else None
    if found is None:
        raise Refusal(f"{path} has no format number, so glass-examiner did not write it.")
    if type(found) is not int or found < 1:
        raise Refusal(f"{path} gives the format {reprlib.repr(found)}; write it as {newest}.")
    if found > newest:
        raise Refusal(
            f"{path} is in format {found}, and this release reads formats up to {newest}. "
            "Upgrade glass-examiner."
        )
    return dict(data)


def replace_text(path: Path, text: str) -> None:
    """Write so that a crash leaves the old file or the new, never a part."""
    draft = path.with_name(path.name + ".part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
