"""The Wikipedia edits on Kafka and PostgreSQL, with a producer and a reader throughout, and crashes."""

import gzip
import json
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from project import PAWL, eventually
from versions import ask, connect


def edits_by_channel(topics, name, counted):
    sql = f"""
        INSERT INTO pawl_outbox (topic, key, payload) SELECT '{topics.name("seen")}', channel, CAST(id AS text)
        FROM batch WHERE _live;
        INSERT INTO {name} SELECT channel, count(*), '{name}' FROM batch WHERE {counted} GROUP BY 1 ORDER BY 1
        ON CONFLICT (channel) DO UPDATE SET edits = {name}.edits + excluded.edits"""
    setup = f"CREATE TABLE IF NOT EXISTS {name} (channel TEXT PRIMARY KEY, edits BIGINT, version TEXT)"
    fields = {"id": "int", "channel": "text", "isRobot": "bool"}
    return topics.pipeline(name, fields=fields, sink={"owns": [name], "setup": setup, "sql": sql})


def test_the_reader_never_fails_and_each_effect_fires_once(cluster, data):
    pawl = cluster.pawl
    with gzip.open(data / "wikipedia/edits.jsonl.gz") as lines:
        edits = [json.loads(line) | {"id": n} for n, line in enumerate(lines)]
    pipelines = {"v1": edits_by_channel(cluster, "v1", "true")}
    done, hurry = threading.Event(), threading.Event()

    def configure():
        cluster.configure({"partitions": 6}, pipelines=pipelines, views={"edits": {"versions": list(pipelines)}})

    def produce():
        command = [PAWL, "topic", "produce", cluster.orders, "--key", "/page"]
        with subprocess.Popen(command, cwd=pawl.folder, stdin=subprocess.PIPE, bufsize=0) as producer:
            for edit in edits:
                if edit["id"] > 15_000:
                    hurry.wait(0.005)
                producer.stdin.write(json.dumps(edit).encode() + b"\n")
        return producer.returncode

    def read():
        seen = []
        with connect(pawl) as reader:
            ask(reader, "PREPARE q AS SELECT * FROM edits")
            while not done.wait(0.005):
                (version,) = {version for _, _, version in ask(reader, "EXECUTE q")}
                if seen[-1:] != [version]:
                    seen.append(version)
        return seen

    def read_by(name):
        return sum(pawl.column(f"SELECT done FROM pawl_pipelines WHERE name = '{name}'"))

    def restart(nodes):
        for node in nodes:
            node.kill()
        return [pawl.start() for _ in range(2)]

    def kill_a_switch_before_its_commit():
        with connect(pawl) as blocker:
            ask(blocker, "BEGIN; SELECT * FROM pawl_views FOR UPDATE")
            command = [PAWL, "view", "switch", "edits", "v2", "--wait", "60s"]
            with subprocess.Popen(command, cwd=pawl.folder) as switch:
                # By then it has written the boundaries.
                waiting = "SELECT 1 FROM pg_locks WHERE relation = 'pawl_views'::regclass AND locktype = 'tuple'"
                eventually(lambda: ask(blocker, waiting))
                switch.kill()

    configure()
    pawl("migrate")
    with ThreadPoolExecutor() as pool:
        try:
            producing = pool.submit(produce)
            nodes = restart([])
            eventually(lambda: read_by("v1") > 15_000)
            reading = pool.submit(read)
            pipelines["v2"] = edits_by_channel(cluster, "v2", "NOT isRobot") | {"rate": "2000/s"}
            configure()
            nodes = restart(nodes)
            eventually(lambda: read_by("v2") > 1000)
            assert read_by("v2") < read_by("v1"), "the crash would come too late"
            nodes = restart(nodes)
            kill_a_switch_before_its_commit()
            pawl("view", "switch", "edits", "v2", "--wait", "60s")
            nodes = restart(nodes)
            for name in ("v1", "v2"):
                mark = read_by("v2")
                eventually(lambda mark=mark: read_by("v2") > mark + 100)
                pawl("view", "switch", "edits", name, "--wait", "60s")
            assert not producing.done(), "the switches would come too late"
            hurry.set()
            assert producing.result() == 0
            eventually(lambda: read_by("v1") == read_by("v2") == len(edits))
        finally:
            done.set()
            hurry.set()
        assert reading.result() == ["v1", "v2", "v1", "v2"]

    humans = Counter(edit["channel"] for edit in edits if not edit["isRobot"])
    assert dict(pawl.rows("SELECT channel, edits FROM edits")) == humans
    assert pawl.json("view", "diff", "edits", "v2", "--old", "v1")[0]["sums"] == {"edits": -15_420}
    assert sorted(map(int, pawl.column("SELECT payload FROM pawl_outbox"))) == list(range(len(edits)))
