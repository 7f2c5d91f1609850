"""The result of `get_thinking_status`: counts and settings, and no content."""

from typing import Any

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import DEFAULT_SESSION, Session
from thinkserver.thinking.model.store import FILE_NAME, SessionQuery
from thinkserver.thinking.transfer.exporting import SCHEMA_VERSION, session_labels
from thinkserver.thinking.transfer.files import display_path
from thinkserver.toolsets.options import Options
from thinkserver.toolsets.stages.pi_files import PiFiles
from thinkserver.toolsets.stages.receipts import fingerprint

NAMED_SESSION_THRESHOLD = 100


def status(journal: Journal, options: Options, pi_files: PiFiles) -> dict[str, Any]:
    pi_names, project = pi_files.names(journal), journal.scope.project.name
    for name in [DEFAULT_SESSION, *pi_names[:NAMED_SESSION_THRESHOLD]]:
        pi_files.read_in(journal, name)
    default = journal.session(journal.address(DEFAULT_SESSION))
    latest = journal.sessions(SessionQuery(project=project, limit=NAMED_SESSION_THRESHOLD + 1))
    stored = journal.projects().get(project, 0) - bool(default)
    unread = sum(map(journal.may_inherit, pi_names[NAMED_SESSION_THRESHOLD:]))
    own_default = journal.address(DEFAULT_SESSION).name
    named = [each for each in latest if each.name != own_default][:NAMED_SESSION_THRESHOLD]
    rows = {DEFAULT_SESSION: _row(DEFAULT_SESSION, default)}
    rows |= {each.name: _row(each.name, each) for each in named if each.name != DEFAULT_SESSION}
    for name, cause in pi_files.unreadable(journal).items():
        rows[name] = rows.get(name, _row(name, None)) | {"corrupt": True, "error": cause}
    folder = journal.folder and display_path(journal.folder)
    return {
        "storageDir": folder,
        "defaultSessionFile": journal.folder and display_path(journal.folder / FILE_NAME),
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
        "writable": journal.status().writable and not journal.outage,
        "backupFiles": pi_files.backups(journal),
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
