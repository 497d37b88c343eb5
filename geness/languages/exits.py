"""Finds the statements that end the process with a successful exit code."""

from collections.abc import Sequence, Set

from geness.languages.base import Exits
from geness.languages.facts import Exit
from geness.languages.scopes import Scopes
from geness.languages.syntax import Binary, Call, Function, If, Node, function_name, names_in, unwrap

ANONYMOUS = "<anonymous>"


def find_exits(language: Exits, scopes: Scopes, nodes: Sequence[Node]) -> tuple[Exit, ...]:
    handlers = set()
    for node in nodes:
        for handler in language.exit_handlers(node):
            handlers.add(scopes.definition(handler) or handler)
    exits = []
    for node in nodes:
        if language.forces_success(node):
            function = None
        elif language.is_successful_exit(node):
            function = _holding_function(language, node, handlers)
        else:
            continue
        if not _runs_only_as_program(language, node):
            exits.append(Exit(node.line, function))
    return tuple(exits)


def _holding_function(language: Exits, node: Node, handlers: Set[Node]) -> str | None:
    holder = None
    for ancestor in node.ancestors():
        if not isinstance(ancestor.shape, Function) or _is_called_at_once(ancestor):
            continue
        name = function_name(ancestor)
        if ancestor in handlers or name in language.load_functions:
            return None
        if name:
            return name
        holder = ANONYMOUS
    return holder


def _is_called_at_once(function: Node) -> bool:
    if function.parent is None or not isinstance(function.parent.shape, Call):
        return False
    callee = function.parent.shape.receiver
    return callee is not None and unwrap(callee) is function


def _runs_only_as_program(language: Exits, node: Node) -> bool:
    for ancestor in node.ancestors():
        match ancestor.shape:
            case Function(name) if name in language.main_functions:
                return True
            case If(condition, consequence, alternative) if names_in(condition) & language.main_program_names:
                is_negated = isinstance(condition.shape, Binary) and condition.shape.operator == "!="
                guarded = alternative if is_negated else consequence
                if guarded is not None and guarded.contains(node):
                    return True
    return False
