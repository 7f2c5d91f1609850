"""The status and the receipts: counts, fingerprints and settings, and no thought's content."""

from hashlib import sha256
from typing import Any

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.session import DEFAULT_SESSION, Session
from thinkserver.thinking.model.store import FILE_NAME
from thinkserver.thinking.recording.steps import Change
from thinkserver.thinking.transfer.exporting import SCHEMA_VERSION, session_labels
from thinkserver.thinking.transfer.files import display_path
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages.pi_files import PiFiles

NAMED_SESSION_THRESHOLD = 100


def status(journal: Journal, options: Options, pi_files: PiFiles) -> dict[str, Any]:
    pi_names, project = pi_files.names(journal), journal.scope.project.name
    own_default = journal.scope.address(DEFAULT_SESSION)
    stored = journal.sessions(project=project, origins=["thoughts"])
    default = next((each for each in stored if each.address == own_default), None)
    named = [each for each in stored if each is not default]
    rows = {DEFAULT_SESSION: _row(DEFAULT_SESSION, default)}
    for each in named[:NAMED_SESSION_THRESHOLD]:
        rows.setdefault(each.name, _row(each.name, each))
    # pi's files are counted where they lie. Only asking for a session makes it this project's.
    in_files = list(filter(journal.may_adopt, pi_names))
    for name in [DEFAULT_SESSION, *in_files[: max(0, NAMED_SESSION_THRESHOLD - len(named))]]:
        if contents := pi_files.waiting(journal, name):
            last = next((each.timestamp for each in contents.thoughts[-1:]), None) or None
            counts = {"thoughtCount": len(contents.thoughts), "lastUpdated": last}
            rows[name] = _row(name, None) | counts
    inspected = len(rows) - 1
    count = len(named) + len(set(in_files) - pi_files.unreadable(journal).keys())
    for name, cause in pi_files.unreadable(journal).items():
        rows[name] = rows.get(name, _row(name, None)) | {"corrupt": True, "error": cause}
    folder = journal.folder and display_path(journal.folder)
    return {
        "storageDir": folder,
        "defaultSessionFile": journal.folder and display_path(journal.folder / FILE_NAME),
        "pathDisclosure": "home_redacted" if (folder or "~").startswith("~") else "absolute",
        "namedSessionCount": count,
        "totalThoughts": sum(row["thoughtCount"] for row in rows.values()),
        "sessions": list(rows.values()),
        "effectiveConfig": {
            "storageDir": folder,
            "maxBytes": options.max_bytes,
            "maxLines": options.max_lines,
            "sources": {
                "storageDir": options.sources.get("storage_dir", "default"),
                "maxBytes": options.sources.get("max_bytes", "default"),
                "maxLines": options.sources.get("max_lines", "default"),
            },
        },
        "writable": journal.status().writable and not journal.outage,
        "backupFiles": pi_files.backups(journal),
        "statusCompleteness": {
            "complete": inspected == count,
            "inspectedNamedSessions": inspected,
            "namedSessionThreshold": NAMED_SESSION_THRESHOLD,
        },
        "schemaVersion": SCHEMA_VERSION,
    }


def _row(name: str, session: Session | None) -> dict[str, Any]:
    return {
        "sessionId": session_labels(name)["sessionId"],
        "label": name,
        "thoughtCount": session.count if session else 0,
        "lastUpdated": session and session.updated_at,
        "isDefault": name == DEFAULT_SESSION,
        "stateFingerprint": _fingerprint(session),
    }


def _fingerprint(session: Session | None) -> str:
    """A session only grows until its name starts over, so its token and length are its state."""
    return sha256(f"{session.token}:{session.last}".encode() if session else b"").hexdigest()


def receipt(operation: str, name: str, change: Change) -> dict[str, Any]:
    before, after = change
    return {
        "operation": operation,
        **session_labels(name),
        "preCount": before.count if before else 0,
        "postCount": after.count if after else 0,
        "changed": _fingerprint(before) != _fingerprint(after),
        "savedAt": clock.now(),
        "stateFingerprint": _fingerprint(after),
    }
