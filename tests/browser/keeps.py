"""The page loses nothing that its user gives it, and carries nothing over from one scenario to the next."""

import re
from pathlib import Path

from playwright.sync_api import expect

CASES = Path(__file__).parents[1] / "cases/sources"
PLAIN = "duration = '10m'\ntopic.t = { partitions = 4, backlog = '9k' }\nproducer.p = { topic = 't', rate = '150/s' }\ngroup.g = { topic = 't', service = '10ms' }\n"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def start(visit, text=PLAIN):
    visit.choose("burst-67k")
    visit.settle()
    visit.text.fill(text)
    expect(visit.page.get_by_label("Pods of g", exact=True)).to_be_visible()
    visit.settle()


def has_text(visit, pattern):
    expect(visit.text).to_have_value(re.compile(pattern, re.DOTALL))


def paste(visit, text):
    visit.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    visit.page.keyboard.press("Control+V")


def add_control(visit, words, path):
    visit.page.get_by_label("Find a setting").fill(words)
    found = visit.page.locator("#found button").first
    expect(found).to_contain_text(path)
    expect(found).to_be_in_viewport()
    found.click()


def snapshot(minute, ends, commits):
    rows = [f"g t {nth} {at} {end} {end - at} m{nth} /192.0.2.{nth} c{nth}" for nth, (end, at) in enumerate(zip(ends, commits, strict=True))]
    return "\n".join([f"2026-12-29 03:{minute:02}:00 UTC", "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG CONSUMER-ID HOST CLIENT-ID", *rows])


def comments_inside_a_value(visit, _):
    visit.choose("drain-strategies")
    visit.settle()
    visit.text.fill(visit.text.input_value().replace('"3ms" }, ', '"3ms" },  # cached\n').replace('"208ms" }]', '"208ms" },  # slow\n]'))
    visit.settle()
    visit.page.get_by_label("Service time of logistics, slider").press("ArrowRight")
    has_text(visit, r'3\.3ms" },  # cached.*},  # slow')


def one_history(visit, _):
    start(visit)
    page = visit.page
    visit.text.press("Control+Home")
    page.keyboard.type("# mine\n")
    visit.set("Pods of g", "3")
    has_text(visit, "consumers = 3")
    visit.text.press("Control+End")
    page.keyboard.type("oops")
    visit.click("Undo")
    has_text(visit, r"^# mine.*consumers = 3[^\n]*\n$")
    visit.click("Redo")
    has_text(visit, "oops$")
    visit.text.press("Control+Z")
    has_text(visit, r"consumers = 3[^\n]*\n$")
    expect(page.get_by_label("Pods of g", exact=True)).to_have_value("3")


def pastes_and_files_add_up(visit, _):
    page = visit.page
    expect(page.locator("#choices button").first).to_be_visible()
    visit.click("Import")
    page.get_by_label("Paste a few snapshots").focus()
    for minute in range(3):
        paste(visit, snapshot(minute, [9000 + 6000 * minute] * 2, [8990 + 6000 * minute, 100]))
    expect(page.get_by_label("Paste a few snapshots")).to_have_value(re.compile(r"c1\n2026.*c1\n2026", re.DOTALL))
    for file in [("a.properties", "max.poll.records=77"), ("b.properties", "session.timeout.ms=21000"), ("s.toml", PLAIN)]:
        page.evaluate(DROP, file)
    page.locator("[name=submit]").click()
    expect(page.locator("#import-mistakes")).to_contain_text("s.toml: this is a scenario")
    visit.click("Remove s.toml")
    page.locator("[name=submit]").click()
    has_text(visit, '(?=.*max_poll_records = 77)(?=.*"21s")(?=.*speed = "0%")')
    visit.click("Import")
    expect(page.locator("#files li")).to_have_count(0)
    visit.click("Bring back the last import")
    expect(page.locator("#files li")).to_have_count(2)
    page.get_by_text("What the files do not say").click()
    page.locator("[name=service]").fill("soon")
    page.locator("[name=submit]").click()
    expect(page.locator("[name=service]")).to_be_focused()
    expect(page.locator("#flags [aria-invalid=true]")).to_have_count(1)
    visit.look("question")
    page.locator("#import-dialog .close").click()
    visit.click("Import")
    expect(page.locator("#files li")).to_have_count(0)
    expect(page.locator("[name=service]")).to_have_value("")


def a_click_picks_a_group(visit, _):
    expect(visit.page.locator("#choices button").first).to_be_visible()
    visit.page.evaluate(DROP, ["lag.txt", (CASES / "five-groups.txt").read_text()])
    visit.page.locator("[name=submit]").click()
    expect(visit.page.locator("#groups tbody tr").first).to_contain_text("stands at offset")
    visit.look("groups")
    visit.click("skewed")
    has_text(visit, r"\[group.skewed\]")


def a_pin_belongs_to_its_scenario(visit, another):
    start(visit)
    page = visit.page
    page.get_by_label("Pods of g", exact=True).fill("2")
    visit.click("Pin this run")
    expect(page.locator("#differences")).to_contain_text("The settings are the same")
    visit.set("Pods of g", "4")
    expect(page.locator("#differences")).to_contain_text("was 2, and is 4")
    visit.click("Copy link")
    expect(page.locator("#status")).to_contain_text("and its pin")
    colleague = another(page.evaluate("navigator.clipboard.readText()"))
    expect(colleague.page.locator("#differences")).to_contain_text("was 2, and is 4")
    visit.choose("stuck-pod")
    expect(page.locator("#answer .card")).to_be_in_viewport()
    expect(page.locator("#unpin")).to_be_hidden()
    colleague.page.goto(page.url)
    expect(colleague.page.locator("#name")).to_have_text("stuck-pod")
    expect(colleague.page.locator("#unpin")).to_be_hidden()
    page.go_back()
    expect(page.locator("#differences")).to_contain_text("was 2, and is 4")
    page.go_back()
    expect(page.locator("#choice")).to_be_visible()


def a_pin_compares_like_with_like(visit, _):
    visit.choose("black-friday")
    visit.settle()
    visit.click("Pin this run")
    visit.set("Connections to postgres", "2")
    expect(visit.page.locator("#differences")).to_contain_text("and is 2")
    expect(visit.page.locator("#differences")).to_contain_text("p99 of writer")
    assert "pinned: writer" in visit.download("Download the chart lag")
    assert "lagsim run black-friday.toml" in visit.download("Download the report")
    visit.look("two-groups")


def advice_outlasts_other_work(visit, _):
    start(visit, f"starts_at = '2026-12-29 03:00 UTC'\n{PLAIN}")
    page, first = visit.page, visit.page.locator("#remedies summary").first
    visit.click("Pin this run")
    visit.set("Service time of g", "11ms")
    visit.click("Advise")
    visit.click("Dark")
    visit.download("Download the report")
    expect(first).to_have_text("Scale g to 2 pods")
    visit.click("Apply")
    expect(page.locator("#differences")).to_contain_text("event.remedy")
    expect(page.locator("#differences")).not_to_contain_text("group.g.service")
    page.get_by_label("Lag must be gone by").focus()
    paste(visit, "03:03")
    expect(page.locator("#import-dialog")).to_be_hidden()
    visit.click("Advise again")
    expect(first).to_have_text("Scale g to 4 pods")
    page.get_by_label("New snapshots").fill("\n".join(snapshot(minute, [9000 + 2250 * minute] * 4, [1364 * minute] * 4) for minute in (4, 5)))
    visit.click("Verify")
    expect(page.locator("#verified")).to_contain_text("g is off track")
    visit.look("verified")
    page.get_by_label("Most load").fill("2.5x")
    visit.click("Advise again")
    expect(page.locator("#remedies")).to_contain_text("that was tried is enough")


def events_stay_apart(visit, _):
    start(visit, f"broker.count = 2\n{PLAIN}[variant.v]\n")
    page = visit.page

    def add(action, **fields):
        visit.settle()
        visit.click("Add an event")
        expect(page.locator("[name=lasts]")).to_have_value("")
        page.get_by_label("What happens").select_option(action)
        for name, value in fields.items():
            page.locator(f"#event-form [name={name}]").fill(value)
        visit.click("Add")

    page.get_by_label("Variant").select_option("v")
    add("stuck", partition="t/1", lasts="3m")
    has_text(visit, 'stuck_on = \\["t/1"\\]')
    page.get_by_label("Variant").select_option("baseline")
    add("fail", broker="1", lasts="1m")
    has_text(visit, '"what-if-2".*down_for = "1m"')
    add("pass", partition="t/1")
    has_text(visit, '"what-if-3".*"\\+1"')
    add("crash", pods="1", lasts="2m")
    has_text(visit, '"what-if-4".*down_for = "2m"')
    visit.settle()


def controls_show_the_text(visit, _):
    start(visit, PLAIN.replace("'10ms'", "'10ms', auto_offset_reset = 'none'") + "[variant.old]\nseed = 2\n")
    page = visit.page
    add_control(visit, "auto.offset.reset", "auto_offset_reset")
    expect(page.get_by_label("group.g.auto_offset_reset", exact=True)).to_have_value("none")
    add_control(visit, "maxReplicaCount", "autoscale.max")
    visit.set("group.g.autoscale.max", "3")
    has_text(visit, "autoscale")
    visit.set("group.g.autoscale.max", "")
    has_text(visit, "^(?!.*autoscale)")
    visit.set("Traffic of p", "15o/s")
    expect(page.locator("#mistakes")).to_contain_text("15o/s")
    visit.set("Traffic of p", "15/s")
    visit.settle()
    page.get_by_label("Variant").select_option("old")
    visit.settle()
    visit.text.fill(visit.text.input_value().replace("variant.old", "variant.new"))
    expect(page.get_by_label("Variant")).to_have_value("new")
    visit.set("Pods of g", "2")
    has_text(visit, "^(?!.*old).*consumers = 2")


def another_variants_mistake_is_named(visit, _):
    start(visit, f"{PLAIN}[variant.grow]\nevent = [{{ at = '1m', set.topic.t.partitions = 6 }}]\n")
    visit.set("Partitions of t", "13")
    expect(visit.page.locator("#findings")).to_contain_text("The variant grow has a mistake")


def run_all(new_visit):
    for check in [
        comments_inside_a_value, one_history, pastes_and_files_add_up, a_click_picks_a_group, a_pin_belongs_to_its_scenario,
        a_pin_compares_like_with_like, advice_outlasts_other_work, events_stay_apart, controls_show_the_text, another_variants_mistake_is_named,
    ]:
        visit = new_visit()
        check(visit, new_visit)
        assert not visit.trouble, visit.trouble
        visit.context.close()
