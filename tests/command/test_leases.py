"""Jobs on real processes that are slow, killed or frozen."""

import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
import yaml
from project import eventually

# It notes each call, and then does what the payload says.
HANDLER = """
import json, os, signal, sys, time
for line in sys.stdin:
    call = json.loads(line)
    with open("calls", "a") as calls:
        print(call["id"], file=calls)
    if call["payload"].get("kill"):
        os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(call["payload"].get("sleep", 0))
    print('{"outcome": "done"}', flush=True)
"""


def configure(pawl, **job_type):
    pawl.write("handler.py", HANDLER)
    pawl.write("calls", "")
    handler = {"exec": [sys.executable, "handler.py"], "on_result": "INSERT INTO done SELECT id FROM batch"}
    pawl.write("pawl.yaml", yaml.safe_dump({"store": pawl.store, "jobs": {"t": {"handler": handler} | job_type}}))
    pawl("migrate")
    pawl.execute("CREATE TABLE done (id BIGINT)")


def calls(pawl):
    return (pawl.folder / "calls").read_text().split()


def done(pawl):
    return pawl.column("SELECT id FROM done ORDER BY id")


def test_heartbeats_keep_a_job_that_runs_five_times_as_long_as_its_lease(pawl):
    configure(pawl, lease="1s")
    nodes = [pawl.start(), pawl.start()]
    pawl.execute("""INSERT INTO pawl_enqueue (type, payload) VALUES ('t', '{"sleep": 5}')""")
    eventually(lambda: done(pawl))
    for node in nodes:
        pawl.stop(node)
    assert calls(pawl) == ["1"]


def test_a_job_that_kills_its_process_becomes_an_incident_and_takes_no_other_with_it(pawl):
    configure(pawl, lease="1s", concurrency=3)
    pawl.execute("""INSERT INTO pawl_enqueue (type, payload)
                    VALUES ('t', '{"sleep": 1}'), ('t', '{"kill": true}'), ('t', '{"sleep": 1}')""")
    for _ in range(3):
        pawl("run", "--drain", code=-signal.SIGKILL)
    pawl("run", "--drain", code=3)
    (incident,) = pawl.json("incident", "list")
    assert (incident["id"], incident["attempts"]) == (2, 3)
    assert "lease ran out" in incident["reason"]
    assert done(pawl) == [1, 3]


def test_jobs_claimed_ahead_of_a_handler_that_turns_slow_are_given_back(pawl):
    configure(pawl)
    quick, slow = ["('t', '{}')"] * 300, ["""('t', '{"sleep": 600}')"""] * 100
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload) VALUES {', '.join(quick + slow)}")
    pawl.start()
    eventually(lambda: len(done(pawl)) == 300 and len(pawl.json("job", "list", "--state", "running")) == 1)
    assert pawl.json("job", "list", "--failed") == []


def test_a_store_that_is_locked_for_longer_than_a_lease_costs_no_job_its_lease(lite):
    configure(lite, lease="2s")
    lite.execute("""INSERT INTO pawl_enqueue (type, payload) VALUES ('t', '{"sleep": 5}')""")
    nodes = [lite.start(), lite.start()]
    eventually(lambda: calls(lite))
    with closing(sqlite3.connect(lite.folder / lite.store, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        time.sleep(3)
    eventually(lambda: done(lite))
    for node in nodes:
        lite.stop(node)
    assert calls(lite) == ["1"]


def test_a_stop_gives_back_the_jobs_that_it_cannot_wait_for(pawl):
    configure(pawl)
    settings = yaml.safe_load((pawl.folder / "pawl.yaml").read_text())
    pawl.write("pawl.yaml", yaml.safe_dump(settings | {"shutdown_timeout": "300ms"}))
    pawl.execute("""INSERT INTO pawl_enqueue (type, payload) VALUES ('t', '{"sleep": 600}')""")
    node = pawl.start()
    eventually(lambda: calls(pawl))
    pawl.stop(node)
    assert [(job["state"], job["attempts"]) for job in pawl.json("job", "list")] == [("ready", 0)]


@pytest.mark.parametrize("pawl", ["postgres"], indirect=True)
def test_jobs_go_on_under_an_old_transaction_which_status_names(pawl):
    configure(pawl, handler={"sql": "INSERT INTO done SELECT id FROM batch"})
    psql = ["psql", "-XAtq", f"{pawl.store}&application_name=report"]
    with subprocess.Popen(psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as old:
        print("BEGIN; SELECT pg_backend_pid(), pg_current_xact_id();", file=old.stdin, flush=True)
        pid = int(old.stdout.readline().split("|")[0])
        for jobs in (200_000, 1):
            pawl.execute(f"INSERT INTO pawl_enqueue (type) SELECT 't' FROM generate_series(1, {jobs})")
            assert pawl.json("run", "--drain")[0]["jobs"]["t"]["done"] == jobs
        oldest = pawl.json("status")[0]["oldest_transaction"]
    assert (oldest["pid"], oldest["application"]) == (pid, "report")
    assert oldest["seconds"] > 0


@pytest.mark.parametrize("pawl", ["postgres"], indirect=True)
def test_three_nodes_under_kills_and_freezes_complete_each_job_once(pawl):
    jobs, chance = 3000, random.Random(1)
    configure(pawl, lease="1s", concurrency=4, retry={"attempts": 1000})
    # The server itself refuses a second lease on a key, and counts the leases that were taken back.
    pawl.execute(f"""
        CREATE TABLE seen (what text);
        CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          IF NEW.spent > OLD.spent THEN INSERT INTO seen VALUES ('lost lease'); END IF;
          RETURN NULL;
        END $$;
        CREATE TRIGGER watch AFTER UPDATE ON pawl_work FOR EACH ROW EXECUTE FUNCTION watch();
        CREATE UNIQUE INDEX one_lease ON pawl_work (exclusive_key) WHERE state = 'leased';
        INSERT INTO pawl_enqueue (type, payload, exclusive_key)
        SELECT 't', '{{"sleep": 0.01}}', 'k' || nullif(n % 40, 0) FROM generate_series(1, {jobs}) AS n""")
    nodes = [pawl.start() for _ in range(3)]
    for blow in range(8):
        goal = min(len(calls(pawl)) + 100, jobs)
        eventually(lambda goal=goal: len(calls(pawl)) >= goal)
        victim = chance.randrange(3)
        if blow % 2 == 0:
            nodes[victim].kill()
            nodes[victim] = pawl.start()
        else:
            nodes[victim].send_signal(signal.SIGSTOP)
            time.sleep(1.5)
            nodes[victim].send_signal(signal.SIGCONT)
    eventually(lambda: len(done(pawl)) >= jobs)
    for node in nodes:
        pawl.stop(node)
    assert done(pawl) == list(range(1, jobs + 1))
    assert "one_lease" not in pawl.log()
    assert pawl.column("SELECT count(*) FROM seen") > [0]
