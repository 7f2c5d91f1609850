"""The `sequentialthinking` calls in Claude Code's transcripts.

A transcript has a JSON record on each line. Its format is not documented, so whatever is not as
expected is passed over. A resumed or forked conversation may repeat earlier records in a new file.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.hosts.claude_code import config_folder, conversation_of
from thinkserver.lenient import json_text

_TOOL = re.compile(r"mcp__[\w.-]+__sequential_?thinking")
_OUR_RESULT = re.compile(r"thoughtHistoryLength.*sessionId")
_OWN_WORKTREE = re.compile(r"[\\/]\.claude[\\/]worktrees[\\/].*")


class Call(msgspec.Struct):
    id: str
    arguments: Any
    """None if its record is damaged."""
    timestamp: str
    failed: bool = False
    ours: bool = False
    """Its result has the form that only thinkserver gives."""


class _Block(msgspec.Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Any = None


class _Message(msgspec.Struct):
    content: list[_Block] | str = ""


class _Record(msgspec.Struct, rename="camel"):
    cwd: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: str = ""
    message: _Message | None = None


def folder() -> Path:
    return config_folder() / "projects"


def files(is_wanted: Callable[[Path], bool]) -> Iterator[Path]:
    """The transcripts of conversations that began in a wanted folder, with their sub-agents'.

    The names of the folders that hold them do not tell `a-b` from `a/b`, so the records decide.
    """
    for path in sorted(folder().glob("*/*.jsonl")):
        records = filter(None, map(_record, _lines(path, b'"cwd"')))
        began_in = next((record.cwd for record in records if record.cwd), None)
        if began_in and is_wanted(Path(_OWN_WORKTREE.sub("", began_in))):
            yield path
            yield from sorted(path.with_suffix("").rglob("*.jsonl"))


def conversations(path: Path) -> dict[str, list[Call]]:
    """The calls of each conversation in a transcript, in order."""
    found: dict[str, list[Call]] = {}
    by_id: dict[str, Call] = {}
    for number, line in enumerate(_lines(path, b"tool_use")):
        if (record := _record(line)) is None:
            if _TOOL.search(line.decode(errors="replace")):
                found.setdefault(path.stem, []).append(Call(f"{path}:{number}", None, ""))
            continue
        content = record.message.content if record.message else ""
        for block in content if isinstance(content, list) else ():
            if block.type == "tool_use" and _TOOL.fullmatch(block.name) and block.id not in by_id:
                call = by_id[block.id] = Call(block.id, block.input, record.timestamp)
                conversation = conversation_of(record.session_id or path.stem, record.agent_id)
                found.setdefault(conversation, []).append(call)
            elif answered := by_id.get(block.tool_use_id):
                answered.failed = bool(block.is_error)
                answered.ours = bool(_OUR_RESULT.search(repr(block.content)))
    return found


def _lines(path: Path, needle: bytes) -> Iterator[bytes]:
    """Only these are worth parsing: transcripts run to hundreds of megabytes."""
    with path.open("rb") as lines:
        yield from (line for line in lines if needle in line)


def _record(line: bytes) -> _Record | None:
    try:
        return msgspec.convert(json_text.decode(line), _Record)
    except msgspec.DecodeError:
        return None
