"""Loading a solution and putting pictures to it, in whichever process holds it. NumPy only."""

from __future__ import annotations

import importlib.util
import inspect
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from examiner.errors import Refusal, unknown
from examiner.picture import Picture, Report
from examiner.returned import plain_text, read_returned

MAX_FAULT_TEXT = 4000
_OUR_FRAMES = (str(Path(__file__).parent), str(Path(__file__).parent.parent / "returned.py"), "<fr")


class Target(NamedTuple):
    """Where a solution's code is. Plain text, so that it can be sent to another interpreter."""

    module: str
    file: str | None = None
    """Load the module from this file, not by its name."""
    root: str | None = None
    """A folder to put first on sys.path, for code that is not installed."""
    attribute: str | None = None


class Fault(NamedTuple):
    cause: str
    reason: str
    traceback: str = ""


class Result(NamedTuple):
    """What came of one picture."""

    reports: Sequence[Report] = ()
    doubts: Sequence[str] = ()
    fault: Fault | None = None


@contextmanager
def imported(target: Target) -> Iterator[Any]:
    """The solution's module. Afterwards its files are forgotten, as the next may reuse names."""
    known = set(sys.modules)
    if target.root:
        sys.path.insert(0, target.root)
    try:
        yield _from_file(target) if target.file else importlib.import_module(target.module)
    finally:
        if target.root in sys.path:
            sys.path.remove(target.root)
            for name in set(sys.modules) - known:
                if name == _SPARE_NAME or _stands_in(name.partition(".")[0], Path(target.root)):
                    del sys.modules[name]


_SPARE_NAME = "examiner_solution"


def _stands_in(name: str, folder: Path) -> bool:
    return name != "examiner" and ((folder / f"{name}.py").is_file() or (folder / name).is_dir())


def _from_file(target: Target) -> Any:
    usable = target.module.isidentifier() and target.module not in sys.modules
    spec = importlib.util.spec_from_file_location(
        target.module if usable else _SPARE_NAME, target.file
    )
    if spec is None or spec.loader is None:
        raise Refusal(f"{target.file} is not a Python file.")
    # Dataclasses and pickle look a module up by name while it is still running.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def parameters(function: Callable[..., Any]) -> list[str] | None:
    """The names that a function takes, or None if it takes any."""
    taken = inspect.signature(function).parameters.values()
    return None if any(p.kind is p.VAR_KEYWORD for p in taken) else [p.name for p in taken]


def bind_options(
    function: Callable[..., Any], options: Mapping[str, Any], offered: Mapping[str, Any], skip: int
) -> Callable[..., Any]:
    """Every one of the user's options must be taken; what the examiner offers may be declined."""
    names = parameters(function)
    for key in options:
        if names is not None and key not in names[skip:] and key not in offered:
            raise unknown("option", key, names[skip:] or ["(it takes none)"])
    given = {**offered, **options}
    return partial(function, **{k: v for k, v in given.items() if names is None or k in names})


class Loaded:
    """A solution that is ready for pictures."""

    def __init__(
        self, code: Any, attribute: str | None, options: Mapping[str, Any], weights: str | None
    ) -> None:
        if attribute and not hasattr(code, attribute):
            raise unknown("function", attribute, (n for n in vars(code) if n[0] != "_"))
        given = getattr(code, attribute) if attribute else code
        name = attribute or getattr(given, "__name__", None)
        is_loader = inspect.isclass(given) or (name == "load" and callable(given))
        load = given if is_loader else _own_load(given)
        if load is not None:
            given, name = (
                bind_options(load, options, {"weights": weights} if weights else {}, 0)(),
                "",
            )
        elif options:
            raise Refusal(f"It has no load(), so it takes no options; got {', '.join(options)}.")
        self.surveys = callable(getattr(given, "survey", None)) or name == "survey"
        call = getattr(given, "survey" if self.surveys else "find", given)
        if not callable(call):
            raise Refusal(
                f"What load() returned, {type(given).__name__}, has no find or survey."
                if load
                else "It defines none of find(picture), survey(pictures) and load(**options). "
                "Define one, or name your function, as in mine.py:function."
            )
        self._call = call

    def attempt(self, pictures: Sequence[Picture]) -> list[Result]:
        """A result for each picture: all of an arrangement's for a survey, else just one."""
        shapes = [picture.depth_mm.shape for picture in pictures]
        try:
            lists = self._survey(pictures) if self.surveys else [self._call(pictures[0])]
        except BdbQuit:
            raise
        except (Exception, SystemExit) as error:
            return [Result(fault=fault_of(error))] * len(pictures)
        return [_result(returned, shape) for returned, shape in zip(lists, shapes)]  # noqa: B905

    def _survey(self, pictures: Sequence[Picture]) -> list[Any]:
        returned = self._call(list(pictures))
        lists = list(returned) if hasattr(returned, "__iter__") else []
        if len(lists) != len(pictures):
            raise Refusal(
                f"survey returned {len(lists)} answers for {len(pictures)} pictures. "
                "Return one list of reports for each picture, in order."
            )
        return lists


def _own_load(given: Any) -> Callable[..., Any] | None:
    """A module's load(), but not one it merely imported beside its find, such as json's."""
    load = getattr(given, "load", None) if inspect.ismodule(given) else None
    answers = hasattr(given, "find") or hasattr(given, "survey")
    foreign = not getattr(load, "__module__", "").startswith(getattr(given, "__name__", ""))
    return load if callable(load) and not (answers and foreign) else None


def _result(returned: Any, shape: tuple[int, ...]) -> Result:
    try:
        return Result(*read_returned(returned, shape))
    except BdbQuit:
        raise
    except (Exception, SystemExit) as error:  # a generator runs only now
        return Result(fault=fault_of(error))


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, Refusal):
        return Fault("malformed", plain_text(str(error))[:MAX_FAULT_TEXT])
    trace = traceback.TracebackException.from_exception(error)
    trace.stack = theirs(trace.stack)
    return Fault(
        "memory" if isinstance(error, MemoryError) else "error",
        plain_text("".join(trace.format_exception_only())).strip()[:MAX_FAULT_TEXT],
        plain_text("".join(trace.format()))[-MAX_FAULT_TEXT:],
    )


def theirs(stack: traceback.StackSummary) -> traceback.StackSummary:
    """The stack without the examiner's frames and the import machinery's."""
    return traceback.StackSummary.from_list(
        [frame for frame in stack if not frame.filename.startswith(_OUR_FRAMES)]
    )
