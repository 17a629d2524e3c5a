"""A client of `listen` that holds every answer against openapi.json, and a project with something on every page."""

import functools
import http.client
import json
import re
import subprocess
from contextlib import closing
from urllib.parse import urlencode

import jsonschema
from operated import EXEC, configure_jobs
from project import PAWL, ROOT, eventually
from sender import free_port, is_open

SPEC = json.loads((ROOT / "src/server/openapi.json").read_text())
ADMIN, READER = "admin-0123456789abcdef", "reader-0123456789abcdef"
TOKENS = {"admin_token": ADMIN, "read_token": READER}
# It is in every payload that `stage` sets aside, and in their reasons.
PRIVATE = "hunter2"

FORMATS = jsonschema.FormatChecker([])
FORMATS.checks("date-time")(
    lambda time: not isinstance(time, str) or re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", time)
)


def routes(method=None):
    return [(verb.upper(), path) for path, item in SPEC["paths"].items() for verb in item if method in (None, verb)]


def resolved(part):
    return functools.reduce(dict.get, part["$ref"].split("/")[1:], SPEC) if "$ref" in part else part


def operation(method, path):
    """None if it is not documented. A literal path goes before a template."""
    templates = (one for one in SPEC["paths"] if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", one), path))
    return SPEC["paths"].get(path if path in SPEC["paths"] else next(templates, None), {}).get(method.lower())


def validate(value, schema):
    whole = schema | {"components": SPEC["components"]}
    jsonschema.Draft202012Validator(whole, format_checker=FORMATS).validate(value)


class Api:
    def __init__(self, pawl, token=None, tls=None):
        self.pawl = pawl
        self.token = token
        self.tls = tls
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self, *arguments, **options):
        """Any command that opens this port."""
        with (self.pawl.folder / "log").open("ab") as log:
            self.node = subprocess.Popen(
                [PAWL, *arguments], cwd=self.pawl.folder, stdout=subprocess.PIPE, stderr=log, **options
            )
        self.pawl.processes.append(self.node)
        eventually(lambda: is_open(self.port) or self.node.poll() is not None)
        assert self.node.poll() is None, self.pawl.log()
        return self

    def run(self, *arguments):
        return self.start("run", "--listen", self.address, *arguments)

    def console(self):
        return self.start("console", "--listen", self.address)

    def stop(self):
        self.pawl.stop(self.node)

    def send(self, method, target, body=None, headers=None):
        """Returns the status, and leaves `response`, `text` and `answer`."""
        usual = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if body is not None:
            usual["Content-Type"] = "application/json"
        kind = functools.partial(http.client.HTTPSConnection, context=self.tls) if self.tls else None
        with closing((kind or http.client.HTTPConnection)(self.address, timeout=60)) as client:
            client.request(method, target, body, usual | (headers or {}))
            self.response = client.getresponse()
            self.text = self.response.read().decode()

        status = self.response.status
        documented = operation(method, target.partition("?")[0])
        responses = documented["responses"] if documented else {"default": SPEC["components"]["responses"]["Error"]}
        assert str(status) in responses or status in (400, 401, 403, 404, 405, 409, 413, 503), (status, self.text)
        ((media, content),) = resolved(responses.get(str(status), responses["default"]))["content"].items()
        assert self.response.headers.get_content_type() == media, (target, status, self.text)
        self.answer = json.loads(self.text) if media == "application/json" else self.text
        validate(self.answer, content["schema"])
        return status

    def get(self, path, status=200, **query):
        assert self.send("GET", f"{path}?{urlencode(query)}" if query else path) == status, (path, self.text)
        if status == 200:
            assert set(query) <= {resolved(one)["name"] for one in operation("GET", path).get("parameters", [])}
        return self.answer

    def post(self, path, status=200, **body):
        assert self.send("POST", path, json.dumps(body)) == status, (path, self.text)
        if status == 200:
            validate(body, resolved(operation("POST", path)["requestBody"])["content"]["application/json"]["schema"])
        return self.answer

    def pages(self, path, **query):
        pages = [self.get(path, **query)]
        while pages[-1]["next"] is not None:
            pages.append(self.get(path, **query | {"after": pages[-1]["next"]}))
        return [page["items"] for page in pages]

    def items(self, path, **query):
        return [item for page in self.pages(path, **query) for item in page]

    def column(self, path, name="id", **query):
        return [item[name] for item in self.items(path, **query)]

    def pipeline(self, name="p"):
        return self.get("/api/status")["pipelines"][name]

    def job_type(self, name="mail"):
        return self.get("/api/status")["jobs"][name]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def stage(pawl, **top):
    """After one drain:

    p      3 records done, 1 duplicate, 1 ignored; dead letters: 5 whose n is no number, then 1 conflict
    q      1 dead letter, which is not JSON
    mail   1 job done, 4 incidents, 1 retrying, 1 scheduled
    bill   1 incident, and 2 that are ready but below its priority range
    """
    p = {"source": {"file": "in.jsonl"}, "fields": {"id": "int", "n": "int"}, "dedupe": "id", "where": "n > 0"}
    q = {"source": {"file": "other.jsonl"}, "fields": {"n": "int"}, "sink": {"table": "u"}}
    handler = {"handler": EXEC}
    settings = {
        "pipelines": {"p": p | {"sink": {"table": "t"}}, "q": q},
        "jobs": {
            "mail": handler | {"retry": {"attempts": 2, "delay": "1h", "max_delay": "1h"}},
            "bill": handler | {"priority_range": {"min": 0}},
        },
        "schedules": {"later": {"job": "mail", "cron": "0 0 0 1 1 ? 2099"}},
        "keep": {"jobs": "1h"},
    }
    configure_jobs(pawl, settings | top)
    good = [{"id": n, "n": n} for n in (1, 2, 3, 3, 0)]
    bad = [{"id": n, "n": f"{PRIVATE}-{n}", "card": {"number": "4111"}} for n in range(10, 15)]
    pawl.write("in.jsonl", lines([*good, *bad, {"id": 1, "n": 9, "note": PRIVATE}]))
    pawl.write("other.jsonl", f'{{"n": {PRIVATE}\n')

    def job(kind, say, key="NULL", priority=0, run_at="NULL"):
        payload = json.dumps({"say": say, "password": PRIVATE, "why": f'no mailbox "{PRIVATE}"'})
        return f"('{kind}', '{payload}', {key}, {priority}, {run_at})"

    jobs = [job("mail", "done"), *(job("mail", "reject", f"'case-{n}'") for n in range(4)), job("mail", "retry")]
    jobs += [job("mail", "done", run_at="'2999-01-01'"), job("bill", "reject"), *[job("bill", "done", priority=-1)] * 2]
    pawl("migrate")
    pawl.execute(f"INSERT INTO pawl_enqueue (type, payload, business_key, priority, run_at) VALUES {', '.join(jobs)}")
    pawl("run", "--drain", code=3)
