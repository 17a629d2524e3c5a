"""The console's pages of processes, in Chromium."""

import json
from contextlib import closing

import pytest
from browser import CHROMIUM, Console, expect, launch
from conftest import needs
from engine_rest import configure_processes
from models import ASYNC, Flow, line, task, user

MARKUP = "<img src=x onerror=alert(1)>"
# No double holds it.
ACCOUNT = 2**53 + 1


@pytest.fixture
def console(lite):
    needs(CHROMIUM, "chromium")
    with launch() as browser, closing(browser.new_context()) as context:
        console = Console(context, lite)
        yield console
        assert console.faults == []


def test_an_incident_is_found_on_the_diagram_and_repaired(lite, console):
    check = task("check", name=MARKUP, **ASYNC)
    configure_processes(lite, line("claim", check, Flow("${ok}"), user("review"), name="Claim"))
    lite("run", "--drain")
    _, _, bad = (lite.json("process", "start", "claim", json.dumps({"ok": ok}))[0]["id"] for ok in (True, True, False))
    lite("run", "--drain", code=3)
    console.start().visit("processes")
    console.link("Claim").click()
    diagram = console.card("Diagram")
    expect(console.link("2 tokens at review").locator("text")).to_have_text("2")
    expect(diagram.locator("tspan").filter(has_text="<img")).to_be_visible()
    console.link(f"1 incident at {MARKUP}").click()
    expect(console.card("Instances").get_by_role("link")).to_have_text([bad])

    console.link(f"Instance {bad}").click()
    expect(diagram.get_by_role("img", name=f"1 incident at {MARKUP}")).to_be_visible()
    expect(console.card("Waits")).to_contain_text(MARKUP)
    expect(console.page.locator("img")).to_have_count(0)
    assert not any("payload" in path for path in console.requests)

    console.button("Show variables").click()
    console.button("Change ok").click()
    value = console.dialog.get_by_label("Value")
    expect(value).to_have_value("false")
    value.fill("yes")
    console.submit()
    expect(console.dialog.get_by_role("alert")).to_contain_text("not JSON")
    value.fill("true")
    console.confirm()
    console.button("Set a variable").click()
    console.dialog.get_by_label("Name").fill("payee")
    value.fill(f'{{"accounts":[{ACCOUNT},{{}}]}}')
    console.confirm()
    expect(console.row("payee")).to_contain_text(f'{{"accounts": [{ACCOUNT}, {{}}]}}')

    console.card("Waits").get_by_role("button", name="Retry").click()
    console.confirm()
    expect(diagram.get_by_role("img", name="1 token at review")).to_be_visible()
    expect(diagram.locator(".mark")).to_have_count(1)
    expect(diagram.locator(".taken")).to_have_count(2)
    expect(console.card("History").get_by_role("row").filter(has_text=MARKUP)).to_contain_text("done")
    assert lite.json("process", "show", bad)[0]["variables"] == {"ok": True, "payee": {"accounts": [ACCOUNT, {}]}}

    for verb in ("Suspend", "Resume"):
        console.button(verb).click()
        console.confirm()
    console.button("Cancel").click()
    console.dialog.get_by_label("I understand").check()
    console.confirm()
    expect(diagram.locator(".mark")).to_have_count(0)
    expect(console.card("History")).to_contain_text("cancelled")
