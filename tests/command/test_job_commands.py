"""job and incident, and what run and status say of jobs."""

import json
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from operated import add, called, calls, configure_jobs, drain_jobs, enqueue, job_status, listed
from project import eventually

NASTY = "'; DROP TABLE pawl_work; --{0}%\\\"$1\x1b[2J\u00e9"


def test_an_added_job_is_shown_as_given_and_runs_once(pawl):
    configure_jobs(pawl, priority=7)
    keys = ["--exclusive-key", "e", "--unique-key", "u", "--business-key", "b"]
    job = add(pawl, *keys, "--header", "trace=a=b", "--at", "2020-03-04T09:30:00+01:00", n=1)
    assert pawl.json("job", "add", "mail", "--unique-key", "u") == [{"id": None, "added": False}]
    assert pawl.json("job", "show", str(job)) == [
        {"id": job, "type": "mail", "state": "ready", "priority": 7, "run_at": "2020-03-04T08:30:00.000000Z"}
        | {"exclusive_key": "e", "unique_key": "u", "business_key": "b", "attempts": 0, "reason": None}
        | {"cause": None, "history": [], "headers": {"trace": "a=b"}, "payload": '{"n": 1}'}
    ]
    assert drain_jobs(pawl) == {
        "mail": {"done": 1, "retried": 0, "incidents": 0},
        "bill": {"done": 0, "retried": 0, "incidents": 0},
    }
    assert [(call["key"], call["headers"]["trace"], call["payload"]) for call in calls(pawl)] == [
        ("e", "a=b", {"n": 1})
    ]
    assert listed(pawl) == []
    assert pawl.json("job", "add", "mail", "-", "--unique-key", "u", stdin=b'{"n": 2}\n')[0]["id"] > job


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["job", "add", "mial"], 'did you mean "mail"'),
        (["job", "add", "mail", "{n:1}"], "not valid JSON"),
        (["job", "add", "mail", "--at", "soon"], "--at must be"),
        (["job", "add", "mail", "--in", "forever"], "years 1 to 9999"),
        (["job", "add", "mail", "--priority", str(2**63)], "64 bits"),
        (["job", "add", "mail", "--unique-key", "k" * 1001], "at most 1000 bytes"),
        (["job", "add", "mail", "--header", "x"], "NAME=VALUE"),
        (["job", "list", "--type", "mial"], 'did you mean "mail"'),
        (["job", "show", "99"], "there is no job 99"),
        (["job", "run", "99"], "there is no job 99"),
        (["job", "suspend"], "say which jobs"),
        (["job", "cancel", "--key", ""], "cannot be empty"),
        (["job", "cancel", "--all"], "delete 1 job for good; add --yes"),
        (["job", "set", "1"], "say what to change"),
        (["incident", "retry"], "say which incidents"),
        (["incident", "retry", "1"], "there is no incident 1"),
        (["incident", "retry", "--all", "--pause", "1s"], "--staged"),
        (["incident", "retry", "--all", "--staged", "--min-success", "101"], "0 to 100"),
        (["run", "--only", "mial"], 'did you mean "mail"'),
    ],
    ids=lambda value: " ".join(value)[:40] if isinstance(value, list) else "",
)
def test_a_wrong_command_says_why_and_changes_nothing(lite, arguments, message):
    configure_jobs(lite)
    add(lite)
    before = lite.json("job", "list"), lite.json("audit")
    assert message in lite(*arguments, code=2).err
    assert (lite.json("job", "list"), lite.json("audit")) == before


def test_filters_pick_the_jobs_that_they_name(pawl):
    configure_jobs(pawl, retry="R2/PT1H")
    incident = add(pawl, "--business-key", "b", say="reject", why="no such user")
    retrying = add(pawl, say="retry")
    drain_jobs(pawl, code=3)
    overdue = add(pawl, "--at", "2020-01-01 00:00", "--exclusive-key", "k")
    later = add(pawl, "--in", "1h", "--unique-key", "k", kind="bill")
    due = add(pawl, "--exclusive-key", "k")
    assert listed(pawl, what="state") == ["incident", "retrying", "ready", "scheduled", "blocked"]
    for filters, ids in {
        "--failed": [incident, retrying],
        "--no-attempts-left": [incident],
        "--due": [overdue, due],
        "--due-for 1d": [overdue],
        "--type bill": [later],
        "--key k": [overdue, later, due],
        "--key b": [incident],
        "--key k --type mail --limit 1": [overdue],
        "--unique-key k": [later],
        "--state retrying": [retrying],
        "--reason such": [incident],
    }.items():
        assert listed(pawl, *filters.split()) == ids, filters
    assert overdue in listed(pawl, "--overdue")
    assert later not in listed(pawl, "--overdue")
    status = job_status(pawl)
    assert [status[name] for name in ("incidents", "retrying", "ready", "blocked", "scheduled")] == [1, 1, 1, 1, 0]


def test_an_incident_keeps_its_history_and_gets_its_attempts_again(pawl):
    configure_jobs(pawl)
    job = add(pawl, "--business-key", "case-17", n=1, say="retry")
    assert drain_jobs(pawl, code=3)["mail"] == {"done": 0, "retried": 1, "incidents": 1}
    (incident,) = pawl.json("incident", "list")
    assert [incident[name] for name in ("id", "type", "business_key", "attempts")] == [job, "mail", "case-17", 2]
    assert "broken" in incident["reason"]
    assert drain_jobs(pawl)["mail"]["incidents"] == 0

    assert pawl.json("incident", "retry", "--key", "case-17") == [{"queued": 1}]
    assert pawl.json("incident", "list") == []
    assert "`pawl incident list`" in pawl("run", "--drain", code=3).out
    assert [entry["attempt"] for entry in pawl.json("incident", "show", str(job))[0]["history"]] == [1, 2, 3, 4]

    pawl.write("mended", "")
    pawl("incident", "retry", "--all")
    assert drain_jobs(pawl)["mail"]["done"] == 1
    assert len({call["id"] for call in calls(pawl)}) == 1
    assert pawl.dead() == []


def test_a_suspended_job_waits_and_gives_up_the_turn_of_its_key(pawl):
    configure_jobs(pawl)
    first = add(pawl, "--exclusive-key", "k", n=1)
    add(pawl, "--exclusive-key", "k", n=2)
    assert pawl.json("job", "suspend", str(first)) == [{"suspended": 1}]
    drain_jobs(pawl)
    assert called(pawl) == [2]
    assert pawl.json("job", "resume", "--key", "k") == [{"resumed": 1}]
    drain_jobs(pawl)
    assert called(pawl) == [2, 1]


def test_a_suspended_type_holds_later_jobs_too(pawl):
    configure_jobs(pawl)
    alone = add(pawl, n=1)
    add(pawl, n=2)
    pawl("job", "suspend", str(alone))
    pawl("job", "suspend", "--type", "mail")
    add(pawl, n=3)
    enqueue(pawl, [{"n": 4}])
    add(pawl, kind="bill", n=5)
    drain_jobs(pawl)
    assert called(pawl) == [5]
    assert (job_status(pawl)["state"], job_status(pawl)["suspended"]) == ("suspended", 4)
    assert pawl.json("job", "resume", "--type", "mail") == [{"resumed": 3, "type": "mail"}]
    drain_jobs(pawl)
    assert called(pawl) == [5, 2, 3, 4]
    assert listed(pawl, "--state", "suspended") == [alone]


def test_a_running_job_is_not_disturbed_by_operators(pawl):
    configure_jobs(pawl, concurrency=2)
    job = add(pawl, n=1, until="go")
    process = pawl.start()
    eventually(lambda: called(pawl) == [1])
    assert pawl.json("job", "cancel", str(job)) == [{"cancelled": 0, "running": 1}]
    assert "is running" in pawl("job", "run", str(job), code=2).err
    pawl("job", "suspend", "--type", "mail")
    add(pawl, n=2)
    pawl("job", "resume", "--type", "mail")
    eventually(lambda: job_status(pawl)["done"] == 1)
    pawl.write("go", "")
    eventually(lambda: job_status(pawl)["done"] == 2)
    pawl.stop(process)
    assert called(pawl) == [1, 2]


def test_changes_beside_busy_nodes_neither_strand_nor_repeat_a_job(pawl):
    configure_jobs(pawl, concurrency=4, rate="300/s")
    pawl("migrate")
    rows = ", ".join(f"""('mail', '{{"n":{n}}}', nullif('k{n % 20}', 'k0'))""" for n in range(1500))
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload, exclusive_key) VALUES {rows}")
    processes = [pawl.start() for _ in range(2)]
    eventually(lambda: pawl.log().count("job:mail: running") == 2)
    for turn in range(8):
        for chosen in (["--type", "mail"], ["--all"], ["--key", f"k{turn}"]):
            pawl("job", "suspend", *chosen)
            pawl("job", "resume", *chosen)
            pawl("job", "set", *chosen, "--priority", str(turn % 3), "--at", "now")
    eventually(lambda: job_status(pawl)["done"] == 1500)
    for process in processes:
        pawl.stop(process)
    assert sorted(called(pawl)) == list(range(1500))


def test_a_change_waits_for_a_job_that_is_being_committed_and_holds_up_no_runner(pawl):
    if not pawl.postgres:
        pytest.skip("SQLite has one writer at a time")
    configure_jobs(pawl)
    held = add(pawl, "--in", "1h")
    add(pawl, "--in", "1h")
    with subprocess.Popen(["psql", "-XqAt", pawl.store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdin.write(f"BEGIN; SELECT id FROM pawl_work WHERE id = {held} FOR UPDATE;\n".encode())
        holder.stdin.flush()
        holder.stdout.readline()
        with ThreadPoolExecutor() as pool:
            change = pool.submit(pawl.json, "job", "set", "--state", "scheduled", "--priority", "5")
            eventually(lambda: listed(pawl, what="priority") == [0, 5])
            add(pawl, "--exclusive-key", "k", n=1)
            assert drain_jobs(pawl)["mail"]["done"] == 1
            holder.stdin.close()
            assert change.result() == [{"changed": 2}]
    assert listed(pawl, what="priority") == [5, 5]


def test_priority_and_due_time_can_be_changed(pawl):
    configure_jobs(pawl)
    jobs = [str(add(pawl, "--exclusive-key", "k", n=n)) for n in range(4)]
    waiting = str(add(pawl, "--in", "1d", "--exclusive-key", "k", n=4))
    pawl("job", "set", jobs[2], "--priority", "5")
    pawl("job", "set", jobs[0], "--in", "1d")
    pawl("job", "set", waiting, "--at", "now", "--priority", "-1")
    drain_jobs(pawl)
    assert called(pawl) == [2, 1, 3, 4]
    assert listed(pawl, what="state") == ["scheduled"]


def test_cancelling_by_unique_key_frees_both_keys(pawl):
    configure_jobs(pawl)
    pawl("migrate")
    pawl.execute(
        """INSERT INTO pawl_enqueue (type, payload, unique_key, exclusive_key)
           VALUES ('mail', '{"n":1}', 'u', 'k'), ('bill', '{"n":2}', 'u', 'k')"""
    )
    assert job_status(pawl)["incoming"] == 1
    for cancelled in (1, 0):
        assert pawl.json("job", "cancel", "--type", "mail", "--unique-key", "u")[0]["cancelled"] == cancelled
    add(pawl, "--unique-key", "u", "--exclusive-key", "k", n=3)
    drain_jobs(pawl)
    assert called(pawl) == [2, 3]


def test_a_change_reaches_more_jobs_than_one_transaction_takes(pawl):
    configure_jobs(pawl)
    pawl("migrate")
    pawl.execute(
        """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
           INSERT INTO pawl_enqueue (type) SELECT 'mail' FROM n"""
    )
    assert pawl.json("job", "set", "--all", "--priority", "3") == [{"changed": 12_000}]
    assert listed(pawl, what="priority") == [3] * 12_000
    assert pawl.json("job", "cancel", "--all", "--yes")[0]["cancelled"] == 12_000


def test_one_job_runs_by_hand_whatever_it_waits_for(pawl):
    configure_jobs(pawl, retry="R2/PT1H")
    other = add(pawl, "--exclusive-key", "k", n=0)
    job = str(add(pawl, "--in", "1d", "--exclusive-key", "k", n=1, say="retry"))
    pawl("job", "suspend", job)
    for outcome in ("retry", "incident", "incident"):
        (ran,) = pawl.json("job", "run", job, code=1)
        assert ran["outcome"] == outcome
        assert "broken" in ran["reason"]
    pawl.write("mended", "")
    assert pawl("job", "run", job).out == f"Job {job}: done\n"
    assert called(pawl) == [1] * 4
    assert listed(pawl, "--state", "ready") == listed(pawl) == [other]


@pytest.mark.parametrize(
    ("say", "outcome", "code"), [("snooze", "snoozed", 0), ("unavailable", "error", 1), ("fatal", "error", 1)]
)
def test_a_job_run_by_hand_spends_no_attempt_unless_it_is_at_fault(pawl, say, outcome, code):
    configure_jobs(pawl)
    job = str(add(pawl, n=1, say=say, also={"after": "1h"}))
    assert pawl.json("job", "run", job, code=code)[0]["outcome"] == outcome
    assert called(pawl) == [1]
    assert listed(pawl, what="attempts") == [0]
    assert listed(pawl, what="state") == ["scheduled" if say == "snooze" else "ready"]


def test_a_job_is_not_run_by_hand_beside_another_of_its_key(pawl):
    configure_jobs(pawl)
    add(pawl, "--exclusive-key", "k", n=1, until="go")
    second = str(add(pawl, "--exclusive-key", "k", kind="bill", n=2))
    pawl.start()
    eventually(lambda: called(pawl) == [1])
    assert "same exclusive key" in pawl("job", "run", second, code=1).out
    assert called(pawl) == [1]
    pawl.write("go", "")
    eventually(lambda: called(pawl) == [1, 2])


def test_finished_jobs_are_listed_while_they_are_kept_and_cannot_be_changed(pawl):
    configure_jobs(pawl, top={"keep": {"jobs": "1h"}})
    job = add(pawl, "--unique-key", "u", n=1)
    drain_jobs(pawl)
    assert pawl.json("job", "cancel", str(job))[0]["cancelled"] == 0
    assert pawl.json("job", "set", str(job), "--at", "now") == [{"changed": 0}]
    assert "is done" in pawl("job", "run", str(job), code=2).err
    again = add(pawl, "--unique-key", "u", n=2)
    assert (listed(pawl, "--state", "done"), listed(pawl, "--unique-key", "u")) == ([job], [again])


def test_every_change_is_audited_with_its_note(pawl):
    configure_jobs(pawl)
    changes = [
        (["job", "add", "mail", '{"say":"reject"}'], 0),
        (["job", "suspend", "1"], 0),
        (["job", "resume", "1"], 0),
        (["job", "suspend", "--type", "mail"], 0),
        (["job", "resume", "--type", "mail"], 0),
        (["job", "set", "1", "--priority", "2"], 0),
        (["job", "run", "1"], 1),
        (["incident", "retry", "1"], 0),
        (["job", "run", "1"], 1),
        (["incident", "retry", "1", "--staged"], 0),
        (["job", "cancel", "1"], 0),
    ]
    for step, (arguments, code) in enumerate(changes):
        pawl(*arguments, "--note", f"step {step}", code=code)
    assert [(entry["action"], entry["note"]) for entry in pawl.json("audit")] == [
        (" ".join(arguments[:2]), f"step {step}") for step, (arguments, _) in enumerate(changes)
    ]


def test_a_users_text_stays_text(pawl):
    configure_jobs(pawl)
    keys = ["--exclusive-key", NASTY, "--unique-key", NASTY, "--business-key", NASTY]
    job = add(pawl, *keys, "--header", f"h={NASTY}", "--note", NASTY, say="reject", why=NASTY)
    pawl("job", "add", NASTY, "--force")
    drain_jobs(pawl, code=3)
    assert listed(pawl, "--key", NASTY, "--reason", NASTY, what="business_key") == [NASTY]
    assert listed(pawl, "--type", NASTY, what="type") == [NASTY]
    assert listed(pawl, "--key", "%") == listed(pawl, "--key", b"\xff") == []
    for command in (
        ["job", "list"],
        ["job", "show", "--all"],
        ["incident", "list"],
        ["job", "suspend", "--type", NASTY],
        ["incident", "retry", "--key", NASTY, "--staged"],
        ["status"],
        ["audit"],
    ):
        assert "\x1b" not in pawl(*command).out
    assert "\x1b" not in pawl("job", "run", str(job), code=1).out


def test_a_megabyte_of_error_text_is_cut_between_characters(pawl):
    configure_jobs(pawl)
    pawl(
        "job", "add", "mail", "-", stdin=json.dumps({"say": "retry", "why": "€" * 350_000}, ensure_ascii=False).encode()
    )
    drain_jobs(pawl, code=3)
    (incident,) = pawl.json("incident", "show", "--all")
    for reason in [incident["reason"]] + [entry["reason"] for entry in incident["history"]]:
        assert reason.endswith("€€€…")
        assert len(reason) < 2000
    assert len(incident["history"]) == 2


def test_only_runs_the_job_types_that_it_names(pawl):
    configure_jobs(pawl, priority=9)
    enqueue(pawl, [{"n": 1}])
    pawl.execute("""INSERT INTO pawl_enqueue (type, payload) VALUES ('bill', '{"n":2}')""")
    assert drain_jobs(pawl, "--only", "bill") == {"bill": {"done": 1, "retried": 0, "incidents": 0}}
    assert called(pawl) == [2]
    assert listed(pawl, what="priority") == [9]


def test_a_job_type_that_fails_says_why_and_exits_1(pawl):
    configure_jobs(pawl, handler={"sql": "INSERT INTO missing SELECT id FROM batch"})
    add(pawl)
    add(pawl, kind="bill", n=1)
    jobs = drain_jobs(pawl, code=1)
    assert "missing" in jobs["mail"]["error"]
    assert jobs["bill"]["done"] == 1
    assert (job_status(pawl)["state"], job_status(pawl)["ready"]) == ("failed", 1)


def test_a_run_raises_its_limit_on_open_files(lite):
    configure_jobs(lite)
    add(lite, n=1)
    process = lite.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 900)))
    eventually(lambda: called(lite))
    limits = Path(f"/proc/{process.pid}/limits").read_text()
    assert limits.partition("Max open files")[2].split()[:2] == ["900", "900"]
