"""Files as evidence: those that a contract demands, and those that a check leaves in `$GENESS_ARTIFACTS`."""

import os
from dataclasses import dataclass
from pathlib import Path

from geness.process.capture import Capture
from geness.process.secrets import Redactor
from geness.store.files import sha256_of
from geness.text import visible
from geness_protocols.agreement.contract import Artifact

MOST_FILES = 20
MOST_BYTES = 5_000_000  # For one run of one check. The files are meant to be committed.


@dataclass(frozen=True)
class InspectedArtifact:
    exists: bool
    as_expected: bool = False
    sha256: str | None = None


def inspect_artifact(root: Path, artifact: Artifact) -> InspectedArtifact:
    """Reads the whole file. One that a link puts outside the root counts as missing."""
    path = root / artifact.path
    if not os.path.exists(path) or not path.resolve().is_relative_to(root.resolve()):
        return InspectedArtifact(exists=False)
    sha256 = sha256_of(path)
    has_hash = artifact.sha256 is None or artifact.sha256.removeprefix("sha256:").lower() == sha256
    has_text = not artifact.contains or _contains(path, artifact.contains)
    return InspectedArtifact(exists=True, as_expected=has_hash and has_text, sha256=sha256)


def left_files(folder: Path, redactor: Redactor) -> dict[str, bytes | None]:
    """Reads what a check left in its folder, with secrets hidden in any text. A file past the limits has no content.

    A link is never followed, since it could lead to a file that the sandbox hid from the check.
    """
    files: dict[str, bytes | None] = {}
    room = MOST_BYTES
    for path in _regular_files(folder)[: 2 * MOST_FILES]:
        name = redactor.text(visible(os.fsencode(path.relative_to(folder)).decode(errors="replace")))
        if len(files) >= MOST_FILES or path.stat().st_size > room or not os.access(path, os.R_OK):
            files[name] = None
            continue
        content = path.read_bytes()
        room -= len(content)
        # This way of decoding gives back every other byte as it was, in a text of any encoding and in a picture.
        files[name] = redactor.text(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return files


def _regular_files(folder: Path) -> list[Path]:
    """Git reads the names that begin with `.git` as its own settings, so those are left out."""
    if folder.is_symlink():
        return []
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.lower().startswith(".git")]
        found += [Path(parent, name) for name in names if not name.lower().startswith(".git")]
    return sorted(path for path in found if not path.is_symlink() and path.is_file())


def _contains(path: Path, text: str) -> bool:
    if not path.is_file():
        return False
    content = Capture([text])
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            content(block)
    return bool(content.found)
