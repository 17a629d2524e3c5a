"""A file of orders into rows, beside peers, with and without `dedupe`, and at ten times the size."""

import math
from collections.abc import Callable
from functools import partial
from statistics import median

from contenders import APPEND, LARGE_BATCHES, SUM, Measure, Orders, bare_sum, copies, copy, duck, insert_loop, pawl
from neighbour import waits_during_backfill
from queues import spread

Contender = Callable[[Orders], Measure]
Race = tuple[str, Contender, str, Contender]

summed = partial(pawl, sink=SUM)
summed_on_postgres = partial(summed, postgres=True)
appended = partial(pawl, sink=APPEND)
appended_on_postgres = partial(appended, postgres=True)
deduplicated = partial(summed, dedupe="event_id")
deduplicated_on_postgres = partial(deduplicated, postgres=True)

RACES: dict[str, Race] = {
    "sum": ("Sum by city, SQLite", summed, "DuckDB, one thread", duck),
    "append": ("Append, SQLite", appended, "prepared INSERT loop", insert_loop),
    "copy": ("Append, PostgreSQL", appended_on_postgres, "COPY", copy),
    "copies": ("Append, PostgreSQL", appended_on_postgres, "a COPY for each 10,000", copies),
    "large": ("Append by 50,000, PostgreSQL", partial(appended_on_postgres, batch=LARGE_BATCHES), "COPY", copy),
    "postgres": ("Sum by city, PostgreSQL", summed_on_postgres, "DuckDB, one thread", duck),
    "bare-sum": ("Sum by city, PostgreSQL", summed_on_postgres, "its statements from psql", bare_sum),
}
DEDUPE_RACES: dict[str, Race] = {
    "dedupe": ("Sum with `dedupe`, SQLite", deduplicated, "the same without", summed),
    "dedupe-postgres": (
        "Sum with `dedupe`, PostgreSQL",
        deduplicated_on_postgres,
        "the same without",
        summed_on_postgres,
    ),
}


def races(entries: list[Race], orders: Orders, rounds: int) -> None:
    print("\n| Work | Pawl | Peer | Its rate | Ratio (range) | Pawl's peak memory |\n|---|--:|---|--:|--:|--:|")
    for title, ours, peer, theirs in entries:
        pairs = [(ours(orders), theirs(orders)) for _ in range(rounds)]
        ratios = spread([b.seconds / a.seconds for a, b in pairs])
        our_rate, their_rate = (orders.count / median(pair[side].seconds for pair in pairs) / 1e6 for side in (0, 1))
        megabytes = max(a.megabytes for a, _ in pairs)
        print(
            f"| {title} | {our_rate:.2f}M/s | {peer} | {their_rate:.2f}M/s | {ratios} | {megabytes:.0f} MB |",
            flush=True,
        )


def past_the_memory(orders: Orders) -> None:
    """Memory for half of the ids."""
    memory = orders.count // 2 * 12
    for name, contender in (("SQLite", deduplicated), ("PostgreSQL", deduplicated_on_postgres)):
        measure = contender(orders, dedupe_memory=memory)
        print(
            f"- {orders.count:,} ids with `dedupe_memory` for half of them, on {name}: "
            f"{orders.count / measure.seconds:,.0f} a second.",
            flush=True,
        )


def scale(usual: Orders, large: Orders) -> None:
    print(f"\n| Work | {usual.count:,} events | {large.count:,} events |\n|---|--:|--:|")
    for title, contender in (
        ("Sum by city, SQLite", summed),
        ("Sum with `dedupe`, SQLite", deduplicated),
        ("Append, SQLite", appended),
        ("Append, PostgreSQL", appended_on_postgres),
    ):
        cells = [f"{measure.seconds:.1f} s, {measure.megabytes:.0f} MB" for measure in map(contender, (usual, large))]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    waits, seconds = waits_during_backfill(large)
    waits.sort()
    print(
        f"\n- An application's {len(waits)} inserts into the SQLite file while they were appended ({seconds:.0f} s): "
        f"{1000 * median(waits):.0f} ms at the median, {1000 * waits[math.ceil(0.99 * len(waits)) - 1]:.0f} ms at p99, "
        f"{1000 * waits[-1]:.0f} ms at most.",
        flush=True,
    )
