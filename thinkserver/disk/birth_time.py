"""When a file came to be. A move keeps that time, and nothing copies it."""

import os
import struct
import sys
from pathlib import Path

_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def birth_time(path: str | Path) -> int:
    """In nanoseconds. 0 where the system does not keep it."""
    try:
        if sys.platform == "linux":
            return _from_statx(path)
        status = Path(path).stat()
        is_in_ctime = sys.platform == "win32" and sys.version_info < (3, 12)
        return status.st_ctime_ns if is_in_ctime else int(status.st_birthtime * 10**9)
    except (OSError, AttributeError, ImportError):
        return 0


def _from_statx(path: str | Path) -> int:
    """`os.stat` leaves it out."""
    import ctypes

    answer = ctypes.create_string_buffer(_STATX_SIZE)
    ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, answer)
    (given,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if given & _STATX_BTIME else 0
