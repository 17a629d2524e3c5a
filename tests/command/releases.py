"""The stores that releases have left in tests/fixtures, and what the commands show of one."""

import os
import subprocess
import uuid
from contextlib import contextmanager

from project import PAWL, ROOT, Project, psql

FIXTURES = ROOT / "tests/fixtures"
RELEASES = sorted((path.name for path in FIXTURES.glob("*.*.*")), key=lambda name: [*map(int, name.split("."))])
STORES = {"sqlite": "sqlite.db.gz", "postgres": "postgres.sql.gz"}
QUESTIONS = [
    "status",
    "audit",
    "dlq show --all",
    "dlq causes",
    "job show --all",
    "incident list",
    "incident causes",
    "topic describe orders",
    "topic describe prices",
    "topic consume orders --drain --partition 0",
    "topic consume orders --drain --partition 1",
    "topic consume prices --drain",
    "view list",
    "process list",
]
# These members of `status` tell of the moment of asking, and not of the store.
PASSING = {"time", "overdue", "dead_letters_per_minute", "oldest_transaction"}


def version():
    return subprocess.check_output([PAWL, "--version"], text=True).split()[1]


def lasting(value):
    if not isinstance(value, dict):
        return value
    return {name: lasting(member) for name, member in value.items() if name not in PASSING}


class Kept(Project):
    """Its settings take their store from the environment."""

    @property
    def environment(self):
        return os.environ | {"STORE": self.store}

    def __call__(self, *arguments, **options):
        return super().__call__(*arguments, env=self.environment, **options)

    def tables(self):
        """Pawl's own, each with the names of its columns."""
        query = (
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
            if self.postgres
            else "SELECT tbl_name, c.name FROM sqlite_schema t, pragma_table_info(tbl_name) c WHERE t.type = 'table'"
        )
        columns = self.rows(query)
        names = {table for table, _ in columns if table.startswith("pawl_")}
        return {name: {column for table, column in columns if table == name} for name in names}

    def survey(self):
        answers = {question: self.json(*question.split()) for question in QUESTIONS}
        answers["status"] = [lasting(status) for status in answers["status"]]
        for instance in answers["process list"]:
            answers[f"process show {instance['id']}"] = self.json("process", "show", instance["id"])
        return answers


@contextmanager
def empty_project(kind, folder):
    """On PostgreSQL it has a database to itself, since a dump names its schema."""
    folder.mkdir()
    if kind == "sqlite":
        with Kept(folder, "pawl.db") as pawl:
            yield pawl
        return
    server, database = os.environ["PAWL_TEST_POSTGRES"], f"kept_{uuid.uuid4().hex}"
    psql(server, f"CREATE DATABASE {database}")
    try:
        with Kept(folder, f"{server.rpartition('/')[0]}/{database}") as pawl:
            yield pawl
    finally:
        psql(server, f"DROP DATABASE {database} WITH (FORCE)")
