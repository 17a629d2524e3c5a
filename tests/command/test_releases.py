"""Today's Pawl opens the stores that each release has left, shows what that showed, and goes on with their work."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest
from conftest import needs
from engine_rest import serve
from project import ROOT, counts
from releases import FIXTURES, RELEASES, STORES, empty_project, version


@pytest.fixture(params=RELEASES)
def release(request):
    return FIXTURES / request.param


@pytest.fixture(params=STORES)
def kind(request):
    needs(request.param == "sqlite" or os.environ.get("PAWL_TEST_POSTGRES"), "PAWL_TEST_POSTGRES")
    return request.param


@pytest.fixture
def kept(release, kind, tmp_path):
    store = gzip.decompress((release / STORES[kind]).read_bytes())
    with empty_project(kind, tmp_path / "kept") as pawl:
        shutil.copytree(release / "project", pawl.folder, dirs_exist_ok=True)
        if pawl.postgres:
            load = ["psql", "-Xq1", "-vON_ERROR_STOP=1", "--file=-", pawl.store]
            subprocess.run(load, input=store, stdout=subprocess.DEVNULL, check=True)
        else:
            pawl.write("pawl.db", store)
        yield pawl


def tables_of_the_source():
    source = (ROOT / "src/state/schema.cpp").read_text()
    made, dropped = (Counter(re.findall(rf"{verb} TABLE (pawl_\w+)", source)) for verb in ("CREATE", "DROP"))
    return set(made - dropped)


def as_far_as(recorded, shown):
    """`shown` without the members that a later release has added."""
    if isinstance(recorded, dict) and isinstance(shown, dict):
        return {name: as_far_as(value, shown[name]) for name, value in recorded.items() if name in shown}
    if isinstance(recorded, list) and isinstance(shown, list) and len(recorded) == len(shown):
        return [as_far_as(*pair) for pair in zip(recorded, shown, strict=True)]
    return shown


def test_a_kept_store_shows_what_its_release_showed(kept, release, kind, tmp_path):
    recorded = (release / f"{kind}.jsonl").read_text().splitlines()
    shown = kept.survey()
    assert recorded
    for question, answer in map(json.loads, recorded):
        assert as_far_as(answer, shown[question]) == answer, question

    # An edit of a released migration would reach new stores alone.
    with empty_project(kind, tmp_path / "new") as new:
        new.write("pawl.yaml", f"store: {new.store}\n")
        new("migrate")
        assert {name: columns for name, columns in kept.tables().items() if "_deleted_" not in name} == new.tables()


def test_a_kept_store_has_rows_in_every_table(release, kind):
    store = gzip.decompress((release / STORES[kind]).read_bytes())
    if kind == "sqlite":
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(store[:18] + b"\1\1" + store[20:])  # Memory has no WAL mode, which these two set.
            text = "\n".join(database.iterdump())
        filled = re.findall(r'^INSERT INTO "(pawl_\w+)"', text, re.MULTILINE)
    else:
        text = store.decode()
        filled = re.findall(r"^COPY public\.(pawl_\w+) .*\n(?!\\\.)", text, re.MULTILINE)
    tables = set(re.findall(r'^CREATE TABLE (?:IF NOT EXISTS )?(?:public\.|")?(pawl_\w+)', text, re.MULTILINE))
    assert set(filled) == tables
    assert "pawl_work" in tables
    if release.name == version():
        assert tables_of_the_source() <= tables, "a new table needs a new version; see docs/deploying.md"


def drain(pawl, *names, code=0):
    (summary,) = pawl.json("run", "--drain", "--wait=1s", *(f"--only={name}" for name in names), code=code)
    return summary["pipelines"]


def done(pawl):
    return (pawl.folder / "done").read_text().splitlines()


def test_the_pipelines_of_a_kept_store_go_on_where_they_were(kept):
    kept.write("mended", "")
    assert kept.json("status")[0]["pipelines"]["customers"]["state"] == "paused"
    kept("pipeline", "resume", "customers")
    kept("dlq", "replay", "--pipeline=stock")
    ran = drain(kept, "sales", "visits", "customers", "stock", "notices", "export", code=3)

    # Of the two that die, one is the replay that was queued, and one contradicts a record from before.
    assert ran["sales"] == counts(done=1, duplicate=1, dead=2)
    assert kept.rows("SELECT * FROM sales ORDER BY id") == [("a", 1), ("b", 2), ("e", 5)]
    (visits,) = kept.column("SELECT n FROM visits")
    assert ran["visits"] == counts(done=1, duplicate=visits - 1)
    assert kept.rows("SELECT id, name FROM customers ORDER BY id") == [(1, "Ann"), (3, "Stale")]
    assert ran["stock"] == counts(ignored=1)
    assert done(kept) == ["notice 1", "notice 2", "notice 4"]
    exported = (kept.folder / "accounts.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in exported] == [1, 2, 3, 4]

    assert drain(kept, "relay", "revenue_v1", "revenue_v2")["relay"] == counts(done=2)
    assert kept.column("SELECT id FROM revenue ORDER BY id") == [1, 3, 5, 7, 9]
    assert kept.rows("SELECT * FROM effects ORDER BY id") == [(n, 1 if n <= 6 else 2) for n in range(1, 10)]
    kept("view", "switch", "revenue", "revenue_v1")
    assert kept.column("SELECT id FROM revenue ORDER BY id") == list(range(1, 10))


def test_the_jobs_of_a_kept_store_are_each_done_once(kept):
    kept.write("mended", "")
    kept("job", "add", "mail", '{"name": "repeated"}', "--unique-key=once")
    drain(kept, "mail", "print", "bill", "render", "tick")
    unasked = ["urgent", "ready", "blocked", "incoming", "running", "tick", *(f"staged {n}" for n in range(3))]
    assert sorted(done(kept)) == sorted(unasked)
    assert [name for name in done(kept) if name in unasked[:3]] == unasked[:3]

    kept("job", "resume", "--type=print")
    kept("job", "resume", "--type=mail", "--state=suspended")
    for state in ("scheduled", "retrying"):
        kept("job", "set", "--type=mail", f"--state={state}", "--at=now")
    kept("incident", "retry", "--type=mail")
    kept("incident", "retry", "--type=print", "--staged", "--stage-size=1", "--pause=10ms", "--detach")
    drain(kept, "mail", "print", "bill", "render", "tick")
    asked = ["suspended", "scheduled", "retrying", "incident", *(f"halted {n}" for n in range(3))]
    assert sorted(done(kept)) == sorted(unasked + asked)


def test_the_instances_of_a_kept_store_all_end(kept, monkeypatch):
    kept.write("mended", "")
    ids = {each["business_key"]: each["id"] for each in kept.json("process", "list")}
    kept("process", "resume", ids["suspended"])
    kept("process", "message", "answer", "--business-key=race")
    kept("process", "message", "opened", "--business-key=by_message")
    kept("process", "complete", ids["review"], "approve")  # The latest version has a second task.
    kept("incident", "retry", "--key=failed")
    kept("incident", "retry", "--key=uncaught")
    kept("job", "set", "--type=bpmn", "--state=scheduled", "--at=now")
    drain(kept, "bpmn", "work")

    monkeypatch.setenv("STORE", kept.store)
    rest = serve(kept, command="console")
    rest.post("/message", messageName="paid", all=True)
    for task in rest.get("/task", taskDefinitionKey="sign"):
        rest.post(f"/task/{task['id']}/complete")
    (locked,) = rest.get("/external-task", workerId="courier", locked=True)
    for task in [locked, *rest.fetch("ship")]:
        rest.complete(task)

    instances = kept.json("process", "list")
    assert [each["business_key"] for each in instances if each["state"] != "completed"] == ["cancelled"]
    assert {"by_message", "by_timer"} <= {each["key"] for each in instances}
    assert sorted(done(kept)) == ["delegate", "failed"]
    assert rest.variables(ids["timer"]) == {"name": "timer", "amount": 2.5, "tags": ["a", {"b": None}]}
