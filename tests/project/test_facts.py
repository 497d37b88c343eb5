"""The symbols and the verified facts that a contract relies on."""

import pytest

from geness.project.project_facts import absent, stale_facts
from tests.support.world import QUICK_CONTRACT

FILES = {
    "shop.py": "# discount is gone\nclass Cart:\n    def subtotal(self):\n        return {'tax': 1}\n",
    "shop.test.js": "test('adds two numbers', () => {});\n",
    "notes.md": "## Setup\n",
}


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_symbol_must_be_in_the_code_and_by_its_whole_name(root):
    there = ["shop.py::Cart.subtotal", "shop.py::Cart::subtotal()", "shop.py::tax", "notes.md::Setup"]
    gone = ("shop.py::discount", "shop.py::total", "shop.py::Basket.subtotal", "gone.py::Cart")

    assert absent(root, [*there, "shop.test.js::adds two numbers", *gone]) == gone


def test_a_fact_is_stale_only_if_it_quotes_a_file_that_no_longer_says_so(root):
    standing = [
        "It has a subtotal (in cents) (shop.py: def subtotal(self):)",
        "It is slow (note: only on Mondays)",
        "It needs a runtime (Node.js: 20 or later)",
        "The rate is fixed (https://example.com/rates.py: 3)",
        "It has a key (shop.py: KEY = (REDACTED))",
        "Code lies in src (.: src/)",
    ]
    stale = ("It has a total (shop.py: def total(self):)", "It rounds (money.py: round(x))")

    assert stale_facts(root, [*standing, *stale]) == stale


def test_preflight_holds_on_a_fact_that_went_stale_and_offers_to_drop_it(calc):
    facts = "context: {verified_facts: ['double multiplies (calc.py: 2 * a)', 'It is small']}\n"
    calc.approve(calc.submit(QUICK_CONTRACT + facts))
    calc.write({"calc.py": "def add(a, b):\n    return a - b\n"})

    held = calc.gee("plan")

    assert held["code"] == "PREFLIGHT_HOLD" and "no longer shows: double multiplies" in held.said
    calc.approve(held)
    assert calc.clear("plan")["pending"]["kind"] == "plan"
    spec = calc.document(held, "spec.md").read_text()
    assert "It is small" in spec and "double multiplies" not in spec
