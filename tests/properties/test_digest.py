"""Golden vectors. If one of these changes, so does the digest of every contract that anybody has approved."""

import hashlib
from typing import get_args

import pytest
from pydantic import BaseModel, create_model

from geness_protocols.agreement.contract import Acting, Artifact, Contract, Criterion, Execution, Expect, Retry, Service
from geness_protocols.agreement.interview import Entry
from geness_protocols.agreement.plan import Plan, Step
from geness_protocols.proof.check import Check
from geness_protocols.value import added_field

SMALLEST = {
    "goal": "Café\n인사",
    "acceptance_criteria": [{"id": "AC-001", "outcome": "greets", "mechanical": {"command": "pytest"}}],
    "execution": {"allowed_scope": ["src", "tests"]},
}
EXPECT = '{"absent":[],"contains":[],"exit_code":0,"matches":null}'
CANONICAL = (
    '{"acceptance_criteria":[{'
    '"acting":{"command":null,"expect":' + EXPECT + ',"procedure":null,"required":false,"service":null,'
    '"timeout_seconds":60},'
    '"artifacts":[],"baseline":"fails","id":"AC-001","kind":null,"manual":null,'
    '"mechanical":{"command":"pytest","expect":' + EXPECT + ',"timeout_seconds":600},'
    '"outcome":"greets","required":true,"source_refs":[]}],'
    '"completion_policy":"all-required-criteria-pass","constraints":[],'
    '"context":{"relevant_paths":[],"verified_facts":[]},"decisions":[],'
    '"execution":{"allowed_scope":["src","tests"],"editable_tests":[],"forbidden_scope":[],"network":false,'
    '"prepare":null,"protected_paths":[],"retry":{"max_minutes":120,"max_successors":5},"test_policy":"frozen",'
    '"writable":[]},'
    '"goal":"Café\\n인사","non_goals":[],'
    '"profile":{"brief":"none","contract":"none","impl":"none","name":"custom","plan":"none","verify":"none"}}'
)
FULLEST = {
    "goal": "Serve a greeting",
    "profile": "cross-model",
    "non_goals": ["Translations"],
    "constraints": ["No new dependency"],
    "decisions": [{"id": "D-001", "text": "Greet by name"}, "Be brief"],
    "context": {"relevant_paths": ["src/app.py"], "verified_facts": ["It uses pytest"]},
    "acceptance_criteria": [
        {
            "id": "AC-001",
            "outcome": "greets",
            "kind": "behavior",
            "mechanical": {"command": "pytest", "expect": {"matches": r"\d+ passed", "absent": "warning"}},
            "acting": {"command": "app Ada", "expect": "Hello", "service": {"start": "serve", "ready": "ping"}},
            "manual": {"procedure": "Look"},
            "artifacts": ["README.md"],
            "source_refs": ["D-001"],
        }
    ],
    "execution": {"allowed_scope": ["src"], "test_policy": "test-first", "prepare": "make", "network": True},
}
PLAN = {
    "steps": [{"id": "build", "title": "Greet", "criteria": ["AC-001"]}],
    "probes": [{"criterion": "AC-001", "command": "app Ada", "expect": "Hello"}],
}
CHECK = {
    "owner": "AC-001",
    "layer": "acting",
    "command": "app Ada",
    "expect": {"contains": "Hello"},
    "service": {"start": "serve", "ready": "ping"},
    "artifact": {"path": "README.md"},
}
SMALLEST_DIGEST = "sha256:a0fd2dc7fc68c6d9bc023a76275689a0978f0f9915f773c18d879fa1037db97b"
FULLEST_DIGEST = "sha256:a7f288661dc4f306bdbed2a75a11eb79a0183697a0a62209aaf3e20c90f6acee"
PLAN_DIGEST = "sha256:6c374e445f10755be9845f8a5be067e9b5bb63a761beaa85e380ca492ee8f3a2"
CHECK_KEY = "f6bbbcdadd91"

# The fields that were in digests at the first release. Never add to this table: use `added_field` instead.
RELEASED_FIELDS = {
    "Contract": (
        "goal non_goals constraints decisions context acceptance_criteria execution profile completion_policy"
    ),
    "Requirement": "id text",
    "Context": "relevant_paths verified_facts",
    "Criterion": "id outcome required kind baseline mechanical acting manual artifacts source_refs",
    "Mechanical": "command expect timeout_seconds",
    "Acting": "required command expect procedure service timeout_seconds",
    "Expect": "exit_code contains matches absent",
    "Service": "start ready",
    "Manual": "procedure observer",
    "Artifact": "path contains sha256",
    "Execution": (
        "allowed_scope forbidden_scope protected_paths test_policy editable_tests prepare network writable retry"
    ),
    "Retry": "max_successors max_minutes",
    "Profile": "name brief contract plan impl verify",
    "Plan": "steps probes",
    "Step": "id kind title criteria depends_on files risks stop_conditions lessons destructive external",
    "Probe": "criterion command expect malformed_input",
    "Entry": "id topic text provenance source question refinement status supersedes relayed",
    "Refinement": "decision reasoning constraints out_of_scope code_context",
}


def digest(data):
    return Contract.model_validate(data).digest


def test_the_digest_is_the_sha256_of_canonical_json():
    assert digest(SMALLEST) == "sha256:" + hashlib.sha256(CANONICAL.encode()).hexdigest()


def test_the_golden_vectors_hold():
    assert digest(SMALLEST) == SMALLEST_DIGEST
    assert digest(FULLEST) == FULLEST_DIGEST
    assert Plan(**PLAN).digest_under(Contract(**SMALLEST)) == PLAN_DIGEST
    assert Check(**CHECK).key == CHECK_KEY


@pytest.mark.parametrize(
    "same",
    [
        dict(reversed(SMALLEST.items())),
        SMALLEST | {"goal": "Cafe\u0301\r\n\u110b\u1175\u11ab\u1109\u1161"},
        SMALLEST | {"non_goals": None, "constraints": [], "profile": "custom"},
        SMALLEST | {"execution": SMALLEST["execution"] | {"retry": {"max_successors": 5}}},
    ],
    ids=["key order", "decomposed text and CRLF", "empty keys", "a default spelled out"],
)
def test_spelling_does_not_count(same):
    assert digest(same) == digest(SMALLEST)


@pytest.mark.parametrize(
    "change",
    [
        {"profile": "claude-only"},
        {"constraints": ["x"]},
        {"execution": {"allowed_scope": ["tests", "src"]}},
        {"execution": SMALLEST["execution"] | {"network": True}},
    ],
    ids=["profile", "a constraint", "list order", "a permission"],
)
def test_meaning_counts(change):
    assert digest(SMALLEST | change) != digest(SMALLEST)


def test_a_fraction_is_refused():
    with pytest.raises(ValueError, match="max_minutes"):
        digest(SMALLEST | {"execution": SMALLEST["execution"] | {"retry": {"max_minutes": 1.5}}})


def extended(model, **fields):
    """Returns the model as a later version might declare it."""
    return create_model(model.__name__, __base__=model, **fields)


def with_extra(model):
    return extended(model, extra=(tuple[str, ...], added_field(())))


def contract_with_extra_at_the_top(extra):
    return with_extra(Contract)(**FULLEST | extra).digest


def contract_with_extra_in_a_default_part(extra):
    retry = with_extra(Retry)
    execution = extended(Execution, retry=(retry, retry()))
    given = FULLEST | {"execution": FULLEST["execution"] | {"retry": extra or None}}
    return extended(Contract, execution=(execution, ...))(**given).digest


def contract_with_extra_deep_in_a_criterion(extra):
    acting = extended(Acting, service=(with_extra(Service) | None, None))
    criterion = extended(Criterion, acting=(acting, ...))
    (given,) = FULLEST["acceptance_criteria"]
    given = given | {"acting": given["acting"] | {"service": given["acting"]["service"] | extra}}
    contract = extended(Contract, acceptance_criteria=(tuple[criterion, ...], ...))
    return contract(**FULLEST | {"acceptance_criteria": [given]}).digest


def plan_with_extra_in_a_step(extra):
    plan = extended(Plan, steps=(tuple[with_extra(Step), ...], ...))
    return plan(**PLAN | {"steps": [PLAN["steps"][0] | extra]}).digest_under(Contract(**SMALLEST))


def check_with_extra_in(name, model):
    def key(extra):
        check = extended(Check, **{name: (with_extra(model), ...)})
        return check(**CHECK | {name: CHECK[name] | extra}).key

    return key


@pytest.mark.parametrize(
    ("digest_with", "golden"),
    [
        (contract_with_extra_at_the_top, FULLEST_DIGEST),
        (contract_with_extra_in_a_default_part, FULLEST_DIGEST),
        (contract_with_extra_deep_in_a_criterion, FULLEST_DIGEST),
        (plan_with_extra_in_a_step, PLAN_DIGEST),
        (check_with_extra_in("expect", Expect), CHECK_KEY),
        (check_with_extra_in("service", Service), CHECK_KEY),
        (check_with_extra_in("artifact", Artifact), CHECK_KEY),
    ],
    ids=["contract", "retry", "criterion", "plan", "check's expect", "check's service", "check's artifact"],
)
def test_an_added_field_enters_a_digest_only_where_it_is_set(digest_with, golden):
    assert digest_with({}) == golden
    assert digest_with({"extra": []}) == golden
    assert digest_with({"extra": ["set"]}) != golden


def test_an_added_field_that_is_set_is_stored_and_read_back():
    model = extended(Expect, strict=(bool, added_field(True)))

    for value in (model(), model(strict=False)):
        assert model.model_validate_json(value.model_dump_json()) == value


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        for field in annotation.model_fields.values():
            yield from models_in(field.annotation)
    for argument in get_args(annotation):
        yield from models_in(argument)


def fields_that_change_old_digests(model):
    """Finds new fields that are dumped at their default. Everything inside an added field is new, and so is free."""
    released = RELEASED_FIELDS[model.__name__].split()
    found = set()
    for name, field in model.model_fields.items():
        if name in released:
            for part in models_in(field.annotation):
                if part.__name__ in RELEASED_FIELDS:
                    found |= fields_that_change_old_digests(part)
        elif field.exclude_if is None or not field.exclude_if(field.default):
            found.add(f"{model.__name__}.{name}")
    return found


@pytest.mark.parametrize("model", [Contract, Plan, Entry])
def test_every_new_field_is_declared_with_added_field(model):
    assert fields_that_change_old_digests(model) == set()


def test_a_field_that_is_added_in_the_ordinary_way_is_noticed():
    retry = extended(with_extra(Retry), pause=(int, 0))
    contract = extended(Contract, execution=(extended(Execution, retry=(retry, ...)), ...))

    assert fields_that_change_old_digests(contract) == {"Retry.pause"}
