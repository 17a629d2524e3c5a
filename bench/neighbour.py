"""How long an application waits for the SQLite file while Pawl backfills it."""

import random
import sqlite3
import time
from contextlib import closing

from contenders import APPEND, Orders, start_pawl


def waits_during_backfill(orders: Orders) -> tuple[list[float], float]:
    """Returns the seconds that each of its inserts took, and those of the backfill."""
    orders.clear(postgres=False)
    pauses = random.Random(1)
    waits = []
    with closing(sqlite3.connect(orders.database, timeout=30, isolation_level=None)) as application:
        application.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE clicks (at REAL)")
        started = time.perf_counter()
        backfill = start_pawl(orders, APPEND)
        while backfill.poll() is None:
            # Long enough that most inserts arrive while Pawl is writing, and not in the gap that let the last one in.
            time.sleep(pauses.uniform(0.05, 0.15))
            begun = time.perf_counter()
            application.execute("INSERT INTO clicks VALUES (?)", (begun,))
            waits.append(time.perf_counter() - begun)
        seconds = time.perf_counter() - started
    orders.check_appended(postgres=False)
    return waits, seconds
