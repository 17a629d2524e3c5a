"""The users of the view: a reader, and an operator who keeps switching it between its versions."""

import psycopg2

from .basics import Repeating, now
from .rig import Rig
from .servers import Session


class ViewUsers:
    def __init__(self, rig: Rig) -> None:
        self.switches = 0
        self._rig = rig
        self._session = Session(rig.database, "reader")
        self._threads = [Repeating(self.read, 0.2), Repeating(self._switch, 4)]

    def stop(self) -> None:
        for thread in self._threads:
            thread.stop()

    def read(self) -> None:
        begun = now()
        try:
            rows = self._session.query("SELECT account, orders, cents, version FROM totals")
        except psycopg2.Error as error:
            self._rig.journal.write("read", begun=begun, error=str(error).strip())
        else:
            self._rig.journal.write("read", begun=begun, rows=rows)

    def switch_to(self, version: str, wait: str, *, noted: bool = True) -> bool:
        begun = now()
        acknowledged = self._rig.command("view", "switch", "totals", version, "--wait", wait)
        if noted:
            self._rig.journal.write("switch", begun=begun, version=version, acknowledged=acknowledged)
        return acknowledged

    def _switch(self) -> None:
        """During a fault it may be refused, or be left in doubt. Then it tries the same version again."""
        self.switches += self.switch_to("v1" if self.switches % 2 else "v2", "3s")
