"""The experiment of examples/acks, and its publisher when no acknowledgement ever comes."""

import subprocess
import sys

from project import ROOT


def test_acks_0_loses_acks_1_duplicates_and_the_inbox_or_idempotence_does_neither(kafka):
    command = [sys.executable, ROOT / "examples/acks/run.py", "--prefix", kafka.name("acks-")]
    lines = subprocess.check_output(command, text=True, timeout=300).splitlines()[2:]
    none, leader, inbox, idempotent = ([int(cell) for cell in line.split("|")[2:6]] for line in lines)
    assert min(none[0], leader[0], idempotent[0]) >= 10
    assert none[1:] == [200 - none[0], 0, none[0]]
    assert leader[1:] == [200, leader[0], 0]
    assert inbox[1:] == idempotent[1:] == [200, 0, 0]

    # Another client sees the same, and that each copy of an event has the same id.
    assert [record.json["n"] for record in kafka.consume(kafka.name("acks-all"))] == list(range(200))
    copies = kafka.consume(kafka.name("acks-1"))
    assert len(copies) == 200 + leader[0]
    assert len({(record.json["n"], record.headers["event_id"]) for record in copies}) == 200


def test_an_event_that_is_never_acknowledged_is_a_timeout_although_it_was_written(kafka):
    topic = kafka.create("unanswered")
    with kafka.proxy(lose_acks=1) as proxy:
        properties = [f"bootstrap.servers={proxy.address}", "message.timeout.ms=3000"]
        command = [ROOT / "build/examples/acks_example", topic, "1", *properties]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert result.stdout.split()[1] == "timeout"
    assert "may have been written" in result.stderr
    assert kafka.values(topic) == [b'{"n":0}']
