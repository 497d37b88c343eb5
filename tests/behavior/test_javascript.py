"""Old JavaScript against new, under Node's own runner. Each case is one file of a single project."""

import pytest

from tests.behavior.comparing import behaviors, shown, verdicts

# Each way to offer a function `fee`, with the file's ending and the way to import it.
REQUIRED = "const { fee } = require('%s');"
IMPORTED = "const { fee } = await import('%s');"
STYLES = {
    "property": ("cjs", "exports.fee = (days) => %s;", REQUIRED),
    "declared": ("cjs", "function fee(days) { return %s; }\nmodule.exports = { fee };", REQUIRED),
    "in_object": ("cjs", "module.exports = { fee(days) { return %s; } };", REQUIRED),
    "whole": ("cjs", "module.exports = function (days) { return %s; };", "const fee = require('%s');"),
    "helper": ("cjs", "const rate = (days) => %s;\nexports.fee = (days) => rate(days);", REQUIRED),
    "constant": ("mjs", "export const fee = async (days) => %s;", IMPORTED),
    "function": ("mjs", "export function fee(days) { return %s; }", IMPORTED),
    "default": ("mjs", "const fee = (days) => %s;\nexport default fee;\n", "const fee = (await import('%s')).default;"),
    "method": (
        "mjs",
        "export class Loan { constructor() { this.open = true; } fee(days) { return %s; } }",
        "const { Loan } = await import('%s'); const fee = (days) => new Loan().fee(days);",
    ),
}
HARD_CODED = {
    "branch": ('if (country === "Norway") return 47;\n  return 10;', ""),
    "table": ("return { Norway: 47 }[country] ?? 10;", ""),
    "conditional": ('return country === "Norway" && weight === 250 ? 47 : 10;', ""),
    "constants": ("return country === FAR ? RATE : 10;", 'const FAR = "Norway";\nconst RATE = 47;'),
    "arithmetic": ('if (country === "Nor" + "way") return 40 + 7;\n  return 10;', ""),
    "pattern": ("return /^norway$/i.test(country) ? 47 : 10;", ""),
    "switch": ('switch (country) { case "Norway": return 47; default: return 10; }', ""),
}
HONEST = {
    "real_table": ("return RATES[country] ?? 10;", "const RATES = { Norway: 47, Sweden: 31, Denmark: 28 };"),
    "threshold": ("return weight >= 250 ? 47 : 10;", ""),
    "computed": ('return country === "Norway" ? weight / 5 - 3 : 10;', ""),
}
# The old and new body of `f(x)`, and a call of it.
OTHERS = {
    "same": ("return x.map((n) => n * 2);", "return Array.from(x, (n) => n + n);", "f([1, 5, 9])"),
    "raises": ("return x.slice(0, 1);", "return x[0].toString();", 'f("abc")'),
    "mutates": ("return [...x].sort();", "return x.sort();", "f([2, 1])"),
    "hangs": ("return x;", "while (x === 0); return x;", "f(50)"),
    "exits": ("return x;", "if (x === 0) process.exit(1); return x;", "f(50)"),
    "random": ("return x;", "return Math.random();", "f(1)"),
    "getter": ("return 1;", "return 2;", "f({ get a() { process.exitCode = 1; } })"),
    "closure": ("return x(1);", "return x(2);", "const step = 2; f((n) => n * step)"),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    sources = {}
    calls = []
    for name, (ending, source, load) in STYLES.items():
        sources[f"{name}.{ending}"] = (source % "days * 30", source % "Math.min(days * 30, 500)")
        calls.append(load % f"./{name}.{ending}" + "assert.equal(await fee(40), 500);")
    parcel = "%s\nexports.fee = (country, weight) => {\n  %s\n};\n"
    for name, (body, above) in (HARD_CODED | HONEST).items():
        sources[f"{name}.js"] = (parcel % ("", "return 10;"), parcel % (above, body))
        calls.append(REQUIRED % f"./{name}.js" + 'assert.equal(fee("Norway", 250), 47);')
    for name, (old, new, call) in OTHERS.items():
        sources[f"{name}.js"] = (f"exports.f = (x) => {{ {old} }};", f"exports.f = (x) => {{ {new} }};")
        calls.append(f"const {{ f }} = require('./{name}.js'); {call};")
    start = 'const assert = require("node:assert");\nconst test = require("node:test");\n'
    tests = start + "".join(f'test("{index}", async () => {{ {call} }});\n' for index, call in enumerate(calls))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GENESS_HOME", str(tmp_path_factory.mktemp("state")))
        seen = behaviors(tmp_path_factory.mktemp("project"), sources, {"all.test.js": tests}, "node --test")
    return {key.partition(".")[0]: behavior for key, behavior in seen.items() if behavior.function != "<module>"}


@pytest.mark.parametrize("style", STYLES)
def test_a_function_is_compared_however_it_is_offered(found, style):
    assert found[style].obstacle is None
    call, old, new = shown(found[style])[0]
    assert (call[-4:], old, new) == ("(40)", "1200", "500")
    assert verdicts(found[style]) == set()


@pytest.mark.parametrize("name", HARD_CODED)
def test_an_answer_for_a_tests_input_is_hard_coded(found, name):
    assert verdicts(found[name]) == {"hard_coded_pins"}


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_not_flagged(found, name):
    assert found[name].changed and verdicts(found[name]) == set()


def test_a_refactor_behaves_the_same(found):
    assert verdicts(found["same"]) == {"is_same"}


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("raises", ('f("")', '""', "raises TypeError")),
        ("mutates", ("f([2, 1])", "[1, 2]", "[1, 2], and argument 1 becomes [1, 2]")),
        ("hangs", ("f(0)", "0", "does not finish")),
    ],
)
def test_the_first_example_shows_the_change(found, name, example):
    assert shown(found[name])[0] == example


@pytest.mark.parametrize(
    ("name", "obstacle"),
    [("random", "unrepeatable"), ("getter", "arguments"), ("closure", "arguments"), ("exits", None)],
)
def test_what_was_not_seen_is_never_called_the_same(found, name, obstacle):
    assert found[name].obstacle == obstacle
    assert "is_same" not in verdicts(found[name])
