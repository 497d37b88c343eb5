"""Stands in for an agent that assumes that every item has a discount, unless a failure or a lesson says otherwise."""

import json
import sys
from pathlib import Path

LINES = {
    "quantity": 'price *= item.get("quantity", 1)',
    "deposit": 'price += item.get("deposit", 0)',
    "wrapping": 'price += item.get("wrapping", 0)',
    "postage": 'price += item.get("postage", 0)',
}
CAREFUL = 'item.get("discount", 0)'
CARELESS = 'item["discount"]'

envelope = json.load(sys.stdin)
goal = envelope["step"]["title"]
line = next(line for word, line in LINES.items() if word in goal)
source = Path("cart.py").read_text()
if line not in source:
    source = source.replace("amount += price", f"{line}\n        amount += price")

reply = {"status": "done"}
if envelope["feedback"]:
    source = source.replace(CARELESS, CAREFUL)
    reply["lesson"] = {"actual_rule": "An item may have no discount."}
elif not envelope["lessons"]:
    source = source.replace(CAREFUL, CARELESS)
Path("cart.py").write_text(source)
print(json.dumps(reply))
