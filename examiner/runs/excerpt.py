"""One arrangement of a saved run, as a scorecard of its own."""

from examiner.errors import Refusal, unknown
from examiner.identity import identify
from examiner.marking.summary import family_marks
from examiner.runs.saved import SavedRun
from examiner.scene import Key
from examiner.scorecard import Scorecard


def key_in(run: SavedRun, number: int, family: str | None) -> Key:
    """Without a family: ordinary, or else the first that has the number."""
    exam = run.settings.exam
    if family is not None and family not in run.overview.families:
        raise unknown("family", family, run.overview.families)
    keys = [key for key in exam.keys() if key.number == number and family in (None, key.family)]
    if not keys:
        held = (f"{s.family} {s.first} to {s.first + s.count - 1}" for s in exam.arrangements[:6])
        raise Refusal(f"The run has no arrangement {number}. It holds {', '.join(held)}.")
    return min(keys, key=lambda key: key.family != "ordinary")


def scorecard_of_one(run: SavedRun, key: Key) -> Scorecard:
    """COCO's figures are left out: they are worked out over a whole family."""
    marks, floor = (
        next(marks for marks in lines if (marks.family, marks.number) == key)
        for lines in (run.marks(), run.floor_marks())
    )
    exam = run.settings.exam
    changes = {
        "exam": identify(exam.cell, [key], exam.secret, exam.content, exam.condition),
        "families": family_marks([marks], [floor], {}),
    }
    return Scorecard(**vars(run.overview) | changes, arrangements=(marks,))
