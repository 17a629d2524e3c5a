"""The faults. Each strikes, waits for the proof that it has bitten, yields that, and heals when it is resumed."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from .basics import Failure, Repeating, now, until
from .network import Partition
from .nodes import Node
from .rig import Rig

NO_SPACE = "No space left on device"
# A node's log has these once it knows of an outage.
STORE_DOWN = "the store: "
BROKER_DOWN = "Kafka"

NodeFault = Callable[[Rig, Node], AbstractContextManager[str]]
ServerFault = Callable[[Rig], AbstractContextManager[str]]


def _freeze_while_writing(rig: Rig, node: Node) -> None:
    """Its transactions take milliseconds, so a blind strike would mostly miss them."""
    writing = """SELECT 1 FROM pg_stat_activity
                 WHERE client_addr = %s AND backend_xid IS NOT NULL AND state = 'idle in transaction'
                   AND xact_start > clock_timestamp() - interval '1s'"""

    def caught() -> bool:
        node.freeze()
        time.sleep(0.005)
        if rig.session.attempt(writing, node.host.address):
            return True
        node.thaw()
        return False

    until(f"{node.name} is caught in a transaction", caught, 0.01)


def _await_eviction(rig: Rig, node: Node) -> None:
    until(f"the others have the partitions of {node.name}", lambda: rig.groups_are(rig.others(node)), 0.5)


def _complaints(rig: Rig, text: str) -> Callable[[], list[str]]:
    """Names the nodes that have logged `text` since this call."""
    watches = {node.name: node.log.watch(text) for node in rig.nodes}
    return lambda: [name for name, written in watches.items() if written()]


@contextmanager
def _database_outage(rig: Rig) -> Iterator[None]:
    begun = now()
    yield

    def serving() -> bool:
        # A server that ran out of disk may have ended, or be about to.
        with suppress(Failure):
            rig.database.start()
        return rig.session.attempt("CHECKPOINT") is not None

    until("the database is back", serving)
    rig.journal.write("outage", begun=begun)


@contextmanager
def kill(rig: Rig, node: Node) -> Iterator[str]:
    _freeze_while_writing(rig, node)
    node.kill()
    _await_eviction(rig, node)
    yield "it died in a transaction, and lost its partitions"
    node.start()


@contextmanager
def freeze(rig: Rig, node: Node) -> Iterator[str]:
    _freeze_while_writing(rig, node)
    _await_eviction(rig, node)
    yield "it stood in a transaction, and lost its partitions"
    node.thaw()


@contextmanager
def cut_from_database(rig: Rig, node: Node) -> Iterator[str]:
    _freeze_while_writing(rig, node)
    partition = Partition(node.host, rig.database.host)
    node.thaw()
    yield f"cut in a transaction, and {until('packets are dropped', partition.dropped_packets)} packets dropped"
    partition.heal()


@contextmanager
def cut_from_broker(rig: Rig, node: Node) -> Iterator[str]:
    partition = Partition(node.host, rig.broker.host)
    _await_eviction(rig, node)
    yield f"it lost its partitions, and {until('packets are dropped', partition.dropped_packets)} packets dropped"
    partition.heal()


@contextmanager
def restart_database(rig: Rig) -> Iterator[str]:
    complaints, recovered = _complaints(rig, STORE_DOWN), rig.database.log.watch("automatic recovery in progress")
    with _database_outage(rig):
        rig.database.stop()
        yield f"{', '.join(until('a node misses the database', complaints))} lost it"
    until("the database has recovered from a crash", recovered)


@contextmanager
def restart_broker(rig: Rig) -> Iterator[str]:
    complaints = _complaints(rig, BROKER_DOWN)
    rig.broker.stop()
    yield f"{', '.join(until('a node misses the broker', complaints))} lost it"
    rig.broker.start()


@contextmanager
def fill_database_disk(rig: Rig) -> Iterator[str]:
    complaints = _complaints(rig, NO_SPACE)
    with _database_outage(rig):
        filling = Repeating(rig.database.disk.fill, 0.2)
        yield f"a write of {', '.join(until('a node finds the disk full', complaints))} found no space"
        filling.stop()
        rig.database.disk.free()


@contextmanager
def fill_broker_disk(rig: Rig) -> Iterator[str]:
    refused = rig.broker.log.watch(NO_SPACE)
    filling = Repeating(rig.broker.disk.fill, 0.2)
    until("the broker finds its disk full", refused)
    yield "its write found no space"
    filling.stop()
    rig.broker.disk.free()
    # Kafka gives up a disk that has failed once.
    rig.broker.stop()
    rig.broker.start()


@contextmanager
def jump_clock(rig: Rig, node: Node | None, seconds: int) -> Iterator[str]:
    """That of a node, or else of the database. Healing is a jump the other way."""

    def offset_of_database() -> float | None:
        rows = rig.session.attempt("SELECT extract(epoch FROM clock_timestamp())")
        return float(rows[0][0]) - time.time() if rows else None

    clock = node.clock if node else rig.database.clock
    offset = node.clock_offset_seconds if node else offset_of_database

    def jump(target: int) -> None:
        clock.set(target)
        until(f"the clock is {target:+} s off", lambda: (seen := offset()) is not None and abs(seen - target) < 2)

    jump(seconds)
    yield "it tells that time"
    jump(0)


OF_NODES: list[NodeFault] = [kill, freeze, cut_from_database, cut_from_broker]
OF_SERVERS: list[ServerFault] = [restart_database, restart_broker, fill_database_disk, fill_broker_disk]
