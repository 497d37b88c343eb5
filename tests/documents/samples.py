from geness.documents.spec_and_plan import parse_contract
from geness.documents.text_files import read_text
from geness.problem import Problem
from geness_protocols.agreement.profile import Profile

SMALL = """\
goal: Fix add
acceptance_criteria:
  - outcome: add returns the sum
    mechanical: {command: pytest}
execution:
  allowed_scope: [calc.py, tests]
"""
FULL = """\
goal: Expired coupons are refused at checkout
non_goals: []
constraints: []
decisions: []
context: {relevant_paths: [], verified_facts: []}
acceptance_criteria:
  - id: AC-001                 # numbered for you if left out
    outcome: An expired coupon leaves the total unchanged
    required: true
    kind: behavior             # or static; behavior demands an acting check; left out, it demands nothing
    baseline: fails            # or passes: a guard against regressions
    mechanical:
      command: python -m pytest -q tests/test_coupon.py    # run by sh in the root
      expect: null             # exit 0; or a text that the output holds;
                               # or {exit_code, contains, matches, absent}
      timeout_seconds: 600
    acting:
      required: true           # true by default once command or procedure is set
      command: python -m shop total --coupon OLD10
      expect: "100.00"
      procedure: null
      service: null            # {start: CMD, ready: CMD}
      timeout_seconds: 60
    manual: null               # {procedure, observer}
    artifacts: []              # exact paths that must exist, or {path, contains, sha256}
    source_refs: []            # the decisions that it serves
execution:
  allowed_scope: ["shop/**", "tests/**"]   # globs from the root; a folder's name covers its content
  forbidden_scope: []
  protected_paths: []          # on top of the defaults
  test_policy: frozen          # or test-first, open
  editable_tests: []
  prepare: null                # such as `uv sync`
  network: false
  writable: []
  retry: {max_successors: 5, max_minutes: 120}
"""


def document(front, prose=""):
    return f"---\n{front}---\n{prose}"


def contract(front):
    return parse_contract(document(front), "spec.md", Profile())


def saved(folder, data: bytes, name="spec.md"):
    (folder / name).write_bytes(data)
    return read_text(folder / name, name)


def refusal(read, *arguments):
    try:
        value = read(*arguments)
    except Problem as problem:
        assert problem.code == "BAD_INPUT"
        return problem.reasons[0]
    raise AssertionError(f"accepted as {value}")
