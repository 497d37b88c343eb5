"""Finds the places where code chooses a result by comparing with literals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from geness.languages.base import Comparisons
from geness.languages.facts import Branch, Constant
from geness.languages.forms import digest
from geness.languages.syntax import (
    Assignment,
    Binary,
    Block,
    Call,
    Case,
    ComparisonChain,
    Container,
    Entry,
    Function,
    If,
    Index,
    Loop,
    Member,
    Name,
    NamedValue,
    Node,
    Return,
    Statement,
    Switch,
    Try,
    Unary,
    Wrapper,
    dotted_path,
    is_scalar,
    unwrap,
)
from geness.languages.values import Values

# Listing every sibling of every entry would take quadratic space in a large table.
MAX_SIBLINGS = 100

_Match = Literal["exact", "range"]


@dataclass(frozen=True)
class _Comparison:
    match: _Match
    keys: frozenset[Constant]
    # The form of the expression that is compared with the keys.
    subject: str
    # False if the condition holds for every value but the keys, as with `!=`.
    selects: bool = True


def find_branches(language: Comparisons, values: Values, nodes: Iterable[Node]) -> tuple[Branch, ...]:
    """Looks at the nodes, which must be in the order of the source."""
    finder = _BranchFinder(language, values)
    for node in nodes:
        finder.visit(node)
    branches = []
    for group in finder.groups.values():
        keys = [branch.keys for branch in group]
        for position, branch in enumerate(group):
            start = max(0, min(position - MAX_SIBLINGS // 2, len(keys) - MAX_SIBLINGS - 1))
            siblings = keys[start:position] + keys[position + 1 : start + MAX_SIBLINGS + 1]
            branches.append(replace(branch, sibling_keys=tuple(siblings)))
    return tuple(sorted(branches, key=lambda branch: branch.line))


class _BranchFinder:
    def __init__(self, language: Comparisons, values: Values) -> None:
        self._language = language
        self._values = values
        # The branches that are siblings, under the node that holds them and the expression that they compare.
        self.groups: dict[tuple[Node | None, str], list[Branch]] = defaultdict(list)
        self._seen_conditions: set[Node] = set()
        self._named_data: dict[Node, set[Constant]] = {}

    def visit(self, node: Node) -> None:
        match node.shape:
            case If(condition, consequence, alternative):
                otherwise = alternative or _statement_after(node)
                self._add_condition(node, condition, [consequence], [] if otherwise is None else [otherwise])
            case Switch() as switch:
                self._add_switch(node, switch)
            case Loop(condition=Node() as condition):
                self._comparisons(condition)
            case Entry(key, value):
                self._add_entry(node, node.parent, [key], value)
            case Container(items):
                self._add_rows(node, items)
            case Assignment(Node(shape=Index(owner, key)), Node() as value):
                self._add_entry(node, self._values.scopes.enclosing(node), [key], value, owner.form)
            case Call(_, name) as call if self._builds_table(node, name):
                self._add_table_call(node, call)
            case Binary() | Call() | ComparisonChain() if node not in self._seen_conditions:
                self._add_expression(node)

    def _add(self, holder: Node | None, node: Node, comparison: _Comparison, form: str, body: Sequence[Node]) -> None:
        results: set[Constant] = set()
        for part in body:
            results |= self._results(part)
        # The values are part of the form, because a named constant can change while the code stays the same.
        values = [repr(sorted(map(repr, literals))) for literals in (comparison.keys, results)]
        form = digest([comparison.match, form, *values, *(part.form for part in body)])
        is_plain = not results and self._gives_fixed_value(node, body)
        branch = Branch(
            node.line, form, comparison.match, comparison.keys, frozenset(results), gives_plain_value=is_plain
        )
        self.groups[holder, comparison.subject].append(branch)

    def _gives_fixed_value(self, node: Node, body: Sequence[Node]) -> bool:
        match node.shape:
            case If():
                return any(self._gives_constant(part) for part in body)
            case Binary("==" | "in") if node.parent is not None:
                # `x == "a" or f(x)` is true for that one value.
                return isinstance(node.parent.shape, Binary) and node.parent.shape.operator == "or"
        return False

    def _gives_constant(self, node: Node) -> bool:
        """Whether an expression is a constant, or a statement does nothing but return one."""
        match node.shape:
            case Block([only]) | Statement(only) | Return(Node() as only):
                return self._gives_constant(only)
        return self._values.is_constant(node)

    def _add_condition(self, node: Node, condition: Node, body: Sequence[Node], otherwise: Sequence[Node]) -> None:
        merged: dict[tuple[_Match, bool], list[_Comparison]] = defaultdict(list)
        for comparison in self._comparisons(condition):
            merged[comparison.match, comparison.selects].append(comparison)
        for (match, selects), comparisons in merged.items():
            keys = frozenset(key for comparison in comparisons for key in comparison.keys)
            subject = " ".join(sorted({comparison.subject for comparison in comparisons}))
            holder = self._values.scopes.enclosing(node)
            self._add(holder, node, _Comparison(match, keys, subject), condition.form, body if selects else otherwise)

    def _add_expression(self, node: Node) -> None:
        """Adds a comparison that is used as a value, as in `x == 17 and 42 or f(x)` or `return x in (2, 3)`."""
        match node.shape:
            case Binary("or", _, left, right):
                if isinstance(left.shape, Binary) and left.shape.operator in ("!=", "not in"):
                    self._add_condition(node, left, [], [right])
            case Binary("and", _, left, right) if self._results(right):
                self._add_condition(node, left, [right], [])
            case _:
                if node.parent is not None and not isinstance(node.parent.shape, Statement):
                    self._add_condition(node, node, [], [])

    def _add_switch(self, node: Node, switch: Switch) -> None:
        bodies = [case.body for case in switch.cases]
        if switch.falls_through:
            for position in reversed(range(len(bodies) - 1)):
                bodies[position] = bodies[position] or bodies[position + 1]
        for case, body in zip(switch.cases, bodies, strict=True):
            if case.guard is not None:
                self._add_condition(case.node, case.guard, body, [])
            if switch.subject is None or is_scalar(switch.subject, True):
                for label in case.labels:
                    self._add_condition(case.node, label, body, [])
            else:
                self._add_case(node, switch.subject, case, body)

    def _add_case(self, switch: Node, subject: Node, case: Case, body: Sequence[Node]) -> None:
        comparison = self._pattern(case.labels, subject)
        if comparison.keys:
            form = digest([subject.form, *(label.form for label in case.labels)])
            self._add(switch, case.node, comparison, form, body)

    def _pattern(self, patterns: Sequence[Node], subject: Node) -> _Comparison:
        match: _Match = "exact"
        keys: set[Constant] = set()
        pending = list(patterns)
        while pending:
            pattern = pending.pop()
            if pattern.type in self._language.range_types:
                match = "range"
            value = self._values.fold(pattern)
            is_alternative = isinstance(pattern.shape, Binary) and pattern.shape.operator == "|"
            if value is None or is_alternative:
                pending += pattern.named
            else:
                keys.add(value)
        return _Comparison(match, frozenset(keys), subject.form)

    def _add_entry(
        self, node: Node, holder: Node | None, keys: Sequence[Node | str], value: Node, table: str = ""
    ) -> None:
        literals: set[Constant] = set()
        for key in keys:
            if isinstance(key, str):
                literals.add(key)
            else:
                literals |= self._data(key)
        if literals:
            self._add(holder, node, _Comparison("exact", frozenset(literals), table), "entry", [value])

    def _add_rows(self, node: Node, items: Sequence[Node]) -> None:
        """Adds a list of pairs, or of longer rows whose last item is the result."""
        rows = []
        for item in items:
            row = unwrap(item).shape
            if not isinstance(row, Container) or len(row.items) < 2 or isinstance(row.items[0].shape, Entry):
                return
            rows.append(row.items)
        for item, cells in zip(items, rows, strict=True):
            self._add_entry(item, node, cells[:-1], cells[-1])

    def _builds_table(self, node: Node, name: str) -> bool:
        builders = self._language.table_builders
        return name in builders or ".".join(dotted_path(node)[-2:]) in builders

    def _add_table_call(self, node: Node, call: Call) -> None:
        arguments = call.positional
        holder = node if len(arguments) > 2 else self._values.scopes.enclosing(node)
        table = ".".join(dict.fromkeys(dotted_path(node)))
        for key, value in zip(arguments[::2], arguments[1::2], strict=False):
            self._add_entry(key, holder, [key], value, table)
        for argument in call.arguments:
            if isinstance(argument.shape, NamedValue):
                self._add_entry(argument, node, [argument.shape.name], argument.shape.value)

    def _comparisons(self, node: Node, follows_names: bool = True) -> list[_Comparison]:
        """Returns the comparisons with literals that a condition is made of."""
        self._seen_conditions.add(node)
        match node.shape:
            case Wrapper(inner):
                return self._comparisons(inner, follows_names)
            case Unary("not", operand):
                return [_negate(comparison) for comparison in self._comparisons(operand, follows_names)]
            case Binary("and" | "or", _, left, right):
                return self._comparisons(left, follows_names) + self._comparisons(right, follows_names)
            case Binary("==" | "in" | "!=" | "not in" as operator, _, left, right):
                return self._compare("exact", [left, right], selects=operator in ("==", "in"))
            case Binary("<" | "<=" | ">" | ">=", _, left, right):
                return self._compare("range", [left, right])
            case ComparisonChain(tokens, operands):
                return self._compare("exact" if tokens[0].type == "==" else "range", operands)
            case Call() as call:
                return self._compare_by_call(call)
            case Assignment(pattern, Node() as subject):
                comparison = self._pattern([pattern], subject)
                return [comparison] if comparison.keys else []
            case Name() if follows_names:
                definition = self._values.scopes.definition(node)
                if definition is not None:
                    return self._comparisons(definition, follows_names=False)
        return []

    def _compare_by_call(self, call: Call) -> list[_Comparison]:
        operands = list(call.arguments)
        if call.name in self._language.pattern_comparisons and operands:
            comparison = self._pattern(operands[1:] or operands, operands[0])
            return [comparison] if comparison.keys else []
        if call.receiver is not None:
            operands.append(call.receiver)
        if call.name in self._language.exact_comparisons:
            return self._compare("exact", operands)
        if call.name in self._language.range_comparisons:
            return self._compare("range", operands)
        return []

    def _compare(self, match: _Match, operands: Sequence[Node], selects: bool = True) -> list[_Comparison]:
        keys: set[Constant] = set()
        subjects = []
        for operand in operands:
            if operand.type in self._language.range_types:
                return [replace(self._pattern([operand], operand), subject=operands[0].form)]
            literals = self._keys(operand)
            keys |= literals
            if not literals:
                subjects.append(operand.form)
            if isinstance(operand.shape, Call) and operand.shape.name == "range":
                match = "range"
        if not keys:
            return []
        return [_Comparison(match, frozenset(keys), " ".join(subjects), selects)]

    def _keys(self, operand: Node) -> set[Constant]:
        """Returns the literals of an operand. A named map is left out, because its entries are branches themselves."""
        definition = self._values.scopes.definition(operand)
        if definition is not None and isinstance(definition.shape, Container):
            items = definition.shape.items
            if items and isinstance(items[0].shape, Entry):
                return set()
        return self._data(operand)

    def _results(self, node: Node) -> set[Constant]:
        """Returns the literals that a statement returns or assigns, or that an expression evaluates to."""
        parts: Sequence[Node | None]
        match node.shape:
            case Block(statements):
                parts = statements
            case If(_, consequence, alternative):
                parts = [consequence, alternative]
            case Return(value) | Assignment(_, value) | Try(value):
                parts = [value]
            case Function(body=body, name=""):
                parts = [body]
            case Statement(expression) if not isinstance(unwrap(expression).shape, Call):
                parts = [expression]
            case _:
                return self._data(node)
        results: set[Constant] = set()
        for part in parts:
            if part is not None:
                results |= self._results(part)
        return results

    def _data(self, node: Node, follows_names: bool = True) -> set[Constant]:
        """Returns the literals that are the value of an expression, or are held in it unchanged."""
        folded = self._values.fold(node, follows_names)
        if folded is not None:
            return {folded}
        parts: Sequence[Node] = ()
        match node.shape:
            case Wrapper(inner) | Unary("&", inner) | Entry(_, inner) | NamedValue(_, inner):
                parts = [inner]
            case Container(items):
                parts = items
            case Call() as call:
                parts = self._wrapped_by(node, call)
            case Name() | Member() if follows_names:
                return self._data_of_name(node)
        literals: set[Constant] = set()
        for part in parts:
            literals |= self._data(part, follows_names)
        return literals

    def _data_of_name(self, node: Node) -> set[Constant]:
        definition = self._values.scopes.definition(node)
        if definition is None:
            return set()
        if definition not in self._named_data:
            self._named_data[definition] = self._data(definition, follows_names=False)
        return self._named_data[definition]

    def _wrapped_by(self, node: Node, call: Call) -> Sequence[Node]:
        """Returns the values that a call only wraps or converts, as `Some(5)` and `"x".to_string()` do."""
        path = dotted_path(node)
        if self._language.is_output(path) or self._language.is_error(path):
            return ()
        if call.constructs:
            return call.arguments
        if any(self._is_variable(argument) for argument in call.arguments):
            return ()
        if call.receiver is None or call.name[:1].isupper():
            return call.arguments
        if not call.arguments:
            return [call.receiver]
        if not isinstance(call.receiver.shape, Call) and dotted_path(call.receiver)[-1][:1].isupper():
            return call.arguments
        return ()

    def _is_variable(self, node: Node) -> bool:
        if isinstance(node.shape, NamedValue):
            node = node.shape.value
        if isinstance(unwrap(node).shape, Container | Call):
            return False
        return not self._values.is_constant(node) and self._values.fold(node) is None


def _negate(comparison: _Comparison) -> _Comparison:
    if comparison.match == "range":
        return comparison
    return replace(comparison, selects=not comparison.selects)


def _statement_after(node: Node) -> Node | None:
    """Returns the statement that runs only if the condition of an `if` is false, because the `if` returns."""
    assert isinstance(node.shape, If)
    last = node.shape.consequence
    while isinstance(last.shape, Block) and last.shape.statements:
        last = last.shape.statements[-1]
    if isinstance(last.shape, Statement):
        last = last.shape.expression
    if not isinstance(last.shape, Return):
        return None
    if node.parent is not None and isinstance(node.parent.shape, Statement):
        return node.parent.next_sibling()
    return node.next_sibling()
