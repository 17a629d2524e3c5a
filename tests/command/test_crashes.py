"""Kills, rivals and outages, with the real binary and real stores."""

import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import psycopg2
from project import SUM, Project, counts, eventually, freeze, numbers, psql


def exact_up_to(pawl):
    """How many of 1, 2, 3... are applied, having checked their sum and the checkpoint in one snapshot."""
    found = pawl.rows("SELECT n, records, next_offset FROM total, pawl_checkpoints")
    total, records, offset = found[0] if found else (0, 0, 0)
    assert total == records * (records + 1) // 2
    assert offset == 13 * records
    return records


def write_numbers(pawl, first, last):
    pawl.append("in.jsonl", numbers(f"{n:6}" for n in range(first, last + 1)))


def test_a_running_sum_survives_100_kills(pawl):
    pawl.configure(sink=SUM, batch={"size": 5})
    pawl.write("in.jsonl", "")
    pawl.drain()
    pauses = random.Random(1)
    written = applied = 0
    for _ in range(100):
        write_numbers(pawl, written + 1, applied + 5000)
        written = applied + 5000
        (pawl.folder / "log").write_text("")
        process = pawl.start()
        eventually(lambda: "running" in pawl.log())
        time.sleep(pauses.uniform(0, 0.02))  # Only to vary where the kill falls.
        process.kill()
        assert process.wait() == -signal.SIGKILL
        applied = exact_up_to(pawl)
    assert applied > 0
    pawl.drain()
    assert exact_up_to(pawl) == written


def test_sigterm_commits_and_exits_0(pawl):
    pawl.configure(sink=SUM, batch={"size": 1})
    write_numbers(pawl, 1, 200_000)
    process = pawl.start("--drain")
    pawl.await_done(1)
    pawl.stop(process)
    assert pawl.status()["state"] == "stopped"
    assert 0 < exact_up_to(pawl) < 200_000


def test_sigterm_does_not_wait_for_a_statement_past_the_timeout(pawl):
    endless = "WITH RECURSIVE r(i) AS (SELECT n FROM batch UNION ALL SELECT i FROM r) SELECT count(*) FROM r"
    slow = "SELECT pg_sleep(100) FROM batch" if pawl.postgres else endless
    pawl.configure(sink={"sql": slow}, top={"shutdown_timeout": "100ms"})
    pawl.write("in.jsonl", numbers([1]))
    process = pawl.start()
    eventually(lambda: "running" in pawl.log())
    pawl.stop(process)
    assert pawl.rows("SELECT * FROM pawl_checkpoints") == []


def test_rival_processes_apply_each_record_once(pawl):
    pawl.configure(sink=SUM, batch={"size": 20})
    write_numbers(pawl, 1, 20_000)
    rivals = [pawl.start("--drain") for _ in range(3)]
    assert [rival.wait(timeout=120) for rival in rivals] == [0, 0, 0], pawl.log()
    assert exact_up_to(pawl) == 20_000


def test_a_process_that_wakes_from_a_freeze_applies_nothing_twice(pawl):
    pawl.configure(sink=SUM)
    write_numbers(pawl, 1, 10)
    sleeper = pawl.start()
    pawl.await_done(10)
    freeze(sleeper)
    write_numbers(pawl, 11, 20)
    rival = pawl.start("--drain")
    eventually(lambda: rival.poll() is not None or "waiting" in pawl.log())  # It may be frozen holding a lock.
    sleeper.send_signal(signal.SIGCONT)
    assert rival.wait(timeout=60) == 0
    write_numbers(pawl, 21, 30)
    pawl.await_done(30)
    pawl.stop(sleeper)
    assert exact_up_to(pawl) == 30


def test_a_process_that_is_frozen_in_a_copy_loses_its_lock_and_no_other_program_does(in_postgres):
    pawl = in_postgres.pawl
    pawl.configure()
    write_numbers(pawl, 1, 10)
    sleeper = pawl.start()
    pawl.await_done(10)
    pawl.execute("CREATE TABLE theirs (n int)")
    theirs = [
        "psql",
        "-X",
        pawl.store,
        "-c",
        "SELECT pg_advisory_lock(pg_backend_pid())",
        "-c",
        "COPY theirs FROM STDIN",
    ]
    with (
        subprocess.Popen(theirs, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as other,
        closing(psycopg2.connect(pawl.store)) as connection,
    ):
        connection.autocommit = True
        sql = connection.cursor()

        def copier_awaits(table):
            sql.execute(
                "SELECT pg_stat_clear_snapshot(); SELECT wait_event FROM pg_locks JOIN pg_stat_activity USING (pid) "
                "WHERE relation = %s::regclass AND mode = 'RowExclusiveLock' AND state = 'active'",
                [table],
            )
            return [event for (event,) in sql.fetchall()]

        def frozen_in_its_copy():
            eventually(lambda: copier_awaits("t") == ["relation"])
            freeze(sleeper)
            sql.execute("ROLLBACK")
            eventually(lambda: copier_awaits("t") in ([], ["ClientRead"]))
            if copier_awaits("t"):
                return True
            sql.execute("BEGIN; LOCK t IN SHARE MODE")  # Its wait had just run out.
            sleeper.send_signal(signal.SIGCONT)
            return False

        eventually(lambda: copier_awaits("theirs") == ["ClientRead"])
        sql.execute("BEGIN; LOCK t IN SHARE MODE")
        write_numbers(pawl, 11, 20)
        eventually(frozen_in_its_copy)
        assert pawl.drain("--wait=60s") == counts(done=10)
        other.communicate(b"7\n")
    assert pawl.column("SELECT n FROM theirs") == [7]
    sleeper.send_signal(signal.SIGCONT)
    write_numbers(pawl, 21, 30)
    pawl.await_done(30)
    assert pawl.column() == list(range(1, 31))


def test_a_full_disk_pauses_and_resumes_with_no_dead_letters(lite):
    lite.configure()
    write_numbers(lite, 1, 300_000)
    process = lite.start(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
    )
    eventually(lambda: "waiting: the store" in lite.log())
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    lite.await_done(300_000)
    lite.stop(process)
    assert lite.rows("SELECT count(*) a, count(DISTINCT n) b FROM t") == [(300_000, 300_000)]
    assert lite.dead() == []


def test_a_locked_store_fails_a_drain_only_after_its_wait(lite):
    lite.configure()
    lite.write("in.jsonl", numbers([1]))
    lite("migrate")
    with closing(sqlite3.connect(lite.folder / lite.store, isolation_level=None)) as application:
        application.execute("BEGIN IMMEDIATE")
        patient = lite.start("--drain", "--wait", "5m")
        assert "gave up after waiting" in lite.failure("--wait", "100ms")
    assert patient.wait(timeout=60) == 0
    assert lite.column() == [1]


def test_postgres_restarting_or_read_only_pauses_with_no_dead_letters(tmp_path, own_postgres):
    url = own_postgres("start")
    with Project(tmp_path, url) as pawl:
        pawl.configure(sink=SUM, batch={"size": 10})
        write_numbers(pawl, 1, 20_000)
        process = pawl.start()
        pawl.await_done(1)
        own_postgres("stop")
        eventually(lambda: "waiting: the store" in pawl.log())
        assert "gave up" in pawl.failure("--wait", "200ms")
        own_postgres("start")
        pawl.await_done(20_000)

        (pawl.folder / "log").write_text("")
        for setting in ("on", "off"):
            psql(url, f"ALTER SYSTEM SET default_transaction_read_only = {setting}")
            psql(url, "DO $$BEGIN PERFORM pg_reload_conf(); END$$")
            if setting == "on":
                eventually(lambda: pawl.column("SHOW default_transaction_read_only") == ["on"])
                write_numbers(pawl, 20_001, 20_100)
                eventually(lambda: "read-only" in pawl.log())
        pawl.await_done(20_100)
        pawl.stop(process)
        assert (exact_up_to(pawl), pawl.dead()) == (20_100, [])
        assert pawl.drain() == counts()
