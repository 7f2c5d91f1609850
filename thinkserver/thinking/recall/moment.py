"""The occasions on which an agent may be told something, and what it is then told."""

from collections.abc import Callable
from typing import Literal

import msgspec

from thinkserver.thinking.model.session import Decision
from thinkserver.thinking.text.fingerprints import Change

Kind = Literal[
    "start", "compacted", "resumed", "delegated", "prompt", "failure", "read", "edit", "diff"
]
"""`delegated` is a sub-agent's start, `failure` a command that failed, and `diff` one's output."""


class Moment(msgspec.Struct, frozen=True):
    """Its conversation is the scope's. Paths are as the store has them, from the project's root."""

    kind: Kind
    text: str = ""
    """The user's words, or a command's output."""
    parent: str | None = None
    """The conversation that this one was forked from, or that delegated to it, if known."""
    size: Callable[[str], int] = len
    """Measures a text as the host does."""
    files: tuple[str, ...] = ()
    """Those that a prompt attaches with `@`."""
    path: str = ""
    """The file that was read or edited."""
    lines: tuple[int, int] | None = None
    """The first and the last that were read, from 1, unless the whole file was."""
    old: str = ""
    new: str = ""
    """The texts of an edit that has been made. Neither is ever stored or logged."""


class Recalled(msgspec.Struct, frozen=True):
    text: str = ""
    """For the agent. Empty when there is nothing to tell."""
    decisions: list[Decision] = []
    """Those that count as said from now on."""
    notice: str = ""
    """For the user: what was recalled, in a few words."""
    unclaimed: Change | None = None
    """What an edit changed, if no session with steps has taken it."""
