"""Measures Pawl beside its peers, in alternating runs whose results are checked, and prints Markdown."""

import argparse
import tempfile
from pathlib import Path

from calls import calls
from contenders import BUILD, Orders
from edges import avro, webhooks
from operations import lists, scraping
from processes import processes
from queues import churn, jobs, timers
from replay import replays
from rows import DEDUPE_RACES, RACES, past_the_memory, races, scale
from topics import TOPIC_PARTS, topics

PARTS = [
    *RACES,
    *DEDUPE_RACES,
    "spill",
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "--events",
        type=int,
        default=2_000_000,
        help="`scale` takes ten times as many, `replay` and `scraping` five, and `dedupe` two and a half",
    )
    parser.add_argument("--rounds", type=int, default=7, help="the slower parts take three at most")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as folder:
        if chosen := [RACES[name] for name in options.only if name in RACES]:
            races(chosen, Orders(Path(folder), options.events), options.rounds)
        if chosen := [DEDUPE_RACES[name] for name in options.only if name in DEDUPE_RACES]:
            races(chosen, Orders(Path(folder), 5 * options.events // 2, with_rows=False), min(options.rounds, 3))
        if "spill" in options.only:
            past_the_memory(Orders(Path(folder), options.events, with_rows=False))
        if "scale" in options.only:
            scale(*(Orders(Path(folder), times * options.events, with_rows=False) for times in (1, 10)))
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
