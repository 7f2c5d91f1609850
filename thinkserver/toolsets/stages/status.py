"""The result of `get_thinking_status`: counts and settings, and no content."""

from typing import Any

from thinkserver.thinking.exchange.exporting import SCHEMA_VERSION, session_labels
from thinkserver.thinking.exchange.files import shown
from thinkserver.thinking.exchange.pi_files import PiFiles
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.session import DEFAULT_SESSION, Session
from thinkserver.thinking.store import FILE_NAME
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages.receipts import fingerprint

NAMED_SESSION_THRESHOLD = 100


def status(journal: Journal, options: Options, pi_files: PiFiles) -> dict[str, Any]:
    pi_names = pi_files.names()
    for name in [DEFAULT_SESSION, *pi_names[:NAMED_SESSION_THRESHOLD]]:
        pi_files.read_in(name)
    store = journal.store
    with store.transaction("read"):
        default = journal.session(DEFAULT_SESSION)
        latest = store.sessions(journal.project, limit=NAMED_SESSION_THRESHOLD + 1)
        stored = store.projects().get(journal.project, 0) - bool(default)
        unread = sum(map(pi_files.is_waiting, pi_names[NAMED_SESSION_THRESHOLD:]))
    named = [each for each in latest if each.name != DEFAULT_SESSION][:NAMED_SESSION_THRESHOLD]
    rows = {DEFAULT_SESSION: _row(DEFAULT_SESSION, default)}
    rows |= {session.name: _row(session.name, session) for session in named}
    for name, cause in dict(pi_files.unreadable).items():
        rows[name] = rows.get(name, _row(name, None)) | {"corrupt": True, "error": cause}
    folder = store.folder and shown(store.folder)
    return {
        "storageDir": folder,
        "defaultSessionFile": store.folder and shown(store.folder / FILE_NAME),
        "pathDisclosure": "home_redacted" if (folder or "~").startswith("~") else "absolute",
        "namedSessionCount": stored + unread,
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
        "writable": store.is_writable(),
        "backupFiles": pi_files.backups(),
        "statusCompleteness": {
            "complete": len(named) == stored + unread,
            "inspectedNamedSessions": len(named),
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
        "stateFingerprint": fingerprint(session),
    }
