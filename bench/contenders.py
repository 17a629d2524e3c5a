"""Each function loads the orders once, checks the result, and says how long that took."""

import json
import os
import socket
import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

BUILD = Path(__file__).resolve().parent.parent / "build"
PAID_BY_CITY = "SELECT city, sum(amount) FROM {} WHERE status = 'paid' GROUP BY city"
FIELDS = {
    "event_id": {"type": "text", "required": True},
    "city": {"type": "text", "required": True},
    "status": "text",
    "amount": {"type": "int", "from": "/total/amount", "required": True},
}
SUM = {
    "setup": "CREATE TABLE IF NOT EXISTS revenue (city TEXT PRIMARY KEY, total BIGINT)",
    "sql": f"INSERT INTO revenue {PAID_BY_CITY.format('batch')} "
    "ON CONFLICT (city) DO UPDATE SET total = revenue.total + excluded.total",
}
APPEND = {"table": "orders"}
CREATE_ORDERS = "CREATE TABLE orders (event_id text, city text, status text, amount bigint)"
LARGE_BATCHES = {"size": 50_000, "bytes": "20MiB", "queue": "60MiB"}


@dataclass
class Measure:
    seconds: float
    megabytes: float = 0


class Orders:
    def __init__(self, folder: Path, count: int, with_rows: bool = True) -> None:
        self.folder = folder
        self.count = count
        self.events = folder / f"orders-{count}.jsonl"
        self.rows = folder / f"orders-{count}.tsv"
        self.database = folder / "bench.db"
        outputs = [self.events, self.rows] if with_rows else [self.events]
        lines = subprocess.check_output([BUILD / "bench/bench_orders", str(count), *outputs], text=True).splitlines()
        self.totals = {city: int(total) for city, total in map(str.split, lines)}
        os.sync()

    def check(self, rows: list[Any]) -> None:
        if {city: int(total) for city, total in rows} != self.totals:
            raise SystemExit("a result is wrong")

    def query(self, sql: str, postgres: bool) -> list[Any]:
        if postgres:
            return [line.split("|") for line in psql(sql).splitlines()]
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(sql).fetchall()

    def check_appended(self, postgres: bool) -> None:
        self.check(self.query(PAID_BY_CITY.format("orders"), postgres))
        if int(self.query("SELECT count(*) FROM orders", postgres)[0][0]) != self.count:
            raise SystemExit("a count is wrong")

    def check_result(self, sink: dict[str, str], postgres: bool) -> None:
        if sink is SUM:
            self.check(self.query("SELECT city, total FROM revenue", postgres))
        else:
            self.check_appended(postgres)

    def clear(self, postgres: bool) -> None:
        for path in self.folder.glob("bench.db*"):
            path.unlink()
        if postgres:
            psql("SET client_min_messages = error", "DROP SCHEMA public CASCADE", "CREATE SCHEMA public", "CHECKPOINT")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def psql(*commands: str) -> str:
    options = [f"--command={command}" for command in commands]
    return subprocess.check_output(
        ["psql", "-XAtq", "-vON_ERROR_STOP=1", os.environ["PAWL_TEST_POSTGRES"], *options], text=True
    )


def start_pawl(
    orders: Orders, sink: dict[str, str], postgres: bool = False, brokers: str = "", **more: Any
) -> subprocess.Popen[bytes]:
    pipeline = {"source": {"file": orders.events.name}, "fields": FIELDS, "sink": sink, **more}
    store = os.environ["PAWL_TEST_POSTGRES"] if postgres else orders.database.name
    settings = orders.folder / "pawl.yaml"
    top = {"store": store, "log": {"level": "warning"}, "pipelines": {"bench": pipeline}}
    settings.write_text(json.dumps(top | ({"kafka": {"bootstrap.servers": brokers}} if brokers else {})))
    # A child's own peak memory starts from its parent's, so a small program stands in between.
    timed = ["/usr/bin/time", "--format=%M", f"--output={orders.folder / 'memory'}"]
    return subprocess.Popen([*timed, BUILD / "pawl", "run", "--drain", "-c", settings], stdout=subprocess.DEVNULL)


def pawl(orders: Orders, sink: dict[str, str], postgres: bool = False, **more: Any) -> Measure:
    orders.clear(postgres)
    return drain(orders, sink, postgres, **more)


def drain(orders: Orders, sink: dict[str, str], postgres: bool = False, **more: Any) -> Measure:
    """The whole process: start, migration, reading, validation, synced commits, exit."""
    begun = time.perf_counter()
    if start_pawl(orders, sink, postgres, **more).wait() != 0:
        raise SystemExit("pawl failed")
    seconds = time.perf_counter() - begun
    orders.check_result(sink, postgres)
    return Measure(seconds, int((orders.folder / "memory").read_text()) * 1024 / 1e6)


def duck(orders: Orders) -> Measure:
    """The query alone, on one thread, with declared columns. It keeps nothing."""
    columns = "{event_id: 'VARCHAR', city: 'VARCHAR', status: 'VARCHAR', total: 'STRUCT(amount BIGINT)'}"
    events = f"(SELECT city, status, total.amount FROM read_json(?, format = 'newline_delimited', columns = {columns}))"
    with duckdb.connect(config={"threads": "1"}) as connection:
        connection.execute("SET enable_progress_bar = false")
        begun = time.perf_counter()
        rows = connection.execute(PAID_BY_CITY.format(events), [str(orders.events)]).fetchall()
        seconds = time.perf_counter() - begun
    orders.check(rows)
    return Measure(seconds)


def insert_loop(orders: Orders) -> Measure:
    orders.clear(postgres=False)
    seconds = float(subprocess.check_output([BUILD / "bench/bench_insert_loop", orders.rows, orders.database]))
    orders.check_appended(postgres=False)
    return Measure(seconds)


def parts_of(orders: Orders) -> list[Path]:
    """The rows, in files of the size of Pawl's batches."""
    if not any(orders.folder.glob("part-*")):
        subprocess.run(
            ["split", "--lines=10000", "--suffix-length=5", orders.rows, orders.folder / "part-"], check=True
        )
    return sorted(orders.folder.glob("part-*"))


def copies(orders: Orders) -> Measure:
    return copy(orders, parts_of(orders))


def bare_sum(orders: Orders) -> Measure:
    """What the server must do for Pawl's sum, with no JSON and no checkpoint."""
    orders.clear(postgres=True)
    batch = CREATE_ORDERS.replace("TABLE orders", "TEMP TABLE batch") + " ON COMMIT DELETE ROWS"
    steps = [
        step for part in parts_of(orders) for step in ("BEGIN", f"\\copy batch FROM '{part}'", SUM["sql"], "COMMIT")
    ]
    begun = time.perf_counter()
    psql(SUM["setup"], batch, *steps)
    seconds = time.perf_counter() - begun
    orders.check_result(SUM, postgres=True)
    return Measure(seconds)


def copy(orders: Orders, parts: list[Path] | None = None) -> Measure:
    """One COPY of rows that are already in its text format, in one transaction."""
    orders.clear(postgres=True)
    begun = time.perf_counter()
    psql(
        CREATE_ORDERS,
        *(f"\\copy orders FROM '{part}'" for part in parts or [orders.rows]),
    )
    seconds = time.perf_counter() - begun
    orders.check_appended(postgres=True)
    return Measure(seconds)
