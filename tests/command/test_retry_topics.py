"""Records that wait in retry topics, and dead letters that are mirrored to a topic, on each log."""

import json
import sys
from datetime import datetime, timedelta

from project import SUM, counts, eventually, numbers

# It fails with a long reason until the file `mended` exists, unless the payload's `n` is even.
HANDLER = """
import json, os, sys
for line in sys.stdin:
    call = json.loads(line)
    payload = call["payload"]
    with open("calls", "a") as calls:
        calls.write(line if len(line) < 10000 else '{"large": true}\\n')
    fine = os.path.exists("mended") or (isinstance(payload, dict) and payload.get("n", 1) % 2 == 0)
    print(json.dumps({"outcome": "done" if fine else "retry", "reason": "é" * 50000}), flush=True)
"""
FAILURE_HEADERS = {"original_topic", "original_partition", "original_offset", "original_event_id", "retry_attempt"}
FAILURE_HEADERS |= {"first_failure_time", "last_failure_time", "failure_class", "failure_reason", "consumer_group"}


def call_handler(topics, retry, **settings):
    topics.pawl.write("handler.py", HANDLER)
    sink = {"exec": [sys.executable, "handler.py"]}
    topics.run_as(start="earliest", retry=retry, **{"fields": {}, "sink": sink} | settings)


def calls(pawl):
    return [json.loads(line) for line in (pawl.folder / "calls").read_text().splitlines()]


def test_a_record_waits_in_each_topic_and_ends_in_the_store_and_the_dlq_topic(topics):
    pawl, orders = topics.pawl, topics.orders
    call_handler(topics, {"topics": ["100ms", "1s"]})
    topics.produce('{"n":1,"k":"a"}\n{"n":2,"k":"a"}\n', "--key", "/k", "--id", "/n")
    assert pawl.drain(code=3) == counts(done=1, dead=1)
    assert [(call["id"], call["attempt"]) for call in calls(pawl)] == [("1", 1), ("2", 1), ("1", 2), ("1", 3)]
    assert all(call["headers"].keys().isdisjoint(FAILURE_HEADERS) for call in calls(pawl))

    hops = [topics.consume(topic=orders + suffix) for suffix in (".retry.100ms", ".retry.1s", ".dlq")]
    for attempt, (hop,) in enumerate(hops, 1):
        headers = hop["headers"]
        assert (hop["key"], hop["value"]) == ("a", '{"n":1,"k":"a"}')
        assert headers.keys() >= FAILURE_HEADERS
        assert (headers["original_topic"], headers["original_offset"], headers["event_id"]) == (orders, "0", "1")
        assert (headers["retry_attempt"], headers["consumer_group"]) == (str(attempt), topics.name("p"))
        assert headers["first_failure_time"] == hops[0][0]["headers"]["first_failure_time"]
    came, left = (datetime.fromisoformat(hop["time"]) for (hop,) in hops[1:])
    assert left - came >= timedelta(seconds=1)

    (letter,) = pawl.dead()
    assert (letter["origin"], letter["attempts"], letter["group"]) == (f"{orders}[0]@0", 3, topics.name("p"))
    pawl.write("mended", "")
    pawl("dlq", "replay", "--all")
    assert pawl.drain() == counts(done=1)
    assert calls(pawl)[-1]["id"] == "1"


def test_a_record_that_is_not_due_is_left_in_its_topic_and_other_groups_pass_it_over(topics):
    pawl = topics.pawl
    call_handler(topics, {"topics": ["1h"]})
    topics.produce(numbers([1]))
    assert f"left waiting in {topics.orders}.retry.1h[0]" in pawl("run", "--drain").err
    assert len(calls(pawl)) == len(topics.consume(topic=topics.orders + ".retry.1h")) == 1
    assert pawl.status()["lag_records"] == 1
    call_handler(topics, {"topics": ["2h"]})
    assert f"1 record in {topics.orders}.retry.1h[0] will not be retried" in pawl("run", "--drain").err

    other = topics.pipeline("other", sink={"exec": [sys.executable, "handler.py"]}, retry={"topics": ["1h"]})
    other["source"]["start"] = "latest"
    topics.configure(pipelines={"q": other})
    pawl.drain()
    pawl("pipeline", "seek", "q", "--topic", topics.orders + ".retry.1h", "--to", "earliest")
    pawl.drain()
    assert pawl.json("status")[0]["pipelines"]["q"]["lag_records"] == 0
    assert len(calls(pawl)) == 1


def test_copies_in_a_retry_topic_apply_once(on_kafka):
    topics, pawl, waiting = on_kafka, on_kafka.pawl, on_kafka.orders + ".retry.2s"
    sink = {"exec": [sys.executable, "handler.py"], "setup": SUM["setup"], "on_result": SUM["sql"]}
    call_handler(topics, {"topics": ["2s"]}, sink=sink, fields={"n": "int"})
    topics.produce(numbers([5]))
    assert pawl.drain("--wait", "1s") == counts()
    (hop,) = topics.kafka.consume(waiting)
    pawl.write("mended", "")
    for expected in (counts(done=1, duplicate=1), counts(duplicate=1)):
        topics.kafka.produce(waiting, [{"value": hop.value, "headers": hop.header_list, "timestamp": 1000}])
        assert pawl.drain() == expected
    assert pawl.rows("SELECT n, records FROM total") == [(5, 1)]


def test_no_value_an_empty_one_and_the_text_null_stay_three_things(topics):
    pawl, values = topics.pawl, {"none": None, "empty": "", "text": "null"}
    sink = {
        "exec": [sys.executable, "handler.py"],
        "setup": "CREATE TABLE IF NOT EXISTS t (k TEXT, raw TEXT, gone TEXT)",
    }
    sink["on_result"] = "INSERT INTO t SELECT _key, _raw, CASE WHEN _deleted THEN 'yes' ELSE 'no' END FROM batch"
    call_handler(topics, {"topics": ["1ms"]}, sink=sink)
    relay = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": topics.orders}}
    settings = {"store": pawl.store, "pipelines": {"relay": relay}} | (
        {"kafka": topics.kafka.settings} if topics.kafka else {}
    )
    pawl.write("relay.yaml", json.dumps(settings))
    pawl("migrate")
    rows = "('', 'none', NULL), ('', 'empty', ''), ('', 'text', 'null')"
    pawl.execute(f"INSERT INTO pawl_outbox (topic, key, payload) VALUES {rows}")
    assert pawl.drain("-c", "relay.yaml") == counts(done=3)

    assert pawl.drain(code=3) == counts(dead=3)
    for suffix in ("", ".retry.1ms", ".dlq"):
        assert {each["key"]: each["value"] for each in topics.consume(topic=topics.orders + suffix)} == values
    assert {each["key"]: each["payload"] for each in pawl.json("dlq", "show", "--all")} == values
    pawl.write("mended", "")
    pawl("dlq", "replay", "--all")
    assert pawl.drain() == counts(done=3)
    rows = pawl.rows("SELECT k, coalesce(raw, ''), gone FROM t ORDER BY k")
    assert rows == [("empty", "", "no"), ("none", "", "yes"), ("text", "null", "no")]


def test_headers_do_not_pile_up_over_fifty_long_errors(on_kafka):
    topics, pawl = on_kafka, on_kafka.pawl
    call_handler(topics, {"topics": ["1ms"], "attempts": 50})
    large = json.dumps({"pad": "x" * 990_000})
    topics.produce(large)
    assert pawl.drain(code=3) == counts(dead=1)
    assert len(calls(pawl)) == pawl.dead()[0]["attempts"] == 50
    (letter,) = topics.kafka.consume(topics.orders + ".dlq")
    assert letter.value.decode() == large
    assert len(letter.header_list) == len(letter.headers) < 16
    assert 900 < len(dict(letter.header_list)["failure_reason"].decode().encode()) <= 1000


def test_a_record_that_its_retry_topic_refuses_stays_in_the_store(on_kafka):
    topics, pawl = on_kafka, on_kafka.pawl
    for suffix in ("", ".retry.1ms", ".dlq"):
        topics.kafka.create(topics.orders + suffix, 1, {"max.message.bytes": 100_000})
    call_handler(topics, {"topics": ["1ms"], "attempts": 4})
    large = json.dumps({"pad": "x" * 99_700})
    topics.produce(large)
    result = pawl("run", "--drain", code=3)
    assert "stay in the store alone" in result.err
    assert len(calls(pawl)) == 4
    assert pawl("dlq", "show", "--all", "--raw").out == large + "\n"
    assert topics.kafka.values(topics.orders + ".dlq") == []


def test_a_table_pipeline_mirrors_what_it_rejects_or_an_operator_skips(topics):
    pawl = topics.pawl
    topics.run_as(dlq_topic=True)
    topics.produce('{"n":1}\nnot json\n{"n":"three"}\n')
    assert pawl.drain(code=3) == counts(done=1, dead=2)
    mirrored = topics.consume(topic=topics.orders + ".dlq")
    assert [(each["value"], each["headers"]["failure_class"]) for each in mirrored] == [
        ("not json", "reject"),
        ('{"n":"three"}', "reject"),
    ]

    call_handler(topics, {"attempts": 2, "delay": "1h", "max_delay": "1h"}, dlq_topic=True)
    topics.produce(numbers([5]))
    process = pawl.start()
    eventually(lambda: pawl.status()["parked"] == 1)
    pawl("pipeline", "skip", "p")
    eventually(lambda: len(topics.consume(topic=topics.orders + ".dlq")) == 3)
    pawl.stop(process)
