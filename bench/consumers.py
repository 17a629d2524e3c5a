"""Quix Streams and Spring Kafka, each reading a topic of orders into PostgreSQL."""

import functools
import os
import subprocess
import time
import uuid
from typing import Any
from urllib.parse import urlsplit

from contenders import BUILD, CREATE_ORDERS, SUM, Measure, Orders, psql

ROOT = BUILD.parent


@functools.cache
def quix_python() -> str:
    packages = ["quixstreams==3.28.1", "psycopg2-binary==2.9.13"]
    folder = BUILD / "bench/peers/quix"
    if not folder.exists():
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *packages], check=True)
    return str(folder / "bin/python")


@functools.cache
def java(peer: str) -> list[str]:
    class_path = subprocess.check_output([ROOT / "bench/peers/jars", peer], text=True).strip()
    options = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]
    quiet = ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-Dorg.jboss.logging.provider=slf4j"]
    return ["java", *options, *quiet, "-cp", class_path]


def jdbc_url() -> str:
    url = urlsplit(os.environ["PAWL_TEST_POSTGRES"])
    return f"jdbc:postgresql://{url.hostname}:{url.port}{url.path}?user={url.username}"


def quix(orders: Orders, sink: dict[str, str], brokers: str) -> Measure:
    program = [quix_python(), ROOT / "bench/peers/quix/consume.py"]
    return consume(orders, sink, brokers, [program] * len(os.sched_getaffinity(0)), os.environ["PAWL_TEST_POSTGRES"])


def spring(orders: Orders, sink: dict[str, str], brokers: str) -> Measure:
    return consume(orders, sink, brokers, [[*java("spring"), "Listener"]], jdbc_url())


def consume(orders: Orders, sink: dict[str, str], brokers: str, programs: list[list[Any]], database: str) -> Measure:
    """From the first record in a program's hands to the last commit, so without its start and its group's."""
    orders.clear(postgres=True)
    psql(SUM["setup"] if sink is SUM else CREATE_ORDERS)
    arguments = ["sum" if sink is SUM else "append", brokers, "orders", uuid.uuid4().hex, database]
    reading, writing = os.pipe()
    children = [subprocess.Popen([*program, *arguments], stdout=writing, cwd=orders.folder) for program in programs]
    os.close(writing)
    with os.fdopen(reading) as counts:
        try:
            left = orders.count - int(counts.readline())
            begun = time.perf_counter()
            while left > 0:
                left -= int(counts.readline())
            seconds = time.perf_counter() - begun
        finally:
            for child in children:
                child.kill()
                child.wait()
    orders.check_result(sink, postgres=True)
    return Measure(seconds)
