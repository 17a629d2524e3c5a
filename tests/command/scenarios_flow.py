"""Scenarios of tasks, gateways, events and subprocesses. `t` is a Transcript."""

from datetime import datetime

from models import (
    ASYNC,
    CAUGHT,
    TERMINATE,
    Flow,
    boundary,
    catch,
    end,
    error,
    exclusive,
    external,
    failing,
    line,
    manual,
    mapping,
    message,
    node,
    on_event,
    parallel,
    process,
    race,
    receive,
    start,
    subprocess,
    tag,
    task,
    timer,
    user,
)


def tasks(t):
    send = external("send", kind="sendTask", c_topic="to-${who}")
    t.deploy(line(t.key, task("plain"), manual("manual"), external("a"), send, receive("receive", "reply"), user("u")))
    t.start("k", who="court")
    t.work("a", n=1)
    t.work("to-court")
    t.send("reply", n=2)
    t.complete("u", done=True)


def exclusive_gateway(t):
    t.deploy(
        process(
            t.key,
            [start(), exclusive("g", default="otherwise"), Flow(id="otherwise"), end("small")],
            ["g", Flow("${n > 10}"), end("large")],
            ["g", Flow("#{n > 5}"), end("medium")],
        )
    )
    for n in (20, 7, 1):
        t.start(n=n)
    t.start()


def conditions_on_a_task_s_flows(t):
    t.deploy(
        process(
            t.key,
            [start(), task("a", default="otherwise"), Flow(id="otherwise"), user("none")],
            ["a", Flow("${n > 1}"), user("one")],
            ["a", Flow("${n > 2}"), user("two")],
        )
    )
    for n in (1, 2, 3):
        t.start(n=n)


def rollback_in_a_call(t):
    t.deploy(line(t.key, user("u"), manual("m"), *failing("g"), external("a"), *failing("h")))
    t.start()
    t.complete("u", ok=False, n=1)
    t.complete("u", ok="yes")
    t.complete("u", ok=True)
    fetched = t.fetch("a")
    t.answer(fetched, "complete", variables={"ok": {"value": False}})
    t.answer(fetched, "complete")


def parallel_gateway(t):
    t.deploy(
        process(
            t.key,
            [start(), parallel("fork"), user("a"), parallel("join"), user("after"), end()],
            ["fork", Flow("${false}"), user("b"), "join"],
            ["fork", "join"],
        )
    )
    t.start()
    for name in ("b", "a", "after"):
        t.complete(name)


def a_join_counts_tokens(t):
    t.deploy(
        process(
            t.key,
            [start(), parallel("fork"), user("a"), exclusive("merge"), parallel("join"), user("after"), end()],
            ["fork", user("b"), "merge"],
            ["fork", user("c"), "join"],
        )
    )
    t.start()
    for name in ("a", "b", "c", "after"):
        t.complete(name)


def event_based_gateway(t):
    t.deploy(
        process(
            t.key,
            [start(), race("g"), catch("paid", message("paid")), user("ship")],
            ["g", catch("late", timer("PT2H")), user("remind")],
        )
    )
    t.start()
    t.send("paid")
    t.start()
    t.run("late")
    t.send("paid")


def timers(t):
    waits = [
        catch("duration", timer("P1DT30M")),
        catch("date", timer("2080-03-01T09:30:00+01:00", "timeDate")),
        catch("computed", timer("PT${n}M")),
        catch("past", timer("2001-01-01T00:00:00Z", "timeDate")),
    ]
    t.deploy(line(t.key, *waits))
    t.start(n=7)
    for wait in waits:
        t.run(wait.id)


def timer_start_event(t):
    def model(when):
        return process(t.key, [start("start", timer(when, "timeCycle")), user("u"), end()])

    def jobs():
        t.note("jobs", [t.describe(job) for job in t.rest.get("/job", processDefinitionKey=t.key)])

    t.deploy(model("R/2080-01-01T00:00:00Z/P1D"))
    jobs()
    t.ask("GET", "/job-definition", processDefinitionKey=t.key)
    t.start()
    t.deploy(model("R/PT1H"))
    jobs()
    for _ in range(2):
        (job,) = t.rest.get("/job", processDefinitionKey=t.key)
        t.ask("POST", "/job/{}/execute", ids=[job["id"]])
        t.ask("GET", "/process-instance/count", processDefinitionKey=t.key)
    t.deploy(line(t.key))
    jobs()


def cron(t):
    for fields, shown in (
        ("0 15 17 * * ?", "%X"),
        ("0 0 0 ? * MON", "%a"),
        ("0 0 0 ? * 1", "%a"),
        ("0 0 0 1 * ? 2080", "%F"),
    ):
        status, _ = t.rest.try_deploy(process(t.key, [start("start", timer(fields, "timeCycle")), end()]))
        jobs = t.rest.get("/job", processDefinitionKey=t.key) if status == 200 else []
        t.note(fields, [datetime.fromisoformat(job["dueDate"]).strftime(shown) for job in jobs] or "refused")


def boundary_events(t):
    t.deploy(
        process(
            t.key,
            [start(), external("a"), end()],
            [boundary("late", "a", timer("PT24H")), user("escalate")],
            [boundary("withdrawn", "a", message("withdraw")), end("gone")],
            [boundary("asked", "a", message("ask"), interrupting=False), user("reply")],
            [boundary("nudge", "a", timer("PT1H"), interrupting=False), end("nudged")],
        )
    )
    t.start()
    t.send("ask")
    t.send("ask")
    t.run("nudge")
    fetched = t.fetch("a")
    t.run("late")
    t.answer(fetched, "complete")
    t.send("ask")
    t.start()
    t.send("withdraw")
    t.start()
    t.work("a")


def boundary_cycle(t):
    nudge = boundary("nudge", "u", timer("R/PT1H", "timeCycle"), interrupting=False)
    t.deploy(process(t.key, [start(), user("u"), end()], [nudge, end("nudged")]))
    t.start()
    # When the next is due after one that was run early is of no interest.
    for _ in range(2):
        t.rest.must("POST", f"/job/{t.job('nudge')['id']}/execute")
    t.complete("u")


def error_boundaries(t):
    inner = [start("in"), external("a"), end("raise", error("INNER"))]
    t.deploy(
        process(
            t.key,
            [start(), subprocess("sub", inner, [boundary("near", "a", error("NEAR")), user("mend")]), end()],
            [boundary("any", "sub", error(**CAUGHT)), user("other")],
            [boundary("named", "sub", error("INNER", **CAUGHT)), user("handle")],
        )
    )
    for code in ("NEAR", "INNER", "UNKNOWN"):
        t.start()
        t.throw("a", code, n=1)
    t.start()
    t.work("a")


def uncaught_error(t):
    t.deploy(line(t.key, external("a"), user("u")))
    t.start()
    t.throw("a", "UNKNOWN")


def uncaught_error_end_event(t):
    t.deploy(process(t.key, [start(), end("raise", error("UNKNOWN"))]))
    t.start()


def terminate(t):
    inner = [[start("in"), parallel("split"), user("a"), end("stop_sub", TERMINATE)], ["split", user("b")]]
    t.deploy(
        process(
            t.key,
            [start(), parallel("fork"), subprocess("sub", *inner), user("after"), end("stop", TERMINATE)],
            ["fork", catch("wait", timer("PT1H")), end()],
        )
    )
    t.start()
    t.complete("a")
    t.complete("after")


def subprocesses(t):
    deep = subprocess("deep", [start("deep_in"), external("a"), end("deep_out")])
    scope = mapping({"local": "${n + 1}"}, {"out": "${local}"})
    t.deploy(
        process(
            t.key,
            [start(), subprocess("sub", scope, [start("in"), deep, user("u"), end("out")]), user("after"), end()],
            [boundary("late", "sub", timer("PT1H")), end("too_late")],
        )
    )
    t.start(n=1)
    t.work("a", local=10, fresh=1)
    t.complete("u")
    t.start(n=1)
    t.run("late")


def event_subprocesses(t):
    t.deploy(
        process(
            t.key,
            [start(), external("a"), end()],
            on_event("on_ask", [start("asked", message("ask"), isInterrupting=False), user("reply"), end("replied")]),
            on_event("on_late", [start("late", timer("PT1H")), user("escalate"), end("escalated")]),
            on_event("on_error", [start("failed", error("E", **CAUGHT)), user("mend"), end("mended")]),
        )
    )
    t.start()
    t.send("ask")
    t.work("a")
    t.complete("reply")
    t.start()
    t.send("ask")
    t.run("late")
    t.send("ask")
    t.complete("escalate")
    t.start()
    t.throw("a", "E")
    t.complete("mend")


def links_and_thrown_messages(t):
    link = tag("linkEventDefinition", name="over")

    def sent(topic):
        return tag("messageEventDefinition", c_type="external", c_topic=topic)

    throws = [
        node("intermediateThrowEvent", name, xml) for name, xml in (("none", ""), ("told", sent("a")), ("jump", link))
    ]
    t.deploy(process(t.key, [start(), *throws], [catch("land", link), end("end", sent("b"))]))
    t.start()
    t.work("a")
    t.work("b")


def events_of_an_inner_scope(t):
    inner = [
        [start("in"), external("a"), end("out")],
        on_event("on_error", [start("failed", error()), user("mend"), end("again", error("OUTER"))]),
        on_event("on_stop", [start("stopped", message("stop")), end("over")]),
        on_event("on_tick", [start("tick", timer("PT1H"), isInterrupting=False), end("tock")]),
    ]
    caught = [boundary("caught", "sub", error("OUTER")), user("handle")]
    t.deploy(process(t.key, [start(), subprocess("sub", *inner), user("after")], caught))
    t.start()
    t.run("tick")
    t.send("stop")
    t.start()
    t.throw("a", "E")
    t.complete("mend")


def a_loop_through_a_join(t):
    t.deploy(
        process(
            t.key,
            [
                start(),
                exclusive("top"),
                parallel("fork"),
                user("a"),
                parallel("join"),
                exclusive("g"),
                Flow("${!again}"),
                end(),
            ],
            ["fork", user("b"), "join"],
            ["g", Flow("${again}"), "top"],
        )
    )
    t.start()
    for again in (True, False):
        t.complete("a", again=again)
        t.complete("b")


def an_error_beside_other_branches(t):
    inner = [
        [start("in"), parallel("fork"), external("a"), parallel("join"), end("out")],
        ["fork", task("later", **ASYNC), "join"],
        ["fork", "join"],
    ]
    caught = [boundary("caught", "sub", error()), user("handle")]
    t.deploy(process(t.key, [start(), subprocess("sub", *inner), end()], caught))
    t.start()
    t.throw("a", "E")
