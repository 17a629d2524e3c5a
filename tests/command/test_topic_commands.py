"""`pawl topic`, on both logs."""

import gzip
import json
import signal
import socket
import subprocess

import pytest
from logs import LogProject
from project import PAWL, eventually, numbers

KEYS = ["", "a", "o-17", "17", "Zürich", "東京", "x" * 300, *(f"key-{n}" for n in range(30))]


def keyed(keys):
    return "".join(json.dumps({"id": key}, ensure_ascii=False) + "\n" for key in keys)


def spawn(pawl, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    pawl.processes.append(subprocess.Popen([PAWL, *arguments], cwd=pawl.folder, bufsize=0, **pipes))
    return pawl.processes[-1]


def test_a_topic_is_created_once_listed_and_described(topics):
    pawl, prices = topics.pawl, topics.name("prices")
    settings = "--partitions", "2", "--retention", "30d", "--retention-bytes", "1GiB", "--compact"
    assert pawl.json("topic", "create", prices, *settings) == [{"name": prices, "created": True}]
    assert "exists already" in pawl("topic", "create", prices, *settings).out
    assert "differs in partitions" in pawl("topic", "create", prices, "--partitions", "3", code=2).err
    assert "set its partitions there" in pawl("topic", "create", topics.orders, "--partitions", "3", code=2).err

    listed = {topic["name"]: topic["partitions"] for topic in pawl.json("topic", "list")}
    assert (listed[topics.orders], listed[prices]) == (1, 2)
    assert topics.describe(prices) == {
        "name": prices,
        "retention_ms": 30 * 86_400_000,
        "retention_bytes": 2**30,
        "compact": True,
        "replication": 1 if topics.kafka else None,
        "partitions": [{"partition": 0, "first": 0, "end": 0}, {"partition": 1, "first": 0, "end": 0}],
        "groups": {},
    }
    assert "compacted, kept for 30d" in pawl("topic", "describe", prices).out
    assert topics.audit() == [("topic create", prices, "2 partitions")]


def test_lines_come_back_with_their_keys_headers_and_ids(topics):
    topics.configure({"partitions": 3})
    lines = ['{"o":{"id":"007"}}', '{"o": {"id": 1.50}}', '{"o":{"id":"\\u00e9"}}', '{"o":{"id":"007"},"n":2}']
    arguments = "--key", "/o/id", "--header", "tenant_id=a=b", "--receipts", "--json"
    *receipts, summary = map(json.loads, topics.produce("\n".join(lines), *arguments).out.splitlines())

    assert summary == {"published": 4, "failed": 0, "failures": {}, "rejects": None}
    records = {(record["partition"], record["offset"]): record for record in topics.consume()}
    found = [records[receipt["partition"], receipt["offset"]] for receipt in receipts]
    assert [record["value"] for record in found] == lines
    assert [record["key"] for record in found] == ["007", "1.50", "é", "007"]
    assert [record["headers"] for record in found] == [
        {"event_id": receipt["event_id"], "tenant_id": "a=b"} for receipt in receipts
    ]
    assert len({receipt["event_id"] for receipt in receipts}) == 4
    assert topics.audit() == [("topic produce", topics.orders, "4 published")]


def test_a_tombstone_the_text_null_and_any_bytes_stay_apart(topics):
    topics.produce(b"null\n\xff\x00\n")
    topics.produce("gone\n", "--tombstones")
    topics.produce('{"k":"too","e":7}\n', "--tombstones", "--key", "/k", "--id", "/e")
    null, binary, gone, too = topics.consume()
    assert (null["key"], null["value"]) == (None, "null")
    assert binary["value_hex"] == "ff00"
    assert (gone["key"], gone["value"]) == ("gone", None)
    assert (too["key"], too["value"], too["headers"]) == ("too", None, {"event_id": "7"})
    assert topics.pawl("topic", "consume", topics.orders, "--drain").stdout == b"null\n\xff\x00\n\n\n"


def test_consuming_begins_where_it_is_told_and_stores_no_position(topics):
    topics.configure({"partitions": 2})
    topics.produce("a\nb\nc\n", "--partition", "1")
    assert topics.values("--partition", "1", "--offset", "1", "--limit", "1") == ["b"]
    assert topics.values("--partition", "0") == topics.values("--from", "latest") == []
    assert topics.values("--from", "2100-01-01T00:00:00Z") == []
    assert topics.values("--from", "2020-01-01T00:00:00Z") == topics.values() == ["a", "b", "c"]
    assert topics.describe()["groups"] == {}
    beyond = topics.pawl("topic", "consume", topics.orders, "--partition", "1", "--offset", "4", code=2)
    assert "starts at 0 and ends at 3" in beyond.err


def test_a_line_from_an_open_pipe_reaches_a_follower(topics):
    consumer = spawn(topics.pawl, "topic", "consume", topics.orders, "--from", "latest")
    assert b"Following" in consumer.stderr.readline()
    producer = spawn(topics.pawl, "topic", "produce", topics.orders)
    for line in b"one\n", b"two\n":
        producer.stdin.write(line)
        assert consumer.stdout.readline() == line
    for process in producer, consumer:
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert b"Published 2 records" in producer.stdout.read()


def test_lines_that_fail_are_named_classed_and_kept(topics):
    bad = ["{broken", '{"other":1}', '{"id":null}', '{"id":[1]}']
    result = topics.produce("\n".join(['{"id":1}', "", *bad, '{"id":2}']), "--key", "/id", "--json", code=1)
    summary = json.loads(result.out)
    assert (summary["published"], summary["failures"]) == (2, {"serialization": 4})
    assert "-:3: serialization: not valid JSON" in result.err
    assert "-:4: serialization: it has no value at --key /id" in result.err
    assert (topics.pawl.folder / summary["rejects"]).read_text().splitlines() == bad
    assert topics.values() == ['{"id":1}', '{"id":2}']


def test_many_lines_keep_the_order_of_their_keys(topics):
    topics.configure({"partitions": 3})
    lines = [f'{{"k":{n % 7},"n":{n}}}' for n in range(100_000)]
    topics.produce("\n".join(lines), "--key", "/k")
    found = topics.pawl("topic", "consume", topics.orders, "--drain").out.splitlines()
    assert sorted(found, key=lambda line: line[5]) == sorted(lines, key=lambda line: line[5])


def test_describe_shows_each_groups_lag(topics):
    topics.configure({"partitions": 2}, pipelines={"p": topics.pipeline()})
    topics.produce(numbers(range(5)), "--partition", "0")
    topics.produce(numbers(range(2)), "--partition", "1")
    assert topics.pawl.drain()["done"] == 7
    topics.produce(numbers(range(3)), "--partition", "1")
    partitions = [{"partition": 0, "next": 5, "lag": 0}, {"partition": 1, "next": 2, "lag": 3}]
    assert topics.describe()["groups"] == {topics.name("p"): {"lag": 3, "partitions": partitions}}
    assert topics.pawl("topic", "describe", topics.orders).out.split()[-4:] == [topics.name("p"), "1", "2", "3"]


def test_a_pipeline_that_has_not_run_lags_from_its_start(lite):
    log = LogProject(lite)
    late = log.pipeline(source={"topic": "orders", "start": "latest"}, sink={"table": "u"})
    log.configure(pipelines={"p": log.pipeline("early"), "late": late})
    log.produce(numbers(range(3)))
    assert {name: group["lag"] for name, group in log.describe()["groups"].items()} == {"early": 3, "late": 0}


@pytest.mark.parametrize(
    ("name", "content", "arguments"),
    [
        ("windows.jsonl", b'\xef\xbb\xbf{"id":"\xc3\xa9"}\r\n\r\n  \r\n{"id":2}', []),
        ("joined.txt", b'{"id":"\xc3\xa9"}\n\xef\xbb\xbf{"id":2}\n\n', []),
        ("packed.gz", gzip.compress('{"id":"é"}\n{"id":2}\n'.encode(), mtime=0), []),
        ("array.json", '[\n  {"id":"é"},\n  {"id":2}\n]\n'.encode(), []),
        ("wide.txt", '{"id":"é"}\r\n{"id":2}\r\n'.encode("utf-16"), ["--encoding", "utf-16"]),
        ("latin.txt", '{"id":"é"}\n{"id":2}\n'.encode("cp1252"), ["--encoding", "windows-1252"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_come_as_people_save_them(lite, name, content, arguments):
    log = LogProject(lite)
    lite.write(name, content)
    log.produce("", name, "--key", "/id", *arguments)
    assert [(record["key"], record["value"]) for record in log.consume()] == [("é", '{"id":"é"}'), ("2", '{"id":2}')]


def test_damaged_input_publishes_what_came_before_and_says_so(lite):
    log = LogProject(lite)
    result = log.produce(gzip.compress(b"a\nb\n") + gzip.compress(b"c\n")[:11], code=2)
    assert "middle of compressed data" in result.err
    assert "follows line 2" in result.err
    assert "-:2: the record is over the limit" in log.produce("c\n" + "x" * 18_000_000 + "\nd\n", code=2).err
    lite.write("long.txt", "x" * 18_000_000 + "\nd\n")
    assert "long.txt:1: too_large" in log.produce("", "long.txt", code=1).err
    assert log.values() == ["a", "b", "c", "d"]


def test_wrong_usage_is_explained(lite):
    log = LogProject(lite)
    for arguments, message in {
        "produce order": 'did you mean "orders"',
        "produce orders absent.jsonl": "cannot read absent.jsonl",
        "produce orders --partition 1": "has no partition 1",
        "produce orders --header x": "NAME=VALUE",
        "produce orders --rejects pawl.yaml": "takes a new file",
        "produce orders --encoding klingon": "no encoding",
        "produce orders -X ack=1": 'did you mean "acks"',
        "consume orders --from soon": "--from must be",
        "consume orders --offset 1": "--partition",
        "create a/b": "cannot name a topic",
        "create t --retention 30": "--retention must be",
        "create t --retention-bytes much": "--retention-bytes must be",
        "compact orders": "keeps everything",
    }.items():
        assert message in lite("topic", *arguments.split(), code=2).err, arguments
    assert "--encoding" in log.produce("a\n".encode("utf-16"), code=2).err
    assert log.values() == []


def test_compact_leaves_the_latest_of_each_key(pawl):
    log = LogProject(pawl)
    log.configure({"compact": True})
    log.produce(keyed("abab"), "--key", "/id")
    log.produce("b\n", "--tombstones")
    assert pawl.json("topic", "compact", "orders") == [{"expired": 0, "compacted": 3}]
    assert [(record["offset"], record["value"]) for record in log.consume()] == [(2, '{"id": "a"}'), (4, None)]
    assert log.audit()[-1] == ("topic compact", "orders", "0 expired, 3 compacted")


def test_a_drain_reads_first_then_applies_retention_and_warns_of_what_is_lost(pawl):
    log = LogProject(pawl)
    pipelines = {"p": log.pipeline(), "idle": log.pipeline("idle", sink={"table": "u"})}
    log.configure({"retention": "1ms"}, pipelines=pipelines)
    log.produce(numbers([1]))
    pawl("run", "--drain")
    log.produce(numbers([2, 3]))
    warnings = pawl("run", "--drain", "--only", "p").err
    assert pawl.column() == [1, 2, 3]
    assert 'retention deleted offsets 1 to 2 of orders[0], which pipeline "idle" has not read' in warnings
    assert log.describe()["partitions"] == [{"partition": 0, "first": 3, "end": 3}]


def test_java_and_kcat_read_what_we_write_and_the_reverse(lite, kafka):
    log, theirs = LogProject(lite, kafka), kafka.create("theirs", 7)
    log.configure({"partitions": 7})
    log.produce(keyed(KEYS), "--key", "/id", "--header", "city=Zürich")
    log.produce("a\n", "--tombstones")
    ours = log.consume()
    facts = "partition", "offset", "key", "value", "headers"
    assert [[record[fact] for fact in facts] for record in kafka.java_consume(log.orders)] == [
        [record[fact] for fact in facts] for record in ours
    ]
    seen = [json.loads(line) for line in kafka.kcat("-C", "-e", "-J", "-t", log.orders).splitlines()]
    assert sorted((line["partition"], line["offset"], line["key"], line["payload"]) for line in seen) == [
        tuple(record[fact] for fact in facts[:4]) for record in ours
    ]

    values = None, "", "null"
    sent = [{"key": key, "value": values[n % 3], "headers": {"n": str(n)}} for n, key in enumerate(KEYS)]
    places = kafka.java_produce(theirs, sent)
    kafka.kcat("-P", "-t", theirs, "-K:", "-H", "by=kcat", "-X", "partitioner=murmur2_random", stdin="o-17:cat\n")
    partition_of = {record["key"]: record["partition"] for record in ours}
    assert [partition for partition, _ in places] == [partition_of[key] for key in KEYS]
    read = {(record["partition"], record["offset"]): record for record in log.consume(topic=theirs)}
    assert [{fact: record[fact] for fact in facts[2:]} for record in map(read.pop, places)] == sent
    (cat,) = read.values()
    assert (cat["partition"], cat["value"], cat["headers"]) == (partition_of["o-17"], "cat", {"by": "kcat"})

    embedded = LogProject(lite)
    embedded.configure({"partitions": 7})
    embedded.produce(keyed(KEYS), "--key", "/id")
    assert {record["key"]: record["partition"] for record in embedded.consume()} == partition_of


def test_a_drain_ends_after_markers_and_passes_over_aborted_records(lite, kafka):
    log = LogProject(lite, kafka)
    kafka.create(log.orders)
    kafka.produce(log.orders, ["kept"], transaction="commit")
    kafka.produce(log.orders, ["undone"], transaction="abort")
    eventually(lambda: log.describe()["partitions"][0]["end"] == 4)
    assert log.values() == ["kept"]
    assert "by themselves" in lite("topic", "compact", log.orders, code=2).err


def test_a_record_that_kafka_refuses_takes_no_other_with_it(lite, kafka):
    log = LogProject(lite, kafka)
    result = log.produce(f"a\n{'x' * 2_000_000}\nb\n", "--rejects", "left", code=1)
    assert "-:2: too_large" in result.err
    assert (lite.folder / "left").stat().st_size == 2_000_001
    assert kafka.values(log.orders) == [b"a", b"b"]


def test_lines_that_get_no_acknowledgement_are_kept_as_unknown(lite, kafka):
    log = LogProject(lite, kafka)
    kafka.create(log.orders)
    result = log.produce("a\nb\n", "--wait", "100ms", "-X", "linger.ms=60000", "--rejects", "left", code=1)
    assert "-:1: timeout: no acknowledgement within 100ms" in result.err
    assert (lite.folder / "left").read_text() == "a\nb\n"


def test_a_broker_that_is_down_is_named(lite):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        lite.write("pawl.yaml", f'kafka: {{bootstrap.servers: "{address}"}}')
        assert address in lite("topic", "produce", "orders", stdin=b"a\n", code=1).err
