"""Finding and reading a solution's source without running any of it."""

import ast
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from examiner.plugins.folder import files_under

_PLAIN_MODULES = {
    *("examiner", "numpy", "scipy", "cv2", "PIL", "skimage", "onnxruntime"),
    *("__future__", "collections", "csv", "dataclasses", "enum", "functools", "itertools", "json"),
    *("math", "os", "pathlib", "random", "re", "statistics", "sys", "time", "tomllib", "typing"),
}
_LOADING_WORDS = {"__import__", "exec", "eval", "system", "popen", "allow_pickle"}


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


def quoted(file: Path) -> set[str]:
    """The texts in its source that could be paths."""
    values = (node.value for node in ast.walk(parse(file)) if isinstance(node, ast.Constant))
    return {v for v in values if isinstance(v, str) and 0 < len(v) < 200 and v.isprintable()}


def may_load_code(code: list[Path]) -> bool:
    """Whether it could run a Python file that it does not import, as pickle and torch can."""
    own = {part for file in code for part in (file.stem, file.parent.name)}
    imports = {name.partition(".")[0] for file in code for name in _absolute_imports(file)}
    nodes = (node for file in code for node in ast.walk(parse(file)))
    words = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "arg")}
    return bool(imports - own - _PLAIN_MODULES) or not words.isdisjoint(_LOADING_WORDS)


def own_files(entry: Path, root: Path | None) -> list[Path]:
    """The file, and all that it imports, at any remove, from beside it or from `root`."""
    found, pending = {entry}, [entry]
    while pending:
        for file in _imported_by(pending.pop(), root):
            if file not in found and os.path.isfile(file):  # noqa: PTH113 (any name is safe)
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


def on_search_path(code: list[Path], root: Path) -> list[Path]:
    """For code that extends sys.path: the Python files of each subfolder that it imports from."""
    if not any(_is_search_path(node) for file in code for node in ast.walk(parse(file))):
        return []
    wanted = {name.partition(".")[0] for file in code for name in _absolute_imports(file)}
    wanted -= {"examiner", *sys.stdlib_module_names}
    wanted -= {path.name.removesuffix(".py") for path in root.iterdir() if _is_module(path)}
    files = [file for file in files_under(root).files if file.suffix == ".py"]
    places = {place for file in files for place in (file, *file.parents) if root in place.parents}
    homes = {place.parent for place in places if place.name.removesuffix(".py") in wanted}
    return [file for file in files if not homes.isdisjoint(file.parents)]


def _is_module(path: Path) -> bool:
    return path.suffix == ".py" or path.is_dir()


def _is_search_path(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("sys"), "path") | ast.Attribute(_, "addsitedir"):
            return True
    return False


def _absolute_imports(file: Path) -> Iterator[str]:
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
