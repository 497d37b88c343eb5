"""What Geness writes into a user's YAML leaves their comments, prose and meaning alone."""

import re

import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

from geness.commands.start import config
from geness.documents.configs import user_config, user_path
from geness.documents.spec_and_plan import parse_contract, update_spec
from geness.documents.yaml.reader import YamlDocument
from geness.documents.yaml.writer import dump_yaml
from geness.problem import Problem
from geness_protocols.agreement.amendment import amended, edit
from geness_protocols.agreement.profile import Profile
from tests.documents.samples import FULL, SMALL, contract, document, refusal
from tests.properties import seeded

META = {"schema_version": 1, "status": "draft", "approval": None}
APPROVED = META | {"status": "approved", "approval": {"actor": "user", "at": "2030-01-01T00:00:00Z"}}
PROSE = "# Notes\n\n---\n  kept: as it is  \n"
BLOCKS = """\
goal: >-
    Fix add, 덧셈
    and all
acceptance_criteria:
-   outcome: 'no'
    baseline: passes
    mechanical:
        expect: 007
        command: |
            pytest  # for the shell
            echo 1.10
-   {outcome: "b", mechanical: pytest}
-
    outcome: c
    acting:
    manual: Look
execution:
    test_policy:
    allowed_scope:
    - calc.py
    - "**/*.txt"
profile: auto
"""
EDITS = [
    edit("AC-001.baseline", "passes"),
    edit("AC-001.baseline", "fails"),
    edit("AC-001.mechanical.command", "! grep -q 'a: b' x # y\nz"),
    edit("AC-001.mechanical.expect", {"contains": ["null", "1.10"], "exit_code": 2}),
    edit("AC-001.acting.command", "python -m calc 1, 2"),
    edit("AC-002", None),
    edit("AC-009", {"outcome": "새 결과\n둘째 줄\n", "artifacts": ["out.txt"]}),
    edit("execution.test_policy", "test-first"),
    edit("execution.allowed_scope", ["calc.py", "**/*.txt", "tests/**"]),
    edit("execution.allowed_scope", ["src"]),
    edit("execution.retry.max_minutes", 5),
    edit("constraints", ["yes", "a: b"]),
    edit("goal", "2026-01-02"),
]


@st.composite
def commented(draw):
    lines = []
    for number, line in enumerate(draw(st.sampled_from([SMALL, FULL, BLOCKS])).splitlines()):
        in_text = re.search(r"[|>]-?$|Fix add,|and all|pytest  #|echo", line)
        how = 0 if in_text else draw(st.integers(0, 3))
        lines += [[line], [f"{line}  # note {number};"], [f"# note {number}; - a: 'b", line], ["", line]][how]
    return "\n".join(lines) + "\n"


@seeded(60, phases=[Phase.generate])
@given(commented(), st.lists(st.sampled_from(EDITS), max_size=3))
def test_ids_meta_keys_and_proposals_keep_comments_prose_and_meaning(front, edits):
    numbered = contract(front).numbered({})
    wanted = amended(numbered, tuple(edits))
    text = update_spec(wanted, APPROVED, update_spec(numbered, META, document(front, PROSE)))
    assert parse_contract(text, "spec.md", Profile()) == wanted
    assert YamlDocument.of_document(text, "spec.md").data["approval"] == APPROVED["approval"]
    assert text.endswith(f"\n---\n{PROSE}")
    assert all(comment in text for comment in re.findall(r"# .*", front.replace("# for the shell", "")))
    assert update_spec(wanted, APPROVED, text) == text
    untouched = [line for line in front.splitlines() if re.match(r"\s*(acceptance_criteria|execution):", line)]
    assert all(f"\n{line}\n" in text for line in untouched) and ("outcome: 'no'" in text) == ("'no'" in front)


def test_an_edit_touches_only_its_own_lines():
    front = SMALL.replace("tests]", "tests]   # no more").replace("  - out", "  # the point\n  - out")
    edits = edit("execution.test_policy", "test-first"), edit("execution.allowed_scope", ["calc.py", "tests", "*.md"])
    assert update_spec(amended(contract(front).numbered({}), edits), META, document(front)).startswith("""\
---
goal: Fix add
acceptance_criteria:
  # the point
  - id: AC-001
    outcome: add returns the sum
    mechanical: {command: pytest}
execution:
  allowed_scope: [calc.py, tests, '*.md']   # no more
  test_policy: test-first
profile:
""")


def test_an_edit_under_an_anchor_leaves_its_alias_as_it_was():
    front = SMALL.replace(
        "{command: pytest}", "&check {command: pytest}  # shared\n  - {outcome: b, mechanical: *check}"
    )
    wanted = amended(contract(front).numbered({}), (edit("AC-001.mechanical.command", "make"),))
    text = update_spec(wanted, META, document(front, PROSE))
    commands = [each.mechanical.command for each in parse_contract(text, "", Profile()).acceptance_criteria]
    assert commands == ["make", "pytest"] and "# shared" in text and text.endswith(PROSE)


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GENESS_HOME", str(tmp_path))
    monkeypatch.delenv("GENESS_ROLE", raising=False)
    return lambda key, value, at_terminal=True: config.change(tmp_path, key, value, at_terminal)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "hosts:\n  codex:\n    model: '1.10'\n"),
        ("# mine", "# mine\nhosts:\n  codex:\n    model: '1.10'\n"),
        ("hosts:   # mine\nsandbox: off\n", "hosts: {codex: {model: '1.10'}}   # mine\nsandbox: off\n"),
        ("---\nhosts:\n    codex: {model: a}  # mine\n", "---\nhosts:\n    codex: {model: '1.10'}  # mine\n"),
        ('{"sandbox": "off"}', """{"sandbox": "off", hosts: {codex: {model: '1.10'}}}\n"""),
        (
            "hosts:\n  codex: &h {model: a}  # mine\n  claude: *h\n",
            "# mine\nhosts:\n  codex:\n    model: '1.10'\n  claude:\n    model: a\n",
        ),
    ],
)
def test_setting_a_key_keeps_the_rest_of_the_config(settings, before, after):
    user_path().write_text(before)
    assert settings("hosts.codex.model", "1.10", at_terminal=False)["text"] == "1.10"
    assert user_path().read_text() == after


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("approvals.unattended", "true"),
        ("approvals", "{plan: policy}"),
        ("sandbox", "off"),
        ("roles.impl", "codex"),
        ("roles.impl.command", "[python3, agent.py]"),
        ("hosts.codex.path", "/opt/codex"),
        ("hosts.codex", "{path: /opt/codex}"),
    ],
)
def test_a_key_that_runs_or_approves_changes_only_at_a_terminal(settings, key, value):
    with pytest.raises(Problem, match="only at a terminal"):
        settings(key, value, at_terminal=False)
    assert not user_path().exists()
    before = user_config()
    settings(key, value)
    assert user_config() != before


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("profil", "auto", "unknown key `profil`. Did you mean `profile`?"),
        ("profil", "null", "unknown key `profil`. Did you mean `profile`?"),
        ("profile", "gpt", "profile should be 'auto'"),
        ("hosts.codex.model", "{a", "the value:1"),
        ("schema_version", "1", "schema_version is not a setting"),
    ],
)
def test_a_wrong_setting_changes_nothing(settings, key, value, said):
    user_path().write_text("sandbox: auto\n")
    assert refusal(settings, key, value).startswith(said)
    assert user_path().read_text() == "sandbox: auto\n"


def test_a_config_that_is_a_link_stays_one(settings, tmp_path):
    (tmp_path / "dotfile").write_text("profile: auto\n")
    user_path().symlink_to("dotfile")
    settings("profile", "custom")
    assert user_path().is_symlink() and (tmp_path / "dotfile").read_text() == "profile: custom\n"


def test_a_character_that_hides_text_is_written_as_an_escape():
    written = dump_yaml({"title": "Fix\u202e add"})
    assert written == 'title: "Fix\\u202E add"\n' and YamlDocument.of_yaml(written, "").data == {
        "title": "Fix\u202e add"
    }


@pytest.mark.parametrize("flow", [False, True])
def test_what_the_reader_refuses_without_quotes_is_written_with_them(flow):
    data = {"items": ["\u00a0a", "b\u3000", "&mut c", "! d", "fix #42"]}
    assert YamlDocument.of_yaml(dump_yaml(data, flow), "").data == data
