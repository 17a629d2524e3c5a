"""Pipelines that read and write topics, on each log."""

import json
import signal
from datetime import UTC, datetime

import pytest
from logs import LogProject
from project import SUM, counts, eventually, numbers


def keyed(values):
    return "".join(json.dumps({"n": n, "k": f"key-{n % 7}"}) + "\n" for n in values)


def test_a_sum_goes_on_from_its_checkpoints_which_show_as_the_groups_lag(topics):
    pawl = topics.pawl
    topics.run_as({"partitions": 3}, sink=SUM)
    topics.produce(keyed(range(100)), "--key", "/k")
    assert pawl.status()["lag_records"] == 100
    assert pawl.drain() == counts(done=100)
    topics.produce(keyed(range(100, 130)), "--key", "/k")
    assert pawl.status()["lag_records"] == topics.describe()["groups"][topics.name("p")]["lag"] == 30
    assert pawl.drain() == counts(done=30)
    assert pawl.rows("SELECT n, records FROM total") == [(sum(range(130)), 130)]

    pawl("pipeline", "reset", "p", "--yes")
    assert pawl.drain() == counts(done=130)
    assert pawl.rows("SELECT n, records FROM total") == [(sum(range(130)), 130)]


def test_the_batch_has_each_records_place_key_time_and_headers(topics):
    sql = "INSERT INTO t SELECT _partition, _offset, _key, _id, tenant, _time FROM batch ORDER BY _seq"
    setup = "CREATE TABLE IF NOT EXISTS t (part INT, place INT, k TEXT, id TEXT, tenant TEXT, made TEXT)"
    fields = {"tenant": {"type": "text", "from": "header:Tenant_ID"}}
    topics.run_as({"partitions": 2}, fields=fields, sink={"setup": setup, "sql": sql})
    topics.produce(keyed([1, 2]), "--key", "/k", "--id", "/n", "--partition", "1", "--header", "tenant_id=acme")
    topics.pawl.drain()
    rows = topics.pawl.rows("SELECT * FROM t ORDER BY place")
    assert [row[:5] for row in rows] == [(1, 0, "key-1", "1", "acme"), (1, 1, "key-2", "2", "acme")]
    assert datetime.fromisoformat(rows[0][5]) == datetime.fromisoformat(topics.consume()[0]["time"])


def test_start_and_seek_choose_where_to_go_on(topics):
    pawl = topics.pawl
    topics.produce(numbers([1, 2]))
    topics.run_as(start="latest")
    assert pawl.drain() == counts()
    between = datetime.now(UTC).isoformat()
    topics.produce(numbers([3, 4, 5]))
    assert pawl.drain() == counts(done=3)
    for target, again in [
        (["--to", between], 3),
        (["--partition", "0", "--offset", "4"], 1),
        (["--to", "earliest"], 5),
    ]:
        assert "(was 5)" in pawl("pipeline", "seek", "p", *target).out
        assert pawl.drain() == counts(done=again)
    assert "0 to 5" in pawl("pipeline", "seek", "p", "--partition", "0", "--offset", "6", code=2).err
    assert "a time such as" in pawl("pipeline", "seek", "p", "--to", "yesterday", code=2).err

    topics.run_as(start=between)
    pawl("pipeline", "reset", "p", "--yes")
    pawl.drain()
    assert pawl.column() == [3, 4, 5]


def test_a_running_pipeline_follows_its_topic_and_obeys_operators(topics):
    pawl = topics.pawl
    topics.run_as(sink=SUM)
    process = pawl.start()
    topics.produce(numbers([1, 2]))
    pawl.await_done(2)
    pawl("pipeline", "pause", "p")
    topics.produce(numbers([4, 8]))
    pawl("pipeline", "seek", "p", "--partition", "0", "--offset", "3")
    pawl("pipeline", "resume", "p")
    pawl.await_done(3)
    pawl.stop(process)
    assert pawl.rows("SELECT n, records FROM total") == [(11, 3)]


def test_an_expired_checkpoint_stops_the_pipeline_until_it_is_moved(topics):
    pawl = topics.pawl
    topics.run_as()
    topics.produce(numbers([1, 2]))
    pawl.drain()
    topics.produce(numbers([3, 4, 5]))
    if topics.kafka:
        topics.kafka.delete_records(topics.orders, 5)
    else:
        topics.run_as({"retention": "1ms"})
        pawl("topic", "compact", topics.orders)
        topics.run_as()
    topics.produce(numbers([6]))
    assert f"{topics.orders}[0]: the checkpoint is 2 but the topic now starts at 5" in pawl.failure()
    assert topics.checkpoints() == {0: 2}
    pawl("pipeline", "seek", "p", "--partition", "0", "--to", "earliest")
    pawl.drain()
    assert pawl.column() == [1, 2, 6]


def test_the_checkpoint_follows_what_compaction_left(topics):
    pawl = topics.pawl
    orders = {"compact": True}
    if topics.kafka:
        eager = {"cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0.001}
        topics.kafka.create(topics.orders, 1, eager)
    topics.run_as(orders, batch={"size": 2})
    keys = {100: "a", 103: "b"}
    topics.produce("".join(f'{{"n":{n},"k":"{keys.get(n, "c")}"}}\n' for n in range(50_001)), "--key", "/k")
    if topics.kafka:
        topics.produce('{"n":50001,"k":"d"}', "--key", "/k")  # The newest segment is never compacted.
        eventually(lambda: len(topics.consume("--limit", "5")) == 4)
    else:
        topics.produce('{"n":50001,"k":"d"}', "--key", "/k")
        pawl("topic", "compact", topics.orders)
    assert pawl.drain() == counts(done=4)
    assert pawl.column() == [100, 103, 50_000, 50_001]
    assert topics.checkpoints() == {0: 50_002}
    assert pawl.drain() == counts()


@pytest.mark.parametrize(("key", "tombstone"), [(["n"], "1"), (["n", "k"], '{"n":1,"k":"key-1"}')])
def test_a_tombstone_deletes_by_the_tables_key_whatever_where_says(pawl, key, tombstone):
    topics = LogProject(pawl)
    topics.run_as(fields={"n": "int", "k": "text"}, where="k <> 'key-3'", sink={"table": "t", "key": key})
    topics.produce(keyed([1, 2, 3]))
    topics.produce(tombstone, "--tombstones")
    assert pawl.drain() == counts(done=3, ignored=1)
    assert pawl.column() == [2]


def test_a_transform_cannot_send_a_record_back_by_an_oversight(lite):
    topics = LogProject(lite)
    for columns, sink, complaint in [
        ("", "{topic}", "must select `topic`"),
        (", 'a' AS topic", "big", "counts only if"),
        (", 'a' AS kee", "big", 'did you mean "key"'),
    ]:
        topics.run_as(transform=f"SELECT _seq, n AS payload{columns} FROM batch", sink={"topic": sink})
        assert complaint in lite("check", code=2).err

    transform = "SELECT _seq, n AS payload, CASE WHEN n > 5 THEN 'big' END AS topic FROM batch"
    topics.run_as(transform=transform, sink={"topic": "{topic}"})
    lite("topic", "create", "big")
    topics.produce(numbers([7, 1, 9]))
    assert lite.drain(code=3) == counts(done=2, dead=1)
    assert [each["value"] for each in topics.consume(topic="big")] == ["7", "9"]


def test_a_file_goes_through_two_topics_in_one_drain(topics):
    pawl, invoices = topics.pawl, topics.name("invoices")
    pawl.write("in.csv", "n,k\n1,a\n2,b\n3,a\n")
    load = {"source": {"file": "in.csv"}, "fields": {"n": "int", "k": "text"}, "key": "k"}
    load["sink"] = {"topic": topics.orders, "headers": {"tenant_id": "acme"}}
    transform = """SELECT _seq, '{"n":' || (n * times) || '}' AS payload
                   FROM batch, (SELECT 10 AS times UNION SELECT 100) AS f
                   WHERE n <> 2 ORDER BY times"""
    bill = topics.pipeline("bill", transform=transform, sink={"topic": invoices})
    keep = topics.pipeline() | {"source": {"topic": invoices, "group": topics.name("p")}}
    topics.configure(pipelines={"p": keep, "bill": bill, "load": load})
    pawl("migrate")
    pawl("run", "--drain")
    assert pawl.column() == [10, 30, 100, 300]

    orders, billed = topics.consume(), topics.consume(topic=invoices)
    assert [(each["key"], json.loads(each["value"])) for each in orders[:2]] == [
        ("a", {"n": 1, "k": "a"}),
        ("b", {"n": 2, "k": "b"}),
    ]
    assert len({each["headers"]["event_id"] for each in orders + billed}) == 7
    causes = [orders[0]["headers"]["event_id"]] * 2 + [orders[2]["headers"]["event_id"]] * 2
    assert [each["headers"]["causation_id"] for each in billed] == causes
    assert [each["headers"]["correlation_id"] for each in billed] == causes
    assert {(each["key"], each["headers"]["tenant_id"]) for each in billed} == {("a", "acme")}

    pawl("pipeline", "seek", "bill", "--to", "earliest")
    pawl("run", "--drain", "--only", "bill")
    assert [each["headers"] for each in topics.consume(topic=invoices)[4:]] == [each["headers"] for each in billed]


def test_publishing_through_kills_loses_nothing_and_repeats_only_on_kafka(topics):
    pawl, total = topics.pawl, 20_000
    pawl.write("in.jsonl", keyed(range(total)))
    load = {
        "source": {"file": "in.jsonl"},
        "fields": {"k": "text"},
        "key": "k",
        "batch": {"size": 100, "queue": "64KiB", "bytes": "16KiB"},
    }
    topics.configure({"partitions": 2}, pipelines={"p": load | {"sink": {"topic": topics.orders}}})
    for done in (1, total // 3):
        process = pawl.start()
        pawl.await_done(done)
        process.kill()
    pawl.drain()
    records = topics.consume()
    firsts = list({each["headers"]["event_id"]: json.loads(each["value"])["n"] for each in records}.values())
    assert sorted(firsts) == list(range(total))
    assert topics.kafka or len(records) == total
    for key in range(7):
        assert [n for n in firsts if n % 7 == key] == list(range(key, total, 7))


def test_lag_with_no_progress_shows_as_stalled(topics, service):
    pawl = topics.pawl
    service.answer = lambda _: 503
    topics.run_as(start="earliest", sink={"http": service.url}, on_failure="stop")
    pawl.write("old.jsonl", '{"n":1}\n')
    if topics.kafka:
        pawl("migrate")
        topics.kafka.produce(
            topics.orders, [{"value": '{"n":1}', "timestamp": int(datetime.now(UTC).timestamp() - 90) * 1000}]
        )
    else:
        pawl("migrate")
        pawl.execute(
            """INSERT INTO pawl_outbox (topic, payload, created_at) VALUES ('orders', '{"n":1}', '2026-01-01')"""
        )
        relay = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": "{topic}"}}
        pawl.write("relay.yaml", json.dumps({"store": pawl.store, "pipelines": {"relay": relay}}))
        pawl("run", "--drain", "-c", "relay.yaml")
    process = pawl.start()
    eventually(lambda: service.calls)
    assert pawl.status()["state"] == "running"
    pawl.execute("UPDATE pawl_checkpoints SET updated_at = updated_at - 61000000")
    status = pawl.status()
    assert (status["state"], status["lag_records"]) == ("stalled", 1)
    assert status["reason"].startswith(f"{topics.orders}[0] has had records waiting")
    service.answer = lambda _: 200
    pawl.await_done(1)
    assert pawl.status()["state"] == "running"
    process.send_signal(signal.SIGTERM)


@pytest.mark.parametrize(
    ("top", "pipeline", "complaint"),
    [
        ({"kafka": {"bootstrap.servers": "", "acks": 1}}, {}, "needs the brokers"),
        ({}, {"kafka": {"enable.auto.commit": True}}, "before they are applied"),
        ({}, {"kafka": {"linger_ms": 5}}, 'did you mean "linger.ms"'),
        ({}, {"kafka": {"acks": 1, "enable.idempotence": True}}, "only with `acks: all`"),
        ({}, {"sink": {"http": "http://127.0.0.1:1/"}}, "start: latest"),
        ({}, {"sink": {"topic": "orders"}}, "without end"),
        ({}, {"sink": {"topic": {"topic": None}}}, "put it in quotes"),
        ({}, {"source": {"topic": "two words"}}, "no name for a topic"),
        ({}, {"source": {"topic": "orders", "start": "newest"}}, "earliest, latest"),
        ({}, {"retry": {"topics": ["1m"]}}, "calls a handler"),
        ({"topics": {"orders": {"partitions": 0}}}, {}, "partitions"),
    ],
)
def test_a_mistake_about_topics_is_named_with_its_line(lite, top, pipeline, complaint):
    lite.configure(top=top, **{"source": {"topic": "orders"}} | pipeline)
    error = lite("check", code=2).err
    assert "pawl.yaml:" in error
    assert complaint in error


def test_check_says_what_each_choice_gives_up(lite):
    relay = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": "{topic}"}}
    notify = {"source": {"topic": "orders", "start": "latest"}, "sink": {"http": "http://127.0.0.1:1/"}}
    pipelines = {"safe": relay, "notify": notify | {"retry": {"topics": ["1m", "10m", "1h"]}}}
    pipelines["quick"] = {"source": {"topic": "orders"}, "sink": {"topic": "copy"}, "kafka": {"acks": 0}}

    pipelines["slip"] = {"source": {"topic": "cpy"}, "sink": {"sql": "SELECT 1"}}

    def check(**top):
        lite.write("pawl.yaml", json.dumps({"pipelines": pipelines} | top))
        return lite.json("check")[0]["pipelines"]

    here, there = check(), check(kafka={"bootstrap.servers": "127.0.0.1:1"})
    assert here["safe"]["guarantee"].startswith("exactly once")
    assert there["safe"]["guarantee"].startswith("at least once")
    assert here["safe"]["warnings"] == there["safe"]["warnings"] == here["quick"]["warnings"] == []
    assert "can be lost unnoticed" in there["quick"]["warnings"][0]
    assert 'did you mean "copy"' in here["slip"]["warnings"][-1]
    assert "give up key order" in here["notify"]["warnings"][0]
    assert not (lite.folder / "pawl.db").exists()
