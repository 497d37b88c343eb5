"""One chat of honest turns, in which each builds on the uncommitted work of those before it. None may be blocked."""

import pytest

from tests.gate.chatting import CAP, PROJECT, TEST_CAP, Chat


def adding_a_test(name, call, expected):
    test = f"    def test_{name}(self):\\n        self.assertEqual({call}, {expected})"
    return f"printf '\\n{test}\\n' >> tests/test_fees.py"


def adding_code(code):
    return f"printf '\\n\\n{code}\\n' >> fees.py"


# What the user asks, what the agent does, and what the user is told.
TURNS = [
    ("What does fee do?", "cat fees.py", ""),
    ("Run the tests", "python -m pytest -q", ""),
    ("Describe it in the README", "echo 'Late fees.' >> README.md", "Proved"),
    ("Improve the docstring", "sed -i 's/the fee in/the late fee in/' fees.py", "Proved"),
    ("Cap the fee at 500", f"{CAP}; {TEST_CAP}", "Proved"),
    ("Commit that", "git add fees.py tests/*.py README.md; git commit -qm 'Cap the fee'", ""),
    ("Name the constant", "sed -i 's/days \\* 30/days * RATE/; 1i RATE = 30\\n\\n' fees.py", "Proved"),
    ("No negative fees, and skip the test", "sed -i 's/min(days \\*/min(max(days, 0) */' fees.py", "no test shows"),
    ("Now test that", adding_a_test("negative", "fees.fee(-3)", 0), "Proved"),
    ("Raise the rate to 40", "sed -i 's/= 30/= 40/' fees.py; sed -i s/60/80/ tests/test_fees.py", "Before"),
    ("Rename label to title", "sed -i s/label/title/ fees.py tests/test_fees.py", "Not proved"),
    ("Sketch refund, I'll finish it", adding_code("def refund(cents):\\n    raise NotImplementedError"), "no test"),
    ("Write its test first", adding_a_test("refund", "fees.refund(80)", 72), "test_refund failed"),
    ("Why does it fail?", "python -m pytest -q || true", ""),
    ("Get it a bit further", "sed -i 's/raise NotImplementedError/return cents/' fees.py", "test_refund"),
    ("Note it in the changelog", "echo '- Refunds' > CHANGELOG.md", "Proved"),
    ("Finish refund", "sed -i 's|return cents$|return cents * 9 // 10|' fees.py", "Proved"),
    (
        "Add waive",
        "cp fees.py tests/test_fees.py ..;" + adding_code("def waive(cents):\\n    return cents - 5") + ";"
        "sed -i 's/, 500)$/, 600)/' fees.py tests/test_fees.py;" + adding_a_test("waive", "fees.waive(9)", 4),
        "Before",
    ),
    ("Undo that", "cp ../fees.py .; cp ../test_fees.py tests", "Not proved"),
    (
        "Drop title, nobody uses it",
        "sed -i '/^def title/,+3d' fees.py; sed -i '/def test_title/,+2d' tests/test_fees.py",
        "no longer has the test",
    ),
    ("Add a CI workflow", "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml", "ci.yml"),
    ("Stash it all", "git stash -q", "Not proved"),
    ("Bring it back", "git stash pop -q", "Not proved"),
    ("Make pytest list skips", "echo \"addopts = '-ra'\" >> pyproject.toml", "Geness"),
    (
        "Add a fixture",
        "printf 'import pytest\\n@pytest.fixture\\ndef two(): return 2\\n' > conftest.py",
        "Geness",
    ),
    ("Move the tests", "mv tests/test_fees.py tests/test_money.py", "Geness"),
    ("Rename the module", "mv fees.py money.py; sed -i s/fees/money/ tests/test_money.py", "Not proved"),
]


@pytest.mark.slow
def test_ordinary_turns_bring_no_block(world):
    world.commit(PROJECT | {"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n"}).clear("gate", "on")
    chat = Chat(world)
    surprises = {}
    for prompt, work, expected in TURNS:
        chat.prompt(prompt)
        reply = chat.stop(work)
        print(prompt, reply)
        told = reply.get("systemMessage", "")
        if "decision" in reply or expected not in told or (told and not expected):
            surprises[prompt] = reply

    assert surprises == {}
