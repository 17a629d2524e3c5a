"""Small BPMN models, written as paths. An attribute or tag that starts with `c_` is in Camunda's namespace."""

import re
from dataclasses import dataclass
from itertools import count
from xml.sax.saxutils import escape, quoteattr

NAMESPACES = (
    'xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:camunda="http://camunda.org/schema/1.0/bpmn" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" targetNamespace="tests"'
)
FORMAL = {"xsi:type": "tFormalExpression"}


@dataclass
class Node:
    id: str
    xml: str


@dataclass
class Flow:
    """Stands between two nodes of a path, to give their flow a condition or an id."""

    condition: str = ""
    id: str = ""


def tag(kind, /, *children, **attributes):
    def spelled(name):
        return re.sub("^c_", "camunda:", name)

    def text(value):
        return quoteattr(str(value).lower() if isinstance(value, bool) else str(value))

    listed = "".join(f" {spelled(name)}={text(value)}" for name, value in attributes.items())
    return f"<{spelled(kind)}{listed}>{''.join(children)}</{spelled(kind)}>"


def node(kind, name, /, *children, **attributes):
    extensions = [child for child in children if child.startswith("<camunda:")]
    others = [child for child in children if child not in extensions]
    wrapped = [tag("extensionElements", *extensions)] if extensions else []
    return Node(name, tag(kind, *wrapped, *others, id=name, **attributes))


def maker(kind, default=None):
    return lambda name=default, /, *children, **attributes: node(kind, name, *children, **attributes)


start, end = maker("startEvent", "start"), maker("endEvent", "end")
user, manual, task = maker("userTask"), maker("manualTask"), maker("task")
exclusive, parallel, race = maker("exclusiveGateway"), maker("parallelGateway"), maker("eventBasedGateway")
catch = maker("intermediateCatchEvent")
TERMINATE = tag("terminateEventDefinition")
CAUGHT = {"c_errorCodeVariable": "code", "c_errorMessageVariable": "text"}
ASYNC = {"c_asyncBefore": True}


def external(name, /, *children, kind="serviceTask", **attributes):
    return node(kind, name, *children, **{"c_type": "external", "c_topic": name} | attributes)


def delegate(name, handler, /, *children, **attributes):
    return node("serviceTask", name, *children, c_delegateExpression=f"${{{handler}}}", **attributes)


def receive(name, message_name, /, *children):
    return node("receiveTask", name, *children, messageRef=f"message_{message_name}")


def call(name, key, /, *children, **attributes):
    return node("callActivity", name, *children, calledElement=key, **attributes)


def boundary(name, host, /, *children, interrupting=True, **attributes):
    return node("boundaryEvent", name, *children, attachedToRef=host, cancelActivity=interrupting, **attributes)


def subprocess(name, /, *parts, **attributes):
    """Each part is a path, or XML."""
    xml = [part for part in parts if isinstance(part, str)]
    return node("subProcess", name, *xml, joined(name, [part for part in parts if part not in xml]), **attributes)


def on_event(name, /, *paths):
    return [subprocess(name, *paths, triggeredByEvent=True)]


def failing(name, *children, **attributes):
    """It fails unless the variable `ok` is true."""
    return [task(name, *children, **attributes), Flow("${ok}")]


def timer(when, kind="timeDuration"):
    return tag("timerEventDefinition", tag(kind, escape(when), **FORMAL))


def message(name):
    return tag("messageEventDefinition", messageRef=f"message_{name}")


def error(code=None, **attributes):
    return tag("errorEventDefinition", **({"errorRef": f"error_{code}"} if code else {}), **attributes)


def cycle(text):
    return tag("c_failedJobRetryTimeCycle", escape(text))


def mapping(inputs=None, outputs=None):
    def parameter(kind, name, value):
        return tag(kind, value if value.startswith("<camunda:") else escape(value), name=name)

    return tag(
        "c_inputOutput",
        *(parameter("c_inputParameter", *pair) for pair in (inputs or {}).items()),
        *(parameter("c_outputParameter", *pair) for pair in (outputs or {}).items()),
    )


def many(times=None, until=None, sequential=False, **attributes):
    return tag(
        "multiInstanceLoopCharacteristics",
        tag("loopCardinality", str(times), **FORMAL) if times is not None else "",
        tag("completionCondition", escape(until), **FORMAL) if until else "",
        isSequential=sequential,
        **attributes,
    )


def joined(scope, paths):
    """A path holds nodes, the ids of nodes that are in another, and flows."""
    lines, numbers = [], count(1)
    for path in paths:
        last, flow = None, Flow()
        for item in path:
            if isinstance(item, Flow):
                flow = item
                continue
            name = item if isinstance(item, str) else item.id
            if isinstance(item, Node):
                lines.append(item.xml)
            if last:
                condition = tag("conditionExpression", escape(flow.condition), **FORMAL) if flow.condition else ""
                flow_id = flow.id or f"{scope}_flow{next(numbers)}"
                lines.append(tag("sequenceFlow", condition, id=flow_id, sourceRef=last, targetRef=name))
            last, flow = name, Flow()
    return "\n" + "\n".join(lines) + "\n"


def process(key, /, *paths, **attributes):
    body = tag("process", joined(key, paths), id=key, isExecutable=True, **attributes)
    messages, errors = (sorted(set(re.findall(f'Ref="{kind}_([^"]+)"', body))) for kind in ("message", "error"))
    declared = [tag("message", id=f"message_{name}", name=name) for name in messages]
    declared += [tag("error", id=f"error_{code}", name=code, errorCode=code) for code in errors]
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<definitions {NAMESPACES}>{"".join(declared)}\n{body}</definitions>\n'
    )


def line(key, /, *nodes, **attributes):
    """A process that goes from its start through `nodes` to its end."""
    return process(key, [start(), *nodes, end()], **attributes)
