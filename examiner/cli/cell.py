"""examine cell: print the standard cell, or show what a cell's cameras see."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from examiner.cli import console
from examiner.condition_files import conditions_in_words
from examiner.errors import Refusal

File = Annotated[
    Path | None, Argument(metavar="[FILE]", help="A cell file to check, in place of printing one.")
]
Condition = Annotated[
    str | None, Option(metavar="C", help=f"With the values of {conditions_in_words()}.")
]
Figure = Annotated[
    Path | None,
    Option(metavar="FILE", help="Draw each station's view, and where glasses are cut off."),
]


def cell(file: File = None, condition: Condition = None, figure: Figure = None) -> None:
    """Print the default cell as a commented TOML file, to edit and give to --cell.

    Given a FILE or --figure, say how much of the zone its cameras cover.
    """
    from examiner.exam.conditions import cell_text, cell_under

    if file is None and figure is None:
        console.write(cell_text(condition))
        return
    from examiner.display.rig import coverage_table, rig_figure
    from examiner.display.saving import save_figure
    from examiner.exam.coverage import coverage_of, sample_scene

    chosen = cell_under(condition, file)
    if chosen.sensor.is_hand_held:
        raise Refusal(
            "This cell's camera is hand-held, and somewhere else for each arrangement, so it has "
            "no coverage. To see its pictures, use `examine export`."
        )
    coverages = [coverage_of(chosen, kind) for kind in chosen.kinds_in_use]
    if figure is not None:
        save_figure(figure, lambda: rig_figure(chosen, sample_scene(chosen), coverages), dpi=110)
        console.note(f"Saved {figure}.")
    console.show(coverage_table(coverages))
