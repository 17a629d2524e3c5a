"""Backups, pruning and secrets."""

import json
import stat
import subprocess
import sys

import pytest
from operated import add, configure_jobs, drain_jobs, listed
from project import SUM, eventually, numbers

SECRET = "correct-horse-battery"


def test_a_backup_under_load_restores_to_the_exact_sum(lite):
    total = 30_000
    lite.write("in.jsonl", numbers(range(total)))
    lite.configure(sink=SUM, batch={"size": 10})
    node = lite.start()
    lite.await_done(1)
    (lite.folder / "pawl.db").chmod(0o600)
    (made,) = lite.json("backup", "copy.db")
    copy = lite.folder / "copy.db"
    assert (made["bytes"], stat.S_IMODE(copy.stat().st_mode)) == (copy.stat().st_size, 0o600)
    assert "stop it first" in lite("restore", "copy.db", "--yes", code=1).err
    lite.stop(node)

    lite.execute("DELETE FROM total")
    assert "add --yes" in lite("restore", "copy.db", code=2).err
    lite("restore", "copy.db", "--yes")
    (records,) = lite.column("SELECT records FROM total")
    assert 0 < records == lite.status()["done"]
    lite.configure(sink=SUM)
    assert lite.drain()["done"] == total - records
    assert lite.rows("SELECT n, records FROM total") == [(sum(range(total)), total)]
    assert [entry["action"] for entry in lite.json("audit")] == ["restore"]
    assert sorted(path.name for path in lite.folder.glob("copy*")) == ["copy.db"]


def test_a_restore_brings_back_jobs_where_the_store_is_gone(lite):
    configure_jobs(lite)
    incident = add(lite, say="retry")
    drain_jobs(lite, code=3)
    waiting = add(lite)
    lite("backup", "copy.db")
    for path in lite.folder.glob("pawl.db*"):
        path.unlink()
    lite("restore", "copy.db", "--yes")
    assert listed(lite) == [incident, waiting]
    assert drain_jobs(lite)["mail"]["done"] == 1


def test_neither_command_destroys_anything_by_mistake(lite):
    lite.write("in.jsonl", numbers(range(5000)))
    lite.configure()
    assert "no store" in lite("backup", "copy.db", code=2).err
    lite.drain()
    lite("backup", "copy.db")
    assert "--force" in lite("backup", "copy.db", code=2).err
    lite("backup", "copy.db", "--force")
    assert "the store itself" in lite("backup", "pawl.db", "--force", code=2).err
    assert "cannot write" in lite("backup", "nowhere/copy.db", code=2).err

    whole = (lite.folder / "copy.db").read_bytes()
    lite.write("damaged.db", whole[:-8192] + b"\xff" * 8192)
    lite.write("empty.db", "")
    for name in ("damaged.db", "empty.db", "in.jsonl", "missing.db"):
        assert name in lite("restore", name, "--yes", code=(1, 2)).err
    assert lite.column("SELECT count(*) FROM t") == [5000]


def test_postgres_is_restored_by_its_own_tools(in_postgres):
    pawl = in_postgres.pawl
    pawl.write("in.jsonl", numbers([1, 2]))
    pawl.configure(sink=SUM)
    pawl.drain()
    assert "pg_dump" in pawl("backup", "copy", code=2).err
    schema, dump = pawl.column("SELECT current_schema()")[0], pawl.folder / "dump"
    subprocess.run(["pg_dump", "--format=custom", "--schema", schema, "--file", dump, pawl.store], check=True)
    pawl.append("in.jsonl", numbers([4]))
    pawl.drain()
    pawl.execute(f"DROP SCHEMA {schema} CASCADE")
    subprocess.run(["pg_restore", "--single-transaction", "--dbname", pawl.store, dump], check=True)
    assert pawl.drain()["done"] == 1
    assert pawl.column("SELECT n FROM total") == [7]


def test_keep_prunes_what_is_old_and_leaves_incidents(pawl):
    configure_jobs(pawl, top={"keep": {"jobs": "1h", "audit": "1h"}})
    old, incident = add(pawl), add(pawl, say="retry")
    drain_jobs(pawl, code=3)
    pawl.execute("UPDATE pawl_work SET lease_end = 0, last_failed_at = 0; UPDATE pawl_audit SET acted_at = 0")
    pawl.execute("INSERT INTO pawl_runners VALUES ('job:mail', 'gone', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, '', '', 0, 0)")
    recent = add(pawl)
    assert listed(pawl) == [old, incident, recent]
    drain_jobs(pawl)
    assert listed(pawl) == [incident, recent]
    assert [entry["detail"] for entry in pawl.json("audit")] == [f"job {recent}"]
    assert pawl.rows("SELECT run FROM pawl_runners") == []


@pytest.mark.parametrize("outcome", ["reject", "unavailable", "fatal"])
def test_a_secret_from_a_file_is_shown_nowhere(lite, outcome):
    lite.write("secrets/key", SECRET + "\n")
    answer = f"json.dumps({{'outcome': '{outcome}', 'reason': 'the key ' + sys.argv[1] + ' is wrong'}})"
    handler = f"import json, sys\nfor line in sys.stdin: print({answer}, flush=True)"
    lite.write("in.jsonl", numbers([1]))
    lite.configure(sink={"exec": [sys.executable, "-c", handler, "${file:${FOLDER:-secrets}/key}"]})
    run = lite("run", "--drain", "--wait", "200ms", "--json", code=(1, 3))
    lite("pipeline", "pause", "p", "--note", f"is {SECRET} right?")
    commands = [("check",), ("status",), ("doctor",), ("audit",), ("dlq", "show", "--all")]
    said = run.out + run.err + "".join(lite(*each, *form).out for each in commands for form in ((), ("--json",)))
    assert "the key *** is wrong" in said
    assert SECRET not in said
    assert all(SECRET.encode() not in path.read_bytes() for path in lite.folder.glob("pawl.db*"))


def test_a_secret_is_not_repeated_by_a_mistake_in_the_settings(lite):
    lite.write("key", SECRET)
    for top in ({"stall_time": "${file:key}"}, {"listen": "${file:key}"}, {"store": "${file:key}/pawl.db"}):
        lite.configure(top=top)
        result = lite("status", code=2)
        assert "***" in result.err
        assert SECRET not in result.err


def test_a_secret_in_sql_is_not_repeated_by_the_database(pawl):
    pawl.write("key", SECRET.replace("-", "_"))
    pawl.write("in.jsonl", numbers([1]))
    pawl.configure(sink={"sql": "INSERT INTO ${file:key} SELECT n FROM batch"})
    node = pawl.start()
    eventually(lambda: node.poll() is not None)
    said = pawl.log() + node.stdout.read().decode() + json.dumps(pawl.status()) + pawl("check", code=2).err
    assert "***" in said
    assert "horse" not in said
