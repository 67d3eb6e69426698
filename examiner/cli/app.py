"""The `examine` program: its commands, and what becomes of a refusal."""

import os
import warnings
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from typing import Annotated, Any

from typer import Exit, Option, Typer

import examiner
from examiner.cli import console
from examiner.cli.cell import cell
from examiner.cli.check_renderer import check_renderer
from examiner.cli.compare import compare
from examiner.cli.contest import contest
from examiner.cli.export import export
from examiner.cli.import_ import import_
from examiner.cli.locate import locate
from examiner.cli.marking import grade, rescore, run
from examiner.cli.show import report, show
from examiner.cli.shrink import shrink
from examiner.cli.solutions import solutions, train
from examiner.errors import Notice, Refusal

app = Typer(
    name="examine",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        console.write(f"glass-examiner {examiner.__version__}\n")
        raise Exit


Version = Annotated[
    bool, Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
]


@app.callback()
def _examine(version: Version = False) -> None:
    """Set and mark an exam for methods that find drinking glasses in pictures.

    Start with: examine run --solution trained
    """


def _plainly(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input, a full disk and Ctrl-C each end in a message, not a traceback."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            if command in (run, grade, rescore, export, contest) and not arguments.get(
                "in_process"
            ):
                _keep_to_one_thread()
            with warnings.catch_warnings(action="always", category=Notice):
                warnings.showwarning = partial(_show_warning, warnings.showwarning)
                command(**arguments)
        except (Refusal, OSError, KeyboardInterrupt) as error:
            console.note("\n".join([_message(error), *getattr(error, "__notes__", ())]), "red")
            stopped = isinstance(error, KeyboardInterrupt)
            raise Exit(console.INTERRUPTED if stopped else console.REFUSED) from None

    return guarded


def _keep_to_one_thread() -> None:
    """This process is one of the workers. NumPy reads the setting once; no solution inherits it."""
    if (name := "OPENBLAS_NUM_THREADS") not in os.environ:
        os.environ[name] = "1"
        import_module("numpy")
        del os.environ[name]


def _show_warning(usual: Callable[..., None], message: Any, *details: Any, **more: Any) -> None:
    if isinstance(message, Notice):
        console.note(str(message), "yellow")
    else:
        usual(message, *details, **more)


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Stopped."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


for _command in (
    *(run, show, report, compare, rescore, shrink),
    *(export, import_, locate, grade, contest, train, solutions, cell, check_renderer),
):
    app.command(_command.__name__.strip("_").replace("_", "-"))(_plainly(_command))
