"""Kafka Connect with Debezium's JDBC sink, appending a topic of orders to PostgreSQL."""

import json
import os
import subprocess
import uuid
from pathlib import Path

from consumers import java, jdbc_url
from contenders import CREATE_ORDERS, Measure, Orders, free_port, psql

TEXTS = [{"field": name, "type": "string"} for name in ("event_id", "city", "status")]
TOTAL = {"field": "total", "type": "struct", "fields": [{"field": "amount", "type": "int64"}]}
# The seconds from the table's first page to its last. Counting its rows all the time would slow the sink down.
WATCH = """
CREATE FUNCTION pg_temp.watch(wanted bigint) RETURNS float LANGUAGE plpgsql AS $$
DECLARE size bigint = 0; begun timestamptz; grown timestamptz = clock_timestamp();
BEGIN
  LOOP
    PERFORM pg_sleep(0.01);
    IF pg_relation_size('orders') > size THEN
      size = pg_relation_size('orders');
      grown = clock_timestamp();
      begun = coalesce(begun, grown);
    ELSIF clock_timestamp() > grown + interval '2 min' THEN
      RAISE 'Kafka Connect has stalled';
    ELSIF clock_timestamp() > grown + interval '2 s' AND (SELECT count(*) FROM orders) >= wanted THEN
      RETURN extract(epoch FROM grown - begun);
    END IF;
  END LOOP;
END $$"""


def properties(path: Path, values: dict[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    return path


def connect(orders: Orders, brokers: str) -> Measure:
    orders.clear(postgres=True)
    psql(CREATE_ORDERS)
    worker: dict[str, object] = {
        "bootstrap.servers": brokers,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "plugin.discovery": "service_load",
        "offset.storage.file.filename": orders.folder / "connect.offsets",
        "key.converter": "org.apache.kafka.connect.storage.StringConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schema.content": json.dumps({"type": "struct", "fields": [*TEXTS, TOTAL]}),
        "consumer.max.poll.records": 10_000,
        "consumer.max.partition.fetch.bytes": 4 << 20,
    }
    sink: dict[str, object] = {
        "name": uuid.uuid4().hex,
        "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
        "tasks.max": len(os.sched_getaffinity(0)),
        "topics": "orders",
        "connection.url": jdbc_url() + "&reWriteBatchedInserts=true",
        "connection.username": "pawl",
        "connection.password": "unused",
        "batch.size": 10_000,
        "dialect.postgres.unnest.insert.enabled": "true",
        "transforms": "flatten,rename",
        "transforms.flatten.type": "org.apache.kafka.connect.transforms.Flatten$Value",
        "transforms.rename.type": "org.apache.kafka.connect.transforms.ReplaceField$Value",
        "transforms.rename.renames": "total.amount:amount",
    }
    files = [
        properties(orders.folder / f"{name}.properties", one) for name, one in (("worker", worker), ("sink", sink))
    ]
    with subprocess.Popen([*java("connect"), "org.apache.kafka.connect.cli.ConnectStandalone", *files]) as process:
        try:
            seconds = float(psql(WATCH, f"SELECT pg_temp.watch({orders.count})"))
        finally:
            process.kill()
    orders.check_appended(postgres=True)
    return Measure(seconds)
