"""Whatever a host prints, its reader gives a result or a blocker."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geness.agents.adapter import AgentCall
from geness.agents.claude import Claude
from geness.agents.codex import Codex
from geness.agents.command import Command
from geness.agents.reply_schema import strict_schema
from geness.process.run import Ended
from geness_protocols.replies import WorkerReply
from geness_protocols.task.lifecycle import Blocker

CALL = AgentCall("impl", "", strict_schema(WorkerReply), Path("/"))
ADAPTERS = {
    "claude": lambda: Claude(CALL, "claude", None),
    "codex": lambda: Codex(CALL, "codex", None),
    "command": lambda: Command(CALL, ["worker"]),
}
TYPES = ["result", "assistant", "tool_use", "item.completed", "agent_message", "turn.completed", "turn.failed", "done"]
KEYS = """type item text usage input_tokens output_tokens error message content name result is_error subtype status
total_cost_usd permission_denials structured_output terminal_reason""".split()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(TYPES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
EVENTS = st.fixed_dictionaries({"type": st.sampled_from(TYPES)}, optional=dict.fromkeys(KEYS[1:], VALUES))
LINES = st.lists(EVENTS.map(lambda event: json.dumps(event).encode()) | st.binary(max_size=20), max_size=3)


def read(adapter, stream, size):
    for start in range(0, len(stream), size):
        adapter.read(stream[start : start + size])
    adapter.lines.flush()
    return adapter


@pytest.mark.parametrize("kind", ADAPTERS)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(lines=LINES, size=st.integers(1, 50), code=st.sampled_from([0, 1, 137]))
def test_any_stream_reads_the_same_however_it_is_cut(kind, lines, size, code):
    stream = b"\n".join(lines)
    whole = read(ADAPTERS[kind](), stream, 10**6)
    cut = read(ADAPTERS[kind](), stream, size)

    failure = cut.failure(Ended(code, None, 1), "")

    assert isinstance(failure, Blocker | None)
    assert failure == whole.failure(Ended(code, None, 1), "")
    assert (cut.reply, cut.usage) == (whole.reply, whole.usage)
    assert failure or cut.finished or (kind, code) == ("command", 0)


def test_a_result_is_found_after_a_huge_line_and_before_a_cut_one():
    reply = {"status": "done", "summary": "고쳤습니다"}
    events = [
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}}
        for text in ("x" * 9_000_000, json.dumps(reply, ensure_ascii=False))
    ]
    events.append({"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 4}})
    stream = "\n".join(json.dumps(event, ensure_ascii=False) for event in events).encode() + b'\n{"type": "tur'

    codex = read(ADAPTERS["codex"](), stream, 65_537)

    assert (codex.reply, codex.usage.output_tokens, codex.failure(Ended(0, None, 1), "")) == (reply, 4, None)
