"""Run git or ssh. With no such program, or one that is slow or refuses, there is no answer."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from subprocess import CompletedProcess

P = ParamSpec("P")
T = TypeVar("T")

TIME_LIMIT_SECONDS = 2

# A server started from one of git's hooks inherits variables that name another repository.
_IGNORED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG")
# A partial clone fetches what it lacks. A git too old to know the first is stopped by the second.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class TimeLimit:
    """All runs inside `with TimeLimit()` share one limit, the outermost one's.

    Only the wait for a program counts, so that waiting for the store leaves git its time.
    """

    seconds_left: float = TIME_LIMIT_SECONDS

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None:
            self.seconds_left = seconds

    def __enter__(self) -> "TimeLimit":
        outermost = _limit.get() or self
        self._token = _limit.set(outermost)
        return outermost

    def __exit__(self, *_: object) -> None:
        _limit.reset(self._token)


_limit: ContextVar[TimeLimit | None] = ContextVar("limit", default=None)


def time_limited(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        with TimeLimit():
            return function(*args, **kwargs)

    return limited


def run(name: str, arguments: Sequence[str], folder: Path | None, share: float = 1) -> bytes | None:
    """What it printed, if it succeeded. It may take that `share` of the time that is left."""
    done = attempt(name, arguments, folder, share)
    return done.stdout if done and done.returncode == 0 else None


def attempt(
    name: str, arguments: Sequence[str], folder: Path | None, share: float = 1
) -> "CompletedProcess[bytes] | None":
    """None if it could not be run to its end."""
    import subprocess

    with suppress(OSError, ValueError, subprocess.SubprocessError), _timed(name, folder) as launch:
        if launch:
            command, options, seconds = launch
            return subprocess.run(
                [command, *arguments], capture_output=True, timeout=seconds * share, **options
            )
    return None


def lines(name: str, arguments: Sequence[str], folder: Path) -> Iterator[bytes]:
    """As it prints them, so that they need not fit in memory. The last is empty if it succeeded."""
    from subprocess import DEVNULL, PIPE, Popen
    from threading import Timer

    with suppress(OSError, ValueError), _timed(name, folder) as launch:
        if launch:
            command, options, seconds = launch
            with Popen([command, *arguments], stdout=PIPE, stderr=DEVNULL, **options) as running:
                (timer := Timer(seconds, running.kill)).start()
                try:
                    yield from running.stdout or ()
                    if running.wait() == 0:
                        yield b""
                finally:
                    timer.cancel()
                    running.kill()


@contextmanager
def _timed(name: str, folder: Path | None) -> Iterator[tuple[Path, dict[str, Any], float] | None]:
    """The program, how to start it, and the seconds that it has. None if it cannot be run."""
    from subprocess import DEVNULL

    program, path = _find(name, os.environ.get("PATH", os.defpath))
    environment = {key: value for key, value in os.environ.items() if key not in _IGNORED}
    options = {"cwd": folder, "env": environment | _OFFLINE | {"PATH": path}, "stdin": DEVNULL}
    limit, began = _limit.get() or TimeLimit(), time.monotonic()
    try:
        yield (program, options, limit.seconds_left) if program and limit.seconds_left > 0 else None
    finally:
        limit.seconds_left -= time.monotonic() - began


def find(name: str) -> Path | None:
    """As `run` does. It is never a batch file, whose arguments cmd would read as its own syntax."""
    return _find(name.removesuffix(".exe"), os.environ.get("PATH", os.defpath))[0]


@lru_cache(maxsize=8)
def _find(name: str, path: str) -> tuple[Path | None, str]:
    """Windows, and a relative entry of PATH, would find a program that came with the repository."""
    places = list(filter(os.path.isabs, path.split(os.pathsep)))
    paths = (Path(place, f"{name}.exe" if sys.platform == "win32" else name) for place in places)
    program = next((it for it in paths if os.access(it, os.X_OK) and it.is_file()), None)
    return program, os.pathsep.join(places)
