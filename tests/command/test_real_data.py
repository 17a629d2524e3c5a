import csv
import gzip
import json
import os
import shutil
import subprocess
from decimal import Decimal

import pytest
from project import ROOT, counts


def test_wikipedia_gives_its_totals_and_a_second_run_changes_nothing(pawl, data):
    pawl("init", data / "wikipedia/edits.jsonl.gz", "--store", pawl.store)
    for done in (39_244, 0):
        assert pawl.drain() == counts(done=done)
        assert pawl.rows(
            """SELECT count(*) a, sum(delta) b, sum(added) c, count(*) FILTER (WHERE isRobot) d,
                      count(DISTINCT channel) e, count(*) FILTER (WHERE channel = '#en.wikipedia') f FROM edits"""
        ) == [(39_244, 8_991_275, 9_385_573, 15_420, 51, 11_549)]
    with gzip.open(data / "wikipedia/edits.jsonl.gz") as lines:
        assert sorted(pawl.column("SELECT page FROM edits")) == sorted(json.loads(line)["page"] for line in lines)


def test_retail_gives_its_totals_and_a_second_run_changes_nothing(pawl, data):
    fields = {"InvoiceNo": "text", "Quantity": "int", "CustomerID": "int", "InvoiceDate": "timestamp"}
    fields["pence"] = {"type": "int", "scale": 2, "from": "UnitPrice"}
    pawl.configure(str(data / "retail/*.csv"), fields=fields)
    for done in (5331, 0):
        assert pawl.drain() == counts(done=done)
        assert pawl.rows(
            "SELECT sum(Quantity * pence) a, count(DISTINCT InvoiceNo) b, count(*) - count(CustomerID) c FROM t"
        ) == [(5_775_132, 151, 1933)]


def test_init_keeps_every_digit_and_every_repeated_row_of_retail(pawl, data):
    shutil.copy(data / "retail/2011-12-05.csv", pawl.folder / "sales.csv")
    pawl("init", "sales.csv", "--store", pawl.store)
    pawl.drain()
    rows = pawl.rows("SELECT Quantity, CAST(UnitPrice AS text) AS price FROM sales")
    assert sum(quantity * Decimal(price) for quantity, price in rows) == Decimal("57751.32")
    assert pawl.column("SELECT count(*) FROM (SELECT DISTINCT * FROM sales) AS s") == [5331 - 39]


def test_dedupe_finds_the_repeated_rows_of_retail(pawl, data):
    path = data / "retail/2011-12-05.csv"
    with path.open() as file:
        names = next(csv.reader(file))
    pawl.configure(str(path), fields=dict.fromkeys(names, "text"), dedupe=names)
    assert pawl.drain() == counts(done=5331 - 39, duplicate=39)


def test_all_of_csv_spectrum_reads_right(pawl, data):
    samples = sorted((data / "csv-spectrum").glob("*.csv"))
    assert len(samples) == 11
    pipelines, expected = {}, {}
    for sample in samples:
        name = f"t_{sample.stem}"
        expected[name] = json.loads(sample.with_suffix(".json").read_text())
        fields = dict.fromkeys(expected[name][0], "text")
        pipelines[name] = {"source": {"file": str(sample)}, "fields": fields, "sink": {"table": name}}
    pawl.configure(top={"pipelines": pipelines})
    pawl("run", "--drain")
    assert {name: pawl.json("sql", f"SELECT * FROM {name}") for name in expected} == expected


def test_nested_webhook_payloads_arrive_whole(pawl, data):
    path = data / "webhooks/github.jsonl.gz"
    pawl.configure(str(path), fields={"event": "text", "body": "json"})
    assert pawl.drain() == counts(done=200)
    with gzip.open(path) as lines:
        sent = [json.loads(line)["body"] for line in lines]
    stored = [json.loads(body) for body in pawl.column("SELECT body FROM t")]
    assert [body for body in sent if stored.count(body) != sent.count(body)] == []


@pytest.mark.parametrize("language", ["yaml", "c++"])
def test_the_cases_example(pawl, language):
    shutil.copytree(ROOT / "examples/cases", pawl.folder, dirs_exist_ok=True)
    if language == "yaml":
        assert pawl.drain(code=3, env=os.environ | {"PAWL_STORE": pawl.store}) == counts(done=6, duplicate=1, dead=3)
    else:
        command = [ROOT / "build/examples/cases_example", "events.jsonl", pawl.store]
        assert subprocess.check_output(command, cwd=pawl.folder) == b"6 done, 1 duplicate, 3 dead\n"
    pawl.configure()
    assert pawl.rows("SELECT * FROM cases ORDER BY case_id") == [
        ("C-1", "closed", "intake", 3),
        ("C-2", "assigned", "appeals", 2),
        ("C-4", "opened", None, 1),
    ]
    assert [(letter["origin"], letter["class"]) for letter in pawl.dead()] == [
        ("events.jsonl:4", "reject"),
        ("events.jsonl:5", "reject"),
        ("events.jsonl:8", "conflict"),
    ]
