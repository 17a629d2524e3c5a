"""Which faults strike when. A seed gives the same steps on every machine."""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from . import faults
from .rig import NODES

# The least and the most. The store's is more than a lease, and well within `keep.inbox`.
NODE_JUMP_SECONDS = (3_600, 400 * 86_400)
STORE_JUMP_SECONDS = (20, 60)
BRIEF_STORE_JUMP_SECONDS = (5, 6)
# Up to beyond the 30 s after which a node gives up a silent connection.
HOLD_SECONDS = (0, 2, 5, 12, 20, 40)


class Jump(NamedTuple):
    node: int | None  # None is the database.
    seconds: int


class Step(NamedTuple):
    """Its faults strike in this order, last together for `hold_seconds` more, and heal in the opposite order."""

    jump: Jump | None = None
    node_fault: tuple[faults.NodeFault, int] | None = None
    server_fault: faults.ServerFault | None = None
    hold_seconds: int = 0


STEPS_IN_FIRST_ROUND = len(faults.OF_NODES)
# A table's file keeps the size of its largest backlog. That comes early, so that what grows later is a leak.
LONGEST_OUTAGE = Step(server_fault=faults.restart_broker, hold_seconds=150)


def steps(seed: int) -> Iterator[Step]:
    """Each round has every kind of fault.

    The first is brief, and has them three at a time. The later ones take turns at that and at one at a time, since one
    fault can mend what another has broken, as a restart does a stuck connection.
    """
    draw = random.Random(seed)
    for number in itertools.count():
        store_jump = STORE_JUMP_SECONDS if number else BRIEF_STORE_JUMP_SECONDS
        jumps = [Jump(None, sign * draw.randint(*store_jump)) for sign in (1, -1)]
        jumps += [Jump(draw.randrange(NODES), sign * draw.randint(*NODE_JUMP_SECONDS)) for sign in (1, -1)]
        # The last node is spared from kills.
        of_nodes = [(fault, draw.randrange(NODES - (fault is faults.kill))) for fault in faults.OF_NODES]
        if number % 2 == 0:
            shuffled = draw.sample(jumps, len(jumps)), draw.sample(of_nodes, len(of_nodes))
            planned = [Step(*three) for three in zip(*shuffled, faults.OF_SERVERS, strict=True)]
        else:
            planned = [Step(jump=jump) for jump in jumps]
            planned += [Step(node_fault=fault) for fault in of_nodes]
            planned += [Step(server_fault=fault) for fault in faults.OF_SERVERS]
        draw.shuffle(planned)
        for step in planned:
            yield step._replace(hold_seconds=draw.choice(HOLD_SECONDS) if number else 0)
        if number == 0:
            yield LONGEST_OUTAGE
