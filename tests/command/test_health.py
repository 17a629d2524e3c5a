"""/healthz, /readyz and `status`."""

import json
import os
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from operated import add, calls, configure_jobs, job_status
from project import PAWL, eventually, numbers
from sender import free_port, is_open

ENDLESS = "WITH RECURSIVE c(i) AS (SELECT n FROM batch UNION ALL SELECT i FROM c) SELECT max(i) FROM c"


class Port:
    def __init__(self):
        self.number = free_port()
        self.top = {"listen": f"127.0.0.1:{self.number}", "stall_time": "500ms", "shutdown_timeout": "1s"}

    def serve(self, pawl):
        node = pawl.start()
        eventually(lambda: is_open(self.number))
        return node

    def __call__(self, path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.number}{path}", timeout=30) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)


@pytest.fixture
def port():
    return Port()


def test_a_failed_runner_fails_health_until_it_is_mended(lite, port):
    lite.write("in.jsonl", numbers([1]))
    good = {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "sink": {"table": "t"}}
    bad = good | {"sink": {"sql": "INSERT INTO later SELECT n FROM batch"}}
    lite.configure(top=port.top | {"stall_time": "1m", "pipelines": {"p": good, "bad": bad}})
    port.serve(lite)
    eventually(lambda: port("/healthz") == (503, {"healthy": False, "runners": {"bad": "failed", "p": "ok"}}))
    assert port("/readyz") == (200, {"ready": True})
    lite.execute("CREATE TABLE later (n INT)")
    eventually(lambda: lite("pipeline", "resume", "bad") and port("/healthz")[0] == 200)


def test_a_runner_that_is_stuck_in_a_statement_is_wedged(pawl, port):
    pawl.write("in.jsonl", "")
    pawl.configure(top=port.top, sink={"setup": "CREATE TABLE t (n INT)", "sql": f"INSERT INTO t {ENDLESS}"})
    node = port.serve(pawl)
    eventually(lambda: port("/healthz")[0] == 200)
    pawl.append("in.jsonl", numbers([1]))
    eventually(lambda: port("/healthz") == (503, {"healthy": False, "runners": {"p": "wedged"}}))
    pawl.stop(node)
    if pawl.postgres:  # The server must not go on with it, and keep its locks.
        running = "SELECT 1 FROM pg_stat_activity WHERE query LIKE '%RECURSIVE%' AND pid <> pg_backend_pid()"
        eventually(lambda: not pawl.rows(running))


def test_lag_that_a_runner_does_not_see_is_wedged(lite, port):
    lite.configure(source={"topic": "orders"}, top=port.top | {"topics": {"orders": {"partitions": 1}}})
    lite("topic", "produce", "orders", stdin=numbers([1, 2]).encode())
    port.serve(lite)
    lite.await_done(2)
    lite.execute("UPDATE pawl_checkpoints SET next_offset = 0")  # Behind the runner's back.
    eventually(lambda: port("/api/status") and port("/healthz")[1]["runners"] == {"p": "wedged"})
    (stalled,) = [each for each in lite.json("doctor") if each["check"] == "stalled"]
    lite(*stalled["next"].split()[1:])
    eventually(lambda: port("/api/status") and port("/healthz")[0] == 200)


def test_an_outage_downstream_or_a_pause_fails_neither_probe(lite, port, service):
    service.answer = lambda _: 503
    source = {"topic": "orders", "start": "earliest"}
    lite.configure(source=source, sink={"http": service.url}, top=port.top | {"stall_time": "2s"})
    lite("topic", "produce", "orders", stdin=numbers(range(5)).encode())
    port.serve(lite)
    eventually(lambda: port("/api/status")[1]["pipelines"]["p"]["state"] == "stalled")
    assert (port("/healthz")[0], port("/readyz")[0]) == (200, 200)
    status = lite.status()
    assert (status["lag_records"], status["queue_depth"], status["nodes"]) == (5, 5, 1)
    assert status["failures_in_a_row"] >= 2
    assert status["last_poll"] > "2026"
    assert status["last_commit"] is None
    lite("pipeline", "pause", "p")
    assert (port("/healthz")[0], port("/readyz")[0]) == (200, 200)
    service.answer = lambda _: 200
    lite("pipeline", "resume", "p")
    eventually(lambda: [lite.status()[each] for each in ("done", "queue_depth", "failures_in_a_row")] == [5, 0, 0])


def test_a_store_that_is_down_fails_neither_probe(lite, port, own_postgres):
    lite.write("in.jsonl", numbers([1]))
    lite.configure(top=port.top | {"store": own_postgres("start"), "stall_time": "5s"})
    port.serve(lite)
    lite.await_done(1)
    own_postgres("stop")
    eventually(lambda: port("/api/status")[0] == 503)
    assert (port("/healthz")[0], port("/readyz")[0]) == (200, 200)
    assert port("/api/doctor")[1]["items"][0]["check"] == "store_down"


def test_a_node_is_not_ready_while_it_stops(lite, port):
    configure_jobs(lite, top=port.top | {"shutdown_timeout": "60s"})
    add(lite, until="go")
    node = port.serve(lite)
    eventually(lambda: calls(lite) and job_status(lite)["busy_workers"] == 1)
    node.send_signal(signal.SIGTERM)
    eventually(lambda: port("/readyz") == (503, {"ready": False}))
    lite.write("go", "")
    assert node.wait(timeout=60) == 0
    assert (job_status(lite)["done"], job_status(lite)["nodes"]) == (1, 0)


def test_status_gives_the_rate_of_recent_dead_letters(pawl):
    pawl.write("in.jsonl", numbers(range(20)) + '{"n":"x"}\n' * 10)
    pawl.configure()
    pawl.drain(code=3)
    assert pawl.status()["dead_letters_per_minute"] == 2
    pawl.execute("UPDATE pawl_work SET last_failed_at = last_failed_at - 301000000")
    assert (pawl.status()["dead_letters_per_minute"], pawl.status()["dead_letters"]) == (0, 10)


def test_watch_shows_each_change_until_it_is_interrupted(lite):
    lite.write("in.jsonl", numbers([1]))
    lite.configure()
    watch = subprocess.Popen([PAWL, "status", "--watch", "--json"], cwd=lite.folder, stdout=subprocess.PIPE)
    lite.processes.append(watch)
    done = (json.loads(line)["pipelines"]["p"]["done"] for line in watch.stdout)
    assert next(done) == 0
    lite.start()
    assert 1 in done
    eventually(lambda: f"p       {os.uname().nodename}" in lite("status").out)
    watch.send_signal(signal.SIGINT)
    assert watch.wait(timeout=60) == 0
