"""What tells a repository from the next one at its path: the time at which git made it."""

import os
import struct
import sys
from pathlib import Path

_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def clone_id(git_folder: Path) -> str | None:
    """git writes `description` once, and a move keeps its time, even to another disk.

    A template of the user's own may lack that file. Every other file changes as git works, which
    leaves the folder's time of birth, and that holds within one disk.
    """
    try:
        made = (git_folder / "description").stat()
    except OSError:
        return _birth(git_folder)
    is_precise = made.st_mtime_ns % 1_000_000
    return str(made.st_mtime_ns) if is_precise else f"{made.st_mtime_ns}:{made.st_ino}"


def _birth(folder: Path) -> str | None:
    try:
        status = folder.stat()
        if sys.platform == "linux":
            born = _birth_on_linux(folder)
        elif sys.platform == "win32" and sys.version_info < (3, 12):
            born = status.st_ctime
        else:
            born = status.st_birthtime
    except (OSError, AttributeError, ImportError):  # this system does not tell
        return None
    return f"{born}:{status.st_ino}" if born else None


def _birth_on_linux(folder: Path) -> int:
    """`os.stat` leaves it out. 0 where the file system keeps none."""
    import ctypes

    answer = ctypes.create_string_buffer(_STATX_SIZE)
    ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, answer)
    (given,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if given & _STATX_BTIME else 0
