"""`retired.md`, which records the user's decision that a completed task's proof no longer applies."""

from pathlib import Path

from geness.documents.text_files import read_text
from geness.documents.yaml.front_matter import join_document
from geness.documents.yaml.reader import YamlDocument
from geness.documents.yaml.writer import dump_yaml
from geness.store.migrations import refuse_newer
from geness_protocols.agreement.contract import UserWritten
from geness_protocols.task.lifecycle import Channel
from geness_protocols.value import NonEmptyText

RETIRED = "retired.md"
_EXPLANATION = """\
# Retired

The proof of this task no longer applies, so `gee check` lists the task without running it.
Delete this file to undo that.
"""


class Retirement(UserWritten):
    note: NonEmptyText
    channel: Channel
    at: str


def retirement_text(retirement: Retirement) -> str:
    return join_document(dump_yaml({"schema_version": 1} | retirement.model_dump()), _EXPLANATION)


def read_retirement(root: Path, folder: Path) -> Retirement | None:
    path = folder / RETIRED
    if not path.exists():
        return None
    name = str(path.relative_to(root))
    document = YamlDocument.of_document(read_text(path, name), name)
    refuse_newer(name, document.data.get("schema_version"))
    return document.model(Retirement, ("schema_version",))
