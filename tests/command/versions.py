"""A project with the view "total" over versions that sum numbers, on any log or on files."""

import sqlite3
from contextlib import closing

import psycopg2
from project import numbers

EFFECTS = "CREATE TABLE IF NOT EXISTS effects (n BIGINT, version TEXT)"


def version(name, factor=1):
    """Sums n by its last digit, notes an effect for each live record, and refuses those that `refused` lists for it."""
    return {
        "fields": {"n": "int"},
        "max_rejected": 1,
        "sink": {
            "owns": [name],
            "setup": f"CREATE TABLE IF NOT EXISTS {name} (digit INT PRIMARY KEY, n BIGINT NOT NULL); {EFFECTS};"
            "CREATE TABLE IF NOT EXISTS refused (n BIGINT CHECK (n >= 0), version TEXT)",
            "sql": f"INSERT INTO refused SELECT -1, '' FROM batch JOIN refused USING (n) WHERE version = '{name}';"
            f"INSERT INTO effects SELECT n, '{name}' FROM batch WHERE _live;"
            f"INSERT INTO {name} SELECT n % 10, sum(n) * {factor} FROM batch GROUP BY 1 ORDER BY 1 "
            f"ON CONFLICT (digit) DO UPDATE SET n = {name}.n + excluded.n",
        },
    }


class Versions:
    """`topics` is a LogProject. With `files`, the numbers go to three files instead of three partitions."""

    def __init__(self, topics, files=False):
        self.topics = topics
        self.pawl = topics.pawl
        self.files = files
        self.sent = 0

    def configure(self, *names, topic=None, source=None, view=None, **pipelines):
        """`names` get the usual version, whose factor is the digit in its name. `pipelines` add to or change those."""
        versions = {}
        for name in dict.fromkeys([*names, *pipelines]):
            own = {"file": "in/*"} if self.files else {"topic": self.topics.orders, "group": self.topics.name(name)}
            versions[name] = version(name, int(name[1:])) | {"source": own | (source or {})} | pipelines.get(name, {})
        views = {"total": {"versions": list(versions)} | (view or {})}
        self.topics.configure(topic or {"partitions": 3}, pipelines=versions, views=views)

    def send(self, count):
        """The next so many numbers, from 1."""
        values = range(self.sent + 1, self.sent + count + 1)
        self.sent += count
        if self.files:
            for n in values:
                self.pawl.append(f"in/{n % 3}.jsonl", numbers([n]))
        else:
            self.topics.produce(numbers(values), "--key", "/n")

    def run(self, *only, code=0):
        return self.pawl("run", "--drain", *(f"--only={name}" for name in only), code=code)

    def switch(self, name, *options, code=0):
        return self.pawl("view", "switch", "total", name, *options, code=code)

    def diff(self, *options):
        return self.pawl.json("view", "diff", "total", *options)[0]

    def listed(self):
        return {row["version"]: row for row in self.pawl.json("view", "list")}

    def total(self):
        return self.pawl.column("SELECT sum(n) FROM total")[0]

    def whole(self):
        return self.sent * (self.sent + 1) // 2

    def effects(self):
        return self.pawl.rows("SELECT n, version FROM effects ORDER BY n")

    def assert_each_effect_once(self):
        assert [n for n, _ in self.effects()] == list(range(1, self.sent + 1))


def connect(pawl):
    """As a reader would, with no transaction of its own."""
    if not pawl.postgres:
        return closing(sqlite3.connect(pawl.folder / pawl.store, timeout=30, isolation_level=None))
    connection = psycopg2.connect(pawl.store)
    connection.autocommit = True
    return closing(connection)


def ask(connection, sql):
    cursor = connection.cursor()
    cursor.execute(sql)
    return cursor.fetchall() if cursor.description else None
