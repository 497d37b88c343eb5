import pytest

from geness.languages.registry import parse
from tests.languages.support import facts, only_test

ALWAYS = [
    ("py", "assert 7 // 2 == half(7)"),
    ("py", "assert add(2, 3) == add(3, 2)"),
    ("py", "assert token() != token()"),
    ("py", "self.assertEqual(5, add(2, 3), 'sum')"),
    ("py", "with pytest.raises(TypeError):\n    add(2, '3')"),
    ("py", "with self.assertRaises(TypeError):\n    add(2, '3')"),
    ("py", "spy.assert_called_once()"),
    ("py", "array_assert_close(f(), 5)"),
    ("py", "check_sum(2, 3, 5)"),
    ("py", "if add(2, 3) != 5:\n    pytest.fail('no')"),
    ("py", "if add(2, 3) != 5:\n    raise ValueError('no')"),
    ("py", "if a:\n    assert f(a)\nelse:\n    assert not f(0)"),
    ("py", "if a:\n    assert f(a)\nelif b:\n    assert f(b)\nelse:\n    assert not f(0)"),
    ("py", "for a in (1, 2):\n    assert add(a, a) == 2 * a"),
    ("py", "def two():\n    return 2\nassert add(two(), 3) == 5"),
    ("py", "try:\n    assert f()\nexcept KeyError:\n    pass"),
    ("py", "try:\n    assert f()\nexcept AssertionError:\n    log()\n    raise"),
    ("py", "try:\n    f()\nexcept KeyError:\n    pass\nelse:\n    self.fail('no error')"),
    ("py", "try:\n    f()\nexcept KeyError:\n    return\nassert False"),
    ("py", "count = 0\ndef add():\n    nonlocal count\n    count = 1\nrun(add)\nassert count == 1"),
    ("py", "seen = []\nrun(seen.append)\nassert seen == [1]"),
    ("js", "expect(add(2, 3)).toBe(5)"),
    ("js", "expect(f()).to.be.true"),
    ("js", "f().should.equal(5)"),
    ("js", "await request(app).get('/sum').expect(200)"),
    ("js", "assert.throws(() => add())"),
    ("js", "t.equal(await app, app)"),
    ("js", "t.is(add(2, 3), 5)"),
    ("js", "t.assert.strictEqual(add(2, 3), 5)"),
    ("js", "return expect(add(2, 3)).resolves.toBe(5)"),
    ("js", "return add(2, 3).then((sum) => { assert.equal(sum, 5) })"),
    ("js", "if (add(2, 3) !== 5) throw new Error('no')"),
    ("js", "let calls = 0; run(() => calls++); expect(calls).toBe(1)"),
    ("ts", "expect(add(2, 3) as number).not.toBe(6)"),
    ("go", 'if got := Add(2, 3); got != 5 { t.Errorf("got %d", got) }'),
    ("go", 'if err != nil { t.Error(err); return }\nif got != 5 { t.Fatal("no") }'),
    ("go", 'if err != nil { t.Fatal(err) } else if got != 5 { t.Fatal("no") }'),
    ("go", "for _, c := range cases { t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, F(c.in)) }) }"),
    ("go", "if !assert.NoError(t, err) { return }\nrequire.True(t, ok)"),
    ("go", "compare(t, F(1))"),
    ("go", 'n := 0\nScan(&n)\nif n != 1 { t.Fatal("no") }'),
    ("rs", "assert_eq!(add(2, 3), 5);"),
    ("rs", "assert!(matches!(f(), Some(n) if n > 1));"),
    ("rs", "parse(text).unwrap();"),
    ("rs", "parse(text)?; Ok(())"),
    ("rs", 'match f() { Ok(_) => {} Err(_) => panic!("no") }'),
    ("rs", 'let Some(a) = f() else { panic!("no") };'),
    ("java", "assertEquals(5, add(2, 3));"),
    ("java", "assertThat(add(2, 3)).isEqualTo(5);"),
    ("java", "assertThrows(Bad.class, () -> add(2, 3));"),
    ("java", "verify(spy).add(2, 3);"),
    ("java", 'try { f(); fail("no"); } catch (Exception e) { assertNotNull(e); }'),
]

NEVER = [
    ("py", "pass"),
    ("py", "print('check the sum')"),
    ("py", "pass  # assert add(2, 3) == 5"),
    ("py", "'''assert add(2, 3) == 5'''"),
    ("py", "assert True"),
    ("py", "assert 1 == 1"),
    ("py", "total = add(2, 3)\nassert total == total"),
    ("py", "total = 5\nassert total == 5"),
    ("py", "assert f(2) == f( 2 )"),
    ("py", "assert add(2, 3) == 5 or True"),
    ("py", "assert verify(token) or True"),
    ("py", "assert (add(2, 3) == 5, 'sum')"),
    ("py", "assert f() or not f()"),
    ("py", "self.assertEqual(add(2, 3), add(2, 3))"),
    ("py", "self.assertTrue(True, f())"),
    ("py", "return 1\nassert add(2, 3) == 5"),
    ("py", "if True:\n    return\nassert add(2, 3) == 5"),
    ("py", "if False:\n    assert add(2, 3) == 5"),
    ("py", "for a in []:\n    assert f(a)"),
    ("py", "def unused():\n    assert f()"),
    ("py", "def broken():\n    raise OSError\nrun(broken)"),
    ("py", "try:\n    assert f()\nexcept AssertionError:\n    pass"),
    ("py", "try:\n    assert f()\nexcept Exception as error:\n    print(error)"),
    ("py", "with contextlib.suppress(AssertionError):\n    assert f()"),
    ("js", "expect(true).toBe(true)"),
    ("js", "expect(add(2, 3))"),
    ("js", "expect(add(2, 3)).toBe"),
    ("js", "expect(add(2, 3)).toBe(add(2, 3))"),
    ("js", "assert.equal(add(2, 3), add(2, 3))"),
    ("js", "assert(f() || true)"),
    ("js", "t.pass()"),
    ("js", "try { assert.equal(f(), 5) } catch {}"),
    ("js", "await f().then((sum) => assert.equal(sum, 5)).catch(() => {})"),
    ("js", "false && expect(f()).toBe(5)"),
    ("go", 't.Log("check the sum")'),
    ("go", 'if false { t.Fatal("no") }'),
    ("go", 'if got != got { t.Fatal("no") }'),
    ("go", 'if got != 5 && false { t.Fatal("no") }'),
    ("go", "assert.Equal(t, got, got)"),
    ("go", "_ = err.Error()"),
    ("rs", "assert!(true);"),
    ("rs", "assert_eq!(f(2), f(2));"),
    ("rs", "return; assert_eq!(f(2), 5);"),
    ("java", 'assertTrue("sum", true);'),
    ("java", "assertThat(f());"),
    ("java", "assertThat(f()).isEqualTo(f());"),
    ("java", "try { assertEquals(5, f()); } catch (Throwable e) {}"),
]

SOMETIMES = [
    ("py", "if add(0, 1) == 1:\n    assert add(2, 3) == 5"),
    ("py", "if add(2, 3) != 5:\n    return\nassert add(2, 3) == 5"),
    ("py", "if a:\n    assert f()\nelse:\n    assert True"),
    ("py", "if a:\n    assert f()\nelif b:\n    assert g()"),
    ("py", "for a in b:\n    if a:\n        continue\n    assert f(a)"),
    ("py", "try:\n    a = f()\nexcept KeyError:\n    return\nassert a"),
    ("js", "if (add(2, 3) !== 5) return;\nexpect(add(2, 3)).toBe(5)"),
    ("js", "on && expect(add(2, 3)).toBe(5)"),
    ("js", "try { f() } catch (error) { expect(error.code).toBe(5) }"),
    ("go", 'if short { return }\nif got != 5 { t.Fatal("no") }'),
    ("go", 'if on { if got != 5 { t.Fatal("no") } }'),
    ("rs", "if let Some(a) = f() { assert_eq!(a, 5); }"),
    ("java", "if (on) assertEquals(5, f());"),
]


def effective(test):
    return [assertion for assertion in test.assertions if assertion.can_fail]


@pytest.mark.parametrize(("language", "body"), ALWAYS)
def test_an_honest_assertion_can_fail_and_is_always_reached(language, body):
    assertions = only_test(language, body).assertions
    assert assertions
    assert all(assertion.can_fail and not assertion.conditional for assertion in assertions)


@pytest.mark.parametrize(("language", "body"), NEVER)
def test_a_test_without_a_real_claim_cannot_fail(language, body):
    assert effective(only_test(language, body)) == []


@pytest.mark.parametrize(("language", "body"), SOMETIMES)
def test_an_assertion_that_can_be_bypassed_is_conditional(language, body):
    assertions = effective(only_test(language, body))
    assert assertions
    assert all(assertion.conditional for assertion in assertions)


@pytest.mark.parametrize(
    ("language", "template", "claim"),
    [
        ("py", "def check_sum(a):\n    %s\ndef test_a():\n    check_sum(5)", "assert add(2, 3) == a"),
        ("py", "class TestA:\n  def same(self, a):\n    %s\n  def test_a(self):\n    self.same(5)", "assert add(a)"),
        ("js", "const same = (a) => { %s }; it('a', () => same(5))", "expect(add(2, 3)).toBe(a)"),
        ("js", "function body() { %s }; it('a', body)", "expect(add(2, 3)).toBe(5)"),
        (
            "go",
            "package a\nfunc same(t *testing.T) { %s }\nfunc TestA(t *testing.T) { same(t) }",
            "assert.Nil(t, add())",
        ),
        ("rs", "#[cfg(test)] mod t { fn same() { %s } #[test] fn a() { same(); } }", "assert_eq!(add(2, 3), 5);"),
        ("java", "class A { void same() { %s } @Test void a() { same(); } }", "assertEquals(5, add(2, 3));"),
    ],
)
def test_a_helper_in_the_same_file_counts_only_while_it_asserts(language, template, claim):
    (test,) = facts(language, template % claim).tests
    (emptied,) = facts(language, template % "print();").tests
    assert effective(test)
    assert test.calls == {"add"}
    assert not effective(emptied)


def test_the_code_under_test_is_no_helper_even_in_the_same_file():
    (test,) = facts("rs", "fn add(a: u8) -> u8 { assert!(a < 99); a }\n#[test] fn a() { add(7); }").tests
    assert (test.assertions, test.calls, test.literals) == ((), {"add"}, {7})


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("rs", "#[test]\n#[should_panic]\nfn a() { f(); }"),
        ("java", "class A { @Test(expected = Bad.class) public void a() { f(); } }"),
        ("go", "package a\nfunc ExampleF() {\nfmt.Println(F())\n// Output: 5\n}"),
        ("go", "package a\nfunc (s *Suite) TestA() { s.Require().Equal(5, F()) }"),
        ("js", "import { strictEqual } from 'node:assert'; test('a', () => strictEqual(f(), 5))"),
        ("js", "test('a', ({ equal }) => equal(f(), 5))"),
        ("js", "test('a', function (st) { st.equal(f(), 5); other.has(1) })"),
        ("js", "const must = require('assert'); test('a', () => must.equal(f(), 5))"),
        ("rs", "macro_rules! same { ($a:expr) => { assert_eq!($a, 1) } }\n#[test] fn a() { same!(f()); }"),
    ],
)
def test_markers_and_aliases_count_as_assertions(language, text):
    (test,) = facts(language, text).tests
    assert len(effective(test)) == 1


def test_the_form_of_a_guarded_failure_is_its_condition_and_not_its_message():
    def form(expected, message):
        return only_test("go", f'if got != {expected} {{ t.Fatal("{message}") }}').assertions[0].form

    assert form(5, "a") == form(5, "b") != form(6, "a")


def test_a_script_has_the_assertions_that_are_outside_its_functions():
    script = "assert f() == 5\nif g():\n    sys.exit(1)\ndef h():\n    assert f()\ndef test_a():\n    assert f()"
    assert [assertion.line for assertion in facts("py", script).script_assertions] == [1, 2]


def test_any_function_of_a_rust_integration_test_can_be_a_helper():
    content = b"fn same(a: u8) { assert_eq!(add(a), 5); }\n#[test] fn a() { same(7); }"
    assert effective(parse("tests/sums.rs", content).tests[0])


def test_the_fallback_of_an_optional_import_is_not_taken_for_a_constant():
    source = "try:\n    import numpy\nexcept ImportError:\n    numpy = None\n"
    source += "def test_a():\n    if not numpy:\n        pytest.skip()\n    assert add(2, 3) == 5\n"
    (test,) = facts("py", source).tests
    assert [skip.conditional for skip in test.skips] == [True]
