import unittest

from shop import bill


class Bill(unittest.TestCase):
    def test_a_small_order_pays_for_shipping(self):
        self.assertEqual(dict(bill(2))["Total"], "$29")
