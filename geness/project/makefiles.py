"""A line parser for Makefiles. It finds rules, variables and includes, and evaluates no condition or function."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

# In the order in which make looks for them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_CONDITIONS = ("ifeq", "ifneq", "ifdef", "ifndef")
_INCLUDES = ("include", "-include", "sinclude")
_MODIFIERS = ("override", "export", "private")
_EXPANDABLE = re.compile(r"\$(?:[({](\w+)[)}]|([$@<^])|\(shell )")
_DEEPEST_EXPANSION = 30
_LONGEST_EXPANSION = 100_000
_MAX_ALTERNATIVES = 4


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Assignment:
    operator: str
    value: str


@dataclass
class Makefile:
    rules: dict[str, Rule] = field(default_factory=dict)
    assignments: dict[str, list[Assignment]] = field(default_factory=dict)
    includes: list[str] = field(default_factory=list)

    @property
    def targets(self) -> list[str]:
        """The targets in their order, without special ones such as `.PHONY`."""
        return [target for target in self.rules if not target.startswith(".")]

    def expand(self, text: str) -> list[str]:
        """Returns the words that some text can expand to."""
        expansions = [_Expander(self, choice, {}).expand(text) for choice in range(_MAX_ALTERNATIVES)]
        return list(dict.fromkeys(" ".join(expansions).split()))

    def shell_lines(self, target: str) -> list[str]:
        """Returns a recipe as shell code. A line appears once for each value that its variables may have."""
        rule = self.rules[target]
        automatic = {"@": target, "<": " ".join(rule.prerequisites[:1]), "^": " ".join(rule.prerequisites)}
        lines = []
        for choice in range(_MAX_ALTERNATIVES):
            expander = _Expander(self, choice, automatic)
            for line in rule.recipe:
                lines.append(expander.expand(line).lstrip("@+- \t"))
        return list(dict.fromkeys(lines))


@dataclass
class _Expander:
    """Substitutes variables. Where one is assigned several times, `choice` picks the value, counting from the last."""

    makefile: Makefile
    choice: int
    automatic: dict[str, str]
    values: dict[str, str] = field(default_factory=dict)
    depth: int = 0

    def expand(self, text: str) -> str:
        return _EXPANDABLE.sub(self._replacement, text)[:_LONGEST_EXPANSION]

    def _replacement(self, reference: re.Match[str]) -> str:
        name, symbol = reference.groups()
        if name:
            return self._value(name)
        if symbol:
            return self.automatic.get(symbol, symbol)
        return "$("

    def _value(self, name: str) -> str:
        if name == "MAKE":
            return "make"
        if name not in self.values:
            # This stays in place for a variable that is not assigned, or that refers to itself.
            self.values[name] = f"${{{name}}}"
            if name in self.makefile.assignments and self.depth < _DEEPEST_EXPANSION:
                self.depth += 1
                self.values[name] = self.expand(self._chosen(self.makefile.assignments[name]))
                self.depth -= 1
        return self.values[name]

    def _chosen(self, assignments: list[Assignment]) -> str:
        values = [each.value for each in reversed(assignments) if each.operator != "+="]
        appended = [each.value for each in assignments if each.operator == "+="]
        chosen = values[self.choice : self.choice + 1] or values[:1]
        return " ".join([*chosen, *appended])


def parse_makefile(text: str) -> Makefile:
    parser = _Parser()
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        parser.read(line)
    return parser.makefile


def _find_outside_references(line: str, characters: Iterable[str]) -> int | None:
    """Returns the first position of one of the characters that is neither escaped nor inside `$(...)`."""
    depth = 0
    for position, character in enumerate(line):
        previous = line[position - 1 : position]
        if character in "({" and (depth or previous == "$"):
            depth += 1
        elif character in ")}" and depth:
            depth -= 1
        elif character in characters and not depth and previous != "\\":
            return position
    return None


@dataclass
class _Parser:
    makefile: Makefile = field(default_factory=Makefile)
    # The rules that the next recipe line belongs to.
    open_rules: list[Rule] = field(default_factory=list)
    # The lines of a `define` block that has not ended yet.
    block: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        if self.block:
            self._read_block_line(line)
        elif line.startswith("\t") and self.open_rules:
            self._read_recipe_line(line.strip())
        elif statement := line[: _find_outside_references(line, "#")].strip():
            self._read_statement(statement)

    def _read_block_line(self, line: str) -> None:
        if line.split()[:1] != ["endef"]:
            self.block.append(line)
            return
        header, *body = self.block
        name = header.partition("define")[2].strip(" \t:?+!=")
        self._assign(name, Assignment("=", "\n".join(body)))
        self.block = []

    def _read_recipe_line(self, line: str) -> None:
        if not line:
            return
        for rule in self.open_rules:
            rule.recipe.append(line)

    def _read_statement(self, statement: str) -> None:
        words = statement.split()
        keyword = words[0].partition("(")[0]
        if keyword in (*_CONDITIONS, "else", "endif"):
            return
        self.open_rules = []
        if keyword in _INCLUDES:
            self.makefile.includes.extend(words[1:])
        elif [word for word in words if word not in _MODIFIERS][:1] == ["define"]:
            self.block = [statement]
        else:
            self._read_rule_or_assignment(statement)

    def _read_rule_or_assignment(self, statement: str) -> None:
        separator = _find_outside_references(statement, ":=")
        if separator is None:
            return
        before = statement[:separator]
        after = statement[separator:].lstrip(":")
        if not after.startswith("="):
            self._read_rule(before.split(), after)
        elif names := before.rstrip("?+!").split():
            operator = "+=" if before.endswith("+") else "="
            self._assign(names[-1], Assignment(operator, after[1:].strip()))

    def _read_rule(self, targets: list[str], rest: str) -> None:
        prerequisites, _, inline_recipe = rest.partition(";")
        for target in targets:
            rule = self.makefile.rules.setdefault(target, Rule())
            rule.prerequisites.extend(prerequisites.split())
            self.open_rules.append(rule)
        self._read_recipe_line(inline_recipe.strip())

    def _assign(self, name: str, assignment: Assignment) -> None:
        self.makefile.assignments.setdefault(name, []).append(assignment)
