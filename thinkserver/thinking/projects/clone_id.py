"""What tells a repository from the next one at its path: the time at which git made it."""

from pathlib import Path

from thinkserver.disk.birth_time import birth_time


def clone_id(git_folder: Path) -> str | None:
    """git writes `description` once, and a move keeps its time, even to another disk.

    A template of the user's own may lack that file. Every other file changes as git works, which
    leaves the folder's time of birth, and that holds within one disk.
    """
    try:
        made = (git_folder / "description").stat()
    except OSError:
        born = birth_time(git_folder)
        return f"{born}:{git_folder.stat().st_ino}" if born else None
    is_precise = made.st_mtime_ns % 1_000_000
    return str(made.st_mtime_ns) if is_precise else f"{made.st_mtime_ns}:{made.st_ino}"
