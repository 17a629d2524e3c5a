"""Reading a table by a cursor."""

import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from conftest import new_store
from project import counts, eventually, psql
from versions import ask, connect

NOON = datetime(2026, 3, 4, 12)


def configure(pawl, source=None, **pipeline):
    pawl.configure(source={"table": "src", "cursor": ["at", "id"], "poll": "10ms"} | (source or {}), **pipeline)


@pytest.fixture
def src(pawl):
    pawl.execute(f"CREATE TABLE src (id INT PRIMARY KEY, at {'TIMESTAMPTZ' if pawl.postgres else 'TEXT'}, n BIGINT)")
    configure(pawl)
    return pawl


def put(pawl, *rows):
    """Each is an id, its seconds after noon, and its n."""
    values = ", ".join(f"({i}, '{NOON + timedelta(seconds=at):%F %T.%f}', {n})" for i, at, n in rows)
    pawl.execute(f"INSERT INTO src VALUES {values} ON CONFLICT (id) DO UPDATE SET at = excluded.at, n = excluded.n")


@pytest.mark.parametrize("later", [0, 3600])
def test_rows_that_share_a_time_arrive_once_through_a_kill_after_one_page(src, service, later):
    put(src, *((i, 0, i) for i in range(25)), (25, later, 25))
    service.answer = lambda row: 503 if row["n"] >= 10 else 200
    sink = {"http": service.url, "setup": "CREATE TABLE IF NOT EXISTS t (n INT)"}
    configure(src, batch={"size": 10}, sink=sink | {"on_result": "INSERT INTO t SELECT n FROM batch"})
    node = src.start()
    src.await_done(10)
    node.kill()
    service.answer = lambda _: 200
    assert src.drain() == counts(done=16)
    assert (src.column(), src.drain()) == (list(range(26)), counts())
    assert len({key for key, _ in service.calls}) == 26
    assert src.column("SELECT count(*) FROM pawl_recent_rows") == [1 if later else 26]


@pytest.mark.parametrize("lookback", [0, "1s"])
def test_microseconds_are_kept(src, lookback):
    configure(src, {"lookback": lookback}, fields={"n": "int", "at": "timestamp"})
    put(src, (2, 0.000001, 1), (1, 0.000002, 2))
    assert [src.drain(), src.drain()] == [counts(done=2), counts()]
    put(src, (0, 0.000003, 3))
    assert [src.drain(), src.drain()] == [counts(done=1), counts()]
    assert ".000003" in src.column("SELECT max(at) FROM t")[0]


def test_a_transaction_that_commits_late_is_caught_and_check_says_how_late(in_postgres):
    pawl = in_postgres.pawl
    pawl.execute("CREATE TABLE src (id BIGSERIAL PRIMARY KEY, at TIMESTAMPTZ DEFAULT now(), n INT)")
    configure(pawl, {"lookback": "5m"})
    (said,) = pawl.json("check")[0]["pipelines"].values()
    assert said["not seen"].startswith("deletes; transactions longer than the lookback (5m)")
    assert "the cursor has no index" in said["warnings"][0]
    pawl.execute("CREATE INDEX ON src (at, id)")
    assert pawl.json("check")[0]["pipelines"]["p"]["warnings"] == []
    pawl.start()
    with connect(pawl) as slow:
        ask(slow, "BEGIN; INSERT INTO src (n) VALUES (1)")
        pawl.execute("INSERT INTO src (n) VALUES (2)")
        pawl.await_done(1)
        ask(slow, "COMMIT")
    eventually(lambda: pawl.column() == [1, 2])


def test_each_change_arrives_once_whatever_comes_late_within_the_lookback(src):
    choose, now, expected = random.Random(6), 0, []
    for turn in range(12):
        configure(src, {"cursor": ["at"], "lookback": "10s"}, batch={"size": choose.choice([1, 3, 100])})
        ids = choose.sample(range(12), choose.randint(1, 8))
        now += choose.choice([0, 3, 30])
        rows = [(i, now - choose.randint(0, 9) + turn / 1000, 100 * turn + i) for i in ids]
        put(src, *rows)
        src.execute(f"DELETE FROM src WHERE id = {choose.choice([i for i in range(13) if i not in ids])}")
        expected += [n for _, _, n in rows]
        src.drain()
    assert src.column() == sorted(expected)
    src("pipeline", "reset", "p", "--yes")
    src.drain()
    assert src.column() == src.column("SELECT n FROM src ORDER BY n")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_another_database_with_a_counter_is_only_read(lite, kind):
    database = "app.db" if kind == "sqlite" else new_store(kind)
    sql = "CREATE TABLE src (id BIGINT PRIMARY KEY, x DOUBLE PRECISION, note TEXT);"
    sql += f"INSERT INTO src VALUES ({2**62}, 0.30000000000000004, 'a\"é')"
    configure(lite, {"cursor": "id", "database": database}, fields={"id": "int", "x": "float", "note": "text"})
    assert "there is no" in lite.failure()
    if kind == "sqlite":
        with closing(sqlite3.connect(lite.folder / database)) as app:
            app.executescript(sql)
    else:
        psql(database, sql)
    assert [lite.drain(), lite.drain()] == [counts(done=1), counts()]
    assert lite.rows("SELECT * FROM t") == [(2**62, 0.30000000000000004, 'a"é')]
    assert kind != "sqlite" or (lite.folder / database).read_bytes()[18] == 1  # It is not in WAL mode.


def test_a_cursor_that_could_miss_rows_is_named(pawl):
    pawl.execute(
        "CREATE TABLE src (id INT, at TEXT, n INT); INSERT INTO src VALUES (1, 'x', 1), (1, 'y', 2), (2, NULL, 3)"
    )
    configure(pawl, {"cursor": "id"}, batch={"size": 1})
    assert "add a unique column" in pawl.failure()
    configure(pawl, {"cursor": ["ta"]})
    assert 'no column "ta"' in pawl.failure()
    configure(pawl)
    assert "set `lookback: 0`" in pawl.failure()
    configure(pawl, {"lookback": 0})
    assert 'some rows have NULL for "at"' in pawl("run", "--drain").err
    configure(pawl, {"cursor": ["n"]})
    assert "its checkpoint is for the cursor" in pawl.failure()
