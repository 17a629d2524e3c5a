"""`pawl dlq import`: dead-letter topics of Pawl, Spring Kafka and Kafka Connect."""

from logs import LogProject
from project import counts, numbers

NOTHING = {"imported": 0, "already_held": 0, "pipelines": {}}


def importing(log, topic, *arguments):
    return log.pawl.json("dlq", "import", topic, *arguments)[0]


def as_options(headers):
    return [part for name, value in headers.items() for part in ("--header", f"{name}={value}")]


def ours(topic, offset, **others):
    return as_options({"original_topic": topic, "original_partition": 0, "original_offset": offset} | others)


def spring(prefix, topic, partition, offset):
    return [
        (f"{prefix}original-topic", topic),
        (f"{prefix}original-partition", partition.to_bytes(4)),
        (f"{prefix}original-offset", offset.to_bytes(8)),
        (f"{prefix}original-timestamp", (1_700_000_000_000).to_bytes(8)),
    ]


def test_our_dead_letters_are_imported_once_and_replayed(topics):
    pawl, dlq = topics.pawl, topics.orders + ".dlq"
    topics.configure(pipelines={"p": topics.pipeline()})
    pawl("topic", "create", dlq)
    told = {"retry_attempt": 3, "failure_class": "retry", "failure_reason": "HTTP 500", "event_id": "e-1"}
    told |= {"first_failure_time": "2026-03-04T09:30:00.000000Z", "last_failure_time": "2026-03-04T10:30:00.000000Z"}
    topics.produce(numbers([5]), "--key", "/n", *ours(topics.orders, 40, **told), topic=dlq)
    topics.produce(numbers([6, 6]), *ours(topics.orders, 41), topic=dlq)

    assert importing(topics, dlq) == {"imported": 2, "already_held": 1, "pipelines": {"p": 2}}
    letter, _ = pawl.json("dlq", "show", "--all")
    expected = {"origin": f"{topics.orders}[0]@40", "class": "retry", "reason": "HTTP 500", "attempts": 3}
    expected |= {"key": "5", "payload": '{"n":5}', "headers": {"event_id": "e-1"}}
    expected |= {"first_failure": told["first_failure_time"], "last_failure": told["last_failure_time"]}
    assert {name: letter[name] for name in expected} == expected
    assert importing(topics, dlq) == NOTHING
    assert importing(topics, dlq, "--from", "earliest") == NOTHING | {"already_held": 3}

    pawl("dlq", "replay", "--all")
    assert pawl.drain() == counts(done=2)
    assert importing(topics, dlq) == NOTHING
    assert (pawl.column(), pawl.dead()) == ([5, 6], [])
    assert topics.audit().count(("dlq import", dlq, "2 for p")) == 1


def test_a_mirrored_dead_letter_comes_back_only_if_the_store_lacks_it(topics):
    pawl, dlq = topics.pawl, topics.orders + ".dlq"
    topics.configure(pipelines={"p": topics.pipeline(dlq_topic=True)})
    topics.produce('{"n":1}\n{"n":"one"}\n')
    pawl.drain(code=3)
    (made,) = pawl.json("dlq", "show", "--all")
    assert importing(topics, dlq) == NOTHING | {"already_held": 1}

    pawl("dlq", "discard", "--all", "--yes")
    assert importing(topics, dlq, "--from", "earliest")["imported"] == 1
    (imported,) = pawl.json("dlq", "show", "--all")
    assert imported == made | {"id": imported["id"], "cause": "imported ({cause})".format_map(made)}


def test_each_goes_to_the_pipeline_of_its_group_or_to_the_one_named(lite):
    log = LogProject(lite)
    log.configure(pipelines={"p": log.pipeline("sums"), "q": log.pipeline("mail", sink={"table": "u"})})
    lite("topic", "create", "failed")
    log.produce(numbers([1]), *ours("orders", 0, consumer_group="mail"), topic="failed")
    assert importing(log, "failed")["pipelines"] == {"q": 1}

    log.produce(numbers([2]), topic="failed")
    assert "failed[0]@1: its headers do not tell" in lite("dlq", "import", "failed", code=2).err
    assert 'no pipeline "r"' in lite("dlq", "import", "failed", "--pipeline", "r", code=2).err
    assert "Imported 1 dead letter for p" in lite("dlq", "import", "failed", "--pipeline", "p").out
    assert [(each["pipeline"], each["origin"]) for each in lite.dead()] == [("q", "orders[0]@0"), ("p", "failed[0]@1")]

    log.produce(numbers([3]))
    assert 'reads "orders" itself' in lite("dlq", "import", "orders", "--pipeline", "p", code=2).err


def test_a_replay_keeps_their_order_and_yields_to_later_rows(pawl):
    log = LogProject(pawl)
    keyed = log.pipeline(fields={"k": "text", "n": "int"}, where="n > 0", sink={"table": "t", "key": ["k"]})
    log.configure(pipelines={"p": keyed})
    pawl("topic", "create", "failed")
    log.produce('{"k":"a","n":1}\n{"k":"b","n":1}\n{"k":"b","n":2}\n{"k":"b","n":0}\n', topic="failed")
    importing(log, "failed")
    log.produce('{"k":"a","n":9}\n')
    pawl.drain()
    pawl("dlq", "replay", "--all")
    pawl.drain()
    assert pawl.rows("SELECT k, n FROM t ORDER BY k") == [("a", 9), ("b", 2)]


def test_springs_and_connects_headers_are_understood(lite, kafka):
    log, dlt = LogProject(lite, kafka), kafka.create("orders-dlt")
    log.configure(pipelines={"p": log.pipeline()})
    orders, own = log.orders, [("tenant_id", "t-1")]
    plain = spring("kafka_dlt-", orders, 2, 2**33) + spring("kafka_dlt-", dlt, 0, 1)
    plain += [
        ("kafka_dlt-exception-fqcn", "org.springframework.kafka.listener.ListenerExecutionFailedException"),
        ("kafka_dlt-exception-cause-fqcn", "java.lang.IllegalStateException"),
        ("kafka_dlt-exception-message", "no stock"),
        ("kafka_dlt-exception-stacktrace", "at x\n" * 5000),
        ("kafka_dlt-original-consumer-group", "shop"),
    ]
    chain = spring("kafka_", orders, 1, 7)
    for attempt in 2, 3, 4:
        chain += [("retry_topic-attempts", attempt.to_bytes(4)), ("retry_topic-backoff-timestamp", b"\x01\x8b\xcf")]
        chain += [("kafka_exception-fqcn", "java.io.IOException"), ("kafka_exception-message", f"try {attempt - 1}")]
    connect = {"topic": orders, "partition": "3", "offset": "12", "stage": "VALUE_CONVERTER"}
    connect |= {"exception.class.name": "DataException", "exception.message": "bad magic", "connector.name": "s3"}
    garbled = [*spring("kafka_dlt-", orders, 0, 0)[:1], ("kafka_dlt-original-partition", None)]
    garbled += [("kafka_dlt-original-offset", b"\xff" * 8), ("kafka_dlt-exception-message", b"\xff\x00")]
    kafka.produce(
        dlt,
        [
            {"value": '{"n":1}', "key": "k", "headers": plain + own},
            {"value": '{"n":2}', "headers": own + chain},
            {"value": "", "headers": own + [(f"__connect.errors.{name}", text) for name, text in connect.items()]},
            {"value": None, "headers": own},
            {"value": "null", "headers": own + garbled},
        ],
    )

    assert importing(log, dlt)["imported"] == 5
    letters = lite.json("dlq", "show", "--all")
    assert [(each["origin"], each["class"], each["attempts"], each["payload"]) for each in letters] == [
        (f"{orders}[2]@{2**33}", "reject", 1, '{"n":1}'),
        (f"{orders}[1]@7", "retry", 3, '{"n":2}'),
        (f"{orders}[3]@12", "reject", 1, ""),
        (f"{dlt}[0]@3", "reject", 1, None),
        (f"{dlt}[0]@4", "reject", 1, "null"),
    ]
    assert [each["reason"] for each in letters[:4]] == [
        "java.lang.IllegalStateException: no stock",
        "java.io.IOException: try 3",
        "VALUE_CONVERTER: DataException: bad magic",
        "its headers do not say why it failed",
    ]
    assert [each["headers"] for each in letters] == [dict(own)] * 5
    lite("dlq", "replay", *(str(each["id"]) for each in letters[:2]))
    assert lite.drain() == counts(done=2)
    assert lite.column() == [1, 2]


def test_a_topic_that_was_made_anew_is_read_from_its_start(lite, kafka):
    log, dlq = LogProject(lite, kafka), kafka.create("failed")
    log.configure(pipelines={"p": log.pipeline()})
    kafka.produce(dlq, ["a"])
    importing(log, dlq)
    kafka.delete(dlq)
    kafka.create(dlq)
    kafka.produce(dlq, ["b", "c"])
    assert importing(log, dlq)["imported"] == 2
    assert [each["payload"] for each in lite.json("dlq", "show", "--all")] == ["a", "b", "c"]
