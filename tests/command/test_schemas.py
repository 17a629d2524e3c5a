"""Formats and schemas, without a registry and with a mock of one."""

import json

import pytest
from logs import LogProject
from project import counts, eventually, numbers
from registry import MockRegistry


def record(name="Order", **fields):
    members = [{"name": k} | (v if isinstance(v, dict) and "default" in v else {"type": v}) for k, v in fields.items()]
    return {"type": "record", "name": name, "namespace": "shop", "fields": members}


SCHEMAS = {
    "s.avsc": json.dumps(record(n="long", tags={"type": "array", "items": "int"})),
    "s.proto": 'syntax = "proto3"; package shop; message Order { int64 n = 1; repeated int32 tags = 2; }',
    "s.json": json.dumps({"title": "shop.Order", "properties": {"tags": {"items": {"type": "integer"}}}}),
}


@pytest.fixture
def log(lite):
    for name, text in SCHEMAS.items():
        lite.write(name, text)
    return LogProject(lite)


@pytest.fixture
def registry():
    with MockRegistry() as mock:
        yield mock


def put(log, *values, headers=()):
    """Publishes any bytes, by way of the outbox."""
    relay = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": "orders"}}
    log.pawl.write("relay.yaml", json.dumps({"pipelines": {"relay": relay}}))
    log.pawl("migrate", "-c", "relay.yaml")
    rows = ", ".join(f"('orders', x'{value.hex()}', '{json.dumps(dict(headers))}')" for value in values)
    log.pawl.execute(f"INSERT INTO pawl_outbox (topic, payload, headers) VALUES {rows}")
    log.pawl("run", "--drain", "-c", "relay.yaml")


@pytest.mark.parametrize("registered", [False, True])
@pytest.mark.parametrize("schema", SCHEMAS)
def test_published_and_read_again_with_a_violation_and_a_tombstone(log, registry, schema, registered):
    pawl, top = log.pawl, {"schema_registry": registry.url} if registered else {}
    pawl.write("in.jsonl", '{"n":1,"tags":[7]}\n{"n":2,"tags":[]}\n{"n":3,"tags":[1,"private"]}\n')
    load = {"source": {"file": "in.jsonl"}, "sink": {"topic": "orders", "schema": schema}}
    read = log.pipeline(schema=schema, fields={"n": "int", "tags": "json"}, sink={"table": "t", "key": "n"})
    log.configure(pipelines={"load": load, "p": read}, **top)
    assert "private" not in pawl("run", "--drain", code=3).err
    (letter,) = pawl.dead()
    assert (letter["origin"], "at /tags/1" in letter["reason"]) == ("in.jsonl:3", True)
    log.produce("2", "--tombstones")
    pawl("run", "--drain")
    assert pawl.rows("SELECT * FROM t") == [(1, "[7]")]
    assert json.loads(log.values(*([] if registered else ["--schema", schema]))[0])["tags"] == [7]
    assert log.values("--raw")[0].startswith("\0\0\0\0\1") == registered
    assert list(registry.subjects) == ["orders-value"] * registered


def test_a_json_schema_with_references_and_patterns_guards_a_file(lite):
    word = {"$id": "http://example.org/word", "definitions": {"word": {"type": "string", "pattern": "^(a|b)*$"}}}
    properties = {"id": {"$ref": "parts/word.json#/definitions/word"}, "next": {"$ref": "#"}, "day": {"format": "date"}}
    lite.write("parts/word.json", json.dumps(word))
    lite.write("s.json", json.dumps({"properties": properties, "required": ["id"]}))
    events = [
        {"id": "ab" * 50_000, "day": "2026-02-28"},
        {"id": "a", "next": {"id": "c"}},
        {},
        {"id": "", "day": "2026-02-30"},
    ]
    lite.write("in.jsonl", "".join(json.dumps(event) + "\n" for event in events))
    lite.configure(schema="s.json", fields={"id": "text"})
    assert lite.drain(code=3) == counts(done=1, dead=3)
    assert [letter["reason"].split(": ")[0].split()[-1] for letter in lite.dead()] == ["/next/id", "/", "/day"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.avsc", json.dumps(record(n="lnog")), 'no type "lnog"'),
        ("s.avsc", "{", "not valid JSON"),
        ("typo.avsc", None, "typo.avsc: No such file"),
        ("s.avsc", json.dumps(record(n="Order")), "holds itself"),
        ("s.json", '{"type": "strnig"}', "strnig"),
        ("s.json", '{"anyOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": {"$ref": "#"}}}', "leads back to itself"),
        ("s.proto", "message A {\n int32 = 1; }", "line 2"),
        ("s.proto", 'syntax = "proto3"; import "b.proto"; message A {}', "b.proto"),
        ("s.json", '{"$ref": "http://127.0.0.1:9/x"}', "no file beside it"),
        ("s.json", '{"unevaluatedProperties": false}', "later draft"),
        ("s.json", '{"pattern": "("}', "not a regular expression"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused(log, name, text, message):
    if text:
        log.pawl.write(name, text)
    log.run_as(schema=name)
    assert message in log.pawl("check", code=2).err


def test_text_and_raw_bytes(pawl):
    pawl.write("in.log", "one, two\r\n{three\n")
    pawl.configure("in.log", format="text", fields={"line": "text"})
    pawl.drain()
    assert pawl.column("SELECT line FROM t ORDER BY length(line)") == ["{three", "one, two"]
    pawl.write("in.bin", b"\xff\x00a\n")
    sink = {"setup": "CREATE TABLE IF NOT EXISTS b (x bytea)", "sql": "INSERT INTO b SELECT _raw FROM batch"}
    pawl.configure("in.bin", format="raw", fields={}, sink=sink)
    pawl.drain()
    assert pawl.column("SELECT x FROM b") == ["ff0061"]


def test_a_registry_that_is_down_makes_no_dead_letter_and_an_unknown_id_does(log, registry):
    pawl = log.pawl
    registry.register("a", record(n="long"))
    put(log, b"\0\0\0\0\1\2", b"\0\0\0\0\2\4", b"\0\0\0\0\1\6", b"\0\0\0\0\1\x80", b'{"n":9}')
    log.run_as(format="avro", top={"schema_registry": {"url": registry.url, "user": "me", "password": "hunter2"}})
    for registry.status, registry.authorization, message in [
        (None, "other", "check its `user`"),
        (404, "Basic bWU6aHVudGVyMg==", "check its `url`"),
        (503, "Basic bWU6aHVudGVyMg==", "answered 503"),
    ]:
        assert message in pawl.failure("--wait", "100ms")
    assert (pawl.dead(), "hunter2" in pawl("check").out) == ([], False)

    node = pawl.start()
    eventually(lambda: "answered 503" in pawl.log())
    registry.requests.clear()
    registry.status = None
    pawl.await_done(2)
    pawl.stop(node)
    assert (pawl.column(), len(registry.requests) <= 3) == ([1, 3], True)
    for letter, reason in zip(
        pawl.dead(), ["no schema with the id 2", "at /n: the bytes end", "carries no id"], strict=True
    ):
        assert reason in letter["reason"]
    registry.register("b", record(n="int"))
    pawl("dlq", "replay", "--reason", "no schema with")
    pawl.drain()
    assert pawl.column() == [1, 2, 3]


def test_subjects_compatibility_and_a_token(log, registry):
    pawl, registry.authorization = log.pawl, "Bearer t0ken"
    pawl.write("in.jsonl", '{"n":1,"tags":[]}\n')

    def publish(code=0, **sink):
        top = {"schema_registry": {"url": registry.url, "token": "t0ken"}}
        log.run_as(source={"file": "in.jsonl"}, sink={"topic": "orders"} | sink, top=top)
        pawl("pipeline", "reset", "p", "--yes")
        return pawl("run", "--drain", code=code).err

    assert "has no subject" in publish(1, format="avro")
    assert "`register` is false" in publish(1, schema={"file": "s.avsc", "register": False})
    for more in ({}, {"naming": "record"}, {"naming": "topic_record"}, {"subject": "a/b"}):
        publish(schema={"file": "s.avsc"} | more)
    assert list(registry.subjects) == ["orders-value", "shop.Order", "orders-shop.Order", "a/b"]
    publish(format="avro")
    log.produce('{"n":1,"tags":[]}', "--latest-schema")
    registry.compatible = False
    pawl.write("s.avsc", json.dumps(record(n="string")))
    assert 'not compatible with the latest of the subject "orders-value"' in publish(1, schema="s.avsc")
    assert (len(registry.schemas), log.values()) == (4, ['{"n":1,"tags":[]}'] * 6)


@pytest.mark.parametrize("schema", SCHEMAS)
def test_references_are_registered_and_fetched(log, registry, schema):
    pawl = log.pawl
    files = {
        "m.avsc": json.dumps(record("Money", cents="int")),
        "s.avsc": json.dumps(record(total="shop.Money")),
        "m.proto": 'syntax = "proto3"; message Money { int32 cents = 1; }',
        "s.proto": 'syntax = "proto3"; import "m.proto"; import "google/protobuf/timestamp.proto"; message A {}'
        "message B { message Order { Money total = 1; google.protobuf.Timestamp at = 2; } }",
        "m.json": '{"required": ["cents"]}',
        "s.json": '{"properties": {"total": {"$ref": "m.json"}}}',
    }
    for name, text in files.items():
        pawl.write(name, text)
    pawl.write("in.jsonl", '{"total":{"cents":5}}\n')
    more = {"s.avsc": {"references": ["m.avsc"]}, "s.proto": {"message": "B.Order"}}.get(schema, {})
    load = {"source": {"file": "in.jsonl"}, "sink": {"topic": "orders", "schema": {"file": schema} | more}}
    read = log.pipeline(fields={"n": {"type": "int", "from": "/total/cents"}})
    log.configure(pipelines={"load": load, "p": read}, schema_registry=registry.url)
    pawl("run", "--drain")
    assert (pawl.column(), len(registry.schemas[1]["references"])) == ([5], 1)


def test_a_topic_sink_keeps_the_bytes_unless_it_is_told_a_format_and_a_handler_gets_json(log, service):
    read = {"schema": "s.avsc", "source": {"topic": "orders", "start": "earliest"}}
    sinks = {"a": {"topic": "same"}, "b": {"topic": "json", "format": "json"}, "c": {"http": service.url}}
    log.configure(pipelines={name: read | {"sink": sink} for name, sink in sinks.items()})
    assert "at /tags: it is missing" in log.produce(numbers([1]), "--schema", "s.avsc", code=1).err
    log.produce('{"n":1,"tags":[]}', "--schema", "s.avsc")
    log.pawl("run", "--drain")
    assert [log.consume(topic=name)[0]["value"] for name in ("same", "json")] == ["\2\0", '{"n":1,"tags":[]}']
    assert service.taken == [{"n": 1, "tags": []}]
