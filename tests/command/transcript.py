"""Acts on an engine whose job executor is off, and notes what it answers in a form that is the same for any engine."""

import re
from contextlib import suppress

from engine_rest import minutes_until, typed

DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d{4}")
# Each engine has its own ids, addresses and wording.
OPAQUE = re.compile(
    r"id|href|configuration|message|errorMsg|details|durationInMillis|"
    r"(definition|deployment|execution|job|jobDefinition|\w*Incident|\w*Definition|\w*Instance)Id"
)


def outline(value, name=""):
    """A reply without what is empty, and with a mark for each id and each time of this year or the last."""
    if isinstance(value, dict):
        if name == "deployedProcessDefinitions":
            return outline(list(value.values()))
        members = {key: outline(member, key) for key, member in sorted(value.items()) if key != "links"}
        return {key: member for key, member in members.items() if member not in (None, [], {}, "")}
    if isinstance(value, list):
        return sorted((outline(each) for each in value), key=str)
    if value is not None and OPAQUE.fullmatch(name):
        return "*"
    if isinstance(value, str) and DATE.fullmatch(value) and abs(minutes_until(value)) < 60 * 24 * 7:
        return "a time"
    return value


def words(*parts):
    return " ".join(str(part) for part in parts if part not in (None, False, ""))


class Transcript:
    """`steps` maps a numbered action to its status and to what it changed in `instance`."""

    def __init__(self, rest, key):
        self.rest = rest
        self.key = key
        self.steps = {}
        self.instance = None
        self.seen = {}

    def note(self, action, value):
        self.steps[f"{len(self.steps) + 1} {action}"] = value

    def act(self, action, method, path, body=None, **query):
        status, reply = self.rest.send(method, path, body, **query)
        self.observe(action, status, reply)
        return reply

    def ask(self, method, path, body=None, *, ids=(), only=None, **query):
        """Notes the reply itself. `ids` fill the gaps of `path`, and `only` names the members that matter."""
        status, reply = self.rest.send(method, path.format(*ids), body, **query)
        shown = {"type": reply.get("type")} if status >= 400 and isinstance(reply, dict) else outline(reply)
        if only and status < 400:
            shown = sorted((words(*(each.get(name) for name in only.split())) for each in shown), key=str)
        self.note(words(method, path, ",".join(query)), {"status": status} | ({"reply": shown} if shown != "" else {}))
        return reply

    def observe(self, action, status, reply=None):
        result = {"status": status} | ({"error": reply["type"]} if status >= 400 else {})
        now = self.snapshot() if self.instance else {}
        changed = {name: value for name, value in now.items() if value != self.seen.get(name, type(value)())}
        self.note(action, result | changed)
        self.seen = now

    def snapshot(self):
        rest, instance = self.rest, self.instance
        state = rest.state(instance)
        mine = {"processInstanceId": instance}
        return {
            "state": state,
            "active": rest.active(instance) if state in ("ACTIVE", "SUSPENDED") else [],
            "visited": sorted(
                words(each["activityId"], each["canceled"] and "cancelled") for each in rest.history(instance)
            ),
            "jobs": sorted(self.describe(job) for job in rest.jobs(instance)),
            "external": sorted(
                words(each["activityId"], each["topicName"], f"priority={each['priority']} retries={each['retries']}")
                for each in rest.get("/external-task", **mine)
            ),
            "tasks": sorted(each["taskDefinitionKey"] for each in rest.get("/task", **mine)),
            "incidents": sorted(words(each["incidentType"], each["activityId"]) for each in rest.incidents(instance)),
            "variables": {
                name: f"{each['type']} {each['value']}" for name, each in sorted(rest.typed_variables(instance).items())
            },
        }

    def activity_of(self, job):
        found = self.rest.get("/job-definition", jobDefinitionId=job["jobDefinitionId"])
        return found[0]["activityId"] if found else "undefined"

    def describe(self, job):
        minutes = minutes_until(job["dueDate"]) if job["dueDate"] and job["retries"] else 0
        return words(
            self.activity_of(job),
            f"retries={job['retries']} priority={job['priority']}",
            minutes > 0 and (f"in {minutes}m" if minutes < 60 * 24 * 7 else f"at {job['dueDate']}"),
            job["exceptionMessage"] and "failed",
            job["suspended"] and "suspended",
        )

    def deploy(self, *models):
        self.definitions = self.rest.deploy(*models, name=self.key)

    def follow(self, instance):
        self.instance, self.seen = instance, {}

    def start(self, business_key=None, /, **variables):
        body = {"businessKey": business_key, "variables": typed(variables)}
        status, reply = self.rest.send("POST", f"/process-definition/key/{self.key}/start", body)
        self.follow(reply["id"] if status == 200 else None)
        self.observe("start", status, reply)
        return self.instance

    def job(self, activity, instance=None):
        return next(job for job in self.rest.jobs(instance or self.instance) if self.activity_of(job) == activity)

    def run(self, activity, instance=None):
        self.act(f"run {activity}", "POST", f"/job/{self.job(activity, instance)['id']}/execute")

    def fetch(self, topic, **options):
        (task,) = self.rest.fetch(topic, most=1, deserializeValues=False, **options)
        shown = {name: f"{each['type']} {each['value']}" for name, each in sorted(task["variables"].items())}
        self.note(f"fetch {topic}", {"variables": shown, "businessKey": task["businessKey"]})
        return task

    def answer(self, task, verb, **body):
        self.observe(f"{verb} {task['activityId']}", *self.rest.answer(task, verb, **body))

    def work(self, topic, **variables):
        self.answer(self.fetch(topic), "complete", variables=typed(variables))

    def throw(self, topic, code, **variables):
        self.answer(self.fetch(topic), "bpmnError", errorCode=code, errorMessage="why", variables=typed(variables))

    def task(self, activity):
        return self.rest.get("/task", processInstanceId=self.instance, taskDefinitionKey=activity)[0]["id"]

    def complete(self, activity, **variables):
        self.act(
            f"complete {activity}", "POST", f"/task/{self.task(activity)}/complete", {"variables": typed(variables)}
        )

    def send(self, name, **variables):
        body = {"messageName": name, "processInstanceId": self.instance, "processVariables": typed(variables)}
        self.act(f"message {name}", "POST", "/message", body)

    def set(self, **variables):
        self.act("set", "POST", f"/process-instance/{self.instance}/variables", {"modifications": typed(variables)})

    def called(self):
        return self.rest.get("/process-instance", superProcessInstance=self.instance)[0]["id"]

    def cancel(self):
        self.act("cancel", "DELETE", f"/process-instance/{self.instance}")


def play(scenario, rest):
    """Its steps, up to one that could not be taken. It leaves no instance running."""
    transcript = Transcript(rest, scenario.__name__)
    try:
        scenario(transcript)
    except (AssertionError, LookupError, StopIteration, TypeError, ValueError) as failure:
        transcript.note("broke off", repr(failure))
    for instance in rest.get("/process-instance"):
        with suppress(AssertionError):
            rest.must("DELETE", f"/process-instance/{instance['id']}")
    return transcript.steps
