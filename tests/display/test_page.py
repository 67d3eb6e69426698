import html
import re
from pathlib import Path

import pytest

import examiner
from examiner.display import page
from examiner.display.text import literal, printable
from examiner.runs.saved import SavedRun


@pytest.fixture(scope="module")
def report(lossy):
    return page.report_page(lossy)


def cards(report):
    return re.findall(r'<details class="card" id="(.*?)"', report)


def verdict(report):
    """Less its links, which lead only to cards that are drawn."""
    return re.sub("</?a\\b.*?>", "", report.partition('<section id="arrangements">')[0])


def test_every_arrangement_has_a_card_worst_first(lossy, report):
    scores = {f"{m.family}-{m.number}": m.earnings / m.stake for m in lossy.marks()}
    assert cards(report) == sorted(scores, key=scores.get) != list(scores)
    assert "Only the worst" not in report


def test_the_tables_figures_are_the_scorecards_beside_the_floors(lossy, report):
    family = lossy.overview.families["ordinary"]
    pairs = [(family, family.floor)]
    pairs += [(summary, family.floor.by_kind[kind]) for kind, summary in family.by_kind.items()]
    for label, shown in {
        "Score": lambda summary: f"{100 * summary.score:.1f}",
        "Placed %": lambda summary: f"{100 * summary.placed:.1f}",
        "Split": lambda summary: str(summary.counts.split),
        "Coverage %": lambda summary: f"{100 * summary.coverage.median:.1f}",
        "Paired floor mm": lambda summary: f"{summary.floor_place_mm.median:.1f}",
    }.items():
        row = report.partition(f'<th scope="row">{label}</th>')[2].partition("</tr>")[0]
        assert re.findall(r">(.*?)</td>", row) == [shown(each) for pair in pairs for each in pair]


def test_a_solutions_words_stay_text(report, markup):
    assert '<b id="mine">' not in report and "\u202e" not in report
    for before in ("<h1><bdi>", ";\\s*<bdi>", "failed:</b> <bdi>ValueError: ", "\nValueError: "):
        assert html.unescape(re.search(f"{before}([^<]*)", report)[1]).count(markup) == 1
    assert "Traceback (most recent call last)" in report


@pytest.mark.parametrize(
    ("limit", "to", "drawn"), [("MOST_CARDS", 2, 2), ("MOST_CARD_BYTES", 9, 1)]
)
def test_a_long_run_keeps_its_figures_and_says_what_is_drawn(
    lossy, report, monkeypatch, limit, to, drawn
):
    monkeypatch.setattr(page, limit, to)
    cut = page.report_page(lossy)
    assert cards(cut) == cards(report)[:drawn]
    assert f"Only the worst {drawn} of 8 arrangements" in cut
    assert verdict(cut) == verdict(report)


def test_the_losses_and_the_score_add_up_to_100(lossy, report):
    wholes = lossy.overview, *lossy.overview.families.values()
    for family, box in zip(wholes, report.split('<table class="losses">')[1:], strict=True):
        lost = re.findall(r"<td>([\d.]+)</td>", box.partition("</table>")[0])
        assert 100 * family.score + sum(map(float, lost)) == pytest.approx(100, abs=0.3)
    assert "Glasses merged into one mask" in report and "A picture took" in report
    assert "misread" not in report.lower() and 'class="given"' not in report  # the depth is exact


def test_outlined_comes_before_found(lossy, report):
    counts = lossy.overview.families["ordinary"].counts
    said = f"Outlined <b>{counts.outlined}</b> of {counts.put_out} glasses.<br>{counts.found}&nbsp;"
    assert said in report and report.index(">Outlined<") < report.index(">Found<")
    assert "under older rules" not in report and "Were the missed glasses hard to see?" in report


def test_a_run_of_format_1_shows_nothing_of_the_marks_that_it_lacks():
    report = page.report_page(SavedRun(Path(__file__).parents[1] / "samples/run-1"))
    words = re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", report, flags=re.DOTALL).lower()
    assert len(cards(report)) == 2
    lacking = ("stray", "placed", "right", "without a place", "too far", "height", "picture took")
    assert "points lost, and why" not in words  # `examine report` works them out first
    assert "under older rules" in words and "outlined" not in words
    assert [each for each in lacking if each in words] == []


def test_a_condition_shows_its_depth_its_objects_and_its_own_marks(tmp_path):
    def raised(picture):
        return [picture.points_mm[..., 2] > 8]

    exam = {"condition": "cluttered", "family": "ordinary", "count": 1, "workers": 1}
    examiner.run(raised, out=tmp_path / "run", **exam)
    run = SavedRun(tmp_path / "run")
    report = page.report_page(run)
    assert "cluttered" in report.partition("</header>")[0] and "Height error mm" in report
    assert report.count("data:image/jpeg") == 3
    assert report.count('class="thing"') == len(next(run.labels()).recipe["others"]) > 0


@pytest.mark.extras
def test_fewer_cards_are_drawn_where_each_must_be_traced(tmp_path, monkeypatch):
    cell = tmp_path / "small.toml"
    cell.write_text("[camera]\nwidth = 64\nheight = 48\n")
    exam = {"condition": "clear", "cell": cell, "family": "ordinary", "count": 2, "workers": 1}
    examiner.run("floor", out=tmp_path / "run", **exam)
    monkeypatch.setattr(page, "MOST_TRACED_CARDS", 1)
    report = page.report_page(SavedRun(tmp_path / "run"))
    assert "worst 1 of 2 arrangements are drawn, as each must be traced again" in report
    assert report.count("data:image/jpeg") == 6  # colour and depth, at three stations


def test_writing_is_kept_and_codes_that_steer_are_spelled_out():
    persian, hebrew = (
        "\u0646\u0645\u06cc\u200c\u062f\u0627\u0646\u0645",
        "\u05d0\u05d5\u05e8\u200f!",
    )
    assert printable(persian + hebrew) == persian + hebrew
    assert literal(hebrew).plain == hebrew + "\u200e" and literal("light").plain == "light"
    assert printable("\u202e\u2067\u2069\u2029\x1b") == r"\u202e\u2067\u2069\u2029\x1b"
