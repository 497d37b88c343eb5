"""Golden vectors. If one of these changes, so does the digest of every contract that anybody has approved."""

import hashlib

import pytest

from geness_protocols.contract import Contract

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


def digest(data):
    return Contract.model_validate(data).digest


def test_the_digest_is_the_sha256_of_canonical_json():
    assert digest(SMALLEST) == "sha256:" + hashlib.sha256(CANONICAL.encode()).hexdigest()


def test_the_golden_vectors_hold():
    assert digest(SMALLEST) == "sha256:a0fd2dc7fc68c6d9bc023a76275689a0978f0f9915f773c18d879fa1037db97b"
    assert digest(FULLEST) == "sha256:a7f288661dc4f306bdbed2a75a11eb79a0183697a0a62209aaf3e20c90f6acee"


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
