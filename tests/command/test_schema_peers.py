"""Pawl beside confluent-kafka's serializers, through the real broker and Apicurio Registry."""

import json
import subprocess
import urllib.request
from contextlib import suppress

from logs import LogProject
from project import ROOT, eventually
from registry import MockRegistry
from sender import free_port, is_open

SHARED = [
    {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
    {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    {"name": "day", "type": {"type": "int", "logicalType": "date"}},
    {"name": "maybe", "type": {"type": "array", "items": ["null", "double"]}},
]
VALUES = {"price": -128, "at": "1969-12-31T23:59:59.999999Z", "day": "2026-03-04", "maybe": [None, 1.5]}
IN_PYTHON = VALUES | {"price": "-128.00", "at": "1969-12-31 23:59:59.999999+00:00"}
BIG = 2**53 + 1


def schema_of(kind, other, number):
    if kind == "protobuf":
        order = f"message Order {{ int64 n = 1; string {other} = {number}; }}"
        return f'syntax = "proto3";\npackage shop;\nmessage Other {{}}\n{order}\n'
    if kind == "json":
        return json.dumps({"title": "Order", "properties": {"n": {"type": "integer"}, other: {"type": "string"}}})
    fields = [{"name": "n", "type": "long"}, {"name": other, "type": "string", "default": "none"}, *SHARED]
    return json.dumps({"type": "record", "name": "Order", "namespace": "shop", "fields": fields})


def exchange(log, python, kind, url, verb):
    pawl, topic = log.pawl, log.name(kind + verb)
    old, new = (f"{age}.{ {'avro': 'avsc', 'protobuf': 'proto'}.get(kind, kind) }" for age in ("old", "new"))
    pawl.write(old, schema_of(kind, "gone", 2))
    pawl.write(new, schema_of(kind, "added", 3))
    log.kafka.create(topic)

    def peer(verb):
        command = [python, ROOT / "tests/python/peer.py", verb, kind, log.kafka.address, url, topic, old]
        return subprocess.check_output(command, cwd=pawl.folder)

    peer(verb)
    read = {"source": {"topic": topic, "group": topic}, "schema": new, "sink": {"file": "-"}}
    log.configure(pipelines={topic: read}, schema_registry=url)
    assert (
        json.loads(pawl("run", "--drain").out)
        == {
            "avro": {"n": BIG, "added": "none"} | VALUES,
            "protobuf": {"n": str(BIG), "added": ""},
            "json": {"n": BIG, "gone": "é"},
        }[kind]
    )
    if verb == "guid":
        return
    order = json.dumps({"n": BIG, "added": "x"} | (VALUES if kind == "avro" else {}))
    log.produce(order, "--schema", new, *(["--message", "Order"] if kind == "protobuf" else []), topic=topic)
    assert (
        json.loads(peer("read"))
        == {
            "avro": {"n": BIG, "gone": "none"} | IN_PYTHON,
            "protobuf": {"n": str(BIG)},
            "json": {"n": BIG, "added": "x"},
        }[kind]
    )


def test_each_reads_what_the_other_writes_across_an_added_and_a_removed_field(lite, kafka):
    log, port = LogProject(lite, kafka), free_port()
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    with subprocess.Popen([ROOT / "scripts/registry", str(port)], cwd=lite.folder) as apicurio:
        try:
            install = [ROOT / "scripts/python-tools", "confluent-kafka[avro,json,protobuf]==2.16.2"]
            python = subprocess.check_output(install, text=True).strip() + "/python"
            with MockRegistry() as mock:
                for kind in ("avro", "protobuf", "json"):
                    exchange(log, python, kind, mock.url, "guid")
            while not is_open(port):
                with suppress(subprocess.TimeoutExpired):
                    raise AssertionError(f"the registry ended with {apicurio.wait(0.1)}")
            eventually(lambda: urllib.request.urlopen(url + "/subjects").status == 200)
            for kind in ("avro", "protobuf", "json"):
                exchange(log, python, kind, url, "write")

            topic, headers = log.name("avrowrite"), {"Content-Type": "application/json"}
            rule = urllib.request.Request(
                f"{url}/config/{topic}-value", b'{"compatibility":"BACKWARD"}', headers, method="PUT"
            )
            urllib.request.urlopen(rule)
            lite.write("bad.avsc", schema_of("avro", "added", 3).replace('"long"', '"string"', 1))
            assert "not compatible" in log.produce("{}", "--schema", "bad.avsc", topic=topic, code=2).err
        finally:
            apicurio.kill()
