"""The `sequentialthinking` calls in Claude Code's transcripts, and the edits that followed them.

A transcript has a JSON record on each line. Its format is not documented, so whatever is not as
expected is passed over. A resumed or forked conversation may repeat earlier records in a new file.
Each record names its parent. A rewind erases nothing: the next prompt names an earlier parent.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from thinkserver.hosts.claude_code import config_folder
from thinkserver.hosts.host import conversation_of
from thinkserver.hosts.prompts import own_words
from thinkserver.lenient import json_text
from thinkserver.thinking.model.session import Fingerprints
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import from_root, may_exist, project_around
from thinkserver.thinking.text import fingerprints

_TOOL = re.compile(r"mcp__[\w.-]+__sequential_?thinking")
_CALL = re.compile(rb'"name": ?"' + _TOOL.pattern.encode() + b'"')
_OWN_WORKTREE = re.compile(r"[\\/]\.claude[\\/]worktrees[\\/].*")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write")
_BYTES_FOR_A_HINT = 32 * 1024 * 1024


class Call(msgspec.Struct):
    id: str
    arguments: Any
    """None if its record is damaged."""
    timestamp: str
    answered_at: str = ""
    ours: bool = False
    """Its result has the form that only thinkserver gives."""


class FileEdit(msgspec.Struct):
    timestamp: str
    path: str
    """As the host wrote it."""
    old: Fingerprints
    new: Fingerprints


class Prompt(msgspec.Struct):
    timestamp: str
    text: str
    """What a person typed."""


Happening = Call | FileEdit | Prompt


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Any = None


class _Message(msgspec.Struct):
    content: list[_Block] | str = ""


class _Hunk(msgspec.Struct):
    lines: list[str]


class _Patched(msgspec.Struct, rename="camel"):
    structured_patch: list[_Hunk]


class _Record(msgspec.Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = ""
    logical_parent_uuid: str | None = None
    """In place of the parent, after a compaction."""
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    cwd: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: str = ""
    message: _Message | None = None
    tool_use_result: Any = None

    @property
    def blocks(self) -> list[_Block]:
        content = self.message.content if self.message else ""
        return content if isinstance(content, list) else []

    @property
    def is_prompt(self) -> bool:
        is_result = any(block.tool_use_id for block in self.blocks)
        return self.type == "user" and not (is_result or self.is_meta)

    @property
    def typed(self) -> str:
        if not (self.is_prompt and self.message) or self.is_sidechain or self.is_compact_summary:
            return ""
        content = self.message.content
        text = content if isinstance(content, str) else "\n".join(it.text for it in content)
        return "" if text.startswith("[Request interrupted") else own_words(text)


def folder() -> Path:
    return config_folder() / "projects"


class Transcripts:
    """Those of the conversations that began in any work tree of one clone, or in a plain folder."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._root_of = cache(self._find_root)
        self.unreadable: dict[Path, str] = {}
        """With the cause. One that cannot be opened at all may be another project's."""

    def files(self) -> Iterator[Path]:
        """Each is followed by its sub-agents'.

        The names of the folders that hold them do not tell `a-b` from `a/b`, so the records decide.
        """
        for path in sorted(folder().glob("*/*.jsonl")):
            with self._reading(path):
                records = filter(None, map(_record, _lines(path, b'"cwd"')))
                began_in = next((record.cwd for record in records if record.cwd), None)
                if began_in and self._root_of(_OWN_WORKTREE.sub("", began_in)):
                    yield path
                    yield from sorted(path.with_suffix("").rglob("*.jsonl"))

    def conversations(self, path: Path) -> dict[str, list[Happening]]:
        """What each conversation did, in order, less what failed and what a rewind abandoned."""
        with self._reading(path):
            return _conversations(path)
        return {}

    def has_calls(self, path: Path) -> bool:
        """Most have none, and this tells without parsing them."""
        with self._reading(path):
            return any(map(_CALL.search, _lines(path, b"__sequential")))
        return False

    def path_of(self, edit: FileEdit) -> str | None:
        """From the root of its work tree. None for a file that is not the project's."""
        within = re.sub(r"[\\/]\.claude[\\/]worktrees[\\/][^\\/]+", "", edit.path)
        parent, name = os.path.split(within)
        root = self._root_of(parent)
        return from_root(Path(parent).resolve() / name, root) if root else None

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.unreadable[path] = error.strerror or str(error)

    def _find_root(self, place: str) -> Path | None:
        if not (may_exist(place) and Path(place).is_absolute()):  # a transcript may name any path
            return None
        with suppress(OSError, ValueError, RuntimeError):
            around = project_around(Path(place))
            if self._project in (Path(place), around.folder):
                return self._project
            # The id spares asking git about every other project. A copied folder has it too.
            own = project_around(self._project)
            if own.folder == self._project and (clone := checkout.clone_id_at(self._project)):
                is_alike = around.folder and clone == checkout.clone_id_at(around.folder)
                if is_alike and checkout.inspect(around).main == checkout.inspect(own).main:
                    return around.folder
        return None


def has_history(project: Path) -> bool:
    """Whether its transcripts hold another server's calls. Only the latest are read."""
    transcripts, found = Transcripts(project), []
    for path in transcripts.files():
        with suppress(OSError):
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    room = _BYTES_FOR_A_HINT
    for _, size, path in sorted(found, reverse=True):
        if size > room:
            continue
        room -= size
        done = transcripts.conversations(path).values() if transcripts.has_calls(path) else ()
        if any(
            isinstance(it, Call) and it.arguments and not it.ours for each in done for it in each
        ):
            return True
    return False


class _Tree:
    """The records of a transcript's main conversation, by their line numbers."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._parents: dict[int, int | None] = {}
        self._prompts: list[int] = []

    def add(self, number: int, record: _Record) -> None:
        if not record.uuid or record.is_sidechain or record.uuid in self._numbers:
            return
        parent = record.parent_uuid or record.logical_parent_uuid or ""
        starts_over = record.parent_uuid is None and record.is_prompt
        # A parent that is lost is no sign of a rewind.
        previous = None if starts_over else next(reversed(self._parents), None)
        self._parents[number] = self._numbers.get(parent, previous)
        self._numbers[record.uuid] = number
        if record.is_prompt:
            self._prompts.append(number)

    def abandoned(self) -> set[int]:
        """The prompts that do not lead to the last one, and all that came of them.

        Parallel tool calls branch off as well, but with no prompt of their own.
        """
        found = set(self._prompts)
        number = self._prompts[-1] if self._prompts else None
        while number is not None:
            found.discard(number)
            number = self._parents[number]
        for number, parent in self._parents.items():
            if parent in found:
                found.add(number)
        return found


def _conversations(path: Path) -> dict[str, list[Happening]]:
    tree, seen = _Tree(), set()
    done: dict[str, tuple[int, str, Happening]] = {}
    for number, line in enumerate(_lines(path, b"")):
        if (record := _record(line)) is None:
            if _CALL.search(line):
                done[f"{number}"] = number, path.stem, Call(f"{path}:{number}", None, "")
            continue
        tree.add(number, record)
        conversation = conversation_of(record.session_id or path.stem, record.agent_id)
        if typed := record.typed:
            done[f"{number}"] = number, conversation, Prompt(record.timestamp, typed)
        for block in record.blocks:
            if block.type == "tool_use" and block.id not in seen:
                seen.add(block.id)
                if action := _action(block, record.timestamp):
                    done[block.id] = number, conversation, action
            elif block.is_error:
                done.pop(block.tool_use_id, None)
            elif block.tool_use_id in done:
                _answer(done[block.tool_use_id][2], block, record)
    found: dict[str, list[Happening]] = {}
    abandoned = tree.abandoned()
    for number, conversation, action in done.values():
        if number not in abandoned:
            found.setdefault(conversation, []).append(action)
    return found


def _action(use: _Block, timestamp: str) -> Happening | None:
    if _TOOL.fullmatch(use.name):
        return Call(use.id, use.input, timestamp)
    if use.name not in _EDITING_TOOLS or not (path := _text(use.input, "file_path")):
        return None
    parts = use.input["edits"] if isinstance(use.input.get("edits"), list) else [use.input]
    old = "\n".join(_text(part, "old_string") for part in parts)
    new = "\n".join(_text(part, "new_string") or _text(part, "content") for part in parts)
    return FileEdit(timestamp, path, fingerprints.to_keep(old), fingerprints.to_keep(new))


def _answer(action: Happening, result: _Block, record: _Record) -> None:
    if isinstance(action, Call):
        action.answered_at = record.timestamp
        action.ours = "sessionId" in repr(result.content).partition("thoughtHistoryLength")[2]
    if not isinstance(action, FileEdit):
        return
    # The call may hold a part of a line, or a whole file. The patch has the lines that changed.
    with suppress(msgspec.ValidationError):
        hunks = msgspec.convert(record.tool_use_result, _Patched).structured_patch
        if lines := [line for hunk in hunks for line in hunk.lines]:
            action.old, action.new = (
                fingerprints.to_keep("\n".join(it[1:] for it in lines if it.startswith(sign)))
                for sign in "-+"
            )


def _text(table: object, key: str) -> str:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, str) else ""


def _lines(path: Path, needle: bytes) -> Iterator[bytes]:
    """Only these are worth parsing: transcripts run to hundreds of megabytes."""
    with path.open("rb") as lines:
        yield from (line for line in lines if needle in line)


def _record(line: bytes) -> _Record | None:
    try:
        return msgspec.convert(json_text.decode(line), _Record)
    except msgspec.DecodeError:
        return None
