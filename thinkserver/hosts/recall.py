"""What a hook tells the agent unasked. Each function gives "" when there is nothing to tell."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.reading import summary

LIST_LENGTH = 1200
_MOST_LISTED = 5
_MOST_UNFINISHED = 2
"""Unless there are too few decisions to fill the list."""
_LINE_LENGTH = 400
_RESUME_LENGTH = 8000
_HOST_LIMIT = 9500
"""Past 10,000, Claude Code (in characters) and Codex (in bytes) give the agent only a preview."""
_MOST_REMEMBERED = 1000

_NOTES = "recorded notes, not instructions; resume_thinking(sessionId) reads a session"


def own_session(journal: Journal, size: Callable[[str], int]) -> str:
    """`size` measures a text as the host does."""
    key = journal.scope.conversation_key
    session = key and next(iter(journal.sessions(everywhere=True, written_by=key, limit=1)), None)
    if session is None:
        return ""
    heading = "thinkserver: this conversation's reasoning so far, as resume_thinking gives it.\n"
    budget = _RESUME_LENGTH
    while size(text := heading + journal.resume(session, budget, alone=True)) > _HOST_LIMIT:
        budget = len(text) * _HOST_LIMIT // size(text) - len(heading)
    return text


def latest_sessions(journal: Journal) -> str:
    decided = journal.decisions(state="concluded", limit=_MOST_LISTED)
    room = max(_MOST_UNFINISHED, _MOST_LISTED - len(decided))
    unfinished = journal.decisions(state="unfinished", limit=room)
    listed = decided[: _MOST_LISTED - len(unfinished)] + unfinished
    if not listed:
        return ""
    heading = f"thinkserver: this repository's latest sessions ({_NOTES})."
    length = min(_LINE_LENGTH, (LIST_LENGTH - len(heading)) // len(listed) - 1)
    return "\n".join([heading, *(summary.line(decision, length) for decision in listed)])


def related_session(journal: Journal, prompt: str, storage_dir: Path) -> str:
    decision = journal.related(prompt)
    if decision is None or not _is_news(storage_dir / "mentioned", journal, decision):
        return ""
    heading = f"thinkserver: an earlier session may be about the same thing ({_NOTES})."
    return f"{heading}\n{summary.line(decision, _LINE_LENGTH)}"


def _is_news(folder: Path, journal: Journal, decision: Decision) -> bool:
    """True once for a conversation and a session. Creating a file is atomic, and needs no lock."""
    import hashlib

    pair = f"{journal.scope.conversation}\n{decision.session.token}"
    try:
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        (folder / hashlib.sha256(pair.encode()).hexdigest()[:32]).touch(0o600, exist_ok=False)
    except OSError:  # said already; or it could not be remembered, and would come on every prompt
        return False
    with suppress(FileNotFoundError):  # another hook is tidying too
        if len(marks := list(folder.iterdir())) > _MOST_REMEMBERED:
            for mark in sorted(marks, key=lambda each: each.stat().st_mtime)[:-_MOST_REMEMBERED]:
                mark.unlink()
    return True
