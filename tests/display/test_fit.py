"""Nothing is cut off: every page, on a phone, on a desk and on paper, in both browsers."""

import re
import subprocess
from collections import Counter
from urllib.parse import unquote

import pytest

from support.browsers import Chromium, chromium, firefox
from support.program import ABOVE_TABLE, examine, write

pytestmark = pytest.mark.extras

LONG = "Maximiliane_Oberhuber-Featherstonehaugh_second_attempt"
SOMETIMES_TURNED = """
    def find(picture):
        mask = picture.points_mm[..., 2] > 5
        return [mask.T if picture.station == 3 else mask]
"""
PAGES = {
    "table": "table/table.html",
    "report": "table/clear/rules/report.html",
    "feedback": f"marks/feedback/{LONG}.html",
    "leaderboard": "marks/leaderboard.html",
}
CUT_OFF = """[...document.querySelectorAll("body, body *")].filter((each) => {
    if (!each.checkVisibility() || each.matches("svg *, option")) return false;
    const box = each.getBoundingClientRect(), frame = each.parentNode.closest(".box, .card, html");
    const { left, right } = frame.getBoundingClientRect();
    const isText = each.matches("td, th, p, h1, h2, h3, li, dd, figcaption, body");
    return box.width && (box.left < left - 1 || box.right > right + 1
        || (isText && each.scrollWidth > each.clientWidth + 1));
}).map((each) => each.outerHTML.slice(0, 100))"""
OPEN_ALL = "document.querySelectorAll('details').forEach((each) => (each.open = true))"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("pages")
    write(home / f"class/{LONG}.py", SOMETIMES_TURNED)
    write(home / "class/bo.py", ABOVE_TABLE)
    write(home / "small.toml", "[camera]\nwidth = 128\nheight = 96\n")
    small = "--cell=small.toml", "--family=ordinary", "--count=2", "--workers=1"
    columns = [f"--condition={name}" for name in ("exact", "noisy", "cluttered", "clear")]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        both = "--solution=rules", f"--solution=class/{LONG}.py", "--in-process", "--no-coco"
        examine("run", *both, *small, *columns, "--severity=0.5,1,2", "--out=table", status=1)
        examine("export", "exam", *small)
        marking = "--exam=exam", "--out=marks", "--no-sandbox", "--workers=1", "--time-limit=45"
        examine("contest", "class", *marking, status=1)
    return home


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if request.param == "firefox":
        with firefox(tmp_path_factory.mktemp("profile")) as launched:
            yield launched
    else:
        with chromium() as launched:
            yield Chromium(launched.new_page(offline=True))


def figures_in(text):
    return Counter(re.findall(r"(?<![×\d.])\d+\.\d(?!\d|\.\d)", text))


@pytest.mark.parametrize("page", PAGES)
def test_nothing_is_cut_off(browser, home, page, tmp_path):
    shown = {}
    for width in (390, 1280):
        browser.open((home / PAGES[page]).as_uri(), width)
        browser.evaluate(OPEN_ALL)
        assert (browser.evaluate("innerWidth"), browser.evaluate(CUT_OFF)) == (width, [])
        assert browser.evaluate("[...document.images].every((image) => image.naturalWidth)")
        shown[width] = figures_in(browser.evaluate("document.body.innerText"))
    assert shown[1280] and not shown[1280] - shown[390]

    (pdf := tmp_path / "page.pdf").write_bytes(browser.pdf())
    printed = subprocess.check_output(["pdftotext", "-bbox", pdf, "-"], text=True)
    words = re.findall(r'xMax="(.*?)" yMax=".*?">(.*?)</word>', printed)
    assert max(float(right) for right, _ in words) < 595 - 20  # points, of A4's width
    assert not shown[1280] - figures_in(" ".join(word for _, word in words))


def test_a_phone_gives_names_and_plots_room(browser, home):
    browser.open((home / PAGES["leaderboard"]).as_uri(), 390)
    assert browser.evaluate("document.querySelector('tbody .name').clientWidth") > 250
    browser.open((home / PAGES["table"]).as_uri(), 390)
    plots = "[...document.querySelectorAll('.plots img')].map((i) => i.width / i.naturalWidth)"
    assert min(browser.evaluate(plots)) > 0.9


def test_printing_keeps_each_table_of_the_feedback_on_one_sheet(browser, home, tmp_path):
    browser.open((home / PAGES["feedback"]).as_uri(), 1280)
    (pdf := tmp_path / "page.pdf").write_bytes(browser.pdf())
    sheets = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True).split("\f")
    rows = [re.findall(r"\bGlass (\d)\b", sheet) for sheet in sheets]
    assert sum(each.count("1") for each in rows) == 3
    assert all(each[0] == "1" for each in rows if each)


def test_each_cell_of_the_table_leads_to_its_runs_report(home):
    page = (home / PAGES["table"]).read_text(encoding="utf-8")
    scores = page.partition("<tbody>")[2].partition("</tbody>")[0]
    links = re.findall(r'data-title="[^"]*"><a href="(.*?)">(.*?)</a>', scores)
    assert len({link for link, _ in links}) == 2 * 8
    for link, score in links:
        report = (home / "table" / unquote(link)).read_text(encoding="utf-8")
        assert f'id="overall"><b>{score}</b>' in report
    assert page.count("data:image/jpeg") == 8 + 1  # each column's depth, and clear's colour
