"""Checks that look at a file instead of running a command."""

import os
from dataclasses import dataclass
from pathlib import Path

from geness.process.capture import Capture
from geness.store.files import sha256_of
from geness_protocols.agreement.contract import Artifact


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


def _contains(path: Path, text: str) -> bool:
    if not path.is_file():
        return False
    content = Capture([text])
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            content(block)
    return bool(content.found)
