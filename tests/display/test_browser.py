"""The report in headless Chromium, which must be on PATH."""

import shutil

import pytest

from examiner.display.card import FAULTS
from support.program import examine

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def browser(lossy):
    from playwright.sync_api import sync_playwright

    examine("report", lossy.folder)
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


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
        assert page.inner_text("#shown") == f"{len(expected)} of 6 shown"


def test_filters_combine_and_a_link_to_a_card_clears_them(page, lossy):
    page.select_option("[name=kind]", "tapered")
    assert shown(page) == {"ordinary-10001", "crowded-10001"}
    page.select_option("[name=family]", "crowded")
    assert shown(page) == {"crowded-10001"}
    page.check("[name=fault][value=failures]")
    assert shown(page) == set()
    page.evaluate("location.hash = 'ordinary-10002'")
    page.wait_for_selector("#ordinary-10002[open] .glasses")
    assert len(shown(page)) == 6


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_every_picture_shows_and_nothing_sticks_out(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.click("#open-all")
    assert page.locator(".picture img:visible").count() == 18
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_solutions_words_stay_text(page, markup):
    page.check("[name=fault][value=failures]")
    assert markup in page.inner_text("h1") and markup in page.inner_text(".failure pre")
    assert page.locator("#mine").count() == 0
