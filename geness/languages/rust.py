"""Rust, whose unit tests live in the source files."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from geness.languages import literals, syntax
from geness.languages.base import Claim, Language, SkipMarker, TestDeclaration, is_runner_variable
from geness.languages.syntax import Node, Shape, dotted_path, is_scalar

_TEST_ATTRIBUTES = frozenset({"test", "rstest", "test_case", "quickcheck", "proptest", "wasm_bindgen_test"})
_PANICS = frozenset({"panic", "unreachable", "unimplemented", "todo", "bail"})
_UNWRAPS = frozenset({"unwrap", "expect", "unwrap_err", "expect_err"})
_OUTPUT = frozenset("print println eprint eprintln dbg trace debug info warn error log".split())
_NUMBER_SUFFIX = re.compile(r"_?([iu](?:8|16|32|64|128|size)|f32|f64)$")
_ONLY_FOR_TESTS = re.compile(r"cfg\((?:test|all\((?:[^()]*,|.*\),)?test(?:,.*)?\)),?\)")
_NEVER = re.compile(r"cfg\((?:any\(\)|false|FALSE|not\(test\))\)")


class Rust(Language):
    extensions = (".rs",)
    comment_types = frozenset({"line_comment", "block_comment"})
    leaf_types = frozenset({"string_literal", "raw_string_literal", "boolean_literal", "line_comment", "block_comment"})
    punctuated_types = frozenset({"token_tree", "token_tree_pattern", "token_repetition", "token_repetition_pattern"})
    embedding_types = frozenset({"token_tree"})
    keeps_tests_in_source = True
    exact_comparisons = frozenset({"eq", "contains", "eq_ignore_ascii_case"})
    range_comparisons = frozenset({"starts_with", "ends_with"})
    pattern_comparisons = frozenset({"matches"})
    range_types = frozenset({"range_pattern", "range_expression"})
    table_builders = frozenset({"insert"})
    main_functions = frozenset({"main"})
    number_types = frozenset("i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64".split())
    returns_last_expression = True
    disabled_statement = b"if false { %s }"

    def grammar(self, extension: str) -> object:
        import tree_sitter_rust

        return tree_sitter_rust.language()

    def embedded_source(self, content: bytes) -> tuple[bytes, int] | None:
        """Reads the arguments of a macro or an attribute as the items of an array."""
        prefix = b"const _: () = "
        return b"%s[%s];" % (prefix, content[1:-1]), len(prefix)

    def shape(self, node: Node) -> Shape | None:
        return _expression_shape(node) or _statement_shape(node)

    def acting_comments(self, comments: Sequence[Node]) -> Iterable[Node]:
        """Picks the code blocks in documentation, which Cargo runs as tests."""
        is_in_block = False
        for comment in comments:
            text = comment.text
            if text.startswith(("/**", "/*!")) and "```" in text:
                yield comment
            elif text.startswith(("///", "//!")):
                is_fence = text[3:].lstrip().startswith("```")
                if is_fence or is_in_block:
                    yield comment
                is_in_block ^= is_fence

    def form_parts(self, node: Node) -> Node | Sequence[Node | str] | None:
        match node.type:
            case "source_file" | "declaration_list":
                return ["items", *_with_sorted_imports(node.children)]
            case "block" if _is_redundant_block(node):
                return node.named[0]
            case "block":
                return ["block", *_with_sorted_imports(node.children)]
            case "use_declaration":
                return [*node.of_type("visibility_modifier"), *sorted(_use_paths(node["argument"]))]
            case "expression_statement" if _needs_no_semicolon(node):
                return node.named[0]
            case "array_expression" if node.get("length") is not None:
                return ["repeated", *node.children]
            case "empty_statement":
                return []
            case "extern_modifier" if not node.named:
                return ["C"]
            case "extern_modifier":
                return [node.named[0].text.strip('"')]
            case "or_pattern" if len(node.named) == 1:
                return node.named[0]
            case "token_tree":
                return _without_trailing_comma(node.children)
        return None

    def find_tests(self, root: Node) -> Iterator[TestDeclaration]:
        return _tests_in(root, (), [])

    def holds_only_tests(self, path: str) -> bool:
        return bool(re.search(r"(?:^|/)tests/|(?:^|[/_])tests?\.rs$", path))

    def test_code(self, root: Node) -> Sequence[Node]:
        return [node for item in _test_items(root) for node in item]

    def splice_tests(self, code: Node, tests: Node) -> bytes | None:
        if _is_test_file(tests):
            return tests.source.content if _is_test_file(code) or not code.named else None
        edits = [(_start_of_documentation(code, item[0].start), item[-1].end, b"") for item in _test_items(code)]
        holders = dict(_holders(code, ()))
        for path, holder in _holders(tests, ()):
            items = [item for item in _items(holder) if _is_test_item(item)]
            if not items:
                continue
            position, addition = _with_missing_modules(holders, path, _joined_text(items))
            edits.append((position, position, addition))
        spliced = b""
        copied_up_to = 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            spliced += code.source.content[copied_up_to:start] + text
            copied_up_to = end
        return spliced + code.source.content[copied_up_to:]

    def module_declarations(self, path: str, root: Node, other: Node, files: Sequence[str]) -> bytes:
        folder = path.removesuffix(".rs")
        if posixpath.basename(path) in ("lib.rs", "main.rs", "mod.rs"):
            folder = posixpath.dirname(path)
        already_declared = _modules_in_other_files(other)
        items = []
        for name, item in _modules_in_other_files(root).items():
            module = posixpath.join(folder, name)
            is_needed = any(file == f"{module}.rs" or file.startswith(f"{module}/") for file in files)
            if is_needed and name not in already_declared:
                items.append(item)
        if not items:
            return b""
        return _joined_text(items)

    def check(self, node: Node) -> Claim | None:
        if isinstance(node.shape, syntax.Throw):
            return Claim("failure", messages=node.named)
        if node.type == "try_expression":
            return Claim("other")
        if not isinstance(node.shape, syntax.Call):
            return None
        name = node.shape.name
        arguments = node.shape.arguments
        if node.type != "macro_invocation":
            if name in _UNWRAPS and node.shape.receiver is not None:
                return Claim("other", messages=arguments)
            if name == "Err" and node.parent is not None and isinstance(node.parent.shape, syntax.Return):
                return Claim("failure", messages=arguments)
            return None
        name = name.removeprefix("debug_").removeprefix("prop_")
        if node.of_type("token_tree"):
            return Claim("other") if "assert" in name else None
        if name in ("assert", "ensure") and arguments:
            return Claim("true", arguments[:1], arguments[1:])
        if name in ("assert_eq", "assert_ne"):
            return Claim("equal" if name == "assert_eq" else "other", arguments[:2], arguments[2:])
        return Claim("other") if "assert" in name else None

    def is_assertion_helper(self, node: Node, call: syntax.Call) -> bool:
        if node.type == "macro_invocation" and call.name in _asserting_macros(node.source):
            return True
        return super().is_assertion_helper(node, call)

    def is_output(self, path: Sequence[str]) -> bool:
        return path[-1] in _OUTPUT and path[0] in (path[-1], "log", "tracing", "std")

    def is_error(self, path: Sequence[str]) -> bool:
        if path[-1] in ("Err", "anyhow", "eyre", "format_err"):
            return True
        return any(name.endswith("Error") for name in path)

    def runner_reference(self, node: Node) -> str | None:
        if node.type == "macro_definition" and node["name"].text in ("assert", "assert_eq", "assert_ne"):
            # A macro that is defined inside a function can't reach a test.
            if any(ancestor.type == "function_item" for ancestor in node.ancestors()):
                return None
            return f"a new definition of {node['name'].text}!"
        if node.type == "macro_invocation" and node["macro"].content == b"cfg" and "test" in syntax.names_in(node):
            return "a use of cfg!(test)"
        if node.type == "attribute" and re.match(r"cfg\(.*\bnot\(test\)", _compact(node)):
            return "code that is left out of tests by cfg(not(test))"
        match node.shape:
            case syntax.Scalar(str(text)) if is_runner_variable(text, {"NEXTEST", "RUST_TEST_THREADS"}):
                return f"a use of the variable {text}"
            case syntax.Function("eq") as function if syntax.only_returns_true(function):
                return "an eq that is always true"
        return None

    def runner_hook(self, node: Node) -> str | None:
        if node.type == "attribute" and _attribute_name(node) in ("test_runner", "ctor", "dtor"):
            return f"the attribute {_attribute_name(node)}"
        return None

    def is_successful_exit(self, node: Node) -> bool:
        match node.shape:
            case syntax.Call(_, "exit" | "_exit", [code]) if dotted_path(node)[-2:-1] in ((), ("process",), ("libc",)):
                return is_scalar(code, 0)
        return False

    def can_mutate(self, node: Node) -> bool:
        if any(part.type in ("let_condition", "let_chain") for part in node.walk()):
            return False
        if isinstance(node.shape, syntax.Statement):
            # The call may be what gives a variable its type, or may never return.
            call = node.shape.expression
            return node.content.endswith(b";") and call.type == "call_expression" and dotted_path(call)[-1] != "exit"
        for ancestor in node.ancestors():
            if ancestor.type in ("token_tree", "macro_definition") or ancestor.type.endswith("_pattern"):
                return False
            if ancestor.type == "macro_invocation" and dotted_path(ancestor)[-1] not in ("vec", "format"):
                return False
            if ancestor.type in ("enum_variant", "field_expression") and node.parent is ancestor:
                return node.field == "value" and ancestor.type == "field_expression"
        is_format = node.type == "string_literal" and node.parent is not None and node.parent.field == "arguments"
        return node.field != "length" and not is_format


def _expression_shape(node: Node) -> Shape | None:
    match node.type:
        case "identifier" | "self":
            return syntax.Name(node.text)
        case "integer_literal" | "float_literal":
            return _number(node.text)
        case "boolean_literal":
            return syntax.Scalar(node.text == "true")
        case "string_literal" | "raw_string_literal" | "char_literal":
            return _string(node)
        case "field_expression":
            return syntax.Member(node["value"], node["field"].text)
        case "scoped_identifier" if node.get("path") is not None:
            return syntax.Member(node["path"], node["name"].text)
        case "index_expression":
            return syntax.Index(node.named[0], node.named[1])
        case "call_expression":
            call = syntax.call(node["function"], node["arguments"].named)
            call.constructs = call.name[:1].isupper()
            return call
        case "macro_invocation":
            return _macro(node)
        case "array_expression" if node.parent is not None and node.parent.type == "macro_invocation":
            return None
        case "array_expression" | "tuple_expression":
            return syntax.Container(node.named)
        case "struct_expression":
            return syntax.Container(node["body"].named)
        case "field_initializer":
            return syntax.NamedValue(node["field"].text, node["value"])
        case "reference_expression" if node.of_type("mutable_specifier"):
            return syntax.Unary("&", node["value"])
        case "reference_expression" | "type_cast_expression":
            return syntax.Wrapper(node["value"])
        case "generic_function":
            return syntax.Wrapper(node["function"])
        case "await_expression" | "try_expression":
            return syntax.Wrapper(node.named[0])
        case "unary_expression" | "negative_literal":
            return syntax.unary(node)
        case "binary_expression":
            return syntax.binary(node["operator"], node["left"], node["right"])
        case "closure_expression":
            return syntax.Function("", node["parameters"], node["body"])
        case "async_block":
            return syntax.Function("", None, node.named[-1])
        case "array_type" | "type_arguments" | "type_parameters" | "type_item" | "macro_definition":
            return syntax.Inert()
    return None


def _statement_shape(node: Node) -> Shape | None:
    match node.type:
        case "expression_statement" if not node.content.endswith(b";"):
            return syntax.Block(node.named)
        case "expression_statement":
            return syntax.Statement(node.named[0])
        case "let_declaration" if node.get("alternative") is not None:
            return syntax.If(node["value"], node["pattern"], node["alternative"])
        case "let_declaration" | "let_condition":
            return syntax.Assignment(node["pattern"], node.get("value"), declares=True)
        case "const_item" | "static_item":
            return syntax.Assignment(node["name"], node.get("value"), declares=True)
        case "assignment_expression" | "compound_assignment_expr":
            return syntax.Assignment(node["left"], node["right"], declares=False)
        case "block" | "else_clause":
            return syntax.Block(node.named)
        case "if_expression":
            return syntax.If(node["condition"], node["consequence"], node.get("alternative"))
        case "match_expression":
            return syntax.Switch(
                node["value"], [_arm(arm) for arm in node["body"].of_type("match_arm")], is_exhaustive=True
            )
        case "for_expression":
            return syntax.Loop(node["body"], target=node["pattern"], items=node["value"])
        case "while_expression" | "loop_expression":
            return syntax.Loop(node["body"], condition=node.get("condition"))
        case "return_expression":
            return syntax.Return(node.first)
        case "break_expression" | "continue_expression":
            # In Rust a `break` inside a `match` leaves the loop, as only `continue` does in other languages.
            return syntax.Jump(is_break=False)
        case "function_item":
            return syntax.Function(node["name"].text, node["parameters"], node["body"], node.get("return_type"))
        case "impl_item" | "trait_item" | "mod_item" if node.get("body") is not None:
            return syntax.Class(_holder_name(node))
        case "use_declaration" | "extern_crate_declaration" | "mod_item":
            return syntax.Import([part.text for part in node.walk() if part.type == "identifier"])
        case "attribute_item" | "inner_attribute_item":
            return syntax.Inert()
    return None


def _number(text: str) -> syntax.Scalar | None:
    suffix = _NUMBER_SUFFIX.search(text)
    if suffix is None or (text.startswith("0x") and suffix[1].startswith("f")):
        return literals.number(text)
    return literals.number(text[: suffix.start()], suffix[1])


def _string(node: Node) -> syntax.Scalar:
    text = node.text
    tag = text[0] if text[0] in "bc" else ""
    text = text.removeprefix(tag)
    if node.type == "raw_string_literal":
        return syntax.Scalar(text[1:].strip("#")[1:-1], tag)
    # A backslash at the end of a line also swallows the indentation of the next one.
    inner = re.sub(r"(\\\\)|\\\n\s*", r"\1", text[1:-1])
    return syntax.Scalar(literals.unescape(inner), "char" if node.type == "char_literal" else tag)


def _macro(node: Node) -> Shape:
    arguments = node.named[-1]
    call = syntax.call(node["macro"], arguments.named)
    if call.name in _PANICS:
        return syntax.Throw(arguments)
    if call.name == "vec":
        return syntax.Container(call.arguments)
    return call


def _arm(arm: Node) -> syntax.Case:
    pattern = arm["pattern"]
    guard = pattern.get("condition")
    return syntax.Case(arm, [part for part in pattern.named if part is not guard], [arm["value"]], guard)


@lru_cache(maxsize=1)
def _asserting_macros(source: syntax.Source) -> set[str]:
    """Returns the names of the macros that the file defines and that assert something."""
    names = set()
    for node in source.nodes:
        if node.type != "macro_definition":
            continue
        if any("assert" in name or name in _PANICS | _UNWRAPS for name in syntax.names_in(node)):
            names.add(node["name"].text)
    return names


def _is_redundant_block(node: Node) -> bool:
    """Whether rustfmt may add or remove the braces of the block."""
    is_body = node.parent is not None and node.parent.type in ("match_arm", "closure_expression")
    return is_body and len(node.children) == 1


def _needs_no_semicolon(statement: Node) -> bool:
    leaves = isinstance(statement.named[0].shape, syntax.Return | syntax.Jump)
    return leaves or not statement.content.endswith(b";") or statement.next_sibling() is not None


def _without_trailing_comma(tokens: Sequence[Node]) -> Sequence[Node]:
    if len(tokens) > 2 and tokens[-2].type == ",":
        return [*tokens[:-2], tokens[-1]]
    return tokens


def _use_paths(node: Node) -> list[str]:
    if node.type == "use_list":
        return [path for item in node.named for path in _use_paths(item)]
    if node.type == "scoped_use_list":
        prefix = node.get("path")
        start = "" if prefix is None else _compact(prefix)
        return [f"{start}::{path}".removesuffix("::self") for path in _use_paths(node["list"])]
    return [_compact(node)]


def _with_sorted_imports(children: Sequence[Node]) -> list[Node]:
    """Sorts each run of imports, as rustfmt does. An import moves together with its attributes."""
    items: list[list[Node]] = []
    run_start = 0
    for item in _grouped(children):
        items.append(item)
        if not isinstance(item[-1].shape, syntax.Import):
            items[run_start:-1] = sorted(items[run_start:-1], key=_forms)
            run_start = len(items)
    items[run_start:] = sorted(items[run_start:], key=_forms)
    return [node for item in items for node in item]


def _forms(item: Sequence[Node]) -> list[str]:
    return [node.form for node in item]


def _compact(node: Node) -> str:
    return "".join(node.text.split())


def _attribute_name(attribute: Node) -> str:
    return dotted_path(attribute.named[0])[-1]


def _grouped(children: Sequence[Node]) -> Iterator[list[Node]]:
    """Yields each item as a list of its attributes and then the item itself."""
    item: list[Node] = []
    for child in children:
        item.append(child)
        if child.type != "attribute_item":
            yield item
            item = []


def _items(holder: Node) -> Iterator[list[Node]]:
    return _grouped(holder.named)


def _attributes(item: Sequence[Node]) -> list[Node]:
    """Returns the attributes in front of an item, and those at the top of its body."""
    written = list(item[:-1])
    body = item[-1].get("body")
    if body is not None:
        written += body.of_type("inner_attribute_item")
    return [node.named[0] for node in written]


def _is_test_function(item: Sequence[Node]) -> bool:
    if item[-1].type != "function_item":
        return False
    return any(_attribute_name(attribute) in _TEST_ATTRIBUTES for attribute in _attributes(item))


def _is_test_item(item: Sequence[Node]) -> bool:
    if _is_test_function(item):
        return True
    return any(_ONLY_FOR_TESTS.fullmatch(_compact(attribute)) for attribute in _attributes(item))


def _is_test_file(root: Node) -> bool:
    return any(_ONLY_FOR_TESTS.fullmatch(_compact(node.named[0])) for node in root.of_type("inner_attribute_item"))


def _holder_name(node: Node) -> str:
    if node.type != "impl_item":
        return node["name"].text
    header = node.source.content[node.start : node["body"].start]
    return " ".join(header.decode(errors="backslashreplace").split())


def _holders(holder: Node, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Yields the file and the body of each module, `impl` and trait in it that is not only for tests."""
    yield path, holder
    for item in _items(holder):
        if isinstance(item[-1].shape, syntax.Class) and not _is_test_item(item):
            yield from _holders(item[-1]["body"], (*path, item[-1].shape.name))


def _test_items(root: Node) -> list[list[Node]]:
    if _is_test_file(root):
        return list(_items(root))
    return [item for _, holder in _holders(root, ()) for item in _items(holder) if _is_test_item(item)]


def _modules_in_other_files(root: Node) -> dict[str, list[Node]]:
    """Returns each `mod name;` at the top of a file, with its attributes."""
    modules = {}
    for item in _items(root):
        if item[-1].type == "mod_item" and item[-1].get("body") is None:
            modules[item[-1]["name"].text.removeprefix("r#")] = item
    return modules


def _start_of_documentation(root: Node, start: int) -> int:
    """Returns where the comments directly above an item begin. Without its item, a doc comment would not compile."""
    for comment in reversed(root.source.comments):
        if comment.end <= start:
            if not comment.text.startswith(("///", "/**")) or root.source.content[comment.end : start].strip():
                break
            start = comment.start
    return start


def _joined_text(items: Sequence[Sequence[Node]]) -> bytes:
    content = items[0][0].source.content
    return b"".join(b"\n%s\n" % content[item[0].start : item[-1].end] for item in items)


def _end_of(holder: Node) -> int:
    if holder.parent is None:
        return len(holder.source.content)
    return holder.end - len(b"}")


def _with_missing_modules(
    holders: dict[tuple[str, ...], Node], path: tuple[str, ...], text: bytes
) -> tuple[int, bytes]:
    """Returns where to add tests, and their text inside any of their modules that the code doesn't have."""
    while path not in holders:
        name = path[-1].encode()
        header = name if re.match(rb"(?:unsafe )?impl\b", name) else b"mod " + name
        text = b"\n%s {%s}\n" % (header, text)
        path = path[:-1]
    return _end_of(holders[path]), text


def _skip_markers(attributes: Sequence[Node]) -> Iterator[SkipMarker]:
    for attribute in attributes:
        text = _compact(attribute)
        name = _attribute_name(attribute)
        if name == "ignore" or _NEVER.fullmatch(text):
            yield SkipMarker(attribute)
        elif name == "cfg" and text != "cfg(test)":
            yield SkipMarker(attribute, depends_on_environment="any()" not in text)
        elif name == "cfg_attr" and "ignore" in syntax.names_in(attribute):
            yield SkipMarker(
                attribute, depends_on_environment=not text.startswith(("cfg_attr(test,", "cfg_attr(all(),"))
            )


def _tests_in(holder: Node, modules: tuple[str, ...], skips: Sequence[SkipMarker]) -> Iterator[TestDeclaration]:
    if holder.parent is None:
        skips = list(_skip_markers([node.named[0] for node in holder.of_type("inner_attribute_item")]))
    for item in _items(holder):
        node = item[-1]
        attributes = _attributes(item)
        own_skips = [*skips, *_skip_markers(attributes)]
        if node.type == "mod_item" and node.get("body") is not None:
            yield from _tests_in(node["body"], (*modules, node["name"].text), own_skips)
        elif _is_test_function(item):
            cases = [one for one in attributes if _attribute_name(one) not in ("ignore", "cfg", "cfg_attr", "doc")]
            yield TestDeclaration(
                qualified_name=(*modules, node["name"].text),
                nodes=item,
                name=node["name"],
                body=node["body"],
                skips=own_skips,
                inputs=[*cases, node["parameters"]],
                expectations=[one for one in attributes if _attribute_name(one) == "should_panic"],
            )
