"""A version does not begin on part of its log, unless it is told to."""

from logs import LogProject
from project import eventually, numbers
from versions import Versions


def test_what_retention_removed_is_named(topics):
    versions, pawl = Versions(topics), topics.pawl
    topic = {"partitions": 1} if topics.kafka else {"partitions": 1, "retention_bytes": 1}
    versions.configure("v1", topic=topic)
    versions.send(4)
    versions.run()
    versions.send(2)
    versions.run()
    topics.kafka.delete_records(topics.orders, 4) if topics.kafka else pawl("topic", "compact", topics.orders)
    gone = f"{topics.orders}[0]: retention removed offsets 0 to 3"
    versions.configure("v1", "v2", topic=topic)
    assert gone in versions.run(code=1).err
    assert gone in pawl("pipeline", "reset", "v1", "--yes", code=2).err
    assert (versions.total(), pawl.column("SELECT count(*) FROM v2")) == (21, [0])

    versions.configure("v1", "v2", topic=topic, source={"accept_gaps": True})
    assert "offsets 0 to 3 of" in versions.run().err
    versions.switch("v2")
    assert versions.total() == 22


def test_what_compaction_removed_is_named(stored):
    topic = {"partitions": 1, "compact": True}
    stored.configure("v1", topic=topic)
    stored.topics.produce(numbers([1, 2, 2, 2, 3, 4, 4]), "--key", "/n")
    stored.run()
    stored.configure("v1", "v2", topic=topic)
    stored.pawl("topic", "compact", "orders")
    assert "orders[0]: compaction removed 3 offsets: 1 to 2, 5." in stored.run(code=1).err


def test_kafkas_compaction_is_named_too(on_kafka):
    versions, kafka = Versions(on_kafka), on_kafka.kafka
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    kafka.create("orders", config=eager)
    versions.configure("v1", topic={"partitions": 1})
    on_kafka.produce(numbers([1, 2, 2, 2, 3]), "--key", "/n")
    versions.run()

    def is_compacted():
        on_kafka.produce(numbers([100 + versions.sent]), "--key", "/n")
        versions.sent += 1
        return on_kafka.values().count('{"n":2}') == 1

    eventually(is_compacted)
    versions.configure("v1", "v2", topic={"partitions": 1})
    assert "compaction removed 2 offsets: 1 to 2." in versions.run(code=1).err


def test_a_new_version_does_not_go_on_from_its_groups_offsets(on_kafka):
    versions = Versions(on_kafka)
    versions.configure("v1", "v2", topic={"partitions": 1})
    versions.send(4)
    on_kafka.kafka.commit(on_kafka.name("v2"), on_kafka.orders, {0: 3})
    versions.run()
    assert versions.diff()["sums"] == {"n": 10}


def test_a_file_that_is_gone_is_named(lite):
    versions = Versions(LogProject(lite), files=True)
    versions.configure("v1")
    versions.send(6)
    versions.run()
    (lite.folder / "in/0.jsonl").unlink()
    versions.configure("v1", "v2")
    assert "in/0.jsonl: the file is no longer there" in versions.run(code=1).err
    versions.configure("v1", "v2", source={"accept_gaps": True})
    versions.run()
    assert versions.diff()["only_old"] == 2
    versions.switch("v2")
