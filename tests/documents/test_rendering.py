"""Text stays text in a rendered document, and the cache of compiled templates changes no result."""

import re
import stat
from types import SimpleNamespace

import jinja2
import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from geness.documents import rendering
from geness.documents.escaping import prose
from tests.properties import seeded

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PLACES = ["{}", "above\n{}", "# {}", "- {}", "> {}", "| a | b |\n| - | - |\n| {} | c |"]
# GitHub acts on these wherever they stand outside code, once the Markdown is parsed.
ACTIVE_ON_GITHUB = re.compile(r"@[a-z]|#\d|GH-\d|https?://|www\.\w|(?<!:):(?:smile|\+1):|\$.*\$")
PIECES = [
    *"\\`*_~[]()<>|#&;:$@!-+=.\"' ax1가",
    *["__", "~~", "```", "---", "1. ", "# ", " #", "@user", "#12", "GH-3", ":smile:", ":+1:", "&amp;", "&#35;"],
    *["https://example.com/a_b", "www.example.com", "me@example.com", "<b>", "[a](b)", "[^1]", "snake_case", "$x$"],
]


def assert_is_shown_as_text(text):
    for place in PLACES:
        tokens = MARKDOWN.parse(place.format(prose(text)))
        harmless = MARKDOWN.parse(place.format("WORD"))
        assert [token.type for token in tokens] == [token.type for token in harmless]
        for token, expected in zip(tokens, harmless, strict=True):
            if "WORD" not in expected.content:
                continue
            assert {child.type for child in token.children} <= {"text", "code_inline", "softbreak"}
            shown = "".join(child.content for child in token.children)
            assert shown == expected.content.replace("\n", "").replace("WORD", " ".join(text.split()))
            outside_code = " ".join(child.content for child in token.children if child.type == "text")
            assert not ACTIVE_ON_GITHUB.search(outside_code)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Ask @user (see #12).", "Ask `@user` (see `#12`)."),
        ("~~x~~ and _y_", r"\~\~x\~\~ and _y\_"),
        ("Edit __init__.py", r"Edit __init\_\_.py"),
        ("# Big #", r"\# Big \#"),
        ("1. First", r"1\. First"),
        ("- item", r"\- item"),
        ("Open https://example.com/a_b_, then stop", "Open `https://example.com/a_b_`, then stop"),
        ("&lt; is :smile:", r"\&lt; is `:smile:`"),
        ("Sum $a + b$", "Sum `$a` + `b$`"),
    ],
)
def test_syntax_is_escaped_or_put_in_a_code_span(text, written):
    assert prose(text) == written
    assert_is_shown_as_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "snake_case_name, _private and a__b in tests/test_x.py::test_y: failed",
        "--flag costs $5 at 12:30:45 in C# & R&D (file.py:12:3)",
        "1.5 seconds - or -1 + 2 = 1!",
        "결제_오류를 고친다",
    ],
)
def test_ordinary_text_is_written_as_it_is(text):
    assert prose(text) == text
    assert_is_shown_as_text(text)


@seeded(400, phases=[Phase.generate])
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_mixture_of_syntax_is_shown_as_text(text):
    assert_is_shown_as_text(text)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GENESS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def render_as_a_new_process():
    rendering._environment.cache_clear()
    return rendering.render("documents/spec.md", task=SimpleNamespace(opening=SimpleNamespace(title="Fix add")))


def test_the_cache_never_creates_geness_home(home):
    assert "Fix add" in render_as_a_new_process()
    assert not home.exists()


def test_a_cached_template_is_private_and_is_not_compiled_again(home, monkeypatch):
    home.mkdir()
    first = render_as_a_new_process()
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*")} == {0o700, 0o600}
    monkeypatch.delattr(jinja2.Environment, "compile")
    assert render_as_a_new_process() == first


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:90], lambda data: data.replace(b"e", b"a")])
def test_a_damaged_cache_changes_nothing(home, damage):
    home.mkdir()
    first = render_as_a_new_process()
    for path in home.rglob("*.cache"):
        path.write_bytes(damage(path.read_bytes()))
    assert render_as_a_new_process() == first


def test_a_cache_that_cannot_be_written_changes_nothing(home):
    home.mkdir()
    (home / "cache").touch()
    assert "Fix add" in render_as_a_new_process()
