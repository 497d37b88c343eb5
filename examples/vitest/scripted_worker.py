"""A scripted stand-in for a coding agent. It calls no model, and always makes the same edits."""

import json
import sys
from pathlib import Path

NEW_TEST = """
test("counts quantities", () => {
  expect(total([{ price: 3, quantity: 2 }, { price: 4 }])).toBe(10);
});
"""

tests, source = Path("test/cart.test.js"), Path("src/cart.js")
if json.load(sys.stdin)["step"]["kind"] == "tests":
    tests.write_text(tests.read_text() + NEW_TEST)
else:
    source.write_text(source.read_text().replace("item.price,", "item.price * (item.quantity ?? 1),"))
