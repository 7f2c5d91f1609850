"""`reference`: the reference server's one tool, with its arguments and its five result keys."""

from typing import TypeVar, cast

import msgspec

from thinkserver.protocol.caller import Caller
from thinkserver.protocol.catalog import Tool
from thinkserver.thinking.journal import Journal
from thinkserver.thinking.model.thought import Thought
from thinkserver.thinking.recording.steps import Recorded, Step
from thinkserver.toolsets.binding import RECORDS, Binder, memory_warning
from thinkserver.toolsets.step_arguments import ChainArguments

StructT = TypeVar("StructT", bound=msgspec.Struct)

TITLE = "Sequential Thinking"
DESCRIPTION = (
    "Think through a hard problem one step per call: planning, debugging, design, or any choice"
    " where an early guess may prove wrong. Skip it for simple questions."
    " Start each problem at thoughtNumber 1 by stating it."
    " When a step proves wrong, replace it (isRevision, revisesThought) and restate what still"
    " holds. To weigh an alternative, branch (branchFromThought, branchId)."
    " Check your answer, then give it in a last step with nextThoughtNeeded false."
)


def camel_case(struct: type[StructT]) -> type[StructT]:
    """msgspec's own `rename` passes over inherited fields, so declare them all again."""
    fields = [(field.name, field.type, field.default) for field in msgspec.structs.fields(struct)]
    renamed = msgspec.defstruct(struct.__name__, fields, bases=(struct,), rename="camel")
    return cast("type[StructT]", renamed)


class Counts(msgspec.Struct, rename="camel", omit_defaults=True):
    thought_number: int
    total_thoughts: int
    next_thought_needed: bool
    branches: list[str]
    thought_history_length: int


class _KeptInMemory(Counts):
    warning: str


def counts(thought: Thought, recorded: Recorded) -> tuple[int, int, bool, list[str], int]:
    return (
        thought.number,
        thought.total,
        bool(thought.next_needed),
        list(recorded.branches),
        recorded.history_length,
    )


def _record(arguments: ChainArguments, journal: Journal, _: Caller) -> Counts:
    thought = arguments.as_thought()
    fields = counts(thought, journal.record(Step([thought])))
    warning = memory_warning(journal)
    return _KeptInMemory(*fields, warning) if warning else Counts(*fields)


def tools(binder: Binder) -> list[Tool]:
    handler = binder.handler(_record, camel_case(ChainArguments))
    return [Tool("sequentialthinking", DESCRIPTION, handler, RECORDS, TITLE, Counts)]
