"""Contracts written from a template with every key in it, and contracts with a command that is too long to run."""

import pytest

from geness.documents.spec_and_plan import parse_contract, update_spec
from geness.problem import Problem
from geness_actors.contract_qa.faults import faults
from geness_protocols.agreement.contract import MAX_COMMAND_BYTES, Contract
from geness_protocols.agreement.profile import Profile
from tests.support.world import FIX, QUICK_CONTRACT

TEMPLATE = """\
---
schema_version: 1
task_id: task-example
contract_revision: 1
status: candidate
source: {brief_id: brief-example, brief_revision: 1}
profile: auto
digest_profile: geness.semantic-json-v1
contract_digest: sha256:unknown
approval: {brief_restate: approved, contract_adoption: pending, approved_at: null, approved_by: null}
goal: Round prices  # to the cent
decisions: []
acceptance_criteria:
  - id: AC-001
    outcome: Prices are rounded
    mechanical: {command: pytest, expect: null}
    acting: {required: false, procedure: null, timeout_seconds: null}
    manual:
      procedure: null
      observer: null
  - id: AC-002
    outcome: The receipt looks right
    mechanical: {command: null, expect: null}
    manual: {procedure: Print a receipt, observer: null}
execution: {allowed_scope: [shop], forbidden_scope: []}
completion_policy: all_required_acceptance_criteria_verified
---
"""
SHORT_FORM = {
    "goal": "Round prices",
    "acceptance_criteria": [
        {"id": "AC-001", "outcome": "Prices are rounded", "mechanical": "pytest"},
        {"id": "AC-002", "outcome": "The receipt looks right", "manual": "Print a receipt"},
    ],
    "execution": {"allowed_scope": ["shop"]},
}


def read(text):
    return parse_contract(text, "spec.md", Profile())


def test_a_template_with_unused_keys_means_the_same_as_the_short_form():
    contract = read(TEMPLATE)

    assert contract.digest == Contract(**SHORT_FORM).digest
    assert faults(contract, ()) == ()


def test_a_template_keeps_its_text_when_geness_adds_its_records():
    written = update_spec(read(TEMPLATE), {"status": "draft", "source": "file", "approval": None}, TEMPLATE)

    assert read(written) == read(TEMPLATE)
    assert "goal: Round prices  # to the cent\n" in written and "      procedure: null\n" in written


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("{command: null, expect: null}", "{command: null, expect: passed}", "mechanical.command"),
        ("      observer: null", "      observer: Ada", "manual.procedure"),
        ("      procedure: null", "      procedur: null", "procedur"),
        ("all_required_acceptance_criteria_verified", "any_criterion_verified", "completion_policy"),
    ],
)
def test_a_half_filled_check_or_another_policy_is_still_refused(right, wrong, named):
    with pytest.raises(Problem) as refused:
        read(TEMPLATE.replace(right, wrong))

    assert named in refused.value.reasons[0]


def with_command_everywhere(command):
    acting = {"command": command, "service": {"start": command, "ready": command}}
    criterion = {"id": "AC-001", "outcome": "works", "mechanical": command, "acting": acting}
    return Contract(
        goal="Work", acceptance_criteria=[criterion], execution={"allowed_scope": ["a"], "prepare": command}
    )


@pytest.mark.parametrize("command", ["x" * (MAX_COMMAND_BYTES + 1), "가" * 50_000], ids=["ASCII", "Korean"])
def test_each_command_that_is_too_long_is_a_fault_but_still_loads(command):
    stored = with_command_everywhere(command).model_dump_json()

    found = faults(Contract.model_validate_json(stored), ())

    assert [fault.split()[0] for fault in found] == [
        "execution.prepare",
        "AC-001.mechanical.command",
        "AC-001.acting.command",
        "AC-001.acting.service.start",
        "AC-001.acting.service.ready",
    ]
    assert all("100,000 bytes" in fault and len(fault) < 200 for fault in found)


def padded_contract(length):
    check = "grep -q 'a + b' calc.py"
    command = f"{check} && true" + " 0123456789" * (length // 10)
    return QUICK_CONTRACT.replace(check, command[: length - 1] + "0")


@pytest.mark.slow
def test_a_command_at_the_limit_runs_and_a_longer_one_makes_no_task(world):
    world.worker(FIX).setup()

    refused = world.submit(padded_contract(150_000))
    assert refused["decision"] == "HOLD" and "100,000 bytes" in refused.said
    assert world.clear("tasks")["tasks"] == []

    assert world.build(padded_contract(MAX_COMMAND_BYTES)).state == "COMPLETED"
