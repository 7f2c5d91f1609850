"""The few questions that only git can answer. With no git, or a slow one, there is no answer."""

import os
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

TIME_LIMIT_SECONDS = 2


def head(folder: Path) -> tuple[str, str]:
    """The commit and the branch, each empty if there is none."""
    commit = _run(folder, "rev-parse", "--verify", "HEAD")
    return (commit or "").strip(), (_run(folder, "branch", "--show-current") or "").strip()


def user_name(folder: Path | None) -> str | None:
    return (_run(folder, "config", "user.name") or "").strip() or None


def files(folder: Path) -> list[str] | None:
    """Tracked files, and new ones that are not ignored."""
    listed = _run(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if listed is None else list(dict.fromkeys(listed.split("\0")[:-1]))


def commits_since(
    folder: Path, paths: Sequence[str], commit: str | None, time: str
) -> Counter[str] | None:
    """How many commits touched each path. `time` serves where this clone lacks the commit."""
    for span in [f"{commit}..HEAD"] * bool(commit) + [f"--since={time}"]:
        options = ("-z", "--format=", "--name-only", "--no-renames", "--no-show-signature")
        if (touched := _run(folder, "log", *options, span, "--", *paths)) is not None:
            return Counter(touched.split("\0"))
    return None


def _run(folder: Path | None, *arguments: str) -> str | None:
    # A server started from one of git's hooks inherits variables that name another repository.
    ignored = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    try:
        return subprocess.run(
            ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
            check=True,
        ).stdout.decode(errors="backslashreplace")
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
