"""A project on any of the logs."""

import yaml


class LogProject:
    """`kafka` is None if the topics are in the store. Its topics' names come from `name`."""

    def __init__(self, pawl, kafka=None):
        self.pawl = pawl
        self.kafka = kafka
        self.orders = self.name("orders")
        self.configure()

    def name(self, name):
        return self.kafka.name(name) if self.kafka else name

    def configure(self, orders=None, **top):
        """Declares `self.orders`, by default with one partition."""
        settings = {"store": self.pawl.store, "topics": {self.orders: orders or {"partitions": 1}}}
        if self.kafka:
            settings["kafka"] = self.kafka.settings | {"fetch.wait.max.ms": 10}
        self.pawl.write("pawl.yaml", yaml.safe_dump(settings | top, sort_keys=False))

    def pipeline(self, group="p", **settings):
        """By default it appends the int `n` of each order to the table `t`."""
        source = {"topic": self.orders, "group": self.name(group)}
        return {"source": source, "fields": {"n": "int"}, "sink": {"table": "t"}} | settings

    def run_as(self, orders=None, top=None, start=None, **settings):
        """Makes `pipeline` the only one, "p"."""
        pipeline = self.pipeline(**settings)
        if start:
            pipeline["source"]["start"] = start
        self.configure(orders, pipelines={"p": pipeline}, **(top or {}))

    def produce(self, lines, *arguments, topic=None, code=0):
        stdin = lines.encode() if isinstance(lines, str) else lines
        return self.pawl("topic", "produce", topic or self.orders, *arguments, stdin=stdin, code=code)

    def consume(self, *arguments, topic=None):
        records = self.pawl.json("topic", "consume", topic or self.orders, "--drain", *arguments)
        return sorted(records, key=lambda record: (record["partition"], record["offset"]))

    def values(self, *arguments):
        return [record["value"] for record in self.consume(*arguments)]

    def describe(self, topic=None):
        return self.pawl.json("topic", "describe", topic or self.orders)[0]

    def checkpoints(self):
        """Of "p" in `self.orders`, by partition."""
        where = f"pipeline = 'p' AND shard LIKE '{self.orders}[%'"
        return dict(self.pawl.rows(f"SELECT part, next_offset FROM pawl_checkpoints WHERE {where}"))

    def audit(self):
        return [(entry["action"], entry["target"], entry["detail"]) for entry in self.pawl.json("audit")]
