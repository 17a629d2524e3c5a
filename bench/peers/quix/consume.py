"""A Quix Streams application that sums or appends orders in PostgreSQL, at least once.

It prints 0 at the first record of each batch, and its size after its commit.
Usage: consume.py sum|append BROKERS TOPIC GROUP POSTGRES_URL
"""

import io
import os
import sys
from collections import Counter
from typing import Any

import psycopg2
from psycopg2.extras import execute_values
from quixstreams import Application
from quixstreams.sinks import BaseSink

ADD = "INSERT INTO revenue VALUES %s ON CONFLICT (city) DO UPDATE SET total = revenue.total + excluded.total"


def tell(count: int) -> None:
    os.write(1, b"%d\n" % count)  # In one piece, since the processes share a pipe.


class Postgres(BaseSink):  # type: ignore[misc]
    """One transaction for each checkpoint. Quix's own PostgreSQLSink can neither add to a row nor COPY."""

    def __init__(self, sums: bool, url: str) -> None:
        super().__init__()
        self.sums = sums
        self.connection = psycopg2.connect(url)
        self.orders: list[dict[str, Any]] = []

    def add(self, value: dict[str, Any], **_: object) -> None:
        if not self.orders:
            tell(0)
        self.orders.append(value)

    def flush(self) -> None:
        with self.connection, self.connection.cursor() as cursor:
            if self.sums:
                totals: Counter[str] = Counter()
                for order in self.orders:
                    if order["status"] == "paid":
                        totals[order["city"]] += order["total"]["amount"]
                execute_values(cursor, ADD, sorted(totals.items()), page_size=1000)
            else:
                rows = [f"{o['event_id']}\t{o['city']}\t{o['status']}\t{o['total']['amount']}\n" for o in self.orders]
                cursor.copy_from(io.StringIO("".join(rows)), "orders", size=1 << 20)
        tell(len(self.orders))
        self.orders.clear()


def main(work: str, brokers: str, topic: str, group: str, url: str) -> None:
    application = Application(
        state_dir=f"state-{os.getpid()}",  # Two that create one folder at once can crash.
        broker_address=brokers,
        consumer_group=group,
        auto_offset_reset="earliest",
        commit_interval=0.25,
        consumer_poll_timeout=0.05,
        consumer_extra_config={"fetch.queue.backoff.ms": 10, "heartbeat.interval.ms": 100},
        use_changelog_topics=False,
        loglevel="ERROR",
    )
    application.dataframe(application.topic(topic, value_deserializer="json")).sink(Postgres(work == "sum", url))
    application.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
