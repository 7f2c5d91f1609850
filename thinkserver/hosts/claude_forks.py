"""The parent of a conversation that Claude Code has forked.

No event names it. The fork's transcript, once its first prompt has been taken, begins with a copy
of the parent's records, and each of the model's turns there says which session asked for it.
"""

import os
import re
from pathlib import Path

_ASKED_BY = re.compile(rb'"requestSessionId":"([\w-]{1,64})"')
_READ_BYTES = 1024 * 1024
"""At each end. Transcripts run to hundreds of megabytes."""

_parents: dict[str, str | None] = {}


def parent_in(transcript: Path, session_id: str) -> str | None:
    """In a fork of a fork, the nearest ancestor is the last to be named."""
    if session_id not in _parents and (named := _ASKED_BY.findall(_both_ends(transcript))):
        others = (name for name in map(bytes.decode, reversed(named)) if name != session_id)
        _parents[session_id] = next(others, None)
    return _parents.get(session_id)


def _both_ends(transcript: Path) -> bytes:
    try:
        if not transcript.is_file():
            return b""
        with transcript.open("rb") as file:
            beginning = file.read(_READ_BYTES)
            file.seek(max(len(beginning), os.fstat(file.fileno()).st_size - _READ_BYTES))
            return beginning + file.read(_READ_BYTES)
    except OSError:
        return b""
