"""Tells the party named by its argument about each case, unless the file PARTY.down exists."""

import json
import sys
from pathlib import Path

party = sys.argv[1]
for line in sys.stdin:
    variables = json.loads(line)["payload"]
    if Path(f"{party}.down").exists():
        answer = {"outcome": "retry", "reason": f"{party} did not answer"}
    else:
        with Path("sent.txt").open("a") as sent:
            print(f"{party}: case {variables['case']} is approved", file=sent)
        answer = {"outcome": "done", "result": {f"{party}_told": True}}
    print(json.dumps(answer), flush=True)
