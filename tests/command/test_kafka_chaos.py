"""Three nodes, six partitions and a million events, through crashes of everything."""

import random
import signal
import subprocess

from logs import LogProject
from project import PAWL, Project, eventually

EVENTS = 1_000_000
BY_CITY = {
    "setup": "CREATE TABLE IF NOT EXISTS total (city INT PRIMARY KEY, n BIGINT, records BIGINT)",
    # The pause keeps a transaction open for most of the time, so that the faults hit those too.
    "sql": "INSERT INTO total SELECT n % 50, sum(n), count(*) FROM batch GROUP BY 1 ON CONFLICT (city) "
    "DO UPDATE SET n = total.n + excluded.n, records = total.records + excluded.records; SELECT pg_sleep(0.02)",
}


def test_the_sum_is_exact(tmp_path, private_kafka, own_postgres):
    choose = random.Random(4).choice
    with Project(tmp_path, own_postgres("start")) as pawl:
        topics = LogProject(pawl, private_kafka)
        topics.run_as({"partitions": 6}, sink=BY_CITY, batch={"size": 1000})
        pawl("migrate")
        nodes = [pawl.start() for _ in range(3)]
        done = 0

        def feed(values):
            pawl.write("in.jsonl", "".join(f'{{"n":{n}}}\n' for n in values))
            command = [PAWL, "topic", "produce", topics.orders, "in.jsonl", "--key", "/n"]
            subprocess.run(command, cwd=pawl.folder, check=True, capture_output=True)

        def members():
            return len(private_kafka.members(topics.name("p")))

        def kill():
            node = choose(nodes)
            node.kill()
            nodes[nodes.index(node)] = pawl.start()

        def freeze():
            eventually(lambda: members() == 3)
            node = choose(nodes)
            node.send_signal(signal.SIGSTOP)
            eventually(lambda: members() == 2)
            node.send_signal(signal.SIGCONT)

        def restart_database():
            own_postgres("stop")
            own_postgres("start")

        def committed():
            return sum(topics.checkpoints().values())

        faults = [freeze, kill, restart_database, private_kafka.restart, kill]
        share = EVENTS // len(faults)
        for fault in faults:
            pawl("pipeline", "pause", "p")
            feed(range(done, done + share))
            eventually(lambda: members() == 3)
            pawl("pipeline", "resume", "p")
            eventually(lambda: committed() > done + share // 10)  # noqa: B023
            assert committed() < done + share, "the fault would come too late"
            fault()
            done += share

        eventually(lambda: committed() == EVENTS)
        expected = [(city, sum(range(city, EVENTS, 50)), EVENTS // 50) for city in range(50)]
        assert pawl.rows("SELECT * FROM total ORDER BY city") == expected
        assert pawl.dead() == []
        for node in nodes:
            pawl.stop(node)
