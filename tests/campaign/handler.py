"""The HTTP service that Pawl calls. It takes a moment, fails some first attempts, and notes each call."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .journal import Journal
from .network import OWN_ADDRESS


def serve(journal: Journal) -> str:
    """Returns its URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self) -> None:
            # Callers die in the middle of their requests.
            with suppress(ConnectionError, json.JSONDecodeError):
                super().handle()

        def do_POST(self) -> None:
            if "Content-Length" not in self.headers:
                return
            order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = 500 if order["id"] % 50 == 0 and self.headers["Pawl-Attempt"] == "1" else 200
            journal.write("call", end=self.path[1:], id=order["id"], key=self.headers["Idempotency-Key"], status=status)
            time.sleep(0.02)
            self.send_response_only(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    server = ThreadingHTTPServer((OWN_ADDRESS, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{OWN_ADDRESS}:{server.server_port}"
