"""Runs tree-sitter and copies its tree into `Node`s. This is the only module that uses tree-sitter's interface."""

import tree_sitter

from geness.languages.base import Grammar
from geness.languages.syntax import Node, Source

MAX_DEPTH = 250

# The structure of the tree already says everything that these tokens do.
_PUNCTUATION = frozenset({"(", ")", "{", "}", ",", ";", "\n", "\0"})
# In these places a semicolon is an empty statement.
_STATEMENT_FIELDS = frozenset({"body", "consequence", "alternative"})


class _TooDeep(Exception):
    pass


def parse_tree(language: Grammar, extension: str, content: bytes) -> Node | None:
    """Returns the root of the file's tree, or None if the file has a syntax error or is nested too deeply."""
    parser = tree_sitter.Parser(tree_sitter.Language(language.grammar(extension)))
    # Each byte that is not valid UTF-8 becomes one question mark, so the offsets stay the same.
    readable = content.decode(errors="surrogateescape").encode(errors="replace")
    tree = parser.parse(readable)
    if tree.root_node.has_error:
        return None
    source = Source(content)
    try:
        root = _Copier(language, parser, source, readable).copy(tree.walk(), offset=0, depth=0)
    except _TooDeep:
        return None
    root.is_token = False
    _number_nodes(root, source.nodes)
    for comment in language.acting_comments(source.comments):
        holder = comment.parent or root
        holder.directives += (" ".join(comment.text.split()),)
    for node in reversed(source.nodes):
        if node.is_named:
            node.shape = language.shape(node)
    return root


class _Copier:
    def __init__(self, language: Grammar, parser: tree_sitter.Parser, source: Source, readable: bytes) -> None:
        self._language = language
        self._parser = parser
        self._source = source
        self._readable = readable

    def copy(self, cursor: tree_sitter.TreeCursor, offset: int, depth: int) -> Node:
        """Copies the node at the cursor. `offset` turns the cursor's positions into positions in the file."""
        if depth > MAX_DEPTH:
            raise _TooDeep
        language = self._language
        raw = cursor.node
        assert raw is not None
        start = raw.start_byte + offset
        node = Node(self._source, raw.type, cursor.field_name, start, raw.end_byte + offset, raw.is_named)
        if node.type in language.embedding_types:
            embedded = self._copy_embedded(node, depth)
            if embedded is not None:
                return embedded
        if not node.is_named or node.type in language.leaf_types or not cursor.goto_first_child():
            return node

        node.is_token = False
        keeps_punctuation = node.type in language.punctuated_types
        while True:
            child = self.copy(cursor, offset, depth + 1)
            child.parent = node
            if child.type in language.comment_types:
                self._source.comments.append(child)
            elif keeps_punctuation or child.type not in _PUNCTUATION or child.field in _STATEMENT_FIELDS:
                node.children.append(child)
            if not cursor.goto_next_sibling():
                break
        cursor.goto_parent()

        if node.type in language.transparent_types and len(node.children) == 1:
            only_child = node.children[0]
            only_child.field = node.field
            return only_child
        return node

    def _copy_embedded(self, node: Node, depth: int) -> Node | None:
        embedded = self._language.embedded_source(self._readable[node.start : node.end])
        if embedded is None:
            return None
        program, start = embedded
        root = self._parser.parse(program).root_node
        raw = root.descendant_for_byte_range(start, start + node.end - node.start)
        if root.has_error or raw is None or raw.start_byte != start:
            return None
        copied = self.copy(raw.walk(), node.start - start, depth + 1)
        copied.field = node.field
        return copied


def _number_nodes(node: Node, nodes: list[Node]) -> None:
    node.index = len(nodes)
    nodes.append(node)
    for child in node.children:
        _number_nodes(child, nodes)
    node.last_index = len(nodes) - 1
