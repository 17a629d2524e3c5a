"""Where Pawl differs from Camunda on purpose. docs/camunda.md gives the reasons."""

# By scenario and step: Pawl's answer, or the members in which it differs. None removes one.
DIFFERENCES = {}


def expected_of(name, recorded):
    expected = dict(recorded)
    for action, ours in DIFFERENCES.get(name, {}).items():
        theirs = recorded[action]
        if isinstance(ours, dict):
            ours = {member: value for member, value in (theirs | ours).items() if value is not None}
        assert ours != theirs, f"{action} is no difference"
        expected[action] = ours
    return expected
