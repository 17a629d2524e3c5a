"""The examples, as their READMEs and comments say to run them."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from pages import follows
from project import ROOT, eventually


def copy_example(pawl, name):
    shutil.copytree(ROOT / "examples" / name, pawl.folder, dirs_exist_ok=True)
    settings = (pawl.folder / "pawl.yaml").read_text()
    if pawl.postgres:
        settings = settings.replace("datetime(at, '+24 hours')", "at + interval '24 hours'")
    pawl.write("pawl.yaml", f"store: {pawl.store}\n{settings}")


def test_a_reminder_comes_24_hours_after_a_sign_up_that_was_not_confirmed(pawl):
    copy_example(pawl, "reminder")
    signed_up = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=23)
    pawl.append("events.jsonl", f'{{"event": "signed_up", "user_id": "u3", "at": "{signed_up.isoformat()}"}}\n')
    pawl("run", "--drain")
    assert pawl.column("SELECT user_id FROM reminders") == ["u2"]
    (waiting,) = pawl.json("job", "list")
    assert datetime.fromisoformat(waiting["run_at"]) == signed_up + timedelta(hours=24)
    pawl("job", "run", str(waiting["id"]))
    assert pawl.column("SELECT user_id FROM reminders ORDER BY 1") == ["u2", "u3"]


def test_revenue_is_fixed_by_a_second_version(topics):
    pawl, orders = topics.pawl, topics.orders
    shutil.copytree(ROOT / "examples/revenue", pawl.folder, dirs_exist_ok=True)

    def adopt(name):
        settings = yaml.safe_load((ROOT / "examples/revenue" / name).read_text())
        for version, pipeline in settings["pipelines"].items():
            pipeline["source"] = {"topic": orders, "group": topics.name(version)}
        topics.configure(settings.pop("topics")["orders"], **settings)

    def totals(table):
        return pawl.rows(f"SELECT * FROM {table} ORDER BY city")

    adopt("pawl.yaml")
    pawl("topic", "produce", orders, "orders.jsonl", "--key", "/city")
    pawl("run", "--drain")
    adopt("fixed.yaml")
    assert "orders.revenue_v2.expected.csv" in pawl("verify", "orders.jsonl", "--only", "revenue_v2").out
    pawl("run", "--drain")
    pawl("topic", "produce", orders, "later.jsonl", "--key", "/city")
    pawl("run", "--drain")
    assert totals("revenue") == [("bandung", 250_000), ("jakarta", 410_000), ("surabaya", 215_000)]
    (diff,) = pawl.json("view", "diff", "revenue")
    assert [diff[part] for part in ("only_old", "only_new", "changed", "same")] == [0, 0, 2, 1]
    assert diff["sums"] == {"total": -145_000}
    pawl("view", "switch", "revenue", "revenue_v2")
    assert totals("revenue") == [("bandung", 165_000), ("jakarta", 350_000), ("surabaya", 215_000)]
    assert len(topics.values()) == 8


def test_a_leased_source_applies_a_message_that_comes_again_once(lite):
    for names in (["a", "b"], ["b", "c"]):
        for name in names:
            lite.write(f"spool/{name}", f'{{"n":{ord(name)}}}')
        said = subprocess.check_output([ROOT / "build/examples/leased_example", "spool", "pawl.db"], cwd=lite.folder)
    assert (said, list((lite.folder / "spool").iterdir())) == (b"sum: 294\n", [])


@follows("examples/python/README.md")
def test_a_python_handler_of_ten_lines(pawl, reader):
    copy_example(pawl, "python")
    assert len((pawl.folder / "handler.py").read_text().splitlines()) == 10
    reader.run_all()
    assert pawl.rows("SELECT * FROM receipts") == [(1, "receipt for order 17")]
    (incident,) = pawl.json("incident", "list")
    assert "there is nothing to pay" in incident["reason"]


@pytest.mark.parametrize("log", ["store", "kafka"])
def test_an_order_service_with_a_poison_event_that_is_mended_and_replayed(request, pawl, log):
    copy_example(pawl, "orders")
    if log == "kafka":
        kafka = request.getfixturevalue("kafka")
        settings = (pawl.folder / "pawl.yaml").read_text() + f"kafka: {{bootstrap.servers: '{kafka.address}'}}\n"
        # Other tests use this broker too.
        settings = settings.replace("  orders:", f"  {kafka.prefix}orders:").replace('"{', f'"{kafka.prefix}{{')
        for group in ("revenue", "notify"):
            settings = settings.replace("topic: orders", f"topic: {kafka.prefix}orders, group: {kafka.name(group)}", 1)
        pawl.write("pawl.yaml", settings)

    def serve(arguments):
        command = [sys.executable, "service.py", "--store", pawl.store, *arguments.split()]
        return subprocess.run(command, cwd=pawl.folder, capture_output=True).returncode

    pawl("migrate")
    assert serve("--city Oslo north --order o-1 Oslo 250 --order o-2 Oslo 100 --order o-3 Lima 900") == 0
    assert serve("--order o-1 Oslo 7") != 0  # Its event rolls back with it.
    pawl("run", "--drain", code=3)
    assert pawl.rows("SELECT * FROM revenue") == [("Oslo", "north", 350)]
    (letter,) = pawl.dead()
    assert letter["pipeline"] == "revenue"
    assert "region" in letter["reason"]

    assert serve("--city Lima south") == 0
    pawl("dlq", "replay", "--all")
    pawl("run", "--drain")
    assert pawl.rows("SELECT * FROM revenue ORDER BY city") == [("Lima", "south", 900), ("Oslo", "north", 350)]
    notices = (pawl.folder / "notices.txt").read_text().splitlines()
    assert sorted(notices) == [f"o-{n} is on its way" for n in (1, 2, 3)]


@follows("examples/orders/README.md")
def test_the_order_service_goes_as_its_readme_says(lite, reader):
    copy_example(lite, "orders")
    assert "o-3 is on its way" in reader.run_all()
    assert lite.rows("SELECT * FROM revenue ORDER BY city") == [("Lima", "south", 900), ("Oslo", "north", 350)]


@follows("examples/approval/README.md")
def test_an_approved_case_has_its_consequences_in_the_order_of_their_priorities(pawl, reader):
    copy_example(pawl, "approval")
    reader.run_all()
    sent = (pawl.folder / "sent.txt").read_text().splitlines()
    assert sent == [f"{party}: case 17 is approved" for party in ("regulator", "applicant", "analytics")]
    assert [instance["state"] for instance in pawl.json("process", "list")] == ["completed"]


@follows("examples/github/README.md")
def test_a_signed_event_opens_an_issue(lite, reader):
    start, send, read = reader.steps
    reader.configure((ROOT / "examples/github/pawl.yaml").read_text())
    start()
    assert '"received"' in send()
    eventually(lambda: ["me/app", "1"] in [line.split() for line in read().splitlines()])
