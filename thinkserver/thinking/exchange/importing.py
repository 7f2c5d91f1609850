"""Read a session file: our own, pi-sequential-thinking's or mcp-sequential-thinking's."""

from typing import Any, TypeVar

import msgspec

from thinkserver.lenient import json_text
from thinkserver.lenient.shape import Shape, ShapeError
from thinkserver.thinking import clock
from thinkserver.thinking.errors import InvalidInputError
from thinkserver.thinking.exchange.exporting import SCHEMA_VERSION
from thinkserver.thinking.thought import Name, Thought
from thinkserver.thinking.wording import counted

StructT = TypeVar("StructT", bound=msgspec.Struct)


class Imported(msgspec.Struct):
    name: str | None
    thoughts: list[Thought]
    warnings: list[str]


class _Export(msgspec.Struct, rename="camel"):
    thoughts: list[Any]
    schema_version: int = SCHEMA_VERSION
    session_id: Name | None = None


class _Archive(msgspec.Struct):
    """mcp-sequential-thinking's `worklog-session`: steps that point at each other by id."""

    steps: list[Any]
    version: int = 1
    session_id: Name | None = None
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
    sources: list[Any] = []


def parse(data: bytes) -> Imported:
    """Raises `InvalidInputError`, which names the record and field and quotes nothing."""
    try:
        document = json_text.decode_file(data)
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"The file is not valid JSON: {error}") from None
    if isinstance(document, list):
        document = {"thoughts": document}
    if not isinstance(document, dict):
        raise InvalidInputError("The file must hold a list of thoughts, or an object with thoughts")
    if document.get("format") == "worklog-session":
        return _from_archive(_read(Shape(_Archive), document, "The file"))
    return _from_export(_read(Shape(_Export), document, "The file"))


def _from_export(export: _Export) -> Imported:
    _check_version("schemaVersion", export.schema_version, SCHEMA_VERSION)
    shape = Shape(Thought)
    thoughts = []
    for index, sent in enumerate(export.thoughts):
        where = f"Record {index + 1} (thoughts[{index}])"
        thoughts.append(thought := _read(shape, sent, where))
        _check_timestamp(thought.timestamp, f"{where}: timestamp")
    warnings = [
        f"{counted(count, 'record')} had no {field}; one was made up."
        for field in ("id", "timestamp")
        if (count := sum(not getattr(thought, field) for thought in thoughts))
    ]
    return Imported((export.session_id or "").strip() or None, thoughts, warnings)


def _from_archive(archive: _Archive) -> Imported:
    _check_version("version", archive.version, 1)
    shape = Shape(_Step)
    outcome = _completion_text(archive.completion or {})
    total = len(archive.steps) + bool(outcome)
    numbers: dict[str | None, int] = {}
    thoughts, with_sources = [], 0
    for number, sent in enumerate(archive.steps, 1):
        where = f"Record {number} (steps[{number - 1}])"
        step = _read(shape, sent, where)
        _check_timestamp(step.created_at, f"{where}: created_at")
        try:
            thought = _from_step(step, number, total, numbers)
        except InvalidInputError as error:
            raise InvalidInputError(f"{where}: content: {error}") from None
        thought.next_needed = number < total or archive.status != "finalized"
        thoughts.append(thought)
        numbers[step.id] = number
        with_sources += bool(step.sources)
    if outcome:
        ended = thoughts[-1].timestamp if thoughts else ""
        thoughts.append(Thought(outcome, total, total, stage="Conclusion", timestamp=ended))
    warning = f"The sources of {counted(with_sources, 'step')} were not imported."
    return Imported(archive.session_id, thoughts, [warning] if with_sources else [])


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


def _read(shape: Shape[StructT], value: object, where: str) -> StructT:
    try:
        return shape.read(value)
    except ShapeError as error:
        raise InvalidInputError(f"{where}: {error}") from None


def _check_version(field: str, found: int, newest: int) -> None:
    if found > newest:
        raise InvalidInputError(f"The file's {field} is newer than {newest}, the one read here")


def _check_timestamp(timestamp: str, field: str) -> None:
    try:
        if timestamp:
            clock.parse(timestamp)
    except ValueError:
        raise InvalidInputError(f"{field} must be a time such as 2026-03-02T09:10:00Z") from None
