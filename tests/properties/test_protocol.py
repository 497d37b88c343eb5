"""Whatever a user, a worker and the machine do to a task, in any order, the promises in `world` hold."""

from itertools import product

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from geness_protocols import events
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.decision import Decision, settle
from geness_protocols.task.lifecycle import Refusal, State
from geness_protocols.task.progress import next_step, pending
from tests.properties import seeded
from tests.properties.samples import Setting
from tests.properties.shell import EDITS, MISHAPS
from tests.properties.world import COMMANDS, World

POLICIES = ("frozen", "test-first", "open")
SETTINGS = st.builds(
    Setting,
    **dict.fromkeys(("interview", "models", "by_hand", "reviewer", "manual", "policy"), st.booleans()),
    test_policy=st.sampled_from(POLICIES),
    successors=st.sampled_from((0, 1, 5)),
)
FULL = Setting(interview=True, models=True, reviewer=True, manual=True, test_policy="test-first")


class Lifecycle(RuleBasedStateMachine):
    """Each history starts some way along the honest path, so that the late stages get their share."""

    def __init__(self, reached):
        super().__init__()
        self.reached, self.world = reached, None

    @initialize(setting=SETTINGS, head_start=st.integers(0, 8))
    def begin(self, setting, head_start):
        self.world = World(setting).open()
        if head_start > 2:
            self.world.until(State.SPEC_APPROVED)
        self.world.follow(head_start)

    @rule(steps=st.integers(1, 3))
    def take_the_next_steps(self, steps):
        self.world.follow(steps)

    @rule(choice=st.integers(0, 40), steps=st.integers(0, 2))
    def an_effect_goes_wrong(self, choice, steps):
        self.world.follow(steps)
        self.world.go_wrong(choice)

    @rule(names=st.lists(st.sampled_from(sorted(COMMANDS)), min_size=1, max_size=2))
    def the_user_types(self, names):
        for name in names:
            COMMANDS[name](self.world)

    @rule(how=st.sampled_from(sorted(EDITS)))
    def somebody_edits_the_tree(self, how):
        self.world.shell.edit(how)

    @rule(choice=st.integers(0, 20))
    def a_message_comes_again(self, choice):
        self.world.repeat(choice)

    def teardown(self):
        if self.world:
            self.world.finish()
            self.world.check_replay()
            self.reached |= self.world.reached


@pytest.mark.slow
def test_every_history_keeps_the_promises_and_can_be_finished():
    reached = set()
    run_state_machine_as_test(lambda: Lifecycle(reached), settings=seeded(80, stateful_step_count=25))
    deep = {State.COMPLETED, State.BLOCKED, State.REOPENED, events.TestsFrozen, events.ReviewReceived}
    assert deep | {events.CriterionObserved} <= reached


@pytest.mark.parametrize(("test_policy", "by_hand", "models"), list(product(POLICIES, (False, True), (False, True))))
def test_honest_work_completes_without_being_held_up(test_policy, by_hand, models):
    setting = Setting(interview=True, models=models, reviewer=models, by_hand=by_hand, test_policy=test_policy)
    world = World(setting).open().until(State.COMPLETED)
    assert not world.reached & {State.BLOCKED, State.REOPENED}
    assert [receipt.kind for receipt in world.task.receipts] == ["restatement", "contract", "plan"]
    assert len(world.task.run.attempts) == (0 if by_hand else 1)


@pytest.mark.parametrize(
    ("effect", "mishap"),
    [(effect, mishap) for effect, own in MISHAPS.items() for mishap in (*own, "fails", "fatal")],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_a_task_can_be_finished_after_any_one_mishap(effect, mishap):
    world = World(FULL).open().until(effect)
    world.answer(mishap)
    world.finish()


@pytest.mark.parametrize("effect", MISHAPS, ids=lambda effect: effect.__name__)
def test_a_cancelled_task_hears_nothing_more(effect):
    world = World(FULL).open().until(effect)
    late = world.shell.result(world.task)
    world.send(m.Cancel())
    world.send(late)
    for command in COMMANDS.values():
        command(world)
    assert (world.task.state, world.task.awaiting) == (State.CANCELLED, None)


def test_a_result_for_an_earlier_lease_holder_is_late():
    world = World(Setting()).open().until(e.RunWorker)
    late = world.shell.result(world.task)
    world.send(m.ClaimLease(holder=m.Holder()))
    assert world.send(late) == Decision()
    assert isinstance(world.task.awaiting, e.RunWorker)


def test_work_mended_by_hand_after_the_time_ran_out_completes():
    world = World(Setting()).open().until(e.RunWorker)
    world.answer("broken")
    world.until(e.RunWorker).answer("out of time")
    world.shell.edit("works")
    world.send(m.StartRun())
    world.finish()


def test_a_task_that_was_never_opened_refuses_every_command():
    world = World(Setting())
    for command in COMMANDS.values():
        command(world)
    assert isinstance(world.send(m.Cancel()), Refusal)
    assert not world.journal


def test_an_empty_decision_leaves_the_awaited_effect_alone():
    task = World(Setting()).open().until(e.RunWorker).task
    assert settle(task, m.Proceeded(), Decision()) == task


def test_a_guard_that_timed_out_is_not_offered_as_broken():
    world = World(Setting()).open().until(e.RunPreflight)
    world.answer("timeout")
    assert "timed out" in world.task.planning.holds[0]
    assert pending(world.task) is None


def test_reopening_the_brief_of_a_written_contract_leads_to_the_interview():
    world = World(Setting()).open()
    world.send(m.Reopen(stage="brief"))
    assert next_step(world.task) == "gee brief"


def test_a_new_skeleton_drops_the_proposals_for_the_contract_before_it():
    world = World(Setting()).open().until(e.RunPreflight)
    world.answer("green, with no tests")
    world.send(m.Reopen())
    assert pending(world.task).kind == "proposal"
    world.send(m.RequestDraft())
    assert pending(world.task) is None
