"""Publishes through a faulty network at each level of `acks`, and prints what arrived. README.md says how to run it."""

import argparse
import fcntl
import os
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing
from pathlib import Path
from statistics import mean, median

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
sys.path.append(str(ROOT / "tests/command"))

from proxy import Proxy  # noqa: E402

MESSAGES = 200
# Each event goes alone. The usual pauses before a new attempt, of 0.1 to 2 s, would only make the run longer.
PROPERTIES = ["linger.ms=0", "retry.backoff.ms=5", "reconnect.backoff.ms=5", "reconnect.backoff.max.ms=5"]


def publish(topic: str, acks: str) -> tuple[list[float], int]:
    """Returns each message's wait in milliseconds, and how many requests the network spoilt."""
    folder = Path(os.environ["PAWL_TEST_KAFKA_FOLDER"])
    proxy = Proxy(folder, drop_writes=0.10) if acks == "0" else Proxy(folder, lose_acks=0.15)
    with (folder / "proxy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The broker has one port for a proxy.
        with proxy:
            properties = [f"bootstrap.servers={proxy.address}", f"acks={acks}", *PROPERTIES]
            command = [str(ROOT / "build/examples/acks_example"), topic, str(MESSAGES), *properties]
            reports = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    if any(fate != "delivered" for _, fate in reports):
        raise SystemExit("the publisher gave up on a message")
    return [float(wait) for wait, _ in reports], proxy.dropped_writes + proxy.lost_acks


def receive(topic: str) -> dict[str, list[int]]:
    """The numbers of the messages that each pipeline of pawl.yaml applied."""
    with tempfile.TemporaryDirectory() as folder:
        variables = {"STORE": f"{folder}/pawl.db", "TOPIC": topic}
        command = [str(ROOT / "build/pawl"), "run", "--drain", "-c", str(HERE / "pawl.yaml")]
        subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
        with closing(sqlite3.connect(variables["STORE"])) as store:
            return {table: [n for (n,) in store.execute(f"SELECT n FROM {table}")] for table in ("plain", "inbox")}


def show(title: str, faults: int, applied: list[int], waits: list[float]) -> None:
    unique = len(set(applied))
    counts = f"{faults} | {unique} | {len(applied) - unique} | {MESSAGES - unique}"
    # The first message also waits for the connection, and for an idempotent producer's id.
    print(f"| {title} | {counts} | {median(waits[1:]):.2f} ms | {mean(waits[1:]):.2f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", default=f"acks-{uuid.uuid4().hex[:8]}-", help="of the three topics that it creates")
    prefix = parser.parse_args().prefix
    print("| Setting | Faults | Unique | Duplicate | Lost | Median wait | Mean wait |\n|---|--:|--:|--:|--:|--:|--:|")
    for acks in ("0", "1", "all"):
        waits, faults = publish(prefix + acks, acks)
        applied = receive(prefix + acks)
        show(f"`acks: {acks}`" + (", idempotent" if acks == "all" else ""), faults, applied["plain"], waits)
        if acks == "1":
            show("`acks: 1`, read with `dedupe`", faults, applied["inbox"], waits)


if __name__ == "__main__":
    main()
