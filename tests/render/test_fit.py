"""Nothing is cut off on a phone or a laptop, in either language or browser."""

import re
from itertools import product

import pytest
from playwright.sync_api import sync_playwright

import diagnose
from diagnose.render import to_html
from tests.render import chromium, firefox
from tests.render.results import huge, named, raising, result_of, without_labels
from tests.shapes.runs import scored

RUNS = {"a-recipe-with-a-long-name": scored(), "another": scored(noise=1)}
WIDTHS = (390, 1280)
# Unfolds everything, and lists what leaves the page, must be scrolled to, or runs into its neighbour.
CUT_OFF = """document => {
    const all = selector => [...document.querySelectorAll(selector)];
    const box = node => node.getBoundingClientRect();
    all('details').forEach(details => details.open = true);
    const width = document.documentElement.clientWidth;
    const outside = all('main :not(svg, svg *, .y-ticks *), .y-ticks i').filter(
        node => box(node).width && (box(node).left < 0 || box(node).right > width));
    const scrolled = all('.scroll, .tile, td, th').filter(node => node.scrollWidth > node.clientWidth + 1);
    const crowded = all('.x-ticks span + span').filter(
        tick => box(tick).left < box(tick.previousElementSibling).right);
    return [...outside, ...scrolled, ...crowded].slice(0, 5).map(node => node.textContent.slice(0, 80));
}"""


@pytest.fixture(scope="module")
def pages():
    reports = {}
    for lang in ("en", "zh"):
        results = {
            "faulty": result_of(raising("scope.between-groups"), lang=lang),
            "lender": result_of({"review.domain": "risk"}, lang=lang),
            "no-labels": result_of(without_labels(), lang=lang),
            "long-names": named("W" * 300, lang),
        }
        reports |= {f"{name} {lang}": to_html(result) for name, result in results.items()}
        tasks = [
            result_of(raising("launch.regression"), lang=lang, task=task) for task in ("click", "W" * 99)
        ]
        reports[f"tasks {lang}"] = to_html(*tasks)
        reports[f"leaderboard {lang}"] = diagnose.compare(RUNS, scored(noise=2), lang=lang).to_html()
    reports["huge"] = to_html(result_of(huge()))
    return {f"{name} {width}": (reports[name], width) for name, width in product(reports, WIDTHS)}


def test_every_report_is_small_and_has_one_optional_script(pages):
    assert max(len(html.encode()) for html, _ in pages.values()) < 400_000
    assert {html.count("<script") for html, _ in pages.values()} == {1}


def test_many_tasks_stay_small_and_keep_their_findings_and_links():
    tasks = [result_of(raising("scope.between-groups"), task=f"task {at}") for at in range(12)]
    html = to_html(*tasks)
    assert len(html.encode()) < 400_000
    assert html.count('finding-scope.between-groups">\n<p class="meta">') == 12
    assert set(re.findall('href="#(.*?)"', html)) <= set(re.findall(' id="(.*?)"', html))


@pytest.mark.skipif(not chromium.find(), reason="needs chromium on PATH")
def test_nothing_is_cut_off_in_chromium(pages):
    found = {}
    with sync_playwright() as playwright:
        page = chromium.launch(playwright).new_page()
        for name, (html, width) in pages.items():
            page.set_viewport_size({"width": width, "height": 800})
            page.set_content(html)
            found[name] = page.evaluate(f"({CUT_OFF})(document)")
    assert {name: texts for name, texts in found.items() if texts} == {}


@pytest.mark.skipif(not firefox.find(), reason="needs firefox on PATH")
def test_nothing_is_cut_off_in_firefox(pages, tmp_path):
    too_wide = re.sub("<main>", '<main><p style="width:400px">Too wide</p>', pages["faulty en 390"][0])
    *found, planted = firefox.evaluate(tmp_path, [*pages.values(), (too_wide, 390)], CUT_OFF)
    assert {name: texts for name, texts in zip(pages, found, strict=True) if texts} == {}
    assert planted == ["Too wide"]
