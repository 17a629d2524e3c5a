"""Processes on the job executor: async tasks, delegates, retries, incidents, priorities, timers and suspension."""

from engine_rest import WORK, configure_processes, minutes_until, serve
from models import (
    ASYNC,
    boundary,
    catch,
    cycle,
    delegate,
    end,
    error,
    external,
    failing,
    line,
    mapping,
    message,
    node,
    parallel,
    process,
    start,
    task,
    timer,
    user,
)
from operated import called, calls
from project import eventually


def console(pawl, *models, **top):
    configure_processes(pawl, *models, **top)
    pawl("run", "--drain")
    return serve(pawl, command="console")


def test_an_async_task_makes_a_job_before_its_handler_runs_and_running_it_advances_the_process(pawl):
    rest = console(pawl, line("p", delegate("d", "work", **ASYNC), user("u")))
    instance = rest.start("p", "case-1", n=1, answer={"total": 2, "lines": [1]})
    (job,) = pawl.json("job", "list")
    assert (job["type"], job["business_key"], calls(pawl), rest.active(instance)) == ("work", "case-1", [], ["d"])
    pawl("job", "run", str(job["id"]))
    (call,) = calls(pawl)
    assert call["payload"] == {"n": 1, "answer": {"total": 2, "lines": [1]}}
    assert rest.variables(instance) == call["payload"] | {"total": 2, "lines": [1]}
    assert (rest.active(instance), pawl.json("job", "list")) == (["u"], [])


def test_a_failure_spends_an_attempt_of_its_activity_s_cycle_and_the_last_opens_an_incident(pawl):
    own = line("own", delegate("d", "work", cycle("R2/PT7M"), **ASYNC))
    rest = console(pawl, own, line("global", delegate("d", "work", **ASYNC)), retry="R4/PT20M")
    instance, other = rest.start("own", "case-1", say="fail"), rest.start("global", say="fail")
    pawl("run", "--drain")
    for each, expected in ((instance, (1, 7)), (other, (3, 20))):
        (job,) = rest.jobs(each)
        assert (job["retries"], minutes_until(job["dueDate"])) == expected
        assert "broken" in job["exceptionMessage"]
    assert rest.count("/incident") == 0

    (job,) = rest.jobs(instance)
    pawl("job", "set", job["id"], "--at", "now")
    pawl("run", "--drain", code=3)
    assert [(each["incidentType"], each["activityId"]) for each in rest.incidents(instance)] == [("failedJob", "d")]
    assert [each["business_key"] for each in pawl.json("incident", "list")] == ["case-1"]

    pawl("process", "set", instance, "{}", "--unset", "say")
    pawl("incident", "retry", job["id"])
    pawl("run", "--drain")
    assert (rest.state(instance), rest.count("/incident"), len(calls(pawl))) == ("COMPLETED", 0, 4)


def test_a_failure_inside_a_job_rolls_back_to_the_last_wait_state(pawl):
    count = task("count", mapping(outputs={"n": "${n + 1}"}), **ASYNC)
    fork = [start(), count, parallel("fork"), external("a"), end()]
    rest = console(pawl, process("p", fork, ["fork", *failing("check"), "end"]))
    instance = rest.start("p", n=0, ok=False)
    pawl("run", "--drain", code=3)
    assert (rest.active(instance), rest.visited(instance)) == (["count"], ["start"])
    assert (rest.variables(instance), rest.count("/external-task")) == ({"n": 0, "ok": False}, 0)
    (incident,) = rest.incidents(instance)
    assert "check" in incident["incidentMessage"]
    pawl("process", "set", instance, '{"ok": true}')
    rest.put(f"/job/{incident['configuration']}/retries", retries=1)
    pawl("run", "--drain")
    assert (rest.active(instance), rest.variables(instance)["n"]) == (["a"], 1)


def test_under_a_backlog_high_priority_goes_first_and_an_operator_may_override_it(pawl):
    computed = line("computed", delegate("d", "work", c_jobPriority="${n}", **ASYNC))
    rest = console(pawl, computed, line("low", delegate("d", "work", **ASYNC), c_jobPriority=-1))
    rest.start("low", n=-1)
    for n in (3, 1000, 1, 200, 10):
        rest.start("computed", n=n)
    (definition,) = rest.get("/job-definition", processDefinitionKey="low")
    pawl("run", "--drain")
    rest.put(f"/job-definition/{definition['id']}/jobPriority", priority=500)
    for key, n in (("computed", 1), ("low", 500), ("computed", 1000)):
        rest.start(key, n=n)
    pawl("run", "--drain")
    assert called(pawl) == [1000, 200, 10, 3, 1, -1, 1000, 500, 1]


def test_a_delegate_s_bpmn_error_is_a_path_and_no_failure(pawl):
    refused = boundary("refused", "d", error("REFUSED", c_errorMessageVariable="text"))
    rest = console(pawl, process("p", [start(), delegate("d", "work"), end()], [refused, end("refusal")]))
    instance = rest.start("p", answer={"bpmn_error": "REFUSED", "bpmn_error_message": "no", "limit": 5})
    pawl("run", "--drain")
    variables = rest.variables(instance)
    assert (variables["text"], variables["limit"], "bpmn_error" in variables) == ("no", 5, False)
    assert (rest.visited(instance), len(calls(pawl))) == (["start", "d", "refused", "refusal"], 1)


def test_an_error_that_nothing_catches_opens_an_incident_whose_retry_runs_the_activity_again(pawl):
    rest = console(pawl, line("delegated", delegate("d", "work")), line("worked", external("a")))
    delegated, worked = rest.start("delegated", say="error"), rest.start("worked")
    assert rest.answer(rest.take("a"), "bpmnError", errorCode="REFUSED")[0] == 204
    pawl("run", "--drain", code=(0, 3))
    for instance, activity in ((delegated, "d"), (worked, "a")):
        (incident,) = rest.incidents(instance)
        assert (incident["activityId"], rest.active(instance)) == (activity, [activity])
        assert "REFUSED" in incident["incidentMessage"]
    assert len(calls(pawl)) == 1
    pawl("process", "set", delegated, '{"say": "done"}')
    pawl("incident", "retry", "--all")
    pawl("run", "--drain")
    rest.complete(rest.take("a"))
    assert (rest.state(delegated), rest.state(worked), rest.count("/incident")) == ("COMPLETED", "COMPLETED", 0)


def test_a_node_runs_only_the_delegates_that_it_has(pawl):
    model = line("p", delegate("d", "work"), node("serviceTask", "java", c_class="com.example.Bill"))
    rest = console(pawl, model)
    instance = rest.start("p", n=1)
    pawl("run", "--drain")
    assert (rest.active(instance), rest.jobs(instance)[0]["retries"], len(calls(pawl))) == (["java"], 3, 1)
    configure_processes(pawl, model, jobs={"com.example.Bill": WORK})
    pawl("run", "--drain")
    assert (rest.state(instance), len(calls(pawl))) == ("COMPLETED", 2)


def test_jobs_of_one_instance_take_turns_unless_they_are_not_exclusive(pawl):
    def model(key, **attributes):
        a, b = (delegate(name, "work", **ASYNC, **attributes) for name in "ab")
        return process(key, [start(), parallel("fork"), a, end()], ["fork", b, "end"])

    models = model("turns"), model("together", c_exclusive=False)
    configure_processes(pawl, *models, jobs={"work": WORK | {"concurrency": 4}})
    rest = serve(pawl)
    instances = [rest.start(key, n=n, until="go") for n, key in enumerate(["turns", "together"])]
    eventually(lambda: called(pawl).count(1) == 2 and 0 in called(pawl))
    assert [job["state"] for job in pawl.json("job", "list")].count("blocked") == 1
    assert called(pawl).count(0) == 1
    pawl.write("go", "")
    for instance in instances:
        rest.await_end(instance)


def test_the_result_of_a_delegate_that_was_interrupted_meanwhile_is_dropped(pawl):
    withdrawn = boundary("withdrawn", "d", message("withdraw"))
    configure_processes(pawl, process("p", [start(), delegate("d", "work"), end()], [withdrawn, user("u")]))
    rest = serve(pawl)
    instance = rest.start("p", until="go")
    eventually(lambda: calls(pawl))
    rest.post("/message", messageName="withdraw", processInstanceId=instance)
    pawl.write("go", "")
    rest.await_end(rest.start("p"))
    assert (rest.active(instance), rest.variables(instance)) == (["u"], {"until": "go"})
    assert pawl.json("job", "list") == []


def test_timers_fire_by_themselves_and_a_cycle_as_often_as_it_says_however_many_nodes_run(pawl):
    ticking = process("ticking", [start("start", timer("R2/PT1S", "timeCycle")), user("u")])
    nudge = boundary("nudge", "u", timer("R2/PT1S", "timeCycle"), interrupting=False)
    waiting = process("waiting", [start(), catch("wait", timer("PT0S")), user("u")], [nudge, end()])
    once = process("once", [start("start", timer("2001-01-01T00:00:00Z", "timeDate")), user("u")])
    configure_processes(pawl, ticking, waiting, once)
    rest, _ = serve(pawl), serve(pawl)
    instance = rest.start("waiting")
    eventually(lambda: rest.count("/job") == 0)
    assert rest.visited(instance).count("nudge") == 2
    pawl("run", "--drain")
    assert [rest.count("/process-instance", processDefinitionKey=key) for key in ("ticking", "once")] == [2, 1]


def test_the_executor_leaves_suspended_instances_definitions_and_job_definitions_alone(pawl):
    keys = ("instance", "definition", "job_definition", "free")
    rest = console(pawl, *(line(key, task("a", **ASYNC), task("b", **ASYNC)) for key in keys))
    instances = {key: rest.start(key) for key in keys}
    (job_definition,) = (
        each for each in rest.get("/job-definition", processDefinitionKey="job_definition") if each["activityId"] == "b"
    )

    def suspend(suspended):
        rest.put(f"/process-instance/{instances['instance']}/suspended", suspended=suspended)
        rest.put("/process-definition/key/definition/suspended", suspended=suspended, includeProcessInstances=True)
        rest.put(f"/job-definition/{job_definition['id']}/suspended", suspended=suspended, includeJobs=True)
        pawl("run", "--drain")

    suspend(True)
    assert [rest.visited(instances[key])[-1] for key in keys] == ["start", "start", "a", "end"]
    assert "suspended" in pawl("process", "start", "definition", code=(1, 2)).err
    suspend(False)
    assert [rest.state(instances[key]) for key in keys] == ["COMPLETED"] * 4


def test_a_start_deploys_only_what_changed_and_running_instances_keep_their_version(pawl):
    rest = console(pawl, line("p", user("u"), user("old")), line("same"))
    old = rest.start("p")
    pawl("run", "--drain")
    configure_processes(pawl, line("p", user("u"), user("new")), line("same"))
    pawl("run", "--drain")
    versions = sorted((each["key"], each["version"]) for each in rest.get("/process-definition"))
    assert versions == [("p", 1), ("p", 2), ("same", 1)]
    new = rest.start("p")
    for instance in (old, new):
        pawl("process", "complete", instance, "u")
    assert (rest.active(old), rest.active(new)) == (["old"], ["new"])
