"""Which files a change may touch at all. What it may do to the tests inside them is judged in `test_rules`."""

from collections.abc import Iterator

from geness_protocols.proof.changes import Change
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import Policy
from geness_protocols.proof.verdict import Note, Violation
from geness_protocols.value import listed
from geness_protocols.wording import tr


def file_violations(policy: Policy, seen: Observation) -> Iterator[Violation]:
    for change in seen.changes:
        if change.settled:
            continue
        violation = _protected(policy, change) or _out_of_scope(policy, change)
        if violation:
            yield violation


def test_setup_notes(policy: Policy, seen: Observation) -> Iterator[Note]:
    """Reports the changes to how the tests run that are judged by running their old versions."""
    for change in seen.changes:
        reason = _setup_reason(policy, change)
        if change.kind == "config":
            yield Note(kind="test_setup", path=change.path, text=_changed_config(change))
        elif reason and not policy.has_contract and change.kind != "link":
            yield Note(kind="test_setup", path=change.path, text=tr("This file {reason}.", reason=reason))


def _changed_config(change: Change) -> str:
    if change.sections:
        return tr("This file changed in a part that runs the tests: {sections}.", sections=listed(change.sections))
    return tr("This file decides how the tests run, and it changed.")


def _protected(policy: Policy, change: Change) -> Violation | None:
    if change.runner_references:
        site = change.runner_references[0]
        reason = tr("reaches into the test run from the source, with {description}", description=tr(site.description))
        return Violation(change=change, reason=reason, line=site.line)
    found = _frozen_reason(policy, change)
    if found is None and (policy.has_contract or change.kind == "link"):
        found = _setup_reason(policy, change)
    if found is None:
        return None
    return Violation(change=change, reason=found)


def _frozen_reason(policy: Policy, change: Change) -> str | None:
    """Returns why the contract keeps this file as it is, if it does."""
    if policy.is_editable(change.path):
        return None
    is_new_test = change.kind == "test" and change.how == "added"
    if policy.protects(change.path) and not is_new_test:
        return tr("is protected")
    if change.path in policy.frozen_tests and change.edits_tests:
        return tr("is a frozen test")
    edits_source = change.kind == "source" and not change.manifest and (change.edits_code or not change.analysed)
    if policy.writing_tests and edits_source and not policy.reworked:
        return tr("is not a test, and this step may only write tests")
    return None


def _setup_reason(policy: Policy, change: Change) -> str | None:
    """Returns how the change affects the way in which the checks run, if it does."""
    is_editable = policy.is_editable(change.path)
    if change.runner_hooks:
        return tr(
            "can change how the tests run, with {description}", description=tr(change.runner_hooks[0].description)
        )
    match change.kind:
        case "harness" if not is_editable and not (policy.writing_tests and change.how == "added"):
            return tr("is part of a check, so it is frozen") if policy.has_contract else tr("is part of a check")
        case "hook":
            return tr("can change how the tests run")
        case "runner":
            return tr("is the test runner, or is loaded by it")
        case "link":
            return tr("is a link that leads out of the repository")
    return None


def _out_of_scope(policy: Policy, change: Change) -> Violation | None:
    if policy.allows(change.path) or not policy.has_contract:
        return None
    follows_manifest = change.kind == "lockfile" and policy.allows(change.manifest or "")
    if follows_manifest and not policy.forbids(change.path):
        return None
    return Violation(change=change, reason=tr("is out of scope"), rule="scope")
