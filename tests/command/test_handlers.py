"""Pipelines that call a real HTTP service."""

import json
import random
import signal
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from project import counts, eventually


def events(count, keys, first=0):
    return "".join(json.dumps({"n": n, "k": f"k{n % keys}"}) + "\n" for n in range(first, first + count))


def configure(pawl, service, sink=None, **pipeline):
    sink = {
        "http": service.url,
        "setup": "CREATE TABLE IF NOT EXISTS t (n BIGINT, answer TEXT)",
        "on_result": "INSERT INTO t SELECT n, result FROM batch",
    } | (sink or {})
    usual = {"fields": {"n": "int", "k": "text"}, "key": "k", "concurrency": 8, "retry": {"delay": "10ms"}}
    pawl.configure(sink=sink, **usual | pipeline)


def first_takes_are_in_key_order(service):
    by_key = defaultdict(list)
    for key, n in dict.fromkeys((event["k"], event["n"]) for event in service.taken):
        by_key[key].append(n)
    return all(ns == sorted(ns) for ns in by_key.values())


def test_keys_run_side_by_side_and_each_in_order(pawl, service):
    all_open = threading.Barrier(8, timeout=60)
    service.answer = lambda event: 200 if event["n"] >= 8 or all_open.wait() >= 0 else 500
    configure(pawl, service)
    pawl.write("in.jsonl", events(1000, keys=20))
    assert pawl.drain()["done"] == len(service.calls) == 1000
    assert (service.most_open, service.overlaps) == (8, 0)
    assert first_takes_are_in_key_order(service)
    assert pawl.rows("SELECT count(DISTINCT n) AS n, min(answer) AS answer FROM t") == [(1000, "ok")]


def test_an_outage_makes_no_dead_letter_whatever_its_status(pawl, service):
    configure(pawl, service, retry={"attempts": 1})
    for turn, status in enumerate([503, 500]):
        service.calls.clear()
        service.answer = lambda _, status=status: status if len(service.calls) < 13 else 200
        pawl.append("in.jsonl", events(200, keys=50, first=200 * turn))
        assert counts(done=200).items() <= pawl.drain().items()
    assert first_takes_are_in_key_order(service)


def test_a_poison_record_does_not_pass_for_an_outage(pawl, service):
    service.answer = lambda event: time.sleep(0.002) or {7: 503, 8: 500, 9: 422}.get(event["n"], 200)
    configure(pawl, service)
    pawl.write("in.jsonl", events(3000, keys=3000))
    assert counts(done=2997, dead=3).items() <= pawl.drain(code=3).items()
    assert sorted((letter["line"], letter["attempts"]) for letter in pawl.dead()) == [(8, 3), (9, 3), (10, 1)]


def test_a_drain_gives_up_on_a_service_that_stays_down_and_loses_nothing(pawl, service):
    service.answer = lambda event: 200 if event["n"] < 5 else 503
    configure(pawl, service, concurrency=1)
    pawl.write("in.jsonl", events(10, keys=10))
    assert "gave up after waiting" in pawl.failure("--wait", "500ms")
    service.answer = lambda _: 200
    pawl.drain()
    assert [event["n"] for event in service.taken] == pawl.column() == list(range(10))


def test_a_lone_record_that_looks_like_an_outage_waits_until_it_is_skipped(pawl, service):
    service.answer = lambda event: 503 if event["n"] == 1 else 200
    configure(pawl, service)
    pawl.write("in.jsonl", events(3, keys=1))
    process = pawl.start()
    eventually(lambda: "in.jsonl:2" in pawl("status").out)
    pawl("pipeline", "skip", "p", "--note", "the service cannot take it")
    pawl.await_done(2)
    pawl.stop(process)
    assert [letter["line"] for letter in pawl.dead()] == [2]


def test_a_paused_pipeline_makes_no_calls(pawl, service):
    configure(pawl, service, rate="50/s")
    pawl.write("in.jsonl", events(10_000, keys=5))
    process = pawl.start()
    pawl.await_done(5)
    pawl("pipeline", "pause", "p")
    eventually(lambda: "paused" in pawl.log())
    time.sleep(0.2)
    calls = len(service.calls)
    time.sleep(0.3)
    assert len(service.calls) == calls
    pawl("pipeline", "resume", "p")
    eventually(lambda: len(service.calls) > calls + 5)
    pawl.stop(process)


def test_a_pause_waits_for_open_calls_and_repeats_none(pawl, service):
    service.answer = lambda event: time.sleep(2 if event["n"] == 0 else 0) or 200
    configure(pawl, service)
    pawl.write("in.jsonl", events(40, keys=20))
    process = pawl.start()
    eventually(lambda: len(service.taken) == 38)
    pawl("pipeline", "pause", "p")
    assert pawl.status()["done"] >= 39
    pawl("pipeline", "resume", "p")
    pawl.await_done(40)
    pawl.stop(process)
    assert len(service.calls) == 40


def test_a_resume_that_overtakes_a_pause_cuts_off_no_call(pawl, service):
    released = threading.Event()
    service.answer = lambda _: released.wait(60) and 200
    configure(pawl, service)
    pawl.write("in.jsonl", events(8, keys=4))
    process = pawl.start()
    eventually(lambda: len(service.calls) == 4)
    with ThreadPoolExecutor() as pool:
        pause = pool.submit(pawl, "pipeline", "pause", "p", code=1)
        eventually(lambda: "paused" in pawl.log())
        pawl("pipeline", "resume", "p")
        assert "resumed before" in pause.result().err
    eventually(lambda: "resumed" in pawl.log())
    released.set()
    pawl.await_done(8)
    pawl.stop(process)
    assert len(service.calls) == 8


def test_bad_jobs_that_look_like_an_outage_hold_up_no_good_ones_and_spend_their_attempts(pawl, service):
    service.answer = lambda job: 200 if job["good"] else 503
    job_type = {"handler": {"http": service.url}, "retry": {"attempts": 1}}
    pawl.write("pawl.yaml", json.dumps({"store": pawl.store, "jobs": {"t": job_type}}))
    pawl("migrate")
    rows = ", ".join(f"""('t', '{{"good": {int(n >= 5)}}}')""" for n in range(50))
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload) VALUES {rows}")
    assert pawl.json("run", "--drain", code=3)[0]["jobs"]["t"] == {"done": 45, "retried": 0, "incidents": 5}


def test_an_outage_of_a_single_key_sets_few_records_aside(pawl, service):
    service.answer = lambda _: 500
    configure(pawl, service, retry={"attempts": 1})
    pawl.write("in.jsonl", events(30, keys=1))
    assert "gave up" in pawl.failure("--wait", "500ms")
    assert len(pawl.dead()) == 2


def test_a_program_that_cannot_start_is_an_outage(lite):
    lite.configure(sink={"exec": ["sh", "-c", "exit 1"]}, retry={"attempts": 1})
    lite.write("in.jsonl", events(30, keys=1))
    assert "gave up" in lite.failure("--wait", "500ms")
    assert lite.dead() == []


def test_a_parked_record_is_named_and_can_be_skipped(pawl, service):
    service.answer = lambda event: 500 if event["n"] == 0 else 200
    configure(pawl, service, retry={"delay": "1h"})
    pawl.write("in.jsonl", events(4, keys=2))
    assert pawl.drain()["parked"] == 2
    assert "in.jsonl:1 is parked until" in pawl.status()["reason"]
    pawl("pipeline", "skip", "p")
    assert pawl.drain() == counts(done=1)
    assert [letter["origin"] for letter in pawl.dead()] == ["in.jsonl:1"]


# Each even record makes a call for itself and for the next one, whose key is another.
IN_PAIRS = """
    SELECT _seq, 'k' || ((n + i) % 200) AS key, '{"n":' || (n + i) || ',"k":' || ((n + i) % 200) || '}' AS payload
    FROM batch, (SELECT 0 AS i UNION SELECT 1) AS pair WHERE n % 2 = 0 ORDER BY i"""


@pytest.mark.parametrize("fan_out", [False, True])
def test_kills_and_a_flaky_service_lose_nothing_and_keep_key_order(pawl, service, fan_out):
    chance = random.Random(1)
    service.answer = lambda _: 500 if chance.random() < 0.01 else 200
    retry = {"attempts": 100, "delay": "1100ms", "max_delay": "1100ms"}
    configure(pawl, service, retry=retry, **({"transform": IN_PAIRS} if fan_out else {}))
    pawl.write("in.jsonl", events(4000, keys=200))
    for ending in [signal.SIGKILL, signal.SIGTERM] * 3:
        process, goal = pawl.start(), min(len(service.taken) + 400, 4000)
        eventually(lambda goal=goal: len(service.taken) >= goal)
        process.send_signal(ending)
        process.wait()
    pawl.drain()
    assert pawl.column() == [n - n % 2 * fan_out for n in range(4000)]
    assert first_takes_are_in_key_order(service)
    assert len({(key, event["n"]) for key, event in service.calls}) == 4000


def test_a_stop_repeats_no_call(pawl, service):
    service.answer = lambda event: time.sleep(0.02 if event["k"] == "k0" else 0) or 200
    configure(pawl, service)
    pawl.write("in.jsonl", events(600, keys=4))
    process = pawl.start()
    eventually(lambda: len(service.taken) > 200)
    pawl.stop(process)
    pawl.drain()
    assert len(service.calls) == 600
    assert first_takes_are_in_key_order(service)


def test_piped_input_is_parked_when_a_stop_cannot_wait_for_the_service(pawl, service):
    service.answer = lambda _: 503
    configure(pawl, service, source={"file": "-"}, top={"shutdown_timeout": "1s"})
    process = pawl.start(stdin=subprocess.PIPE)
    process.stdin.write(events(20, keys=3).encode())
    process.stdin.flush()
    eventually(lambda: service.calls)
    pawl.stop(process)
    service.answer = lambda _: 200
    pawl.drain()
    assert pawl.column() == list(range(20))


def test_piped_input_is_parked_behind_a_backlog_when_a_drain_gives_up(pawl, service):
    service.answer = lambda _: 503
    configure(pawl, service, source={"file": "-"}, batch={"size": 100, "bytes": "4KiB", "queue": "16KiB"})
    for first in (0, 500):
        summary = pawl.drain("--wait", "500ms", stdin=events(500, keys=3, first=first).encode(), code=1)
        assert summary["parked"] == first + 500
    service.answer = lambda _: 200
    pawl.drain()
    assert pawl.column() == list(range(1000))
    assert first_takes_are_in_key_order(service)


def test_a_piped_run_that_must_leave_its_input_fails(pawl, service):
    configure(pawl, service, source={"file": "-"})
    pawl("pipeline", "pause", "p")
    assert "send the rest once more" in pawl.failure(stdin=events(5, keys=1).encode())


def test_a_piped_drain_waits_for_another_that_takes_over(pawl, service):
    service.answer = lambda _: time.sleep(0.01) or 200
    configure(pawl, service, source={"file": "-"})
    pawl.write("first.jsonl", events(200, keys=1))
    with (pawl.folder / "first.jsonl").open() as records:
        first = pawl.start("--drain", stdin=records)
    eventually(lambda: service.taken)
    pawl.drain(stdin=events(50, keys=1, first=200).encode())
    assert first.wait(timeout=60) == 0
    assert pawl.column() == list(range(250))
