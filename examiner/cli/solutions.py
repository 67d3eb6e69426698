"""examine solutions, which lists them without importing any, and examine train, which fits one."""

import json as json_module
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from examiner.cli import console, options
from examiner.condition_files import conditions_in_words
from examiner.errors import Refusal
from examiner.options import DrawOptions, as_pairs

_CONDITIONS = f"{conditions_in_words(training=True)}. Repeatable."
_EXTENT = "What the labels cover; default visible."
_OUT = "Where the weights go; default: NAME-weights, beside a file or else here."


def solutions(json: options.Json = False) -> None:
    """List the solutions and what each needs."""
    from examiner.display.text import literal, table
    from examiner.plugins.catalogue import FLOOR, Declarations, find_module, registered
    from examiner.plugins.solution import resolve

    found = {name: Declarations(find_module(own[0].module)) for name, own in registered().items()}
    found[FLOOR] = Declarations(None)
    found[FLOOR].summary = "The examiner's own perfect masks."
    made, listed = table("solution", "method", "needs", left=3), []
    made.columns[0].no_wrap = True
    for name in sorted(found, key=lambda name: (bool(found[name].texts("NEEDS")), name)):
        own = found[name]
        needs, extra, steps = own.texts("NEEDS") or [], own.texts("EXTRA"), own.missing()
        steps = [f'pip install ".[{extra[0]}]"'] if steps and extra else steps
        if "TRAINING_COUNT" in own.values and resolve(name, {}, elsewhere=True).weights() is None:
            steps.append(f"examine train --solution {name}")
        listed.append({"name": name, "summary": own.summary, "needs": needs, "to_do": steps})
        wanted = f"extra {extra[0]}" if extra else ", ".join(needs) or "nothing"
        state = "; ".join(steps) or wanted + " (ready)" * bool(needs)
        made.add_row(literal(name, "bold"), literal(own.summary), literal(state))
    if json:
        console.write(json_module.dumps(listed, indent=1) + "\n")
    else:
        console.show(made)


@options.with_options("option", DrawOptions, "layout")
def train(
    solution: Annotated[str, Option(metavar="S", help="A name, mine.py or package.module.")],
    extent: Annotated[str | None, Option(metavar="visible|whole", help=_EXTENT)] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help=_OUT)] = None,
    condition: Annotated[
        list[str] | None, Option(metavar="C", help=_CONDITIONS, rich_help_panel=options.EXAM)
    ] = None,
    exam: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="A labelled folder to learn from.", rich_help_panel=options.EXAM
        ),
    ] = None,
    **given: Any,
) -> None:
    """Fit a solution on training arrangements: numbers under 10000, of all families.

    If it is broken off, the same command resumes it.
    """
    from examiner.exam.training import DEFAULT_COUNT, check_extent, training_exams
    from examiner.plugins.solution import resolve
    from examiner.plugins.train import train_solution

    chosen = resolve(solution, as_pairs(given.pop("option"), "--option"))
    declares, as_option = chosen.declares, chosen.options.get("extent")
    if extent and as_option and extent != as_option:
        raise Refusal(f"--extent is {extent} but --option extent is {as_option}. Give just one.")
    if not (condition or exam or given["cell"] or given["severity"] is not None):
        condition = declares.texts("TRAINING_CONDITIONS")
    exams = training_exams(
        given | {"condition": condition or None, "exam": exam},
        declares.values.get("TRAINING_COUNT", DEFAULT_COUNT),
        declares.texts("TRAINING_FAMILIES") or (),
        declares.values.get("TRAINING_PHOTOGRAPHS"),
    )
    labels = check_extent(extent or as_option or "visible", exams)
    folder = out or chosen.trained_folder(labels)
    with console.progress_bar() as progress:
        takes_extent = train_solution(chosen, exams, labels, folder, progress)
    command = ["examine", "run", "--solution", solution, "--option", f"weights={folder.absolute()}"]
    command += ["--option", "extent=whole"] * (labels == "whole" and takes_extent)
    command += ["--cell", str(given["cell"])] * bool(given["cell"])
    console.note(f"The weights are in {folder}. To use them: {shlex.join(command)}")
