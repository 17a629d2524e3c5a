"""Webhooks beside the same server storing nothing, and Avro beside JSON."""

import json
import os
import re
import shutil
import subprocess
import time
from functools import partial
from statistics import median
from typing import Any

from contenders import APPEND, BUILD, FIELDS, SUM, Measure, Orders, drain, free_port
from queues import spread
from topics import race

SECONDS = 5
MONEY = {
    "type": "record",
    "name": "Money",
    "fields": [{"name": "amount", "type": "long"}, {"name": "currency", "type": "string"}],
}
TYPES = {"event_id": "string", "order_id": "long", "customer": "string", "city": "string", "status": "string"}
ORDER = TYPES | {"total": MONEY, "at": {"type": "long", "logicalType": "timestamp-millis"}, "note": "string"}


def load(orders: Orders, server: list[Any], port: int, kill: bool = False) -> int:
    """Returns how many requests were answered with 200."""
    script = orders.folder / "post.lua"
    with orders.events.open() as lines:
        script.write_text(f'wrk.method = "POST"\nwrk.body = [[{next(lines).strip()}]]\n')
    command: list[Any] = ["wrk", "-t1", "-c64", f"-d{SECONDS}s", "-s", script, f"http://127.0.0.1:{port}/orders"]
    with subprocess.Popen(server, stdout=subprocess.DEVNULL) as process:
        time.sleep(1)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            if kill:
                time.sleep(SECONDS / 2)
                process.kill()
            report = wrk.communicate()[0]
        process.kill()
    if "Non-2xx" in report:
        raise SystemExit(report)
    return int(re.findall(r"(\d+) requests in", report)[0])


def durable(orders: Orders, postgres: bool, port: int, kill: bool = False) -> int:
    orders.clear(postgres)
    top = {
        "store": os.environ["PAWL_TEST_POSTGRES"] if postgres else orders.database.name,
        "log": {"level": "warning"},
        "webhook_listen": f"127.0.0.1:{port}",
        "pipelines": {"bench": {"source": {"webhook": "/orders"}, "fields": FIELDS, "sink": APPEND}},
    }
    settings = orders.folder / "pawl.yaml"
    settings.write_text(json.dumps(top))
    answered = load(orders, [BUILD / "pawl", "run", "-c", settings], port, kill)
    if not 0 < answered <= int(orders.query("SELECT count(*) FROM orders", postgres)[0][0]):
        raise SystemExit("an acknowledged event is missing")
    return answered


def webhooks(orders: Orders, rounds: int) -> None:
    port = free_port()
    bare = [BUILD / "bench/bench_answerer", f"127.0.0.1:{port}"]
    print("\n| Webhooks | Pawl | Storing nothing | Ratio (range) |\n|---|--:|--:|--:|")
    for title, postgres in (("SQLite", False), ("PostgreSQL", True)):
        durable(orders, postgres, port, kill=True)
        pairs = [(durable(orders, postgres, port), load(orders, bare, port)) for _ in range(rounds)]
        ours, theirs = (median(pair[side] for pair in pairs) / SECONDS for side in (0, 1))
        print(
            f"| Webhooks into {title} | {ours:,.0f}/s | {theirs:,.0f}/s | {spread([a / b for a, b in pairs])} |",
            flush=True,
        )


def from_log(orders: Orders, log: str, **more: Any) -> Measure:
    orders.clear(postgres=False)
    shutil.copy(orders.folder / log, orders.database)
    os.sync()
    return drain(orders, SUM, source={"topic": "orders"}, **more)


def avro(orders: Orders, rounds: int) -> None:
    schema = orders.folder / "order.avsc"
    fields = [{"name": name, "type": kind} for name, kind in ORDER.items()]
    schema.write_text(json.dumps({"type": "record", "name": "Order", "fields": fields}))
    settings = orders.folder / "topics.yaml"
    for log, options in (("avro.db", [f"--schema={schema}"]), ("json.db", [])):
        settings.write_text(json.dumps({"store": log, "topics": {"orders": {"partitions": 6}}}))
        produce: list[Any] = [BUILD / "pawl", "topic", "produce", "orders", orders.events, "-c", settings]
        subprocess.run([*produce, *options], stdout=subprocess.DEVNULL, check=True)
    print("\n| Work | Pawl | Peer | Its rate | Ratio (range) |\n|---|--:|---|--:|--:|")
    contenders: dict[str, Any] = {
        "Pawl": partial(from_log, orders, "avro.db", schema=schema.name),
        "the same in JSON": partial(from_log, orders, "json.db"),
    }
    race("Sum by city, from Avro in SQLite", orders.count, rounds, contenders)
