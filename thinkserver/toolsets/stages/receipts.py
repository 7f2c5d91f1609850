"""Evidence of a change that holds none of a thought's content."""

from hashlib import sha256
from typing import Any

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import Session
from thinkserver.thinking.recording.steps import Change
from thinkserver.thinking.transfer.exporting import session_labels


def fingerprint(session: Session | None) -> str:
    """A session only grows until its name starts over, so its token and length are its state."""
    return sha256(f"{session.token}:{session.last}".encode() if session else b"").hexdigest()


def receipt(operation: str, name: str, change: Change, **more: object) -> dict[str, Any]:
    before, after = change
    return {
        "operation": operation,
        **session_labels(name),
        "preCount": before.count if before else 0,
        "postCount": after.count if after else 0,
        "changed": fingerprint(before) != fingerprint(after),
        "savedAt": clock.now(),
        "stateFingerprint": fingerprint(after),
        **more,
    }
