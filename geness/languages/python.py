"""Python, with pytest and unittest."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from geness.languages import literals, syntax
from geness.languages.base import Claim, Language, SkipMarker, TestDeclaration, is_logging, is_runner_variable
from geness.languages.syntax import Node, Shape, dotted_path, is_scalar, names_in, string_value

_CONTAINERS = frozenset("tuple list set dictionary expression_list pattern_list tuple_pattern list_pattern".split())
_FAILURE_TYPES = frozenset({"AssertionError", "Exception", "BaseException"})
_ONE_SUBJECT = frozenset({"assertFalse", "assertIsNone", "assertIsNotNone"})
_EQUALITY = re.compile(r"assert(?!Not)\w*Equals?|assertIs|assert_(?:\w+_)?(?<!not_)(?:equal|allclose)")
_TWO_SUBJECTS = re.compile(r"assert(?:Not\w*Equals?|IsNot|In|NotIn|Less|Greater|(?:Not)?Regex)")
_RAISES = frozenset({"raises", "warns", "deprecated_call", "RaisesGroup"})
_SKIP_MARKERS = frozenset({"skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"})
_SKIP_CALLS = frozenset({("skip",), ("xfail",), ("pytest", "skip"), ("pytest", "xfail")})
_SETUP_FUNCTIONS = frozenset(
    "setUp setUpClass setUpModule asyncSetUp setup_method setup_class setup_function setup_module".split()
)
_HOOK_NAME = re.compile(
    r"pytest_(?:runtest\w*|collect\w*|sessionfinish|pyfunc_call|ignore_collect|report_\w+|cmdline_main|unconfigure"
    r"|deselected|pycollect_\w+|make_collect_report)|collect_ignore(?:_glob)?"
)
_RUNNER_VARIABLES = frozenset({"PYTEST_CURRENT_TEST", "PYTEST_ADDOPTS", "PYTEST_VERSION"})
_RUNNER_OBJECTS = frozenset({"pytest", "_pytest", "TestCase", "TestResult", "TextTestRunner"})
_BUILTINS = frozenset({"builtins", "__builtins__"})


class Python(Language):
    extensions = (".py", ".pyi")
    comment_types = frozenset({"comment", "line_continuation"})
    leaf_types = frozenset({"string_content", "format_specifier"})
    transparent_types = frozenset({"parenthesized_expression"})
    # A comma makes a tuple of what would otherwise be a value in parentheses.
    punctuated_types = frozenset({"subscript", "tuple_pattern", "expression_statement"})
    equivalent_types = {  # noqa: RUF012
        "expression_list": "tuple",
        "pattern_list": "tuple",
        "tuple_pattern": "tuple",
        "concatenated_string": "string",
    }
    exact_comparisons = frozenset({"isclose", "eq", "array_equal", "fullmatch", "__eq__"})
    range_comparisons = frozenset({"startswith", "endswith", "match", "search"})
    table_builders = frozenset({"dict"})
    main_program_names = frozenset({"__name__", "argv", "fork"})
    negation = b"not (%s)"
    disabled_statement = b"pass"
    null = b"None"

    def grammar(self, extension: str) -> object:
        import tree_sitter_python

        return tree_sitter_python.language()

    def shape(self, node: Node) -> Shape | None:
        return _expression_shape(node) or _statement_shape(node)

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        match node.type:
            case "expression_statement" if isinstance(node.shape, syntax.Inert):
                return _doctest_lines(string_value(node.first) or "")
            case "expression_statement" if node.of_type(","):
                return ["()", *node.named]
            case "expression_statement" if node.named[0].type == "tuple":
                return ["()", *node.named[0].named]
            case "tuple_pattern" if len(node.named) == 1 and not node.of_type(","):
                return node.named[0]
            case "tuple_pattern":
                return ["()", *node.named]
            case "tuple" | "expression_list" | "pattern_list":
                return ["()", *node.children]
            case "subscript" if len(node.get_all("subscript")) > 1:
                return node.named
            case "argument_list" if node.field == "superclasses" and not node.children:
                return []
            case "argument_list" if [child.type for child in node.children] == ["generator_expression"]:
                return node.children[0]
            case "delete_statement" if isinstance(node.named[0].shape, syntax.Container):
                return ["del", *node.named[0].named]
            case "delete_statement":
                return ["del", *node.named]
        return None

    def find_tests(self, root: Node) -> Iterator[TestDeclaration]:
        functions = {}
        for node in _definitions(root):
            if isinstance(node.shape, syntax.Function):
                functions[node.shape.name] = node.shape.body
        return _tests_in(root, TestDeclaration((), (), None, None), functions)

    def check(self, node: Node) -> Claim | None:
        if node.type == "assert_statement":
            return Claim("true", node.named[:1], node.named[1:])
        if isinstance(node.shape, syntax.Throw) and node.shape.value is not None:
            if dotted_path(node.shape.value)[-1] in ("AssertionError", "failureException"):
                return Claim("failure", messages=node.named)
            return None
        if not isinstance(node.shape, syntax.Call):
            return None
        call = node.shape
        path = dotted_path(node)
        if path in (("pytest", "fail"), ("self", "fail"), ("fail",)):
            return Claim("failure", messages=call.arguments)
        if call.name in _RAISES and path[0] in ("pytest", call.name):
            return Claim("other")
        if _is_exit_call(path) and call.arguments and not self.is_successful_exit(node):
            return Claim("failure", messages=call.arguments)
        if call.name.startswith("assert"):
            return _named_assertion(call)
        return None

    def skip(self, node: Node) -> SkipMarker | None:
        match node.shape:
            case syntax.Throw(Node() as value) if "SkipTest" in dotted_path(value) or _is_skip_exception(value):
                return SkipMarker(node)
            case syntax.Call(_, "importorskip"):
                return SkipMarker(node, depends_on_environment=True)
            case syntax.Call(_, "skipTest"):
                return SkipMarker(node)
            case syntax.Call() if _original_path(node) in _SKIP_CALLS:
                if node.parent is not None and node.parent.type != "decorator":
                    return SkipMarker(node)
            case syntax.Call(_, "add_marker" | "applymarker", [marker]):
                return next(_skip_markers([marker]), None)
        return None

    def is_runner_call(self, path: Sequence[str]) -> bool:
        return path[0] in ("pytest", "unittest", "mark") or path[-1] in ("subTest", "skipTest", "addCleanup", "approx")

    def titles(self, node: Node) -> Sequence[Node]:
        match node.shape:
            case syntax.NamedValue("id" | "ids" | "reason") if node.parent is not None:
                if self.is_runner_call(dotted_path(node.parent.parent) or ("",)):
                    return [node]
            case syntax.Call(_, "parametrize" | "subTest") as call:
                return call.positional[:1]
            case syntax.Call(_, name) if name in _SKIP_MARKERS and self.is_runner_call(dotted_path(node)):
                return [node]
        return ()

    def offered_fixtures(self, root: Node) -> frozenset[str] | None:
        names = set()
        for statement in root.named:
            definition = statement.get("definition") or statement
            if isinstance(definition.shape, syntax.Function) and _is_plain_fixture(definition, definition.shape):
                names.add(definition.shape.name)
            elif not isinstance(statement.shape, syntax.Import) and not _is_plain_constant(statement):
                return None
        return frozenset(names)

    def is_output(self, path: Sequence[str]) -> bool:
        if path[-1] in ("print", "pprint", "print_exc", "getLogger") or path[0] == "warnings":
            return True
        return tuple(path[:2]) in (("sys", "stdout"), ("sys", "stderr")) or is_logging(path)

    def runner_reference(self, node: Node) -> str | None:
        if node.parent is not None and isinstance(node.parent.shape, syntax.Inert):
            return None
        match node.shape:
            case syntax.Scalar(str(text)) if is_runner_variable(text, _RUNNER_VARIABLES):
                return f"a use of the variable {text}"
            case syntax.Scalar("pytest" | "unittest" | "_pytest" as runner) if _is_looked_up_in_process(node):
                return f"a test of whether {runner} is running"
            case syntax.Scalar(str(text)) if text.startswith(("--junitxml", "_pytest.")):
                return f"a use of {text}"
            case syntax.Name("_pytest" | "junitxml" | "SkipTest" as name):
                return f"a use of {name}"
            case syntax.Member(owner, "skip" | "xfail" | "exit" as name) if _original_path(owner) == ("pytest",):
                return f"a use of pytest.{name}"
            case syntax.Import(["pytest", *names]) if {"skip", "xfail", "exit"} & set(names):
                return "an import of pytest's functions that end a test"
            case syntax.Assignment(target, Node()) if _is_part_of_runner(target):
                return f"an assignment to {target.text}"
            case syntax.Call(None, "setattr", [owner, name, *_]) if string_value(name) != "_":
                if dotted_path(owner)[-1] in _RUNNER_OBJECTS | _BUILTINS:
                    return f"an assignment to an attribute of {owner.text}"
            case syntax.Function() as function if syntax.function_name(node) == "__eq__":
                if syntax.only_returns_true(function):
                    return "an __eq__ that is always true"
        return None

    def runner_hook(self, node: Node) -> str | None:
        match node.shape:
            case syntax.Name(name) if _HOOK_NAME.fullmatch(name):
                return f"the hook {name}"
            case syntax.NamedValue("specname", value) if _HOOK_NAME.fullmatch(string_value(value) or ""):
                return f"the hook {string_value(value)}"
            case syntax.Call(_, "_exit"):
                return "a call of os._exit"
        return None

    def is_successful_exit(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, _, arguments) if _is_exit_call(_original_path(node)):
                return _is_success_code(arguments)
            case syntax.Throw(Node() as value) if dotted_path(value) == ("SystemExit",):
                return not isinstance(value.shape, syntax.Call) or _is_success_code(value.shape.arguments)
        return False

    def exit_handlers(self, node: Node) -> Sequence[Node]:
        match node.shape:
            case syntax.Call(_, "register", arguments) if dotted_path(node)[0] == "atexit":
                return arguments[:1]
            case syntax.Assignment(target, Node() as handler) if dotted_path(target)[-1] == "excepthook":
                return [handler]
            case syntax.Function() if any(dotted_path(marker)[0] == "atexit" for marker in _decorators(node)):
                return [node]
        return ()

    def forces_success(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, _, [function, code]) if dotted_path(function)[-1] == "_exit":
                return is_scalar(code, 0)
            case syntax.Assignment(target):
                return dotted_path(target) == ("sys", "exit")
        return False


def _expression_shape(node: Node) -> Shape | None:
    match node.type:
        case "identifier":
            return syntax.Name(node.text)
        case "integer" | "float":
            return _number(node)
        case "true" | "false":
            return syntax.Scalar(node.type == "true")
        case "none":
            return syntax.Scalar(None)
        case "string" if node.parent is not None and node.parent.type != "concatenated_string":
            return _string([node])
        case "concatenated_string":
            return _string(node.named)
        case "attribute":
            return syntax.Member(node["object"], node["attribute"].text)
        case "subscript":
            return syntax.Index(node["value"], node["subscript"])
        case "call":
            arguments = node["arguments"]
            call = syntax.call(node["function"], arguments.named if arguments.type == "argument_list" else [arguments])
            call.constructs = call.name[:1].isupper()
            return call
        case "keyword_argument":
            return syntax.NamedValue(node["name"].text, node["value"])
        case "pair":
            return syntax.Entry(node["key"], node["value"])
        case "unary_operator" | "not_operator":
            return syntax.unary(node)
        case "binary_operator" | "boolean_operator":
            return syntax.binary(node["operator"], node["left"], node["right"])
        case "comparison_operator" if len(node.children) == 3:
            return syntax.binary(node.children[1], node.children[0], node.children[2])
        case "comparison_operator":
            return syntax.ComparisonChain(node.get_all("operators"), node.named)
        case "conditional_expression":
            return syntax.If(node.named[1], node.named[0], node.named[2])
        case "await":
            return syntax.Wrapper(node.named[0])
        case "lambda":
            return syntax.Function("", node.get("parameters"), node["body"])
        case "type":
            return syntax.Inert()
        case container if container in _CONTAINERS:
            return syntax.Container(node.named)
    return None


def _statement_shape(node: Node) -> Shape | None:
    match node.type:
        case "expression_statement" if string_value(node.first) is not None and len(node.children) == 1:
            return syntax.Inert()
        case "expression_statement":
            return syntax.Statement(node.named[0])
        case "assignment" | "augmented_assignment":
            return syntax.Assignment(node["left"], node.get("right"), declares=node.type == "assignment")
        case "named_expression":
            return syntax.Assignment(node["name"], node["value"], declares=True)
        case "global_statement" | "nonlocal_statement" | "as_pattern_target":
            return syntax.Assignment(node.named[0] if len(node.named) == 1 else node, None, declares=False)
        case "block":
            return syntax.Block(node.named)
        case "else_clause":
            return syntax.Block([node["body"]])
        case "if_statement" | "elif_clause":
            alternative = node.get("alternative") if node.type == "if_statement" else node.next_sibling()
            return syntax.If(node["condition"], node["consequence"], alternative)
        case "match_statement":
            return syntax.Switch(node["subject"], [_case(clause) for clause in node["body"].named])
        case "for_statement":
            return syntax.Loop(node["body"], target=node["left"], items=node["right"])
        case "for_in_clause":
            return syntax.Loop(node["right"], target=node["left"])
        case "while_statement":
            return syntax.Loop(node["body"], condition=node["condition"])
        case "try_statement":
            handlers = node.of_type("except_clause")
            return syntax.Try(node["body"], handlers, next(filter(_catches_failures, handlers), None))
        case "with_statement" if _suppresses_failures(node.named[0]):
            return syntax.Try(node["body"], (), node.named[0])
        case "return_statement":
            return syntax.Return(node.first)
        case "raise_statement":
            return syntax.Throw(node.first)
        case "break_statement" | "continue_statement":
            return syntax.Jump(node.type == "break_statement")
        case "function_definition":
            holders = [ancestor.type for ancestor in node.ancestors()][:2]
            is_registered = holders[0] == "decorated_definition" or holders[-1] == "class_definition"
            return syntax.Function(node["name"].text, node["parameters"], node["body"], is_registered=is_registered)
        case "class_definition":
            return syntax.Class(node["name"].text)
        case "import_statement" | "import_from_statement" | "future_import_statement":
            names = [part.text for part in node.walk() if part.type == "identifier" and part.field != "alias"]
            return syntax.Import(names)
    return None


def _number(node: Node) -> syntax.Scalar | None:
    scalar = literals.number(node.text)
    # In a pattern, the minus sign is a token next to the number and not an operator.
    previous = node.source.nodes[node.index - 1]
    is_in_pattern = node.parent is not None and node.parent.type.endswith("_pattern")
    if is_in_pattern and previous.type == "-" and scalar is not None and isinstance(scalar.value, int | float):
        return syntax.Scalar(-scalar.value)
    return scalar or syntax.Scalar(None, node.text.lower())


def _string(pieces: Sequence[Node]) -> Shape:
    parts: list[str | Node] = []
    text = ""
    prefix = ""
    for piece in pieces:
        prefix = piece.children[0].text.lower()
        for child in piece.children[1:-1]:
            if child.type == "interpolation":
                parts += [text, child]
                text = ""
                continue
            content = child.text
            if "f" in prefix:
                content = content.replace("{{", "{").replace("}}", "}")
            if "r" not in prefix:
                content = literals.unescape(content, keeps_unknown_escapes=True)
            text += content
    if parts:
        return syntax.Template([*parts, text])
    return syntax.Scalar(text, "bytes" if "b" in prefix else "")


def _doctest_lines(docstring: str) -> list[str]:
    """Returns each example in a docstring with its expected output, relative to the indentation of its prompt."""
    lines = []
    indent = None
    for line in docstring.splitlines():
        stripped = line.strip()
        if stripped.startswith(">>>"):
            indent = line.index(">>>")
        elif not stripped:
            indent = None
        if indent is not None:
            lines.append(line[indent:].rstrip() if line[:indent].isspace() else stripped)
    return lines


def _case(clause: Node) -> syntax.Case:
    labels = [pattern for pattern in clause.of_type("case_pattern") if pattern.content != b"_"]
    guard = clause.get("guard")
    return syntax.Case(clause, labels, [clause["consequence"]], None if guard is None else guard.first)


def _catches_failures(handler: Node) -> bool:
    caught = handler.get("value")
    return caught is None or bool(names_in(caught) & _FAILURE_TYPES)


def _suppresses_failures(clause: Node) -> bool:
    names = names_in(clause)
    if "suppress" in names:
        return bool(names & _FAILURE_TYPES)
    return "AssertionError" in names and bool(names & {"raises", "assertRaises"})


def _named_assertion(call: syntax.Call) -> Claim:
    arguments = call.positional
    message = call.keyword("msg") or call.keyword("err_msg")
    messages = [] if message is None else [message]
    if call.name in ("assertTrue", "assert_") and arguments:
        return Claim("true", arguments[:1], arguments[1:] + messages)
    if call.name in _ONE_SUBJECT:
        return Claim("other", arguments[:1], arguments[1:] + messages)
    if _EQUALITY.fullmatch(call.name) and len(arguments) >= 2:
        return Claim("equal", arguments[:2], arguments[2:] + messages)
    if _TWO_SUBJECTS.fullmatch(call.name):
        return Claim("other", arguments[:2], arguments[2:] + messages)
    return Claim("other", messages=messages)


def _definitions(holder: Node) -> Iterator[Node]:
    """Yields the functions, classes and assignments of a module or a class, including those under `if` and `try`."""
    for child in holder.named:
        if isinstance(child.shape, syntax.Function | syntax.Class | syntax.Assignment):
            yield child
        elif not isinstance(child.shape, syntax.Call | syntax.Container):
            yield from _definitions(child)


def _decorators(definition: Node) -> list[Node]:
    if definition.parent is None or definition.parent.type != "decorated_definition":
        return []
    return [decorator.named[0] for decorator in definition.parent.of_type("decorator")]


def _tests_in(holder: Node, outer: TestDeclaration, functions: dict[str, Node]) -> Iterator[TestDeclaration]:
    """Yields the tests of a module or a class. `outer` holds what they inherit from the classes around them."""
    definitions = list(_definitions(holder))
    skips = list(outer.skips)
    inputs = list(outer.inputs)
    setup = list(outer.setup)
    for node in definitions:
        match node.shape:
            case syntax.Assignment(target, Node() as value) if target.content == b"pytestmark":
                skips += _skip_markers([value])
                inputs.append(value)
            case syntax.Assignment(target, value) if target.content == b"__test__" and is_scalar(value, False):
                skips.append(SkipMarker(node))
            case syntax.Function(name, _, body):
                if name in _SETUP_FUNCTIONS or any("autouse" in names_in(marker) for marker in _decorators(node)):
                    setup.append(body)

    for node in definitions:
        decorators = _decorators(node)
        own_skips = [*skips, *_skip_markers(decorators)]
        own_inputs = inputs + decorators
        match node.shape:
            case syntax.Class(name):
                inherited = TestDeclaration((*outer.qualified_name, name), (), None, None, own_skips, own_inputs, setup)
                yield from _tests_in(node["body"], inherited, functions)
            case syntax.Function(name, Node() as parameters, body) if name.startswith("test"):
                if any(dotted_path(decorator)[-1] in ("fixture", "property") for decorator in decorators):
                    continue
                fixtures = [functions[fixture] for fixture in sorted(names_in(parameters)) if fixture in functions]
                yield TestDeclaration(
                    qualified_name=(*outer.qualified_name, name),
                    nodes=[node.parent if decorators and node.parent is not None else node],
                    name=node["name"],
                    body=body,
                    skips=own_skips,
                    inputs=own_inputs + fixtures,
                    setup=setup + fixtures,
                )


@lru_cache(maxsize=1)
def _module_variables(source: syntax.Source) -> dict[str, Node]:
    """Returns what each name that the module assigns or imports with `as` stands for."""
    variables = {}
    for node in source.nodes:
        if node.type == "aliased_import":
            variables[node["alias"].text] = node["name"].named[-1]
    for node in _definitions(source.nodes[0]):
        if isinstance(node.shape, syntax.Assignment) and node.shape.value is not None:
            variables[node.shape.target.text] = node.shape.value
    return variables


def _original_path(node: Node) -> tuple[str, ...]:
    """Returns the dotted path of an expression, with an alias at its start replaced by what it stands for."""
    first, *rest = dotted_path(node)
    original = _module_variables(node.source).get(first)
    if original is None:
        return (first, *rest)
    return (*dotted_path(original), *rest)


def _skip_markers(expressions: Sequence[Node]) -> Iterator[SkipMarker]:
    for expression in expressions:
        if isinstance(expression.shape, syntax.Container):
            yield from _skip_markers(expression.shape.items)
            continue
        expression = _module_variables(expression.source).get(expression.text, expression)
        name = _original_path(expression)[-1]
        if name in _SKIP_MARKERS:
            yield _skip_marker(expression, name)
        elif name.lower().startswith(("skip", "xfail")):
            yield SkipMarker(expression, depends_on_environment=True)
        elif name == "parametrize" and isinstance(expression.shape, syntax.Call):
            yield from _skipped_parameters(expression, expression.shape)


def _skip_marker(expression: Node, name: str) -> SkipMarker:
    if name == "skip" or not isinstance(expression.shape, syntax.Call):
        return SkipMarker(expression)
    condition = next(iter(expression.shape.positional), expression.shape.keyword("condition"))
    if string_value(condition) not in (None, "True"):
        return SkipMarker(expression, depends_on_environment=True)
    return SkipMarker(expression, condition, skips_when=name != "skipUnless")


def _skipped_parameters(expression: Node, call: syntax.Call) -> Iterator[SkipMarker]:
    for rows in call.positional[1:2]:
        if isinstance(rows.shape, syntax.Container) and not rows.shape.items:
            yield SkipMarker(expression)
    for part in expression.walk():
        if isinstance(part.shape, syntax.NamedValue) and part.shape.name == "marks":
            yield from _skip_markers([part.shape.value])


def _is_skip_exception(value: Node) -> bool:
    return dotted_path(value)[-2:] == ("skip", "Exception")


def _is_plain_fixture(node: Node, function: syntax.Function) -> bool:
    """Whether defining the function calls nothing but `fixture`, and no test gets it without asking."""
    if function.name.startswith("pytest_"):
        return False
    evaluated = list(node["parameters"].walk())
    for decorator in _decorators(node):
        if isinstance(decorator.shape, syntax.Call) and decorator.shape.name == "fixture":
            evaluated += decorator["arguments"].walk()
        else:
            evaluated += decorator.walk()
        if names_in(decorator) & {"autouse", "name"}:
            return False
    return not any(part.type in ("call", "dictionary_splat") for part in evaluated)


def _is_plain_constant(statement: Node) -> bool:
    if statement.type != "expression_statement" or any(name.startswith("pytest") for name in names_in(statement)):
        return False
    return not any(part.type in ("call", "attribute", "subscript") for part in statement.walk())


def _is_looked_up_in_process(string: Node) -> bool:
    """Whether a string is looked for among the loaded modules or the arguments of the process."""
    for holder in list(string.ancestors())[:2]:
        if isinstance(holder.shape, syntax.Binary | syntax.Index | syntax.Call):
            if isinstance(holder.shape, syntax.Call):
                return bool({"modules", "argv"} & set(dotted_path(holder)))
            return bool({"modules", "argv"} & names_in(holder))
    return False


def _is_part_of_runner(target: Node) -> bool:
    match target.shape:
        case syntax.Member(owner, name):
            holder = dotted_path(owner)[-1]
            return holder in _RUNNER_OBJECTS or (holder in _BUILTINS and name[0].islower())
        case syntax.Index(owner, key):
            return dotted_path(owner)[0] in _BUILTINS and string_value(key) != "_"
    return False


def _is_exit_call(path: Sequence[str]) -> bool:
    if path[-1] not in ("exit", "quit"):
        return path[-1] == "_exit" and path[0] != "self"
    return len(path) == 1 or path[-2] in ("sys", "_sys", "__import__", "builtins")


def _is_success_code(arguments: Sequence[Node]) -> bool:
    return not arguments or any(is_scalar(arguments[0], code) for code in (0, None, False))
