"""A session as a JSON document that loses nothing."""

from typing import Any

import msgspec

from thinkserver.lenient import json_text
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import DEFAULT_SESSION, Contents, Session
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.reading.stage_analysis import count_stages

SCHEMA_VERSION = 1


def session_labels(name: str) -> dict[str, str | None]:
    return {"sessionId": None if name == DEFAULT_SESSION else name, "sessionLabel": name}


def record(thought: Thought) -> dict[str, Any]:
    """The keys that every record has, then whatever else this thought carries."""
    always = {
        "id": thought.id,
        "thought": thought.text,
        "thoughtNumber": thought.number,
        "totalThoughts": thought.total,
        "nextThoughtNeeded": thought.next_needed,
        "stage": None,
        "tags": (),
        "axiomsUsed": (),
        "assumptionsChallenged": (),
    }
    fields: dict[str, Any] = msgspec.to_builtins(thought)
    return always | fields


def redacted_record(thought: Thought) -> dict[str, Any]:
    """For tools and views: only an export carries what the guard took out."""
    return {key: value for key, value in record(thought).items() if key != "original"}


def export(name: str, found: tuple[Session, Contents] | None, exported_at: str = "") -> bytes:
    contents, exported_at = found[1] if found else Contents([]), exported_at or clock.now()
    thoughts = contents.thoughts
    document = {
        "schemaVersion": SCHEMA_VERSION,
        **session_labels(name),
        **msgspec.to_builtins(contents.about),
        **({"files": contents.files} if contents.files else {}),
        "thoughts": [record(thought) for thought in thoughts],
        "lastUpdated": found[0].updated_at if found else exported_at,
        "exportedAt": exported_at,
        "metadata": {"totalThoughts": len(thoughts), "stages": count_stages(thoughts)},
    }
    return json_text.indented(document) + b"\n"
