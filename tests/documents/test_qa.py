"""What code can tell is wrong with a contract."""

import pytest

from geness_actors.contract_qa.faults import faults
from geness_protocols.agreement.scope import matches
from tests.documents.samples import SMALL, contract

SCOPE, CHECK = "[calc.py, tests]", "mechanical: {command: pytest}"


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        (CHECK, CHECK + "\n    required: false", "No criterion is required"),
        (CHECK, "kind: static", "AC-001 has no command, artifact or manual procedure"),
        (CHECK, CHECK + "\n    kind: behavior", "AC-001 is a behavior, so it needs both"),
        (CHECK, CHECK + "\n    acting: {required: true}", "AC-001 requires an acting check"),
        (CHECK, CHECK + "\n    id: A\n  - {id: A, outcome: b, mechanical: a}", "2 criteria have the id A"),
        (CHECK, "mechanical: {command: a, expect: {matches: '('}}", "is not a regular expression"),
        (CHECK, "artifacts: [../out.txt]", "../out.txt leads out of the project"),
        (SCOPE, SCOPE + "\ndecisions: [{id: D-001, text: Round up}]", "No criterion serves D-001"),
        (SCOPE, "[]", "allowed_scope is empty"),
        (SCOPE, "[/etc]", "/etc leads out of the project"),
        (SCOPE, "[src/a.py]\n  forbidden_scope: [src]", "nothing is left to edit"),
        (SCOPE, r"[src\app]", "Write / between folders"),
        (SCOPE, "[src, '!src/vendor']", "Use forbidden_scope"),
        (SCOPE, "[“src/**”]", "curly quotes"),
        (SCOPE, "[src]\n  forbidden_scope: ['{1..99999}']", "limit of 256 alternatives"),
        (SCOPE, f"['{'{a,b}' * 40}']", "limit of 256 alternatives"),
        (SCOPE, f"['{'*a' * 40}']", "limit of 10 wildcards"),
        (SCOPE, f"[{'a' * 1001}]", "limit of 1,000 characters"),
        (SCOPE, "['a{1..250}', 'b{1..250}', 'c{1..250}', 'd{1..250}', e]", "limit of 1,000 globs"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_fault_is_named(right, wrong, said):
    (fault,) = faults(contract(SMALL.replace(right, wrong)).numbered({}), ())
    assert said in fault


def test_ordinary_globs_are_no_fault_and_match():
    globs = "['src/**/*.{py,pyi}', 'app/[id]/page.tsx', 'db/{001..120}_*.sql', ./docs/, '**/*test*/**']"
    rules = contract(SMALL.replace(SCOPE, globs)).numbered({})
    assert faults(rules, ()) == ()
    assert all(map(rules.execution.allows, ["src/a/b.pyi", "app/[id]/page.tsx", "db/007_a.sql", "docs/a/b.md"]))
    assert not any(map(rules.execution.allows, ["vendor/src/a.py", "app/i/page.tsx", "db/121_a.sql"]))


def test_a_glob_past_the_limit_is_only_a_name():
    assert not matches("7", ["{1..999999999999}"])
    assert matches("{1..99999}", ["{1..99999}"])
