"""Loading a solution and putting pictures to it, in whichever process holds it. NumPy only."""

from __future__ import annotations

import contextlib
import importlib.util
import inspect
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from examiner.errors import CannotSit, Refusal, plain_text, unknown
from examiner.mistakes import Malformed, Mistake
from examiner.picture import Picture
from examiner.returned import MAX_REASON, ReportRuns, read_returned

MAX_FAULT_TEXT = 4000
MAX_MODELS = 100
_STANDARD = Path(traceback.__file__).parent
_HERE = Path(__file__).parent
_OUR_FRAMES = (str(_HERE), str(_HERE.with_name("returned.py")), str(contextlib.__file__), "<fr")


class Target(NamedTuple):
    """Where a solution's code is. Plain text, so that it can be sent to another interpreter."""

    module: str
    file: str | None = None
    """Load the module from this file, not by its name."""
    root: str | None = None
    """A folder to put first on sys.path, for code that is not installed."""
    attribute: str | None = None


class Fault(NamedTuple):
    """What went wrong in a solution, with the fields of a `Failure`."""

    cause: str
    reason: str
    traceback: str = ""
    mistake: str | None = None
    shape: tuple[int, ...] = ()


class Result(NamedTuple):
    """What came of one picture."""

    reports: Sequence[ReportRuns] = ()
    doubts: Sequence[str] = ()
    fault: Fault | None = None


@contextlib.contextmanager
def imported(target: Target) -> Iterator[Any]:
    """The solution's module. Afterwards its files are forgotten, as the next may reuse names."""
    known, path = set(sys.modules), list(sys.path)
    if target.root:
        sys.path.insert(0, target.root)
    try:
        yield _from_file(target) if target.file else importlib.import_module(target.module)
    finally:
        if target.root:
            theirs = [n for n in set(sys.modules) - known if _stands_in(n, Path(target.root))]
            sys.path[:] = path
            for name in theirs:
                del sys.modules[name]


def _stands_in(name: str, folder: Path) -> bool:
    top = name.partition(".")[0]
    if top == "examiner" or _is_library(top):
        return False
    file = getattr(sys.modules.get(top), "__file__", None)
    return Path(file).resolve().is_relative_to(folder) if file else (folder / top).is_dir()


def _is_library(module: str) -> bool:
    """Whether it comes with Python or is installed."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return installed or module in sys.builtin_module_names or file.is_relative_to(_STANDARD)


def _from_file(target: Target) -> Any:
    usable = "." not in target.module and target.module not in sys.modules
    name = target.module if usable else "examiner_solution"
    spec: Any = importlib.util.spec_from_file_location(name, target.file)
    # Dataclasses and pickle look a module up by name while it is still running.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def bind_options(
    function: Callable[..., Any], options: Mapping[str, Any], offered: Mapping[str, Any], skip: int
) -> Callable[..., Any]:
    """Every one of the user's options must be taken; what the examiner offers may be declined."""
    taken = inspect.signature(function).parameters
    names = None if any(p.kind is p.VAR_KEYWORD for p in taken.values()) else list(taken)
    taken_anyway = offered.keys() - {"weights"}  # the extent reaches train() through its examples
    for key in options:
        if names is not None and key not in names[skip:] and key not in taken_anyway:
            raise unknown("option", key, names[skip:] or ["(it takes none)"])
    given, weights = {**offered, **options}, taken.get("weights")
    if weights and weights.default is weights.empty and not skip and "weights" not in given:
        raise Refusal(
            "It needs weights. Make them with `examine train`, or give --option weights=DIR."
        )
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
            offered = {"weights": weights} if weights else {}
            given, name = bind_options(load, options, offered, 0)(), ""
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
        self.models = _models_of(getattr(given, "__self__", given))

    def attempt(self, pictures: Sequence[Picture]) -> list[Result]:
        """A result for each picture: all of an arrangement's for a survey, else just one."""
        return _guarded(partial(self._results, list(pictures)), len(pictures))

    def _results(self, pictures: list[Picture]) -> list[Result]:
        shapes = [picture.grey.shape for picture in pictures]
        returned = self._call(pictures) if self.surveys else [self._call(pictures[0])]
        answers = iter(returned if hasattr(returned, "__iter__") else ())
        # Each is read as it comes, since a generator may fill the same buffer again.
        results = [_result(answer, shape) for shape, answer in zip(shapes, answers)]  # noqa: B905
        if (count := len(results) + sum(1 for _ in answers)) != len(shapes):
            raise Malformed(
                f"survey returned {count} answers for {len(shapes)} pictures. "
                "Return one list of reports for each picture, in order.",
                Mistake.SURVEY,
            )
        return results


def _models_of(given: Any) -> dict[str, str]:
    """The pretrained models that a loaded solution says it is built on, and their revisions."""
    told = getattr(given, "model_revisions", {})
    if not isinstance(told, Mapping) or len(told) > MAX_MODELS:
        raise Refusal(
            f"Its model_revisions must be a dict from names to revisions, {MAX_MODELS} at most."
        )
    return {
        plain_text(str(name)[:MAX_REASON]): plain_text(str(revision)[:MAX_REASON])
        for name, revision in told.items()
    }


def _own_load(given: Any) -> Callable[..., Any] | None:
    """A module's load(), but not a library's that it merely imported, such as json's."""
    load = getattr(given, "load", None) if inspect.ismodule(given) else None
    answer = getattr(given, "survey", None) or getattr(given, "find", None)
    if not callable(load):
        return None
    home, theirs = (
        str(getattr(each, "__module__", "")).partition(".")[0] for each in (load, answer)
    )
    is_own = home in (theirs, given.__name__.partition(".")[0]) or not _is_library(home)
    return load if answer is None or is_own else None


def _result(returned: Any, shape: tuple[int, ...]) -> Result:
    return _guarded(lambda: [Result(*read_returned(returned, shape))], 1)[0]


def _guarded(work: Callable[[], list[Result]], count: int) -> list[Result]:
    """Whatever it raises is the fault of `count` pictures, unless the user left a debugger."""
    try:
        return work()
    except BdbQuit:
        raise
    except (Exception, SystemExit) as error:
        return [Result(fault=fault_of(error))] * count


def fault_of(error: BaseException) -> Fault:
    if isinstance(error, Refusal):
        cause = "cannot_sit" if isinstance(error, CannotSit) else "malformed"
        fault = Fault(cause, plain_text(str(error))[:MAX_FAULT_TEXT])
        if isinstance(error, Malformed) and error.mistake:
            return fault._replace(mistake=error.mistake.name.lower(), shape=error.shape)
        return fault
    trace = traceback.TracebackException.from_exception(error)
    trace.stack = theirs(trace.stack)
    # A syntax error is printed as the line at fault, and only then by its name.
    reason = "".join(line for line in trace.format_exception_only() if not line.startswith("  "))
    return Fault(
        "memory" if isinstance(error, MemoryError) else "error",
        plain_text(reason).strip()[:MAX_FAULT_TEXT],
        plain_text("".join(trace.format()))[-MAX_FAULT_TEXT:],
    )


def theirs(stack: traceback.StackSummary) -> traceback.StackSummary:
    """The stack without the examiner's frames and the import machinery's."""
    return traceback.StackSummary.from_list(
        [frame for frame in stack if not frame.filename.startswith(_OUR_FRAMES)]
    )
