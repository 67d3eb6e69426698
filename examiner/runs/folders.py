"""Naming the folders that runs are saved in."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

from examiner.errors import Refusal

RUNS = Path("runs")
_MOST_CHARACTERS = 60


def new_folder(name: str) -> Path:
    """A folder under runs/ that is ours alone, even if two commands start in the same second."""
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{folder_names([name])[0]}"
    for attempt in count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        RUNS.mkdir(exist_ok=True)
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def folder_names(given: Sequence[str]) -> list[str]:
    """For each solution or hand-in, a name made of enough of its path to tell it from the rest."""
    paths = [Path(each).absolute().parts[1:] or ("root",) for each in given]
    if twice := [each for each, path in zip(given, paths, strict=True) if paths.count(path) > 1]:
        raise Refusal(f"{twice[0]} is given twice. Give each once.")
    names: list[str] = []
    for path in paths:
        others = [other for other in paths if other != path]
        candidates = [(depth, bare) for bare in (True, False) for depth in range(1, len(path) + 1)]
        depth, bare = next(
            (c for c in candidates if all(_name(path, *c) != _name(o, *c) for o in others)),
            (1, True),
        )
        name = base = _name(path, depth, bare)[-_MOST_CHARACTERS:].strip("-.") or "run"
        for number in count(2):
            # Some file systems do not tell upper from lower case.
            if name.casefold() not in map(str.casefold, names):
                break
            name = f"{base}-{number}"
        names.append(name)
    return names


def _name(path: Sequence[str], depth: int, bare: bool) -> str:
    last = re.sub(r"\.(py|json|gz|zip|toml)\b", "", path[-1]) if bare else path[-1]
    return re.sub(r"[^\w.]+", "-", "-".join([*path[-depth:-1], last]))
