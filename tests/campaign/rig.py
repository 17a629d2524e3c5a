"""Everything that the chain runs on, wired together."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from . import handler
from .basics import HERE, Failure, Log, run, until
from .journal import Journal
from .network import make_bridge
from .nodes import BINARY, SETTINGS, Node
from .servers import Broker, Database, Session

NODES = 3
GROUPS = ("v1", "v2", "billing", "mail")


class Rig:
    def __init__(self) -> None:
        # A build during the run must not change what a node restarts with.
        shutil.copy(os.environ["PAWL_TEST_BINARY"], BINARY)
        make_bridge()
        self.journal = Journal()
        with ThreadPoolExecutor() as pool:
            broker = pool.submit(Broker)
            self.database = Database()
            self.broker = broker.result()
        self.session = Session(self.database, "campaign")
        self.session.query((HERE / "shop.sql").read_text())

        self._commands = Log("commands")
        self._environment = {
            "PATH": os.environ["PATH"],
            "STORE": self.database.url,
            "BROKER": self.broker.address,
            "HANDLER": handler.serve(self.journal),
        }
        self.output("migrate")
        self.nodes = [Node(number, self._environment) for number in range(1, NODES + 1)]
        # No fault kills it, since a restart would hide a leak. It starts last, and so is the first to relay.
        self.spared = self.nodes[-1]
        for node in self.nodes:
            node.start()
            until(f"{node.name} is healthy", node.healthy)

    def command(self, *arguments: str) -> bool:
        """Runs one of Pawl's, and tells whether it succeeded."""
        command = [str(BINARY), *arguments, "-c", str(SETTINGS)]
        with self._commands.path.open("a") as log:
            try:
                return subprocess.call(command, env=self._environment, stdout=log, stderr=log, timeout=300) == 0
            except subprocess.TimeoutExpired:
                raise Failure(f"`pawl {' '.join(arguments)}` hangs") from None

    def output(self, *arguments: str) -> str:
        """Of one of Pawl's commands, which must succeed."""
        return run(BINARY, *arguments, "-c", SETTINGS, env=self._environment)

    def groups_are(self, nodes: list[Node]) -> bool:
        """Whether just these share the partitions, in every consumer group."""
        members = self.broker.members()
        return all(members.get(group) == sorted(node.host.address for node in nodes) for group in GROUPS)

    def others(self, node: Node) -> list[Node]:
        return [other for other in self.nodes if other is not node]
