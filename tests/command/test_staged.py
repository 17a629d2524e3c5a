"""incident retry --staged and dlq replay --staged."""

from operated import called, configure_handler_pipeline, configure_jobs, drain_jobs, enqueue, job_status
from project import eventually, numbers

RETRY = ["incident", "retry", "--all", "--staged", "--pause", "0"]
REPLAY = ["dlq", "replay", "--all", "--staged", "--pause", "0"]


def make_incidents(pawl, count, hopeless=()):
    configure_jobs(pawl, concurrency=2)
    enqueue(pawl, [{"n": n, "say": "reject", "always": n in hopeless} for n in range(count)])
    assert drain_jobs(pawl, code=3)["mail"]["incidents"] == count
    (pawl.folder / "calls").unlink()


def start(pawl):
    process = pawl.start()
    eventually(lambda: job_status(pawl)["state"] == "running")
    return process


def standing(retry):
    return retry["state"], retry["stage"], retry["retried"], retry["held_back"]


def staged(pawl):
    return [standing(retry) for retry in pawl.json("status")[0]["staged"]]


def test_1000_incidents_whose_cause_is_not_mended_stop_after_100_and_go_on_once_it_is(pawl):
    make_incidents(pawl, 1000)
    process = start(pawl)
    (retry,) = pawl.json(*RETRY, code=1)
    assert standing(retry) == ("halted", 1, 100, 900)
    assert "99% must succeed" in retry["reason"]
    eventually(lambda: job_status(pawl)["incidents"] == 1000)
    pawl.stop(process)
    drain_jobs(pawl)
    assert len(called(pawl)) == len(set(called(pawl))) == 100
    assert staged(pawl) == [("halted", 1, 100, 900)]

    pawl.write("mended", "")
    process = start(pawl)
    assert "Finished" in pawl(*RETRY).out
    pawl.stop(process)
    assert sorted(called(pawl)[100:]) == list(range(1000))
    begun = [entry["detail"].partition("stage ")[2] for entry in pawl.json("audit") if ", of " in entry["detail"]]
    assert [stage.partition(";")[0] for stage in begun] == ["1, of 100", "2, of 100", "3, of 500", "4, of 400"]
    assert pawl.json("job", "list") == staged(pawl) == []


def test_one_failure_in_100_passes_and_the_next_drain_carries_the_retry_out(pawl):
    make_incidents(pawl, 150, hopeless=[5])
    pawl.write("mended", "")
    assert "The next `pawl run`" in pawl(*RETRY).out
    assert staged(pawl) == [("running", 1, 100, 50)]
    assert drain_jobs(pawl, code=3)["mail"] == {"done": 149, "retried": 0, "incidents": 1}
    assert staged(pawl) == []


def test_two_failures_in_100_halt(pawl):
    make_incidents(pawl, 150, hopeless=[5, 6])
    pawl.write("mended", "")
    pawl(*RETRY)
    assert drain_jobs(pawl, code=3)["mail"] == {"done": 98, "retried": 0, "incidents": 2}
    assert staged(pawl) == [("halted", 1, 100, 50)]


def test_the_pause_holds_the_next_stage_back_across_restarts(pawl):
    make_incidents(pawl, 20)
    pawl.write("mended", "")
    sizes = ["--stage-size", "2", "--growth", "3"]
    pawl(*RETRY[:-1], "1h", *sizes)
    assert [drain_jobs(pawl)["mail"]["done"] for _ in range(2)] == [2, 0]
    assert staged(pawl) == [("running", 1, 2, 18)]
    pawl(*RETRY, *sizes)
    assert drain_jobs(pawl)["mail"]["done"] == 18
    assert "began stage 2, of 6" in pawl("audit").out


def test_a_retry_outlives_the_process_that_was_carrying_it_out(pawl):
    configure_jobs(pawl, lease="1s", retry={"attempts": 100})
    pawl.write("go", "")
    enqueue(pawl, [{"n": n, "say": "reject"} | ({"until": "go"} if n == 7 else {}) for n in range(30)])
    drain_jobs(pawl, code=3)
    (pawl.folder / "go").unlink()
    pawl.write("mended", "")
    process = start(pawl)
    pawl(*RETRY, "--stage-size", "2", "--min-success", "0", "--detach")
    eventually(lambda: called(pawl).count(7) >= 2)
    process.kill()
    process.wait()
    pawl.write("go", "")
    drain_jobs(pawl)
    assert pawl.json("job", "list") == staged(pawl) == []


def test_a_stage_that_cannot_run_halts_the_retry(pawl):
    make_incidents(pawl, 10)
    pawl("job", "suspend", "--type", "mail")
    pawl(*RETRY, "--stage-size", "2")
    drain_jobs(pawl)
    (retry,) = pawl.json("status")[0]["staged"]
    assert standing(retry) == ("halted", 1, 2, 8)
    assert retry["reason"] == "2 of the 2 in stage 1 cannot run: they are suspended"
    pawl.write("mended", "")
    pawl("job", "resume", "--type", "mail")
    pawl(*RETRY)
    assert drain_jobs(pawl)["mail"]["done"] == 10


def test_there_may_be_nothing_to_retry(pawl):
    configure_jobs(pawl)
    assert "nothing to retry" in pawl(*RETRY).out
    assert "nothing to retry" in pawl(*REPLAY).out


def test_dead_letters_of_a_table_are_replayed_in_stages(pawl):
    pawl.configure(
        sink={"table": "t", "setup": "CREATE TABLE IF NOT EXISTS t (n BIGINT CHECK (n < 0))"}, max_rejected=1
    )
    pawl.write("in.jsonl", numbers(range(300)))
    pawl.drain(code=3)
    process = pawl.start()
    eventually(lambda: pawl.status()["state"] == "running")
    assert "Halted" in pawl(*REPLAY, code=1).out
    eventually(lambda: not any(letter["queued"] for letter in pawl.dead()))
    pawl.stop(process)
    assert [letter["attempts"] for letter in pawl.dead()] == [2] * 100 + [1] * 200

    pawl.execute("DROP TABLE t; CREATE TABLE t (n BIGINT)")
    pawl(*REPLAY)
    assert pawl.drain()["done"] == 300
    assert pawl.column() == list(range(300))


def test_dead_letters_of_a_handler_are_replayed_in_stages(pawl):
    configure_handler_pipeline(pawl, [{"n": n, "say": "reject"} for n in range(30)])
    pawl.drain(code=3)
    pawl(*REPLAY, "--stage-size", "4")
    assert pawl.drain(code=3)["dead"] == 4
    assert staged(pawl) == [("halted", 1, 4, 26)]
    pawl.write("mended", "")
    pawl(*REPLAY, "--stage-size", "4")
    assert pawl.drain()["done"] == 30
