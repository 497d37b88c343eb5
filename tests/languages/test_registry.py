import random

import pytest

from geness.languages import registry
from geness.languages.registry import keeps_tests_in_source, parse, splice_tests
from tests.languages.support import TEST, facts, wrap
from tests.languages.test_assertions import ALWAYS, NEVER


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.rb", b"puts 1"),
        ("a.py", b"def f(:"),
        ("a.js", b"\0\xff\xfe"),
        ("a.py", b"x = " + b"[" * 5000 + b"]" * 5000),
        ("a.js", b"x = 1" + b" + a" * 5000),
        ("a.py", b"#" * (registry.MAX_FILE_BYTES + 1)),
    ],
    ids=["unknown", "syntax", "binary", "nested", "chained", "large"],
)
def test_a_file_that_cannot_be_read_has_no_facts_and_no_mutations(path, content):
    assert parse(path, content) is None
    assert registry.mutations(path, content, [1]) == ()


@pytest.mark.parametrize("language", TEST)
def test_a_byte_order_mark_and_line_endings_change_nothing(language):
    text = wrap(TEST, language, 'check_it("a");')
    assert facts(language, "\ufeff" + text.replace("\n", "\r\n")) == facts(language, text)


@pytest.mark.parametrize("language", TEST)
def test_bytes_that_are_not_utf8_are_read_and_told_apart(language):
    one, other = (parse(f"a.{language}", wrap(TEST, language, f'f("{c}");').encode("latin-1")) for c in "éè")
    assert one.form != other.form


@pytest.mark.parametrize("language", TEST)
def test_an_empty_file_is_the_same_as_one_with_only_a_comment(language):
    assert facts(language, "").form == facts(language, "# a\n" if language == "py" else "// a\n").form


def test_damaged_files_are_read_or_refused():
    chance = random.Random(1)
    outcomes = set()
    for language, body in (ALWAYS + NEVER) * 5:
        content = wrap(TEST, language, body).encode()
        start = chance.randrange(len(content))
        outcomes.add(parse(f"a.{language}", content[:start] + content[start + chance.randrange(1, 9) :]) is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("language", "text", "imports"),
    [
        ("py", "from shop.cart import total as t\nimport os", {"shop", "cart", "total", "os"}),
        ("js", "import a from '../shop/cart.js'; require('node:fs')", {"shop", "cart", "fs"}),
        ("go", 'package a\nimport "shop/cart"', {"shop", "cart"}),
        ("rs", "use shop::{cart, tax};", {"shop", "cart", "tax"}),
        ("java", "import shop.Cart;", {"shop", "Cart"}),
    ],
)
def test_imports_are_listed_by_the_names_in_their_paths(language, text, imports):
    assert facts(language, text).imports == imports


def rust(code, tests):
    return (
        f"fn f() -> u8 {{ {code} }}\n/// Tests.\n#[cfg(test)]\nmod tests {{ const N: u8 = {tests}; }}\n"
        f"mod inner {{ fn g() -> u8 {{ {code} }}\n#[test] fn bare() {{ h({tests}); }} }}\n"
        f"#[cfg(all(test, unix))]\nmod file_{tests};\n// The end."
    )


def test_rust_keeps_the_forms_and_literals_of_code_and_tests_apart():
    old, new_code, new_tests = (facts("rs", rust(*values)) for values in ((1, 7), (2, 7), (1, 8)))
    assert (keeps_tests_in_source("a.rs"), keeps_tests_in_source("a.py")) == (True, False)
    assert old.tests_form == new_code.tests_form != new_tests.tests_form
    assert old.code_form == new_tests.code_form != new_code.code_form
    assert old.literals == {1}


@pytest.mark.parametrize(
    ("code_from", "tests_from"),
    [
        (rust(1, 7), rust(2, 8)),
        (rust(1, 7), ""),
        ("fn f() {} mod inner {}", rust(2, 8)),
        ("impl A { fn a() {} }\nimpl A { fn b() {} }", "impl A { #[cfg(test)] fn c() {} }"),
    ],
)
def test_a_splice_has_the_code_of_one_version_and_the_tests_of_the_other(code_from, tests_from):
    spliced = parse("a.rs", splice_tests("a.rs", code_from.encode(), tests_from.encode()))
    assert spliced.code_form == facts("rs", code_from).code_form
    assert spliced.tests_form == facts("rs", tests_from).tests_form


def test_tests_are_spliced_with_the_modules_that_the_code_lacks():
    spliced = parse("a.rs", splice_tests("a.rs", b"", rust(2, 8).encode()))
    assert [test.qualified_name for test in spliced.tests] == [("inner", "bare")]
    assert spliced.literals == set()


@pytest.mark.parametrize(("path", "tests_from"), [("a.rs", b"fn ("), ("a.py", b"")])
def test_a_splice_is_refused_where_it_cannot_be_made(path, tests_from):
    assert splice_tests(path, b"", tests_from) is None
