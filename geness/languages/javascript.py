"""JavaScript and TypeScript, with node:test, vitest, jest, mocha and ava."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from geness.languages import literals, syntax
from geness.languages.base import Claim, Language, SkipMarker, TestDeclaration, is_logging, is_runner_variable
from geness.languages.syntax import Node, Shape, dotted_path, is_scalar, names_in, string_value

_FUNCTIONS = frozenset(
    "function_declaration generator_function_declaration method_definition function_expression generator_function "
    "arrow_function".split()
)
_TYPES = frozenset(
    "type_annotation type_arguments type_parameters type_alias_declaration interface_declaration ambient_declaration "
    "literal_type".split()
)
_TESTS = frozenset({"test", "it", "specify", "xit", "xtest", "fit"})
_SUITES = frozenset({"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"})
_SKIPS = frozenset({"skip", "todo", "fails", "failing", "fixme", "xit", "xtest", "xdescribe", "xcontext"})
_FOCUSES = frozenset({"only", "fit", "fdescribe"})
_MODIFIERS = _SKIPS | _FOCUSES | set("each for concurrent sequential serial shuffle skipIf runIf describe".split())
_SETUP = frozenset({"before", "beforeEach", "beforeAll"})
_RUNNER_NAMES = _TESTS | _SUITES | _SETUP | set("after afterEach afterAll expect assert vi jest mock t done".split())
_CONTEXTS = frozenset({"t", "ctx", "context", "this"})
_EQUALITY = frozenset(
    "equal equals eq eql strictEqual deepEqual deepStrictEqual is same strictSame like toBe toEqual toStrictEqual "
    "toBeCloseTo toMatchObject".split()
)
_TRUTH = frozenset({"assert", "ok", "strict", "true", "truthy", "isTrue", "isOk", "toBeTruthy"})
_ONE_SUBJECT = frozenset({"false", "falsy", "notOk", "isFalse", "ifError"})
_TWO_SUBJECTS = frozenset(
    "not notEqual notStrictEqual notDeepEqual notDeepStrictEqual match doesNotMatch regex notRegex".split()
)
_CONTEXT_ASSERTIONS = (
    _EQUALITY | _TRUTH | _ONE_SUBJECT | _TWO_SUBJECTS
    | set("pass fail throws throwsAsync notThrows notThrowsAsync doesNotThrow rejects snapshot error has".split())
)  # fmt: skip
_ASSERT_MODULES = frozenset({"assert", "node:assert", "assert/strict", "node:assert/strict"})
_RUNNER_VARIABLES = frozenset({"NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID"})
_ACTING_COMMENT = re.compile(r"@ts-(?:expect-error|ignore|nocheck)|@(?:jest|vitest)-environment")


class JavaScript(Language):
    extensions: tuple[str, ...] = (".js", ".jsx", ".mjs", ".cjs")
    comment_types = frozenset({"comment", "html_comment"})
    leaf_types = frozenset({"string", "comment"})
    transparent_types = frozenset({"parenthesized_expression", "parenthesized_type"})
    punctuated_types = frozenset({"array", "array_pattern"})
    exact_comparisons = frozenset({"includes", "has", "is", "equals", "isEqual", "isDeepStrictEqual", "indexOf"})
    range_comparisons = frozenset({"startsWith", "endsWith", "test", "match"})
    table_builders = frozenset({"set"})
    main_program_names = frozenset({"main", "argv", "import.meta"})
    disabled_statement = b";"
    null: bytes | None = b"undefined"

    def grammar(self, extension: str) -> object:
        import tree_sitter_javascript

        return tree_sitter_javascript.language()

    def shape(self, node: Node) -> Shape | None:
        return _expression_shape(node) or _statement_shape(node)

    def acting_comments(self, comments: Sequence[Node]) -> Iterable[Node]:
        return [comment for comment in comments if _ACTING_COMMENT.search(comment.text)]

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        match node.type:
            case "empty_statement":
                return []
            case "array" | "array_pattern":
                return _without_trailing_comma(node.children)
            case "arguments" if not node.children and node.parent is not None and node.parent.type == "new_expression":
                return []
            case "formal_parameters" if _is_one_plain_parameter(node):
                # `(x) => x` is the same as `x => x`.
                return node.walk()[-1]
            case "for_statement":
                return [part for child in node.children for part in (child.field or "", child) if child.form]
            case "union_type" | "intersection_type" if len(node.named) == 1:
                return node.named[0]
            case "jsx_element":
                return _jsx_parts(node)
            case "pair" | "pair_pattern" | "property_signature" | "method_definition" | "enum_assignment":
                return _with_unquoted_key(node.children)
        return None

    def find_tests(self, root: Node) -> Iterator[TestDeclaration]:
        return _find_tests(root)

    def check(self, node: Node) -> Claim | None:
        if isinstance(node.shape, syntax.Assignment):
            sets_failure = dotted_path(node.shape.target) == ("process", "exitCode")
            return Claim("failure") if sets_failure and not is_scalar(node.shape.value, 0) else None
        is_property = isinstance(node.shape, syntax.Member) and node.field != "function"
        if not is_property and not isinstance(node.shape, syntax.Call):
            return None
        path = dotted_path(node)
        if _is_expectation(path):
            return _expectation(node, path) if syntax.is_end_of_chain(node) else None
        if not isinstance(node.shape, syntax.Call):
            return None
        arguments = node.shape.arguments
        if path[0] in _assert_aliases(node.source) or "assert" in path[:2] or _is_context_assertion(node, path):
            return _named_assertion(path[-1], arguments, is_direct=len(path) == 1)
        if path == ("fail",) or (path == ("done",) and arguments):
            return Claim("failure", messages=arguments)
        if path == ("process", "exit") and not self.is_successful_exit(node):
            return Claim("failure")
        if len(path) > 1 and path[-1] == "expect":
            return Claim("other")
        if len(path) == 1 and (
            path[0] in _imported_assertions(node.source) or path[0] in _CONTEXT_ASSERTIONS & _test_parameters(node)
        ):
            return _named_assertion(path[0], arguments, is_direct=False)
        return None

    def is_assertion_helper(self, node: Node, call: syntax.Call) -> bool:
        return call.name != "expect" and super().is_assertion_helper(node, call)

    def implied_try(self, node: Node) -> syntax.Try | None:
        match node.shape:
            case syntax.Call(Node() as promise, "catch", [Node(shape=syntax.Function(body=handler))]):
                return syntax.Try(promise, [handler], handler)
        return None

    def skip(self, node: Node) -> SkipMarker | None:
        if not isinstance(node.shape, syntax.Call) or node.shape.name not in ("skip", "todo"):
            return None
        if dotted_path(node)[0] not in _CONTEXTS | {"skip"}:
            return None
        arguments = node.shape.arguments
        if arguments and not _is_text(arguments[0]):
            return SkipMarker(node, arguments[0])
        return SkipMarker(node)

    def is_runner_call(self, path: Sequence[str]) -> bool:
        return path[0] in _RUNNER_NAMES or path[0] == "require"

    def titles(self, node: Node) -> Sequence[Node]:
        if isinstance(node.shape, syntax.Call) and _is_subtest(node, node.shape):
            return node.shape.arguments[:1]
        return ()

    def is_output(self, path: Sequence[str]) -> bool:
        if path[0] in ("console", "debug") or tuple(path[:2]) in (("process", "stdout"), ("process", "stderr")):
            return True
        return is_logging(path)

    def runner_reference(self, node: Node) -> str | None:
        match node.shape:
            case syntax.Scalar(str(name)) | syntax.Member(_, name) | syntax.Name(name):
                if is_runner_variable(name, _RUNNER_VARIABLES):
                    return f"a use of the variable {name}"
                if name == "syncBuiltinESMExports" or re.fullmatch(r"__vitest_\w+__", name):
                    return f"a use of {name}"
            case syntax.Assignment(target, declares=False):
                if isinstance(target.shape, syntax.Member | syntax.Index) and _is_assert_module(target.shape.owner):
                    return f"an assignment to {target.text}"
                path = dotted_path(target)
                if len(path) == 2 and path[0] in ("globalThis", "global") and path[1] in ("expect", "test", "it"):
                    return f"an assignment to {target.text}"
            case syntax.Call(Node(), "assign" | "defineProperty" | "defineProperties" | "method" | "set", [owner, *_]):
                if _is_assert_module(owner):
                    return "a change to the assert module"
            case syntax.Call(Node() as receiver, "extend" | "addEqualityTesters" as name):
                if receiver.content == b"expect":
                    return f"a call of expect.{name}"
            case syntax.Function() as function if syntax.function_name(node) == "asymmetricMatch":
                if syntax.only_returns_true(function):
                    return "an asymmetricMatch that is always true"
        return None

    def runner_hook(self, node: Node) -> str | None:
        if isinstance(node.shape, syntax.Call) and dotted_path(node) == ("process", "reallyExit"):
            return "a call of process.reallyExit"
        return None

    def is_successful_exit(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, "exit", [code]):
                return is_scalar(code, 0)
            case syntax.Call(_, "exit", []):
                return dotted_path(node)[0] in ("process", "exit", "require", "Deno")
        return False

    def exit_handlers(self, node: Node) -> Sequence[Node]:
        if isinstance(node.shape, syntax.Call) and _process_event(node) in ("exit", "beforeExit"):
            return node.shape.arguments[1:]
        return ()

    def forces_success(self, node: Node) -> bool:
        match node.shape:
            case syntax.Member(_, "reallyExit"):
                return True
            case syntax.Assignment(target, value) if dotted_path(target) == ("process", "exitCode"):
                return is_scalar(value, 0) and any(_process_event(holder) for holder in node.ancestors())
            case syntax.Assignment(target):
                return dotted_path(target) == ("process", "exit")
            case syntax.Call() if _process_event(node) == "uncaughtException":
                return not any(self._ends_in_failure(part) for part in node.walk())
        return False

    def _ends_in_failure(self, node: Node) -> bool:
        check = self.check(node)
        return isinstance(node.shape, syntax.Throw) or (check is not None and check.claim == "failure")

    def can_mutate(self, node: Node) -> bool:
        if isinstance(node.shape, syntax.Statement):
            return dotted_path(node.shape.expression) != ("super",)
        return True


class TypeScript(JavaScript):
    extensions = (".ts", ".tsx", ".mts", ".cts")
    number_types = frozenset({"number"})
    disabled_statement = b"if (Boolean(0)) { %s }"
    null = None

    def grammar(self, extension: str) -> object:
        import tree_sitter_typescript

        if extension == ".tsx":
            return tree_sitter_typescript.language_tsx()
        return tree_sitter_typescript.language_typescript()

    def can_mutate(self, node: Node) -> bool:
        """Leaves alone the conditions that may narrow a type, and the values that may be a type of their own."""
        match node.shape:
            case syntax.Statement():
                return super().can_mutate(node)
            case syntax.Scalar(bool()):
                # A property such as `ok: true` often selects one member of a union.
                return node.parent is None or not isinstance(node.parent.shape, syntax.Entry | syntax.Wrapper)
            case syntax.Scalar(value):
                return not isinstance(value, str) or _returns_any_string(node)
            case syntax.Binary("and" | "or", _, left, right):
                return self.can_mutate(left) and self.can_mutate(right)
            case syntax.Binary("==" | "!=", _, left, right):
                return any(side.type == "number" for side in (left, right)) and b"?." not in node.content
            case syntax.Binary(operator):
                return operator not in ("in", "instanceof")
            case syntax.Unary("not", operand):
                return self.can_mutate(operand)
            case syntax.Call(_, name):
                return name in self.exact_comparisons | self.range_comparisons and b"?." not in node.content
        return False


def _expression_shape(node: Node) -> Shape | None:
    match node.type:
        case "identifier" | "this" | "super" | "shorthand_property_identifier" | "meta_property":
            return syntax.Name(node.text)
        case "shorthand_property_identifier_pattern":
            return syntax.Name(node.text)
        case "number":
            return _number(node.text)
        case "true" | "false":
            return syntax.Scalar(node.type == "true")
        case "null" | "undefined":
            return syntax.Scalar(None, node.type)
        case "string":
            return syntax.Scalar(literals.unescape(node.text[1:-1]))
        case "template_string":
            return _template(node)
        case "member_expression":
            return syntax.Member(node["object"], node["property"].text)
        case "subscript_expression":
            return syntax.Index(node["object"], node["index"])
        case "call_expression":
            return _call(node)
        case "new_expression":
            arguments = node.get("arguments")
            return syntax.call(node["constructor"], [] if arguments is None else arguments.named, constructs=True)
        case "array" | "object":
            return syntax.Container(node.named)
        case "pair":
            key = node["key"]
            return syntax.Entry(key.text if key.type == "property_identifier" else key, node["value"])
        case "unary_expression":
            return syntax.unary(node)
        case "update_expression":
            return syntax.Unary("++", node["argument"])
        case "binary_expression":
            return syntax.binary(node["operator"], node["left"], node["right"])
        case "ternary_expression":
            return syntax.If(node["condition"], node["consequence"], node["alternative"])
        case "await_expression" | "as_expression" | "satisfies_expression" | "non_null_expression":
            return syntax.Wrapper(node.named[0])
        case "computed_property_name":
            return syntax.Wrapper(node.named[0])
        case kind if kind in _FUNCTIONS:
            return _function(node)
        case kind if kind in _TYPES:
            return syntax.Inert()
    return None


def _statement_shape(node: Node) -> Shape | None:
    match node.type:
        case "expression_statement" if string_value(node.first) is not None:
            return syntax.Inert()
        case "expression_statement":
            return syntax.Statement(node.named[0])
        case "variable_declarator" | "public_field_definition" | "enum_assignment":
            return syntax.Assignment(_as_name(node["name"]), node.get("value"), declares=True)
        case "field_definition":
            return syntax.Assignment(_as_name(node["property"]), node.get("value"), declares=True)
        case "assignment_expression" | "augmented_assignment_expression":
            return syntax.Assignment(node["left"], node["right"], declares=False)
        case "statement_block" | "else_clause":
            return syntax.Block(node.named)
        case "if_statement":
            return syntax.If(node["condition"], node["consequence"], node.get("alternative"))
        case "switch_statement":
            cases = [syntax.Case(case, case.get_all("value"), case.get_all("body")) for case in node["body"].named]
            return syntax.Switch(node["value"], cases, falls_through=True)
        case "for_in_statement":
            return syntax.Loop(node["body"], target=node["left"], items=node["right"])
        case "for_statement" | "while_statement":
            return syntax.Loop(node["body"], condition=node.get("condition"))
        case "do_statement":
            return syntax.Loop(node["body"])
        case "try_statement":
            return syntax.Try(node["body"], node.get_all("handler"), node.get("handler"))
        case "return_statement":
            return syntax.Return(node.first)
        case "throw_statement":
            return syntax.Throw(node.first)
        case "break_statement" | "continue_statement":
            return syntax.Jump(node.type == "break_statement")
        case "class_declaration" | "abstract_class_declaration" | "enum_declaration":
            return syntax.Class(node["name"].text)
        case "class":
            return syntax.Class("")
        case "import_statement" | "export_statement" | "import_require_clause" if node.get("source") is not None:
            return _import(node["source"])
        case "arguments" if node.parent is not None and node.parent.children[0].content in (b"require", b"import"):
            return _import(node.first)
    return None


def _as_name(node: Node) -> Node:
    if node.type.endswith("property_identifier"):
        node.shape = syntax.Name(node.text)
    return node


def _number(text: str) -> syntax.Scalar:
    scalar = literals.number(text.removesuffix("n"), "bigint" if text.endswith("n") else "")
    if scalar is None:
        return syntax.Scalar(None, text.lower())
    if isinstance(scalar.value, float) and scalar.value.is_integer():
        scalar.value = int(scalar.value)
    return scalar


def _template(node: Node) -> Shape:
    parts: list[str | Node] = []
    text = ""
    for child in node.named:
        if child.type == "template_substitution":
            parts += [literals.unescape(text), child]
            text = ""
        else:
            text += child.text
    if not parts:
        return syntax.Scalar(literals.unescape(text))
    parts.append(literals.unescape(text))
    if node.field == "arguments" and node.parent is not None and node.parent.children[0].content.endswith(b".each"):
        # A formatter aligns the columns of such a table.
        return syntax.Template(["".join(part.split()) if isinstance(part, str) else part for part in parts])
    return syntax.Template(parts)


def _call(node: Node) -> syntax.Call:
    arguments = node["arguments"]
    return syntax.call(node["function"], arguments.named if arguments.type == "arguments" else [arguments])


def _function(node: Node) -> syntax.Function:
    name = node.get("name")
    is_declaration = node.type.endswith(("_declaration", "_definition"))
    return syntax.Function(
        name=name.text if name is not None and is_declaration else "",
        parameters=node.get("parameters") or node.get("parameter"),
        body=node["body"],
        result_type=node.get("return_type"),
        is_registered=node.type == "method_definition",
    )


def _import(source: Node | None) -> syntax.Import:
    path = (string_value(source) or "").removeprefix("node:")
    stem, extension = posixpath.splitext(path)
    if extension in (*JavaScript.extensions, *TypeScript.extensions, ".json"):
        path = stem
    names = [name for name in path.split("/") if name.strip(".")]
    # A path such as `..` names a folder, and so its index file.
    return syntax.Import(names or ["index"])


def _is_one_plain_parameter(parameters: Node) -> bool:
    # TypeScript's grammar puts each parameter in a node of its own.
    types = [part.type for part in parameters.walk()[1:]]
    return types in (["identifier"], ["required_parameter", "identifier"])


def _without_trailing_comma(children: Sequence[Node]) -> Sequence[Node]:
    if len(children) > 3 and children[-2].type == "," and children[-3].is_named:
        return [*children[:-2], children[-1]]
    return children


def _with_unquoted_key(children: Sequence[Node]) -> list[Node | str]:
    parts: list[Node | str] = []
    for child in children:
        name = _property_name(child) if child.field in ("key", "name") else None
        parts.append(name or child)
    return parts


def _property_name(key: Node) -> str | None:
    if key.type in ("property_identifier", "number"):
        return key.text
    return string_value(key)


def _jsx_parts(element: Node) -> list[Node | str]:
    """Returns the children of an element, with its text as it is rendered and `{" "}` as a space."""
    parts: list[Node | str] = []
    text = ""
    position = element.start
    content = element.source.content
    for child in element.children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        written = content[position : child.start].decode(errors="backslashreplace")
        text += re.sub(r"^\s*\n\s*|\s*\n\s*$", "", written)
        position = child.end
        if child.type == "jsx_expression" and string_value(child.first) == " ":
            text += " "
        else:
            parts += [re.sub(r"\s+", " ", text), child]
            text = ""
    return parts


def _returns_any_string(node: Node) -> bool:
    if node.parent is None or not isinstance(node.parent.shape, syntax.Return):
        return False
    for ancestor in node.ancestors():
        if isinstance(ancestor.shape, syntax.Function):
            result_type = ancestor.shape.result_type
            return result_type is not None and result_type.text.lstrip(": ") == "string"
    return False


def _is_text(node: Node) -> bool:
    return node.type in ("string", "template_string")


@dataclass
class _Registration:
    """A call that declares a test or a suite, with what it inherits from the suites around it."""

    node: Node
    title: Node | None = None
    callback: Node | None = None
    is_suite: bool = True
    is_focused: bool = False
    names: tuple[str, ...] = ()
    skips: list[SkipMarker] = field(default_factory=list)
    inputs: list[Node] = field(default_factory=list)
    # Shared by a suite and its tests, because a hook may be declared after them.
    setups: list[list[Node]] = field(default_factory=list)


def _find_tests(root: Node) -> Iterator[TestDeclaration]:
    enclosing = [_Registration(root, setups=[[]])]
    registrations = []
    for node in root.walk():
        if not isinstance(node.shape, syntax.Call):
            continue
        while not enclosing[-1].node.contains(node):
            enclosing.pop()
        outer = enclosing[-1]
        if dotted_path(node)[-1] in _SETUP and outer.is_suite:
            outer.setups[-1] += [_body(argument) for argument in node.shape.arguments]
        registration = _register(node, node.shape, outer)
        if registration is not None:
            enclosing.append(registration)
            registrations.append(registration)

    focus = next((registration.node for registration in registrations if registration.is_focused), None)
    holds_focus = {holder for one in registrations if one.is_focused for holder in one.node.ancestors()}
    for test in registrations:
        if test.is_suite:
            continue
        if focus is not None and not test.is_focused and test.node not in holds_focus:
            test.skips.append(SkipMarker(focus))
        body = None if test.callback is None else _body(test.callback)
        setup = [hook for hooks in test.setups for hook in hooks]
        yield TestDeclaration(test.names, [test.node], test.title, body, test.skips, test.inputs, setup)


def _body(callback: Node) -> Node:
    if isinstance(callback.shape, syntax.Function):
        return callback.shape.body
    return callback


def _is_subtest(node: Node, call: syntax.Call) -> bool:
    has_callback = any(isinstance(argument.shape, syntax.Function) for argument in call.arguments)
    return call.name == "test" and call.receiver is not None and has_callback and len(dotted_path(node)) == 2


def _register(node: Node, call: syntax.Call, outer: _Registration) -> _Registration | None:
    path = dotted_path(node)
    if path[0] == "require" and len(path) == 1 and _required_module(call.receiver) == "node:test":
        path = ("test",)
    is_registration = path[0] in _TESTS | _SUITES and _MODIFIERS.issuperset(path[1:])
    if not (is_registration or _is_subtest(node, call)) or not call.arguments or not syntax.is_end_of_chain(node):
        return None
    title = call.arguments[0]
    rest = call.arguments[1:]
    if isinstance(title.shape, syntax.Function):
        rest = call.arguments
    elif not rest and not _is_text(title):
        return None
    callbacks = [argument for argument in rest if isinstance(argument.shape, syntax.Function)]
    others = [argument for argument in rest if not isinstance(argument.shape, syntax.Container | syntax.Scalar)]
    callback = next(iter(callbacks + others), None)
    if callback is None and not outer.is_suite:
        return None

    registration = _Registration(
        node=node,
        title=None if title is callback else title,
        callback=callback,
        is_suite=not _SUITES.isdisjoint(path) and is_registration,
        is_focused=outer.is_focused or not _FOCUSES.isdisjoint(path),
        names=(*outer.names, _title(title)),
        skips=list(outer.skips),
        inputs=[*outer.inputs, *_looped_over(node, outer.node)],
        setups=[*outer.setups, []],
    )
    if not _SKIPS.isdisjoint(path) or callback is None:
        registration.skips.append(SkipMarker(node))
    _read_modifiers(registration, rest)
    if not callbacks:
        # The arguments that follow one of ava's macros are its inputs.
        registration.inputs += [argument for argument in rest if argument is not callback]
    return registration


def _read_modifiers(registration: _Registration, arguments: Sequence[Node]) -> None:
    node = registration.node
    for modifier in syntax.chained_calls(node)[:-1]:
        if modifier.name in ("each", "for"):
            registration.inputs += modifier.arguments
        elif modifier.name in ("skipIf", "runIf") and modifier.arguments:
            registration.skips.append(SkipMarker(node, modifier.arguments[0], skips_when=modifier.name == "skipIf"))
    options = [option for argument in arguments if argument.type == "object" for option in argument.named]
    for option in options:
        name = _property_name(option["key"]) if option.type == "pair" else option.text
        value = option.get("value") or option
        if name in _SKIPS or name == "expectFailure":
            registration.skips.append(SkipMarker(option, value))
        elif name == "only" and not is_scalar(value, False):
            registration.is_focused = True


def _title(node: Node) -> str:
    if isinstance(node.shape, syntax.Function):
        name = node.get("name")
        return "<anonymous>" if name is None else name.text
    if isinstance(node.shape, syntax.Scalar):
        return str(node.shape.value)
    if isinstance(node.shape, syntax.Template):
        pieces = [part if isinstance(part, str) else "${" + _title(part.named[0]) + "}" for part in node.shape.parts]
        return "".join(pieces)
    if isinstance(node.shape, syntax.Binary):
        return f"{_title(node.shape.left)} {node.shape.operator} {_title(node.shape.right)}"
    return "".join(node.text.split()).replace("'", '"')


def _looped_over(node: Node, suite: Node) -> Iterator[Node]:
    """Yields the tables of the loops that declare a test once for each row."""
    for ancestor in node.ancestors():
        if ancestor is suite:
            return
        match ancestor.shape:
            case syntax.Loop(items=Node() as table) | syntax.Call(Node() as table, "forEach" | "map"):
                yield table


def _is_expectation(path: Sequence[str]) -> bool:
    if path[0] in ("expect", "expectTypeOf") or tuple(path[:2]) in (("chai", "expect"), ("t", "expect")):
        return len(path) > 1
    return "should" in path[:-1]


def _expectation(node: Node, path: Sequence[str]) -> Claim | None:
    """Reads `expect(actual).matcher(expected)` and its relatives."""
    calls = syntax.chained_calls(node)
    if isinstance(node.shape, syntax.Member) and re.match(r"to[A-Z]", node.shape.name):
        # A matcher that is not called checks nothing.
        return None
    if "should" in path:
        return Claim("other")
    if path[1] in ("fail", "unreachable") and calls:
        return Claim("failure", messages=calls[0].arguments)
    if not calls or calls[0].name not in ("expect", "soft", "poll", "element", "expectTypeOf"):
        return None
    actual = calls[0].arguments[:1]
    messages = calls[0].arguments[1:]
    expected = [argument for call in calls[1:] for argument in call.arguments]
    if not actual or path[0] == "expectTypeOf":
        return Claim("other")
    if "not" not in path and path[-1] in _EQUALITY and expected:
        return Claim("equal", [*actual, expected[0]], messages)
    if "not" not in path and path[-1] in _TRUTH:
        return Claim("true", actual, messages)
    return Claim("other", [*actual, *expected], messages)


def _is_context_assertion(node: Node, path: Sequence[str]) -> bool:
    """Whether a call such as `t.equal(...)` is made on the object that the runner passes to a test."""
    if len(path) != 2 or path[1] not in _CONTEXT_ASSERTIONS:
        return False
    return path[0] == "t" or path[0] in _test_parameters(node)


def _test_parameters(node: Node) -> set[str]:
    """Returns the names that the tests around a node take from their runner, as in `test("a", ({ equal }) => ...)`."""
    names: set[str] = set()
    for ancestor in node.ancestors():
        if not isinstance(ancestor.shape, syntax.Function) or ancestor.shape.parameters is None:
            continue
        call = None if ancestor.parent is None else ancestor.parent.parent
        if call is not None and isinstance(call.shape, syntax.Call) and call.shape.name in _TESTS | _FOCUSES:
            names |= names_in(ancestor.shape.parameters)
    return names


def _named_assertion(name: str, arguments: Sequence[Node], is_direct: bool) -> Claim | None:
    if name == "fail":
        return Claim("failure", messages=arguments)
    if name == "pass":
        return None
    if (is_direct or name in _TRUTH) and arguments:
        return Claim("true", arguments[:1], arguments[1:])
    if name in _ONE_SUBJECT:
        return Claim("other", arguments[:1], arguments[1:])
    if name in _EQUALITY:
        return Claim("equal", arguments[:2], arguments[2:])
    if name in _TWO_SUBJECTS:
        return Claim("other", arguments[:2], arguments[2:])
    return Claim("other")


def _required_module(node: Node | None) -> str | None:
    """Returns the module that an expression such as `require("x").y` starts from."""
    calls = syntax.chained_calls(node)
    if calls and calls[0].name in ("require", "import") and calls[0].arguments:
        return string_value(calls[0].arguments[0])
    return None


@lru_cache(maxsize=1)
def _assert_bindings(source: syntax.Source) -> frozenset[str]:
    """Returns the names that the file binds to Node's assert module or to its functions."""
    names: set[str] = set()
    for node in source.nodes:
        if node.type == "import_statement" and string_value(node.get("source")) in _ASSERT_MODULES:
            names |= names_in(node)
        elif node.type == "variable_declarator" and _required_module(node.get("value")) in _ASSERT_MODULES:
            names |= names_in(node["name"])
    return frozenset(names)


def _imported_assertions(source: syntax.Source) -> frozenset[str]:
    return _assert_bindings(source) & _CONTEXT_ASSERTIONS - {"strict"}


def _assert_aliases(source: syntax.Source) -> frozenset[str]:
    return _assert_bindings(source) - _imported_assertions(source)


def _is_assert_module(node: Node) -> bool:
    name = dotted_path(node)[0]
    return name == "assert" or name in _assert_aliases(node.source) or _required_module(node) in _ASSERT_MODULES


def _process_event(node: Node) -> str | None:
    match node.shape:
        case syntax.Call(Node() as receiver, "on" | "once" | "addListener" | "prependListener", [event, *_]):
            if receiver.content == b"process":
                return string_value(event)
    return None
