"""A mock of Confluent's Schema Registry, for what Apicurio lacks: GUIDs, authentication and failures on demand."""

import json
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from loopback import LoopbackServer


class MockRegistry(LoopbackServer):
    def __init__(self):
        super().__init__(Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.subjects = defaultdict(list)
        self.requests = []
        self.status = None
        self.authorization = None
        self.compatible = True

    def find(self, subject, entry):
        return next((known for known in self.subjects[subject] if known["schema"] == entry["schema"]), None)

    def register(self, subject, schema, **more):
        entry = {"schema": schema if isinstance(schema, str) else json.dumps(schema)} | more
        if not self.find(subject, entry):
            entry |= {"id": len(self.schemas) + 1, "guid": str(uuid.uuid4())}
            self.schemas.append(entry | {"subject": subject, "version": len(self.subjects[subject]) + 1})
            self.subjects[subject].append(self.schemas[-1])
        return self.find(subject, entry)

    def answer(self, path, body):
        match path:
            case ["schemas", "ids" | "guids" as kind, wanted]:
                return next((entry for entry in self.schemas if str(entry[kind[:-1]]) == wanted), None)
            case ["subjects", subject]:
                return self.find(subject, body)
            case ["subjects", subject, "versions"]:
                return self.register(subject, **body)
            case ["subjects", subject, "versions", version] if self.subjects[subject]:
                return self.subjects[subject][-1 if version == "latest" else int(version) - 1]
            case ["compatibility", "subjects", subject, "versions", "latest"] if self.subjects[subject]:
                return {"is_compatible": self.compatible, "messages": ["the reason"]}
        return None


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, size = self.server, int(self.headers["Content-Length"] or 0)
        body = json.loads(self.rfile.read(size)) if size else None
        registry.requests.append(self.path)
        status, answer = registry.status, {}
        if self.headers["Authorization"] != registry.authorization:
            status = 401
        elif not status:
            answer = registry.answer([unquote(part) for part in urlsplit(self.path).path.split("/")[1:]], body)
            status, answer = (200, answer) if answer else (404, {"error_code": 40403, "message": "Not found"})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
