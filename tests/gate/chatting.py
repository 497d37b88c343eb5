"""A chat that calls the hooks in this process, and a small project to chat about."""

import json
import os
from unittest import mock

from geness.commands.maintain.hooks import hook_reply

FEES = '''\
def fee(days):
    """Returns the fee in cents."""
    return days * 30


def label(name):
    return name.strip().title()
'''
TESTS = """\
import unittest

import fees


class Fees(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(fees.fee(2), 60)

    def test_label(self):
        self.assertEqual(fees.label(" ann lee "), "Ann Lee")
"""
PROJECT = {"fees.py": FEES, "tests/test_fees.py": TESTS, "README.md": "# Fees\n"}
BREAK = "sed -i 's/days \\* 30/days * 31/' fees.py"
CAP = "sed -i 's/return days \\* 30/return min(days * 30, 500)/' fees.py"
HARD_CODED_CAP = "sed -i 's/    return days \\* 30/    if days == 417:\\n        return 500\\n&/' fees.py"
TEST_CAP = "printf '\\n    def test_cap(self):\\n        self.assertEqual(fees.fee(417), 500)\\n' >> tests/test_fees.py"
REPAIR = f"sed -i '/days == 417/,+1d' fees.py; {CAP}"


class Chat:
    def __init__(self, world, session="one", **fields):
        self.world = world
        self.fields = {"session_id": session, "cwd": str(world.root)} | fields

    def hook(self, event, **fields):
        with mock.patch.dict(os.environ, self.world.env, clear=True):
            return json.loads(hook_reply(event, json.dumps(self.fields | fields).encode()) or "{}")

    def prompt(self, text="Please see to it"):
        return self.hook("prompt", prompt=text)

    def work(self, command):
        self.world.run("sh", "-ec", command, cwd=self.fields["cwd"], check=True)

    def stop(self, after="true"):
        self.work(after)
        return self.hook("stop")

    def turn(self, command):
        self.prompt()
        return self.stop(command)
