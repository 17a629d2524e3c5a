"""The webhook source."""

import base64
import gzip
import hashlib
import hmac
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from project import ROOT, SUM, Project, eventually, numbers
from sender import SIGNED, Hook, signature
from versions import ask, connect


@pytest.fixture
def hook(lite):
    return Hook(lite)


def github(data):
    with gzip.open(data / "webhooks/github.jsonl.gz") as lines:
        events = [json.loads(line) for line in lines]
    # Every other one is indented, and so has line ends of its own.
    return [(e["event"], json.dumps(e["body"], ensure_ascii=False, indent=n % 2 or None)) for n, e in enumerate(events)]


def test_githubs_payloads_arrive_byte_for_byte_and_give_the_open_issues(pawl, data):
    hook, environment = Hook(pawl), os.environ | {"GITHUB_SECRET": "s3cret"}
    shutil.copy(ROOT / "examples/github/pawl.yaml", pawl.folder)
    pawl.append("pawl.yaml", f"store: {pawl.store}\n")
    hook.start(env=environment | {"LISTEN": hook.address})
    payloads = github(data)
    for _ in range(2):
        for n, (event, text) in enumerate(payloads):
            headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": n} | signature(text.encode())
            assert hook.post(text.encode(), headers, "/github") == 200
    pawl.stop(hook.node)
    pawl("run", "--drain", env=environment)
    records = pawl.json("topic", "consume", "github", "--drain", env=environment)
    assert len(payloads) == 200
    assert [(record["headers"]["X-GitHub-Event"], record["value"]) for record in records] == payloads
    assert pawl.json("sql", "SELECT repository, id FROM open_issues", env=environment) == [
        {"repository": "Codertocat/Hello-World", "id": 444500167}
    ]


def test_what_was_acknowledged_outlasts_kill_and_what_is_sent_again_counts_once(pawl):
    hook = Hook(pawl).serve(dedupe="n", sink=SUM)
    acknowledged = []

    def send(n):
        while True:
            with suppress(OSError, http.client.HTTPException):
                if hook.post(numbers([n])) == 200:
                    return acknowledged.append(n)

    with ThreadPoolExecutor(16) as pool:
        sent = [pool.submit(send, n) for n in range(1500)]
        for mark in (300, 600, 900):
            eventually(lambda mark=mark: len(acknowledged) > mark)
            hook.node.kill()
            hook.node.wait()
            assert len(acknowledged) <= pawl.column("SELECT records FROM total")[0]
            hook.start()
        assert all(future.result() is None for future in sent)
    assert hook.post(numbers([7])) == 200
    assert pawl.rows("SELECT n, records FROM total") == [(sum(range(1500)), 1500)]


def test_the_answer_waits_for_the_commit_which_requests_share(in_postgres):
    pawl = in_postgres.pawl
    sink = {"setup": "CREATE TABLE IF NOT EXISTS t (n INT)", "sql": "INSERT INTO t SELECT count(*) FROM batch"}
    hook = Hook(pawl).serve(sink=sink)
    assert hook.post(numbers([0])) == 200
    with connect(pawl) as blocker, ExitStack() as stack:
        ask(blocker, "BEGIN; LOCK TABLE t")
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", hook.port))) for _ in range(20)]
        for client in clients:
            client.sendall(b'POST /in HTTP/1.1\r\nHost: x\r\nContent-Length: 7\r\n\r\n{"n":1}')
        assert hook.post(None, method="GET") == 405
        with pytest.raises(BlockingIOError):
            clients[0].recv(1, socket.MSG_DONTWAIT)
        ask(blocker, "COMMIT")
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}
    sizes = pawl.column()
    assert (sum(sizes), len(sizes) < 6) == (21, True)


def test_lines_arrays_and_bad_records(hook):
    hook.serve()
    for body, kind, count in [
        (numbers([1, 2]), "application/x-ndjson", 2),
        ('\ufeff{"n":3}\r\n\r\n{"n":4}', "text/plain", 2),
        ('[{"n":5},\n{"n":6}]', "application/json", 2),
        ('{\n "n": 7\n}\n', "application/json", 1),
        ('{"n":8}\n{"n":', "application/json", 2),
    ]:
        assert (hook.post(body.encode(), {"Content-Type": kind}), hook.answer) == (200, f'{{"received":{count}}}')
    assert hook.pawl.column() == list(range(1, 9))
    assert ["not valid JSON" in letter["reason"] for letter in hook.pawl.dead()] == [True]
    assert [hook.post(b""), hook.post(b"{}", path="/out"), hook.post(b"{}", {"Content-Encoding": "gzip"})] == [
        400,
        404,
        415,
    ]
    assert hook.post(b"1\n" * 100_001) == 413


def test_a_cloud_event_is_the_same_in_each_mode_and_is_known_by_its_source_and_id(hook):
    fields = {"n": "int", "id": {"type": "text", "from": "header:event_id"}}
    hook.serve(fields=fields | {"kind": {"type": "text", "from": "header:ce-type"}}, dedupe="id")
    event = {"specversion": "1.0", "source": "/a", "id": "1 é", "type": "t"}
    binary = {f"ce-{name}": value for name, value in event.items()} | {"ce-id": "1%20%C3%A9"}
    structured = {"Content-Type": "application/cloudevents+json"}
    batch = [event | {"source": "/b", "data_base64": base64.b64encode(b'{"n":2}').decode()}, event | {"data": {"n": 1}}]
    assert hook.post(b'{"n":1}', binary) == 200
    assert hook.post(json.dumps(event | {"data": {"n": 1}}), structured) == 200
    assert hook.post(json.dumps(batch), {"Content-Type": "application/cloudevents-batch+json"}) == 200
    assert hook.pawl.rows("SELECT * FROM t ORDER BY n") == [(1, "/a 1 é", "t"), (2, "/b 1 é", "t")]
    assert (hook.post(json.dumps({"id": "2", "data": {}}), structured), "has no source" in hook.answer) == (400, True)


def test_a_signature_is_checked_and_no_credential_is_stored_or_passed_on(hook, service):
    hook.serve(SIGNED | {"header": "X-Proof"}, sink={"http": service.url})
    body, digest = b'{"n":1}', hmac.new(b"s3cret", b'{"n":1}', hashlib.sha256).digest()
    for wrong in (None, "", "sha256=", digest.hex(), "sha256=" + digest.hex()[:-1] + "x"):
        assert hook.post(body, {} if wrong is None else {"X-Proof": wrong}) == 401
    assert hook.post(body + b" ", {"X-Proof": "sha256=" + digest.hex()}) == 401
    others = {"Authorization": "Basic hunter2", "Cookie": "hunter2", "X-Api-Key": "hunter2", "X-Tenant": "acme"}
    for proof, status in ((digest.hex().upper(), 200), (base64.b64encode(digest).decode(), 400)):
        service.answer = lambda _, status=status: status
        assert hook.post(body, others | {"X-Proof": "sha256=" + proof}, "/in?key=hunter2") == 200
    assert [headers["X-Tenant"] for headers in service.headers] == ["acme", "acme"]
    assert len(hook.pawl.dead()) == 1
    traces = b"".join(path.read_bytes() for path in hook.pawl.folder.glob("[lp]*[gbl]") if path.suffix != ".yaml")
    traces += "".join(map(str, service.headers)).encode()
    assert (b"acme" in traces, b"hunter2" in traces, b"sha256=" in traces) == (True, False, False)


def test_a_token_over_tls(hook):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        f"{request} -subj /CN=a -keyout k -out c".split(), cwd=hook.pawl.folder, check=True, capture_output=True
    )
    hook.serve(
        {"bearer": "t0ken"}, {"webhook_listen": {"address": hook.address, "tls": {"certificate": "c", "key": "k"}}}
    )
    context = ssl.create_default_context(cafile=hook.pawl.folder / "c")
    for token, status in (("", 401), ("Bearer t0ke", 401), ("Bearer t0kenx", 401), ("bearer t0ken", 200)):
        secure = http.client.HTTPSConnection(hook.address, context=context)
        assert hook.post(b'{"n":1}', {"Authorization": token}, connection=secure) == status
    assert hook.pawl.column() == [1]


def test_a_body_over_the_limit_is_refused_however_it_is_sent(hook):
    hook.serve(limits={"record_size": "1KiB"})
    assert hook.post(None, {"Content-Length": str(10**12)}) == 413
    assert (hook.post(b" " * 20_000_000), "1KiB" in hook.answer) == (413, True)
    assert hook.post(iter([b" " * 1000] * 3)) == 413
    assert hook.post(b'{"n":1}'.ljust(1024)) == 200


def test_slow_clients_hold_up_nobody_and_are_dropped(hook):
    hook.serve()
    with ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection(("127.0.0.1", hook.port), 60)) for _ in range(300)]
        for client in slow[100:]:
            client.sendall(b"POST /in HTTP/1.1\r\nHost: pawl\r\nContent-Length: 99\r\n\r\n{")
        assert hook.post(b'{"n":1}') == 200
        assert {client.recv(1) for client in slow} == {b""}
    assert hook.pawl.column() == [1]


def test_a_full_queue_and_a_pause_answer_503(hook, service):
    release = threading.Event()
    service.answer = lambda _: 200 if release.wait() else 500
    hook.serve(sink={"http": service.url}, batch={"queue": "1KiB"})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(hook.post, b'{"n":1}'.ljust(900))
        eventually(lambda: service.calls)
        assert (hook.post(b'{"n":2}'), hook.response.headers["Retry-After"]) == (503, "2")
        release.set()
        assert first.result() == 200
    hook.pawl("pipeline", "pause", "p")
    assert (hook.post(b'{"n":3}'), "paused" in hook.answer) == (503, True)
    hook.pawl("pipeline", "resume", "p")
    eventually(lambda: hook.post(b'{"n":4}') == 200)
    assert service.taken == [{"n": 1}, {"n": 4}]


def test_a_store_that_is_down_answers_503_and_what_it_refused_is_not_stored(tmp_path, own_postgres):
    with Project(tmp_path, own_postgres("start")) as pawl:
        hook = Hook(pawl).serve()
        assert hook.post(numbers([1])) == 200
        own_postgres("stop")
        for n in (2, 3):
            assert (hook.post(numbers([n])), hook.response.headers["Retry-After"]) == (503, "2")
        own_postgres("start")
        eventually(lambda: hook.post(numbers([4])) == 200)
        assert pawl.column() == [1, 4]


def test_two_nodes_take_requests_side_by_side(in_postgres):
    first = Hook(in_postgres.pawl).serve()
    second = Hook(in_postgres.pawl)
    second.serve(top={"webhook_listen": None, "listen": second.address})
    assert [hook.post(numbers([n])) for n, hook in enumerate([first, second] * 3)] == [200] * 6
    assert in_postgres.pawl.column() == list(range(6))
    assert "cannot listen on" in in_postgres.pawl("run", code=1).err


@pytest.mark.parametrize(
    ("source", "top", "message"),
    [
        ({}, {}, "a webhook needs a port"),
        ({}, {"listen": "0.0.0.0:7295"}, "needs an `admin_token`"),
        ({}, {"webhook_listen": "7296"}, "not an IP address and a port"),
        ({"webhook": "in"}, {"listen": "localhost:1"}, "must be a path"),
        ({"verify": {"hmac_sha256": "", "header": "X"}}, {"listen": "localhost:1"}, "not empty"),
        ({"verify": {"hmac_sha256": None}}, {"listen": "localhost:1"}, "hmac_sha256"),
        ({"verify": {}}, {"listen": "localhost:1"}, "needs one of"),
        ({"verify": {"hmac_sha256": "x"}}, {"listen": "localhost:1"}, "the name of its `header`"),
    ],
)
def test_a_webhook_that_would_not_work_or_not_check_is_refused(lite, source, top, message):
    lite.configure(source={"webhook": "/in"} | source, top=top)
    assert message in lite("check", code=2).err
