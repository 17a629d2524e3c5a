import json
import sys

for line in sys.stdin:
    order = json.loads(line)["payload"]
    if order["cents"] > 0:
        answer = {"outcome": "done", "result": f"receipt for order {order['id']}"}
    else:
        answer = {"outcome": "reject", "reason": "there is nothing to pay"}
    print(json.dumps(answer), flush=True)
