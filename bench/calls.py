"""A pipeline that calls an HTTP service, or a C++ function, for each line of one file."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from contenders import BUILD

LATENCY = 0.010
SECONDS = 5
KEYS = 10_000
WAITING = 10_000_000


@contextmanager
def service(seconds: float) -> Iterator[str]:
    command = [str(BUILD / "bench/bench_slow_service"), str(round(1000 * seconds))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/"
        finally:
            process.kill()


def prepare(folder: Path, url: str, records: int, concurrency: int) -> list[str]:
    for path in folder.glob("calls.db*"):
        path.unlink()
    with (folder / "calls.jsonl").open("w") as file:
        file.writelines(f'{{"k":{n % KEYS}}}\n' for n in range(records))
    pipeline = {"source": {"file": "calls.jsonl"}, "fields": {"k": "int"}, "key": "k", "concurrency": concurrency}
    pipelines = {"calls": pipeline | {"sink": {"http": url}}}
    settings = folder / "pawl.yaml"
    settings.write_text(json.dumps({"store": "calls.db", "log": {"level": "error"}, "pipelines": pipelines}))
    return [str(BUILD / "pawl"), "run", "--drain", "--json", "-c", str(settings)]


def share_of_ideal(folder: Path, url: str, concurrency: int, function: bool) -> float:
    records = round(SECONDS * concurrency / LATENCY)
    command = prepare(folder, url, records, concurrency)
    begun = time.perf_counter()
    output = json.loads(subprocess.check_output([BUILD / "bench/bench_sleeper", command[-1]] if function else command))
    seconds = time.perf_counter() - begun
    if (output if function else output["pipelines"]["calls"]["done"]) != records:
        raise SystemExit("a count is wrong")
    return 100 * SECONDS / seconds


def calls(folder: Path, rounds: int) -> None:
    print("\n| Concurrency | Concurrency ÷ 10 ms | Share with HTTP (range) | With a function |\n|--:|--:|--:|--:|")
    with service(LATENCY) as url:
        for concurrency in (16, 64, 256):
            print(f"| {concurrency} | {concurrency / LATENCY:,.0f}/s |", end="")
            for function in (False, True):
                shares = [share_of_ideal(folder, url, concurrency, function) for _ in range(min(rounds, 3))]
                print(f" {median(shares):.0f}% ({min(shares):.0f} to {max(shares):.0f}) |", end="")
            print(flush=True)
    with service(3600) as url, subprocess.Popen(prepare(folder, url, WAITING, 256)) as process:
        time.sleep(10)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    megabytes = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    print(f"\n- With 256 calls stalled and {WAITING:,} records waiting: {megabytes:.0f} MB at the peak.", flush=True)
