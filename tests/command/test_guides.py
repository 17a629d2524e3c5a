"""The settings of the guides to moving, as they are written, but on the test's store and its log."""

import re

import yaml
from api import lines
from project import ROOT, counts


def configure(pawl, guide, url=""):
    (text,) = re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{guide}.md").read_text(), re.DOTALL)
    settings = yaml.safe_load(text.replace("http://127.0.0.1:9000/", url)) | {"store": pawl.store}
    del settings["kafka"]
    pawl.write("pawl.yaml", yaml.safe_dump(settings))
    pawl("check")


def test_a_jdbc_sink_s_counterpart_upserts(pawl):
    configure(pawl, "kafka-connect")
    moves = [{"id": 1, "name": "Ann", "address": {"city": city}} for city in ("Oslo", "Bergen")]
    pawl("topic", "produce", "customers", "--key", "/id", stdin=lines(moves).encode())
    assert pawl.drain() == counts(done=2)
    assert pawl.rows("SELECT id, name, city FROM customers") == [(1, "Ann", "Bergen")]


def test_a_listener_s_counterpart_calls_in_key_order(pawl, service):
    configure(pawl, "spring-kafka", service.url)
    orders = [{"customer": "ann", "n": n} for n in range(5)]
    pawl("topic", "produce", "orders", "--key", "/customer", stdin=lines(orders).encode())
    assert pawl.drain() == counts(done=5)
    assert [payload for _, payload in service.calls] == orders
