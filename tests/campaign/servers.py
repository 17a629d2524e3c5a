"""PostgreSQL and Kafka, as scripts/postgres and scripts/kafka run them, each with a host and a disk of its own."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from .basics import SCRATCH, SCRIPTS, Log, run
from .clocks import Clock
from .network import make_host

Row = tuple[Any, ...]


class Disk:
    """A tmpfs, which takes only the memory that is written to."""

    ROOM = "4g"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "-o", f"size={self.ROOM},mode=755", "disk", folder)

    def fill(self) -> None:
        """Shrinks it to what it holds. That fails if it has just grown, so call this until a write fails."""
        size = shutil.disk_usage(self._folder).used
        subprocess.run(["mount", "-o", f"remount,size={size}", self._folder], capture_output=True)

    def free(self) -> None:
        run("mount", "-o", f"remount,size={self.ROOM}", self._folder)


class Database:
    def __init__(self) -> None:
        self.host = make_host("database", 2)
        self.clock = Clock("database")
        self.log = Log("database")
        self._folder = SCRATCH / "database"
        self.disk = Disk(self._folder)
        (self._folder / "log").symlink_to(self.log.path)

        local_url = self._script("start")
        self.stop()
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '{self.host.address}'\nlog_line_prefix = '%m [%p] %h '\n")
        with (self._folder / "data/pg_hba.conf").open("a") as access:
            access.write("host all all samenet trust\n")
        self.url = local_url.replace("127.0.0.1", self.host.address)
        self.start()

    def start(self) -> None:
        """Does nothing if it is running."""
        self._script("start")

    def stop(self) -> None:
        """As a crash would."""
        self._script("stop")

    def connect(self, name: str) -> Any:
        """In autocommit mode."""
        connection = psycopg2.connect(self.url, application_name=name, connect_timeout=30)
        connection.autocommit = True
        return connection

    def _script(self, verb: str) -> str:
        return run(*self.host.enter, SCRIPTS / "postgres", verb, self._folder, env=os.environ | self.clock.environment)


class Session:
    """A connection for one thread, which is made anew after any error."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._name = name
        self._connection: Any = None

    def query(self, sql: str, *parameters: object) -> list[Row]:
        try:
            self._connection = self._connection or self._database.connect(self._name)
            with closing(self._connection.cursor()) as cursor:
                cursor.execute(sql, parameters or None)
                return cursor.fetchall() if cursor.description else []
        except psycopg2.Error:
            self.close()
            raise

    def attempt(self, sql: str, *parameters: object) -> list[Row] | None:
        """None if the server is in trouble."""
        try:
            return self.query(sql, *parameters)
        except (psycopg2.OperationalError, psycopg2.InterfaceError):
            return None
        except psycopg2.Error as error:
            if error.pgcode is not None:
                raise
            return None

    def descriptor(self) -> int:
        return int(self._connection.fileno())

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None


class Broker:
    def __init__(self) -> None:
        self.host = make_host("broker", 3)
        self._folder = SCRATCH / "broker"
        self.disk = Disk(self._folder / "data")
        self.log = Log("broker")
        (self._folder / "log").symlink_to(self.log.path)
        (self._folder / "log.earlier").symlink_to(Log("broker-earlier").path)
        self.start()

    def start(self) -> None:
        self.address = self._script("start")

    def stop(self) -> None:
        """As a crash would."""
        self._script("stop")

    def members(self) -> dict[str, list[str]]:
        """The addresses in each consumer group that is not rebalancing."""
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        try:
            groups = admin.list_groups(timeout=30)
        except KafkaException:
            return {}
        return {
            group.id: sorted(member.client_host.lstrip("/") for member in group.members)
            for group in groups
            if group.state == "Stable"
        }

    def _script(self, verb: str) -> str:
        environment = os.environ | {"PAWL_KAFKA_HOST": self.host.address}
        return run(*self.host.enter, SCRIPTS / "kafka", verb, self._folder, env=environment)
