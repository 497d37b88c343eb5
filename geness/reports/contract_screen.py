"""A contract as the user sees it before approving it: whole the first time, and afterwards only what changed."""

from collections.abc import Iterable

from geness.reports import source_trace, weaknesses
from geness.reports.answer import Row
from geness.translation import translate, translate_if_built_in
from geness_protocols.agreement.amendment import difference
from geness_protocols.agreement.contract import Contract, Criterion, Expect
from geness_protocols.proof.check import Check, checks_of
from geness_protocols.task.state import Task

_TEST_POLICIES = {
    "frozen": "frozen: tests may be added, and the old ones must hold as they were",
    "test-first": "test-first: the tests are written and seen to fail before the code",
    "open": "open: the worker may change what the tests expect",
}
_WORKER_NETWORK = "network for the worker and its commands, since it must reach its model"
_AMENDED_WITHOUT_MODEL = (
    "No model revised this. Geness can only add the existing paths that you name to the scope, and make any other wish"
    " a criterion. If you meant something else, edit {0}."
)


def labelled(label: str, texts: Iterable[str]) -> list[Row]:
    """Returns a row for each text. Only the first has the label."""
    rows = []
    for text in texts:
        rows.append((label, text))
        label = ""
    return rows


def contract_rows(task: Task) -> list[Row]:
    if task.spec and task.spec.last_approved:
        rows = _difference_rows(task.spec.last_approved, task.contract)
        if task.profile.has_acp_worker and not task.spec.last_approved.profile.has_acp_worker:
            rows.append(("Permits", translate(_WORKER_NETWORK)))
    else:
        rows = _whole_contract_rows(task)
    if task.is_amended and task.profile.contract == "none":
        rows.append(("Note", translate(_AMENDED_WITHOUT_MODEL, f"{task.folder}/spec.md")))
    if task.objection:
        rows.insert(0, ("Reopened", translate(task.objection)))
    if task.needs_one_approval and task.by_hand:
        rows.append(("Then", translate("The checks run once, and then the work is yours to do.")))
    elif task.needs_one_approval:
        rows.append(("Then", translate("The work starts, and goes on until it is proved or needs you.")))
    return rows


def _whole_contract_rows(task: Task) -> list[Row]:
    contract = task.contract
    rows = [("Goal", contract.goal)]
    if contract.follows:
        rows.append(("Follows", contract.follows))
    rows += source_trace.approval_rows(task)
    rows += labelled("Decided", _users_decisions(task))
    for criterion in contract.acceptance_criteria:
        rows += criterion_rows(criterion)
    rows += labelled("Replaces", _replaced_criteria(task))
    rows += labelled("Constraints", contract.constraints)
    rows += labelled("Not goals", contract.non_goals)
    rows += _permission_rows(task)
    rows += labelled("Profile", map(translate, _profile_texts(task)))
    rows += labelled("Weak proof", map(translate, weaknesses.of_contract(task)))
    rows += labelled("Advice", _advice(task))
    return rows


def _users_decisions(task: Task) -> list[str]:
    """An imported spec's statements are decisions too, but the user wrote those, and one row sums them up."""
    imported_ids = source_trace.statement_ids(task.opening.imported)
    texts = []
    for decision in task.contract.decisions:
        if decision.text != task.contract.goal and decision.id not in imported_ids:
            texts.append(decision.text)
    return texts


def _difference_rows(old: Contract, new: Contract) -> list[Row]:
    """A criterion that was added or dropped is shown whole, and any other change field by field."""
    old_ids = {criterion.id for criterion in old.acceptance_criteria}
    new_ids = {criterion.id for criterion in new.acceptance_criteria}
    rows = labelled("Decided", [decision.text for decision in new.decisions if decision not in old.decisions])
    for criterion in new.acceptance_criteria:
        if criterion.id not in old_ids:
            rows += criterion_rows(criterion.replace(outcome=translate("New: {0}", criterion.outcome)))
    dropped = [criterion for criterion in old.acceptance_criteria if criterion.id not in new_ids]
    rows += labelled("Dropped", [f"{criterion.name}: {criterion.outcome}" for criterion in dropped])

    def shared_part(contract: Contract) -> Contract:
        criteria = tuple(criterion for criterion in contract.acceptance_criteria if criterion.id in old_ids & new_ids)
        decisions = tuple(decision for decision in contract.decisions if decision in old.decisions)
        return contract.replace(acceptance_criteria=criteria, decisions=decisions)

    rows += labelled("Changed", difference(shared_part(old), shared_part(new)))
    return rows or [("Changed", translate("nothing since your last approval"))]


def _replaced_criteria(task: Task) -> list[str]:
    """Returns the followed task's criteria whose checks `gee check` will no longer run."""
    followed = task.opening.followed_contract
    if followed is None:
        return []
    kept = {check.key for criterion in task.contract.required for check in checks_of(criterion)}
    replaced = []
    for criterion in followed.required:
        if any(check.key not in kept for check in checks_of(criterion)):
            replaced.append(translate("the earlier {0}: {1}", criterion.name, criterion.outcome))
    return replaced


def criterion_rows(criterion: Criterion) -> list[Row]:
    marks = []
    if not criterion.required:
        marks.append(translate("optional"))
    if criterion.baseline == "passes":
        marks.append(translate("must keep passing"))
    outcome = translate_if_built_in(criterion.outcome)
    texts = [outcome]
    if marks:
        texts = [f"{outcome} ({', '.join(marks)})"]
    for check in checks_of(criterion):
        texts += _check_texts(check)
    acting = criterion.acting
    if acting.procedure:
        texts.append(translate("to probe: {0}", acting.procedure))
    if acting.procedure and acting.service and not acting.command:
        texts.append(translate("$ {0}  (ready by: {1})", acting.service.start, acting.service.ready))
    if criterion.manual:
        texts.append(translate("{0} observes: {1}", criterion.manual.observer, criterion.manual.procedure))
    return labelled(criterion.name, texts)


def command_text(command: str, expect: Expect) -> str:
    return f"$ {command}  → {translate(str(expect))}"


def _check_texts(check: Check) -> list[str]:
    if check.artifact:
        text = translate("{0} exists", check.artifact.path)
        if check.artifact.contains:
            text += ", " + translate('with "{0}"', check.artifact.contains)
        if check.artifact.sha256:
            text += ", " + translate("with the hash {0}", check.artifact.sha256)
        return [text]
    texts = []
    if check.service:
        texts.append(translate("$ {0}  (a service, ready by: {1})", check.service.start, check.service.ready))
    texts.append(command_text(check.command, check.expect))
    return texts


def _permission_rows(task: Task) -> list[Row]:
    rules = task.contract.execution
    scope = ", ".join(rules.allowed_scope)
    if rules.forbidden_scope:
        scope += "; " + translate("never {0}", ", ".join(rules.forbidden_scope))
    tests = translate(_TEST_POLICIES[rules.test_policy])
    if rules.editable_tests:
        tests += "; " + translate("may edit {0}", ", ".join(rules.editable_tests))
    granted = [translate("writing to {0}", path) for path in rules.writable]
    if rules.network:
        granted.insert(0, translate("network"))
    elif task.profile.has_acp_worker:
        granted.insert(0, translate(_WORKER_NETWORK))
    permits = ", ".join(granted) or translate("nothing beyond the project")
    rows = [("Scope", scope), ("Tests", tests), ("Permits", permits)]
    if rules.prepare:
        rows.append(("Prepare", translate("$ {0}  (with network)", rules.prepare)))
    return rows


def _profile_texts(task: Task) -> list[str]:
    worker: str = task.profile.impl
    if task.by_hand:
        worker = "you"
    texts = [f"{task.profile.name}, built by {worker}"]
    if task.opening.fallback:
        texts.append(task.opening.fallback)
    return texts


def _advice(task: Task) -> list[str]:
    advice = []
    for proposal in task.spec.open_proposals if task.spec else ():
        advice.append(f"{proposal.id}: {translate_if_built_in(proposal.reason)} (gee contract --adopt {proposal.id})")
    reviewer = task.opening.possible_reviewer
    if reviewer and task.profile.verify == "none":
        offer = (
            f"{reviewer} is installed, and can review the work independently. Run `gee config set roles.verify"
            f" {reviewer}`, and for this task `gee reopen --profile custom`."
        )
        advice.append(translate(offer))
    return advice
