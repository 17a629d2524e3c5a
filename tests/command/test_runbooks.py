"""Each runbook's commands, run as they are written on a system that has its trouble."""

import json
import re
import shlex
import subprocess

import yaml
from api import lines
from operated import EXEC, HANDLER, called, listed
from pages import PAGES, follows

REVENUE = {
    "source": {"topic": "orders"},
    "fields": {"id": "int", "city": "text"},
    "dedupe": "id",
    "sink": {
        "setup": "CREATE TABLE IF NOT EXISTS cities (city TEXT, region TEXT);"
        "CREATE TABLE IF NOT EXISTS sales (id BIGINT, region TEXT NOT NULL)",
        "sql": "INSERT INTO sales SELECT id, region FROM batch LEFT JOIN cities USING (city)",
    },
}


def shop(pawl, orders=(), says=(), **revenue):
    pawl.write("handler.py", HANDLER)
    receipt = {"handler": EXEC, "retry": ["1h"]}
    settings = {"topics": {"orders": {}}, "pipelines": {"revenue": REVENUE | revenue}, "jobs": {"receipt": receipt}}
    pawl.write("pawl.yaml", yaml.safe_dump({"store": pawl.store} | settings))
    pawl("run", "--drain")
    pawl.execute("INSERT INTO cities VALUES ('Oslo', 'north')")
    arrive(pawl, orders, says)


def arrive(pawl, orders=(), says=()):
    if orders:
        pawl("topic", "produce", "orders", stdin=lines({"id": n, "city": city} for n, city in orders).encode())
    if says:
        rows = (f"('receipt', '{json.dumps({'n': n, 'say': say})}', 'order-{n}')" for n, say in enumerate(says))
        pawl.execute(f"INSERT INTO pawl_enqueue (type, payload, business_key) VALUES {', '.join(rows)}")


def sales(pawl):
    return pawl.column("SELECT id FROM sales ORDER BY id")


@follows("docs/runbooks.md#a-node-or-a-runner-is-down")
def test_a_runner_that_is_down_goes_on_past_its_bad_record(lite, reader):
    ask, skip = reader.steps
    shop(lite, [(1, "Oslo"), (2, "Atlantis"), (3, "Oslo")], on_failure="stop")
    lite("run", "--drain", code=1)
    assert "sales.region" in ask()
    skip()
    lite("run", "--drain", code=3)
    assert sales(lite) == [1, 3]


@follows("docs/runbooks.md#a-dependency-is-down")
def test_work_that_was_held_for_a_dependency_is_done_afterwards(lite, reader):
    shop(lite, says=["done"])
    reader.run_all()
    lite("run", "--drain")
    assert called(lite) == [0]


@follows("docs/runbooks.md#backlog")
def test_a_backlog_is_explained_and_cleared_with_the_urgent_job_first(lite, reader):
    ask, resume = reader.steps
    shop(lite, [(1, "Oslo")], ["done"] * 20)
    lite("pipeline", "pause", "revenue", "--note=moving house")
    lite("job", "suspend", "--type=receipt")
    assert "moving house" in ask()
    resume()
    lite("run", "--drain")
    assert (sales(lite), called(lite)[0], len(called(lite))) == ([1], 17, 20)


@follows("docs/runbooks.md#exhausted-retries")
def test_jobs_with_no_attempts_left_are_run_retried_and_cancelled(lite, reader):
    ask, repair = reader.steps
    shop(lite, says=["reject"] * 3)
    lite("run", "--drain", code=3)
    assert "broken" in ask()
    lite.write("mended", "")
    repair()
    lite("run", "--drain")
    assert (called(lite)[3:], listed(lite)) == ([0, 1], [])


@follows("docs/runbooks.md#mass-retry")
def test_a_mass_retry_does_each_job_once(lite, reader):
    hold, retry = reader.steps
    shop(lite, says=["reject"] * 21 + ["retry"] * 4)
    lite("run", "--drain", code=3)
    assert "21" in hold()
    lite.write("mended", "")
    retry()
    lite("run", "--drain")
    assert (sorted(called(lite)[25:]), listed(lite)) == (list(range(25)), [])


@follows("docs/runbooks.md#replay")
def test_a_replay_applies_what_was_mended_and_discards_the_rest(lite, reader):
    ask, replay = reader.steps
    shop(lite, [(1, "Lima"), (2, "Lima"), (3, "Lima"), (4, "Oslo")])
    lite("run", "--drain", code=3)
    arrive(lite, [(4, "Lima")])
    lite("run", "--drain", code=3)
    assert "Lima" in ask()
    lite.execute("INSERT INTO cities VALUES ('Lima', 'south')")
    replay()
    lite("run", "--drain")
    assert (sales(lite), lite.dead()) == ([1, 2, 3, 4], [])


@follows("docs/runbooks.md#upgrade")
def test_an_upgrade_can_be_taken_back(lite, reader):
    back_up, upgrade, go_back = reader.steps
    shop(lite, [(1, "Oslo")])
    lite("run", "--drain")
    back_up()
    upgrade()
    lite.execute("INSERT INTO pawl_migrations VALUES (1000, 'of a later version', '9.0.0', 0)")
    assert "newer Pawl" in lite("status", code=(1, 2)).err
    go_back()
    arrive(lite, [(2, "Oslo")])
    lite("run", "--drain")
    assert sales(lite) == [1, 2]


def test_after_pg_restore_kafka_is_read_again_and_tables_and_files_come_out_exact(cluster):
    pawl = cluster.pawl
    export = cluster.pipeline("export", sink={"file": "out.jsonl"})
    cluster.configure(pipelines={"p": cluster.pipeline(), "export": export})
    dump, restore = (
        shlex.split(line) for line in re.findall(r"`(pg_(?:dump|restore) .*?)`", PAGES["docs/deploying.md"])
    )
    # The server's other schemas are other tests'.
    own = f"--schema={pawl.store.rpartition('%3D')[2]}"
    for n, command in ((1, [*dump, own]), (2, restore)):
        cluster.produce(lines([{"n": n}]))
        pawl("run", "--drain")
        subprocess.run([word.replace("URL", pawl.store) for word in command], cwd=pawl.folder, check=True)
    assert pawl.column() == [1]
    pawl("run", "--drain")
    assert (pawl.column(), (pawl.folder / "out.jsonl").read_text()) == ([1, 2], lines([{"n": 1}, {"n": 2}]))
