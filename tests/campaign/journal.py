"""What the world outside Pawl did and saw, as lines of JSON in a file that no fault touches.

| kind    | Members                                                                              |
|---------|--------------------------------------------------------------------------------------|
| orders  | outcome (acknowledged, refused or unknown), orders as [id, account, cents], repeats  |
| call    | end (the table of its result), id (the order's), key (its Idempotency-Key), status   |
| read    | begun, and rows as [account, orders, cents, version] or error                        |
| switch  | begun, version, acknowledged                                                         |
| outage  | begun: the database was down or full from then until now                             |

Each also has the time at which it was written, as `at`.
"""

import json
import threading
from typing import Any

from .basics import LOGS, now

Entry = dict[str, Any]


class Journal:
    def __init__(self) -> None:
        self._path = LOGS / "journal.jsonl"
        self._file = self._path.open("w", buffering=1)
        self._lock = threading.Lock()

    def write(self, kind: str, **members: object) -> None:
        with self._lock:
            self._file.write(json.dumps({"kind": kind, "at": now(), **members}) + "\n")

    def read(self) -> list[Entry]:
        with self._lock:
            return [json.loads(line) for line in self._path.read_text().splitlines()]
