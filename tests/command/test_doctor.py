"""Each finding of `pawl doctor`, staged."""

import json
import os
import shlex
import signal
import sqlite3
import sys
import time
from contextlib import closing

import psycopg2
import pytest
from operated import add, calls, configure_handler_pipeline, configure_jobs, drain_jobs, enqueue, listed
from project import eventually, numbers

IMPATIENT = {"stall_time": "500ms"}
RELAY = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": "{topic}"}, "fields": {}}


def findings(pawl, check=None):
    return [each for each in pawl.json("doctor") if check in (None, each["check"])]


def finding(pawl, check):
    found = []
    eventually(lambda: found.extend(findings(pawl, check)) or found)
    return found[0] | {"text": " ".join([found[0]["summary"], *found[0]["evidence"]])}


def obey(pawl, found, *more):
    program, *arguments = shlex.split(found["next"])
    assert program == "pawl"
    return pawl(*arguments, *more)


def add_many(pawl, count, **columns):
    pawl("migrate")
    names, values = "".join(f", {name}" for name in columns), "".join(f", {value}" for value in columns.values())
    pawl.execute(f"""INSERT INTO pawl_enqueue (type, payload{names})
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        SELECT 'mail', '{{}}'{values} FROM n""")
    pawl("job", "list", "--limit", "1")


def test_a_healthy_system_has_no_findings(pawl):
    pawl.write("in.jsonl", numbers([1]))
    pawl.configure()
    pawl.start()
    pawl.await_done(1)
    assert findings(pawl) == []
    assert pawl("doctor").out == "Nothing is stuck.\n"


def test_jobs_that_are_not_due_or_suspended_or_out_of_attempts(pawl):
    configure_jobs(pawl)
    broken = add(pawl, say="retry")
    drain_jobs(pawl, code=3)
    later = add(pawl, "--in", "2h")
    pawl("job", "suspend", str(add(pawl, kind="bill")))
    assert [each["check"] for each in findings(pawl)] == ["jobs_suspended", "out_of_attempts", "jobs_not_due"]

    not_due = finding(pawl, "jobs_not_due")
    assert (not_due["severity"], not_due["subject"]) == ("note", "job:mail")
    assert "the next is due in 1.9h" in not_due["text"] or "in 2h" in not_due["text"]
    assert json.loads(obey(pawl, not_due, "--json").out)["id"] == later

    incidents = finding(pawl, "out_of_attempts")
    assert incidents["summary"] == "1 incident: the handler answered retry (broken)"
    obey(pawl, incidents)
    assert broken in listed(pawl, "--state", "ready")

    obey(pawl, finding(pawl, "jobs_suspended"))
    assert listed(pawl, "--state", "suspended") == []
    pawl("job", "suspend", "--type", "bill")
    assert "the type" in finding(pawl, "jobs_suspended")["summary"]
    obey(pawl, finding(pawl, "jobs_suspended"))
    assert findings(pawl, "jobs_suspended") == []


def test_a_type_or_a_priority_that_no_live_node_serves(pawl):
    configure_jobs(pawl, priority_range={"min": 0, "max": 10})
    add(pawl, kind="bill")
    add(pawl, "--force", kind="mial")
    add(pawl, "--priority", "50")
    assert {each["subject"] for each in findings(pawl, "type_unserved")} == {"job:mail", "job:bill", "job:mial"}
    pawl.start()
    eventually(lambda: len(findings(pawl, "type_unserved")) == 2 and "range" in findings(pawl)[0]["summary"])
    ranged, unknown = findings(pawl, "type_unserved")
    assert "1 job of priority 50" in ranged["evidence"][0]
    assert "not under `jobs`" in unknown["evidence"][-1]


def test_a_long_call_saturates_the_workers_and_starves_low_priorities(pawl):
    configure_jobs(pawl, top=IMPATIENT, lease="3s")
    long = add(pawl, "--priority", "9", until="go")
    add(pawl, "--priority", "1")
    node = pawl.start()
    assert f"job {long} began" in finding(pawl, "long_lease")["summary"]
    assert "1 of 1 worker busy" in finding(pawl, "workers_saturated")["summary"]
    starvation = finding(pawl, "priority_starvation")
    assert "1 job of priority 1" in starvation["text"]
    obey(pawl, starvation)
    assert listed(pawl, what="priority") == [9, 9]

    node.kill()
    eventually(lambda: any("gone or frozen" in each["summary"] for each in findings(pawl, "long_lease")))
    pawl.write("go", "")


def test_a_timer_storm_and_a_hot_key(pawl):
    configure_jobs(pawl)
    add_many(pawl, 999, run_at="CAST('2090-01-01 00:00:10' AS %s)" % ("timestamptz" if pawl.postgres else "text"))
    add_many(pawl, 100, exclusive_key="'it''s'")
    assert findings(pawl, "timer_storm") == findings(pawl, "hot_key") == []
    add(pawl, "--at", "2090-01-01T00:00:20Z")
    add(pawl, "--exclusive-key", "it's")
    assert "1,000 jobs fall due within one minute" in finding(pawl, "timer_storm")["text"]
    hot = finding(pawl, "hot_key")
    assert '100 jobs wait behind one key the key is "it\'s"' in hot["text"]
    assert len(obey(pawl, hot, "--json").out.splitlines()) == 20


def test_a_hot_key_among_parked_records(lite):
    payloads = [{"n": n, "k": "big", "say": "retry"} for n in range(101)]
    configure_handler_pipeline(lite, payloads, key="k", retry={"attempts": 5, "delay": "1h"})
    lite.drain("--wait", "1s")
    assert '100 records wait behind one key the key is "big"' in finding(lite, "hot_key")["text"]


def test_a_dependency_that_is_down_is_told_from_a_lone_record(lite, service):
    service.answer = lambda _: 503
    lite.write("in.jsonl", numbers([1]))
    lite.configure(sink={"http": service.url})
    lite.start()
    lone = finding(lite, "lone_record")
    assert lone["summary"].startswith("in.jsonl:1 keeps failing")
    obey(lite, lone)
    eventually(lite.dead)

    lite.append("in.jsonl", numbers(range(2, 9)))
    down = finding(lite, "dependency_down")
    assert "503" in down["text"]
    assert "in a row" in down["text"]
    service.answer = lambda _: 200
    lite.await_done(7)
    eventually(lambda: [each["check"] for each in findings(lite)] == ["dead_letters"])


def test_a_store_that_is_down_is_a_finding(lite):
    lite.configure(top={"store": "postgresql://pawl:hunter2@%2Fnowhere/shop"})
    (down,) = findings(lite)
    assert down["check"] == "store_down"
    assert down["next"].startswith("pg_isready")
    assert "hunter2" not in json.dumps(down)


def test_the_process_that_locks_sqlite_is_named(lite):
    lite.configure()
    lite("migrate")
    with closing(sqlite3.connect(lite.folder / "pawl.db", isolation_level=None)) as application:
        application.execute("BEGIN IMMEDIATE")
        assert f"process {os.getpid()} has a write transaction open" in finding(lite, "database_blocked")["text"]
    assert findings(lite) == []


def test_the_session_that_blocks_postgres_and_the_oldest_transaction_are_named(in_postgres):
    pawl = in_postgres.pawl
    pawl.write("in.jsonl", numbers([1]))
    pawl.configure(top=IMPATIENT)
    pawl.start()
    pawl.await_done(1)
    with closing(psycopg2.connect(pawl.store, application_name="report")) as application:
        application.cursor().execute("LOCK TABLE t; SELECT txid_current()")
        pawl.append("in.jsonl", numbers([2]))
        pid = application.get_backend_pid()
        blocked = finding(pawl, "database_blocked")
        assert f"process {pid} holds a lock" in blocked["text"]
        assert '"report"' in blocked["text"]
        assert f"process {pid} has had a transaction open" in finding(pawl, "old_transaction")["text"]
    pawl.await_done(2)


def test_a_slow_transaction(pawl):
    rows = "SELECT n FROM batch UNION ALL SELECT i + 1 FROM c WHERE i < 500000"
    slow = f"WITH RECURSIVE c(i) AS ({rows}) SELECT max(i) FROM c"
    pawl.write("in.jsonl", numbers([1]))
    pawl.configure(
        top={"stall_time": "200ms"}, sink={"setup": "CREATE TABLE t (n INT)", "sql": f"INSERT INTO t {slow}"}
    )
    pawl.start()
    assert "its last transaction took" in finding(pawl, "database_slow")["summary"]


def test_outbox_lag_with_and_without_a_relay(pawl):
    configure_jobs(pawl)
    pawl("migrate")
    pawl.execute("INSERT INTO pawl_outbox (topic, payload) VALUES ('orders', '{}')")
    assert findings(pawl) == []
    pawl.execute("UPDATE pawl_outbox SET created_at = '2026-01-01'")
    assert "no pipeline reads it" in finding(pawl, "outbox_lag")["text"]
    pawl.configure(top={"topics": {"orders": {}}}, **RELAY)
    lag = finding(pawl, "outbox_lag")
    assert "1 row, of which the first came" in lag["text"]
    obey(pawl, lag, "--drain")
    assert findings(pawl) == []


def test_a_checkpoint_that_is_close_to_expiring_and_then_expired(lite):
    lite.configure(source={"topic": "orders"}, top={"topics": {"orders": {"partitions": 1, "retention": "1h"}}})
    lite.drain()
    lite("topic", "produce", "orders", stdin=numbers([1, 2]).encode())
    assert [each["check"] for each in findings(lite)] == ["not_running"]
    lite.configure(source={"topic": "orders"}, top={"topics": {"orders": {"partitions": 1, "retention": "100ms"}}})
    assert "2 records unread 2 of them older than 80ms" in finding(lite, "checkpoint_expiring")["text"]
    eventually(lambda: lite.json("topic", "compact", "orders")[0]["expired"])
    obey(lite, finding(lite, "checkpoint_expired"))
    assert findings(lite) == []


def test_kafka_records_in_the_last_fifth_of_their_retention(on_kafka):
    pawl, topic = on_kafka.pawl, on_kafka.orders
    on_kafka.run_as({"partitions": 1, "retention": "100m"})
    pawl("migrate")
    on_kafka.kafka.produce(
        topic, [{"value": "{}", "timestamp": int(time.time() - ago * 60) * 1000} for ago in (90, 70)]
    )
    assert "1 of them older than 1.3h" in finding(pawl, "checkpoint_expiring")["text"]


def test_most_of_the_lag_in_one_partition(lite):
    lite.configure(source={"topic": "orders"}, top={"topics": {"orders": {"partitions": 3}}})
    lite("topic", "produce", "orders", "--partition", "2", stdin=numbers(range(10_000)).encode())
    assert "orders[2]" in finding(lite, "hot_partition")["summary"]


def test_dead_letters_are_grouped_by_cause_whatever_their_values(pawl):
    pawl.write("in.jsonl", '{"n":"Ann"}\n{"n":"Bo"}\n{"n":1}\n{"n":"it\'s"}\n{\n')
    pawl.configure()
    pawl.drain(code=3)
    common, rare = findings(pawl, "dead_letters")
    assert common["summary"] == """3 dead letters: field "n": not a number (found "…")"""
    assert rare["summary"].startswith("1 dead letter: not valid JSON")
    assert [group["count"] for group in pawl.json("dlq", "causes")] == [3, 1]
    obey(pawl, common)
    assert [letter["queued"] for letter in pawl.dead()] == [True, True, True, False]


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("no customer {name} in shop {n}", "no customer … in shop …"),
        ("{name} <{name}@example.org> bounced", "…> bounced"),
        ("{name}", None),
    ],
)
def test_a_cause_keeps_a_handlers_words_and_not_the_records(lite, reason, cause):
    handler = f"""import json, sys
for line in sys.stdin:
    reason = {reason!r}.format(**json.loads(line)["payload"])
    print(json.dumps({{"outcome": "reject", "reason": reason}}), flush=True)"""
    people = [{"name": name, "n": n, "customer": 1, "at": "example.org"} for n, name in enumerate(["Ann", "Zoë", "Al"])]
    configure_handler_pipeline(lite, people, sink={"exec": [sys.executable, "-c", handler]})
    lite.drain(code=3)
    (group,) = lite.json("dlq", "causes")
    assert group["cause"] == "the handler answered reject" + (f" ({cause})" if cause else "")


def test_a_staged_retry_that_has_halted(lite):
    configure_jobs(lite)
    enqueue(lite, [{"say": "retry"}] * 3)
    drain_jobs(lite, code=3)
    lite("incident", "retry", "--all", "--staged", "--stage-size", "1")
    drain_jobs(lite, code=3)
    assert "2 held back" in finding(lite, "retry_halted")["summary"]
    assert len(calls(lite)) == 8


def test_a_pipeline_that_has_failed_or_is_paused_or_has_vanished(lite):
    lite.write("in.jsonl", numbers([1]))
    lite.configure(sink={"sql": "INSERT INTO missing SELECT n FROM batch"})
    lite.failure()
    assert "missing" in finding(lite, "failed")["text"]
    lite.configure()
    node = lite.start()
    lite.await_done(1)
    lite("pipeline", "pause", "p")
    (lite.folder / "pawl.yaml").rename(lite.folder / "my settings.yaml")
    (paused,) = lite.json("doctor", "-c", "my settings.yaml")
    obey(lite, paused)
    (lite.folder / "my settings.yaml").rename(lite.folder / "pawl.yaml")
    node.send_signal(signal.SIGKILL)
    node.wait()
    lite.execute("UPDATE pawl_pipelines SET seen_at = 0; UPDATE pawl_runners SET seen_at = 0")
    assert "no heartbeat" in finding(lite, "not_running")["text"]
    assert "problem  p: no live node runs it\n" in lite("doctor").out
