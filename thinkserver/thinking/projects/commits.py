"""A branch's commits, as git tells them. Each answer is None where git gave none."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from thinkserver.thinking.projects.git import ask

# A file above the threshold counts as binary, which bounds what one commit can print.
_LOG = (
    *("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m", "log", "--root"),
    *("--no-show-signature", "--no-color", "--no-ext-diff", "--no-textconv", "--no-notes"),
    "--encoding=UTF-8",
)
_FIELDS = "--format=%x00%x00%H%x00%h%x00%aN%x00%ae%x00%aI%x00%s%x00%b%x00"


class Commit(NamedTuple):
    hash: str
    short_hash: str
    author: str
    email: str
    written_at: str
    subject: str
    body: str
    files: list[str]


def listed(folder: Path, span: Sequence[str], skip: int, count: int) -> list[Commit] | None:
    """Newest first, without merges."""
    paging = f"--skip={skip}", f"--max-count={count}"
    printed = ask(
        folder, *_LOG, _FIELDS, "--no-merges", "--name-only", "--no-renames", *paging, *span, "--"
    )
    if printed is None:
        return None
    fields = printed.split("\0")
    records = (fields[at : at + 8] for at in range(2, len(fields), 9))
    return [Commit._make([*facts, _paths(names)]) for *facts, names in records]


def hashes(folder: Path, span: str) -> set[str] | None:
    printed = ask(folder, "rev-list", span, "--")
    return None if printed is None else set(printed.split())


def resolved(folder: Path, revision: str) -> str | None:
    printed = ask(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
    )
    return printed.strip() if printed else None


def written(folder: Path, commits: Sequence[str]) -> dict[str, dict[str, str]] | None:
    """By commit and path, the lines that were added. A change of white space alone adds none."""
    patch = "--patch", "--unified=0", "--find-renames", "--ignore-all-space", "--no-prefix"
    printed = ask(folder, *_LOG, "--no-walk=unsorted", "--format=%x00%H", *patch, *commits, "--")
    if printed is None:
        return None
    found: dict[str, dict[str, str]] = {}
    parts = re.split(r"(?m)^\0([0-9a-f]{40,64})$", printed)
    for commit, diffs in zip(parts[1::2], parts[2::2], strict=True):
        found[commit] = {}
        for diff in diffs.split("\ndiff --git ")[1:]:
            head, _, hunks = diff.partition("\n@@")
            if path := re.search(r"(?m)^\+\+\+ ([^\t\n\"]+)", head):
                found[commit][path[1]] = "".join(re.findall(r"(?m)^\+(.*\n?)", hunks))
    return found


def added_at(folder: Path, within: Iterable[str]) -> dict[str, str]:
    """When each file in these folders was last added under its name."""
    adding = "--diff-filter=A", "--no-renames", "--name-only", "--format=%x00%aI"
    printed = ask(folder, "--literal-pathspecs", *_LOG, *adding, "--", *within) or ""
    oldest_first = (each.partition("\n") for each in printed.split("\0")[::-1])
    return {path: time for time, _, names in oldest_first for path in _paths(names)}


def _paths(names: str) -> list[str]:
    """git quotes a name with a control character or a quote in it, and no agent edits such."""
    return [name for name in names.split("\n") if name and not name.startswith('"')]
