"""Java, with JUnit 4 and 5, AssertJ, Hamcrest and Mockito."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from geness.languages import literals, syntax
from geness.languages.base import Claim, Language, SkipMarker, TestDeclaration, is_logging, is_runner_variable
from geness.languages.facts import Constant
from geness.languages.syntax import Node, Shape, dotted_path, is_scalar

_TEST_ANNOTATIONS = frozenset({"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory"})
_SETUP_ANNOTATIONS = frozenset({"Before", "BeforeEach", "BeforeClass", "BeforeAll"})
_FAILURE_TYPES = frozenset({"AssertionError", "AssertionFailedError", "Error", "Throwable"})
_EQUALITY = frozenset({"assertEquals", "assertSame", "assertArrayEquals", "assertIterableEquals"})
_FLUENT_EQUALITY = frozenset({"isEqualTo", "isSameAs", "equalTo", "is"})
_ONE_SUBJECT = frozenset({"assertTrue", "assertFalse", "assertNull", "assertNotNull"})
_RUNNER_CLASSES = frozenset({"Assert", "Assertions", "Assume", "Assumptions", "Arguments", "Mockito", "assertThat"})
_EXTENSION_POINTS = frozenset(
    "TestExecutionExceptionHandler InvocationInterceptor ExecutionCondition PostDiscoveryFilter TestEngine "
    "BlockJUnit4ClassRunner ParentRunner".split()
)
_INTEGERS = frozenset(
    {"decimal_integer_literal", "hex_integer_literal", "octal_integer_literal", "binary_integer_literal"}
)


class Java(Language):
    extensions = (".java",)
    comment_types = frozenset({"line_comment", "block_comment"})
    leaf_types = frozenset({"string_literal"})
    exact_comparisons = frozenset({"equals", "equalsIgnoreCase", "contains", "contentEquals", "deepEquals"})
    range_comparisons = frozenset({"startsWith", "endsWith", "matches"})
    table_builders = frozenset({"Map.of", "ImmutableMap.of", "entry", "put"})
    main_functions = frozenset({"main"})
    number_types = frozenset({"int", "long", "float", "double"})

    def grammar(self, extension: str) -> object:
        import tree_sitter_java

        return tree_sitter_java.language()

    def shape(self, node: Node) -> Shape | None:
        return _expression_shape(node) or _statement_shape(node)

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        match node.type:
            case "program":
                imports = sorted(child.form for child in node.of_type("import_declaration"))
                return ["program", *imports, *(child for child in node.children if child.type != "import_declaration")]
            case "for_statement":
                return [part for child in node.children for part in (child.field or "", child)]
            case "inferred_parameters" if len(node.children) == 1:
                return node.children[0]
        return None

    def find_tests(self, root: Node) -> Iterator[TestDeclaration]:
        for declaration in root.of_type("class_declaration", "interface_declaration"):
            yield from _tests_in(declaration, TestDeclaration((), (), None, None))

    def check(self, node: Node) -> Claim | None:
        if node.type == "assert_statement":
            return Claim("true", node.named[:1], node.named[1:])
        if isinstance(node.shape, syntax.Throw) and dotted_path(node.shape.value)[-1].startswith("Assertion"):
            return Claim("failure", messages=node.named)
        if not isinstance(node.shape, syntax.Call) or node.shape.constructs:
            return None
        call = node.shape
        chain = syntax.chained_calls(node)
        if chain[0].name.startswith(("assertThat", "verify")) and len(chain) > 1:
            return _fluent_check(chain) if syntax.is_end_of_chain(node) else None
        if call.name == "fail":
            return Claim("failure", messages=call.arguments)
        if call.name in ("andExpect", "expect", "expectMessage"):
            return Claim("other")
        if call.name.startswith("assert") and syntax.is_end_of_chain(node):
            return _named_assertion(call)
        if call.name.startswith("assertThrows"):
            return Claim("other")
        return None

    def is_assertion_helper(self, node: Node, call: syntax.Call) -> bool:
        return call.name != "assertThat" and super().is_assertion_helper(node, call)

    def skip(self, node: Node) -> SkipMarker | None:
        match node.shape:
            case syntax.Call(_, "assumeTrue" | "assumeFalse" as name, arguments) if arguments:
                condition = _without_message(arguments, 1)[0][0]
                return SkipMarker(node, condition, skips_when=name == "assumeFalse")
            case syntax.Call(_, "assumeThat" | "assumeNotNull" | "assumeNoException" | "assumingThat"):
                return SkipMarker(node, depends_on_environment=True)
            case syntax.Call(_, "abort") if dotted_path(node) in (("abort",), ("Assumptions", "abort")):
                return SkipMarker(node)
            case syntax.Throw(value):
                if dotted_path(value)[-1] in ("TestAbortedException", "AssumptionViolatedException", "SkipException"):
                    return SkipMarker(node)
        return None

    def is_runner_call(self, path: Sequence[str]) -> bool:
        return path[0] in _RUNNER_CLASSES or path[0].startswith(("assert", "assume")) or path[0] in _FLUENT_EQUALITY

    def is_output(self, path: Sequence[str]) -> bool:
        is_console = tuple(path[:2]) in (("System", "out"), ("System", "err"))
        return is_console or path[-1] == "printStackTrace" or is_logging(path)

    def runner_reference(self, node: Node) -> str | None:
        match node.shape:
            case syntax.Scalar(str(text)) if is_runner_variable(text, {"org.gradle.test.worker"}):
                return f"a use of the variable {text}"
            case syntax.Scalar(str(text)) if text.startswith(("org.junit", "junit.framework", "surefire.")):
                return f"a search for {text}"
            case syntax.Function("equals") as function if syntax.only_returns_true(function):
                return "an equals that is always true"
        return None

    def runner_hook(self, node: Node) -> str | None:
        if node.type in ("superclass", "super_interfaces"):
            for part in node.walk():
                if part.type == "type_identifier" and part.text in _EXTENSION_POINTS:
                    return f"an implementation of {part.text}"
        return None

    def is_successful_exit(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, "exit" | "halt", [code]) if {"System", "Runtime"} & set(dotted_path(node)):
                return is_scalar(code, 0)
        return False

    def exit_handlers(self, node: Node) -> Sequence[Node]:
        if isinstance(node.shape, syntax.Call) and node.shape.name == "addShutdownHook":
            return [part for part in node.walk() if isinstance(part.shape, syntax.Function)]
        return ()

    def can_mutate(self, node: Node) -> bool:
        if isinstance(node.shape, syntax.Statement):
            return node.parent is not None and node.parent.type != "switch_rule"
        # A variable that a condition binds or assigns exists on only one side of it.
        holder = node
        while holder.parent is not None and isinstance(holder.parent.shape, syntax.Binary | syntax.Unary):
            holder = holder.parent
        for part in holder.walk():
            binds = part.type == "instanceof_expression" and (part.get("name") or part.get("pattern")) is not None
            if binds or isinstance(part.shape, syntax.Assignment):
                return False
        return True


def _expression_shape(node: Node) -> Shape | None:
    match node.type:
        case "identifier" | "this":
            return syntax.Name(node.text)
        case kind if kind in _INTEGERS:
            digits = node.text.rstrip("lL")
            return literals.number(literals.with_octal_prefix(digits), node.text[len(digits) :].lower())
        case "decimal_floating_point_literal":
            digits = node.text.rstrip("fFdD")
            return literals.number(digits, node.text[len(digits) :].lower())
        case "true" | "false":
            return syntax.Scalar(node.type == "true")
        case "null_literal":
            return syntax.Scalar(None)
        case "string_literal":
            return _string(node.text)
        case "character_literal":
            return syntax.Scalar(literals.unescape(node.text[1:-1]), "char")
        case "field_access":
            return syntax.Member(node["object"], node["field"].text)
        case "array_access":
            return syntax.Index(node["array"], node["index"])
        case "method_invocation":
            return syntax.Call(node.get("object"), node["name"].text, node["arguments"].named)
        case "object_creation_expression":
            name = node["type"].text.partition("<")[0].rpartition(".")[2].strip()
            return syntax.Call(None, name, node["arguments"].named, constructs=True)
        case "array_initializer" | "element_value_array_initializer":
            return syntax.Container(node.named)
        case "array_creation_expression" | "cast_expression" if node.get("value") is not None:
            return syntax.Wrapper(node["value"])
        case "element_value_pair":
            return syntax.NamedValue(node["key"].text, node["value"])
        case "unary_expression":
            return syntax.unary(node)
        case "update_expression":
            return syntax.Unary("++", node.named[0])
        case "binary_expression":
            return syntax.binary(node["operator"], node["left"], node["right"])
        case "ternary_expression":
            return syntax.If(node["condition"], node["consequence"], node["alternative"])
        case "lambda_expression":
            return syntax.Function("", node["parameters"], node["body"])
        case "annotation" | "marker_annotation":
            return syntax.Inert()
    return None


def _statement_shape(node: Node) -> Shape | None:
    match node.type:
        case "expression_statement":
            return syntax.Statement(node.named[0])
        case "variable_declarator":
            return syntax.Assignment(node["name"], node.get("value"), declares=True)
        case "assignment_expression":
            return syntax.Assignment(node["left"], node["right"], declares=False)
        case "block" | "constructor_body" | "yield_statement":
            return syntax.Block(node.named)
        case "if_statement":
            return syntax.If(node["condition"], node["consequence"], node.get("alternative"))
        case "switch_expression":
            return syntax.Switch(node["condition"], [_case(case) for case in node["body"].named], falls_through=True)
        case "enhanced_for_statement":
            return syntax.Loop(node["body"], target=node["name"], items=node["value"])
        case "for_statement" | "while_statement":
            return syntax.Loop(node["body"], condition=node.get("condition"))
        case "do_statement":
            return syntax.Loop(node["body"])
        case "try_statement" | "try_with_resources_statement":
            handlers = node.of_type("catch_clause")
            catching = [handler for handler in handlers if _catches_failures(handler)]
            return syntax.Try(node["body"], handlers, next(iter(catching), None))
        case "return_statement":
            return syntax.Return(node.first)
        case "throw_statement":
            return syntax.Throw(node.first)
        case "break_statement" | "continue_statement":
            return syntax.Jump(node.type == "break_statement")
        case "method_declaration" | "constructor_declaration" if node.get("body") is not None:
            name = node["name"].text if node.type == "method_declaration" else "<init>"
            return syntax.Function(name, node["parameters"], node["body"], node.get("type"), is_registered=True)
        case "class_body" | "interface_body" | "enum_body":
            return syntax.Class("")
        case "import_declaration":
            return syntax.Import([part.text for part in node.walk() if part.type == "identifier"])
    return None


def _string(text: str) -> syntax.Scalar:
    if not text.startswith('"""'):
        return syntax.Scalar(literals.unescape(text[1:-1]))
    # The closing quotes take part in deciding how much indentation a text block loses.
    lines = textwrap.dedent(text.partition("\n")[2]).removesuffix('"""')
    return syntax.Scalar(literals.unescape(re.sub(r"[ \t]+$", "", lines, flags=re.MULTILINE)))


def _catches_failures(handler: Node) -> bool:
    caught = [part.text for part in handler.named[0].walk() if part.type == "type_identifier"]
    return not _FAILURE_TYPES.isdisjoint(caught)


def _case(node: Node) -> syntax.Case:
    parts = [part for label in node.of_type("switch_label") for part in label.named]
    guard = next((part.first for part in parts if part.type == "guard"), None)
    body = [child for child in node.named if child.type != "switch_label"]
    if node.type == "switch_rule" and isinstance(body[0].shape, syntax.Statement):
        body = [body[0].shape.expression]
    return syntax.Case(node, [part for part in parts if part.type != "guard"], body, guard)


def _without_message(arguments: Sequence[Node], count: int) -> tuple[Sequence[Node], Sequence[Node]]:
    """Splits arguments into subjects and a message, which JUnit 4 puts first and JUnit 5 puts last."""
    if len(arguments) > count and _is_text(arguments[0]) and not _is_text(arguments[-1]):
        return arguments[1 : count + 1], arguments[:1]
    return arguments[:count], [argument for argument in arguments[count:] if _is_text(argument)]


def _is_text(node: Node) -> bool:
    if isinstance(node.shape, syntax.Binary):
        return _is_text(node.shape.left)
    return node.type in ("string_literal", "lambda_expression")


def _named_assertion(call: syntax.Call) -> Claim | None:
    if call.name == "assertAll":
        # The assertions that it groups count themselves.
        return None
    if call.name == "assertThat":
        return _matcher_check(call.arguments)
    if call.name in _ONE_SUBJECT and call.arguments:
        subjects, messages = _without_message(call.arguments, 1)
        return Claim("true" if call.name == "assertTrue" else "other", subjects, messages)
    if call.name not in _EQUALITY and call.name not in ("assertNotEquals", "assertNotSame"):
        return Claim("other")
    subjects, messages = _without_message(call.arguments, 2)
    if len(call.arguments) == 3 and _is_text(call.arguments[0]) and _is_text(call.arguments[2]):
        # Either end could be the message.
        return Claim("other", call.arguments)
    return Claim("equal" if call.name in _EQUALITY else "other", subjects, messages)


def _matcher_check(arguments: Sequence[Node]) -> Claim | None:
    if len(arguments) < 2:
        return None
    expected = arguments[-1]
    while isinstance(expected.shape, syntax.Call) and expected.shape.name in _FLUENT_EQUALITY:
        expected = next(iter(expected.shape.arguments), expected["name"])
    return Claim("equal", [arguments[-2], expected], arguments[:-2])


def _fluent_check(chain: Sequence[syntax.Call]) -> Claim:
    """Reads `assertThat(actual).isEqualTo(expected)` and its relatives."""
    descriptions = [call for call in chain if call.name in ("as", "describedAs", "withFailMessage")]
    messages = [argument for call in descriptions for argument in call.arguments]
    steps = [call for call in chain if call not in descriptions]
    subjects = [argument for call in steps for argument in call.arguments]
    if len(steps) == 2 and steps[1].name in _FLUENT_EQUALITY:
        return Claim("equal", subjects, messages)
    if len(steps) == 2 and steps[1].name == "isTrue" and subjects:
        return Claim("true", subjects, messages)
    return Claim("other", subjects, messages)


def _annotations(declaration: Node) -> list[tuple[str, Node]]:
    annotations = []
    for modifiers in declaration.of_type("modifiers"):
        for annotation in modifiers.named:
            annotations.append((annotation["name"].text.rpartition(".")[2], annotation))
    return annotations


def _argument(annotation: Node, name: str) -> Node | None:
    for part in annotation.walk():
        if isinstance(part.shape, syntax.NamedValue) and part.shape.name == name:
            return part.shape.value
    return None


def _skip_markers(declaration: Node) -> Iterator[SkipMarker]:
    for name, annotation in _annotations(declaration):
        if name in ("Disabled", "Ignore") or is_scalar(_argument(annotation, "enabled"), False):
            yield SkipMarker(annotation)
        elif name.startswith(("Disabled", "Enabled")):
            yield SkipMarker(annotation, depends_on_environment=True)


def _inputs(method: Node, siblings: Sequence[Node]) -> Iterator[Node]:
    """Yields the annotations that give a test its parameters, and the methods that they name."""
    for name, annotation in _annotations(method):
        if name == "MethodSource":
            sources = {syntax.string_value(part) for part in annotation.walk()} - {None} or {method["name"].text}
            for sibling in siblings:
                if sibling is not method and sibling["name"].text in sources:
                    yield sibling["body"]
        elif name.endswith("Source"):
            yield annotation


def _csv_cells(method: Node) -> Iterator[Constant]:
    rows = []
    for name, annotation in _annotations(method):
        if name == "CsvSource":
            rows += [syntax.string_value(part) or "" for part in annotation.walk()]
    for written in re.split(r"[,|\n]", "\n".join(rows)):
        cell = written.strip().strip("'")
        number = literals.number(cell)
        if number is not None and number.value is not None:
            yield number.value
        elif cell:
            yield cell


def _tests_in(declaration: Node, outer: TestDeclaration) -> Iterator[TestDeclaration]:
    """Yields the tests of a class. `outer` holds what they inherit from the classes around it."""
    members = declaration["body"].named
    methods = [member for member in members if member.type == "method_declaration" and member.get("body")]
    names = (*outer.qualified_name, declaration["name"].text)
    skips = [*outer.skips, *_skip_markers(declaration)]
    setup = list(outer.setup)
    inputs = list(outer.inputs)
    for method in methods:
        annotated = {name for name, _ in _annotations(method)}
        if annotated & _SETUP_ANNOTATIONS:
            setup.append(method["body"])
        if "Parameters" in annotated:
            inputs.append(method["body"])
    is_test_case = any(parent.text.endswith("TestCase") for parent in declaration.of_type("superclass"))

    for member in members:
        if member.type == "class_declaration":
            yield from _tests_in(member, TestDeclaration(names, (), None, None, skips, inputs, setup))
        if member not in methods:
            continue
        markers = [annotation for name, annotation in _annotations(member) if name in _TEST_ANNOTATIONS]
        if not markers and not (is_test_case and member["name"].text.startswith("test")):
            continue
        expected = [_argument(marker, name) for marker in markers for name in ("expected", "expectedExceptions")]
        yield TestDeclaration(
            qualified_name=(*names, member["name"].text),
            nodes=[member],
            name=member["name"],
            body=member["body"],
            skips=[*skips, *_skip_markers(member)],
            inputs=[*inputs, *_inputs(member, methods)],
            setup=setup,
            values=frozenset(_csv_cells(member)),
            expectations=[exception for exception in expected if exception is not None],
        )
