"""These tests use the built `pawl` as its users do."""

import os
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from broker import Broker, PrivateBroker
from logs import LogProject
from project import ROOT, Project, psql
from service import Service
from versions import Versions


def pytest_configure():
    # The loader has read this process's own path already, so Python's client keeps the system's librdkafka.
    if folder := os.environ.get("PAWL_TEST_LIBRARY_PATH"):
        os.environ["LD_LIBRARY_PATH"] = folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # A fixture that runs a test on each log asks for the broker only once its parameter says "kafka".
        parameters = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
        if {"kafka", "private_kafka"} & set(item.fixturenames) or "kafka" in parameters:
            item.add_marker("kafka")


def needs(there, what):
    if not there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


needs_debians_libraries = pytest.mark.skipif(bool(os.environ.get("PAWL_CONDA")), reason="this build links to conda's")


@contextmanager
def postgres_server():
    folder = Path(subprocess.check_output(["mktemp", "-d", "-t", "pawl-postgres.XXXXXX"], text=True).strip())

    def control(verb):
        return subprocess.check_output([ROOT / "scripts/postgres", verb, folder], text=True).strip()

    try:
        yield control
    finally:
        control("stop")
        subprocess.run(["rm", "-rf", folder], check=True)


@pytest.fixture(scope="session", autouse=True)
def postgres_of_this_worker():
    """A schema cannot hide other tests' transactions, locks and notifications, so parallel ones share no server."""
    if os.environ.get("PYTEST_XDIST_WORKER") and os.environ.get("PAWL_TEST_POSTGRES"):
        with postgres_server() as control:
            os.environ["PAWL_TEST_POSTGRES"] = control("start")
            yield
    else:
        yield


@pytest.fixture
def lite(tmp_path):
    """A project on SQLite."""
    with Project(tmp_path, "pawl.db") as project:
        yield project


def new_store(kind):
    if kind != "postgres":
        return "pawl.db"
    server = os.environ.get("PAWL_TEST_POSTGRES")
    needs(server, "PAWL_TEST_POSTGRES")
    schema = f"test_{uuid.uuid4().hex}"
    psql(server, f"CREATE SCHEMA {schema}")
    return f"{server}?options=-csearch_path%3D{schema}"


@pytest.fixture(params=["sqlite", "postgres"])
def pawl(request, tmp_path):
    """A project on each store."""
    with Project(tmp_path, new_store(request.param)) as project:
        yield project


@pytest.fixture(params=["sqlite", "postgres", "kafka"])
def topics(request, tmp_path):
    """A project on each log. That on Kafka has a SQLite store."""
    kafka = request.getfixturevalue("kafka") if request.param == "kafka" else None
    with Project(tmp_path, new_store(request.param)) as project:
        yield LogProject(project, kafka)


@pytest.fixture(params=["sqlite", "postgres", "kafka", "files"])
def versions(request, tmp_path):
    """A view on each log, and on files."""
    kafka = request.getfixturevalue("kafka") if request.param == "kafka" else None
    with Project(tmp_path, new_store(request.param)) as project:
        yield Versions(LogProject(project, kafka), files=request.param == "files")


@pytest.fixture
def stored(pawl):
    """A view on each store's own log."""
    return Versions(LogProject(pawl))


@pytest.fixture
def on_kafka(lite, kafka):
    return LogProject(lite, kafka)


@pytest.fixture
def in_postgres(tmp_path):
    with Project(tmp_path, new_store("postgres")) as project:
        yield LogProject(project)


@pytest.fixture
def cluster(tmp_path, kafka):
    """A project on Kafka and PostgreSQL, for several nodes."""
    with Project(tmp_path, new_store("postgres")) as project:
        yield LogProject(project, kafka)


@pytest.fixture
def service():
    with Service() as server:
        yield server


@pytest.fixture
def kafka():
    """The broker of the whole run, with a prefix for this test's topics and groups."""
    folder = os.environ.get("PAWL_TEST_KAFKA_FOLDER")
    needs(folder, "PAWL_TEST_KAFKA_FOLDER")
    with Broker(folder) as broker:
        yield broker


@pytest.fixture
def private_kafka(tmp_path_factory):
    """A broker that no other test uses, to kill and restart."""
    with PrivateBroker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def data():
    folder = ROOT.parent / "shared/data"
    needs(folder.is_dir(), "../shared/data")
    return folder


@pytest.fixture
def own_postgres():
    """Starts and stops a server that no other test uses."""
    with postgres_server() as control:
        yield control
