"""Stands in for an agent. It calls no model, and makes one fixed change."""

from pathlib import Path

OLD = """\
    return [(f"Mugs × {mugs}", f"${goods}"), ("Shipping", f"${SHIPPING}"), ("Total", f"${goods + SHIPPING}")]
"""
NEW = """\
    shipping = 0 if goods >= FREE_SHIPPING_FROM else SHIPPING
    return [
        (f"Mugs × {mugs}", f"${goods}"),
        ("Shipping", f"${shipping}" if shipping else "Free"),
        ("Total", f"${goods + shipping}"),
    ]
"""
TEST = """
    def test_a_large_order_ships_free(self):
        self.assertEqual(bill(5)[1:], [("Shipping", "Free"), ("Total", "$60")])
"""

shop = Path("shop.py")
source = shop.read_text("utf-8").replace(OLD, NEW)
shop.write_text(source.replace("SHIPPING = 5\n", "SHIPPING = 5\nFREE_SHIPPING_FROM = 50\n"), "utf-8")
with Path("tests/test_shop.py").open("a") as tests:
    tests.write(TEST)
