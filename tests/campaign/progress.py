"""A chain that does nothing is safe too, so the campaign demands progress."""

from .application import Application
from .basics import Failure, until
from .checker import ENDS
from .nodes import Node
from .rig import Rig

BACKLOG = "SELECT (SELECT count(*) FROM pawl_outbox) + (SELECT count(*) FROM pawl_enqueue)"
OLD_TRANSACTIONS = """
    SELECT host(client_addr), state, wait_event, query FROM pg_stat_activity
    WHERE xact_start < clock_timestamp() - interval '10s'"""
OLDEST_JOBS = """
    SELECT id, pipeline, state, head, exclusive_key, spent, run_at, lease_end, reason, encode(payload, 'escape')
    FROM pawl_work WHERE state <> 'done' ORDER BY id LIMIT 5"""
SESSIONS = "SELECT client_port FROM pg_stat_activity WHERE client_addr = %s"


def await_arrival(rig: Rig, ids: list[int], ends: tuple[str, ...] = ENDS) -> None:
    missing = dict.fromkeys(ends, ids)

    def arrived() -> bool:
        for end, wanted in missing.items():
            if wanted:
                sql = f"SELECT unnest(%s) EXCEPT SELECT id FROM {end} WHERE id >= %s"
                rows = rig.session.attempt(sql, wanted, min(wanted))
                missing[end] = wanted if rows is None else sorted(id for (id,) in rows)
        return not any(missing.values())

    try:
        until("the acknowledged orders are applied", arrived)
    except Failure as failure:
        lacks = [f"{end} lacks {len(wanted)}, such as {wanted[:5]}" for end, wanted in missing.items() if wanted]
        holders = [str(row) for row in rig.session.attempt(OLD_TRANSACTIONS) or []]
        jobs = [str(row) for row in rig.session.attempt(OLDEST_JOBS) or []]
        lines = [str(failure), *lacks, "transactions over 10 s old:", *holders, "the oldest open jobs:", *jobs]
        raise Failure("\n".join(lines)) from None


class Progress:
    def __init__(self, rig: Rig, application: Application) -> None:
        self._rig = rig
        self._acknowledged = application.acknowledged
        self._arrived = 0

    def demand_orders(self) -> None:
        """New orders are taken, and they and all before them reach every end of the chain."""
        before = len(self._acknowledged)
        until("the application commits again", lambda: len(self._acknowledged) >= before + 10)
        self._demand_the_acknowledged()

    def demand_recovery(self) -> None:
        """The same, once every node is back at work."""
        rig = self._rig
        until("every node is in every group", lambda: rig.groups_are(rig.nodes), 0.5)
        self.demand_orders()
        for node in rig.nodes:
            until(f"{node.name} is healthy", node.healthy)
        # The next restart of the database would hide this leak from the gauges.
        until("the database has ended the sessions that the nodes gave up", lambda: all(map(self._tidy, rig.nodes)), 1)

    def demand_rest(self) -> None:
        """After the application has stopped: nothing is under way, not even a repeat."""
        self._demand_the_acknowledged()
        # A record can move on between the parts of one look, so two in a row must find nothing.
        until("the chain is at rest", lambda: self._idle() and self._idle(), 0.5)

    def _tidy(self, node: Node) -> bool:
        rows = self._rig.session.attempt(SESSIONS, node.host.address)
        return rows is not None and {port for (port,) in rows} <= node.open_ports()

    def _idle(self) -> bool:
        return self._rig.session.query(BACKLOG) == [(0,)] and self._rig.spared.backlog() == 0

    def _demand_the_acknowledged(self) -> None:
        count = len(self._acknowledged)
        await_arrival(self._rig, self._acknowledged[self._arrived : count])
        self._arrived = count
