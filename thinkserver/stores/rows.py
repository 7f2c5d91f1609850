"""Between the model and a row's columns, which are alike in both engines."""

import struct
from typing import Any

import msgspec

from thinkserver.thinking.model.session import (
    About,
    Fingerprints,
    Link,
    LinkEnd,
    Retirement,
    Session,
    Standing,
)
from thinkserver.thinking.model.store import Row
from thinkserver.thinking.model.thought import Thought

ABOUT = "title, author, git_commit, git_branch, retirements"
STANDING = "state, conclusion, concluded, successor, rewound"
THOUGHT = "position, number, branch, forks, concludes, revises, author, timestamp, details, text"
LINK = "old_name, old, new_name, new"

TO_ORIGINS = (
    "UPDATE sessions SET origin = 'commit', version = git_commit WHERE source LIKE 'git:%'",
    "UPDATE sessions SET origin = 'record' WHERE source LIKE 'adr:%'",
    "UPDATE followed SET kind = CASE kind WHEN 'git:' THEN 'commit' ELSE 'record' END",
    # Attentions lay among the conversations, with hashes of words that had not been masked.
    "DELETE FROM conversations WHERE state LIKE '{%'",
)
"""Moves the rows of release 2.0.0, in either engine."""

_encode = msgspec.json.Encoder().encode
_decode_thought = msgspec.json.Decoder(Thought).decode


def thought_columns(row: Row) -> tuple[Any, ...]:
    thought = row.thought
    details = _encode(msgspec.structs.replace(thought, text="", timestamp="")).decode()
    forks = bool(thought.branch and thought.branch_from)
    return (
        *(row.position, thought.number, thought.branch or None, forks, not thought.next_needed),
        *(row.revises, thought.author, thought.timestamp, details, thought.text),
    )


def stored_row(found: Any) -> Row:
    position, revises, serial, details, timestamp, text = found
    thought = _decode_thought(details)
    thought.text, thought.timestamp = text, timestamp
    return Row(position, thought, revises, serial)


def about_columns(about: About) -> tuple[Any, ...]:
    return (*msgspec.structs.astuple(about)[:-1], _listed(about.retirements))


def standing_columns(standing: Standing) -> tuple[Any, ...]:
    return (*msgspec.structs.astuple(standing)[:-1], _listed(standing.rewound))


def stored_session(found: Any) -> Session:
    """From the columns of `Session`'s plain fields, then `ABOUT` and `STANDING`."""
    *plain, title, author, commit, branch, words, state, conclusion, concluded, new, spans = found
    retirements = msgspec.json.decode(words, type=tuple[Retirement, ...]) if words else ()
    rewound = msgspec.json.decode(spans, type=tuple[tuple[int, int], ...]) if spans else ()
    plain.append(About(title, author, commit, branch, retirements))
    plain.append(Standing(state, conclusion, bool(concluded), new, rewound))
    return Session(*plain)


def link_columns(link: Link) -> tuple[str, ...]:
    return link.old.name, link.old.token, link.new.name, link.new.token


def stored_link(found: Any) -> Link:
    return Link(LinkEnd(*found[:2]), LinkEnd(*found[2:]))


def _listed(values: tuple[object, ...]) -> str | None:
    return _encode(values).decode() if values else None


def lines_column(lines: Fingerprints) -> bytes:
    return struct.pack(f"<{len(lines)}I", *sorted(lines))


def stored_lines(column: bytes | None) -> Fingerprints:
    return frozenset(struct.unpack_from(f"<{len(column) // 4}I", column) if column else ())
