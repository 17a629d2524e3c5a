"""Each section of the README, with its settings and its commands."""

import shutil
import sqlite3
from contextlib import closing

import yaml
from api import lines
from pages import blocks, follows, only
from project import ROOT


def first_settings(*anchors):
    """Those of the sections, as one file."""
    merged = {}
    for anchor in anchors:
        for key, value in yaml.safe_load(blocks(f"README.md#{anchor}", "yaml")[0].text).items():
            merged[key] = merged[key] | value if key in merged else value
    return merged


def order(name, amount):
    return {"id": name, "city": "Oslo", "total": {"amount": amount}}


@follows("README.md#pawl")
def test_a_file_of_one_s_own_is_loaded(lite, reader):
    lite.write("sales.csv", "city,amount\nOslo,2.50\nLima,9.00\nOslo,1.25\n")
    assert reader.run_all().split()[-1] == "3"


@follows("README.md#topics-and-the-outbox")
def test_the_sum_has_what_was_produced_and_what_was_relayed(lite, reader):
    settings = first_settings("a-pipeline", "topics-and-the-outbox")
    settings["pipelines"]["revenue"]["source"] = {"topic": "orders"}
    reader.configure(yaml.safe_dump(settings))
    lite.write("orders.jsonl", lines([order("o-1", 1), order("o-2", 10), order("o-1", 1)]))
    reader.run_all()
    assert lite.rows("SELECT * FROM revenue") == [("Oslo", 1350)]


@follows("README.md#views")
def test_a_view_is_switched_to_its_second_version(lite, reader):
    shutil.copytree(ROOT / "examples/revenue", lite.folder, dirs_exist_ok=True)
    reader.configure(yaml.safe_dump(yaml.safe_load((lite.folder / "fixed.yaml").read_text()) | first_settings("views")))
    lite("topic", "produce", "orders", "orders.jsonl")
    lite("run", "--drain")
    reader.run_all()
    assert lite.column("SELECT total FROM revenue WHERE city = 'jakarta'") == [350_000]


def test_an_inserted_job_reaches_the_handler(pawl):
    shutil.copy(ROOT / "examples/python/handler.py", pawl.folder)
    pawl.write("pawl.yaml", yaml.safe_dump(first_settings("calls-and-jobs") | {"store": pawl.store}))
    pawl("migrate")
    pawl.execute(only("README.md#calls-and-jobs", "sql"))
    assert pawl.json("run", "--drain", "--wait=0s")[0]["jobs"]["receipt"] == {"done": 1, "retried": 0, "incidents": 0}


@follows("README.md#operating-it")
def test_an_operator_finds_a_dead_letter_and_makes_a_backup(lite, reader):
    reader.configure(yaml.safe_dump(first_settings("a-pipeline")))
    lite.write("orders/1.jsonl", lines([order("o-1", 1), order("o-2", None)]))
    lite("run", "--drain", code=3)
    assert "pawl dlq replay" in reader.run_all()
    with closing(sqlite3.connect(lite.folder / "monday.db")) as backup:
        assert backup.execute("SELECT * FROM revenue").fetchall() == [("Oslo", 100)]
