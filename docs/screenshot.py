"""Writes docs/report.png: the top of a demo's report. It needs the dev extra, and Chromium on the PATH."""

import runpy
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import diagnose
from diagnose.demo import write_demo

DOCS = Path(__file__).resolve().parent
DEMO = "broken-feed"  # its cause is found down to the column, the segment and the day
WIDTH, SHARPNESS, MARGIN = 1120, 1.5, 32


def main() -> None:
    chromium = runpy.run_path(str(DOCS.parent / "tests/render/chromium.py"))
    if not chromium["find"]():
        sys.exit("Chromium is not on the PATH. Install it, then try again.")
    with TemporaryDirectory() as folder:
        demo = write_demo(DEMO, Path(folder))
        html = diagnose.check(demo.run, baseline=demo.baseline, **demo.options).to_html()
    with sync_playwright() as playwright:
        browser = chromium["launch"](playwright)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=SHARPNESS)
        page.set_content(html)
        bottom = page.locator("#findings").evaluate("node => node.getBoundingClientRect().bottom")
        top = {"x": 0, "y": 0, "width": WIDTH, "height": bottom + MARGIN}
        page.screenshot(path=DOCS / "report.png", full_page=True, clip=top)


if __name__ == "__main__":
    main()
