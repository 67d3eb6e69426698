"""examine cell: print the standard cell."""

from typing import Annotated

from typer import Option

from examiner.commands import console


def cell(
    condition: Annotated[
        str | None,
        Option(metavar="C", help="With the values of exact, noisy, cluttered, clear or bar."),
    ] = None,
) -> None:
    """Print the default cell as a commented TOML file, to edit and give to --cell."""
    from examiner.exam.conditions import cell_text

    console.write(cell_text(condition))
