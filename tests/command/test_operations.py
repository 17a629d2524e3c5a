"""status, sql, migrate, pipeline, dlq and audit."""

import json

import pytest
from project import SUM, counts, eventually, numbers

CHECKED = {"table": "t", "setup": "CREATE TABLE IF NOT EXISTS t (n BIGINT CHECK (n > 0))"}


def test_status_shows_totals_lag_and_why_a_pipeline_failed(pawl):
    pawl.configure(on_failure="stop")
    pawl.write("in.jsonl", numbers([1, '"x"']))
    assert (pawl.status()["state"], pawl.status()["lag_bytes"]) == ("created", 18)
    pawl.failure()
    status = pawl.status()
    assert (status["state"], status["done"], status["lag_bytes"]) == ("failed", 1, 10)
    assert 'p: in.jsonl:2: field "n"' in pawl("status").out


@pytest.mark.parametrize("bad", ['"x"', -1])
def test_skip_sets_aside_the_record_that_stopped_the_pipeline(pawl, bad):
    pawl.configure(sink=CHECKED, on_failure="stop")
    pawl.write("in.jsonl", numbers([1, bad, 3, bad]))
    assert "not stuck" in pawl("pipeline", "skip", "p", code=2).err
    for line, kept in ((2, [1]), (4, [1, 3])):
        assert pawl.failure().startswith(f"in.jsonl:{line}: ")
        assert pawl.column() == kept
        pawl("pipeline", "skip", "p")
    assert pawl.drain(code=3) == counts(dead=1)
    assert [letter["line"] for letter in pawl.dead()] == [2, 4]


def test_a_failed_pipeline_goes_on_in_the_running_process_once_skipped(lite):
    failing = {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "sink": CHECKED, "on_failure": "stop"}
    lite.configure(top={"pipelines": {"p": failing, "other": failing | {"sink": {"table": "u"}}}})
    lite.write("in.jsonl", numbers([1, -1, 3]))
    process = lite.start()
    eventually(lambda: lite.status()["state"] == "failed")
    lite("pipeline", "skip", "p")
    lite.await_done(2)
    lite.stop(process)
    assert lite.column() == [1, 3]


def test_pause_holds_beside_a_run_and_across_restarts(pawl):
    pawl.configure(sink={"table": "t", "setup": "CREATE TEMP TABLE scratch (n INT)"})
    pawl.write("in.jsonl", numbers([1]))
    process = pawl.start()
    pawl.await_done(1)
    pawl("pipeline", "pause", "p", "--note", "it's 3 a.m.")
    pawl.append("in.jsonl", numbers([2]))
    eventually(lambda: "p: paused" in pawl.log())
    assert pawl.drain() == counts()
    assert (pawl.status()["state"], pawl.column()) == ("paused", [1])
    pawl("pipeline", "resume", "p")
    pawl.await_done(2)
    pawl.stop(process)
    assert [(entry["action"], entry["target"], entry["note"]) for entry in pawl.json("audit")] == [
        ("pipeline pause", "p", "it's 3 a.m."),
        ("pipeline resume", "p", ""),
    ]


def test_seek_moves_the_checkpoint_and_leaves_the_table(pawl):
    pawl.configure("in.csv")
    pawl.write("in.csv", "n\n1\n2\n3\n")
    pawl("pipeline", "seek", "p", "--to", "latest")
    assert pawl.drain() == counts()
    for target, done in ((["--line", "4"], 1), (["--offset", "3"], 2), (["--to", "earliest"], 3)):
        pawl("pipeline", "seek", "p", "--file", "in.csv", *target)
        assert pawl.drain() == counts(done=done)
    assert pawl.column() == [1, 2, 2, 3, 3, 3]


def test_reset_asks_first_and_makes_a_running_pipeline_start_over(pawl):
    pawl.configure(sink=SUM, dedupe="n")
    pawl.write("in.jsonl", numbers([1, 2, '"x"']))
    process = pawl.start()
    pawl.await_done(2)
    assert "empty the table total" in pawl("pipeline", "reset", "p", code=2).err
    pawl.execute("UPDATE total SET n = 1000")
    pawl("pipeline", "reset", "p", "--yes")
    pawl.await_done(2)
    assert (pawl.column("SELECT n FROM total"), len(pawl.dead())) == ([3], 1)

    pawl("pipeline", "drop", "p", "--yes")
    assert process.wait(timeout=60) == 0
    assert "total" in pawl("sql", "SELECT * FROM total", code=2).err
    assert pawl.dead() == []


def test_reset_refuses_to_double_a_sum_or_to_empty_anothers_table(lite):
    lite.configure(sink=SUM | {"owns": []})
    assert "`owns`" in lite("pipeline", "reset", "p", "--yes", code=2).err
    same = {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "sink": {"table": "t"}}
    lite.configure(top={"pipelines": {"p": same, "q": same}})
    assert '"q" also writes' in lite("pipeline", "reset", "p", "--yes", code=2).err
    lite("pipeline", "reset", "p", "q", "--yes")


def test_dead_letters_are_replayed_through_todays_pipeline_with_their_header(pawl):
    pawl.write("in.csv", "day;n\n03/04/2026;1\n05/06/2026;2\nnever;3\n")
    pawl.configure("in.csv", fields={"n": "int", "day": "date"})
    pawl.drain(code=3)
    (pawl.folder / "in.csv").unlink()
    assert pawl.json("dlq", "show", "1")[0]["payload"] == "03/04/2026;1"
    assert "say which" in pawl("dlq", "replay", code=2).err
    assert "no dead letter 9" in pawl("dlq", "replay", "9", code=2).err

    pawl.configure("*.csv", fields={"n": "int", "day": {"type": "date", "format": "%d/%m/%Y"}})
    assert pawl.json("dlq", "replay", "1") == [{"queued": 1, "not_replayable": 0}]
    assert pawl.drain() == counts(done=1)
    process = pawl.start()
    pawl("dlq", "replay", "--all")
    eventually(lambda: [(letter["line"], letter["attempts"]) for letter in pawl.dead()] == [(4, 2)])
    pawl.stop(process)
    assert pawl.rows("SELECT * FROM t") == [(1, "2026-04-03"), (2, "2026-06-05")]

    assert "--yes" in pawl("dlq", "discard", "--all", code=2).err
    assert pawl.json("dlq", "discard", "--reason", "%", "--yes") == [{"discarded": 0}]
    assert pawl.json("dlq", "discard", "--reason", "never", "--class", "reject", "--yes") == [{"discarded": 1}]
    assert [entry["action"] for entry in pawl.json("audit", "--limit", "3")] == [
        "dlq replay",
        "dlq discard",
        "dlq discard",
    ]


def test_sql_only_reads(pawl):
    pawl.configure()
    pawl.write("in.jsonl", numbers([1]))
    pawl.drain()
    for sql in ("DELETE FROM t", "SELECT 1; DELETE FROM t", "COMMIT", "DROP TABLE t"):
        pawl("sql", sql, code=2)
    assert pawl("sql", "SELECT n, 'a\nb' AS s, NULL AS z FROM t;").out == "n  s     z\n1  a\\nb  NULL\n"


def test_migrate_is_repeatable_and_a_newer_store_is_refused(pawl):
    pawl.configure()
    assert pawl.json("migrate")[0]["applied"] > 0
    assert pawl.json("migrate")[0]["applied"] == 0
    pawl.execute("INSERT INTO pawl_migrations VALUES (999, 'future', '9.0.0', 0)")
    for command, code in ((["migrate"], 2), (["status"], 2), (["check"], 2), (["run", "--drain"], 1)):
        assert "newer Pawl" in pawl(*command, code=code).err


def test_logs_carry_pipeline_run_position_and_reason_but_no_payload(pawl):
    setup = "CREATE TABLE IF NOT EXISTS t (s TEXT CHECK (s <> 'secret-1'), n BIGINT)"
    sql = "INSERT INTO t SELECT s, " + ("CAST(s AS int)" if pawl.postgres else "json_extract('{}', s)") + " FROM batch"
    pawl.configure(fields={"s": "text", "n": "int"}, sink={"setup": setup, "sql": sql})
    pawl.write("in.jsonl", '{"s":"secret-1"}\n{"n":"secret-2"}\n{"s":"secret-3\n')
    log = pawl("run", "--drain", "--log-format", "json", code=3).err
    assert "secret-" not in log.replace("s <> 'secret-1'", "")
    lines = [json.loads(line) for line in log.splitlines()]
    assert len({(line["pipeline"], line["run"]) for line in lines}) == 1
    assert [line["position"] for line in lines if "reason" in line] == ["in.jsonl:1", "in.jsonl:2", "in.jsonl:3"]
    assert "secret-2" in pawl.dead()[1]["reason"]
