"""Works out what one simple command starts: a file, a module, inline code, make targets or package scripts."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from geness import runners
from geness.project.shell_syntax import Location, SimpleCommand


@dataclass(frozen=True)
class RunsFile:
    path: str
    location: Location
    by_shell: bool = False


@dataclass(frozen=True)
class RunsModule:
    """A Python module that is run with `-m`."""

    name: str
    location: Location


@dataclass(frozen=True)
class RunsCode:
    """Code that the command itself holds. `ending` is the file ending of its language."""

    ending: str
    code: str
    location: Location


@dataclass(frozen=True)
class RunsMake:
    targets: tuple[str, ...]
    makefiles: tuple[str, ...]
    location: Location


@dataclass(frozen=True)
class RunsPackageScript:
    name: str
    location: Location


Invocation = RunsFile | RunsModule | RunsCode | RunsMake | RunsPackageScript


@dataclass(frozen=True)
class _Interpreter:
    ending: str
    code_options: tuple[str, ...] = ()
    value_options: tuple[str, ...] = ()
    # With one of these options it only checks the syntax.
    check_options: tuple[str, ...] = ()


_PYTHON = _Interpreter(".py", ("-c",), ("-m", "-W", "-X", "--rcfile", "--source", "--include", "--omit"))
_NODE = _Interpreter(
    ".js",
    ("-e", "--eval", "-p", "--print", "-pe"),
    ("-r", "--require", "--import", "--loader", "--env-file", "--input-type", "--run", "--test-reporter", "--config"),
    ("-c", "--check"),
)
_SHELL = _Interpreter(".sh", (), ("-o", "-O"), ("-n",))
_INTERPRETERS = {
    **dict.fromkeys(("python", "pypy", "coverage run"), _PYTHON),
    **dict.fromkeys(("node", "tsx", "ts-node", "bun", "bun run", "deno run"), _NODE),
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "source", "."), _SHELL),
    "ruby": _Interpreter(".rb", ("-e",), ("-I", "-r"), ("-c",)),
    "perl": _Interpreter(".pl", ("-e", "-E"), ("-I", "-M"), ("-c",)),
    "php": _Interpreter(".php", ("-r",), ("-d",), ("-l",)),
    "java": _Interpreter(".java", (), ("-cp", "-classpath", "--class-path")),
    "go run": _Interpreter(".go", (), ("-tags",)),
}

# Programs that start another command, each with those of its own options that take a value.
_UV_OPTIONS = (
    "--with", "--with-requirements", "--from", "--python", "-p", "--extra", "--group", "--package", "--project",
    "--directory", "--env-file",
)  # fmt: skip
_LAUNCHERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("time", "nohup", "exec", "command", "cross-env", "bunx", "bun x", "bundle exec"), ()),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "hatch run", "pipx run"), ()),
    **dict.fromkeys(("pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "yarn run", "pnpm", "yarn"), ()),
    **dict.fromkeys(("npx", "npm exec"), ("-p", "--package")),
    **dict.fromkeys(("uv run", "uvx"), _UV_OPTIONS),
    **dict.fromkeys(("c8", "nyc"), ("-r", "--reporter")),
    "env": ("-u", "--unset", "-C", "--chdir"),
    "timeout": ("-s", "--signal", "-k", "--kill-after"),
    "nice": ("-n",),
    "xargs": ("-n", "-I", "-P"),
    "xvfb-run": ("-s", "-n"),
    "dotenv": ("-e",),
    "conda run": ("-n", "--name", "-p"),
}
_MAX_LAUNCHERS = 20
# Each argument of these programs is shell code.
_EVALUATORS = ("eval", "concurrently", "cross-env-shell", "start-server-and-test")
_FOLDER_OPTIONS = ("-C", "--chdir", "--directory", "--prefix", "--dir", "--cwd")
_MAKEFILE_OPTIONS = ("-f", "--file", "--makefile")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")

_Options = list[tuple[str, str]]


def invocations(command: SimpleCommand) -> Iterator[Invocation]:
    yield from _task_runner_calls(command)
    for _ in range(_MAX_LAUNCHERS):
        launched = _launched_command(command)
        if launched is None:
            break
        command = launched
    yield from _direct_invocations(command)


def _leading_options(words: Sequence[str], take_value: Collection[str]) -> tuple[_Options, list[str]]:
    """Splits words into the options before the first operand, and everything from that operand on."""
    options: _Options = []
    position = 0
    while position < len(words) and words[position].startswith("-") and words[position] != "-":
        word = words[position]
        position += 1
        if word == "--":
            break
        for name, value in _options_in(word, take_value):
            if name in take_value and not value and position < len(words):
                value = words[position]
                position += 1
            options.append((name, value))
        # What follows Python's `-m module` belongs to the module.
        if options[-1][0] == "-m" and "-m" in take_value:
            break
    return options, list(words[position:])


def _options_in(word: str, take_value: Collection[str]) -> Iterator[tuple[str, str]]:
    """One word can hold several short options, as in `-euo`, or an option with its value, as in `--file=a`."""
    if word.startswith("--") or word in take_value:
        name, _, value = word.partition("=")
        yield name, value
        return
    for position in range(1, len(word)):
        name = f"-{word[position]}"
        if name in take_value:
            yield name, word[position + 1 :]
            return
        yield name, ""


def _all_options(words: Sequence[str], take_value: Collection[str]) -> tuple[_Options, list[str]]:
    """Splits words into options and operands, for a program that takes them in any order."""
    options: _Options = []
    operands: list[str] = []
    while words:
        leading, rest = _leading_options(words, take_value)
        options.extend(leading)
        operands.extend(rest[:1])
        words = rest[1:]
    return options, operands


def _location_given(options: _Options, location: Location, folder_options: Collection[str]) -> Location:
    for name, value in options:
        if name in folder_options and value:
            location = location.inside(value)
    return location


def _known_program(command: SimpleCommand, known: Collection[str]) -> tuple[str, tuple[str, ...]] | None:
    """Finds the program in a table whose keys may include a subcommand, and returns its key and its arguments."""
    # A version is no part of the name, so python3.12 is python.
    program = command.program.rstrip("0123456789.") or command.program
    with_subcommand = " ".join([program, *command.words[1:2]])
    if len(command.words) > 1 and with_subcommand in known:
        return with_subcommand, command.words[2:]
    for name in (command.program, program):
        if name in known:
            return name, command.words[1:]
    return None


def _launched_command(command: SimpleCommand) -> SimpleCommand | None:
    """Returns the command that a launcher such as `env` or `uv run` starts."""
    if command.words[1:4] == ("-m", "coverage", "run"):
        return replace(command, words=command.words[2:])
    launcher = _known_program(command, _LAUNCHERS)
    if launcher is None:
        return None
    name, arguments = launcher
    options, words = _leading_options(arguments, _LAUNCHERS[name])
    if name == "timeout":
        words = words[1:]
    while words and "=" in words[0]:
        words = words[1:]
    if not words:
        return None
    if name == "uv run" and (("-m", "") in options or ("--module", "") in options):
        words = ["python", "-m", *words]
    elif words[0].endswith(runners.SOURCE_ENDINGS) and "/" not in words[0]:
        words[0] = f"./{words[0]}"
    location = _location_given(options, command.location, _FOLDER_OPTIONS)
    return replace(command, words=tuple(words), location=location)


def _direct_invocations(command: SimpleCommand) -> Iterator[Invocation]:
    location = command.location
    if interpreter := _known_program(command, _INTERPRETERS):
        name, arguments = interpreter
        yield from _interpreted(_INTERPRETERS[name], arguments, command)
    elif command.program in _EVALUATORS:
        for argument in command.words[1:]:
            yield RunsCode(".sh", argument, location)
    elif "/" in command.words[0]:
        yield RunsFile(location.resolve(command.words[0]), location)


def _interpreted(interpreter: _Interpreter, arguments: Sequence[str], command: SimpleCommand) -> Iterator[Invocation]:
    location = command.location
    options, operands = _leading_options(arguments, (*interpreter.code_options, *interpreter.value_options))
    for name, value in options:
        if name in interpreter.check_options or name == "--run":
            return
        if name in interpreter.code_options:
            yield RunsCode(interpreter.ending, value, location)
            return
        if name == "-m" and interpreter is _PYTHON:
            yield RunsModule(value, location)
            return
    if not operands or operands[0] == "-":
        if command.here_document is not None:
            yield RunsCode(interpreter.ending, command.here_document, location)
    elif interpreter is _SHELL and ("-c", "") in options:
        yield RunsCode(".sh", operands[0], location)
    elif ("--test", "") in options:
        for operand in _all_options(operands, interpreter.value_options)[1]:
            yield RunsFile(location.resolve(operand), location)
    else:
        yield RunsFile(location.resolve(operands[0]), location, by_shell=interpreter is _SHELL)


def _task_runner_calls(command: SimpleCommand) -> Iterator[Invocation]:
    """Looks at every word, so that make or npm is also found behind a launcher that is not known here."""
    if command.program in ("echo", "printf"):
        return
    for position, word in enumerate(command.words):
        program = posixpath.basename(word)
        if program in ("make", "gmake"):
            yield _make_call(command.words[position + 1 :], command.location)
            return
        if program in _PACKAGE_MANAGERS:
            yield from _package_manager_calls(program, command.words[position + 1 :], command.location)
        elif program in ("npm-run-all", "run-s", "run-p"):
            for name in _all_options(command.words[position + 1 :], ())[1]:
                yield RunsPackageScript(name, command.location)
        elif program == "node":
            for option, name in _leading_options(command.words[position + 1 :], _NODE.value_options)[0]:
                if option == "--run":
                    yield RunsPackageScript(name, command.location)


def _make_call(arguments: Sequence[str], location: Location) -> RunsMake:
    options, operands = _all_options(arguments, ("-C", "--directory", "-I", "-o", "-W", *_MAKEFILE_OPTIONS))
    location = _location_given(options, location, _FOLDER_OPTIONS)
    makefiles = [location.resolve(value) for name, value in options if name in _MAKEFILE_OPTIONS]
    # A number is the value of `-j`, and a word with `=` sets a variable.
    targets = [word for word in operands if "=" not in word and not word.isdigit() and not word.startswith("$")]
    return RunsMake(tuple(targets), tuple(makefiles), location)


def _package_manager_calls(manager: str, arguments: Sequence[str], location: Location) -> Iterator[Invocation]:
    folder_options: tuple[str, ...] = _FOLDER_OPTIONS
    if manager == "npm":
        folder_options += ("-w", "--workspace")
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    options, operands = _all_options(arguments, (*folder_options, "--filter", "-F"))
    if operands[:1] == ["workspace"]:
        operands = operands[2:]
    if operands[:1] in (["run"], ["run-script"]):
        operands = operands[1:]
    if operands[:1] == ["t"]:
        operands = ["test"]
    if operands:
        yield RunsPackageScript(operands[0], _location_given(options, location, folder_options))
