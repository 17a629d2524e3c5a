"""A flaky notifier, which fails the first attempt of every order whose id ends in an even digit."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    call = json.loads(line)
    order = call["payload"]["id"]
    if call["attempt"] == 1 and order[-1] in "02468":
        answer = {"outcome": "retry", "reason": "the mail server hung up"}
    else:
        with Path("notices.txt").open("a") as notices:
            notices.write(f"{order} is on its way\n")
        answer = {"outcome": "done"}
    print(json.dumps(answer), flush=True)
