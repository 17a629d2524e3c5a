"""What the `http` handler puts on the wire, and how it reads the answers."""

import re
import ssl
import subprocess
import threading
import time

import pytest
from project import counts, numbers
from service import Service


def configure(pawl, service, records=1, pipeline=None, **sink):
    usual = {"retry": {"attempts": 2, "delay": "10ms"}}
    pawl.configure(sink={"http": service.url} | sink, **usual | (pipeline or {}))
    pawl.write("in.jsonl", numbers(range(records)))


def test_a_retry_keeps_its_id_and_its_trace_and_calls_share_a_connection(lite, service):
    configure(lite, service, records=20, headers={"Authorization": "Bearer s3cret"})
    service.answer = lambda _: 500 if len(service.calls) == 1 else 200
    assert lite.drain() == counts(done=20)
    first, again = (headers for headers in service.headers if headers["Idempotency-Key"] == service.calls[0][0])
    assert (first["Pawl-Attempt"], again["Pawl-Attempt"]) == ("1", "2")
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", first["traceparent"])
    assert first["traceparent"][:35] == again["traceparent"][:35]
    assert (first["Authorization"], first["Content-Type"]) == ("Bearer s3cret", "application/json")
    assert len({key for key, _ in service.calls}) == 20
    assert len(service.clients) == 1


def test_a_key_cannot_add_a_header(lite, service):
    configure(lite, service, pipeline={"fields": {"k": "text"}, "key": "k"})
    lite.write("in.jsonl", '{"k": "é\\r\\nX-Added: 1"}\n')
    lite.drain()
    assert service.headers[0]["Pawl-Key"].startswith("%C3%A9%0D%0A")
    assert "X-Added" not in service.headers[0]


@pytest.mark.parametrize(
    ("status", "outcomes", "calls", "expected"),
    [
        (202, {}, 1, counts(done=1)),
        (404, {}, 1, counts(dead=1)),
        (408, {}, 2, counts(dead=1)),
        (409, {}, 2, counts(dead=1)),
        (500, {}, 2, counts(dead=1)),
        (404, {"404": "ignored", "4xx": "fatal"}, 1, counts(ignored=1)),
        (503, {"5xx": "reject"}, 1, counts(dead=1)),
    ],
)
def test_a_status_decides_the_outcome(lite, service, status, outcomes, calls, expected):
    configure(lite, service, outcomes=outcomes)
    service.answer = lambda _: status
    assert lite.drain(code=3 * expected["dead"]) == expected
    assert len(service.calls) == calls


@pytest.mark.parametrize(
    ("status", "message"),
    [*((status, f"HTTP {status}") for status in (401, 403, 429, 502, 503, 504)), (301, "redirects are not followed")],
)
def test_a_service_that_refuses_us_gets_no_record_set_aside(lite, service, status, message):
    configure(lite, service)
    service.answer = lambda _: status
    assert message in lite.failure("--wait", "300ms")
    assert lite.dead() == []


def test_retry_after_is_honoured(lite, service):
    configure(lite, service)
    times = []
    service.response_headers = {"Retry-After": "1"}
    service.answer = lambda _: times.append(time.monotonic()) or (429 if len(times) == 1 else 200)
    assert lite.drain() == counts(done=1)
    assert times[1] - times[0] >= 0.99


def test_a_call_that_hangs_times_out(lite, service):
    configure(lite, service, timeout="200ms")
    over = threading.Event()
    service.answer = lambda _: over.wait(60) and 200
    assert lite.drain(code=3) == counts(dead=1)
    over.set()
    assert "200ms" in lite.dead()[0]["reason"]


def test_tls_checks_the_certificates_of_both_sides(lite):
    for name in ("server", "client"):
        request = "openssl req -x509 -newkey ed25519 -nodes -addext subjectAltName=IP:127.0.0.1"
        files = f"-subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run(f"{request} {files}".split(), cwd=lite.folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=lite.folder / "client.pem")
    context.load_cert_chain(lite.folder / "server.pem", lite.folder / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # Under 1.3 this server's reset may overtake its refusal.
    client = {"certificate": "client.pem", "key": "client.key"}
    with Service(context) as service:
        configure(lite, service, tls=client)
        assert "its certificate is not trusted" in lite.failure("--wait", "300ms")
        configure(lite, service, tls={"ca": "server.pem"})
        assert "cannot reach" in lite.failure("--wait", "300ms")
        assert service.calls == []
        configure(lite, service, tls=client | {"ca": "server.pem"})
        assert lite.drain() == counts(done=1)
