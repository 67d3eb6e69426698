"""Finding and reading a solution's source without running any of it."""

import ast
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from examiner.files import is_saved_run

MOST_FILES, MOST_BYTES = 1000, 200_000_000
"""In a folder that a solution names."""


def find_module(name: str) -> Path | None:
    """A module's file. The usual search would import the packages above it."""
    top, *rest = name.split(".")
    if top == "__main__":  # that is the examiner
        return None
    spec = importlib.util.find_spec(top) or PathFinder.find_spec(top, [str(Path.cwd())])
    for part in rest:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = PathFinder.find_spec(part, folders)
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def root_of(name: str, file: Path) -> Path:
    """The folder from which a module of this name is imported."""
    return file.parents[name.count(".") + (file.stem == "__init__")]


def is_installed(name: str, file: Path) -> bool:
    prefixes = (Path(sys.prefix) / "lib", Path(sys.base_prefix) / "lib")
    in_library = "site-packages" in file.parts or any(map(file.is_relative_to, prefixes))
    return in_library or name.startswith("examiner.")


def parse(file: Path) -> ast.Module:
    """Empty if it cannot be parsed: loading it will say why."""
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def declared(file: Path) -> dict[str, Any]:
    """A module's constants that are plain literals, and its docstring as `__doc__`."""
    tree = parse(file)
    found: dict[str, Any] = {"__doc__": ast.get_docstring(tree) or ""}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                try:
                    found[name] = ast.literal_eval(value)  # type: ignore[arg-type]
                except (ValueError, TypeError):
                    continue
    return found


def own_files(entry: Path, root: Path | None) -> list[Path]:
    """The file, and all that it imports, at any remove, from beside it or from `root`."""
    found, pending = {entry}, [entry]
    while pending:
        for file in _imported_by(pending.pop(), root):
            if file not in found and file.is_file():
                found.add(file)
                pending.append(file)
    return sorted(found)


def _imported_by(file: Path, root: Path | None) -> Iterator[Path]:
    if root and file.parent != root:
        yield from (above / "__init__.py" for above in file.parents if root in above.parents)
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Import):
            base, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            base = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
        else:
            continue
        for name in names:
            if base and name.partition(".")[0] != "examiner":
                yield from _along(base, name)


def _along(folder: Path, name: str) -> Iterator[Path]:
    for part in name.split("."):
        yield folder / f"{part}.py"
        folder = folder / part
        yield folder / "__init__.py"


def named_files(sources: list[Path], root: Path, options: Iterable[object] = ()) -> list[Path]:
    """What it probably reads: whatever an option names, and what its strings name under `root`."""
    paths = {_joined(Path.cwd(), option) for option in options if _could_be_path(option)}
    for file in sources:
        texts = {node.value for node in ast.walk(parse(file)) if isinstance(node, ast.Constant)}
        bases = {root, file.parent, Path.cwd()}
        named = (_joined(base, text) for text in texts if _could_be_path(text) for base in bases)
        paths |= {path for path in named if root in path.parents}
    files = (file for path in paths if not root.is_relative_to(path) for file in _files_at(path))
    return sorted({file for file in files if file.suffix != ".log"})


def _joined(base: Path, text: object) -> Path:
    """Links are not followed: one in its folder is its own, wherever it leads."""
    return Path(os.path.normpath(base / str(text)))


def _could_be_path(text: object) -> bool:
    return (
        isinstance(text, str)
        and 0 < len(text.encode(errors="replace")) < 200
        and text.isprintable()
    )


def _files_at(path: Path) -> list[Path]:
    """The file itself, or a folder's, unless that is too large to be part of a solution."""
    if not path.is_dir():
        return [path] if path.is_file() else []
    found: list[Path] = []
    for folder, inner, names in os.walk(path):
        skipped = Path(folder).name in (".git", "__pycache__") or "pyvenv.cfg" in names
        if skipped or is_saved_run(names):
            inner.clear()
        else:
            found += filter(Path.is_file, (Path(folder, name) for name in names))
        if len(found) > MOST_FILES:
            return []
    return found if sum(file.stat().st_size for file in found) <= MOST_BYTES else []
