"""Examples of scope, amendments, the plan's gate, and approval by policy."""

import pytest

from geness_actors.planner import gate
from geness_protocols.agreement.amendment import Edit, amended, difference, edit
from geness_protocols.agreement.scope import matches
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.lifecycle import State
from tests.properties.samples import Setting, plan_for
from tests.properties.world import World

CONTRACT = Setting().contract().numbered({})


@pytest.mark.parametrize(
    ("path", "pattern", "expected"),
    [
        ("src/a/b.py", "src", True),
        ("src/a/b.py", "./src/", True),
        ("src/.env", "src/*", True),
        ("a/b.py", "**/*.{py,js}", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("cafe\u0301/a", "café", True),
        ("anything", ".", True),
        ("app/i/page.tsx", "app/[id]/page.tsx", False),
        ("vendor/src/a.py", "src", False),
        ("src2/a.py", "src", False),
        ("a/b.py", "*.py", False),
        ("../a.py", "**", False),
    ],
)
def test_a_pattern_covers_a_path_or_a_folder_above_it(path, pattern, expected):
    assert matches(path, [pattern]) == expected


def test_a_scope_may_name_hundreds_of_files():
    assert matches("src/599.py", [f"src/{n}.py" for n in range(600)])


def test_an_amendment_changes_what_it_names_and_the_difference_says_so():
    after = amended(CONTRACT, (edit("execution.test_policy", "open"), edit("AC-002.acting.command", "app")))
    assert difference(CONTRACT, after) == (
        'execution.test_policy: "frozen" -> "open"',
        "AC-002.acting.required: false -> true",
        'AC-002.acting.command: (none) -> "app"',
    )


def test_an_amendment_adds_and_removes_criteria():
    after = amended(CONTRACT, (edit("AC-002", None), edit("AC-009", {"outcome": "new", "artifacts": ["a"]})))
    assert [criterion.id for criterion in after.acceptance_criteria] == ["AC-001", "AC-003", "AC-009"]


def test_an_amendment_cannot_change_the_profile():
    assert amended(CONTRACT, (edit("profile", "claude-only"),)) == CONTRACT


@pytest.mark.parametrize(
    "change",
    [
        edit("goal.x", 1),
        edit("nothing", 1),
        edit("AC-001.nothing", 1),
        edit("goal", ""),
        Edit(path="goal", value_json="{"),
    ],
    ids=str,
)
def test_an_amendment_that_leaves_no_valid_contract_is_refused(change):
    with pytest.raises(ValueError):
        amended(CONTRACT, (change,))


def test_reordered_criteria_are_a_difference():
    reordered = CONTRACT.replace(acceptance_criteria=CONTRACT.acceptance_criteria[::-1])
    assert difference(CONTRACT, CONTRACT) == ()
    assert difference(CONTRACT, reordered) == ("the order of the criteria",)


@pytest.mark.parametrize(
    ("step", "hold"),
    [
        ({"criteria": ("AC-001", "AC-003")}, "No build step covers AC-002"),
        ({"depends_on": ("build",)}, "form a cycle"),
        ({"depends_on": ("other",)}, "which is not a step"),
        ({"files": ("docs/a.md",)}, "out of scope"),
        ({"files": ("src/../../a",)}, "out of scope"),
        ({"kind": "tests"}, "Only a test-first plan"),
    ],
)
def test_the_gate_holds_an_unsound_plan(step, hold):
    task = World(Setting()).open().task
    assert gate.faults(task, plan_for(task, files=("src/*.py",))) == ()
    assert hold in gate.faults(task, plan_for(task, **step))[0]


def approver(world, policy, **plan):
    """Who has approved the plan by the time that preflight is over."""
    world.send(m.RequestPlan(plan=plan_for(world.task, **plan), policy=policy))
    world.answer()
    receipt = world.task.approval("plan")
    return receipt and receipt.actor


def agreed(world, **execution):
    world.send(m.SubmitContract(contract=world.setting.contract(**execution)))
    return world.until(State.SPEC_APPROVED)


@pytest.mark.parametrize(
    ("policy", "execution", "step", "expected"),
    [
        (True, {}, {}, "policy"),
        (False, {}, {}, None),
        (True, {"network": True}, {}, None),
        (True, {"writable": ["/data"]}, {}, None),
        (True, {"test_policy": "open"}, {}, None),
        (True, {"editable_tests": ["tests/a.py"]}, {}, None),
        (True, {}, {"destructive": True}, None),
        (True, {}, {"external": True}, None),
    ],
)
def test_policy_approves_only_a_harmless_plan_and_only_if_the_user_lets_it(policy, execution, step, expected):
    assert approver(agreed(World(Setting(policy=policy)).open(), **execution), policy, **step) == expected


@pytest.mark.parametrize(("replan", "expected"), [({"title": "Another way"}, "policy"), ({"probe": True}, None)])
def test_a_replan_needs_the_user_unless_only_the_method_changed(replan, expected):
    assert approver(World(Setting()).open().until(e.RunWorker), policy=False, **replan) == expected


@pytest.mark.parametrize(
    ("scope", "expected"), [("src/x/a.py", "policy"), ("src", None), ("src/*", None), ("src/?", None)]
)
def test_policy_never_approves_a_wider_scope(scope, expected):
    world = agreed(World(Setting()).open(), allowed_scope=["src/x"]).until(e.RunWorker)
    assert approver(agreed(world, allowed_scope=[scope]), policy=True) == expected
