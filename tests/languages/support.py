from geness.languages.registry import parse

# How each language wraps the statements of a test, and those of an ordinary function of `x`.
TEST = {
    "py": "def test_a(self):\n    %s\n",
    "js": "test('a', async (t) => {\n%s\n});\n",
    "ts": "test('a', async (t: Context) => {\n%s\n});\n",
    "go": "package a\nfunc TestA(t *testing.T) {\n%s\n}\n",
    "rs": "#[test]\nfn a() {\n%s\n}\n",
    "java": "class A {\n@Test void a() {\n%s\n}\n}\n",
}
FUNCTION = {
    "py": "def f(x):\n    %s\n",
    "js": "function f(x) {\n%s\n}\n",
    "ts": "function f(x: number, s: string | null): number {\n%s\n}\n",
    "go": "package a; func f(x int, s string) int {\n%s\n}\n",
    "rs": "fn f(x: i32, s: &str) -> i32 {\n%s\n}\n",
    "java": "class A { int f(int x, String s) {\n%s\n} }\n",
}


def wrap(templates, language, body):
    if language == "py":
        body = body.replace("\n", "\n    ")
    return templates[language] % body


def facts(language, text):
    parsed = parse(f"file.{language}", text.encode())
    assert parsed is not None
    return parsed


def only_test(language, body):
    (test,) = facts(language, wrap(TEST, language, body)).tests
    return test
