"""Compares the journal with the tables. It knows Pawl's promises, and nothing of its code or its private tables."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

# The tables in which the chain ends. Each must hold each committed order once.
ENDS = ("applied_v1", "applied_v2", "mailed", "booked", "billed", "notified")
ORDERED_ENDS = ("applied_v1", "applied_v2")
CALLED_ENDS = ("mailed", "notified")
VERSIONS = ("v1", "v2")
# A reader learns that its connection died in an outage only at its next query.
READER_GRACE_SECONDS = 2

QUERIES = {
    "orders": "SELECT id, account, cents FROM orders",
    **{end: f"SELECT id, account, cents FROM {end} ORDER BY arrival" for end in ENDS},
    **{version: f"SELECT account, orders, cents FROM totals_{version}" for version in VERSIONS},
}

Entry = dict[str, Any]
Row = tuple[int, ...]
Orders = dict[int, Row]
Sums = dict[str, dict[int, list[int]]]


class Rule(StrEnum):
    LOST = "lost"
    DOUBLED = "applied more than once"
    INVENTED = "applied but never committed"
    ALTERED = "applied with other values"
    OVERTAKEN = "applied after a later order of its account"
    NOT_CALLED = "done without a successful call"
    TWO_KEYS = "called under more than one id"
    WRONG_TOTAL = "a total that is not that of the orders"
    READ_FAILED = "a read failed while the database was up"
    READ_WRONG_TOTAL = "a read saw a total that never was"
    READ_WENT_BACK = "a read saw fewer orders than the one before"
    READ_WRONG_VERSION = "a read saw a version that was not serving"


class Violation(NamedTuple):
    rule: Rule
    place: str
    subject: object  # The order, the account, or the time of the read.

    def __str__(self) -> str:
        return f"{self.place}: {self.rule}: {self.subject}"


def check(journal: list[Entry], tables: dict[str, list[Row]]) -> list[Violation]:
    """`tables` has the answers to QUERIES, from a chain at rest."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in journal:
        entries[entry["kind"]].append(entry)
    committed = _committed(entries["orders"], tables["orders"])
    sums = _running_sums(committed)
    return [
        *(found for table in ("orders", *ENDS) for found in _exactly_once(table, tables[table], committed)),
        *(found for end in ORDERED_ENDS for found in _in_order(end, tables[end])),
        *(found for end in CALLED_ENDS for found in _called(end, entries["call"], tables[end], committed)),
        *(found for version in VERSIONS for found in _totals(version, tables[version], sums)),
        *_reads_succeed(entries["read"], entries["outage"]),
        *_reads_are_true([read for read in entries["read"] if "rows" in read], sums),
        *_reads_follow_switches([read for read in entries["read"] if "rows" in read], entries["switch"]),
    ]


def _committed(transactions: list[Entry], stored: list[Row]) -> Orders:
    """The database is believed only where the application was left in doubt, and then for a whole transaction."""
    ids = {row[0] for row in stored}
    return {
        order[0]: tuple(order)
        for each in transactions
        if each["outcome"] == "acknowledged" or (each["outcome"] == "unknown" and each["orders"][0][0] in ids)
        for order in each["orders"]
    }


def _running_sums(committed: Orders) -> Sums:
    """By version and account: the sum of its first 0, 1, 2, ... orders."""
    sums: Sums = {version: defaultdict(lambda: [0]) for version in VERSIONS}
    for _, account, cents in sorted(committed.values()):
        for version, counted in (("v1", cents), ("v2", max(cents, 0))):
            sums[version][account].append(sums[version][account][-1] + counted)
    return sums


def _exactly_once(table: str, rows: list[Row], committed: Orders) -> Iterator[Violation]:
    times = Counter(row[0] for row in rows)
    yield from (Violation(Rule.LOST, table, id) for id in committed if id not in times)
    yield from (Violation(Rule.DOUBLED, table, id) for id in times if times[id] > 1)
    yield from (Violation(Rule.INVENTED, table, id) for id in times if id not in committed)
    yield from (Violation(Rule.ALTERED, table, row[0]) for row in rows if committed.get(row[0], row) != row)


def _in_order(end: str, rows: list[Row]) -> Iterator[Violation]:
    latest: dict[int, int] = defaultdict(int)
    for id, account, _ in rows:
        if id < latest[account]:
            yield Violation(Rule.OVERTAKEN, end, id)
        latest[account] = max(latest[account], id)


def _called(end: str, calls: list[Entry], rows: list[Row], committed: Orders) -> Iterator[Violation]:
    keys, succeeded = defaultdict(set), set()
    for call in calls:
        if call["end"] == end:
            keys[call["id"]].add(call["key"])
            if call["status"] == 200:
                succeeded.add(call["id"])
    place = f"the calls for {end}"
    yield from (Violation(Rule.NOT_CALLED, place, row[0]) for row in rows if row[0] not in succeeded)
    yield from (Violation(Rule.TWO_KEYS, place, id) for id in keys if len(keys[id]) > 1)
    yield from (Violation(Rule.INVENTED, place, id) for id in keys if id not in committed)


def _totals(version: str, rows: list[Row], sums: Sums) -> Iterator[Violation]:
    expected = {(account, len(running) - 1, running[-1]) for account, running in sums[version].items()}
    for account in sorted({row[0] for row in expected ^ set(rows)}):
        yield Violation(Rule.WRONG_TOTAL, f"totals_{version}", account)


def _reads_succeed(reads: list[Entry], outages: list[Entry]) -> Iterator[Violation]:
    for read in reads:
        if "error" in read and not any(
            outage["begun"] <= read["at"] and read["begun"] <= outage["at"] + READER_GRACE_SECONDS for outage in outages
        ):
            yield Violation(Rule.READ_FAILED, "totals", f"at {read['at']} s, {read['error']}")


def _reads_are_true(reads: list[Entry], sums: Sums) -> Iterator[Violation]:
    """Each row is the total of its account's first orders, and within a version their number never falls."""
    before: dict[str, dict[int, int]] = defaultdict(dict)
    for read in reads:
        counts: dict[str, dict[int, int]] = defaultdict(dict)
        for account, orders, cents, version in read["rows"]:
            counts[version][account] = orders
            if sums[version].get(account, [])[orders : orders + 1] != [cents]:
                yield Violation(Rule.READ_WRONG_TOTAL, "totals", account)
        for version, seen in counts.items():
            if any(seen.get(account, 0) < orders for account, orders in before[version].items()):
                yield Violation(Rule.READ_WENT_BACK, "totals", f"at {read['at']} s")
            before[version] = seen
        if not counts and len(before) == len(VERSIONS):
            yield Violation(Rule.READ_WENT_BACK, "totals", f"at {read['at']} s")


def _reads_follow_switches(reads: list[Entry], switches: list[Entry]) -> Iterator[Violation]:
    """A read sees one version: that of the last switch acknowledged before it, or of one begun since."""
    switches = [{"begun": 0, "at": 0, "version": VERSIONS[0], "acknowledged": True}, *switches]
    beginnings = [switch["begun"] for switch in switches]
    for read in reads:
        possible = set()
        for switch in reversed(switches[: bisect.bisect_right(beginnings, read["at"])]):
            possible.add(switch["version"])
            if switch["acknowledged"] and switch["at"] < read["begun"]:
                break
        seen = {row[3] for row in read["rows"]}
        if len(seen) > 1 or not seen <= possible:
            yield Violation(Rule.READ_WRONG_VERSION, "totals", f"at {read['at']} s")
