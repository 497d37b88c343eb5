"""Builds the facts about each test from its declaration."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from geness.languages.assertions import AssertionFinder, Findings
from geness.languages.base import SkipMarker, TestDeclaration
from geness.languages.facts import Assertion, Constant, Skip, TestFunction
from geness.languages.forms import digest, form_without
from geness.languages.syntax import Call, Function, If, Import, Inert, Member, Name, Node, Throw, dotted_path


@dataclass
class _Usage:
    """What one piece of code holds itself, and the helpers and constants that it refers to."""

    calls: set[str] = field(default_factory=set)
    literals: set[Constant] = field(default_factory=set)
    references: set[Node] = field(default_factory=set)


def _guards(test: Node) -> Iterator[SkipMarker]:
    """Yields a skip for each `if` that decides whether the test is declared at all."""
    for ancestor in test.ancestors():
        if isinstance(ancestor.shape, If):
            yield SkipMarker(ancestor, ancestor.shape.condition, not ancestor.shape.consequence.contains(test))


class TestReader:
    __test__ = False

    def __init__(self, finder: AssertionFinder, file_skips: Iterable[Skip]) -> None:
        self._finder = finder
        self._language = finder.language
        self._values = finder.values
        self._file_skips = tuple(file_skips)
        self._usages: dict[Node, _Usage] = {}

    def read(self, declaration: TestDeclaration) -> TestFunction:
        findings = Findings()
        used = list(declaration.inputs)
        if declaration.body is not None:
            findings = self._finder.in_test(declaration.body)
            used.append(declaration.body)
        usage = self._total_usage(used)
        expectations = []
        for node in declaration.expectations:
            form = node.form or digest(node.text.split())
            expectations.append(Assertion(node.line, form, can_fail=True, conditional=False))
        name = set() if declaration.name is None else {declaration.name}
        return TestFunction(
            qualified_name=declaration.qualified_name,
            first_line=declaration.nodes[0].line,
            last_line=declaration.nodes[-1].last_line,
            form=form_without(self._language, declaration.nodes, name),
            assertions=(*expectations, *findings.assertions),
            skips=(*self._inherited_skips(declaration), *findings.skips),
            calls=frozenset(usage.calls),
            literals=frozenset(usage.literals | declaration.values),
        )

    def _inherited_skips(self, declaration: TestDeclaration) -> list[Skip]:
        skips = list(self._file_skips)
        for marker in [*declaration.skips, *_guards(declaration.nodes[0])]:
            skip = self._finder.skip(marker)
            if skip is not None:
                skips.append(skip)
        for body in declaration.setup:
            skips += self._finder.in_helper(body).skips
        return skips

    def _total_usage(self, nodes: list[Node]) -> _Usage:
        total = _Usage(references=set(nodes))
        pending = list(nodes)
        while pending:
            usage = self._usage(pending.pop())
            total.calls |= usage.calls
            total.literals |= usage.literals
            pending += usage.references - total.references
            total.references |= usage.references
        return total

    def _usage(self, root: Node) -> _Usage:
        if root in self._usages:
            return self._usages[root]
        usage = _Usage()
        messages: set[Node] = set()
        for node in root.walk():
            if not node.is_named:
                continue
            if node not in messages:
                for message in self._messages(node, root):
                    messages.update(message.walk())
            if node not in messages:
                self._add_literals(node, usage)
            self._add_call(node, usage)
        self._usages[root] = usage
        return usage

    def _messages(self, node: Node, root: Node) -> list[Node]:
        """Returns the parts of a node whose literals are neither inputs nor expected values."""
        if isinstance(node.shape, Inert):
            # An annotation counts only where it is given as the input of a test.
            return [] if node is root else [node]
        if isinstance(node.shape, Import | Throw) or self._language.skip(node) is not None:
            return [node]
        if isinstance(node.shape, Call) and self._language.is_output(dotted_path(node)):
            return [node]
        check = self._language.check(node)
        if check is not None:
            return list(check.messages)
        return list(self._language.titles(node))

    def _add_literals(self, node: Node, usage: _Usage) -> None:
        literal = self._values.own_literal(node)
        if literal is not None:
            usage.literals.add(literal)
        if isinstance(node.shape, Name | Member):
            definition = self._values.scopes.definition(node)
            if definition is None or isinstance(definition.shape, Function):
                return
            # The constants of the code under test are not the test's, even if they are in the same file.
            is_test_code = self._finder.test_code is None or definition in self._finder.test_code
            if is_test_code and not self._is_in_same_function(node, definition):
                usage.references.add(definition)

    def _is_in_same_function(self, node: Node, definition: Node) -> bool:
        scope = self._values.scopes.enclosing(definition)
        return isinstance(scope.shape, Function) and scope is self._values.scopes.enclosing(node)

    def _add_call(self, node: Node, usage: _Usage) -> None:
        helper = self._finder.helper(node)
        if helper is not None:
            usage.references.add(helper.body)
            return
        if not isinstance(node.shape, Call) or not node.shape.name:
            return
        language = self._language
        path = dotted_path(node)
        if language.is_output(path) or language.is_runner_call(path) or language.check(node) is not None:
            return
        usage.calls.add(node.shape.name)
