"""What differs between two versions."""

import random
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager

import pytest
from project import PAWL, eventually, numbers


def diff_of(stored, old, new, *options, view=None):
    """Each side is the columns of a table, and its rows."""
    sinks = {}
    for name, (columns, rows) in {"v1": old, "v2": new}.items():
        setup = f"CREATE TABLE IF NOT EXISTS {name} ({columns}); DELETE FROM {name};"
        setup += f"INSERT INTO {name} VALUES {rows}" if rows else ""
        sinks[name] = {"sink": {"owns": [name], "setup": setup, "sql": "SELECT n FROM batch"}}
    stored.configure(view=view, **sinks)
    stored.run()
    return stored.diff(*options)


def tally(diff):
    return [diff[name] for name in ("only_old", "only_new", "changed", "same")]


def test_counts_sums_samples_and_columns(stored):
    diff = diff_of(
        stored,
        ('k TEXT PRIMARY KEY, n INT, "a ""b" TEXT, gone INT',
         "('a', 1, 'x', 0), ('b', NULL, NULL, 0), ('c', 3, 'x', 0), ('d', 4, 'x', 0)"),
        ('k TEXT PRIMARY KEY, "a ""b" TEXT, n BIGINT, fresh INT',
         "('b', NULL, NULL, 1), ('c', 'X', 3, 1), ('d', 'x', NULL, 1), ('e', '', 9, 1)"),
    )  # fmt: skip
    assert (tally(diff), diff["sums"], diff["key"]) == ([1, 1, 2, 1], {"n": 4}, ["k"])
    assert (diff["columns_added"], diff["columns_removed"]) == (["fresh"], ["gone"])
    assert diff["columns_retyped"] == (["n"] if stored.pawl.postgres else [])
    assert diff["samples"] == [
        {"key": {"k": "a"}, "old": {"n": 1, 'a "b': "x"}, "new": None},
        {"key": {"k": "c"}, "old": {"n": 3, 'a "b': "x"}, "new": {"n": 3, 'a "b': "X"}},
        {"key": {"k": "d"}, "old": {"n": 4, 'a "b': "x"}, "new": {"n": None, 'a "b': "x"}},
        {"key": {"k": "e"}, "old": None, "new": {"n": 9, 'a "b': ""}},
    ]
    assert len(stored.diff("--samples", "1")["samples"]) == 1
    assert stored.diff("v1", "--old", "v2")["sums"] == {"n": -4}
    assert "the new one adds fresh; removes gone" in stored.pawl("view", "diff", "total").out


def test_sums_are_exact_past_64_bits_and_any_type_compares(stored):
    columns, most = "n BIGINT, x DOUBLE PRECISION, j JSON, b BOOLEAN", 2**63 - 1
    old = f"({most}, 0.1, '[1]', true), ({most}, 0.2, '[1]', true), (-5, 0, NULL, false)"
    diff = diff_of(stored, (columns, old), (columns, f"({-most}, 0.25, '[1]', true), (-5, 0, NULL, false)"))
    assert (tally(diff), diff["sums"]) == ([2, 1, 0, 1], {"n": -3 * most, "x": -0.05})
    assert diff["samples"][0]["key"]["b"] == 1


def test_an_empty_version_and_a_key_that_is_no_column(stored):
    assert tally(diff_of(stored, ("n INT", ""), ("n INT", ""))) == [0, 0, 0, 0]
    assert diff_of(stored, ("n INT", "(2)"), ("n INT", ""))["sums"] == {"n": -2}
    stored.pawl.write("pawl.yaml", (stored.pawl.folder / "pawl.yaml").read_text() + "    key: [m]\n")
    assert "not a column of both tables" in stored.pawl("view", "diff", "total", code=2).err


def test_repeated_keys_and_nulls_count_as_in_a_model(stored):
    choose = random.Random(5).choice
    for _ in range(5):
        old, new = (Counter((choose(["NULL", 1, 2, 3]), choose(["NULL", 1, 2])) for _ in range(9)) for _ in range(2))
        sides = [("k INT, n INT", ", ".join(f"({k}, {n})" for k, n in rows.elements())) for rows in (old, new)]
        lost, won = (Counter(k for k, _ in rows.elements()) for rows in (old - new, new - old))
        expected = [(lost - won).total(), (won - lost).total(), (lost & won).total(), (old & new).total()]
        assert tally(diff_of(stored, *sides, view={"key": ["k"]})) == expected


def test_versions_that_stand_apart_are_not_compared(stored):
    stored.configure("v1", "v2")
    stored.run()
    stored.send(3)
    stored.run("v2")
    assert '"v1" is behind "v2" by 3 records' in stored.pawl("view", "diff", "total", code=1).err


def test_a_large_diff_takes_little_memory(stored):
    rows = "WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 200000)"
    diff_of(stored, *[("k INT, note TEXT", "")] * 2)
    for name in ("v1", "v2"):
        stored.pawl.execute(f"{rows} INSERT INTO {name} SELECT n, '{name}{'x' * 300}' || n FROM s")
    command = ["time", "--format=%M", PAWL, "view", "diff", "total", "--json", "--samples=0"]
    result = subprocess.run(command, cwd=stored.pawl.folder, capture_output=True, text=True, check=True)
    assert '"only_old":200000' in result.stdout
    assert int(result.stderr) < 90_000  # The rows alone take 125 MB.


@contextmanager
def traffic(versions):
    done = threading.Event()

    def flow(write):
        while not done.wait(0.002):
            write(range(versions.sent + 1, versions.sent + 6))
            versions.sent += 5

    def send():
        if versions.files:
            return flow(lambda values: [versions.pawl.append(f"in/{n % 3}.jsonl", numbers([n])) for n in values])
        command = [PAWL, "topic", "produce", versions.topics.orders, "--key", "/n"]
        with subprocess.Popen(command, cwd=versions.pawl.folder, stdin=subprocess.PIPE, bufsize=0) as producer:
            return flow(lambda values: producer.stdin.write(numbers(values).encode()))

    sending = threading.Thread(target=send)
    sending.start()
    try:
        yield
    finally:
        done.set()
        sending.join()


@pytest.mark.parametrize("rate", [None, "50000/s"])
def test_under_traffic_a_diff_is_at_one_position_and_a_switch_goes_through(versions, rate):
    versions.configure("v1", v2={"rate": rate} if rate else {})
    versions.send(1)
    node = versions.pawl.start()
    eventually(lambda: versions.pawl.column("SELECT sum(done) FROM pawl_pipelines") == [2])
    positions = []
    with traffic(versions):
        while len(set(positions)) < 4:
            diff = versions.diff("v2", "--old", "v1", "--wait", "60s")
            assert diff["new_sums"]["n"] == 2 * diff["old_sums"]["n"]
            positions.append(diff["position"])
            versions.switch(f"v{1 + len(positions) % 2}", "--wait", "60s")
    eventually(lambda: versions.pawl.column("SELECT sum(done) FROM pawl_pipelines") == [2 * versions.sent])
    versions.pawl.stop(node)
    versions.assert_each_effect_once()
