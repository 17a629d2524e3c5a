"""A project with jobs to operate on, and a handler that does as it is told."""

import json
import sys

import yaml

# It notes each call. A payload's "say" is its answer until the file `mended` exists, or for good with "always".
HANDLER = """
import json, os, sys, time
for line in sys.stdin:
    call = json.loads(line)
    with open("calls", "a") as calls:
        calls.write(line)
    payload = call["payload"]
    while "until" in payload and not os.path.exists(payload["until"]):
        time.sleep(0.01)
    mended = os.path.exists("mended") and not payload.get("always")
    answer = {"outcome": "done" if mended else payload.get("say", "done"), "reason": payload.get("why", "broken")}
    print(json.dumps(answer | payload.get("also", {})), flush=True)
"""
EXEC = {"exec": [sys.executable, "handler.py"]}
QUICK = {"attempts": 2, "delay": "1ms"}


def configure_jobs(pawl, top=None, **mail):
    """The job types "mail", which takes `mail` as its settings, and "bill"."""
    pawl.write("handler.py", HANDLER)
    jobs = {"mail": {"handler": EXEC} | mail, "bill": {"handler": EXEC}}
    settings = {"store": pawl.store, "retry": QUICK, "jobs": jobs} | (top or {})
    pawl.write("pawl.yaml", yaml.safe_dump(settings, sort_keys=False))


def configure_handler_pipeline(pawl, payloads, **pipeline):
    pawl.write("handler.py", HANDLER)
    pawl.write("in.jsonl", "".join(json.dumps(payload) + "\n" for payload in payloads))
    pawl.configure(**{"sink": EXEC, "fields": {"n": "int", "k": "text"}} | pipeline)


def add(pawl, *options, kind="mail", **payload):
    return pawl.json("job", "add", kind, json.dumps(payload), *options)[0]["id"]


def enqueue(pawl, payloads):
    """As an application would."""
    pawl("migrate")
    rows = ", ".join(f"('mail', '{json.dumps(payload)}')" for payload in payloads)
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload) VALUES {rows}")


def drain_jobs(pawl, *arguments, **options):
    return pawl.json("run", "--drain", *arguments, **options)[0]["jobs"]


def listed(pawl, *filters, what="id"):
    return [job[what] for job in pawl.json("job", "list", *filters)]


def calls(pawl):
    path = pawl.folder / "calls"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def called(pawl):
    return [call["payload"]["n"] for call in calls(pawl)]


def job_status(pawl, kind="mail"):
    return pawl.json("status")[0]["jobs"][kind]
