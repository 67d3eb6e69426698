"""The sandbox: bubblewrap shows a solution only what it needs to run. Linux only."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from examiner.errors import Refusal
from examiner.files import is_saved_run
from examiner.plugins.sources import find_module

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/sys/devices/system/cpu"),
)
_WALLS = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SCRATCH_BYTES = 256 << 20
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "PYTHONPATH", "LD_LIBRARY_PATH")
_WHERE_PYTHON_IS = (
    "import json,sys; print(json.dumps([sys.prefix, sys.base_prefix, *sys.path[1:]]))"
)


def require_bubblewrap() -> str:
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise Refusal(
            "--sandbox needs bubblewrap, and bwrap is not on PATH. Install it (Debian and Ubuntu: "
            "apt-get install bubblewrap). It runs on Linux only."
        )
    trial = [bwrap, *_WALLS, "--ro-bind", "/", "/", "--proc", "/proc", *_scratch("/tmp"), "true"]
    done = subprocess.run(trial, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refusal(
            f"--sandbox cannot be set up here: {done.stderr.strip()}. It needs bubblewrap 0.7 or "
            "later, and a kernel that lets users make namespaces."
        )
    return bwrap


def sandboxed(
    command: list[str],
    env: Mapping[str, str],
    shown: Iterable[Path],
    hidden: Iterable[Path],
    folder: Path,
) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run `command` with `shown` readable, less `hidden`."""
    own = [path.absolute() for path in shown]
    models = _model_cache()
    installed, searched = _python_folders(command[0])
    readable = {*map(Path, _SYSTEM), *installed, *searched, *_examiner_folders(), models}
    mounts = _outermost(path for path in (*readable, *own) if path.exists())
    if mounts == [Path("/")]:
        raise Refusal("The sandbox would show every file. Keep solutions and PYTHONPATH out of /.")
    wall = [require_bubblewrap(), *_WALLS, "--proc", "/proc", "--dev", "/dev"]
    wall += [*_scratch("/tmp"), *_scratch("/dev/shm"), "--dir", str(folder)]
    for mount in mounts:
        wall += ["--ro-bind", str(mount), str(mount)]
    private = {
        path.resolve() for path in (*hidden, *_private_under([*own, *searched])) if path.exists()
    }
    for mount in mounts:
        wall += _covers(mount, private, {*readable, *own})
    wall += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder), "--"]
    inner = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    inner |= {
        "HOME": "/tmp",
        "USER": "solution",
        "HF_HUB_CACHE": str(models),
        "HF_HUB_OFFLINE": "1",
    }
    return wall + command, inner | dict(env)


def _scratch(path: str) -> list[str]:
    return ["--size", str(_SCRATCH_BYTES), "--tmpfs", path]


def _covers(mount: Path, private: set[Path], needed: set[Path]) -> list[str]:
    """Arguments that blank out whatever is private inside one mount."""
    real, arguments = mount.resolve(), []
    inside = (mount / path.relative_to(real) for path in private if path.is_relative_to(real))
    for path in _outermost(inside):
        if path.is_file():
            arguments += ["--ro-bind", os.devnull, str(path)]
        elif path in needed:
            raise Refusal(f"The sandbox must hide {path}, but the solution needs it. Move one.")
        else:
            arguments += ["--tmpfs", str(path)]
            for kept in _outermost(p for p in needed if p.is_relative_to(path) and p.exists()):
                arguments += ["--ro-bind", str(kept), str(kept), *_covers(kept, private, needed)]
            arguments += ["--remount-ro", str(path)]
    return arguments


def _outermost(paths: Iterable[Path]) -> list[Path]:
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(path.parents))


def _private_under(folders: Iterable[Path]) -> Iterator[Path]:
    """Saved runs, which reveal answers, and git's history, which may hold anything."""
    for top in folders:
        for folder, inner, files in os.walk(top):
            if is_saved_run(files) or Path(folder).name == ".git":
                yield Path(folder)
                inner.clear()
            elif "pyvenv.cfg" in files:
                inner.clear()


def _python_folders(python: str) -> tuple[list[Path], list[Path]]:
    """The interpreter's own, and the others that it searches."""
    asked, given = [python, "-c", _WHERE_PYTHON_IS], os.environ.get("PYTHONPATH", "")
    # Asked from elsewhere and without PYTHONPATH, so that no hand-in is imported outside the wall.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(asked, capture_output=True, text=True, check=False, cwd="/", env=env)
    if done.returncode:
        raise Refusal(f"{python} does not run: {done.stderr.strip()[-300:]}")
    folders = [Path(folder) for folder in json.loads(done.stdout.splitlines()[-1])]
    homes, searched = folders[:2], [folder for folder in folders[2:] if folder.is_absolute()]
    searched += [Path(entry).resolve() for entry in given.split(os.pathsep) if given]
    return [Path(python), *homes], [p for p in searched if not any(map(p.is_relative_to, homes))]


def _examiner_folders() -> list[Path]:
    files = (find_module(name) for name in ("examiner", "examiner.solutions"))
    return [file.parent.resolve() for file in files if file]


def _model_cache() -> Path:
    """Hugging Face's downloads, found as its client finds them; its token is not in here."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    home = Path(os.environ.get("HF_HOME", cache / "huggingface"))
    return Path(os.environ.get("HF_HUB_CACHE", home / "hub")).expanduser().absolute()
