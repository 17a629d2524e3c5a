"""Where Pawl differs from Camunda on purpose. docs/camunda.md lists the same."""

STUCK = ["undefined retries=0 priority=0 failed"]
NOT_FOUND = {"status": 404, "reply": {"type": "InvalidRequestException"}}
CALLS = ["c#multiInstanceBody", "sub", "sub#multiInstanceBody"]

# By scenario and step's number: Pawl's answer, or the members in which it differs. None removes one.
DIFFERENCES = {
    # An error that nothing catches opens an incident.
    "uncaught_error": {3: {"state": None, "active": None, "jobs": STUCK, "incidents": ["failedJob a"]}},
    "uncaught_error_end_event": {
        1: {"state": "ACTIVE", "active": ["raise"], "jobs": STUCK, "incidents": ["failedJob raise"]}
    },
    # A delegate is a wait state, which has begun while its job waits.
    "delegates": {step: {"visited": ["d", "start"]} for step in (1, 3, 5)},
    "delegate_without_async": {
        1: {
            "state": "ACTIVE",
            "active": ["d"],
            "visited": ["d", "start"],
            "jobs": ["undefined retries=3 priority=0"],
            "variables": None,
        }
    },
    # Cron is Quartz's.
    "cron": {3: ["Sun"], 4: ["2080-01-01"]},
    # An incident is listed once, where it happened.
    "incident_in_a_called_process": {3: {"incidents": None}},
    # What has finished is not active.
    "multi_instance_parallel": {2: {"active": ["a", "a", "a#multiInstanceBody"]}},
    "multi_instance_async": {3: {"active": ["a", "a#multiInstanceBody"]}},
    "multi_instance_scopes": {
        3: {"active": ["c", *CALLS]},
        5: {"active": ["c", "c", *CALLS]},
        7: {"active": ["c", *CALLS]},
    },
    # A link that catches is in the history.
    "links_and_thrown_messages": {3: {"visited": ["end", "land", "none", "start", "told"]}},
    # Nothing is serialised as Java does it.
    "multi_instance_with_inputs_and_an_error": {2: {"variables": {"item": 'Object {"name":"y"}'}}},
    # Arithmetic on whole numbers is always Long, and Java's types are not worked out.
    "expressions": {5: "Long -3"},
    "variable_types": {2: {"reply": {"valueInfo": {"objectTypeName": "java.util.HashMap"}}}},
    # A job that is given attempts again is due at once. The caller's mistakes are 400 and 404. Some members differ.
    "routes_of_operators": {
        22: {"status": 400},
        23: {"jobs": ["check retries=4 priority=0 failed"]},
        24: {"jobs": [f"check retries=4 priority={2**40} failed"]},
        32: NOT_FOUND,
    },
    "routes_of_the_modeler": {20: [400, "ParseException", "ENGINE-09005"]},
    "routes_of_applications": {
        5: ["review", None, None],
        19: NOT_FOUND,
        22: {"reply": {"startActivityId": None}},
        26: NOT_FOUND,
    },
    "routes_of_messages": {10: {"reply": {"execution": {"ended": False}}}},
    "routes_of_workers": {29: {"reply": {"failedActivityId": "a"}}},
    "call_activity": {10: {"error": "ProcessEngineException"}},
}


def patched(theirs, ours):
    if not isinstance(ours, dict):
        return ours
    if isinstance(theirs, list):
        return [patched(each, ours) for each in theirs]
    members = theirs | {name: patched(theirs.get(name), value) for name, value in ours.items()}
    return {name: value for name, value in members.items() if name not in ours or ours[name] is not None}


def expected_of(name, recorded):
    expected = dict(recorded)
    for action, theirs in recorded.items():
        # Camunda answers 404 when a job fails in the model, and 500 when it fails in a delegate.
        if " run " in action and theirs["status"] == 404:
            expected[action] = theirs | {"status": 500, "error": "RestException"}
    for number, ours in DIFFERENCES.get(name, {}).items():
        action = list(recorded)[number - 1]
        expected[action] = patched(recorded[action], ours)
        assert expected[action] != recorded[action], f"{action} is no difference"
    return expected
