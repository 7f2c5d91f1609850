"""The store's file and its write-ahead log, which people delete, move and replace under servers.

SQLite pairs a file with its log by name alone. A backup moved into place would be overlaid with
the log of the file that it replaced. So a note beside them says which three files belong
together, and whoever opens the store first removes a log that belongs to another file.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from thinkserver.disk.birth_time import birth_time
from thinkserver.stores.sqlite.lock_file import lock

Identity = tuple[int, int]
"""The inodes of the file and of its log; 0 for one that is not there."""

_NOTE_BYTES = 200
_SHARING_VIOLATION = 32


class _Inodes(msgspec.Struct, frozen=True):
    """0 for a file that is not there."""

    file: int = 0
    log: int = 0
    log_index: int = 0
    note: int = 0


class FileSet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = str(path)
        self._followed = -1
        self._log = self._log_index = self._note = ""
        self._pairing = threading.Lock()  # threads queue here, and do not poll the note's lock

    def look(self) -> tuple[Identity, int]:
        """What is there now, and the size of the log. Every transaction begins with this."""
        file = _stat(self._file)
        # Windows gives a busy file the number 0, and some file systems give it to every file.
        if (inode := (file.st_ino or max(self._followed, 1)) if file else 0) != self._followed:
            real = os.path.realpath(self._file)  # SQLite keeps the log beside a link's target
            self._log, self._log_index, self._note = f"{real}-wal", f"{real}-shm", f"{real}-set"
            self._followed = inode
        log = _stat(self._log)
        return ((inode, log.st_ino), log.st_size) if log else ((inode, 0), 0)

    def last_write(self) -> int:
        """Different after each write to the log that `look` found."""
        log = _stat(self._log)
        return log.st_mtime_ns if log else 0

    def create(self) -> None:
        """For its owner only. SQLite gives the log the mode of the file."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        create_private(self.path)
        self._followed = -1  # the same file may have been moved, and linked to

    @contextmanager
    def pairing(self, disowned_log: int = 0) -> Iterator[None]:
        """`look`, then open the file inside this. Raises BlockingIOError while another does."""
        with self._locked_note() as note:
            numbers = [int(it) if it.isdigit() else 0 for it in os.read(note, _NOTE_BYTES).split()]
            noted, noted_at = _Inodes(*numbers[:4]), numbers[4] if numbers[4:] else 0
            if self._is_foreign(noted, noted_at, disowned_log):
                remove(Path(self._log), Path(self._log_index))
            yield
            if (now := self._inodes()) != noted:
                with suppress(OSError):  # a full disk must not stop the store from being read
                    os.lseek(note, 0, os.SEEK_SET)
                    facts = *msgspec.structs.astuple(now), time.time_ns()
                    os.write(note, (b"%d %d %d %d %d" % facts).ljust(_NOTE_BYTES))
                    os.fsync(note)  # the log will outlast a power cut, and so must this

    @contextmanager
    def _locked_note(self) -> Iterator[int]:
        if not self._pairing.acquire(timeout=0.05):
            raise BlockingIOError
        with ExitStack() as held:
            held.callback(self._pairing.release)
            note = os.open(self._note, os.O_CREAT | os.O_RDWR, 0o600)
            held.callback(os.close, note)
            _lock(note)
            yield note

    def _is_foreign(self, noted: _Inodes, noted_at: int, disowned_log: int) -> bool:
        file, log, now = _stat(self._file), _stat(self._log), self._inodes()
        if log and log.st_ino == disowned_log:
            return True
        if sys.platform == "win32":  # NTFS gives no number twice; where there is none, it is 0
            are_numbered = all((noted.file, now.file, now.log))
            has_same_log_and_note = (noted.log, noted.note) == (now.log, now.note)
            return are_numbered and has_same_log_and_note and noted.file != now.file
        # In a copy of the folder all the numbers differ, and its log is its own.
        if not file or (noted.log_index, noted.note) != (now.log_index, now.note):
            return False
        if not log:
            return True
        # Numbers are used again, but a log that was written after the file came is that file's.
        if noted.log != now.log or log.st_mtime_ns > file.st_ctime_ns:
            return False
        # A copy can even get all the old numbers. Its note is then younger than what it says.
        if birth_time(self._note) > noted_at:
            return False
        # A backup can get the number of the file that it replaces, if it came after the note.
        return noted.file != now.file or birth_time(self._file) > noted_at

    def _inodes(self) -> _Inodes:
        found = map(_stat, (self._file, self._log, self._log_index, self._note))
        return _Inodes(*(each.st_ino if each else 0 for each in found))


def create_private(path: Path) -> None:
    # O_EXCL, because closing a second descriptor would drop this process's locks on the file.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def remove(*files: Path) -> None:
    """Raises BlockingIOError on Windows, while one of them is open."""
    try:
        for file in files:
            file.unlink(missing_ok=True)
    except PermissionError as error:
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            raise BlockingIOError from error
        raise


def _lock(descriptor: int) -> None:
    """It is held for a millisecond. A hook, which starts with its server, must wait that long."""
    for _ in range(50):
        with suppress(BlockingIOError):
            return lock(descriptor)
        time.sleep(0.001)
    raise BlockingIOError


def _stat(name: str) -> os.stat_result | None:
    try:
        return os.stat(name)  # noqa: PTH116 - several times quicker than Path.stat
    except (FileNotFoundError, NotADirectoryError):
        return None
