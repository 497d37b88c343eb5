"""Files as people save and mistype them read the same, or get a message with file, line and cause."""

import re
import textwrap
import unicodedata
from pathlib import Path

import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

from geness.documents.spec_and_plan import parse_contract, parse_plan
from geness.documents.yaml.front_matter import split_document
from geness.documents.yaml.reader import YamlDocument
from geness.problem import Problem
from geness.text import slug
from geness_actors.contract_qa.faults import faults
from geness_protocols.agreement.profile import Profile
from geness_protocols.config import ProjectConfig, UserConfig
from tests.documents.samples import FULL, SMALL, contract, document, refusal, saved
from tests.properties import seeded

USER = """\
profile: auto                  # the project's own config.yaml, if it names one, wins
roles:                         # for the custom profile: brief, contract, plan, impl, verify
  impl: {command: [python3, my_agent.py]}
hosts:
  codex: {path: null, model: null}      # default: found on PATH, with its own default model
  claude: {path: null, model: null}
approvals:
  plan: user                   # or policy
  unattended: false            # true lets `gee approve --digest D` pass with no terminal
sandbox: auto                  # or required, off
"""
READERS = {
    "spec.md": lambda text: parse_contract(text, "spec.md", Profile()),
    "plan.md": lambda text: parse_plan(text, "plan.md"),
    "user.yaml": lambda text: YamlDocument.of_yaml(text, "user.yaml").model(UserConfig),
    "project.yaml": lambda text: YamlDocument.of_yaml(text, "project.yaml").model(ProjectConfig),
}
TEXTS = {
    "spec.md": document(SMALL.replace("Fix add", "덧셈 고치기"), "메모\n"),
    "plan.md": document("steps:\n  - id: build\n    title: 덧셈 고치기\n    criteria: [AC-001]\n"),
    "user.yaml": USER.replace("my_agent", "일꾼"),
    "project.yaml": "protected_paths:\n  - 문서/**\nretry:\n  max_successors: 2\n",
}
WAYS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "decomposed Hangul": lambda text: unicodedata.normalize("NFD", text),
    "blank line on top": lambda text: "\n" + text,
    "no last newline": lambda text: text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "double spacing": lambda text: text.replace("\n", "\n\n"),
}


def read(folder, name, data):
    return READERS[name](saved(folder, data, name))


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_means_the_same_however_it_is_saved(tmp_path, name):
    plain = read(tmp_path, name, TEXTS[name].encode())
    for way, save in WAYS.items():
        assert read(tmp_path, name, save(TEXTS[name]).encode()) == plain, way


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp949"])
def test_another_encoding_is_named(tmp_path, name, encoding):
    assert re.match(rf"{name}:\d+: this is not UTF-8", refusal(read, tmp_path, name, TEXTS[name].encode(encoding)))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "spec.md:1: the file is empty"),
        ("\n---\n" + SMALL, "spec.md:2: the front matter that opens here has no closing"),
        (SMALL + "---\nconstraints: [fast]\n", "spec.md:1: the file must open with a `---` line, since line 7"),
        (f"# Title\n{document(SMALL)}```yaml\n{SMALL}```\n", "spec.md:1: the file must open with a `---` line"),
        (f"Here:\n```yaml\n{SMALL}", "spec.md:2: the Markdown fence that opens here is never closed"),
        (f"```yaml\n{SMALL}```\n" * 2, "spec.md:9: this code block and the one at line 1 could each"),
        ("```yaml\n```\n", "spec.md:2: goal is missing"),
        ("Please fix add.\n", "spec.md:1: expected lines of the form"),
        ("# Notes\n", "spec.md:1: goal is missing"),
        (document(""), "spec.md:2: goal is missing"),
        (document("- a\n"), "spec.md:2: expected lines of the form"),
        (document(SMALL + "schema_version: 2\n"), "spec.md has format 2"),
    ],
)
def test_a_file_with_no_contract_is_never_an_empty_one(text, said):
    assert refusal(READERS["spec.md"], text).startswith(said)


SCOPE, CHECK = "[calc.py, tests]", " {command: pytest}"


@pytest.mark.parametrize(
    ("right", "wrong", "line", "said"),
    [
        ("execution:", "goal: Again\nexecution:", 6, "duplicate key `goal`"),
        ("  allowed", "\tallowed", 7, "spaces, not tabs"),
        ("  allowed", "\u00a0\u00a0allowed", 7, "plain spaces"),
        ("goal: ", "goal:\u00a0", 3, "special space"),
        ("goal: ", "goal：", 3, "full-width colon"),
        ("goal: ", "```yaml\ngoal: ", 2, "Markdown fence"),
        ("    mech", "   mech", 5, "indentation"),
        (SCOPE, "calc.py, tests", 7, "execution.allowed_scope should be a list"),
        (SCOPE, "[calc.py,\u00a0tests]", 7, "starts or ends with a special space"),
        (SCOPE, "\n    - calc.py\u00a0", 8, "starts or ends with a special space"),
        (SCOPE, "[**/*.py]", 7, "starts with * in quotes"),
        (SCOPE, "[app/[id]/page.tsx]", 7, "holds a bracket or a brace in quotes"),
        (SCOPE, "\n    -", 8, "allowed_scope.1 is empty"),
        ("Fix add", "Fix: add", 2, "quote a text that holds `: `"),
        ("Fix add", "`add` adds", 2, "Put the text in quotes"),
        ("Fix add", '"Fix add', 2, "Close the quote"),
        ("Fix add", "Fix issue #42", 2, "drops `#42`"),
        ("Fix add", "&mut is rejected", 2, "drops `&mut`"),
        ("Fix add", "Fix \x1b[1madd", 2, "control character"),
        ("Fix add", '" "', 2, "goal must not be empty"),
        (CHECK, "\n      command: ! grep TODO calc.py", 6, "starts with ! in quotes"),
        (CHECK, "\n      command: [ -f out.txt ]", 6, "should be text. Put it in quotes"),
        (CHECK, "\n      command: git log\n      expect: #42 fixed", 7, "drops `#42`"),
        (CHECK, " {command: cut -d, -f2 data.csv}", 5, "a text with a comma"),
        (CHECK, " {cmd: pytest}", 5, "Did you mean `command`?"),
        (CHECK, " {command: pytest, timeout_seconds: 1.5}", 5, "whole number"),
        (CHECK, "\n    command: pytest", 6, "`mechanical.command` or `acting.command`"),
        (CHECK, CHECK + "\n    acting: try it", 6, "should hold keys (required, command, expect, procedure"),
        (CHECK, CHECK + "\n    kind: behaviour", 6, "'behavior' or 'static'"),
        (CHECK, CHECK + "\n    id: AC 1", 6, "such as AC-001"),
        ("acceptance_criteria", "criteria", 3, "Did you mean `acceptance_criteria`?"),
        ("  allowed", "allowed", 7, "Did you mean `execution.allowed_scope`?"),
        (SCOPE, SCOPE + "\n  constraints: [fast]", 8, "Did you mean `constraints`? Check the indentation"),
        (SCOPE, SCOPE + "\nconstrains:", 8, "Did you mean `constraints`?"),
    ],
)
def test_a_slip_is_told_with_its_line_and_its_cure(right, wrong, line, said):
    told = refusal(contract, SMALL.replace(right, wrong))
    assert told.startswith(f"spec.md:{line}: ") and said in told


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("user.yaml", "roles:\n  impl: {command: python a.py}", "user.yaml:2: roles.impl.command should be a list"),
        ("user.yaml", "unattended: true", "user.yaml:1: unknown key `unattended`. Did you mean `approvals.unattended`"),
        ("user.yaml", "---\nprofile: auto\n---\n", "user.yaml:3: found another document. Remove this `---` line"),
        ("project.yaml", "profile: auto\nsandbox: off", "project.yaml:2: unknown key `sandbox`"),
        (
            "project.yaml",
            "forbidden_scope: [/vendor]",
            "project.yaml:1: forbidden_scope holds /vendor, which leads out",
        ),
        ("project.yaml", "protected_paths: ['{1..99999}']", "project.yaml:1: protected_paths holds {1..99999}"),
        ("plan.md", document("steps:\n  - id: a\n    titel: x\n"), "plan.md:4: unknown key `titel`. Did you mean"),
    ],
)
def test_a_slip_in_a_plan_or_a_config_is_told_too(name, text, said):
    assert refusal(READERS[name], text).startswith(said)


@pytest.mark.parametrize("typed", ["no", "1.10", "007", "2026-01-02", "1e3", "0x1F", "12:30", "true", "C#"])
def test_a_scalar_stays_the_text_that_was_typed(typed):
    front = SMALL.replace("Fix add", typed).replace("add returns the sum", typed)
    found = contract(front.replace(CHECK, f"\n      command: a\n      expect: {typed}"))
    criterion = found.acceptance_criteria[0]
    assert (found.goal, criterion.outcome, criterion.mechanical.expect.contains) == (typed, typed, (typed,))


def test_a_fence_in_the_prose_or_in_a_block_string_loses_nothing():
    text = document(SMALL.replace("Fix add", "|\n  above\n  ---\n  below"), "one\n---\ntwo\n")
    assert READERS["spec.md"](text).goal == "above\n---\nbelow\n"
    assert split_document(text, "spec.md").prose == "one\n---\ntwo\n"


def test_shorthands_and_aliases_mean_their_long_forms():
    assert contract(SMALL.replace(CHECK, " pytest")).digest == contract(SMALL).digest
    shared = SMALL.replace(CHECK, f" &check{CHECK}\n  - outcome: b\n    mechanical: {{<<: *check, expect: ok}}")
    long = SMALL.replace(
        CHECK, f"{CHECK}\n  - outcome: b\n    mechanical: {{command: pytest, expect: {{contains: [ok]}}}}"
    )
    assert contract(shared).digest == contract(long).digest
    assert contract(SMALL.replace(CHECK, "\n    manual: Look")).acceptance_criteria[0].manual.procedure == "Look"


def test_a_contract_and_a_config_with_every_key_are_accepted():
    full = contract(FULL)
    assert faults(full, ()) == ()
    assert full.acceptance_criteria[0].acting.expect.contains == ("100.00",)
    assert READERS["user.yaml"](USER) == UserConfig(roles={"impl": {"command": ["python3", "my_agent.py"]}})
    assert READERS["user.yaml"]("sandbox: off").sandbox == "off"


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(15))
CRITERION = "  - {outcome: x, mechanical: a}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        pytest.param(document(SMALL, "x" * (1 << 20)), "limit of 1 MiB", id="size"),
        pytest.param(document(SMALL + "# " + "x" * 200_000 + "\n"), "limit of 200,000 characters", id="YAML"),
        pytest.param(document("x: " + "[" * 100_000 + "\n"), "deeper than the limit of 20", id="nesting"),
        pytest.param(document("x: &a [*a]\n"), "deeper than the limit of 20", id="an alias of itself"),
        pytest.param(document(LAUGHS), "aliases spelled out", id="aliases of aliases"),
        pytest.param(document(f"x: &a {'x' * 9000}\ny: [{'*a, ' * 100}]\n"), "aliases spelled out", id="long alias"),
        pytest.param(document(SMALL.replace("  - out", CRITERION * 200 + "  - out")), "at most 200", id="criteria"),
    ],
)
def test_each_limit_is_refused_by_name(tmp_path, text, said):
    assert said in refusal(read, tmp_path, "spec.md", text.encode())


@pytest.mark.parametrize(
    "flat",
    ["".join(f"key{n}: value\n" for n in range(11_000)), "x:\n" + "- a\n" * 45_000, "x: [" + "a, " * 60_000],
    ids=["keys", "items", "items in brackets"],
)
def test_a_large_flat_file_is_refused_before_its_end_is_parsed(flat):
    """A parser that reached the last line would report the syntax error there."""
    assert "limit of 1,000 keys or list items" in refusal(contract, flat + "\n@ not YAML\n")


def test_changing_parsed_data_does_not_change_the_next_reading():
    YamlDocument.of_yaml(SMALL, "").data["execution"]["allowed_scope"].clear()
    assert YamlDocument.of_yaml(SMALL, "").data["execution"]["allowed_scope"] == ["calc.py", "tests"]


PIECES = st.sampled_from(
    [*"\n\t :-#&*!|>'\"%@`[]{},?~\\\x85\u2028\ufeff²", "---\n", "...\n", "\n```\n", "<<: ", "&a ", "*a",
     "!!set ", "!!", "!<",
     '"\\U99999999"', '"\\ud800"', "%YAML 9.9\n", "? ", "\n  ", "\nprofile: ", "\nschema_version: ",
     "null", "{1..99999}", "9" * 5000]
)  # fmt: skip
FORMS = st.sampled_from([document, str, "```yaml\n{}```".format])
SLIPS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 20), PIECES), max_size=4)


@seeded(500, phases=[Phase.generate])
@given(FORMS, st.sampled_from([SMALL, FULL]), SLIPS)
def test_the_parser_answers_or_refuses_and_never_crashes(wrap, front, slips):
    for where, cut, piece in slips:
        position = int(where * len(front))
        front = front[:position] + piece + front[position + cut :]
    try:
        found = READERS["spec.md"](wrap(front)).numbered({})
    except Problem as problem:
        assert re.match(r"spec\.md(:\d+: | has format)", problem.reasons[0])
    else:
        assert found.digest.startswith("sha256:") and isinstance(faults(found, ()), tuple)


def test_titles_make_distinct_and_usable_folder_names():
    titles = ["로그인 오류 수정", "결제 취소 추가", "🎉🚀", "가" * 500, "../../etc: a/b", "long " * 100, "हिन्दी"]
    names = list(map(slug, titles))
    assert names[:5] == ["로그인-오류-수정", "결제-취소-추가", "task", "가" * 40, "etc-a-b"]
    assert names[6] == "हिन्दी"
    assert all(len(name.encode()) <= 160 and "--" not in name for name in names)


def test_the_examples_in_the_docs_are_accepted():
    page = (Path(__file__).parents[2] / "docs/contract.md").read_text()
    spec, criteria, acting, plan = re.findall(r"```yaml\n(.*?)```", page, re.S)
    with_more_criteria = spec.replace("execution:", textwrap.indent(criteria, "  ") + "execution:")
    for text in (spec, with_more_criteria):
        assert faults(READERS["spec.md"](text).numbered({}), ()) == ()
    visits = textwrap.indent(f"- outcome: The page shows it\n{textwrap.indent(acting, '  ')}", "  ")
    with_a_page = READERS["spec.md"](spec.replace("execution:", visits + "execution:"))
    assert len(with_a_page.acceptance_criteria[-1].acting.page.steps) == 3
    assert [step.id for step in READERS["plan.md"](plan).in_order] == ["fix", "tidy"]
