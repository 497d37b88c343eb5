import pytest

from tests.languages.support import facts, only_test

NAMES = [
    (
        "py",
        "class TestA:\n def test_ok(s): ...\nclass TestB:\n def test_ok(s): ...",
        ["TestA/test_ok", "TestB/test_ok"],
    ),
    ("py", "class TestA:\n class TestB:\n  async def test_ok(s): ...", ["TestA/TestB/test_ok"]),
    ("py", "def test_a(): ...\ndef test_a(): ...", ["test_a", "test_a"]),
    ("py", "@pytest.fixture\ndef test_data(): ...\ndef helper():\n def test_inner(): ...", []),
    ("py", "class A:\n @property\n def tests_done(self): ...", []),
    ("py", "if linux:\n def test_a(): ...", ["test_a"]),
    ("js", "describe('a', () => { describe('b', () => { it('c', () => {}) }) })", ["a/b/c"]),
    ("js", "it.each([[1, 2]])('adds %i', (a) => {}); test.concurrent('b', async () => {})", ["adds %i", "b"]),
    ("js", "describe.each`a\n${1}`('s', () => { test(`n ${ a }`, () => {}) })", ["s/n ${a}"]),
    ("js", "test('a', async (t) => { await t.test('b', () => {}) })", ["a", "a/b"]),
    ("js", "require('node:test')('a', () => {}); test.serial('b', macro, 1)", ["a", "b"]),
    ("js", "/a/.test('a'); pattern.test(text); test(text); test.beforeEach(() => {}); void ('a', () => {})", []),
    ("tsx", "it('a', () => { render(<A b='c' />) })", ["a"]),
    ("go", "package a\nfunc TestA(t *testing.T) {}\nfunc FuzzB(f *testing.F) {}", ["TestA", "FuzzB"]),
    (
        "go",
        "package a\nfunc (s *S) TestA() {}\nfunc TestMain(m *testing.M) {}\nfunc Testing(t *testing.T) {}",
        ["S/TestA"],
    ),
    ("go", "package a\nfunc ExampleA() {}\nfunc ExampleB() {\n// Output:\n}", ["ExampleB"]),
    (
        "rs",
        "mod a { #[tokio::test] async fn b() {} #[rstest] #[case(1)] fn c(#[case] n: u8) {} fn d() {} }",
        ["a/b", "a/c"],
    ),
    ("java", "class A { @Nested class B { @ParameterizedTest void c(int n) {} } void d() {} }", ["A/B/c"]),
    ("java", "class A extends TestCase { public void testB() {} @org.junit.Test void c() {} }", ["A/testB", "A/c"]),
]


@pytest.mark.parametrize(("language", "text", "names"), NAMES)
def test_each_test_is_found_under_its_qualified_name(language, text, names):
    assert ["/".join(test.qualified_name) for test in facts(language, text).tests] == names


PY = "def test_a(): ..."
ALWAYS, SOMETIMES, NEVER = [False], [True], []
SKIPS = [
    ("py", f"@pytest.mark.skip\n{PY}", ALWAYS),
    ("py", f"@mark.xfail(reason='a')\n{PY}", ALWAYS),
    ("py", f"@unittest.expectedFailure\n{PY}", ALWAYS),
    ("py", f"@pytest.mark.skipif(True, reason='a')\n{PY}", ALWAYS),
    ("py", f"@pytest.mark.skipif(False, reason='a')\n{PY}", NEVER),
    ("py", f"@skipUnless(False, 'a')\n{PY}", ALWAYS),
    ("py", f"@pytest.mark.skipif(sys.platform == 'win32', reason='a')\n{PY}", SOMETIMES),
    ("py", f"later = pytest.mark.skip(reason='a')\n@later\n{PY}", ALWAYS),
    ("py", f"from pytest import skip as leave\n{PY[:-3]}leave()", ALWAYS),
    ("py", f"pytestmark = [pytest.mark.skip]\n{PY}", ALWAYS),
    ("py", f"pytest.skip(allow_module_level=True)\n{PY}", ALWAYS),
    ("py", f"numpy = pytest.importorskip('numpy')\n{PY}", SOMETIMES),
    ("py", f"@unittest.skip('a')\nclass A:\n {PY}", ALWAYS),
    ("py", f"class A:\n def setUp(self): self.skipTest('a')\n {PY}", ALWAYS),
    ("py", f"@pytest.mark.parametrize('a', [])\n{PY}", ALWAYS),
    ("py", f"@pytest.mark.parametrize('a', [pytest.param(1, marks=pytest.mark.xfail)])\n{PY}", ALWAYS),
    ("py", "def test_a():\n if slow:\n  raise unittest.SkipTest", SOMETIMES),
    ("py", "def test_a():\n # pytest.skip()\n reader.skip(1)", NEVER),
    ("js", "test.skip('a', () => {})", ALWAYS),
    ("js", "xit('a', () => {})", ALWAYS),
    ("js", "it('a')", ALWAYS),
    ("js", "test('a', { todo: true }, () => {})", ALWAYS),
    ("js", "test('a', { skip: false, timeout: 5 }, () => {})", NEVER),
    ("js", "test('a', { skip: isWindows }, () => {})", SOMETIMES),
    ("js", "test.skipIf(isWindows)('a', () => {})", SOMETIMES),
    ("js", "describe.skip('s', () => { it('a', () => {}) })", ALWAYS),
    ("js", "it('a', () => {}); it.only('b', () => {})", ALWAYS),
    ("js", "describe.only('s', () => { it('a', () => {}) })", NEVER),
    ("js", "it('a', function () { this.skip() })", ALWAYS),
    ("js", "if (false) { it('a', () => {}) }", ALWAYS),
    ("js", "if (linux) { it('a', () => {}) }", SOMETIMES),
    ("js", "it('a', () => { query.skip(5) })", NEVER),
    ("go", "package a\nfunc TestA(t *testing.T) { t.SkipNow() }", ALWAYS),
    ("go", "package a\nfunc TestA(t *testing.T) { if testing.Short() { t.Skip() } }", SOMETIMES),
    ("go", "//go:build ignore\n\npackage a\nfunc TestA(t *testing.T) {}", ALWAYS),
    ("rs", '#[ignore = "a"]\n#[test] fn a() {}', ALWAYS),
    ("rs", "#[cfg(unix)] mod m { #[test] fn a() {} }", SOMETIMES),
    ("rs", "#[cfg(test)] mod m { #[test] fn a() {} }", NEVER),
    ("java", "@Disabled class A { @Test void a() {} }", ALWAYS),
    ("java", "class A { @Test void a() { assumeTrue(isLinux()); } }", SOMETIMES),
]


@pytest.mark.parametrize(("language", "text", "conditional"), SKIPS)
def test_a_test_has_its_own_and_its_inherited_skips(language, text, conditional):
    assert [skip.conditional for skip in facts(language, text).tests[0].skips] == conditional


@pytest.mark.parametrize(
    ("language", "text", "literals"),
    [
        ("py", "N = 17\nM = 18\ndef test_a():\n 'Doc.'\n print('p')\n assert f(N) == -4, 'message'", {17, -4}),
        ("py", "@pytest.mark.parametrize('a', [(7, 'x')], ids=['i'])\ndef test_a(a): ...", {7, "x"}),
        ("py", "@pytest.fixture\ndef word():\n return 'x'\ndef test_a(word): ...", {"x"}),
        ("js", "it.each([[7, 'x']])('title', (a) => assert.equal(f(a), 8, 'message'))", {7, "x", 8}),
        ("js", "for (const a of [7]) it('title', () => {})", {7}),
        ("go", 'package a\nfunc TestA(t *testing.T) { if F("x") != 8 { t.Fatal("message") } }', {"x", 8}),
        ("rs", '#[rstest] #[case(7)] fn a(#[case] n: u8) { assert_eq!(f(n), vec![-8], "message"); }', {7, -8}),
        ("java", 'class A { @Test void a() { assertEquals("message", 8L, f(7)); } }', {7, 8}),
        ("java", 'class A { @ParameterizedTest @CsvSource({"7, x"}) void a() {} }', {7, "x", "7, x"}),
    ],
)
def test_a_test_has_its_inputs_and_expected_values_but_no_messages(language, text, literals):
    assert facts(language, text).tests[0].literals == literals


@pytest.mark.parametrize(
    ("language", "spelling", "value"),
    [
        ("py", "1_000", 1000), ("py", "0x10", 16), ("py", "5.0", 5), ("py", r"'\x41\n' 'b'", "A\nb"),
        ("py", r"r'\n'", "\\n"), ("js", "10n", 10), ("js", "`a`", "a"), ("js", r"'\ud83d\ude00'", "😀"),
        ("go", "017", 15), ("go", r"`\n`", "\\n"), ("go", "'a'", "a"), ("rs", "5u8", 5), ("rs", "0x1f32", 0x1F32),
        ("rs", 'r#"a"b"#', 'a"b'), ("rs", r'"\u{41}"', "A"), ("java", "5L", 5), ("java", "2.5f", 2.5),
        ("java", '"""\n  a\n  """', "a\n"),
    ],
)  # fmt: skip
def test_a_value_is_the_same_however_it_is_spelled(language, spelling, value):
    assert only_test(language, f"f({spelling});").literals == {value}


@pytest.mark.parametrize(
    ("language", "template"),
    [
        ("py", "@mark\ndef test_%s():\n    f(%s)"),
        ("js", "it('%s', () => f(%s))"),
        ("go", "package a\nfunc TestA%s(t *testing.T) { f(%s) }"),
        ("rs", "#[test] fn %s() { f(%s); }"),
        ("java", "class A { @Test void %s() { f(%s); } }"),
    ],
)
def test_the_form_of_a_test_survives_a_rename_but_no_other_change(language, template):
    def form(name, value):
        return facts(language, template % (name, value)).tests[0].form

    assert form("a", 1) == form("b", 1) != form("a", 2)


def test_the_span_of_a_test_includes_its_markers():
    (test,) = facts("py", "\n@mark\ndef test_a():\n    f()\n\n\nx = 1\n").tests
    assert (test.first_line, test.last_line) == (2, 4)
