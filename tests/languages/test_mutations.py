import pytest

from geness.languages.registry import mutations
from tests.languages.support import FUNCTION, wrap

# A line of a function, and what it becomes.
LINES = [
    ("py", "return x + 1", "return x - 1"),
    ("py", "if x < 5: return 1", "if x >= 5: return 1"),
    ("py", "if x is not None: g()", "if x is None: g()"),
    ("py", "if g(x): pass", "if not (g(x)): pass"),
    ("py", "x += y", "x -= y"),
    ("py", "done = True", "done = False"),
    ("py", "limit = 10", "limit = 9"),
    ("py", "return g(x)", "return None"),
    ("py", "return 'é'", "return 'XXé'"),
    ("py", "items.sort()", "pass"),
    ("py", "log.info('a %d', x + 1)", None),
    ("py", "print(x + 1)", None),
    ("py", "raise ValueError('a' + x)", None),
    ("py", "import a", None),
    ("py", "'''Doc.'''", None),
    ("py", "y: Literal[1]", None),
    ("js", "return a === b", "return a !== b"),
    ("js", "return a && b", "return a || b"),
    ("js", "console.log(x + 1)", None),
    ("js", "const a = require('a')", None),
    ("ts", "return x + x", "return x - x"),
    ("ts", "const y = s + x", None),
    ("ts", "if (s === null) { throw new Error('a') }", None),
    ("ts", "const y = { ok: true }", None),
    ("go", "return x + x", "return x - x"),
    ("go", "y := s + s", None),
    ("go", "return g(x)", "return (g(x)) + 1"),
    ("go", "g(x)", "if false { g(x) }"),
    ("go", 'err := fmt.Errorf("a %d", 1)', None),
    ("go", "y := s[0:0]", None),
    ("rs", "x * x", "x + x"),
    ("rs", "let y = 255u8;", "let y = 254u8;"),
    ("rs", "if let Some(y) = z {}", None),
    ("rs", 'let y = g().expect("a");', None),
    ("java", "return x - 1;", "return x + 1;"),
    ("java", "String y = s + x;", None),
    ("java", "if (s instanceof String y) {}", None),
]


@pytest.mark.parametrize(("language", "line", "expected"), LINES)
def test_a_line_gets_its_most_telling_change(language, line, expected):
    content = wrap(FUNCTION, language, line).encode()
    mutants = []
    for mutation in mutations(f"a.{language}", content, [2]):
        mutants.append(content[: mutation.start] + mutation.replacement + content[mutation.end :])
    assert mutants == ([] if expected is None else [wrap(FUNCTION, language, expected).encode()])


def test_only_the_given_lines_outside_tests_are_changed():
    content = b"const A: u8 = 5;\nconst B: u8 = 5;\n#[cfg(test)]\nmod t { const C: u8 = 5; }\n"
    (mutation,) = mutations("a.rs", content, [2, 3, 4, 99])
    assert (mutation.line, mutation.description) == (2, "changed `5` to `4`")
