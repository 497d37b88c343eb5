"""Says what the lesson memory held when a task was planned."""

from geness.text import counted
from geness_protocols.task.state import Planning


def describe_memory(planning: Planning) -> str | None:
    state = planning.survey.memory if planning.survey else None
    match state:
        case "UNINITIALIZED":
            return "UNINITIALIZED: the project has no lessons yet."
        case "EMPTY":
            return "EMPTY: no lesson is proven."
        case "AVAILABLE":
            fitting = {lesson.id for lesson in (*planning.enforced, *planning.lessons)}
            return f"AVAILABLE, with {counted(len(fitting), 'lesson')} for this task."
    return None
