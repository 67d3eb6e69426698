"""`examine export`: write the exam's pictures for solutions that run elsewhere."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from examiner.cli import console, options
from examiner.errors import Refusal, counted, unknown
from examiner.options import DrawOptions, KeyOptions, checked_options


@options.with_options(DrawOptions, KeyOptions, "workers")
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.", show_default=False)],
    format: Annotated[str, Option(metavar="F", help="coco, yolo or bop.")] = "coco",
    labels: Annotated[
        bool, Option("--labels", help="Add the truth. Without --answer-key, numbers start at 0.")
    ] = False,
    extent: Annotated[
        str | None, Option(metavar="E", help="The labels' extent: visible (the default) or whole.")
    ] = None,
    answer_key: Annotated[
        bool, Option("--answer-key", help="Label the test numbers, or those under a secret.")
    ] = False,
    **chosen: Any,
) -> None:
    """Write the exam's pictures, for solutions that run elsewhere or for training."""
    from examiner.display.text import describe_exam
    from examiner.exam.choose import FIRST_TEST_NUMBER, choose_exam, refuse_test_cases
    from examiner.exam.conditions import refuse_held_out
    from examiner.exam.export import export_exam
    from examiner.exam.training import check_extent
    from examiner.formats.coco.exam_file import STYLES
    from examiner.runs.executor import cores

    style = next((each for each in STYLES if each == format), None)
    if style is None:
        raise unknown("format", format, STYLES)
    if not labels and (extent is not None or answer_key):
        given = "--answer-key" if answer_key else "--extent"
        raise Refusal(f"{given} is about labels. Add --labels, or leave {given} out.")
    label_extent = check_extent("visible" if extent is None else extent) if labels else None
    asked = checked_options(chosen)
    workers, layouts = asked.pop("workers", None), asked.get("layout", ())
    is_numbered = not layouts or asked.keys() & {"family", "count"}
    if labels and not answer_key and is_numbered and "arrangement" not in asked:
        asked.setdefault("first", 0)
    exam = choose_exam(**asked)
    if labels:
        refuse_held_out(exam)
        refuse_test_cases(layouts)
    highest = max(span.numbers[-1] for span in exam.identity.arrangements)
    if labels and not answer_key and (exam.secret or highest >= FIRST_TEST_NUMBER):
        cause = "The exam has a secret" if exam.secret else f"{highest} is a test number"
        raise Refusal(
            f"{cause}, so these labels are an answer key. Add --answer-key if you mean to write "
            f"it; for training, keep under {FIRST_TEST_NUMBER}, with no secret."
        )
    with console.progress_bar() as progress:
        pictures = export_exam(exam, folder, style, label_extent, progress, workers or cores())
    is_own_exam = labels and style == "bop"  # it holds both extents, and is marked by its labels
    labelled = "with labels" if is_own_exam else f"with {label_extent} labels"
    what = labelled if labels else "unlabelled"
    console.note(f"Wrote {counted(pictures, 'picture')}, {what}, to {folder}")
    console.note(f"They show {describe_exam(exam.identity)}.")
    keys = " --secret-file FILE" * bool(exam.secret) + " --layout FILE" * len(layouts)
    again = "" if is_own_exam else keys
    console.note(f"Mark masks for them with: examine grade MASKS --exam {folder}{again}")
