"""Which bytes of which file have been read."""

import gzip
import os
import shutil
import signal
import subprocess

import pytest
from project import Project, counts, eventually, freeze, numbers


def test_files_with_one_long_header_a_tiny_file_and_an_empty_one_are_each_read_once(pawl):
    header = "n," + "x" * 20_000 + "\n"
    for name, content in {"a": header + "1,\n", "b": header + "1,\n", "c": "n\n2\n", "d": "", "e": header}.items():
        pawl.write(f"in/{name}.csv", content)
    pawl.configure("in/*.csv")
    assert pawl.drain() == counts(done=3)
    pawl.write("in/f.csv", header + "1,\n3,\n")
    pawl.append("in/d.csv", "n\n4\n")
    assert pawl.drain() == counts(done=3)
    assert pawl.drain() == counts()
    assert pawl.column() == [1, 1, 1, 2, 3, 4]


def test_files_are_read_in_the_order_of_their_names_and_the_store_is_never_one(lite):
    for n in (10, 2, 1):
        lite.write(f"deep/er/part-{n}.jsonl", numbers([n]))
    lite.store = "deep/pawl.db"
    lite.configure("deep/**")
    lite.drain()
    assert lite.column("SELECT n FROM t ORDER BY rowid") == [1, 2, 10]


def test_a_file_that_was_renamed_appended_to_or_compressed_continues(pawl):
    pawl.configure("in/*")
    pawl.write("in/a.log", numbers([1, 2]))
    pawl.drain()
    (pawl.folder / "in/a.log").rename(pawl.folder / "in/b.log")
    pawl.append("in/b.log", numbers([3]))
    pawl.write("in/a.log", numbers([1, 2, 4]))
    assert pawl.drain() == counts(done=4)
    subprocess.run(["gzip", pawl.folder / "in/b.log"], check=True)
    assert pawl.drain() == counts()
    assert pawl.column() == [1, 1, 2, 2, 3, 4]


def test_a_new_file_that_begins_like_a_deleted_one_is_new(lite):
    lite.configure("*.jsonl")
    lite.write("monday.jsonl", numbers([1]))
    os.utime(lite.folder / "monday.jsonl", (0, 0))
    lite.drain()
    (lite.folder / "monday.jsonl").unlink()
    lite.write("tuesday.jsonl", numbers([1, 2]))
    assert lite.drain() == counts(done=2)


def test_a_folder_copied_with_its_store_continues(lite, tmp_path_factory):
    lite.configure("*.jsonl")
    lite.write("a.jsonl", numbers([1]))
    lite.write("b.jsonl", numbers([1]))
    lite.drain()
    copy = Project(tmp_path_factory.mktemp("copy"), lite.store)
    shutil.copytree(lite.folder, copy.folder, dirs_exist_ok=True, copy_function=shutil.copy)
    (copy.folder / "b.jsonl").rename(copy.folder / "c.jsonl")
    copy.append("a.jsonl", numbers([2]))
    assert copy.drain() == counts(done=1)


def test_a_log_that_was_copied_and_truncated_loses_and_repeats_nothing(lite):
    lite.configure("app.log*")
    lite.write("app.log", numbers([1, 2]))
    lite.drain()
    lite.append("app.log", numbers([3]))
    shutil.copy(lite.folder / "app.log", lite.folder / "app.log.1")
    lite.write("app.log", numbers([4]))
    lite.drain()
    assert lite.column("SELECT n FROM t ORDER BY rowid") == [1, 2, 3, 4]


def test_a_log_that_was_truncated_and_has_outgrown_its_old_length_is_noticed(pawl):
    pawl.configure()
    pawl.write("in.jsonl", numbers([1, 2]))
    pawl.drain()
    pawl.write("in.jsonl", numbers([1, 3, 4]))
    error = pawl.failure()
    assert "`rewritten: reread`" in error
    assert "`rewritten: replace`" in error
    assert pawl.column() == [1, 2]
    pawl.configure(rewritten="reread")
    assert pawl.drain() == counts(done=3)
    assert pawl.drain() == counts()


def test_one_changed_byte_is_noticed_even_with_size_and_time_kept(lite):
    lite.configure()
    lite.write("in.jsonl", numbers(range(100_000)))
    lite.drain()
    lite.drain()
    before = (lite.folder / "in.jsonl").stat()
    lite.write("in.jsonl", numbers(range(100_000)).replace(":50000}", ":50001}"))
    os.utime(lite.folder / "in.jsonl", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has changed" in lite.failure()


@pytest.mark.parametrize("from_the_start", [True, False])
def test_replace_swaps_just_that_files_rows(pawl, from_the_start):
    options = {"file": "*.jsonl", "batch": {"size": 2}, "dedupe": "n", "where": "n <> 0"}
    pawl.configure(rewritten="replace" if from_the_start else "stop", **options)
    pawl.write("a.jsonl", numbers([1, 2, '"three"']))
    pawl.write("b.jsonl", numbers([10, 20]))
    pawl.drain(code=3)
    pawl.configure(rewritten="replace", **options)
    pawl.write("a.jsonl", numbers([1, 0, 3, 4, 5]))
    pawl.drain()
    assert (pawl.column(), pawl.dead()) == ([1, 3, 4, 5, 10, 20], [])
    pawl.write("b.jsonl", "")
    pawl.drain()
    assert pawl.column() == [1, 3, 4, 5]
    pawl.write("b.jsonl", numbers([30]))
    assert pawl.drain() == counts(done=1)
    assert pawl.drain() == counts()


def test_replace_is_one_transaction(pawl):
    pawl.configure(rewritten="replace", batch={"size": 2}, on_failure="stop")
    pawl.write("in.jsonl", numbers([1, 2]))
    pawl.drain()
    pawl.write("in.jsonl", numbers([3, 4, 5, 6, '"seven"']))
    assert "in.jsonl:5" in pawl.failure()
    assert pawl.column() == [1, 2]


def test_a_half_written_quoted_cell_is_waited_for_across_a_restart(pawl):
    pawl.configure("in.csv", fields={"n": "int", "s": "text"})
    pawl.write("in.csv", 'n,s\n1,a\n2,"first\n3,second')
    summary = pawl.drain(code=3)
    assert (summary["done"], summary["dead"]) == (1, 0)
    assert summary["unfinished"][0].startswith("in.csv:3: a quote is opened")
    pawl.append("in.csv", '"\n4,d\n')
    assert pawl.drain() == counts(done=2)
    assert pawl.rows("SELECT * FROM t") == [(1, "a"), (2, "first\n3,second"), (4, "d")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", b'{"n":1}\n{"n":22}\n'),
        ("in.json", b'[{"n":1},{"n":22}]'),
        ("in.gz", gzip.compress(b'{"n":1}\n{"n":22}\n', mtime=0)),
    ],
)
def test_a_file_cut_at_any_byte_is_finished_later(lite, name, content):
    lite.configure(name)
    for size in range(len(content)):
        lite.write(name, content[:size])
        assert lite.start("--drain").wait() in (0, 3), lite.log()
    lite.write(name, content)
    lite.drain()
    assert (lite.column(), lite.dead()) == ([1, 22], [])


def test_a_row_that_was_taken_without_its_line_end_may_not_grow(lite):
    lite.configure("in.csv")
    lite.write("in.csv", "n\n1")
    lite.drain()
    lite.append("in.csv", "\n2")
    assert lite.drain() == counts(done=1)
    lite.append("in.csv", "5\n")
    assert "has changed" in lite.failure()


def test_following_takes_new_files_and_waits_for_line_ends(pawl):
    pawl.configure("in/*.csv")
    process = pawl.start()
    pawl.write("in/a.csv", "n\n1\n2")
    pawl.await_done(1)
    pawl.write("in/b.csv", "n\n3\n")
    pawl.await_done(2)
    pawl.append("in/a.csv", "5\n")
    pawl.await_done(3)
    pawl.stop(process)
    assert pawl.column() == [1, 3, 25]


def test_a_large_followed_log_is_read_on_and_its_truncation_is_noticed(lite):
    padded = '{"n":1,"pad":"' + "x" * 1000 + '"}\n'
    lite.configure()
    lite.write("in.jsonl", padded * 10_000)
    process = lite.start()
    lite.await_done(10_000)
    lite.append("in.jsonl", padded)
    lite.await_done(10_001)
    freeze(process)
    lite.write("in.jsonl", padded.replace("1", "2") * 11_000)
    process.send_signal(signal.SIGCONT)
    assert process.wait(timeout=60) == 1
    assert lite.rows("SELECT n, count(*) FROM t GROUP BY n") == [(1, 10_001)]


def test_a_file_is_not_read_until_its_marker_exists(lite):
    lite.configure(source={"file": "in/*", "done_marker": ".done"})
    lite.write("in/a.jsonl", numbers([1]))
    assert "waits for in/a.jsonl.done" in lite.drain(code=3)["unfinished"][0]
    lite.write("in/a.jsonl.done", "ok")
    assert lite.drain() == counts(done=1)


def test_a_file_is_not_read_until_it_has_settled(lite):
    lite.write("in.jsonl", numbers([1]))
    lite.configure(source={"file": "in.jsonl", "settle": "1h"})
    assert "changed within the last 1h" in lite.drain(code=3)["unfinished"][0]
    lite.configure(source={"file": "in.jsonl", "settle": "300ms"})
    lite.append("in.jsonl", numbers([2]))
    assert lite.drain() == counts(done=2)


def test_standard_input_is_applied_as_it_comes_and_survives_a_pause(pawl):
    pawl.configure("-")
    process = pawl.start(stdin=subprocess.PIPE, bufsize=0)
    process.stdin.write(numbers([1, 2]).encode())
    pawl.await_done(2)
    pawl("pipeline", "pause", "p")
    process.stdin.write(numbers([3]).encode())
    eventually(lambda: "p: paused" in pawl.log())
    pawl("pipeline", "resume", "p")
    process.stdin.write(b'{"n":4}')
    process.stdin.close()
    process.stdin = None
    assert process.wait(timeout=60) == 0
    assert pawl.drain(stdin=b'{"n":5}') == counts(done=1)
    assert pawl.column() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("how", ["compress", "truncate"])
def test_a_followed_file_is_not_read_again_from_the_copy_that_a_rotation_makes_first(lite, how):
    lite.configure("in/*")
    lite.write("in/app.log", numbers([1, 2]))
    process = lite.start()
    lite.await_done(2)
    lite.write("in/app.log.1", gzip.compress(numbers([1, 2]).encode()))
    lite.write("in/other", numbers([3]))
    lite.await_done(3)  # So it has seen the copy too.
    (lite.folder / "in/app.log").unlink() if how == "compress" else lite.write("in/app.log", "")
    lite.append("in/other", numbers([4]))
    lite.await_done(4)
    lite.stop(process)
    lite.drain()
    assert lite.column() == [1, 2, 3, 4]


def test_quick_rotations_by_renaming_lose_and_repeat_nothing(lite):
    lite.configure("app.log*")
    process = lite.start()
    for rotation in range(50):
        lite.write("app.log", numbers(range(100 * rotation, 100 * (rotation + 1))))
        if rotation % 10 == 0:
            lite.await_done(1 + 100 * rotation)
        for age in reversed(range(rotation + 1)):
            (lite.folder / (f"app.log.{age}" if age else "app.log")).rename(lite.folder / f"app.log.{age + 1}")
    lite.await_done(5000)
    lite.stop(process)
    lite.drain()
    assert lite.column() == list(range(5000))


@pytest.mark.parametrize("name", ["app.log-0101.gz", "app-0101.log.gz"])
def test_a_log_that_grew_and_was_compressed_under_a_dated_name_continues(lite, name):
    lite.configure("app*")
    lite.write("app.log", numbers([1]))
    lite.drain()
    lite.write(name, gzip.compress(numbers([1, 2]).encode()))
    (lite.folder / "app.log").unlink()
    assert lite.drain() == counts(done=1)


def test_a_file_in_a_new_input_folder_is_new_however_it_begins(lite):
    lite.configure("in")
    lite.write("in/monday.jsonl", numbers([1]))
    lite.drain()
    (lite.folder / "in").rename(lite.folder / "done")
    lite.write("in/tuesday.jsonl", numbers([1, 2]))
    assert lite.drain() == counts(done=2)


def test_replace_keeps_the_old_rows_if_the_new_file_is_incomplete(lite):
    lite.configure(rewritten="replace")
    lite.write("in.jsonl", numbers([1, 2]))
    lite.drain()
    lite.write("in.jsonl", numbers([3, 4])[:-3])
    assert "its old rows were kept" in lite.failure()
    assert lite.column() == [1, 2]


def test_a_followed_cell_whose_lines_look_like_rows_is_waited_for(lite):
    lite.configure("in.csv", fields={"n": "int", "s": "text"})
    lite.write("in.csv", 'n,s\n1,"prices:\n10,tea\n20,milk\n30,jam\n')
    process = lite.start()
    eventually(lambda: "waiting for more: in.csv:2: a quote" in lite.log())
    lite.append("in.csv", 'end"\n2,b\n')
    lite.await_done(2)
    lite.stop(process)
    assert (lite.column(), lite.dead()) == ([1, 2], [])


def test_a_named_pipe_is_refused_with_the_way_to_read_it(lite):
    os.mkfifo(lite.folder / "in.jsonl")
    lite.configure()
    assert 'file: "-"' in lite.failure()
