"""The questions that are put to git. Each answer is None where git gave none."""

import os
from collections.abc import Collection
from pathlib import Path

import msgspec

from thinkserver.thinking.projects import programs

OPTIONS = ("-c", "core.fsmonitor=false", "-c", "log.follow=false")
_LOG = ("log", "--format=%H", "--root", "--no-show-signature")
_NAMES = ("-z", "--name-status", "--no-color")


class FileChange(msgspec.Struct, frozen=True):
    status: str
    """git's letter, such as D for deleted."""
    old: str
    new: str


def settings(folder: Path, pattern: str) -> tuple[list[str], set[Path]]:
    """Those whose keys match, each as its key, a newline and its value, and their files.

    Of a repository that it distrusts, git leaves out all.
    """
    asked = ("config", "-z", "--show-origin", "--get-regexp", pattern)
    fields = os.fsdecode(programs.run("git", asked, folder) or b"").split("\0")
    files = {folder / it.removeprefix("file:") for it in fields[::2] if it.startswith("file:")}
    return fields[1::2], files


def has_superproject(folder: Path) -> bool | None:
    printed = ask(folder, "rev-parse", "--show-superproject-working-tree")
    return None if printed is None else bool(printed)


def head(folder: Path) -> tuple[str | None, str | None]:
    """The commit and the branch."""
    printed = ask(folder, "rev-parse", "--revs-only", "HEAD", "--symbolic-full-name", "HEAD")
    if printed == "":  # there is no commit yet
        printed = "\n" + (ask(folder, "symbolic-ref", "HEAD") or "")
    commit, _, ref = (printed or "").rstrip("\n").partition("\n")
    return commit or None, ref.removeprefix("refs/heads/") if ref.startswith("refs/") else None


def refs(folder: Path, *patterns: str) -> dict[str, str]:
    """Those that exist, each with the ref that it stands for, or else ""."""
    printed = ask(folder, "for-each-ref", "--format=%(refname) %(symref)", *patterns) or ""
    return dict(line.partition(" ")[::2] for line in printed.split("\n")[:-1])


def remotes(folder: Path) -> list[str] | None:
    printed = ask(folder, "remote")
    return None if printed is None else printed.split()


def user_name(folder: Path | None) -> str | None:
    return (ask(folder, "config", "user.name") or "").strip() or None


def files(folder: Path) -> list[str] | None:
    """Tracked files, and new ones that are not ignored."""
    listed = ask(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if listed is None else list(dict.fromkeys(listed.split("\0")[:-1]))


def left_out(folder: Path, paths: Collection[str]) -> tuple[set[str], set[str]] | None:
    """At or below `paths`: the submodules, and the files that a sparse checkout skips."""
    if (listed := ask(folder, "ls-files", "-z", "-t", "--stage", "--", *paths)) is None:
        return None
    entries = [entry.partition("\t") for entry in listed.split("\0")]
    return (
        {path for facts, _, path in entries if facts[2:8] == "160000"},
        {path for facts, _, path in entries if facts[:1] == "S"},
    )


def commits(folder: Path, span: str, paths: Collection[str]) -> list[list[FileChange]] | None:
    """What each commit that touched any of `paths` did to them."""
    printed = ask(folder, *_LOG, *_NAMES, "--no-renames", span, "--", *paths)
    return None if printed is None else _changes(printed)


def reaches_a_first_commit(folder: Path, span: str) -> bool:
    """In doubt, it does. Where a shallow clone ends, a commit looks like the first."""
    return ask(folder, "rev-list", "--max-parents=0", span, "HEAD", "--") != ""


def renames(folder: Path, span: str, paths: Collection[str]) -> list[FileChange]:
    """All those in the commits that touched any of `paths`, oldest first."""
    return _renames(folder, (*_LOG, "--full-diff"), span, "--", *paths)


def staged_renames(folder: Path) -> list[FileChange]:
    return _renames(folder, ("diff", "--cached"))


def _renames(folder: Path, command: tuple[str, ...], *rest: str) -> list[FileChange]:
    # A partial clone may lack the contents to compare, and still knows files that are the same.
    for likeness in ("-M", "-M100%"):
        # A long history must leave time for the other questions.
        printed = ask(folder, *command, *_NAMES, "--diff-filter=R", likeness, *rest, share=0.4)
        if printed is not None:
            return [change for commit in reversed(_changes(printed)) for change in commit]
    return []


def _changes(printed: str) -> list[list[FileChange]]:
    """A field is a commit's id, or a status that one path follows, or two for a rename."""
    found: list[list[FileChange]] = [[]]
    fields = iter(printed.split("\0")[:-1])
    for field in fields:
        if (status := field.strip()[:1]).isupper():
            old = next(fields)
            found[-1].append(FileChange(status, old, next(fields) if status == "R" else old))
        else:
            found.append([])
    return found


def ask(folder: Path | None, *arguments: str, share: float = 1) -> str | None:
    printed = programs.run("git", ("--literal-pathspecs", *OPTIONS, *arguments), folder, share)
    return None if printed is None else printed.decode(errors="backslashreplace")


def complaint(folder: Path) -> str | None:
    """In git's own words, why it will not read the repository."""
    done = programs.attempt("git", ("rev-parse", "--git-dir"), folder)
    if done is None:
        return "git is not on the PATH, or does not answer"
    return " ".join(done.stderr.decode(errors="replace").split()) if done.returncode else None
