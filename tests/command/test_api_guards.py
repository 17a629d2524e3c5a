"""Who may use `listen`, and what they get to see."""

import json
import socket
import ssl
import subprocess

import pytest
from api import ADMIN, PRIVATE, READER, TOKENS, Api, lines, routes, stage
from logs import LogProject
from project import Project, eventually, numbers
from sender import Hook, is_open
from versions import Versions

OPEN = ["/healthz", "/readyz", "/metrics", "/", "/console.js", "/console.css"]
DISCARD = ("POST", "/api/dead-letters/discard", '{"all": true}')


def each_api_route():
    for method, template in routes():
        if template.startswith("/api/"):
            yield method, template.format(id=1, name="p"), '{"all": true}' if method == "POST" else None


def test_every_api_route_needs_a_token_and_the_read_token_changes_nothing(lite):
    stage(lite, **TOKENS)
    api = Api(lite).console()
    for path in OPEN:
        api.get(path)
    for route in each_api_route():
        assert api.send(*route) == 401, route
        status = api.send(*route, {"Authorization": f"Bearer {READER}"})
        assert status == 403 if route[0] == "POST" else status in (200, 404), route
    for wrong in ("", "Bearer", "Bearer ", f"Bearer {ADMIN[:-1]}", f"Bearer {ADMIN}x", f"Basic {ADMIN}"):
        assert api.send(*DISCARD, {"Authorization": wrong}) == 401, wrong
    assert api.send("GET", f"/api/session?token={ADMIN}") == 401
    assert (len(lite.dead()), lite.json("audit")) == (7, [])

    for api.token, role in ((READER, "reader"), (ADMIN, "admin")):
        assert api.get("/api/session")["role"] == role
    assert api.send(*DISCARD) == 200
    assert ADMIN not in json.dumps(api.items("/api/audit")) + lite.log()


def test_another_web_page_cannot_drive_a_port_on_loopback(lite):
    stage(lite)
    api = Api(lite).console()
    for host in ("shop.example", f"shop.example:{api.port}", "localhost.shop.example", "127.0.0.1.shop.example"):
        assert api.send(*DISCARD, {"Host": host}) == api.send("GET", "/metrics", None, {"Host": host}) == 403, host
    origins = ("http://shop.example", "null", f"http://127.0.0.1:{api.port + 1}", f"http://{api.address}.shop.example")
    foreign = [{"Origin": origin} for origin in origins]
    for headers in (*foreign, {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}):
        assert api.send(*DISCARD, headers) == api.send("GET", "/api/status", None, headers) == 403, headers
        assert "Access-Control-Allow-Origin" not in api.response.headers
    assert len(lite.dead()) == 7

    for host in (api.address, f"localhost:{api.port}", f"[::1]:{api.port}", "localhost"):
        own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert api.send("POST", "/api/pipelines/p/pause", "{}", own) == 200, host
    # A link from an alert or a chat leads to the console.
    assert api.send("GET", "/", None, {"Sec-Fetch-Site": "cross-site"}) == 200
    policy = api.response.headers["Content-Security-Policy"]
    assert ("default-src 'self'" in policy, "frame-ancestors 'none'" in policy, "unsafe" in policy) == (
        True,
        True,
        False,
    )


def test_a_token_over_tls_is_taken_under_any_host_name(lite):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{request} -subj /CN=a -keyout k -out c".split(), cwd=lite.folder, check=True, capture_output=True)
    api = Api(lite, ADMIN, ssl.create_default_context(cafile=lite.folder / "c"))
    lite.configure(top={"listen": {"address": api.address, "tls": {"certificate": "c", "key": "k"}}} | TOKENS)
    api.start("run")
    assert api.send("POST", "/api/pipelines/p/pause", "{}", {"Origin": f"https://{api.address}"}) == 200
    assert api.send("GET", "/api/status", None, {"Host": "pawl.example"}) == 200
    api.token = None
    api.get("/api/status", 401)
    api.get("/healthz")
    api.tls = None
    with pytest.raises(ConnectionError):
        api.get("/healthz")


def test_settings_that_would_leave_the_port_unguarded_are_refused(lite):
    everywhere = f"0.0.0.0:{Api(lite).port}"
    for top, word in (
        ({"listen": everywhere}, "admin_token"),
        ({"listen": everywhere, "read_token": READER}, "admin_token"),
        ({"read_token": READER}, "admin_token"),
        ({"admin_token": "short"}, "16"),
    ):
        lite.configure(top=top)
        assert word in lite("run", code=2).err
    lite.configure()
    for command in ("run", "console"):
        assert "admin_token" in lite(command, "--listen", everywhere, code=2).err


def test_webhooks_share_the_port_and_need_no_token(lite):
    hook, api = Hook(lite), Api(lite, ADMIN)
    api.address = hook.address
    lite.configure(source={"webhook": "/in"}, top={"listen": hook.address} | TOKENS)
    hook.start()
    assert hook.post(b'{"n":1}', {"Host": "shop.example"}) == 200
    assert hook.post(json.dumps({"n": 2, "padding": "x" * 2**21})) == 200
    assert hook.post(b"{}", path="/api/pipelines/p/pause") == 401
    assert api.pipeline()["done"] == 2


def test_a_port_for_webhooks_alone_has_no_api(lite):
    api = Api(lite)
    hook = Hook(lite).serve(top={"listen": api.address})
    assert {hook.post(None, path=path, method="GET") for path in (*OPEN, "/api/status")} == {404}
    eventually(lambda: is_open(api.port))
    api.post("/in", 404, n=1)


def test_no_get_shows_a_payload_and_each_request_for_one_is_audited(pawl):
    stage(pawl, topics={"orders": {}})
    pawl("topic", "produce", "orders", "in.jsonl")
    api = Api(pawl).console()
    letters, jobs = api.column("/api/dead-letters"), api.column("/api/jobs")
    for _, template in routes("get"):
        ids = letters if template == "/api/dead-letters/{id}" else jobs if template == "/api/jobs/{id}" else [1]
        for path in (template.format(id=one, name="orders") for one in ids):
            assert api.send("GET", path) == (
                404 if path in ("/api/staged/1", "/api/processes/1", "/api/instances/1") else 200
            )
            assert PRIVATE not in api.text, path
    assert api.column("/api/audit", "action") == ["topic produce"]

    letter, job = api.column("/api/dead-letters", pipeline="p")[0], api.column("/api/incidents")[0]
    shown = api.post(f"/api/dead-letters/{letter}/payload", note="one")
    assert (json.loads(shown["payload"])["n"], PRIVATE in shown["reason"]) == (f"{PRIVATE}-10", True)
    assert "no-store" in api.response.headers["Cache-Control"]
    shown = api.post(f"/api/jobs/{job}/payload", note="two")
    assert (json.loads(shown["payload"])["password"], PRIVATE in shown["history"][0]["reason"]) == (PRIVATE, True)
    assert PRIVATE in api.post("/api/topics/orders/payload", partition=0, offset=5, note="three")["payload"]
    entries = api.items("/api/audit")[2::-1]
    assert PRIVATE not in api.text + pawl.log()
    assert [entry["note"] for entry in entries] == ["one", "two", "three"]
    for entry, target in zip(entries, (letter, job, "orders"), strict=True):
        assert str(target) in entry["target"]


def test_a_failed_pipeline_does_not_quote_its_record_to_a_reader(lite):
    lite.configure(on_failure="stop", top={"jobs": {"idle": {"handler": {"sql": "SELECT 1 FROM batch"}}}})
    lite.write("in.jsonl", lines([{"n": PRIVATE}]))
    api = Api(lite).run()
    eventually(lambda: api.pipeline()["state"] == "failed")
    for path in ("/api/status", "/api/doctor", "/healthz", "/metrics"):
        api.send("GET", path)
        assert PRIVATE not in api.text, path


def test_redact_hides_members_and_headers_and_what_it_cannot_read(lite):
    stage(lite, redact=["Password", "n", "why", "/card/number"], topics={"orders": {}})
    record = {"PASSWORD": PRIVATE, "a": [{"password": {"b": PRIVATE}}], "card": {"number": PRIVATE}, "number": 7}
    escaped = f'{{"pass\\u0077ord": "{PRIVATE}", "password": "{PRIVATE}"}}\n'
    lite("topic", "produce", "orders", f"--header=password={PRIVATE}", stdin=(lines([record]) + escaped).encode())
    api = Api(lite).console()
    assert api.get("/api/session")["redact"]

    shown = api.post("/api/topics/orders/payload", partition=0, offset=0)
    hidden = {"PASSWORD": "***", "a": [{"password": "***"}], "card": {"number": "***"}, "number": 7}
    assert (json.loads(shown["payload"]), shown["headers"]["password"]) == (hidden, "***")
    assert PRIVATE not in json.dumps(api.post("/api/topics/orders/payload", partition=0, offset=1))

    # A reason may quote the very value that is hidden.
    shown = api.post(f"/api/dead-letters/{api.column('/api/dead-letters', pipeline='p')[0]}/payload")
    assert (json.loads(shown["payload"]), PRIVATE in api.text) == (
        {"id": 10, "n": "***", "card": hidden["card"]},
        False,
    )
    shown = api.post(f"/api/jobs/{api.column('/api/incidents')[0]}/payload")
    assert (json.loads(shown["payload"])["say"], PRIVATE in api.text) == ("reject", False)
    shown = api.post(f"/api/dead-letters/{api.column('/api/dead-letters', pipeline='q')[0]}/payload")
    assert (shown["payload"], bool(shown["withheld"]), PRIVATE in api.text) == (None, True, False)


def test_redact_hides_the_columns_of_a_diffs_samples(lite):
    view = Versions(LogProject(lite))
    view.configure("v1", "v2")
    lite.append("pawl.yaml", "redact: [N]\n")
    view.send(1)
    view.run()
    (sample,) = Api(lite).console().post("/api/views/total/diff")["samples"]
    assert sample == {"key": {"digit": 1}, "old": {"n": "***"}, "new": {"n": "***"}}


def test_the_console_command_serves_listen_and_runs_nothing(lite):
    api = Api(lite)
    lite.configure(top={"listen": api.address})
    lite.write("in.jsonl", numbers([1]))
    api.start("console")
    assert "console.js" in api.get("/")
    assert (api.get("/healthz"), api.get("/readyz")) == ({"healthy": True, "runners": {}}, {"ready": True})
    assert [api.pipeline()[part] for part in ("state", "done", "lag_bytes")] == ["created", 0, 8]
    # A drain leaves `listen` alone, so it works beside whoever has the port.
    assert lite.drain()["done"] == api.pipeline()["done"] == 1
    api.stop()


def test_a_port_that_is_taken_ends_the_run_unless_listen_is_off(lite):
    api = Api(lite)
    lite.configure(top={"listen": api.address})
    with socket.create_server(("127.0.0.1", api.port)):
        for command in (["run"], ["console"], ["run", "--drain", "--listen", api.address]):
            assert api.address in lite(*command, code=1).err
        lite.write("in.jsonl", numbers([1]))
        process = lite.start("--listen", "off")
        lite.await_done(1)
        lite.stop(process)


def test_a_store_that_is_down_is_a_503_until_it_is_back(tmp_path, own_postgres):
    store = own_postgres("start")
    with Project(tmp_path, store) as pawl:
        pawl.configure(top={"views": {"v": {"versions": ["p"]}}})
        api = Api(pawl).run()
        assert "pawl_store_up 1" in api.get("/metrics")
        own_postgres("stop")
        api.get("/api/dead-letters", 503)
        api.post("/api/pipelines/p/pause", 503)
        api.post("/api/views/v/switch", 503, version="p", wait="0s")
        eventually(lambda: "pawl_store_up 0" in api.get("/metrics"))
        api.get("/readyz")
        own_postgres("start")
        eventually(lambda: api.send("GET", "/api/dead-letters") == 200)
        eventually(lambda: "pawl_store_up 1" in api.get("/metrics"))
