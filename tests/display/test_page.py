import html
import re

import pytest

from examiner.display import page


@pytest.fixture(scope="module")
def report(lossy):
    return page.report_page(lossy)


def cards(report):
    return re.findall(r'<details class="card" id="(.*?)"', report)


def verdict(report):
    return report.partition('<section id="arrangements">')[0]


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
        "Split": lambda summary: str(summary.counts.split),
        "Coverage %": lambda summary: f"{100 * summary.coverage.median:.1f}",
        "Paired floor mm": lambda summary: f"{summary.floor_place_mm.median:.1f}",
    }.items():
        row = report.partition(f'<th scope="row">{label}</th>')[2].partition("</tr>")[0]
        assert re.findall(r">(.*?)</td>", row) == [shown(each) for pair in pairs for each in pair]


def test_a_solutions_words_stay_text(report, markup):
    assert '<b id="mine">' not in report and "\u202e" not in report
    for before in ("<h1>", "Doubts: ", "failed:</b> ValueError: ", "\nValueError: "):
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
    assert f"Only the worst {drawn} of 6 arrangements" in cut
    assert verdict(cut) == verdict(report)
