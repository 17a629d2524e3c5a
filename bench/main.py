"""Measures Pawl beside its peers, in alternating runs whose results are checked, and prints Markdown."""

import argparse
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from calls import calls
from contenders import APPEND, BUILD, LARGE_BATCHES, SUM, Measure, Orders, copies, copy, duck, insert_loop, pawl
from edges import avro, webhooks
from neighbour import waits_during_backfill
from operations import lists, scraping
from processes import processes
from queues import churn, jobs, timers
from replay import replays
from topics import TOPIC_PARTS, topics

Contender = Callable[[Orders], Measure]

RACES: dict[str, tuple[str, Contender, str, Contender]] = {
    "sum": ("Sum by city, SQLite", lambda o: pawl(o, SUM), "DuckDB, one thread", duck),
    "append": ("Append, SQLite", lambda o: pawl(o, APPEND), "prepared INSERT loop", insert_loop),
    "copy": ("Append, PostgreSQL", lambda o: pawl(o, APPEND, postgres=True), "COPY", copy),
    "copies": ("Append, PostgreSQL", lambda o: pawl(o, APPEND, postgres=True), "a COPY for each 10,000", copies),
    "large": ("The same, 50,000 a batch", lambda o: pawl(o, APPEND, postgres=True, batch=LARGE_BATCHES), "COPY", copy),
    "postgres": ("Sum by city, PostgreSQL", lambda o: pawl(o, SUM, postgres=True), "DuckDB, one thread", duck),
    "dedupe": (
        "Sum with `dedupe`, SQLite",
        lambda o: pawl(o, SUM, dedupe="event_id"),
        "the same without",
        lambda o: pawl(o, SUM),
    ),
    "dedupe-postgres": (
        "Sum with `dedupe`, PostgreSQL",
        lambda o: pawl(o, SUM, postgres=True, dedupe="event_id"),
        "the same without",
        lambda o: pawl(o, SUM, postgres=True),
    ),
}
PARTS = [
    *RACES,
    "scale",
    "jobs",
    "timers",
    "churn",
    "processes",
    "calls",
    *TOPIC_PARTS,
    "replay",
    "webhooks",
    "avro",
    "lists",
    "scraping",
]


def race(name: str, orders: Orders, rounds: int) -> None:
    title, ours, peer, theirs = RACES[name]
    pairs = [(ours(orders), theirs(orders)) for _ in range(rounds)]
    ratios = [100 * b.seconds / a.seconds for a, b in pairs]
    our_rate, their_rate = (orders.count / median(pair[side].seconds for pair in pairs) / 1e6 for side in (0, 1))
    megabytes = max(a.megabytes for a, _ in pairs)
    print(
        f"| {title} | {our_rate:.2f}M/s | {peer} | {their_rate:.2f}M/s "
        f"| {median(ratios):.0f}% ({min(ratios):.0f} to {max(ratios):.0f}) | {megabytes:.0f} MB |",
        flush=True,
    )


def scale(orders: Orders) -> None:
    measure = pawl(orders, SUM)
    print(f"\n- The sum of {orders.count:,} events: {measure.seconds:.1f} s, {measure.megabytes:.0f} MB at the peak.")
    waits, seconds = waits_during_backfill(orders)
    waits.sort()
    print(
        f"- An application's {len(waits)} inserts into the SQLite file while they were appended ({seconds:.0f} s): "
        f"{1000 * median(waits):.0f} ms at the median, {1000 * waits[math.ceil(0.99 * len(waits)) - 1]:.0f} ms at p99, "
        f"{1000 * waits[-1]:.0f} ms at most."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "--events",
        type=int,
        default=2_000_000,
        help="`scale` takes ten times as many, and `replay` and `scraping` five",
    )
    parser.add_argument("--rounds", type=int, default=7, help="`dedupe` is slow, and takes one; topics take three")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        if races := [name for name in options.only if name in RACES]:
            orders = Orders(Path(folder), options.events)
            print("| Work | Pawl | Peer | Its rate | Ratio (range) | Pawl's peak memory |\n|---|--:|---|--:|--:|--:|")
            for name in races:
                race(name, orders, 1 if name.startswith("dedupe") else options.rounds)
        if "scale" in options.only:
            scale(Orders(Path(folder), 10 * options.events, with_rows=False))
        if "jobs" in options.only:
            jobs(Path(folder), options.rounds)
        if "timers" in options.only:
            timers(Path(folder))
        if "churn" in options.only:
            churn()
        if "processes" in options.only:
            processes(Path(folder), min(options.rounds, 3))
        if "calls" in options.only:
            calls(Path(folder), options.rounds)
        if parts := [name for name in options.only if name in TOPIC_PARTS]:
            topics(Orders(Path(folder), options.events), parts, min(options.rounds, 3))
        if "webhooks" in options.only:
            webhooks(Orders(Path(folder), 1, with_rows=False), min(options.rounds, 3))
        if "avro" in options.only:
            avro(Orders(Path(folder), options.events, with_rows=False), min(options.rounds, 3))
        if "replay" in options.only:
            replays(Orders(Path(folder), 5 * options.events, with_rows=False), min(options.rounds, 3))
        if "lists" in options.only:
            lists(Path(folder), options.rounds)
        if "scraping" in options.only:
            scraping(Orders(Path(folder), 5 * options.events, with_rows=False), options.rounds)


if __name__ == "__main__":
    main()
