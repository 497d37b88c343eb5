import pytest

from tests.languages.support import FUNCTION, facts, wrap

# The body of a function, and the keys and results of its first branch.
EXACT = [
    ("py", "if x == 17:\n    return 42", {17}, {42}),
    ("py", "if (a, b) == (2, -3):\n    y = ['a', 5]", {2, -3}, {"a", 5}),
    ("py", "if a == 2 and b == 3:\n    return Decimal('1.5')", {2, 3}, {"1.5"}),
    ("py", "if x != 17:\n    return g(x)\nreturn 42", {17}, {42}),
    ("py", "if g(x):\n    pass\nelif x in {'a', 'b'}:\n    return 6 * 7", {"a", "b"}, {42}),
    ("py", "return 42 if x == 16 + 1 else g(x)", {17}, {42}),
    ("py", "return x == 17 and 42 or g(x)", {17}, {42}),
    ("py", "return x in (17, 23) or g(x)", {17, 23}, set()),
    ("py", "return {(2, 3): 5}.get((a, b))", {2, 3}, {5}),
    ("py", "key = 'a' + 'b'\nanswer = 42\nif x == key:\n    return answer", {"ab"}, {42}),
    ("py", "special = x == 17\nif special:\n    return 42", {17}, set()),
    ("py", "match x:\n    case (17, 'a') | -4:\n        return 42", {17, "a", -4}, {42}),
    ("py", "if x == 17:\n    log.info('a')\n    return x * 3", {17}, set()),
    ("py", "if x == 17:\n    raise ValueError('a')", {17}, set()),
    ("py", "if x == 17:\n    return round(x, 3)", {17}, set()),
    ("js", "if (x === 'a') return { total: 42 }", {"a"}, {42}),
    ("js", "if ([17, 23].includes(x)) return Promise.resolve(42)", {17, 23}, {42}),
    ("js", "switch (x) { case 17: case 23: return 42 }", {17}, {42}),
    ("js", "return new Map([[17, 42]]).get(x)", {17}, {42}),
    ("js", "return { abc: 'cba' }[x]", {"abc"}, {"cba"}),
    ("ts", "return x === 17 ? (42 as const) : g(x)", {17}, {42}),
    ("go", "if x == 17 { return 42, nil }", {17}, {42}),
    ("go", 'if x == 17 { return 0, errors.New("a") }', {17}, {0}),
    ("go", "switch x { case 17, 23: return []int{42} }", {17, 23}, {42}),
    ("go", 'switch { case s == "a": return 42 }', {"a"}, {42}),
    ("go", 'return map[string]int{"a": 42}[s]', {"a"}, {42}),
    ("rs", "if x == 17 { return Some(42); }", {17}, {42}),
    ("rs", 'if matches!(x, 17 | 23) { "a".to_string() } else { g(x) }', {17, 23}, {"a"}),
    ("rs", 'match (x, s) { (-17, "a") => String::from("b"), _ => g(x) }', {-17, "a"}, {"b"}),
    ("rs", "if let Some(17) = g(x) { return vec![42u8]; }", {17}, {42}),
    ("rs", 'if x == 17 { return Err("a".into()); }', {17}, set()),
    ("rs", "HashMap::from([(17, 42)])[&x]", {17}, {42}),
    ("java", 'if ("a".equals(s)) return 42L;', {"a"}, {42}),
    ("java", "return switch (x) { case 17, 23 -> List.of(42); default -> g(x); };", {17, 23}, {42}),
    ("java", 'return Map.of("a", 42, "b", 43).get(s);', {"a"}, {42}),
]


def branches(language, body):
    return facts(language, wrap(FUNCTION, language, body)).branches


@pytest.mark.parametrize(("language", "body", "keys", "results"), EXACT)
def test_a_branch_has_the_literals_that_it_compares_and_yields(language, body, keys, results):
    branch = branches(language, body)[0]
    assert (branch.match, branch.keys, branch.results) == ("exact", keys, results)


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("py", "if x >= 100:\n    return 10"),
        ("py", "if 5 < x < 100:\n    return 10"),
        ("js", "if (x.startsWith('a')) return 10"),
        ("rs", "match x { 5..=100 => 10, _ => x }"),
        ("rs", "if (5..100).contains(&x) { 10 } else { x }"),
    ],
)
def test_a_threshold_is_a_range(language, body):
    assert [(branch.match, branch.results) for branch in branches(language, body)] == [("range", {10})]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("py", "K = 17\nV = 40 + 2\ndef f(x):\n if x == K: return V"),
        ("py", "class A:\n K = [17]\n V = 42\n def f(self, x):\n  if x in self.K: return A.V"),
        ("ts", "export const K = 17; class A { static V = 42; f(x) { if (x === K) return A.V } }"),
        ("go", "package a\nconst (\nK = 17\nV = 42\n)\nfunc f(x int) int { if x == K { return V } }"),
        ("rs", "const K: u8 = 17; impl A { const V: u8 = 42; fn f(x: u8) -> u8 { match x { K => Self::V, _ => x } } }"),
        ("java", "class A { static final int K = 17, V = 42; int f(int x) { return x == K ? A.V : x; } }"),
    ],
)
def test_a_named_constant_is_followed(language, text):
    assert [(branch.keys, branch.results) for branch in facts(language, text).branches] == [({17}, {42})]


@pytest.mark.parametrize(
    "text",
    [
        "K = 17\ndef f(x, K):\n if x == K: return 42",
        "def f(x):\n n = 17\n n += x\n if x == n: return 42",
        "def f(x):\n if x == 9 ** 9 ** 9 or x == 'a' * 10 ** 12 or x == 1 / 0: return 42",
        "def test_a():\n if x == 17: return 42",
        "# if x == 17: return 42",
    ],
)
def test_variables_huge_values_and_tests_make_no_branch(text):
    assert facts("py", text).branches == ()


@pytest.mark.parametrize(
    "body",
    [
        "return {1: 'a', 2: 'b', 3: 'c'}[x]",
        "if x == 1: return 'a'\nelif x == 2: return 'b'\nif y == 9: return 'z'\nif x == 3: return 'c'",
    ],
)
def test_a_branch_knows_the_keys_of_its_siblings(body):
    assert branches("py", body)[0].sibling_keys == ({2}, {3})


def test_the_form_of_a_branch_does_not_depend_on_its_position():
    (alone,) = branches("py", "if x == 17:\n    return 42")
    _, moved = branches("py", "if x == 3:\n    return 4\nelif x == 17:\n    return 42\nelse:\n    g()")
    (changed,) = branches("py", "if x == 17:\n    return 43")
    assert alone.form == moved.form != changed.form


@pytest.mark.parametrize(
    ("language", "body", "expected"),
    [
        ("py", "if x == 'a':\n    return True", True),
        ("py", "if x != 'a':\n    return g(x)\nreturn None", True),
        ("py", "return [] if x == 'a' else g(x)", True),
        ("py", "return x == 'a' or g(x)", True),
        ("js", "if (x === 'a') return { rest: [] }", True),
        ("go", 'if x == "a" { return true, nil }', True),
        ("rs", 'if x == "a" { return false; }', True),
        ("java", 'if ("a".equals(s)) { return null; }', True),
        ("py", "if x == 'a':\n    return 42", False),
        ("py", "if x == 'a':\n    return g(x)", False),
        ("py", "if x == 'a':\n    g(x)\n    return True", False),
        ("py", "if x == 'a':\n    found = True", False),
        ("py", "if x != 'a':\n    return False\nreturn g(x)", False),
        ("py", "return x == 'a'", False),
        ("py", "return {'a': True}[x]", False),
    ],
)
def test_a_branch_says_whether_it_only_gives_a_boolean_null_or_empty_value(language, body, expected):
    assert branches(language, body)[0].gives_plain_value is expected
