"""What /api tells of processes and does to them. `Api` checks every answer against openapi.json."""

import json

import pytest
from api import PRIVATE, Api
from engine_rest import configure_processes
from models import ASYNC, boundary, call, end, external, failing, line, many, process, start, timer, user
from project import eventually

CLAIM = process(
    "claim",
    [start(), *failing("check", **ASYNC), user("review", name="Review the claim"), end()],
    [boundary("late", "review", timer("PT24H"), interrupting=False), end("reminded")],
    name="Claim",
)
BATCH = line("batch", external("print", many(3)))
CALLER = line("caller", call("invoke", "batch"))


def begin(pawl, key, *options, **variables):
    return pawl.json("process", "start", key, json.dumps(variables), *options)[0]["id"]


def definition_of(api, key):
    return next(one["id"] for one in api.items("/api/processes") if one["key"] == key)


@pytest.fixture
def api(pawl):
    """Of the claims, `good` wait for their review, and `bad` has an incident. No node runs their jobs."""
    configure_processes(pawl, CLAIM, BATCH, CALLER, redact=["password"])
    pawl("run", "--drain")
    api = Api(pawl)
    api.good = [begin(pawl, "claim", "--business-key", f"case-{n}", ok=True) for n in range(2)]
    api.bad = begin(pawl, "claim", "--business-key", "case-bad", ok=PRIVATE, password="swordfish")
    pawl("run", "--drain", code=3)
    return api.console()


def test_a_definition_has_its_diagram_and_the_counts_of_its_own_version(api):
    api.pawl.write("next.bpmn", line("claim", user("decide")))
    api.pawl("process", "deploy", "next.bpmn")
    listed = api.items("/api/processes")
    assert [(one["key"], one["version"], one["active"], one["incidents"]) for one in listed] == [
        ("batch", 1, 0, 0),
        ("caller", 1, 0, 0),
        ("claim", 2, 0, 0),
        ("claim", 1, 3, 1),
    ]
    assert api.get(f"/api/processes/{listed[2]['id']}")["activities"] == {}

    claim = api.get(f"/api/processes/{listed[3]['id']}")
    assert claim.items() >= (listed[3] | {"name": "Claim", "suspended": False}).items()
    assert claim["activities"] == {"check": {"tokens": 1, "incidents": 1}, "review": {"tokens": 2, "incidents": 0}}
    shapes = {shape["id"]: shape for shape in claim["diagram"]["shapes"]}
    assert shapes.keys() == {"start", "check", "review", "end", "late", "reminded"}
    assert (shapes["review"]["kind"], shapes["review"]["name"]) == ("userTask", "Review the claim")
    assert (shapes["late"]["event"], shapes["late"]["interrupting"]) == ("timer", False)
    assert [edge["kind"] for edge in claim["diagram"]["edges"]] == ["sequenceFlow"] * 4
    api.get("/api/processes/nothing", 404)


def test_instances_are_filtered_and_paged_newest_first(api):
    first, second = api.good
    other = begin(api.pawl, "batch")
    api.pawl("process", "complete", first, "review")
    pages = api.pages("/api/instances", limit=3)
    assert [[one["id"] for one in page] for page in pages] == [[other, api.bad, second], [first]]
    assert pages[0] + pages[1] == api.pawl.json("process", "list")

    def found(**query):
        return api.column("/api/instances", **query)

    assert found(definition=definition_of(api, "claim"), limit=1) == [api.bad, second, first]
    assert found(business_key="case-1") == found(activity="review") == [second]
    assert found(state="completed") == [first]
    assert found(incident="true") == found(incident="true", activity="check") == [api.bad]
    assert found(incident="true", activity="review") == found(definition="nothing") == []
    for wrong in ({"state": "asleep"}, {"after": "x"}, {"colour": "red"}):
        api.get("/api/instances", 400, **wrong)


def test_an_instance_has_its_waits_its_history_and_its_relatives(api):
    good = api.get(f"/api/instances/{api.good[0]}")
    assert good["activities"] == ["review"]
    waits = {wait["kind"]: (wait["activity"], wait["state"]) for wait in good["waits"]}
    assert waits == {"user": ("review", None), "timer": ("late", "scheduled")}
    assert [one["activity"] for one in good["history"] if one["event"] == "start"] == ["start", "check", "review"]

    caller = begin(api.pawl, "caller")
    (called,) = api.get(f"/api/instances/{caller}")["called"]
    batch = api.get(f"/api/instances/{called['id']}")
    assert (batch["parent"], batch["definition"]) == (caller, called["definition"])
    assert [(wait["kind"], wait["name"]) for wait in batch["waits"]] == [("external", "print")] * 3
    assert batch["activities"] == ["print#multiInstanceBody", *["print"] * 3]
    assert api.get(f"/api/processes/{called['definition']}")["activities"]["print"]["tokens"] == 3
    assert api.job_type("external:print")["state"] == "external"
    api.get("/api/instances/nothing", 404)


def test_variables_are_shown_only_on_request_and_repaired(api):
    path = f"/api/instances/{api.bad}"
    (wait,) = api.get(path)["waits"]
    assert (wait["activity"], wait["state"], bool(wait["cause"])) == ("check", "incident", True)
    assert PRIVATE not in api.text
    assert json.loads(api.post(f"{path}/payload", note="why")["payload"]) == {"ok": PRIVATE, "password": "***"}

    for wrong in ({}, {"variables": {}}, {"variables": [1]}, {"variables": "ok"}):
        api.post(f"{path}/set", 400, **wrong)
    api.post(f"{path}/set", variables={"ok": True, "big": 2**63 - 1}, note="mended")
    assert json.loads(api.post(f"{path}/payload")["payload"]) == {"ok": True, "big": 2**63 - 1, "password": "***"}
    assert api.post("/api/incidents/retry", ids=[wait["job"]]) == {"queued": 1}
    api.pawl.start()
    eventually(lambda: api.get(path)["activities"] == ["review"])
    noted = {one["note"]: (one["action"], one["target"]) for one in api.items("/api/audit") if one["note"]}
    assert noted == {"why": ("process show", api.bad), "mended": ("process set", api.bad)}


def test_an_instance_is_suspended_resumed_and_cancelled(api):
    path = f"/api/instances/{api.good[0]}"
    for verb, state, timers in (
        ("suspend", "suspended", ["suspended"]),
        ("resume", "active", ["scheduled"]),
        ("cancel", "cancelled", []),
    ):
        assert api.post(f"{path}/{verb}", note=verb)["action"] == f"process {verb}"
        instance = api.get(path)
        assert (instance["state"], [wait["state"] for wait in instance["waits"] if wait["job"]]) == (state, timers)
        assert api.get("/api/audit", limit=1)["items"][0]["note"] == verb
    assert (instance["activities"], instance["history"][-1]["event"]) == ([], "cancel")
    assert instance["ended"] is not None
    assert json.loads(api.post(f"{path}/payload")["payload"]) == {"ok": True}

    for gone in (path, "/api/instances/nothing"):
        for verb in ("suspend", "resume", "cancel"):
            api.post(f"{gone}/{verb}", 404)
        api.post(f"{gone}/set", 404, variables={"ok": False})
    api.post("/api/instances/nothing/payload", 404)
