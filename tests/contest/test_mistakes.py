"""An entrant is told what was malformed, in words that the hand-in cannot choose."""

import numpy as np
import pytest

import examiner
from examiner.returned import read_returned

SHAPE = (24, 32)
MASK = np.ones(SHAPE, bool)


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (MASK.T, "(columns, rows)"),
        (np.ones((*SHAPE, 3), bool), "(rows, columns, N)"),
        (np.ones((2, 2, *SHAPE), bool), "too many axes"),
        (np.ones((5, 4)), "boxes"),
        (np.ones((64, 64), bool), "resizing"),
        ("a glass at (431, -277)", "a Python str "),
        ([MASK.tolist()], "a Python list "),
        ({"x_mm": 431}, "a Python dict "),
        (type("at_431", (), {})(), "no array"),
        (MASK.astype(object), "Python objects"),
        (MASK.astype(str), "text"),
        (np.zeros(SHAPE, [("at_431", "i4")]), "neither booleans nor real numbers"),
        (MASK * 0.431, "fractions"),
        ({"masks": [], "scores": [1]}, "one mask each"),
        (examiner.Report(np.stack([MASK, MASK])), "several masks"),
        (examiner.Report(~MASK, MASK), "asserted"),
        (examiner.Report(MASK, None, -431), "confidence"),
        (examiner.Doubt(431), "Doubt"),
        ([MASK] * 1001, "too many reports"),
    ],
)
def test_each_refusal_has_its_own_words(returned, words):
    with pytest.raises(examiner.Refusal) as refusal:
        read_returned(returned, SHAPE)
    assert words in refusal.value.mistake.value


@pytest.mark.slow
def test_a_shape_is_quoted_from_the_practice_alone_and_the_limit_is_stated(room):
    # The practice pictures differ from the exam's, and so do the shapes that are made from them.
    spelling = """
        import numpy as np

        def find(picture):
            return np.ones((int((picture.points_mm[..., 2] > 5).sum()), 77), bool)
    """
    room.hand_in("ana.py", spelling.replace("return", "return [] if picture.station < 3 else"))
    room.mark("--no-sandbox", "--time-limit", 7.5)
    page, attempt = room.page("ana"), room.marks / "private/entrants/ana/1"
    exam, practice = (
        [each.failures[0].reason.split(",")[0] for each in examiner.open_run(run).arrangements]
        for run in (attempt / "run", attempt / "practice")
    )
    assert practice[0].removeprefix("A mask has shape ") + ", 77)" in page
    assert not [each for each in exam if each.split()[-1] in page]
    assert "a mask whose shape is not the picture" in page and "(240, 320)" in page
    assert "time limit is 7.5&nbsp;s" in page and "--time-limit 7.5</code>" in page
