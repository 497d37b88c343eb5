"""Chooses the checks of a proof. They come from the base, so that the change under judgment can't pick its own."""

import os
from pathlib import Path, PurePosixPath

from geness import runners
from geness.documents.configs import PROJECT_CONFIG, project_config
from geness.documents.yaml.reader import YamlDocument
from geness.problem import Problem, bad_input
from geness.process.scratch import temporary_folder
from geness.project.commands import local_test, without_prepare
from geness.project.suites import all_suites, decides_the_suite, suites_of
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.inert import is_document, is_supporting
from geness.proof.proving import TreePair
from geness.runners.project import ProjectFiles
from geness.tree import git
from geness.tree.file_names import os_name
from geness.tree.scanning import Tree
from geness.tree.snapshots import as_text
from geness_protocols.agreement.scope import filtered
from geness_protocols.config import ProjectConfig
from geness_protocols.wording import tr

_MOST_SAMPLED_TESTS = 200


def checks_for(trees: TreePair, commit: str | None, reads_config: bool = True) -> list[str]:
    """Returns the checks of the base, any that the change adds, and every other suite that it touches. It blocks."""
    root = trees.scanner.root
    touched = [path for path in trees.changed_paths if not (is_document(path) or is_supporting(path))]
    # Setup recorded the forms that work once `prepare` has run, and a proof installs nothing.
    configured = without_prepare(root, project_config(root).checks if reads_config else ())
    recorded = without_prepare(root, _recorded_at(trees, commit))
    if configured and git.ask(root, "check-ignore", "--quiet", PROJECT_CONFIG) is not None:
        recorded = configured  # A config that Git ignores is the user's own, and no part of any change.
    commands = with_suites(root, recorded, touched)
    if trees.base and any(map(decides_the_suite, touched)):
        with temporary_folder() as folder:
            _lay_out_base(trees, trees.base, folder)
            at_the_base = with_suites(folder, recorded, touched)
        # A build file that the change deletes can't be asked to run the tests.
        is_replaced = commands and any(decides_the_suite(path) and path not in trees.now.files for path in touched)
        commands = commands if is_replaced else [*at_the_base, *commands]
    commands = [*commands, *configured] or [suite.from_root for suite in all_suites(root)]
    if not commands and not all(map(is_document, trees.changed_paths)):
        raise bad_input(tr("Geness can't tell how this project runs its tests."), next='gee prove --run "COMMAND"')
    return list(dict.fromkeys(commands))


def with_suites(root: Path, recorded: list[str], paths: list[str]) -> list[str]:
    """Returns the recorded checks or the test command of the root, and the suites of some files that they miss."""
    suites = suites_of(root, paths)
    commands = list(recorded)
    own = None if recorded else local_test(root)
    # With no manifest at the root, its test command is only a guess from the test files of the projects below it.
    has_manifest = any(decides_the_suite(name) for name in os.listdir(root))
    if own and (has_manifest or not any(suite.folder for suite in suites)):
        commands.append(own)
    text = "\n".join(ExpandedCommand.of(command, ProjectFiles(root).read).text for command in commands)
    # A command that starts no known runner may well run any suite of its folder.
    is_opaque = bool(commands) and not runners.invoked_in(text) and not (own and own.split()[0] != "make")
    for suite in suites:
        if not suite.is_run_by(text) and (suite.folder or not is_opaque):
            commands.append(suite.from_root)
    return commands


def _lay_out_base(trees: TreePair, base: Tree, folder: Path) -> None:
    """Writes the few files of the base from which a test command is told, and links the installed environments."""
    tests = filtered(base.files, runners.TEST_FILES)[:_MOST_SAMPLED_TESTS]
    in_the_root = [path for path in base.files if not path.startswith("../")]
    telling = [path for path in in_the_root if decides_the_suite(path) or _is_a_hint(PurePosixPath(path).name)]
    for path in dict.fromkeys([*telling, *(test for test in tests if not test.startswith("../"))]):
        is_unchanged = base.files[path] == trees.now.files.get(path)
        content = trees.snapshots.read_current(path) if is_unchanged else trees.snapshots.read_at(base, path)
        file = folder / os_name(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content or b"")
        file.chmod(0o700 if base.files[path].endswith("x") else 0o600)
        for name in (".venv", "venv"):
            environment = (trees.scanner.root / os_name(path)).with_name(name)
            if environment.is_dir() and not os.path.lexists(file.with_name(name)):
                file.with_name(name).symlink_to(environment)
    # The lockfile or the environment of a project in a subfolder is looked for up to the top of its repository.
    (folder / ".git").touch()


def _is_a_hint(name: str) -> bool:
    is_requirements = "requirements" in name and name.endswith(".txt")
    others = ("__init__.py", "conftest.py", "mvnw", "gradlew", "bun.lockb", "pnpm-workspace.yaml")
    return is_requirements or name in runners.LOCKFILES or name in others


def _recorded_at(trees: TreePair, commit: str | None) -> tuple[str, ...]:
    content = git.ask(trees.scanner.root, "cat-file", "blob", f"{commit}:./{PROJECT_CONFIG}") if commit else None
    try:
        return YamlDocument.of_yaml(as_text(content), PROJECT_CONFIG).model(ProjectConfig).checks
    except Problem:
        return ()  # The change may be the one that mends the file.
