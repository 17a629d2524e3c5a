"""Proves that the checker can fail. Once it has found nothing, this breaks each of its rules, from outside Pawl."""

from collections.abc import Iterator

from .application import ADD_EVENT, ADD_JOBS, ADD_ORDER, Order
from .basics import Failure
from .checker import Rule, Violation
from .rig import Rig
from .view import ViewUsers

ADD_JOB = "INSERT INTO pawl_enqueue (type, payload) VALUES (%s, %s)"
ADD_EFFECT = "INSERT INTO pawl_outbox (topic, payload) VALUES ('invoices', %s)"


def plant_in_the_chain(rig: Rig, ids: Iterator[int]) -> list[Violation]:
    """Tampers with the outbox and the queue, and lets the nodes apply that. Returns what the checker must find."""
    query = rig.session.query

    def order(account: int, outcome: str = "acknowledged") -> Order:
        new = Order(next(ids), account, 100)
        rig.journal.write("orders", outcome=outcome, orders=[new], repeats=0)
        if outcome == "acknowledged":
            query(ADD_ORDER, *new)
        return new

    def send(*orders: Order) -> None:
        for each in orders:
            query(ADD_EVENT + ADD_JOBS, each.account, each.payload, each.payload, each.payload, None)

    lost = order(0)
    query(ADD_JOB, "book", lost.payload)
    query("INSERT INTO notified (id, account, cents) VALUES (%s, %s, %s)", *lost)

    doubled = order(1)
    send(doubled)
    query(ADD_JOBS + ADD_EFFECT, doubled.payload, doubled.payload, None, doubled.payload)

    refused, altered, earlier, later = order(2, "refused"), order(3), order(4), order(4)
    send(refused, altered._replace(cents=101), later, earlier)

    return [
        *(Violation(Rule.LOST, end, lost.id) for end in ("applied_v1", "applied_v2", "mailed", "billed")),
        *(Violation(Rule.DOUBLED, end, doubled.id) for end in ("booked", "billed", "notified")),
        Violation(Rule.NOT_CALLED, "the calls for notified", lost.id),
        Violation(Rule.TWO_KEYS, "the calls for notified", doubled.id),
        Violation(Rule.INVENTED, "applied_v1", refused.id),
        Violation(Rule.INVENTED, "the calls for mailed", refused.id),
        Violation(Rule.ALTERED, "booked", altered.id),
        Violation(Rule.OVERTAKEN, "applied_v2", earlier.id),
        Violation(Rule.WRONG_TOTAL, "totals_v1", lost.account),
        Violation(Rule.WRONG_TOTAL, "totals_v2", altered.account),
    ]


def plant_before_the_reader(rig: Rig, users: ViewUsers) -> None:
    """A switch that nobody noted, a total that goes back, and a lost connection."""
    # The first is noted, since the campaign's last switch may be in doubt, and then either version could serve.
    for version, noted in (("v2", True), ("v1", False), ("v2", False)):
        if not users.switch_to(version, "60s", noted=noted):
            raise Failure("the view cannot be switched although the chain is at rest")
        users.read()
    rig.session.query("UPDATE totals_v2 SET orders = orders - 1 WHERE account = 5")
    users.read()
    rig.session.query("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'reader'")
    users.read()


def demand_caught(planted: list[Violation], found: list[Violation]) -> None:
    missed = [*(set(planted) - set(found)), *(set(Rule) - {violation.rule for violation in found})]
    if missed:
        raise Failure(f"the checker has missed what was planted: {'; '.join(map(str, missed))}")
