"""Runs the real models of ../shared/data/bpmn with a worker that knows nothing of them."""

import hashlib
import random
import re
from xml.etree import ElementTree

from engine_rest import typed

ROUNDS = 3


def choices(*processes):
    """For each variable or `map.member` in a condition, values that may take it either way."""
    found = {}
    for condition in (each for process in processes for each in process.iterfind(".//{*}conditionExpression")):
        for name, text, number in re.findall(r'([A-Za-z_][\w.]*)\s*(?:[=!<>]+\s*(?:"([^"]*)"|(\d+)))?', condition.text):
            if name not in ("empty", "true", "false"):
                values = [text, "other"] if text else [int(number), int(number) + 1] if number else [True, False]
                found.setdefault(name, set()).update(values)
    return {name: sorted(values) for name, values in sorted(found.items())}


def guess(options, chance):
    variables = {}
    for name, values in options.items():
        owner, _, member = name.rpartition(".")
        (variables.setdefault(owner, {}) if owner else variables)[member] = chance.choice(values)
    return typed(variables)


def run_to_an_end(rest, key, options, topics, chance):
    """Variables that leave a gateway with no way out are rolled back, so the worker guesses again."""
    instance = rest.post(f"/process-definition/key/{key}/start", variables=guess(options, chance))["id"]
    for _ in range(200):
        if tasks := rest.fetch(*topics):
            for task in tasks:
                answers = (rest.answer(task, variables=guess(options, chance)) for _ in range(200))
                assert any(status == 204 for status, _ in answers), f"{key} is stuck at {task['activityId']}"
        elif rest.state(instance) == "COMPLETED":
            return sorted(rest.visited(instance))
        else:
            rest.post(f"/job/{min(rest.jobs(instance), key=lambda job: job['dueDate'])['id']}/execute")
    raise AssertionError(f"{key} does not end")


def run_sample(rest, models):
    """For each file's name, a digest of the activities that were visited. `models` are deployed already."""
    topics = sorted({topic for xml in models.values() for topic in re.findall('camunda:topic="([^"]+)"', xml)})
    processes = {name: ElementTree.fromstring(xml).find("{*}process") for name, xml in sorted(models.items())}
    by_key = {process.get("id"): process for process in processes.values()}
    digests = {}
    for name, process in processes.items():
        called = [by_key[call.get("calledElement")] for call in process.iterfind(".//{*}callActivity")]
        key, options = process.get("id"), choices(process, *called)
        paths = [run_to_an_end(rest, key, options, topics, random.Random(f"{name}{n}")) for n in range(ROUNDS)]
        digests[name] = hashlib.sha256(str(paths).encode()).hexdigest()[:8]
    return digests


def read_sample(data):
    return {path.stem: path.read_text() for path in (data / "bpmn").glob("*.bpmn")}
