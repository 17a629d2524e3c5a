"""A loopback proxy that loses Kafka's Produce requests, or their acknowledgements."""

import json
import random
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

PRODUCE = 0


def endpoint(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def frames(connection: socket.socket) -> Iterator[bytes]:
    """Each request or response, with the four bytes of its size, until the connection ends."""
    with suppress(OSError), connection.makefile("rb") as stream:
        while len(head := stream.read(4)) == 4:
            size = int.from_bytes(head)
            body = stream.read(size)
            if len(body) < size:
                return
            yield head + body


def hang_up(*connections: socket.socket) -> None:
    """Unlike `close`, this wakes the threads that wait on them."""
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Stands before the PROXIED listener of the broker that scripts/kafka keeps in `folder`. Clients use `address`.

    `lose_acks` is the share of Produce requests that the broker carries out, but whose answer is replaced by the end
    of the connection. `drop_writes` is the share that never reach the broker, with no sign to the client, so only
    acks=0 goes on without a timeout. Both may be changed at any time. The seed decides which requests are hit.

    The broker advertises one port for its proxy, so it can have only one at a time.
    """

    def __init__(self, folder: Path | str, *, lose_acks: float = 0, drop_writes: float = 0, seed: int = 1) -> None:
        addresses = json.loads((Path(folder) / "addresses.json").read_text())
        self.address: str = addresses["proxy"]
        self.lose_acks = lose_acks
        self.drop_writes = drop_writes
        self.writes = 0
        self.lost_acks = 0
        self.dropped_writes = 0
        self._broker = endpoint(addresses["behind_proxy"])
        self._random = random.Random(seed)
        self._lock = threading.Lock()
        self._clients: set[socket.socket] = set()
        self._servers: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self._listener = socket.create_server(endpoint(self.address))
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        hang_up(self._listener)
        self._acceptor.join()
        self._listener.close()
        self.cut()
        for server in self._servers:
            server.join()

    def cut(self) -> None:
        """Ends every open connection. Clients may connect again."""
        with self._lock:
            hang_up(*self._clients)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    self._clients.add(client)
                self._servers.append(threading.Thread(target=self._serve, args=[client], daemon=True))
                self._servers[-1].start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), socket.create_connection(self._broker) as broker:
            for connection in (client, broker):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed: set[int] = set()
            answers = threading.Thread(target=self._pass_answers, args=[broker, client, doomed], daemon=True)
            answers.start()
            self._pass_requests(client, broker, doomed)
            answers.join()
        with self._lock:
            self._clients.remove(client)
            client.close()

    def _pass_requests(self, client: socket.socket, broker: socket.socket, doomed: set[int]) -> None:
        with suppress(OSError, struct.error):
            for request in frames(client):
                api, _, correlation = struct.unpack_from(">hhi", request, 4)
                if api == PRODUCE:
                    with self._lock:
                        self.writes += 1
                        draw = self._random.random()
                        if draw < self.drop_writes:
                            self.dropped_writes += 1
                            continue
                    if draw < self.drop_writes + self.lose_acks:
                        doomed.add(correlation)
                broker.sendall(request)
        # Only this direction: the broker has yet to read the last writes of a client that waits for no answer.
        with suppress(OSError):
            broker.shutdown(socket.SHUT_WR)

    def _pass_answers(self, broker: socket.socket, client: socket.socket, doomed: set[int]) -> None:
        with suppress(OSError):
            for answer in frames(broker):
                (correlation,) = struct.unpack_from(">i", answer, 4)
                if correlation in doomed:
                    with self._lock:
                        self.lost_acks += 1
                    break
                client.sendall(answer)
        hang_up(client, broker)
