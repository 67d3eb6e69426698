"""A folder that is written whole or not at all. Half a BOP folder would read as a smaller exam."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from examiner.errors import Refusal


@contextmanager
def new_folder(folder: Path) -> Iterator[None]:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    if not missing and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal(
            f"{folder} already exists and is not an empty folder; nothing is ever overwritten. "
            "Name a new folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=not missing)
        try:
            yield
        except BaseException:
            _undo(folder, missing)
            raise
    except OSError as error:
        raise Refusal(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None


def _undo(folder: Path, made: list[Path]) -> None:
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    with suppress(OSError):  # another program may have put something in a parent
        for path in made:
            path.rmdir()
