"""Reading Kafka into PostgreSQL, producing to Kafka, and reading the embedded log, each beside its peers."""

import json
import os
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from connect import connect
from consumers import quix, spring
from contenders import APPEND, BUILD, SUM, Measure, Orders, copy, drain, pawl
from queues import spread

TOPIC_PARTS = ["kafka-sum", "kafka-append", "produce", "embedded"]


@contextmanager
def broker(folder: Path) -> Iterator[str]:
    script = BUILD.parent / "scripts/kafka"
    environment = os.environ | {"PAWL_KAFKA_FULL_SPEED": "1"}
    try:
        yield subprocess.check_output([script, "start", folder], text=True, env=environment).strip()
    finally:
        subprocess.run([script, "stop", folder], check=True)


def create(orders: Orders, topic: str, brokers: str = "", *, fill: bool = False) -> None:
    """A topic of six partitions: Kafka's, or else in the store log.db."""
    settings = orders.folder / "topics.yaml"
    kafka = {"kafka": {"bootstrap.servers": brokers}} if brokers else {}
    settings.write_text(json.dumps({"store": "log.db", **kafka}))
    commands = [["create", topic, "--partitions", "6"], *([["produce", topic, "--key", "/event_id"]] if fill else [])]
    for command in commands:
        with orders.events.open() as lines:
            run: list[Any] = [BUILD / "pawl", "topic", *command, "-c", settings]
            subprocess.run(run, stdin=lines, stdout=subprocess.DEVNULL, check=True)
    os.sync()


def from_kafka(orders: Orders, sink: dict[str, str], brokers: str, topic: str, postgres: bool) -> Measure:
    return pawl(orders, sink, postgres, brokers=brokers, source={"topic": topic, "group": uuid.uuid4().hex})


def produce(orders: Orders, brokers: str, client: str) -> Measure:
    topic = uuid.uuid4().hex
    create(orders, topic, brokers)
    seconds = float(subprocess.check_output([BUILD / "bench/bench_produce", client, brokers, topic, orders.events]))
    from_kafka(orders, SUM, brokers, topic, postgres=False)  # Checks what arrived.
    return Measure(seconds)


def from_store(orders: Orders) -> Measure:
    orders.clear(postgres=False)
    shutil.copy(orders.folder / "log.db", orders.database)
    os.sync()
    return drain(orders, SUM, source={"topic": "orders"})


def race(title: str, count: int, rounds: int, contenders: dict[str, Callable[[], Measure]]) -> None:
    """The first contender is Pawl. There is a row for each of the others."""
    results = [[contender().seconds for contender in contenders.values()] for _ in range(rounds)]
    rates = [f"{count / median(column) / 1e6:.2f}M/s" for column in zip(*results, strict=True)]
    for side, peer in list(enumerate(contenders))[1:]:
        ratios = [seconds[side] / seconds[0] for seconds in results]
        print(f"| {title} | {rates[0]} | {peer} | {rates[side]} | {spread(ratios)} |", flush=True)


def kafka_races(orders: Orders, parts: list[str], rounds: int, brokers: str) -> None:
    create(orders, "orders", brokers, fill=True)
    for part, title, sink in (("kafka-sum", "Sum by city", SUM), ("kafka-append", "Append", APPEND)):
        contenders: dict[str, Callable[[], Measure]] = {
            "Pawl": partial(from_kafka, orders, sink, brokers, "orders", postgres=True),
            "Quix Streams": partial(quix, orders, sink, brokers),
            "Spring Kafka": partial(spring, orders, sink, brokers),
        }
        if sink is APPEND:
            contenders |= {"Kafka Connect": partial(connect, orders, brokers), "COPY": partial(copy, orders)}
        if part in parts:
            race(f"{title}, Kafka to PostgreSQL", orders.count, rounds, contenders)
    if "produce" in parts:
        half = Orders(orders.folder, orders.count // 2, with_rows=False)  # Each run leaves a topic on the disk.
        contenders = {
            "Pawl": partial(produce, half, brokers, "pawl"),
            "librdkafka": partial(produce, half, brokers, "bare"),
        }
        race("Publish to Kafka", half.count, rounds, contenders)


def topics(orders: Orders, parts: list[str], rounds: int) -> None:
    print("\n| Work | Pawl | Peer | Its rate | Ratio (range) |\n|---|--:|---|--:|--:|", flush=True)
    if parts != ["embedded"]:
        with broker(orders.folder / "kafka") as brokers:
            kafka_races(orders, parts, rounds, brokers)
    if "embedded" in parts:
        create(orders, "orders", fill=True)
        contenders: dict[str, Callable[[], Measure]] = {
            "Pawl": partial(from_store, orders),
            "the same from a file": partial(pawl, orders, SUM),
        }
        race("Sum by city, from a topic in SQLite", orders.count, rounds, contenders)
