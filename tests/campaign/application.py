"""A shop that commits each order with its event and its jobs, and notes in the journal what came of it."""

import itertools
import json
import os
import random
import socket
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from .basics import Repeating, now
from .journal import Journal
from .servers import Database, Session

WRITERS = 2
ACCOUNTS_EACH = 8
ORDERS_AT_ONCE = range(1, 6)
# Far less than `keep.inbox`, after which a repeat would rightly count as new.
REPEAT_WITHIN_SECONDS = 10

ADD_ORDER = "INSERT INTO orders VALUES (%s, %s, %s);"
ADD_EVENT = "INSERT INTO pawl_outbox (topic, key, payload) VALUES ('orders', %s, %s);"
ADD_JOBS = "INSERT INTO pawl_enqueue (type, payload, exclusive_key) VALUES ('book', %s, NULL), ('notify', %s, %s);"


class Order(NamedTuple):
    id: int
    account: int
    cents: int

    @property
    def payload(self) -> str:
        return json.dumps(self._asdict())


class Application:
    def __init__(self, database: Database, journal: Journal, seed: int, orders_per_second: float) -> None:
        self.acknowledged: list[int] = []
        self.ids = itertools.count(1)
        Session(database, "application").query(
            "INSERT INTO accounts SELECT generate_series(0, %s)", WRITERS * ACCOUNTS_EACH - 1
        )
        writers = [_Writer(self, number, Session(database, "application"), journal, seed) for number in range(WRITERS)]
        pause = WRITERS * sum(ORDERS_AT_ONCE) / len(ORDERS_AT_ONCE) / orders_per_second
        self._threads = [Repeating(writer.transact, pause) for writer in writers]

    def stop(self) -> None:
        for thread in self._threads:
            thread.stop()


class _Writer:
    """It has accounts of its own, so each account's orders commit in the order of their ids."""

    def __init__(self, application: Application, number: int, session: Session, journal: Journal, seed: int) -> None:
        self._application = application
        self._accounts = range(number * ACCOUNTS_EACH, (number + 1) * ACCOUNTS_EACH)
        self._session = session
        self._journal = journal
        self._random = random.Random(f"{seed} writer {number}")
        self._commits = 0
        self._recent: deque[tuple[float, Order]] = deque(maxlen=50)

    def transact(self) -> None:
        draw = self._random
        orders = [
            Order(next(self._application.ids), draw.choice(self._accounts), draw.randint(-2_000, 10_000))
            for _ in range(draw.choice(ORDERS_AT_ONCE))
        ]
        recent = [order for at, order in self._recent if now() - at < REPEAT_WITHIN_SECONDS]
        repeats = [draw.choice(recent)] if recent and draw.random() < 0.25 else []
        outcome = self._finish() if self._write(orders, repeats) else "refused"
        self._journal.write("orders", outcome=outcome, orders=orders, repeats=len(repeats))
        if outcome == "acknowledged":
            self._recent.extend((now(), order) for order in orders)
            self._application.acknowledged.extend(order.id for order in orders)

    def _write(self, orders: list[Order], repeats: list[Order]) -> bool:
        # The lock waits for an earlier transaction whose outcome is unknown.
        sql = "BEGIN; SELECT FROM accounts WHERE account = ANY (%s) FOR UPDATE;"
        values: list[object] = [list(self._accounts)]
        for order in orders:
            sql += ADD_ORDER + ADD_JOBS
            values += [*order, order.payload, order.payload, f"account-{order.account}" if order.id % 2 else None]
        for order in orders + repeats:
            sql += ADD_EVENT
            values += [order.account, order.payload]
        return self._session.attempt(sql, *values) is not None

    def _finish(self) -> str:
        if self._random.random() < 0.1:
            self._session.attempt("ROLLBACK")
            return "refused"
        self._commits += 1
        if self._commits % 50 == 10:
            # A fault seldom hits a commit, so the writer also loses some answers, and some COMMITs, by itself.
            with socket.socket(fileno=os.dup(self._session.descriptor())) as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RD if self._commits % 100 == 10 else socket.SHUT_RDWR)
        return "unknown" if self._session.attempt("COMMIT") is None else "acknowledged"
