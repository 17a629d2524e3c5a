"""Scenarios of calls, variables, expressions and multi-instance activities. `t` is a Transcript."""

from engine_rest import typed
from models import (
    CAUGHT,
    boundary,
    call,
    end,
    error,
    external,
    line,
    many,
    mapping,
    node,
    process,
    receive,
    start,
    subprocess,
    tag,
    task,
    timer,
    user,
)


def call_activity(t):
    passed = [
        tag("c_in", source="n", target="m"),
        tag("c_in", source="absent", target="nothing"),
        tag("c_in", sourceExpression="${n * 2}", target="twice"),
        tag("c_in", businessKey="#{execution.processBusinessKey}"),
        tag("c_out", source="result", target="got"),
        tag("c_out", sourceExpression="${result + m}", target="sum"),
    ]
    everything = [tag("c_in", variables="all"), tag("c_out", variables="all")]
    calls = call("some", "callee", *passed), call("all", "${target}", *everything), call("none", "callee")
    t.deploy(line(t.key, *calls, user("u")), line("callee", external("a")))
    t.start("k", n=1, target="callee")
    t.work("a", result=5, private=1)
    t.work("a", shared=1)
    t.work("a", lost=1)
    t.start(n=1, target="absent")
    t.work("a", result=5)


def call_activity_interrupted(t):
    t.deploy(
        process(
            t.key,
            [start(), call("c", "thrower", tag("c_out", variables="all")), user("after")],
            [boundary("caught", "c", error("E", **CAUGHT)), user("mend")],
            [boundary("late", "c", timer("PT1H")), user("escalate")],
        ),
        process("thrower", [start(), external("a"), end("raise", error("E"))]),
    )
    t.start()
    t.work("a", n=1)
    t.start()
    t.throw("a", "E", n=2)
    t.start()
    called = t.called()
    t.run("late")
    t.note("the called one", t.rest.state(called))
    t.start()
    called = t.called()
    t.cancel()
    t.note("the called one", t.rest.state(called))
    t.start()
    t.act("cancel the called one", "DELETE", f"/process-instance/{t.called()}")


def incident_in_a_called_process(t):
    t.deploy(line(t.key, call("c", "faulty")), line("faulty", external("a")))
    t.start()
    t.answer(t.fetch("a"), "failure", errorMessage="broken", retries=0)
    t.note("in the called one", [each["activityId"] for each in t.rest.incidents(t.called())])


def call_bindings(t):
    def callee(topic, **attributes):
        return line("bound", external("a", c_topic=topic), **attributes)

    bound = [
        call("latest", "bound"),
        call("deployment", "bound", c_calledElementBinding="deployment"),
        call("version", "bound", c_calledElementBinding="version", c_calledElementVersion=2),
        call("tag", "bound", c_calledElementBinding="versionTag", c_calledElementVersionTag="old"),
    ]
    t.deploy(line(t.key, *bound), callee("first", c_versionTag="old"))
    t.deploy(callee("second"))
    t.deploy(callee("third"))
    t.start()
    for topic in ("third", "first", "second", "first"):
        t.work(topic)


def input_output(t):
    inputs = {"text": "plain", "number": "${n}", "template": "n is ${n}", "nothing": ""}
    t.deploy(line(t.key, external("a", mapping(inputs, {"out": "${answer}", "kept": "${text}"})), external("b")))
    t.start(n=1)
    fetched = t.fetch("a")
    t.answer(fetched, "complete")
    local = {"answer": {"value": 42}}
    t.answer(fetched, "complete", variables={"text": {"value": "changed"}, "other": {"value": 1}}, localVariables=local)
    t.work("b")


def an_input_that_uses_another(t):
    t.deploy(line(t.key, external("a", mapping({"first": "${1}", "second": "${first + 1}"}))))
    t.start()


def input_lists_and_maps(t):
    inputs = {
        "list": tag("c_list", tag("c_value", "a"), tag("c_value", "${n}")),
        "map": tag("c_map", tag("c_entry", "${n}", key="k")),
    }
    t.deploy(line(t.key, task("a", mapping(inputs, {"second": "${list[1]}", "k": "${map.k}"})), user("u")))
    t.start(n=1)


def expressions(t):
    cases = """
        n + 1; n / 2; n % 2; n * 1.5; -n; n div 2; n mod 2; '2' + n; n == '3'; n == 3.0; n lt 4 and n ge 3; text < 'b'
        text == "a" ? 'yes' : 'no'; not yes or yes; !yes; yes == 'true'; nothing == null; nothing + 1; nothing > 1
        empty nothing; empty blank; empty list; empty map; empty absent; empty map.absent; empty absent.member
        map.a; map['a']; map.inner.b; map.absent; !map.absent; nothing.member; list[0]; list[9]; absent
        yes || absent; !yes && absent; text + 1; n > text; execution.getVariable('n'); execution.getVariable('absent')
        execution.hasVariable('n'); execution.processBusinessKey; execution.getProcessBusinessKey(); list.size()
        list.contains('x'); map.containsKey('a'); map.get('a'); text.equals('a'); text.length(); text.toUpperCase()
        text.startsWith('a'); text.concat('b'); blank.isEmpty(); json.prop('a').numberValue(); json.hasProp('b')
        json.prop('s').stringValue(); json.prop('list').elements().size(); S('{"a":1}').prop('a').value()
    """
    given = {"n": 3, "text": "a", "blank": "", "yes": True, "nothing": None, "list": ["x", "y"]}
    given |= {"map": {"a": 1, "inner": {"b": True}}, "json": {"type": "Json", "value": '{"a":1,"s":"x","list":[1]}'}}
    for case in (each.strip() for row in cases.strip().splitlines() for each in row.split(";")):
        status, _ = t.rest.try_deploy(line(t.key, task("a", mapping(outputs={"out": f"${{{case}}}"}))))
        if status != 200:
            t.note(case, "refused")
            continue
        body = {"businessKey": "k", "variables": typed(given)}
        status, reply = t.rest.send("POST", f"/process-definition/key/{t.key}/start", body)
        out = status == 200 and t.rest.typed_variables(reply["id"])["out"]
        t.note(case, f"{out['type']} {out['value']}" if out else "fails")


def expression_task(t):
    t.deploy(line(t.key, node("serviceTask", "a", c_expression="${n + 1}", c_resultVariable="m"), user("u")))
    t.start(n=1)


def multi_instance_parallel(t):
    t.deploy(line(t.key, external("a", many("${n}", until="${nrOfCompletedInstances == 2}")), user("after")))
    t.start(n=3)
    for fetched in t.rest.fetch("a")[:2]:
        t.answer(fetched, "complete")
    t.start(n=0)


def multi_instance_sequential(t):
    each = many(sequential=True, c_collection="${items}", c_elementVariable="item")
    t.deploy(process(t.key, [start(), external("a", each), end()], [boundary("late", "a", timer("PT1H")), end("cut")]))
    t.start(items=["x", "y"])
    t.work("a", last=1)
    t.work("a", last=2)
    t.start(items=["x", "y"])
    t.run("late")
    t.start(items=7)


def multi_instance_scopes(t):
    each = many(sequential=True, c_collection="items", c_elementVariable="item")
    inner = [start("in"), call("c", "part", tag("c_in", source="item", target="item"), many(2)), end("out")]
    t.deploy(line(t.key, subprocess("sub", each, inner)), line("part", external("a")))
    t.start(items=["x", "y"])
    for _ in range(4):
        t.work("a")


def call_with_local_variables(t):
    passed = tag("c_in", variables="all", local=True), tag("c_out", source="result", target="mine", local=True)
    local = mapping({"given": "${n}"}, {"got": "${mine}"})
    t.deploy(line(t.key, call("c", "modest", local, *passed), user("u")), line("modest", external("a")))
    t.start(n=1)
    t.work("a", result=2)


def multi_instance_with_inputs_and_an_error(t):
    each = many(c_collection="${items}", c_elementVariable="item")
    work = external("a", mapping({"label": "${loopCounter}:${item.name}"}), each, c_topic="${item.name}")
    t.deploy(process(t.key, [start(), work, end()], [boundary("caught", "a", error()), user("mend")]))
    t.start(items=[{"name": "x"}, {"name": "y"}])
    t.throw("y", "E")


def multi_instance_until(t):
    t.deploy(line(t.key, user("u", many(5, until="${enough}", sequential=True)), task("quick", many(3)), user("after")))
    t.start()
    t.complete("u", enough=False)
    t.complete("u", enough=True)


def a_message_named_by_an_expression(t):
    t.deploy(line(t.key, receive("r", "paid"), user("u")).replace('name="paid"', 'name="paid-${n}"'))
    t.start(n=1)
    t.send("paid-2")
    t.send("paid-1")
