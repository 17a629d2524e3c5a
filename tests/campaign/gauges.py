"""Samples what could grow without end, and judges whether it does."""

import csv
import statistics
from collections import defaultdict
from typing import NamedTuple

from .basics import LOGS, Failure, Repeating, now
from .rig import Rig
from .servers import Session

# The first third of a run is left out, and must be longer than any `keep` and the minute between two prunings.
SHORTEST_RUN_MINUTES = 18
# The application never deletes from it, so a judge that finds it flat is blind.
CONTROL = "orders"

# By unit: the share and the amount by which a gauge may rise. One that grows evenly from nothing rises by over 60%.
ALLOWANCES = {
    "resident KiB": (0.05, 0),
    # A node that has taken over the relay has one more Kafka client, with 5 descriptors and up to 4 threads.
    "descriptors": (0, 6),
    "threads": (0, 4),
    "connections": (0, 3),
    "rows": (0.2, 50),
    "KiB": (0.25, 64),
}
TABLES = """
    SELECT relname, pg_total_relation_size(oid) / 1024 FROM pg_class
    WHERE relkind = 'r' AND relpersistence <> 't' AND (starts_with(relname, 'pawl_') OR relname = %s)"""
CONNECTIONS = "SELECT count(*) FROM pg_stat_activity WHERE client_addr = ANY (CAST(%s AS inet[]))"


class Trend(NamedTuple):
    """A gauge's level in the middle and the last third of a run."""

    subject: str
    unit: str
    middle: float
    last: float
    peak: int

    @property
    def flat(self) -> bool:
        share, amount = ALLOWANCES[self.unit]
        return self.last <= self.middle * (1 + share) + amount

    def __str__(self) -> str:
        figures = f"{self.middle:>9,.0f} {self.last:>9,.0f} {self.peak:>9,}"
        return f"{self.subject:<22} {self.unit:<13} {figures}{'' if self.flat else '  grows'}"


def _level(values: list[int], unit: str) -> float:
    """The median. A table has a backlog for about half of the time, so its level is the lower quartile."""
    return statistics.quantiles(values)[0] if unit in ("rows", "KiB") else statistics.median(values)


class Gauges:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._session = Session(rig.database, "gauges")
        self._samples: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
        self._file = csv.writer((LOGS / "gauges.csv").open("w", buffering=1))
        self._file.writerow(["seconds", "subject", "unit", "value"])
        self._thread = Repeating(self._sample, 5)

    def stop(self) -> list[Trend]:
        self._thread.stop()
        third = now() / 3
        trends = []
        for (subject, unit), samples in sorted(self._samples.items()):
            middle = [value for at, value in samples if third <= at < 2 * third]
            last = [value for at, value in samples if at >= 2 * third]
            if len(middle) > 1 and len(last) > 1:
                peak = max(value for _, value in samples)
                trends.append(Trend(subject, unit, _level(middle, unit), _level(last, unit), peak))
        return trends

    def _note(self, subject: str, unit: str, value: int) -> None:
        self._samples[subject, unit].append((now(), value))
        self._file.writerow([now(), subject, unit, value])

    def _sample(self) -> None:
        for node in self._rig.nodes:
            for unit, value in node.usage().items():
                self._note(node.name, unit, value)
        for (count,) in self._session.attempt(CONNECTIONS, [node.host.address for node in self._rig.nodes]) or []:
            self._note("database", "connections", count)
        for table, size in self._session.attempt(TABLES, CONTROL) or []:
            self._note(table, "KiB", size)
            for (count,) in self._session.attempt(f"SELECT count(*) FROM {table}") or []:
                self._note(table, "rows", count)


def demand_flat(rig: Rig, trends: list[Trend]) -> None:
    """A node that was killed is at another point of its life in each third, so only the spared one is judged."""
    if [trend.flat for trend in trends if trend.subject == CONTROL] != [False, False]:
        raise Failure(f"the growth of the table {CONTROL} went unnoticed")
    unjudged = {CONTROL, *(node.name for node in rig.others(rig.spared))}
    if growing := [f"{each.subject} ({each.unit})" for each in trends if not (each.flat or each.subject in unjudged)]:
        raise Failure(f"not flat: {', '.join(growing)}")
