"""Change a file that is another program's, and perhaps another user's, while that program runs."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thinkserver.disk.atomic_write import draft_beside

_ABANDONED_AFTER_SECONDS = 10
"""Claude Code takes over a lock of this age."""
_GLANCE_SECONDS = 0.02


def content_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def replace_unless_changed(path: Path, was: bytes | None, content: bytes | None) -> bool:
    """None stands for no file. The owner and mode stay, and a link stays a link."""
    path = path.resolve()
    if content is None:
        if is_unchanged := _holds(path, was):
            path.unlink(missing_ok=True)
        return is_unchanged
    _make_folder(path.parent)
    with draft_beside(path, content) as draft:
        if path.exists():
            _give(draft, path.stat())
            shutil.copystat(path, draft)  # on Linux, with its access control list
            os.utime(draft)
        else:
            _give_to_owner_of_folder(draft)
        if is_unchanged := _holds(path, was):
            draft.replace(path)
        return is_unchanged


def _make_folder(folder: Path) -> None:
    if not folder.exists():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _give_to_owner_of_folder(folder)


def nearest(path: Path) -> Path:
    """The path if it exists, or else the first folder above it that does."""
    return next(each for each in (path, *path.parents) if each.exists())


@contextmanager
def holding_lock_of(path: Path) -> Iterator[None]:
    """Claude Code's is a folder, and is held by whoever made it. Other hosts have none."""
    if path.name != ".claude.json" or not path.exists():
        yield
        return
    lock = path.with_name(f"{path.name}.lock")
    for _ in range(round(2 * _ABANDONED_AFTER_SECONDS / _GLANCE_SECONDS)):
        with suppress(FileExistsError):
            lock.mkdir()
            break
        time.sleep(_GLANCE_SECONDS)
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                lock.rmdir()
    else:
        raise TimeoutError(0, f"another program holds {lock}")
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()


def _holds(path: Path, content: bytes | None) -> bool:
    """A large file takes time to compare, so the last look is one that takes none."""
    version = _version(path)
    return content_of(path) == content and _version(path) == version


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _give(path: Path, like: os.stat_result) -> None:
    status = path.stat()
    if sys.platform != "win32" and (status.st_uid, status.st_gid) != (like.st_uid, like.st_gid):
        try:
            os.chown(path, like.st_uid, like.st_gid)
        except PermissionError:
            if status.st_uid != like.st_uid:  # otherwise it is only a group that the user is not in
                raise


def _give_to_owner_of_folder(path: Path) -> None:
    """What root makes in a user's home must be that user's, or their host could not read it."""
    if sys.platform != "win32" and os.geteuid() == 0:
        _give(path, path.parent.stat())
