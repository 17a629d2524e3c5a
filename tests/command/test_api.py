"""What each route of /api answers and does. `Api` checks every answer against openapi.json."""

import json

import jsonschema
import pytest
from api import SPEC, Api, lines, routes, stage
from operated import configure_jobs, enqueue
from project import eventually, numbers

QUICKLY = {"size": 2, "growth": 2, "pause": "0s", "min_success": 100}


@pytest.fixture
def api(pawl):
    stage(pawl)
    return Api(pawl).console()


def last_deed(api):
    (entry,) = api.get("/api/audit", limit=1)["items"]
    return entry["action"], entry["note"]


def test_every_documented_route_exists_and_takes_only_its_method(lite):
    stage(lite)
    api = Api(lite).console()
    assert api.get("/api/openapi.json") == SPEC
    for schema in SPEC["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for method, template in routes():
        path = template.format(id=999, name="nothing")
        status = api.send(method, path, "{}" if method == "POST" else None)
        assert status in ((400, 404) if "{" in template or method == "POST" else (200,)), (path, api.text)
        # Only a route that exists knows that the method is wrong.
        assert api.send("DELETE", path) == 405, path
        assert api.send("GET" if method == "POST" else "POST", path) == 405, path
    for path in ("/nothing", "/api", "/api/nothing", "/api/status/more", "/api/pipelines/p/nothing"):
        assert api.send("DELETE", path) == api.send("GET", path) == 404, path


def test_status_is_that_of_the_command(api):
    pawl = api.pawl
    session = api.get("/api/session")
    assert session.pop("version") in pawl("--version").out
    store = "postgresql" if pawl.postgres else "sqlite"
    assert session == {"role": "admin", "store": store, "log": "store", "redact": False}

    status, (printed,) = api.get("/api/status"), pawl.json("status")
    assert status.keys() == printed.keys()
    for part in ("pipelines", "jobs", "schedules", "staged"):
        assert status[part] == printed[part]
    p, mail = status["pipelines"]["p"], status["jobs"]["mail"]
    assert [p[count] for count in ("read", "done", "duplicate", "ignored", "dead", "dead_letters")] == [
        11,
        3,
        1,
        1,
        6,
        6,
    ]
    assert [mail[count] for count in ("done", "incidents", "retrying", "scheduled", "nodes")] == [1, 4, 1, 1, 0]

    findings = api.items("/api/doctor")
    assert {"p", "job:mail"} <= {finding["subject"] for finding in findings}
    assert [one["check"] for one in findings] == [one["check"] for one in pawl.json("doctor")]
    severities = [finding["severity"] for finding in findings]
    assert severities == sorted(severities, key=["problem", "warning", "note"].index)


def test_dead_letters_are_listed_by_page_filter_and_cause(api):
    path = "/api/dead-letters"
    letters = api.items(path)
    assert [letter["id"] for letter in letters] == [letter["id"] for letter in api.pawl.dead()]
    assert api.pages(path, limit=3) == [letters[:3], letters[3:6], letters[6:]]
    assert api.get(path, after=letters[-1]["id"]) == {"items": [], "next": None}
    assert api.get(f"{path}/{letters[2]['id']}") == letters[2]
    assert api.column(path, "line", pipeline="p", limit=2) == [6, 7, 8, 9, 10, 11]
    assert api.column(path, "origin", **{"class": "conflict"}) == ["in.jsonl:11"]

    causes = api.items(f"{path}/causes")
    assert (causes[0]["pipeline"], [cause["count"] for cause in causes]) == ("p", [5, 1, 1])
    assert api.column(path, "line", cause=causes[0]["cause"], limit=2) == [6, 7, 8, 9, 10]
    assert api.items(path, cause=causes[0]["cause"][:-1]) == api.items(path, cause="' OR ''='") == []


def test_dead_letters_are_replayed_and_discarded_by_choice(api):
    path = "/api/dead-letters"
    cause = api.items(f"{path}/causes")[0]["cause"]
    first = api.column(path, cause=cause)[0]
    assert api.post(f"{path}/discard", ids=[first], note="a test order") == {"discarded": 1}
    assert last_deed(api) == ("dlq discard", "a test order")
    api.get(f"{path}/{first}", 404)
    assert api.post(f"{path}/replay", cause=cause, note="mended") == {"queued": 4, "not_replayable": 0}
    assert last_deed(api) == ("dlq replay", "mended")
    assert api.items(f"{path}/causes")[0]["queued"] == 4
    assert api.post(f"{path}/discard", pipeline="p", **{"class": "conflict"}) == {"discarded": 1}
    assert api.column(path, "queued", pipeline="q") == [False]
    assert api.post(f"{path}/discard", all=True) == {"discarded": 5}
    nothing = {"state": "finished", "stage": 0, "retried": 0, "held_back": 0}
    assert api.post(f"{path}/replay", all=True, staged=True) == nothing

    entries = api.items("/api/audit", limit=2)
    assert entries == api.pawl.json("audit")[::-1]


def test_jobs_are_listed_by_page_and_filter_as_the_command_lists_them(api):
    def listed(*filters):
        return [job["id"] for job in api.pawl.json("job", "list", *filters)]

    assert api.column("/api/jobs", limit=3) == listed()
    counts = {"done": 1, "incident": 5, "retrying": 1, "scheduled": 1, "ready": 2, "running": 0, "blocked": 0}
    for state, count in counts.items():
        assert api.column("/api/jobs", "state", state=state, limit=2) == [state] * count
    assert api.column("/api/jobs", type="bill", limit=2) == listed("--type=bill")
    assert api.column("/api/jobs", "type", failed="true", limit=4).count("mail") == 5
    assert api.column("/api/jobs", "state", type="bill", state="ready") == ["ready"] * 2

    (incident,) = api.items("/api/incidents", key="case-2")
    assert api.items("/api/jobs", key="case-2") == [incident]
    shown = api.get(f"/api/jobs/{incident['id']}")
    assert [attempt["attempt"] for attempt in shown.pop("history")] == [1]
    assert shown == incident
    causes = api.items("/api/incidents/causes")
    assert [(cause["type"], cause["count"]) for cause in causes] == [("mail", 4), ("bill", 1)]
    assert len(api.items("/api/incidents", cause=incident["cause"], limit=2)) == 5
    assert len(api.items("/api/incidents", cause=causes[0]["cause"], type="mail")) == 4
    assert api.items("/api/incidents", cause="another") == []


def test_jobs_are_suspended_resumed_retried_and_cancelled_by_choice(api):
    first, second = api.column("/api/jobs", state="ready")
    assert api.post("/api/jobs/suspend", ids=[first], note="wait") == {"suspended": 1}
    assert last_deed(api) == ("job suspend", "wait")
    assert api.column("/api/jobs", state="suspended") == [first]
    assert api.post("/api/jobs/resume", state="suspended") == {"resumed": 1}
    api.post("/api/jobs/suspend", type="bill")
    assert api.job_type("bill")["state"] == "suspended"
    api.post("/api/jobs/resume", type="bill")
    assert api.column("/api/jobs", state="ready") == [first, second]

    assert api.post("/api/jobs/cancel", key="case-0") == {"cancelled": 1}
    assert api.post("/api/incidents/retry", key="case-1") == {"queued": 1}
    cause = api.items("/api/incidents")[0]["cause"]
    assert api.post("/api/incidents/retry", type="mail", cause=cause, note="back") == {"queued": 2}
    assert last_deed(api) == ("incident retry", "back")
    assert api.column("/api/incidents", "type") == ["bill"]


def test_a_list_has_50_items_unless_it_is_asked_for_up_to_1000(lite):
    configure_jobs(lite)
    enqueue(lite, [{}] * 1001)
    lite("job", "suspend", "--all")
    api = Api(lite).console()
    assert len(api.get("/api/jobs")["items"]) == 50
    assert [len(page) for page in api.pages("/api/jobs", limit=1000)] == [1000, 1]


def test_a_staged_retry_halts_while_the_cause_lasts_and_finishes_once_it_is_mended(pawl):
    stage(pawl)
    api = Api(pawl).run()

    def ending(retry):
        eventually(lambda: api.get(f"/api/staged/{retry['id']}")["state"] != "running")
        return [api.answer[part] for part in ("action", "state", "retried", "held_back")]

    assert ending(api.post("/api/dead-letters/replay", pipeline="p", staged=QUICKLY)) == ["dlq replay", "halted", 2, 4]
    assert [retry["state"] for retry in api.get("/api/status")["staged"]] == ["halted"]
    pawl.write("mended", "")
    assert ending(api.post("/api/incidents/retry", all=True, staged=QUICKLY)) == ["incident retry", "finished", 5, 0]
    assert api.items("/api/incidents") == []


def test_a_running_pipeline_is_skipped_paused_and_resumed(lite):
    lite.configure(on_failure="stop", top={"jobs": {"idle": {"handler": {"sql": "SELECT 1 FROM batch"}}}})
    api = Api(lite).run()
    assert "not stuck" in api.post("/api/pipelines/p/skip", 400)["error"]
    lite.write("in.jsonl", numbers([1, '"x"', 3]))
    eventually(lambda: api.pipeline()["state"] == "failed")
    assert api.post("/api/pipelines/p/skip")["action"] == "pipeline skip"
    eventually(lambda: api.pipeline().items() >= {"state": "running", "done": 2}.items())

    deed = api.post("/api/pipelines/p/pause", note="moving house")
    assert (deed["target"], last_deed(api)) == ("p", ("pipeline pause", "moving house"))
    lite.append("in.jsonl", numbers([4]))
    assert [api.pipeline()[part] for part in ("state", "lag_bytes", "done")] == ["paused", 8, 2]
    api.post("/api/pipelines/p/resume")
    eventually(lambda: api.pipeline()["done"] == 3)

    def last_samples():
        return [sample["pipelines"]["p"] for sample in api.items("/api/history")[-1:]]

    eventually(lambda: last_samples() == [{"read": 4, "dead": 1, "lag": 0}])
    times = api.column("/api/history", "time")
    assert times == sorted(times)


def test_the_topology_joins_what_one_writes_to_what_another_reads(topics):
    fields = {"n": "int"}
    topics.configure(
        pipelines={
            "relay": {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": topics.orders}},
            "load": topics.pipeline("load"),
            "export": {"source": {"table": "t", "cursor": "n"}, "fields": fields, "sink": {"file": "out.jsonl"}},
        },
        jobs={"mail": {"handler": {"http": "http://user:hunter2@127.0.0.1:9/hunter2?key=hunter2"}}},
        schedules={"later": {"job": "mail", "cron": "0 0 0 1 1 ? 2099"}},
    )
    api = Api(topics.pawl).console()
    topology = api.get("/api/topology")
    assert "hunter2" not in api.text
    ids = [node["id"] for node in topology["nodes"]]
    assert ids == [f"{node['kind']}:{node['name']}" for node in topology["nodes"]]
    edges = {(edge["from"], edge["to"]) for edge in topology["edges"]}
    assert sorted(ids) == sorted({end for edge in edges for end in edge})
    chain = ["outbox:pawl_outbox", "pipeline:relay", f"topic:{topics.orders}", "pipeline:load", "table:t"]
    chain += ["pipeline:export", "file:out.jsonl"]
    assert {*zip(chain, chain[1:], strict=False), ("schedule:later", "job:mail")} <= edges


def test_a_topic_is_browsed_by_page_and_a_value_is_shown_on_request(topics):
    topics.run_as({"partitions": 2})
    topics.produce(lines({"n": n} for n in range(5)), "--key=/n", "--partition=1", "--header=tenant=acme")
    topics.produce("gone\n", "--tombstones", "--partition=1")
    topics.produce(b"xx\xff\xfe\xfd\n", "--partition=0")
    api, path = Api(topics.pawl).console(), f"/api/topics/{topics.orders}"
    assert api.get("/api/session")["log"] == ("kafka" if topics.kafka else "store")
    assert {"name": topics.orders, "partitions": 2} in api.items("/api/topics")
    assert api.get(path) == topics.describe()

    records = api.items(f"{path}/records", partition=1, limit=4)
    expected = [(n, str(n), 8) for n in range(5)] + [(5, "gone", None)]
    assert [(record["offset"], record["key"], record["size"]) for record in records] == expected
    assert api.items(f"{path}/records", partition=1, after=-1) == records
    assert api.items(f"{path}/records", partition=1, after=3) == records[4:]
    assert api.items(f"{path}/records", partition=1, after=5) == []

    shown = api.post(f"{path}/payload", partition=1, offset=2)
    assert (shown["key"], json.loads(shown["payload"]), shown["headers"]["tenant"]) == ("2", {"n": 2}, "acme")
    tombstone = api.post(f"{path}/payload", partition=1, offset=5)
    assert (tombstone["payload"], tombstone["withheld"]) == (None, None)
    assert api.post(f"{path}/payload", partition=0, offset=0)["payload_hex"].endswith("7878fffefd")
    api.post(f"{path}/payload", 404, partition=1, offset=6)
    assert api.send("GET", f"{path}/records?partition=2") in (400, 404)
    for missing in ("", "/records"):
        api.get(f"/api/topics/{topics.name('nothing')}{missing}", 404)


def test_a_view_is_compared_and_switched_once_its_version_is_ready(stored):
    stored.configure("v1", "v2")
    stored.send(20)
    stored.run("v1")
    api = Api(stored.pawl).console()
    assert api.items("/api/views") == list(stored.listed().values())
    api.post("/api/views/total/diff", 409, wait="0s")
    api.post("/api/views/total/switch", 409, version="v2", wait="0s")

    stored.run("v2")
    diff = api.post("/api/views/total/diff", version="v2", against="v1", samples=3)
    assert diff == stored.diff("--samples=3")
    assert (diff["changed"], diff["sums"], len(diff["samples"])) == (10, {"n": stored.whole()}, 3)
    assert api.post("/api/views/total/switch", version="v2", note="doubled")["target"] == "total"
    assert last_deed(api) == ("view switch", "doubled")
    assert (stored.total(), api.column("/api/views", "serving")) == (2 * stored.whole(), [False, True])

    stored.send(1)
    stored.run("v2")
    api.post("/api/views/total/switch", version="v1", force=True, change_columns=True, wait="0s")
    assert api.column("/api/views", "serving") == [True, False]
    api.post("/api/views/nothing/diff", 404)
    assert api.send("POST", "/api/views/total/switch", '{"version": "v3"}') in (400, 404)


def test_a_wrong_request_is_refused_and_changes_nothing(api):
    def everything():
        return [api.items(path) for path in ("/api/dead-letters", "/api/jobs", "/api/audit")]

    before = everything()
    queries = ["limit=0", "limit=1001", "limit=-1", "limit=ten", "after=x", f"after={10**20}", "colour=red"]
    targets = [f"/api/{path}?{query}" for path in ("dead-letters", "jobs", "incidents", "audit") for query in queries]
    targets += ["/api/jobs?state=asleep", "/api/jobs?failed=maybe", "/api/dead-letters?class=bad", "/api/status?x=1"]
    assert [target for target in targets if api.send("GET", target) != 400] == []
    for target in ("/api/jobs?key=%00", "/api/jobs?key=%FF", "/api/dead-letters?cause=%FF%00", "/api/jobs?type=%FF"):
        assert api.send("GET", target) in (200, 400, 404), target
    for path in ("/api/dead-letters", "/api/jobs", "/api/staged"):
        api.get(f"{path}/999", 404)
        assert api.send("GET", f"{path}/x") in (400, 404)
    # The two share their ids, and neither is the other.
    api.get(f"/api/jobs/{before[0][0]['id']}", 404)
    api.post(f"/api/dead-letters/{before[1][0]['id']}/payload", 404)
    api.post("/api/pipelines/nothing/pause", 404)

    bodies = ["{", "[]", "null", "[" * 100_000, "{}", '{"all": false}', '{"ids": []}', '{"note": "no choice"}']
    bodies += ['{"all": "yes"}', '{"ids": 1}', '{"ids": ["x"]}', '{"ids": [1.5]}', '{"all": true, "colour": 1}']
    bodies += ['{"all": true, "note": 1}', '{"cause": ""}', '{"type": ""}', '{"pipeline": ""}']
    actions = ["dead-letters/replay", "dead-letters/discard", "incidents/retry", "jobs/cancel", "jobs/suspend"]
    taken = [(one, body[:50]) for one in actions for body in bodies if api.send("POST", f"/api/{one}", body) != 400]
    assert taken == []
    for staged in ("yes", {"size": 0}, {"growth": 0}, {"pause": "soon"}, {"min_success": 101}, {"colour": 1}):
        api.post("/api/incidents/retry", 400, all=True, staged=staged)
    api.post("/api/dead-letters/discard", 413, all=True, note="x" * 2**20)
    assert everything() == before
