"""check, status and pipeline, for handlers and schedules."""

from datetime import datetime, timedelta

import pytest
from operated import EXEC, called, calls, configure_handler_pipeline, configure_jobs, drain_jobs, job_status, listed
from project import eventually

WAITING = [{"n": 1, "k": "a", "say": "retry"}, {"n": 2, "k": "a"}, {"n": 3, "k": "b"}]


def test_check_explains_handlers_and_job_types_without_calling_them_or_showing_secrets(lite):
    lite.write("in.jsonl", '{"n":1}\n')
    sink = {"http": "http://user:hunter2@127.0.0.1/x?token=hunter2", "headers": {"Authorization": "hunter2"}}
    pipeline = {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "key": "n", "sink": sink, "rate": "200/s"}
    jobs = {
        "mail": {"handler": {"exec": ["./gone", "hunter2"]}, "retry": "R5/PT5M"},
        "bill": {"handler": {"sql": "SELECT id FROM batch"}, "priority_range": {"min": 1}},
        "fine": {"handler": EXEC},
    }
    configure_jobs(lite, top={"pipelines": {"p": pipeline}, "jobs": jobs})
    (report,) = lite.json("check")
    pipeline, (mail, bill, fine) = report["pipelines"]["p"], report["jobs"].values()
    assert [part["guarantee"].partition(":")[0] for part in (pipeline, mail, bill)] == [
        "at least once",
        "at least once",
        "exactly once",
    ]
    assert pipeline["order"].startswith("for each n")
    assert "200 in 1s" in pipeline["pace"]
    assert mail["retry"] == "5 attempts in all, with waits of 5m"
    assert pipeline["warnings"] == fine["warnings"] == []
    assert "./gone is missing" in mail["warnings"][0]
    assert "outside its `priority_range`" in bill["warnings"][0]
    assert "hunter2" not in lite("check").out
    assert sorted(path.name for path in lite.folder.iterdir()) == ["handler.py", "in.jsonl", "pawl.yaml"]


def test_check_tries_the_sql_of_job_types(pawl):
    configure_jobs(pawl, handler={"sql": "INSERT INTO sent SELECT id FROM batch"})
    assert '(job type "mail")' in pawl("check", code=2).err
    configure_jobs(
        pawl, handler={"sql": "INSERT INTO sent SELECT id FROM batch"}, setup="CREATE TABLE sent (id BIGINT)"
    )
    pawl("check")
    pawl("sql", "SELECT * FROM sent", code=2)


def test_check_previews_the_next_firings(pawl):
    schedules = {
        "daily": {"job": "mail", "cron": "30 2 * * *", "zone": "Asia/Kolkata"},
        "far": {"job": "mial", "cycle": "R2/2999-01-01T00:00:00Z/P1D"},
        "past": {"job": "mail", "cycle": "R2/2001-01-01T00:00:00Z/P1D"},
    }
    configure_jobs(pawl, top={"schedules": schedules})
    daily, far, past = pawl.json("check")[0]["schedules"].values()
    first = datetime.fromisoformat(daily["next"][0])
    assert (first.hour, first.minute) == (21, 0)
    assert [datetime.fromisoformat(slot) - first for slot in daily["next"]] == [timedelta(days=n) for n in range(5)]
    assert [slot[:10] for slot in far["next"]] == ["2999-01-01", "2999-01-02"]
    assert 'did you mean "mail"' in far["warnings"][0]
    assert (past["next"], past["warnings"]) == ([], ["it has no slots left, so it will not fire"])
    assert "  next       2999-01-01T00:00:00Z\n" in pawl("check").out
    assert pawl.json("status")[0]["schedules"]["far"] == {"job": "mial", "next": far["next"][0]}


def test_three_nodes_fire_each_slot_once(pawl):
    tick = {"job": "mail", "cycle": "R20/PT0.1S", "payload": {"n": 1}, "catch_up": 100}
    configure_jobs(pawl, top={"schedules": {"tick": tick}})
    processes = [pawl.start() for _ in range(3)]
    eventually(lambda: job_status(pawl)["done"] >= 20 and pawl.log().count("job:mail: running") == 3)
    for process in processes:
        pawl.stop(process)
    drain_jobs(pawl)
    slots = [call["headers"]["pawl-slot"] for call in calls(pawl)]
    assert len(slots) == len(set(slots)) == 20


def test_a_node_may_run_only_a_schedule(pawl):
    configure_jobs(pawl, top={"schedules": {"tick": {"job": "mail", "cycle": "R3/PT0.1S", "catch_up": 3}}}, priority=4)
    process = pawl.start("--only", "tick")
    eventually(lambda: listed(pawl, what="priority") == [4] * 3)
    pawl.stop(process)
    assert calls(pawl) == []


@pytest.mark.parametrize("verb", ["reset", "drop"])
def test_status_shows_parked_records_and_a_wipe_forgets_them(pawl, verb):
    configure_handler_pipeline(pawl, WAITING, key="k", retry="R2/PT1H")
    assert pawl.drain()["parked"] == 2
    assert (pawl.status()["parked"], pawl.status()["dead_letters"], pawl.status()["done"]) == (2, 0, 1)
    assert pawl.dead() == pawl.json("job", "list") == []
    pawl("pipeline", verb, "p", "--yes")
    assert pawl.status()["parked"] == 0
    pawl.write("mended", "")
    assert pawl.drain()["done"] == 3
    assert sorted(called(pawl)) == [1, 1, 2, 3, 3]


def test_skip_sets_aside_a_lone_record_that_looks_like_an_outage(pawl):
    configure_handler_pipeline(pawl, [{"n": 1, "k": "a", "say": "unavailable"}, {"n": 2, "k": "a"}], key="k")
    process = pawl.start()
    eventually(lambda: "in.jsonl:1" in (pawl.status()["reason"] or ""))
    pawl("pipeline", "skip", "p")
    pawl.await_done(1)
    pawl.stop(process)
    assert [letter["origin"] for letter in pawl.dead()] == ["in.jsonl:1"]
    assert called(pawl)[-1] == 2


def test_skip_sets_aside_the_record_that_stopped_a_handler_pipeline(pawl):
    configure_handler_pipeline(
        pawl,
        [{"n": n, "k": "a", "say": say} for n, say in enumerate(["done", "reject", "done"])],
        key="k",
        on_failure="stop",
    )
    assert pawl.failure().startswith("in.jsonl:2: ")
    pawl("pipeline", "skip", "p")
    assert pawl.drain(code=3)["dead"] == 1
    assert [letter["origin"] for letter in pawl.dead()] == ["in.jsonl:2"]
    assert called(pawl) == [0, 1, 2]


def test_pipeline_commands_leave_job_types_alone(lite):
    configure_jobs(lite)
    lite("job", "add", "mail", '{"n":1}')
    lite("job", "suspend", "--type", "mail")
    assert "there is no pipeline" in lite("pipeline", "drop", "job:mail", "--yes", code=2).err
    assert len(listed(lite)) == 1
