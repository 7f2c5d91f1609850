"""A branch's commits that give reasons, as decisions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import About, Contents
from thinkserver.thinking.model.thought import MAX_NAME_LENGTH
from thinkserver.thinking.projects import checkout, commits
from thinkserver.thinking.projects.commits import Commit
from thinkserver.thinking.projects.programs import TimeLimit
from thinkserver.thinking.recording.edits import within_limits
from thinkserver.thinking.sources import commit_reasons
from thinkserver.thinking.sources.portions import Asked, Found, Portion, Walk, as_thoughts
from thinkserver.thinking.text import fingerprints
from thinkserver.thinking.text.fingerprints import Change, digest
from thinkserver.thinking.text.masking import mask

MOST_COMMITS = 2000
_MOST_LOOKED_AT = 50_000
_LISTED_AT_ONCE = 500
_PUT_AT_ONCE, _PUT_IN_PASSING = 100, 20
_GIT_SECONDS = 120
_MOST_FAILURES = 3
_NO_ANSWER = "git could not list the commits in time, or lacks some of them."

Changes = dict[str, Change]


def portions(asked: Asked) -> Iterator[Portion]:
    progress = asked.progress
    head = checkout.head(asked.folder).commit
    if head and head not in progress.seen:
        tips = commits.pushed(asked.folder, head) if asked.is_shared else [head]
        if new := [tip for tip in tips if tip not in progress.seen]:
            room = None if asked.followed.since else MOST_COMMITS
            progress.walks.insert(0, Walk(new, progress.seen, room))
            progress.see(*new)
    while progress.walks:
        walk = progress.walks.pop(0)
        with TimeLimit(None if asked.is_in_passing else _GIT_SECONDS) as limit:
            found, rest = _step(asked, walk)
            is_late = limit.seconds_left <= 0
        if rest:
            progress.walks.insert(0, rest)
        # What git had no time for is put without its lines, and tried again after all the rest.
        if found and is_late and walk.failures < _MOST_FAILURES:
            again = replace(walk, room=len(found), looked_at=0, failures=walk.failures + 1)
            progress.walks.append(again)
        yield Portion(found)


def _step(asked: Asked, walk: Walk) -> tuple[list[Found], Walk | None]:
    """The next few commits that are not stored in full, and what is then left of the walk."""
    span = [*walk.ahead, *(f"^{it}" for it in walk.behind), *_from(asked.followed.since)]
    if (page := commits.listed(asked.folder, span, _LISTED_AT_ONCE)) is None:
        raise InvalidInputError(_NO_ANSWER)
    reasons = {commit: given for commit in page if (given := commit_reasons.reasons(commit))}
    with asked.look() as lookup:
        known = lookup.reader.aliases(lookup.repository, list(map(_stored_in_full, reasons)))
    size = _PUT_IN_PASSING if asked.is_in_passing else _PUT_AT_ONCE
    taken, new, stored = list[Commit](), dict[Commit, commit_reasons.Given](), 0
    for commit in page:
        if len(new) == (1 if walk.failures else size) or stored + len(new) == walk.room:
            break
        taken.append(commit)
        if _stored_in_full(commit) in known:
            stored += 1
        elif commit in reasons:
            new[commit] = reasons[commit]
    found = list(_read(asked.folder, new))

    room = walk.room and walk.room - stored - len(found)
    looked_at = walk.looked_at + len(taken)
    is_at_end = len(taken) == len(page) < _LISTED_AT_ONCE
    if is_at_end or room == 0 or (room and looked_at >= _MOST_LOOKED_AT):
        return found, None
    ahead = {*walk.ahead, *(parent for it in taken for parent in it.parents.split())}
    ahead -= {commit.hash for commit in taken}
    rest = replace(walk, ahead=sorted(ahead), room=room, looked_at=looked_at)
    return found, rest if ahead else None


def _from(since: str | None) -> list[str]:
    if since is None:
        return []
    return [f"--since={since} 00:00" if re.fullmatch(r"\d{4}-\d\d-\d\d", since) else f"^{since}"]


def _read(folder: Path, reasons: dict[Commit, commit_reasons.Given]) -> Iterator[Found]:
    # Where a shallow clone ends, a commit seems to have written every file.
    readable = [it for it in reasons if it.parents or not checkout.shallow_stamp(folder)]
    if (files := commits.files(folder, [it.hash for it in readable])) is None:
        raise InvalidInputError(_NO_ANSWER)
    kept = [it for it in reasons if not commit_reasons.is_sweep(it, files.get(it.hash, []))]
    reverted = {it: _reverted(folder, it) for it in kept}
    changes = _changes(folder, [it.hash for it in kept if it.hash in files])
    for commit in kept:
        undone, its_changes = reverted[commit], changes.get(commit.hash)
        if any(map(commit_reasons.reverted, undone)):
            # It brings an earlier commit back, whose lines and whose reason those are.
            yield _found(commit, reasons[commit], [], {}, [])
        else:
            yield _found(commit, reasons[commit], files.get(commit.hash, []), its_changes, undone)


def _reverted(folder: Path, commit: Commit) -> list[Commit]:
    named = (commits.listed(folder, [it], 1) for it in commit_reasons.reverted(commit))
    return [found[0] for found in named if found]


def _changes(folder: Path, hashes: Sequence[str]) -> dict[str, Changes]:
    """Of the commits that git got through. A partial clone lacks the contents."""
    whole: dict[str, Changes] = {}
    with suppress(commits.CutShortError):
        for commit, files in commits.patches(folder, hashes):
            changes: Changes = {}
            for old, new in files:
                if path := new.path or old.path:
                    change = fingerprints.between(old.text, new.text)
                    changes[path] = within_limits(change, changes.values())
            whole[commit] = fingerprints.less_moves(changes)
    return whole


def _stored_in_full(commit: Commit) -> str:
    return f"commit:{commit.hash}"


def _known_by(commit: Commit, changes: Changes | None = None) -> Found:
    """A rebase keeps the author and the time. An amend also keeps the subject or the patch."""
    written = _time(commit)
    signature = commit.email, int(written.timestamp())
    keys = [f"commit:{digest(signature, mask(commit.subject))}"]
    if patch := {path: list(map(sorted, it)) for path, it in (changes or {}).items() if any(it)}:
        keys.append(f"commit:{digest(signature, patch)}")
    if changes is not None:
        keys.append(_stored_in_full(commit))
    printed = written.isoformat(), written.isoformat().replace("+00:00", "Z")
    former = [f"git:{digest(commit.email, it, commit.subject)}" for it in dict.fromkeys(printed)]
    return Found("commit", commit.short_hash, commit.hash, commit.hash, keys, former)


def _time(commit: Commit) -> datetime:
    try:
        return clock.parse(commit.written_at)
    except ValueError:  # git takes any date, and any zone
        return clock.parse("1970-01-01")


def _found(
    commit: Commit,
    given: commit_reasons.Given,
    files: list[str],
    changes: Changes | None,
    reverted: list[Commit],
) -> Found:
    thoughts = as_thoughts([*given.rejected, ("", given.text)], _time(commit).isoformat())
    title, author = (it[:MAX_NAME_LENGTH] or None for it in (given.title, commit.author))
    lines = {path: change.added for path, change in (changes or {}).items()}
    # What it took out is evidence only where it wrote nothing.
    removed = {path: it.removed for path, it in (changes or {}).items() if not any(lines.values())}
    about = About(title, author, commit.hash)
    contents = Contents(thoughts, about, tuple(files), lines=lines, removed=removed)
    undone = list(map(_known_by, reverted))
    return replace(_known_by(commit, changes), contents=contents, replaces=undone)
