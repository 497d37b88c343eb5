"""Where the code on each line of a JavaScript, TypeScript or Go file starts. Comments, types and braces are no code."""

import posixpath
from collections import defaultdict

_KEYWORDS = frozenset("return break continue throw if for while switch await yield new delete defer go goto".split())
_NEVER_RUNS = frozenset(
    """
    comment html_comment hash_bang_line type_annotation type_alias_declaration interface_declaration type_arguments
    type_parameters type_identifier predefined_type ambient_declaration function_signature method_signature
    abstract_method_signature index_signature implements_clause accessibility_modifier object_type type_declaration
    import_statement import_declaration export_clause jsx_closing_element
    """.split()
)


def _grammar(extension: str) -> object:
    # Importing a grammar takes time, and most commands read no source.
    import tree_sitter_go
    import tree_sitter_javascript
    import tree_sitter_typescript

    if extension == ".go":
        return tree_sitter_go.language()
    if extension == ".tsx":
        return tree_sitter_typescript.language_tsx()
    if extension.endswith("ts"):
        return tree_sitter_typescript.language_typescript()
    return tree_sitter_javascript.language()


def code_columns(path: str, content: bytes) -> dict[int, list[int]] | None:
    """Returns, by line from 1, the byte offsets in that line of its names, values and keywords that act.

    Returns None if the file has a syntax error.
    """
    import tree_sitter

    parser = tree_sitter.Parser(tree_sitter.Language(_grammar(posixpath.splitext(path)[1])))
    root = parser.parse(content).root_node
    if root.has_error:
        return None
    columns = defaultdict(list)
    pending = list(reversed(root.children))
    while pending:
        node = pending.pop()
        is_bare_field = node.type == "public_field_definition" and node.child_by_field_name("value") is None
        is_blank_text = node.type == "jsx_text" and not (node.text or b"").strip()
        if node.type in _NEVER_RUNS or is_bare_field or is_blank_text:
            continue
        if node.children:
            pending.extend(reversed(node.children))
        elif node.is_named or node.type in _KEYWORDS:
            row, column = node.start_point
            columns[row + 1].append(column)
    return dict(columns)
