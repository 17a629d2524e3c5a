import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
PAWL = Path(os.environ.get("PAWL_TEST_BINARY", ROOT / "build/pawl"))
SUM = {
    "owns": ["total"],
    "setup": "CREATE TABLE IF NOT EXISTS total (k INT PRIMARY KEY, n BIGINT, records BIGINT)",
    "sql": "INSERT INTO total SELECT 1, sum(n), count(*) FROM batch GROUP BY 1 ON CONFLICT (k) "
    "DO UPDATE SET n = total.n + excluded.n, records = total.records + excluded.records",
}


def psql(url, sql):
    subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", url, "-c", sql], check=True)


def freeze(process):
    """Sending the signal is not enough: its threads run on until one of them gets to take it."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def numbers(values):
    return "".join(f'{{"n":{n}}}\n' for n in values)


def counts(**given):
    return {"read": sum(given.values()), "done": 0, "duplicate": 0, "ignored": 0, "dead": 0} | given


def eventually(condition):
    """It asks less often as it waits, since asking often starts a process, which slows down what is awaited."""
    begun = time.monotonic()
    while not condition():
        waited = time.monotonic() - begun
        assert waited < 60, "it never happened"
        time.sleep(min(0.01 + waited / 20, 0.1))


class Project:
    """A folder with a pawl.yaml."""

    def __init__(self, folder, store):
        self.folder = folder
        self.store = store
        self.postgres = store.startswith("postgresql")
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.communicate()

    def write(self, name, content, mode="wb"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def append(self, name, content):
        self.write(name, content, "ab")

    def configure(self, file="in.jsonl", top=None, **pipeline):
        """One pipeline "p", which by default appends the int `n` to the table `t`."""
        pipeline = {"source": {"file": file}, "fields": {"n": "int"}, "sink": {"table": "t"}} | pipeline
        settings = {"store": self.store, "pipelines": {"p": pipeline}} | (top or {})
        self.write("pawl.yaml", yaml.safe_dump(settings, sort_keys=False))

    def __call__(self, *arguments, code=0, stdin=b"", **options):
        result = subprocess.run(
            [PAWL, *arguments], cwd=self.folder, input=stdin, capture_output=True, timeout=120, **options
        )
        result.out, result.err = result.stdout.decode(errors="replace"), result.stderr.decode()
        assert result.returncode in (code if isinstance(code, tuple) else [code]), result.out + result.err
        return result

    def json(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, "--json", **options).stdout.splitlines()]

    def drain(self, *arguments, **options):
        (summary,) = self.json("run", "--drain", *arguments, **options)
        (pipeline,) = summary["pipelines"].values()
        return pipeline

    def failure(self, *arguments, **options):
        return self.drain(*arguments, code=1, **options)["error"]

    def start(self, *arguments, **options):
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [PAWL, "run", *arguments], cwd=self.folder, stdout=subprocess.PIPE, stderr=log, **options
            )
        self.processes.append(process)
        return process

    def stop(self, process):
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 0, self.log()

    def log(self):
        return (self.folder / "log").read_text()

    def rows(self, sql):
        return [tuple(row.values()) for row in self.json("sql", sql)]

    def column(self, sql="SELECT n FROM t ORDER BY n"):
        return [value for (value,) in self.rows(sql)]

    def status(self):
        return self.json("status")[0]["pipelines"]["p"]

    def await_done(self, done):
        eventually(lambda: self.status()["done"] >= done)

    def dead(self):
        return self.json("dlq", "list")

    def execute(self, sql):
        """As the user's own database client would."""
        if self.postgres:
            psql(self.store, sql)
        else:
            with closing(sqlite3.connect(self.folder / self.store, timeout=30)) as connection:
                connection.executescript(sql)
