"""The console, in Chromium."""

import json
import re
from contextlib import closing

import pytest
from browser import CHROMIUM, Console, expect, launch
from conftest import needs
from logs import LogProject
from operated import EXEC, add, configure_jobs, drain_jobs, enqueue, listed
from project import eventually, numbers
from versions import Versions

MARKUP = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"
ADMIN, READER = "an-admin-token-for-tests", "a-read-token-for-tests"
# A cause leaves out the words that its record has, so the reasons come from elsewhere.
HANDLER = """
import json, os, sys
for line in sys.stdin:
    reason = json.load(open("reasons.json"))[json.loads(line)["payload"]["n"]]
    print(json.dumps({"outcome": "done" if os.path.exists("mended") else "reject", "reason": reason}), flush=True)
"""


@pytest.fixture(scope="module")
def chromium():
    needs(CHROMIUM, "chromium")
    with launch() as browser:
        yield browser


@pytest.fixture
def console(chromium, lite):
    """Every test also checks that no script fails, no request leaves the origin, and the CSP is kept."""
    with closing(chromium.new_context()) as context:
        console = Console(context, lite)
        yield console
        assert console.faults == []


def make_dead_letters(pawl, reasons, file="in.jsonl", members=None, **pipeline):
    pawl.write("handler.py", HANDLER)
    pawl.write("reasons.json", json.dumps(reasons))
    pawl.write(file, "".join(json.dumps({"n": n} | (members or {})) + "\n" for n in range(len(reasons))))
    pawl.configure("*.jsonl", sink=EXEC, concurrency=1, max_rejected=1, **pipeline)
    pawl.drain(code=3)


def notes(pawl):
    return {entry["note"]: entry["action"] for entry in pawl.json("audit") if entry["note"]}


def test_a_dead_letter_is_found_by_its_cause_and_replayed(lite, console):
    make_dead_letters(lite, ["no such customer", "card expired", "no such customer"])
    lite.write("mended", "")
    console.start().visit()
    console.card("Needs attention").get_by_role("link", name="Dead letters").first.click()
    console.main.get_by_role("link", name="card expired").click()
    console.link("Dead letter 2").click()
    console.shows("in.jsonl:2")
    assert not any("payload" in path for path in console.requests)
    console.button("Show payload").click()
    console.shows('"n": 1')

    console.button("Replay dead letter 2").click()
    console.confirm("the card is renewed")
    console.shows("This dead letter is gone")
    assert [letter["id"] for letter in lite.dead()] == [1, 3]
    console.visit("audit")
    expect(console.row("the card is renewed")).to_contain_text("dlq replay")
    expect(console.row("dlq show")).to_have_count(1)


def test_a_staged_replay_shows_that_it_halts_and_then_that_it_finishes(lite, console):
    make_dead_letters(lite, ["card expired"] * 30)
    console.start().visit("dead-letters")

    def replay():
        console.button("Replay").click()
        console.dialog.get_by_label("First stage").fill("4")
        console.dialog.get_by_label("Pause").fill("0")
        console.confirm()

    replay()
    progress = console.card("Staged retries")
    expect(progress).to_contain_text(re.compile("halted.*4 of 30 retried by stage 1, 26 held back"))
    expect(progress.get_by_role("progressbar")).to_have_js_property("position", 4 / 30)
    lite.write("mended", "")
    replay()
    expect(progress).to_contain_text("finished")
    console.shows("No dead letters")
    assert lite.status()["done"] == 30


def test_a_cause_is_paged_and_discarded_only_once_the_loss_is_acknowledged(lite, console):
    make_dead_letters(lite, ["card expired"] * 30 + ["no such customer"])
    console.start().visit("dead-letters")
    console.main.get_by_role("link", name="card expired").click()
    expect(console.row("in.jsonl")).to_have_count(25)
    console.button("Next").click()
    expect(console.row("in.jsonl")).to_have_count(5)
    console.button("Previous").click()
    expect(console.row("in.jsonl")).to_have_count(25)

    console.button("Discard").click()
    expect(console.dialog).to_contain_text("Discard 30 dead letters?")
    console.submit()
    assert len(lite.dead()) == 31
    console.dialog.get_by_label("I understand").check()
    console.confirm()
    assert len(lite.dead()) == 1


def test_an_incident_is_retried_and_a_job_suspended_resumed_and_cancelled(lite, console):
    configure_jobs(lite, top={"schedules": {"nightly": {"job": "bill", "cron": "0 2 1 1 *"}}})
    enqueue(lite, [{"n": 1, "say": "reject"}])
    drain_jobs(lite, "--only=mail", code=3)
    later = add(lite, "--in", "1h", "--business-key", "order 7")
    lite.write("mended", "")
    console.start().visit("incidents")
    console.main.get_by_role("link", name="broken").click()
    console.link("Job 1").click()
    console.button("Show payload").click()
    expect(console.card("Failed attempts")).to_contain_text("broken")
    console.button("Retry job 1").click()
    console.confirm("there is room again")
    eventually(lambda: listed(lite, "--type=mail") == [later])
    assert notes(lite) == {"there is room again": "incident retry"}

    console.visit("jobs")
    expect(console.card("Schedules")).to_contain_text("nightly")
    console.page.get_by_label("Key").fill("order 7")
    console.button("Find").click()
    for verb, state in [("Suspend", "suspended"), ("Resume", "scheduled")]:
        console.button(f"{verb} job {later}").click()
        console.confirm()
        expect(console.row("order 7")).to_contain_text(state)
    console.button("Cancel all").click()
    console.dialog.get_by_label("I understand").check()
    console.confirm()
    console.shows("No jobs match")


def test_a_failed_pipeline_says_why_and_goes_on_after_a_skip(lite, console):
    lite.configure(on_failure="stop", top={"jobs": {"idle": {"handler": {"sql": "SELECT 1"}}}})
    lite.write("in.jsonl", numbers([1, '"two"', 3]))
    console.start()
    eventually(lambda: lite.status()["state"] == "failed")
    console.visit()
    expect(console.card("Needs attention")).to_contain_text("in.jsonl:2")
    console.card("Flow").get_by_role("link", name="pipeline p, failed").click()
    expect(console.button("Resume p")).to_be_visible()
    console.button("Skip a record of p").click()
    console.confirm()
    eventually(lambda: lite.column() == [1, 3])
    expect(console.button("Pause p")).to_be_visible()


def test_a_view_is_compared_and_switched(lite, console):
    view = Versions(LogProject(lite))
    view.configure("v1", "v2")
    large = 2**53 + 1
    view.topics.produce(numbers([large, 1]))
    view.run()
    console.start().visit("views")
    console.button("Diff v2").click()
    expect(console.row("9,007")).to_have_text(f"n{large + 1:,}{2 * large + 2:,}+{large + 1:,}")
    expect(console.row(str(large))).to_have_text(f"changed3{large}{2 * large}")
    console.button("Switch to v2").click()
    console.confirm("doubles it")
    expect(console.row("serving")).to_contain_text("v2")
    assert view.total() == 2 * large + 2
    assert notes(lite) == {"doubles it": "view switch"}


def test_markup_in_a_payload_a_reason_a_name_or_a_note_stays_text(lite, console):
    file = "<img src=x onerror=alert(1)>#?&%.jsonl"
    make_dead_letters(lite, ["<b><i>markup</i></b>"], file, {"text": MARKUP, "id": 2**63 - 1})
    lite("pipeline", "pause", "p", "--note", MARKUP)
    console.start()

    def shows_as_text(text):
        console.shows(text)
        assert console.page.locator("body :is(script, img, i)").count() == 0
        assert console.page.title() != "run"

    for route, text in [("doctor", "<i>markup"), ("audit", MARKUP), ("dead-letters", "<i>markup")]:
        console.visit(route)
        shows_as_text(text)
    console.main.get_by_role("link", name="<i>markup").click()
    shows_as_text(file)
    console.link("Dead letter 1").click()
    console.button("Show payload").click()
    expect(console.page.locator("pre")).to_contain_text(json.dumps(MARKUP))
    shows_as_text(f'"id": {2**63 - 1}')


def test_a_topic_is_browsed_with_its_payloads_redacted(lite, console):
    topics = LogProject(lite)
    topics.run_as({"partitions": 2}, top={"redact": ["password"]})
    records = "".join(f'{{"n":{n},"password":"hunter2","tags":[],"id":"k{n}"}}\n' for n in range(40))
    topics.produce(records, "--partition", "1", "--key", "/id")
    lite("pipeline", "pause", "p")
    console.start().visit()
    console.card("Flow").get_by_role("link", name="topic orders").click()
    console.shows("Lag of p (40)")
    console.shows("No records here")
    console.page.get_by_label("Partition", exact=True).select_option("1")
    expect(console.card("Records").locator("tbody tr")).to_have_count(25)
    console.button("Next").click()
    console.button("Show the payload at offset 39").click()
    pretty = json.dumps({"n": 39, "password": "***", "tags": [], "id": "k39"}, indent=2)
    expect(console.page.locator("pre")).to_have_js_property("textContent", pretty)


def test_a_token_is_asked_for_and_a_reader_can_change_nothing(lite, console):
    make_dead_letters(lite, ["card expired"], top={"admin_token": ADMIN, "read_token": READER})
    console.start().visit("dead-letters/1")

    def sign_in(token):
        console.page.get_by_label("Token").fill(token)
        console.page.keyboard.press("Enter")

    sign_in("not-the-right-token")
    console.shows("That token was refused")
    sign_in(READER)
    console.shows("Payloads need the admin token")
    console.page.reload()
    for route in ["dead-letters/1", "dead-letters", "dead-letters/members"]:
        console.visit(route)
        console.shows("card expired")
        expect(console.main.get_by_role("button")).to_have_count(0)
    console.visit()
    expect(console.card("Pipelines")).to_be_visible()
    expect(console.button("Pause p")).to_have_count(0)

    console.button("Sign out").click()
    sign_in(ADMIN)
    expect(console.button("Pause p")).to_be_visible()
    assert console.page.evaluate("localStorage.length") == 0


def test_the_keyboard_is_enough_and_a_refresh_leaves_focus_selection_and_scroll_alone(lite, console):
    lite.configure()
    lite.write("in.jsonl", numbers([1]))
    page, press = console.page, console.page.keyboard.press
    page.set_viewport_size({"width": 1280, "height": 400})
    console.start().visit()
    expect(console.card("Flow").get_by_role("link", name=re.compile("pipeline p, running"))).to_be_visible()
    console.shows("The doctor finds nothing")
    press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    press("Enter")
    expect(page.get_by_role("heading", name="Overview")).to_be_focused()
    for _ in range(20):
        press("Tab")
        if page.locator("[aria-label='Pause p']:focus").count():
            break

    page.evaluate("getSelection().selectAllChildren(document.querySelector('td a'))")
    scrolled = page.evaluate("scrollY")
    lite.append("in.jsonl", numbers(range(776)))
    expect(console.card("Pipelines")).to_contain_text("777")
    expect(console.button("Pause p")).to_be_focused()
    assert page.evaluate("[String(getSelection()), scrollY]") == ["p", scrolled]

    press("Enter")
    expect(console.dialog).to_be_visible()
    press("Escape")
    expect(console.button("Pause p")).to_be_focused()
    press("Enter")
    page.keyboard.type("by keyboard\n")
    expect(console.button("Resume p")).to_be_focused()
    assert notes(lite) == {"by keyboard": "pipeline pause"}


def test_charts_give_rates_and_the_theme_follows_the_system_until_it_is_chosen(lite, console):
    lite.configure()
    # A real history takes too long to gather.
    samples = [
        {
            "time": f"2026-01-01T00:0{n}:00Z",
            "pipelines": {"p": {"read": 600 * n, "dead": n, "lag": 2000 * n}},
            "jobs": {},
        }
        for n in range(3)
    ]
    console.page.route("**/api/history", lambda route: route.fulfill(json={"items": samples, "next": None}))
    console.start().visit()
    expect(console.card("Flow")).to_contain_text("10/s")
    legends = console.card("History").get_by_role("listitem")
    expect(legends).to_have_text(["p10", "p4 kB", "p1"])
    console.page.get_by_role("img", name="Lag in files").press("ArrowLeft")
    expect(legends).to_have_text(["p10", "p2 kB", "p1"])

    body = console.page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).color")
    console.page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("color", light)
    console.button("Use the light theme").click()
    console.page.reload()
    expect(body).to_have_css("color", light)


def test_it_says_when_the_server_is_gone_or_the_store_is_down_and_recovers(lite, console):
    lite.configure()
    console.start().visit()
    alert = console.main.get_by_role("alert")
    console.button("Pause p").click()
    lite.stop(console.node)
    console.submit()
    expect(console.dialog).to_contain_text("Pawl did not answer")
    console.button("Close").click()
    expect(alert).to_contain_text("Pawl does not answer")
    expect(console.card("Pipelines")).to_be_visible()
    expect(console.main).not_to_contain_text("The doctor finds nothing")

    # SQLite cannot be taken down, so this is what the server says of PostgreSQL.
    console.page.route("**/api/status", lambda route: route.fulfill(status=503, json={"error": "the store is down"}))
    console.start()
    expect(alert).to_contain_text("The store is down")
    console.page.unroute_all()
    expect(alert).to_have_count(0)
