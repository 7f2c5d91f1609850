"""Claude Code in a terminal, for the dialogs that it has nowhere else."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from itertools import cycle

from conformance.interop.hosts.claude_code import ClaudeCodeUser
from conformance.interop.hosts.model import Script

ENTER, ESCAPE, TAB, DOWN = "\r", "\x1b", "\t", "\x1b[B"

_PATIENCE_SECONDS = 60
_STILL_SECONDS = 0.5
"""Keys that come sooner after each other, or after a dialog has opened, are not taken as typed."""
_NO_TEXT = re.compile(r"\x1b\[[\d;?<>= ]*[a-zA-Z]|\x1b\][^\x07\x1b]*|\s")


class Terminal:
    """Use it in `with`. Spaces are drawn by moving the cursor, so texts are compared without."""

    def __init__(self, user: ClaudeCodeUser, script: Script, *flags: str) -> None:
        user.script, user.requests = iter(script), []
        _skip_first_run(user)
        self._keyboard, its_end = pty.openpty()
        self._claude = subprocess.Popen(
            ["claude", *user.flags, *flags],
            cwd=user.folder,
            env=user.environment | {"TERM": "xterm-256color"},
            stdin=its_end,
            stdout=its_end,
            stderr=its_end,
            start_new_session=True,
        )
        self._its_end = its_end
        self._drawn, self._seen = b"", 0
        self._widths = cycle((150, 149))

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._claude.terminate()
        try:
            self.until(lambda: self._claude.poll() is not None, "its exit")
        finally:
            self._claude.kill()
            os.close(self._keyboard)
            os.close(self._its_end)

    @property
    def shown(self) -> str:
        """All that has been drawn."""
        return _NO_TEXT.sub("", self._drawn.decode(errors="replace"))

    def on(self, text: str, *keys: str) -> None:
        """Wait until it has been drawn since the last keys, and then press these."""
        wanted = _NO_TEXT.sub("", text)
        self.until(lambda: wanted in self.shown[self._seen :], repr(text))
        self.press(*keys)

    def press(self, *keys: str) -> None:
        for key in keys:
            self._watch(_STILL_SECONDS)
            self._seen = len(self.shown)
            os.write(self._keyboard, key.encode())

    def until(self, has_come: Callable[[], object], what: str) -> None:
        end = time.monotonic() + _PATIENCE_SECONDS
        while not has_come():
            assert time.monotonic() < end, f"no sign of {what} after: {self.shown[-1500:]}"
            self._watch(_STILL_SECONDS)
            self._redraw()

    def _redraw(self) -> None:
        """Only the cells that change are drawn, so a text may lack letters until the size does."""
        size = struct.pack("4H", 50, next(self._widths), 0, 0)
        fcntl.ioctl(self._keyboard, termios.TIOCSWINSZ, size)
        self._claude.send_signal(signal.SIGWINCH)

    def _watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._keyboard], [], [], left)[0]:
                self._drawn += os.read(self._keyboard, 65536)


def _skip_first_run(user: ClaudeCodeUser) -> None:
    """As for someone who has chosen a theme, accepted the key and trusted the folder."""
    path = user.home / ".claude.json"
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [user.environment["ANTHROPIC_API_KEY"]]},
        "projects": {str(user.folder): {"hasTrustDialogAccepted": True}},
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | answers))
