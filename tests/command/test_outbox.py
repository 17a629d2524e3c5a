"""The relay, from either store into each log."""

import json
import signal
from contextlib import closing

import psycopg2
import pytest
from logs import LogProject
from project import counts, eventually, freeze

RELAY = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": "{topic}"}}


def relay(topics, orders=None, **settings):
    topics.configure(orders, pipelines={"p": RELAY | settings})
    topics.pawl("migrate")


def insert(topic, values, key="k"):
    rows = ", ".join(f"""('{topic}', '{key}', '{{"n":{n}}}')""" for n in values)
    return f"INSERT INTO pawl_outbox (topic, key, payload) VALUES {rows}"


def published(topics):
    return [json.loads(value)["n"] for value in topics.values()]


def test_rows_become_events_and_are_deleted(topics):
    pawl = topics.pawl
    relay(topics)
    pawl.execute(f"""
        INSERT INTO pawl_outbox (topic, key, payload, event_id, event_type, headers)
        VALUES ('{topics.orders}', 'o-1', '{{"n": 1}}', 'mine', 'paid', '{{"tenant_id": "acme"}}')""")
    pawl.execute(insert(topics.orders, [2]))
    status = pawl.status()
    assert status["lag_records"] == 2
    assert status["oldest_waiting"]
    assert pawl.drain() == counts(done=2)
    assert pawl.status()["lag_records"] == 0
    pawl.execute(insert(topics.orders, [2]))
    pawl.drain()

    first, second, third = topics.consume()
    assert (first["key"], first["value"]) == ("o-1", '{"n": 1}')
    assert first["headers"] == {"tenant_id": "acme", "event_id": "mine", "event_type": "paid"}
    assert second["headers"]["event_id"] != third["headers"]["event_id"]
    assert pawl.column("SELECT count(*) FROM pawl_outbox") == [0]


def test_a_row_that_cannot_be_published_is_a_dead_letter_to_replay(topics):
    pawl, later = topics.pawl, topics.name("later")
    relay(topics)
    pawl.execute(";".join(insert(topic, [n]) for n, topic in enumerate([later, "two words", topics.orders])))
    pawl.execute(f"INSERT INTO pawl_outbox (topic, payload, headers) VALUES ('{topics.orders}', '{{}}', '[1]')")
    (event_id,) = pawl.column("SELECT event_id FROM pawl_outbox ORDER BY id LIMIT 1")
    assert pawl.drain(code=3) == counts(done=1, dead=3)
    assert published(topics) == [2]
    letters = pawl.dead()
    for letter, complaint in zip(letters, ["unknown_topic", "two words", "not a JSON object"], strict=True):
        assert complaint in letter["reason"]

    pawl("topic", "create", later)
    pawl("dlq", "replay", str(letters[0]["id"]))
    assert pawl.drain() == counts(done=1)
    assert [each["headers"]["event_id"] for each in topics.consume(topic=later)] == [event_id]


@pytest.fixture(params=["postgres", "kafka"])
def on_postgres(request):
    return request.getfixturevalue({"postgres": "in_postgres", "kafka": "cluster"}[request.param])


def test_a_row_that_commits_late_is_relayed_and_one_that_rolls_back_is_not(on_postgres):
    topics, pawl = on_postgres, on_postgres.pawl
    relay(topics)
    process = pawl.start()
    with closing(psycopg2.connect(pawl.store)) as slow, closing(psycopg2.connect(pawl.store)) as doomed:
        doomed.cursor().execute(insert(topics.orders, [6]))
        slow.cursor().execute(insert(topics.orders, [7]))
        pawl.execute(insert(topics.orders, [8]))
        pawl.await_done(1)
        doomed.rollback()
        slow.commit()
    pawl.await_done(2)
    pawl.stop(process)
    assert published(topics) == [8, 7]


def test_a_frozen_relay_is_fenced_and_no_event_of_a_key_first_arrives_out_of_order(cluster):
    pawl, total = cluster.pawl, 2000
    relay(cluster, batch={"size": 100}, kafka={"linger.ms": 100})
    pawl.execute(insert(cluster.orders, range(total)))
    first = pawl.start()
    pawl.await_done(1)
    freeze(first)
    assert 0 < pawl.status()["lag_records"] < total
    cluster.configure(pipelines={"p": RELAY})
    second = pawl.start()
    pawl.await_done(total)
    first.send_signal(signal.SIGCONT)
    eventually(lambda: "standing by" in pawl.log())

    pawl.stop(second)
    pawl.execute(insert(cluster.orders, [total]))
    pawl.await_done(total + 1)
    assert pawl.status()["done"] == total + 1
    arrivals = {each.headers["event_id"]: each.json["n"] for each in cluster.kafka.consume(cluster.orders)}
    assert list(arrivals.values()) == list(range(total + 1))


def test_rows_stay_until_kafka_acknowledges_them(on_kafka):
    pawl = on_kafka.pawl
    relay(on_kafka)
    pawl.execute(insert(on_kafka.orders, range(3)))
    with on_kafka.kafka.proxy(lose_acks=1) as proxy:
        on_kafka.configure(pipelines={"p": RELAY}, kafka={"bootstrap.servers": proxy.address})
        process = pawl.start()
        eventually(lambda: proxy.lost_acks >= 2)
        assert pawl.column("SELECT count(*) FROM pawl_outbox") == [3]
        proxy.lose_acks = 0
        pawl.await_done(3)
        pawl.stop(process)
    assert [each.json["n"] for each in on_kafka.kafka.consume(on_kafka.orders)] == [0, 1, 2]
    assert pawl.dead() == []


def test_a_column_mapping_reads_debeziums_table(topics):
    pawl, topic = topics.pawl, f"outbox.event.{topics.orders}"
    kinds = ("uuid", "jsonb", "bigserial") if pawl.postgres else ("text", "text", "integer")
    columns = "id {} PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload {}, seq {}".format(*kinds)
    pawl.execute(f"CREATE TABLE outbox ({columns})")
    ids = [f"{digit * 8}-0000-4000-8000-000000000000" for digit in "f01"]
    for n, event_id in enumerate(ids):
        pawl.execute(
            f"""INSERT INTO outbox VALUES ('{event_id}', '{topics.orders}', 'o-1', 'paid', '{{"n": {n}}}', {n})"""
        )
    columns = {"topic": "aggregatetype", "key": "aggregateid", "event_type": "type"}

    def configure():
        pipeline = {"source": {"outbox": "outbox", "columns": columns}, "sink": {"topic": "outbox.event.{topic}"}}
        topics.configure(pipelines={"p": pipeline}, topics={topic: {"partitions": 1}})

    configure()
    assert "columns.order" in pawl("check", code=2).err
    columns["order"] = "seq"
    configure()
    assert pawl.drain() == counts(done=3)
    events = topics.consume(topic=topic)
    assert [(each["key"], json.loads(each["value"])["n"]) for each in events] == [("o-1", 0), ("o-1", 1), ("o-1", 2)]
    assert [each["headers"] for each in events] == [{"id": one, "event_id": one, "event_type": "paid"} for one in ids]


def test_equal_rows_under_an_id_that_sqlite_reuses_are_different_events(lite):
    topics = LogProject(lite)
    lite.execute("CREATE TABLE box (id integer PRIMARY KEY, payload text)")
    topics.configure(pipelines={"p": {"source": {"outbox": "box"}, "sink": {"topic": "orders"}}})
    for _ in range(3):
        lite.execute("INSERT INTO box (payload) VALUES ('{}')")
        lite.drain()
    assert len({each["headers"]["event_id"] for each in topics.consume()}) == 3


def test_a_replayed_row_does_not_expire_on_arrival(lite):
    topics = LogProject(lite)
    relay(topics, {"retention": "1d"})
    lite.execute(
        "INSERT INTO pawl_outbox (topic, payload, headers, created_at) VALUES ('orders', '1', 'x', '2020-01-01')"
    )
    lite.drain(code=3)
    lite("dlq", "replay", "--all")
    lite.drain()
    lite("topic", "compact", "orders")
    assert topics.values() == ["1"]


def test_an_outbox_feeds_a_handler_in_the_order_of_each_key(pawl, service):
    failures = iter([500])
    service.answer = lambda payload: next(failures, 200) if payload["n"] == 0 else 200
    pawl.configure(source={"outbox": "pawl_outbox"}, sink={"http": service.url}, concurrency=4, retry={"delay": "10ms"})
    pawl("migrate")
    pawl.execute(insert("orders", range(5)) + ";" + insert("orders", [5], key="other"))
    assert pawl.drain() == counts(done=6)
    assert [payload["n"] for payload in service.taken if payload["n"] < 5] == list(range(5))
    assert service.overlaps == 0
