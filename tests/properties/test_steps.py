"""Steps are checked as they end, repaired together and run side by side, and a stall brings one new plan."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geness_protocols import events
from geness_protocols.agreement.plan import Plan, Step
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.lifecycle import State
from geness_protocols.task.progress import pending
from tests.properties import seeded
from tests.properties.samples import Setting, proposed_plan
from tests.properties.world import World

CRITERIA = ("AC-001", "AC-002", "AC-003")


def building(*steps, worker="command", **setting):
    world = World(Setting(**setting))
    contract = world.setting.contract()
    contract = contract.replace(profile=contract.profile.replace(impl=worker))
    world.send(m.SubmitContract(contract=contract, opening=world.setting.opening))
    world.until(State.SPEC_APPROVED).send(m.RequestPlan(plan=Plan(steps=steps) if steps else None))
    return world.until(e.RunWorker)


def orders(world):
    return [decision.effect for _, decision in world.journal if isinstance(decision.effect, e.RunWorker)]


def count(world, kind):
    return sum(isinstance(event, kind) for _, decision in world.journal for event in decision.events)


def work_badly(world, mishap):
    while world.task.awaiting:
        world.answer(mishap if isinstance(world.task.awaiting, e.RunWorker) else None)
    return world


@st.composite
def plans(draw):
    steps = []
    for number in range(draw(st.integers(1, 5))):
        earlier = draw(st.sets(st.sampled_from([step.id for step in steps]))) if steps else ()
        files = draw(st.sets(st.sampled_from(["src/a.py", "src/b.py", "src/c.py", "src/*.py"]), max_size=1))
        criteria = draw(st.sets(st.sampled_from(CRITERIA)))
        fields = {"depends_on": sorted(earlier), "files": sorted(files), "criteria": sorted(criteria)}
        steps.append(Step(id=f"s{number}", title="Build", **fields))
    uncovered = [name for name in CRITERIA if all(name not in step.criteria for step in steps)]
    return [steps[0].replace(criteria=(*steps[0].criteria, *uncovered)), *steps[1:]]


@seeded(40)
@given(steps=plans(), worker=st.sampled_from(["command", "claude"]), bad_calls=st.integers(0, 4))
def test_any_plan_is_built_in_order_with_bounded_work_and_only_independent_steps_side_by_side(steps, worker, bad_calls):
    world = building(*steps, worker=worker)
    for _ in range(bad_calls):
        world.answer("broken")
        world.until(e.RunWorker)
    world.finish()
    world.check_replay()

    built = set()
    for order in orders(world):
        assert worker == "claude" or not order.alongside
        assert all(built.issuperset(step.depends_on) for step in order.steps)
        for first, second in combinations(order.steps, 2):
            assert first.files and second.files and len({*first.files, *second.files} - {"src/*.py"}) == 2
        built.update(step.id for step in order.steps)
    assert built == {step.id for step in steps}
    for attempt in world.task.run.attempts:
        assert max(map(attempt.steps.count, attempt.steps)) <= 2


FIRST = Step(id="first", title="Greet", criteria=["AC-001"], files=["src/a.py"])
SECOND = Step(id="second", title="Tidy", criteria=["AC-002", "AC-003"], files=["src/b.py"])


def test_a_step_that_fails_its_own_criteria_goes_back_once_at_no_cost():
    world = building(FIRST, SECOND)
    for _ in range(2):
        world.answer("broken")
        world.until(e.RunWorker)
    world.finish()
    assert [(order.attempt, order.step.id) for order in orders(world)] == [(1, "first"), (1, "first"), (1, "second")]


def test_independent_steps_go_to_one_worker_that_has_subagents():
    world = building(FIRST, SECOND, worker="claude").until(State.COMPLETED)
    assert [order.steps for order in orders(world)] == [(FIRST, SECOND)]


def test_a_stall_brings_one_new_plan_with_no_new_budget_and_then_blocks():
    world = work_badly(building(models=True), "broken")

    assert count(world, events.ReplanBegan) == 1 and world.task.planning.revision == 2
    assert (world.task.blocker.category, len(world.task.run.attempts)) == ("no_progress", 4)
    assert world.task.run.fresh_from == 0 and world.task.receipts[-1].actor == "policy"
    world.finish()
    world.check_replay()


@pytest.mark.parametrize("change", [{"destructive": True}, {"external": True}, {"files": ("docs/a.md",)}])
def test_a_new_plan_that_would_need_the_user_is_dropped(change):
    world = building(models=True)
    while not isinstance(world.task.awaiting, e.ProposePlan):
        world.answer("idle" if isinstance(world.task.awaiting, e.RunWorker) else None)
    reply = proposed_plan(world.task)
    reply = reply.replace(steps=[step.replace(**change) for step in reply.steps])

    world.send(m.PlanProposed(reply=reply, op=world.task.seq))
    world.answer()

    assert (world.task.planning.revision, world.task.blocker.category) == (1, "no_progress")


def test_a_plan_that_the_user_wrote_is_never_replaced():
    world = work_badly(building(FIRST, SECOND, models=True), "idle")
    assert count(world, events.ReplanBegan) == 0 and world.task.state == State.BLOCKED


@pytest.mark.parametrize("message", [m.Reopen(stage="plan"), m.RequestPlan()], ids=["reopen", "plan"])
def test_with_the_attempts_spent_a_new_plan_asks_for_more_first(message):
    world = work_badly(building(models=True, successors=0), "broken")

    world.send(message)
    assert (pending(world.task).kind, world.task.awaiting) == ("attempts", None)

    world.rule()
    world.until(e.RunWorker)
    assert count(world, events.TaskBlocked) == 1
