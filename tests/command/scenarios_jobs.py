"""Scenarios of async continuations, priorities, retries and delegates. `t` is a Transcript."""

from models import (
    ASYNC,
    CAUGHT,
    boundary,
    call,
    catch,
    cycle,
    delegate,
    end,
    error,
    external,
    failing,
    line,
    manual,
    many,
    parallel,
    process,
    start,
    subprocess,
    task,
    timer,
    user,
)


def multi_instance_async(t):
    t.deploy(line(t.key, manual("a", many(2, c_asyncBefore=True), c_asyncBefore=True)))
    t.start()
    for name in ("a#multiInstanceBody", "a", "a"):
        t.run(name)


def async_continuations(t):
    both = {"c_asyncBefore": True, "c_asyncAfter": True}
    path = [start(c_asyncBefore=True), manual("m", **both), external("a", c_exclusive=False, **both)]
    t.deploy(process(t.key, [*path, end(c_asyncBefore=True)]))
    t.ask("GET", "/job-definition", processDefinitionKey=t.key)
    t.start()
    for name in ("start", "m", "m", "a"):
        t.run(name)
    t.work("a")
    t.run("a")
    t.run("end")


def async_gateways(t):
    t.deploy(
        process(
            t.key,
            [start(), parallel("fork", c_asyncAfter=True), parallel("join", c_asyncBefore=True), end()],
            ["fork", "join"],
        )
    )
    t.start()
    for name in ("fork", "fork", "join", "join"):
        t.run(name)


def priorities(t):
    t.deploy(
        process(
            t.key,
            [start(), parallel("fork"), manual("inherited", c_asyncBefore=True)],
            ["fork", manual("own", c_asyncBefore=True, c_jobPriority=-5)],
            ["fork", manual("computed", c_asyncBefore=True, c_jobPriority="${n * 100}")],
            ["fork", catch("timer", timer("PT1H"), c_jobPriority=9)],
            ["fork", external("low")],
            ["fork", external("high", c_taskPriority="${n}")],
            c_jobPriority=20,
            c_taskPriority=1,
        )
    )
    t.start(n=3)
    t.note("first", [each["activityId"] for each in t.rest.fetch("low", "high", most=1)])
    t.start(n="many")


def _retries(t, attempts, *children):
    t.deploy(line(t.key, task("a", *children, c_asyncBefore=True), *failing("g")))
    t.start(ok=False, cycle="R2/PT3M")
    for _ in range(attempts):
        t.run("a")


def retries_by_default(t):
    _retries(t, 3)
    t.set(ok=True)
    t.act("retries", "PUT", f"/job/{t.job('a')['id']}/retries", {"retries": 1})
    t.run("a")


def retries_by_a_cycle(t):
    _retries(t, 5, cycle("R5/PT5M"))


def retries_by_a_list(t):
    _retries(t, 4, cycle("PT10M,PT17M,PT20M"))


def retries_by_an_expression(t):
    _retries(t, 2, cycle("${cycle}"))
    t.cancel()


def delegates(t):
    t.deploy(
        process(
            t.key,
            [start(), delegate("d", "work", c_asyncBefore=True), user("after")],
            [boundary("refused", "d", error("REFUSED", **CAUGHT)), user("mend")],
        )
    )
    for say in ("done", "error", "fail"):
        t.start(say=say)
        t.run("d")


def delegate_without_async(t):
    t.deploy(line(t.key, delegate("d", "work")))
    t.start()


def a_timer_that_fails(t):
    t.deploy(line(t.key, catch("wait", timer("PT1H"), cycle("R2/PT5M"), **ASYNC), *failing("g")))
    t.start(ok=False)
    for _ in range(3):
        t.run("wait")


def async_scopes(t):
    both = {"c_asyncBefore": True, "c_asyncAfter": True}
    scopes = subprocess("sub", [start("in"), user("u")], **both), call("c", "brief", **both)
    late = [boundary("late", "sub", timer("PT1H"), c_asyncAfter=True), end("cut")]
    t.deploy(process(t.key, [start(), *scopes, end()], late), line("brief"))
    t.start()
    t.run("sub")
    t.complete("u")
    for name in ("sub", "c", "c"):
        t.run(name)
    t.start()
    for name in ("sub", "late", "late"):
        t.run(name)
