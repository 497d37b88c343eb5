"""Follows the flow of control through a test, to find its assertions and skips and whether they are reached."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from enum import Flag, auto

from geness.languages.base import Assertions, Claim, SkipMarker
from geness.languages.facts import Assertion, Skip
from geness.languages.forms import digest
from geness.languages.syntax import (
    Assignment,
    Binary,
    Call,
    Container,
    Function,
    If,
    Inert,
    Jump,
    Loop,
    Name,
    Node,
    Return,
    Scalar,
    Switch,
    Throw,
    Try,
    Wrapper,
    function_name,
)
from geness.languages.values import Values

_MAX_HELPER_DEPTH = 8


class _Flow(Flag):
    """How control can leave a piece of code other than through its end."""

    NORMAL = 0
    MAY_RETURN = auto()
    MAY_BREAK = auto()
    MAY_CONTINUE = auto()
    NEVER_ENDS = auto()


@dataclass
class _Found:
    line: int
    form: str
    can_fail: bool = True
    conditional: bool = False
    # True for a statement such as `fail()`, until the condition that guards it is known.
    always_fails: bool = False
    # True for a `raise` that no condition guards yet. In a helper or a callback, that is a stub and no assertion.
    is_bare_throw: bool = False


@dataclass(frozen=True)
class Findings:
    assertions: tuple[Assertion, ...] = ()
    skips: tuple[Skip, ...] = ()


@dataclass
class AssertionFinder:
    """Finds assertions in one file, and remembers what each of its helper functions asserts."""

    language: Assertions
    values: Values
    # The nodes that may be helpers, or None if any function may be one.
    test_code: Set[Node] | None
    _helpers: dict[Node, Findings] = field(default_factory=dict)
    _helper_depth: int = 0

    def in_test(self, body: Node) -> Findings:
        return _Walk(self, enters_functions=True).run(body, counts_bare_throws=True)

    def in_script(self, root: Node, tests: Set[Node]) -> Findings:
        return _Walk(self, enters_functions=False, left_out=tests).run(root, counts_bare_throws=False)

    def in_helper(self, body: Node) -> Findings:
        if body not in self._helpers:
            if self._helper_depth >= _MAX_HELPER_DEPTH:
                return Findings()
            # A helper that calls itself finds this empty entry.
            self._helpers[body] = Findings()
            self._helper_depth += 1
            self._helpers[body] = _Walk(self, enters_functions=True).run(body, counts_bare_throws=False)
            self._helper_depth -= 1
        return self._helpers[body]

    def helper(self, node: Node) -> Function | None:
        """Returns the function of this file that the node calls, or passes on by name."""
        scopes = self.values.scopes
        match node.shape:
            case Call(None, name):
                definition = scopes.lookup(name, node)
            case Call(_, name) as call if self.language.is_own_method(call):
                definition = scopes.lookup_member(name, node)
            case Name(name) if node.field not in ("function", "name", "attribute", "left", "pattern"):
                definition = scopes.lookup(name, node)
            case _:
                return None
        if definition is None or not isinstance(definition.shape, Function) or definition.contains(node):
            return None
        if self.test_code is not None and definition not in self.test_code:
            return None
        return definition.shape

    def skip(self, marker: SkipMarker) -> Skip | None:
        """Returns the skip that a marker causes, or None if its condition never holds."""
        if marker.condition is None:
            return Skip(marker.node.line, conditional=marker.depends_on_environment)
        truth = self.values.truth(marker.condition)
        if truth is not None and truth != marker.skips_when:
            return None
        return Skip(marker.node.line, conditional=truth is None)

    def can_fail(self, check: Claim) -> bool:
        subjects = check.subjects
        if not subjects:
            return True
        if all(self.values.is_constant(subject) for subject in subjects):
            return False
        if check.claim == "equal" and len(subjects) == 2:
            if _without_casts(subjects[0]).form == _without_casts(subjects[1]).form:
                return False
            # This covers `assertEqual(x == x, True)`.
            conditions = [subject for subject in subjects if not self.values.is_constant(subject)]
            return not all(isinstance(part.shape, Binary) and self.values.truth(part) for part in conditions)
        if check.claim == "true" and subjects[0].children:
            return self.values.truth(subjects[0]) is not True
        return True


class _Walk:
    """One pass over one body. Each step adds what it finds, and the steps around it then correct those findings."""

    def __init__(self, finder: AssertionFinder, enters_functions: bool, left_out: Set[Node] = frozenset()) -> None:
        self._finder = finder
        self._language = finder.language
        self._values = finder.values
        self._enters_functions = enters_functions
        self._left_out = left_out
        self._found: list[_Found] = []
        self._skips: list[Skip] = []

    def run(self, body: Node, counts_bare_throws: bool) -> Findings:
        self._visit(body)
        if not counts_bare_throws:
            self._drop_bare_throws(0)
        assertions = [Assertion(found.line, found.form, found.can_fail, found.conditional) for found in self._found]
        return Findings(tuple(assertions), tuple(self._skips))

    def _visit(self, node: Node) -> _Flow:
        shape = node.shape
        if not node.is_named or node in self._left_out or isinstance(shape, Scalar | Inert):
            return _Flow.NORMAL
        match self._language.implied_try(node) or shape:
            case If() as shape:
                return self._visit_if(node, shape)
            case Switch() as shape:
                return self._visit_switch(shape)
            case Loop() as shape:
                return self._visit_loop(node, shape)
            case Try() as shape:
                return self._visit_try(node, shape)
            case Function() as shape:
                self._visit_function(node, shape)
                return _Flow.NORMAL
            case Binary("and" | "or") as shape:
                return self._visit_short_circuit(shape)
            case Jump(is_break):
                return _Flow.NEVER_ENDS | (_Flow.MAY_BREAK if is_break else _Flow.MAY_CONTINUE)

        flow = self._visit_sequence(node.children)
        self._record(node)
        if isinstance(shape, Return):
            return _Flow.MAY_RETURN | _Flow.NEVER_ENDS
        if isinstance(shape, Throw):
            return _Flow.NEVER_ENDS
        return flow

    def _visit_sequence(self, nodes: Sequence[Node]) -> _Flow:
        flow = _Flow.NORMAL
        for node in nodes:
            if flow is _Flow.NORMAL:
                flow = self._visit(node)
            elif _Flow.NEVER_ENDS in flow:
                self._visit_branch([node], is_reached=False)
            else:
                found, later_flow = self._visit_branch([node], is_reached=None)
                # In `if ok: return` followed by `fail()`, the two together are the assertion.
                _mark_conditional([one for one in found if not one.always_fails])
                flow |= later_flow
        return flow

    def _visit_branch(self, nodes: Sequence[Node], is_reached: bool | None) -> tuple[list[_Found], _Flow]:
        """Visits code that always runs, never runs, or (if `is_reached` is None) sometimes runs."""
        first_found = len(self._found)
        first_skip = len(self._skips)
        flow = self._visit_sequence(nodes)
        found = self._found[first_found:]
        if is_reached is None:
            self._skips[first_skip:] = [Skip(skip.line, conditional=True) for skip in self._skips[first_skip:]]
        elif not is_reached:
            del self._skips[first_skip:]
            _mark_unable_to_fail(found)
            return found, _Flow.NORMAL
        return found, flow

    def _record(self, node: Node) -> None:
        marker = self._language.skip(node)
        if marker is not None:
            skip = self._finder.skip(marker)
            if skip is not None:
                self._skips.append(skip)
            return
        helper = self._finder.helper(node)
        if helper is not None:
            if self._enters_functions:
                self._record_helper(node, helper)
            return
        check = self._language.check(node)
        if check is not None:
            self._record_check(node, check)
        elif isinstance(node.shape, Call) and self._language.is_assertion_helper(node, node.shape):
            self._found.append(_Found(node.line, node.form))
        elif isinstance(node.shape, Throw) and node.shape.value is not None:
            self._found.append(_Found(node.line, node.form, always_fails=True, is_bare_throw=True))

    def _record_check(self, node: Node, check: Claim) -> None:
        asserts_false = False
        if check.claim == "true" and isinstance(check.subjects[0].shape, Scalar):
            asserts_false = not check.subjects[0].shape.value
        if check.claim == "failure" or asserts_false:
            self._found.append(_Found(node.line, node.form, always_fails=True))
        else:
            self._found.append(_Found(node.line, node.form, can_fail=self._finder.can_fail(check)))

    def _record_helper(self, node: Node, helper: Function) -> None:
        """Records a call of a helper as one assertion, whose form also covers what the helper asserts."""
        findings = self._finder.in_helper(helper.body)
        self._skips += dict.fromkeys(findings.skips)
        if not findings.assertions:
            return
        form = digest([node.form, *(assertion.form for assertion in findings.assertions)])
        effective = [assertion for assertion in findings.assertions if assertion.can_fail]
        conditional = bool(effective) and all(assertion.conditional for assertion in effective)
        self._found.append(_Found(node.line, form, bool(effective), conditional))

    def _visit_if(self, node: Node, shape: If) -> _Flow:
        header = []
        for child in node.children:
            if child.field == "initializer" or child is shape.condition:
                header.append(child)
        in_header, _ = self._visit_branch(header, is_reached=True)
        truth = self._values.truth(shape.condition)
        opposite = None if truth is None else not truth
        alternative = [] if shape.alternative is None else [shape.alternative]
        branches = [self._visit_branch([shape.consequence], truth), self._visit_branch(alternative, opposite)]
        if truth is not None:
            return branches[0][1] | branches[1][1]
        for side, (found, _) in zip(("then", "else"), branches, strict=True):
            _attach_guard(found, node, [side, *(part.form for part in header)])
        flow = _join_branches(branches)
        if _has_effective(in_header):
            # In `if !assert.NoError(t, err) { return }`, the test has failed before it returns.
            return flow & _Flow.NEVER_ENDS
        return flow

    def _visit_switch(self, shape: Switch) -> _Flow:
        if shape.subject is not None:
            self._visit(shape.subject)
        branches = []
        for case in shape.cases:
            if shape.falls_through and not case.body:
                continue
            found, flow = self._visit_branch(case.body, is_reached=None)
            guard = [part.form for part in (shape.subject, *case.labels) if part is not None]
            _attach_guard(found, case.node, guard)
            if _Flow.MAY_BREAK in flow:
                flow &= ~(_Flow.MAY_BREAK | _Flow.NEVER_ENDS)
            branches.append((found, flow))
        if not shape.is_exhaustive and all(case.labels for case in shape.cases):
            branches.append(([], _Flow.NORMAL))
        return _join_branches(branches)

    def _visit_short_circuit(self, shape: Binary) -> _Flow:
        self._visit(shape.left)
        truth = self._values.truth(shape.left)
        is_reached = None if truth is None else truth == (shape.operator == "and")
        found, _ = self._visit_branch([shape.right], is_reached)
        if is_reached is None:
            _attach_guard(found, shape.left, [shape.operator, shape.left.form])
            _join_branches([(found, _Flow.NORMAL), ([], _Flow.NORMAL)])
        return _Flow.NORMAL

    def _visit_loop(self, node: Node, shape: Loop) -> _Flow:
        is_reached = True
        if shape.condition is not None and self._values.truth(shape.condition) is False:
            is_reached = False
        if shape.items is not None and isinstance(shape.items.shape, Container) and not shape.items.shape.items:
            is_reached = False
        for child in node.children:
            if child is not shape.body:
                self._visit(child)
        _, flow = self._visit_branch([shape.body], is_reached)
        return flow & _Flow.MAY_RETURN

    def _visit_try(self, node: Node, shape: Try) -> _Flow:
        in_body, flow = self._visit_branch([shape.body], is_reached=True)
        flow &= ~_Flow.NEVER_ENDS
        parts = [shape.body, *shape.handlers]
        others = [child for child in node.children if not any(child.contains(part) for part in parts)]
        in_others, other_flow = self._visit_branch(others, is_reached=True)
        demands_an_error = any(found.always_fails for found in in_body + in_others)
        drops_failures = shape.failure_handler is not None
        for handler in shape.handlers:
            found, handler_flow = self._visit_branch([handler], is_reached=None)
            rethrows = any(isinstance(part.shape, Throw) for part in handler.walk())
            if handler is shape.failure_handler and (rethrows or _has_effective(found)):
                drops_failures = False
            _attach_guard(found, handler, ["handler", shape.body.form])
            if not demands_an_error:
                flow |= _join_branches([(found, handler_flow), ([], _Flow.NORMAL)])
        if drops_failures:
            _mark_unable_to_fail(in_body)
        for one in in_body:
            one.always_fails = False
        return flow | other_flow

    def _visit_function(self, node: Node, shape: Function) -> None:
        if not self._enters_functions:
            return
        scopes = self._values.scopes
        is_declared = bool(shape.name) or (node.parent is not None and isinstance(node.parent.shape, Assignment))
        is_variable = is_declared and scopes.lookup(function_name(node), node) is node
        if is_variable and not shape.is_registered:
            # It counts where it is called, so it doesn't count if it never is.
            return
        first_found = len(self._found)
        self._visit(shape.body)
        self._drop_bare_throws(first_found)

    def _drop_bare_throws(self, start: int) -> None:
        self._found[start:] = [found for found in self._found[start:] if not found.is_bare_throw]


def _without_casts(node: Node) -> Node:
    while isinstance(node.shape, Wrapper) and not node.type.startswith("await"):
        node = node.shape.inner
    return node


def _attach_guard(found: Sequence[_Found], guard: Node, forms: Sequence[str]) -> None:
    """Turns each outright failure into an assertion of the condition that leads to it."""
    for failure in found:
        if failure.always_fails:
            failure.line = guard.line
            failure.form = digest(forms)
            failure.is_bare_throw = False


def _join_branches(branches: Sequence[tuple[list[_Found], _Flow]]) -> _Flow:
    """Marks the assertions that only some of the branches make, and returns the flow of the whole."""
    all_assert = all(_always_asserts(found) for found, _ in branches)
    joined = _Flow.NORMAL
    for found, flow in branches:
        if not _has_effective(found):
            joined |= flow & ~_Flow.NEVER_ENDS
        # A branch that fails outright is itself the assertion.
        if not all_assert and not any(one.always_fails for one in found):
            _mark_conditional(found)
        for one in found:
            one.always_fails = False
    if branches and all(_Flow.NEVER_ENDS in flow for _, flow in branches):
        joined |= _Flow.NEVER_ENDS
    return joined


def _has_effective(found: Sequence[_Found]) -> bool:
    return any(one.can_fail for one in found)


def _always_asserts(found: Sequence[_Found]) -> bool:
    return any(one.can_fail and not one.conditional for one in found)


def _mark_conditional(found: Sequence[_Found]) -> None:
    for one in found:
        one.conditional = True


def _mark_unable_to_fail(found: Sequence[_Found]) -> None:
    for one in found:
        one.can_fail = False
