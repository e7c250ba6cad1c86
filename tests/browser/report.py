"""Check report.html in headless Chromium.  usage: report.py LAGSIM [FOLDER_FOR_SCREENSHOTS]"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright


def check(browser, report, width, shots, least_figures):
    page, trouble = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda request: request.url == report.as_uri() or trouble.append(request.url))
    page.goto(report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width < 600:
        assert page.evaluate("[...document.querySelectorAll('.scroll')].every(table => table.scrollWidth <= table.clientWidth)")
    for figure in reversed(page.locator("figure[data-hover]").all()):
        figure.hover()
        tip = figure.locator(".tip")
        assert tip.is_visible() and any(letter.isdigit() for letter in tip.inner_text())
    assert page.locator("figure").count() >= least_figures and not trouble, trouble
    if shots:
        page.screenshot(path=f"{shots}/{report.parent.name}-{width}.png", full_page=True)
        page.pdf(path=f"{shots}/{report.parent.name}.pdf")


with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    plan = ["plan", "conveyor", "--set", "checks=group.packer.lag.peak < 100", "--least", "group.packer.consumers=1..8"]
    for command in [["run", "order-backlog"], ["run", "black-friday"], ["compare", "autoscale"], ["advise", "rebalance-storm"], plan]:
        name = command[1]
        subprocess.run([sys.argv[1], *command, "--out", f"{out}/{name}"], check=True, capture_output=True)
        html = Path(out) / name / "report.html"
        assert html.stat().st_size < 1_000_000
        for size in (1280, 390):
            check(chromium, html, size, sys.argv[2] if len(sys.argv) > 2 else None, 1 if command[0] == "advise" else 2)
print("the page works")
