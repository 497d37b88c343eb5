"""A contract means the same as front matter, as plain YAML and in a Markdown code block."""

import pytest

from geness.documents.spec_and_plan import parse_contract, update_spec
from geness.documents.yaml.front_matter import split_document
from geness_protocols.agreement.profile import Profile
from tests.documents.samples import SMALL, contract, document, refusal

YAML = "# mine\n" + SMALL.replace("Fix add", "|\n  Make this work:\n  ```\n  add(2, 3)\n  ```\n  ---")
INNER_PROSE = "Run it:\n```sh\nmake\n```\nDone.\n"
# Each form's text, and the prose that must be kept from it.
FORMS = {
    "plain": (YAML, ""),
    "plain with no last newline": (YAML.rstrip(), ""),
    "fenced": (f"```yaml\n{YAML}```", ""),
    "no language": (f"```\n{YAML}```\n", ""),
    "tildes": (f"~~~ YML title=spec\n{YAML}~~~  \n", ""),
    "with a document marker": (f"```yaml\n---\n{YAML}```\n", ""),
    "in a reply": (f"Here it is:\n\n```yaml\n{YAML}```\n---\nBye\n", "Here it is:\n\n---\nBye\n"),
    "beside a command": (f"```\ngee plan\n```\n```yaml\n{YAML}```\n", "```\ngee plan\n```\n"),
    "a whole document": (f"````markdown\n{document(YAML, INNER_PROSE)}````\nBye", INNER_PROSE + "Bye"),
    "a whole document in equal fences": (f"```md\n{document(YAML, INNER_PROSE)}```\n", INNER_PROSE),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_digest(form):
    text, _ = FORMS[form]
    assert parse_contract(text, "spec.md", Profile()).digest == contract(YAML).digest


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_written_back_as_front_matter_with_nothing_lost(form):
    text, prose = FORMS[form]
    numbered = contract(YAML).numbered({})
    written = update_spec(numbered, {"status": "draft"}, text)
    assert written == update_spec(numbered, {"status": "draft"}, document(YAML, prose))
    assert written.startswith("---\n# mine\ngoal: |\n")
    assert split_document(written, "spec.md").prose == prose


@pytest.mark.parametrize("form", FORMS)
def test_an_error_names_the_line_in_the_file(form):
    text = FORMS[form][0].replace("execution:", "goal: Again\nexecution:")
    line = text.split("\n").index("goal: Again") + 1
    assert refusal(parse_contract, text, "spec.md", Profile()).startswith(f"spec.md:{line}: duplicate key")
