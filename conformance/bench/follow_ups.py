"""Cases for recall, from a clone: `python -m conformance.bench.follow_ups CLONE [SINCE [STORED]]`.

A commit that cites just one earlier commit, by someone else, is a follow-up to that decision: its
author found the earlier one worth knowing. The citation is taken out of the text.

With one group's decisions stored, its own follow-ups should bring theirs back, and the next
group's should bring nothing. A few of those do bear on a stored decision, so false alarms are
overcounted. The text belongs to the clone's authors: commit none of it.
"""

import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

_GROUP, _MOST_GROUPS, _MOST_EDITS = 100, 5, 3
_EDIT_CHARACTERS, _PROMPT_CHARACTERS, _LEAST_REASON_CHARACTERS = 600, 400, 300
_MOST_DECISION_FILES, _MOST_FOLLOW_UP_FILES = 20, 10
_SHORT_HASH = 7
SINCE = "2021-01-01"
PADDING = "\n" * 100
"""The real files are long, and a whole read of a short one would count as a read of its lines."""
# A hash, and the subject and date that may follow it in brackets.
_CITATION = re.compile(
    r"(?:[Cc]ommit )?\b((?=[0-9a-f]*[0-9])[0-9a-f]{7,40})\b\s*(\((?:[^()]|\([^()]*\))*\))?"
)
_TRAILER = re.compile(r"(?m)^ *(?:[A-Z][\w-]+-(?:by|to|at)|Fixes|C[Cc]):.*\n?")
_AREA_PREFIX = re.compile(r"^\S+( \S+)?: ")


class Decision(msgspec.Struct, frozen=True):
    name: str
    title: str
    thoughts: list[str]
    files: list[str]
    wrote: dict[str, str]
    """The lines that it added, by file."""


class Edit(msgspec.Struct, frozen=True):
    file: str
    old: str
    new: str


class FollowUp(msgspec.Struct, frozen=True):
    about: str
    """The name of the decision that it cites."""
    short: str
    """A prompt made of its subject."""
    long: str
    """A prompt made of the start of its message."""
    edits: list[Edit]


class Group(msgspec.Struct, frozen=True, rename="camel"):
    decisions: list[Decision]
    """Oldest first."""
    follow_ups: list[FollowUp]


class _Commit(msgspec.Struct, frozen=True):
    sha: str
    author: str
    title: str
    thoughts: list[str]
    files: list[str]
    cites: set[str]

    @property
    def name(self) -> str:
        return f"d-{self.sha[:8]}"

    @property
    def gives_reasons(self) -> bool:
        is_explained = len(" ".join(self.thoughts)) > _LEAST_REASON_CHARACTERS
        return is_explained and len(self.files) <= _MOST_DECISION_FILES


def groups(clone: Path, since: str = SINCE, stored: int = _GROUP) -> Iterator[Group]:
    """Each has 100 follow-ups. Commits that no follow-up cites bring its decisions to `stored`."""
    history, dice = list(_history(clone, since)), random.Random(1)
    pairs = list(_pairs(history))
    dice.shuffle(pairs)
    cited = {earlier.sha for earlier, _ in pairs}
    fillers = [it for it in history if it.gives_reasons and not it.cites and it.sha not in cited]
    if len(pairs) < _GROUP or not _GROUP <= stored <= _GROUP + len(fillers):
        raise ValueError(
            f"{clone} has {len(pairs)} follow-ups and {len(fillers)} other decisions since {since},"
            f" which make no group of {_GROUP} follow-ups among {stored} decisions"
        )
    for number in range(min(len(pairs) // _GROUP, _MOST_GROUPS)):
        own = pairs[number * _GROUP : (number + 1) * _GROUP]
        chosen = {earlier.sha for earlier, _ in own}
        chosen |= {it.sha for it in dice.sample(fillers, stored - _GROUP)}
        yield Group(
            list(_decisions(clone, [it for it in history if it.sha in chosen])),
            [_follow_up(clone, earlier, later) for earlier, later in own],
        )


def _git(clone: Path, *arguments: str) -> str:
    output = subprocess.check_output(["git", "-C", str(clone), *arguments])
    return output.decode(errors="replace")


def _history(clone: Path, since: str) -> Iterator[_Commit]:
    options = ["--no-merges", "--no-renames", "--name-only", "--reverse", f"--since={since}"]
    log = _git(clone, "log", *options, "--format=%x01%H%x02%an%x02%s%x02%b%x02")
    for record in log.split("\x01")[1:]:
        sha, author, title, body, files = record.split("\x02")
        text = _CITATION.sub("an earlier change ", _TRAILER.sub("", body))
        thoughts = [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]
        cites = {found[1][:_SHORT_HASH] for found in _CITATION.finditer(body)}
        yield _Commit(sha, author, title, thoughts, files.split(), cites)


def _pairs(history: list[_Commit]) -> Iterator[tuple[_Commit, _Commit]]:
    """Each decision with the first commit that follows it up."""
    seen: dict[str, _Commit] = {}
    followed: set[str] = set()
    for later in history:
        cited = [seen[sha] for sha in later.cites if sha in seen]
        seen[later.sha[:_SHORT_HASH]] = later
        is_task = later.thoughts and len(later.files) <= _MOST_FOLLOW_UP_FILES
        if len(cited) != 1 or not is_task or later.title.startswith("Revert"):
            continue
        (earlier,) = cited
        if earlier.gives_reasons and earlier.author != later.author and earlier.sha not in followed:
            followed.add(earlier.sha)
            yield earlier, later


def _decisions(clone: Path, commits: list[_Commit]) -> Iterator[Decision]:
    options = ["--format=%x01", "--no-renames", "--unified=0"]
    shown = _git(clone, "show", *options, *(it.sha for it in commits))
    for commit, diff in zip(commits, re.split(r"(?m)^\x01$", shown)[1:], strict=True):
        _, *parts = re.split(r"(?m)^\+\+\+ b/(\S+)$", diff)
        wrote = {
            file: "".join(re.findall(r"(?m)^\+(?!\+\+ )(.*\n)", hunks))
            for file, hunks in zip(parts[::2], parts[1::2], strict=True)
        }
        yield Decision(commit.name, commit.title, commit.thoughts, commit.files, wrote)


def _follow_up(clone: Path, earlier: _Commit, later: _Commit) -> FollowUp:
    return FollowUp(
        about=earlier.name,
        short=_AREA_PREFIX.sub("", later.title),
        long=" ".join(later.thoughts)[:_PROMPT_CHARACTERS],
        edits=_edits(clone, later),
    )


def _edits(clone: Path, commit: _Commit) -> list[Edit]:
    """The first hunk of each file, as a host's edit tool would make it. The most changed first."""
    shown = _git(clone, "show", "--format=", "--no-renames", commit.sha)
    sized = []
    for diff in re.split(r"(?m)^diff --git ", shown)[1:]:
        header, *hunks = re.split(r"(?m)^@@.*\n", diff)
        if hunks and (file := re.search(r"(?m)^--- a/(\S+)\n\+\+\+ b/", header)):
            sized.append((-len(diff), file[1], _side(hunks[0], "-"), _side(hunks[0], "+")))
    edits = [Edit(file, old, new) for _, file, old, new in sorted(sized) if old and old != new]
    return edits[:_MOST_EDITS]


def _side(hunk: str, sign: str) -> str:
    lines = hunk.splitlines(keepends=True)
    return "".join(line[1:] for line in lines if line[0] in (" ", sign))[:_EDIT_CHARACTERS]


def main() -> None:
    clone, *rest = sys.argv[1:] or sys.exit(__doc__)
    since, stored = rest[0] if rest else SINCE, int(rest[1]) if rest[1:] else _GROUP
    sys.stdout.buffer.write(msgspec.json.encode(list(groups(Path(clone), since, stored))))


if __name__ == "__main__":
    main()
