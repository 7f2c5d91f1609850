"""A branch's commits, as git tells them. Each answer is None where git gave none."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.projects import checkout, git, programs, source
from thinkserver.thinking.projects.git import ask
from thinkserver.thinking.projects.locating import is_work_tree
from thinkserver.thinking.text import diffs
from thinkserver.thinking.text.diffs import Side
from thinkserver.thinking.text.wording import quoted

# A file above the threshold counts as binary, which bounds what one commit can print.
_SETTINGS = (
    *("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m"),
    *("-c", "core.deltaBaseCacheLimit=32m"),
)
_PLAIN = "--no-color", "--no-ext-diff", "--no-textconv"
_LOG = *_SETTINGS, "log", "--root", "--encoding=UTF-8", "--no-show-signature", "--no-notes", *_PLAIN
_PATCH = "--patch", "--find-renames", "--ignore-all-space", "--src-prefix=a/", "--dst-prefix=b/"
_PATIENT_SECONDS = 60
_FIELDS = "--format=%H%x00%h%x00%P%x00%aN%x00%ae%x00%aI%x00%s%x00%b"
_ASKED_SINGLY, _MOST_ANCESTORS = 3, 50_000

Sides = tuple[Side, Side]


class Commit(NamedTuple):
    hash: str
    short_hash: str
    parents: str
    """With spaces between them."""
    author: str
    email: str
    written_at: str
    subject: str
    body: str


def listed(folder: Path, span: Sequence[str], count: int) -> list[Commit] | None:
    """Newest first. Commits of the span that this clone lacks are passed over."""
    printed = ask(folder, *_LOG, "-z", _FIELDS, "--ignore-missing", f"-{count}", *span, "--")
    if printed is None:
        return None
    fields, size = printed.split("\0")[:-1], len(Commit._fields)
    return [Commit(*fields[at : at + size]) for at in range(0, len(fields), size)]


def resolved(folder: Path, revision: str) -> str | None:
    options = "--verify", "--quiet", "--end-of-options"
    printed = ask(folder, "rev-parse", *options, f"{revision}^{{commit}}")
    return printed.strip() if printed else None


def files(folder: Path, commits: Collection[str]) -> dict[str, list[str]] | None:
    """A partial clone knows these too."""
    names = "--no-walk=unsorted", "--name-only", "--no-renames", "--format=%x00%H"
    if (printed := ask(folder, *_LOG, *names, *commits, "--") if commits else "") is None:
        return None
    records = (each.partition("\n") for each in printed.split("\0")[1:])
    return {commit: _paths(paths) for commit, _, paths in records}


def patches(folder: Path, commits: Collection[str]) -> Iterator[tuple[str, Iterator[Sides]]]:
    """Each commit with its files. `CutShortError` is raised where git gets no further."""
    asked = *_LOG, "--no-walk=unsorted", "--format=%x00%H", *_PATCH, "--unified=0", *commits, "--"
    commit = ""

    def commit_of(line: str) -> str:
        nonlocal commit
        if line.startswith("\0"):
            commit = line[1:].strip()
        return commit

    for name, lines in groupby(_printed(folder, asked) if commits else (), commit_of):
        yield name, diffs.files(lines)


def change_since(folder: Path | None, base: str) -> list[Sides]:
    """From the merge base with `base` to the work tree, with the files that git does not track."""
    if folder is None or not is_work_tree(folder):
        raise InvalidInputError("This project is no git work tree, so it has no diff.")
    with programs.TimeLimit(_PATIENT_SECONDS):
        found: list[Sides] = []
        head = checkout.head(folder).commit
        if base != "HEAD" or head:
            if not (commit := resolved(folder, base)):
                raise InvalidInputError(git.complaint(folder) or f"{quoted(base)} is no commit.")
            if not (start := ask(folder, "merge-base", commit, "HEAD")):
                raise InvalidInputError(f"This clone has no history in common with {quoted(base)}.")
            # Whole files: a line that the file has elsewhere too is no change of anybody's.
            asked = *_SETTINGS, "diff", *_PLAIN, *_PATCH, "--unified=1000000", start.strip(), "--"
            found += diffs.files(_printed(folder, asked))
        which = ["--others"] if head else ["--others", "--cached"]
        new = ask(folder, "ls-files", "-z", *which, "--exclude-standard") or ""
    texts = {path: text for path in new.split("\0") if (text := source.read(folder, path))}
    return found + [(Side(), Side(it, dict(enumerate(texts[it].split("\n"), 1)))) for it in texts]


class CutShortError(InvalidInputError):
    pass


def _printed(folder: Path, asked: Sequence[str]) -> Iterator[str]:
    for line in programs.lines("git", (*git.OPTIONS, *asked), folder):
        if not line:
            return
        yield line.decode(errors="replace")
    raise CutShortError("git could not show the change in time, or lacks some of it.")


def pushed(folder: Path, head: str) -> list[str]:
    """HEAD's newest ancestors that teammates can fetch. With no remote, nobody has a clone."""
    if (remotes := git.remotes(folder)) == []:
        return [head]
    theirs = "--remotes=origin" if "origin" in (remotes or ()) else "--remotes"
    printed = ask(folder, "rev-list", "--boundary", head, "--not", theirs, "--")
    return [head] if printed == "" else [it[1:] for it in (printed or "").split() if it[0] == "-"]


def unchanged_since(folder: Path, commit: str) -> set[str]:
    """The files that are in the work tree as that commit has them."""
    had = ask(folder, "ls-tree", "-r", "-z", "--name-only", commit)
    names = "-z", "--name-only", "--no-renames", "--no-ext-diff"
    changed = ask(folder, "diff", *names, commit, "--")
    return set(had.split("\0")) - set(changed.split("\0")) if had and changed is not None else set()


def is_ancestor(folder: Path, commit: str) -> bool | None:
    """Of HEAD, or HEAD itself."""
    head = checkout.head(folder).commit
    return _ancestry(folder, head).has(commit) if head else None


class _Ancestry:
    """Asks git about each of the first few commits, and then for the history all at once."""

    def __init__(self, folder: Path, head: str) -> None:
        self._folder = folder
        self._head = head
        self._known = {head: True}
        self._is_listed = self._is_whole = False

    def has(self, commit: str) -> bool | None:
        if commit not in self._known and len(self._known) > _ASKED_SINGLY and not self._is_listed:
            found = (ask(self._folder, "rev-list", f"-{_MOST_ANCESTORS}", self._head) or "").split()
            self._known |= dict.fromkeys(found, True)
            self._is_listed, self._is_whole = bool(found), 0 < len(found) < _MOST_ANCESTORS
        if commit not in self._known and not self._is_whole:
            asked = "merge-base", "--is-ancestor", commit, self._head
            if done := programs.attempt("git", asked, self._folder):
                self._known[commit] = done.returncode == 0  # it also fails for one that it lacks
        if answer := self._known.get(commit, False if self._is_whole else None):
            return True
        return None if checkout.shallow_stamp(self._folder) else answer


_ancestry = lru_cache(maxsize=2)(_Ancestry)


def added_at(folder: Path, within: Iterable[str]) -> dict[str, str]:
    """When each file in these folders was last added under its name."""
    adding = "--diff-filter=A", "--no-renames", "--name-only", "--format=%x00%aI"
    printed = ask(folder, *_LOG, *adding, "--", *within) or ""
    oldest_first = (each.partition("\n") for each in printed.split("\0")[::-1])
    return {path: time for time, _, names in oldest_first for path in _paths(names)}


def _paths(names: str) -> list[str]:
    """git quotes a name with a control character or a quote in it, and no agent edits such."""
    return [name for name in names.split("\n") if name and not name.startswith('"')]
