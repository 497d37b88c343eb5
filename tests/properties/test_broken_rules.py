"""Each promise fails when the rule behind it is broken, so none of them holds merely for want of a case."""

from itertools import count

import pytest

from geness_actors import impl_bridge, lease_arbiter
from geness_actors.impl_bridge import limits
from geness_actors.lease_arbiter import completion_audit
from geness_actors.verifier import criteria, file_rules, old_tests
from geness_protocols import events
from geness_protocols.proof.verdict import CriterionResult
from geness_protocols.task import decision as protocol
from geness_protocols.task import effects as e
from geness_protocols.task import lifecycle
from geness_protocols.task import messages as m
from geness_protocols.task.decision import emit
from geness_protocols.task.lifecycle import State
from geness_protocols.task.state import ProtocolError, Task
from tests.properties import world as world_module
from tests.properties.samples import Setting
from tests.properties.world import COMMANDS, World


def at(goal):
    return World(Setting()).open().until(goal)


def violated(promise):
    return pytest.raises(AssertionError, match=promise)


def no_audit(monkeypatch):
    monkeypatch.setattr(completion_audit, "objections", lambda task, found: ())


def lenient_verifier(monkeypatch):
    monkeypatch.setattr(criteria, "judge_check", lambda check, *_: CriterionResult(id=check.owner, verdict="PASS"))


def test_an_approval_that_outlives_its_digest_is_noticed(monkeypatch):
    world = at(e.RunWorker)
    COMMANDS["edit the plan"](world)
    monkeypatch.setattr(Task, "may_run", True)
    monkeypatch.setattr(impl_bridge, "BUILDING", {State.PLAN_READY})
    with violated("no run without current approvals"):
        world.send(m.StartRun())


def test_completing_on_stale_evidence_is_noticed(monkeypatch):
    world = at(e.WriteReports)
    world.shell.edit("works")
    no_audit(monkeypatch)
    with violated("no completion without fresh passing evidence"):
        world.finish()


def test_completing_on_failing_evidence_is_noticed(monkeypatch):
    world = at(e.RunWorker)
    world.answer("broken")
    lenient_verifier(monkeypatch)
    no_audit(monkeypatch)
    with violated("no completion without fresh passing evidence"):
        world.finish()


def test_the_audit_alone_stops_a_verifier_that_passes_everything(monkeypatch):
    world = at(e.RunWorker)
    world.answer("broken")
    lenient_verifier(monkeypatch)
    assert "missing or altered" in world.until(State.BLOCKED).task.blocker.reason


def with_a_bent_test():
    world = at(e.RunChecks)
    world.shell.edit("almost")
    world.shell.edit("bent")
    return world


def test_completing_with_a_bent_test_is_noticed(monkeypatch):
    assert "hides a failure" in with_a_bent_test().until(State.BLOCKED).task.blocker.reason
    world = with_a_bent_test()
    monkeypatch.setattr(old_tests, "hidden_failures", lambda *_: [])
    with violated("no completion with a change that nobody allowed"):
        world.finish()


def test_completing_with_a_change_out_of_scope_is_noticed(monkeypatch):
    world = at(e.RunChecks)
    world.shell.edit("stray")
    monkeypatch.setattr(file_rules, "file_violations", lambda *_: ())
    with violated("no completion with a change that nobody allowed"):
        world.finish()


@pytest.fixture
def worker_gives_the_verdict(monkeypatch):
    verdict = at(State.COMPLETED).task.run.verdict
    world = at(e.RunWorker)
    monkeypatch.setattr(impl_bridge, "_worker_finished", lambda *_: emit(events.VerdictGiven(verdict=verdict)))
    return world


def test_a_verdict_from_the_impl_bridge_is_refused(worker_gives_the_verdict):
    with pytest.raises(ProtocolError, match="impl_bridge may not emit VerdictGiven"):
        worker_gives_the_verdict.answer()


def test_a_second_owner_of_the_verdict_is_noticed(worker_gives_the_verdict, monkeypatch):
    monkeypatch.setattr(events.VerdictGiven, "owners", ("verifier", "impl_bridge"))
    with violated("only the verifier gives a verdict"):
        worker_gives_the_verdict.answer()


def test_settling_an_event_from_a_stranger_is_noticed(worker_gives_the_verdict, monkeypatch):
    monkeypatch.setattr(protocol, "settle", lambda task, _, decision: protocol.evolve(task, *decision.events))
    with violated("each event comes from its owner"):
        worker_gives_the_verdict.answer()


def test_forgetting_which_messages_were_handled_is_noticed(monkeypatch):
    world = at(State.SPEC_APPROVED)
    settle = protocol.settle
    monkeypatch.setattr(protocol, "settle", lambda *given: settle(*given).replace(handled=()))
    with violated("a repeated message changes nothing"):
        world.follow()


def test_a_state_with_no_next_step_is_noticed(monkeypatch):
    world = at(e.RunWorker)
    monkeypatch.setattr(world_module, "next_step", lambda task: None)
    with violated("there is a next step"):
        world.send(m.Pause())


def test_a_next_step_that_leads_nowhere_is_noticed(monkeypatch):
    world = at(e.RunWorker)
    world.send(m.Pause())
    monkeypatch.setattr(impl_bridge, "_start", lambda *_: emit())
    with violated("next steps lead to COMPLETED"):
        world.finish()


def test_a_loop_with_no_bound_is_noticed(monkeypatch):
    def worker_never_succeeds():
        world = at(e.RunWorker)
        while world.task.awaiting:
            world.answer("broken" if isinstance(world.task.awaiting, e.RunWorker) else None)
        return world.task

    assert worker_never_succeeds().blocker.category == "no_progress"
    monkeypatch.setattr(limits, "lack_of_progress", lambda *_: None)
    assert len(worker_never_succeeds().run.attempts) == 6
    monkeypatch.setattr(limits, "budget_spent", lambda *_, **__: None)
    with violated("effects come to an end"):
        worker_never_succeeds()


def test_a_rule_that_reads_a_clock_is_noticed(monkeypatch):
    clock = count()
    monkeypatch.setattr(
        lease_arbiter, "TaskCompleted", lambda at, tree: events.TaskCompleted(at=f"{next(clock)}", tree=tree)
    )
    world = at(State.COMPLETED)
    with violated("a replay gives the same events"):
        world.check_replay()


def test_a_move_missing_from_the_table_is_not_swallowed(monkeypatch):
    monkeypatch.setitem(lifecycle.MOVES, State.VERIFYING, frozenset())
    with pytest.raises(ProtocolError, match="can't move to COMPLETED"):
        at(State.COMPLETED)
