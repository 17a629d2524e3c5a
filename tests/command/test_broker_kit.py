"""The Kafka tests prove nothing unless their broker, peers and proxy do what they claim."""

from collections import Counter

import pytest
from confluent_kafka import KafkaException
from project import eventually

ONE_BY_ONE = {"batch.num.messages": 1, "linger.ms": 0, "retry.backoff.ms": 1, "reconnect.backoff.ms": 0}


def test_java_and_python_agree_on_records_and_partitions(kafka):
    topic = kafka.create("orders", partitions=6)
    records = [{"key": f"é{n}", "value": value, "headers": {"h": "ü"}} for n, value in enumerate([None, "", "null"])]
    from_java, from_python = kafka.java_produce(topic, records), kafka.produce(topic, records)
    assert [partition for partition, _ in from_java] == [partition for partition, _ in from_python]

    read = kafka.consume(topic)
    assert Counter(record.value for record in read) == {None: 2, b"": 2, b"null": 2}
    assert [
        (line["partition"], line["offset"], line["key"], line["headers"]) for line in kafka.java_consume(topic)
    ] == [(record.partition, record.offset, record.key.decode(), record.headers) for record in read]


def test_aborted_and_deleted_records_are_not_read(kafka):
    topic = kafka.create("orders")
    kafka.produce(topic, ["a", "b"], transaction="commit")
    kafka.produce(topic, ["c"], transaction="abort")
    kafka.delete_records(topic, before=1)
    eventually(lambda: kafka.watermarks(topic) == {0: (1, 5)})
    assert kafka.values(topic) == [b"b"]


def test_a_group_has_offsets_and_members(kafka):
    topic, group = kafka.create("orders", partitions=2), kafka.name("group")
    kafka.commit(group, topic, {1: 7})
    assert kafka.committed(group, topic) == {1: 7}
    with kafka.consumer(group) as consumer:
        consumer.subscribe([topic])
        eventually(lambda: consumer.poll(0) or kafka.members(group))
    assert kafka.members(group) == []


def test_only_the_guest_is_denied_and_only_forbidden_topics(kafka):
    allowed, forbidden = kafka.create("orders"), kafka.create("forbidden-" + kafka.name("orders"))
    kafka.produce(allowed, ["a"], settings=kafka.secure_settings("guest"))
    kafka.produce(forbidden, ["a"], settings=kafka.secure_settings("pawl"))
    with pytest.raises(KafkaException, match="TOPIC_AUTHORIZATION_FAILED"):
        kafka.produce(forbidden, ["a"], settings=kafka.secure_settings("guest"))


def test_each_lost_acknowledgement_is_a_duplicate(kafka):
    topic = kafka.create("orders")
    with kafka.proxy(lose_acks=0.15) as proxy:
        kafka.produce(topic, map(str, range(10)), settings=ONE_BY_ONE | {"bootstrap.servers": proxy.address, "acks": 1})
    values = kafka.values(topic)
    assert proxy.lost_acks > 0
    assert (len(set(values)), len(values)) == (10, 10 + proxy.lost_acks)


def test_each_dropped_write_is_a_loss(kafka):
    topic = kafka.create("orders")
    with kafka.proxy(drop_writes=0.1) as proxy:
        kafka.produce(topic, map(str, range(50)), settings=ONE_BY_ONE | {"bootstrap.servers": proxy.address, "acks": 0})
        eventually(lambda: proxy.writes == 50)
    assert proxy.dropped_writes > 0
    eventually(lambda: len(kafka.values(topic)) == 50 - proxy.dropped_writes)
