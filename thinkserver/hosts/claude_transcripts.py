"""What happened in Claude Code's transcripts: the actions that hooks report, and thinking calls.

A transcript has a JSON record on each line. Its format is not documented, so whatever is not as
expected is passed over. A resumed or forked conversation may repeat earlier records in a new file.
Each record names its parent. A rewind erases nothing: the next prompt names an earlier parent.
"""

import heapq
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from thinkserver.hosts.claude_code import CLAUDE_CODE, config_folder, declined
from thinkserver.hosts.host import Action, Event, conversation_of, edit_of, listed, table, text_at
from thinkserver.hosts.prompts import own_words
from thinkserver.lenient import json_text
from thinkserver.thinking.model import clock
from thinkserver.thinking.projects import checkout
from thinkserver.thinking.projects.locating import from_root, may_exist, project_around

_TOOL = re.compile(r"mcp__[\w.-]+__sequential_?thinking")
_CALL = re.compile(rb'"name": ?"' + _TOOL.pattern.encode() + b'"')
_OWN_WORKTREE = re.compile(r"[\\/]\.claude[\\/]worktrees[\\/].*")


class Call(msgspec.Struct):
    arguments: Any
    """None if its record is damaged."""
    answered_at: str = ""
    ours: bool = False
    """Its result has the form that only thinkserver gives."""


class Happening(NamedTuple):
    conversation: str
    folder: str
    timestamp: str
    what: Call | Action
    id: str = ""
    """Of the tool's call, if it is one."""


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
        """A record with no time only repeats what was sent to the model."""
        content = self.message.content if self.message and self.timestamp else ""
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

    def families(self) -> Iterator[list[Path]]:
        """Each conversation's file, followed by its sub-agents'.

        The names of the folders that hold them do not tell `a-b` from `a/b`, so the records decide.
        """
        for path in sorted(folder().glob("*/*.jsonl")):
            with self._reading(path), path.open("rb") as lines:
                # Only these are worth parsing: transcripts run to hundreds of megabytes.
                records = filter(None, (_record(it) for it in lines if b'"cwd"' in it))
                began_in = next((record.cwd for record in records if record.cwd), None)
                if began_in and self.is_here(began_in):
                    yield [path, *sorted(path.with_suffix("").rglob("*.jsonl"))]

    def happenings(self, family: list[Path]) -> list[Happening]:
        """In the order of their times, less what failed and what a rewind abandoned."""
        each = []
        for path in family:
            with self._reading(path), path.open("rb") as lines:
                each.append(_happenings(path, lines))
        return list(heapq.merge(*each, key=lambda it: clock.seconds(it.timestamp)))

    def is_here(self, folder: str) -> bool:
        return bool(self._root_of(_OWN_WORKTREE.sub("", folder)))

    def path_of(self, edit: Action) -> str | None:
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
    return any(Transcripts(project).families())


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


def _happenings(path: Path, lines: Iterable[bytes]) -> list[Happening]:
    tree, uses = _Tree(), dict[str, _Block]()
    done: dict[str, tuple[int, list[Happening]]] = {}
    last_words = ""
    for number, line in enumerate(lines):
        place = f"{path}:{number}"
        if (record := _record(line)) is None:
            if _CALL.search(line):
                done[place] = number, [Happening(path.stem, "", "", Call(None), place)]
            continue
        tree.add(number, record)
        conversation = conversation_of(record.session_id or path.stem, record.agent_id)
        happened = partial(Happening, conversation, record.cwd or "", record.timestamp)
        if typed := record.typed:
            done[place] = number, [happened(Action("prompt", text=typed))]
            last_words = ""
        for block in record.blocks:
            if block.type == "tool_use" and uses.setdefault(block.id, block) is block:
                done.pop(last_words, None)  # the turn went on
                is_call = _TOOL.fullmatch(block.name)
                done[block.id] = number, [happened(Call(block.input), block.id)] if is_call else []
            elif block.tool_use_id in done:
                _, so_far = done[block.tool_use_id]
                actions = _answered(uses[block.tool_use_id], block, record, so_far)
                so_far += (happened(it, block.tool_use_id) for it in actions)
            elif block.text and record.type == "assistant" and not record.is_sidechain:
                done.pop(last_words, None)
                done[place] = number, [happened(Action("answer", text=block.text))]
                last_words = place
    abandoned = tree.abandoned()
    return [it for number, each in done.values() if number not in abandoned for it in each]


def _answered(
    use: _Block, result: _Block, record: _Record, so_far: list[Happening]
) -> list[Action]:
    """What a tool did. `so_far` has its call if it is a thinking tool."""
    content, details = result.content, record.tool_use_result
    if result.is_error:
        so_far.clear()
        parts = "\n".join(text_at(it, "text") for it in listed(content))
        return list(declined(content if isinstance(content, str) else parts))
    for call in (it.what for it in so_far if isinstance(it.what, Call)):
        call.answered_at = record.timestamp
        call.ours = "sessionId" in repr(content).partition("thoughtHistoryLength")[2]
    # The call may hold a part of a line, or a whole file. The patch has the lines that changed.
    if hunks := table(details).get("structuredPatch"):
        return [edit_of(text_at(use.input, "file_path"), hunks)]
    event = Event("PostToolUse", tool_name=use.name, tool_input=use.input, tool_response=details)
    return [it for it in CLAUDE_CODE.actions(event) if it.kind not in ("read", "diff", "shell")]


def _record(line: bytes) -> _Record | None:
    try:
        return msgspec.convert(json_text.decode(line), _Record)
    except msgspec.DecodeError:
        return None
