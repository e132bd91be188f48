"""The report in headless Chromium."""

import pytest
from markupsafe import escape
from playwright.sync_api import expect, sync_playwright

from diagnose.render import to_html
from tests.render import chromium
from tests.render.results import MARKUP, huge, named, raising, result_of, without_labels

pytestmark = pytest.mark.skipif(not chromium.find(), reason="needs chromium on PATH")

RESULTS = {
    "healthy": result_of,
    "faulty": lambda: result_of(raising("scope.between-groups")),
    "chinese": lambda: result_of(raising("sampling.uncorrected-rate"), lang="zh"),
    "no-labels": lambda: result_of(without_labels()),
    "huge": lambda: result_of(huge()),
    "long-names": lambda: named("W" * 300),
}
UNFOLD = "document.querySelectorAll('details').forEach(details => details.open = true)"
COLLISIONS = """[...document.querySelectorAll('.x-ticks')].flatMap(axis => {
    const ticks = [...axis.children], boxes = ticks.map(tick => tick.getBoundingClientRect());
    return ticks.filter((_, i) => i && boxes[i].left < boxes[i - 1].right).map(tick => tick.textContent);
})"""
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll('figure *')]
    .filter(node => node.textContent.trim()).map(node => parseFloat(getComputedStyle(node).fontSize)))"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield chromium.launch(playwright)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test on any request, console message or script error."""
    trouble, pages = [], []

    def open_page(html, width=1280, **options):
        path = tmp_path / "report.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda detail: trouble.append(str(detail)))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


@pytest.mark.parametrize("name", RESULTS)
def test_it_fits_a_phone(visit, name):
    page = visit(to_html(RESULTS[name]()), width=390)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(COLLISIONS) == []
    assert page.evaluate(SMALLEST_TEXT) >= 12


@pytest.mark.parametrize("width", [600, 760, 1000, 1280])
def test_wider_screens_neither_scroll_sideways_nor_crowd_labels(visit, width):
    page = visit(to_html(RESULTS["faulty"]()), width=width)
    page.evaluate(UNFOLD)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(COLLISIONS) == []


@pytest.mark.parametrize("name", ["faulty", "chinese"])
def test_the_first_screen_holds_the_whole_checklist(visit, name):
    page = visit(to_html(RESULTS[name]()))
    expect(page.locator(".checklist")).to_be_in_viewport(ratio=1)


def test_a_gain_is_green_only_when_the_run_passes(visit):
    def is_green(result):
        page = visit(to_html(result))
        colour = page.locator(".better b").first.evaluate("node => getComputedStyle(node).color")
        return colour == page.locator(".checklist .pass .icon").first.evaluate(
            "n => getComputedStyle(n).color"
        )

    assert is_green(result_of())
    assert not is_green(result_of(raising("objective.gain-between-groups")))


@pytest.mark.parametrize("javascript", [True, False])
def test_links_reach_their_evidence(visit, javascript):
    page = visit(to_html(RESULTS["faulty"]()), java_script_enabled=javascript)
    links = page.locator(".verdict a, .tiles a, .checklist a").all()
    assert len(links) > 10
    for link in links[::2]:
        link.focus()
        page.keyboard.press("Enter")
        expect(page.locator(f'[id="{link.get_attribute("href")[1:]}"]')).to_be_in_viewport()


def test_links_stay_inside_a_notebooks_frame(visit):
    page = visit(f'<iframe width="900" height="600" srcdoc="{escape(to_html(result_of()))}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="ECE", exact=True).click()
    expect(frame.locator("#evidence-calibration")).to_be_in_viewport()


def test_markup_in_names_is_text(visit):
    page = visit(to_html(named(MARKUP)))
    page.evaluate(UNFOLD)
    assert MARKUP in page.inner_text("main")
    assert page.locator("img, main script, a[href^=http]").count() == 0


def test_dark_mode_is_for_screens_and_print_unfolds_everything(visit):
    page = visit(to_html(result_of()), color_scheme="dark", java_script_enabled=False)
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")
    assert "Distinct values" not in page.inner_text("main")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert "Distinct values" in page.inner_text("main")
