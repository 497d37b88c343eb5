"""The project's own checks: finding them, and recording them in its config."""

from pathlib import Path

from geness import runners
from geness.commands.everyday.proof_checks import with_suites
from geness.documents.configs import PROJECT_CONFIG, project_config, with_setting
from geness.project.commands import detect_commands
from geness.project.suites import top_manifests
from geness.proof.changes.command_expansion import ExpandedCommand
from geness.runners.project import ProjectFiles
from geness.store.files import write_in_project
from geness_protocols.agreement.project_checks import ProjectChecks


def project_checks(root: Path) -> ProjectChecks:
    config = project_config(root)
    recorded = config.checks
    found = detect_commands(root)
    tests = with_suites(root, [found.test] if found.test else [], top_manifests(root))
    detected = tuple(dict.fromkeys(filter(None, [*tests, found.lint, found.type_check])))
    read = ProjectFiles(root, None).read
    recorded_tests = [command for command in recorded if runners.invoked_in(ExpandedCommand.of(command, read).text)]
    test = next(iter([*recorded_tests, *tests]), None)
    return ProjectChecks(recorded=recorded, detected=detected, test=test, prepare=found.prepare, service=config.service)


def record_detected(root: Path) -> None:
    """Adds the detected commands to those that the project's config already has."""
    checks = project_checks(root)
    commands = list(dict.fromkeys((*checks.recorded, *checks.detected)))
    if commands != list(checks.recorded):
        write_in_project(root, PROJECT_CONFIG, with_setting(root / PROJECT_CONFIG, "checks", commands))
