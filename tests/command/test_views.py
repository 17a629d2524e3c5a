"""Listing and switching the versions of a view."""

import threading
import uuid

import pytest
from logs import LogProject
from project import eventually
from versions import Versions, ask, connect, version


def with_table(name, columns, values):
    sql = f"INSERT INTO {name} SELECT {values} FROM batch"
    return {"sink": {"owns": [name], "setup": f"CREATE TABLE IF NOT EXISTS {name} ({columns})", "sql": sql}}


def test_a_switch_waits_for_the_version_is_audited_and_can_be_undone(versions):
    versions.configure("v1", "v2")
    versions.send(20)
    versions.run("v1")
    assert "has not run yet" in versions.switch("v2", code=1).err
    assert 'did you mean "v2"' in versions.switch("v22", code=2).err
    versions.run()
    versions.send(5)
    versions.run("v1")
    assert versions.total() == versions.whole()
    behind = "45 bytes" if versions.files else "5 records"
    assert f'"v2" is behind "v1" by {behind}' in versions.switch("v2", code=1).err
    listed = versions.listed()
    assert [(row["serving"], row["position"], row["lag"]) for row in listed.values()] == [
        (True, 25, 0),
        (False, 20, int(behind.split()[0])),
    ]

    versions.run()
    versions.switch("v2", "--note", "doubles")
    assert versions.total() == 2 * versions.whole()
    assert "serving already" in versions.switch("v2").out
    versions.run()
    assert versions.total() == 2 * versions.whole()
    versions.switch("v1")
    assert versions.total() == versions.whole()
    assert [
        (entry["detail"], entry["note"]) for entry in versions.pawl.json("audit") if entry["target"] == "total"
    ] == [
        ("v2 serves in place of v1", "doubles"),
        ("v1 serves in place of v2", ""),
    ]


def test_dead_letters_stop_a_switch_unless_it_is_forced(stored):
    stored.configure("v1", "v2")
    stored.run()
    stored.pawl.execute("INSERT INTO refused VALUES (3, 'v2')")
    stored.send(5)
    stored.run(code=3)
    assert '"v2" has 1 dead letter' in stored.switch("v2", code=1).err
    assert stored.total() == 15
    assert "it has 1 dead letter" in stored.switch("v2", "--force").out
    assert stored.total() == 24


def test_only_a_version_that_does_not_serve_can_be_dropped(stored):
    pawl = stored.pawl
    stored.configure("v1", "v2", "v3")
    stored.send(5)
    stored.run()
    assert '"v1" serves the view "total"' in pawl("pipeline", "drop", "v1", "--yes", code=2).err
    assert "which readers see in the view total" in pawl("pipeline", "reset", "v1", code=2).err
    stored.switch("v2")
    pawl("pipeline", "drop", "v1", "--yes")
    stored.configure("v2")
    assert "dropped v3" in pawl("pipeline", "drop", "v3", "--yes").out
    stored.send(1)
    stored.run()
    assert (stored.total(), list(stored.listed())) == (42, ["v2"])
    pawl("sql", "SELECT * FROM v1", code=2)

    assert "take it out of `views`" in pawl("view", "drop", "total", "--yes", code=2).err
    pawl.write("pawl.yaml", (pawl.folder / "pawl.yaml").read_text().replace("  total:", "  renamed:"))
    assert "pawl view drop total" in stored.run(code=1).err
    pawl("view", "drop", "total", "--yes")
    stored.run()
    assert pawl.column("SELECT sum(n) FROM renamed") == [42]
    pawl("sql", "SELECT * FROM total", code=2)


def test_a_table_of_the_views_name_is_left_alone(stored):
    stored.pawl.execute("CREATE TABLE total (n INT); INSERT INTO total VALUES (7)")
    stored.configure("v1")
    assert "that Pawl did not make" in stored.pawl("check", code=2).err
    stored.run(code=1)
    assert stored.total() == 7


def test_the_columns_change_only_on_request_and_never_under_a_dependent_view(stored):
    pawl = stored.pawl
    stored.configure(
        v1=with_table("v1", "a BIGINT, b BIGINT", "n, n"),
        v2=with_table("v2", "b BIGINT, a BIGINT", "-n, n"),
        v3=with_table("v3", "c TEXT, a BIGINT, b BIGINT", "'x', n, 0"),
        v4=with_table("v4", "a BIGINT", "n"),
    )
    stored.send(1)
    stored.run()
    pawl.execute("CREATE VIEW dependent AS SELECT b FROM total")
    stored.switch("v2")
    assert pawl.json("sql", "SELECT * FROM total") == [{"a": 1, "b": -1}]
    assert "it adds c" in stored.switch("v3", code=2).err
    stored.switch("v3", "--change-columns")
    assert (pawl.rows("SELECT * FROM total"), pawl.rows("SELECT * FROM dependent")) == ([(1, 0, "x")], [(0,)])
    assert 'depend on the columns of "total": dependent' in stored.switch("v4", "--change-columns", code=2).err
    assert stored.listed()["v3"]["serving"]
    pawl.execute("DROP VIEW dependent")
    assert "removes b, c" in stored.switch("v4", "--change-columns").out
    stored.run()
    assert pawl.json("sql", "SELECT * FROM total") == [{"a": 1}]


def test_grants_outlast_every_change_of_the_view(in_postgres):
    versions, role = Versions(in_postgres), f"reader_{uuid.uuid4().hex}"
    versions.configure("v1")
    versions.send(3)
    versions.run()
    with connect(versions.pawl) as admin, connect(versions.pawl) as reader:
        ((schema,),) = ask(admin, "SELECT current_schema()")
        ask(admin, f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role}; GRANT SELECT (n) ON total TO {role}")
        ask(admin, "GRANT SELECT ON total TO pg_monitor; ALTER VIEW total SET (security_barrier = true)")
        ask(reader, f"SET ROLE {role}")
        versions.configure("v1", "v2", v3=with_table("v3", "n NUMERIC", "3 * n"))
        versions.run()
        for factor in (2, 3, 1):
            versions.switch(f"v{factor}", "--change-columns")
            assert ask(reader, "SELECT sum(n) FROM total") == [(6 * factor,)]
            kept = "SELECT reloptions, has_table_privilege('pg_monitor', oid, 'SELECT') FROM pg_class"
            assert ask(admin, kept + " WHERE oid = 'total'::regclass") == [(["security_barrier=true"], True)]


def test_a_long_reader_holds_up_neither_a_switch_nor_other_readers(in_postgres):
    versions, total = Versions(in_postgres), "SELECT sum(n) FROM total"
    versions.configure("v1", "v2")
    versions.send(3)
    versions.run()
    with connect(versions.pawl) as slow, connect(versions.pawl) as early:
        ask(early, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert ask(slow, "BEGIN ISOLATION LEVEL REPEATABLE READ; " + total) == [(6,)]
        versions.switch("v2")
        assert (versions.total(), ask(slow, total)) == (12, [(6,)])

        versions.configure("v1", "v2", "v3")
        versions.run()
        assert "a long reader of the view" in versions.switch("v3", "--wait", "300ms", code=1).err
        assert versions.total() == 12
        ask(slow, "COMMIT")
        versions.switch("v3")
        assert "still sees the view" in versions.pawl("pipeline", "drop", "v1", "--yes", code=1).err
        assert ask(early, total) == [(6,)]
        ask(early, "COMMIT")
        versions.pawl("pipeline", "drop", "v1", "--yes")


def test_readers_see_one_whole_version_through_many_switches(stored):
    stored.configure("v1", "v2")
    stored.send(100)
    stored.run()
    seen, done = set(), threading.Event()

    def read():
        with connect(stored.pawl) as reader:
            query = "SELECT count(*), sum(n) FROM total"
            if stored.pawl.postgres:
                ask(reader, "PREPARE q AS " + query)
                query = "EXECUTE q"
            while not done.wait(0.001):
                seen.update(ask(reader, query))

    reading = threading.Thread(target=read)
    reading.start()
    try:
        for turn in range(20):
            stored.switch(f"v{2 - turn % 2}")
        assert reading.is_alive()
    finally:
        done.set()
        reading.join()
    assert seen == {(10, 5050), (10, 10100)}


def test_a_replay_keeps_to_its_rate_until_it_serves_and_the_list_says_how_long_it_will_take(stored):
    stored.configure("v1", v2={"rate": "100/s"})
    stored.send(20_000)
    node = stored.pawl.start()
    eventually(lambda: (rows := stored.listed())["v1"]["lag"] == 0 and rows["v2"]["rate"] > 0)
    replay = stored.listed()["v2"]
    assert 0 < replay["rate"] <= 130
    assert replay["seconds_to_catch_up"] == pytest.approx(replay["lag"] / replay["rate"], rel=0.5)
    assert "after waiting 200ms" in stored.switch("v2", "--wait", "200ms", code=1).err
    stored.switch("v2", "--force")
    eventually(lambda: stored.total() == 2 * stored.whole())
    stored.pawl.stop(node)
    stored.assert_each_effect_once()


def test_a_replay_yields_while_the_serving_version_has_a_backlog(in_postgres):
    versions = Versions(in_postgres)
    slow = version("v1")["sink"]
    slow["sql"] += "; SELECT pg_sleep(0.05)"
    versions.configure(v1={"sink": slow, "batch": {"size": 200}}, v2={"batch": {"size": 200}})
    versions.send(40_000)
    versions.pawl("pipeline", "pause", "v2")
    versions.pawl.start()
    eventually(lambda: versions.pawl.column("SELECT max(behind_at) FROM pawl_versions")[0])
    versions.pawl("pipeline", "resume", "v2")
    eventually(lambda: versions.listed()["v2"]["position"] > 0)
    listed = versions.listed()
    assert listed["v2"]["rate"] < listed["v1"]["rate"]
    versions.pawl("pipeline", "pause", "v1")
    eventually(lambda: versions.listed()["v2"]["lag"] == 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"view": {"versions": ["v1", "v3"]}}, 'there is no pipeline "v3"'),
        ({"view": {"versions": ["v1", "v1"]}}, "only one version of one view"),
        ({"view": {"versions": []}}, "needs `versions`"),
        ({"source": {"start": "latest"}}, "has `start: latest`"),
        ({"v2": {"source": {"file": "in.jsonl"}}}, "has another source"),
        ({"v2": {"sink": {"table": "V1"}}}, "shares its table"),
        ({"v2": {"sink": {"table": "total"}}}, "has a table of this name"),
        ({"v1": {"sink": {"sql": "SELECT 1"}}}, "must name its table first in `owns`"),
        ({"v1": {"sink": {"topic": "other"}}}, "needs a `table`, `sql` or `each` sink"),
        ({"v1": {"source": {"file": "-"}}}, "cannot be read again"),
        ({"v1": {"source": {"file": "a", "rewritten": "reread"}}}, "uses `_live`"),
        ({"v2": {"sink": {"owns": ["t"], "sql": "SELECT n FROM batch"}}}, 'needs the table "t"'),
    ],
)
def test_a_view_that_cannot_work_is_refused(lite, changes, message):
    Versions(LogProject(lite)).configure("v1", "v2", **changes)
    assert message in lite("check", code=2).err


def test_check_warns_of_a_log_that_forgets_and_of_effects_that_would_repeat(lite):
    sink = version("v2")["sink"] | {"sql": "INSERT INTO pawl_outbox (topic) SELECT 'x' FROM batch"}
    Versions(LogProject(lite)).configure("v1", v2={"sink": sink}, topic={"retention": "30d"})
    pipelines = lite.json("check")[0]["pipelines"]
    assert ["expires after 30d" in warning for warning in pipelines["v1"]["warnings"]] == [True]
    assert "without `WHERE _live`" in pipelines["v2"]["warnings"][0]
