"""Time the what-if page in headless Chromium, from a changed control to its painted chart.

usage: what_if.py ADDRESS...
"""

import shutil
import statistics
import sys

from playwright.sync_api import Page, sync_playwright

CHANGES = 11
# A scenario, its variant, and the control that is changed.
CASES = [
    ("burst-67k", "baseline", "Pods of writer"),
    ("drain-strategies", "baseline", "Pods of orders"),
    ("drain-strategies", "batch-and-shadow", "Pods of orders"),
]
CHANGE = """async (field, value) => {
    const began = performance.now();
    field.value = value;
    field.dispatchEvent(new Event("change"));
    while (document.querySelector(".stale")) await new Promise(requestAnimationFrame);
    await document.querySelector("#lag img").decode();
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def milliseconds(page: Page, scenario: str, variant: str, label: str) -> list[float]:
    page.locator("#choices button", has=page.get_by_text(scenario, exact=True)).click()
    page.get_by_label("Variant").select_option(variant)
    page.wait_for_selector("#workbench:not(.stale) #lag img")
    field = page.get_by_label(label, exact=True)
    return [field.evaluate(CHANGE, str(2 + nth % 4)) for nth in range(CHANGES)]


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for address in sys.argv[1:]:
        for case in CASES:
            tab = browser.new_page(viewport={"width": 1280, "height": 800})
            tab.goto(address)
            times = milliseconds(tab, *case)
            print(f"{address} {case[0]} {case[1]}: median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms")
            tab.close()
