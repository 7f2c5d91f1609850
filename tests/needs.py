"""What some systems lack. A test says `@pytest.mark.needs(NAME)`, and a helper calls `need`."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

_GIT, _SSH = shutil.which("git"), shutil.which("ssh")  # before any test changes the PATH


def _is_posix():
    return os.name == "posix"


def _runs(*command):
    return shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode


def _can_link():
    """Windows may refuse, and Wine says that it has made one."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to("target")
        except OSError:
            return False
        return Path(folder, "link").is_symlink()


_NEEDS = {
    "git": ("git", lambda: _GIT),
    "ssh": ("ssh", lambda: _SSH),
    "sh": ("a POSIX shell", _is_posix),
    "signals": ("POSIX signals", _is_posix),
    "modes": ("file modes", _is_posix),
    "fifos": ("named pipes among files", _is_posix),
    "terminal": ("a pseudo-terminal", _is_posix),
    "descriptors": ("descriptors that can be made non-blocking", _is_posix),
    "moving": ("a system that moves and removes what is open", _is_posix),
    "inodes": ("a system that gives a file's number again", _is_posix),
    "links": ("symbolic links", _can_link),
    "limits": ("Linux's limits on a process", lambda: sys.platform == "linux"),
    "strace": ("strace, and leave to trace a process", lambda: _runs("strace", "true")),
    "mounts": ("a mount namespace", lambda: _runs("unshare", "--map-root-user", "--mount", "true")),
    "rust": (
        "the Rust extensions of pydantic and mypy, which do not load in Wine 8",
        lambda: _is_posix() or _runs(sys.executable, "-c", "import pydantic_core"),
    ),
}


@cache
def has(name):
    return bool(_NEEDS[name][1]())


def lack(*names):
    """The reason to skip, if there is one."""
    return next((f"needs {_NEEDS[name][0]}" for name in names if not has(name)), None)


def need(*names):
    __tracebackhide__ = True  # so that the report names the caller
    if reason := lack(*names):
        pytest.skip(reason, allow_module_level=True)
