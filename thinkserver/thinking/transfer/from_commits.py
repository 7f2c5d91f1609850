"""A branch's commits that give reasons, as decisions."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import COMMITS, About, Contents, Session
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH, Thought
from thinkserver.thinking.projects import commits
from thinkserver.thinking.projects.commits import Commit
from thinkserver.thinking.projects.programs import TimeLimit
from thinkserver.thinking.reading.lookup import Lookup
from thinkserver.thinking.text import fingerprints
from thinkserver.thinking.transfer import commit_reasons
from thinkserver.thinking.transfer.sourced import Changes, Found, digest

MOST_COMMITS = 2000
_MOST_LOOKED_AT = 50_000
_LISTED_AT_ONCE = 2500
_STORED_AT_ONCE, _STORED_IN_PASSING = 200, 25
_GIT_SECONDS = 120


def changes(
    folder: Path,
    since: str | None,
    seen: str,
    head: str,
    look: Callable[[], AbstractContextManager[Lookup]],
) -> Iterator[Changes]:
    """From the commit that was `seen` last to `head`, oldest first. With none seen, all of them."""
    left = commits.hashes(folder, f"{head}..{seen}") if seen else None
    if left is None:
        with TimeLimit(None if seen else _GIT_SECONDS):
            chosen = _with_reasons(folder, [head, *_from(since)], None if since else MOST_COMMITS)
    else:
        chosen = _with_reasons(folder, [f"{seen}..{head}"], MOST_COMMITS)
    hashes = {commit.hash for commit, _ in chosen}

    def is_gone(session: Session) -> bool:
        return session.about.commit not in hashes if left is None else session.about.commit in left

    if seen:  # an earlier call may have stored some, and then run out of time
        with look() as lookup:
            stored = (
                {it.about.commit for it in lookup.sessions(source=COMMITS)} if chosen[1:] else ()
            )
        chosen = [each for each in chosen if each[0].hash not in stored]
    size = _STORED_IN_PASSING if seen else _STORED_AT_ONCE
    for start in range(0, max(1, len(chosen)), size):
        portion, is_last = chosen[start : start + size], start + size >= len(chosen)
        with TimeLimit(None if seen else _GIT_SECONDS):
            # A partial clone lacks the contents. Its commits still have their reasons and files.
            written = portion and commits.written(folder, [commit.hash for commit, _ in portion])
        found = [_found(*each, (written or {}).get(each[0].hash, {})) for each in portion]
        removes = is_gone if is_last and left != set() else None
        yield Changes(found, start + len(portion), len(chosen), removes, is_last)


def _from(since: str | None) -> list[str]:
    if since is None:
        return []
    return [f"--since={since} 00:00" if re.fullmatch(r"\d{4}-\d\d-\d\d", since) else f"^{since}"]


def _with_reasons(
    folder: Path, span: list[str], most: int | None
) -> list[tuple[Commit, list[str]]]:
    """Of two commits that are one change, as a cherry-pick is, the later."""
    chosen: dict[str, tuple[Commit, list[str]]] = {}
    for skip in range(0, _MOST_LOOKED_AT if most else 2**31, _LISTED_AT_ONCE):
        if (page := commits.listed(folder, span, skip, _LISTED_AT_ONCE)) is None:
            raise InvalidInputError(
                "git could not list the commits in time, or lacks some of them."
            )
        for commit in page:
            reasons = commit_reasons.reasons(commit)
            if not reasons and commit_reasons.reverted(commit):
                reasons = [f"{commit.subject}, with no reason given."]
            if reasons and len(chosen) != most:
                chosen.setdefault(_source(commit), (commit, reasons))
        if len(page) < _LISTED_AT_ONCE or len(chosen) == most:
            break
    return list(chosen.values())[::-1]


def _source(commit: Commit) -> str:
    """A rebase keeps these three."""
    return COMMITS + digest(commit.email, commit.written_at, commit.subject)


def _found(commit: Commit, reasons: list[str], written: dict[str, str]) -> Found:
    thoughts = [
        Thought(text, number, len(reasons), timestamp=commit.written_at)
        for number, text in enumerate(reasons, 1)
    ]
    about = About(
        commit.subject[:MAX_NAME_LENGTH] or None,
        commit.author[:MAX_NAME_LENGTH] or None,
        commit.hash,
    )
    lines = {path: fingerprints.of_text(text) for path, text in written.items()}
    contents = Contents(
        thoughts, about, tuple(commit.files[: commit_reasons.MOST_FILES]), lines=lines
    )
    return Found(
        _source(commit),
        commit.hash,
        commit.short_hash,
        contents,
        {},
        commit_reasons.reverted(commit),
    )
