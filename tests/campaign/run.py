"""One campaign: traffic, faults, the verdict, and the proof that the verdict could have been another."""

import itertools
import time
from collections import Counter
from contextlib import AbstractContextManager, ExitStack

from . import checker, faults, gauges, plants, schedule
from .application import Application
from .basics import Failure, now, say, until
from .progress import Progress
from .rig import Rig
from .view import ViewUsers


def campaign(minutes: float, seed: int, orders_per_second: float) -> None:
    rig = Rig()
    application = Application(rig.database, rig.journal, seed, orders_per_second)
    users, sampler, progress = ViewUsers(rig), gauges.Gauges(rig), Progress(rig, application)
    progress.demand_recovery()
    say("the chain is running")

    end = now() + 60 * minutes
    recoveries = []
    for number, step in enumerate(schedule.steps(seed)):
        if number >= schedule.STEPS_IN_FIRST_ROUND and now() >= end:
            break
        _strike_and_heal(rig, step, progress)
        healed = now()
        progress.demand_recovery()
        recoveries.append(now() - healed)
        say(f"  healed, and caught up {recoveries[-1]:.0f} s later")

    until("the view has been switched there and back", lambda: users.switches >= 2)
    trends = sampler.stop()
    users.stop()
    application.stop()
    progress.demand_rest()
    say(f"{len(recoveries)} steps; the slowest recovery took {max(recoveries):.0f} s")
    _judge(rig)

    planted = plants.plant_in_the_chain(rig, application.ids)
    progress.demand_rest()
    plants.plant_before_the_reader(rig, users)
    plants.demand_caught(planted, _violations(rig))
    say(f"the checker has caught the planted faults, under each of its {len(checker.Rule)} rules")

    work = rig.spared.done()
    for node in rig.nodes:
        node.ask_to_stop()
    for node in rig.nodes:
        node.must_stop_cleanly()

    if minutes >= gauges.SHORTEST_RUN_MINUTES:
        say(f"{rig.spared.name} was never killed, and did: {_listed(work)}")
        say("the levels in the middle and the last third, and the peak:")
        print(*trends, sep="\n")
        if not work or not all(work.values()):
            raise Failure(f"{rig.spared.name} has not done every kind of work, so it could hide a leak")
        gauges.demand_flat(rig, trends)
    else:
        say(f"growth is judged only in runs of {gauges.SHORTEST_RUN_MINUTES} minutes or more")


def _strike_and_heal(rig: Rig, step: schedule.Step, progress: Progress) -> None:
    with ExitStack() as healing:

        def strike(name: str, fault: AbstractContextManager[str]) -> None:
            proof = healing.enter_context(fault)
            say(f"{name.replace('_', ' ')}: {proof}")

        if step.jump:
            node = None if step.jump.node is None else rig.nodes[step.jump.node]
            name = f"clock of {node.name if node else 'the database'} {step.jump.seconds:+,} s"
            strike(name, faults.jump_clock(rig, node, step.jump.seconds))
        if step.node_fault:
            fault, number = step.node_fault
            strike(f"{rig.nodes[number].name} {fault.__name__}", fault(rig, rig.nodes[number]))
        if step.server_fault:
            strike(step.server_fault.__name__, step.server_fault(rig))
        time.sleep(step.hold_seconds)
        if step.node_fault and step.node_fault[0] in (faults.kill, faults.freeze) and not step.server_fault:
            progress.demand_orders()
            say("  the others have carried on without it")


def _violations(rig: Rig) -> list[checker.Violation]:
    return checker.check(rig.journal.read(), {name: rig.session.query(sql) for name, sql in checker.QUERIES.items()})


def _judge(rig: Rig) -> None:
    seen = _tally(rig)
    say(_listed(seen))
    if violations := _violations(rig):
        raise Failure("\n".join([f"{len(violations):,} violations, such as", *map(str, violations[:30])]))
    for noun in ("dlq", "incident"):
        if listed := rig.output(noun, "list", "--json"):
            raise Failure(f"no fault may set anything aside, but `pawl {noun} list` has: {listed[:2000]}")
    if missing := [name for name, count in seen.items() if not count]:
        raise Failure(f"the run proves too little, since it had no {', '.join(missing)}")
    say("the checker finds nothing wrong")


def _tally(rig: Rig) -> dict[str, int]:
    """What there was for the checker to check."""
    orders: Counter[str] = Counter()
    repeats, calls, versions = 0, [], []
    for entry in rig.journal.read():
        if entry["kind"] == "orders":
            orders[entry["outcome"]] += len(entry["orders"])
            repeats += entry["repeats"] if entry["outcome"] == "acknowledged" else 0
        elif entry["kind"] == "call":
            calls.append((entry["end"], entry["id"]))
        elif entry["kind"] == "read" and entry.get("rows"):
            versions.append(entry["rows"][0][3])
    return {
        **{f"{outcome} orders": orders[outcome] for outcome in ("acknowledged", "refused", "unknown")},
        "repeated events": repeats,
        "calls": len(calls),
        "repeated calls": len(calls) - len(set(calls)),
        "reads": len(versions),
        "switches seen by the reader": sum(one != other for one, other in itertools.pairwise(versions)),
    }


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
