"""Drive the what-if page in headless Chromium, served and static.

usage: what_if.py LAGSIM STATIC_FOLDER [FOLDER_FOR_SCREENSHOTS]
"""

import contextlib
import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import keeps
from playwright.sync_api import expect, sync_playwright

PROJECT = Path(__file__).parents[2]
SNAPSHOTS = PROJECT / "tests/samples/kafka-describe-repeated-with-date.txt"
MARKUP = "<img src=x onerror=alert(1)></text><script>alert(1)</script>"


@contextlib.contextmanager
def served(lagsim, *scenario):
    with subprocess.Popen([lagsim, "serve", *scenario, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


@contextlib.contextmanager
def hosted(folder):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    # From the folder above, since a static host may put the page under any path.
    handler = functools.partial(Quiet, directory=Path(folder).resolve().parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{Path(folder).name}/"
        finally:
            server.shutdown()


class Visit:
    """One tab. Any console message, dialog or request to another place is trouble."""

    def __init__(self, browser, address, width=1280, shots=None):
        self.context = browser.new_context(viewport={"width": width, "height": 800}, permissions=["clipboard-read", "clipboard-write"])
        self.page, self.trouble, self.width, self.shots = self.context.new_page(), [], width, shots
        own = (address.split("#")[0], "data:", "blob:")
        self.page.on("console", lambda message: self.trouble.append(message.text))
        self.page.on("pageerror", lambda error: self.trouble.append(str(error)))
        self.page.on("dialog", lambda dialog: self.trouble.append(dialog.message))
        self.page.on("request", lambda request: request.url.startswith(own) or self.trouble.append(request.url))
        self.page.goto(address)
        self.text = self.page.get_by_label("Scenario", exact=True)
        self.verdict = self.page.locator("#answer h2")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def settle(self):
        expect(self.page.locator("#workbench:not(.stale) #lag img")).to_be_visible()

    def choose(self, name):
        if not self.page.locator("#choice").is_visible() and self.text.is_visible():
            self.click("Open")
        self.page.locator("#choices button", has=self.page.get_by_text(name, exact=True)).click()

    def set(self, label, value):
        field = self.page.get_by_label(label, exact=True)
        field.fill(value)
        field.press("Enter")

    def download(self, name):
        with self.page.expect_download() as download:
            self.click(name)
        return Path(download.value.path()).read_text()

    def look(self, state):
        unlabelled = "[...document.querySelectorAll('input, select, textarea')].filter(it => !it.labels.length && !it.ariaLabel).length"
        assert self.page.evaluate(unlabelled) == 0
        assert self.page.evaluate("document.documentElement.scrollWidth") <= self.width, state
        assert not self.trouble, self.trouble
        if self.shots:
            self.page.wait_for_timeout(450)
            is_whole = self.page.locator("dialog[open]").count() == 0
            if is_whole:
                self.page.evaluate("scrollTo(0, 0)")
            self.page.screenshot(path=f"{self.shots}/{state}-{self.width}.png", full_page=is_whole)


def summary(lagsim, name, text, variant="baseline"):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / name).write_text(text)
        return json.loads(subprocess.run([lagsim, "run", name, "--variant", variant, "--json"], cwd=folder, capture_output=True, check=False).stdout)


def change_and_pin(visit, lagsim):
    page = visit.page
    expect(page.locator("#choices button").first).to_be_visible()
    visit.look("choice")
    visit.choose("burst-67k")
    expect(visit.verdict).to_contain_text("Lag peaks at 67,0")
    expect(page.get_by_alt_text(re.compile("Rates and utilisation"))).to_be_visible()
    visit.look("opened")
    visit.click("Pin this run")
    page.get_by_label("Pods of writer, slider").press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#differences")).to_contain_text("group.writer.consumers was 1, and is 3.")
    text = visit.text.input_value()
    assert "consumers = 3" in text and "# published: it drains at about 68/s" in text
    expect(visit.verdict).to_have_text(summary(lagsim, "s.toml", text)["verdict"])
    visit.look("pinned")
    page.reload()
    expect(page.locator("#differences")).to_contain_text("was 1, and is 3.")
    expect(visit.text).to_have_value(text)

    page.get_by_label("Find a setting").fill("session.timeout.ms")
    expect(page.locator("#found button").first).to_contain_text("group.writer.session_timeout")
    visit.look("search")
    page.locator("#found button").first.press("Enter")
    expect(page.get_by_label("group.writer.session_timeout", exact=True)).to_be_focused()
    visit.settle()
    page.locator("#lag img").click()
    page.get_by_label("What happens").select_option("crash")
    visit.look("event")
    visit.click("Add")
    expect(page.locator("#differences")).to_contain_text("event.what-if.crash.group is new")
    visit.click("Undo")
    expect(visit.text).to_have_value(text)
    page.get_by_label("Variant").select_option("batched")
    expect(page.get_by_label("Users of gateway", exact=True)).to_have_value("400")
    visit.click("Dark")
    visit.settle()
    page.get_by_text("More charts").click()
    visit.look("dark")
    page.get_by_text("More charts").click()
    visit.click("Dark")
    visit.click("Unpin")
    page.get_by_label("Variant").select_option("baseline")


def mistake_and_markup(visit):
    page, text = visit.page, visit.text.input_value()
    visit.text.fill(text.replace("partitions = 3", "partitons = 3"))
    line = text[: text.index("partitions = 3")].count("\n") + 1
    expect(page.locator("#mistakes")).to_contain_text(re.compile(f"Line {line}.*did you mean partitions"))
    expect(page.locator("#lines .wrong")).to_contain_text("partitons")
    expect(page.locator("#pin")).to_be_disabled()
    visit.look("mistake")
    visit.text.fill(text.replace("A 20-second burst into a slow writer", MARKUP))
    expect(page).to_have_title(f"{MARKUP} · lagsim")
    assert page.evaluate("[...document.images].every(image => image.src.startsWith('data:'))")
    assert "<script>alert" not in visit.download("Download the report")


def link_and_downloads(visit, browser, lagsim):
    text = visit.text.input_value()
    assert visit.download("Download the scenario") == text
    assert visit.download("Download the chart lag").startswith("<svg")
    assert json.loads(visit.download("Download the results as JSON")) == summary(lagsim, "burst-67k", text)
    visit.click("Copy link")
    expect(visit.page.locator("#status")).to_contain_text("The link is copied")
    link = visit.page.evaluate("navigator.clipboard.readText()")
    colleague = Visit(browser, link, visit.width)
    expect(colleague.text).to_have_value(text)
    expect(colleague.verdict).to_have_text(visit.verdict.inner_text())
    cut_short = Visit(browser, link[:-40], visit.width, visit.shots)
    expect(cut_short.page.locator("#status")).to_contain_text("cut short")
    cut_short.look("bad-link")
    colleague.look("link")


def released_link(browser, address):
    """A link that release 0.2.0 made opens with its text and its variant."""
    release = PROJECT / "tests/stored/release-0.2.0"
    visit = Visit(browser, address + (release / "written/link.txt").read_text().strip())
    expect(visit.text).to_have_value((release / "inputs/all.toml").read_text())
    expect(visit.page.get_by_label("Variant")).to_have_value("quick")
    expect(visit.verdict).to_contain_text("has drained by")


def paste_and_advice(visit):
    page = visit.page
    visit.click("Import")
    page.get_by_label("Paste a few snapshots").fill("Connection to node -1 could not be established.")
    page.locator("[name=submit]").click()
    expect(page.locator("#import-mistakes")).to_contain_text("Fix:")
    visit.look("bad-paste")
    page.get_by_label("Paste a few snapshots").fill("")
    page.keyboard.press("Escape")
    page.evaluate("text => navigator.clipboard.writeText(text)", SNAPSHOTS.read_text())
    page.keyboard.press("Control+V")
    expect(page.get_by_label("Paste a few snapshots")).to_have_value(SNAPSHOTS.read_text())
    visit.look("paste")
    page.locator("[name=submit]").click()
    expect(visit.verdict).to_contain_text("still growing")
    visit.click("Advise")
    expect(page.locator("#remedies .card h3").first).to_have_text("Now: scale stock-ledger to 4 pods", timeout=120_000)
    visit.click("Copy")
    expect(page.locator("#status")).to_contain_text("copied")
    assert page.evaluate("navigator.clipboard.readText()") == "kubectl scale deployment/stock-ledger --replicas=4"
    visit.look("advice")
    visit.click("Apply")
    expect(page.locator("#differences")).to_contain_text("event.remedy")
    expect(visit.verdict).to_contain_text("drained")
    visit.look("applied")


def drop_and_stop(visit):
    """A scenario that Windows saved as UTF-16, and that takes long."""
    page = visit.page
    text = "duration = '24h'\ntopic.t = {}\nproducer.p = { topic = 't', rate = '10k/s' }\ngroup.g = { topic = 't', service = '50us' }\n"
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "long.toml"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list(text.encode("utf-16")))
    page.locator("[name=submit]").click()
    expect(visit.text).to_have_value(text)
    expect(page.locator("#progress")).not_to_have_attribute("value", "0")
    expect(page.locator("#progress")).to_be_visible()
    visit.look("running")
    visit.click("Stop")
    expect(page.locator("#status")).to_have_text("Stopped.")
    visit.look("stopped")
    visit.click("Run again")
    expect(page.locator("#progress")).to_be_visible()
    visit.set("Traffic of p", "1/s")
    expect(visit.verdict).to_contain_text("keeps up")
    visit.look("cancelled")


def same_results(visit, lagsim):
    """The last variant of every built-in scenario but the two longest, straight from the worker."""
    ask = "async ([kind, request]) => (await import('./ask.js')).ask(kind, request)"
    for choice in visit.page.evaluate(ask, ["start", {}])["built_ins"]:
        source = choice["source"]
        if source["name"] not in ("retention-loss", "order-backlog"):
            source["variant"] = visit.page.evaluate(ask, ["outline", {"source": source, "edits": [], "also": []}])["form"]["variants"][-1]
            found = json.loads(visit.page.evaluate(ask, ["summary", {"source": source}]))
            assert found == summary(lagsim, **source), source["name"]


def tour(browser, address, lagsim, width, shots):
    visit = Visit(browser, address, width, shots)
    change_and_pin(visit, lagsim)
    mistake_and_markup(visit)
    link_and_downloads(visit, browser, lagsim)
    released_link(browser, address)
    paste_and_advice(visit)
    drop_and_stop(visit)
    keeps.run_all(lambda link="": Visit(browser, link or address, width, shots))
    return visit


def main(lagsim, static, shots=None):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with served(lagsim, "stuck-pod") as address:
            expect(Visit(browser, address).text).to_have_value((PROJECT / "scenarios/stuck-pod.toml").read_text())
        with served(lagsim) as address:
            tour(browser, address, lagsim, 390, shots)
        with hosted(static) as address:
            same_results(tour(browser, address, lagsim, 1280, shots), lagsim)
    print("the what-if page works")


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()), *sys.argv[2:])
