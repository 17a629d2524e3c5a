"""The processes of `pawl run`, as an operator sees them."""

import http.client
import re
import signal
import subprocess
import time
from contextlib import closing
from email.utils import parsedate_to_datetime
from pathlib import Path

from .basics import HERE, PATIENCE_SECONDS, SCRATCH, Failure, Log, run
from .clocks import Clock
from .network import make_host

BINARY = SCRATCH / "pawl"
SETTINGS = HERE / "pawl.yaml"
PORT = 7295


class Node:
    def __init__(self, number: int, environment: dict[str, str]) -> None:
        self.name = f"node{number}"
        self.host = make_host(self.name, 10 + number)
        self.clock = Clock(self.name)
        self.log = Log(self.name)
        self._environment = environment | self.clock.environment

    def start(self) -> None:
        command = [*self.host.enter, str(BINARY), "run", "-c", str(SETTINGS), "--listen", f"{self.host.address}:{PORT}"]
        with self.log.path.open("a") as log:
            self._process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)

    def freeze(self) -> None:
        self.must_be_running()
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        self._process.kill()
        self._must_end_with(-signal.SIGKILL)

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def must_stop_cleanly(self) -> None:
        self._must_end_with(0)

    def must_be_running(self) -> None:
        if self._process.poll() is not None:
            raise Failure(f"{self.name} has ended by itself, with status {self._process.returncode}")

    def healthy(self) -> bool:
        self.must_be_running()
        answer = self._get("/healthz")
        return answer is not None and answer[0].status == 200

    def clock_offset_seconds(self) -> float | None:
        """By the Date of its answers."""
        answer = self._get("/readyz")
        return parsedate_to_datetime(answer[0].headers["Date"]).timestamp() - time.time() if answer else None

    def done(self) -> dict[str, int]:
        """What this process has committed, by pipeline and job type."""
        counters = self._metrics("pawl_records_total", "pawl_jobs_total")
        return {labels.get("pipeline") or labels["type"]: n for labels, n in counters if labels["outcome"] == "done"}

    def backlog(self) -> int | None:
        """The records and jobs that wait, on any node. None if it does not tell."""
        gauges = self._metrics("pawl_lag_records", "pawl_parked_records", "pawl_jobs")
        return sum(n for labels, n in gauges if labels.get("state") != "incident") if gauges else None

    def usage(self) -> dict[str, int]:
        """Nothing while it is dead."""
        folder = Path(f"/proc/{self._process.pid}")
        try:
            status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
            return {
                "resident KiB": int(status["VmRSS"].split()[0]),
                "descriptors": len(list((folder / "fd").iterdir())),
                "threads": int(status["Threads"]),
            }
        except (OSError, KeyError):
            return {}

    def open_ports(self) -> set[int]:
        """The local ports of its host's established connections."""
        lines = run(*self.host.enter, "ss", "--tcp", "--numeric", "--no-header", "state", "established").splitlines()
        return {int(line.split()[2].rpartition(":")[2]) for line in lines}

    def _must_end_with(self, status: int) -> None:
        try:
            self._process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"{self.name} does not end") from None
        if self._process.returncode != status:
            raise Failure(f"{self.name} ended with status {self._process.returncode}, and not {status}")

    def _metrics(self, *names: str) -> list[tuple[dict[str, str], int]]:
        answer = self._get("/metrics")
        lines = re.findall(rf"^(?:{'|'.join(names)}){{(.*)}} (\S+)$", answer[1] if answer else "", re.MULTILINE)
        return [(dict(re.findall(r'(\w+)="(\w+)"', labels)), int(float(value))) for labels, value in lines]

    def _get(self, path: str) -> tuple[http.client.HTTPResponse, str] | None:
        try:
            with closing(http.client.HTTPConnection(self.host.address, PORT, timeout=10)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response, response.read().decode()
        except (OSError, http.client.HTTPException):
            return None
