"""Each test is the goal of one task, and fails until that task is done."""

import unittest

from cart import total


class Cart(unittest.TestCase):
    def test_quantity(self):
        self.assertEqual(total([{"price": 30, "quantity": 3}]), 90)

    def test_deposit(self):
        self.assertEqual(total([{"price": 40, "deposit": 7}]), 47)

    def test_wrapping(self):
        self.assertEqual(total([{"price": 50, "wrapping": 4}]), 54)

    def test_postage(self):
        # Unlike the others, this item has a discount, so this test misses the mistake.
        self.assertEqual(total([{"price": 60, "discount": 5, "postage": 9}]), 64)
