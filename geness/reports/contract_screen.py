"""A contract as the user sees it before approving it: whole the first time, and afterwards only what changed."""

import re
from collections.abc import Iterable

from geness.reports import source_trace, weaknesses
from geness.reports.answer import Row
from geness_protocols.agreement.amendment import difference
from geness_protocols.agreement.contract import Contract, Criterion, Expect
from geness_protocols.proof.check import Check, checks_of
from geness_protocols.proof.observations import observer_name
from geness_protocols.task.state import Task
from geness_protocols.wording import tr, tr_noop

_TEST_POLICIES = {
    "test-first": tr_noop("test-first: the tests are written and seen to fail before the code"),
    "open": tr_noop("open: the worker may change what the tests expect"),
}
_WORKER_NETWORK = tr_noop("network for the worker and its commands, since it must reach its model")
# The fields of a contract that have a row on the screen, or that only say where its parts came from.
_FIELDS_WITH_ROWS = re.compile(
    r"(goal|non_goals|constraints|decisions|context\.\w+"
    r"|execution\.(allowed_scope|forbidden_scope|test_policy|editable_tests|prepare|network|writable)"
    r"|[^ ]+\.(outcome|baseline|source_refs|command|procedure|observer|start|ready|expect\.\w+)): "
)
_AMENDED_WITHOUT_MODEL = tr_noop(
    "No model revised this. Geness can only add the existing paths that you name to the scope, and make any other wish"
    " a criterion. If you meant something else, edit {path}."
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
        rows = _difference_rows(task, task.spec.last_approved)
    else:
        rows = _whole_contract_rows(task)
    if task.is_amended and task.profile.contract == "none":
        rows.append((tr_noop("Note"), tr(_AMENDED_WITHOUT_MODEL, path=f"{task.folder}/spec.md")))
    if task.objection:
        rows.insert(0, (tr_noop("Reopened"), task.objection))
    if task.needs_one_approval and task.by_hand:
        rows.append((tr_noop("Then"), tr("The checks run once, and then the work is yours to do.")))
    elif task.needs_one_approval:
        rows.append((tr_noop("Then"), tr("The work starts, and goes on until it is proved or needs you.")))
    return rows


def _whole_contract_rows(task: Task) -> list[Row]:
    rows = []
    for label, texts in _sections(task, task.contract).items():
        rows += labelled(label, texts)
    rows += source_trace.approval_rows(task)
    if task.contract.follows:
        rows.append((tr_noop("Follows"), task.contract.follows))
    rows += labelled(tr_noop("Replaces"), _replaced_criteria(task))
    rows += labelled(tr_noop("Profile"), _profile_texts(task))
    rows += labelled(tr_noop("Weak proof"), weaknesses.of_contract(task))
    rows += labelled(tr_noop("Advice"), _advice(task))
    return rows


def _sections(task: Task, contract: Contract) -> dict[str, list[str]]:
    """What a person can judge comes first, and the commands and permissions follow it."""
    sections = {tr_noop("Goal"): [contract.goal]}
    for criterion in contract.acceptance_criteria:
        sections[criterion.name] = _outcome_texts(criterion)
    return sections | {
        tr_noop("Decided"): _users_decisions(task, contract),
        tr_noop("Constraints"): list(contract.constraints),
        tr_noop("Not goals"): ["; ".join(contract.non_goals)] if contract.non_goals else [],
        tr_noop("Checks"): _command_texts(contract),
        **_permissions(contract),
    }


def _users_decisions(task: Task, contract: Contract) -> list[str]:
    """An imported spec's statements are decisions too, but the user wrote those, and one row sums them up."""
    imported_ids = source_trace.statement_ids(task.opening.imported)
    texts = []
    for decision in contract.decisions:
        if decision.text != contract.goal and decision.id not in imported_ids:
            texts.append(_decision_text(decision.text))
    return texts


def _decision_text(text: str) -> str:
    question, arrow, answer = text.partition(" → ")
    return question + arrow + answer


def _sections_to_compare(task: Task, contract: Contract, other: Contract) -> dict[str, list[str]]:
    """Each command stands under its criterion, so that one which a criterion loses shows even if another keeps it."""
    sections = _sections(task, contract)
    del sections["Checks"]
    other_names = {criterion.name for criterion in other.acceptance_criteria}
    other_commands = {text for criterion in other.acceptance_criteria for text in _commands_of(criterion)}
    for criterion in contract.acceptance_criteria:
        commands = _commands_of(criterion)
        if criterion.name not in other_names:
            commands = [text for text in commands if text not in other_commands]
        sections[criterion.name] += commands
    return sections


def _difference_rows(task: Task, old: Contract) -> list[Row]:
    """Shows the lines that went, with a minus, and those that came, with a plus."""
    new = task.contract
    before = _sections_to_compare(task, old, new)
    after = _sections_to_compare(task, new, old)
    rows = []
    for label in after | before:
        went = [f"- {text}" for text in before.get(label, ()) if text not in after.get(label, ())]
        came = [f"+ {text}" for text in after.get(label, ()) if text not in before.get(label, ())]
        rows += labelled(label, went + came)

    def with_shared_criteria(contract: Contract) -> Contract:
        criteria = [each for each in contract.acceptance_criteria if each.name in before and each.name in after]
        return contract.replace(acceptance_criteria=tuple(criteria))

    # A field with no row, such as a time limit, must not change unseen.
    fields = difference(with_shared_criteria(old), with_shared_criteria(new))
    if rows:
        fields = tuple(line for line in fields if not _FIELDS_WITH_ROWS.match(line))
    rows += labelled(tr_noop("Changed"), fields)
    return rows or [(tr_noop("Changed"), tr("nothing since your last approval"))]


def _replaced_criteria(task: Task) -> list[str]:
    """Returns the followed task's criteria whose checks `gee check` will no longer run."""
    followed = task.opening.followed_contract
    if followed is None:
        return []
    kept = {check.key for criterion in task.contract.required for check in checks_of(criterion)}
    replaced = []
    for criterion in followed.required:
        if any(check.key not in kept for check in checks_of(criterion)):
            replaced.append(
                tr("the earlier {criterion}: {outcome}", criterion=criterion.name, outcome=criterion.outcome)
            )
    return replaced


def criterion_rows(criterion: Criterion) -> list[Row]:
    return labelled(criterion.name, [*_outcome_texts(criterion), *_commands_of(criterion)])


def _outcome_texts(criterion: Criterion) -> list[str]:
    marks = []
    if not criterion.required:
        marks.append(tr("optional"))
    if criterion.baseline == "passes":
        marks.append(tr("must keep passing"))
    outcome = criterion.outcome
    texts = [outcome]
    if marks:
        texts = [f"{outcome} ({', '.join(marks)})"]
    if criterion.acting.procedure:
        texts.append(tr("to probe: {procedure}", procedure=criterion.acting.procedure))
    if criterion.manual:
        texts.append(
            tr(
                "{observer} observes: {procedure}",
                observer=observer_name(criterion.manual.observer),
                procedure=criterion.manual.procedure,
            )
        )
    return texts


def _commands_of(criterion: Criterion) -> list[str]:
    texts = []
    for check in checks_of(criterion):
        texts += _check_texts(check)
    acting = criterion.acting
    if acting.procedure and acting.service and not acting.command:
        texts.append(
            tr("$ {start}  (a service, ready by: {ready})", start=acting.service.start, ready=acting.service.ready)
        )
    return texts


def _command_texts(contract: Contract) -> list[str]:
    """Each command appears once. One that only a single criterion rests on says which."""
    users: dict[str, list[str]] = {}
    for criterion in contract.acceptance_criteria:
        for text in dict.fromkeys(_commands_of(criterion)):
            users.setdefault(text, []).append(criterion.name)
    shared = [text for text, names in users.items() if len(names) > 1]
    own = [f"{names[0]} {text}" for text, names in users.items() if len(names) == 1]
    return shared + own


def command_text(command: str, expect: Expect) -> str:
    if expect == Expect():
        return f"$ {command}"
    return f"$ {command}  → {expect}"


def _check_texts(check: Check) -> list[str]:
    if check.artifact:
        text = tr("{path} exists", path=check.artifact.path)
        if check.artifact.contains:
            text += ", " + tr('with "{contains}"', contains=check.artifact.contains)
        if check.artifact.sha256:
            text += ", " + tr("with the hash {sha256}", sha256=check.artifact.sha256)
        return [text]
    texts = []
    if check.service:
        texts.append(
            tr("$ {start}  (a service, ready by: {ready})", start=check.service.start, ready=check.service.ready)
        )
    if check.page:
        shown = ", ".join(f'"{text}"' for text in check.page.contains)
        return [*texts, tr("in a browser: {command}  → shows {shown}", command=check.command, shown=shown)]
    return [*texts, command_text(check.command, check.expect)]


def _permissions(contract: Contract) -> dict[str, list[str]]:
    """The usual rules, which are frozen tests and nothing beyond the project, take no row."""
    rules = contract.execution
    scope = ", ".join(rules.allowed_scope)
    if rules.forbidden_scope:
        scope += "; " + tr("never {forbidden_scope}", forbidden_scope=", ".join(rules.forbidden_scope))
    tests = []
    if rules.test_policy != "frozen":
        tests.append(tr(_TEST_POLICIES[rules.test_policy]))
    if rules.editable_tests:
        tests.append(tr("may edit {editable_tests}", editable_tests=", ".join(rules.editable_tests)))
    granted = [tr("writing to {path}", path=path) for path in rules.writable]
    if rules.network:
        granted.insert(0, tr("network"))
    elif contract.profile.has_acp_worker:
        granted.insert(0, tr(_WORKER_NETWORK))
    prepare = [tr("$ {prepare}  (with network)", prepare=rules.prepare)] if rules.prepare else []
    return {
        tr_noop("Prepare"): prepare,
        tr_noop("Scope"): [scope],
        tr_noop("Tests"): tests,
        tr_noop("Permits"): granted,
    }


def _profile_texts(task: Task) -> list[str]:
    worker: str = task.profile.impl
    if task.by_hand:
        worker = tr("you")
    texts = [tr("{profile}, built by {worker}", profile=task.profile.name, worker=worker)]
    if task.opening.fallback:
        texts.append(task.opening.fallback)
    return texts


def _advice(task: Task) -> list[str]:
    advice = []
    for proposal in task.spec.open_proposals if task.spec else ():
        advice.append(f"{proposal.id}: {proposal.reason} (gee contract --adopt {proposal.id})")
    reviewer = task.opening.possible_reviewer
    if reviewer and task.profile.verify == "none":
        offer = tr(
            "{reviewer} is installed, and can review the work independently. Run `gee config set roles.verify"
            " {reviewer}`, and for this task `gee reopen --profile custom`.",
            reviewer=reviewer,
        )
        advice.append(offer)
    return advice
