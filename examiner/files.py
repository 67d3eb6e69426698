"""Our own files: their format numbers, writing them safely, and their hashes."""

import hashlib
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from examiner.errors import Refusal
from examiner.settings import read_json

DRAFT = ".part"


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
    draft = path.with_name(path.name + DRAFT)
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def files_in(path: Path) -> list[Path]:
    """The file itself, or every file under a folder."""
    return [path] if path.is_file() else sorted(p for p in path.rglob("*") if p.is_file())


def hash_files(paths: Iterable[Path]) -> str:
    """Of the files' contents, wherever they stand."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def is_saved_run(names: Iterable[str]) -> bool:
    """Whether a folder that holds these files is a saved run, and so holds an exam's answers."""
    return {"run.json", "marks.jsonl"} <= set(names)
