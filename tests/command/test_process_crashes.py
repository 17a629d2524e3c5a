"""No token is lost or doubled by kills or by rivals."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from engine_rest import WORK, configure_processes, serve
from models import (
    ASYNC,
    call,
    catch,
    delegate,
    end,
    external,
    line,
    many,
    mapping,
    message,
    parallel,
    process,
    receive,
    start,
    tag,
    task,
    timer,
    user,
)
from project import eventually


def counting(name, *children, **attributes):
    return task(name, mapping(outputs={"n": "${n + 1}"}), *children, **ASYNC, **attributes)


def test_kills_at_random_steps_of_two_nodes_lose_no_token_and_double_none(pawl):
    model = process(
        "p",
        [start(), counting("first"), parallel("fork"), counting("a", c_exclusive=False), parallel("join")],
        ["fork", delegate("d", "work", c_exclusive=False), counting("b", c_asyncAfter=True), "join"],
        ["fork", call("c", "called", tag("c_out", source="inner", target="inner")), "join"],
        ["fork", catch("t", timer("PT0S")), task("each", many(2, **ASYNC)), "join"],
        ["join", counting("last"), end()],
    )
    called = line("called", task("inner", mapping(outputs={"inner": "${true}"}), **ASYNC))
    jobs = {"work": WORK | {"lease": "500ms"}, "bpmn": {"lease": "500ms"}}
    configure_processes(pawl, model, called, jobs=jobs, retry={"attempts": 100, "delay": "1ms", "max_delay": "1ms"})
    pawl("run", "--drain")
    rest, chance = serve(pawl, command="console"), random.Random(1)
    nodes, instances = [pawl.start(), pawl.start()], []
    for _ in range(20):
        instances += [rest.start("p", n=0) for _ in range(chance.randint(3, 8))]
        steps = chance.randint(2, 14)
        eventually(lambda: len(rest.history(instances[-1])) >= steps)  # noqa: B023
        nodes.pop(chance.randrange(2)).kill()
        nodes.append(pawl.start())
    eventually(lambda: rest.count("/process-instance") == 0)

    once = ["start", "first", "fork", "a", "d", "b", "c", "t", "each#multiInstanceBody", "last", "end"]
    for instance in instances:
        assert Counter(rest.visited(instance)) == dict.fromkeys(once, 1) | {"each": 2, "join": 4}
        assert rest.variables(instance) == {"n": 4, "worked": True, "inner": True}
    assert len(pawl.json("process", "list", "--key", "called", "--limit", "1000")) == len(instances)
    assert pawl.json("job", "list") == []


def test_100_branches_that_are_completed_at_once_on_two_nodes_join_once(pawl):
    branches = [["fork", external(f"a{n}", c_topic="a"), "join"] for n in range(100)]
    configure_processes(pawl, process("p", [start(), parallel("fork")], [parallel("join"), user("after")], *branches))
    nodes = serve(pawl), serve(pawl)
    rest = nodes[0]
    instance = rest.start("p")
    tasks = rest.fetch("a")
    with ThreadPoolExecutor(100) as pool:
        list(pool.map(lambda n: nodes[n % 2].complete(tasks[n], **{f"v{n}": n}), range(100)))
    assert (rest.active(instance), rest.count("/task")) == (["after"], 1)
    assert rest.variables(instance) == {f"v{n}": n for n in range(100)}


def test_of_rivals_for_one_task_or_message_one_wins(pawl):
    configure_processes(pawl, line("p", user("u"), receive("r", "paid"), user("after")))
    nodes = serve(pawl), serve(pawl)
    rest = nodes[0]
    instance = rest.start("p", "k")
    (waiting,) = rest.get("/task")
    with ThreadPoolExecutor(10) as pool:
        for path, body in ((f"/task/{waiting['id']}/complete", {}), ("/message", {"messageName": "paid"})):
            replies = [pool.submit(node.send, "POST", path, body) for node in nodes * 5]
            assert [reply.result()[0] for reply in replies].count(204) == 1
    assert rest.visited(instance) == ["start", "u", "r", "after"]


TALLY = process(
    "tally",
    [start("start", message("order")), task("open", mapping(outputs={"total": "${n}"})), receive("more", "order")],
    ["more", task("add", mapping(outputs={"total": "${total + n}"})), "more"],
)


def test_each_record_starts_or_continues_a_process_exactly_once_through_kills(topics):
    pawl, keys, rounds, size = topics.pawl, 10, 3 if topics.kafka else 8, 100
    pawl.write("tally.bpmn", TALLY)
    topics.run_as({"partitions": 2}, {"processes": ["tally.bpmn"]}, sink={"message": "order"}, batch={"size": 7})
    for first in range(0, rounds * size, size):
        lines = (json.dumps({"id": f"k{n % keys}", "n": n}) + "\n" for n in range(first, first + size))
        topics.produce("".join(lines), "--key", "/id")
        node = pawl.start()
        eventually(lambda: pawl.status()["done"] > first)  # noqa: B023
        node.kill()
        node.wait()
    pawl.drain()
    instances = pawl.json("process", "list")
    totals = {
        each["business_key"]: pawl.json("process", "show", each["id"])[0]["variables"]["total"] for each in instances
    }
    assert len(instances) == keys
    assert totals == {f"k{key}": sum(range(key, rounds * size, keys)) for key in range(keys)}
    assert (pawl.status()["done"], pawl.dead()) == (rounds * size, [])


def test_a_record_that_nothing_waits_for_is_a_dead_letter_that_can_be_replayed(pawl):
    pawl.write("p.bpmn", line("p", receive("r", "paid")))
    pawl.write("in.jsonl", '{"id": "early", "n": 1}\n{"id": "waiting", "n": 2}\n')
    retry = {"attempts": 2, "delay": "1ms"}
    pawl.configure(
        top={"processes": ["p.bpmn"]}, fields={"id": "text"}, key="id", sink={"message": "paid"}, retry=retry
    )
    pawl("process", "deploy", "p.bpmn")
    pawl("process", "start", "p", "--business-key", "waiting")
    summary = pawl.drain(code=3)
    assert (summary["done"], summary["dead"]) == (1, 1)
    assert "paid" in pawl.dead()[0]["reason"]
    pawl("process", "start", "p", "--business-key", "early")
    pawl("dlq", "replay", "--all")
    pawl.drain()
    assert [each["state"] for each in pawl.json("process", "list")] == ["completed"] * 2
