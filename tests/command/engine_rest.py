"""A client of /engine-rest, and a project that serves it."""

import http.client
import json
import subprocess
import sys
import threading
from datetime import UTC, datetime
from urllib.parse import urlencode

import yaml
from project import PAWL, eventually
from sender import free_port, is_open

# It notes each call, and does as the variable `say` tells it. bench/peers/camunda/Engine.java has its twin.
DELEGATE = """
import json, os, sys, time
for line in sys.stdin:
    variables = json.loads(line)["payload"]
    with open("calls", "a") as calls:
        calls.write(line)
    while "until" in variables and not os.path.exists(variables["until"]):
        time.sleep(0.01)
    print(json.dumps({
        "fail": {"outcome": "retry", "reason": "broken"},
        "error": {"outcome": "done", "result": {"bpmn_error": "REFUSED", "bpmn_error_message": "not today"}},
    }.get(variables.get("say"), {"outcome": "done", "result": variables.get("answer", {"worked": True})})), flush=True)
"""
WORK = {"handler": {"exec": [sys.executable, "-S", "delegate.py"]}}


def typed(variables):
    """Plain values in Camunda's form. A dict with a "type" is in that form already."""

    def one(value):
        if isinstance(value, dict) and "type" in value:
            return value
        if isinstance(value, dict | list):
            java = "java.util.HashMap" if isinstance(value, dict) else "java.util.ArrayList"
            info = {"objectTypeName": java, "serializationDataFormat": "application/json"}
            return {"type": "Object", "value": json.dumps(value, separators=(",", ":")), "valueInfo": info}
        kinds = {bool: "Boolean", int: "Integer", float: "Double", str: "String", type(None): "Null"}
        return {"type": kinds[type(value)], "value": value}

    return {name: one(value) for name, value in variables.items()}


def plain(variables):
    return {
        name: json.loads(variable["value"]) if variable["type"] in ("Json", "Object") else variable["value"]
        for name, variable in variables.items()
    }


def minutes_until(date):
    return round((datetime.fromisoformat(date) - datetime.now(UTC)).total_seconds() / 60)


def form(files, fields):
    parts = [f'name="{name}"\r\n\r\n{value}' for name, value in fields.items()]
    parts += [f'name="{name}"; filename="{name}"\r\nContent-Type: text/xml\r\n\r\n{xml}' for name, xml in files.items()]
    body = "".join(f"--cut-here\r\nContent-Disposition: form-data; {part}\r\n" for part in parts) + "--cut-here--\r\n"
    return body.encode(), {"Content-Type": "multipart/form-data; boundary=cut-here"}


class Rest:
    """Each thread has a connection of its own."""

    def __init__(self, port, headers=None):
        self.port = port
        self.url = f"http://127.0.0.1:{port}/engine-rest"
        self.headers = headers or {}
        self.local = threading.local()

    def send(self, method, path, body=None, headers=None, **query):
        """The status, and the body: parsed if it is JSON."""
        if isinstance(body, dict):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | (headers or {})
        query = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
        target = f"/engine-rest{path}" + (f"?{urlencode(query)}" if query else "")
        connection = getattr(self.local, "connection", None)
        if not connection or self.local.idle_since < datetime.now(UTC).timestamp() - 2:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.local.connection = None
        connection.request(method, target, body, self.headers | (headers or {}))
        response = connection.getresponse()
        text = response.read().decode()
        self.local.connection, self.local.idle_since = connection, datetime.now(UTC).timestamp()
        is_json = text and response.headers["Content-Type"] == "application/json"
        return response.status, json.loads(text) if is_json else text

    def must(self, method, path, body=None, headers=None, **query):
        status, reply = self.send(method, path, body, headers, **query)
        assert status in (200, 204), f"{method} {path} {query}: {status} {reply}"
        return reply

    def get(self, path, **query):
        return self.must("GET", path, **query)

    def post(self, path, **body):
        return self.must("POST", path, body)

    def put(self, path, **body):
        return self.must("PUT", path, body)

    def count(self, path, **query):
        return self.get(f"{path}/count", **query)["count"]

    def try_deploy(self, *models, name="tests", **fields):
        files = {f"{name}-{number}.bpmn": xml for number, xml in enumerate(models)}
        fields = {"deployment-name": name} | {field.replace("_", "-"): value for field, value in fields.items()}
        return self.send("POST", "/deployment/create", *form(files, fields))

    def deploy(self, *models, **fields):
        """The new definitions, by key."""
        status, reply = self.try_deploy(*models, **fields)
        assert status == 200, reply
        return {each["key"]: each for each in (reply["deployedProcessDefinitions"] or {}).values()}

    def start(self, key, business_key=None, /, **variables):
        return self.post(f"/process-definition/key/{key}/start", businessKey=business_key, variables=typed(variables))[
            "id"
        ]

    def fetch(self, *topics, worker="w", most=100, lock_ms=60_000, wait_ms=None, **filters):
        topics = [{"topicName": topic, "lockDuration": lock_ms} | filters for topic in topics]
        body = {"workerId": worker, "maxTasks": most, "usePriority": True, "asyncResponseTimeout": wait_ms}
        return self.post("/external-task/fetchAndLock", topics=topics, **body)

    def take(self, topic, **options):
        (task,) = self.fetch(topic, most=1, wait_ms=30_000, **options)
        return task

    def answer(self, task, verb="complete", **body):
        return self.send("POST", f"/external-task/{task['id']}/{verb}", {"workerId": task["workerId"]} | body)

    def complete(self, task, **variables):
        status, reply = self.answer(task, variables=typed(variables))
        assert status == 204, reply

    def jobs(self, instance):
        return self.get("/job", processInstanceId=instance)

    def incidents(self, instance):
        return self.get("/incident", processInstanceId=instance)

    def state(self, instance):
        return self.get(f"/history/process-instance/{instance}")["state"]

    def await_end(self, instance):
        eventually(lambda: self.state(instance) == "COMPLETED")

    def active(self, instance):
        def below(tree):
            for child in tree["childActivityInstances"]:
                yield child["activityId"]
                yield from below(child)
            yield from (child["activityId"] for child in tree["childTransitionInstances"])

        return sorted(below(self.get(f"/process-instance/{instance}/activity-instances")))

    def history(self, instance):
        return self.get("/history/activity-instance", processInstanceId=instance)

    def visited(self, instance):
        return [each["activityId"] for each in self.history(instance)]

    def typed_variables(self, instance):
        """Those of its top scope, even once it has ended."""
        status, variables = self.send("GET", f"/process-instance/{instance}/variables", deserializeValues=False)
        if status == 200:
            return variables
        kept = self.get("/history/variable-instance", processInstanceId=instance, deserializeValues=False)
        owners = ("activityInstanceId", "executionId")
        return {each["name"]: each for each in kept if {each.get(owner) for owner in owners} <= {instance, None}}

    def variables(self, instance):
        return plain(self.typed_variables(instance))


def configure_processes(pawl, *models, **top):
    """The delegate "work", and `models` in models/."""
    pawl.write("delegate.py", DELEGATE)
    for number, xml in enumerate(models):
        pawl.write(f"models/{number}.bpmn", xml)
    settings = {"store": pawl.store, "retry": {"attempts": 3, "delay": "1ms"}, "jobs": {"work": WORK}}
    settings |= {"processes": ["models/*.bpmn"]} if models else {}
    pawl.write("pawl.yaml", yaml.safe_dump(settings | top, sort_keys=False))


def serve(pawl, *arguments, command="run", port=None):
    """Starts a node, which is the client's `node`. That of the command `console` runs no jobs."""
    rest = Rest(port or free_port())
    with (pawl.folder / "log").open("ab") as log:
        line = [PAWL, command, "--listen", f"127.0.0.1:{rest.port}", *arguments]
        rest.node = subprocess.Popen(line, cwd=pawl.folder, stdout=log, stderr=log)
    pawl.processes.append(rest.node)
    eventually(lambda: is_open(rest.port) or rest.node.poll() is not None)
    assert rest.node.poll() is None, pawl.log()
    return rest
