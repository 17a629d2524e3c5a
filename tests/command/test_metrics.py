"""/metrics, and the rules, dashboard and page that name them, with a real Prometheus."""

import json
import re
import shutil
import subprocess
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

import yaml
from api import Api, lines, stage
from conftest import needs
from operated import configure_jobs
from project import ROOT, eventually, numbers
from sender import free_port, is_open
from versions import ask, connect

RULES = ROOT / "deploy/prometheus"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def promtool(*arguments, stdin=""):
    needs(shutil.which("promtool"), "promtool")
    result = subprocess.run(["promtool", *arguments], cwd=RULES, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def samples(api, name, **labels):
    """The labels and the value of each series that has at least these labels."""
    found = re.findall(rf"^pawl_{name}(?:\{{(.*)\}})? (\S+)$", api.get("/metrics"), re.MULTILINE)
    series = [(dict(re.findall(r'(\w+)="([^"]*)"', text)), float(number)) for text, number in found]
    return [(own, number) for own, number in series if labels.items() <= own.items()]


def value(api, name, **labels):
    """Their sum. A series that is missing is not taken for 0."""
    numbers = [number for _, number in samples(api, name, **labels)]
    return sum(numbers) if numbers else float("nan")


def await_value(api, expected, name, **labels):
    eventually(lambda: value(api, name, **labels) == expected)


def names_in(text):
    return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"\bpawl_[a-z_]+", text)}


@contextmanager
def prometheus(api):
    """Scrapes `api` with the settings of deploy/, only faster. Yields a function that runs a query."""
    needs(shutil.which("prometheus"), "prometheus")
    settings = yaml.safe_load((RULES / "prometheus.yaml").read_text())
    settings["global"]["scrape_interval"] = "250ms"
    settings["rule_files"] = [str(RULES / name) for name in settings["rule_files"]]
    settings["scrape_configs"][0]["static_configs"] = [{"targets": [api.address]}]
    api.pawl.write("prometheus.yml", yaml.safe_dump(settings))
    port = free_port()

    def query(expression):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as client:
            client.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
            response = client.getresponse()
            text = response.read()
        if response.status == 503:
            return []
        assert response.status == 200, (expression, text)
        return [(series["metric"], float(series["value"][1])) for series in json.loads(text)["data"]["result"]]

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=error"]
    options.append(f"--web.listen-address=127.0.0.1:{port}")
    with subprocess.Popen(["prometheus", *options], cwd=api.pawl.folder) as server:
        try:
            eventually(lambda: is_open(port))
            yield query
        finally:
            server.kill()


def test_the_rules_pass_their_tests_and_each_names_its_runbook():
    promtool("check", "config", "prometheus.yaml")
    promtool("check", "rules", "--lint-fatal", "alerts.yaml")
    promtool("test", "rules", "alerts_test.yaml")
    (group,) = yaml.safe_load((RULES / "alerts.yaml").read_text())["groups"]
    tests = yaml.safe_load((RULES / "alerts_test.yaml").read_text())["tests"]
    fired = {check["alertname"] for test in tests for check in test["alert_rule_test"] if "exp_alerts" in check}
    alerts = {rule["alert"] for rule in group["rules"]}
    assert alerts == fired == set(re.findall(r"`(Pawl\w+)`", (ROOT / "docs/metrics.md").read_text()))
    for rule in group["rules"]:
        page, anchor = rule["annotations"]["runbook"].split("#")
        parts = [part.partition("\n") for part in (ROOT / page).read_text().split("\n## ")]
        assert f"`{rule['alert']}`" in {title.lower().replace(" ", "-"): text for title, _, text in parts}[anchor]


def test_what_prometheus_has_scraped_equals_the_summary_of_the_run(pawl):
    stage(pawl)
    api = Api(pawl).run("--json")
    # What the drain of `stage` did is not of this process. A counter that starts at 0 shows its first rise.
    assert [number for _, number in samples(api, "records_total") + samples(api, "jobs_total")] == [0] * 14
    records = [{"id": n, "n": n} for n in (*range(100, 1100), 1, 2, 3, -1, -2)]
    pawl.append("in.jsonl", lines([*records, {"id": 5, "n": "x"}]))
    says = ["done"] * 7 + ["retry"] * 2 + ["reject"]
    rows = ", ".join(f"('mail', '{json.dumps({'say': say})}')" for say in says)
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload) VALUES {rows}")

    with prometheus(api) as query:
        eventually(lambda: query("sum(pawl_records_total) == 1006 and sum(pawl_jobs_total) == 10"))
        scraped = {"pipelines": {}, "jobs": {}}
        for labels, count in query("pawl_records_total"):
            counts = scraped["pipelines"].setdefault(labels["pipeline"], {"read": 0})
            counts |= {labels["outcome"]: count, "read": counts["read"] + count}
        for labels, count in query("pawl_jobs_total"):
            scraped["jobs"].setdefault(labels["type"], {})[labels["outcome"].replace("incident", "incidents")] = count
    assert value(api, "retries_total", pipeline="job:mail") == 2
    assert value(api, "timer_delay_seconds_count", type="mail") >= 1
    api.stop()
    assert json.loads(api.node.stdout.read()) == scraped
    assert scraped["pipelines"]["p"] == {"read": 1006, "done": 1000, "duplicate": 3, "ignored": 2, "dead": 1}


def test_the_metrics_that_are_served_are_those_of_the_page_the_rules_and_the_dashboard(cluster, service):
    pawl = cluster.pawl
    cluster.configure(
        {"partitions": 2},
        pipelines={
            "relay": {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": cluster.orders}},
            "p": cluster.pipeline(),
            "files": {"source": {"file": "in.jsonl"}, "fields": {"n": "int"}, "sink": {"table": "u"}},
        },
        jobs={"mail": {"handler": {"http": service.url}}},
    )
    Api(pawl).run("--only=files").stop()
    api = Api(pawl).run()
    pawl("job", "add", "mail")
    pawl.execute("""INSERT INTO pawl_outbox (topic, payload) VALUES ('', '{"n":1}'), ('', repeat('x', 2000000))""")
    await_value(api, 1, "records_total", pipeline="p")
    await_value(api, 1, "jobs_total")
    await_value(api, 1, "publish_failures_total", pipeline="relay", **{"class": "too_large"})
    assert value(api, "publish_attempts_total", pipeline="relay") == 2
    assert value(api, "publish_seconds_count", pipeline="relay") >= 1
    assert value(api, "publish_bytes_sum", pipeline="relay") >= 7
    assert value(api, "rebalances_total", pipeline="p") >= 1
    assert 0 < value(api, "shutdown_seconds", pipeline="files") < 30

    with connect(pawl) as idler, prometheus(api) as query:
        ask(idler, "BEGIN; SELECT pg_current_xact_id()")
        eventually(lambda: value(api, "oldest_transaction_seconds") > 0.2)
        text = api.get("/metrics")
        promtool("check", "metrics", stdin=text)
        served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
        assert names_in((ROOT / "docs/metrics.md").read_text()) == served
        assert names_in((RULES / "alerts.yaml").read_text() + " ".join(QUERIES)) <= served

        def answer(expression):
            return query(expression.replace("$job", "pawl").replace("$__rate_interval", "1m"))

        eventually(lambda: query("count_over_time(pawl_oldest_transaction_seconds[1m]) > 1"))
        assert [expression for expression in QUERIES if not answer(expression)] == []

    before = value(api, "rebalances_total", pipeline="p")
    Api(pawl).run("--only=p")
    eventually(lambda: value(api, "rebalances_total", pipeline="p") > before)


def test_the_gauges_of_the_store_are_served_by_a_node_that_runs_nothing(pawl):
    stage(pawl, stall_time="1s")
    pawl("pipeline", "pause", "q")
    pawl.append("other.jsonl", numbers([1]))
    pawl("job", "suspend", "--type=mail")
    api = Api(pawl).console()

    def by(label, name, **labels):
        return {own[label]: number for own, number in samples(api, name, **labels) if number}

    assert by("pipeline", "dead_letters") == {"p": 6, "q": 1}
    assert by("pipeline", "lag_bytes") == {"q": 8}
    assert by("pipeline", "paused") == {"q": 1, "job:mail": 1}
    assert by("type", "incidents") == {"mail": 4, "bill": 1}
    assert by("state", "jobs", type="bill") == {"ready": 2, "incident": 1}
    assert by("type", "jobs_due") == {"bill": 2}
    eventually(lambda: by("type", "jobs_overdue") == {"bill": 2})
    assert value(api, "last_commit_timestamp_seconds", pipeline="p") > 1.7e9
    assert (value(api, "store_up"), 0 <= value(api, "store_census_age_seconds") < 60) == (1, True)
    (version,) = by("version", "build_info")
    assert version in pawl("--version").out


def test_lag_rises_while_a_relay_or_its_reader_is_paused_and_falls_after(topics):
    relay = {"source": {"outbox": "pawl_outbox"}, "sink": {"topic": topics.orders}}
    topics.configure(pipelines={"relay": relay, "p": topics.pipeline()})
    for name in ("relay", "p"):
        topics.pawl("pipeline", "pause", name)
    api = Api(topics.pawl).run()
    an_hour_ago = "now() - interval '1 hour'" if topics.pawl.postgres else "datetime('now', '-1 hour')"
    rows = ", ".join([f"""('', '{{"n":1}}', {an_hour_ago})"""] * 3)
    topics.pawl.execute(f"INSERT INTO pawl_outbox (topic, payload, created_at) VALUES {rows}")
    await_value(api, 3, "outbox_rows", pipeline="relay")
    assert 3599 < value(api, "outbox_lag_seconds", pipeline="relay") < 3900

    api.post("/api/pipelines/relay/resume")
    await_value(api, 3, "lag_records", pipeline="p")
    await_value(api, 0, "outbox_rows", pipeline="relay")
    assert value(api, "outbox_lag_seconds", pipeline="relay") == 0
    assert value(api, "publish_attempts_total", pipeline="relay") == 3
    api.post("/api/pipelines/p/resume")
    await_value(api, 0, "lag_records", pipeline="p")
    eventually(lambda: 3599 < value(api, "freshness_seconds", pipeline="p") < 3900)
    for name in ("processing", "sink", "commit"):
        eventually(lambda name=name: 0 < value(api, f"{name}_seconds_sum", pipeline="p") < 60)


def test_a_handler_shows_as_busy_then_as_down_then_as_failing_one_record(lite, service):
    released = threading.Event()
    service.answer = lambda _: released.wait(60) and 503
    lite.configure(sink={"http": service.url, "outcomes": {500: "retry"}}, concurrency=2, retry={"delay": "10m"})
    lite.write("in.jsonl", numbers([1, 2, 3]))
    api = Api(lite).run()
    await_value(api, 2, "workers_busy", pipeline="p")
    await_value(api, 3, "queue_records", pipeline="p")
    assert (value(api, "workers"), value(api, "queue_bytes") > 0, value(api, "waiting")) == (2, True, 0)

    released.set()
    await_value(api, 1, "waiting", pipeline="p")
    eventually(lambda: value(api, "failures_in_a_row", pipeline="p") > 0)
    assert (value(api, "runner_healthy"), value(api, "retries_total")) == (1, 0)

    service.answer = lambda payload: 500 if payload["n"] == 1 else 200
    await_value(api, 1, "parked_records", pipeline="p")
    await_value(api, 2, "records_total", outcome="done")
    await_value(api, 1, "retries_total", pipeline="p")
    lite.append("in.jsonl", numbers([4]))
    for name in ("waiting", "workers_busy", "queue_records", "queue_bytes", "failures_in_a_row"):
        await_value(api, 0, name, pipeline="p")
    assert value(api, "worker_busy_seconds_total", pipeline="p") > 0
    assert value(api, "sink_seconds_count", pipeline="p") >= 3


def test_a_runner_that_fails_shows_in_its_state_and_health(lite):
    lite.configure(on_failure="stop", top={"jobs": {"idle": {"handler": {"sql": "SELECT 1 FROM batch"}}}})
    api = Api(lite).run()
    await_value(api, 2, "runner_state", state="running")
    lite.write("in.jsonl", numbers(['"x"']))
    await_value(api, 1, "runner_state", pipeline="p", state="failed")
    assert value(api, "runner_state", pipeline="p") == 1
    assert [value(api, "runner_healthy", pipeline=name) for name in ("p", "job:idle")] == [0, 1]


def test_500_unknown_job_types_add_no_more_series_than_one(pawl):
    def add_types(numbers):
        rows = ", ".join(f"('stray-{n}')" for n in numbers)
        pawl.execute(f"INSERT INTO pawl_enqueue (type) VALUES {rows}")
        await_value(api, numbers.stop, "jobs", type="(other)")
        return api.get("/metrics")

    configure_jobs(pawl)
    api = Api(pawl).run()
    few, many = add_types(range(1)), add_types(range(1, 500))
    assert "stray" not in many
    assert many.count("(other)") == few.count("(other)")
