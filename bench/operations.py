"""The lists and a scrape in a large store beside a small one, and a run that is scraped beside one that is not."""

import http.client
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import quote

from contenders import BUILD, FIELDS, SUM, Orders, free_port, psql
from queues import spread

# Of each 1,000 jobs: how many, and their payload, run_at, priority and exclusive_key. Priority -1 is never claimed.
SEED = [
    (400, """'{"n":1}', NULL, 0, NULL"""),  # done
    (50, """'{"n":"x"}', NULL, 0, NULL"""),  # incident
    (50, """'{"n":-1}', NULL, 0, NULL"""),  # retrying
    (200, """'{"n":1}', '2999-01-01', 0, NULL"""),  # scheduled
    (150, """'{"n":1}', NULL, -1, NULL"""),  # ready
    (50, """'{"n":1}', NULL, -1, 'k'"""),  # blocked, and one ready
]
SUSPENDED = 100
COPIES = (100, 1000)
STATES = ["scheduled", "retrying", "blocked", "ready", "running", "suspended", "incident", "done"]
JOB_TYPE = {
    "fields": {"n": "int"},
    "setup": "CREATE TABLE IF NOT EXISTS sent (n BIGINT CHECK (n > 0))",
    "handler": {"sql": "INSERT INTO sent SELECT n FROM batch"},
    "retry": ["1d"],
    "priority_range": {"min": 0},
}


def free_address() -> str:
    return f"127.0.0.1:{free_port()}"


def fetch(client: http.client.HTTPConnection, path: str) -> bytes:
    client.request("GET", path)
    response = client.getresponse()
    body = response.read()
    if response.status != 200:
        raise SystemExit(f"{path}: {body!r}")
    return body


class Store:
    """Pawl makes 1,000 jobs and 100 dead letters, and SQL multiplies each where it stands.

    So each state, pipeline and cause lies in one stretch of ids, and a list that scans pays for all that is before it.
    """

    def __init__(self, folder: Path, postgres: bool, copies: int) -> None:
        self.schema = f"copies_{copies}" if postgres else ""
        self.folder = folder / f"{'postgres' if postgres else 'sqlite'}-{copies}"
        self.folder.mkdir()
        self.copies = copies
        self.address = free_address()
        self.client = http.client.HTTPConnection(self.address)
        store = "pawl.db"
        if postgres:
            self.drop()
            psql(f"CREATE SCHEMA {self.schema}")
            store = f"{os.environ['PAWL_TEST_POSTGRES']}?options=-csearch_path%3D{self.schema}"
        pipeline = {"fields": {"n": {"type": "int", "required": True}}, "max_rejected": 1}
        settings = {
            "store": store,
            "log": {"level": "error"},
            "keep": {"jobs": "30d"},
            "jobs": dict.fromkeys(("mail", "bill", "report"), JOB_TYPE),
            "pipelines": {
                name: pipeline | {"source": {"file": f"{name}.jsonl"}, "sink": {"table": name}} for name in "ab"
            },
        }
        (self.folder / "pawl.yaml").write_text(json.dumps(settings))
        self.seed()
        self.multiply()

    def drop(self) -> None:
        if self.schema:
            psql("SET client_min_messages = error", f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")

    def pawl(self, *arguments: str) -> bytes:
        result = subprocess.run([BUILD / "pawl", *arguments], cwd=self.folder, stdout=subprocess.PIPE)
        if result.returncode not in (0, 3):
            raise SystemExit("pawl failed")
        return result.stdout

    def execute(self, *statements: str) -> None:
        if self.schema:
            psql(f"SET search_path = {self.schema}", *statements)
        else:
            with closing(sqlite3.connect(self.folder / "pawl.db")) as connection:
                connection.executescript(";".join(statements))

    def seed(self) -> None:
        self.pawl("job", "suspend", "--type=report")
        rows = [f"('{'bill' if n % 2 else 'mail'}', {values})" for count, values in SEED for n in range(count)]
        rows += ["('report', '{}', NULL, 0, NULL)"] * SUSPENDED
        columns = "type, payload, run_at, priority, exclusive_key"
        self.execute(f"INSERT INTO pawl_enqueue ({columns}) VALUES {', '.join(rows)}")
        self.pawl("run", "--drain", "--only=mail", "--only=bill")
        for name, lines in (("a", '{"n":"x"}\n' * 80), ("b", '{"n":"x"}\n' * 10 + "{}\n" * 10)):
            (self.folder / f"{name}.jsonl").write_text(lines)
            self.pawl("run", "--drain", f"--only={name}")

    def multiply(self) -> None:
        def copying(table: str, changed: dict[str, str]) -> str:
            names = [*json.loads(self.pawl("sql", "--json", f"SELECT * FROM {table} LIMIT 1"))][1:]
            return f"""
                INSERT INTO {table} ({", ".join(names)})
                WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {self.copies})
                SELECT {", ".join(changed.get(name, name) for name in names)}
                FROM {table} CROSS JOIN copies ORDER BY id"""

        keys = {"exclusive_key": "exclusive_key || n", "business_key": "CASE job WHEN 1 THEN id || '-' || n END"}
        self.execute(copying("pawl_work", keys), "DELETE FROM pawl_work WHERE id <= 1100", copying("pawl_audit", {}))
        if self.schema:
            self.execute("VACUUM ANALYZE", "CHECKPOINT")
        status = json.loads(self.pawl("status", "--json"))
        letters = sum(pipeline["dead_letters"] for pipeline in status["pipelines"].values())
        incidents = sum(kind["incidents"] for kind in status["jobs"].values())
        if (letters, incidents) != (100 * self.copies, 50 * self.copies):
            raise SystemExit("a count is wrong")

    @contextmanager
    def served(self) -> Iterator[None]:
        command: list[Any] = [BUILD / "pawl", "console", "--listen", self.address]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                while process.poll() is None and self.client.sock is None:
                    time.sleep(0.1)
                    with suppress(ConnectionRefusedError):
                        self.client.connect()
                while b"pawl_store_up 1" not in self.get("/metrics"):
                    time.sleep(0.1)
                yield
            finally:
                process.terminate()

    def get(self, path: str, count: int | None = None) -> bytes:
        body = fetch(self.client, path)
        if count is not None and body.count(b'"id":') != count:
            raise SystemExit(f"{path} is wrong")
        return body

    def lists(self) -> dict[str, partial[bytes]]:
        letters, incidents = (
            quote(json.loads(self.get(f"/api/{kind}/causes"))["items"][-1]["cause"])
            for kind in ("dead-letters", "incidents")
        )
        paths = {
            "Jobs": "jobs",
            "Jobs of a type": "jobs?type=report",
            **{f"Jobs, {state}": f"jobs?state={state}" for state in STATES},
            "Jobs that have failed": "jobs?failed=true",
            "Jobs with a key": "jobs?key=1000-1",
            "Jobs, a late page": f"jobs?after={990 * self.copies}",
            "Incidents": "incidents",
            "Incidents of a cause": f"incidents?cause={incidents}",
            "Dead letters": "dead-letters",
            "Dead letters of a pipeline": "dead-letters?pipeline=b",
            "Dead letters of a class": "dead-letters?class=conflict",
            "Dead letters of a cause": f"dead-letters?cause={letters}",
            "Dead letters, a late page": f"dead-letters?after={1099 * self.copies}",
            "Audit": "audit",
        }
        counts = {"Jobs, running": 0, "Jobs with a key": 1, "Dead letters of a class": 0}
        wholes = {
            "Causes of incidents": "/api/incidents/causes",
            "Causes of dead letters": "/api/dead-letters/causes",
            "Status": "/api/status",
            "A scrape": "/metrics",
        }
        commands = ["job list", "job list --state ready", "job list --failed", "incident list", "dlq list", "audit"]
        return (
            {title: partial(self.get, f"/api/{path}", counts.get(title, 50)) for title, path in paths.items()}
            | {title: partial(self.get, path) for title, path in wholes.items()}
            | {f"`pawl {words}`": partial(self.pawl, *words.split(), "--limit=50") for words in commands}
        )


def timed(work: Callable[[], Any]) -> float:
    begun = time.perf_counter()
    work()
    return time.perf_counter() - begun


def compared(small: Callable[[], Any], large: Callable[[], Any], rounds: int) -> str:
    """Takes at least two seconds, since one wait for a core outweighs a few quick requests."""
    pairs: list[tuple[float, float]] = []
    end = time.perf_counter() + 2
    while len(pairs) < rounds or time.perf_counter() < end:
        pairs.append((timed(small), timed(large)))
    return f"{1000 * median(b for _, b in pairs):,.1f} ms | {median(b / a for a, b in pairs):.2f}"


def lists(folder: Path, rounds: int) -> None:
    rows: dict[str, list[str]] = {}
    for postgres in (False, True):
        small, large = (Store(folder, postgres, copies) for copies in COPIES)
        os.sync()
        with large.served(), small.served():
            for (title, few), many in zip(small.lists().items(), large.lists().values(), strict=True):
                # The server closes a connection that has been idle.
                for store in (small, large):
                    store.client.close()
                    store.client.connect()
                rows.setdefault(title, []).append(compared(few, many, rounds))
        for command in ("status", "doctor"):
            figures = compared(partial(small.pawl, command), partial(large.pawl, command), min(rounds, 3))
            rows.setdefault(f"`pawl {command}`", []).append(figures)
        small.drop()
        large.drop()
    print("\n| List | SQLite | Ratio to a tenth | PostgreSQL | Ratio to a tenth |\n|---|--:|--:|--:|--:|")
    for title, cells in rows.items():
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


def summed(orders: Orders, scraped: bool) -> tuple[float, float]:
    """Returns the seconds that passed, and those of the processor."""
    orders.clear(postgres=False)
    pipeline = {"source": {"file": orders.events.name}, "fields": FIELDS, "sink": SUM}
    settings = orders.folder / "pawl.yaml"
    settings.write_text(
        json.dumps({"store": orders.database.name, "log": {"level": "warning"}, "pipelines": {"bench": pipeline}})
    )
    address = free_address()
    command: list[Any] = [BUILD / "pawl", "run", "--drain", "-c", settings, *(["--listen", address] if scraped else [])]
    scrapes, before, begun = 0, os.times(), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=1)
                break
            if scraped:
                with suppress(ConnectionError), closing(http.client.HTTPConnection(address)) as client:
                    scrapes += b"pawl_records_total" in fetch(client, "/metrics")
    seconds, after = time.perf_counter() - begun, os.times()
    if process.returncode != 0 or (scraped and scrapes < int(seconds) - 1):
        raise SystemExit("pawl failed, or was not scraped")
    orders.check_result(SUM, postgres=False)
    return seconds, after.children_user + after.children_system - before.children_user - before.children_system


def scraping(orders: Orders, rounds: int) -> None:
    pairs = [(summed(orders, scraped=False), summed(orders, scraped=True)) for _ in range(rounds)]
    elapsed, processor = (spread([on[side] / off[side] for off, on in pairs]) for side in (0, 1))
    print(
        f"\n- The sum of {orders.count:,} events, scraped every second, beside the same with no port: "
        f"{elapsed} of the time, and {processor} of the processor's.",
        flush=True,
    )
