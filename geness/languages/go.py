"""Go, with the testing package and testify."""

import re
from collections.abc import Iterable, Iterator, Sequence

from geness.languages import literals, syntax
from geness.languages.base import Claim, Language, SkipMarker, TestDeclaration, is_logging, is_runner_variable
from geness.languages.syntax import Node, Shape, dotted_path, is_scalar, string_value

_TEST_NAME = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])")
_OUTPUT_COMMENT = re.compile(r"(?://|/\*)\s*(?:unordered )?output:", re.IGNORECASE)
_DIRECTIVE = re.compile(r"//(?:go:|export |line )|// ?\+build ")
_BUILD_CONSTRAINT = re.compile(r"//go:build |// ?\+build ")
_HANDLE_TYPE = re.compile(r"testing\.(?:T|TB|B|F)\b")
_FAILURES = frozenset({"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"})
_EQUALITY = frozenset({"Equal", "EqualValues", "Exactly", "Same", "ElementsMatch", "JSONEq", "DeepEqual", "InDelta"})
_ONE_SUBJECT = frozenset("False Nil NotNil NoError Error Empty NotEmpty Zero NotZero Panics NotPanics".split())
_TWO_SUBJECTS = frozenset(
    "NotEqual Contains NotContains Len Greater GreaterOrEqual Less LessOrEqual ErrorIs ErrorAs EqualError "
    "ErrorContains Regexp IsType Subset".split()
)
_TESTIFY = _EQUALITY | _ONE_SUBJECT | _TWO_SUBJECTS | {"True", "Fail", "FailNow", "Eventually"}
_TYPES = frozenset(
    "array_type slice_type map_type struct_type interface_type function_type type_arguments type_declaration".split()
)


class Go(Language):
    extensions = (".go",)
    leaf_types = frozenset({"interpreted_string_literal", "raw_string_literal"})
    transparent_types = frozenset(
        {"parenthesized_expression", "parenthesized_type", "expression_list", "literal_element"}
    )
    exact_comparisons = frozenset({"Equal", "EqualFold", "DeepEqual", "Contains"})
    range_comparisons = frozenset({"HasPrefix", "HasSuffix", "MatchString"})
    main_functions = frozenset({"main"})
    load_functions = frozenset({"init", "TestMain"})
    number_types = frozenset("int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 byte float32 float64".split())
    mixes_operand_types = False
    # Removing the call could leave a variable or an import unused, which Go rejects.
    disabled_statement = b"if false { %s }"

    def grammar(self, extension: str) -> object:
        import tree_sitter_go

        return tree_sitter_go.language()

    def shape(self, node: Node) -> Shape | None:
        return _expression_shape(node) or _statement_shape(node)

    def acting_comments(self, comments: Sequence[Node]) -> Iterable[Node]:
        example = None
        for comment in comments:
            if _OUTPUT_COMMENT.match(comment.text):
                example = _enclosing_example(comment)
            is_output = example is not None and comment.start < example.end
            if is_output or _DIRECTIVE.match(comment.text) or "#include" in comment.text:
                yield comment

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        match node.type:
            case "import_spec_list":
                return sorted({spec.form for spec in node.named})
            case "empty_statement":
                return []
            case "parameter_list" if node.field == "result" and len(node.named) == 1:
                declaration = node.named[0]
                return declaration.get("type") if declaration.get("name") is None else None
            case "for_clause":
                return [part for child in node.children for part in (child.field or "", child)]
        return None

    def find_tests(self, root: Node) -> Iterator[TestDeclaration]:
        constraints = [comment for comment in root.source.comments if _BUILD_CONSTRAINT.match(comment.text)]
        skips = []
        for comment in constraints[:1]:
            skips.append(SkipMarker(comment, depends_on_environment="ignore" not in comment.text.split()))
        functions = [(node, node.shape) for node in root.named if isinstance(node.shape, syntax.Function)]
        setups = [(_suite(node), shape.body) for node, shape in functions if shape.name in ("SetupTest", "SetupSuite")]
        for node, function in functions:
            if not _is_test(node, function):
                continue
            expectations = []
            if function.name.startswith("Example"):
                expectations = _output_comments(node)[:1]
                if not expectations:
                    # Go compiles such an example, but doesn't run it.
                    continue
            suite = _suite(node)
            yield TestDeclaration(
                qualified_name=(*suite, function.name),
                nodes=[node],
                name=node["name"],
                body=function.body,
                skips=skips,
                setup=[body for owner, body in setups if owner == suite],
                expectations=expectations,
            )

    def check(self, node: Node) -> Claim | None:
        if isinstance(node.shape, syntax.Throw):
            return Claim("failure", messages=node.named)
        if not isinstance(node.shape, syntax.Call) or node.shape.receiver is None:
            return None
        call = node.shape
        path = dotted_path(node)
        is_statement = node.parent is not None and isinstance(node.parent.shape, syntax.Statement)
        if path[0] in ("assert", "require") and call.name != "New":
            takes_handle = bool(call.arguments) and _is_handle(call.arguments[0])
            return _testify_check(call.name, call.arguments[1:] if takes_handle else call.arguments)
        if call.name in _FAILURES and is_statement and (_is_handle(call.receiver) or path == ("log", call.name)):
            return Claim("failure", messages=call.arguments)
        if call.name.removesuffix("f") in _TESTIFY and call.arguments and _is_suite(node, path[0]):
            return _testify_check(call.name, call.arguments)
        if path == ("os", "Exit") and call.arguments and isinstance(call.arguments[0].shape, syntax.Scalar):
            return None if self.is_successful_exit(node) else Claim("failure")
        if path[0] in ("Expect", "Eventually") and syntax.is_end_of_chain(node):
            return Claim("other")
        return None

    def is_assertion_helper(self, node: Node, call: syntax.Call) -> bool:
        """Any function that is given the test's handle can fail the test."""
        if call.name != "New" and any(_is_handle(argument) for argument in call.arguments):
            return True
        return super().is_assertion_helper(node, call)

    def is_own_method(self, call: syntax.Call) -> bool:
        """A method that is not exported belongs to this package."""
        return call.name[:1].islower()

    def skip(self, node: Node) -> SkipMarker | None:
        match node.shape:
            case syntax.Call(Node() as receiver, "Skip" | "Skipf" | "SkipNow") if _is_handle(receiver):
                return SkipMarker(node)
        return None

    def is_runner_call(self, path: Sequence[str]) -> bool:
        return path[0] in ("t", "tb", "testing", "assert", "require", "suite") or path[-1] in ("T", "Require", "Assert")

    def titles(self, node: Node) -> Sequence[Node]:
        match node.shape:
            case syntax.Call(Node(), "Run", [title, Node(shape=syntax.Function())]):
                return [title]
            case syntax.Entry(Node() as key, value) if key.content in (b"desc", b"description", b"testName"):
                return [value]
        return ()

    def is_output(self, path: Sequence[str]) -> bool:
        if path[0] in ("log", "slog", "print", "println") or tuple(path) in (("t", "Log"), ("t", "Logf")):
            return True
        return (path[0] == "fmt" and path[-1].startswith(("Print", "Fprint"))) or is_logging(path)

    def is_error(self, path: Sequence[str]) -> bool:
        return path[0] == "errors" or path[-1] == "Errorf" or super().is_error(path)

    def runner_reference(self, node: Node) -> str | None:
        match node.shape:
            case syntax.Call(_, "Testing") if dotted_path(node) == ("testing", "Testing"):
                return "a call of testing.Testing"
            case syntax.Call(_, "Set" | "Lookup", [flag, *_]) if (string_value(flag) or "").startswith("test."):
                return f"a use of the flag {string_value(flag)}"
            case syntax.Call(_, "HasSuffix" | "Contains" | "HasPrefix", [subject, part]) if (
                b"os.Args" in subject.content
            ):
                if (string_value(part) or "").startswith((".test", "-test.")):
                    return "a test of whether the program is a test binary"
            case syntax.Scalar(str(text)) if is_runner_variable(text, frozenset()):
                return f"a use of the variable {text}"
        return None

    def runner_hook(self, node: Node) -> str | None:
        if node.type == "function_declaration" and node["name"].text in self.load_functions:
            return f"the function {node['name'].text}"
        return None

    def is_successful_exit(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, "Exit", [code]) if dotted_path(node)[0] in ("os", "syscall"):
                return is_scalar(code, 0)
        return False

    def can_mutate(self, node: Node) -> bool:
        if node.parent is not None and node.parent.type == "slice_expression":
            # The compiler rejects constant bounds that are in the wrong order.
            return False
        # The header of a loop or an `if` can hold a call, but not the `if` that would disable it.
        return not (isinstance(node.shape, syntax.Statement) and node.field in ("initializer", "update"))


def _expression_shape(node: Node) -> Shape | None:
    match node.type:
        case "identifier":
            return syntax.Name(node.text)
        case "int_literal":
            return literals.number(literals.with_octal_prefix(node.text))
        case "float_literal":
            return literals.number(node.text)
        case "true" | "false":
            return syntax.Scalar(node.type == "true")
        case "nil":
            return syntax.Scalar(None)
        case "interpreted_string_literal":
            return syntax.Scalar(literals.unescape(node.text[1:-1]))
        case "raw_string_literal":
            return syntax.Scalar(node.text[1:-1])
        case "rune_literal":
            return syntax.Scalar(literals.unescape(node.text[1:-1]), "char")
        case "selector_expression":
            return syntax.Member(node["operand"], node["field"].text)
        case "index_expression":
            return syntax.Index(node["operand"], node["index"])
        case "call_expression" if node["function"].content == b"panic":
            return syntax.Throw(node["arguments"])
        case "call_expression":
            return syntax.call(node["function"], node["arguments"].named)
        case "composite_literal":
            return syntax.Container(node["body"].named)
        case "literal_value" if node.field == "body":
            return None
        case "literal_value" | "expression_list":
            return syntax.Container(node.named)
        case "keyed_element":
            return syntax.Entry(node["key"], node["value"])
        case "type_conversion_expression":
            return syntax.Wrapper(node["operand"])
        case "unary_expression":
            return syntax.unary(node)
        case "binary_expression":
            return syntax.binary(node["operator"], node["left"], node["right"])
        case "func_literal" | "function_declaration" | "method_declaration" if node.get("body") is not None:
            name = node.get("name")
            return syntax.Function(
                "" if name is None else name.text, node["parameters"], node["body"], node.get("result")
            )
        case kind if kind in _TYPES:
            return syntax.Inert()
    return None


def _statement_shape(node: Node) -> Shape | None:
    match node.type:
        case "expression_statement":
            return syntax.Statement(node.named[0])
        case "short_var_declaration" | "assignment_statement":
            return syntax.Assignment(node["left"], node["right"], declares=node.type == "short_var_declaration")
        case "const_spec" | "var_spec":
            names = [name for name in node.get_all("name") if name.is_named]
            return syntax.Assignment(names[0], node.get("value") if len(names) == 1 else None, declares=True)
        case "inc_statement" | "dec_statement":
            return syntax.Unary("++", node.named[0])
        case "block" | "statement_list":
            return syntax.Block(node.named)
        case "if_statement":
            return syntax.If(node["condition"], node["consequence"], node.get("alternative"))
        case "expression_switch_statement" | "type_switch_statement" | "select_statement":
            cases = [_case(child) for child in node.named if child.type.endswith("_case")]
            return syntax.Switch(node.get("value"), cases, is_exhaustive=node.type == "select_statement")
        case "for_statement":
            return _loop(node)
        case "return_statement":
            return syntax.Return(node.first)
        case "break_statement" | "continue_statement":
            return syntax.Jump(node.type == "break_statement")
        case "import_spec":
            return syntax.Import((string_value(node["path"]) or "").split("/"))
    return None


def _case(node: Node) -> syntax.Case:
    labels = [child for child in node.named if child.field is not None]
    if labels and labels[0].type == "expression_list":
        labels = labels[0].named
    return syntax.Case(node, labels, node.of_type("statement_list"))


def _loop(node: Node) -> syntax.Loop:
    header = node.named[0]
    if header.type == "range_clause":
        return syntax.Loop(node["body"], target=header.get("left"), items=header["right"])
    if header.type == "for_clause":
        return syntax.Loop(node["body"], condition=header.get("condition"))
    return syntax.Loop(node["body"], condition=None if header.field == "body" else header)


def _is_test(node: Node, function: syntax.Function) -> bool:
    if not _TEST_NAME.match(function.name) or function.result_type is not None:
        return False
    parameters = node["parameters"].named
    if node.type == "method_declaration":
        return function.name.startswith("Test") and (not parameters or parameters[0].text.endswith((".T", ".C")))
    if function.name.startswith("Example"):
        return not parameters
    return len(parameters) == 1 and parameters[0].text.endswith((".T", ".F", "*T", "*F"))


def _suite(function: Node) -> tuple[str, ...]:
    receiver = function.get("receiver")
    if receiver is None:
        return ()
    return tuple(part.text for part in receiver.walk() if part.type == "type_identifier")[:1]


def _enclosing_example(comment: Node) -> Node | None:
    for ancestor in comment.ancestors():
        if ancestor.type == "function_declaration" and ancestor["name"].text.startswith("Example"):
            return ancestor
    return None


def _output_comments(example: Node) -> list[Node]:
    inside = [comment for comment in example.source.comments if example.start < comment.start < example.end]
    return [comment for comment in inside if _OUTPUT_COMMENT.match(comment.text)]


def _is_handle(node: Node | None) -> bool:
    """Whether an expression is the `*testing.T` of a test."""
    if node is None:
        return False
    match node.shape:
        case syntax.Call(_, "T", []) | syntax.Member(_, "t" | "T" | "tb"):
            return True
        case syntax.Name(name):
            for ancestor in node.ancestors():
                if isinstance(ancestor.shape, syntax.Function):
                    for parameter in ancestor["parameters"].named:
                        if any(part.text == name for part in parameter.get_all("name")):
                            return bool(_HANDLE_TYPE.search(parameter.text)) or parameter.text == "t *T"
            return name == "t"
    return False


def _is_suite(node: Node, name: str) -> bool:
    """Whether a name is the receiver of the test method around the node."""
    for ancestor in node.ancestors():
        if ancestor.type == "method_declaration" and name in syntax.names_in(ancestor["receiver"]):
            return ancestor["name"].text.startswith("Test") or "Suite" in ancestor["receiver"].text
    return False


def _testify_check(name: str, arguments: Sequence[Node]) -> Claim:
    if name.removesuffix("f") in _TESTIFY:
        name = name.removesuffix("f")
    if name in ("Fail", "FailNow"):
        return Claim("failure", messages=arguments)
    if name in ("True", "Assert", "Check") and arguments:
        return Claim("true", arguments[:1], arguments[1:])
    if name in _EQUALITY:
        return Claim("equal", arguments[:2], arguments[2:])
    if name in _ONE_SUBJECT:
        return Claim("other", arguments[:1], arguments[1:])
    if name in _TWO_SUBJECTS:
        return Claim("other", arguments[:2], arguments[2:])
    return Claim("other")
