"""Writing JSON Lines, exactly once."""

import json
import random

import pytest
from project import counts, eventually, numbers


def written(pawl, pattern="out/*.jsonl"):
    return "".join(path.read_text() for path in sorted(pawl.folder.glob(pattern)))


@pytest.mark.parametrize("rotate", [0, 20_000])
def test_each_line_is_written_once_through_kills(pawl, rotate):
    choose, lines = random.Random(rotate), numbers(range(20_000))
    pawl.write("in.jsonl", lines)
    pawl.configure(sink={"file": "out/o.jsonl", "rotate": rotate}, batch={"size": 20})
    for _ in range(6):
        mark, node = len(written(pawl)) + choose.randint(1, 20_000), pawl.start()
        eventually(lambda mark=mark: len(written(pawl)) >= min(mark, len(lines)))
        node.kill()
        node.wait()
    pawl.drain()
    assert written(pawl) == lines
    sizes = [path.stat().st_size for path in sorted(pawl.folder.glob("out/*.jsonl"))]
    assert all(rotate - 12 < size <= rotate for size in sizes[:-1])
    assert len(sizes) == (12 if rotate else 1)


def test_what_did_not_commit_is_cut_off_and_a_shorter_file_is_refused(pawl):
    pawl.write("o.jsonl", "mine\n")
    pawl.write("in.jsonl", numbers([1, 2]))
    pawl.configure(sink={"file": "o.jsonl"})
    pawl.drain()
    pawl.append("o.jsonl", '{"n":3}\n{"n')
    assert "first move that away" in pawl("pipeline", "reset", "p", "--yes", code=2).err
    pawl("check")
    assert written(pawl, "o.jsonl").endswith('{"n')
    assert pawl.drain() == counts()
    assert written(pawl, "o.jsonl") == "mine\n" + numbers([1, 2])
    pawl.write("o.jsonl", "mine\n")
    assert "shorter than what was committed to it: 5 of 21 bytes" in pawl.failure()


def test_finished_files_may_be_taken_away_and_earlier_ones_are_kept(lite):
    lite.write("out/o.000004.jsonl", "mine\n")
    lite.write("in.jsonl", numbers(range(5)) + json.dumps({"n": 5, "long": "x" * 50}) + "\n")
    lite.configure(sink={"file": "out/o.jsonl", "rotate": 16})
    lite.drain()
    files = sorted(lite.folder.glob("out/*.jsonl"))
    assert [(path.name[7], len(path.read_text().splitlines())) for path in files] == [
        ("4", 1),
        ("5", 2),
        ("6", 2),
        ("7", 1),
        ("8", 1),
    ]
    lite.write("out/o.000009.jsonl", "torn")  # As a crash leaves it just after a rotation.
    for path in files:
        path.unlink()
    lite.append("in.jsonl", numbers([6]))
    lite.drain()
    assert written(lite) == numbers([6])


def test_a_second_process_waits_for_the_file(lite):
    lite.write("in.jsonl", numbers([1]))
    lite.configure(sink={"file": "out/o.jsonl"})
    first = lite.start()
    lite.await_done(1)
    lite.start()
    eventually(lambda: "another process is writing" in lite.log())
    first.kill()
    lite.append("in.jsonl", numbers([2]))
    lite.await_done(2)
    assert written(lite) == numbers([1, 2])


def test_rows_indented_values_and_transforms_become_lines_on_standard_output(lite):
    lite.write("a.csv", 'n;note\n1;"x\ny"\n1;"x\ny"\n')
    lite.write("b.json", '[{\n  "n": 2\n}]')
    lite.configure("[ab].*", sink={"file": "-"}, dedupe="n")
    assert [json.loads(line) for line in lite("run", "--drain").out.splitlines()] == [
        {"n": 1, "note": "x\ny"},
        {"n": 2},
    ]
    lite("pipeline", "reset", "p", "--yes")
    lite.configure(
        "b.json", sink={"file": "-"}, transform="SELECT _seq, value AS payload FROM batch, json_each('[1,\"a b\"]')"
    )
    assert lite("run", "--drain").out == '1\n"a b"\n'


def test_a_sink_may_not_feed_its_own_source(lite):
    lite.configure("data/*.jsonl", sink={"file": "./data/out.jsonl"})
    assert "its own input" in lite("check", code=2).err
