"""Says what the lesson memory held when a task was planned."""

from geness_protocols.task.state import Planning
from geness_protocols.wording import tr, tr_plural


def describe_memory(planning: Planning) -> str | None:
    state = planning.survey.memory if planning.survey else None
    match state:
        case "UNINITIALIZED":
            return tr("UNINITIALIZED: the project has no lessons yet.")
        case "EMPTY":
            return tr("EMPTY: no lesson is proven.")
        case "AVAILABLE":
            fitting = {lesson.id for lesson in (*planning.enforced, *planning.lessons)}
            return tr(
                "AVAILABLE, with {lessons} for this task.",
                lessons=tr_plural("{count:,} lesson", "{count:,} lessons", len(fitting)),
            )
    return None
