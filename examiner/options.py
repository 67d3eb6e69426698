"""The options of the commands and of the Python functions, each declared once.

`keywords` gives them to a function, and `cli.options.with_options` to a command. The command line
reads a value as the first of its types.
"""

import inspect
import json
import reprlib
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from numbers import Real
from os import PathLike
from typing import Annotated, Any, NamedTuple, TypeAlias, TypedDict, TypeVar, Union, get_args

from examiner.condition_files import conditions_in_words
from examiner.errors import Refusal

if typing.TYPE_CHECKING:
    from examiner.scoring.contract import Contract
    from examiner.simulation.cell import Cell

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
OneOrMore: TypeAlias = T | Iterable[T] | None
Pairs = Mapping[str, Any] | Iterable[str] | None
AnyPath = str | PathLike[str]
Progress = Callable[[str, int, int], None]
"""Called with the task's name, how much of it is done, and how much there is."""


class DrawOptions(TypedDict, total=False):
    """Choosing arrangements"""

    family: Annotated[OneOrMore[str], "F", "ordinary, crowded, packed, assorted or service."]
    arrangement: Annotated[OneOrMore[int], "N", "An arrangement's number."]
    first: Annotated[int | None, "N", "The first arrangement's number."]
    count: Annotated[int | None, "N", "How many of each family."]
    cell: Annotated[Union[AnyPath, "Cell", None], "FILE", "A cell, in TOML: see examine cell."]
    condition: Annotated[str | None, "C", f"{conditions_in_words()}."]
    severity: Annotated[float | None, "X", "Scale the noisy sensor's faults by this."]


class KeyOptions(TypedDict, total=False):
    """Secrets and layouts"""

    layout: Annotated[OneOrMore[AnyPath], "PATH", "A layout or case, or a folder of them."]
    secret_file: Annotated[AnyPath | None, "FILE", "Draw the arrangements from this secret."]


class BopOptions(TypedDict, total=False):
    """Reading a BOP folder"""

    obj_id: Annotated[OneOrMore[int], "N", "An obj_id that is a glass."]
    sensor: Annotated[str | None, "NAME", "One of several, such as cam1."]
    fit_table: Annotated[bool, "", "Find the table in the depth."]
    targets: Annotated[AnyPath | None, "FILE|all", "The images that count."]


class ExamOptions(DrawOptions, KeyOptions, BopOptions, total=False):
    """Choosing arrangements"""

    exam: Annotated[AnyPath | None, "DIR", "An exported, imported or BOP folder as the exam."]


class MarkingOptions(TypedDict, total=False):
    """Marking"""

    contract: Annotated[Union[AnyPath, "Contract", None], "FILE", "The clauses, in TOML."]
    set: Annotated[Pairs, "CLAUSE=VALUE", "A clause, laid over the contract."]
    coco: Annotated[bool | None, "", "Work out COCO's AP too (the default)."]
    locate: Annotated[bool | None, "", "Work out placed and right, by locate (the default)."]


class WorkOptions(TypedDict, total=False):
    """Marking"""

    workers: Annotated[int | None, "N", "Processes to use; default: one a core."]
    scheduler: Annotated[str | None, "tcp://HOST:PORT", "Use a Dask cluster."]


class MaskOptions(TypedDict, total=False):
    """Reading masks"""

    category: Annotated[OneOrMore[str | int], "ID", "Mark only this category or class."]
    assume: Annotated[OneOrMore[str], "WORD", "Settle what is left open: a refusal says how."]


class RunOptions(TypedDict, total=False):
    """Running the solution"""

    option: Annotated[Pairs, "KEY=VALUE", "Handed to the solution."]
    time_limit: Annotated[float | None, "SECONDS", "For a picture; default 60 s."]
    load_limit: Annotated[float | None, "SECONDS", "For loading; default 600 s."]
    memory_limit: Annotated[str | float | None, "SIZE", "In MB, or as 4GB; default 8GB."]
    python: Annotated[AnyPath | None, "PATH", "Another interpreter, with NumPy."]
    sandbox: Annotated[bool | None, "", "Wall it in with bubblewrap; the default under a secret."]
    in_process: Annotated[bool, "", "Run it in this process, for debuggers; no limits."]


class RescoreKeywords(MarkingOptions, WorkOptions):
    """All that `rescore` takes."""


class GradeKeywords(MaskOptions, KeyOptions, BopOptions, RescoreKeywords):
    """All that `grade` takes."""


class RunKeywords(ExamOptions, RescoreKeywords, RunOptions):
    """All that `run` takes."""


class Options(RunKeywords, GradeKeywords):
    """Every option."""


class Declared(NamedTuple):
    """An option as it is declared above. `heading` is its group's docstring."""

    heading: str
    type: Any
    metavar: str
    help: str

    @property
    def is_repeatable(self) -> bool:
        return any(getattr(each, "__origin__", None) is Iterable for each in get_args(self.type))

    @property
    def kinds(self) -> list[Any]:
        """The classes that one value may be of."""
        return [getattr(each, "__origin__", each) for each in get_args(self.type) or [self.type]]


_GROUPS = ExamOptions, KeyOptions, BopOptions, MaskOptions, MarkingOptions, WorkOptions, RunOptions
DECLARED = {
    name: Declared(str(group.__doc__), *get_args(annotation))
    for group in _GROUPS
    for name, annotation in group.__annotations__.items()
}
_WORDS = {
    str: "a text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    PathLike: "a path",
}


def checked_options(given: Mapping[str, Any]) -> Any:
    """Those that are given, as lists where they are repeatable. A wrong type is refused."""
    values = {name: _checked(name, value) for name, value in given.items() if value is not None}
    return {name: value for name, value in values.items() if value is not None}


def _checked(name: str, value: Any) -> Any:
    option = DECLARED[name]
    is_list = option.is_repeatable and not isinstance(value, Mapping | bytes | bytearray)
    values = several(value) if is_list else [value]
    if option.type == Pairs:
        texts = value if isinstance(value, Mapping) else values
        if not all(isinstance(each, str) for each in texts):
            raise wrong_type(name, value, "a mapping")
        return as_pairs(texts, flag(name)) or None
    if not values:
        raise Refusal(f"{name} is empty, and so chooses nothing. Give a value, or leave it out.")
    values = [_one(name, each, option.kinds) for each in values]
    if option.type is bool:  # it can only be turned on
        return values[0] or None
    return values if is_list else values[0]


def _one(name: str, value: Any, kinds: list[Any]) -> Any:
    plain = value.item() if getattr(value, "shape", None) == () else value  # NumPy's
    if bool in kinds and isinstance(plain, int):
        return bool(plain)
    known = [each for each in kinds if each in _WORDS]
    is_known = isinstance(plain, tuple(Real if each is float else each for each in known))
    is_model = type(value).__name__ in [getattr(each, "__forward_arg__", "") for each in kinds]
    if is_model or (is_known and not isinstance(plain, bool)):
        return plain
    words = "a path" if PathLike in known else " or ".join(map(_WORDS.__getitem__, known))
    raise wrong_type(name, value, words)


def wrong_type(name: str, value: object, expected: str) -> Refusal:
    return Refusal(f"{name} is {reprlib.repr(value)} ({type(value).__name__}); give {expected}.")


def keywords(function: Function) -> Function:
    """For a function of `**options: Unpack[Group]`: check them, and show each to `help`.

    Its docstring's line `options: ...` is replaced by theirs. A parameter of its own comes first.
    """
    *own, rest = inspect.signature(function).parameters.values()
    taken = {each.name for each in own}
    names = [name for name in get_args(rest.annotation)[0].__annotations__ if name not in taken]
    added = [
        rest.replace(name=n, kind=rest.KEYWORD_ONLY, default=None, annotation=DECLARED[n].type)
        for n in names
    ]

    @wraps(function)
    def checking(*arguments: Any, **given: Any) -> Any:
        for name in given.keys() - {*names, *taken}:
            raise TypeError(f"{function.__qualname__}() got an unexpected keyword {name!r}")
        options = checked_options({name: given.pop(name, None) for name in names})
        return function(*arguments, **given, **options)

    lines = [f"{n}: {DECLARED[n].help}{' Or several.' * DECLARED[n].is_repeatable}" for n in names]
    text = inspect.getdoc(function) or ""
    checking.__doc__ = text.replace("options: ...", "\n    ".join(lines))
    vars(checking)["__signature__"] = inspect.signature(function).replace(parameters=own + added)
    return checking  # type: ignore[return-value]


def among(options: Mapping[str, Any], *groups: type) -> Any:
    """Those of the options that belong to these groups."""
    return {n: v for n, v in options.items() if any(n in each.__annotations__ for each in groups)}


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + name.replace("_", "-")


def several(given: Any) -> list[Any]:
    """A repeatable argument as a list, whether none, one or many were given."""
    if given is None:
        return []
    is_one = isinstance(given, str | PathLike) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def as_pairs(given: Pairs, flag: str) -> dict[str, Any]:
    """A mapping, from one or from KEY=VALUE texts. A value that reads as JSON is taken as that."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs: dict[str, Any] = {}
    for text in several(given):
        key, equals, value = (part.strip() for part in str(text).partition("="))
        if not (key and equals):
            raise Refusal(f"{flag} is {text!r}; write it as NAME=VALUE.")
        if key in pairs:
            raise Refusal(f"{flag} gives {key} twice. Give it once.")
        try:
            pairs[key] = json.loads(value, parse_constant=str)
        except ValueError:
            pairs[key] = value
    return pairs


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` of a caller who shows none."""
