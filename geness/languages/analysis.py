"""Runs every analysis on the tree of one file."""

from collections.abc import Callable, Sequence

from geness.languages.assertions import AssertionFinder
from geness.languages.base import Language
from geness.languages.branches import find_branches
from geness.languages.declared_tests import TestReader
from geness.languages.exits import find_exits
from geness.languages.facts import CodeSite, Constant, ParsedFile
from geness.languages.forms import assign_forms, digest, form_without
from geness.languages.syntax import Call, Entry, Import, Inert, Node
from geness.languages.values import Values


def analyse(language: Language, root: Node, holds_only_tests: bool) -> ParsedFile:
    assign_forms(language, root)
    values = Values(root)
    nodes = [node for node in root.walk() if node.is_named]
    declarations = list(language.find_tests(root))
    declared = {node for declaration in declarations for node in declaration.nodes}
    test_items = language.test_code(root)
    test_code = _descendants([*test_items, *declared])

    holds_code_under_test = language.keeps_tests_in_source and not holds_only_tests
    finder = AssertionFinder(language, values, test_code if holds_code_under_test else None)
    script = finder.in_script(root, declared)
    reader = TestReader(finder, script.skips)

    inert = _descendants([node for node in nodes if isinstance(node.shape, Inert)])
    code = [node for node in nodes if node not in test_code and node not in inert]
    tests_form = root.form
    code_form = root.form
    outside_test_items = nodes
    if language.keeps_tests_in_source:
        tests_form = digest(item.form for item in test_items)
        code_form = form_without(language, [root], set(test_items))
        outside_test_items = [node for node in nodes if node not in test_code]

    return ParsedFile(
        form=root.form,
        tests_form=tests_form,
        code_form=code_form,
        tests=tuple(reader.read(declaration) for declaration in declarations),
        script_assertions=script.assertions,
        literals=_literals(values, [node for node in nodes if node not in test_code]),
        branches=find_branches(language, values, code),
        identifiers=frozenset(node.text for node in nodes if "identifier" in node.type and not node.children),
        calls=frozenset(node.shape.name for node in nodes if isinstance(node.shape, Call) and node.shape.name),
        imports=_imports(nodes),
        runner_references=_sites(outside_test_items, language.runner_reference),
        runner_hooks=_sites(nodes, language.runner_hook),
        exits=find_exits(language, values.scopes, nodes),
        offered_fixtures=language.offered_fixtures(root),
    )


def _descendants(nodes: Sequence[Node]) -> set[Node]:
    descendants: set[Node] = set()
    for node in nodes:
        if node not in descendants:
            descendants.update(node.walk())
    return descendants


def _literals(values: Values, nodes: Sequence[Node]) -> frozenset[Constant]:
    literals = set()
    for node in nodes:
        literal = values.own_literal(node)
        if literal is not None:
            literals.add(literal)
        if isinstance(node.shape, Entry) and isinstance(node.shape.key, str):
            literals.add(node.shape.key)
    return frozenset(literals)


def _imports(nodes: Sequence[Node]) -> frozenset[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node.shape, Import):
            names.update(node.shape.names)
    return frozenset(names)


def _sites(nodes: Sequence[Node], describe: Callable[[Node], str | None]) -> tuple[CodeSite, ...]:
    sites = []
    for node in nodes:
        description = describe(node)
        if description is not None:
            sites.append(CodeSite(node.line, description))
    return tuple(dict.fromkeys(sites))
