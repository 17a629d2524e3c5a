"""Pawl's job queue beside graphile-worker and River."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median
from typing import Any

from contenders import BUILD, psql

PAWL = [BUILD / "bench/bench_jobs"]
QUEUES: dict[str, list[Any]] = {
    "Pawl": PAWL,
    "graphile-worker": ["node", BUILD / "bench/peers/graphile/main.mjs"],
    "River": [BUILD / "bench/peers/river"],
}
JOBS = 100_000
TIMERS = CHURN = 1_000_000


def measure(program: list[Any], mode: str, count: int, sqlite: Path | None = None) -> Any:
    if sqlite:
        for path in sqlite.parent.glob(f"{sqlite.name}*"):
            path.unlink()
    else:
        drop = "DROP SCHEMA IF EXISTS public, graphile_worker CASCADE"
        psql("SET client_min_messages = error", drop, "CREATE SCHEMA public", "CHECKPOINT")
    store = sqlite or os.environ["PAWL_TEST_POSTGRES"]
    (result,) = json.loads(subprocess.check_output([*program, mode, store, str(count)])).values()
    return result


def spread(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def print_race(title: str, rounds: list[list[float]], unit: str, ratios: list[float]) -> None:
    figures = " | ".join(unit.format(median(column)) for column in zip(*rounds, strict=True))
    print(f"| {title} | {figures} | {spread(ratios)} |", flush=True)


def jobs(folder: Path, rounds: int) -> None:
    subprocess.run([Path(__file__).parent / "peers/build"], check=True)
    print(f"\n| On PostgreSQL | {' | '.join(QUEUES)} | Ratio to the best peer (range) |\n|---|--:|--:|--:|--:|")
    rates = [[JOBS / measure(queue, "throughput", JOBS) for queue in QUEUES.values()] for _ in range(rounds)]
    print_race(f"{JOBS:,} no-op jobs", rates, "{:,.0f}/s", [ours / max(peers) for ours, *peers in rates])
    waits = [[median(measure(queue, "latency", 220)) for queue in QUEUES.values()] for _ in range(rounds)]
    print_race("Enqueue to start", waits, "{:.1f} ms", [ours / min(peers) for ours, *peers in waits])
    file = folder / "jobs.db"
    rate = median(JOBS / measure(PAWL, "throughput", JOBS, file) for _ in range(rounds))
    wait = median(measure(PAWL, "latency", 220, file))
    print(f"\n- On SQLite: {rate:,.0f} jobs a second, and {wait:.1f} ms from enqueue to start.", flush=True)


def churn() -> None:
    rate, wait = measure(PAWL, "churn", CHURN)
    print(
        f"- After {CHURN:,} jobs under an open transaction: {rate:,.0f} jobs a second, "
        f"and {wait:.0f} ms from enqueue to start.",
        flush=True,
    )


def timers(folder: Path) -> None:
    for name, sqlite in (("PostgreSQL", None), ("SQLite", folder / "jobs.db")):
        pairs = [[median(measure(PAWL, "claim", count, sqlite)) for count in (0, TIMERS)] for _ in range(3)]
        without, among = (median(column) for column in zip(*pairs, strict=True))
        print(
            f"- A claim on {name}: {without:.2f} ms, and {among:.2f} ms with {TIMERS:,} timers waiting. "
            f"The ratio is {spread([b / a for a, b in pairs])}.",
            flush=True,
        )
