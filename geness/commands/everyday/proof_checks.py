"""Chooses the checks of a proof. They come from the base, so that the change under judgment can't pick its own."""

from geness.documents.configs import PROJECT_CONFIG, project_config
from geness.documents.yaml.reader import YamlDocument
from geness.problem import Problem, bad_input
from geness.project.commands import local_test, without_prepare
from geness.proof.changes.inert import is_document
from geness.proof.proving import TreePair
from geness.tree import git
from geness.tree.snapshots import as_text
from geness_protocols.config import ProjectConfig


def checks_for(trees: TreePair, commit: str | None) -> list[str]:
    """Returns the base's checks with any that the change adds, or else the detected test command. It blocks."""
    root = trees.scanner.root
    recorded = [*_recorded_at(trees, commit), *project_config(root).checks]
    if recorded:
        # Setup recorded the forms that work once `prepare` has run, and a proof installs nothing.
        return without_prepare(root, recorded)
    detected = local_test(root)
    if detected:
        return [detected]
    if all(map(is_document, trees.changed_paths)):
        return []
    raise bad_input("Geness can't tell how this project runs its tests.", next='gee prove --run "COMMAND"')


def _recorded_at(trees: TreePair, commit: str | None) -> tuple[str, ...]:
    content = git.ask(trees.scanner.root, "cat-file", "blob", f"{commit}:./{PROJECT_CONFIG}") if commit else None
    try:
        return YamlDocument.of_yaml(as_text(content), PROJECT_CONFIG).model(ProjectConfig).checks
    except Problem:
        return ()  # The change may be the one that mends the file.
