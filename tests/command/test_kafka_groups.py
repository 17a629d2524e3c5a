"""Reading Kafka: groups, rebalances, fences, transactions and logins."""

import json
import re
import signal
import socket
import threading
import time
from contextlib import closing

import psycopg2
import pytest
from broker import librdkafka_version
from logs import LogProject
from project import SUM, Project, counts, eventually, freeze, numbers

BRIEF = {"session.timeout.ms": 3000}


def spread(values, partitions):
    return [{"value": f'{{"n":{n}}}', "key": str(n), "partition": n % partitions} for n in values]


def await_members(topics, count):
    eventually(lambda: len(topics.kafka.members(topics.name("p"))) == count)


def test_it_takes_over_from_another_consumer_and_kafkas_own_tool_shows_its_lag(on_kafka):
    pawl, kafka, orders, group = on_kafka.pawl, on_kafka.kafka, on_kafka.orders, on_kafka.name("p")
    kafka.produce(kafka.create(orders, 2), spread(range(10), 2))
    kafka.commit(group, orders, {0: 3})
    on_kafka.run_as({"partitions": 2})
    pawl.drain()
    assert pawl.column() == [1, 3, 5, 6, 7, 8, 9]
    kafka.produce(orders, spread([10, 12], 2))
    table = kafka.tool("consumer.group.ConsumerGroupCommand", "--describe", "--group", group)
    rows = [line.split()[2:6] for line in table.splitlines() if orders in line]
    assert sorted(rows) == [["0", "5", "7", "2"], ["1", "5", "5", "0"]]

    kafka.commit(group, orders, {0: 0, 1: 0})  # Once there is a checkpoint, the group has no say.
    assert pawl.drain() == counts(done=2)
    assert kafka.committed(group, orders) == {0: 7, 1: 5}


def test_aborted_records_and_markers_are_passed_and_leave_no_lag(on_kafka):
    pawl, kafka, orders = on_kafka.pawl, on_kafka.kafka, on_kafka.kafka.create("orders")
    on_kafka.run_as()
    kafka.produce(orders, numbers([1, 2]).split(), transaction="commit")
    kafka.produce(orders, numbers([3, 4]).split(), transaction="abort")
    eventually(lambda: kafka.watermarks(orders)[0][1] == 6)
    assert pawl.drain() == counts(done=2)
    assert pawl.status()["lag_records"] == 0
    assert kafka.committed(on_kafka.name("p"), orders) == on_kafka.checkpoints() == {0: 6}
    assert pawl.drain() == counts()
    assert pawl.column() == [1, 2]


@pytest.mark.parametrize(("count", "complaint"), [(1, "now ends at 1"), (5, "is not the record that was read there")])
def test_a_recreated_topic_stops_the_pipeline_until_it_is_moved(on_kafka, count, complaint):
    pawl, kafka, orders = on_kafka.pawl, on_kafka.kafka, on_kafka.orders
    on_kafka.run_as()
    on_kafka.produce(numbers([-3, -2, -1]))
    pawl.drain()
    kafka.delete(orders)
    kafka.produce(kafka.create(orders), numbers(range(count)).split())
    assert re.search(f"{complaint}.*recreated.*pipeline seek", pawl.failure())
    pawl("pipeline", "seek", "p", "--to", "earliest")
    pawl.drain()
    assert pawl.column() == list(range(-3, count))


def test_a_topic_that_is_recreated_behind_a_running_nodes_back_stops_it(on_kafka):
    pawl, kafka, orders = on_kafka.pawl, on_kafka.kafka, on_kafka.orders
    on_kafka.run_as(kafka={"session.timeout.ms": 30_000})
    on_kafka.produce(numbers([-3, -2, -1]))
    process = pawl.start()
    pawl.await_done(3)
    freeze(process)
    frozen_at = time.monotonic()
    kafka.delete(orders)
    kafka.produce(kafka.create(orders), numbers(range(9)).split())
    eventually(lambda: time.monotonic() > frozen_at + 1)  # For so long it trusts a topic.
    process.send_signal(signal.SIGCONT)
    eventually(lambda: "recreated" in pawl.log() or pawl.status()["done"] > 3)
    assert pawl.column() == [-3, -2, -1]


def test_a_partition_that_is_added_is_read_from_its_beginning(on_kafka):
    pawl = on_kafka.pawl
    on_kafka.run_as(start="latest")
    process = pawl.start()
    eventually(lambda: "reading" in pawl.log())
    on_kafka.kafka.grow(on_kafka.orders, 2)
    on_kafka.kafka.produce(on_kafka.orders, spread([1, 2], 2))
    pawl.await_done(2)
    pawl.stop(process)
    assert pawl.column() == [1, 2]
    assert "keeps its own partitions" in pawl("run", "--drain").err


def test_status_says_that_a_pipeline_waits_for_its_broker(lite):
    topics = LogProject(lite)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        topics.run_as(top={"kafka": {"bootstrap.servers": f"127.0.0.1:{closed.getsockname()[1]}"}})
        lite.start()
        eventually(lambda: "waiting" in lite.log())
        eventually(lambda: "refused" in lite.rows("SELECT reason FROM pawl_pipelines")[0][0])


def test_a_node_that_was_frozen_before_its_commit_fails_its_fence(cluster, service):
    pawl, kafka = cluster.pawl, cluster.kafka
    arrived, frozen = threading.Event(), threading.Event()
    service.answer = lambda _: arrived.set() or (frozen.wait(60) and 200)
    sink = {"http": service.url, "setup": SUM["setup"], "on_result": SUM["sql"]}
    cluster.run_as(start="earliest", sink=sink, concurrency=8, kafka=BRIEF)
    cluster.produce(numbers([1, 2, 4]))
    first = pawl.start()
    eventually(lambda: len(service.calls) == 3)
    freeze(first)
    frozen.set()
    second = pawl.start()
    pawl.await_done(3)
    first.send_signal(signal.SIGCONT)
    await_members(cluster, 2)
    pawl.stop(second)
    cluster.produce(numbers([8]))
    pawl.await_done(4)
    pawl.stop(first)
    assert len(service.calls) == 7
    assert pawl.rows("SELECT n, records FROM total") == [(15, 4)]
    assert kafka.committed(cluster.name("p"), cluster.orders) == {0: 4}


def test_a_rebalance_leaves_a_paused_pipeline_paused_and_drops_nothing(cluster):
    pawl = cluster.pawl
    cluster.run_as({"partitions": 4}, sink=SUM, batch={"size": 10})
    first = pawl.start()
    await_members(cluster, 1)
    pawl("pipeline", "pause", "p")
    cluster.kafka.produce(cluster.orders, spread(range(400), 4))
    pawl.start()
    await_members(cluster, 2)
    pawl.stop(first)
    await_members(cluster, 1)
    assert (pawl.status()["done"], pawl.status()["lag_records"]) == (0, 400)
    pawl("pipeline", "resume", "p")
    pawl.await_done(400)
    assert pawl.rows("SELECT n, records FROM total") == [(sum(range(400)), 400)]


def test_a_full_queue_survives_a_rebalance_and_the_revoked_share_is_released(cluster, service):
    pawl, total = cluster.pawl, 600
    let_through = threading.Event()
    service.answer = lambda _: let_through.wait(60) and 200
    sink = {"http": service.url, "timeout": "2m", "setup": SUM["setup"], "on_result": SUM["sql"]}
    batch = {"size": 10, "bytes": "2KiB", "queue": "8KiB"}
    cluster.run_as({"partitions": 2}, start="earliest", sink=sink, concurrency=4, batch=batch)
    pawl("migrate")
    cluster.kafka.produce(cluster.orders, spread(range(total), 2))
    pawl.start()
    eventually(lambda: len(service.calls) == 4)
    pawl.start()
    eventually(lambda: len(service.calls) >= 8)
    let_through.set()
    pawl.await_done(total)
    assert pawl.rows("SELECT n, records FROM total") == [(sum(range(total)), total)]
    assert len(service.calls) < total + 60


def test_neither_a_slow_handler_nor_a_locked_store_loses_its_place_in_the_group(cluster, service):
    """Both outlast `max.poll.interval.ms` and the session."""
    pawl, kafka = cluster.pawl, cluster.kafka
    answer = threading.Event()
    service.answer = lambda _: answer.wait(60) and 200
    cluster.run_as(start="earliest", sink={"http": service.url}, kafka=BRIEF | {"max.poll.interval.ms": 3000})
    cluster.produce(numbers([1]))
    process = pawl.start()
    eventually(lambda: service.calls)
    members = kafka.members(cluster.name("p"))
    with closing(psycopg2.connect(pawl.store)) as holder:
        holder.cursor().execute("LOCK pawl_pipelines, pawl_work; SELECT pg_sleep(5)")
    answer.set()
    pawl.await_done(1)
    assert kafka.members(cluster.name("p")) == members != []
    assert len(service.calls) == 1
    pawl.stop(process)


def test_each_record_is_fetched_once_though_the_groups_member_is_another_client(on_kafka):
    pawl = on_kafka.pawl
    on_kafka.run_as({"partitions": 2}, top={"kafka": on_kafka.kafka.settings | {"debug": "fetch"}})
    process = pawl.start()
    eventually(lambda: "reading" in pawl.log())
    for done in (10, 20):
        on_kafka.kafka.produce(on_kafka.orders, spread(range(10), 2))
        pawl.await_done(done)
    pawl.stop(process)
    assert sum(map(int, re.findall(r"Enqueue (\d+) message", pawl.log()))) == 20


def test_two_sqlite_stores_in_one_group_are_named_as_a_mistake(on_kafka, tmp_path):
    on_kafka.run_as({"partitions": 2})
    first = on_kafka.pawl.start()
    eventually(lambda: "reading" in on_kafka.pawl.log())
    with Project(tmp_path / "other", "pawl.db") as other:
        LogProject(other, on_kafka.kafka).run_as({"partitions": 2})
        assert "never separate SQLite files" in other.failure()
    on_kafka.kafka.produce(on_kafka.orders, spread(range(10), 2))
    on_kafka.pawl.await_done(10)
    on_kafka.pawl.stop(first)


def test_sasl_plain_over_tls_reads_and_writes_and_no_password_is_shown(on_kafka):
    pawl, kafka, copy = on_kafka.pawl, on_kafka.kafka, on_kafka.name("copy")
    secure = kafka.secure_settings()
    on_kafka.run_as(top={"kafka": secure, "log": {"level": "debug"}}, sink={"topic": copy})
    results = [on_kafka.produce(numbers([1, 2])), pawl("check"), pawl("run", "--drain"), pawl("status")]
    assert kafka.values(copy) == [b'{"n":1}', b'{"n":2}']

    on_kafka.run_as(top={"kafka": secure | {"sasl.password": "not-the-password"}})
    results.append(pawl("run", "--drain", "--wait", "1s", code=1))
    assert "Invalid username or password" in results[-1].err
    shown = "".join(result.out + result.err for result in results) + json.dumps(
        pawl.rows("SELECT * FROM pawl_pipelines")
    )
    assert secure["sasl.password"] not in shown
    assert "not-the-password" not in shown


def test_scram_works_or_the_error_says_that_librdkafka_is_too_old(on_kafka):
    on_kafka.configure(kafka=on_kafka.kafka.secure_settings(mechanism="SCRAM-SHA-256"))
    if librdkafka_version() >= (2, 6, 1):
        assert on_kafka.orders in on_kafka.pawl("topic", "list").out
    else:
        assert "2.6.1" in on_kafka.pawl("topic", "list", code=1).err
