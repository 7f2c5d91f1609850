"""A lock between processes, which a kill releases. While its file is absent, nobody holds it."""

import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    _REMOVED = (FileNotFoundError, PermissionError)  # the second while the removal is under way
else:
    import fcntl

    _REMOVED = (FileNotFoundError,)


class LockFile:
    """Two threads exclude each other as two processes do. Methods let OSError through."""

    def __init__(self, name: str) -> None:
        self._name = name

    def exists(self) -> bool:
        return os.access(self._name, os.F_OK)

    def take(self) -> ExitStack:
        """Close the result to let go. Raises BlockingIOError while another holds it."""
        with ExitStack() as held:
            descriptor = os.open(self._name, os.O_CREAT | os.O_RDWR, 0o600)
            held.callback(os.close, descriptor)
            lock(descriptor)
            if not os.fstat(descriptor).st_nlink:  # its last holder removed it meanwhile
                raise BlockingIOError
            return held.pop_all()

    def remove(self, held: ExitStack) -> None:
        """Let go of what `take` gave, and leave no file."""
        with held, suppress(OSError):
            if sys.platform == "win32":  # which removes a file only while nobody has it open
                held.close()
            Path(self._name).unlink()

    def is_held(self) -> bool:
        if not self.exists():
            return False
        with suppress(*_REMOVED), Path(self._name).open("rb", buffering=0) as file:
            try:
                lock(file.fileno(), shared=True)
            except BlockingIOError:
                return True
        return False


def lock(descriptor: int, *, shared: bool = False) -> None:
    """Until the descriptor is closed. Raises BlockingIOError instead of waiting."""
    if sys.platform == "win32":
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            raise BlockingIOError from None
    else:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
