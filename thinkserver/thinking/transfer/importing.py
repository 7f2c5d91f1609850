"""Read a session file: our own, pi-sequential-thinking's or mcp-sequential-thinking's."""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from thinkserver.lenient import json_text
from thinkserver.lenient.shape import Shape, ShapeError
from thinkserver.thinking.model import clock
from thinkserver.thinking.model.errors import InvalidInputError
from thinkserver.thinking.model.session import About, Contents, LinkEnd
from thinkserver.thinking.model.thought import Name, Thought
from thinkserver.thinking.text.wording import clip, counted, quoted
from thinkserver.thinking.transfer.exporting import SCHEMA_VERSION, Links

StructT = TypeVar("StructT", bound=msgspec.Struct)
_Fingerprint = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]

MAX_BYTES = 1024 * 1024 * 1024

_LOG_VERSION = 2
_LOG_HEADER = rb'\s*\{[^\n]{0,200}"type"\s*:\s*"header"'
_OTHER_NAMES = dict.fromkeys(("revisesThoughtNumber", "revises_thought_number"), "revisesThought")
_MOST_NAMED = 10
# These are worked out again from the thoughts, so nothing is lost with them.
_DERIVED = {
    *("format", "type", "version", "sessionLabel", "lastUpdated", "exportedAt", "metadata"),
    *("session_version", "created_at", "position", "parent_step_id"),
}


class Imported(msgspec.Struct):
    name: str | None
    contents: Contents
    warnings: list[str]


class _Export(About, frozen=True, kw_only=True, rename="camel"):
    thoughts: list[Any]
    schema_version: int = SCHEMA_VERSION
    session_id: Name | None = None
    files: tuple[Name, ...] = ()
    lines: dict[Name, frozenset[_Fingerprint]] = msgspec.field(default_factory=dict)
    origin: Literal["thoughts", "conversation"] = "thoughts"
    removed: dict[Name, frozenset[_Fingerprint]] = msgspec.field(default_factory=dict)
    replaces: Name | None = None
    replaced_by: Name | None = None
    links: Links | None = None


class _Archive(msgspec.Struct):
    """mcp-sequential-thinking's `worklog-session`: steps that point at each other by id."""

    steps: list[Any]
    version: int = 1
    session_id: Name | None = None
    title: Name | None = None
    status: str | None = None
    completion: dict[str, Any] | None = None


class _Step(msgspec.Struct):
    content: str
    id: Name = ""
    created_at: str = ""
    kind: str = "note"
    branch_id: Name = "main"
    supersedes_step_id: str | None = None
    branch_from_step_id: str | None = None


class _Records(Generic[StructT]):
    """Reads records of one kind, and counts the fields that it has no place for."""

    def __init__(self, struct: type[StructT]) -> None:
        self._shape = Shape(struct, verbatim=True)
        self._dropped = Counter[str]()

    def read(self, sent: object, where: str) -> StructT:
        try:
            record = self._shape.read(sent)
        except ShapeError as error:
            raise InvalidInputError(f"{where}: {error}") from None
        self._dropped.update(key for key in self._shape.dropped_keys(sent) if key not in _DERIVED)
        return record

    def warnings(self, noun: str | None = None) -> list[str]:
        named = [
            quoted(clip(key, 40)) + (f" in {counted(count, noun)}" if noun else "")
            for key, count in self._dropped.most_common(_MOST_NAMED)
        ]
        rest = len(self._dropped) - len(named)
        more = f", and {rest} more" if rest else ""
        return [f"Fields not imported: {', '.join(named)}{more}."] if named else []


def parse(data: bytes) -> Imported:
    """Raises `InvalidInputError`, which names the record and field and quotes no value."""
    try:
        utf8 = json_text.file_as_utf8(data)
        if re.match(_LOG_HEADER, utf8):
            return _from_log(utf8)
        document = json_text.decode_file(utf8)
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"The file is not valid JSON: {error}") from None
    if isinstance(document, list):
        document = {"thoughts": document}
    if not isinstance(document, dict):
        raise InvalidInputError("The file must hold a list of thoughts, or an object with thoughts")
    is_archive = document.get("format") == "worklog-session"
    return _from_archive(document) if is_archive else _from_export(document)


def _from_export(document: dict[str, Any]) -> Imported:
    top = _Records(_Export)
    export = top.read(document, "The file")
    _check_version("schemaVersion", export.schema_version, SCHEMA_VERSION)
    paths = map(PurePosixPath, [*export.files, *export.lines])
    if any(path.is_absolute() or ".." in path.parts or "\0" in path.name for path in paths):
        raise InvalidInputError("The file: files must be paths inside the work tree")
    places = (f"Record {index + 1} (thoughts[{index}])" for index in range(len(export.thoughts)))
    thoughts, warnings = _thoughts(dict(zip(places, export.thoughts, strict=True)))
    about = About(*(getattr(export, field) for field in About.__struct_fields__))
    name = (export.session_id or "").strip() or None
    old, new = (LinkEnd(it) if it else None for it in (export.replaces, export.replaced_by))
    links = export.links or Links(None, (old,) if old else (), new)
    contents = Contents(thoughts, about, export.files, origin=export.origin)
    contents = replace(contents, lines=export.lines, removed=export.removed, **asdict(links))
    return Imported(name, contents, top.warnings() + warnings)


def _from_log(utf8: bytes) -> Imported:
    """mcp-sequential-thinking's `current_session.jsonl`: a header, then a thought on each line."""
    records, warnings, lines = {}, [], utf8.splitlines()
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records[f"Line {number}"] = json_text.decode(line)
        except msgspec.DecodeError as error:
            if number < len(lines) or not records or "truncated" not in str(error):
                raise InvalidInputError(f"Line {number} is not valid JSON: {error}") from None
            warnings.append(f"Line {number} was cut short as it was written, and is left out.")
    version = records.pop(next(iter(records))).get("version")
    _check_version("version", version if isinstance(version, int) else _LOG_VERSION, _LOG_VERSION)
    thoughts, more = _thoughts(records)
    return Imported(None, Contents(thoughts), warnings + more)


def _thoughts(by_place: dict[str, Any]) -> tuple[list[Thought], list[str]]:
    records, thoughts = _Records(Thought), []
    for where, sent in by_place.items():
        if isinstance(sent, dict) and not sent.keys().isdisjoint(_OTHER_NAMES):
            sent = {_OTHER_NAMES.get(key, key): it for key, it in sent.items() if it is not None}
        thoughts.append(thought := records.read(sent, where))
        _check_timestamp(thought.timestamp, f"{where}: timestamp")
    made_up = [
        f"{counted(count, 'record')} had no {field}; one was made up."
        for field in ("id", "timestamp")
        if (count := sum(not getattr(thought, field) for thought in thoughts))
    ]
    return thoughts, made_up + records.warnings("record")


def _from_archive(document: dict[str, Any]) -> Imported:
    top, steps = _Records(_Archive), _Records(_Step)
    archive = top.read(document, "The file")
    _check_version("version", archive.version, 1)
    outcome = _completion_text(archive.completion or {})
    total = len(archive.steps) + bool(outcome)
    numbers: dict[str | None, int] = {}
    thoughts = []
    for number, sent in enumerate(archive.steps, 1):
        where = f"Record {number} (steps[{number - 1}])"
        step = steps.read(sent, where)
        _check_timestamp(step.created_at, f"{where}: created_at")
        try:
            thought = _from_step(step, number, total, numbers)
        except InvalidInputError as error:
            raise InvalidInputError(f"{where}: content: {error}") from None
        thought.next_needed = number < total or archive.status != "finalized"
        thoughts.append(thought)
        numbers[step.id] = number
    if outcome:
        ended = thoughts[-1].timestamp if thoughts else ""
        thoughts.append(Thought(outcome, total, total, stage="Conclusion", timestamp=ended))
    contents = Contents(thoughts, About(title=archive.title))
    return Imported(archive.session_id, contents, top.warnings() + steps.warnings("step"))


def _from_step(step: _Step, number: int, total: int, numbers: dict[str | None, int]) -> Thought:
    revises = numbers.get(step.supersedes_step_id)
    return Thought(
        step.content,
        number,
        total,
        is_revision=True if revises else None,
        revises=revises,
        branch_from=numbers.get(step.branch_from_step_id),
        branch=None if step.branch_id == "main" else step.branch_id,
        tags=() if step.kind == "note" else (step.kind,),
        id=step.id,
        timestamp=step.created_at,
    )


def _completion_text(completion: dict[str, Any]) -> str:
    lines = []
    for key, value in completion.items():
        if value and key != "evidence_step_ids":
            text = "; ".join(map(str, value)) if isinstance(value, list) else value
            lines.append(f"{key.replace('_', ' ').capitalize()}: {text}")
    return "\n".join(lines)


def _check_version(field: str, found: int, newest: int) -> None:
    if found > newest:
        raise InvalidInputError(f"The file's {field} is newer than {newest}, the one read here")


def _check_timestamp(timestamp: str, field: str) -> None:
    try:
        if timestamp:
            clock.parse(timestamp)
    except ValueError:
        raise InvalidInputError(f"{field} must be a time such as 2026-03-02T09:10:00Z") from None
