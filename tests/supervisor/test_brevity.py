"""What a person has to read stays short."""

from tests.supervisor.drafts import ADDS, SENTENCE, TRIPLES, criterion, draft, drafts
from tests.support.world import FIX

MAX_LINES_OF_DOCUMENTS = 170
MAX_LINES_OF_VERIFICATION = 50
THREE_FUNCTIONS = f"""
{FIX}
append("calc.py", "\\n\\ndef triple(a):\\n    return 3 * a\\n\\n\\ndef half(a):\\n    return a / 2\\n")
edit("tests/test_calc.py", "add, double", "add, double, half, triple")
for name, arguments, result in [("add", "2, 3", 5), ("triple", 2, 6), ("half", 8, 4)]:
    append("tests/test_calc.py", f"\\n    def test_{{name}}(self):\\n        found = {{name}}({{arguments}})\\n")
    append("tests/test_calc.py", f"        assert found == {{result}}\\n")
"""


def test_the_documents_of_a_small_change_are_short(green):
    criteria = [ADDS, TRIPLES, criterion("half halves", "half(84)", "42")]
    limits = {"constraints": ["Use no new package", "Keep every signature"], "non_goals": ["Complex numbers"]}
    drafts(green, draft(*criteria, **limits))

    done = green.worker(THREE_FUNCTIONS).approve(green.clear("do", SENTENCE))

    folder = green.root / done["task"]["dir"]
    lengths = {path.name: len(path.read_text().splitlines()) for path in folder.glob("*.md")}
    assert done.state == "COMPLETED" and lengths.keys() == {"spec.md", "plan.md", "run.md", "verification.md"}
    del lengths["verification.md"]
    assert sum(lengths.values()) <= MAX_LINES_OF_DOCUMENTS - MAX_LINES_OF_VERIFICATION, lengths
