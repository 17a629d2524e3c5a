"""Scenarios that note the replies of each route. `t` is a Transcript."""

from engine_rest import form, typed
from models import (
    boundary,
    catch,
    cycle,
    end,
    error,
    exclusive,
    external,
    failing,
    line,
    manual,
    message,
    node,
    process,
    start,
    timer,
    user,
)
from transcript import outline

FAR = "2080-01-01T00:00:00.000+0000"


def routes_of_the_modeler(t):
    def deploy(xml, **fields):
        status, reply = t.rest.send("POST", "/deployment/create", *form({"a.bpmn": xml}, fields))
        t.note("deploy", {"status": status, "reply": outline(reply)})
        return reply

    first, second = (line(t.key, user(name), name="A name", c_versionTag="v1") for name in ("a", "b"))
    fields = {"deployment-name": t.key, "deployment-source": "Camunda Modeler", "enable-duplicate-filtering": "true"}
    t.ask("GET", "/deployment", maxResults=0)
    t.note("version", sorted(t.rest.get("/version")))
    t.ask("GET", "/engine")
    (definition,) = deploy(first, **fields)["deployedProcessDefinitions"]
    deploy(first, **fields)
    t.follow(t.ask("POST", "/process-definition/{}/start", {"businessKey": "default"}, ids=[definition])["id"])
    deploy(second, **fields)
    deploy(second, **{"deployment-name": t.key})
    t.complete("a")
    t.start()
    t.ask("GET", "/deployment", name=t.key)
    t.ask("GET", "/deployment/count", name=t.key)
    t.ask("GET", "/process-definition", key=t.key)
    t.ask("GET", "/process-definition", key=t.key, latestVersion=True)
    t.ask("GET", "/process-definition/{}", ids=[definition])
    t.ask("GET", "/process-definition/key/{}", ids=[t.key])
    t.note("xml", t.rest.get(f"/process-definition/{definition}/xml")["bpmn20Xml"] == first)
    t.ask("GET", "/process-definition/key/absent")
    t.ask("POST", "/process-definition/key/absent/start", {})
    for broken in ("<definitions", process("broken", [start(), exclusive("nowhere")])):
        status, reply = t.rest.try_deploy(broken)
        t.note("deploy a broken model", [status, reply["type"], reply["message"][:12]])


def routes_of_applications(t):
    form_of = {"name": "Review", "c_assignee": "${who}", "c_candidateGroups": "clerks", "c_formKey": "f"}
    t.deploy(
        process(
            t.key,
            [start(), user("review", c_priority=7, **form_of), user("sign"), end()],
            [boundary("refused", "sign", error("NO")), end("refusal")],
        )
    )
    body = {"businessKey": "k", "variables": typed({"who": "clerk", "n": 1}), "withVariablesInReturn": True, "x": 1}
    ids = [t.ask("POST", "/process-definition/key/{}/start", body, ids=[t.key])["id"]]
    t.follow(ids[0])
    t.ask("GET", "/process-instance", businessKey="k")
    t.ask("GET", "/process-instance/count", processDefinitionKey=t.key)
    t.ask("GET", "/process-instance/{}", ids=ids)
    (child,) = t.rest.get(f"/process-instance/{t.instance}/activity-instances")["childActivityInstances"]
    t.note("activity instance", [child.get(name) for name in ("activityId", "activityName", "activityType")])
    t.ask("PUT", "/process-instance/{}/variables/n", {"value": 2, "type": "Long"}, ids=ids)
    t.ask("GET", "/process-instance/{}/variables/n", ids=ids)
    t.ask("DELETE", "/process-instance/{}/variables/n", ids=ids)
    t.ask("GET", "/process-instance/{}/variables/n", ids=ids)
    t.ask("POST", "/process-instance/{}/variables", {"modifications": typed({"m": 1}), "deletions": ["who"]}, ids=ids)
    t.ask("GET", "/process-instance/{}/variables", ids=ids)
    task = [t.ask("GET", "/task", processInstanceBusinessKey="k")[0]["id"]]
    for query in ({"assignee": "clerk"}, {"assignee": "other"}, {"candidateGroup": "clerks"}):
        t.ask("GET", "/task/count", **query)
    t.ask("GET", "/task/{}", ids=task)
    t.ask("GET", "/task/{}/variables", ids=task)
    t.ask("POST", "/task/{}/complete", {"variables": typed({"ok": True}), "withVariablesInReturn": True}, ids=task)
    t.ask("POST", "/task/{}/complete", {}, ids=task)
    t.ask("GET", "/task/{}", ids=task)
    t.act("bpmnError sign", "POST", f"/task/{t.task('sign')}/bpmnError", {"errorCode": "NO"})
    t.ask("GET", "/history/process-instance/{}", ids=ids)
    t.ask(
        "GET", "/history/activity-instance", processInstanceId=ids[0], only="activityId activityType startTime endTime"
    )
    t.ask("GET", "/history/variable-instance", processInstanceId=ids[0], only="name type value")
    t.ask("GET", "/process-instance/{}", ids=ids)
    t.ask("GET", "/process-instance/{}/variables", ids=ids)
    t.ask("DELETE", "/process-instance/{}", ids=ids)
    t.start(who="clerk")
    t.cancel()


def routes_of_messages(t):
    t.deploy(process(t.key, [start("start", message("opened")), catch("wait", message("paid")), user("u"), end()]))

    def send(name, **body):
        return t.ask("POST", "/message", {"messageName": name} | body)

    send("nobody-waits")
    send("nobody-waits", all=True)
    send("opened", businessKey="a", processVariables=typed({"n": 1}), resultEnabled=True)
    for key, n in (("b", 2), ("c", 3), ("twin", 4), ("twin", 4)):
        send("opened", businessKey=key, processVariables=typed({"n": n}))
    send("paid", businessKey="twin")
    send("paid", businessKey="absent")
    send("paid", businessKey="a", resultEnabled=True)
    send("paid", businessKey="a")
    send("paid", correlationKeys=typed({"n": 2}))
    t.ask("GET", "/task/count", processDefinitionKey=t.key)
    send("paid", businessKey="twin", all=True)
    t.ask("GET", "/task/count", processDefinitionKey=t.key)
    t.start()


def routes_of_workers(t):
    t.deploy(line(t.key, external("a", c_taskPriority=5), external("b"), c_versionTag="v1"))
    t.start("k", n=1, text="x")
    topic = {"topicName": "a", "lockDuration": 60_000}

    def fetch(worker="w", **filters):
        body = {"workerId": worker, "maxTasks": 5, "topics": [topic | filters]}
        return t.ask("POST", "/external-task/fetchAndLock", body)

    def post(verb, task, worker="w", **body):
        t.ask("POST", f"/external-task/{{}}/{verb}", {"workerId": worker} | body, ids=[task["id"]])

    (listed,) = t.ask("GET", "/external-task", topicName="a")
    post("complete", listed)
    fetch(businessKey="other")
    fetch(processDefinitionKey="other")
    (task,) = fetch(businessKey="k", processDefinitionKey=t.key, variables=["n"])
    fetch("other")
    t.ask("GET", "/external-task/{}", ids=[task["id"]])
    t.ask("GET", "/external-task/count", locked=True)
    for verb in ("complete", "failure", "bpmnError", "extendLock", "lock"):
        body = {"errorCode": "E", "newDuration": 60_000, "lockDuration": 60_000}
        post(verb, task, "other", **body)
        post(verb, {"id": "404"}, **body)
    post("extendLock", task, newDuration=120_000)
    post("unlock", task)
    post("lock", listed, "other", lockDuration=60_000)
    fetch()
    post("failure", listed, "other", errorMessage="first", errorDetails="trace", retries=2, retryTimeout=0)
    t.ask("GET", "/external-task/{}/errorDetails", ids=[listed["id"]])
    (task,) = fetch()
    t.answer(task, "failure", errorMessage="second")
    fetch()
    t.ask("GET", "/incident", processInstanceId=t.instance)
    t.ask("GET", "/external-task/count", noRetriesLeft=True)
    t.act("retries", "PUT", f"/external-task/{listed['id']}/retries", {"retries": 1})
    (task,) = fetch()
    t.answer(task, "complete", variables=typed({"n": 2}), localVariables=typed({"local": 1}))
    post("complete", task)
    t.answer(t.fetch("b"), "failure", errorMessage="later", retries=3, retryTimeout=600_000)
    t.note("before its timeout", t.rest.fetch("b"))


def routes_of_operators(t):
    t.deploy(line(t.key, *failing("check", cycle("R2/PT5M"), c_asyncBefore=True), catch("wait", timer("PT1H"))))
    mine = {"processInstanceId": t.start("k", ok=False)}
    job = [t.ask("GET", "/job", **mine)[0]["id"]]
    t.ask("GET", "/job-definition", processDefinitionKey=t.key)
    for _ in range(2):
        t.run("check")
        for query in ("withException", "noRetriesLeft", "withRetriesLeft", "executable", "timers", "messages"):
            t.ask("GET", "/job/count", **mine, **{query: True})
    t.note("job", outline(t.rest.get(f"/job/{job[0]}") | {"exceptionMessage": None, "dueDate": None}))
    t.note("stacktrace", bool(t.rest.get(f"/job/{job[0]}/stacktrace")))
    t.note("incident", outline([each | {"incidentMessage": None} for each in t.rest.incidents(t.instance)]))
    t.ask("GET", "/incident/count", incidentType="failedJob", **mine)
    for what, body in (
        ("retries", {"retries": -1}),
        ("retries", {"retries": 4}),
        ("priority", {"priority": 2**40}),
        ("duedate", {"duedate": FAR}),
        ("suspended", {"suspended": True}),
        ("suspended", {"suspended": False}),
    ):
        t.act(what, "PUT", f"/job/{job[0]}/{what}", body)
    t.set(ok=True)
    t.run("check")
    t.ask("GET", "/job/{}", ids=job)
    t.ask("POST", "/job/{}/execute", ids=job)
    t.ask("PUT", "/job/{}/retries", {"retries": 1}, ids=job)
    t.run("wait")


def variable_types(t):
    t.deploy(line(t.key, external("a")))
    given = {
        "boolean": {"type": "boolean", "value": True},
        "short": {"type": "Short", "value": 3},
        "integer": {"type": "integer", "value": "3"},
        "long": {"type": "long", "value": 2**53 + 1},
        "double": {"type": "Double", "value": 0.5},
        "string": {"type": "string", "value": "é\n"},
        "date": {"type": "Date", "value": "2080-03-01T09:30:00.000+0100"},
        "json": {"type": "json", "value": '{"a":[1,2]}'},
        "null": {"type": "Null", "value": None},
        "null_string": {"type": "String", "value": None},
        "bytes": {"type": "Bytes", "value": "AAEC"},
        **typed({"object": {"a": 1}}),
        **{f"untyped_{n}": {"value": value} for n, value in enumerate([True, 1, 2**40, 1.5, "x", None])},
    }
    t.follow(t.rest.post(f"/process-definition/key/{t.key}/start", variables=given)["id"])
    t.ask("GET", "/process-instance/{}/variables", ids=[t.instance], deserializeValues=False)
    t.ask("GET", "/process-instance/{}/variables/object", ids=[t.instance])
    t.note("fetched", outline(t.rest.fetch("a")[0]["variables"]))
    for wrong in ({"type": "Integer", "value": "x"}, {"type": "Colour", "value": 1}, {"type": "Date", "value": "x"}):
        t.ask("POST", "/process-definition/key/{}/start", {"variables": {"v": wrong}}, ids=[t.key])


def suspended_instance(t):
    t.deploy(
        process(
            t.key,
            [start(), node("parallelGateway", "fork"), external("a"), end()],
            ["fork", user("u"), "end"],
            ["fork", catch("m", message("wake")), "end"],
            ["fork", manual("later", c_asyncBefore=True), "end"],
        )
    )
    t.start()
    path = f"/process-instance/{t.instance}/suspended"
    t.act("suspend", "PUT", path, {"suspended": True})
    t.note("fetched", t.rest.fetch("a"))
    t.complete("u")
    t.send("wake")
    t.act("resume", "PUT", path, {"suspended": False})
    task = t.fetch("a")
    t.act("suspend", "PUT", path, {"suspended": True})
    t.answer(task, "complete")
    t.act("resume", "PUT", path, {"suspended": False})
    t.answer(task, "complete")
    t.complete("u")
    t.send("wake")
    t.run("later")


def suspended_definition(t):
    t.deploy(line(t.key, manual("a", c_asyncBefore=True)))
    running, path = t.start(), f"/process-definition/{t.definitions[t.key]['id']}/suspended"
    t.act("suspend", "PUT", path, {"suspended": True})
    t.start()
    t.follow(running)
    t.act("with its instances", "PUT", path, {"suspended": True, "includeProcessInstances": True})
    body = {"suspended": False, "includeProcessInstances": True}
    t.act("resume by key", "PUT", f"/process-definition/key/{t.key}/suspended", body)
    t.start()


def job_definitions(t):
    t.deploy(line(t.key, manual("a", c_asyncBefore=True, c_jobPriority=5)))
    t.start()
    path = f"/job-definition/{t.job('a')['jobDefinitionId']}"
    t.act("override", "PUT", f"{path}/jobPriority", {"priority": 70})
    t.start()
    t.act("override with jobs", "PUT", f"{path}/jobPriority", {"priority": 80, "includeJobs": True})
    t.act("suspend", "PUT", f"{path}/suspended", {"suspended": True})
    t.ask("GET", "/job-definition", processDefinitionKey=t.key)
    t.start()
    t.act("resume with jobs", "PUT", f"{path}/suspended", {"suspended": False, "includeJobs": True})
    t.act("no override", "PUT", f"{path}/jobPriority", {"priority": None})
    t.start()
