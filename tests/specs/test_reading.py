import os
import re
import unicodedata

import pytest

from geness.problem import Problem
from geness.specs.loader import MAX_CHARACTERS, load
from geness.specs.selection import select
from tests.specs.samples import BUGFIX, KIRO, OPENSPEC, PLAN, SPECKIT, UNCLEAR


@pytest.fixture
def read(tmp_path):
    def read(files, path="."):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path / path, path, tmp_path, str)

    return read


def outline(spec):
    return {requirement.id: len(requirement.scenarios) for requirement in spec.requirements}


def texts(statements):
    return {statement.id: statement.text for statement in statements}


def refusal(action, *arguments):
    with pytest.raises(Problem) as refused:
        action(*arguments)
    assert refused.value.code == "BAD_INPUT"
    return str(refused.value)


def test_a_spec_kit_folder_gives_stories_scenarios_and_rules(read):
    spec = read({"specs/001-calc/spec.md": SPECKIT, "specs/001-calc/plan.md": "**Testing**: pytest"}, "specs/001-calc")

    assert (spec.format, spec.title, outline(spec)) == ("speckit", "Calculator arithmetic", {"US1": 2, "US2": 1})
    assert spec.requirements[0].text.endswith("Add numbers (Priority: P1): A clerk adds two amounts, as FR-001 says.")
    assert texts(spec.scenarios)["US1.2"] == "Given -1 and 1, When they are added, Then the sum is 0"
    assert spec.scenarios[0].source == "specs/001-calc/spec.md:19"
    assert list(texts(spec.rules)) == ["FR-001", "FR-002", "SC-001"]
    assert texts(spec.rules)["FR-001"] == "`add` MUST return the sum."
    assert spec.other_sections == ("Edge Cases",)
    assert ["whole numbers" in spec.context[0].text, spec.context[1].text] == [True, "**Testing**: pytest"]
    assert spec.protected_paths == ("specs/001-calc",)


def test_an_openspec_change_gives_each_delta_and_says_what_is_removed(read):
    change = "openspec/changes/expire-loans"
    spec = read({f"{change}/proposal.md": "## Why\n\nShelves are empty.", f"{change}/specs/loans/spec.md": OPENSPEC})

    assert (spec.format, spec.title, outline(spec)) == ("openspec", "expire loans", {"loans-1": 2, "loans-2": 0})
    assert texts(spec.scenarios)["loans-1.1"] == "On the last day: WHEN 21 days have passed THEN the loan is due"
    assert texts(spec.requirements)["loans-2"] == "Paper reminders (REMOVED): Reason: Nobody reads them."
    assert "Late fees" in texts(spec.rules)["loans-renamed"]


def test_a_kiro_folder_gives_each_criterion_the_number_that_its_tasks_cite(read):
    spec = read({".kiro/specs/tea-timer/requirements.md": KIRO}, ".kiro/specs/tea-timer")

    assert (spec.format, spec.title, outline(spec)) == ("kiro", "tea timer", {"REQ-1": 2, "REQ-2": 1})
    assert texts(spec.scenarios)["REQ-1.1"].endswith("SHALL show: - the minutes - the seconds")


@pytest.mark.parametrize("text", [BUGFIX, re.sub(r"\d\.(\d) ", r"\1. ", BUGFIX)], ids=["clauses", "lists"])
def test_a_bugfix_never_asks_for_the_defect_and_guards_what_is_unchanged(read, text):
    spec = read({"bugfix.md": text})

    assert outline(spec) == {"REQ-2": 2, "REQ-3": 1}
    assert [requirement.guard for requirement in spec.requirements] == [False, True]
    assert texts(spec.scenarios)["REQ-2.2"].endswith("SHALL return the other")
    assert "subtracts" in spec.context[0].text


STORY = "### User Story 1 - Pay (Priority: P1)\n\n**Independent Test**: Pay once.\n\n**Acceptance Scenarios**:\n\n"
CRITERIA = "\n\n1. One thing holds\n2. Another holds\n\n"
SHAPES = {
    "Korean stories": (
        "spec.md",
        "## 사용자 시나리오\n### 사용자 스토리 1 - 결제 (우선순위: P1)\n**인수 시나리오**:\n\n"
        "1. **조건** 잔액이 있고, **행동** 결제하면, **결과** 잔액이 준다\n### 예외 상황\n- 잔액이 없다\n",
        {"US1": 1},
    ),
    "Chinese stories with no priority": (
        "spec.md",
        "### 用户故事１：付款\n1. **假如：**有余额，**当：**付款，**那么：**余额减少\n"
        "### 用户故事２：退款\n可以退款。\n",
        {"US1": 1, "US2": 0},
    ),
    "an inserted story": ("spec.md", f"{STORY}1. A\n\n{STORY.replace('y 1', 'y 1a')}1. B\n", {"US1": 1, "US1a": 1}),
    "a repeated number": ("spec.md", f"{STORY}1. A\n\n{STORY}1. B\n", {"US1": 1, "US1_2": 1}),
    "a story with no number": ("spec.md", "### Pay (Priority: P1)" + CRITERIA, {"US1": 2}),
    "scenarios in a table": ("spec.md", f"{STORY}| given | then |\n| - | - |\n| a | b |\n| c | d |\n", {"US1": 2}),
    "scenarios with ids": ("spec.md", f"{STORY}- **AS-01**: It pays\n- **AS-02**: It refuses\n", {"US1": 2}),
    "a bullet for each step": ("spec.md", STORY + "- **Dado** a\n- **Cuando** b\n- **Entonces** c\n" * 2, {"US1": 2}),
    "scenarios as headings": ("spec.md", f"{STORY}#### Scenario 1\n- a\n- b\n#### Scenario 2\n- c\n", {"US1": 2}),
    "a journey before the scenarios": (
        "spec.md",
        STORY.replace("**Indep", "1. Open\n2. Click\n\n**Indep") + "1. **Given** a, **Then** b\n2. It also logs\n",
        {"US1": 2},
    ),
    "the first template": (
        "spec.md",
        "## Guidelines\n1. **Mark** doubts\n## Scenarios\n### Primary User Story\nI pay.\n### Acceptance Scenarios\n"
        "1. **Given** a, **When** b, **Then** c\n2. **Given** d, **Then** e\n## Requirements\n- **FR-001**: It pays\n",
        {"US1": 2},
    ),
    "no stories": (
        "spec.md",
        "## Needs\n| id | text |\n| - | - |\n| FR-001 | It pays |\n\n**FR-002**: It logs\n**FR-003**: It mails\n"
        "### FR-004: Refunds\nIt refunds.\n",
        {"FR-001": 0, "FR-002": 0, "FR-003": 0, "FR-004": 0},
    ),
    "Japanese criteria": (
        "requirements.md",
        f"## 要件\n### 要件１：支払い\n#### 受け入れ基準{CRITERIA}### 要件２\n#### 受け入れ基準{CRITERIA}",
        {"REQ-1": 2, "REQ-2": 2},
    ),
    "numerals in words": (
        "requirements.md",
        f"### 需求一\n#### 验收标准{CRITERIA}### 需求二\n#### 验收标准{CRITERIA}",
        {"REQ-1": 2, "REQ-2": 2},
    ),
    "grouped requirements": (
        "requirements.md",
        f"## 1. Цели{CRITERIA}## 2. Требования\n### Этап 1\n#### Требование 1\nТекст.{CRITERIA}"
        f"#### Требование 2\nТекст.{CRITERIA}",
        {"REQ-1": 2, "REQ-2": 2},
    ),
    "a writer's own ids": (
        "requirements.md",
        "### FR-1: Pay\n#### Criteria\n- [ ] a\n- [x] b\n### NFR-1: Speed\n#### Criteria\n1.1 a\n1.2 b\n1.3 c\n",
        {"FR-1": 2, "NFR-1": 3},
    ),
    "criteria in parts": (
        "requirements.md",
        f"### Requisito 1\n#### 1.1 Entrada{CRITERIA}#### 1.2 Saída{CRITERIA}### Requisito 2\nSem critérios.\n",
        {"REQ-1": 4, "REQ-2": 0},
    ),
    "a Chinese delta": (
        "specs/贷款/spec.md",
        "## 新增需求\n### 需求：到期\n必须到期。\n#### 场景：最后一天\n- **当** 到期\n- **则** 归还\n"
        "## 移除需求\n### 需求：提醒\n",
        {"REQ-1": 1, "REQ-2": 0},
    ),
    "Spec Kit under another name": ("notes.md", SPECKIT, {"US1": 2, "US2": 1}),
    "OpenSpec under another name": ("loans.md", OPENSPEC, {"loans-1": 2, "loans-2": 0}),
    "Kiro under another name": ("notes.md", KIRO, {"REQ-1": 2, "REQ-2": 1}),
}


@pytest.mark.parametrize(("name", "text", "expected"), SHAPES.values(), ids=SHAPES)
def test_requirements_are_found_by_their_structure(read, name, text, expected):
    assert outline(read({name: text}, name)) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("### ", "###\N{NO-BREAK SPACE}"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: "---\ntitle: Front matter\n---\n" + text,
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(read, save):
    text = SPECKIT.replace("sum", "합계")
    clean, saved = read({"spec.md": text}), read({"spec.md": save(text)})

    assert texts(saved.requirements + saved.scenarios) == texts(clean.requirements + clean.scenarios)
    assert saved.title == clean.title


def test_names_and_globs_outside_code_keep_their_characters(read):
    spec = read({"spec.md": STORY + "1. __init__.py lists src/*.py and lib/*.py as <name>\n"})

    assert spec.scenarios[0].text == "__init__.py lists src/*.py and lib/*.py as <name>"


@pytest.mark.parametrize("text", [PLAN, "Login fails.\n\n### Steps to reproduce\n\n1. Open it\n2. Log in\n"])
def test_a_plan_or_an_issue_has_no_requirements_and_is_context_as_a_whole(read, text):
    spec = read({"plan.md": text}, "plan.md")

    assert (spec.format, spec.requirements, spec.context[0].text) == ("markdown", (), text)


def test_a_change_with_no_delta_is_context_for_an_interview(read):
    spec = read({"changes/tidy/proposal.md": "## Why\n### Goal: tidy\nIt is messy."}, "changes/tidy")

    assert (spec.format, spec.needs_interview) == ("openspec", True)


@pytest.mark.parametrize(
    ("line", "asked"),
    [
        ("Keep [NEEDS CLARIFICATION: `logs` for how long?]", ['`logs` for how long? (in "Keep …")']),
        ("[要確認：期間は？]", ["期間は？"]),
        ("[VERDUIDELIJKING NODIG: hoe lang?]", ["hoe lang?"]),
        ("Keep it [NEEDS CLARIFICATION]", ['This is marked as unclear. What is the decision? (in "Keep it …")']),
        ("## Open Questions\n- How long?\n- Where? In the log.\n- [x] Why?", ["How long?"]),
        ("- [x] No [NEEDS CLARIFICATION] markers remain", []),
        ("Use [NEEDS CLARIFICATION: specific question] for doubts", []),
        ("`[NEEDS CLARIFICATION: in code?]` <!-- [NEEDS CLARIFICATION: hidden?] -->", []),
        ("See [FAQ: why?](faq.md) and the [clarification]", []),
    ],
)
def test_open_points_are_markers_and_listed_questions(read, line, asked):
    spec = read({"spec.md": f"{SPECKIT}\n## Notes\n\n{line}\n"})

    assert [point.text for point in spec.open_points] == asked


@pytest.mark.parametrize("name", ["US1", "us1", "1", "User Story 1"])
def test_only_keeps_a_requirement_with_the_rules_it_mentions_and_records_the_rest(read, name):
    spec = select(read({"spec.md": UNCLEAR}), [name])

    assert (outline(spec), list(texts(spec.rules)), spec.open_points) == ({"US1": 2}, ["FR-001"], ())
    assert list(texts(spec.left_out)) == ["US2", "FR-002", "SC-001"]


def test_only_takes_lists_rules_and_capabilities(read):
    assert outline(select(read({"spec.md": SPECKIT}), ["US2, US1"])) == {"US1": 2, "US2": 1}
    assert outline(select(read({"spec.md": SPECKIT}), ["FR-002"])) == {"FR-002": 0}
    assert outline(select(read({"loans.md": OPENSPEC}, "loans.md"), ["loans"])) == {"loans-1": 2, "loans-2": 0}


@pytest.mark.parametrize(("name", "said"), [("US3", "It has US1, US2, FR-001"), ("US1.2", "Name US1"), (",", "no req")])
def test_only_refuses_what_is_no_requirement(read, name, said):
    assert said in refusal(select, read({"spec.md": SPECKIT}), [name])


@pytest.mark.parametrize(
    ("files", "path", "said"),
    [
        ({}, "nowhere", "nowhere doesn't exist"),
        ({"notes.md": "a"}, ".", "name it: notes.md"),
        ({"specs/a/spec.md": "a", ".kiro/specs/b/bugfix.md": "b"}, ".", "Name one: specs/a, .kiro/specs/b"),
        ({"spec.md": "<!-- later -->\n"}, ".", "spec.md is empty"),
        ({"spec.md": SPECKIT.encode("utf-16")}, ".", "Save it as UTF-8"),
        ({"spec.md": "a" * (MAX_CHARACTERS + 1)}, ".", "limit of 400,000 characters"),
        ({"spec.md": "### Story 1\n" * 3000}, ".", "limit of 2,000 headings"),
        ({"spec.md": "[TBD: why?] " * 3000}, ".", "limit of 60 open points"),
        ({"spec.md": "*" * 3000 + "a" + "*" * 3000}, ".", "nested too deeply"),
    ],
)
def test_what_cannot_be_imported_is_refused_with_its_cause(read, files, path, said):
    assert said in refusal(read, files, path)


def test_a_pipe_and_a_link_out_of_the_project_are_not_read(read, tmp_path, tmp_path_factory):
    private = tmp_path_factory.mktemp("elsewhere") / "diary.md"
    private.write_text("private")
    (tmp_path / "design.md").symlink_to(private)
    os.mkfifo(tmp_path / "pipe.md")

    assert "design.md is a link" in refusal(read, {"requirements.md": KIRO})
    assert "neither a file nor a folder" in refusal(read, {}, "pipe.md")
