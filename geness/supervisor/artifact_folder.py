"""Copies the files that the checks left into the task's folder, where the report and the reviewer find them."""

from contextlib import suppress

from geness.reports.exhibits import ARTIFACTS_FOLDER, exhibits
from geness.store.files import project_path, sha256, write_atomically
from geness.supervisor.context import TaskContext


def write_artifacts(context: TaskContext) -> None:
    """Removes the files of earlier runs. One that no check left is somebody's own, and is never lost."""
    wanted = {}
    for exhibit in exhibits(context.task):
        for name, stored in exhibit.stored.items():
            wanted[project_path(context.root, context.folder.name(name))] = context.evidence.file(stored)
    folder = project_path(context.root, context.folder.name(ARTIFACTS_FOLDER))
    present = sorted(folder.rglob("*"), reverse=True)
    if wanted or present:
        context.leases.ensure_held()
    for path in present:
        if path.is_dir():
            with suppress(OSError):
                path.rmdir()
        elif path.is_file() and (content := path.read_bytes()) != wanted.get(path):
            if context.evidence.has_file(content):
                path.unlink()
            elif wanted.get(path) is not None:
                path.replace(path.with_stem(f"{path.stem}.edited-{sha256(content)[:6]}"))
    for path, wanted_content in wanted.items():
        if wanted_content is not None and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, wanted_content, mode=0o666)
