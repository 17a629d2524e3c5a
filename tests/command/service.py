import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler

from loopback import LoopbackServer


class Service(LoopbackServer):
    """An HTTP service on loopback. `answer` maps a payload to a status."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/"
        self.answer = lambda _: 200
        self.response_headers = {}
        self.headers = []
        self.clients = set()
        self.lock = threading.Lock()
        self.calls = []
        self.taken = []
        self.open = Counter()
        self.overlaps = 0
        self.most_open = 0

    def handle_error(self, *_):
        """A client that is killed hangs up."""


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        service, key = self.server, self.headers["Pawl-Key"]
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with service.lock:
            service.calls.append((self.headers["Idempotency-Key"], payload))
            service.headers.append(self.headers)
            service.clients.add(self.client_address)
            service.open[key] += 1
            service.overlaps += key is not None and service.open[key] > 1
            service.most_open = max(service.most_open, service.open.total())
        status = service.answer(payload)
        with service.lock:
            service.open[key] -= 1
            if status == 200:
                service.taken.append(payload)
        self.send_response(status)
        for name, value in (service.response_headers | {"Content-Length": "2"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass
