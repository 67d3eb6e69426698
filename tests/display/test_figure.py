import matplotlib
import pytest

from examiner.display.figure import save_card
from examiner.errors import Refusal
from examiner.scene import Key


def test_a_solutions_words_are_drawn_as_written_whatever_the_users_style(lossy, markup, tmp_path):
    (failed,) = (marks for marks in lossy.marks() if marks.failures)
    with matplotlib.rc_context({"text.usetex": True}):
        save_card(lossy, Key(failed.family, failed.number), tmp_path / "card.svg")
    drawn = (tmp_path / "card.svg").read_text(encoding="utf-8")  # each text is named in a comment
    assert "Station 2 failed: ValueError" in drawn and "wide wide" in drawn
    assert markup not in drawn and drawn.count(r"$\nosuch$") == 3  # name, reason, doubt


@pytest.mark.parametrize(
    ("number", "name", "message"),
    [(10000, "card.gif", "End its name with .png"), (5, "card.png", "no ordinary 5")],
)
def test_a_card_that_cannot_be_made_is_refused(lossy, tmp_path, number, name, message):
    with pytest.raises(Refusal, match=message):
        save_card(lossy, Key("ordinary", number), tmp_path / name)
