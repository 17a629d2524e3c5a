"""A real Kafka broker, seen through clients that share no code with Pawl's own: Python's, Java's and kcat."""

import fcntl
import functools
import hashlib
import json
import os
import socket
import struct
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic
from project import ROOT, eventually
from proxy import Proxy, endpoint, frames

PATIENCE = 60
# Taken before conftest.py points child processes at another librdkafka, which only Pawl should get.
PEER_ENVIRONMENT = dict(os.environ)


def run(*command, stdin=""):
    result = subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=300, env=PEER_ENVIRONMENT
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def script(*arguments):
    return run(ROOT / "scripts/kafka", *arguments).strip()


@functools.cache
def librdkafka_version():
    """Of the library that Pawl loads, as in (2, 0, 2)."""
    ask = "import ctypes; print(ctypes.CDLL('librdkafka.so.1').rd_kafka_version())"
    return tuple(int(subprocess.check_output([sys.executable, "-c", ask])).to_bytes(4)[:3])


@contextmanager
def exclusively(path):
    """Among the processes that run tests side by side."""
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@functools.cache
def java_peer():
    """The command that runs tests/java/Peer.java, which is compiled once beside Kafka's jars."""
    source, jars = ROOT / "tests/java/Peer.java", script("classpath")
    classes = Path(jars).parent / f"peer-{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}"
    with exclusively(classes.with_suffix(".lock")):
        if not (classes / "Peer.class").exists():
            run("javac", "-proc:none", "-Xlint:all,-path", "-Werror", "-cp", jars, "-d", classes, source)
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    return ["java", *options, "-cp", f"{classes}:{jars}", "Peer"]


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    header_list: list[tuple[str, bytes | None]]

    @property
    def headers(self):
        """As text. Of a repeated name, the last."""
        return {name: value if value is None else value.decode(errors="replace") for name, value in self.header_list}

    @property
    def json(self):
        return json.loads(self.value)


class Broker:
    """The broker that scripts/kafka keeps in `folder`. Other tests use it too, so names come from `name`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.addresses = json.loads((self.folder / "addresses.json").read_text())
        self.address = self.addresses["plaintext"]
        self.settings = {"bootstrap.servers": self.address}
        self.prefix = f"t{uuid.uuid4().hex[:12]}-"
        self.admin = self.client(AdminClient)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if topics := self.topics():
            self.finish(self.admin.delete_topics(topics))
        self.admin = None

    def name(self, name):
        """For a topic or a group of this test alone."""
        return self.prefix + name

    def secure_settings(self, user="pawl", mechanism="PLAIN"):
        """SASL over TLS. The user `guest` is denied every topic that begins with "forbidden"."""
        return {
            "bootstrap.servers": self.addresses["sasl_ssl"],
            "security.protocol": "SASL_SSL",
            "ssl.ca.location": self.addresses["ca"],
            "sasl.mechanism": mechanism,
            "sasl.username": user,
            "sasl.password": self.addresses["passwords"][user],
        }

    @contextmanager
    def proxy(self, **faults):
        """A `Proxy`, once no other test has the broker's one port for it."""
        with exclusively(self.folder / "proxy.lock"), Proxy(self.folder, **faults) as proxy:
            yield proxy

    def client(self, kind, settings=None):
        # Without a low level, each attempt to reach a stopped broker is printed.
        return kind(self.settings | {"log_level": 2, "reconnect.backoff.max.ms": 200} | (settings or {}))

    def consumer(self, group=None, settings=None):
        usual = {"group.id": group or self.name("reader"), "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        return closing(self.client(Consumer, usual | (settings or {})))

    @staticmethod
    def finish(futures):
        return [future.result(PATIENCE) for future in futures.values()]

    def metadata(self):
        return self.admin.list_topics(timeout=PATIENCE).topics

    def topics(self):
        """This test's, whoever created them."""
        return sorted(topic for topic in self.metadata() if self.prefix in topic)

    def partitions(self, topic):
        return sorted(self.metadata()[topic].partitions)

    def create(self, name, partitions=1, config=None):
        """Returns the topic's whole name, which is `name` itself if that has the prefix in it."""
        topic = name if self.prefix in name else self.name(name)
        config = {key: str(value) for key, value in (config or {}).items()}
        self.finish(self.admin.create_topics([NewTopic(topic, partitions, 1, config=config)]))
        self.await_partitions(topic, partitions)
        return topic

    def grow(self, topic, partitions):
        self.finish(self.admin.create_partitions([NewPartitions(topic, partitions)]))
        self.await_partitions(topic, partitions)

    def await_partitions(self, topic, count):
        """The controller answers before the broker has heard."""
        eventually(lambda: topic in self.metadata() and len(self.partitions(topic)) == count)

    def delete(self, topic):
        self.finish(self.admin.delete_topics([topic]))
        eventually(lambda: topic not in self.metadata())

    def config(self, topic):
        (entries,) = self.finish(self.admin.describe_configs([ConfigResource("topic", topic)]))
        return {name: entry.value for name, entry in entries.items()}

    def produce(self, topic, records, *, transaction=None, settings=None):
        """Returns the (partition, offset) of each record, in their order.

        A record is a value (text, bytes or None), or a dict of any of value, key, headers, partition and timestamp.
        `transaction` is "commit" or "abort". Keys land where Java puts them.
        """
        usual = {"partitioner": "murmur2_random", "enable.idempotence": bool(transaction), "max.in.flight": 1}
        if transaction:
            usual["transactional.id"] = self.name("writer")
        producer = self.client(Producer, usual | (settings or {}))
        # Otherwise the first record can wait a second for the topic's leaders.
        producer.list_topics(topic, timeout=PATIENCE)
        if transaction:
            producer.init_transactions(PATIENCE)
            producer.begin_transaction()
        reports = {}

        def report(index, error, message):
            reports[index] = error or (message.partition(), message.offset())

        for index, record in enumerate(records):
            fields = record if isinstance(record, dict) else {"value": record}
            producer.produce(topic, on_delivery=functools.partial(report, index), **fields)
            if index % 20_000 == 19_999:  # The client's queue is bounded.
                producer.flush(PATIENCE)
        assert producer.flush(PATIENCE) == 0, "some records were not delivered"
        for outcome in reports.values():
            if isinstance(outcome, KafkaError):
                raise KafkaException(outcome)
        if transaction:
            {"commit": producer.commit_transaction, "abort": producer.abort_transaction}[transaction](PATIENCE)
        return [reports[index] for index in sorted(reports)]

    def consume(self, topic, settings=None):
        """Every committed `Record`, by partition and offset."""
        records, unfinished, deadline = [], set(self.partitions(topic)), time.monotonic() + 2 * PATIENCE
        with self.consumer(settings={"enable.partition.eof": True} | (settings or {})) as consumer:
            consumer.list_topics(topic, timeout=PATIENCE)
            consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
            while unfinished:
                assert time.monotonic() < deadline, f"{topic} never ended"
                if (message := consumer.poll(1)) is None:
                    continue
                if not message.error():
                    place = message.partition(), message.offset(), message.timestamp()[1]
                    records.append(Record(*place, message.key(), message.value(), message.headers() or []))
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(message.error())
        return sorted(records, key=lambda record: record[:2])

    def values(self, topic):
        return [record.value for record in self.consume(topic)]

    def watermarks(self, topic):
        """For each partition, its first offset and the one after its last."""
        with self.consumer() as consumer:
            return {
                partition: consumer.get_watermark_offsets(TopicPartition(topic, partition), PATIENCE)
                for partition in self.partitions(topic)
            }

    def committed(self, group, topic):
        """The group's next offset, for each partition that has one. Asking does not join the group."""
        with self.consumer(group) as consumer:
            found = consumer.committed([TopicPartition(topic, each) for each in self.partitions(topic)], PATIENCE)
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def commit(self, group, topic, offsets):
        """As an earlier consumer would have. The group must have no members."""
        with self.consumer(group) as consumer:
            consumer.committed([TopicPartition(topic, 0)], PATIENCE)  # Waits for the coordinator.
            consumer.commit(offsets=[TopicPartition(topic, *each) for each in offsets.items()], asynchronous=False)

    def members(self, group):
        """The ids of the group's members, or none while it rebalances."""
        groups = self.admin.list_groups(group, timeout=PATIENCE)
        return sorted(member.id for each in groups if each.state == "Stable" for member in each.members)

    def delete_records(self, topic, before, partition=0):
        """As retention would. Debian's Python client lacks DeleteRecords, so this speaks its version 0."""
        name = topic.encode()
        request = struct.pack(">hhih", 21, 0, 1, -1)
        request += struct.pack(f">ih{len(name)}siiqi", 1, len(name), name, 1, partition, before, PATIENCE * 1000)
        with socket.create_connection(endpoint(self.address), PATIENCE) as connection:
            connection.sendall(len(request).to_bytes(4) + request)
            (error,) = struct.unpack(">h", next(frames(connection))[-2:])
        if error:
            raise KafkaException(KafkaError(error))

    def java_produce(self, topic, records, settings=None):
        """Sends dicts of text {key, value, headers} by Java's partitioner. Returns each (partition, offset)."""
        lines = "".join(json.dumps(record) + "\n" for record in records)
        return [(line["partition"], line["offset"]) for line in self.java("produce", topic, settings, lines)]

    def java_consume(self, topic, settings=None):
        """Dicts of {partition, offset, timestamp, key, value, headers}, by partition and offset."""
        return sorted(self.java("consume", topic, settings), key=lambda line: (line["partition"], line["offset"]))

    def java(self, verb, topic, settings, stdin=""):
        properties = [f"{key}={value}" for key, value in (settings or {}).items()]
        output = run(*java_peer(), verb, self.address, topic, *properties, stdin=stdin)
        return [json.loads(line) for line in output.split("\n")[:-1]]

    def kcat(self, *arguments, stdin=""):
        return run("kcat", "-q", "-b", self.address, *arguments, stdin=stdin)

    def tool(self, name, *arguments):
        """One of Kafka's own, such as consumer.group.ConsumerGroupCommand."""
        return script("tool", name, "--bootstrap-server", self.address, *arguments)


class PrivateBroker(Broker):
    """One that no other test uses. Its data and ports outlast a `kill`."""

    def __init__(self, folder):
        script("start", folder)
        super().__init__(folder)

    def __exit__(self, *_):
        self.admin = None
        self.kill()

    def kill(self):
        script("stop", self.folder)

    def start(self):
        script("start", self.folder)

    def restart(self):
        self.kill()
        self.start()
