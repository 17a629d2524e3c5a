"""A worker on the stock Python client, with its default settings. tests/node/worker.mjs is its twin."""

import sys

from camunda.external_task.external_task_worker import ExternalTaskWorker, NoExternalTaskFound


def charge(task):
    say = task.get_variable("say")
    if say == "fail":
        return task.failure("declined", "trace", max_retries=1, retry_timeout=0)
    if say == "error":
        return task.bpmn_error("REFUSED", "not today", {"why": "limit"})
    receipt = {"cents": task.get_variable("as_object")["cents"], "key": task.get_business_key()}
    return task.complete({"receipt": receipt, "paid": True}, {"fee": 3})


url, password = sys.argv[1:]
worker = ExternalTaskWorker("python", url, {"auth_basic": {"username": "worker", "password": password}})
while True:
    # `subscribe` does the same, but hides each error and sleeps.
    try:
        worker.fetch_and_execute("charge", charge)
    except NoExternalTaskFound:
        continue
