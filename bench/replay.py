"""A second version replays a topic while the first serves live traffic, beside the same pipeline on its own."""

import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from contenders import BUILD, FIELDS, SUM, Orders
from queues import spread
from topics import broker, create

TICK = 0.02
EVENTS_PER_TICK = 20
LIVE = b'{"event_id":"x","city":"live","status":"paid","total":{"amount":1}}\n'


@dataclass
class Replay:
    seconds: float
    longest_lag: float


@contextmanager
def reader(orders: Orders, postgres: bool) -> Iterator[Callable[[str], int]]:
    """Answers queries for one number, over one connection."""
    if not postgres:
        with closing(sqlite3.connect(orders.database, timeout=30)) as connection:
            yield lambda sql: int(connection.execute(sql).fetchone()[0])
        return
    command = ["psql", "-XAtq", "-vON_ERROR_STOP=1", os.environ["PAWL_TEST_POSTGRES"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as psql:

        def ask(sql: str) -> int:
            print(sql + ";", file=psql.stdin)
            return int(next(psql.stdout or iter(())))

        yield ask


@contextmanager
def traffic(command: list[Any]) -> Iterator[list[float]]:
    """Gives the times at which the ticks' events were handed to the producer."""
    sent: list[float] = []
    done = threading.Event()

    def send() -> None:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as producer:
            while producer.stdin and not done.wait(TICK):
                sent.append(time.perf_counter())
                producer.stdin.write(LIVE * EVENTS_PER_TICK)

    sending = threading.Thread(target=send)
    sending.start()
    try:
        yield sent
    finally:
        done.set()
        sending.join()


def configure(orders: Orders, brokers: str, versions: list[str]) -> Path:
    pipelines = {
        name: {
            "source": {"topic": "orders", "group": uuid.uuid4().hex},
            "fields": FIELDS,
            "sink": {"owns": [name]} | {part: sql.replace("revenue", name) for part, sql in SUM.items()},
        }
        for name in versions
    }
    top: dict[str, Any] = {"store": orders.database.name, "log": {"level": "warning"}, "pipelines": pipelines}
    if brokers:
        top |= {"store": os.environ["PAWL_TEST_POSTGRES"], "kafka": {"bootstrap.servers": brokers}}
    if len(versions) > 1:
        top["views"] = {"revenue": {"versions": versions}}
    settings = orders.folder / "pawl.yaml"
    settings.write_text(json.dumps(top))
    return settings


def replay(orders: Orders, brokers: str, serving: bool) -> Replay:
    orders.clear(postgres=bool(brokers))
    if not brokers:
        shutil.copy(orders.folder / "log.db", orders.database)
    os.sync()
    pawl: list[Any] = [BUILD / "pawl", "-c", configure(orders, brokers, ["v1", "v2"] if serving else ["v2"])]

    def act(*arguments: str) -> None:
        subprocess.run([*pawl, "pipeline", *arguments], stdout=subprocess.DEVNULL, check=True)

    act("pause", "v2")
    if serving:
        act("seek", "v1", "--to", "latest")
    with ExitStack() as stack:
        node = stack.enter_context(subprocess.Popen([*pawl, "run"], stdout=subprocess.DEVNULL))
        stack.callback(node.terminate)
        time.sleep(5)  # For the groups to form.
        sent = stack.enter_context(traffic([*pawl, "topic", "produce", "orders", "--key", "/event_id"]))
        ask = stack.enter_context(reader(orders, bool(brokers)))
        time.sleep(2)
        act("resume", "v2")
        begun, longest_lag = time.perf_counter(), 0.0
        total = sum(orders.totals.values())
        while ask("SELECT coalesce(sum(total), 0) FROM v2 WHERE city <> 'live'") < total:
            if serving:
                ticks = ask("SELECT coalesce(sum(total), 0) FROM revenue WHERE city = 'live'") // EVENTS_PER_TICK
                longest_lag = max([longest_lag, *(time.perf_counter() - at for at in sent[ticks : ticks + 1])])
            time.sleep(TICK)
        seconds = time.perf_counter() - begun
    orders.check(orders.query("SELECT city, total FROM v2 WHERE city <> 'live'", bool(brokers)))
    return Replay(seconds, longest_lag)


def race(title: str, orders: Orders, brokers: str, rounds: int) -> None:
    create(orders, "orders", brokers, fill=True)
    pairs = [(replay(orders, brokers, serving=True), replay(orders, brokers, serving=False)) for _ in range(rounds)]
    ours, plain = (orders.count / median(pair[side].seconds for pair in pairs) / 1e6 for side in (0, 1))
    ratios = [alone.seconds / beside.seconds for beside, alone in pairs]
    lag = max(beside.longest_lag for beside, _ in pairs)
    print(f"| {title} | {ours:.2f}M/s | {plain:.2f}M/s | {spread(ratios)} | {1000 * lag:.0f} ms |", flush=True)


def replays(orders: Orders, rounds: int) -> None:
    print("\n| Log and store | Replay | Plain pipeline | Ratio (range) | Longest lag |\n|---|--:|--:|--:|--:|")
    with broker(orders.folder / "kafka-replay") as brokers:
        race("Replay, Kafka and PostgreSQL", orders, brokers, rounds)
    for path in orders.folder.glob("log.db*"):
        path.unlink()
    race("Replay, SQLite", orders, "", rounds)
