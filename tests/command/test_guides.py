"""The commands and settings of the guides, as they are written, but on the test's store and its log."""

import json
import shutil

import yaml
from api import lines
from models import delegate, line
from operated import EXEC, HANDLER, add, called, listed
from pages import follows, only
from project import ROOT, counts, eventually


def configure(pawl, guide, url=""):
    text = only(f"docs/{guide}.md", "yaml")
    settings = yaml.safe_load(text.replace("http://127.0.0.1:9000/", url)) | {"store": pawl.store}
    del settings["kafka"]
    pawl.write("pawl.yaml", yaml.safe_dump(settings))
    pawl("check")


def test_a_jdbc_sink_s_counterpart_upserts(pawl):
    configure(pawl, "kafka-connect")
    moves = [{"id": 1, "name": "Ann", "address": {"city": city}} for city in ("Oslo", "Bergen")]
    pawl("topic", "produce", "customers", "--key", "/id", stdin=lines(moves).encode())
    assert pawl.drain() == counts(done=2)
    assert pawl.rows("SELECT id, name, city FROM customers") == [(1, "Ann", "Bergen")]


def test_a_listener_s_counterpart_calls_in_key_order(pawl, service):
    configure(pawl, "spring-kafka", service.url)
    orders = [{"customer": "ann", "n": n} for n in range(5)]
    pawl("topic", "produce", "orders", "--key", "/customer", stdin=lines(orders).encode())
    assert pawl.drain() == counts(done=5)
    assert [payload for _, payload in service.calls] == orders


@follows("docs/views.md#a-tutorial")
def test_the_tutorial_of_views_prints_what_it_shows(lite, reader):
    load, fix, switch, drop = reader.steps
    shutil.copytree(ROOT / "examples/revenue", lite.folder, dirs_exist_ok=True)
    assert "410000" in load()
    assert only("docs/views.md#a-tutorial", "") in fix()
    (diff,), shown = lite.json("view", "diff", "revenue", "--samples=1"), only("docs/views.md#comparing", "json")
    assert diff == json.loads(shown)
    assert "350000" in switch()
    settings = yaml.safe_load((lite.folder / "pawl.yaml").read_text())
    del settings["pipelines"]["revenue_v1"]
    settings["views"]["revenue"]["versions"].remove("revenue_v1")
    reader.configure(yaml.safe_dump(settings))
    drop()
    assert lite.column("SELECT name FROM sqlite_schema WHERE name LIKE 'revenue%' ORDER BY 1") == [
        "revenue",
        "revenue_v2",
    ]


def test_live_effects_are_made_by_one_of_two_versions(pawl):
    settings = yaml.safe_load((ROOT / "examples/revenue/fixed.yaml").read_text())
    for version in settings["pipelines"].values():
        version["sink"]["sql"] += ";" + only("docs/views.md#effects-that-happen-once", "sql")
    pawl.write("pawl.yaml", yaml.safe_dump(settings | {"store": pawl.store}))
    pawl("topic", "produce", "orders", ROOT / "examples/revenue/orders.jsonl")
    pawl("run", "--drain")
    assert pawl.column("SELECT key FROM pawl_outbox ORDER BY key") == ["jakarta", "jakarta", "surabaya"]


@follows("docs/verify.md#verifying-a-pipeline")
def test_verify_reports_a_sum_that_overwrites_as_its_page_shows(lite, reader):
    shutil.copy(ROOT / "examples/revenue/orders.jsonl", lite.folder)
    settings = (ROOT / "examples/revenue/pawl.yaml").read_text().partition("views:")[0]
    reader.configure(settings.replace("revenue_v1.total + ", "").replace("revenue_v1", "revenue"))
    _, shown = only("docs/verify.md#verifying-a-pipeline", "").split("\n", 1)
    assert reader.run_all().strip() == shown.strip()


@follows("docs/commands.md#topics")
def test_a_topic_is_made_filled_and_read(pawl, reader):
    reader.configure("")
    pawl.write("orders.jsonl", lines({"id": n} for n in range(3)))
    records = [json.loads(text) for text in reader.run_all().splitlines() if text.startswith("{")]
    assert sorted(record["key"] for record in records) == ["0", "1", "2"]
    assert len(pawl.json("topic", "describe", "orders")[0]["partitions"]) == 6


@follows("docs/commands.md#jobs")
def test_a_timer_is_set_and_cancelled_and_a_retry_brought_forward(lite, reader):
    lite.write("handler.py", HANDLER)
    reader.configure(yaml.safe_dump({"jobs": {"remind": {"handler": EXEC, "retry": ["1h"]}}}))
    add(lite, kind="remind", n=1, say="retry")
    lite("run", "--drain")
    lite.write("mended", "")
    assert "broken" in reader.run_all()
    lite("run", "--drain")
    assert (called(lite), listed(lite)) == ([1, 1], [])


@follows("docs/jobs.md#retries-and-incidents")
def test_inserted_jobs_fail_and_are_retried_in_stages(lite, reader):
    reader.configure(only("docs/jobs.md#jobs", "yaml"))
    lite.write("notice.py", HANDLER.replace('"say", "done"', '"say", "reject"'))
    lite("migrate")
    lite.execute(only("docs/jobs.md#jobs", "sql") * 7)
    lite("run", "--drain", code=3)
    lite.write("mended", "")
    assert '{"case": 17}' in reader.run_all()
    assert lite.json("run", "--drain")[0]["jobs"]["send_notice"]["done"] == 7


def test_a_row_of_the_outbox_is_relayed(pawl):
    settings = yaml.safe_load(only("docs/outbox.md#the-outbox", "yaml"))
    pawl.write("pawl.yaml", yaml.safe_dump(settings | {"store": pawl.store}))
    pawl("migrate")
    pawl.execute(only("docs/outbox.md#the-outbox", "sql"))
    assert pawl.drain() == counts(done=1)
    assert pawl("topic", "consume", "orders", "--drain").out == '{"id": 17}\n'


@follows("docs/processes.md#processes")
def test_a_process_is_started_beside_a_run_and_calls_its_delegate(lite, service, reader):
    reader.configure(only("docs/processes.md#processes", "yaml").replace("http://127.0.0.1:9000/", service.url))
    lite.write("models/approval.bpmn", line("approval", delegate("notify", "sendNotice")))
    assert "case-17" in reader.run_all()
    eventually(lambda: lite.json("process", "list")[0]["state"] == "completed")
    assert [payload for _, payload in service.calls] == [{"amount": 250}]


@follows("docs/api.md#routes")
def test_the_api_lists_dead_letters_and_retries_incidents(lite, reader):
    revenue = {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "sink": {"table": "t"}}
    parts = {"pipelines": {"revenue": revenue}, "jobs": {"receipt": {"handler": EXEC}}}
    reader.configure(only("docs/api.md#the-api-and-the-console", "yaml") + yaml.safe_dump(parts))
    lite.write("handler.py", HANDLER)
    lite.write("in.jsonl", lines([{"n": "one"}]))
    add(lite, kind="receipt", n=1, say="reject")
    lite("run", "--drain", code=3)
    lite.write("mended", "")
    reader.leave_running("pawl run")
    assert "in.jsonl:1" in reader.run_all()
    eventually(lambda: listed(lite) == [])
    assert "mail is back" in [entry["note"] for entry in lite.json("audit")]
