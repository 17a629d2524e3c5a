"""An order service. It has no Pawl code in it: an event is one more INSERT in the order's own transaction."""

import argparse
import json
import sqlite3
from contextlib import closing
from typing import Any

TABLES = [
    "CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, city TEXT, cents BIGINT)",
    "CREATE TABLE IF NOT EXISTS cities (city TEXT PRIMARY KEY, region TEXT)",
]


def connect(store: str) -> tuple[Any, str]:
    """A connection, and how its SQL spells a parameter."""
    if not store.startswith("postgres"):
        return sqlite3.connect(store, timeout=30), "?"
    import psycopg2  # type: ignore[import-untyped]

    return psycopg2.connect(store), "%s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", default="pawl.db")
    parser.add_argument("--city", nargs=2, metavar=("NAME", "REGION"), action="append", default=[])
    parser.add_argument("--order", nargs=3, metavar=("ID", "CITY", "CENTS"), action="append", default=[])
    given = parser.parse_args()
    connection, mark = connect(given.store)

    def execute(sql: str, *values: object) -> None:
        connection.cursor().execute(sql.replace("?", mark), values)

    with closing(connection):
        with connection:
            for table in TABLES:
                execute(table)
            for city, region in given.city:
                execute("INSERT INTO cities VALUES (?, ?)", city, region)
        for order, city, cents in given.order:
            event = json.dumps({"id": order, "city": city, "cents": int(cents)})
            with connection:  # Both rows commit, or neither does.
                execute(
                    "INSERT INTO pawl_outbox (topic, key, event_type, payload) VALUES ('orders', ?, 'placed', ?)",
                    order,
                    event,
                )
                execute("INSERT INTO orders VALUES (?, ?, ?)", order, city, int(cents))


if __name__ == "__main__":
    main()
