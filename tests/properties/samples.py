"""Contracts, plans and replies to build cases from."""

from dataclasses import dataclass

from geness_protocols import replies as r
from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.interview import LANES
from geness_protocols.agreement.plan import Plan, Probe, Step
from geness_protocols.agreement.profile import Profile
from geness_protocols.task.state import Opening

SCOPE = ("src", "tests")
QUIET = r.BriefReply(questions=(), recommendations=(), facts=(), refinements=(), restatement=None)
CLEAN_AUDIT = {lane: r.LaneReply(passed=True, findings=()) for lane in LANES}


@dataclass(frozen=True)
class Setting:
    """Who plays the roles, and what kind of contract the user wants."""

    interview: bool = False
    models: bool = False
    by_hand: bool = False
    reviewer: bool = False
    manual: bool = False
    policy: bool = False
    test_policy: str = "frozen"
    successors: int = 5

    @property
    def profile(self):
        model = "command" if self.models else "none"
        impl, verify = "none" if self.by_hand else "command", "command" if self.reviewer else "none"
        return Profile(brief=model, contract=model, plan=model, impl=impl, verify=verify)

    @property
    def opening(self):
        source = "interview" if self.interview else "file"
        return Opening(title="Greet", slug="greet", source=source, profile=self.profile)

    def contract(self, edition=0, **execution):
        """Odd editions ask for one thing more."""
        criteria = [
            {"outcome": "greets", "mechanical": {"command": "pytest"}, "acting": {"command": "app"}},
            {"outcome": "stays tidy", "baseline": "passes", "mechanical": {"command": "lint"}},
            {"outcome": "is fast", "required": False, "mechanical": {"command": "bench"}},
        ]
        criteria += [{"outcome": "looks right", "manual": {"procedure": "look"}}] * self.manual
        criteria += [{"outcome": "is documented", "artifacts": ["src/app.py"]}] * (edition % 2)
        rules = {"allowed_scope": SCOPE, "test_policy": self.test_policy, "retry": {"max_successors": self.successors}}
        return Contract(
            goal=f"Greet, edition {edition}",
            acceptance_criteria=criteria,
            execution=rules | execution,
            profile=self.profile,
        )

    def draft(self, task, sound=True):
        decisions = tuple(entry.id for entry in task.ledger.requirements) if task.ledger else ()
        unset = dict.fromkeys(r.DraftCriterion.model_fields)
        criterion = unset | {"outcome": "greets", "required": sound, "kind": "behavior", "baseline": "fails"}
        criterion |= {"command": "pytest", "acting_command": "app", "artifacts": (), "source_refs": decisions}
        return r.ContractReply(
            goal="Greet",
            criteria=[criterion],
            allowed_scope=SCOPE,
            test_policy=self.test_policy,
            prepare=None,
            network=False,
            **dict.fromkeys(("non_goals", "constraints", "relevant_paths", "forbidden_scope", "editable_tests"), ()),
        )


def criteria_of(task):
    return tuple(criterion.name for criterion in task.contract.acceptance_criteria) if task.spec else ()


def plan_for(task, title="Build", probe=False, **step):
    probes = (Probe(criterion=criteria_of(task)[0], command="app --probe"),) if probe and task.spec else ()
    return Plan(steps=(Step(**{"id": "build", "title": title, "criteria": criteria_of(task)} | step),), probes=probes)


def proposed_plan(task, sound=True, wrong_assumption=None):
    first = Step(
        id="first", title=f"Begin after {len(task.run.attempts)} attempts", criteria=criteria_of(task) if sound else ()
    )
    second = Step(id="second", title="Finish", depends_on=("first",))
    return r.PlanReply(steps=[dict(first), dict(second)], probes=(), wrong_assumption=wrong_assumption)


def gap(text, topic="constraints", blocking=True, factual=False):
    return r.Gap(topic=topic, text=text, recommended=None, blocking=blocking, factual=factual)


def audit(lane, severity, *texts, passed=True):
    findings = [r.LaneFinding(severity=severity, topic="failure", text=text, recommended=None) for text in texts]
    return CLEAN_AUDIT | {lane: r.LaneReply(passed=passed, findings=findings)}
