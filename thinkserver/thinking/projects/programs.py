"""Run git or ssh. With no such program, or one that is slow or refuses, there is no answer."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

TIME_LIMIT_SECONDS = 2

# A server started from one of git's hooks inherits variables that name another repository.
_IGNORED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG")
# A partial clone fetches what it lacks. A git too old to know the first is stopped by the second.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Allowance:
    """Only the wait for a program counts, so that waiting for the store leaves git its time."""

    seconds_left: float = TIME_LIMIT_SECONDS


_allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def time_limit() -> Iterator[Allowance]:
    """All runs inside share one limit, the outermost one's. It serves as a decorator too."""
    allowance = _allowance.get() or Allowance()
    token = _allowance.set(allowance)
    try:
        yield allowance
    finally:
        _allowance.reset(token)


def run(name: str, arguments: Sequence[str], folder: Path | None, share: float = 1) -> bytes | None:
    """What it printed. It may take that `share` of the time that is left."""
    import subprocess

    # Windows, and a relative entry of PATH, would find a program that came with the repository.
    places = list(filter(os.path.isabs, os.get_exec_path()))
    paths = (Path(place, name + ".exe" * (sys.platform == "win32")) for place in places)
    program = next((it for it in paths if os.access(it, os.X_OK) and it.is_file()), None)
    environment = {key: value for key, value in os.environ.items() if key not in _IGNORED}
    with time_limit() as allowance:
        if program is None or allowance.seconds_left <= 0:
            return None
        began = time.monotonic()
        try:
            return subprocess.run(
                [program, *arguments],
                cwd=folder,
                env=environment | _OFFLINE | {"PATH": os.pathsep.join(places)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=allowance.seconds_left * share,
                check=True,
            ).stdout
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        finally:
            allowance.seconds_left -= time.monotonic() - began
