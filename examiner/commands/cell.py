"""examine cell: print the default cell."""

from examiner.commands import console


def cell() -> None:
    """Print the default cell as a commented TOML file, to edit and give to --cell."""
    from examiner.world.cell import default_cell_text

    console.write(default_cell_text())
