"""`pawl process`, the example, and what is refused."""

import base64
import re
import select
import shutil
import socket
import time

import pytest
from engine_rest import configure_processes, minutes_until, serve
from models import (
    Flow,
    catch,
    end,
    exclusive,
    external,
    line,
    many,
    message,
    node,
    parallel,
    process,
    start,
    tag,
    task,
    user,
)
from project import ROOT, eventually

ORDER = process(
    "order", [start("start", message("placed")), user("review"), catch("wait", message("paid")), end()], name="Order"
)
UNSUPPORTED = {
    "script": node("scriptTask", "script", tag("script", "1"), scriptFormat="groovy"),
    "listened": task("listened", tag("c_executionListener", event="start", **{"class": "com.example.Listener"})),
    "bean": node("serviceTask", "bean", c_expression="${billing.charge(execution)}"),
    "decision": node("businessRuleTask", "decision", c_decisionRef="table"),
}


def one(pawl, *arguments):
    (result,) = pawl.json("process", *arguments)
    return result


def test_the_commands_take_an_instance_from_its_deployment_to_its_end(pawl):
    configure_processes(pawl)
    pawl.write("order.bpmn", ORDER)
    first, again = one(pawl, "deploy", "order.bpmn"), one(pawl, "deploy", "order.bpmn")
    assert first == {"id": first["id"], "key": "order", "version": 1, "name": "Order", "new": True}
    assert again == first | {"new": False}

    started = one(pawl, "start", "order", '{"cents": "250", "note": "x"}', "--business-key", "o-1")
    instance = started["id"]
    assert started == {"id": instance, "definition": first["id"], "business_key": "o-1", "ended": False}
    pawl("process", "set", instance, '{"cents": 250}', "--unset", "note")
    pawl("process", "suspend", instance)
    assert one(pawl, "list", "--state", "suspended")["id"] == instance
    assert "suspended" in pawl("process", "complete", instance, "review", code=(1, 2)).err
    pawl("process", "resume", instance)
    pawl("process", "complete", instance, "review", '{"lines": [1, 2]}')

    shown = one(pawl, "show", instance)
    assert (shown["state"], shown["activities"]) == ("active", ["wait"])
    assert shown["variables"] == {"cents": 250, "lines": [1, 2]}
    assert [(wait["kind"], wait["activity"], wait["name"]) for wait in shown["waits"]] == [("message", "wait", "paid")]
    assert [each["activity"] for each in shown["history"] if each["event"] == "start"] == ["start", "review", "wait"]
    assert all(word in pawl("process", "show", instance).out for word in ("o-1", "wait", "cents"))
    assert one(pawl, "message", "paid", '{"by": "card"}', "--business-key", "o-1") == {"id": instance, "started": False}
    shown = one(pawl, "show", instance)
    assert (shown["state"], shown["variables"]["by"], bool(shown["ended"])) == ("completed", "card", True)

    second = one(pawl, "message", "placed", "--business-key", "o-2")
    assert second["started"]
    assert "--yes" in pawl("process", "cancel", second["id"], code=2).err
    pawl("process", "cancel", second["id"], "--yes")
    assert one(pawl, "list", "--business-key", "o-2")["state"] == "cancelled"
    assert len(pawl.json("process", "list", "--key", "order")) == 2
    assert one(pawl, "list", "--limit", "1")["id"] in pawl("process", "list").out
    audited = [entry["action"] for entry in pawl.json("audit") if instance in entry["target"]]
    assert all(any(verb in action for action in audited) for verb in ("set", "suspend", "resume")), audited


def test_a_wrong_command_names_what_is_wrong(lite):
    configure_processes(lite, ORDER)
    lite("run", "--drain")
    instance = one(lite, "start", "order")["id"]
    for arguments, word in (
        (["start", "absent"], "absent"),
        (["start", "order", "[1]"], "object"),
        (["start", "order", "{"], "JSON"),
        (["show", "404"], "404"),
        (["complete", instance, "wait"], "wait"),
        (["message", "paid", "--instance", instance], "paid"),
        (["list", "--state", "asleep"], "asleep"),
        (["deploy", "absent.bpmn"], "absent.bpmn"),
    ):
        assert word in lite("process", *arguments, code=(1, 2)).err, arguments


def test_check_names_each_unsupported_element_with_its_line_and_such_a_model_is_never_deployed(lite):
    xml = line("bad", *UNSUPPORTED.values())
    lite.write("bad.bpmn", xml)
    lite.write("good.bpmn", ORDER)
    lite("process", "check", "good.bpmn")
    lines = {name: xml[: xml.index(f'id="{name}"')].count("\n") + 1 for name in UNSUPPORTED}
    problems = lite.json("process", "check", "good.bpmn", "bad.bpmn", code=2)
    assert [(each["file"], each["element"], each["line"]) for each in problems] == [
        ("bad.bpmn", *at) for at in lines.items()
    ]
    said = lite("process", "check", "bad.bpmn", code=2)
    assert all(f"bad.bpmn:{number}: {name}: " in said.out + said.err for name, number in lines.items())

    configure_processes(lite, processes=["bad.bpmn"])
    for command in (["run", "--drain"], ["check"], ["process", "deploy", "good.bpmn", "bad.bpmn"]):
        said = lite(*command, code=2)
        assert f"bad.bpmn:{lines['script']}" in said.out + said.err
    configure_processes(lite)
    rest = serve(lite)
    status, reply = rest.try_deploy(ORDER, xml)
    assert (status, reply["type"], reply["message"][:12]) == (400, "ParseException", "ENGINE-09005")
    assert all(name in reply["message"] for name in UNSUPPORTED)
    assert rest.get("/process-definition") == []


def test_entities_and_endless_models_are_refused_quickly(lite):
    def with_entities(declarations):
        xml = line("p", task("a", name="NAME")).replace("NAME", "&e;")
        return xml.replace("<definitions", f"<!DOCTYPE definitions [{declarations}]>\n<definitions")

    lite.write("private.txt", "a-private-word")
    configure_processes(lite)
    rest = serve(lite)
    begun = time.monotonic()
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/"
        doubling = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
        for xml in (
            with_entities(f'<!ENTITY e SYSTEM "file://{lite.folder}/private.txt">'),
            with_entities(f'<!ENTITY % outer SYSTEM "{url}"> %outer;'),
            with_entities(f'<!ENTITY e0 "ha">{doubling}<!ENTITY e "&e40;">'),
            line("p", task("a", "<a>" * 50_000 + "</a>" * 50_000)),
            line("p", task("a"), Flow("${" + "(" * 50_000 + "true" + ")" * 50_000 + "}")),
        ):
            status, reply = rest.try_deploy(xml)
            assert (status, "a-private-word" in reply["message"]) == (400, False)
        assert select.select([ours], [], [], 0)[0] == []

    for model in (
        process("p", [start(), task("a"), task("b"), "a"]),
        process("p", [start(), exclusive("g"), Flow("${true}"), task("a"), "g"], ["g", Flow("${false}"), end()]),
        process("p", [start(), task("a"), parallel("fork"), "a"], ["fork", "a"]),
        line("p", node("callActivity", "a", calledElement="p")),
        line("p", user("a", many(2_000_000_000))),
    ):
        status, reply = rest.try_deploy(model)
        if status == 200:
            status, reply = rest.send("POST", "/process-definition/key/p/start", {})
        assert status in (400, 500), model
        assert re.search(r"\b(a|b|g|fork|start)\b", reply["message"])
    assert time.monotonic() - begun < 15
    assert lite.json("process", "list") == []


def test_an_unsupported_route_filter_or_instruction_is_an_error_that_names_it(lite):
    configure_processes(lite, line("p", external("a")))
    rest = serve(lite)
    rest.start("p")

    def refused(word, method, path, body=None, **query):
        status, reply = rest.send(method, path, body, **query)
        assert status in (400, 404, 405), (path, reply)
        assert word in reply["message"], (path, reply)
        assert reply["type"]

    for path in ("/decision-definition", "/batch", "/history/detail"):
        refused(path, "GET", path)
    for path in [
        "deployment",
        "process-definition",
        "process-instance",
        "task",
        "external-task",
        "job",
        "job-definition",
        "incident",
    ]:
        refused("tenantIdIn", "GET", f"/{path}", tenantIdIn="t")
    refused("colour", "GET", "/job/count", colour="red")
    refused("maxResults", "GET", "/job", maxResults="many")
    instructions = {"startInstructions": [{"type": "startBeforeActivity", "activityId": "end"}]}
    refused("startInstructions", "POST", "/process-definition/key/p/start", instructions)
    refused("tenantId", "POST", "/message", {"messageName": "m", "tenantId": "t"})
    refused(
        "executionDate",
        "PUT",
        "/process-definition/key/p/suspended",
        {"suspended": True, "executionDate": "2080-01-01T00:00:00.000+0000"},
    )
    refused("JSON", "POST", "/message", b"{")
    for name, value in (("tenantIdIn", ["t"]), ("processVariables", {"n": 1}), ("processDefinitionVersionTag", "v")):
        body = {"workerId": "w", "maxTasks": 1, "topics": [{"topicName": "a", "lockDuration": 1000, name: value}]}
        status, reply = rest.send("POST", "/external-task/fetchAndLock", body)
        assert reply == [] or (status == 400 and name in reply["message"]), (name, reply)
    assert rest.count("/process-instance") == len(rest.fetch("a")) == 1


def test_engine_rest_needs_the_token_and_refuses_other_sites(lite):
    admin, reader = "the-token-of-an-admin", "the-token-of-a-reader"
    configure_processes(lite, line("p", user("u")), admin_token=admin, read_token=reader)
    rest = serve(lite)

    def statuses(**headers):
        posted = rest.send("POST", "/process-definition/key/p/start", {}, headers)
        return rest.send("GET", "/task", headers=headers)[0], posted[0]

    def basic(password):
        return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

    assert statuses() == statuses(Authorization="Bearer wrong") == statuses(Authorization=basic("wrong")) == (401, 401)
    assert statuses(Authorization=f"Bearer {reader}") == (403, 403)
    assert statuses(Authorization=f"Bearer {admin}") == statuses(Authorization=basic(admin)) == (200, 200)
    configure_processes(lite)
    rest = serve(lite)
    assert statuses(Origin="http://other.example") == statuses(Host="other.example") == (403, 403)
    assert rest.count("/process-instance") == 2


@pytest.fixture
def approval(pawl):
    shutil.copytree(ROOT / "examples/approval", pawl.folder, dirs_exist_ok=True)
    pawl.append("pawl.yaml", f"store: {pawl.store}\n")
    return pawl


def test_the_approval_example_escalates_after_a_day_and_retries_each_task_by_its_own_cycle(approval):
    for party in ("regulator", "applicant", "analytics"):
        approval.write(f"{party}.down", "")
    rest = serve(approval)
    instance = rest.start("approval", "case-17", case=17)
    (deadline,) = rest.jobs(instance)
    assert minutes_until(deadline["dueDate"]) == 24 * 60
    rest.post(f"/job/{deadline['id']}/execute")
    approval("process", "complete", instance, "escalated_review", '{"approved": true}')
    eventually(lambda: rest.count("/job", withException=True) == 3)
    jobs = sorted((job["priority"], job["retries"], minutes_until(job["dueDate"])) for job in rest.jobs(instance))
    assert jobs == [(10, 2, 60), (200, 9, 15), (1000, 5, 10)]
