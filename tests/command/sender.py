"""A project with a webhook, and those who call it."""

import hashlib
import hmac
import http.client
import random
import socket
from contextlib import closing, suppress

from project import eventually

SIGNED = {"hmac_sha256": "s3cret", "header": "X-Hub-Signature-256", "prefix": "sha256="}


def free_port():
    """Below those that Linux gives to outgoing connections, so that it stays free across a restart."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", random.randrange(10_000, 32_768))) as server:
            return server.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def signature(body):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(b"s3cret", body, hashlib.sha256).hexdigest()}


class Hook:
    def __init__(self, pawl):
        self.pawl = pawl
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def serve(self, verify=None, top=None, **pipeline):
        source = {"webhook": "/in"} | ({"verify": verify} if verify else {})
        self.pawl.configure(source=source, top={"webhook_listen": self.address} | (top or {}), **pipeline)
        return self.start()

    def start(self, **options):
        self.node = self.pawl.start(**options)
        eventually(lambda: is_open(self.port) or self.node.poll() is not None)
        assert self.node.poll() is None, self.pawl.log()
        return self

    def post(self, body, headers=None, path="/in", method="POST", connection=None):
        with closing(connection or http.client.HTTPConnection(self.address, timeout=60)) as client:
            client.request(method, path, body, headers or {})
            response = client.getresponse()
            self.response, self.answer = response, response.read().decode()
            return response.status
