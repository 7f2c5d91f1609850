"""The occasions on which an agent may be told something, and what it is then told."""

from collections.abc import Callable
from typing import Literal

import msgspec

from thinkserver.thinking.model.session import Decision

Kind = Literal["start", "compacted", "resumed", "prompt"]


class Moment(msgspec.Struct, frozen=True):
    """Its conversation is the scope's."""

    kind: Kind
    text: str = ""
    parent: str | None = None
    """The conversation that this one was forked from, if the host has told."""
    size: Callable[[str], int] = len
    """Measures a text as the host does."""


class Recalled(msgspec.Struct, frozen=True):
    text: str = ""
    """For the agent. Empty when there is nothing to tell."""
    decisions: list[Decision] = []
    """Those that count as said from now on."""
