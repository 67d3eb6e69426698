"""Telling whether a solution's files are as they were when its run began."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

import psutil

from examiner.files import hash_files
from examiner.plugins.solution import Solution
from examiner.plugins.sources import may_load_code

_HASHED_BYTES = 100_000_000
"""The smallest files are hashed, up to this much in all. The rest go by their size and date."""
_OUTPUT = "output"


def stamp_files(solution: Solution, private: Iterable[Path]) -> dict[str, str]:
    """For each of its files but the code, something that changes when the file does."""
    stamps = stamps_of([*solution.data(private), *filter(None, [solution.file])])
    return {_saved_name(name): stamp for name, stamp in stamps.items()}


def _saved_name(name: str) -> str:
    """A name that is not UTF-8, as from an old zip, would not come back whole from JSON."""
    return Path(name).as_uri() if re.search("[\udc80-\udcff]", name) else name


def _true_name(saved: str) -> str:
    is_uri = saved.startswith("file://")
    return os.fsdecode(unquote_to_bytes(saved.removeprefix("file://"))) if is_uri else saved


def stamps_of(files: Iterable[Path]) -> dict[str, str]:
    sizes: dict[Path, int] = {}
    for file in files:
        with suppress(FileNotFoundError):  # a neighbour may go at any moment
            sizes[file] = file.stat().st_size
    stamps, total, outputs = {}, 0, _outputs()
    for file in sorted(sizes, key=sizes.__getitem__):
        total += sizes[file]
        is_output = outputs and os.path.realpath(file) in outputs
        stamps[str(file)] = _OUTPUT if is_output else _stamp(file, total <= _HASHED_BYTES)
    return stamps


def edited(stamps: Mapping[str, str]) -> Iterator[str]:
    for name, stamp in stamps.items():
        if stamp != _OUTPUT and _stamp(Path(name), " " not in stamp) != stamp:
            yield name


def changed_files(
    solution: Solution, was: Mapping[str, str], now: Mapping[str, str], began: float
) -> list[str]:
    """Those edited or gone since, and those new ones that it would know of. Code is left out."""
    was, now = ({_true_name(name): stamp for name, stamp in each.items()} for each in (was, now))
    code, new = solution.files(), [Path(name) for name in now.keys() - was.keys()]
    if str(solution.file) not in was:  # a format 1 run stamped fewer files, and never this one
        new = [file for file in new if file.stat().st_mtime > began]
    known = {*solution.named_files(), *solution.namesakes(), *_spelt_out(solution, new)}
    changed = {*edited(was), *(str(file) for file in new if file in known)}
    changed -= _other_programs(solution, changed)
    return sorted(name for name in changed - set(map(str, code)) if now.get(name) != _OUTPUT)


def _other_programs(solution: Solution, names: Iterable[str]) -> set[str]:
    """The Python files among them that it has no way to run, such as a rival or a plotter."""
    programs = [Path(name) for name in names if name.endswith(".py")]
    if not programs or may_load_code(solution.files()):
        return set()
    named = {*solution.named_files(), *_spelt_out(solution, programs)}
    return {str(file) for file in programs if file not in named}


def format_1_source_hash(solution: Solution) -> str:
    """It took in the Python files that the source names without importing them."""
    beside = (file for file in solution.folder_files().files if file.suffix == ".py")
    return hash_files(sorted({*solution.files(), *_spelt_out(solution, beside)}))


def _spelt_out(solution: Solution, files: Iterable[Path]) -> Iterator[Path]:
    """Those of its folder whose name, or whose subfolder's name, stands in its source."""
    source = "\n".join(file.read_text("utf-8", "replace") for file in solution.files())
    names, root = set(re.split("""["'/]""", source)), solution.root
    for file in files:
        if root and root in file.parents and not names.isdisjoint(file.relative_to(root).parts):
            yield file


def _stamp(file: Path, by_content: bool) -> str:
    try:
        if by_content:
            return hash_files([file])
        facts = file.stat()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
        return "missing"
    return f"{facts.st_size} {facts.st_mtime_ns}"


def _outputs() -> set[str]:
    """The files that this command's output goes to, by `>` or through a program such as tee."""
    paths: set[str] = set()
    for pid in psutil.pids():
        # Only Linux says how a file was opened; elsewhere its being open must do.
        with suppress(psutil.Error, ProcessLookupError, PermissionError):
            if pid == os.getpid() or (os.name == "posix" and os.getpgid(pid) == os.getpgrp()):
                files = psutil.Process(pid).open_files()
                paths |= {file.path for file in files if getattr(file, "mode", "w") != "r"}
    return paths
