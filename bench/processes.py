"""Process instances of three async no-op tasks, on Pawl and on Camunda 7, in the same PostgreSQL."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from contenders import BUILD, free_port, psql
from queues import PAWL, measure, print_race, spread

INSTANCES = 10_000
WARM_UP = 3_000
CLIENTS = 4
BINARY = os.environ.get("PAWL_TEST_BINARY", BUILD / "pawl")
MODEL = """<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="bench">
  <process id="bench" isExecutable="true">
    <startEvent id="start" />
    <task id="a" camunda:asyncBefore="true" />
    <task id="b" camunda:asyncBefore="true" />
    <task id="c" camunda:asyncBefore="true" />
    <endEvent id="end" />
    <sequenceFlow id="to_a" sourceRef="start" targetRef="a" />
    <sequenceFlow id="to_b" sourceRef="a" targetRef="b" />
    <sequenceFlow id="to_c" sourceRef="b" targetRef="c" />
    <sequenceFlow id="to_end" sourceRef="c" targetRef="end" />
  </process>
</definitions>"""
TUNING = {
    "history-level": "activity",  # The least that keeps what Pawl keeps.
    "job-execution.core-pool-size": 4,
    "job-execution.max-pool-size": 4,
    "job-execution.queue-capacity": 1000,
    "job-execution.max-jobs-per-acquisition": 500,
    "job-execution.wait-time-in-millis": 50,
    "job-execution.max-wait": 50,
}


@dataclass
class Engine:
    """Its job executor runs only within `drain`, which returns when no job is left."""

    port: int
    drain: Callable[[], float]

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port))

    def deploy(self) -> None:
        part = f'--cut\r\nContent-Disposition: form-data; name="f"; filename="bench.bpmn"\r\n\r\n{MODEL}\r\n--cut--\r\n'
        with self.connect() as connection:
            ask(connection, "/deployment/create", part, "multipart/form-data; boundary=cut")

    def count(self, what: str) -> int:
        with self.connect() as connection:
            return int(json.loads(ask(connection, f"/{what}/count"))["count"])

    def start_some(self, count: int) -> None:
        with self.connect() as connection:
            for _ in range(count):
                ask(connection, "/process-definition/key/bench/start", "{}")

    def rates(self, count: int) -> tuple[float, float]:
        """Instances started in a second, and instances run to their end."""
        begun = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(self.start_some, [count // CLIENTS] * CLIENTS))
        starting = time.perf_counter() - begun
        waiting = self.count("job")
        psql("VACUUM ANALYZE", "CHECKPOINT")
        running = self.drain()
        if (waiting, self.count("job"), self.count("process-instance")) != (count, 0, 0):
            raise SystemExit("a count is wrong")
        return count / starting, count / running


def ask(connection: http.client.HTTPConnection, path: str, body: str = "", kind: str = "application/json") -> bytes:
    connection.request("POST" if body else "GET", f"/engine-rest{path}", body.encode(), {"Content-Type": kind})
    response = connection.getresponse()
    if response.status != 200:
        raise SystemExit(f"{path}: {response.status} {response.read()!r}")
    return response.read()


@contextmanager
def pawl(folder: Path) -> Iterator[Engine]:
    port, settings = free_port(), folder / "pawl.yaml"
    (folder / "bench.bpmn").write_text(MODEL)
    store = os.environ["PAWL_TEST_POSTGRES"]
    settings.write_text(json.dumps({"store": store, "log": {"level": "warning"}, "processes": ["bench.bpmn"]}))

    def drain() -> float:
        begun = time.perf_counter()
        subprocess.run([BINARY, "run", "--drain", "-c", settings], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - begun

    drain()
    serve = [str(BINARY), "console", "--listen", f"127.0.0.1:{port}", "-c", str(settings)]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL) as console:
        try:
            while console.poll() is None and not is_open(port):
                time.sleep(0.01)
            yield Engine(port, drain)
        finally:
            console.terminate()


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def camunda() -> Iterator[Engine]:
    port, tuning = free_port(), [f"--camunda.bpm.{name}={value}" for name, value in TUNING.items()]
    command = [str(Path(__file__).parent / "peers/camunda/run"), str(port), *tuning]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:

        def executor(verb: str) -> None:
            assert java.stdout
            if verb:
                print(verb, file=java.stdin, flush=True)
            if java.stdout.readline() != "ready\n":
                raise SystemExit("Camunda failed")

        def drain() -> float:
            begun = time.perf_counter()
            executor("start")
            while engine.count("job"):
                time.sleep(0.2)
            seconds = time.perf_counter() - begun
            executor("stop")
            return seconds

        executor("")
        engine = Engine(port, drain)
        engine.deploy()
        engine.rates(WARM_UP)
        yield engine


def processes(folder: Path, rounds: int) -> None:
    psql("SET client_min_messages = error", "DROP SCHEMA IF EXISTS public CASCADE", "CREATE SCHEMA public")
    if not (shutil.which("java") and shutil.which("mvn")):
        with pawl(folder) as ours:
            steps = [3 * ours.rates(INSTANCES)[1] for _ in range(rounds)]
        plain = median(3 * INSTANCES / measure(PAWL, "throughput", 3 * INSTANCES) for _ in range(rounds))
        print(
            f"\n- Without Java and Maven there is no Camunda. Pawl runs {median(steps):,.0f} async tasks a second, "
            f"{spread([rate / plain for rate in steps])} of its {plain:,.0f} plain jobs."
        )
        return
    with pawl(folder) as ours, camunda() as theirs:
        pairs = [(ours.rates(INSTANCES), theirs.rates(INSTANCES)) for _ in range(rounds)]
    print(f"\n| {INSTANCES:,} instances | Pawl | Camunda 7 | Ratio (range) |\n|---|--:|--:|--:|")
    for phase, title in enumerate(
        (f"Instances started over REST by {CLIENTS} clients", "Instances run through three async tasks")
    ):
        rates = [[a[phase], b[phase]] for a, b in pairs]
        print_race(title, rates, "{:,.0f}/s", [a / b for a, b in rates])
