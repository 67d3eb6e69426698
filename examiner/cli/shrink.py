"""examine shrink: keep a failure as a small case."""

from pathlib import Path
from typing import Annotated

from typer import Option

from examiner.cli import console, options

_CAUSE = "What is to go wrong, such as merged; default: what costs most."


def shrink(
    run: options.Run,
    out: Annotated[Path, Option(metavar="FILE", help="The case: a new .json file.")],
    arrangement: Annotated[int | None, Option(metavar="N", help="Default: the worst.")] = None,
    family: Annotated[str | None, Option(metavar="F", help="That arrangement's family.")] = None,
    cause: Annotated[str | None, Option(metavar="C", help=_CAUSE)] = None,
    solution: Annotated[str | None, Option(metavar="S", help="If the run's has moved.")] = None,
) -> None:
    """Keep a failure as a small case, for examine run --layout.

    It runs the solution again, and takes away glasses, objects and faults one at a time, for as
    long as the same thing goes wrong.
    """
    from examiner.api.shrink import shrink
    from examiner.display.text import printable

    with console.progress_bar() as progress:
        shrunk = shrink(
            run,
            out,
            arrangement=arrangement,
            family=family,
            cause=cause,
            solution=solution,
            progress=progress,
        )
    console.write(printable(str(shrunk), lines=True) + "\n")
