import pytest

from tests.languages.support import facts

SAME = [
    ("py", "x = f('a', [1, 2])", 'x = f(\n    "a",  # first\n    [1, 2,],\n)\n'),
    ("py", "def f():\n  'Doc.'\n  return (1, 2)", "def f():\r\n    return 1, 2\r\n"),
    ("py", "x = 'a' 'b' + \\\n f'{c}'", 'x = ("ab" + f"{c}")'),
    ("py", "class A(): x = 0XFF; y = 1E3", "class A:\n  x = 0xFF\n  y = 1e3"),
    ("py", "for (a, b) in c: del (a)", "for a, b in c: del a"),
    ("py", "with a as b, c: pass", "with (\n a as b,\n c,\n): pass"),
    ("py", "from a import b, c", "from a import (\n b,\n c,\n)"),
    ("py", "f(),", "(f(),)"),
    ("ts", "g(x => x)", "g((x) => x)"),
    ("py", "f(a for a in b)", "f((a for a in b))"),
    ("js", "const a = {'b': [1, 2], c: x => new D}", "const a = {\n b: [1, 2,], // b\n c: (x) => new D(),\n};"),
    ("js", "a && (b && c); x = 1.50", "a && b && c;;\nx = 1.5;"),
    ("ts", "type A = 'a' | 'b'; interface B { a: 1, b: 2 }", 'type A =\n | "a"\n | "b";\ninterface B { a: 1; b: 2; }'),
    ("tsx", "<a b='c'>one two <i/></a>", '(\n<a b="c">\n  one\n  two{" "}\n  <i />\n</a>\n);'),
    (
        "go",
        'package a; import ("b"; "a"); func f() (int) { return (1) }',
        'package a\nimport (\n"a"\n"b"\n)\n// F.\nfunc f() int {\nreturn 1\n}\n',
    ),
    (
        "rs",
        "use b::{y, x}; use a; fn f() { g(|a| { a }); return }",
        "use a;\nuse b::{x, y};\n/// F.\nfn f() { g(|a| a); return; }",
    ),
    (
        "rs",
        "fn f() { assert_eq!(a, [1]); match a { 1 => { b } } }",
        "fn f() { assert_eq!(\na,\n[1,],\n); match a { 1 => b, } }",
    ),
    ("java", "class A { int f() { return (1); } }", "/** A. */\nclass A {\n  int f() {\n    return 1;\n  }\n}"),
]

DIFFERENT = [
    ("py", "if a:\n  b\n  c", "if a:\n  b\nc"),
    ("py", "x = (1,)", "x = (1)"),
    ("py", "(a,) = b", "(a) = b"),
    ("py", "a[1,]", "a[1]"),
    ("py", "a[1:]", "a[:1]"),
    ("py", "x = (a + b) * c", "x = a + b * c"),
    ("py", "x = 5", "x = 5.0"),
    ("py", "x = 1", "x = True"),
    ("py", "x = 'a'", "x = b'a'"),
    ("py", "x = f'{a}'", "x = '{a}'"),
    ("py", "x = f'{a:>3}'", "x = f'{a:>4}'"),
    ("py", "x = 'a b'", "x = 'a  b'"),
    ("py", "def f():\n  '''\n  >>> f()\n  5\n  '''", "def f():\n  '''\n  >>> f()\n  6\n  '''"),
    ("js", "x = [, a]", "x = [a]"),
    ("js", "a == b", "a === b"),
    ("js", "x = (...a) => a", "x = (a) => a"),
    ("js", "function f() { return\n a }", "function f() { return a }"),
    ("js", "x = a?.b", "x = a.b"),
    ("js", "x = /a/", "x = /b/"),
    ("ts", "// @ts-expect-error\nf(1)", "f(1)"),
    ("go", "//go:build linux\n\npackage a", "package a"),
    (
        "go",
        "package a\nfunc Example() {\nf()\n// Output:\n// 5\n}",
        "package a\nfunc Example() {\nf()\n// Output:\n// 6\n}",
    ),
    ("rs", "fn f() { a }", "fn f() { a; }"),
    ("rs", "fn f() { vec![1; 2] }", "fn f() { vec![1, 2] }"),
    ("rs", "/// ```\n/// assert!(a);\n/// ```\nfn f() {}", "/// ```\n/// assert!(b);\n/// ```\nfn f() {}"),
    ("java", "class A { void f() { while (a); b(); } }", "class A { void f() { while (a) b(); } }"),
    ("java", "class A { long a = 5L; }", "class A { long a = 5; }"),
]


@pytest.mark.parametrize(("language", "one", "other"), SAME)
def test_formatting_does_not_change_a_form(language, one, other):
    assert facts(language, one).form == facts(language, other).form


@pytest.mark.parametrize(("language", "one", "other"), DIFFERENT)
def test_a_change_of_meaning_changes_a_form(language, one, other):
    assert facts(language, one).form != facts(language, other).form
