"""Has the built Pawl write a store of each kind, with every kind of state, into tests/fixtures/VERSION.

    scripts/services with /usr/bin/python3 tests/command/keep_release.py

It takes pawl.yaml and handler.py from the latest release there. test_releases.py says how each piece of work goes on.
"""

import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import models as m
from api import lines
from engine_rest import Rest
from project import PAWL, eventually
from releases import FIXTURES, RELEASES, STORES, empty_project, version
from sender import free_port, is_open

VISITS = 200  # More ids than the least `dedupe_memory` holds.
FAR = m.timer("P36500D")
MODELS = {
    "review": m.process(
        "review",
        [m.start(), m.user("approve", c_assignee="ann", c_candidateGroups="clerks"), m.end()],
        [m.boundary("reminder", "approve", FAR, interrupting=False), m.end("reminded")],
    ),
    "payment": m.line("payment", m.receive("await", "paid")),
    "timer": m.line("timer", m.catch("sleep", FAR)),
    "race": m.process(
        "race",
        [m.start(), m.race("either"), m.catch("answered", m.message("answer")), m.end()],
        ["either", m.catch("expired", FAR), m.end("late")],
    ),
    "async": m.line("async", m.task("step", **m.ASYNC)),
    "delegate": m.line("delegate", m.delegate("call", "work")),
    "external": m.line("external", m.external("ship")),
    "caller": m.line("caller", m.call("child", "payment")),
    "join": m.process(
        "join",
        [m.start(), m.parallel("fork"), m.task("quick"), m.parallel("both"), m.end()],
        ["fork", m.subprocess("inner", [m.start("begin"), m.user("sign", m.many(2)), m.end("signed")]), "both"],
    ),
    "by_message": m.process("by_message", [m.start("start", m.message("opened")), m.end()]),
    "by_timer": m.process("by_timer", [m.start("start", m.timer("2199-01-01T00:00:00Z", "timeDate")), m.end()]),
}


def drain(pawl, *names, code=0):
    pawl("run", "--drain", "--wait=0s", *(f"--only={name}" for name in names), code=code)


def start(pawl, command, *arguments):
    node = subprocess.Popen([PAWL, command, *arguments], cwd=pawl.folder, env=pawl.environment)
    pawl.processes.append(node)
    return node


def leave_files_half_read(pawl):
    sales = [("a", 1), ("b", 2), ("a", 1), ("b", 3), ("c", "three"), ("d", "four")]
    pawl.write("sales.jsonl", lines({"id": name, "cents": cents} for name, cents in sales))
    pawl.write("visits.csv", "id\n" + "".join(f"{n}\n" for n in range(VISITS - 5)))
    pawl.write("customers.jsonl", lines([{"id": 1, "version": 5, "name": "Ann"}, {"id": 2, "version": 5}]))
    pawl.write("stock.jsonl", lines([{"item": "pen", "n": -1}]))
    notices = [{"name": "notice 1", "say": "retry"}, {"name": "notice 2"}, {"name": "notice 3", "customer": "bob"}]
    pawl.write("notices.jsonl", lines({"customer": "ann"} | notice for notice in notices))
    drain(pawl, "sales", "visits", "customers", "stock", "notices", code=3)
    pawl.append("stock.jsonl", lines([{"item": "pen", "n": 7}]))  # The dead letter's replay must not undo this.
    pawl.append("visits.csv", "".join(f"{n}\n" for n in range(VISITS - 5, VISITS)))  # These few fit.
    drain(pawl, "stock", "visits")
    pawl("dlq", "replay", "--pipeline=sales", "--reason=four")
    pawl("pipeline", "pause", "customers", "--note=for the upgrade")

    pawl.append("sales.jsonl", lines([{"id": "a", "cents": 1}, {"id": "b", "cents": 9}, {"id": "e", "cents": 5}]))
    pawl.append("visits.csv", "".join(f"{n}\n" for n in range(VISITS + 1)))
    pawl.append("customers.jsonl", lines({"id": n, "version": 4, "name": "Stale"} for n in (1, 2, 3)))
    pawl.append("notices.jsonl", lines([{"customer": "ann", "name": "notice 4"}]))


def leave_topics_and_a_view(pawl):
    def order(*numbers):
        for n in numbers:
            payload = json.dumps({"id": n, "status": "paid" if n % 2 else "cancelled", "cents": 100})
            pawl.execute(f"INSERT INTO pawl_outbox (topic, key, payload) VALUES ('orders', 'o-{n}', '{payload}')")

    order(1, 2, 3, 4)
    drain(pawl, "relay", "revenue_v1", "revenue_v2")
    order(5, 6)
    drain(pawl, "relay", "revenue_v2")
    # The old version still owes the effects of the last two.
    pawl("view", "switch", "revenue", "revenue_v2", "--note=leaves out cancelled orders")
    order(7)
    drain(pawl, "relay")
    order(8, 9)
    prices = lines({"item": item, "cents": n} for n, item in enumerate(["pen", "ink", "pen"]))
    pawl("topic", "produce", "prices", "--key=/item", "--header=shop=north", stdin=prices.encode())
    pawl("topic", "produce", "prices", "--tombstones", stdin=b"nib\n")
    pawl("topic", "compact", "prices")


def leave_a_table_half_exported(pawl):
    pawl.execute("INSERT INTO accounts VALUES (1, 10), (2, 30)")
    drain(pawl, "export")
    pawl.execute("INSERT INTO accounts VALUES (3, 20), (4, 40)")  # The first is within the lookback.


def leave_instances(pawl):
    def begin(key, name=None, **variables):
        name = name or key
        payload = json.dumps({"name": name} | variables)
        return pawl.json("process", "start", key, payload, f"--business-key={name}")[0]["id"]

    drain(pawl, "bpmn")
    begin("delegate", "failed", say="reject")
    drain(pawl, "work", code=3)
    for key in sorted(MODELS.keys() - {"by_message", "by_timer"}):
        begin(key, amount=2.5, tags=["a", {"b": None}])
    pawl("process", "suspend", begin("payment", "suspended"))
    pawl("process", "cancel", begin("payment", "cancelled"), "--yes")
    pawl("process", "complete", begin("review", "completed"), "approve")

    rest = Rest(free_port())
    console = start(pawl, "console", f"--listen=127.0.0.1:{rest.port}")
    eventually(lambda: is_open(rest.port))
    rest.take("ship", worker="courier", lock_ms=36500 * 86_400_000)
    begin("external", "uncaught")
    assert rest.answer(rest.take("ship"), "bpmnError", errorCode="LOST")[0] == 204
    begin("external", "unfetched")
    console.terminate()
    assert console.wait() == 0

    pawl.write("models/review.bpmn", m.line("review", m.user("approve"), m.user("countersign")))
    pawl("process", "deploy", "models/review.bpmn")


def leave_jobs(pawl):
    def add(kind, name, *options, **payload):
        return str(pawl.json("job", "add", kind, json.dumps({"name": name} | payload), *options)[0]["id"])

    add("mail", "finished")
    add("mail", "retrying", say="retry")
    add("mail", "incident", "--business-key=order-1", say="reject")
    for n in range(3):
        add("print", f"halted {n}", say="reject")
        add("bill", f"staged {n}", say="reject")
    drain(pawl, "mail", "print", "bill", "tick", code=3)
    pawl("incident", "retry", "--type=print", "--staged", "--stage-size=1", "--detach")
    drain(pawl, "print", code=3)

    add("render", "running", say="nothing")
    node = start(pawl, "run", "--only=render")
    eventually(lambda: pawl.json("job", "list", "--state=running", "--type=render"))
    eventually(lambda: pawl.rows("SELECT run FROM pawl_runners WHERE pipeline = 'job:render'"))
    node.kill()
    node.wait()

    add("mail", "scheduled", "--at=2199-01-01T00:00:00Z", "--unique-key=once")
    add("mail", "ready", "--exclusive-key=ann", "--header=tenant=north")
    add("mail", "blocked", "--exclusive-key=ann")
    add("mail", "urgent", "--priority=9")
    pawl("job", "suspend", add("mail", "suspended"))
    pawl("job", "suspend", "--type=print")
    pawl("incident", "retry", "--type=bill", "--staged", "--stage-size=1", "--pause=10ms", "--detach")
    pawl.execute("""INSERT INTO pawl_enqueue (type, payload) VALUES ('mail', '{"name": "incoming"}')""")


def contents(pawl):
    if not pawl.postgres:
        assert not (pawl.folder / "pawl.db-wal").exists()
        return (pawl.folder / "pawl.db").read_bytes()
    dump = subprocess.check_output(["pg_dump", "--no-owner", "--no-privileges", pawl.store])
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)  # Only a recent psql knows these.


def keep(kind, folder):
    """The files of this kind's fixture, by their paths."""
    with empty_project(kind, folder) as pawl:
        for name in ("pawl.yaml", "handler.py"):
            shutil.copy(FIXTURES / RELEASES[-1] / "project" / name, folder)
        for key, xml in MODELS.items():
            pawl.write(f"models/{key}.bpmn", xml)
        pawl.execute("CREATE TABLE accounts (id INT PRIMARY KEY, revision INT UNIQUE)")
        leave_files_half_read(pawl)
        leave_topics_and_a_view(pawl)
        leave_a_table_half_exported(pawl)
        leave_instances(pawl)
        leave_jobs(pawl)
        # From then on, the killed node looks the same whenever it is asked about.
        eventually(lambda: pawl.json("status")[0]["jobs"]["render"]["state"] == "interrupted")
        store = contents(pawl)  # Before the survey, since a list of jobs admits those in pawl_enqueue.
        survey = lines(pawl.survey().items())
    for local in (str(folder.parent), os.environ["PAWL_TEST_POSTGRES"].partition("@")[2]):
        assert local.encode() not in store, local
        assert local.encode().hex().encode() not in store, local
    files = (path for pattern in ("*.yaml", "*.py", "*.csv", "*.jsonl", "models/*") for path in folder.glob(pattern))
    beside = {f"project/{path.relative_to(folder)}": path.read_bytes() for path in files}
    return beside | {STORES[kind]: gzip.compress(store, mtime=0), f"{kind}.jsonl": survey.encode()}


def main():
    # The audit trail and the runners name their user and host, so those are made up, in a namespace.
    if sys.argv[1:] != ["--unnamed"]:
        unshare = ["unshare", "--map-user=nobody", "--keep-caps", "--uts"]
        os.execvp("unshare", [*unshare, sys.executable, __file__, "--unnamed"])
    socket.sethostname("example")

    release = FIXTURES / version()
    if list(release.glob("*.gz")):
        sys.exit(f"{release} has its stores, and those of a release never change")
    with tempfile.TemporaryDirectory() as scratch:
        files, others = (keep(kind, Path(scratch) / kind) for kind in STORES)
    assert [name for name in files.keys() & others.keys() if files[name] != others[name]] == []
    for name, content in (files | others).items():
        (release / name).parent.mkdir(parents=True, exist_ok=True)
        (release / name).write_bytes(content)


if __name__ == "__main__":
    main()
