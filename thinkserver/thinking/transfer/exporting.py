"""A session as a JSON document that loses nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from thinkserver.lenient import json_text
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import DEFAULT_SESSION, Contents, LinkEnd, Session
from thinkserver.thinking.model.thought import Stage, Thought

SCHEMA_VERSION = 1


class Links(msgspec.Struct, omit_defaults=True, rename="camel"):
    token: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{20}\Z")] | None = None
    replaces: tuple[LinkEnd, ...] = ()
    replaced_by: LinkEnd | None = None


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


def export(name: str, found: tuple[Session, Contents] | None, exported_at: str = "") -> bytes:
    contents, exported_at = found[1] if found else Contents([]), exported_at or clock.now()
    thoughts, new, olds = contents.thoughts, contents.replaced_by, contents.replaces
    optional = {
        "origin": contents.origin != "thoughts" and contents.origin,
        # Links go by name for a reader, and by token so that they hold under any name.
        "replaces": olds and olds[0].name,
        "replacedBy": new and new.name,
        "links": (new or olds) and Links(contents.token, olds, new),
        "files": contents.files,
        "lines": {path: sorted(each) for path, each in contents.lines.items()},
        "removed": {path: sorted(each) for path, each in contents.removed.items()},
    }
    document = {
        "schemaVersion": SCHEMA_VERSION,
        **session_labels(name),
        **msgspec.to_builtins(contents.about),
        **{key: value for key, value in optional.items() if value},
        "thoughts": [record(thought) for thought in thoughts],
        "lastUpdated": found[0].updated_at if found else exported_at,
        "exportedAt": exported_at,
        "metadata": {"totalThoughts": len(thoughts), "stages": count_stages(thoughts)},
    }
    return json_text.indented(document) + b"\n"


def count_stages(thoughts: Iterable[Thought]) -> dict[Stage, int]:
    return dict(Counter(thought.stage for thought in thoughts if thought.stage))
