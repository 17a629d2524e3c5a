"""External tasks: the stock clients, long polling and locks."""

import fcntl
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from engine_rest import configure_processes, serve
from models import boundary, end, error, external, line, mapping, process, start, timer, user
from project import ROOT, eventually

TOKEN = "the-token-of-an-admin"
CHARGE = process(
    "payment",
    [start(), external("charge", mapping(outputs={"kept_fee": "${execution.getVariable('fee')}"})), end()],
    [boundary("refused", "charge", error("REFUSED", c_errorMessageVariable="text")), end("refusal")],
)


def javascript_worker():
    source, folder = ROOT / "tests/node", ROOT / ".cache/node"
    folder.mkdir(parents=True, exist_ok=True)
    wanted, installed = (source / "package-lock.json").read_text(), folder / "node_modules/.installed"
    for name in ("package.json", "package-lock.json", "worker.mjs"):
        shutil.copy(source / name, folder)
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
        installed.write_text(wanted)
    return ["node", folder / "worker.mjs"]


def python_worker():
    install = [
        ROOT / "scripts/python-tools",
        "camunda-external-task-client-python3==4.5.0",
        "requests==2.34.2",
        "pydantic==2.14.4",
    ]
    return [subprocess.check_output(install, text=True).strip() + "/python", ROOT / "tests/command/stock_worker.py"]


@pytest.fixture(scope="module", params=[javascript_worker, python_worker])
def stock_worker(request):
    with (ROOT / "tests/node/package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Parallel tests install into the same folders.
        return request.param()


def test_a_stock_client_completes_fails_and_throws_errors(pawl, stock_worker):
    configure_processes(pawl, CHARGE, admin_token=TOKEN)
    rest = serve(pawl)
    rest.headers = {"Authorization": f"Bearer {TOKEN}"}
    worker = subprocess.Popen([*stock_worker, rest.url, TOKEN])
    pawl.processes.append(worker)
    order = {"as_json": {"type": "Json", "value": '{"cents": 250}'}, "as_object": {"cents": 250}}
    paid, failed, refused = (rest.start("payment", say, say=say, **order) for say in ("pay", "fail", "error"))

    def settled():
        assert worker.poll() is None
        return rest.incidents(failed) and rest.count("/process-instance") == 1

    eventually(settled)
    variables = rest.variables(paid)
    assert (variables["receipt"], variables["paid"]) == ({"cents": 250, "key": "pay"}, True)
    assert (variables["kept_fee"], "fee" in variables) == (3, False)
    assert rest.visited(refused)[-1] == "refusal"
    assert (rest.variables(refused)["why"], rest.variables(refused)["text"]) == ("limit", "not today")
    (incident,) = rest.incidents(failed)
    assert (incident["incidentType"], incident["incidentMessage"]) == ("failedExternalTask", "declined")
    assert rest.get(f"/external-task/{incident['configuration']}/errorDetails") == "trace"


def test_a_long_poll_ends_when_a_task_comes_or_its_time_is_up_and_holds_up_nothing(pawl):
    configure_processes(pawl, line("p", external("a")))
    rest, other = serve(pawl), serve(pawl)
    begun = time.monotonic()
    assert rest.fetch("a", wait_ms=200) == []
    assert time.monotonic() - begun >= 0.19

    pollers = 40
    with ThreadPoolExecutor(pollers + 1) as pool:
        idle = pool.submit(rest.fetch, "idle", wait_ms=55_000)
        polls = [pool.submit(rest.take, "a", worker=f"w{n}") for n in range(pollers)]
        assert rest.fetch("b", wait_ms=100) == []
        assert not any(poll.done() for poll in polls)
        begun = time.monotonic()
        started = [node.start("p") for node in (rest, other) for _ in range(pollers // 2)]
        assert sorted(poll.result()["processInstanceId"] for poll in polls) == sorted(started)
        pawl.stop(rest.node)
        assert idle.result() == []
        assert time.monotonic() - begun < 20


def test_a_worker_whose_lock_ran_out_is_fenced_even_from_one_of_the_same_name(pawl):
    configure_processes(pawl, line("p", external("a"), user("u")))
    rest = serve(pawl)
    instance = rest.start("p")
    stale = rest.take("a", lock_ms=50)
    fresh = rest.take("a")
    body = {"variables": {"by": {"value": "stale"}}, "errorCode": "E", "newDuration": 1, "retries": 0}
    for verb in ("complete", "failure", "bpmnError", "extendLock"):
        assert rest.answer(stale, verb, **body)[0] in (400, 404), verb
    rest.answer(stale, "unlock")
    assert (rest.active(instance), rest.incidents(instance), rest.fetch("a")) == (["a"], [], [])
    rest.complete(fresh, by="fresh")
    assert rest.answer(fresh)[0] == 404
    assert (rest.active(instance), rest.variables(instance)) == (["u"], {"by": "fresh"})


def test_a_lock_outlives_the_node_that_gave_it(pawl):
    configure_processes(pawl, line("p", external("a")))
    rest = serve(pawl)
    instance = rest.start("p")
    task = rest.take("a")
    rest.node.kill()
    rest = serve(pawl)
    assert rest.fetch("a") == []
    rest.complete(task)
    assert rest.state(instance) == "COMPLETED"


def test_a_boundary_timer_interrupts_a_task_that_a_worker_holds(pawl):
    late = boundary("late", "a", timer("PT1H"))
    configure_processes(pawl, process("p", [start(), external("a"), end()], [late, end("too_late")]))
    rest = serve(pawl)
    instance = rest.start("p")
    task = rest.take("a")
    rest.put(f"/job/{rest.jobs(instance)[0]['id']}/duedate", duedate="2001-01-01T00:00:00.000+0000")
    rest.await_end(instance)
    assert rest.answer(task)[0] == 404
    assert rest.visited(instance) == ["start", "a", "late", "too_late"]
