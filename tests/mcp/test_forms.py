import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.server.elicitation import render_elicitation_schema
from mcp.server.mcpserver import AcceptedElicitation, CancelledElicitation, DeclinedElicitation

from geness.agents import claude, codex
from geness.mcp.forms import Question, form_for_client, why_unanswered
from geness.text import width

CLAUDE, CODEX = claude.FACTS.mcp_client_name, codex.FACTS.mcp_client_name
TEXTS = st.text(alphabet='ab 한"\\', min_size=1, max_size=400)


def contract_form(client, *rows):
    return form_for_client(client, Question("Approve?", "sha256:0", list(rows), kind="contract"))


def text_fields(form):
    fields = render_elicitation_schema(form.schema)["properties"]
    return {name: field for name, field in fields.items() if name != "decision"}


@pytest.mark.parametrize("client", [CLAUDE, CODEX, "another client"])
def test_a_form_has_only_the_keys_that_mcp_defines_and_keeps_the_screens_order(client):
    form = contract_form(client, ("Goal", "GOAL"), ("Scope", "SCOPE"), ("Permits", "PERMITS"), ("", "MORE"))

    schema = render_elicitation_schema(form.schema)
    shown = form.message + json.dumps(schema)
    assert schema.keys() == {"type", "properties", "required"}
    assert sorted(["GOAL", "SCOPE", "PERMITS", "MORE"], key=shown.index) == ["GOAL", "SCOPE", "PERMITS", "MORE"]


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(text=TEXTS)
def test_a_scrolling_form_holds_the_whole_text_in_lines_that_fit_when_quoted(text):
    lines = []
    for field in text_fields(contract_form(CLAUDE, ("Goal", text))).values():
        lines += [field["default"], field.get("description", "")]

    assert "".join(lines) == text
    assert max(width(json.dumps(line, ensure_ascii=False)) for line in lines) <= claude.FACTS.form_layout.line_width


def test_a_paged_form_requires_every_page_and_sorts_them_before_the_decision():
    form = contract_form(CODEX, *[(f"AC-{number}", "한" * 60) for number in range(45)])

    schema = render_elicitation_schema(form.schema)
    pages = [field["description"].splitlines() for field in text_fields(form).values()]
    layout = codex.FACTS.form_layout
    assert schema["required"] == sorted(schema["properties"])
    assert max(len(page) for page in pages) == layout.page_height
    assert max(width(line) for page in pages for line in page) <= layout.line_width
    assert str(pages).count("한") == 45 * 60


@pytest.mark.parametrize("client", [CLAUDE, CODEX])
def test_a_text_that_is_too_long_to_read_there_gets_no_form(client):
    assert contract_form(client, *[("Row", "text")] * 201) is None


def test_a_form_that_brought_no_decision_is_explained():
    answered = contract_form("another client", ("Goal", "x")).schema(decision="not now")

    assert "refused to show" in why_unanswered(DeclinedElicitation())
    assert "couldn't show" in why_unanswered(CancelledElicitation())
    assert "No form was shown" in why_unanswered(AcceptedElicitation.model_construct(data=None))
    assert why_unanswered(AcceptedElicitation(data=answered)) is None
