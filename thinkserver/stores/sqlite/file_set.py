"""The store's file and its write-ahead log, which people delete, move and replace under servers.

SQLite pairs a file with its log by name alone. A backup moved into place would be overlaid with
the log of the file that it replaced. So a note beside them says which three files belong
together, and whoever opens the store first removes a log that belongs to another file.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

Identity = tuple[int, int]
"""The inodes of the file and of its log; 0 for one that is not there."""


class FileSet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = str(path)
        self._log, self._log_index, self._note = (f"{path}-{it}" for it in ("wal", "shm", "set"))

    def look(self) -> tuple[Identity, int]:
        """What is there now, and the size of the log. Every transaction begins with this."""
        file, log = _stat(self._file), _stat(self._log)
        return (file.st_ino if file else 0, log.st_ino if log else 0), log.st_size if log else 0

    def create(self) -> None:
        """For its owner only. SQLite gives the log the mode of the file."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        create_private(self.path)

    @contextmanager
    def pairing(self, disowned_log: int = 0) -> Iterator[None]:
        """Open the file inside this. Raises BlockingIOError while another process does."""
        if sys.platform == "win32":  # where a file that is open cannot be moved
            yield
            return
        note = os.open(self._note, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            _lock(note)
            noted = os.read(note, 200)
            if self._is_foreign(noted.split(), disowned_log):
                for name in (self._log, self._log_index):
                    Path(name).unlink(missing_ok=True)
            yield
            if (now := b" ".join(self._inodes()).ljust(100)) != noted:
                with suppress(OSError):  # a full disk must not stop the store from being read
                    os.pwrite(note, now, 0)
        finally:
            os.close(note)

    def _is_foreign(self, noted: list[bytes], disowned_log: int) -> bool:
        file, log, now = _stat(self._file), _stat(self._log), self._inodes()
        if log and log.st_ino == disowned_log:
            return True
        # In a copy of the folder all the numbers differ, and its log is its own.
        if not file or len(noted) != len(now) or noted[2:] != now[2:]:
            return False
        if not log:
            return True
        # Numbers are used again, but a log that was written after the file came is that file's.
        return noted[0] != now[0] and noted[1] == now[1] and log.st_mtime_ns <= file.st_ctime_ns

    def _inodes(self) -> list[bytes]:
        found = map(_stat, (self._file, self._log, self._log_index, self._note))
        return [b"%d" % (each.st_ino if each else 0) for each in found]


def create_private(path: Path) -> None:
    # O_EXCL, because closing a second descriptor would drop this process's locks on the file.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _lock(descriptor: int) -> None:
    """It is held for a millisecond. A hook, which starts with its server, must wait that long."""
    for _ in range(50):
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.001)
    raise BlockingIOError


def _stat(name: str) -> os.stat_result | None:
    try:
        return os.stat(name)  # noqa: PTH116 - several times quicker than Path.stat
    except (FileNotFoundError, NotADirectoryError):
        return None
