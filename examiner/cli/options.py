"""The command line's side of the options that examiner/options.py declares."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from examiner.options import DECLARED, Function, Pairs, flag

EXAM = DECLARED["family"].heading
MARKING = DECLARED["contract"].heading
RUNNING = DECLARED["sandbox"].heading
OUTPUT = "Output"
_PANELS = [None, *dict.fromkeys(option.heading for option in DECLARED.values()), OUTPUT]


def with_options(*chosen: type | str) -> Callable[[Function], Function]:
    """Give a command these options, by group or by name. It takes them as `**options`.

    One that is not given is None. A parameter of the command's own hides an option of its name.
    """

    def add(command: Function) -> Function:
        *own, _ = inspect.signature(command).parameters.values()
        names = [n for each in chosen for n in getattr(each, "__annotations__", [each])]
        parameters = {name: _parameter(name) for name in names}
        parameters |= {each.name: each.replace(kind=each.KEYWORD_ONLY) for each in own}
        listed = sorted(parameters.values(), key=_place)
        vars(command)["__signature__"] = inspect.Signature(listed)
        command.__annotations__ = {each.name: each.annotation for each in listed}
        return command

    return add


def _parameter(name: str) -> inspect.Parameter:
    option = DECLARED[name]
    kind: Any = str if option.type == Pairs else option.kinds[0]
    usage = Option(
        flag(name) + f"/{flag(f'no_{name}')}" * (option.type == bool | None),
        metavar=option.metavar or None,
        help=option.help + " Repeatable." * option.is_repeatable,
        rich_help_panel=option.heading,
    )
    annotation = Annotated[(list[kind] if option.is_repeatable else kind) | None, usage]  # type: ignore[valid-type]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=annotation)


def _place(parameter: inspect.Parameter) -> int:
    return _PANELS.index(get_args(parameter.annotation)[1].rich_help_panel)


Run = Annotated[Path, Argument(metavar="RUN", help="A saved run's folder.", show_default=False)]
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Saved runs.", show_default=False)]
Exam = Annotated[Path, Option(metavar="DIR", help="An exported, imported or labelled BOP folder.")]

Require = Annotated[
    list[str] | None,
    Option(
        metavar='"score>=0.95"',
        help="Exit 3 unless this holds: a figure of compare --by, or a count. Repeatable.",
        rich_help_panel=MARKING,
    ),
]

Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The run's folder; default: new in runs/.", rich_help_panel=OUTPUT),
]
Json = Annotated[bool, Option("--json", help="Print JSON, and only that.", rich_help_panel=OUTPUT)]
Csv = Annotated[bool, Option("--csv", help="Print CSV, and only that.", rich_help_panel=OUTPUT)]
