"""Failing, waiting, and running programs and threads."""

import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "scripts"
# On a tmpfs that only the campaign's mount namespace has.
SCRATCH = Path("/run/campaign")
LOGS = SCRATCH / "logs"
PATIENCE_SECONDS = 180

T = TypeVar("T")
_begun = time.monotonic()
_crashes: list[str] = []


class Failure(Exception):
    """The campaign cannot pass."""


def now() -> float:
    """Seconds since the start, by a clock that no fault moves."""
    return round(time.monotonic() - _begun, 3)


def say(text: str) -> None:
    print(f"{now() // 60:2.0f}:{int(now() % 60):02} {text}")


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    result = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    if result.returncode != 0:
        raise Failure(f"`{' '.join(map(str, command))}` failed: {result.stdout}{result.stderr}")
    return result.stdout.strip()


def until(what: str, condition: Callable[[], T | None], pause_seconds: float = 0.2) -> T:
    """Returns the condition's first true value."""
    deadline = now() + PATIENCE_SECONDS
    while not (value := condition()):
        if _crashes:
            raise Failure(_crashes[0])
        if now() > deadline:
            raise Failure(f"waited {PATIENCE_SECONDS} s in vain until {what}")
        time.sleep(pause_seconds)
    return value


class Repeating:
    """Calls `act` on a thread, with a pause after each call. What it raises fails the next `until`, or `stop`."""

    def __init__(self, act: Callable[[], None], pause_seconds: float) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, args=(act, pause_seconds), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        if _crashes:
            raise Failure(_crashes[0])

    def _repeat(self, act: Callable[[], None], pause_seconds: float) -> None:
        try:
            act()
            while not self._stopping.wait(pause_seconds):
                act()
        except Exception:
            _crashes.append(traceback.format_exc())


class Log:
    """A file that a server or a node appends to."""

    def __init__(self, name: str) -> None:
        self.path = LOGS / f"{name}.log"
        self.path.touch()
        self.path.chmod(0o666)

    def watch(self, text: str) -> Callable[[], bool]:
        """Tells whether `text` has been written since this call."""
        start = self.path.stat().st_size

        def written() -> bool:
            with self.path.open("rb") as file:
                file.seek(start)
                return text.encode() in file.read()

        return written
