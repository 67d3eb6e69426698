"""The report in headless Chromium, which must be on PATH, as must poppler's pdftotext."""

import io
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor

from examiner.display import page as pages
from examiner.display.card import FAULTS
from examiner.display.paint import COLOURS
from examiner.scoring.causes import CAUSES
from support.browsers import chromium
from support.program import examine

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def browser(lossy):
    examine("report", lossy.folder)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, lossy):
    """Whatever a test does with it, it must log nothing and ask for nothing but its own file."""
    page, logged, asked = browser.new_page(offline=True), [], []
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", lambda error: logged.append(error.message))
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address := (lossy.folder / "report.html").as_uri())
    yield page
    page.close()
    assert logged == []
    assert {url for url in asked if not url.startswith("data:")} == {address}


def shown(page):
    return {card.get_attribute("id") for card in page.locator(".card:visible").all()}


def those(run, wanted):
    return {f"{marks.family}-{marks.number}" for marks in run.marks() if wanted(marks)}


def test_each_filter_leaves_the_arrangements_with_its_fault(page, lossy):
    everything = shown(page)
    for fault in FAULTS:
        page.check(f"[name=fault][value={fault}]")
        expected = those(lossy, lambda marks, fault=fault: getattr(marks.counts, fault))
        assert set() < shown(page) == expected < everything
        assert page.inner_text("#shown") == f"{len(expected)} of 8 shown"


def test_filters_combine_and_a_link_to_a_card_clears_them(page, lossy):
    page.select_option("[name=kind]", "tapered")
    assert shown(page) == {"ordinary-10001", "crowded-10001"}
    page.select_option("[name=family]", "crowded")
    assert shown(page) == {"crowded-10001"}
    page.check("[name=fault][value=failures]")
    assert shown(page) == set()
    page.evaluate("location.hash = 'ordinary-10002'")
    page.wait_for_selector("#ordinary-10002[open] .glasses")
    assert len(shown(page)) == 8


def focus(page):
    page.wait_for_function("document.activeElement.tagName === 'SUMMARY'", timeout=10_000)
    return page.evaluate("document.activeElement.parentNode.id")


def test_each_cause_leads_to_the_cards_that_have_it(page, lossy):
    assert len(lossy.overview.causes) > 4
    for cause in lossy.overview.causes:
        page.locator("header").get_by_role("link", name=CAUSES[cause]).click()
        assert shown(page) == those(lossy, lambda m, cause=cause: m.losses.by_cause.get(cause))
        assert focus(page) == page.locator(".card[open]:visible").first.get_attribute("id")


def test_a_link_to_a_card_takes_the_focus_there(page):
    page.goto(page.url + "#ordinary-10003")
    assert focus(page) == "ordinary-10003"
    page.reload()
    assert focus(page) == "ordinary-10003"


def test_a_picture_is_enlarged_by_mouse_or_keyboard(page):
    picture = page.locator(".card[open] .picture img").first
    small = picture.bounding_box()["width"]
    for enlarge, close in ((picture.click, "Escape"), (lambda: page.keyboard.press(" "), " ")):
        enlarge()
        assert picture.bounding_box()["width"] > 3 * small
        page.keyboard.press(close)
        assert picture.bounding_box()["width"] == small


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_every_picture_shows_and_nothing_sticks_out(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.click("#open-all")
    assert page.locator(".picture img:visible").count() == 24
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_solutions_words_stay_text(page, markup):
    page.check("[name=fault][value=failures]")
    assert markup in page.inner_text("h1") and markup in page.inner_text(".failure pre")
    assert page.locator("#mine").count() == 0


def in_view(page, name):
    page.wait_for_function(
        """name => {
            const element = document.getElementById(name), box = element.getBoundingClientRect();
            return box.height > 0 && element.open !== false
                && box.top > -2 && box.top < innerHeight - 40;
        }""",
        arg=name,
        timeout=10_000,
    )


def fragment(page):
    return page.evaluate("location.hash")


def test_a_link_keeps_its_card_in_view_through_filters_and_reloads(page):
    link = page.url + "#ordinary-10003"
    page.goto(link)
    in_view(page, "ordinary-10003")
    page.select_option("[name=family]", "ordinary")
    assert fragment(page) == "#ordinary-10003?family=ordinary"
    page.evaluate("scrollTo(0, 0)")
    page.reload()
    in_view(page, "ordinary-10003")
    assert len(shown(page)) == 4
    page.select_option("[name=family]", "crowded")  # this hides it
    page.goto(link)
    in_view(page, "ordinary-10003")
    page.goto(link + "?family=crowded&fault=nonsense")
    in_view(page, "ordinary-10003")


def test_the_address_follows_the_open_card_and_the_filters(page):
    page.check("[name=fault][value=merged]")
    last = page.locator(".card:visible").last
    last.locator("summary").click()
    name, before = last.get_attribute("id"), shown(page)
    assert fragment(page) == f"#{name}?fault=merged"
    page.reload()
    in_view(page, name)
    assert shown(page) == before and page.is_checked("[name=fault][value=merged]")
    last.locator("summary").click()
    assert fragment(page) == "#arrangements?fault=merged"


def test_a_link_to_a_card_that_is_not_drawn_gives_a_command_that_draws_it(
    browser, lossy, monkeypatch, tmp_path
):
    monkeypatch.setattr(pages, "MOST_CARDS", 1)
    monkeypatch.chdir(tmp_path)
    (short := tmp_path / "short.html").write_text(pages.report_page(lossy), encoding="utf-8")
    page = browser.new_page(offline=True)
    page.goto(short.as_uri() + "#crowded-10003")
    in_view(page, "absent")
    command = page.inner_text("#absent code")
    assert "crowded 10003" in examine(*command.split()[1:]).stdout
    page.goto(short.as_uri() + "#crowded-10004")
    page.wait_for_selector("#absent:has-text('This run has no crowded 10004.')")
    page.close()


def test_the_printed_page_holds_everything(page, tmp_path):
    page.emulate_media(color_scheme="dark")
    page.check("[name=fault][value=failures]")
    page.pdf(path=(pdf := tmp_path / "report.pdf"), format="A4")
    printed = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)
    heads = [line.split() for line in printed.splitlines() if "all kinds" in line]
    assert heads == [["all", "kinds", "straight", "tapered", "stemmed", "short_stemmed"]] * 2
    tables = printed.partition("Arrangements, worst first")[0]
    scores = [line.split() for line in tables.splitlines() if line.strip().startswith("Score  ")]
    assert [len(each) for each in scores] == [11, 11]
    traceback = " ".join(printed.partition("Traceback")[2].split())
    assert "wide " * 100 + "the end" in traceback

    # No glass is lost or merged on an empty page, so only the legend can bring these colours.
    page.evaluate(
        "document.querySelectorAll('.box, .panels, .glasses, .tag').forEach(e => e.remove())"
    )
    page.evaluate("document.querySelectorAll('#words, .failure').forEach(e => e.remove())")
    page.pdf(path=pdf, format="A4")
    sheet = subprocess.check_output(["pdftoppm", "-png", "-r", "60", "-f", "2", "-singlefile", pdf])
    pixels = np.asarray(Image.open(io.BytesIO(sheet)).convert("RGB")).astype(int)
    for colour in COLOURS.values():
        assert (abs(pixels - ImageColor.getrgb(colour)).max(2) < 3).any(), colour
    assert np.median(pixels) == 255


def test_dark_mode_is_followed(page):
    def lightness():
        return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L"))

    assert np.median(lightness()) > 230
    page.emulate_media(color_scheme="dark")
    dark = lightness()
    assert np.median(dark) < 50 and dark.max() > 220


def test_each_count_stands_after_its_own_reason_whichever_way_that_runs(page, leftwards):
    parts = page.locator(".card[open] .doubts > *").all()
    said = [part.inner_text() for part in parts]
    assert said[said.index(leftwards[0]) + 1] == "(6)" and leftwards[1] in said
    lefts = [part.bounding_box()["x"] for part in parts]
    assert lefts == sorted(lefts)
